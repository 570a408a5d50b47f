//! The watcher's screen: what changed, which findings are fixed, and which are new.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde_json::json;

use super::args::{Format, WatchArgs};
use super::console::{self, BOLD, DIM, GREEN, RED, YELLOW, paint, plain};
use super::progress::{Detail, Progress, duration, spending};
use super::session::Session;
use super::{Exit, Invalid, job, results};
use crate::engine::{Job, Options, Report, RunStatus};
use crate::finding::{self, Finding, Known, Level, match_up};
use crate::text::format::{count, single_spaced};
use crate::tools::RunControl;
use crate::watch::{self, Changes, Host, MAX_SELF_TRIGGERED, Notice, Settings};
use crate::workspace::{Difference, WatchSet};

const MAX_NAMED_CHANGES: usize = 3;
const MAX_BRIEF_LINES: usize = 6;
const CLEAR: &str = "\x1b[H\x1b[2J";

struct Screen<'a> {
    session: &'a Session,
    arguments: &'a WatchArgs,
    /// Whether each run starts on an empty screen, and so must repeat what still stands.
    is_cleared: bool,
    cause: Changes,
    started: Instant,
    progress: Option<Arc<Progress>>,
    /// The time of `--refresh`. It is cleared once a run has ended, or every save would pay again.
    refresh: Option<SystemTime>,
    /// How many findings the last run fixed.
    fixed_count: usize,
    /// How many of the last run's findings were new.
    new_count: usize,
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
    session.engine.facts.make_long_lived();
    // Fail at once on a bad `--since`, which no edit to a file would mend.
    session.begin(&arguments.job.flags.scope(false), None)?;
    let (cause, started) = (Changes::new(), Instant::now());
    let mut screen = Screen {
        session,
        arguments,
        is_cleared,
        cause,
        started,
        progress: None,
        refresh: arguments.job.options().refresh,
        fixed_count: 0,
        new_count: 0,
        standing: None,
    };
    let settings = Settings { polls: arguments.poll, model_delay: arguments.model_delay };
    watch::watch(&session.root, settings, &mut screen, &session.interrupt).await;
    Ok(Exit::Interrupted)
}

impl Host for Screen<'_> {
    fn prepare(
        &mut self,
        cause: &Changes,
        watch_set: &Arc<WatchSet>,
        control: &Arc<RunControl>,
    ) -> Result<Job, Box<Report>> {
        let (session, arguments) = (self.session, &self.arguments.job);
        self.cause = cause.clone();
        self.started = Instant::now();
        (self.fixed_count, self.new_count) = (0, 0);
        if self.is_cleared {
            console::verbatim(CLEAR);
        }
        let time = paint(DIM, jiff::ZonedDateTime::now().strftime("%H:%M:%S"));
        let what = if cause.is_empty() { "starting".to_owned() } else { described(cause) };
        console::say(&format!("{time} {}", paint(BOLD, what)));
        let options = Options {
            trigger: Some("watch"),
            refresh: self.refresh,
            control: control.clone(),
            ..arguments.options()
        };
        let progress = self.progress.insert(Arc::new(Progress::new(session.detail))).clone();
        let begun = session.begin(&arguments.flags.scope(false), Some(watch_set.clone()));
        begun.and_then(|_| job::prepare(session, arguments, options, progress)).map_err(
            |Invalid(findings)| Box::new(Report::invalid(&arguments.workflow.name(), findings)),
        )
    }

    fn on_event(&mut self, notice: Notice) {
        let aside = |text: String| console::say(&paint(DIM, text));
        match notice {
            Notice::Finished(job, report) => self.finished(job, *report),
            Notice::HeldBack(job, findings) => self.held_back(job, findings),
            Notice::Superseded => {
                if let Some(progress) = self.progress.take() {
                    progress.abandon();
                }
                aside("superseded by a new edit".into());
            }
            Notice::Drained(usage) if usage.model_calls > 0 => self.between_lines(|| {
                aside(format!(
                    "a superseded run's answers are kept: {}",
                    spending(&usage).unwrap_or_default()
                ));
            }),
            Notice::Watching { files } if self.session.detail > Detail::Quiet => {
                // New findings in full may have pushed the first line off the screen.
                let (fixed, new) = (self.fixed_count, self.new_count);
                if self.is_cleared && new > 0 {
                    console::say(&paint(
                        BOLD,
                        format!("{new} new, {fixed} fixed: {}", described(&self.cause)),
                    ));
                }
                aside(format!("watching {}; Ctrl-C ends", count(files, "file")));
            }
            Notice::Paused(changes) => console::warn(&format!(
                "paused, as {MAX_SELF_TRIGGERED} runs in a row were each caused by the one before: {}.\n\
                 A command, a server or a formatter keeps changing what the workflow reads. \
                 Have it write elsewhere, or to a file that git ignores.\n\
                 The result above is from before that change. The next edit starts a run",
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
        self.refresh = None;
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
    fn held_back(&self, job: &Job, mut findings: Vec<Finding>) {
        let least = results::least_shown(&job.run.options, self.session.detail);
        let known: Vec<Known> = self.standing.iter().flatten().map(Known::from).collect();
        findings.retain(|finding| finding.level >= least);
        let pairs = findings.iter().zip(match_up(&known, &findings).is_known);
        let (still, new): (Vec<_>, Vec<_>) = pairs.partition(|(_, is_known)| *is_known);
        self.between_lines(|| {
            if self.is_cleared {
                self.print_brief(
                    &paint(YELLOW, "still"),
                    still.into_iter().map(|(finding, _)| finding),
                );
            }
            if self.arguments.format == Format::Text {
                self.print_brief(
                    &paint(RED.bold(), "new"),
                    new.into_iter().map(|(finding, _)| finding),
                );
            }
            let delay = duration(self.arguments.model_delay);
            console::say(&paint(DIM, format!("the model is asked after {delay} with no edit")));
        });
    }

    /// Prints the findings that still stand or are fixed, and returns the listing of the new ones.
    /// Unless the run `is_whole`, none counts as fixed, as the run may not have looked for it.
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
        if self.is_cleared {
            self.print_brief(&paint(YELLOW, "still"), those(true));
        }
        if is_whole {
            self.print_brief(&paint(GREEN.bold(), "fixed"), gone);
        } else {
            self.standing.get_or_insert_default().extend(gone.cloned());
        }
        let new: Vec<Finding> = those(false).cloned().collect();
        self.fixed_count = if is_whole { matching.gone.len() } else { 0 };
        self.new_count = new.len();
        match new.len() {
            0 => String::new(),
            number => format!("{}\n{}", paint(RED.bold(), format!("{number} new:")), in_full(&new)),
        }
    }

    /// A line each, the gravest first. On a terminal they are cut at its edge.
    fn print_brief<'f>(&self, label: &str, findings: impl Iterator<Item = &'f Finding>) {
        let mut findings: Vec<&Finding> = findings.collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
        let most = if self.is_cleared { MAX_BRIEF_LINES } else { usize::MAX };
        let width = ::console::Term::stdout().size_checked().filter(|_| self.is_cleared);
        let room =
            width.map_or(usize::MAX, |(_, columns)| usize::from(columns).max(20) - "still ".len());
        let lines = findings.iter().take(most).map(|finding| {
            let place = finding.place().map_or_else(String::new, |place| format!(" {place}"));
            let text =
                format!("{}[{}]{place} {}", finding.level.name(), finding.rule, finding.message);
            format!(
                "{label} {}\n",
                ::console::truncate_str(&plain(single_spaced(&text)), room, "…")
            )
        });
        let more = findings.len().checked_sub(most).filter(|more| *more > 0);
        let more = more.map(|more| format!("{label} {}\n", paint(DIM, format!("and {more} more"))));
        console::out(&lines.chain(more).collect::<String>());
    }

    fn between_lines(&self, print: impl FnOnce()) {
        let Some(progress) = &self.progress else { return print() };
        progress.pause();
        print();
        progress.resume();
    }
}

fn described(changes: &Changes) -> String {
    let named = changes.iter().take(MAX_NAMED_CHANGES).map(|(path, difference)| match difference {
        Difference::Added => format!("added {path}"),
        Difference::Changed => format!("changed {path}"),
        Difference::Deleted => format!("deleted {path}"),
    });
    let more = changes.len().checked_sub(MAX_NAMED_CHANGES).filter(|more| *more > 0);
    named.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}
