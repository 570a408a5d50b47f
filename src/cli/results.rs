//! A run's result as text: findings, diffs and outputs on stdout, and a summary on stderr.

use std::time::Duration;

use serde_json::{Map, Value};

use super::console::{self, BOLD, CYAN, DIM, GREEN, RED, paint, plain};
use super::fixes;
use super::progress::{Detail, duration, spending};
use crate::config::BASELINE_FILE;
use crate::engine::{Baselined, Options, Report, RunStatus};
use crate::event::Status;
use crate::finding::{self, Finding, Level};
use crate::redact::Redactor;
use crate::text::color;
use crate::text::format::{count, quoted_list, single_spaced};
use crate::workspace::{Write, WriteKind};

/// How many written files the summary names before it only counts them.
const MAX_NAMED_FILES: usize = 3;

/// What kept a command from starting.
pub fn print_errors(findings: &[Finding]) {
    let rendered = findings.iter().cloned().map(|mut finding| {
        Redactor::of_environment().redact_finding(&mut finding);
        finding::render(&finding)
    });
    console::say(&rendered.collect::<Vec<_>>().join("\n\n"));
    if findings.len() > 1 {
        console::say(&format!(
            "\n{}",
            paint(RED.bold(), format!("{}; nothing ran", count(findings.len(), "error")))
        ));
    }
}

/// Lists findings on stderr, for a command that keeps stdout for its result.
pub fn say_findings(findings: &[Finding], least: Level, is_whole: bool) {
    let listing = finding::listing(findings, least, is_whole);
    if !listing.is_empty() {
        console::say(listing.trim_end());
    }
}

/// Notes are shown only when they are asked for, or fail the run.
pub fn least_shown(options: &Options, detail: Detail) -> Level {
    if detail == Detail::Verbose { Level::Note } else { options.fail_on.min(Level::Warning) }
}

pub fn print(report: &Report, options: &Options, detail: Detail) {
    let least = least_shown(options, detail);
    print_with(
        finding::listing(&report.findings, least, detail == Detail::Verbose),
        report,
        options,
    );
}

/// `findings` is how the report's findings are to be shown.
pub fn print_with(findings: String, report: &Report, options: &Options) {
    let fixed = report.baseline.iter().flat_map(|baseline| &baseline.fixed);
    let fixed = fixed.map(|entry| {
        let entry = single_spaced(&format!("{}: {}", entry.key, entry.message));
        format!("{} {}\n", paint(GREEN.bold(), "fixed, and still in the baseline:"), plain(entry))
    });
    let applied =
        fixes::listing(report.fixed.as_deref().unwrap_or_default(), options.mode.is_preview());
    let mut blocks = vec![fixed.collect(), applied, findings];
    if options.mode.is_preview() {
        blocks.push(diffs(&report.writes));
    }
    blocks.push(match &report.printed.text {
        Some(text) if text.trim().is_empty() => String::new(),
        Some(text) => colored(text.trim_end()) + "\n",
        None => outputs(&report.outputs, report.status),
    });
    blocks.retain(|block| !block.is_empty());
    console::out(&blocks.join("\n"));
}

pub fn diffs(writes: &[Write]) -> String {
    let lines =
        writes.iter().flat_map(|write| write.diff.lines().enumerate()).map(|(index, line)| {
            let styled = match line.as_bytes().first() {
                _ if index < 2 => paint(BOLD, line),
                Some(b'+') => paint(GREEN, line),
                Some(b'-') => paint(RED, line),
                Some(b'@') => paint(CYAN, line),
                _ => plain(line),
            };
            styled + "\n"
        });
    lines.collect()
}

/// `text` in the colours that the `color` filter has marked.
fn colored(text: &str) -> String {
    let runs = color::runs(text).into_iter();
    runs.map(|(style, run)| paint(style, run)).collect()
}

/// A lone text is printed bare, so that it can be piped on.
fn outputs(outputs: &Map<String, Value>, status: RunStatus) -> String {
    if let (1, Some(Value::String(text))) = (outputs.len(), outputs.values().next()) {
        return if text.is_empty() {
            String::new()
        } else {
            plain(text.trim_end_matches('\n')) + "\n"
        };
    }
    let shown = outputs.iter().filter(|(_, value)| status != RunStatus::Failed || !value.is_null());
    let lines = shown.map(|(name, value)| {
        let text = match value {
            Value::String(text) => text.trim_end().to_owned(),
            data if data.to_string().len() <= 80 => data.to_string(),
            data => format!("{data:#}"),
        };
        let text = if text.contains('\n') {
            format!("\n{text}").replace('\n', "\n  ")
        } else {
            format!(" {text}")
        };
        format!("{}:{}\n", paint(BOLD, name), plain(text))
    });
    lines.collect()
}

pub fn summary(
    report: &Report,
    options: &Options,
    detail: Detail,
    interrupted: bool,
    elapsed: Duration,
) -> String {
    let verdict = match report.status {
        _ if interrupted => paint(RED.bold(), "interrupted"),
        RunStatus::Ok if options.mode.is_dry_run() => paint(GREEN.bold(), "previewed"),
        RunStatus::Ok if report.shard.is_some() => paint(GREEN.bold(), "is partial"),
        RunStatus::Ok => paint(GREEN.bold(), "passed"),
        RunStatus::Findings => paint(RED.bold(), "did not pass"),
        RunStatus::Failed | RunStatus::Invalid => paint(RED.bold(), "failed"),
    };
    let steps_that = |status| report.steps.values().filter(|step| step.status == status).count();
    let steps =
        [Status::Failed, Status::Skipped].into_iter().filter(|status| steps_that(*status) > 0);
    let steps = steps.map(|status| format!("{} {}", steps_that(status), status.name()));
    let steps = [format!("{} ok", count(steps_that(Status::Ok), "step"))].into_iter().chain(steps);
    let findings = [Level::Error, Level::Warning, Level::Note].into_iter().filter_map(|level| {
        let number = report.findings.iter().filter(|finding| finding.level == level).count();
        let hidden =
            if level < least_shown(options, detail) { " (--verbose shows notes)" } else { "" };
        (number > 0).then(|| count(number, level.name()) + hidden)
    });
    let mut parts =
        vec![steps.collect::<Vec<_>>().join(", "), findings.collect::<Vec<_>>().join(", ")];
    if let Some(fixed) = &report.fixed {
        let verb = if options.mode.is_preview() { "would fix" } else { "fixed" };
        parts.push(format!("{verb} {}", count(fixed.len(), "finding")));
    }
    parts.extend(report.summary.clone());
    parts.extend(report.old_findings.map(|old| format!("{old} not new")));
    parts.extend(report.baseline.as_ref().map(baseline));
    parts.extend(written(&report.writes, options.mode.is_preview()));
    parts.extend(spending(&report.usage));
    if !report.answered_by.is_empty() {
        let models = report.answered_by.iter().map(|(model, times)| format!("{model} ({times})"));
        parts.push(format!("answered by {}", models.collect::<Vec<_>>().join(", ")));
    }
    parts.extend(report.shard.map(|shard| {
        format!("shard {shard} is partial, and a run on all shards' answers gives the result")
    }));
    parts.retain(|part| !part.is_empty());
    let time = paint(DIM, format!("({})", duration(elapsed)));
    format!("{} {verdict}: {} {time}", paint(BOLD, &report.workflow), plain(parts.join("; ")))
}

pub fn baseline(Baselined { hidden, fixed, updated }: &Baselined) -> String {
    match (updated, fixed.len()) {
        (true, _) => format!("wrote `{BASELINE_FILE}`, which hides {}", count(hidden, "finding")),
        (false, 0) => format!("{hidden} in the baseline"),
        (false, fixed) => {
            format!("{hidden} in the baseline, and {fixed} fixed, which `--update-baseline` drops")
        }
    }
}

pub fn written(writes: &[Write], is_preview: bool) -> Vec<String> {
    let verbs = [
        (WriteKind::Written, "wrote", "would write"),
        (WriteKind::Deleted, "deleted", "would delete"),
        (WriteKind::Moved, "moved", "would move"),
    ];
    let phrases = verbs.into_iter().filter_map(|(kind, done, previewed)| {
        let verb = if is_preview { previewed } else { done };
        let paths: Vec<&str> =
            writes.iter().filter(|one| one.kind == kind).map(|one| &*one.path).collect();
        match paths.len() {
            0 => None,
            1..=MAX_NAMED_FILES if kind != WriteKind::Moved => {
                Some(format!("{verb} {}", quoted_list(&paths)))
            }
            many => Some(format!("{verb} {}", count(many, "file"))),
        }
    });
    phrases.collect()
}
