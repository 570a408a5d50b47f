"""A model server in OpenAI's chat format that only waits, and counts."""

import asyncio
import json
import re
import resource
import socket
import threading

CHOICE = {"index": 0, "delta": {"content": "Fine."}, "finish_reason": "stop"}
EVENT = {"choices": [CHOICE], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}
BODY = f"data: {json.dumps(EVENT)}\n\ndata: [DONE]\n\n"
REPLY = f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {len(BODY)}\r\n\r\n{BODY}"
BACKLOG = 4096


class Provider:
    def __init__(self) -> None:
        self.delay_seconds = 0.0
        self.asked = self.in_flight = self.most_in_flight = 0
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG)
        threading.Thread(target=lambda: asyncio.run(self.serve()), daemon=True).start()

    def config(self) -> dict[str, object]:
        url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        return {"model": "lab/m", "providers": {"lab": {"kind": "openai-chat", "base_url": url}}}

    def take_counts(self) -> tuple[int, int]:
        """How many requests came since the last time, and the most at once."""
        counts = (self.asked, self.most_in_flight)
        self.asked = self.most_in_flight = 0
        return counts

    async def serve(self) -> None:
        server = await asyncio.start_server(self.answer, sock=self.listener, backlog=BACKLOG)
        await server.serve_forever()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                self.asked += 1
                self.in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self.in_flight)
                await asyncio.sleep(self.delay_seconds)
                self.in_flight -= 1
                writer.write(REPLY.encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
