use proptest::prelude::*;

use super::*;
use crate::text::arbitrary::joined;

const BASE: &str = "The kettle SHALL stop at 100 degrees and beep twice. It MUST NOT boil dry.

- **WHEN** the water is hot
- **THEN** the light goes out
";

fn edited(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(BASE.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    })
}

#[test]
fn edits_of_different_words_are_both_kept() {
    for (theirs, ours) in [
        (("100", "95"), ("twice", "once")),
        (("100", "95"), ("degrees and beep", "degrees\nand beep")),
        ((" It MUST NOT boil dry.", ""), ("twice", "once")),
        (("hot\n", "hot\n- **AND** the lid is shut\n"), ("light", "lamp")),
        (("The kettle", "A lid is fitted. The kettle"), ("100", "95")),
        (("goes out", "goes out slowly"), ("the water is hot", "somebody lifts it")),
    ] {
        let both = edited(&[theirs, ours]);
        assert_eq!(merge(BASE, &edited(&[theirs]), &edited(&[ours])).as_ref(), Ok(&both));
    }
}

#[test]
fn steps_that_both_sides_add_are_all_kept_once() {
    let with = |steps: &str| format!("{BASE}{steps}");
    let (beeps, logs) = ("- **AND** it beeps three times\n", "- **AND** a line is logged\n");
    assert_eq!(merge(BASE, &with(beeps), &with(logs)), Ok(with(&format!("{beeps}{logs}"))));
    assert_eq!(merge(BASE, &with(beeps), &with(beeps)), Ok(with(beeps)));
    assert!(merge(BASE, &with(beeps), &with("- **AND** it beeps four times\n")).is_err());
}

#[test]
fn edits_of_the_same_words_clash() {
    for (theirs, ours) in [
        (("100", "95"), ("100", "90")),
        (("100", "212"), ("degrees", "kelvin")),
        ((" It MUST NOT boil dry.", ""), ("dry", "over")),
        (("It MUST NOT boil dry", "A fuse protects it"), ("dry", "over")),
    ] {
        let conflict = merge(BASE, &edited(&[theirs]), &edited(&[ours])).unwrap_err();
        assert!(conflict.base.contains(ours.0) && conflict.ours.contains(ours.1), "{conflict:?}");
        assert!(conflict.theirs.contains(theirs.1), "{conflict:?}");
    }
}

#[test]
fn an_edit_is_never_carried_to_a_sentence_that_only_looks_like_its_own() {
    let base = "It SHALL keep logs for 30 days.";
    let ours = "It SHALL keep passwords for 30 days. It SHALL keep logs for 90 days.";
    assert!(merge(base, "It SHALL keep logs for 30 days in plain text.", ours).is_err());
    assert!(merge("三十五秒", "四十五秒", "三十八秒").is_err());
}

#[test]
fn an_added_line_stays_with_what_it_goes_on_from() {
    for (base, new_part, more) in [
        ("It SHALL allow:\n- read", "\n\nIt SHALL deny:\n- wipe", "\n- export"),
        (
            "- WHEN it is right\n- THEN it loads",
            "\n- WHEN not\n- THEN an error shows",
            "\n- AND a session starts",
        ),
    ] {
        let merged = merge(base, &format!("{base}{new_part}"), &format!("{base}{more}"));
        assert_eq!(merged, Ok(format!("{base}{more}{new_part}")));
    }
    assert!(merge("1. boil", "1. boil\n2. beep", "1. boil\n2. log usage").is_err());
}

#[test]
fn indentation_counts_in_code() {
    let text =
        |degrees, indent| format!("It stops at {degrees}.\n```\na:\n  b: 1\n{indent}c: 2\n```");
    assert_eq!(merge(&text(100, ""), &text(100, "  "), &text(95, "")), Ok(text(95, "  ")));
}

#[test]
fn text_without_spaces_merges_by_the_character() {
    let merged =
        merge("水温达到一百度时响两声。", "水温达到九十度时响两声。", "水温达到一百度时响三声。");
    assert_eq!(merged.as_deref(), Ok("水温达到九十度时响三声。"));
}

#[test]
fn a_comparison_marks_only_the_words_that_differ() {
    let text = str::to_owned;
    assert_eq!(
        compare("It stops at 100 degrees.", "It stops\nat 95 degrees."),
        [
            Piece::Same(text("It stops\nat")),
            Piece::Removed(text(" 100")),
            Piece::Added(text(" 95")),
            Piece::Same(text(" degrees.")),
        ]
    );
}

#[test]
fn a_merge_keeps_every_word_that_either_side_added() {
    let text = || joined(&["a ", "b ", "c ", "D ", "E ", ". ", "\n- ", "\n"], 0..12);
    let splice = |base: &str, at: prop::sample::Index, cut: usize, new: &str| {
        let mut words: Vec<&str> = base.split_inclusive(' ').collect();
        let start = at.index(words.len() + 1);
        words.splice(start..words.len().min(start + cut), [new]);
        words.concat()
    };
    proptest!(ProptestConfig::with_cases(4_000), |(
        base in text(), at: [prop::sample::Index; 2], cut in [0..3usize, 0..3usize], more in [text(), text()]
    )| {
        let theirs = splice(&base, at[0], cut[0], &format!(" Theirs {}", more[0]));
        let ours = splice(&base, at[1], cut[1], &format!(" Ours {}", more[1]));
        if let Ok(merged) = merge(&base, &theirs, &ours) {
            let words = Text::new(&merged).words;
            prop_assert!(words.contains(&"Theirs") && words.contains(&"Ours"), "{merged:?}");
        }
        prop_assert_eq!(merge(&base, &base, &ours), Ok(ours.clone()));
        let merged = merge(&base, &theirs, &base).unwrap();
        prop_assert_eq!(Text::new(&merged).words, Text::new(&theirs).words);
    });
}
