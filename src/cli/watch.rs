//! The watcher's screen: what changed, which findings are fixed, and which are new.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::args::{Format, WatchArgs};
use super::console::{self, BOLD, DIM, GREEN, RED, YELLOW, paint, plain};
use super::progress::{Detail, Progress, duration, spending};
use super::session::Session;
use super::{Exit, Invalid, job, results};
use crate::engine::{Job, Options, Report, RunStatus};
use crate::finding::{self, Finding, Known, Level, match_up};
use crate::text::words::{count, shorten, single_spaced};
use crate::tools::Pace;
use crate::watch::{self, Changes, Host, MOST_SELF_TRIGGERED, Notice, Settings};
use crate::workspace::{Difference, Record};

const MOST_NAMED_CHANGES: usize = 3;
const MOST_BRIEF_LINES: usize = 8;
const CLEAR: &str = "\x1b[H\x1b[2J";

struct Screen<'a> {
    session: &'a Session,
    arguments: &'a WatchArgs,
    /// Whether each run starts on an empty screen, and so must repeat what still stands.
    is_cleared: bool,
    cause: Changes,
    started: Instant,
    progress: Option<Arc<Progress>>,
    /// What the runs so far have found; none before the first has ended.
    standing: Option<Vec<Finding>>,
}

pub async fn watch(session: &Session, arguments: &WatchArgs) -> Result<Exit, Invalid> {
    let is_cleared = arguments.format == Format::Text
        && std::io::stdout().is_terminal()
        && console::is_live_terminal();
    watch_on(session, arguments, is_cleared).await
}

pub async fn watch_on(
    session: &Session,
    arguments: &WatchArgs,
    is_cleared: bool,
) -> Result<Exit, Invalid> {
    // No edit to a file would mend this.
    session.begin(&arguments.job.flags.scope(false), None)?;
    let (cause, started) = (Changes::new(), Instant::now());
    let mut screen =
        Screen { session, arguments, is_cleared, cause, started, progress: None, standing: None };
    let settings = Settings { polls: arguments.poll, model_delay: arguments.model_delay };
    watch::watch(&session.root, settings, &mut screen, &session.interrupt).await;
    Ok(Exit::Interrupted)
}

impl Host for Screen<'_> {
    fn prepare(
        &mut self,
        cause: &Changes,
        record: &Arc<Record>,
        pace: &Arc<Pace>,
    ) -> Result<Job, Box<Report>> {
        let (session, arguments) = (self.session, &self.arguments.job);
        (self.cause, self.started) = (cause.clone(), Instant::now());
        if self.is_cleared {
            console::verbatim(CLEAR);
        }
        let time = paint(DIM, jiff::ZonedDateTime::now().strftime("%H:%M:%S"));
        let what = if cause.is_empty() { "starting".to_owned() } else { described(cause) };
        console::say(&format!("{time} {}", paint(BOLD, what)));
        let options = Options { recorded_as: Some("watch"), ..arguments.options() };
        // Or every save would pay for everything.
        let options =
            Options { refresh: options.refresh && cause.is_empty(), pace: pace.clone(), ..options };
        let progress = self.progress.insert(Arc::new(Progress::new(session.detail))).clone();
        let begun = session.begin(&arguments.flags.scope(false), Some(record.clone()));
        begun.and_then(|_| job::prepare(session, arguments, options, progress)).map_err(
            |Invalid(findings)| Box::new(Report::invalid(&arguments.workflow.name(), findings)),
        )
    }

    fn hear(&mut self, notice: Notice) {
        let aside = |text: String| console::say(&paint(DIM, text));
        match notice {
            Notice::Finished(job, report) => self.finished(job, report),
            Notice::HeldBack(job, findings) => self.held_back(job, findings),
            Notice::Superseded => {
                self.progress.take().iter().for_each(|progress| progress.abandon());
                aside("superseded by a new edit".into());
            }
            Notice::Drained(usage) if usage.model_calls > 0 => self.between_lines(|| {
                aside(format!(
                    "a superseded run's answers are kept: {}",
                    spending(&usage).unwrap_or_default()
                ));
            }),
            Notice::Watching { files } if self.session.detail > Detail::Quiet => {
                aside(format!("watching {}; Ctrl-C ends", count(files, "file")));
            }
            Notice::Paused(changes) => console::warn(&format!(
                "paused, as {MOST_SELF_TRIGGERED} runs in a row were each caused by the one before: {}.\n\
                 A command, a server or a formatter keeps changing what the workflow reads. \
                 Have it write elsewhere, or to a file that git ignores. The next edit starts a run",
                described(changes)
            )),
            Notice::Polling(why) => {
                console::warn(&format!("polling, as file events cannot be had: {why}"))
            }
            Notice::Drained(_) | Notice::Watching { .. } => {}
        }
        if console::has_no_reader() {
            self.session.interrupt.cancel();
        }
    }
}

impl Screen<'_> {
    fn finished(&mut self, job: Option<&Job>, mut report: Report) {
        let detail = self.session.detail;
        if self.arguments.format == Format::Json {
            let mut line = json!(report);
            line["changed"] = json!(self.cause.keys().collect::<Vec<_>>());
            console::json_line(&line);
        }
        let Some(job) = job.filter(|_| report.status != RunStatus::Invalid) else {
            return results::print_errors(&report.findings);
        };
        let options = &job.run.options;
        if self.arguments.format == Format::Text {
            let least = results::least_shown(options, detail);
            job.run.add_excerpts(&mut report.findings, least);
            let is_whole = report.status != RunStatus::Failed && report.usage.unanswered == 0;
            let findings = self.compare(&report.findings, least, is_whole);
            results::print_with(findings, &report, options);
        }
        console::say(&results::summary(&report, options, detail, false, self.started.elapsed()));
    }

    /// The free steps' findings need not wait for the model.
    fn held_back(&mut self, job: &Job, mut findings: Vec<Finding>) {
        let least = results::least_shown(&job.run.options, self.session.detail);
        let known: Vec<Known> = self.standing.iter().flatten().map(Known::from).collect();
        let mut is_known = match_up(&known, &findings).is_known.into_iter();
        findings.retain(|finding| is_known.next() == Some(false) && finding.level >= least);
        self.between_lines(|| {
            if self.arguments.format == Format::Text {
                console::out(&brief(
                    &paint(RED.bold(), "new"),
                    &findings.iter().collect::<Vec<_>>(),
                ));
            }
            let delay = duration(self.arguments.model_delay);
            console::say(&paint(DIM, format!("the model is asked after {delay} with no edit")));
        });
    }

    /// What was not found by a run that is not whole may only not have been looked for.
    fn compare(&mut self, findings: &[Finding], least: Level, is_whole: bool) -> String {
        let findings: Vec<Finding> =
            findings.iter().filter(|one| one.level >= least).cloned().collect();
        let in_full = |findings: &[Finding]| {
            finding::listing(findings, least, self.session.detail == Detail::Verbose)
        };
        let Some(earlier) = self.standing.replace(findings.clone()) else {
            return in_full(&findings);
        };
        let matching = match_up(&earlier.iter().map(Known::from).collect::<Vec<_>>(), &findings);
        let those = |known: bool| {
            let pairs = findings.iter().zip(&matching.is_known);
            pairs.filter(move |(_, is_known)| **is_known == known).map(|(finding, _)| finding)
        };
        let gone = matching.gone.iter().map(|&index| &earlier[index]);
        let mut text = String::new();
        if self.is_cleared {
            text += &brief(&paint(YELLOW, "still"), &those(true).collect::<Vec<_>>());
        }
        if is_whole {
            text += &brief(&paint(GREEN.bold(), "fixed"), &gone.collect::<Vec<_>>());
        } else {
            self.standing.get_or_insert_default().extend(gone.cloned());
        }
        let new: Vec<Finding> = those(false).cloned().collect();
        if !new.is_empty() {
            text +=
                &format!("{}\n{}", paint(RED.bold(), format!("{} new:", new.len())), in_full(&new));
        }
        text
    }

    fn between_lines(&self, print: impl FnOnce()) {
        self.progress.iter().for_each(|progress| progress.pause());
        print();
        self.progress.iter().for_each(|progress| progress.resume());
    }
}

/// A line each, the gravest first.
fn brief(label: &str, findings: &[&Finding]) -> String {
    let mut findings = findings.to_vec();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    let lines = findings.iter().take(MOST_BRIEF_LINES).map(|finding| {
        let place = finding.place().map_or_else(String::new, |place| format!(" {place}"));
        let message = shorten(&single_spaced(&finding.message), 70).into_owned();
        let head =
            plain(single_spaced(&format!("{}[{}]{place}", finding.level.name(), finding.rule)));
        format!("{label} {head} {}\n", paint(DIM, message))
    });
    let more = findings.len().checked_sub(MOST_BRIEF_LINES).filter(|more| *more > 0);
    lines
        .chain(more.map(|more| format!("{label} {}\n", paint(DIM, format!("and {more} more")))))
        .collect()
}

fn described(changes: &Changes) -> String {
    let named =
        changes.iter().take(MOST_NAMED_CHANGES).map(|(path, difference)| match difference {
            Difference::Added => format!("added {path}"),
            Difference::Changed => format!("changed {path}"),
            Difference::Deleted => format!("deleted {path}"),
        });
    let more = changes.len().checked_sub(MOST_NAMED_CHANGES).filter(|more| *more > 0);
    named.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}
