"""What the page tells someone who calls a tool or steers a run."""

import json
import re
import subprocess
import urllib.request

import pytest
from browsing import node, state
from playwright.sync_api import expect

SLEEP = {"tool": "shell.run", "with": {"command": ["sh", "-c", "echo >> began; exec sleep 600"]}}
FAIL = {"tool": "fs.read_file", "with": {"path": "absent"}}


@pytest.fixture
def start(project, visit):
    """Writes the workflow `w`, and starts it from its form."""

    def run(steps):
        project.write("specloom.yaml", {"permissions": {"commands": ["sh"]}})
        project.write("workflows/w.yaml", {"steps": steps})
        page, *_ = visit(at="start/w")
        page.get_by_role("button", name="Start run").click()
        return page

    return run


def call(page, **fields):
    for name, text in fields.items():
        page.get_by_label(name, exact=True).fill(text)
    page.get_by_role("button", name="Call").click()
    return page.get_by_role("region", name="Result")


def test_a_called_workflow_shows_its_findings_and_does_not_look_green(example, visit):
    example.write("openspec/specs/fees/spec.md", "# Fees\n")
    page, *_ = visit(at="tools/workflow.check")
    result = call(page)
    expect(result.get_by_role("region", name="Findings")).to_contain_text("specs/fees/spec.md")
    expect(result.locator(".badge.ok")).to_have_count(0)
    result.get_by_role("link", name="Run 1").click()
    expect(page.get_by_role("region", name="Findings")).to_contain_text("specs/fees/spec.md")
    expect(state(page.get_by_role("navigation", name="Runs"))).to_have_accessible_name("findings")
    assert "specs/fees/spec.md" in example.run("tools", "call", "workflow.check").stderr


def test_lists_and_large_numbers_arrive_as_typed_and_a_mistake_replaces_the_result(project, visit):
    lists = {
        name: {"type": "array", "items": {"type": kind}}
        for name, kind in [("texts", "string"), ("numbers", "integer")]
    }
    steps = {"a": {"tool": "adr.list"}}
    project.write(
        "workflows/w.yaml",
        {"inputs": lists | {"id": {"type": "integer"}}, "steps": steps, "outputs": {"all": "{{ inputs }}"}},
    )
    for name in ["specloom.yaml", "a.md", "b.txt"]:
        project.write(name, "")
    page, *_ = visit(at="tools/fs.discover")
    expect(call(page, glob="*.md\n*.txt")).to_contain_text(re.compile("a.md.*b.txt", re.DOTALL))
    page.get_by_role("link", name="workflow.w", exact=True).click()
    result = call(page, texts="2024", numbers="1\n1234567890123456789", id="1234567890123456789")
    expected = {"texts": ["2024"], "numbers": [1, 1234567890123456789], "id": 1234567890123456789}
    assert json.loads(result.locator("pre").inner_text()) == {"all": expected}
    call(page, numbers="1\ntwo")
    expect(page.get_by_role("alert")).to_have_text("numbers, line 2 must be a whole number")
    expect(page.locator("main .badge.ok")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("numbers", exact=True)).to_have_value("1\ntwo")


def test_a_call_that_hangs_has_a_timer_and_can_be_cancelled_and_sent_again(project, visit):
    project.write("specloom.yaml", {"permissions": {"commands": ["sh"]}})
    page, *_ = visit(at="tools/shell.run")
    result = call(page, command="sh\n-c\ntest -e began && exit; touch began; exec sleep 600")
    expect(result.get_by_role("timer")).to_have_text(re.compile(r"\d s"))
    result.get_by_role("button", name="Cancel").click()
    expect(result).to_contain_text("interrupted")
    call(page).get_by_role("button", name="Send it again").click()
    expect(result.locator(".badge")).to_have_text("ok")


def test_captures_are_paged_and_whole_and_come_back_with_the_server(project, visit, monkeypatch):
    project.write("specloom.yaml", "")
    page, server, token = visit(at="specs")
    base = page.url.split("#")[0]
    calls = [
        {"tool": "core.value", "arguments": {"value": f"n{at} {'long ' * 100}end{at}"}} for at in range(60)
    ]
    for _ in range(2):
        body = json.dumps({"calls": calls}).encode()
        urllib.request.urlopen(
            urllib.request.Request(
                f"{base}api/v1/mcp/tools/batch?capture=true", body, {"Authorization": f"Bearer {token}"}
            )
        )
    server.terminate()
    server.wait()
    page.keyboard.press("3")
    expect(page.get_by_role("alert").last).to_contain_text("does not answer")
    monkeypatch.setenv("SPECLOOM_TOKEN", token)
    with subprocess.Popen(
        ["specloom", "-C", project.root, "serve", "--port", base.split(":")[2].strip("/")]
    ) as again:
        try:
            rows = page.get_by_role("region", name="Captures").locator("details")
            for shown in (50, 100):
                expect(rows).to_have_count(shown)
                page.get_by_role("button", name="Show more").click()
            expect(rows).to_have_count(120)
            expect(page.get_by_role("alert")).to_have_count(0)
            rows.last.locator("summary").click()
            expect(rows.last.locator("pre").first).to_contain_text("long end0")
        finally:
            again.terminate()


def test_a_cancelled_run_tells_what_was_cut_and_asks_before_sending_it_again(project, start):
    page = start(
        {
            "work": SLEEP | {"for_each": "range(3)", "concurrency": 1},
            "later": {"needs": ["work"], "tool": "adr.list"},
        }
    )
    node(page, "work").click()
    expect(page.get_by_role("region", name="Step work")).to_contain_text("shell.run is running")
    while not (project.root / "began").exists():
        page.wait_for_timeout(50)
    page.get_by_role("button", name="Cancel run").click()
    expect(state(node(page, "work"))).to_have_accessible_name("interrupted")
    expect(state(node(page, "later"))).to_have_accessible_name("skipped")
    expect(page.get_by_role("navigation", name="Items").get_by_role("img", name="skipped")).to_have_count(2)
    step = json.loads(project.run("runs", "show", "1", "work", "--format", "json").stdout)
    assert [item["status"] for item in step["items"]] == ["interrupted", "skipped", "skipped"]
    assert (step["status"], step["items_done"]) == ("interrupted", 0) and step["items"][0]["elapsed_ms"] > 0

    project.write("workflows/w.yaml", {"steps": {"work": SLEEP}})
    for answer, times in [("Decline", 1), ("Approve", 2)]:
        page.go_back()
        page.goto(page.url.split("#")[0] + "#/start/w")
        page.get_by_role("button", name="Start run").click()
        expect(page.get_by_role("alert").first).to_contain_text("Send it again?")
        page.get_by_role("button", name=answer).click()
        expect(state(node(page, "work"))).to_have_accessible_name("failed" if times == 1 else "running")
        while len((project.root / "began").read_text()) < times:
            page.wait_for_timeout(50)
        assert len((project.root / "began").read_text()) == times


def test_a_model_call_that_is_cut_is_interrupted(project, model, visit):
    model("Late.")
    project.write("workflows/w.yaml", {"steps": {"ask": {"llm": {"prompt": "Go"}}}})
    page, *_ = visit(at="start/w")
    page.get_by_role("button", name="Start run").click()
    expect(state(node(page, "ask"))).to_have_accessible_name("running")
    page.get_by_role("button", name="Cancel run").click()
    expect(state(node(page, "ask"))).to_have_accessible_name("interrupted")


def test_each_approval_is_read_and_given_alone_and_no_new_run_takes_its_place(project, start):
    content = "".join(f"line {at}\n" for at in range(150))
    page = start(
        {
            name: {
                "approve": True,
                "tool": "fs.write_file",
                "with": {"content": content, "path": f"docs/{name}.md"},
            }
            for name in ("one", "two", "six")
        }
    )
    questions = page.get_by_role("alert").filter(has_text="Waiting for your approval")
    expect(questions).to_have_count(3)
    first = re.findall(r"on docs/(\w+\.md)", questions.first.inner_text())
    expect(questions.first.locator(".added").last).to_have_text("+line 149")
    node(page, "six").click()
    expect(page.get_by_role("region", name="Step six")).to_contain_text("It waits for approval")
    page.keyboard.press("1")
    project.run("tools", "call", "adr.list")
    expect(page.get_by_role("navigation", name="Runs").get_by_role("link")).to_have_count(2)
    expect(questions).to_have_count(3)
    page.get_by_role("button", name="Approve").first.dblclick(delay=150)
    for left in (2, 1):
        expect(questions).to_have_count(left)
        page.get_by_role("button", name="Decline").first.click()
    expect(page.get_by_role("navigation", name="Runs")).to_contain_text("declined")
    expect(page.get_by_role("navigation", name="Runs").get_by_role("img", name="failed")).to_be_visible()
    assert [file.name for file in project.root.glob("docs/*")] == first
    project.run("runs", "undo", "1")
    expect(page.get_by_role("navigation", name="Runs")).to_contain_text("undone")
    assert "declined; undone" in project.run("runs", "show", "1").stdout


def test_an_old_failed_run_is_found_and_opens_at_the_step_that_failed_it(project, visit):
    project.write("specloom.yaml", "")
    project.write("workflows/w.yaml", {"steps": {"harmless": FAIL | {"on_error": "continue"}, "fatal": FAIL}})
    project.run("run", "w", code=3)
    for _ in range(55):
        project.run("tools", "call", "core.value", "value=1")
    page, *_ = visit()
    page.get_by_label("Filter runs").fill("failed")
    runs = page.get_by_role("navigation", name="Runs").get_by_role("link")
    expect(runs).to_have_count(1)
    runs.click()
    page.reload()
    expect(runs).to_have_count(1)
    expect(page.get_by_role("region", name="Step fatal")).to_be_visible()


def test_changes_are_listed_enter_starts_the_run_and_a_preview_says_what_it_is(example, visit):
    page, *_ = visit(at="start/archive")
    expect(page.locator("#known-change option")).to_have_count(2)
    page.get_by_label("Dry run").check()
    page.get_by_label("change", exact=True).fill("exempt-volunteers")
    page.keyboard.press("Enter")
    node(page, "archive").click()
    expect(page.get_by_role("region", name="Step archive")).to_contain_text("Would write")
    expect(page.get_by_role("region", name="Step archive")).not_to_contain_text("Wrote")
    expect(page.get_by_role("button", name="Run it for real")).to_be_visible()


def test_a_killed_run_says_so(project, visit):
    project.write("specloom.yaml", {"permissions": {"commands": ["sh"]}})
    project.write("workflows/w.yaml", {"steps": {"work": SLEEP}})
    with subprocess.Popen(["specloom", "-C", project.root, "run", "w"]) as run:
        page, *_ = visit()
        expect(state(node(page, "work"))).to_have_accessible_name("running")
        run.kill()
    expect(page.get_by_role("navigation", name="Runs")).to_contain_text("killed", timeout=90_000)
    expect(page.locator(".pane")).to_contain_text("no list of the files that it wrote")
