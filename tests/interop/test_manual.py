"""The manual's commands that need more than `cargo test` has."""

import json
import os
import re
import subprocess

from conftest import REPOSITORY


def shown(page, start):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    return next(block for block in blocks if block.startswith(start))


def test_curl_starts_a_run(example):
    environment = {**os.environ, "SPECLOOM_TOKEN": "a-token-of-my-own"}
    serve = ["specloom", "-C", example.root, "-q", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            assert server.stdout
            line = shown("docs/serve.md", "curl").replace(
                "http://127.0.0.1:7732/", server.stdout.readline().strip()
            )
            reply = subprocess.run(["bash", "-c", line], env=environment, capture_output=True, check=True)
        finally:
            server.terminate()
    assert json.loads(reply.stdout) == {"id": 1}
