//! Records in a change that one of a requirement's scenarios goes on purpose.

use schemars::JsonSchema;
use serde::Serialize;

use super::archive::base::{Base, Bases, TouchedRequirement, touched_requirements};
use super::archive::base_file::BaseFile;
use super::parse::{Block, DROPPED_TITLE, Delta, fold};
use super::parts::{self, Part, Parts};
use super::word_diff::same_words;
use super::{Change, Error, Tree};
use crate::text::diff;
use crate::text::format::{quoted_list, suggest};
use crate::workspace::Transaction;

pub struct Request<'a> {
    pub scenario: &'a str,
    pub requirement: Option<&'a str>,
    pub spec: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct DroppedScenario {
    spec: String,
    requirement: String,
    scenario: String,
    /// The delta in which it is recorded.
    path: String,
}

/// A scenario of the spec, in a requirement that the change modifies.
struct Candidate<'a> {
    delta: &'a Delta,
    touched: TouchedRequirement<'a>,
    entry: &'a Block,
    current: &'a Block,
    scenario: Part<'a>,
    /// The entry's text for it, if it still has one.
    in_entry: Option<&'a str>,
}

pub fn record(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
    request: &Request,
) -> Result<DroppedScenario, Error> {
    change.refuse_gaps()?;
    let is_chosen =
        |name: &str| request.spec.is_none_or(|id| id == name || id == tree.spec_id(name));
    let mut specs = Vec::new();
    for delta in change.deltas.iter().filter(|delta| is_chosen(&delta.spec)) {
        specs.extend(tree.spec(&delta.spec)?.map(|spec| (&**delta, spec)));
    }
    let mut candidates = Vec::new();
    for (delta, spec) in &specs {
        for touched in touched_requirements(delta) {
            let (Some(entry), Some(current)) = (touched.block, touched.target(spec)) else {
                continue;
            };
            if request
                .requirement
                .is_some_and(|name| !touched.names().map(fold).contains(&fold(name)))
            {
                continue;
            }
            let own = Parts::of(entry.content(), tree.words);
            for scenario in Parts::of(current.content(), tree.words).scenarios {
                let in_entry = own.find(&scenario.key).map(|one| one.text);
                candidates.push(Candidate { delta, touched, entry, current, scenario, in_entry });
            }
        }
    }
    let chosen = choose(candidates, change, request.scenario)?;
    write(tree, transaction, &chosen)?;
    add_to_base(tree, transaction, change, &chosen)?;
    Ok(DroppedScenario {
        spec: tree.spec_id(&chosen.delta.spec),
        requirement: chosen.entry.name.clone(),
        scenario: chosen.scenario.key.0,
        path: chosen.delta.page.path.clone(),
    })
}

fn choose<'a>(
    mut candidates: Vec<Candidate<'a>>,
    change: &Change,
    name: &str,
) -> Result<Candidate<'a>, String> {
    let id = &change.id;
    if candidates.is_empty() {
        return Err(format!(
            "`{id}` modifies no such requirement that has a scenario; copy the requirement in under MODIFIED first"
        ));
    }
    let hint = suggest(name, candidates.iter().map(|one| &one.scenario.key.0));
    candidates.retain(|one| fold(&one.scenario.key.0) == fold(name));
    if candidates.iter().any(|one| one.in_entry.is_none()) {
        candidates.retain(|one| one.in_entry.is_none());
    }
    candidates.dedup_by(|a, b| std::ptr::eq(a.entry, b.entry));
    if candidates.len() > 1 {
        let places = candidates.iter().map(|one| format!("{}: {}", one.delta.spec, one.entry.name));
        let places = quoted_list(&places.collect::<Vec<_>>());
        return Err(format!(
            "{places} each have a scenario \"{name}\"; choose with `requirement` and `spec`"
        ));
    }
    candidates.pop().ok_or_else(|| {
        format!("no requirement that `{id}` modifies has a scenario \"{name}\" in the spec; {hint}")
    })
}

fn write(tree: &Tree, transaction: &Transaction, chosen: &Candidate) -> Result<(), Error> {
    let Candidate { delta, entry, scenario, in_entry, .. } = chosen;
    let (page, name) = (&delta.page, &scenario.key.0);
    let mut edits = Vec::new();
    if let Some(text) = in_entry {
        if !same_words(text, scenario.text) {
            return Err(format!(
                "`{}` has its own wording of \"{name}\", which would be lost; delete it there first",
                page.path
            )
            .into());
        }
        if entry.scenarios().count() == 1 {
            return Err(format!(
                "\"{name}\" is the only scenario of \"{}\"; write another first, or remove the requirement",
                entry.name
            )
            .into());
        }
        let rest = parts::without(entry.content(), tree.words, |one| one.key == scenario.key);
        edits.push((entry.content_span(), rest));
    }
    if !delta.drops(&entry.name, name) {
        let item = format!("- \"{name}\" of \"{}\"", entry.name);
        // The list stands above the entries, so that an entry added at the end does not land in it.
        edits.push(match delta.dropped.last() {
            Some(last) => {
                let end = page.line_span(last.requirement.line).end;
                (end..end, format!("\n{item}"))
            }
            None => {
                let start = page.line_span(delta.first_heading().unwrap_or(0)).start;
                (start..start, format!("## {DROPPED_TITLE}\n\n{item}\n\n"))
            }
        });
    }
    transaction.write_text(&page.path, &diff::spliced(&page.text_to_edit()?.text, edits))?;
    Ok(())
}

/// Whoever drops a scenario has seen it as it is now, so it must not make the entry stale.
fn add_to_base(
    tree: &Tree,
    transaction: &Transaction,
    change: &Change,
    chosen: &Candidate,
) -> Result<(), Error> {
    let Candidate { delta, touched, current, scenario, .. } = chosen;
    let mut file = BaseFile::load(tree, change)?;
    let find = |bases: &Bases| bases.find(change, &file, delta, touched, current);
    let found = Bases::with(tree, &tree.changes()?, |other| other.id == change.id, find);
    let Ok(Some(base)) = found else { return Ok(()) };
    let seen = Parts::of(&base.text, tree.words);
    let others = |text| parts::without(text, tree.words, |one| one.key == scenario.key);
    let text = match seen.find(&scenario.key) {
        _ if same_words(&others(&base.text), &others(current.content())) => {
            current.content().to_owned()
        }
        Some(old) => base.text.replacen(old.text, scenario.text, 1),
        None => format!("{}\n\n{}", base.text, scenario.text),
    };
    if text != base.text {
        Base { text, source: base.source }.store(&mut file, &delta.spec, &current.name);
        file.save(transaction, change)?;
    }
    Ok(())
}
