//! The rules for architecture decision records.

use super::samples::{FIRST_RECORD, SECOND_RECORD};

super::rules! {
    UNREADABLE = "adr/unreadable", Error {
        meaning: "A record, a folder of records or a pointer file cannot be read.",
        reason: "Nothing in it was checked.",
        example: "The permissions of `docs/adr/0001-use-sqlite.md` do not allow reading it.",
        fix: "Save the record as readable UTF-8 text, or mend what the message names.",
    }
    UNREAD_FOLDER = "adr/unread-folder", Warning {
        meaning: "Most documents in a folder of records are not taken for records, or an entry of \
            `adr.dirs` matches no folder.",
        reason: "Decisions that are not read are not checked, and no review is held to them.",
        example: "The records are plain text files.",
        files: ["docs/adr/0001-use-sqlite.txt" => "We use SQLite.\n"],
        fix: "Run with `--verbose` to see why each is passed over. Then number or convert them, or \
            describe them under `adr` in `specloom.yaml`.",
        see: "[What is found](adrs.md#what-is-found)",
    }
    PASSED_OVER = "adr/passed-over", Note {
        meaning: "A document in a folder of records is not taken for one, and is no index or template.",
        reason: "If it is a decision, it is not checked.",
        example: "The file has no number, no status and none of the usual sections.",
        files: ["docs/adr/use-sqlite.md" => "# Use SQLite\nIt is enough.\n"],
        fix: "If it is a decision, give it a number or a status.",
        see: "[What is found](adrs.md#what-is-found)",
    }
    CONFLICT_MARKER = "adr/conflict-marker", Error {
        meaning: "Git's conflict markers are left in a record, an index or a template.",
        reason: "A reader cannot tell which side of the conflict holds.",
        example: "A merge was committed with `<<<<<<< HEAD` and the rest of its conflict in the \
            index.",
        fix: "Resolve the conflict, and delete the markers. Indent those that are an example.",
        see: "[Conflict markers](openspec.md#conflict-markers)",
    }
    DUPLICATE_NUMBER = "adr/duplicate-number", Error {
        meaning: "Two records have the same prefix and number, in one folder or one sequence.",
        reason: "Every mention of that number is ambiguous.",
        example: "Two branches each added a first record.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n",
            "docs/adr/0001-use-redis.md" => "# 1. Use Redis\n",
        ],
        fix: "Renumber the later record, and the links to it.",
    }
    TITLE_NUMBER = "adr/title-number", Error {
        meaning: "The number in a record's title is not the number in its file name.",
        reason: "Readers will cite the wrong record.",
        example: "The record was copied from the first, and kept its number.",
        files: [SECOND_RECORD => "# 1. Use Postgres\n"],
        fix: "Correct the title.",
    }
    REJECTED_SUCCESSOR = "adr/rejected-successor", Warning {
        meaning: "A record is superseded only by records that were rejected.",
        reason: "No decision on the subject is in force, though nobody gave the first one up.",
        example: "The second record was turned down after the first had been marked.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n## Status\nSuperseded by [2](0002-use-postgres.md)\n",
            SECOND_RECORD => "# 2. Use Postgres\n## Status\nRejected\n",
        ],
        fix: "Set the older record's status back to accepted, or deprecate it.",
    }
    UNMARKED_PREDECESSOR = "adr/unmarked-predecessor", Note {
        meaning: "A record is in force, and so is an accepted one that supersedes it.",
        reason: "Reviews are held to both decisions.",
        example: "The second record was accepted by hand.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n## Status\nAccepted\n",
            SECOND_RECORD => "# 2. Use Postgres\n## Status\nAccepted\n\nSupersedes [1](0001-use-sqlite.md)\n",
        ],
        fix: "Mark the older record as superseded.",
    }
    MISSING_SUCCESSOR = "adr/missing-successor", Error {
        meaning: "A record is superseded by one that does not exist.",
        reason: "Nobody can find the decision that holds now.",
        example: "There is no record 9.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n## Status\nSuperseded by [9](0009-use-files.md)\n",
        ],
        fix: "Link to the record that replaces this one.",
    }
    SUPERSESSION_CYCLE = "adr/supersession-cycle", Error {
        meaning: "Records supersede one another.",
        reason: "None of them is left in force.",
        example: "Each record names the other as its successor.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n## Status\nSuperseded by [2](0002-use-postgres.md)\n",
            SECOND_RECORD => "# 2. Use Postgres\n## Status\nSuperseded by [1](0001-use-sqlite.md)\n",
        ],
        fix: "Write \"Superseded by\" in the older record and \"Supersedes\" in the newer.",
    }
    DEAD_LINK = "adr/dead-link", Warning {
        meaning: "A relative link leads to no file. A record gets one finding for all such links. \
            A target that is git-ignored, fenced or outside the project, or starts with `/` \
            or `@`, is not judged.",
        reason: "A reader cannot reach what the decision rests on.",
        example: "There is no `benchmark.md`.",
        files: [FIRST_RECORD => "# 1. Use SQLite\nSee [the benchmark](benchmark.md).\n"],
        fix: "Correct the path, or put `mailto:` before an email address.",
    }
    TEMPLATE_LEFTOVER = "adr/template-leftover", Warning {
        meaning: "A record still has its template's title, date, status list, prompt or \
            paragraphs, or is only a placeholder.",
        reason: "The record looks complete, and is not.",
        example: "The date was never filled in.",
        files: [FIRST_RECORD => "# 1. Use SQLite\nDate: YYYY-MM-DD\n"],
        fix: "Fill the text in, or delete it.",
    }
    UNINDEXED = "adr/unindexed", Warning {
        meaning: "A README or index that links to at least half of a folder's records leaves one \
            out.",
        reason: "Readers who go by the list will miss the decision.",
        example: "The third record is not listed.",
        files: [
            "docs/adr/README.md" => "- [Use SQLite](0001-use-sqlite.md)\n- [Use Postgres](0002-use-postgres.md)\n",
            FIRST_RECORD => "# 1. Use SQLite\n",
            SECOND_RECORD => "# 2. Use Postgres\n",
            "docs/adr/0003-use-redis.md" => "# 3. Use Redis\n",
        ],
        fix: "Add the record to the list.",
    }
    OUTDATED_INDEX = "adr/outdated-index", Warning {
        meaning: "The Status column of a README or index gives a record another status than the \
            record does.",
        reason: "Readers who go by the list will follow a decision that no longer holds, or miss one \
            that does.",
        example: "The record has been accepted since it was listed.",
        files: [
            "docs/adr/README.md" => "| Record | Status |\n|---|---|\n| [Use SQLite](0001-use-sqlite.md) | Proposed |\n",
            FIRST_RECORD => "# 1. Use SQLite\nStatus: Accepted\n",
        ],
        fix: "Correct the list, or the record.",
    }
    FRONT_MATTER = "adr/front-matter", Warning {
        meaning: "A record's front matter lacks its opening `---`, or is not YAML.",
        reason: "specloom still reads it, but other tools do not.",
        example: "The value has a colon and no quotes.",
        files: [FIRST_RECORD => "---\nstatus: accepted: for now\n---\n# 1. Use SQLite\n"],
        fix: "Add the opening line, or quote the value.",
    }
    MISSING_SUPERSEDES = "adr/missing-supersedes", Off {
        meaning: "A successor does not name the record that it replaces.",
        reason: "A reader of the newer record cannot find the earlier reasoning.",
        example: "Only the older record has the link.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n## Status\nSuperseded by [2](0002-use-postgres.md)\n",
            SECOND_RECORD => "# 2. Use Postgres\n## Status\nAccepted\n",
        ],
        fix: "Run `adr.set_status` with `by`.",
    }
    MISSING_STATUS = "adr/missing-status", Off {
        meaning: "A record has no status.",
        reason: "The record counts as in force.",
        example: "The record has only a title and a date.",
        files: [FIRST_RECORD => "# 1. Use SQLite\nDate: 2025-03-04\n"],
        fix: "Add a status.",
    }
    MISSING_DATE = "adr/missing-date", Off {
        meaning: "A record has no date.",
        reason: "A reader cannot tell how old the decision is.",
        example: "The record has only a title and a status.",
        files: [FIRST_RECORD => "# 1. Use SQLite\n## Status\nAccepted\n"],
        fix: "Add a date.",
    }
    NUMBERING_GAP = "adr/numbering-gap", Off {
        meaning: "A folder's records skip a number.",
        reason: "A record may have been lost.",
        example: "There is no record 2.",
        files: [
            FIRST_RECORD => "# 1. Use SQLite\n",
            "docs/adr/0003-use-redis.md" => "# 3. Use Redis\n",
        ],
        fix: "Restore the missing record, or renumber the later ones.",
    }
    FILE_NAME = "adr/file-name", Off {
        meaning: "A record's file name is not like `NNNN-some-words.md`.",
        reason: "Some tools find only such names.",
        example: "The name has one digit, and capitals.",
        files: ["docs/adr/1-Use-SQLite.md" => "# 1. Use SQLite\n"],
        fix: "Rename the file.",
    }
    FORBIDDEN = "adr/forbidden", Error {
        meaning: "A file has what a `forbid` rule of a decision in force rules out.",
        reason: "The code goes against a decision, with no record of why.",
        example: "The record rules out an import, and a file has it.",
        files: [
            FIRST_RECORD => "---\nforbid:\n  - { regex: import redis, message: SQLite is the only store }\n---\n# 1. Use SQLite\n",
            "src/desk.py" => "import redis\n",
        ],
        fix: "Follow the decision, or supersede it. If the rule has a `fix`, `--fix` applies it.",
        see: "[Scopes and rules](adrs.md#scopes-and-rules)",
    }
    EMPTY_SCOPE = "adr/empty-scope", Warning {
        meaning: "A glob in a decision's scope, or in one of its rules, matches no file. A key such as `applies-to`, which is not read, is reported too.",
        reason: "The code has probably moved, and the decision no longer reaches it.",
        example: "There is no such folder.",
        files: [FIRST_RECORD => "---\napplies_to: [src/storage]\n---\n# 1. Use SQLite\n"],
        fix: "Correct the glob, which starts at the project's root.",
    }
    INVALID_SCOPE = "adr/invalid-scope", Error {
        meaning: "A decision's scope, or one of its rules, cannot be used.",
        reason: "The rule is not enforced, and code that breaks it would pass.",
        example: "The rule says neither `regex` nor `pattern`.",
        files: [FIRST_RECORD => "---\nforbid: [{ message: no Redis }]\n---\n# 1. Use SQLite\n"],
        fix: "Do what the message says.",
    }
    MISSING_SECTION = "adr/missing-section", Off {
        meaning: "A record lacks a Context, Decision or Consequences heading.",
        reason: "A reader cannot tell what was decided, why, or at what cost.",
        example: "The record has only its decision.",
        files: [FIRST_RECORD => "# 1. Use SQLite\n## Decision\nWe use SQLite.\n"],
        fix: "Add the section.",
    }
    UNKNOWN_STATUS = "adr/unknown-status", Off {
        meaning: "A record's status is not a known one.",
        reason: "The status reads as `other`, and the record counts as in force.",
        example: "The status is a remark.",
        files: [FIRST_RECORD => "# 1. Use SQLite\n## Status\nAsk Sam\n"],
        fix: "Start the status with proposed, accepted, rejected, deprecated or superseded.",
    }
    DATE_FORMAT = "adr/date-format", Off {
        meaning: "A record's date is not written as YYYY-MM-DD.",
        reason: "The date can be misread.",
        example: "This may be in March or in April.",
        files: [FIRST_RECORD => "# 1. Use SQLite\nDate: 04/03/2025\n"],
        fix: "Write the date as YYYY-MM-DD.",
    }
    MISSING_TITLE = "adr/missing-title", Off {
        meaning: "A record has no top-level heading.",
        reason: "Lists may have only the file's name to show.",
        example: "The record starts with a section.",
        files: [FIRST_RECORD => "## Status\nAccepted\n"],
        fix: "Start the record with `# ` and its title.",
    }
}
