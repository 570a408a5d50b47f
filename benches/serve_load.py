#!/usr/bin/env python3
"""Holds 100 clients at once on `specloom serve`, and fails if any request or event goes wrong.

Each client follows the event stream, and in each round starts a run, waits to be told of its end,
reads it back, calls a tool with a capture, and searches for that.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120
WORKFLOW = {
    "inputs": {"word": {"type": "string"}},
    "steps": {
        "each": {"for_each": "range(10)", "tool": "core.value", "with": {"value": "{{ inputs.word }}"}}
    },
    "outputs": {"last": "{{ steps.each.output | last }}"},
}


class Client:
    def __init__(self, host: str, token: str) -> None:
        self.headers = {"Authorization": f"Bearer {token}"}
        self.connection = HTTPConnection(host, timeout=PATIENCE_SECONDS)
        self.listener = HTTPConnection(host, timeout=PATIENCE_SECONDS)
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)

    def ask(self, name: str, path: str, body: object = None) -> Any:
        began = time.monotonic()
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self.connection.request(method, f"/api/v1/{path}", text, self.headers)
        response = self.connection.getresponse()
        answer = json.load(response)
        self.seconds[name].append(time.monotonic() - began)
        demand(response.status in (200, 202), f"{path} gave {response.status}: {answer}")
        return answer

    def work(self, number: int, rounds: int, everyone: threading.Barrier) -> None:
        self.listener.request("GET", "/api/v1/events", headers=self.headers)
        events = self.listener.getresponse()
        everyone.wait(PATIENCE_SECONDS)
        for turn in range(rounds):
            word = f"c{number}r{turn}x"
            run = self.ask("start a run", "runs", {"workflow": "w", "inputs": {"word": word}})["id"]
            demand(run is not None, "a run was not recorded")
            wait_for_end(events, run)
            shown = self.ask("show a run", f"runs/{run}")
            demand((shown["status"], shown["outputs"]) == ("ok", {"last": word}), f"run {run}: {shown}")
            self.ask("list runs", "runs")
            call = {"arguments": {"value": word}}
            called = self.ask("call and capture", "mcp/tools/core.value/call?capture=true", call)
            demand(called["error"] is None and called["run"] is not None, f"a call gave {called}")
            found = self.ask("search captures", f"mcp/captures?q={word}")["captures"]
            demand([one["text"] for one in found] == [word], f"{word} found {found}")
        everyone.wait(PATIENCE_SECONDS)


def demand(holds: bool, fault: str) -> None:
    if not holds:
        raise RuntimeError(fault)


def wait_for_end(events: HTTPResponse, run: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (line := events.readline()) and time.monotonic() < deadline:
        news = json.loads(line.removeprefix(b"data: ")) if line.startswith(b"data: ") else {}
        if news.get("id") == run and news["status"] != "running":
            return
    raise RuntimeError(f"the end of run {run} was never told")


def measure(url: str, count: int, rounds: int) -> list[str]:
    host, token = url.removeprefix("http://").split("/#token=")
    clients, everyone = [Client(host, token) for _ in range(count)], threading.Barrier(count)
    began = time.monotonic()
    with ThreadPoolExecutor(count) as pool:
        jobs = [pool.submit(client.work, number, rounds, everyone) for number, client in enumerate(clients)]
    elapsed = time.monotonic() - began
    for name in clients[0].seconds:
        times = sorted(1000 * seconds for client in clients for seconds in client.seconds[name])
        print(f"{name:17} median {statistics.median(times):6.0f} ms, slowest {times[-1]:6.0f} ms")
    requests = sum(len(times) for client in clients for times in client.seconds.values())
    faults = [repr(job.exception()) for job in jobs if job.exception()]
    print(f"{count} clients, {requests} requests in {elapsed:.1f} s, {len(faults)} errors")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default="target/release/specloom")
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "workflows").mkdir()
        (root / "workflows/w.yaml").write_text(json.dumps(WORKFLOW))
        (root / "specloom.yaml").touch()
        command = [arguments.program, "-C", folder, "-q", "serve", "--port", "0"]
        # Without the caller's variables, which could set the token or turn history off.
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as server:
            try:
                url = server.stdout.readline().strip() if server.stdout else ""
                faults = measure(url, arguments.clients, arguments.rounds)
            finally:
                server.terminate()
    for fault in sorted(set(faults))[:10]:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
