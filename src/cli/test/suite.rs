//! The bundled cases, which tell whether a model is good enough for the bundled workflows.

use serde::Serialize;
use serde_json::Value;

use super::case::Case;
use super::definition::Files;
use super::report::Pass;
use super::runner::Outcome;
use crate::cli::console::{BOLD, GREEN, RED};
use crate::cli::table::{self, Cell, text};
use crate::config::FILE_NAME;
use crate::engine::{Project, RunStatus};
use crate::text::schema::Schema;
use crate::text::{Source, yaml};

const FILES: [(&str, &str); 3] = [
    ("review", include_str!("../../../suite/review.yaml")),
    ("decisions", include_str!("../../../suite/decisions.yaml")),
    ("drift", include_str!("../../../suite/drift.yaml")),
];

/// The goal, in percent: the least of the faults to find, and the most of the sound cases to fail.
const LEAST_FOUND: usize = 90;
const MOST_FALSE_ALARMS: usize = 5;

/// What `drift` reports when the model gave up, which says nothing of the code.
const UNKNOWN: &str = "drift/unknown";

/// One model's result on one workflow's cases.
#[derive(Default, Serialize)]
pub struct Score {
    workflow: &'static str,
    faults: usize,
    found: usize,
    sound: usize,
    false_alarms: usize,
    /// The cases, of either kind, whose run failed or could not tell.
    no_verdict: usize,
    pub meets_goal: bool,
}

pub fn sources() -> Vec<Source> {
    FILES.map(|(name, text)| Source::new(format!("<bundled>/suite/{name}.yaml"), text)).into()
}

/// Of the project's config, only what reaches a model and pays for it. Its rule levels, its tool
/// policy and its own workflows would change what is measured.
pub fn set_up_of(project: &Project) -> Result<Files, String> {
    let Some(source) = project.disk.source(FILE_NAME)? else { return Ok(Files::new()) };
    let config = yaml::to_json(&source.text, Schema::ANY).map_err(|problem| problem.message)?;
    let kept = ["providers", "models", "prices", "budget"].into_iter();
    let kept: Value = kept.filter_map(|key| Some((key, config.get(key)?.clone()))).collect();
    Ok(Files::from([(FILE_NAME.to_owned(), Some(format!("{kept:#}\n")))]))
}

pub fn has_verdict(outcome: &Outcome) -> bool {
    matches!(outcome.status, RunStatus::Ok | RunStatus::Findings)
        && !outcome.findings.iter().any(|finding| finding.rule == UNKNOWN)
}

/// `outcomes` are in the order of `cases`.
pub fn scores(cases: &[Case], outcomes: &[Outcome]) -> Vec<Score> {
    let scores = FILES.into_iter().map(|(workflow, _)| {
        let mut score = Score { workflow, ..Score::default() };
        // A sound case with no verdict stops a commit, just as a false alarm does.
        let mut stopped = 0;
        for (case, outcome) in
            cases.iter().zip(outcomes).filter(|(one, _)| one.workflow == workflow)
        {
            let objects = has_verdict(outcome) && outcome.status == RunStatus::Findings;
            score.no_verdict += usize::from(!has_verdict(outcome));
            if case.expect.status == Some(RunStatus::Findings) {
                score.faults += 1;
                score.found += usize::from(objects);
            } else {
                score.sound += 1;
                score.false_alarms += usize::from(objects);
                stopped += usize::from(outcome.status != RunStatus::Ok);
            }
        }
        score.meets_goal = score.faults > 0
            && score.sound > 0
            && 100 * score.found >= LEAST_FOUND * score.faults
            && 100 * stopped <= MOST_FALSE_ALARMS * score.sound;
        score
    });
    scores.filter(|score| score.faults + score.sound > 0).collect()
}

pub fn table(passes: &[Pass]) -> String {
    let share = |part: usize, all: usize| match (100 * part).checked_div(all) {
        Some(percent) => text(format!("{part}/{all} ({percent}%)")),
        None => text("-"),
    };
    let mut rows = Vec::new();
    for pass in passes {
        rows.extend(pass.scores.iter().map(|score| {
            [
                Cell(BOLD, pass.model.clone().unwrap_or_default()),
                text(score.workflow),
                share(score.found, score.faults),
                share(score.false_alarms, score.sound),
                text(score.no_verdict),
                if score.meets_goal {
                    Cell(GREEN, "met".into())
                } else {
                    Cell(RED, "missed".into())
                },
            ]
        }));
    }
    let (least, most) =
        (format!("{LEAST_FOUND}% or more"), format!("{MOST_FALSE_ALARMS}% or less"));
    rows.push([Cell(BOLD, "goal".into()), text(""), text(least), text(most), text(""), text("")]);
    table::table(
        ["MODEL", "WORKFLOW", ">FAULTS FOUND", ">FALSE ALARMS", ">NO VERDICT", "GOAL"],
        rows,
    )
}
