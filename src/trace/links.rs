//! The file in which a spec's accepted and rejected links are kept. It has a link on each line, in
//! sorted order, so that git can merge it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Kind;
use crate::openspec::{Error, Root};
use crate::storage::versioned::{self, Unreadable};
use crate::text::merge::Versions;
use crate::workspace::{View, path};

const VERSION: u64 = 1;
const ENDING: &str = ".jsonl";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted,
    Rejected,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub requirement: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    pub kind: Kind,
    pub path: String,
    pub name: String,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_model: bool,
    /// The fingerprints of the subject and of the unit, when the verdict was given.
    pub text: String,
    pub code: String,
}

pub fn folder_of(root: &Root) -> String {
    path::join(&root.folder, "links")
}

pub fn file_of(root: &Root, spec: &str) -> String {
    format!("{}/{spec}{ENDING}", folder_of(root))
}

pub fn is_link_file(file: &str) -> bool {
    file.ends_with(ENDING) && format!("/{file}").contains("/openspec/links/")
}

/// Each link with its line. A file that is absent has none.
pub fn read(view: &View, file: &str) -> Result<Vec<(usize, Link)>, Error> {
    let Some(text) = view.peek_optional(file)? else { return Ok(Vec::new()) };
    Ok(parse(&text).map_err(|(line, why)| format!("{file}:{line}: {why}"))?)
}

fn parse(text: &str) -> Result<Vec<(usize, Link)>, (usize, String)> {
    let mut links = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        if line.starts_with("<<<<<<<") {
            return Err((
                number,
                "git's conflict markers are in it; `specloom check --fix` merges the two sides"
                    .into(),
            ));
        }
        let damaged = |error| {
            (number, format!("this is no link ({error}); delete the line, or restore the file"))
        };
        match versioned::parse::<serde_json::Value>(line.as_bytes(), VERSION) {
            Ok(header) if header.get("version").is_some() => {}
            Ok(link) => links.push((number, serde_json::from_value(link).map_err(damaged)?)),
            Err(Unreadable::Newer) => {
                return Err((number, "it is from a newer specloom; upgrade to read it".into()));
            }
            Err(Unreadable::Damaged(error)) => return Err(damaged(error)),
        }
    }
    Ok(links)
}

pub fn to_text(links: BTreeSet<Link>) -> String {
    let lines = links.iter().map(|link| format!("{}\n", serde_json::json!(link)));
    format!("{{\"version\":{VERSION}}}\n{}", String::from_iter(lines))
}

/// Keeps what either side has added, and drops what either has dropped. None if a side is unreadable.
pub fn merge_link_files(texts: Versions<&str>) -> Option<String> {
    let sets = texts
        .map(|text| Some(BTreeSet::from_iter(parse(text).ok()?.into_iter().map(|(_, link)| link))));
    let Versions { base, ours, theirs } = sets.transpose()?;
    let is_kept =
        |link: &&Link| !base.contains(link) || ours.contains(link) && theirs.contains(link);
    Some(to_text(ours.union(&theirs).filter(is_kept).cloned().collect()))
}
