//! The `runs show` command, which prints one recorded run or one step's transcript.

use serde_json::json;

use super::{list, transcript};
use crate::cli::Invalid;
use crate::cli::args::Format;
use crate::cli::console::{self, BOLD, DIM, YELLOW, paint, plain};
use crate::cli::progress::Detail;
use crate::cli::table::{Cell, state, table, text, time};
use crate::finding::{self, Excerpt, Finding, Level};
use crate::history::{CallStatus, Entry, EntryKind, Error, History, Item, Step, Summary};
use crate::text::format::{count, grouped, suggest};

const MAX_REMARKS: usize = 20;

pub fn run(history: &History, run: &Summary, format: Format, detail: Detail) -> Result<(), Error> {
    if format == Format::Json {
        console::json(&history.whole(run)?);
        return Ok(());
    }
    let (steps, results) = (history.steps(run)?, history.results(run)?);
    let is_whole = detail == Detail::Verbose;
    let mut remarks = Vec::new();
    for step in &steps {
        remarks.extend(history.all_entries(run.id, &step.id)?.iter().filter_map(remark));
    }
    // List cache misses before refusals, since a refusal recurs each time an answer is reused.
    remarks.sort_by_key(|(is_refusal, _)| *is_refusal);
    let mut remarks: Vec<String> = remarks.into_iter().map(|(_, line)| line).collect();
    if !is_whole && remarks.len() > MAX_REMARKS {
        let more = remarks.len() - MAX_REMARKS;
        remarks.truncate(MAX_REMARKS);
        remarks.push(paint(DIM, format!("and {more} more, which --verbose shows")) + "\n");
    }
    let lost = run.finding_count.checked_sub(results.findings.len()).filter(|lost| *lost > 0);
    let lost = lost.map(|lost| {
        let lost = count(lost, "more finding");
        paint(YELLOW, format!("{lost} did not fit in history; raise SPECLOOM_HISTORY")) + "\n"
    });
    let findings = results.findings.into_iter().map(|sourced| Finding {
        excerpt: sourced.source.as_deref().map(Excerpt::whole),
        ..sourced.finding
    });
    let diffs = results.writes.iter().map(|write| transcript::diff(&write.diff, "", is_whole));
    let mut blocks = vec![
        heading(run),
        table(["STEP", "STATUS", ">TIME", ""], steps.iter().map(row).collect()),
        remarks.concat(),
        finding::listing(&findings.collect::<Vec<_>>(), Level::Note, is_whole),
        lost.unwrap_or_default(),
        diffs.collect(),
    ];
    blocks.retain(|block| !block.is_empty());
    console::out(&blocks.join("\n"));
    if detail > Detail::Quiet {
        let hint = format!("`specloom runs show {} STEP` prints a step's transcript", run.id);
        console::say(&paint(DIM, hint));
    }
    Ok(())
}

pub fn step(
    history: &History,
    run: &Summary,
    name: &str,
    format: Format,
    detail: Detail,
) -> Result<(), Invalid> {
    let steps = history.steps(run)?;
    let step = steps.iter().find(|step| step.id == name).ok_or_else(|| {
        Finding::error("usage/run", format!("run {} has no step `{name}`", run.id))
            .hint(suggest(name, steps.iter().map(|step| &step.id)))
    })?;
    let own = history.entries(run.id, name, None)?;
    let with_entries = |item: Item| Ok((history.entries(run.id, name, Some(item.index))?, item));
    let items = history.items(run, name)?.into_iter().map(with_entries);
    let items = items.collect::<Result<Vec<_>, Error>>()?;
    if format == Format::Json {
        let mut shown = json!(step);
        let items = items.iter().map(|(entries, item)| {
            let mut item = json!(item);
            item["transcript"] = json!(entries);
            item
        });
        shown["items"] = items.collect();
        shown["transcript"] = json!(own);
        console::json(&shown);
        return Ok(());
    }
    let is_whole = detail == Detail::Verbose;
    console::out(&table(["STEP", "STATUS", ">TIME", ""], vec![row(step)]));
    console::out(&transcript::of(&own, name, is_whole));
    for (entries, Item { label, status, detail, .. }) in &items {
        let (path, Cell(style, status)) = (format!("{name}[{label}]"), state(*status));
        let detail = detail.as_ref().map_or_else(String::new, |why| plain(format!(": {why}")));
        console::out(&format!("\n{} {}{detail}\n", paint(BOLD, &path), paint(style, status)));
        console::out(&transcript::of(entries, &path, is_whole));
    }
    Ok(())
}

fn heading(run: &Summary) -> String {
    let Cell(style, status) = state(run.status);
    let preview = if run.preview { "preview" } else { "" }.to_owned();
    let when = [list::started(run), time(run.elapsed_ms), format!("via {}", run.via), preview];
    let when: Vec<_> = when.into_iter().filter(|part| !part.is_empty()).collect();
    let gist = Some(list::gist(run)).filter(|gist| !gist.is_empty());
    format!(
        "{} {} {}\n{}",
        paint(BOLD, format!("run {}: {}", run.id, run.name)),
        paint(style, status),
        paint(DIM, format!("({})", when.join(", "))),
        gist.map_or_else(String::new, |gist| plain(gist) + "\n")
    )
}

fn row(step: &Step) -> [Cell; 4] {
    let spent = step.spent;
    let tokens = count(grouped(spent.tokens()), "token");
    // The count of items and the reason for a skip speak for these two.
    let marks = step.marks.iter().filter(|mark| !["for_each", "if"].contains(&mark.as_str()));
    let marks: Vec<&str> = marks.map(String::as_str).collect();
    let about = [
        (!marks.is_empty()).then(|| format!("with {}", marks.join(", "))),
        step.item_count.map(|items| count(items, "item")),
        (spent.model_calls > 0).then(|| format!("{} paid ({tokens})", spent.model_calls)),
        (spent.reused > 0).then(|| format!("{} reused", spent.reused)),
        step.detail.clone(),
    ];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join(", ");
    [Cell(BOLD, step.id.clone()), state(step.status), text(time(step.elapsed_ms)), text(about)]
}

/// A line for a cache miss or a refused call, the entries of most interest. The flag is true for a
/// refusal.
fn remark(Entry { path, what, .. }: &Entry) -> Option<(bool, String)> {
    let (word, words) = match what {
        EntryKind::Request { turn, why: Some(why), .. } => {
            ("not reused", format!("{path}, turn {turn}: {why}"))
        }
        EntryKind::Call { outcome: CallStatus::Refused, result, .. } => {
            ("refused", format!("{path}: {result}"))
        }
        _ => return None,
    };
    let is_refusal = matches!(what, EntryKind::Call { .. });
    Some((is_refusal, format!("{} {}\n", paint(YELLOW, word), plain(words))))
}
