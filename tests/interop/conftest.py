"""Tests against real services. `scripts/interop` starts those and runs these."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browsing import browser, model, visit  # noqa: F401

REPOSITORY = Path(__file__).parents[2]
EXAMPLE = REPOSITORY / "examples" / "lending"


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, path, content):
        """Anything but text is written as JSON, which is YAML too."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *words, code=0):
        command = ["specloom", "-C", self.root, *words]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        assert result.returncode == code, result.stdout + result.stderr
        return result

    def report(self, *words, code=0):
        return json.loads(self.run("run", *words, "--format", "json", code=code).stdout)

    def processes(self):
        """The live processes that were started in the project, as servers are: command lines by id."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink() == self.root:
                    found[int(process.name)] = (process / "cmdline").read_text()
            except OSError:
                continue
        return found


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())


@pytest.fixture
def serve():
    """Starts a server on loopback that answers each JSON body with `answer(body)`, and gives its URL."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                reply = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply)

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        servers.append(server)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def example(project):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".specloom"))
    return project
