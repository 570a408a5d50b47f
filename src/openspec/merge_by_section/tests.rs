use proptest::prelude::*;

use super::*;
use crate::text::arbitrary::joined;
use crate::text::markdown::conflict;

const HEAD: &str = "# Kettle\n\n## Purpose\nTea.\n\n## Requirements\n";
const BOIL: &str = "\n### Requirement: Boil\nIt SHALL stop at 100 degrees and beep twice.\n\n\
                    #### Scenario: Hot\n- **WHEN** the water is hot\n- **THEN** the light goes out\n";

fn requirement(name: &str) -> String {
    format!("\n### Requirement: {name}\nIt SHALL {name}.\n\n#### Scenario: {name}\n- done\n")
}

fn merged(base: &str, ours: &str, theirs: &str) -> Merged {
    merge(Versions { base, ours, theirs }, &Markers::default())
}

#[track_caller]
fn assert_merges(base: &str, ours: &str, theirs: &str, expected: &str) {
    assert_eq!(merged(base, ours, theirs), Merged::clean(expected));
    assert_eq!(merged(base, theirs, ours), Merged::clean(expected));
}

#[test]
fn additions_in_one_place_are_all_kept_in_one_order() {
    let base = format!("{HEAD}{BOIL}");
    let [pour, glow] = ["Pour", "Glow"].map(requirement);
    let (scenario, notes) = ("\n#### Scenario: Empty\n- it stays cold\n", "\n## Notes\nNone.\n");
    let with = |parts: &[&str]| base.clone() + &parts.concat();
    assert_merges(&base, &with(&[&pour]), &with(&[&glow]), &with(&[&glow, &pour]));
    assert_merges(&base, &with(&[&pour]), &with(&[scenario]), &with(&[scenario, &pour]));
    assert_merges(&base, &with(&[&pour]), &with(&[notes]), &with(&[&pour, notes]));
    assert_merges(&base, &with(&[&pour]), &with(&[&glow, &pour]), &with(&[&glow, &pour]));
    let ruled = format!("\n---\n{pour}");
    assert_merges(&base, &with(&[&ruled]), &with(&[scenario]), &with(&[scenario, &ruled]));
    let [ours, theirs] = [&pour, &glow].map(|one| format!("{HEAD}{one}"));
    assert_merges("", &ours, &theirs, &format!("{HEAD}{glow}{pour}"));
}

#[test]
fn a_rename_to_a_name_that_the_other_side_has_used_is_a_conflict() {
    let base = format!("{HEAD}{BOIL}{}", requirement("Lid"));
    let renamed = base.replace("Requirement: Lid", "Requirement: Cover");
    for other in [base.clone() + &requirement("Cover"), base.replace(": Boil", ": Cover")] {
        assert_ne!(merged(&base, &renamed, &other).conflicts, 0);
        assert_ne!(merged(&base, &other, &renamed).conflicts, 0);
    }
}

#[test]
fn of_two_purposes_for_a_new_spec_a_placeholder_gives_way() {
    let made_by = |id| HEAD.replace("Tea.", &PLACEHOLDER.join(id));
    assert_merges("", &made_by("x"), &made_by("y"), &made_by("x"));
    assert_merges("", &made_by("x"), HEAD, HEAD);
}

#[test]
fn entries_in_a_list_are_all_kept() {
    let rename =
        |name| format!("- FROM: `### Requirement: {name}`\n- TO: `### Requirement: {name}s`\n");
    let base = format!("## RENAMED Requirements\n{}", rename("A"));
    let [ours, theirs] = ["C", "B"].map(|name| base.clone() + &rename(name));
    assert_merges(&base, &ours, &theirs, &(theirs.clone() + &rename("C")));
}

#[test]
fn edits_follow_a_requirement_that_is_renamed_or_moved() {
    let pour = requirement("Pour");
    let base = format!("{HEAD}{BOIL}{pour}");
    let quieter = |text: &str| text.replace("twice", "once");
    for ours in [
        base.replace("100", "95"),
        base.replace("Boil", "Heat"),
        base.replace("Boil", "Heat").replace("100", "95"),
        base.replace("degrees and", "degrees\nand"),
        base.replace("## Requirements", "## All requirements"),
        format!("{HEAD}{pour}{BOIL}"),
        format!("{HEAD}{BOIL}"),
    ] {
        assert_merges(&base, &ours, &quieter(&base), &quieter(&ours));
    }
}

#[test]
fn markers_enclose_only_the_lines_that_clash() {
    let base = format!("{HEAD}{BOIL}");
    let ours = base.replace("is hot", "boils").replace("goes out", "blinks") + &requirement("Pour");
    let theirs = base.replace("goes out", "dims").replace("100", "95");
    let marked =
        Markers::default().around("- **THEN** the light blinks\n", "- **THEN** the light dims\n");
    let text = ours.replace("100", "95").replace("- **THEN** the light blinks\n", &marked);
    assert_eq!(merged(&base, &ours, &theirs), Merged { text, conflicts: 1 });
}

#[test]
fn a_removal_against_an_edit_and_two_texts_under_one_name_are_conflicts() {
    let (base, pour) = (format!("{HEAD}{BOIL}"), requirement("Pour"));
    let edited = base.replace("100", "95");
    let sides = conflict::sides(&merged(&base, HEAD, &edited).text).unwrap();
    assert_eq!([sides.ours.trim_end(), &sides.theirs], [HEAD.trim_end(), &edited]);

    let (ours, theirs) = (base.clone() + &pour, base.clone() + &pour.replace("SHALL", "MUST"));
    let marked = Markers::default().around("It SHALL Pour.\n", "It MUST Pour.\n");
    assert_eq!(merged(&base, &ours, &theirs).text, ours.replace("It SHALL Pour.\n", &marked));
}

#[test]
fn no_added_word_is_dropped_and_the_sides_may_be_swapped() {
    const PIECES: &[&str] = &[
        "\n## A\n",
        "\n## B\n",
        "\n### R\n",
        "\n### S\n",
        "\n#### T\n",
        "\n#### U\n",
        "\n",
        "\n---\n",
        "one ",
        "two ",
        "Three. ",
        "\n- four ",
        "\n```\n",
        "\n- FROM: x\n",
    ];
    let edits = || proptest::collection::vec((0..40_usize, 0..3_usize, joined(PIECES, 0..2)), 0..4);
    let edited = |base: &str, edits: &[(usize, usize, String)], mark: &str| {
        let mut parts: Vec<String> = base.split_inclusive([' ', '\n']).map(Into::into).collect();
        for (number, (at, length, piece)) in edits.iter().enumerate() {
            let at = (*at).min(parts.len());
            parts.splice(at..(at + length).min(parts.len()), [format!("{piece}{mark}{number} ")]);
        }
        parts.concat()
    };
    let cases = ProptestConfig::with_cases(4_000);
    proptest!(cases, |(base in joined(PIECES, 0..20), first in edits(), second in edits())| {
        let (ours, theirs) = (edited(&base, &first, "our"), edited(&base, &second, "their"));
        let result = merged(&base, &ours, &theirs);
        for word in regex!("(?:our|their)[0-9]").find_iter(&format!("{ours} {theirs}")) {
            prop_assert!(result.text.contains(word.as_str()), "{}", result.text);
        }
        let swapped = merged(&base, &theirs, &ours);
        prop_assert!(result.conflicts > 0 || swapped.conflicts > 0 || result == swapped, "{result:?}\n{swapped:?}");
    });
}
