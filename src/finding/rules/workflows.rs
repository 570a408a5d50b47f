//! The rules of the bundled workflows, which name them in their YAML.

super::rules! {
    CHECK_NOTHING_FOUND = "check/nothing-found", Warning {
        meaning: "`check` found no specs, changes or decision records.",
        reason: "Nothing was checked, which is easy to mistake for a pass.",
        example: "A CI job runs in the wrong folder.",
        fix: "Name the project with `-C DIR`, and see that git does not ignore its files.",
    }
    ARCHIVE_ALL_REFUSED = "archive-all/refused", Warning {
        meaning: "`archive-all` could not archive a change whose tasks are all done.",
        reason: "Until it is archived, the specs do not say what the system now does.",
        example: "Two finished changes edit the same words, and one has been archived.",
        fix: "Do what the hint says, and run `archive-all` again.",
    }
    MEND_NO_PROPOSAL = "mend/no-proposal", Error {
        meaning: "The model gave `mend` no text for a file that passes the check.",
        reason: "The file's gaps are still there, and the diff leaves it out.",
        example: "The provider is down, or each scenario that the model wrote lacks its heading.",
        fix: "Read the step's warning, and then try again, try another model, or write the text yourself.",
    }
    ADR_RULES_NO_PROPOSAL = "adr-rules/no-proposal", Error {
        meaning: "`adr-rules` has no scope to propose for a record.",
        reason: "The diff leaves the record out, so it still governs every file and has no rule.",
        example: "The provider is down, or each glob that the model gave matches nothing. A record that is not in Markdown is only a warning.",
        fix: "Write the scope yourself, in the record's front matter or under `adr.scopes`.",
    }
    DECISIONS_OUT_OF_SCOPE = "decisions/out-of-scope", Note {
        meaning: "`decisions` left out the records whose scope has no changed file.",
        reason: "If a scope is too narrow, a file that breaks the decision is not compared with it.",
        example: "A record applies to `src/storage`, and only the web pages have changed.",
        fix: "Nothing, unless the record should govern one of the files. Then widen its `applies_to`.",
    }
    REVIEW_AMBIGUOUS = "review/ambiguous", Warning {
        meaning: "A model found a sentence that can be read in two ways.",
        reason: "Two careful readers would build different things from it.",
        example: "\"A loan SHALL last a week\" does not say whether closed days count.",
        fix: "Reword the sentence so that only one of the message's readings is left.",
    }
    REVIEW_UNTESTABLE = "review/untestable", Warning {
        meaning: "A model found a scenario whose outcome cannot be observed, or does not follow \
            from its requirement.",
        reason: "No test can show that the scenario holds.",
        example: "\"THEN the member is satisfied\".",
        fix: "State an outcome that a test can observe.",
    }
    REVIEW_CONFLICT = "review/conflict", Error {
        meaning: "A model found two statements, in one document or in two, that cannot both \
            hold.",
        reason: "No implementation can meet both.",
        example: "One spec allows three loans at a time, and another five.",
        fix: "Decide which statement holds, and change the other.",
    }
    REVIEW_AGAINST_DECISION = "review/against-decision", Error {
        meaning: "A model found that a spec or a change goes against a decision in force.",
        reason: "The decision would be overturned without a record of why.",
        example: "A design adds Redis, and an accepted record says that SQLite is the only \
            store.",
        fix: "Follow the decision, or supersede it with a new record.",
    }
    DRIFT_CONTRADICTED = "drift/contradicted", Error {
        meaning: "A model read code that does otherwise than a requirement says.",
        reason: "Either the code or the spec is wrong.",
        example: "The spec says that a loan lasts 7 days, and the code has `LOAN_DAYS = 14`.",
        fix: "Correct the code, or change the requirement.",
    }
    DRIFT_UNIMPLEMENTED = "drift/unimplemented", Warning {
        meaning: "A model searched for the code that meets a requirement, and found none.",
        reason: "The spec may promise what the product does not do.",
        example: "The spec requires reminders, and no code sends any.",
        fix: "Implement the requirement, or remove it.",
    }
    DRIFT_UNTESTED = "drift/untested", Note {
        meaning: "A model found the code for a requirement, but no test for one of its \
            scenarios.",
        reason: "The behaviour can break unnoticed.",
        example: "The code charges a late fee, and no test returns a tool late.",
        fix: "Add a test for the scenario.",
    }
    DRIFT_UNKNOWN = "drift/unknown", Warning {
        meaning: "A model ran out of tool calls before it could judge a requirement.",
        reason: "The requirement was not checked.",
        example: "The requirement's words match hundreds of files.",
        fix: "Check the requirement yourself, or copy the workflow and raise its \
            `max_tool_calls`.",
    }
    DECISIONS_BROKEN = "decisions/broken", Error {
        meaning: "A model found that a diff does what a decision in force rules out, or removes \
            what one requires.",
        reason: "The code and the recorded decision would disagree.",
        example: "A diff adds a Redis client, and an accepted record says that SQLite is the only \
            store.",
        fix: "Follow the decision, or supersede it with a new record.",
    }
    DECISIONS_NONE_IN_FORCE = "decisions/none-in-force", Warning {
        meaning: "`decisions` found no decision in force.",
        reason: "Nothing was checked, which is easy to mistake for a pass.",
        example: "The project has no decision records yet.",
        fix: "Record a decision, or stop running the workflow.",
    }
    DECISIONS_NO_DIFF = "decisions/no-diff", Warning {
        meaning: "`decisions` found no changed file.",
        reason: "Nothing was checked, which is easy to mistake for a pass.",
        example: "The work is already committed, and neither `--since` nor `--staged` was given.",
        fix: "Pass `--since BRANCH` to check what has been committed on this branch.",
    }
    DECISIONS_NOT_TEXT = "decisions/not-text", Note {
        meaning: "Some changed files are not text.",
        reason: "Those files were not compared with the decisions.",
        example: "A commit replaces `logo.png`.",
        fix: "Review the files yourself, or leave them out with `exclude=`.",
    }
    ASK_CITATION = "ask/citation", Warning {
        meaning: "An answer cites a file or a line that does not exist.",
        reason: "The model may have made up the claim too.",
        example: "The answer cites line 90 of a spec that has 12 lines.",
        fix: "Check the claim in the files, or ask again.",
    }
}
