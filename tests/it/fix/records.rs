//! Fixes for decision records.

use super::*;

const INDEX: &str = "docs/adr/README.md";

fn records() -> Project {
    let record = |number, title, status| {
        format!("# {number}. {title}\n\nDate: 2024-01-0{number}\n\nStatus: {status}\n")
    };
    Project::new()
        .file("docs/adr/0001-poll.md", &record(1, "Poll", "Accepted"))
        .file("docs/adr/0002-queue.md", &record(2, "Queue", "Accepted"))
        .file("docs/adr/0003-cache.md", &record(3, "Cache", "Proposed"))
}

#[test]
fn a_title_gets_its_files_number() {
    let file = "docs/adr/0004-log.md";
    assert_fixed(
        &records().file(file, "# ADR-003: Log 3 days\n"),
        "--fix",
        file,
        "# ADR-004: Log 3 days\n",
    );
}

#[test]
fn a_successor_gets_its_back_link() {
    let project = records().config("rules: { adr/missing-supersedes: warning }");
    project.edit("docs/adr/0001-poll.md", "Accepted", "Superseded by [2](0002-queue.md)");
    let file = "docs/adr/0002-queue.md";
    let linked = project.read(file) + "\nSupersedes: [ADR-0001](0001-poll.md)\n";
    assert_fixed(&project, "--fix", file, &linked);
}

#[test]
fn an_index_gets_entries_in_its_own_form() {
    let header = "| No | Title | Status | Date | Owner |\n|---|---|---|---|---|\n";
    let rows = "| [001](./0001-poll.md) | Poll | Accepted | 2024-01-01 | ops |\n| [002](./0002-queue.md) | Queue | Accepted | 2024-01-02 | ops |\n";
    let list = "- [ADR-3](0003-cache.md) - Cache\n- [ADR-2](0002-queue.md) - Queue\n- [ADR-1](0001-poll.md) - Poll\n";
    let table =
        format!("{header}{rows}| [003](./0003-cache.md) | Cache | Proposed | 2024-01-03 |  |\n");
    for (broken, right) in [
        (format!("{header}{rows}"), &*table),
        (table.replacen("Accepted", "Proposed", 1), &table),
        (list.replace("- [ADR-2](0002-queue.md) - Queue\n", ""), list),
        (list.replace("0002-queue", "0002-old-name"), list),
    ] {
        assert_fixed(&records().file(INDEX, &broken), "--fix", INDEX, right);
    }
}

#[test]
fn a_link_follows_its_file() {
    let file = "docs/adr/0004-log.md";
    for (flag, old, new) in [
        (
            "--fix",
            "../../openspec/changes/add-log/design.md#why",
            "../../openspec/changes/archive/2024-01-02-add-log/design.md#why",
        ),
        ("--fix", "../0002-queue.md", "0002-queue.md"),
        ("--unsafe-fixes", "0002-use-a-queue.md", "0002-queue.md"),
    ] {
        let text = |target: &str| format!("# 4. Log\n\nSee [this]({target}).\n");
        let project = records()
            .file(file, &text(old))
            .file("openspec/changes/archive/2024-01-02-add-log/design.md", "");
        assert_fixed(&project, flag, file, &text(new));
    }
}
