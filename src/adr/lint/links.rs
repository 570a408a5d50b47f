//! Checks a record for relative links that lead nowhere.

use crate::adr::links;
use crate::adr::record::Record;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::quoted_list;
use crate::workspace::{Error, View, path};

/// One finding for all of a record's dead links, as they tend to share a cause.
pub fn check(view: &View, record: &Record) -> Option<Finding> {
    let prose = links::without_code(&record.document.prose);
    let mut targets: Vec<_> = links::all(&prose).filter_map(|link| link.name("target")).collect();
    targets.sort_by_key(regex::Match::start);
    // `/x` may be a route of the site that records are published on, and `@x` names a person.
    targets.retain(|target| !target.as_str().starts_with(['/', '@']));
    targets.retain(|target| is_dead(view, &record.path, target.as_str()));
    let line = record.document.line_of(targets.first()?.start());
    let mut dead: Vec<String> =
        targets.iter().map(|target| links::file_of(target.as_str())).collect();
    dead.sort_unstable();
    dead.dedup();
    let message = match &dead[..] {
        [only] => format!("the link to `{only}` leads nowhere"),
        _ => format!("{} links lead nowhere: {}", dead.len(), quoted_list(&dead)),
    };
    let mut hints: Vec<&str> = dead.iter().map(|target| hint(target)).collect();
    hints.sort_unstable();
    hints.dedup();
    let finding = rules::DEAD_LINK.finding(message).at(&record.path, Some(line));
    Some(finding.about(&dead.join(",")).hint(hints.join("; ")))
}

/// True only if the file is known to be missing. A file that git ignores, or that the path policy
/// denies, may exist.
pub fn is_dead(view: &View, from: &str, target: &str) -> bool {
    if target.contains("{{") {
        return false;
    }
    let Some(file) = links::resolve(from, target) else {
        return false;
    };
    let is_missing = |path: &str| matches!(view.info(path), Ok(None) | Err(Error::BadLink(_)));
    // Site generators link to a page without its extension, or with `.html`.
    let page = format!("{}.md", file.strip_suffix(".html").unwrap_or(&file));
    // An ignore rule such as `build/` matches only a path below the folder.
    let is_ignored_folder =
        || matches!(view.info(&path::join(&file, "_")), Err(Error::Fenced { .. }));
    is_missing(&file) && !matches!(view.info(&page), Ok(Some(_))) && !is_ignored_folder()
}

fn hint(target: &str) -> &'static str {
    if target.starts_with("www.") {
        "put `https://` before a web address"
    } else if regex!(r"^[^/@]+@[A-Za-z][^/@]*$").is_match(target) {
        "put `mailto:` before an email address"
    } else {
        "correct the path, which starts at this file's folder, or remove the link"
    }
}
