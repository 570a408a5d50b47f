"""The runs and tools of `specloom serve`, in a real Chromium."""

import re
import subprocess

from browsing import MARKUP, node, state
from playwright.sync_api import expect


def test_a_run_started_from_the_form_is_seen_to_finish_and_has_a_transcript(project, model, visit):
    released = model("Ladders go out for a week.")
    save = {"path": "docs/a.md", "content": "{{ steps.ask.output }}"}
    steps = {
        "ask": {"llm": {"prompt": "Tell of {{ inputs.topic }} in {{ inputs.words + 1 }} words"}},
        "save": {"approve": True, "tool": "fs.write_file", "with": save},
    }
    inputs = {"topic": {"type": "string"}, "words": {"type": "integer", "default": 5}}
    project.write("workflows/tell.yaml", {"inputs": inputs, "steps": steps})
    page, *_ = visit()
    page.get_by_role("link", name="Start a run").click()
    page.get_by_role("link", name="tell", exact=True).click()
    page.get_by_label("topic").fill("1.10")
    page.get_by_label("words").fill("8")
    page.get_by_role("button", name="Start run").click()
    expect(state(node(page, "ask"))).to_have_accessible_name("running")
    expect(state(node(page, "save"))).to_have_accessible_name("pending")
    node(page, "ask").click()
    panel = page.get_by_role("region", name="Step ask")
    expect(panel).to_contain_text("Tell of 1.10 in 9 words")
    expect(panel).to_contain_text("no earlier request")
    released.set()
    expect(panel).to_contain_text("Ladders go out for a week.")
    expect(panel).to_contain_text("7 in, 3 out")
    expect(page.get_by_role("navigation", name="Runs")).to_contain_text("waiting for approval")
    page.get_by_role("button", name="Approve").click()
    expect(state(node(page, "save"))).to_have_accessible_name("ok")
    node(page, "save").click()
    expect(page.get_by_role("region", name="Step save")).to_contain_text("+Ladders go out for a week.")
    expect(page.get_by_role("region", name="Files written")).to_contain_text("docs/a.md")


def test_a_run_from_another_terminal_appears_and_finishes(project, model, visit):
    released = model("Done.")
    project.write("workflows/w.yaml", {"steps": {"ask": {"llm": {"prompt": "Go"}}}})
    page, *_ = visit()
    with subprocess.Popen(["specloom", "-C", project.root, "-q", "run", "w"]):
        expect(state(node(page, "ask"))).to_have_accessible_name("running")
        expect(page.get_by_role("button", name="Cancel run")).to_have_count(0)
        released.set()
    expect(state(node(page, "ask"))).to_have_accessible_name("ok")
    expect(state(page.get_by_role("navigation", name="Runs"))).to_have_accessible_name("ok")


def test_a_real_server_is_connected_and_called_and_its_capture_found(project, visit):
    servers = {"all": {"command": "mcp-server-everything"}}
    project.write("specloom.yaml", {"servers": servers, "permissions": {"launchers": ["mcp-server-*"]}})
    page, *_ = visit()
    page.keyboard.press("3")
    page.get_by_role("button", name="Connect all").click()
    expect(state(page.get_by_role("region", name="Servers"))).to_have_accessible_name("connected")
    page.get_by_label("Search tools").fill("echoes")
    expect(page.get_by_role("navigation", name="Tools").get_by_role("link")).to_have_count(1)
    page.get_by_role("link", name="all.echo").click()
    page.get_by_label("Capture the result").check()
    for message in ["wheelbarrow", "hedge trimmer"]:
        page.get_by_label("message", exact=True).fill(message)
        page.get_by_role("button", name="Call").click()
        expect(page.get_by_role("region", name="Result")).to_contain_text(f"Echo: {message}")
    page.get_by_role("link", name="Captures").click()
    captures = page.get_by_role("region", name="Captures")
    expect(captures).to_contain_text("Echo: hedge trimmer")
    page.get_by_label("Search captures").fill("wheelbarrows")
    expect(captures).not_to_contain_text("trimmer")
    expect(captures).to_contain_text("Echo: wheelbarrow")
    page.get_by_role("button", name="Disconnect all").click()
    expect(state(page.get_by_role("region", name="Servers"))).to_have_accessible_name("disconnected")


def test_html_from_a_spec_or_a_model_is_shown_as_text(example, model, visit):
    model(MARKUP).set()
    path = "openspec/specs/loans/spec.md"
    example.write(path, (example.root / path).read_text().replace("Members borrow", MARKUP, 1))
    example.run("run", "overview")
    page, *_ = visit()
    node(page, "summaries").click()
    expect(page.get_by_role("region", name="Step summaries")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    page.keyboard.press("2")
    expect(page.get_by_role("region", name="Specs")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    page.get_by_role("link", name="loans", exact=True).click()
    expect(page.locator(".markdown")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    assert page.title() != "run"


def test_a_finding_leads_to_its_line(example, visit):
    example.run("run")
    page, *_ = visit()
    findings = page.get_by_role("region", name="Findings")
    expect(findings).to_contain_text("### Requirement: Limit open loans")
    findings.get_by_role("link", name="limit-power-tools/specs/loans/spec.md:3").click()
    expect(page.locator(".marked")).to_contain_text("Limit open loans")


def test_a_thousand_items_are_paged_and_reached_by_keyboard(project, visit):
    step = {"for_each": "range(1000)", "tool": "core.value", "with": {"value": "n{{ item }}"}}
    project.write("specloom.yaml", "")
    project.write("workflows/w.yaml", {"steps": {"many": step}})
    project.run("run", "w")
    page, *_ = visit()
    node(page, "many").press("Enter")
    items = page.get_by_role("navigation", name="Items").get_by_role("link")
    expect(items).to_have_count(100)
    page.keyboard.press("/")
    page.keyboard.type("item 999")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".transcript")).to_contain_text("n999")
    expect(items).to_be_focused()


def test_a_missing_token_a_broken_config_and_a_lost_server_are_explained(project, visit):
    page, server, token = visit(with_token=False)
    project.write("specloom.yaml", "modle: x")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Live")
    page.keyboard.press("n")
    expect(page.get_by_role("alert")).to_contain_text("did you mean model?")
    server.terminate()
    expect(page.get_by_role("status")).to_have_text("Offline")


def test_a_required_text_may_be_empty_and_a_lone_call_s_error_is_shown_once(project, visit):
    project.write("specloom.yaml", "")
    project.write("docs/a.md", "keep drop")
    page, *_ = visit()
    page.keyboard.press("3")
    page.get_by_role("link", name="fs.edit_file").click()
    page.get_by_label("path", exact=True).fill("docs/a.md")
    page.get_by_label("old_text", exact=True).fill(" drop")
    for status in ["ok", "failed"]:
        page.get_by_role("button", name="Call").click()
        expect(page.get_by_role("region", name="Result").locator(".badge")).to_have_text(status)
    assert (project.root / "docs/a.md").read_text() == "keep"
    page.get_by_role("link", name="Run 2").click()
    expect(page.locator(".transcript").get_by_role("alert")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(1)


def test_a_run_shows_its_refusals_and_how_many_findings_were_not_kept(project, visit, monkeypatch):
    monkeypatch.setenv("SPECLOOM_HISTORY", "1")
    findings = [{"level": "note", "message": f"n{at:03}"} for at in range(1000)]
    steps = {
        "find": {"tool": "core.report", "with": {"findings": findings}},
        "peek": {"needs": ["find"], "tool": "fs.read_file", "with": {"path": ".env"}},
    }
    project.write("specloom.yaml", "")
    project.write("workflows/w.yaml", {"steps": steps})
    project.run("run", "w", code=3)
    page, *_ = visit()
    expect(page.get_by_role("region", name="Refusals")).to_contain_text("fs.read_filepeek.env")
    expect(page.get_by_role("region", name="Findings")).to_contain_text(
        re.compile(r"5\d\d findings did not fit")
    )


def test_without_history_the_form_says_why_nothing_ran(project, visit, monkeypatch):
    monkeypatch.setenv("SPECLOOM_HISTORY", "off")
    page, *_ = visit()
    page.keyboard.press("n")
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("nothing ran.*turned off by SPECLOOM_HISTORY")
    )


def test_a_server_s_long_error_leaves_room_for_the_tools(project, visit):
    project.write("crash.sh", "seq -f 'at frame %g of a long stack trace' 100 >&2; exit 1")
    servers = {"bad": {"command": "sh", "args": ["crash.sh"]}}
    project.write("specloom.yaml", {"servers": servers, "permissions": {"launchers": ["sh"]}})
    page, *_ = visit()
    page.keyboard.press("3")
    page.get_by_role("button", name="Connect bad").click()
    error = page.get_by_role("region", name="Servers").get_by_role("alert")
    expect(error).to_contain_text("at frame 100")
    assert error.evaluate("box => box.clientHeight <= 140 && box.scrollHeight > 140")
