//! Records in other markups, folders and languages, and what is said of files that are not read.

use super::*;

fn listed(project: &Project, field: &str) -> Value {
    column(&call(project, "adr.list", json!({})), field)
}

fn create(project: &Project, arguments: Value) -> String {
    call(project, "adr.new", arguments)["path"].as_str().unwrap().to_owned()
}

#[test]
fn a_new_record_is_in_its_folders_markup() {
    let adoc = "= ADR-001 - Poll\n:toc: left\n\n== Status\n\nAccepted\n\n== Context\n\nWhy.\n";
    let project = with_files(&[("adr/001-poll.adoc", adoc)]);
    let path = create(&project, json!({"title": "Queue", "supersedes": 1}));
    assert_eq!(
        project.read(&path),
        "= ADR-002 - Queue\n:toc: left\n\n== Status\n\nProposed\n\n\
         Supersedes xref:001-poll.adoc[ADR-001]\n\n== Context\n"
    );
    project.call("adr.set_status", json!({"adr": 2, "status": "accepted"})).exits(0);
    let superseded = adoc.replace("Accepted", "Superseded by xref:002-queue.adoc[ADR-002]");
    assert_eq!(project.read("adr/001-poll.adoc"), superseded);
    assert_eq!(lint_keys(&project), json!([]));

    let rst = "####\n1. A\n####\n\nContext\n*******\n\nSee :doc:`gone`.\n";
    let project = with_files(&[("adr/1-a.rst", rst)]);
    let path =
        create(&project, json!({"title": "使用队列", "status": "accepted", "supersedes": 1}));
    assert_eq!(
        project.read(&path),
        "###########\n2. 使用队列\n###########\n\nStatus\n******\n\nAccepted\n\n\
         Supersedes :doc:`ADR-1 <1-a>`\n\nContext\n*******\n"
    );
    assert_eq!(listed(&project, "superseded_by"), json!([["adr/2-使用队列.rst"], []]));
    assert_eq!(lint_keys(&project), json!(["adr/dead-link:adr/1-a.rst:gone"]));
}

#[test]
fn a_folder_for_each_record_is_found_and_followed() {
    let project = with_files(&[
        ("decisions/2024-03-01_queues/README.md", "# Queues\n\n## Approach\n"),
        ("decisions/2024-03-01_queues/01-survey.md", "# Survey\n"),
        ("decisions/2024-04-02_logs/README.md", "# Logs\n"),
        ("decisions/README.md", "# All\n"),
    ]);
    assert_eq!(listed(&project, "date"), json!(["2024-03-01", "2024-04-02"]));
    let old = "decisions/2024-04-02_logs";
    let path =
        create(&project, json!({"title": "No logs", "date": "2024-05-06", "supersedes": old}));
    assert_eq!(path, "decisions/2024-05-06_no-logs/README.md");
    assert_eq!(listed(&project, "status"), json!([null, "superseded", null]));

    let record = nygard("1. A", "Accepted");
    let project = with_files(&[
        ("adr/0001/0001-a.md", &record),
        ("adr/0001/README.md", &record),
        ("adr/0001/more/0001-amendment.md", &record),
    ]);
    assert_eq!(create(&project, json!({"title": "B"})), "adr/0002/0002-b.md");
    assert_eq!(listed(&project, "number"), json!([1, 2]));
}

#[test]
fn a_numbered_area_is_not_one_record() {
    let record = nygard("A", "Accepted");
    let project = with_files(&[
        ("adr/01-api/0001-a.md", &record),
        ("adr/01-api/README.md", "# API\n"),
        ("adr/002-web/001-a.md", &record),
        ("adr/002-web/002-b.md", &record),
        ("adr/2023/README.md", "# That year\n"),
        ("adr/queues/index.md", &record),
    ]);
    assert_eq!(
        listed(&project, "path"),
        json!([
            "adr/002-web/001-a.md",
            "adr/002-web/002-b.md",
            "adr/01-api/0001-a.md",
            "adr/queues/index.md"
        ])
    );
}

#[test]
fn records_in_changes_share_the_main_folders_numbers_unless_each_starts_at_one() {
    const ARCHIVED: &str = "openspec/changes/archive/2026-01-02-a/adrs";
    let project = with_files(&[
        ("openspec/adrs/001-a.md", &nygard("A", "Superseded by ADR 2")),
        (&format!("{ARCHIVED}/001-a.md"), &nygard("A", "Accepted")),
        (&format!("{ARCHIVED}/002-b.md"), &nygard("B", "Accepted")),
    ]);
    assert_eq!(lint_keys(&project), json!([]));
    assert_eq!(create(&project, json!({"title": "C"})), "openspec/adrs/003-c.md");
    let dir = "openspec/changes/x/adrs";
    assert_eq!(create(&project, json!({"title": "D", "dir": dir})), format!("{dir}/004-d.md"));
    project.write("openspec/adrs/004-e.md", nygard("E", "Accepted"));
    assert_eq!(lint_keys(&project), json!([format!("adr/duplicate-number:{dir}/004-d.md:4")]));

    project.rename(&format!("{dir}/004-d.md"), &format!("{dir}/001-d.md"));
    project.edit("openspec/adrs/001-a.md", "Superseded by ADR 2", "Accepted");
    assert_eq!(lint_keys(&project), json!([]));
    assert_eq!(create(&project, json!({"title": "F", "dir": dir})), format!("{dir}/002-f.md"));
}

#[test]
fn the_config_adds_folders_headings_and_statuses() {
    let project = with_files(&[
        ("notes/why/queues.md", "# Queues\n\n## Verdict\n\nBinned for good\n"),
        ("notes/why/logs.md", "# Logs\n\nVerdict: 👍\n"),
        ("apps/a/rfc/0001-a.md", "# A\n\nStatus: Draft\n"),
    ]);
    project.run("run").prints("check/nothing-found");
    let project = project.config(
        "adr:\n  dirs: [notes/why, apps/*/rfc, gone]\n  headings: { status: [Verdict] }\n  \
         statuses: { binned: rejected, 👍: accepted, draft: other }\n",
    );
    assert_eq!(listed(&project, "status"), json!(["other", "accepted", "rejected"]));
    assert_eq!(lint_keys(&project), json!(["adr/unread-folder:specloom.yaml:gone"]));
    call(&project, "adr.set_status", json!({"adr": "notes/why/logs.md", "status": "rejected"}));
    assert_eq!(project.read("notes/why/logs.md"), "# Logs\n\nVerdict: Binned\n");
    assert_eq!(create(&project, json!({"title": "New one"})), "notes/why/new-one.md");
    project.write("specloom.yaml", "adr: { statuses: { binned: gone } }");
    project.run("run").exits(2).says("deprecated");
}

#[test]
fn records_among_other_files_are_read_and_open_no_folder_to_writes() {
    let record = nygard("A", "Accepted");
    let project = with_files(&[
        ("src/ADR-001-a.md", &record),
        ("src/0002-notes.md", &record),
        ("src/api/003-b.md", &nygard("ADR 3: B", "Accepted")),
        ("versioned_docs/v1/adr/0001-a.md", &record),
        ("wiki/platform-decisions/0001-a.md", &record),
        ("wiki/Entscheidungen/a.md", &record),
    ]);
    assert_eq!(
        listed(&project, "path"),
        json!([
            "src/ADR-001-a.md",
            "src/api/003-b.md",
            "wiki/Entscheidungen/a.md",
            "wiki/platform-decisions/0001-a.md"
        ])
    );
    project.call("fs.write_file", json!({"path": "src/a.rs", "content": ""})).exits(3);
}

#[test]
fn a_template_gives_one_status_and_its_text_is_reported_when_left() {
    const LICENCE: &str = "## Notice\n\nThis text is under the project's licence.\n";
    let template = format!(
        "# ADR \\{{NUMBER\\}}: \\{{TITLE\\}}\n\n## Status\n\n> Say where it stands.\n\n- Proposed\n- Accepted\n\n\
         ## Context\n\nWhat forces are at play here?\n\n{LICENCE}"
    );
    let written = |title| format!("{}\n{LICENCE}", nygard(title, "Accepted"));
    let project = with_files(&[
        ("adr/how-we-write.md", &template),
        ("adr/001-a.md", &written("ADR 001: A")),
        ("adr/002-b.md", &written("ADR 002: B")),
    ]);
    assert_eq!(lint_keys(&project), json!([]));
    let path = create(&project, json!({"title": "C", "status": "accepted"}));
    assert!(
        project.read(&path).starts_with(
            "# ADR 003: C\n\n## Status\n\n> Say where it stands.\n\n- Accepted\n\n## C"
        )
    );
    project.edit(&path, "> Say where it stands.\n\n", "");
    project.edit(&path, "## Notice", "## Decision\n\nWe do what is written here.\n\n## Notice");
    project.run("run").prints("1 paragraph of the folder's template is left, from `What forces");
}

#[test]
fn a_page_about_the_template_gives_its_code_block() {
    let page = "Template\n========\n\nCopy this::\n\n   Title\n   =====\n\n   Status\n   ------\n\n   Proposed\n";
    let project = with_files(&[("adr/template.rst", page)]);
    let path = create(&project, json!({"title": "Use queues"}));
    assert_eq!(project.read(&path), "Use queues\n==========\n\nStatus\n------\n\nProposed\n");
}

#[test]
fn a_file_name_keeps_the_marks_of_any_script() {
    let project = with_files(&[("adr/0001 – Keep logs.md", "# 1 – Keep logs\n")]);
    for (title, name) in [
        ("कतार का उपयोग करें", "0002 – कतार का उपयोग करें"),
        ("ใช้คิว", "0003 – ใช้คิว"),
        ("Cafe\u{301} / Ünï", "0004 – café ünï"),
    ] {
        assert_eq!(create(&project, json!({"title": title})), format!("adr/{name}.md"));
    }
    assert!(project.read("adr/0003 – ใช้คิว.md").starts_with("# 3 – ใช้คิว\n"));
}

#[test]
fn what_is_passed_over_is_named_and_no_message_contradicts_another() {
    let project = with_files(&[
        ("adr/README.md", "# All\n"),
        ("adr/0001-a.org", "* A\n"),
        ("adr/queues.md", "# Queues\n"),
        ("src/app/decisions/page.html", ""),
        (".claude/skills/adr/SKILL.md", "# Write one\n"),
    ]);
    let output = project.run("run").exits(0).prints("2 documents passed over");
    assert!(!output.stdout.contains("nothing-found") && !output.stdout.contains("queues.md"));
    project.run("run --verbose").prints("adr/queues.md").says("`adr/README.md` is not a record");
    project.run("tools call adr.list").says("most of this folder");
    for name in ["0002-b", "0003-c"] {
        project.write(&format!("adr/{name}.md"), "# Fine\n");
    }
    assert_eq!(
        lint_keys(&project),
        json!(["adr/passed-over:adr/0001-a.org", "adr/passed-over:adr/queues.md"])
    );

    let project = Project::new();
    project.write("adr/0001-a.md", b"# Caf\xe9\n");
    assert_eq!(column(&project.report("run", 1)["findings"], "rule"), json!(["adr/unreadable"]));
}

#[test]
fn a_new_record_takes_no_number_that_is_in_use() {
    let next = |files: &[&str]| {
        let files: Vec<_> = files.iter().map(|file| (*file, "# A\n\nStatus: Accepted\n")).collect();
        create(&with_files(&files), json!({"title": "B", "date": "2025-01-02"}))
    };
    assert_eq!(next(&["adr/0001-a.md", "adr/archive/0002-a.md"]), "adr/0003-b.md");
    assert_eq!(next(&["adr/0001-a.md", "adr/0002-a.pdf"]), "adr/0003-b.md");
    assert_eq!(next(&["adr/2023/0001-a.md", "adr/2024/0002-a.md"]), "adr/2025/0003-b.md");
    assert_eq!(next(&["adr/0001-a.md", "openspec/changes/tests/adr/0002-a.md"]), "adr/0003-b.md");
    assert_eq!(next(&["adr/0001-a.md", "adr/billing/0002-a.md"]), "adr/0002-b.md");
}
