#!/usr/bin/env python3
"""Holds 100 MCP calls a second against the reference server, and checks that nothing degrades.

It needs Linux, and `npm install --global @modelcontextprotocol/server-everything`.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

RATE = 100
WINDOW_SECONDS = 5
# The server paces the run: each call takes this long, so these lanes offer 120 calls a second.
CALL_SECONDS = 0.1
LANES = 12
# The run keeps each item's result, which is all that may grow.
FLAT_MIB = 4.0


@dataclass
class Measurement:
    answered: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    memory_mib: list[tuple[float, float]] = field(default_factory=list)
    servers: set[int] = field(default_factory=set)


def write_project(root: Path, server: str, calls: int) -> None:
    config = {"servers": {"all": {"command": server}}, "permissions": {"launchers": [server]}}
    step = {
        "for_each": f"range({calls})",
        "concurrency": LANES,
        "tool": "all.trigger-long-running-operation",
        "with": {"duration": CALL_SECONDS, "steps": 1},
    }
    (root / "specloom.yaml").write_text(json.dumps(config))
    (root / "load.yaml").write_text(json.dumps({"steps": {"load": step}}))


def servers_in(root: Path) -> set[int]:
    """The Node processes that were started in the project."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == root and (process / "exe").readlink().name == "node":
                found.add(int(process.name))
        except OSError:
            continue
    return found


def sample(run: subprocess.Popen[str], root: Path, measurement: Measurement) -> None:
    while run.poll() is None:
        try:
            status = Path(f"/proc/{run.pid}/status").read_text().splitlines()
        except OSError:
            return
        sizes = [int(line.split()[1]) / 1024 for line in status if line.startswith("VmRSS:")]
        measurement.memory_mib += [(time.monotonic(), size) for size in sizes]
        measurement.servers |= servers_in(root)
        time.sleep(0.5)


def measure(binary: Path, root: Path) -> Measurement:
    measurement = Measurement()
    command = [str(binary), "-C", str(root), "run", "load.yaml", "--verbose", "--color", "never"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        sampler = threading.Thread(target=sample, args=(run, root, measurement))
        sampler.start()
        for line in map(str.strip, run.stderr or []):
            if line.startswith("ok load["):
                measurement.answered.append(time.monotonic())
            elif line.startswith(("failed", "retry", "error", "warning")):
                measurement.faults.append(line)
    sampler.join()
    if run.returncode:
        measurement.faults.append(f"specloom exited with {run.returncode}")
    return measurement


def judge(measurement: Measurement, seconds: int, left: int) -> bool:
    start = measurement.answered[0]
    windows = [int((at - start) // WINDOW_SECONDS) for at in measurement.answered]
    slowest = min(windows.count(window) for window in range(seconds // WINDOW_SECONDS)) / WINDOW_SECONDS
    elapsed = measurement.answered[-1] - start
    warm = [size for at, size in measurement.memory_mib if WINDOW_SECONDS <= at - start <= seconds]
    verdicts = [
        (elapsed >= seconds, f"{len(measurement.answered)} calls in {elapsed:.1f} s"),
        (slowest >= RATE, f"{slowest:.0f} calls a second in the slowest {WINDOW_SECONDS} s"),
        (not measurement.faults, f"{len(measurement.faults)} failures"),
        (max(warm) - warm[0] <= FLAT_MIB, f"{warm[0]:.1f} MiB once warm, and {max(warm):.1f} MiB at most"),
        (len(measurement.servers) == 1, f"server processes: {len(measurement.servers)}"),
        (left == 0, f"left afterwards: {left}"),
    ]
    for holds, figure in verdicts:
        print("ok    " if holds else "FAILED", figure)
    return all(holds for holds, _ in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the specloom program")
    parser.add_argument("--seconds", type=int, default=60, help="how long to hold the rate; 10 or more")
    arguments = parser.parse_args()
    server = shutil.which("mcp-server-everything")
    if server is None:
        parser.error("mcp-server-everything is not on PATH")
    if not arguments.binary.is_file() or arguments.seconds < 2 * WINDOW_SECONDS:
        parser.error("give the path of a built specloom, and 10 seconds or more")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        write_project(root, server, math.ceil((arguments.seconds + 1) * LANES / CALL_SECONDS))
        measurement = measure(arguments.binary.resolve(), root)
        left = len(servers_in(root))
    for fault in measurement.faults[:10]:
        print(fault, file=sys.stderr)
    return 0 if measurement.answered and judge(measurement, arguments.seconds, left) else 1


if __name__ == "__main__":
    sys.exit(main())
