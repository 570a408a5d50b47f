"""How soon `specloom watch` shows the result of a save, and what it costs while idle. Linux only.

Usage: python3 benches/watch.py BINARY PROJECT [--openspec PROGRAM]

PROJECT is any OpenSpec repository in git. It is cloned whole, with its history.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

SAVES = 40
SAVED = {
    "a spec": "openspec/specs/**/spec.md",
    "a delta": "openspec/changes/*/specs/**/spec.md",
    "a task list": "openspec/changes/*/tasks.md",
}
IDLE_SECONDS = 20


def wait_for(stream: IO[str], start: str) -> None:
    if not any(line.startswith(start) for line in stream):
        raise SystemExit(f"the watcher ended before it said {start!r}")


def cpu_milliseconds(pid: int) -> float:
    """Unlike the sum over its threads, this counts those that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def save(file: Path, text: str) -> None:
    """As an editor does: beside the file, and then over it."""
    draft = file.with_suffix(".tmp")
    draft.write_text(text)
    draft.replace(file)


def time_saves(output: IO[str], files: list[Path]) -> list[float]:
    """Adds a sentence to some of `files`, one at a time, and returns how long each result took."""
    times = []
    for number in range(SAVES):
        time.sleep(0.25)
        file = files[number * len(files) // SAVES]
        text = file.read_text() + f"One more sentence, number {number}.\n"
        started = time.perf_counter()
        save(file, text)
        wait_for(output, "check ")
        times.append((time.perf_counter() - started) * 1000)
        wait_for(output, "watching")
    return times


def measure(binary: Path, root: Path, flags: list[str], peer: float | None) -> None:
    print(" ".join(["watch", *flags]))
    command = [str(binary), "-C", str(root), "watch", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watcher:
        assert watcher.stdout
        wait_for(watcher.stdout, "watching")
        for what, glob in SAVED.items():
            if files := sorted(root.glob(glob)):
                times = time_saves(watcher.stdout, files)
                median = statistics.median(times)
                row = f"  saving {what}: {median:.0f} ms median, {max(times):.0f} ms worst of {SAVES}"
                print(row + (f"; {peer / median:.0f} times faster" if peer else ""), flush=True)
        time.sleep(4)
        before = cpu_milliseconds(watcher.pid)
        time.sleep(IDLE_SECONDS)
        idle, memory = cpu_milliseconds(watcher.pid) - before, resident_mib(watcher.pid)
        watcher.terminate()
    print(f"  {idle:.0f} ms of CPU in {IDLE_SECONDS} idle seconds; {memory:.0f} MiB")


def time_peer(program: str, root: Path) -> float:
    variables = {**os.environ, "OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run(
            [program, "validate", "--all"], cwd=root, env=variables, capture_output=True, check=False
        )
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--openspec", help="the OpenSpec CLI, to time beside it")
    arguments = parser.parse_args()
    for flags in ([], ["--poll"]):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder) / "project"
            subprocess.run(["git", "clone", "--quiet", str(arguments.project), str(root)], check=True)
            peer = time_peer(arguments.openspec, root) if arguments.openspec else None
            if peer:
                print(f"openspec validate --all: {peer:.0f} ms median")
            measure(arguments.binary.resolve(), root, flags, peer)


if __name__ == "__main__":
    main()
