"""How fast `context.search` and `context.pack` answer in a large repository, as whole commands.

Usage: python3 benches/context.py BINARY [--files N]

The repository is generated: specs, documents and Python code, in words drawn by Zipf's law.
"""

import argparse
import itertools
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

RUNS = 20
VOCABULARY = 30_000
# The index does not trust the times of a file that was saved in the last three seconds.
SETTLE_SECONDS = 3.5


class Prose:
    def __init__(self) -> None:
        self.random = random.Random(1)
        syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
        made = ("".join(parts) for parts in itertools.product(syllables, repeat=3))
        self.vocabulary = self.random.sample(list(made), VOCABULARY)
        self.weights = list(itertools.accumulate(1 / rank for rank in range(10, VOCABULARY + 10)))

    def words(self, count: int, between: str = " ") -> str:
        return between.join(self.random.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def file(self, number: int) -> tuple[str, str]:
        words = self.words
        if number % 10 == 0:
            parts = (
                f"### Requirement: {words(3)}\n\nIt SHALL {words(30)}.\n\n#### Scenario: {words(3)}\n\n"
                f"- **WHEN** {words(10)}\n- **THEN** {words(10)}\n\n"
                for _ in range(6)
            )
            return f"openspec/specs/s{number}/spec.md", "## Requirements\n\n" + "".join(parts)
        if number % 10 < 4:
            parts = (f"## {words(3)}\n\n{words(70)}\n\n" for _ in range(5))
            return f"docs/d{number // 100}/f{number}.md", "".join(parts)
        parts = (
            f'def {words(2, "_")}({words(1)}):\n    """{words(25)}"""\n    return {words(20, " + ")}\n\n\n'
            for _ in range(6)
        )
        return f"src/m{number // 50}/f{number}.py", "".join(parts)


def generate(root: Path, prose: Prose, count: int) -> list[Path]:
    files = []
    for number in range(count):
        path, text = prose.file(number)
        files.append(root / path)
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        files[-1].write_text(text)
    git = ["git", "-C", str(root), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    time.sleep(SETTLE_SECONDS)
    for words in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-q", "-m", "Start"]):
        subprocess.run([*git, *words], check=True)
    return files


def call(binary: Path, root: Path, tool: str, **arguments: object) -> tuple[float, list[str]]:
    """The milliseconds that it took, and what it says that it indexed."""
    command = [str(binary), "-C", str(root), "-v", "tools", "call", tool, "--args", json.dumps(arguments)]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    elapsed = (time.perf_counter() - start) * 1000
    if not json.loads(result.stdout):
        raise SystemExit(f"nothing was found for {arguments}")
    return elapsed, re.findall(r"indexed (\d+ files|\S+)", result.stderr)


def show(what: str, times: list[float]) -> None:
    print(f"{what}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, default=10_000)
    arguments = parser.parse_args()
    binary, prose = arguments.binary.resolve(), Prose()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        files = generate(root, prose, arguments.files)
        print(f"{len(files)} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
        cold, _ = call(binary, root, "context.search", query=prose.words(6))
        size = sum(file.stat().st_size for file in root.glob(".specloom/index/*"))
        print(f"first search: {cold / 1000:.1f} s, for an index of {size / 1e6:.0f} MB")
        for length in (6, 60):
            runs = [call(binary, root, "context.search", query=prose.words(length)) for _ in range(RUNS)]
            if any(indexed for _, indexed in runs):
                raise SystemExit("a warm search indexed a file")
            show(f"warm search, {length} words", [elapsed for elapsed, _ in runs])
        packs = [call(binary, root, "context.pack", query=prose.words(6), tokens=4000) for _ in range(RUNS)]
        show("pack of 4,000 tokens", [elapsed for elapsed, _ in packs])
        times = []
        for file in prose.random.sample(files, min(RUNS, len(files))):
            file.write_text(f"{file.read_text()}# {prose.words(5)}\n")
            elapsed, indexed = call(binary, root, "context.search", query=prose.words(6))
            if indexed != [file.relative_to(root).as_posix()]:
                raise SystemExit(f"an edit to {file} indexed {indexed}")
            times.append(elapsed)
        show("search after one edit, which indexed only that file", times)


if __name__ == "__main__":
    main()
