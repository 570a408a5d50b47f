//! `generates`: a step that owns files runs only when they are missing or out of date, and never
//! over a person's edit.

mod downstream;
mod inputs;
mod receipt;

use petgraph::graph::NodeIndex;

use super::Run;
use super::once::CachedResult;
use crate::answers::Key;
use crate::event::Event;
use crate::finding::{Finding, rules};
use crate::storage::lock;
use crate::text::format::quoted_list;
use crate::text::glob::Globs;
use crate::tools::{Failure, ToolContext};
use crate::workflow::Plan;
use crate::workspace::{Transaction, View};
use inputs::{Hashes, Inputs, hashes};
use receipt::{Receipt, Receipts};

pub use downstream::Owners;
pub use inputs::InputLog;

pub struct Generated<'a> {
    run: &'a Run,
    plan: &'a Plan,
    step: NodeIndex,
    name: String,
    patterns: Vec<String>,
    pub globs: Globs,
}

pub enum Verdict {
    Run,
    /// The files stay as they are. Holds the result to use for the step, and the reason.
    Keep(CachedResult, &'static str),
}

impl<'a> Generated<'a> {
    pub fn new(
        run: &'a Run,
        plan: &'a Plan,
        step: NodeIndex,
        patterns: Vec<String>,
    ) -> Result<Self, Failure> {
        let globs = Globs::new(&patterns).map_err(Failure::refused)?;
        let name = format!("{}/{}/{}", plan.name, plan.graph[step].id, patterns.join(" "));
        lock(&run.owners).add(name.clone());
        Ok(Self { run, plan, step, name, patterns, globs })
    }

    pub fn files(&self, view: &View) -> Result<Vec<String>, Failure> {
        Ok(view.find(&self.globs, &Globs::default())?)
    }

    /// What to say if the step has left no file.
    pub fn absence(&self, files: &[String]) -> Option<String> {
        files
            .is_empty()
            .then(|| format!("no file matching {} has been written", quoted_list(&self.patterns)))
    }

    pub async fn judge(
        &self,
        log: &InputLog<'_>,
        definition: Key,
        call: ToolContext<'_>,
    ) -> Result<Verdict, Failure> {
        let (transaction, options) = (call.transaction, &self.run.options);
        let files = hashes(transaction, self.files(transaction)?);
        if files.is_empty() {
            return Ok(Verdict::Run);
        }
        let receipts = Receipts::read(&self.run.toolbox.answers, &self.name)?;
        let Some((mut receipt, now)) = applicable(&receipts, &files, log, definition, call).await?
        else {
            if options.overwrite {
                return Ok(Verdict::Run);
            }
            // Adopting the files would hide for good that they may be stale.
            if let Some(damage) = &receipts.damage {
                let message = format!(
                    "{damage}, so the step's files may be stale; restore it, delete it to adopt \
                     them, or make them anew with `--overwrite`"
                );
                call.emit(&Event::Warning { message: &message });
                return Ok(Verdict::Keep(CachedResult::default(), "kept, with a damaged receipt"));
            }
            let adopted =
                self.receipt(log.inputs(transaction, definition), None, CachedResult::default());
            self.store(receipts, transaction, &files, adopted)?;
            return Ok(Verdict::Keep(CachedResult::default(), "adopted as written by hand"));
        };
        let is_edited =
            |path: &String| files.get(path).is_some_and(|hash| !receipts.has_written(path, hash));
        let edited = files.keys().find(|path| is_edited(path));
        // An edit that follows the warning, with no other change, has brought the files up to date.
        let answers_warning = edited.is_some()
            && receipt.stale.as_ref().is_some_and(|stale| *stale != files)
            && receipt.stale_for.as_ref().is_none_or(|inputs| *inputs == now.hash());
        let mut is_current = receipt.inputs == now;
        if answers_warning && !options.overwrite {
            let inputs = now.clone().with_files_of(log.inputs(transaction, definition));
            let result = CachedResult { findings: Vec::new(), ..receipt.result };
            (receipt, is_current) = (self.receipt(inputs, None, result), true);
        }
        let missing = match &receipt.wrote {
            Some(wrote) => wrote.keys().find(|path| !files.contains_key(*path)).cloned(),
            None => self.globs.plain_paths().find(|path| !files.contains_key(path)),
        };
        // Files of several generations, as a partial checkout leaves them, are not up to date.
        let is_mixed = edited.is_none() && receipt.wrote.as_ref() != Some(&files);
        let mut result = receipt.result.clone();
        result.findings.retain(|finding| !finding.path.as_ref().is_some_and(is_edited));
        let why = match (is_current && missing.is_none(), edited) {
            (true, None) if options.refresh.is_some() || is_mixed => return Ok(Verdict::Run),
            (true, _) => "up to date",
            (false, Some(edited)) if !options.overwrite => {
                result.findings.push(stale(edited, missing));
                "kept, with hand edits"
            }
            (false, _) => return Ok(Verdict::Run),
        };
        receipt.stale = (!is_current).then(|| files.clone());
        receipt.stale_for = (!is_current).then(|| now.hash());
        log.pass_on(&now, call).await?;
        self.store(receipts, transaction, &files, receipt)?;
        Ok(Verdict::Keep(result, why))
    }

    /// For a step that has run. The transaction holds what is about to be committed.
    pub fn record(
        &self,
        log: &InputLog,
        transaction: &Transaction,
        definition: Key,
        result: &CachedResult,
    ) -> Result<(), Failure> {
        let files = self.files(transaction)?;
        if let Some(absence) = self.absence(&files) {
            return Err(absence.into());
        }
        let wrote = hashes(transaction, files);
        let receipt =
            self.receipt(log.inputs(transaction, definition), Some(wrote.clone()), result.clone());
        self.store(
            Receipts::read(&self.run.toolbox.answers, &self.name)?,
            transaction,
            &wrote,
            receipt,
        )
    }

    fn receipt(&self, inputs: Inputs, wrote: Option<Hashes>, result: CachedResult) -> Receipt {
        Receipt { receipt: self.name.clone(), inputs, wrote, stale: None, stale_for: None, result }
    }

    fn store(
        &self,
        receipts: Receipts,
        transaction: &Transaction,
        files: &Hashes,
        receipt: Receipt,
    ) -> Result<(), Failure> {
        if self.run.options.mode.is_preview() {
            return Ok(());
        }
        Ok(receipts.store(transaction, files, receipt)?)
    }
}

/// The receipt to judge `files` by, with its inputs as they are now. That is one which has applied
/// to these very files, and if possible is up to date, or else the latest.
async fn applicable(
    receipts: &Receipts<'_>,
    files: &Hashes,
    log: &InputLog<'_>,
    definition: Key,
    call: ToolContext<'_>,
) -> Result<Option<(Receipt, Inputs)>, Failure> {
    // Deleting the receipt is how a person has the files adopted.
    let Some(latest) = &receipts.latest else { return Ok(None) };
    let mut candidates = receipts.of_files(files);
    if candidates.is_empty() {
        candidates.push(latest);
    }
    let mut first = None;
    for receipt in candidates {
        let now = log.look_again(&receipt.inputs, definition, call).await?;
        if now == receipt.inputs {
            return Ok(Some((receipt.clone(), now)));
        }
        first.get_or_insert((receipt.clone(), now));
    }
    Ok(first)
}

fn stale(edited: &str, missing: Option<String>) -> Finding {
    let (cause, remedy) = match missing {
        Some(missing) => {
            (format!("so the missing `{missing}` was not made"), "write that yourself")
        }
        None => (
            "and what it was made from has changed".into(),
            "bring it up to date yourself: its next edit ends this warning",
        ),
    };
    rules::steps::GENERATES_STALE
        .finding(format!("this was edited by hand, {cause}"))
        .at(edited, None)
        .hint(format!("{remedy}; or `--overwrite` makes all anew, without your edits"))
}
