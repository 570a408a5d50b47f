//! `generates`: a step that owns files runs only when they are missing or out of date, and never
//! over a person's edit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use crate::answers::{Existing, Key, Lookup};
use crate::event::Event;
use crate::finding::{Finding, Level};
use crate::text::encoding;
use crate::text::glob::Globs;
use crate::text::words::quoted_list;
use crate::tools::{Call, Failure};
use crate::workspace::View;

/// By path; none for a file that could not be read.
type Hashes = BTreeMap<String, Option<String>>;

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// For people, as the file's name says nothing.
    receipt: String,
    /// The hash of the step with its templates rendered.
    definition: String,
    read: Hashes,
    /// None for files that a person wrote.
    wrote: Option<Hashes>,
    output: Value,
}

pub struct Generated {
    name: String,
    patterns: Vec<String>,
    pub globs: Globs,
}

pub enum Verdict {
    Run,
    /// The output to give in its place, and why.
    Keep(Value, &'static str),
}

impl Generated {
    pub fn new(workflow: &str, step: &str, patterns: Vec<String>) -> Result<Self, Failure> {
        let globs = Globs::new(&patterns).map_err(Failure::refused)?;
        Ok(Self { name: format!("{workflow}/{step}/{}", patterns.join(" ")), patterns, globs })
    }

    pub fn files(&self, view: &View) -> Result<Vec<String>, Failure> {
        Ok(view.find(&self.globs, &Globs::default())?)
    }

    /// What to say if the step has left no file.
    pub fn absence(&self, view: &View) -> Result<Option<String>, Failure> {
        Ok(self
            .files(view)?
            .is_empty()
            .then(|| format!("no file matching {} has been written", quoted_list(&self.patterns))))
    }

    pub fn judge(&self, run: &Run, definition: Key, call: Call) -> Result<Verdict, Failure> {
        let files = hashes(call.view, self.files(call.view)?);
        let Some(first) = files.keys().next() else { return Ok(Verdict::Run) };
        let receipt = match run.toolbox.answers.get::<Receipt>(self.key())? {
            Lookup::Found(receipt) => receipt,
            _ if run.options.overwrite => return Ok(Verdict::Run),
            lookup => {
                if let Lookup::Damaged(message) = lookup {
                    call.emit(&Event::Warning { message: &message });
                }
                self.keep_receipt(run, call.view, definition, None, Value::Null);
                return Ok(Verdict::Keep(Value::Null, "adopted as written by hand"));
            }
        };
        let mut written = receipt.wrote.iter().flat_map(Hashes::keys);
        let is_current = receipt.definition == definition.to_string()
            && receipt.read == hashes(call.view, receipt.read.keys().cloned());
        let is_edited = receipt
            .wrote
            .as_ref()
            .is_none_or(|wrote| files.iter().any(|(path, hash)| wrote.get(path) != Some(hash)));
        let is_whole = written.all(|path| files.contains_key(path));
        Ok(match (is_current && is_whole, is_edited) {
            (true, false) if run.options.refresh => Verdict::Run,
            (true, _) => Verdict::Keep(receipt.output, "up to date"),
            (false, true) if !run.options.overwrite => {
                let finding = Finding::new(
                    Level::Warning,
                    "generates/stale",
                    "this was edited by hand, and what it was made from has changed",
                );
                call.report(vec![finding.at(first, None).hint("bring it up to date yourself; or `--overwrite` makes it anew, without your edits")]);
                Verdict::Keep(receipt.output, "kept, with hand edits")
            }
            (false, _) => Verdict::Run,
        })
    }

    /// For a step that has run. The view holds what is about to land.
    pub fn record(
        &self,
        run: &Run,
        view: &View,
        definition: Key,
        output: &Value,
    ) -> Result<(), Failure> {
        self.absence(view)?.map_or(Ok(()), Err)?;
        self.keep_receipt(
            run,
            view,
            definition,
            Some(hashes(view, self.files(view)?)),
            output.clone(),
        );
        Ok(())
    }

    fn keep_receipt(
        &self,
        run: &Run,
        view: &View,
        definition: Key,
        wrote: Option<Hashes>,
        output: Value,
    ) {
        let read =
            hashes(view, view.files_read().into_iter().filter(|path| !self.globs.matches(path)));
        let receipt = Receipt {
            receipt: self.name.clone(),
            definition: definition.to_string(),
            read,
            wrote,
            output,
        };
        let (answers, key) = (run.toolbox.answers.clone(), self.key());
        view.after_landing(move || {
            answers.prepare().and_then(|()| answers.put(key, receipt, Existing::Replace).map(drop))
        });
    }

    fn key(&self) -> Key {
        Key::of("receipt").then(&self.name)
    }
}

/// Of the text where there is one, so that a checkout with other line ends is no edit.
fn hashes(view: &View, paths: impl IntoIterator<Item = String>) -> Hashes {
    let hash = |path: &str| {
        let bytes = view.peek_bytes(path).ok()??;
        Some(
            encoding::decode(&bytes)
                .map_or_else(|_| blake3::hash(&bytes), |text| blake3::hash(text.as_bytes()))
                .to_string(),
        )
    };
    paths.into_iter().map(|path| (path.clone(), hash(&path))).collect()
}
