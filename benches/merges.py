"""Replays each merge in which both sides edited a spec or a delta, with git and with the driver.

For each repository it counts git's conflicts, those that the driver leaves, and how often the
driver's result is what the authors committed. Exits 1 if a word that one side added is dropped.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

SPECS = ":(glob)**/openspec/**/specs/**/spec.md"
COLUMNS = ["files", "git conflicts", "resolved", "same bytes", "same lines", "new conflicts"]


def git(repository: Path, *words: str) -> bytes:
    command = ["git", "-C", str(repository), *words]
    return subprocess.run(command, capture_output=True, check=False).stdout


def edited(repository: Path, base: str, side: str) -> set[str]:
    flags = ["--name-only", "-z", "--no-renames", "--diff-filter=AM"]
    listed = git(repository, "diff", *flags, base, side, "--", SPECS)
    return set(listed.decode().split("\0")) - {""}


def merges(repository: Path) -> Iterator[tuple[str, str, list[bytes]]]:
    """Each distinct case: its commit, its path, and the base, our, their and the committed text."""
    seen = set()
    for row in git(repository, "rev-list", "--all", "--merges", "--parents").decode().splitlines():
        commit, ours, theirs = row.split()[:3]
        base = git(repository, "merge-base", ours, theirs).decode().strip()
        on_our_side = edited(repository, base, ours) if base else set()
        for path in sorted(on_our_side and on_our_side & edited(repository, base, theirs)):
            texts = [git(repository, "show", f"{one}:{path}") for one in (base, ours, theirs, commit)]
            if texts[1] != texts[2] and tuple(texts[:3]) not in seen:
                seen.add(tuple(texts[:3]))
                yield commit, path, texts


def merged(command: list[str], texts: list[bytes]) -> tuple[bool, bytes]:
    """Whether the merge is clean, and its text."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip(["base", "ours", "theirs"], texts, strict=False):
            Path(folder, name).write_bytes(text)
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        return done.returncode == 0, Path(folder, "ours").read_bytes()


def words(text: bytes) -> set[str]:
    return set(re.findall(r"\w+", text.decode(errors="replace")))


def lines(text: bytes) -> list[bytes]:
    return sorted(line.strip() for line in text.splitlines() if line.strip())


def replay(binary: Path, repository: Path, verbose: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for commit, path, texts in merges(repository):
        base, ours, theirs, committed = texts
        by_git, git_text = merged(["git", "merge-file", "ours", "base", "theirs"], texts)
        driver = [str(binary), "hook", "merge", "base", "ours", "theirs", "7", path, "a", "b"]
        is_clean, text = merged(driver, texts)
        dropped = ((words(ours) | words(theirs)) - words(base)) - words(text)
        is_resolved = is_clean and not by_git
        outcomes = {
            "files": True,
            "git conflicts": not by_git,
            "resolved": is_resolved,
            "same bytes": is_resolved and text == committed,
            "same lines": is_resolved and lines(text) == lines(committed),
            "new conflicts": by_git and not is_clean,
            "unlike git": by_git and is_clean and text != git_text,
            "dropped": bool(dropped),
        }
        counts.update(name for name, holds in outcomes.items() if holds)
        if dropped or verbose:
            print(commit[:9], path, [name for name, holds in outcomes.items() if holds], *dropped)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--verbose", action="store_true", help="print each case")
    arguments = parser.parse_args()
    total: Counter[str] = Counter()
    for repository in arguments.repositories:
        counts = replay(arguments.binary.resolve(), repository, arguments.verbose)
        print(repository, {name: counts[name] for name in COLUMNS}, flush=True)
        total += counts
    print("all", dict(total))
    return 1 if total["dropped"] else 0


if __name__ == "__main__":
    sys.exit(main())
