//! The `adr` tools, end to end.

mod layouts;

use serde_json::{Value, json};

use crate::support::Project;

fn nygard(title: &str, status: &str) -> String {
    format!(
        "# {title}\n\nDate: 2024-01-02\n\n## Status\n\n{status}\n\n## Context\n\nWhy.\n\n\
         ## Decision\n\nWhat.\n"
    )
}

fn with_files(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

fn two_records() -> Project {
    with_files(&[
        ("adr/001-a.md", &nygard("1. A", "Accepted")),
        ("adr/002-b.md", &nygard("2. B", "Accepted")),
    ])
}

fn call(project: &Project, tool: &str, arguments: Value) -> Value {
    project.call(tool, arguments).exits(0).json()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn lint_keys(project: &Project) -> Value {
    column(&call(project, "adr.lint", json!({}))["findings"], "key")
}

#[test]
fn folders_are_found_by_name_and_by_pointer_but_not_among_fixtures() {
    let record = nygard("A", "Accepted");
    let records = [
        ".adr/1-a.md",
        "docs/architecture/0001-a.md",
        "log/0001-a.md",
        "notes/why/20240102-a.md",
        "packages/web/docs/Decisions/area/adr-0001.md",
        "packages/web/docs/Decisions/no-number.md",
    ];
    let project = with_files(&[
        (".adr-dir", "log/\n"),
        (".log4brains.yml", "project:\n  packages:\n    - adrFolder: ./notes/why\n"),
        ("docs/architecture/01-overview.md", "# Overview\n"),
        ("log/README.md", "# Log\n"),
        ("log/0000-template.md", &record),
        ("log/guide/how.md", "# How\n"),
        ("src/adr/mod.rs", ""),
        ("src/integration-tests/adr/0001-a.md", &record),
        ("node_modules/x/adr/0001-a.md", &record),
    ]);
    records.iter().for_each(|path| project.write(path, &record));
    assert_eq!(column(&call(&project, "adr.list", json!({})), "path"), json!(records));
    let linted = call(&project, "adr.lint", json!({}));
    let folders = [".adr", "docs/architecture", "log", "notes/why", "packages/web/docs/Decisions"];
    assert_eq!((&linted["folders"], &linted["records"]), (&json!(folders), &json!(6)));
    let named = call(&project, "adr.list", json!({"dir": "src/integration-tests/adr"}));
    assert_eq!(column(&named, "number"), json!([1]));
    project.call("adr.list", json!({"dir": "nope"})).exits(3).says("`nope` does not exist");
    assert_eq!(call(&project, "adr.new", json!({"title": "B"}))["path"], "log/0002-b.md");
}

#[test]
fn list_joins_successors_and_settles_dates_by_the_folder() {
    let project = with_files(&[
        (
            "adr/1-a.md",
            "# 1. A\n\n- Status: superseded by ADR 2\n- Date: 05/02/2018\n- Deciders: Kim\n",
        ),
        ("adr/2-b.md", "---\nstatus: Approved\ndate: 26/03/2018\ntags: [x]\n---\n"),
        ("adr/3-c.md", "# C\n\nStatus: Draft\n\nSupersedes [b](2-b.md)\n"),
    ]);
    let listed = call(&project, "adr.list", json!({}));
    let first = json!({
        "path": "adr/1-a.md", "number": 1, "title": "A", "status": "superseded",
        "status_text": "superseded by ADR 2", "date": "2018-02-05", "supersedes": [],
        "superseded_by": ["adr/2-b.md"],
        "fields": {"status": "superseded by ADR 2", "date": "05/02/2018", "deciders": "Kim"},
    });
    assert_eq!(listed[0], first);
    assert_eq!(column(&listed, "supersedes"), json!([[], ["adr/1-a.md"], ["adr/2-b.md"]]));
    assert_eq!(listed[1]["fields"]["tags"], json!(["x"]));
    assert_eq!(
        column(&call(&project, "adr.list", json!({"in_force": true})), "title"),
        json!(["b"])
    );
}

#[test]
fn a_file_that_cannot_be_read_stays_visible() {
    let project = two_records();
    project.write("adr/003-latin.md", b"# Caf\xE9\n");
    let listed = project.call("adr.list", json!({})).exits(0).says("not valid UTF-8").json();
    assert_eq!(column(&listed, "title"), json!(["A", "B", "latin"]));
    assert_eq!(call(&project, "adr.lint", json!({}))["records"], 2);
    assert_eq!(lint_keys(&project), json!(["adr/unreadable:adr/003-latin.md"]));
    project.call("adr.set_status", json!({"adr": 3, "status": "accepted"})).exits(3).says("UTF-8");
    project.write("adr/003-latin.md", "# A\r\rStatus: Rejected\r");
    project.call("adr.list", json!({})).exits(0).says("CR alone");
}

#[test]
fn lint_reports_each_default_rule() {
    let project = two_records();
    assert_eq!(lint_keys(&project), json!([]));
    for (path, text) in [
        (".gitignore", "build/\n"),
        ("adr/002-c.md", &*nygard("9. C", "Superseded by [x](099-x.md)")),
        ("adr/003-d.md", &nygard("3. D", "Superseded by 4")),
        ("adr/004-e.md", &nygard("4. E", "Superseded by 3")),
        ("adr/005-f.md", "status: draft\ndate: insert date\n---\n# F\n"),
        (
            "adr/006-g.md",
            "# G\n[a](001-a.md#x) [b](../build) [c](../.env) `[d](no)` [e](k@x.test)\n",
        ),
        (
            "adr/README.md",
            "[](001-a.md) [](002-b.md) [](002-c.md) [](003-d.md) [](004-e.md) [](005-f.md)",
        ),
    ] {
        project.write(path, text);
    }
    let expected = json!([
        "adr/duplicate-number:adr/002-c.md:2",
        "adr/title-number:adr/002-c.md",
        "adr/dead-link:adr/002-c.md:099-x.md",
        "adr/missing-successor:adr/002-c.md:099-x.md",
        "adr/supersession-cycle:adr/003-d.md",
        "adr/supersession-cycle:adr/004-e.md",
        "adr/front-matter:adr/005-f.md:fence",
        "adr/template-leftover:adr/005-f.md:insert date",
        "adr/dead-link:adr/006-g.md:k@x.test",
        "adr/unindexed:adr/README.md:adr/006-g.md",
    ]);
    assert_eq!(lint_keys(&project), expected);
}

#[test]
fn rules_that_are_off_can_be_turned_on() {
    let project = with_files(&[
        ("adr/0001-a.md", "# A\n\nStatus: Superseded by 3\n\nDate: 1 May 2024\n"),
        ("adr/0003-B.md", "Text.\n"),
        ("adr/0004-c.md", &nygard("C", "on hold")),
    ]);
    assert_eq!(lint_keys(&project), json!([]));
    for (rule, key) in [
        ("missing-supersedes", "0003-B.md:adr/0001-a.md"),
        ("missing-status", "0003-B.md"),
        ("missing-date", "0003-B.md"),
        ("numbering-gap", "0003-B.md:3"),
        ("file-name", "0003-B.md"),
        ("missing-title", "0003-B.md"),
        ("unknown-status", "0004-c.md"),
        ("date-format", "0001-a.md"),
    ] {
        project.write("specloom.yaml", format!("rules: {{ adr/{rule}: warning }}"));
        assert_eq!(lint_keys(&project), json!([format!("adr/{rule}:adr/{key}")]));
    }
    project.write("specloom.yaml", "rules: { adr/missing-section: note }");
    assert_eq!(lint_keys(&project)[6], "adr/missing-section:adr/0004-c.md:Consequences");
}

#[test]
fn a_misspelt_status_gets_the_word_that_was_meant() {
    let project = Project::new().config("rules: { adr/unknown-status: warning }");
    for (status, meant) in [
        ("Acepted", Some("did you mean `accepted`?")),
        ("**Rejcted** (2024-05-01)", Some("did you mean `rejected`?")),
        ("On hold", None),
    ] {
        project.write("adr/0001-a.md", nygard("A", status));
        let report = project.report("check", 0);
        let mut findings = report["findings"].as_array().unwrap().iter();
        let unknown = findings.find(|one| one["rule"] == "adr/unknown-status").unwrap();
        assert_eq!(unknown["hint"].as_str().unwrap().lines().nth(1), meant, "{status}");
    }
}

#[test]
fn new_follows_the_folder() {
    let own = "# 1. Use X\n\n- Status: Proposed\n- Date: 2025-06-07\n\n## Context\n\n\
        ## Decision\n\n## Consequences\n";
    for (files, path, text) in [
        (&[][..], "docs/adr/0001-use-x.md", own),
        (
            &[("adr/adr-009-a.md", &*nygard("ADR-009: A", "✅ Accepted"))],
            "adr/adr-010-use-x.md",
            "# ADR-010: Use X\n\nDate: 2025-06-07\n\n## Status\n\nProposed\n\n## Context\n\n## Decision\n",
        ),
        (
            &[
                ("adr/20240102-a.md", "# A\n"),
                (
                    "adr/template.md",
                    "---\nstatus: {draft | accepted | rejected}\ndate: {day}\n---\n# {title}\n\nSay why.\n",
                ),
            ],
            "adr/20250607-use-x.md",
            "---\nstatus: proposed\ndate: 2025-06-07\n---\n# Use X\n\nSay why.\n",
        ),
    ] {
        let project = with_files(files);
        let made = call(&project, "adr.new", json!({"title": "Use X", "date": "2025-06-07"}));
        assert_eq!((&made["path"], &made["title"]), (&json!(path), &json!("Use X")));
        assert_eq!(project.read(path), text);
    }
}

#[test]
fn new_can_supersede_and_refuses_to_guess() {
    let project = two_records();
    let made =
        call(&project, "adr.new", json!({"title": "C", "status": "accepted", "supersedes": 1}));
    assert_eq!(made, json!({"path": "adr/003-c.md", "number": 3, "title": "C"}));
    assert_eq!(project.read("adr/001-a.md"), nygard("1. A", "Superseded by [ADR-003](003-c.md)"));
    assert!(project.read("adr/003-c.md").contains("Accepted\n\nSupersedes [ADR-001](001-a.md)\n"));
    project.write("docs/adr/001-z.md", "# Z\n");
    let refused = |tool, arguments| project.call(tool, arguments).exits(3);
    refused("adr.new", json!({"title": "D"})).says("`adr`, `docs/adr`; choose one with `dir`");
    refused("adr.new", json!({"title": "D", "date": "2025-02-30"})).says("YYYY-MM-DD");
    refused("adr.new", json!({"title": "a\nb"})).says("one line");
    refused("adr.set_status", json!({"adr": 1, "status": "accepted"})).says("give its path");
}

#[test]
fn superseding_keeps_every_other_byte_and_is_done_once() {
    let project = two_records();
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.write("adr/001-a.md", windows(nygard("1. A", "Accepted")));
    let arguments = json!({"adr": "adr/001-a.md", "status": "superseded", "by": 2});
    let changed = call(&project, "adr.set_status", arguments.clone());
    assert_eq!(changed, json!({"changed": ["adr/001-a.md", "adr/002-b.md"]}));
    assert_eq!(
        project.read("adr/001-a.md"),
        windows(nygard("1. A", "Superseded by [ADR-002](002-b.md)"))
    );
    assert_eq!(
        project.read("adr/002-b.md"),
        nygard("2. B", "Accepted\n\nSupersedes [ADR-001](001-a.md)")
    );
    assert_eq!(call(&project, "adr.set_status", arguments), json!({"changed": []}));
    let refused = |arguments| project.call("adr.set_status", arguments).exits(3);
    refused(json!({"adr": 2, "status": "superseded", "by": 1})).says("supersede itself");
    refused(json!({"adr": 2, "status": "accepted", "by": 1})).says("leave `by` out");
    refused(json!({"adr": 7, "status": "accepted"})).says("no decision record is `7`");
}

#[test]
fn only_the_folders_found_become_writable() {
    let project = two_records();
    project.write(".adr-dir", ".\n");
    project.write("docs/.adr-dir", "../src\n");
    project.write("src/adr/mod.rs", "");
    let write = |path: &str| project.call("fs.write_file", json!({"path": path, "content": "x"}));
    write("adr/README.md").exits(0);
    for path in ["src/adr/mod.rs", "src/x.md", "x.md"] {
        write(path).exits(3).says("permissions.write");
    }
}

#[test]
fn a_misspelt_status_and_a_revival_against_a_successor_are_refused() {
    let project = two_records();
    project
        .run("tools call adr.set_status adr=1 status=acepted")
        .exits(3)
        .says("did you mean `accepted`?");
    project.run("tools call adr.set_status adr=1 status=superseded by=2").exits(0);
    project.run("tools call adr.set_status adr=2 status=accepted").exits(0);
    project
        .run("tools call adr.set_status adr=1 status=accepted")
        .exits(3)
        .says("says that it supersedes this record");
}
