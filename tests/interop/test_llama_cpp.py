"""The real llama.cpp, with the tiny model that Ollama holds."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

# The model's own template has no tools. This one shows them, and one call as an example.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
Tools: {% for tool in tools %}{{ tool.function.name }} {% endfor %}<|im_end|>
<|im_start|>user
Read the file note.txt<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "fs__read_file", "arguments": {"path": "note.txt"}}
</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def llama_cpp(tmp_path_factory):
    blobs = Path(os.environ["SPECLOOM_SERVICES"], "models", "blobs").iterdir()
    model = max(blobs, key=lambda blob: blob.stat().st_size)
    template = tmp_path_factory.mktemp("llama") / "template.jinja"
    template.write_text(TEMPLATE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["LLAMA_SERVER"], "--offline", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--model", str(model), "--threads", "1", "--jinja", "--chat-template-file", str(template)]
    with subprocess.Popen(command) as server:
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
            while not is_up(url):
                assert server.poll() is None and time.monotonic() < deadline, "llama.cpp did not start"
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def is_up(url):
    try:
        DIRECT.open(f"{url}/health", timeout=5).close()
    except OSError:
        return False
    return True


def test_llama_cpp_completes_a_tool_call(project, serve, llama_cpp):
    bodies = []

    def relay(body):
        """So small a model does not choose to call a tool, so the first turn is made to."""
        bodies.append(body)
        sent = json.dumps({"tool_choice": "required", "parallel_tool_calls": False, **body}).encode()
        with DIRECT.open(f"{llama_cpp}/v1/chat/completions", sent, timeout=600) as response:
            return response.read()

    project.write("specloom.yaml", {"providers": {"lab": {"kind": "openai-chat", "base_url": serve(relay)}}})
    project.write("note.txt", "The sky is blue.")
    llm = {"prompt": "Read the file note.txt", "tools": ["fs.read_file"], "max_tool_calls": 1}
    llm |= {"temperature": 0, "max_tokens": 200, "output": {"enum": ["red", "blue"]}}
    workflow = {"steps": {"ask": {"llm": llm}}, "outputs": {"answer": "{{ steps.ask.output }}"}}
    project.write("workflows/w.yaml", workflow)

    assert project.report("w", "--model", "lab/smol")["outputs"]["answer"] in ("red", "blue")
    results = [message["content"] for message in bodies[1]["messages"] if message["role"] == "tool"]
    assert results == ["The sky is blue."]
