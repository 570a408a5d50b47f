"""Finds every command in the manual, has the program parse each, and runs those that no other test runs.

`test_guides.py` runs the `console` blocks of the tutorial and the guides. `tests/it/docs/commands.rs` runs the
`sh` blocks and the inline `specloom ...` of the README and the reference, with placeholders filled in.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest
from conftest import EXAMPLE, REPOSITORY
from test_guides import PAGES as GUIDES
from test_guides import File, Terminal, find_nothing

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]

NOT_RUN = {
    "specloom tools login tickets": "It needs a vendor's login. `mcp_remote.rs` logs in to a mock.",
    "specloom tools logout tickets": "It needs that login.",
    "models pull MODEL": "It downloads a model. `providers/local.rs` pulls from a mock.",
    "specloom tools call": "It only names the command.",
    "cargo install --locked --git URL-OF-THIS-REPOSITORY": "No address is public. `try-install` uses a clone.",
    "cargo binstall": "No release is published.",
    "pipx install FILE": "pipx is not among the tests' tools. The same wheel is installed with uv.",
}
# These files run the other installs, into folders of their own.
INSTALLED_BY = {
    "cargo install --locked": "scripts/try-install",
    "cargo install --locked --path .": "scripts/try-install",
    "uv tool install FILE": "tests/interop/test_packages.py",
    "npm install": "tests/interop/test_packages.py",
    "npm install && npm run package": ".ci/run",
}
FLAGS = {
    *re.findall(r"--[a-z-]+", (REPOSITORY / "docs/reference/commands.md").read_text()),
    "--no-default-features",  # It is cargo's.
    "--relay-to-step",  # It is hidden from `--help`.
}

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
CALL = re.compile(r"(?:^|[|;&(] *|^(?:[A-Z_]+=\S+ )+|^scripts/local-model )specloom ([^|;&)>]+)")
DOWNLOAD = re.compile(r"(cargo|uv tool|pipx?|npm|brew) b?install|(ollama|(specloom )?models) pull")
PLACEHOLDER = re.compile(r"(?<![$\w])(?!HEAD\b)[A-Z]{2,}\b")


@pytest.fixture(scope="module", autouse=True)
def in_a_copy_of_the_example(tmp_path_factory):
    """No page can change the checkout, even if `--help` fails to stop one of its commands."""
    copy = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("commands") / "lending")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(copy)
        yield


@cache
def specloom(*words):
    return subprocess.run(
        ["specloom", *words],
        env={"PATH": os.environ["PATH"], "HOME": str(Path.cwd().parent)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


@cache
def subcommands():
    return {"help", *re.findall(r"^  ([a-z]+)  ", specloom("--help").stdout, re.MULTILINE)}


@cache
def inputs():
    listed = json.loads(specloom("list", "--format", "json").stdout)
    return {workflow["name"]: workflow["input_schema"].get("properties", {}) for workflow in listed}


def code_in(text):
    """Each piece of code with its place: a block's language, `inline`, or `quoted` inside other code."""
    for language, block in FENCE.findall(text):
        start = r"\$ " if language == "console" else r" *(?:\$ |(?:- )?(?:run: )?)"
        for line in re.findall(rf"^{start}(.+?)(?: +#.*)?$", block.replace("\\\n", ""), re.MULTILINE):
            yield language, line
        for code in re.findall(r"`(specloom [^`]+)`", block):
            yield "quoted", code
    for _, code in re.findall(r"(`+)(.+?)\1", FENCE.sub("", text), re.DOTALL):
        for words in re.findall(r'"command": "specloom", "args": (\[.*?\])', code):
            yield "quoted", shlex.join(["specloom", *json.loads(words)])
        yield "inline", " ".join(code.split())


def parse(arguments, page):
    """Has the program read the words and stop at `--help`, so that nothing is run."""
    words = shlex.split(re.sub(r"\[[A-Z=]+\](\.\.\.)?", "", arguments))
    while words and words[0] in ("-q", "--quiet", "-C"):
        words = words[2 if words[0] == "-C" else 1 :]
    # After a workflow's bare name, `--help` lists its inputs and the flags go unread.
    if words and not words[0].startswith("-") and words[0] not in subcommands():
        words.insert(0, "run")
    # From its first workflow on, `hook install` hands its words to `run`.
    if re.match(r"hook install \w", " ".join(words)):
        words[:2] = ["run"]
    result = specloom(*words, "--help")
    # Prose may name a flag without its value.
    is_read = "Usage: specloom" in result.stdout or f"a value is required for '{words[-1]} " in result.stderr
    assert is_read, f"`{arguments}` is refused:\n{result.stderr}"
    name = words[1] if words[:1] in (["run"], ["watch"]) and words[1:] else ""
    if re.fullmatch(r"[a-z][a-z-]*", name) and f"# workflows/{name}.yaml" not in page:
        assert name in inputs(), f"`{arguments}` names no command or workflow"
        given = {word.split("=")[0] for word in words if re.match(r"[a-z_]+=", word)}
        assert given <= set(inputs()[name]), f"`{arguments}` gives an unknown input"


def is_short(code):
    """Whether prose leaves out the program's name, as in `check --fix`. `list | flatten` is a filter."""
    return " " in code and "|" not in code and code.split()[0] in {*subcommands(), *inputs()}


@cache
def run_by_cargo():
    pages = [path for path in PAGES if path.parent.name not in ("guides", "reference") and path not in GUIDES]
    return {
        code
        for path in pages
        for place, code in code_in(path.read_text())
        if place == "sh" or (place == "inline" and code.startswith("specloom "))
    }


def how_tested(path, place, code):
    """Which test runs the code, or why none does. It is `None` for what is not a command."""
    if place == "console" and path in GUIDES:
        return "run by test_guides.py" if CALL.search(code) else None
    if code in NOT_RUN:
        return "listed"
    if DOWNLOAD.match(code):
        assert code in INSTALLED_BY, f"`{code}` is neither run nor listed"
        return "run by a script"
    if not CALL.search(code):
        return "parsed" if place == "inline" and is_short(code) else None
    if code in run_by_cargo():
        return "run by cargo test"
    if place == "quoted" or (place == "inline" and PLACEHOLDER.search(code)):
        return "parsed"
    return "run here"


@pytest.fixture
def check(tmp_path, serve):
    def run(line, page):
        """In a new copy of the example. A workflow of the page comes with the page's other YAML files."""
        server = serve(find_nothing)
        terminal = Terminal(Path(tempfile.mkdtemp(dir=tmp_path)).resolve(), server)
        terminal.environment |= {"SPECLOOM_MODEL": "ollama/qwen3", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"}
        terminal.copy_example()
        if any(f"# workflows/{word}.yaml" in page for word in line.split()):
            page = re.sub(r"https://\w+\.example\.com", server, page)
            page = re.sub(r"\w+\.example\.com", json.dumps(server.removeprefix("http://")), page)
            for text, path in re.findall(r"```yaml\n(# (\S+)\n.*?)```", page, re.DOTALL):
                terminal.write(File(path, text))
        result = terminal.run(line)
        assert result.returncode == 0, f"`{line}` fails:\n{result.stdout}"

    def check_page(path, page):
        for place, code in dict.fromkeys(code_in(page)):
            if place == "inline" and (flag := re.match(r"--[a-z-]+", code)):
                assert flag[0] in FLAGS, f"`{code}` is no flag"
            outcome = how_tested(path, place, code)
            # A guide may show a mistake on purpose.
            if outcome not in (None, "run by test_guides.py"):
                for arguments in CALL.findall(code) or ([code] if is_short(code) else []):
                    parse(arguments, page)
            if outcome == "run here":
                run(code, page)

    return check_page


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(REPOSITORY)))
def test_every_command_is_real_and_is_run(path, check):
    check(path, path.read_text())


def test_the_lists_hold_only_what_the_manual_shows():
    assert {*NOT_RUN, *INSTALLED_BY} <= {code for path in PAGES for _, code in code_in(path.read_text())}


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("Run `specloom runs show ID --wrong`.", "is refused"),
        ("Run `specloom runs shew ID`.", "is refused"),
        ("Run `specloom archive ID --wrong`.", "is refused"),
        ("Run `git diff | specloom ask\nQUESTION --wrong`.", "is refused"),
        ("Run `check --wrong`.", "is refused"),
        ("Run `specloom arkive ID`.", "names no command or workflow"),
        ("Run `specloom diff chnage=ID`.", "unknown input"),
        ("Add `--wrong`.", "is no flag"),
        ("Run `specloom hook install check --wrong`.", "is refused"),
        ("Run `specloom archive absent`.", "fails"),
        ("```bash\nspecloom archive absent\n```\n", "fails"),
        ("```yaml\nsteps:\n  - run: specloom archive CHANGE\n```\n", "fails"),
        ("Run `pip install specloom`.", "neither run nor listed"),
        ("Run `specloom models pull qwen3`.", "neither run nor listed"),
    ],
)
def test_a_wrong_page_fails(page, complaint, check):
    with pytest.raises(AssertionError, match=complaint):
        check(REPOSITORY / "docs/guides/wrong.md", page)
