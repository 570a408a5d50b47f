//! Reports the entries whose base is stale, and those whose base git could not give.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::history::History;
use super::{Base, Bases, Source, TouchedRequirement, needs_base, touched_requirements};
use crate::finding::Finding;
use crate::finding::rules::audit;
use crate::openspec::Change;
use crate::openspec::archive::archived::Consulted;
use crate::openspec::archive::base_file::{BASE_FILE, BaseFile};
use crate::openspec::parse::{Block, Delta, Spec};
use crate::storage::lock;
use crate::text::diff;
use crate::text::format::{count, quoted_list};
use crate::workspace::git::history::HistoryError;

const MAX_DIFF_LINES: usize = 30;
const MAX_CHANGES_NAMED: usize = 5;

/// An entry that could not be checked.
pub struct Unchecked {
    change: String,
    /// The requirement that it names.
    name: String,
    cause: HistoryError,
}

/// The stale entries of a delta whose entries are all as they were committed.
struct Checked {
    stale: Vec<Finding>,
    consulted: Consulted,
}

impl Bases<'_, '_> {
    /// A finding for each entry that would undo what has come into the spec since it was written,
    /// and the entries of which that cannot be told.
    pub fn check(
        &self,
        change: &Change,
        base_file: &BaseFile,
        delta: &Delta,
        spec: &Spec,
    ) -> (Vec<Finding>, Vec<Unchecked>) {
        let compute = || self.check_afresh(change, base_file, delta, spec);
        if !needs_base(delta, spec) {
            return Default::default();
        }
        let Ok(Some(History { snapshots, .. })) = &*self.history else { return compute() };
        let inputs = (snapshots.layout, change.version, spec.version, base_file);
        let kept = snapshots.tree.derived(
            &delta.page.path,
            inputs,
            Mutex::<Option<Arc<Checked>>>::default,
        );
        // The lock is not held while git is asked, or a git that hangs would hold up other runs.
        let earlier = lock(&kept).clone();
        if let Some(Checked { stale, consulted }) = earlier.as_deref()
            && self.archives.is_unchanged(consulted)
        {
            return (stale.clone(), Vec::new());
        }
        let edited_before = snapshots.edited_entries.get();
        self.archives.take_consulted();
        let (stale, unchecked) = compute();
        let is_lasting = unchecked.is_empty()
            && snapshots.edited_entries.get() == edited_before
            && snapshots.tree.view.check_cancelled().is_ok();
        let checked = Checked { stale: stale.clone(), consulted: self.archives.take_consulted() };
        *lock(&kept) = is_lasting.then(|| Arc::new(checked));
        (stale, unchecked)
    }

    fn check_afresh(
        &self,
        change: &Change,
        base_file: &BaseFile,
        delta: &Delta,
        spec: &Spec,
    ) -> (Vec<Finding>, Vec<Unchecked>) {
        let mut stale = Vec::new();
        let mut unchecked = Vec::new();
        for touched in touched_requirements(delta) {
            let Some(current) = touched.target(spec) else { continue };
            if touched.changes_nothing(current) {
                continue;
            }
            match self.find(change, base_file, delta, &touched, current) {
                Ok(Some(base)) if base.is_stale(&touched, current) => {
                    stale.push(stale_finding(change, delta, &touched, &base, current));
                }
                Ok(_) => {}
                Err(cause) => {
                    let name = touched.name.to_owned();
                    unchecked.push(Unchecked { change: change.id.clone(), name, cause });
                }
            }
        }
        (stale, unchecked)
    }
}

/// One finding for all the entries, since they have the same fix. It has no path, because no file
/// is at fault.
pub fn unchecked_finding(entries: &[Unchecked]) -> Option<Finding> {
    let cause = entries.iter().map(|entry| &entry.cause).min()?;
    let changes: BTreeSet<&str> = entries.iter().map(|entry| entry.change.as_str()).collect();
    let changes = Vec::from_iter(changes);
    let subject = match (entries, &changes[..]) {
        ([entry], _) => format!("\"{}\" in `{}`", entry.name, entry.change),
        (_, [change]) => format!("{} entries of `{change}`", entries.len()),
        _ => format!("{} entries of {}", entries.len(), count(changes.len(), "change")),
    };
    let said = cause.to_string();
    let (summary, details) = said.split_once('\n').unwrap_or((&said, ""));
    let mut hint = vec![cause.fix().to_owned()];
    hint.extend(details.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
    if (2..=MAX_CHANGES_NAMED).contains(&changes.len()) {
        hint.push(format!("the changes are {}", quoted_list(&changes)));
    }
    hint.push("until then, archiving such an entry needs `replace=true`".to_owned());
    let message = format!(
        "cannot tell without git's history whether {subject} would erase newer text: {summary}"
    );
    Some(audit::UNKNOWN_BASE.finding(message).hint(hint.join("\n")))
}

fn stale_finding(
    change: &Change,
    delta: &Delta,
    touched: &TouchedRequirement,
    base: &Base,
    current: &Block,
) -> Finding {
    let newer = current.place("the newer text");
    let current = current.content();
    let name = touched.name;
    let id = &change.id;
    let (heading, old, new, fix) = match touched.wording() {
        Some(wording) => {
            ("archiving would do this", current, wording, "take the newer text into this block")
        }
        None => {
            ("this is what changed", base.text.as_str(), current, "check that it should still go")
        }
    };
    let source = match base.source {
        Source::Recorded => format!("recorded in {BASE_FILE}"),
        Source::Git => "from git".to_owned(),
        Source::Guessed(evidence) => format!("guessed from {evidence}"),
    };
    let diff = diff::unified(&format!("{old}\n"), &format!("{new}\n"), None);
    let changed: Vec<&str> =
        diff.lines().filter(|line| line.starts_with(['-', '+']) && line.trim().len() > 1).collect();
    let more = if changed.len() > MAX_DIFF_LINES { "\n..." } else { "" };
    let lost = changed[..changed.len().min(MAX_DIFF_LINES)].join("\n");
    let hint = format!(
        "its base is {source}; {heading}:\n{lost}{more}\n{fix}; to keep this entry as it is, run\n`specloom tools call openspec.rebase change={id}`"
    );
    let message =
        format!("\"{name}\" has changed in the spec `{}` since `{id}` was written", delta.spec);
    delta
        .page
        .finding(&audit::STALE_BASE, touched.line, message)
        .about(name)
        .related(newer)
        .hint(hint)
}
