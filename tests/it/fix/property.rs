//! What holds for every fix, on the example project with its headings damaged at random.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

#[rustfmt::skip]
const DAMAGE: [(&str, &str); 14] = [
    ("## Purpose\n", ""), ("## Purpose", "## Summary"), ("## Requirements\n", ""),
    ("## Requirements", "## ADDED Requirements"), ("## ADDED Requirements", "## Requirements"),
    ("## ADDED", "## MODIFIED"), ("## MODIFIED", "## ADDED"), ("### Requirement:", "## Requirement:"),
    ("\n### Requirement:", "\n## Group\n\nAbout the group.\n\n### Requirement:"),
    ("\n### Requirement:", "\n### Aside\n\nWorth knowing.\n\n### Requirement:"),
    ("### Requirement: ", "### Requirement: X"), ("#### Scenario:", "### Scenario:"),
    ("#### Scenario:", "- Scenario:"), ("#### Scenario:", "#### Scenario: Now"),
];

fn documents(project: &Project) -> BTreeMap<String, String> {
    let files = project
        .snapshot()
        .into_iter()
        .filter(|(path, _)| path.ends_with("/spec.md") && !path.contains("/archive/"));
    files.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
}

fn errors(report: &Value) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for finding in
        report["findings"].as_array().unwrap().iter().filter(|one| one["level"] == "error")
    {
        *counts.entry(format!("{} {}", finding["rule"], finding["path"])).or_default() += 1;
    }
    counts
}

proptest! {
    #![proptest_config(slow_cases(24))]

    #[test]
    fn a_fix_keeps_prose_and_line_ends_adds_no_error_and_is_final(
        damage in proptest::collection::vec((any::<Index>(), select(&DAMAGE[..]), any::<Index>()), 1..8),
        is_windows: bool,
        flag in select(&["--fix", "--unsafe-fixes"][..]),
    ) {
        let project = Project::example();
        for (file, (old, new), place) in damage {
            let files: Vec<_> = documents(&project).into_iter().filter(|(_, text)| text.contains(old)).collect();
            let Some((path, text)) = files.get(file.index(files.len().max(1))) else { continue };
            let starts: Vec<usize> = text.match_indices(old).map(|(start, _)| start).collect();
            let start = *place.get(&starts);
            project.write(path, format!("{}{new}{}", &text[..start], &text[start + old.len()..]));
        }
        for (path, text) in documents(&project).iter().filter(|_| is_windows) {
            project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        }
        let check = |flag: &str| project.run(format!("check --format json {flag}").trim_end()).json();
        let (before, errors_before) = (documents(&project), errors(&check("")));
        let reported = errors(&check(flag));
        let (after, errors_after) = (documents(&project), errors(&check("")));

        prop_assert_eq!(&reported, &errors_after);
        for (place, count) in &errors_after {
            prop_assert!(errors_before.get(place) >= Some(count), "{} is new", place);
        }
        prop_assert_eq!(&check(flag)["writes"], &json!([]));
        for (path, text) in &before {
            let new = &after[path];
            prop_assert_eq!(new.starts_with('\u{feff}'), is_windows);
            prop_assert_eq!(new.matches("\r\n").count(), if is_windows { new.matches('\n').count() } else { 0 });
            for line in text.lines().filter(|line| !line.trim_start_matches('\u{feff}').starts_with('#')) {
                let words = line.trim_start_matches(['\u{feff}', '-', ' ']);
                prop_assert!(new.contains(words), "{} has lost {:?}", path, words);
            }
        }
    }
}
