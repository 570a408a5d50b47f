"""Each function writes one piece of work into a folder, for specloom and for a peer."""

import json
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from provider import Provider

LAYERS = 10
RUN = ["-q", "run", "work.yaml"]
TASK = ["task", "--silent"]


@dataclass
class Contest:
    name: str
    ours: list[str]
    peer_name: str
    peer: list[str] | None = None
    ideal_milliseconds: float = 0
    statuses: tuple[int, ...] = (0,)
    # Called after each of specloom's runs, to see that it did what is claimed.
    verify: Callable[[], None] = lambda: None


def write(root: Path, config: object, steps: object, tasks: object = None) -> None:
    taskfile = {"version": "3", "run": "once", "tasks": tasks}
    for name, content in [("specloom", config), ("work", {"steps": steps}), ("Taskfile", taskfile)]:
        (root / f"{name}.yaml").write_text(json.dumps(content, indent=1))


def layers(root: Path, count: int) -> Contest:
    """Each step waits for one in the layer before."""
    width = math.ceil(count / LAYERS)
    needs = {f"s{number}": [f"s{number - width}"] if number >= width else [] for number in range(count)}
    steps = {name: {"tool": "core.value", "with": {"value": 1}, "needs": on} for name, on in needs.items()}
    tasks = {name: {"cmds": ["true"], "deps": on} for name, on in needs.items()}
    write(root, {}, steps, {**tasks, "default": {"deps": list(needs)[-width:]}})
    return Contest(f"{count} trivial steps" if count > 1 else "one step", RUN, "go-task", TASK)


def rerun(root: Path, count: int, provider: Provider) -> Contest:
    (root / "docs").mkdir()
    for number in range(count):
        (root / f"docs/{number}.md").write_text(f"Spec {number} SHALL hold.\n" * 80)
    steps = {
        "files": {"tool": "fs.discover", "with": {"glob": "docs/*.md"}},
        "review": {"for_each": "steps.files.output", "llm": {"prompt": "Review {{ item.path | read }}"}},
    }
    write(root, provider.config(), steps, {"default": {"sources": ["docs/*.md"], "cmds": ["true"]}})
    provider.delay_seconds = 0
    provider.take_counts()

    def verify() -> None:
        assert provider.asked == count, f"{provider.asked} requests in all, for {count} files"

    return Contest(f"unchanged re-run of {count} model steps", RUN, "go-task's checksum", TASK, verify=verify)


def calls(root: Path, count: int, at_once: int, seconds: float, provider: Provider) -> Contest:
    write(root, provider.config(), {"ask": {"for_each": f"range({count})", "llm": {"prompt": "Q{{ item }}"}}})
    provider.delay_seconds = seconds
    provider.take_counts()

    def verify() -> None:
        counts = provider.take_counts()
        assert counts == (count, at_once), f"requests, and the most at once: {counts}"
        shutil.rmtree(root / ".specloom/answers")

    name = f"{count} model calls of {seconds * 1000:.0f} ms, {at_once} at once"
    ideal = math.ceil(count / at_once) * seconds * 1000
    return Contest(name, [*RUN, f"--jobs={at_once}"], "the ideal", ideal_milliseconds=ideal, verify=verify)


def echo(root: Path, count: int) -> Contest:
    """Both clients make one call at a time."""
    server = "mcp-server-everything"
    config = {"servers": {"all": {"command": server}}, "permissions": {"launchers": [server]}}
    step = {"for_each": f"range({count})", "tool": "all.echo", "with": {"message": "call {{ item }}"}}
    write(root, config, {"echo": {**step, "concurrency": 1}})
    raw = [sys.executable, str(Path(__file__).resolve().with_name("raw_client.py")), server, str(count)]
    return Contest(f"{count} MCP echo calls", RUN, "a raw client", raw)


def validate(root: Path, project: Path) -> Contest:
    subprocess.run(["git", "clone", "--quiet", str(project), str(root)], check=True)
    return validation(f"validate {project.name}")


def long_specs(root: Path, count: int) -> Contest:
    """Each spec has 40 requirements of 3 scenarios, in 24 kB."""
    steps = (
        "- **WHEN** a client sends a request that is in order\n- **THEN** the service answers it in full\n\n"
    )
    scenarios = "".join(f"#### Scenario: Case {number}\n{steps}" for number in range(3))
    statement = "The service SHALL answer each request that is in order, and log it. " * 3
    blocks = "".join(f"### Requirement: Duty {number}\n{statement}\n\n{scenarios}" for number in range(40))
    for number in range(count):
        file = root / f"openspec/specs/part-{number}/spec.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"# Part {number}\n\n## Purpose\n{statement}\n\n## Requirements\n\n{blocks}")
    return validation(f"validate {count} long specs")


def validation(name: str) -> Contest:
    # Let the files reach the disk first.
    time.sleep(2)
    ours, peer = ["tools", "call", "openspec.validate"], ["openspec", "validate", "--all"]
    return Contest(name, ours, "the OpenSpec CLI", peer, statuses=(0, 1))
