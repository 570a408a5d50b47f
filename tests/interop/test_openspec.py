"""The real OpenSpec CLI, on the project's own fixtures."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import EXAMPLE

FIXTURES = Path(__file__).parents[1] / "fixtures" / "openspec"
CASES = [*sorted(FIXTURES.iterdir()), EXAMPLE]

# Here the CLI merges, and specloom refuses because text would be lost or wrongly merged.
REFUSED = {
    "archive-no-specs-dir": "audit/invalid-change",
    "archive-without-deltas": "audit/invalid-change",
    "html-comment": "audit/commented-requirement",
    "removed-typo": "audit/missing-requirement",
    "unclosed-fence": "audit/unclosed-fence",
    "validate-edges": "audit/invalid-change",
}


def cli(root, *words):
    quiet = {**os.environ, "OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}
    command = ["openspec", *words, "--json"]
    result = subprocess.run(
        command, cwd=root, env=quiet, capture_output=True, stdin=subprocess.DEVNULL, check=False
    )
    return result.returncode, json.loads(result.stdout)


def call(root, tool, *arguments):
    command = ["specloom", "-C", root, "tools", "call", f"openspec.{tool}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def output(root, tool, *arguments):
    return json.loads(call(root, tool, *arguments).stdout)


def copy(case, to):
    shutil.copytree(case / "openspec", to / "openspec")
    return to


def files(root):
    paths = [path for path in (root / "openspec").rglob("*") if path.name != ".specloom-base.json"]
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_verdicts_are_the_same(case, tmp_path):
    root = copy(case, tmp_path)
    for flags in ([], ["--strict"]):
        theirs = cli(root, "validate", "--all", *flags)[1]["items"]
        ours = output(root, "validate", f"strict={json.dumps(bool(flags))}")["items"]
        assert {(one["type"], one["id"], one["valid"]) for one in ours} == {
            (one["type"], one["id"], one["valid"]) for one in theirs
        }


@pytest.mark.parametrize(
    "case", [case for case in CASES if (case / "openspec/changes").is_dir()], ids=lambda case: case.name
)
def test_archives_are_the_same_byte_for_byte(case, tmp_path):
    for change in sorted({path.name for path in (case / "openspec/changes").iterdir()} - {"archive"}):
        theirs, ours = copy(case, tmp_path / change / "theirs"), copy(case, tmp_path / change / "ours")
        they_merged = cli(theirs, "archive", change, "--yes")[0] == 0
        result = call(ours, "archive", f"change={change}", "allow_open_tasks=true")
        if result.returncode == 0:
            assert they_merged, change
            assert files(ours) == files(theirs), change
        else:
            assert files(ours) == files(case), change
            assert not they_merged or REFUSED[case.name] in result.stderr, change


@pytest.mark.parametrize(
    "name", ["task-markers", "tasks-in-fence", "custom-artifact-unchecked", "archive-no-specs-dir"]
)
def test_progress_and_artifact_states_are_the_same(name, tmp_path):
    root = copy(FIXTURES / name, tmp_path)
    theirs, ours = cli(root, "list")[1]["changes"][0], output(root, "list")["changes"][0]
    assert (ours["tasks_done"], ours["tasks_total"]) == (theirs["completedTasks"], theirs["totalTasks"])
    assert ours["status"] == theirs["status"]
    theirs, ours = cli(root, "status", "--change", "a")[1], output(root, "status", "change=a")
    states = [[(one["id"], one["status"]) for one in status["artifacts"]] for status in (ours, theirs)]
    assert states[0] == states[1]
    applying = cli(root, "instructions", "apply", "--change", "a")[1]["state"]
    assert ours["apply"]["status"] == applying.replace("all_done", "done")


def test_the_cli_can_go_on_from_what_specloom_leaves(tmp_path):
    root = copy(EXAMPLE, tmp_path)
    output(root, "archive", "change=exempt-volunteers")
    assert (root / "openspec/changes/limit-power-tools/.specloom-base.json").exists()
    assert cli(root, "validate", "--all", "--strict")[0] == 0
    output(root, "new", "change=ours")
    cli(root, "new", "change", "theirs")
    ours, theirs = (root / "openspec/changes" / name / ".openspec.yaml" for name in ("ours", "theirs"))
    assert ours.read_text() == theirs.read_text()


def test_an_archive_made_by_the_cli_is_noticed_through_git(tmp_path):
    root = copy(EXAMPLE, tmp_path)
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "start"]):
        subprocess.run([*git, *words], check=True)
    assert cli(root, "archive", "exempt-volunteers", "--yes")[0] == 0
    assert (
        "audit/stale-base"
        in call(root, "archive", "change=limit-power-tools", "allow_open_tasks=true").stderr
    )
