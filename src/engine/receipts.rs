//! `generates`: a step that owns files runs only when they are missing or out of date, and never
//! over a person's edit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Run;
use super::once::Remembered;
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

#[derive(Clone, Serialize, Deserialize)]
struct Receipt {
    /// For people, as the file's name says nothing.
    receipt: String,
    /// The hash of the step with its templates rendered.
    definition: String,
    read: Hashes,
    /// None for files that a person wrote.
    wrote: Option<Hashes>,
    /// The files as they were when a person was told that they are stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stale: Option<Hashes>,
    #[serde(flatten)]
    result: Remembered,
}

pub struct Generated {
    name: String,
    patterns: Vec<String>,
    pub globs: Globs,
}

pub enum Verdict {
    Run,
    /// What to give in its place, and why.
    Keep(Remembered, &'static str),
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
    pub fn absence(&self, files: &[String]) -> Option<String> {
        files
            .is_empty()
            .then(|| format!("no file matching {} has been written", quoted_list(&self.patterns)))
    }

    pub fn judge(&self, run: &Run, definition: Key, call: Call) -> Result<Verdict, Failure> {
        let view = call.view;
        let files = hashes(view, self.files(view)?);
        if files.is_empty() {
            return Ok(Verdict::Run);
        }
        let mut receipt = match run.toolbox.answers.get::<Receipt>(self.key())? {
            Lookup::Found(receipt) => receipt,
            _ if run.options.overwrite => return Ok(Verdict::Run),
            lookup => {
                if let Lookup::Damaged(message) = lookup {
                    call.emit(&Event::Warning { message: &message });
                }
                self.store(run, view, self.receipt(view, definition, None, Remembered::default()));
                return Ok(Verdict::Keep(Remembered::default(), "adopted as written by hand"));
            }
        };
        if receipt.stale.as_ref().is_some_and(|stale| *stale != files) && !run.options.overwrite {
            // Edited since the warning, so a person has brought them up to date.
            let read = hashes(view, receipt.read.into_keys());
            receipt = self.receipt(
                view,
                definition,
                None,
                Remembered { findings: Vec::new(), ..receipt.result },
            );
            receipt.read.extend(read);
            self.store(run, view, receipt.clone());
        }
        let is_edited = |path: &String| {
            let wrote = receipt.wrote.as_ref().and_then(|wrote| wrote.get(path));
            files.get(path).is_some_and(|hash| wrote != Some(hash))
        };
        let is_current = receipt.definition == definition.to_string()
            && receipt.read == hashes(view, receipt.read.keys().cloned());
        let missing = match &receipt.wrote {
            Some(wrote) => wrote.keys().find(|path| !files.contains_key(*path)).cloned(),
            None => self.globs.plain_paths().find(|path| !files.contains_key(path)),
        };
        let mut result = receipt.result.clone();
        result.findings.retain(|finding| !finding.path.as_ref().is_some_and(is_edited));
        let verdict =
            match (is_current && missing.is_none(), files.keys().find(|path| is_edited(path))) {
                (true, None) if run.options.refresh.is_some() => Verdict::Run,
                (true, _) => Verdict::Keep(result, "up to date"),
                (false, Some(edited)) if !run.options.overwrite => {
                    result.findings.push(stale(edited, missing));

                    Verdict::Keep(result, "kept, with hand edits")
                }
                (false, _) => Verdict::Run,
            };
        let stale = (!is_current).then_some(files);
        if matches!(verdict, Verdict::Keep(..)) && stale != receipt.stale {
            self.store(run, view, Receipt { stale, ..receipt });
        }
        Ok(verdict)
    }

    /// For a step that has run. The view holds what is about to land.
    pub fn record(
        &self,
        run: &Run,
        view: &View,
        definition: Key,
        result: &Remembered,
    ) -> Result<(), Failure> {
        let files = self.files(view)?;
        self.absence(&files).map_or(Ok(()), Err)?;
        let wrote = hashes(view, files);
        self.store(run, view, self.receipt(view, definition, Some(wrote), result.clone()));
        Ok(())
    }

    fn receipt(
        &self,
        view: &View,
        definition: Key,
        wrote: Option<Hashes>,
        result: Remembered,
    ) -> Receipt {
        let read =
            hashes(view, view.files_read().into_iter().filter(|path| !self.globs.matches(path)));
        Receipt {
            receipt: self.name.clone(),
            definition: definition.to_string(),
            read,
            wrote,
            stale: None,
            result,
        }
    }

    fn store(&self, run: &Run, view: &View, receipt: Receipt) {
        let (answers, key) = (run.toolbox.answers.clone(), self.key());
        view.after_landing(move || {
            answers.prepare().and_then(|()| answers.put(key, receipt, Existing::Replace).map(drop))
        });
    }

    fn key(&self) -> Key {
        Key::of("receipt").then(&self.name)
    }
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
    Finding::new(Level::Warning, "generates/stale", format!("this was edited by hand, {cause}"))
        .at(edited, None)
        .hint(format!("{remedy}; or `--overwrite` makes all anew, without your edits"))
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
