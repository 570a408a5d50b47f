//! The links between requirements and code, and what is built on them.

mod batches;
mod links;
mod scopes;
mod syntax;
mod using;

use serde_json::Value;

use crate::support::Project;

const SPEC: &str = "openspec/specs/loans/spec.md";
const CODE: &str = "src/desk.py";
const TESTS: &str = "tests/test_desk.py";

/// A spec of two requirements, with code and tests for both and no tag, in one commit.
fn library() -> Project {
    let spec = "
        # Loans

        ## Purpose
        Members borrow tools for a fixed time, so that everyone gets a turn.

        ## Requirements

        ### Requirement: Loan period
        A loan SHALL be due seven days after it starts.

        #### Scenario: Due date
        - **WHEN** a loan starts
        - **THEN** it is due after seven days

        ### Requirement: Late fee
        A member SHALL pay a fee for each overdue day.

        #### Scenario: Overdue fee
        - **WHEN** a tool is three days overdue
        - **THEN** the fee is sixty cents
    ";
    let code = "
        def due_date(start):
            return start + 7


        def late_fee(overdue_days):
            return overdue_days * 20


        def banner():
            return 'hello'
    ";
    let tests = "
        def test_loan_is_due_after_seven_days():
            assert due_date(1) == 8


        def test_fee_for_overdue_days():
            assert late_fee(3) == 60
    ";
    let project = Project::new().file(SPEC, spec).file(CODE, code).file(TESTS, tests);
    project.config("permissions: { write: [src] }").committed()
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

fn record(front: &str) -> String {
    format!(
        "---\n{front}\n---\n# 1. Use httpx\n\n## Status\nAccepted\n\n## Decision\nWe use httpx.\n"
    )
}

const RECORD: &str = "docs/adr/0001-use-httpx.md";
