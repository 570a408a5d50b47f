//! The rewrites of whole texts, on any text. `tests/it/fix` has them as users meet them.

use proptest::prelude::*;

use super::delta_sections::moved;
use super::headings::{Kind, repair};
use super::spec_sections::restructure;
use super::{three_way, with_purpose};
use crate::config::OpenSpecConfig;
use crate::openspec::parse::{Delta, Keywords, MarkdownFile, Operation};
use crate::openspec::tests::PIECES;
use crate::text::arbitrary::joined;

#[rustfmt::skip]
const MORE: [&str; 8] = [
    "\n**Scenario: T**\n", "\n- Scenario: U\n  - WHEN a\n", "\n- WHEN b\n- THEN c\n", "\n## Requirement: C\n",
    "\n### Notes\n", "\n## Other\n", "\n### Scenario: V\n", "\n# Title\n",
];

/// Noise, with a word of its own on a line after each part.
fn noisy() -> impl Strategy<Value = String> {
    let part = (joined(&PIECES, 0..4), joined(&MORE, 0..2));
    proptest::collection::vec(part, 0..8).prop_map(|parts| {
        let parts = parts.iter().enumerate();
        parts.map(|(index, (noise, more))| format!("{noise}{more}\nword{index}\n")).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]

    #[test]
    fn no_rewrite_loses_or_repeats_a_word(text in noisy()) {
        let config = OpenSpecConfig::default();
        let (page, words) = (MarkdownFile::verbatim(&text), Keywords(&config));
        let text = page.source.text.clone();
        let mut rewrites = vec![
            repair(&page, words, Kind::Spec),
            repair(&page, words, Kind::Delta),
            restructure(&page, words).0,
            with_purpose(&text, "Why.", words),
        ];
        let delta = Delta::parse("", page, words);
        if let Some(block) = delta.modified.first() {
            rewrites.push(moved(&delta, &[block], Some(Operation::Added), words));
        }
        for rewrite in rewrites {
            for word in text.lines().filter(|line| line.starts_with("word")) {
                prop_assert_eq!(rewrite.matches(word).count(), 1, "{} in {:?}", word, rewrite);
            }
        }
    }

    #[test]
    fn a_merge_with_no_edit_of_theirs_gives_ours(base in noisy(), ours in noisy(), other in noisy()) {
        let config = OpenSpecConfig::default();
        let [base, ours, other] = [base, ours, other].map(|text| MarkdownFile::verbatim(&text).source.text.clone());
        let _ = three_way::merge(&base, &other, &ours, Keywords(&config));
        let merged = three_way::merge(&base, &base, &ours, Keywords(&config)).unwrap();
        prop_assert_eq!(merged, crate::openspec::parse::trim_end(&ours));
    }
}
