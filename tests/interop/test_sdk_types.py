"""Our requests, with the tools of the reference MCP servers, against the vendors' own SDK types."""

import json
import subprocess

import pytest
from sdk_types import faults

SERVERS: dict[str, dict] = {
    "all": {"command": "mcp-server-everything"},
    "files": {"command": "mcp-server-filesystem", "args": ["."]},
    "repo": {"command": "mcp-server-git"},
}
# The second lacks its argument, so that its result is an error.
CALLS = {"one": {"message": "hello"}, "two": {}}
ANSWER = json.dumps({"findings": []})


def anthropic(calls):
    uses = [{"type": "tool_use", "id": id, "name": "all__echo", "input": sent} for id, sent in calls]
    thinking = {"type": "thinking", "thinking": "", "signature": "c2ln"}
    content = [thinking, *(uses or [{"type": "text", "text": ANSWER}])]
    return {"type": "message", "content": content, "stop_reason": "end_turn"}


def function(arguments):
    return {"name": "all__echo", "arguments": json.dumps(arguments)}


def responses(calls):
    uses = [{"type": "function_call", "call_id": id, **function(sent)} for id, sent in calls]
    reasoning = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2ln"}
    message = {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}
    return {"status": "completed", "output": [reasoning, *(uses or [message])]}


def chat(calls):
    uses = [{"id": id, "type": "function", "function": function(sent)} for id, sent in calls]
    message = {"tool_calls": uses} if uses else {"content": ANSWER}
    return {"choices": [{"message": message, "finish_reason": "stop"}]}


def gemini(calls):
    uses = [{"id": id, "name": "all__echo", "args": sent} for id, sent in calls]
    parts = [{"functionCall": use, "thoughtSignature": "c2ln"} for use in uses]
    return {"candidates": [{"content": {"parts": parts or [{"text": ANSWER}]}, "finishReason": "STOP"}]}


REPLIES = {"anthropic": anthropic, "openai-responses": responses, "openai-chat": chat, "gemini": gemini}


@pytest.mark.parametrize("kind", REPLIES)
def test_every_request_of_a_conversation_passes_the_sdk_types(project, serve, kind):
    bodies = []

    def answer(body):
        bodies.append(body)
        return json.dumps(REPLIES[kind](CALLS.items() if len(bodies) == 1 else [])).encode()

    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    config = {
        "providers": {"lab": {"kind": kind, "base_url": serve(answer)}},
        "servers": SERVERS,
        "permissions": {"launchers": [server["command"] for server in SERVERS.values()]},
    }
    project.write("specloom.yaml", config)
    llm = {"system": "Be brief.", "prompt": "Go.", "output": "findings", "max_tool_calls": 2}
    llm["tools"] = [f"{name}.*" for name in [*SERVERS, "fs"]]
    project.write("workflows/w.yaml", {"steps": {"ask": {"llm": {**llm, "effort": "low", "max_tokens": 99}}}})
    project.run("run", "w", "--model", "lab/any")

    first, second = bodies
    assert all(name in json.dumps(first) for name in ("all__echo", "files__edit_file", "repo__git_log"))
    assert "Echo: hello" in json.dumps(second)
    assert faults(kind, first) + faults(kind, second) == []
    # The checker is not one that passes everything.
    for field in ('"description":', '"name":', '"role":'):
        assert faults(kind, json.loads(json.dumps(first).replace(field, '"planted":')))
