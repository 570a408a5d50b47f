//! The rules that the steps of any workflow can report.

use super::samples::WORKFLOW;

super::rules! {
    FS_NO_MATCH = "fs/no-match", Note {
        meaning: "A tool's `glob` matches no file.",
        reason: "The step had nothing to work on, which is easy to mistake for a pass.",
        example: "The folder's name is misspelt.",
        files: [
            WORKFLOW => "steps:\n  specs: { tool: fs.discover, with: { glob: 'openspec/spces/**' } }\n",
        ],
        fix: "Correct the glob, or turn the rule off if no match is expected.",
    }
    FS_NOT_SEARCHED = "fs/not-searched", Warning {
        meaning: "A search left a file out. It is only a note for a file that can be read, but \
            is over the size limit of a search.",
        reason: "A match in that file would be missed.",
        example: "The permissions of a file that `fs.search` selects do not allow reading it.",
        fix: "Make the file readable, or leave it out with the tool's `exclude`.",
    }
    TEMPLATE_CUT = "template/cut", Warning {
        meaning: "The `fit` filter cut a text short.",
        reason: "Whatever reads the result, often a model, does not see the rest.",
        example: "The spec is longer than 20 tokens.",
        files: [
            WORKFLOW => "steps:\n  start:\n    tool: core.value\n    with: { value: \"{{ 'openspec/specs/loans/spec.md' | read | fit(20) }}\" }\n",
        ],
        fix: "Allow more tokens, or use `chunks`, which splits a long text and loses \
            nothing.",
    }
    GENERATES_STALE = "generates/stale", Warning {
        meaning: "A generated file was edited by hand, and its step would otherwise run again.",
        reason: "The edit is kept, so the step's files may be out of date.",
        example: "You edit a drafted `design.md`, and then change the proposal that it was \
            drafted from.",
        fix: "Bring the file up to date yourself, or pass `--overwrite` to generate it again \
            without your edits.",
        see: "[Doing work once](workflows.md#doing-work-once)",
    }
    CORE_REPORT = "core/report", Error {
        meaning: "A workflow reported a finding with `core.report`, and named no rule.",
        reason: "The workflow's author chose to report it; the message says why.",
        example: "The finding has only a message.",
        files: [
            WORKFLOW => "steps:\n  owner: { tool: core.report, with: { findings: [{ message: no owner is named }] } }\n",
        ],
        fix: "Do what the message says. Give the finding a `rule` so that it can have a level \
            of its own.",
    }
    MODEL_FINDING = "model/finding", Warning {
        meaning: "A model reported a finding, and named no rule. The model chooses the level.",
        reason: "The model judged it to be a problem; the message says why.",
        example: "A step with `output: findings` has a prompt that names no rules.",
        fix: "Check the finding, and act on it if it is right. Name rules in the prompt so \
            that each can have a level of its own.",
    }
}
