"""How soon `specloom lsp` answers a keystroke, and how long `agent hook` takes.

Usage: python3 benches/editor.py BINARY PROJECT [--openspec PROGRAM]

PROJECT is any OpenSpec repository in git. It is cloned whole, with its history.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FILES = 20
PAUSE_SECONDS = 0.3
Json = Any


class Server:
    def __init__(self, binary: str, project: Path) -> None:
        self.process = subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.version = 0
        self.send(
            {"id": 0, "method": "initialize", "params": {"rootUri": project.as_uri(), "capabilities": {}}}
        )

    def send(self, message: Json) -> None:
        assert self.process.stdin
        body = json.dumps(message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, holds: Callable[[Json], bool]) -> None:
        assert self.process.stdout
        while header := self.process.stdout.readline():
            self.process.stdout.readline()
            if holds(json.loads(self.process.stdout.read(int(header.split()[1])))):
                return
        raise SystemExit("the server has ended")

    def notify(self, method: str, file: Path, text: str) -> None:
        self.version += 1
        document = {"uri": file.as_uri(), "version": self.version} | (
            {"text": text} if method == "didOpen" else {}
        )
        self.send(
            {
                "method": f"textDocument/{method}",
                "params": {"textDocument": document, "contentChanges": [{"text": text}]},
            }
        )

    def keystroke(self, file: Path, text: str, shown_in: Path, word: str) -> float:
        """Milliseconds from an edit of `file` to a finding in `shown_in` that has `word`."""
        self.notify("didOpen", file, file.read_text())
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        self.notify("didChange", file, text)
        self.wait_for(
            lambda one: one.get("params", {}).get("uri") == shown_in.as_uri() and word in json.dumps(one)
        )
        taken = (time.perf_counter() - start) * 1000
        time.sleep(PAUSE_SECONDS)
        self.notify("didClose", file, "")
        return taken


def timed(command: list[str], project: Path, given: Json = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=project, input=json.dumps(given).encode(), capture_output=True, check=False)
    return (time.perf_counter() - start) * 1000


def spread(files: list[Path]) -> list[Path]:
    """From the largest to the smallest."""
    files.sort(key=lambda file: -file.stat().st_size)
    return files[:: max(1, len(files) // FILES)][:FILES]


def measure(binary: str, project: Path) -> dict[str, list[float]]:
    specs = spread(list(project.glob("openspec/specs/*/spec.md")))
    deltas = spread(list(project.glob("openspec/changes/*/specs/*/spec.md")))
    server, times = Server(binary, project), dict[str, list[float]]()
    # The first check fills the caches.
    time.sleep(5)
    for label, files in [("A spec's own finding", specs), ("A delta's own finding", deltas)]:
        for file in files:
            text = file.read_text()
            typed = text.replace("### Requirement:", "### Requirement: Typed\n\n### Requirement:", 1)
            if typed != text and not re.search("## (REMOVED|RENAMED)", text):
                times.setdefault(label, []).append(server.keystroke(file, typed, file, "Typed"))
    # A new scenario in the spec is one that the delta would drop.
    for delta in spread(
        [
            one
            for one in project.glob("openspec/changes/*/specs/*/spec.md")
            if "## MODIFIED" in one.read_text()
        ]
    ):
        spec = project / "openspec/specs" / delta.parent.name / "spec.md"
        header = re.search(r"## MODIFIED Requirements\s+(### Requirement:.*\n)", delta.read_text())
        if header and spec.exists() and header[1] in spec.read_text():
            typed = spec.read_text().replace(
                header[1], f"{header[1]}It SHALL.\n#### Scenario: Typed\n- a\n", 1
            )
            times.setdefault("A finding in a delta, from its spec", []).append(
                server.keystroke(spec, typed, delta, "Typed")
            )
    server.process.kill()

    hook, source = [binary, "agent", "hook"], next(project.glob("**/*.py"), project / "README.md")
    for spec in specs:
        for label, file, event in [
            ("The hook after an edit of code", source, "PostToolUse"),
            ("The hook after an edit of a spec", spec, "PostToolUse"),
            ("The hook at the end of a turn", spec, "Stop"),
        ]:
            text = file.read_text()
            file.write_text(text + "\n### Requirement: Typed\n")
            times.setdefault(label, []).append(
                timed(hook, project, {"hook_event_name": event, "tool_input": {"file_path": str(file)}})
            )
            file.write_text(text)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--openspec", help="the OpenSpec CLI, to compare with")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder).resolve() / "project"
        subprocess.run(["git", "clone", "--quiet", arguments.project, project], check=True)
        peer = None
        if arguments.openspec:
            peer = statistics.median(
                timed(["env", "OPENSPEC_TELEMETRY=0", arguments.openspec, "validate", "--all"], project)
                for _ in range(3)
            )
            print(f"openspec validate --all: {peer:.0f} ms")
        for label, times in measure(str(arguments.binary.resolve()), project).items():
            median = statistics.median(times)
            ratio = f", {peer / median:.0f} times faster" if peer else ""
            print(f"{label}: median {median:.0f} ms, slowest {max(times):.0f} ms of {len(times)}{ratio}")


if __name__ == "__main__":
    main()
