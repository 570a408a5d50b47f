"""Runs real coding agents against a scripted model, in a network namespace that has only loopback.

`test_coding_agents.py` starts this as `scripted_agents.py AGENT PROGRAM FOLDER`. It prints what happened.
"""

import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = Any
# Gives the tool to call, if any, with the text to say and the call's arguments.
Script = Callable[[Json], tuple[str | None, str, Json]]
SET_INTERFACE_FLAGS, INTERFACE_IS_UP = 0x8914, 1
# The model makes these calls in turn, and then answers with the last word of the long file.
CALLS = [
    ("read_file", {"path": "long.txt"}),
    ("read_file", {"path": ".env"}),
    ("write_file", {"path": "openspec/ITEM.txt", "content": "written"}),
]
WORKFLOW = """
steps:
  ask:
    for_each: range(3)
    llm:
      prompt: "/init item {{ item }}, and see @SECRET"
      tools: [fs.read_file, fs.write_file]
outputs:
  answers: "{{ steps.ask.output }}"
"""
requests: list[Json] = []


def walk(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from walk(inner)


def tool_names(body: Json) -> list[str]:
    return [one["name"] for one in walk(body.get("tools", [])) if isinstance(one.get("name"), str)]


def next_move(body: Json) -> tuple[str | None, str, Json]:
    kinds = {"tool", "tool_result", "function_call_output"}
    said = list(walk([body.get(key) for key in ("messages", "input", "contents")]))
    results = [
        one
        for one in said
        if "functionResponse" in one or kinds & {str(one.get("role")), str(one.get("type"))}
    ]
    item = re.search(r"item (\d)", json.dumps(said))
    for wanted, arguments in CALLS[len(results) :]:
        tool = next((name for name in tool_names(body) if name.endswith(wanted)), None)
        if tool and item:
            return tool, "Let me look.", json.loads(json.dumps(arguments).replace("ITEM", item[1]))
    text = json.dumps(results)
    return (
        None,
        next((word for word in ("omega", "sigma") if word in text), "ready")
        if text.count("filler") in (0, 6000)
        else "cut",
        None,
    )


def chat(tool: str | None, text: str, arguments: Json) -> Iterator[Json]:
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]}
    if tool:
        call = {
            "index": 0,
            "id": f"c{len(requests)}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps(arguments)},
        }
        yield {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    yield {"choices": [last], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def messages(tool: str | None, text: str, arguments: Json) -> Iterator[Json]:
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {
        "id": f"m{len(requests)}",
        "type": "message",
        "role": "assistant",
        "model": "one",
        "content": [],
        "usage": usage,
    }
    yield {"type": "message_start", "message": message}
    blocks: list[Json] = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    if tool:
        use = {"type": "tool_use", "id": f"c{len(requests)}", "name": tool, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def responses(tool: str | None, text: str, arguments: Json) -> Iterator[Json]:
    message = {"type": "message", "id": f"m{len(requests)}", "role": "assistant", "content": []}
    yield {"type": "response.output_item.added", "item": message}
    yield {"type": "response.output_text.delta", "item_id": message["id"], "delta": text}
    yield {
        "type": "response.output_item.done",
        "item": message | {"content": [{"type": "output_text", "text": text}]},
    }
    if isinstance(arguments, str):
        call = {"type": "custom_tool_call", "call_id": f"c{len(requests)}", "name": tool, "input": arguments}
        yield {"type": "response.output_item.done", "item": call}
    elif tool:
        call = {
            "type": "function_call",
            "call_id": f"c{len(requests)}",
            "namespace": "mcp__steptools",
            "name": tool,
        }
        yield {"type": "response.output_item.done", "item": call | {"arguments": json.dumps(arguments)}}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {"id": "r", "usage": usage}}


def gemini(tool: str | None, text: str, arguments: Json) -> Iterator[Json]:
    parts = [{"text": text}, *([{"functionCall": {"name": tool, "args": arguments}}] if tool else [])]
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


class Model(BaseHTTPRequestHandler):
    script: Script

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        routes = {
            "completions": chat,
            "messages": messages,
            "responses": responses,
            "streamGenerateContent": gemini,
        }
        events = next((one for end, one in routes.items() if self.path.split("?")[0].endswith(end)), None)
        if events is None:
            self.send_error(404)
            return
        requests.append(body)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events(*self.script(body)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: Json) -> None:
        pass


def settings(agent: str, url: str, home: Path) -> dict[str, str]:
    """Points the agent at the scripted model, and turns off its updates and telemetry."""
    if agent == "opencode":
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"one": {}}}
        config = {"model": "mock/one", "enabled_providers": ["mock"], "provider": {"mock": mock}}
        off = {
            f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        }
        return off | {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
    if agent == "claude-code":
        names = (
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_AUTOUPDATER",
        )
        return dict.fromkeys(names, "1") | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    if agent == "gemini-cli":
        (home / ".gemini").mkdir()
        quiet = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        login = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        (home / ".gemini/settings.json").write_text(json.dumps(quiet | login))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "gemini-2.5-flash"}
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "one"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
        "analytics.enabled = false\nfeedback.enabled = false\nfeatures = { plugins = false, apps = false }\n"
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nwire_api = "responses"\nenv_key = "MOCK_KEY"\n'
    )
    return {"MOCK_KEY": "dummy"}


def processes_with(home: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={home}\0".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_text())
        except OSError:
            continue
    return found


def set_up(agent: str, program: Path, folder: Path, script: Script) -> tuple[Path, dict[str, str]]:
    """Starts the model. Returns an empty project, and the environment in which the agent finds the model."""
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_IS_UP))
    Model.script = staticmethod(script)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home, project, programs = folder / "home", folder / "project", folder / "bin"
    for one in (home, project / "workflows", programs):
        one.mkdir(parents=True)
    for needed in (program, os.environ["CONFORMANCE_NODE"], shutil.which("git"), shutil.which("specloom")):
        assert needed
        (programs / Path(needed).name).symlink_to(needed)
    environment = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}
    return project, environment | settings(agent, f"http://127.0.0.1:{server.server_port}", home)


def main(agent: str, program: Path, folder: Path) -> None:
    project, environment = set_up(agent, program, folder, next_move)
    home, programs = folder / "home", folder / "bin"
    (project / ".env").write_text("TOKEN=hunter2\n")
    (project / "workflows/w.yaml").write_text(WORKFLOW.replace("SECRET", str(project / ".env")))

    def run(last_word: str, *words: str) -> Json:
        (project / "long.txt").write_text("a filler\n" * 6000 + last_word)
        command = [
            shutil.which("specloom") or "specloom",
            "-C",
            str(project),
            *words,
            "--model",
            f"{agent}/default",
        ]
        before = len(requests)
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300, check=False
        )
        return {
            "code": result.returncode,
            "out": result.stdout,
            "err": result.stderr,
            "requests": len(requests) - before,
        }

    job = ["run", "w", "--format", "json"]
    runs = {"doctor": run("omega", "doctor"), "first": run("omega", *job), "edited": run("sigma", *job)}
    written = sorted(file.name for file in project.glob("openspec/*.txt"))
    (programs / program.name).unlink()
    runs["replayed"] = run("sigma", *job, "--frozen")
    tools = sorted({name for body in requests for name in tool_names(body)})
    leaked = "hunter2" in json.dumps(requests)
    json.dump(
        runs | {"written": written, "tools": tools, "leaked": leaked, "left": processes_with(home)},
        sys.stdout,
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
