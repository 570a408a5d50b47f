"""What the tests of the page share. `conftest.py` makes the fixtures known."""

import json
import os
import shutil
import subprocess
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script><b>bold</b>"

# Only to end a test that would hang.
expect.set_options(timeout=int(os.environ.get("PAGE_TIMEOUT_MS", "60000")))


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, project):
    """Serves the project and opens its page, which must make no error and ask no other host."""
    context, servers, faults = browser.new_context(), [], []

    def start(with_token=True, at="runs"):
        command = ["specloom", "-C", project.root, "-q", "serve", "--port", "0"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        servers.append(server)
        assert server.stdout
        base, token = server.stdout.readline().strip().split("#token=")
        page = context.new_page()

        def check(request):
            if not request.url.startswith(base) or token in request.url or request.headers.get("referer"):
                faults.append(request.url)

        def read(line):
            if "Content Security Policy" in line.text:
                faults.append(line.text)

        page.on("request", check)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", read)
        page.goto(f"{base}#token={token}" if with_token else base)
        if with_token:
            expect(page.get_by_role("status")).to_have_text("Live")
            assert token not in page.url
            page.goto(f"{base}#/{at}")
        return page, server, token

    yield start
    context.close()
    for server in servers:
        server.terminate()
        server.communicate()
    assert faults == []


@pytest.fixture
def model(project, serve, monkeypatch):
    """Gives the project a model that says `text`, once the event that is returned is set."""
    monkeypatch.delenv("SPECLOOM_MODEL", raising=False)
    released = threading.Event()

    def start(text):
        def answer(_):
            released.wait(60)
            reply = {"message": {"content": text}, "done": True, "prompt_eval_count": 7, "eval_count": 3}
            return json.dumps(reply).encode() + b"\n"

        providers = {"lab": {"kind": "ollama", "base_url": serve(answer)}}
        project.write("specloom.yaml", {"model": "lab/small", "providers": providers})
        return released

    yield start
    released.set()


def node(page, step):
    return page.get_by_role("navigation", name="Steps").get_by_role("link").filter(has_text=step)


def state(locator):
    return locator.get_by_role("img")
