//! Checks a record for relative links that lead nowhere.

use crate::adr::links;
use crate::adr::markup::Link;
use crate::adr::record::Record;
use crate::finding::Finding;
use crate::finding::rules::adr as rules;
use crate::text::format::quoted_list;
use crate::workspace::{Error, View, path};

/// One finding for all of a record's dead links, as they tend to share a cause.
pub fn check(view: &View, record: &Record) -> Option<Finding> {
    let targets = dead_links(view, record);
    let line = record.document.line_of(targets.first()?.whole.start);
    let mut dead: Vec<String> = targets.iter().map(|link| links::file_of(&link.target)).collect();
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

pub fn dead_links<'a>(view: &View, record: &'a Record) -> Vec<&'a Link> {
    // `/x` may be a route of the site that records are published on, and `@x` names a person.
    let targets =
        record.document.targets.iter().filter(|link| !link.target.starts_with(['/', '@']));
    targets.filter(|link| is_dead(view, record, &link.target)).collect()
}

/// True only if the file is known to be missing. A file that git ignores, or that the path policy
/// denies, may exist.
pub fn is_dead(view: &View, from: &Record, target: &str) -> bool {
    let markup = from.dialect().markup;
    if target.contains("{{") || !markup.is_markdown() && target.contains(['{', '$']) {
        return false;
    }
    // Antora starts a page's name at the module's `pages` folder.
    let pages = from.path.split_once("/pages/").map(|(module, _)| format!("{module}/pages/_"));
    let mut starts =
        [from.path.as_str()].into_iter().chain(pages.as_deref().filter(|_| !markup.is_markdown()));
    starts.all(|start| {
        let Some(file) = links::resolve(start, target) else { return false };
        let is_missing = matches!(view.info(&file), Ok(None) | Err(Error::BadLink(_)));
        // Site generators link to a page without its extension, or with `.html`.
        let is_page = |ending: &str| {
            let page = format!("{}.{ending}", file.strip_suffix(".html").unwrap_or(&file));
            matches!(view.info(&page), Ok(Some(_)))
        };
        // An ignore rule such as `build/` matches only a path below the folder.
        let is_ignored_folder =
            || matches!(view.info(&path::join(&file, "_")), Err(Error::Fenced { .. }));
        is_missing && !is_page("md") && !is_page(markup.endings()[0]) && !is_ignored_folder()
    })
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
