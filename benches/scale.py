"""How the time and memory of the bundled workflows grow at ten times the size. Linux only, with GNU time.

Usage: python3 benches/scale.py BINARY [WORD]

Each shape of project is generated at two sizes and committed to git. The workflows run with
`--dry-run`, so they make every prompt and send none. WORD chooses the shapes that have it in their name.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SIZE = 100
SCALE = 10
RUNS = 3
# A child of Python would start from Python's own peak of memory, so GNU time starts the program.
TIME = ["time", "--format=%M"]
WORKFLOWS = [
    ["check"],
    ["status"],
    ["index"],
    ["review"],
    ["drift"],
    ["decisions"],
    ["ask", "question=What does part 7 do?"],
    ["archive", "change=c0", "allow_open_tasks=true"],
    ["apply", "change=c0", "test=true"],
    ["propose", "change=new", "idea=Do more"],
    ["adr", "title=Use queues"],
]
CONFIG = """
model: lab/m
providers: { lab: { kind: openai-chat, base_url: "http://127.0.0.1:9/v1" } }
permissions: { commands: ["true"] }
"""
SPEC = "openspec/specs/k/spec.md"

Files = dict[str, str]


def words(seed: int) -> str:
    """Four words that few other seeds give."""
    chosen = random.Random(seed)
    return " ".join("".join(chosen.choices("abcdefghijklmnop", k=6)) for _ in range(4))


def requirement(name: str, statement: str = "work") -> str:
    return f"### Requirement: {name}\nIt SHALL {statement}.\n\n#### Scenario: Works\n- WHEN a\n- THEN b\n\n"


def spec(blocks: list[str]) -> str:
    return f"## Purpose\n{'Says what this part of the system is for. ' * 2}\n\n## Requirements\n\n{''.join(blocks)}"


def change(number: int, operation: str, blocks: list[str], spec_id: str = "k", tasks: int = 1) -> Files:
    folder = f"openspec/changes/c{number}"
    return {
        f"{folder}/proposal.md": "## Why\nIt is needed.\n",
        f"{folder}/tasks.md": "## 1. Work\n" + "".join(f"- [ ] 1.{n + 1} {words(n)}\n" for n in range(tasks)),
        f"{folder}/specs/{spec_id}/spec.md": f"## {operation} Requirements\n\n{''.join(blocks)}",
    }


def union(parts: list[Files]) -> Files:
    return {path: text for part in parts for path, text in part.items()}


def record(number: int, status: str) -> Files:
    text = f"# {number}. Choice\n\n## Status\n\n{status}\n\n## Context\n\nWhy.\n\n## Decision\n\n{words(number)}\n"
    return {f"docs/adr/{number:04}-choice.md": text}


def blocks(count: int, statement: str = "work") -> list[str]:
    return [requirement(words(n), f"{statement} {words(n)}") for n in range(count)]


def many_specs(count: int) -> Files:
    parts = []
    for n in range(count):
        parts.append({f"openspec/specs/s{n}/spec.md": spec([requirement(words(n), words(n))])})
        parts.append({f"src/s{n}.py": f"def part_{n}():\n    return '{words(n)}'\n"})
        parts.append(change(n, "MODIFIED", [requirement(words(n), "do more")], f"s{n}"))
    return union(parts)


def with_spec(spec_blocks: list[str], changes: list[Files]) -> Files:
    return union([{SPEC: spec(spec_blocks)}, *changes])


SHAPES: dict[str, Callable[[int], Files]] = {
    "many specs, each with a change and code": many_specs,
    "one long spec, modified whole": lambda n: with_spec(blocks(n), [change(0, "MODIFIED", blocks(n, "do"))]),
    "one long spec, with a change for each requirement": lambda n: with_spec(
        blocks(n), [change(i, "MODIFIED", [block]) for i, block in enumerate(blocks(n, "do"))]
    ),
    "one broken spec, with a change for each requirement": lambda n: with_spec(
        [*blocks(n), requirement(words(0))],
        [change(i, "MODIFIED", [block]) for i, block in enumerate(blocks(n, "do"))],
    ),
    "changes to one requirement": lambda n: with_spec(
        [requirement("r")], [change(i, "MODIFIED", [requirement("r", words(i))]) for i in range(n)]
    ),
    "names that the spec lacks": lambda n: with_spec(
        blocks(n), [change(0, "MODIFIED", [requirement(words(n + i)) for i in range(n)])]
    ),
    "one long task list": lambda n: with_spec(blocks(1), [change(0, "ADDED", [requirement("r")], tasks=n)]),
    "a chain of superseded records": lambda n: union(
        [record(i, f"Superseded by {i + 1}" if i < n else "Accepted") for i in range(1, n + 1)]
    ),
    "records in force": lambda n: union(
        [with_spec(blocks(1), []), *[record(i, "Accepted") for i in range(1, n + 1)]]
    ),
}


def generate(root: Path, files: Files) -> None:
    for path, text in {**files, "specloom.yaml": CONFIG}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "all"]):
        subprocess.run([*git, *arguments], cwd=root, check=True)


def cost(binary: Path, root: Path, workflow: list[str]) -> tuple[float, float]:
    """The seconds of CPU, with git's, and the peak of memory in KiB."""
    command = [*TIME, str(binary), "--quiet", "run", *workflow, "--dry-run"]
    times, peaks = [], []
    for _ in range(RUNS):
        with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            assert child.stderr
            said = child.stderr.read().decode()
            _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) == 2:
            raise SystemExit(f"{workflow} did not start:\n{said[-2000:]}")
        times.append(usage.ru_utime + usage.ru_stime)
        peaks.append(int(said.split()[-1]))
    return statistics.median(times), statistics.median(peaks)


def main() -> None:
    binary, word = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:3])
    for name, shape in SHAPES.items():
        if word not in name:
            continue
        print(name)
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            generate(Path(small), shape(SIZE))
            generate(Path(large), shape(SIZE * SCALE))
            for workflow in WORKFLOWS:
                before, after = (cost(binary, Path(root), workflow) for root in (small, large))
                time, memory = after[0] / before[0], after[1] / before[1]
                row = f"{after[0] * 1000:.0f} ms; time grew {time:.1f} times, and memory {memory:.1f} times"
                print(f"  {workflow[0]}: {row}", flush=True)


if __name__ == "__main__":
    main()
