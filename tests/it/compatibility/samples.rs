//! A sample of each later format, as the program wrote it. Each must open for good, so the fixtures
//! never change.

use serde_json::{Value, json};

use crate::support::{Project, repository};

fn sample(name: &str) -> Project {
    Project::copy_of(&repository().join("tests/fixtures/stored").join(name))
}

/// What belongs in `.specloom/` is kept in `state/`, as a copy leaves the former out.
fn sample_with_state(name: &str) -> Project {
    let project = sample(&format!("{name}/project"));
    for (path, bytes) in sample(&format!("{name}/state")).snapshot() {
        if path != "specloom.yaml" {
            project.write(&format!(".specloom/{path}"), bytes);
        }
    }
    project
}

fn check_links(project: &Project) -> Value {
    project.run("tools call trace.check").exits(0).json()
}

#[test]
fn a_link_file_keeps_its_verdicts_and_fingerprints() {
    let project = sample("links-1");
    let checked = check_links(&project);
    assert_eq!((&checked["links"], &checked["findings"]), (&json!(2), &json!([])));

    let before = project.snapshot();
    let rejection = json!({
        "spec": "loans",
        "requirement": "Loan period",
        "path": "src/loans.py",
        "name": "fee",
        "action": "reject",
    });
    project.call("trace.link", rejection).exits(0);
    assert_eq!(project.snapshot(), before);

    project.edit("tests/test_loans.py", "== 8", "== 9");
    assert_eq!(check_links(&project)["findings"][0]["rule"], "trace/test-changed");
}

#[test]
fn a_tracked_answer_replays_and_its_payment_says_who_paid_what() {
    let project = sample("tracked-1");
    let report = project.report("run days --frozen", 0);
    assert_eq!(report["outputs"]["answer"], "Seven days.");
    assert_eq!(report["usage"]["saved_tokens"], 127);

    project.edit("workflows/days.yaml", "a loan", "a hold");
    project.run("answers prune --yes").exits(0);
    assert!(!project.has("answers/31cea544e6d894267f6823a31723f1ff.json"));
    assert!(!project.has("answers/payments/31cea544e6d894267f6823a31723f1ff.55fbd0f6"));
}

#[test]
fn an_earlier_receipt_tells_a_generated_file_from_a_hand_edit() {
    for (found, left) in [("7 days", "14 days"), ("9 days", "9 days")] {
        let project = sample("earlier-receipts-1");
        project.edit("notice.md", "14 days", found);
        project.run("run notice").exits(0);
        assert_eq!(project.read("notice.md"), format!("A loan lasts {left}\n"));
    }
}

#[test]
fn a_guessed_base_is_still_called_a_guess() {
    let report = sample("bases-1/guessed").report("check", 1);
    let findings = report["findings"].as_array().unwrap();
    let stale: Vec<_> = findings.iter().filter(|one| one["rule"] == "audit/stale-base").collect();
    assert_eq!(stale.len(), 2);
    for finding in stale {
        let hint = finding["hint"].as_str().unwrap();
        assert!(hint.contains("guessed from what an earlier archive could tell"), "{hint}");
    }
}

#[test]
fn a_base_file_keeps_its_confirmations() {
    let project = sample("bases-1/confirmed");
    let before = project.snapshot();
    project.run("check").exits(0);
    project.run("tools call openspec.rebase change=kept").exits(0);
    assert_eq!(project.snapshot(), before);
}

/// The run was killed after it had replaced its file, and before it had recorded its step as done.
#[test]
fn a_journal_of_version_2_is_completed_with_its_records() {
    let project = sample_with_state("journal-2");
    let report = project.report("run pair --frozen", 0);
    assert_eq!(report["writes"], json!([]));
    assert_eq!(project.read("a.md"), "new\n");
    // A second run of the step would have recorded that it changed nothing.
    let record = project.read("answers/03d9aeac9b77a14b2c73612ac8e25066.json");
    assert!(record.contains("\"changed\": true"), "{record}");
    assert!(!project.has(".specloom/journal/landing.json"));
}

/// The key and the secret were made for this sample, and guard nothing.
#[test]
fn a_sealed_copy_is_restored_with_its_key() {
    let project = sample_with_state("sealed-1");
    project.run("runs undo 1").exits(0);
    assert_eq!(project.read("desk.ini"), "token = made-up-4f9a1c7e52b8\n");
}
