"""The official conformance suite's scenarios for servers. Its test tools are real workflows."""

import json
import os
import re
import subprocess
from fnmatch import fnmatch

import pytest
from conftest import REPOSITORY
from test_conformance import HERE, conformance

TOKEN = "conformance-0123456789"
NOT_OFFERED = [
    "prompts-*",
    "completion-complete",
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "resources-read-binary",
    "resources-templates-read",
    "resources-*subscribe",
    "elicitation-*",
    "json-schema-2020-12",
    "http-custom-header-server-validation",
    "server-sse-polling",
    "input-required-result-basic-elicitation",
    "input-required-result-basic-list-roots",
    "input-required-result-multiple-input-requests",
    "input-required-result-non-tool-request",
    "input-required-result-ignore-extra-params",
]
CHECKS_NOT_OFFERED = [
    "sep-2549-prompts-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
]

VALUE = {"tool": "core.value", "with": {"value": 1}}
# The suite fills in no form of ours, so the step is refused.
ASKING = {**VALUE, "approve": "Go on?", "on_error": "continue"}
STEPS = {
    "simple_text": {"a": VALUE},
    "logging_tool": {"a": VALUE},
    "error_handling": {"a": {"tool": "core.fail", "with": {"message": "as asked"}}},
    "tool_with_progress": {"a": {**VALUE, "for_each": [1, 2, 3]}},
    "sampling": {"a": {"llm": {"model": "client", "prompt": "{{ inputs.prompt }}"}}},
    "elicitation": {"a": {**ASKING, "approve": "{{ inputs.message }}"}},
    "streaming_elicitation": {"a": ASKING},
    "input_required_result_elicitation": {"a": ASKING},
    "input_required_result_request_state": {"a": ASKING},
    "input_required_result_tampered_state": {"a": ASKING},
    "input_required_result_multi_round": {"a": ASKING, "b": {**ASKING, "needs": "a"}},
    "input_required_result_sampling": {"a": {"llm": {"model": "client", "prompt": "one"}}},
    "input_required_result_capabilities": {"a": {"llm": {"model": "client", "prompt": "two"}}},
}


@pytest.fixture
def url(example):
    inputs = {name: {"type": "string", "default": ""} for name in ("prompt", "message")}
    for name, steps in STEPS.items():
        example.write(f"workflows/test_{name}.yaml", {"inputs": inputs, "steps": steps})
    serve = ["specloom", "-C", str(example.root), "serve", "--port", "0"]
    variables = {**os.environ, "SPECLOOM_TOKEN": TOKEN}
    with subprocess.Popen(serve, env=variables, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        relay = [
            os.environ["CONFORMANCE_NODE"],
            str(HERE / "conformance_proxy.mjs"),
            server.stdout.readline().strip(),
            TOKEN,
        ]
        with subprocess.Popen(relay, stdout=subprocess.PIPE, text=True) as proxy:
            assert proxy.stdout
            yield proxy.stdout.readline().strip()
            proxy.terminate()
        server.terminate()


@pytest.mark.parametrize(("revision", "count"), [("2025-11-25", 13), ("2026-07-28", 21)])
def test_every_scenario_of_what_is_offered(url, tmp_path_factory, revision, count):
    folder = tmp_path_factory.mktemp("results")
    conformance("server", "--url", url, "--suite", "all", "--spec-version", revision, "-o", folder)
    passed = []
    for file in folder.glob("*/checks.json"):
        name = re.sub(r"^server-|-20\d\d-\d\d-\d\dT.*", "", file.parent.name)
        if not any(fnmatch(name, pattern) for pattern in NOT_OFFERED):
            checks = [one for one in json.loads(file.read_text()) if one["id"] not in CHECKS_NOT_OFFERED]
            assert [one for one in checks if one["status"] in ("FAILURE", "WARNING")] == [], name
            passed.append(name)
    assert len(passed) == count, passed


def test_what_is_not_offered_is_in_the_manual():
    manual = (REPOSITORY / "docs" / "mcp.md").read_text()
    assert [name for name in NOT_OFFERED + CHECKS_NOT_OFFERED if f"`{name}`" not in manual] == []
