"""How often the pack of `ask` holds a passage that answers a short question.

Usage: python3 benches/questions.py BINARY FOLDER [--misses SET]

FOLDER holds a clone of each repository in `questions.tsv`, under the repository's name, at the commit
that is given there. A model wrote the questions and labelled their answers.
"""

import argparse
import csv
import json
import subprocess
from collections import Counter
from pathlib import Path


def is_in_pack(binary: str, project: Path, question: str, answers: str, by_kind: bool) -> bool:
    arguments = json.dumps({"query": f"{question}\n{question}", "tokens": 3000, "by_kind": by_kind})
    command = [binary, "-C", str(project), "tools", "call", "context.pack", "--args", arguments]
    pieces = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["pieces"]
    shown = {
        f"{piece['path']}:{piece['line'] + line}"
        for piece in pieces
        if piece.get("line")
        for line in range(piece["text"].count("\n") + 1)
    }
    return not shown.isdisjoint(answers.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--misses", metavar="SET", help="run only this set, and print the questions that fail"
    )
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    with Path(__file__).with_suffix(".tsv").open() as file:
        for group, repository, commit, question, answers in csv.reader(
            file, delimiter="\t", quoting=csv.QUOTE_NONE
        ):
            if arguments.misses not in (None, group):
                continue
            project = arguments.folder / repository.split("/")[1]
            head = subprocess.run(
                ["git", "-C", project, "rev-parse", "HEAD"], capture_output=True, text=True, check=True
            )
            if not head.stdout.startswith(commit):
                raise SystemExit(f"check out {commit} in {project}")
            plain, by_kind = (
                is_in_pack(arguments.binary, project, question, answers, flag) for flag in (False, True)
            )
            counts.setdefault(group, Counter()).update({"asked": 1, "plain": plain, "by_kind": by_kind})
            if arguments.misses and not by_kind:
                print(project.name, question, answers, sep=" | ")
    for group, count in counts.items():
        print(f"{group}: {count['by_kind']} of {count['asked']} with by_kind, and {count['plain']} without")


if __name__ == "__main__":
    main()
