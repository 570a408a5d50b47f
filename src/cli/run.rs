use std::sync::Arc;
use std::time::Instant;

use super::args::{ReportFormat, RunArgs};
use super::progress::{Detail, Progress};
use super::session::Session;
use super::{Exit, Invalid, console, explain, fixes, formats, job, price, results};
use crate::engine::RunStatus;

pub async fn run(session: &Session, arguments: &RunArgs) -> Result<Exit, Invalid> {
    let started = Instant::now();
    arguments.check()?;
    session.begin(&arguments.job.flags.scope(arguments.staged), None)?;
    let progress = Arc::new(Progress::new(session.detail));
    let job = job::prepare(session, &arguments.job, arguments.options(), progress)?;
    let (mut report, options) = (job.execute(&session.interrupt).await, &job.run.options);
    if arguments.format == ReportFormat::Text {
        job.run.add_excerpts(&mut report.findings, results::least_shown(options, session.detail));
    }
    if report.status == RunStatus::Invalid {
        return Err(report.findings.into());
    }
    let is_hook = arguments.staged
        && session.detail == Detail::Quiet
        && arguments.format == ReportFormat::Text;
    if is_hook {
        report.outputs.clear();
        report.printed.text = None;
    }
    match arguments.format {
        ReportFormat::Text => results::print(&report, options, session.detail),
        format => formats::print(format, &report, options, &session.root, session.detail),
    }
    if !report.estimates.is_empty() {
        console::say(price::table(&report.estimates).trim_end());
    }
    let has_news = report.baseline.as_ref().is_some_and(|one| one.updated || !one.fixed.is_empty());
    let has_news = has_news || report.fixed.as_ref().is_some_and(|fixed| !fixed.is_empty());
    if session.detail > Detail::Quiet || report.status != RunStatus::Ok || has_news {
        let interrupted = session.interrupt.is_cancelled();
        console::say(&results::summary(
            &report,
            options,
            session.detail,
            interrupted,
            started.elapsed(),
        ));
    }
    if arguments.format == ReportFormat::Text
        && (session.detail > Detail::Quiet || report.status != RunStatus::Ok)
    {
        let least = results::least_shown(options, session.detail);
        let advice = [explain::pointer(&report.findings, least), fixes::offer(&report)];
        advice.iter().flatten().for_each(|line| console::say(line));
        if let Some(warning) = fixes::rebase_warning(&report) {
            console::warn(warning);
        }
        if !session.interrupt.is_cancelled()
            && let Some(offer) = fixes::offer_after_archive(&job, &report)
        {
            console::say(&offer);
        }
    }
    if is_hook && report.status != RunStatus::Ok {
        console::say("that is about the staged files, so `git add` your fix");
    }
    Ok(report.status.into())
}
