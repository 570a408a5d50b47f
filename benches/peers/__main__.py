"""Times specloom beside its peers, as whole processes that take turns. Linux only.

Usage: python3 benches/peers BINARY [--project FOLDER] [--only WORD]

It installs the peers with micromamba and npm. FOLDER is any OpenSpec repository in git, to validate.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import work
from provider import Provider
from work import Contest

PAIRS = 9
SCALE = 10


def install_peers() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "specloom/services"
    peers = Path(os.environ.get("SPECLOOM_SERVICES", cache)) / "peers"
    if not (peers / "bin/task").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
        subprocess.run([*create, str(peers), "go-task=3.51.1", "time"], check=True)
    packages = ["@fission-ai/openspec@1.13.2", "@modelcontextprotocol/server-everything@2026.8.31"]
    subprocess.run(["npm", "install", "--silent", "--prefix", str(peers / "node"), *packages], check=True)
    os.environ["PATH"] = f"{peers}/bin:{peers}/node/node_modules/.bin:{os.environ['PATH']}"
    os.environ.update(OPENSPEC_TELEMETRY="0", OPENSPEC_NO_UPDATE_CHECK="1")


def milliseconds(command: list[str], root: Path, contest: Contest) -> float:
    started = time.perf_counter()
    ended = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    elapsed = (time.perf_counter() - started) * 1000
    if ended.returncode not in contest.statuses:
        raise SystemExit(f"{command} ended with {ended.returncode}:\n{ended.stderr[-2000:]}")
    return elapsed


def peak_mib(command: list[str], root: Path, contest: Contest) -> float:
    """Through GNU time, as a child of Python would start from Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        milliseconds(["time", "--format=%M", f"--output={report.name}", *command], root, contest)
        return int(report.read().split()[-1]) / 1024


def measure(binary: Path, prepare: Callable[[Path], Contest], with_peer: bool) -> tuple[float, float]:
    """Prints a row, and returns specloom's time and memory."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        contest = prepare(root)
        command, peer = [str(binary), *contest.ours], contest.peer if with_peer else None
        ours, theirs = [], []
        # The first pair fills the caches, and is not counted.
        for _ in range(1 + (PAIRS if with_peer else 3)):
            ours.append(milliseconds(command, root, contest))
            contest.verify()
            theirs.append(milliseconds(peer, root, contest) if peer else contest.ideal_milliseconds)
        median, memory = statistics.median(ours[1:]), peak_mib(command, root, contest)
        row = f"{contest.name}: {median:.0f} ms, {memory:.0f} MiB"
        if with_peer:
            ratio = statistics.median(one / other for one, other in zip(ours[1:], theirs[1:], strict=True))
            row += f"; {contest.peer_name} {statistics.median(theirs[1:]):.0f} ms"
            row += f", {peak_mib(peer, root, contest):.0f} MiB" if peer else ""
            row += f"; {1 / ratio:.2f} times faster" if ratio < 1 else f"; {ratio:.2f} times as long"
        print(row, flush=True)
        return median, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--only", default="", help="run the contests whose key has this word")
    arguments = parser.parse_args()
    install_peers()
    binary, provider = arguments.binary.resolve(), Provider()
    sized: dict[str, Callable[[int], Callable[[Path], Contest]]] = {
        "layers": lambda scale: lambda root: work.layers(root, 1000 * scale),
        "rerun": lambda scale: lambda root: work.rerun(root, 1000 * scale, provider),
        "calls": lambda scale: lambda root: work.calls(root, 200 * scale, 32, 0.05, provider),
        "echo": lambda scale: lambda root: work.echo(root, 1000 * scale),
    }
    single: dict[str, Callable[[Path], Contest]] = {
        "one": lambda root: work.layers(root, 1),
        "validate-long": lambda root: work.long_specs(root, 400),
        "flight": lambda root: work.calls(root, 1000, 1000, 1.0, provider),
    }
    if arguments.project:
        single["validate"] = lambda root: work.validate(root, arguments.project)
    for key, prepare in single.items():
        if arguments.only in key:
            measure(binary, prepare, with_peer=True)
    for key, at in sized.items():
        if arguments.only in key:
            small, large = measure(binary, at(1), with_peer=True), measure(binary, at(SCALE), with_peer=False)
            print(f"  time grew {large[0] / small[0]:.1f} times, and memory {large[1] / small[1]:.1f} times")


main()
