"""A server of the official Python SDK, over streamable HTTP."""

import socket
import subprocess
import sys
import time

import pytest

SERVER = """
import sys, anyio
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("test")

@server.tool()
async def work(seconds: float, context: Context) -> str:
    await context.report_progress(1, 2)
    try:
        await anyio.sleep(seconds)
    except anyio.get_cancelled_exc_class():
        print("cancelled", flush=True)
        raise
    return "done"

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
"""


@pytest.fixture
def start(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    project.write(
        "specloom.yaml", {"servers": {"s": {"url": f"http://127.0.0.1:{port}/mcp", "read_only": ["*"]}}}
    )
    servers = []

    def start():
        command = [sys.executable, "-c", SERVER, str(port)]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        servers.append(server)
        assert any("running on" in line for line in server.stdout or [])
        return server

    yield start
    for server in servers:
        server.kill()
        server.wait()


def test_a_server_that_is_restarted_mid_call_is_reached_again(project, start):
    server = start()
    project.write("workflows/w.yaml", {"steps": {"a": {"tool": "s.work", "with": {"seconds": 1}}}})
    command = ["specloom", "-C", project.root, "run", "w", "--verbose"]
    run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert any("a: 50%" in line for line in run.stderr or [])
    server.kill()
    server.wait()
    killed = time.monotonic()
    start()
    assert any("a: 50%" in line for line in run.stderr or [])
    assert time.monotonic() - killed < 10
    assert run.wait() == 0


def test_a_time_out_cancels_the_call(project, start):
    server = start()
    project.write(
        "workflows/w.yaml", {"steps": {"a": {"tool": "s.work", "with": {"seconds": 60}, "timeout": "1s"}}}
    )
    project.run("run", "w", code=3)
    time.sleep(1)
    server.kill()
    assert "cancelled" in server.stdout.read()
    server.wait()
    assert "is the server running there?" in project.run("run", "w", code=2).stderr
