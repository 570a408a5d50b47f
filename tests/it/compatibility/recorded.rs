//! What release 0.1.0 recorded, against a test provider, for each bundled workflow that asks a model
//! and for a call of each reading tool. It must replay for good, so the fixture never changes.

use crate::support::{Project, Provider, Reply, repository};

use super::assert_keeps;

/// Each workflow with its inputs, and its exit status.
const RUNS: [(&[&str], i32); 7] = [
    (&["review"], 0),
    (&["decisions"], 1),
    (&["drift", "spec=loans"], 0),
    (&["everything"], 0),
    (&["ask", "question=How long is a loan?"], 0),
    (&["apply", "change=limit-power-tools", "test=sh test.sh"], 0),
    (PROPOSE, 0),
];
const PROPOSE: &[&str] = &["propose", "change=waive-fees", "idea=Waive late fees"];

fn part(name: &str) -> Project {
    Project::copy_of(&repository().join("tests/fixtures/stored/recorded-1").join(name))
}

fn add(project: &Project, name: &str, folder: &str) {
    for (path, bytes) in part(name).snapshot() {
        if path != "specloom.yaml" {
            project.write(&format!("{folder}{path}"), bytes);
        }
    }
}

/// The dates fix the commit's hash, which the git tools showed to the model.
fn recorded() -> Project {
    let date = "2026-01-05T12:00:00Z";
    let project = part("project").env("GIT_AUTHOR_DATE", date).env("GIT_COMMITTER_DATE", date);
    let project = project.committed().file(".specloom/.gitignore", "*\n");
    add(&project, "edits", "");
    add(&project, "answers", ".specloom/answers/");
    project
}

#[track_caller]
fn replay(project: &Project, words: &[&str], code: i32) -> serde_json::Value {
    let words = [&["run"], words, &["--frozen", "--format", "json"]].concat();
    project.run_words(&words).exits(code).json()
}

#[test]
fn every_conversation_replays() {
    let reports = part("reports");
    // The recorded `apply` ran its tests with `sh`.
    for (words, code) in RUNS.into_iter().filter(|(words, _)| cfg!(unix) || words[0] != "apply") {
        let mut then: serde_json::Value =
            serde_json::from_str(&reports.read(&format!("{}.json", words[0]))).unwrap();
        // These steps only held a value, which is now under `let`.
        if words[0] == "ask" {
            then["steps"].as_object_mut().unwrap().retain(|id, _| id != "summary" && id != "cited");
            // The passages are ranked anew, although the answer is to those of the earlier ranking.
            then["outputs"].as_object_mut().unwrap().remove("passages");
        }
        assert_keeps(&replay(&recorded(), words, code), &then, words[0]);
    }
}

#[test]
fn pruning_keeps_every_answer_until_its_question_is_gone() {
    let project = recorded();
    let all = project.answers();
    project.run("answers prune --yes").exits(0).prints("nothing to delete");
    for (words, _) in RUNS {
        project.run_words(&[&["answers", "prune", "--yes"], words].concat()).exits(0);
        assert_eq!(project.answers(), all, "{words:?}");
    }
    project.remove("workflows/everything.yaml");
    project.run("answers prune --yes").exits(0).prints("deleted 29 answers");
}

#[test]
fn an_earlier_edition_replays_only_when_frozen_and_is_pruned_once_it_is_replaced() {
    let project = recorded();
    let old = project.answers();
    project.run("run decisions --frozen").exits(1).says("an earlier edition").says("to move on");
    assert_ne!(project.report("run decisions --dry-run", 0)["usage"]["unanswered"], 0);

    let provider = Provider::new(|_| Reply::text(r#"{"findings": []}"#));
    let config = project.read("specloom.yaml");
    let address = regex::Regex::new(r"127\.0\.0\.1:\d+").unwrap();
    project.write("specloom.yaml", &*address.replace_all(&config, &provider.address));
    project.run("run decisions").exits(0);
    assert!(!project.run("run decisions --frozen").exits(0).stderr.contains("earlier edition"));
    project.run("answers prune --yes").exits(0).prints("from `decisions`");
    assert!(old.iter().any(|answer| !answer.exists()));
    project.run("run review --frozen").exits(0);
}

#[test]
fn drafts_with_its_receipts_are_up_to_date() {
    let project = recorded();
    add(&project, "drafts", "");
    add(&project, "receipts", ".specloom/answers/");
    let report = replay(&project, PROPOSE, 0);
    assert_eq!(report["usage"]["reused"], 0, "no conversation is even replayed");
    assert_eq!(report["writes"], serde_json::json!([]));

    // Were the receipts not found, the drafts would be adopted as written by hand, and kept.
    let other_idea = ["run", "propose", "change=waive-fees", "idea=Double late fees", "--frozen"];
    project.run_words(&other_idea).exits(3).says("no answer is recorded");
}

#[cfg(unix)]
#[test]
fn no_effect_that_it_recorded_is_sent_again() {
    let project = part("effects");
    let sent = project.read("effects.log");
    assert_eq!(replay(&project, &["notes"], 0)["outputs"]["answer"], "I sent it.");
    project.run("run notes").exits(0);
    project.run("run slow").exits(3).says("`--yes`");
    assert_eq!(project.read("effects.log"), sent);

    project.write("mended", "");
    project.run("run release").exits(0);
    assert_eq!(project.read("effects.log"), sent + "c\n");
}
