//! The rules for what OpenSpec's own validation misses.

use super::samples::{DELTA, NEW_SPEC, TASKS};

super::rules! {
    STALE_BASE = "audit/stale-base", Error {
        meaning: "A requirement has changed in the spec since a change's entry for it was \
            written.",
        reason: "Archiving the change would undo the newer edit.",
        example: "Two changes modify Loan period, and one of them has been archived.",
        fix: "Run `check --fix`, which merges the newer text into the entry unless both edit the \
            same words. Otherwise take it in by hand. `openspec.rebase` merges nothing: it lets \
            the entry overwrite the newer text.",
        see: "[Two changes to one requirement](openspec.md#two-changes-to-one-requirement)",
    }
    MISSING_REQUIREMENT = "audit/missing-requirement", Error {
        meaning: "MODIFIED or RENAMED names a requirement that the spec lacks, or REMOVED \
            misspells one.",
        reason: "The merge has nothing to apply the entry to.",
        example: "The spec has no requirement Hold.",
        files: [
            DELTA => "## MODIFIED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Use the name that is suggested, or put a new requirement under ADDED.",
    }
    EXISTING_REQUIREMENT = "audit/existing-requirement", Error {
        meaning: "ADDED or a rename takes a name that the spec has, perhaps in another letter \
            case.",
        reason: "The spec would have two requirements with one name.",
        example: "The spec already has Loan period.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Due\n- THEN it ends\n",
        ],
        fix: "Use MODIFIED, or another name.",
    }
    LOST_SCENARIO = "audit/lost-scenario", Error {
        meaning: "The merge would delete a scenario. Where `check` reports \
            `openspec/dropped-scenario`, it leaves this out.",
        reason: "Behaviour would go from the spec without anyone having removed it.",
        example: "A change is archived whose MODIFIED block has one of the requirement's two \
            scenarios.",
        fix: "Copy the scenario into the MODIFIED block.",
    }
    LOST_SECTION = "audit/lost-section", Error {
        meaning: "A `#` or `###` section of the spec lies within the block of a requirement that \
            a change replaces or removes.",
        reason: "The section would be deleted with the requirement.",
        example: "`### Notes` follows Loan period in the spec, and a change modifies Loan \
            period.",
        fix: "Make it a `##` section below the requirements.",
    }
    STRAY_HEADING = "audit/stray-heading", Error {
        meaning: "A delta has a `###` heading that is not a requirement's.",
        reason: "In the spec, the heading would become a requirement with no scenario.",
        example: "Notes would be merged with Hold.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n### Notes\nAsk the desk.\n",
        ],
        fix: "Delete the heading, or make it bold text.",
    }
    LAST_REQUIREMENT = "audit/last-requirement", Error {
        meaning: "A change removes the last requirement of a spec.",
        reason: "The spec would be left with no requirement, and so be invalid.",
        example: "Loan period is the only requirement.",
        files: [DELTA => "## REMOVED Requirements\n### Requirement: Loan period\n"],
        fix: "Set `retire_capabilities: true` in `.openspec.yaml`, after moving any other \
            content out of the spec.",
    }
    INVALID_SPEC = "audit/invalid-spec", Error {
        meaning: "The merged spec would not pass validation.",
        reason: "Archiving would leave an invalid spec behind.",
        example: "A change is archived into a spec that has a requirement with no scenario.",
        fix: "Mend the spec.",
    }
    INVALID_CHANGE = "audit/invalid-change", Error {
        meaning: "A change does not pass validation. `check` reports the validation's own finding \
            instead.",
        reason: "An invalid change cannot be merged reliably, although the OpenSpec CLI archives \
            one with no deltas.",
        example: "A change is archived that has only a proposal.",
        fix: "Mend what the message names.",
    }
    UNCLOSED_FENCE = "audit/unclosed-fence", Error {
        meaning: "A code fence is never closed.",
        reason: "All that follows the fence is taken for code, and merged as such.",
        example: "The last block has no closing fence.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n~~~\nhold --days 1\n",
        ],
        fix: "Close the fence.",
    }
    COMMENTED_REQUIREMENT = "audit/commented-requirement", Error {
        meaning: "A requirement is inside an HTML comment.",
        reason: "OpenSpec does not know comments, so the requirement is still in force.",
        example: "Hold looks disabled, and is not.",
        files: [
            NEW_SPEC => "## Purpose\n\
                Members reserve tools, so that a tool is there when they come.\n\
                ## Requirements\n<!--\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n-->\n",
        ],
        fix: "Delete the requirement, or put it in a code fence.",
    }
    ENCODING = "audit/encoding", Error {
        meaning: "A spec or a delta has bytes that are not UTF-8.",
        reason: "A merge would garble those bytes.",
        example: "A spec with the word \"café\" was saved as Latin-1.",
        fix: "Save the file as UTF-8.",
    }
    CONFLICT_MARKER = "audit/conflict-marker", Error {
        meaning: "Git's conflict markers are left in a spec, a change, a schema or \
            `config.yaml`.",
        reason: "Both sides of the conflict are read as the file's text.",
        example: "A merge was committed with `<<<<<<< HEAD` and the rest of its conflict in a \
            spec.",
        fix: "Resolve the conflict, and delete the markers. Indent those that are an example.",
        see: "[Conflict markers](openspec.md#conflict-markers)",
    }
    UNMOVABLE = "audit/unmovable", Error {
        meaning: "The archive has a folder of the change's name or is locked, or the change holds \
            a link.",
        reason: "The change's folder cannot be moved into the archive.",
        example: "A second change called `extend` is archived on the same day as the first.",
        fix: "Rename the change, or remove what the message names.",
    }
    BROKEN_SCHEMA = "audit/broken-schema", Error {
        meaning: "A `schema.yaml` is invalid or lacks a template.",
        reason: "The OpenSpec CLI leaves such a schema out without saying so.",
        example: "The schema has no artifacts.",
        files: ["openspec/schemas/quick/schema.yaml" => "name: quick\n"],
        fix: "Mend what the message names.",
    }
    UNKNOWN_BASE = "audit/unknown-base", Warning {
        meaning: "Git cannot give the history that `audit/stale-base` needs.",
        reason: "Some entries were not checked, and may undo a newer edit.",
        example: "CI made a shallow clone, which lacks the commit that added a change.",
        fix: "Fetch the whole history, or mend what the message names. A baseline cannot hide it.",
        see: "[When git cannot answer](openspec.md#when-git-cannot-answer)",
    }
    UNMERGED_ARCHIVE = "audit/unmerged-archive", Warning {
        meaning: "The specs lack something that an archived change says, and no later archive \
            explains that.",
        reason: "The archive shows a decision that the specs do not, so its text is as good as lost.",
        example: "Two branches archive an edit of Loan period, and their merge takes one side.",
        fix: "Take the change back with `unarchive`, and archive it again. If the spec is \
            right, bring the archived entry into line.",
        see: "[What was archived reached the specs](branches.md#what-was-archived-reached-the-specs)",
    }
    UNREAD_FILE = "audit/unread-file", Warning {
        meaning: "A file looks like a spec or a delta, but is not read.",
        reason: "Its requirements are neither checked nor merged.",
        example: "The file is not called `spec.md`.",
        files: [
            "openspec/specs/holds.md" => "## Purpose\n\
                Members reserve tools, so that a tool is there when they come.\n\
                ## Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Rename or move the file, as the message says.",
        see: "[Files that are not read](openspec.md#files-that-are-not-read)",
    }
    OVERLAP = "audit/overlap", Warning {
        meaning: "Two changes touch one requirement.",
        reason: "The change that is archived second may undo the first.",
        example: "One change modifies Loan period, and another renames it.",
        files: [
            DELTA => "## MODIFIED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Due\n- THEN it ends\n",
            "openspec/changes/shorten/specs/loans/spec.md" => "## RENAMED Requirements\n- FROM: `### Requirement: Loan period`\n\
                - TO: `### Requirement: Term`\n",
        ],
        fix: "Archive one change, then take its text into the other. `check --fix` does that for \
            two MODIFIED entries, unless both edit the same words.",
    }
    ARCHIVE_ORDER = "audit/archive-order", Warning {
        meaning: "A change cannot be merged before another.",
        reason: "Archiving it first would fail.",
        example: "One change modifies the requirement that another adds.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
            "openspec/changes/shorten/specs/loans/spec.md" => "## MODIFIED Requirements\n### Requirement: Hold\n\
                A hold SHALL last an hour.\n#### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Archive the changes in the order given.",
    }
    ALREADY_REMOVED = "audit/already-removed", Warning {
        meaning: "REMOVED names nothing like any requirement of the spec.",
        reason: "The entry does nothing.",
        example: "The spec has no requirement Deposits.",
        files: [DELTA => "## REMOVED Requirements\n### Requirement: Deposits\n"],
        fix: "Delete the entry, or correct its name.",
    }
    PLACEHOLDER_PURPOSE = "audit/placeholder-purpose", Warning {
        meaning: "A delta for a new spec has no Purpose.",
        reason: "The new spec would get a placeholder, which strict validation rejects.",
        example: "There is no spec `holds` yet.",
        files: [
            "openspec/changes/extend/specs/holds/spec.md" => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Add `## Purpose` to the delta.",
    }
    EMPTY_ARTIFACT = "audit/empty-artifact", Warning {
        meaning: "An artifact is an empty file or an untouched template.",
        reason: "OpenSpec counts the artifact as done.",
        example: "The design has only headings.",
        files: ["openspec/changes/extend/design.md" => "## Context\n## Decisions\n"],
        fix: "Write the artifact, or delete the file.",
    }
    IGNORED_SETTING = "audit/ignored-setting", Warning {
        meaning: "Part of `config.yaml`, `.openspec.yaml` or a schema is malformed.",
        reason: "The setting has no effect.",
        example: "No schema has this name.",
        files: ["openspec/config.yaml" => "schema: spec-drivn\n"],
        fix: "Mend what the message names.",
    }
    EXAMPLE_TASK = "audit/example-task", Note {
        meaning: "A task list has a checkbox in a code fence or a comment.",
        reason: "OpenSpec counts that checkbox as a task.",
        example: "The task is commented out, and still counts.",
        files: [TASKS => "- [ ] 1.1 Extend the period\n<!--\n- [ ] 1.2 Tell the members\n-->\n"],
        fix: "Put `> ` before the checkbox.",
    }
    DIRECT_EDIT = "audit/direct-edit", Note {
        meaning: "A commit or a branch edits a spec's requirements, and no change says so.",
        reason: "The archive will not show why the requirements changed.",
        example: "A branch changes Loan period in the spec itself.",
        fix: "Make the edit through a change, unless it is only a correction.",
        see: "[What was archived reached the specs](branches.md#what-was-archived-reached-the-specs)",
    }
    FINISHED = "audit/finished", Note {
        meaning: "Every task of an active change is ticked.",
        reason: "The specs do not show the change until it is archived.",
        example: "The only task is done.",
        files: [
            TASKS => "- [x] 1.1 Extend the period\n",
            DELTA => "## MODIFIED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Due\n- THEN it ends\n",
        ],
        fix: "Archive the change.",
    }
}
