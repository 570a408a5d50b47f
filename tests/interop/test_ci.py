"""The CI formats, the action and the manual's snippets, judged by other people's schemas and parsers."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import REPOSITORY
from junitparser import Error, Failure, JUnitXml
from ruamel.yaml import YAML

HOSTILE = '100% <b>{0}</b> "é" ]]> [a](b)\n::error::x \x1b[2J \x08 \ufffe'
RUNS = [(["check"], 0), (["w"], 1), (["w", "fail=true"], 3), (["absent"], 2)]


@pytest.fixture
def hostile(example):
    example.write("text", HOSTILE)
    text = "{{ 'text' | read }}"
    findings = [
        {"rule": text, "message": text, "hint": text, "path": "a b/é#%?.md", "line": 1},
        {"message": text},
    ]
    steps = {
        "found": {"tool": "core.report", "with": {"findings": findings}},
        "broken": {"if": "inputs.fail", "tool": "core.fail", "with": {"message": text}},
    }
    example.write(
        "workflows/w.yaml", {"inputs": {"fail": {"type": "boolean", "default": False}}, "steps": steps}
    )
    return example


def snippet(name, page="docs/ci.md"):
    found = re.search(rf"```yaml\n(# {re.escape(name)}\n.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    assert found
    return found[1]


def is_valid(*words):
    return (
        subprocess.run(["check-jsonschema", "--regex-variant", "nonunicode", *words], check=False).returncode
        == 0
    )


def test_sarif_is_valid_by_the_official_2_1_0_schema(hostile):
    logs = [hostile.root / f"{code}.json" for _, code in RUNS]
    for (words, code), log in zip(RUNS, logs, strict=True):
        log.write_text(hostile.run("run", *words, "--format", "sarif", code=code).stdout)
    assert is_valid("--schemafile", os.environ["SARIF_SCHEMA"], *logs)
    log = json.loads(logs[1].read_text())
    log["runs"][0]["results"][0]["level"] = "grave"
    logs[1].write_text(json.dumps(log))
    assert not is_valid("--schemafile", os.environ["SARIF_SCHEMA"], logs[1])


def test_junit_is_read_by_junitparser(hostile):
    for (words, code), expected in zip(RUNS, [(0, 0), (2, 0), (2, 1), (0, 1)], strict=True):
        (suite,) = JUnitXml.fromstring(
            hostile.run("run", *words, "--format", "junit", code=code).stdout.encode()
        )
        results = [result for case in suite for result in case.result]
        counted = tuple(sum(isinstance(result, kind) for result in results) for kind in (Failure, Error))
        assert counted == expected == (suite.failures, suite.errors)
        assert all(HOSTILE[:30] in result.message for result in results if isinstance(result, Failure))


def test_the_action_and_the_snippets_are_valid(project):
    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    action = Path(shutil.copy(REPOSITORY / "action.yml", project.root))
    project.write(".gitlab-ci.yml", snippet(".gitlab-ci.yml"))
    assert is_valid("--builtin-schema", "vendor.github-actions", action)
    assert is_valid(
        "--builtin-schema",
        "vendor.gitlab-ci",
        "--data-transform",
        "gitlab-ci",
        project.root / ".gitlab-ci.yml",
    )

    # actionlint checks a local action's metadata and inputs, but its steps only inside a workflow.
    workflow = snippet(".github/workflows/specs.yaml").replace("OWNER/specloom@COMMIT", "./")
    project.write(".github/workflows/specs.yaml", workflow)
    project.write(".github/workflows/site.yaml", snippet(".github/workflows/site.yaml", "docs/serve.md"))
    loaded = YAML(typ="safe").load(action)
    inputs = {name: {"type": "string"} for name in loaded["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": loaded["runs"]["steps"]}
    YAML().dump(
        {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}},
        project.root / ".github/workflows/a.yaml",
    )
    subprocess.run(["actionlint"], cwd=project.root, check=True)
    project.write(".github/workflows/specs.yaml", workflow.replace("since:", "sinse:"))
    assert subprocess.run(["actionlint"], cwd=project.root, check=False).returncode == 1


def test_the_actions_script_annotates_and_fails(example):
    step = YAML(typ="safe").load(REPOSITORY / "action.yml")["runs"]["steps"][-1]
    summary = example.root / "summary.md"
    given = {
        "WORKFLOW": "check",
        "ARGS": "--fail-on\n  warning\n\n",
        "SINCE": "",
        "NEW": "false",
        "DIRECTORY": str(example.root),
    }
    assert given.keys() == step["env"].keys()
    variables = {**os.environ, **given, "GITHUB_STEP_SUMMARY": str(summary)}
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert result.stdout.startswith("::warning title=audit/overlap,file=openspec/changes/")
    assert "did not pass" in summary.read_text()

    alone = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        env={**variables, "NEW": "true"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert alone.returncode == 2
    assert "`new` needs `since`" in alone.stdout
