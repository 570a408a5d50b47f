"""Real commits through pre-commit and prek, with this repository's manifest as the hook source."""

import shutil
import subprocess

import pytest
from conftest import REPOSITORY

SPEC = "openspec/specs/holds/spec.md"


def git(folder, *words, code=0):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout + result.stderr


def commit_all(folder):
    for words in [["init", "--quiet"], ["add", "--all"], ["commit", "--message", "work"]]:
        git(folder, *words)


@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
def test_a_commit_is_judged_by_what_is_staged(example, runner, tmp_path_factory, monkeypatch):
    for variable in ["PRE_COMMIT_HOME", "PREK_HOME"]:
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    source, root = tmp_path_factory.mktemp("source"), example.root
    manifest = shutil.copy(REPOSITORY / ".pre-commit-hooks.yaml", source)
    subprocess.run([runner, "validate-manifest", manifest], check=True)
    commit_all(source)
    hooks = [{"id": "specloom-system", "args": ["-C", "."]}]
    repo = {"repo": str(source), "rev": git(source, "rev-parse", "HEAD").strip(), "hooks": hooks}
    example.write(".pre-commit-config.yaml", {"repos": [repo]})
    example.write("specloom.yaml", "")
    shutil.rmtree(root / "workflows")
    commit_all(root)
    subprocess.run([runner, "install"], cwd=root, check=True)
    assert ".pre-commit-config.yaml" in example.run("hook", "install", code=2).stderr
    assert "each commit is checked" in example.run("doctor").stdout

    sound = (root / SPEC).read_text()
    example.write(SPEC, "# Holds\n")
    git(root, "add", SPEC)
    example.write(SPEC, sound + "\n")
    assert "error[openspec/" in git(root, "commit", "--message", "broken", code=1)
    assert (root / SPEC).read_text() == sound + "\n"
    assert "Passed" in git(root, "commit", "--all", "--message", "sound")

    # A commit that only deletes gives a runner no file name to match.
    git(root, "rm", "openspec/specs/loans/spec.md")
    assert "error[" in git(root, "commit", "--message", "deleted", code=1)
