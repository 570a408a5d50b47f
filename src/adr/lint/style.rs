//! Checks conventions that many projects do not keep, which is why these rules are off by default.

use crate::adr::Status;
use crate::adr::record::Record;
use crate::adr::vocabulary::Role;
use crate::finding::Finding;
use crate::finding::rules::{Rule, adr as rules};
use crate::text::date::is_shaped_like_one;
use crate::text::format::shorten;

pub fn check(record: &Record) -> Vec<Finding> {
    let finding = |rule: &Rule, line, message: &str, hint: &str| {
        rule.finding(message).at(&record.path, line).hint(hint)
    };
    let is_markdown = record.dialect().markup.is_markdown();
    let line_of = |role| record.field(role).map(|field| record.document.line_of(field.span.start));
    let mut findings = Vec::new();
    match record.status() {
        None => findings.push(finding(
            &rules::MISSING_STATUS,
            None,
            "it has no status",
            "add one, as `adr.set_status` does",
        )),
        Some(Status::Other) => {
            let text = record.status_text().unwrap_or_default();
            let message = format!("the status `{}` is not a known one", shorten(&text, 40));
            let hint = "start it with proposed, accepted, rejected, deprecated or superseded";
            let mut unknown =
                finding(&rules::UNKNOWN_STATUS, line_of(Role::Status), &message, hint);
            let first_word = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
            let meant = first_word.and_then(|word| record.dialect().misspelt(word));
            unknown.details.postscript = meant.map(|meant| format!("did you mean `{meant}`?"));
            findings.push(unknown);
        }
        Some(_) => {}
    }
    match record.field(Role::Date) {
        None if record.date.is_none() => {
            findings.push(finding(
                &rules::MISSING_DATE,
                None,
                "it has no date",
                "add the day of the decision, as YYYY-MM-DD",
            ));
        }
        Some(field)
            if record.date.is_none() || !field.value.get(..10).is_some_and(is_shaped_like_one) =>
        {
            let message = format!(
                "the date `{}` is not a day written as YYYY-MM-DD",
                shorten(&field.value, 40)
            );
            let hint = format!("write `{}`", record.date.as_deref().unwrap_or("YYYY-MM-DD"));
            findings.push(finding(&rules::DATE_FORMAT, line_of(Role::Date), &message, &hint));
        }
        _ => {}
    }
    if !regex!("^[0-9]{4}(-[a-z0-9]+)+$").is_match(&record.name.stem)
        || record.name.number.is_none()
    {
        let hint = "rename it to four digits and lower-case words, as in `0007-use-queues.md`";
        findings.push(finding(
            &rules::FILE_NAME,
            None,
            "its name is not like `NNNN-some-words.md`",
            hint,
        ));
    }
    if record.document.title().is_none_or(|title| title.level != 1) {
        findings.push(finding(
            &rules::MISSING_TITLE,
            None,
            "it has no top-level heading",
            &format!(
                "start it with {} and the title",
                if is_markdown { "`# `" } else { "a heading" }
            ),
        ));
    }
    for section in record.missing_sections() {
        let message = format!("it has no {section} section");
        let hint =
            format!("add `{}`", if is_markdown { format!("## {section}") } else { section.into() });
        findings.push(finding(&rules::MISSING_SECTION, None, &message, &hint).about(section));
    }
    findings
}
