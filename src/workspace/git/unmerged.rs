//! The files that a merge, a rebase or a stash has left in conflict.

use std::collections::BTreeMap;
use std::path::Path;

use super::history::ObjectReader;
use super::{line, prefix, text};
use crate::text::merge::Versions;
use crate::workspace::path;

/// A file that both sides have added or edited.
pub struct Unmerged {
    pub path: String,
    /// The blobs in git's index. The base is empty for a file that both have added.
    blobs: Versions<String>,
}

pub fn unmerged(root: &Path) -> Result<Vec<Unmerged>, String> {
    let listed = text(root, &["ls-files", "--unmerged", "-z"])?;
    let mut stages: BTreeMap<&str, [&str; 3]> = BTreeMap::new();
    for (head, path) in listed.split_terminator('\0').filter_map(|row| row.split_once('\t')) {
        if let ["100644" | "100755", blob, stage] = head.split(' ').collect::<Vec<_>>()[..]
            && let Some(index) = ["1", "2", "3"].iter().position(|known| *known == stage)
        {
            stages.entry(path).or_default()[index] = blob;
        }
    }
    stages.retain(|_, [_, ours, theirs]| !ours.is_empty() && !theirs.is_empty());
    let files = stages.into_iter().map(|(path, [base, ours, theirs])| Unmerged {
        path: path.to_owned(),
        blobs: Versions { base, ours, theirs }.map(str::to_owned),
    });
    Ok(files.collect())
}

impl Unmerged {
    pub fn versions(&self, root: &Path) -> Result<Versions<Vec<u8>>, String> {
        let mut objects = ObjectReader::new(root);
        let from_top = path::join(&prefix(root), &self.path);
        let [base, ours, theirs] = self.blobs.each_ref().into_array().map(|blob| match &**blob {
            "" => Ok(Vec::new()),
            blob => objects.read(blob, &from_top).map_err(|cause| cause.to_string()),
        });
        Ok(Versions { base: base?, ours: ours?, theirs: theirs? })
    }

    /// Whether the file on the disk is known to be as git wrote it. Git before 2.38 does not say.
    pub fn is_untouched(&self, root: &Path) -> bool {
        let written =
            line(root, &["rev-parse", "--verify", &format!("AUTO_MERGE:./{}", self.path)]);
        written.is_ok() && written == line(root, &["hash-object", "--", &self.path])
    }
}
