//! The fuzzer's target: properties that must hold for any record, and for any edit that is not
//! refused.

use super::change::{is_yaml, restated, superseded, superseding};
use super::draft::Draft;
use super::folders::Found;
use super::lint::{content, style};
use super::name::Name;
use super::record::Record;
use super::{Log, Status, date, fields};
use crate::text::encoding::decode;

fn parse(path: &str, text: &str) -> Record {
    Record::parse(path, text, &Default::default())
}

pub fn record(input: &[u8]) {
    let Ok(text) = decode(input) else { return };
    for ending in ["md", "adoc", "rst"] {
        let record = parse(&format!("adr/0001-use-queues.{ending}"), &text);
        read(&record);
        edit(&record);
        draft(&record);
    }
}

fn draft(record: &Record) {
    for template in [None, Some(record)] {
        let draft = Draft {
            blank: &record.with_text(""),
            title: "New",
            date: "2024-01-02",
            template,
            newest: &[record],
        };
        assert!(draft.write().document.text.contains("New"));
    }
}

fn read(record: &Record) {
    let text = &record.document.text;
    assert_eq!(record.document.prose.len(), text.len());
    assert!(!record.title().is_empty() && !record.metadata().contains_key(""));
    for field in &record.fields {
        assert!(text.get(field.span.clone()).and(text.get(field.label.clone())).is_some());
        assert!(date::read(&field.value, None).is_none_or(|date| date.len() == 10));
        assert_eq!(Name::parse(&field.value).stem, field.value);
    }
    let log = Log::new(Found::default(), String::new());
    let mut findings = style::check(record);
    findings
        .extend(content::front_matter(record).into_iter().chain(content::leftovers(&log, record)));
    let lines = findings.iter().filter_map(|finding| finding.line);
    let mut lines = lines.chain(record.references.iter().map(|reference| reference.line));
    let all = 1..=text.lines().count();
    assert!(lines.all(|line| all.contains(&line)));
}

fn edit(record: &Record) {
    let other = parse("adr/0002-b.md", "");
    let rejected = restated(record.reparsed(), "rejected", "rejected");
    if let Ok(once) = &rejected {
        assert_eq!(once.status(), Some(Status::Rejected));
        let twice = restated(once.reparsed(), "rejected", "rejected").ok();
        assert_eq!(twice.map(|twice| twice.document.text).as_ref(), Some(&once.document.text));
    }
    let edits = [
        rejected,
        restated(record.reparsed(), "on hold: see #4", "on hold: see #4"),
        superseded(record.reparsed(), "superseded", &[&other]),
        superseding(record.reparsed(), &other),
    ];
    let was_yaml = is_yaml(record);
    for Record { document, .. } in edits.iter().flatten() {
        assert!(!was_yaml || fields::front_matter(document).is_ok(), "YAML: {:?}", document.text);
    }
}
