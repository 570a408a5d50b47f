//! Reads JUnit XML, and finds the test that each of its cases reports on.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::terms::squashed;
use super::{Kind, Unit, Warn};
use crate::context::words;
use crate::workspace::{View, path};

/// In the order in which one case's result outweighs another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// For a scenario that has no stated link to a test.
    Unlinked,
    Passed,
    NeverRan,
    Failed,
}

/// The outcome of each test that a report has. A skipped test proves nothing, and neither does a
/// pass that is older than the test's file.
pub fn outcomes(
    view: &View,
    reports: &[String],
    units: &[Arc<Unit>],
    warn: Warn,
) -> Result<HashMap<usize, Outcome>, String> {
    let by_name = tests_by_name(units);
    let (mut outcomes, mut outdated) = (HashMap::new(), BTreeSet::new());
    for report in reports {
        let text = view.read_text(report)?;
        let document = roxmltree::Document::parse(&text)
            .map_err(|why| format!("`{report}` is not XML: {why}"))?;
        if !document.root_element().tag_name().name().starts_with("testsuite") {
            return Err(format!(
                "`{report}` is not a JUnit report, which starts with `testsuites` or `testsuite`"
            ));
        }
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let has = |names: &[&str]| {
                case.children().any(|child| names.contains(&child.tag_name().name()))
            };
            for index in tests_of(case, &by_name, units) {
                let file = &units[index].path;
                let outcome = if has(&["failure", "error"]) {
                    Outcome::Failed
                } else if has(&["skipped"]) {
                    Outcome::NeverRan
                } else if view
                    .modified(file)
                    .zip(view.modified(report))
                    .is_some_and(|(test, report)| test > report)
                {
                    outdated.insert((report, file));
                    Outcome::NeverRan
                } else {
                    Outcome::Passed
                };
                let known = outcomes.entry(index).or_insert(outcome);
                *known = outcome.max(*known);
            }
        }
    }
    for (report, file) in outdated {
        warn(format!("`{report}` is older than `{file}`, so its passes there do not count"));
    }
    Ok(outcomes)
}

/// The indexes of the tests, by each name that a report may give them.
pub(super) fn tests_by_name(units: &[Arc<Unit>]) -> HashMap<String, Vec<usize>> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.kind == Kind::Test) {
        // A title with `%s` or `${x}` is reported with values in their place.
        let fixed = regex!(r"%[a-z#]|\$").split(&unit.own_name).next().unwrap_or_default();
        let keys = BTreeSet::from([&*unit.own_name, &unit.name].map(squashed));
        keys.into_iter().for_each(|key| by_name.entry(key).or_default().push(index));
        if fixed.len() < unit.own_name.len() && !squashed(fixed).is_empty() {
            by_name.entry(format!("{}*", squashed(fixed))).or_default().push(index);
        }
    }
    by_name
}

/// Producers spell the file, the class and the name in their own ways, so the name finds the tests and
/// the rest chooses among them.
pub(super) fn tests_of(
    case: roxmltree::Node,
    by_name: &HashMap<String, Vec<usize>>,
    units: &[Arc<Unit>],
) -> Vec<usize> {
    let name = case.attribute("name").unwrap_or_default();
    let bare = regex!(r"^(\S+?)(?:\[.*\]|\(.*\).*)$").replace(name, "$1");
    let last = regex!(r" [>›] |::|\.").split(&bare).last().unwrap_or_default();
    let exact = [&*bare, last].into_iter().find_map(|key| by_name.get(&squashed(key)));
    let templated = || {
        let whole = squashed(last);
        let mut ends = (1..=whole.len()).rev().filter(|end| whole.is_char_boundary(*end));
        ends.find_map(|end| by_name.get(&format!("{}*", &whole[..end])))
    };
    let Some(namesakes) = exact.or_else(templated) else { return Vec::new() };
    let file = case.attribute("file").map(|file| path::split(file).1);
    let namesakes = namesakes
        .iter()
        .copied()
        .filter(|index| file.is_none_or(|file| path::split(&units[*index].path).1 == file));
    let suite = case.parent().and_then(|suite| suite.attribute("name"));
    let place = [case.attribute("classname"), case.attribute("file"), suite, Some(name)]
        .map(Option::unwrap_or_default);
    // Some producers repeat the title, or write a fixed word, where they know no class.
    let [class, file, ..] = place.map(squashed);
    let is_placed =
        !file.is_empty() || !(matches!(&*class, "" | "test") || squashed(name).ends_with(&class));
    let place = place.join(" ");
    let namesakes = namesakes.filter(|index| !is_placed || may_be_in(&units[*index], &place));
    let place = BTreeSet::from_iter(words::of_document(&place));
    let fit = |index: usize| {
        let own = BTreeSet::from_iter(words::of_document(&format!(
            "{} {}",
            units[index].path, units[index].name
        )));
        2 * own.intersection(&place).count() as isize - own.difference(&place).count() as isize
    };
    let scored: Vec<(isize, usize)> = namesakes.map(|index| (fit(index), index)).collect();
    let best = scored.iter().map(|(fit, _)| *fit).max();
    scored.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, index)| index).collect()
}

/// Whether a report's words for a case's place name the test's file, or what stands for that in its
/// language. A namesake in another class must not pass for it.
fn may_be_in(test: &Unit, place: &str) -> bool {
    let parts = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|part| !part.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let known = parts(place);
    let names =
        |text: &str| !text.is_empty() && parts(text).iter().all(|part| known.contains(part));
    let (folder, file) = path::split(&test.path);
    let (stem, ending) =
        (file.split('.').next().unwrap_or(file), file.rsplit('.').next().unwrap_or(file));
    let groups = test.name.strip_suffix(&test.own_name).unwrap_or_default();
    match ending {
        "py" => names(stem) && (groups.is_empty() || names(groups)),
        "go" => folder.is_empty() || names(path::split(folder).1),
        "rs" => names(stem) || ["lib", "main", "mod"].contains(&stem) && place.contains("::"),
        "java" | "kt" | "cs" | "swift" if !groups.is_empty() => names(groups),
        _ => names(stem) || names(groups),
    }
}
