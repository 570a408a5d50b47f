"""specloom as a server, to the official TypeScript clients and the official conformance suite."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import EXAMPLE

HERE = Path(__file__).parent
CLIENTS: dict[str, dict[str, object]] = {
    "v1": {"sdk": 1},
    "v2 with a handshake": {"sdk": 2},
    "v2 stateless": {"sdk": 2, "negotiation": {"mode": {"pin": "2026-07-28"}}},
}
each_client = pytest.mark.parametrize("client", CLIENTS)


def call(client, project, tool, *flags, **more):
    packages = f"{os.environ['SPECLOOM_SERVICES']}/node"
    words = ["-C", str(project.root), "mcp", *flags]
    task = {"packages": packages, "words": words, "tool": tool, "arguments": {}, **CLIENTS[client], **more}
    command = [os.environ["CONFORMANCE_NODE"], str(HERE / "typescript_client.mjs"), json.dumps(task)]
    seen = json.loads(subprocess.check_output(command, timeout=120))
    assert (seen.get("version") == "2026-07-28") == (client == "v2 stateless")
    return seen


@each_client
def test_a_workflow_runs_with_an_approval_and_the_clients_model(example, client):
    steps = {"ask": {"approve": "Ask?", "llm": {"model": "client", "prompt": "hello {{ inputs.name }}"}}}
    workflow = {
        "inputs": {"name": {"type": "string"}},
        "steps": steps,
        "outputs": {"out": "{{ steps.ask.output }}"},
    }
    example.write("workflows/w.yaml", workflow)
    seen = call(client, example, "workflow.w", arguments={"name": "you"}, forms=True)
    assert seen["result"]["structuredContent"]["outputs"] == {"out": "HELLO YOU"}
    assert seen["questions"] == ["ask: Ask?"]
    assert seen["progress"] > 0
    assert seen["resource"] == (example.root / "openspec/specs/holds/spec.md").read_text()


@each_client
def test_a_built_in_tools_result_fits_its_schema(example, client):
    assert len(call(client, example, "adr.list")["result"]["structuredContent"]["result"]) == 3


@each_client
@pytest.mark.parametrize("forms", [False, True])
def test_check_runs_on_the_clients_files(project, client, forms):
    project.write("specloom.yaml", {"permissions": {"read": ["docs/adr"]}})
    paths = [
        path for folder in ("openspec", "docs") for path in (EXAMPLE / folder).rglob("*") if path.is_file()
    ]
    files = {str(path.relative_to(EXAMPLE)): path.read_text() for path in paths}
    seen = call(client, project, "workflow.check", "--client-files", files=files, forms=forms)
    counts = {"specs": 3, "changes": 2, "decisions": 3}
    assert seen["result"]["structuredContent"]["outputs"] == {
        **counts,
        "roots": ["openspec"],
        "folders": ["docs/adr"],
    }
    assert len(seen["asked"]) == len(set(seen["asked"])) > 0
    assert bool(seen["questions"]) == forms
