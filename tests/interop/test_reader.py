"""Reading, searching and reviewing, on the server's page and in a static site."""

import functools
import os
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browsing import MARKUP
from playwright.sync_api import expect

SPEC = "openspec/specs/loans/spec.md"
CHANGE = "openspec/changes/limit-power-tools"
FILLER = "".join(
    f"\n### Requirement: Rule {n}\n\nIt SHALL do {n}.\n\n#### Scenario: S{n}\n\n- **WHEN** a\n"
    for n in range(170)
)


def edit(project, path, old, new):
    text = (project.root / path).read_text()
    assert old in text
    project.write(path, text.replace(old, new, 1))


@pytest.fixture(params=["server", "file", "below a path"])
def read(request, example, visit, browser, tmp_path_factory):
    """Opens the reader of the example, as it is when this is called, at a route."""
    context, faults = browser.new_context(), []
    out = tmp_path_factory.mktemp("web")
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=out))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def start(at):
        if request.param == "server":
            return visit(at=at)[0]
        example.run("site", out / "a" / "b")
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        base = out.as_uri() if request.param == "file" else f"http://127.0.0.1:{server.server_port}"
        page.goto(f"{base}/a/b/index.html#/{at}")
        return page

    yield start
    context.close()
    server.shutdown()
    assert faults == []


def test_a_spec_shows_each_requirement_with_what_surrounds_it(example, read):
    example.run("archive", "exempt-volunteers")
    edit(
        example,
        SPEC,
        "Members borrow",
        f"See [why](../../../docs/adr/0001-keep-records-in-sqlite.md#context), [x](javascript:alert(1)) {MARKUP}",
    )
    edit(example, SPEC, "SHALL close", "closes")
    example.write("src/desk.py", "# @spec Limit open loans\ndef refuse_fourth(): pass\n")
    page = read("specs")
    page.get_by_role("link", name="loans", exact=True).click()
    limit = page.locator(".requirement").filter(has_text="Limit open loans")
    expect(limit.locator(".scenario").first).to_contain_text("Fourth tool is refused")
    expect(limit).to_contain_text(re.compile("to be modified.*limit-power-tools"))
    limit.get_by_text("History").click()
    expect(limit).to_contain_text("modified by exempt-volunteers")
    limit.get_by_text("Code and tests").click()
    expect(limit).to_contain_text(re.compile("refuse_fourth.*tagged"))
    expect(page.locator(".requirement").last).to_contain_text("says neither SHALL nor MUST")
    expect(page.locator(".markdown")).to_contain_text(MARKUP)
    expect(page.locator("main img, main script, main b, main [href^=javascript]")).to_have_count(0)
    page.get_by_role("link", name="why").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Keep records in SQLite")
    expect(page.locator(".target")).to_have_text("Context")


def test_search_finds_words_anywhere_and_leads_to_the_passage(read):
    page = read("specs")
    page.keyboard.press("/")
    page.keyboard.type("repairing")
    results = page.get_by_role("region", name="Results")
    expect(results.locator("mark").filter(has_text="repaired")).to_be_visible()
    results.get_by_role("link", name="Return a tool").click()
    expect(page.locator(".target")).to_contain_text("Return a tool")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("repairing")
    for words, shown in [("laptop", "Keep records in SQLite"), ("object", "Nothing has those words")]:
        page.get_by_role("searchbox").fill(words)
        expect(results).to_contain_text(shown)


def test_a_change_shows_its_words_its_collisions_and_what_stops_it(example, read):
    edit(example, SPEC, "Fourth tool is refused", "Tool four")
    page = read("changes")
    page.get_by_role("link", name="limit-power-tools").click()
    for part in ["Proposal", "Tasks"]:
        expect(page.get_by_role("region", name=part)).to_be_visible()
    expect(page.get_by_role("region", name="What it changes").locator("ins").first).to_contain_text(
        "of which 1 may be a power tool"
    )
    expect(page.locator(".sides")).to_contain_text(
        re.compile("by this change.*power tool.*exempt-volunteers", re.DOTALL)
    )
    expect(page.get_by_role("region", name="Archiving")).to_contain_text(
        re.compile("1 task is still open.*specs/loans/spec.md:3.*Tool four", re.DOTALL)
    )


def test_decisions_are_marked_grouped_and_filtered(example, read):
    edit(
        example,
        "docs/adr/0001-keep-records-in-sqlite.md",
        "date:",
        "area: Storage\napplies_to: tests/**\ndate:",
    )
    page = read("decisions")
    expect(page.get_by_role("region", name="Storage")).to_contain_text(
        re.compile(r"SQLite.*in force.*Applies to tests/\*\*")
    )
    expect(page.locator(".past")).to_contain_text(re.compile("not in force.*Replaced by 3"))
    page.get_by_label("Only those in force").check()
    page.get_by_role("link", name="Keep records in SQLite").click()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Only those in force")).to_be_checked()
    expect(page.locator(".past")).to_have_count(0)


def test_what_cannot_be_read_says_why(example, read):
    (example.root / "docs/adr/0004-latin.md").write_bytes(b"# Caf\xe9\n\nStatus: accepted\n")
    (example.root / CHANGE / "proposal.md").unlink()
    page = read("decisions")
    expect(page.locator("main")).to_contain_text(re.compile("cannot be read.*UTF-8"))
    page.keyboard.press("c")
    page.get_by_role("link", name="limit-power-tools").click()
    expect(page.get_by_role("region", name="Proposal")).to_contain_text("has no proposal.md")


def test_a_fix_and_an_archive_are_previewed_and_applied(example, visit):
    delta = "openspec/changes/exempt-volunteers/specs/loans/spec.md"
    edit(example, delta, "## MODIFIED Requirements", "## Modified")
    page, *_ = visit(at="read/openspec/changes/exempt-volunteers")
    for button, path in [("Preview safe fixes", delta), ("Preview the archive", SPEC)]:
        before = (example.root / path).read_text()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("region", name="Files that it would write")).to_contain_text(path)
        assert (example.root / path).read_text() == before
        page.get_by_role("button", name="Run it for real").click()
        expect(page.get_by_role("region", name="Files written")).to_contain_text(path)
        assert (example.root / path).read_text() != before
        page.go_back()
        page.go_back()
    expect(page.locator("article > header")).to_contain_text("archived on")


def test_the_keyboard_alone_searches_and_scrolls(example, read):
    example.write(SPEC, (example.root / SPEC).read_text() + FILLER)
    page = read("specs")
    page.get_by_role("link", name="loans", exact=True).press("Enter")
    expect(page.get_by_role("navigation", name="Outline")).to_be_visible()
    page.keyboard.press("End")
    expect(page.get_by_role("heading", name="Rule 169")).to_be_in_viewport()
    page.keyboard.press("/")
    page.keyboard.type("laptop")
    expect(page.get_by_role("region", name="Results")).to_contain_text("SQLite")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Keep records in SQLite")


def test_an_open_spec_follows_the_disk_and_keeps_its_place(example, visit):
    example.write(SPEC, (example.root / SPEC).read_text() + FILLER)
    page, *_ = visit(at=f"read/{SPEC}")
    page.get_by_role("navigation", name="Outline").get_by_role("link", name="Rule 120").click()
    expect(page.locator(".target")).to_contain_text("Rule 120")
    page.mouse.move(800, 400)
    page.mouse.wheel(0, 1500)
    page.wait_for_url(re.compile("near=.*12[3-9]"))
    watched = page.get_by_role("heading", name="Rule 129")
    place = watched.bounding_box()["y"]
    edit(example, SPEC, "Members borrow", "More.\n\n" * 40 + "Members borrow")
    expect(page.locator(".markdown")).to_contain_text("More.")
    assert watched.bounding_box()["y"] == pytest.approx(place, abs=2)
    address = page.url
    for move in [
        page.reload,
        lambda: (page.keyboard.press("d"), page.wait_for_url("**/decisions"), page.go_back()),
        lambda: (page.goto("about:blank"), page.goto(address)),
    ]:
        move()
        expect(page.get_by_role("navigation", name="Outline")).to_be_visible()
        assert watched.bounding_box()["y"] == pytest.approx(place, abs=2)
    page.keyboard.press("s")
    expect(page.get_by_role("link", name="holds")).to_be_visible()
    example.write("openspec/specs/fees/spec.md", "# Fees\n")
    expect(page.get_by_role("link", name="fees")).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1300, "light"), (390, "dark")])
def test_every_view_fits_and_has_no_serious_finding_of_axe(example, visit, width, scheme):
    edit(example, SPEC, "Fourth tool is refused", "Tool four")
    example.run("run", code=1)
    page, *_ = visit()
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.evaluate(Path(os.environ["AXE"]).read_text())
    views = [
        "specs",
        "changes",
        "decisions",
        "search?q=tool",
        f"read/{SPEC}",
        f"read/{CHANGE}",
        "read/docs/adr/0002-send-notices-by-text-message.md",
    ]
    faults: list[tuple] = []
    for view in [
        *views,
        "file/specloom.yaml",
        "runs/1/validate",
        "start/archive",
        "tools",
        "tools/fs.search",
    ]:
        page.evaluate(
            "view => new Promise(done => { addEventListener('hashchange', done); location.hash = `#/${view}` })",
            view,
        )
        expect(page.locator("main h1")).to_be_visible()
        for found in page.evaluate("axe.run()")["violations"]:
            if found["impact"] in ("serious", "critical"):
                faults.append(
                    (view, found["id"], found["nodes"][0]["html"], found["nodes"][0]["failureSummary"])
                )
        if page.evaluate(
            "[...document.querySelectorAll('html, main, .pane')].some(one => one.scrollWidth > one.clientWidth)"
        ):
            faults.append((view, "scrolls sideways"))
    assert faults == []
