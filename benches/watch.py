"""How soon `specloom watch` shows the result of a save, and what it costs while idle. Linux only.

Usage: python3 benches/watch.py BINARY PROJECT [--openspec PROGRAM]

PROJECT is any OpenSpec repository. It is copied, and committed to a new git repository.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

SAVES = 40
IDLE_SECONDS = 20


def wait_for(stream: IO[str], start: str) -> None:
    if not any(line.startswith(start) for line in stream):
        raise SystemExit(f"the watcher ended before it said {start!r}")


def cpu_milliseconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def save(file: Path, text: str) -> None:
    """As an editor does: beside the file, and then over it."""
    draft = file.with_suffix(".tmp")
    draft.write_text(text)
    draft.replace(file)


def measure(binary: Path, root: Path, flags: list[str]) -> float:
    """Prints the figures, and returns the median time from a save to its result."""
    command = [str(binary), "-C", str(root), "watch", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watcher:
        assert watcher.stdout
        wait_for(watcher.stdout, "watching")
        specs = sorted(root.glob("openspec/specs/**/spec.md"))
        times = []
        for number in range(SAVES):
            time.sleep(0.25)
            file = specs[number * len(specs) // SAVES]
            text = file.read_text() + "\n"
            started = time.perf_counter()
            save(file, text)
            wait_for(watcher.stdout, "check ")
            times.append((time.perf_counter() - started) * 1000)
            wait_for(watcher.stdout, "watching")
        time.sleep(4)
        before = cpu_milliseconds(watcher.pid)
        time.sleep(IDLE_SECONDS)
        idle, memory = cpu_milliseconds(watcher.pid) - before, resident_mib(watcher.pid)
        watcher.terminate()
    median = statistics.median(times)
    print(
        f"{' '.join(['watch', *flags])}: save to result {median:.0f} ms median, {max(times):.0f} ms worst of {SAVES}; "
        f"{idle:.1f} ms of CPU in {IDLE_SECONDS} idle seconds; {memory:.0f} MiB"
    )
    return median


def time_peer(program: str, root: Path) -> float:
    variables = {**os.environ, "OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([program, "validate", "--all"], cwd=root, env=variables, capture_output=True, check=False)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--openspec", help="the OpenSpec CLI, to time beside it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "project"
        shutil.copytree(arguments.project, root, ignore=shutil.ignore_patterns(".git"))
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        for words in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "all"]):
            subprocess.run([*git, *words], cwd=root, check=True)
        ours = measure(arguments.binary.resolve(), root, [])
        measure(arguments.binary.resolve(), root, ["--poll"])
        if arguments.openspec:
            peer = time_peer(arguments.openspec, root)
            print(f"openspec validate --all: {peer:.0f} ms median, {peer / ours:.0f} times as long")


if __name__ == "__main__":
    main()
