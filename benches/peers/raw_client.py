"""The least that an MCP client can do. Usage: raw_client.py SERVER CALLS"""

import json
import subprocess
import sys


def main() -> None:
    with subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1) as server:

        def send(method: str, params: dict[str, object], **identity: int) -> None:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "method": method, "params": params, **identity}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()
            while identity and "result" not in (reply := json.loads(server.stdout.readline())):
                assert "error" not in reply, reply

        client = {"name": "raw", "version": "1"}
        send("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}, id=0)
        send("notifications/initialized", {})
        for number in range(1, int(sys.argv[2]) + 1):
            send("tools/call", {"name": "echo", "arguments": {"message": f"call {number}"}}, id=number)
        server.kill()


main()
