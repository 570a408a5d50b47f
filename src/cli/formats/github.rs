//! GitHub Actions: an annotation for each finding, and a summary on the job's page.

use std::fs::File;
use std::io::Write;

use super::markdown::summary;
use super::{ReportView, full_text};
use crate::cli::console;
use crate::config;
use crate::finding::{Finding, Level};
use crate::text::format::printable;

pub(super) fn print(view: &ReportView) {
    // GitHub shows only the first few annotations.
    let all = view.by_level();
    console::verbatim(&all.iter().map(|finding| annotation(finding)).collect::<String>());
    if let Some(path) = config::variable("GITHUB_STEP_SUMMARY") {
        let file = File::options().create(true).append(true).open(&path);
        if let Err(cause) = file.and_then(|mut file| file.write_all(summary(view, &all).as_bytes()))
        {
            console::warn(&format!("cannot write the job summary to `{path}`: {cause}"));
        }
    }
}

fn annotation(finding: &Finding) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = if finding.level == Level::Note { "notice" } else { finding.level.name() };
    let mut place = String::new();
    if let Some(path) = &finding.path {
        place += &format!(",file={}", property(path));
        if let Some(line) = finding.line {
            place += &format!(",line={line}");
        }
    }
    // The job's log shows only the message, so the message repeats the location.
    format!(
        "::{command} title={}{place}::{}\n",
        property(&finding.rule),
        data(&(finding.place_prefix() + &full_text(finding)))
    )
}
