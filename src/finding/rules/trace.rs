//! The rules of `trace.check`.

super::rules! {
    GONE = "trace/gone", Warning {
        meaning: "One end of an accepted or tagged link is gone.",
        reason: "A requirement has lost its code or its test, or code is left of one that was removed.",
        example: "A linked test was deleted, or was renamed and rewritten at once.",
        fix: "Link what has replaced it, and delete the old link's line.",
    }
    REQUIREMENT_CHANGED = "trace/requirement-changed", Warning {
        meaning: "A requirement or a scenario has changed, and none of its tests has.",
        reason: "The tests still check what the spec used to say.",
        example: "A loan now lasts two weeks, and its test expects seven days.",
        fix: "Bring a test into line. If they still agree, accept the link again.",
    }
    TEST_CHANGED = "trace/test-changed", Warning {
        meaning: "A linked test has changed, and its requirement has not.",
        reason: "What the system does may have changed with no change to the spec.",
        example: "A test now expects fourteen days, and the spec still says a week.",
        fix: "Change the spec too. If they still agree, accept the link again.",
    }
    FAILED = "trace/failed", Error {
        meaning: "A test of a scenario failed in the JUnit report.",
        reason: "The system does not do what the scenario says.",
        example: "The test of the due date fails.",
        fix: "Mend the code, or change the scenario and its test.",
    }
    NEVER_RAN = "trace/never-ran", Warning {
        meaning: "A test of a scenario was skipped, is not in the JUnit report, or is newer than it.",
        reason: "Nothing shows that the scenario holds.",
        example: "The job runs only the unit tests, and the scenario's test needs a browser.",
        fix: "Run the test, and give its report too.",
    }
}
