//! Merges the files that git cannot: for the merge driver, and for `--fix` during a conflicted merge.

use std::convert::Infallible;
use std::pin::pin;

use super::attempt::Attempt;
use super::{Domain, Fixed, Run, baseline};
use crate::answers;
use crate::config::BASELINE_FILE;
use crate::event::{Event, Origin};
use crate::finding::Safety;
use crate::text::encoding;
use crate::text::format::count;
use crate::text::markdown::conflict::{self, Markers};
use crate::text::merge::{Merged, Versions};
use crate::tools::Failure;
use crate::workspace::git::{self, Unmerged};
use crate::workspace::{Transaction, path};

/// None for a file of another kind, or one that cannot be read as its kind.
pub fn merge_file(
    domain: &dyn Domain,
    file: &str,
    texts: Versions<&str>,
    markers: &Markers,
) -> Option<Merged> {
    match path::split(file).1 {
        BASELINE_FILE => baseline::merge(texts).map(Merged::clean),
        // Each side's record is valid by itself, and a mixture of their lines would not be.
        name if answers::is_record(name, texts.ours) => Some(Merged::clean(texts.ours)),
        _ => domain.merge(file, texts, markers),
    }
}

impl Run {
    /// Rewrites the files that git has left with conflict markers. The index is not touched.
    pub(super) async fn merge_conflicted_files(&self) -> Result<Vec<Fixed>, Failure> {
        let disk = &self.project.disk;
        if git::top(disk.repository()).is_none() {
            return Ok(Vec::new());
        }
        let origin = Origin::outermost("merge");
        let files = git::unmerged(disk.repository()).unwrap_or_else(|cause| {
            let message = format!("cannot tell whether a merge is in conflict: {cause}");
            self.emit(&origin, &Event::Warning { message: &message });
            Vec::new()
        });
        let attempt = Attempt::new(self, &origin, Transaction::outermost(&self.workspace));
        let (mut fixed, mut own_files) = (Vec::new(), Vec::new());
        for file in files {
            let Ok(Some(source)) = disk.source(&file.path) else { continue };
            let merged = self.merge_one(&file, &source.text)?;
            let Some(Merged { text, conflicts }) = merged.filter(|one| one.text != source.text)
            else {
                continue;
            };
            let name = path::split(&file.path).1;
            // The path policy keeps a transaction from the baseline and from records, so they are
            // written directly.
            if name == BASELINE_FILE || answers::is_record(name, &text) {
                own_files.push((file.path.clone(), text));
            } else {
                attempt.transaction.write_text(&file.path, &text)?;
            }
            let fix = match conflicts {
                0 => "merge both sides; `git add` it next".to_owned(),
                left => format!("merge both sides, but for {}", count(left, "true conflict")),
            };
            fixed.push(Fixed {
                rule: "git/conflict".to_owned(),
                path: Some(file.path),
                message: "git could not merge this file".to_owned(),
                fix,
                safety: Safety::Safe,
            });
        }
        if attempt.transaction.has_writes() {
            self.toolbox.set_may_write(true);
            attempt.settle(None, pin!(attempt.call(None, None).take_turn_to_write())).await?;
        }
        drop(attempt);
        for (file, text) in own_files.into_iter().filter(|_| !self.options.mode.is_preview()) {
            let Ok(_) = disk.update_source(&file, || Ok::<_, Infallible>(text))?;
        }
        Ok(fixed)
    }

    /// `now` is the file's text on the disk. With no markers in it, somebody has resolved it.
    fn merge_one(&self, file: &Unmerged, now: &str) -> Result<Option<Merged>, String> {
        if conflict::find(now).is_empty() {
            return Ok(None);
        }
        let root = self.project.disk.repository();
        let texts = file.versions(root)?.map(|bytes| encoding::decode(&bytes).ok());
        let Some(mut texts) = texts.transpose() else { return Ok(None) };
        let mut markers = Markers::default();
        match (conflict::sides(now), file.is_untouched(root)) {
            (Some(sides), true) => markers = sides.markers,
            // The sides on the disk hold whatever has been edited by hand since.
            (Some(sides), false) => {
                (texts.ours, texts.theirs, markers) = (sides.ours, sides.theirs, sides.markers);
            }
            (None, true) => {}
            (None, false) => return Ok(None),
        }
        let texts = texts.each_ref().map(String::as_str);
        Ok(merge_file(self.project.domain, &file.path, texts, &markers))
    }
}
