"""Runs `impact` on the last merged branches that edited both specs and code.

For each it counts the requirements that the authors edited, and how many of those `impact` names.
It then takes the edits of the specs away, and counts how many of the requirements that existed
before are still named, from the code alone.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SPECS = ":(glob)openspec/**/specs/**/spec.md"
CODE = re.compile(r"\.(py|go|rs|[jt]sx?|java|kt|cs|swift)$")
REQUIREMENT = re.compile(r"(?ms)^### Requirement: *([^\n]*?) *\n(.*?)(?=^#{1,3} |\Z)")


def git(repository: Path, *words: str) -> str:
    command = ["git", "-C", str(repository), *words]
    return subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace")


def wordings(repository: Path, commit: str, paths: list[str]) -> set[tuple[str, str]]:
    """Each requirement's name and words. What a delta removes has no scenario, and is left out."""
    found = (REQUIREMENT.findall(git(repository, "show", f"{commit}:{path}")) for path in paths)
    blocks = (block for blocks in found for block in blocks if "####" in block[1])
    return {(name, " ".join(text.split())) for name, text in blocks}


def branches(repository: Path) -> Iterator[tuple[str, set[str]]]:
    """Each merge or squash on the main line, newest first, with the requirements that it edits."""
    for commit in git(repository, "rev-list", "--first-parent", "HEAD", "--", SPECS).split():
        compare = ["diff", "--name-only", "--no-renames", f"{commit}^", commit, "--"]
        specs = git(repository, *compare, SPECS).splitlines()
        edited = wordings(repository, commit, specs) - wordings(repository, f"{commit}^", specs)
        if edited and any(map(CODE.search, git(repository, *compare).splitlines())):
            yield commit, {name for name, _ in edited}


def named(binary: str, clone: Path, commit: str) -> list[str]:
    command = [binary, "-C", str(clone), "impact", "--since", f"{commit}^", "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [row["requirement"] for row in report["outputs"]["requirements"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repository", type=Path)
    parser.add_argument("--branches", type=int, default=5)
    arguments = parser.parse_args()
    print("commit   edited  named  existed  named from code  in the first ten  rows from code")
    with tempfile.TemporaryDirectory() as folder:
        clone, is_whole = Path(folder), True
        git(clone, "clone", "--quiet", "--shared", str(arguments.repository.resolve()), ".")
        chosen = zip(range(arguments.branches), branches(clone), strict=False)
        for _, (commit, edited) in list(chosen):
            git(clone, "checkout", "--quiet", "--force", commit)
            git(clone, "clean", "--quiet", "--force", "-d", "openspec")
            found = edited & set(named(arguments.binary, clone, commit))
            git(clone, "restore", f"--source={commit}^", "--staged", "--worktree", "openspec")
            titles = git(clone, "grep", "-h", "^### Requirement:", "--", "openspec/specs")
            existed = edited & {line.split(":", 1)[1].strip() for line in titles.splitlines()}
            rows = named(arguments.binary, clone, commit)
            counts = [edited, found, existed, existed & set(rows), existed & set(rows[:10]), rows]
            widths = [6, 5, 7, 15, 16, 14]
            cells = (f"{len(one):{width}}" for one, width in zip(counts, widths, strict=True))
            print(commit[:7], *cells, sep="  ")
            is_whole &= found == edited
    return 0 if is_whole else 1


if __name__ == "__main__":
    sys.exit(main())
