"""Follows the tutorial and each guide from top to bottom, as a reader would.

Every fenced block of those pages is a file or a terminal:

- A `yaml` block is the file that its first line names in a comment, as in the rest of the manual.
- A `console` block holds commands, which start with `$ `, each with its output below it. A command must exit
  with 0, unless `$ echo $?` follows and shows another status. Output that is shown must be all that was
  printed, apart from times and dates; `...` on a line of its own stands for any lines.
- Any other block is the file whose path ends the sentence above it, in backticks and before a colon.
"""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import EXAMPLE, REPOSITORY

TUTORIAL = REPOSITORY / "docs" / "tutorial.md"
PAGES = [TUTORIAL, *sorted((REPOSITORY / "docs" / "guides").glob("*.md"))]

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
VARYING = [
    (re.compile(r"\b\d{4}-\d\d-\d\d\b"), "DATE"),
    (re.compile(r"\b\d\d:\d\d(:\d\d)?\b"), "TIME"),
    (re.compile(r"\b\d+(\.\d+)? ?m?s\b"), "DURATION"),
]
GIT_CONFIG = "[user]\nname = Reader\nemail = reader@example.com\n[init]\ndefaultBranch = main\n"


@dataclass
class File:
    path: str
    text: str


@dataclass
class Command:
    line: str
    output: str
    status: int = 0


def commands(block):
    before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert not before, f"this output follows no command:\n{before}"
    found: list[Command] = []
    for entry in entries:
        line, output = entry.split("\n", 1)
        if line == "echo $?":
            found[-1].status = int(output)
        else:
            found.append(Command(line, output))
    return found


def steps(page):
    """The files to write and the commands to run, in the page's order."""
    blocks = list(BLOCK.finditer(page))
    assert page.count("```") == 2 * len(blocks), "a block is indented or not closed, and would not be run"
    found: list[File | Command] = []
    for block in blocks:
        language, text = block.groups()
        if language == "console":
            found += commands(text)
            continue
        if language == "yaml":
            name = re.match(r"# (\S+)\n", text)
        else:
            name = re.search(r"`([^`\s]+)`:\n\n\Z", page[: block.start()])
        assert name, f"this block names no file:\n{text}"
        found.append(File(name[1], text))
    assert any(isinstance(step, Command) for step in found), "the page has no command"
    return found


def steady_lines(text):
    for pattern, name in VARYING:
        text = pattern.sub(name, text)
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def is_printed(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in steady_lines(shown)
    )
    return not shown or bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in steady_lines(printed))))


def find_nothing(request):
    """An Ollama server whose model has no finding to report."""
    message = {"role": "assistant", "content": json.dumps({"findings": []})}
    reply = {"message": message, "done": True, "prompt_eval_count": 900, "eval_count": 10}
    return json.dumps(reply).encode() + b"\n"


class Terminal:
    """A shell with none of the user's settings or keys. It keeps its folder from one command to the next."""

    def __init__(self, root, model_server):
        self.folder = root / "lending"
        self.folder.mkdir()
        self.last_folder = root / "last-folder"
        home, programs = root / "home", root / "bin"
        home.mkdir()
        (home / ".gitconfig").write_text(GIT_CONFIG)
        programs.mkdir()
        specloom = shutil.which("specloom")
        assert specloom, "specloom is not on PATH"
        (programs / "specloom").symlink_to(specloom)
        # The example's MCP servers would be downloaded, and no page may need the network.
        (programs / "npx").symlink_to(shutil.which("false") or "/bin/false")
        self.environment = {
            "PATH": f"{programs}:{os.defpath}",
            "HOME": str(home),
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root),
            "OLLAMA_HOST": model_server,
            "ANTHROPIC_BASE_URL": model_server,
            "LAST_FOLDER": str(self.last_folder),
        }

    def copy_example(self):
        shutil.copytree(EXAMPLE, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".specloom"))
        result = self.run("git init && git add . && git commit -m Start")
        assert result.returncode == 0, result.stdout

    def write(self, file):
        path = self.folder / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file.text)

    def run(self, line):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"""trap 'pwd > "$LAST_FOLDER"' EXIT\n{line}"""],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            check=False,
        )
        self.folder = Path(self.last_folder.read_text().rstrip("\n"))
        return result

    def follow(self, page):
        for step in steps(page):
            if isinstance(step, File):
                self.write(step)
                continue
            result = self.run(step.line)
            report = f"$ {step.line}\n{result.stdout}"
            assert result.returncode == step.status, f"the page expects status {step.status}:\n{report}"
            assert is_printed(step.output, result.stdout), f"{report}\nbut the page shows:\n{step.output}"


@pytest.fixture
def terminal(tmp_path, serve):
    return Terminal(tmp_path.resolve(), serve(find_nothing))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_does_what_it_shows(page, terminal):
    if page != TUTORIAL:
        terminal.copy_example()
    terminal.follow(page.read_text())


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("Only prose.\n", "has no command"),
        ("```console\n$ echo one\ntwo\n```\n", "but the page shows"),
        ("```console\n$ seq 3\n1\n3\n```\n", "but the page shows"),
        ("```console\n$ seq 3\n3\n...\n1\n```\n", "but the page shows"),
        ("```console\n$ false\n```\n", "expects status 0"),
        ("```console\n$ true\n$ echo $?\n1\n```\n", "expects status 1"),
        ("Run this:\n\n```sh\ntrue\n```\n", "names no file"),
        ("- Run this:\n  ```console\n  $ true\n  ```\n", "would not be run"),
    ],
)
def test_a_wrong_page_fails(page, complaint, terminal):
    with pytest.raises(AssertionError, match=complaint):
        terminal.follow(page)
