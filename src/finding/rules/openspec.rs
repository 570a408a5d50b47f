//! The rules of OpenSpec's own validation.

use super::samples::{DELTA, NEW_SPEC, TASKS};

super::rules! {
    UNREADABLE = "openspec/unreadable", Error {
        meaning: "A spec or a file of a change cannot be read, or is UTF-16.",
        reason: "Nothing in the file was checked.",
        example: "An editor saved `spec.md` as UTF-16.",
        fix: "Save the file as UTF-8, or mend what the message names.",
    }
    UNREAD_ROOT = "openspec/unread-root", Warning {
        meaning: "A folder could not be searched for roots, or `openspec.roots` in `specloom.yaml` \
            matches no root or leaves out the top one.",
        reason: "Specs may go unchecked.",
        example: "A package was moved, and `openspec.roots` still has its old path.",
        fix: "Make the folder readable, or correct `openspec.roots`.",
        see: "[Monorepos](openspec.md#monorepos)",
    }
    UNREAD_STORE = "openspec/unread-store", Warning {
        meaning: "The config names a store, which is another repository of specs.",
        reason: "Stores are not read, so this check says nothing of their specs.",
        example: "The specs are kept in the store `plans`.",
        files: ["openspec/config.yaml" => "store: plans\n"],
        fix: "Run the check with `-C` and the folder of the store's clone, and then turn this rule off.",
        see: "[Stores](openspec.md#stores)",
    }
    MISSING_PURPOSE = "openspec/missing-purpose", Error {
        meaning: "A spec has no Purpose.",
        reason: "Without a Purpose, OpenSpec reads nothing else of a spec.",
        example: "The spec starts with its requirements.",
        files: [
            NEW_SPEC => "## Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Add `## Purpose` with text under it.",
    }
    MISSING_REQUIREMENTS = "openspec/missing-requirements", Error {
        meaning: "A spec has no requirement.",
        reason: "Such a spec promises nothing.",
        example: "The section is empty.",
        files: [
            NEW_SPEC => "## Purpose\n\
                Members reserve tools, so that a tool is there when they come.\n\
                ## Requirements\n",
        ],
        fix: "Add a requirement under `## Requirements`, or delete the spec.",
    }
    MISSING_SCENARIO = "openspec/missing-scenario", Error {
        meaning: "A requirement has no scenario. In a spec, every heading under Requirements \
            counts as a requirement.",
        reason: "Nothing says how to check the requirement.",
        example: "The requirement has only its statement.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n",
        ],
        fix: "Add `#### Scenario: NAME` with text under it.",
    }
    EMPTY_REQUIREMENT = "openspec/empty-requirement", Error {
        meaning: "A requirement has no statement.",
        reason: "A header alone states nothing.",
        example: "The scenario follows the header directly.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\n#### Scenario: Expiry\n\
                - THEN it ends\n",
        ],
        fix: "Write the statement under the header.",
    }
    DUPLICATE_REQUIREMENT = "openspec/duplicate-requirement", Error {
        meaning: "Two requirements of a spec, or of one section of a delta, have the same name.",
        reason: "Changes find a requirement by its name.",
        example: "Both requirements are called Hold.",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n### Requirement: Hold\n\
                A hold SHALL be free.\n#### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Merge the two, or rename one.",
    }
    MISPLACED_REQUIREMENT = "openspec/misplaced-requirement", Error {
        meaning: "A spec has a requirement outside `## Requirements`.",
        reason: "The requirement is neither listed nor merged.",
        example: "The requirement is under Notes.",
        files: [
            NEW_SPEC => "## Purpose\n\
                Members reserve tools, so that a tool is there when they come.\n\
                ## Requirements\n## Notes\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Move the requirement into `## Requirements`.",
    }
    DELTA_IN_SPEC = "openspec/delta-in-spec", Error {
        meaning: "A spec has a delta's heading, such as `## ADDED Requirements`.",
        reason: "Such headings belong in a change. In a spec they hide what follows.",
        example: "A delta was pasted into the spec.",
        files: [
            NEW_SPEC => "## Purpose\n\
                Members reserve tools, so that a tool is there when they come.\n\
                ## Requirements\n## ADDED Requirements\n### Requirement: Hold\n\
                A hold SHALL last a day.\n#### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Move what is under the heading to `## Requirements`.",
    }
    PLACEHOLDER_PURPOSE = "openspec/placeholder-purpose", Warning {
        meaning: "A spec's Purpose is still TBD or TODO.",
        reason: "A reader cannot tell what the capability is for.",
        example: "The Purpose was never written.",
        files: [
            NEW_SPEC => "## Purpose\nTBD\n## Requirements\n### Requirement: Hold\n\
                A hold SHALL last a day.\n#### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Say what the capability is for.",
    }
    SHORT_PURPOSE = "openspec/short-purpose", Warning {
        meaning: "A spec's Purpose has fewer than 50 characters.",
        reason: "So few words rarely explain a capability.",
        example: "The Purpose only repeats the spec's name.",
        files: [
            NEW_SPEC => "## Purpose\nHolds.\n## Requirements\n### Requirement: Hold\n\
                A hold SHALL last a day.\n#### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Write a sentence or two.",
    }
    MISSING_KEYWORD = "openspec/missing-keyword", Warning {
        meaning: "A requirement says neither SHALL nor MUST.",
        reason: "It is unclear whether the text is binding.",
        example: "The statement says \"should\".",
        files: [
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold should last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Add SHALL or MUST in capitals, or set other keywords.",
        see: "[Other languages](openspec.md#other-languages)",
    }
    LONG_REQUIREMENT = "openspec/long-requirement", Note {
        meaning: "A requirement's statement has more than 500 characters.",
        reason: "So long a statement is often several requirements.",
        example: "One statement covers borrowing, renewing, returning and fees.",
        fix: "Split the requirement.",
    }
    NESTED_CHANGES = "openspec/nested-changes", Error {
        meaning: "A folder in `openspec/changes/` holds changes instead of being one.",
        reason: "OpenSpec does not see changes inside a grouping folder.",
        example: "The change is inside `spring/`.",
        files: [
            "openspec/changes/spring/extend/proposal.md" => "## Why\nLoans are too short.\n",
        ],
        fix: "Move each change directly into `openspec/changes/`.",
    }
    NO_DELTAS = "openspec/no-deltas", Error {
        meaning: "A change has no delta.",
        reason: "The change would alter no spec.",
        example: "The change has only a proposal.",
        files: ["openspec/changes/extend/proposal.md" => "## Why\nLoans are too short.\n"],
        fix: "Add a delta, or set `skip_specs: true` in the change's `.openspec.yaml`.",
    }
    EMPTY_DELTA = "openspec/empty-delta", Error {
        meaning: "A delta file has no delta section, or none of its sections names a \
            requirement.",
        reason: "Nothing in the file would be merged.",
        example: "The section holds only prose.",
        files: [DELTA => "## ADDED Requirements\nMembers can place holds.\n"],
        fix: "Use `## ADDED Requirements` and `### Requirement: NAME`.",
    }
    MISPLACED_DELTA = "openspec/misplaced-delta", Error {
        meaning: "A change has a delta that is not at `specs/CAPABILITY/spec.md`.",
        reason: "Only files at that path are merged.",
        example: "The capability's folder is missing.",
        files: [
            "openspec/changes/extend/specs/spec.md" => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Move the file to `specs/CAPABILITY/spec.md`.",
    }
    UNPAIRED_RENAME = "openspec/unpaired-rename", Error {
        meaning: "A rename lacks its FROM line or its TO line.",
        reason: "A rename needs both names.",
        example: "The new name is missing.",
        files: [DELTA => "## RENAMED Requirements\n- FROM: `### Requirement: Loan period`\n"],
        fix: "Write a FROM line, then a TO line.",
    }
    CONFLICTING_DELTAS = "openspec/conflicting-deltas", Error {
        meaning: "Two entries of a delta contradict each other about one requirement.",
        reason: "A merge cannot apply both.",
        example: "The requirement is both modified and removed.",
        files: [
            DELTA => "## MODIFIED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Due\n- THEN it ends\n\
                ## REMOVED Requirements\n### Requirement: Loan period\n",
        ],
        fix: "Keep one entry. After a rename, use the new name under MODIFIED.",
    }
    DROPPED_SCENARIO = "openspec/dropped-scenario", Error {
        meaning: "A MODIFIED requirement leaves out a scenario that the spec has.",
        reason: "MODIFIED replaces the whole requirement, so the scenario would be deleted.",
        example: "The spec's scenario Due is left out.",
        files: [
            DELTA => "## MODIFIED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Late\n- THEN it ends\n",
        ],
        fix: "Copy the scenario in from the spec.",
    }
    SKIP_SPECS = "openspec/skip-specs", Error {
        meaning: "`skip_specs` is set beside deltas, or in a file that is invalid.",
        reason: "It is unclear whether the change is meant to alter a spec.",
        example: "The change has a delta and says that it has none.",
        files: [
            "openspec/changes/extend/.openspec.yaml" => "schema: spec-driven\nskip_specs: true\n",
            DELTA => "## ADDED Requirements\n### Requirement: Hold\nA hold SHALL last a day.\n\
                #### Scenario: Expiry\n- THEN it ends\n",
        ],
        fix: "Remove the setting or the deltas, or mend the file.",
    }
    UNMERGED_REQUIREMENT = "openspec/unmerged-requirement", Warning {
        meaning: "A delta has a requirement outside every delta section.",
        reason: "A merge passes over the requirement.",
        example: "Hold is under Notes.",
        files: [
            DELTA => "## MODIFIED Requirements\n### Requirement: Loan period\n\
                A loan SHALL last two weeks.\n#### Scenario: Due\n- THEN it ends\n## Notes\n\
                ### Requirement: Hold\nA hold SHALL last a day.\n#### Scenario: Expiry\n\
                - THEN it ends\n",
        ],
        fix: "Move the requirement into a delta section.",
    }
    UNCOUNTED_TASKS = "openspec/uncounted-tasks", Warning {
        meaning: "A task list has no checkbox.",
        reason: "The list counts as no tasks, so the change looks finished.",
        example: "The task is a plain list item.",
        files: [TASKS => "## 1. Loans\n- Extend the period\n"],
        fix: "Write each task as `- [ ] 1.1 What to do`.",
    }
    TASK_NUMBER = "openspec/task-number", Warning {
        meaning: "A task's number is repeated, or is not that of its group.",
        reason: "Tasks are referred to by their numbers.",
        example: "Two tasks are numbered 1.1.",
        files: [
            TASKS => "## 1. Loans\n- [ ] 1.1 Extend the period\n- [ ] 1.1 Tell the members\n",
        ],
        fix: "Renumber the task.",
    }
}
