"""Times a clean release build of each revision, one after the other, and gives the size of its program.

Usage: python3 benches/build.py REVISION... [--keep FOLDER]
Ratios are to the first revision. Downloads are not timed.
"""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


@dataclass
class Build:
    seconds: float
    cpu_seconds: float
    size: int


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(revision: str, keep: Path | None) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        source = subprocess.run(
            ["git", "archive", revision], cwd=REPOSITORY, stdout=subprocess.PIPE, check=True
        )
        subprocess.run(["tar", "-x"], cwd=folder, input=source.stdout, check=True)
        subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=folder, check=True)
        # An empty wrapper turns off any compiler cache.
        environment = {**os.environ, "CARGO_TARGET_DIR": f"{folder}/target", "RUSTC_WRAPPER": ""}
        started, cpu_before = time.monotonic(), cpu_seconds_of_children()
        subprocess.run(
            ["cargo", "build", "--quiet", "--release", "--locked"], cwd=folder, env=environment, check=True
        )
        seconds, cpu_seconds = time.monotonic() - started, cpu_seconds_of_children() - cpu_before
        program = Path(folder, "target/release/specloom")
        if keep:
            shutil.copy(program, keep / f"specloom-{revision.replace('/', '-')}")
        return Build(seconds, cpu_seconds, program.stat().st_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revisions", nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder to copy the programs to")
    arguments = parser.parse_args()
    first = None
    for revision in arguments.revisions:
        built = build(revision, arguments.keep)
        first = first or built
        print(
            f"{revision}: {built.seconds:.0f} s ({built.seconds / first.seconds:.2f}), "
            f"{built.cpu_seconds:.0f} s of CPU ({built.cpu_seconds / first.cpu_seconds:.2f}), "
            f"{built.size / 1e6:.1f} MB ({built.size / first.size:.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
