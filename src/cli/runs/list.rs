//! The `runs` and `runs stats` commands, which list recorded runs and their totals.

use anstyle::Style;

use crate::cli::args::Format;
use crate::cli::args::runs::RunsArgs;
use crate::cli::console::{self, BOLD};
use crate::cli::progress::spending;
use crate::cli::table::{Cell, state, table, text, time};
use crate::history::{Error, Filter, History, Stats, Summary};
use crate::text::format::count;
use crate::text::format::grouped;

const NO_RUNS: &str = "no such run is recorded; `specloom run` makes one, in a folder that has `.git`, `openspec` \
    or specloom.yaml, unless SPECLOOM_HISTORY is `off`";

pub fn list(history: &History, arguments: &RunsArgs) -> Result<(), Error> {
    let (name, limit) = (arguments.name.as_deref(), arguments.limit);
    let runs = history.runs(&Filter { name, limit, ..Filter::default() })?;
    let row = |run: &Summary| {
        let (name, elapsed) = (Cell(BOLD, run.name.clone()), text(time(run.elapsed_ms)));
        [text(run.id), text(started(run)), name, state(run.status), elapsed, text(gist(run))]
    };
    match arguments.format {
        Format::Json => console::json(&runs),
        Format::Text if runs.is_empty() => console::say(NO_RUNS),
        Format::Text => console::out(&table(
            [">RUN", "STARTED", "NAME", "STATUS", ">TIME", ""],
            runs.iter().map(row).collect(),
        )),
    }
    Ok(())
}

/// When the run started, in local time.
pub fn started(run: &Summary) -> String {
    let Ok(time) = run.started_at.parse::<jiff::Timestamp>() else { return run.started_at.clone() };
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// A one-line summary of a run's findings, writes and model usage.
pub fn gist(run: &Summary) -> String {
    let verb = if run.preview { "would write" } else { "wrote" };
    let parts = [
        (run.finding_count > 0).then(|| count(run.finding_count, "finding")),
        (run.write_count > 0).then(|| format!("{verb} {}", count(run.write_count, "file"))),
        spending(&run.usage),
    ];
    run.remarks()
        .map(str::to_owned)
        .chain(parts.into_iter().flatten())
        .collect::<Vec<_>>()
        .join("; ")
}

pub fn stats(history: &History, workflow: Option<&str>, format: Format) -> Result<(), Error> {
    let all = history.stats(workflow)?;
    let rows = all.iter().flat_map(|whole| {
        let steps = whole.steps.iter().flatten().map(|step| stats_row(step, Style::new(), "  "));
        [stats_row(whole, BOLD, "")].into_iter().chain(steps)
    });
    let headings = ["", ">RUNS", ">FAILED", ">MEDIAN", ">TOTAL", ">PAID", ">REUSED", ">TOKENS"];
    match format {
        Format::Json => console::json(&all),
        Format::Text if all.is_empty() => console::say(NO_RUNS),
        Format::Text => console::out(&table(headings, rows.collect())),
    }
    Ok(())
}

fn stats_row(stats: &Stats, style: Style, indent: &str) -> [Cell; 8] {
    let spent = stats.spent;
    let asked = spent.model_calls.saturating_add(spent.reused);
    let share = spent.reused.saturating_mul(100).checked_div(asked);
    let if_asked = |words: String| text(if asked > 0 { words } else { String::new() });
    [
        Cell(style, format!("{indent}{}", stats.name)),
        text(stats.runs),
        text(stats.failed),
        text(time(Some(stats.median_ms))),
        text(time(Some(stats.total_ms))),
        if_asked(spent.model_calls.to_string()),
        if_asked(format!("{} ({}%)", spent.reused, share.unwrap_or(0))),
        if_asked(grouped(spent.tokens())),
    ]
}
