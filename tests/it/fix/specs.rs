//! Fixes for a main spec.

use super::*;

#[test]
fn wrong_headings_are_corrected_and_nothing_else_changes() {
    let right = format!("{HEAD}{BOIL}\n{POUR}");
    for damage in [
        &[("## Requirements", "## ADDED Requirements")][..],
        &[("## Requirements", "## Requirments"), ("## Purpose", "## Purpse")],
        &[("## Requirements\n\n", "")],
        &[("## Requirements", "### Requirements")],
        &[("## Purpose", "## Overview")],
        &[("## Purpose\n", "")],
        &[("## Purpose\n", "**Purpose:** ")],
        &[("### Requirement:", "## Requirement:"), ("#### Scenario", "### Scenario")],
        &[("#### Scenario", "### Scenario")],
        &[("#### Scenario", "####Scenario")],
        &[
            ("#### Scenario: Hot", "**Scenario: Hot**"),
            ("#### Scenario: Tilted", "**Scenario**: Tilted"),
        ],
        &[("#### Scenario", "- Scenario"), ("- **", "  - **")],
        &[("### Requirement: Pour", "## MODIFIED Requirements\n\n### Requirement: Pour")],
        &[(POUR, &format!("{POUR}\n{BOIL}"))],
    ] {
        let broken = damage.iter().fold(right.clone(), |text, (old, new)| text.replace(old, new));
        assert_fixed(&Project::new().file(SPEC, &broken), "--fix", SPEC, &right);
    }
}

#[test]
fn what_stands_among_the_requirements_keeps_its_words() {
    let notes = "## Notes\nMind the steam.\n";
    let gone = "### Requirement: Whistle\n**Reason**: too loud\n";
    let untitled = POUR.replace("#### Scenario: Tilted\n", "");
    for (broken, right) in [
        (
            format!("{BOIL}\n## UI Requirements\n\n{POUR}"),
            format!("{BOIL}\n**UI Requirements**\n\n{POUR}"),
        ),
        (format!("{BOIL}\n### Spout\n\n{POUR}"), format!("{BOIL}\n**Spout**\n\n{POUR}")),
        (
            format!("{BOIL}\n{notes}\n## ADDED Requirements\n\n{POUR}"),
            format!("{BOIL}\n{POUR}\n{notes}"),
        ),
        (untitled, POUR.replace("Tilted", "Pour")),
        (
            format!("{BOIL}\n## REMOVED Requirements\n{gone}"),
            format!(
                "{BOIL}\n## REMOVED Requirements (history)\n**Requirement: Whistle**\n**Reason**: too loud\n"
            ),
        ),
    ] {
        let project = Project::new().file(SPEC, &format!("{HEAD}{broken}"));
        assert_fixed(&project, "--fix", SPEC, &format!("{HEAD}{right}"));
    }
}

#[test]
fn nothing_is_invented_hidden_or_put_into_force() {
    for rest in [
        "### Requirement: Hum\nIt SHALL hum.\n".to_owned(),
        "### Hum\nIt SHALL hum.\n".to_owned(),
        format!("## Future work\n\n{POUR}"),
        format!("## Notes\n<!--\n{POUR}-->\n"),
        BOIL.replace("100", "90"),
    ] {
        let project = Project::new().file(SPEC, &format!("{HEAD}{BOIL}\n{rest}"));
        assert_eq!(project.report("check --unsafe-fixes", 1)["writes"], json!([]), "{rest}");
    }
}

#[test]
fn an_unknown_heading_or_a_pasted_delta_makes_it_unsafe() {
    let newer = BOIL.replace("100", "90");
    let earlier = BOIL
        .replace("### Requirement: Boil", "## Earlier versions (history)\n\n**Requirement: Boil**");
    for (rest, right) in [
        (format!("## Nice to have\n\n{POUR}"), format!("{BOIL}\n**Nice to have**\n\n{POUR}")),
        (modified(&newer), format!("{newer}\n{earlier}")),
    ] {
        let project = Project::new().file(SPEC, &format!("{HEAD}{BOIL}\n{rest}"));
        assert_fixed(&project, "--unsafe-fixes", SPEC, &format!("{HEAD}{right}"));
    }
}

#[test]
fn a_restructured_spec_makes_no_entry_stale_and_an_absent_ignored_folder_is_no_obstacle() {
    let right = format!("{HEAD}{BOIL}");
    let project = Project::new()
        .file(SPEC, &right.replace("## Requirements", "## ADDED Requirements"))
        .file(".gitignore", "schemas\n");
    let project = project.file(&delta_of("c"), &modified(&BOIL.replace("100", "90"))).committed();
    assert_fixed(&project, "--fix", SPEC, &right);
}

#[test]
fn a_purpose_comes_from_the_change_that_made_the_spec() {
    let own = "The kettle heats water for tea, and keeps whoever uses it safe.";
    let made = "openspec/changes/archive/2025-01-02-add-kettle";
    let proposal = format!("### New Capabilities\n- `kettle`: {own}\n");
    let placeholder = "TBD - created by archiving change add-kettle. Update Purpose after archive.";
    for (flag, start, proposal, purpose) in [
        ("--fix", &*format!("## Purpose\n{own}\n\n"), "", own),
        ("--unsafe-fixes", "", &proposal, own),
        ("--unsafe-fixes", "", "", placeholder),
    ] {
        let project = Project::new()
            .file(SPEC, &format!("# Kettle\n\n{}", added(BOIL)))
            .file(&format!("{made}/proposal.md"), proposal)
            .file(&format!("{made}/specs/kettle/spec.md"), &format!("{start}{}", added(BOIL)));
        assert_fixed(&project, flag, SPEC, &(HEAD.replace(own, purpose) + BOIL));
    }
}

#[test]
fn the_projects_own_words_are_written() {
    let config = "openspec: { headings: { purpose: Zweck, requirements: Anforderungen } }";
    let right = HEAD.replace("Purpose", "Zweck").replace("Requirements", "Anforderungen") + BOIL;
    let broken = right.replace("## Zweck\n", "").replace("Anforderungen", "ADDED Requirements");
    assert_fixed(&Project::new().config(config).file(SPEC, &broken), "--fix", SPEC, &right);
}
