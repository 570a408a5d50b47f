//! `decisions` and `review` with many files.

use serde_json::json;

use super::*;
use crate::support::{Provider, Reply};

/// Objects to each file that imports `requests`.
fn strict() -> Provider {
    Provider::new(|asked| {
        let diffs =
            asked.prompt().split("<diff path=\"").filter(|diff| diff.contains("+import requests"));
        let findings = diffs.map(|diff| json!({"path": diff.split('"').next(), "quote": "import requests", "message": "no"}));
        Reply::text(json!({"findings": Vec::from_iter(findings)}))
    })
}

fn fifty_edits(provider: &Provider) -> Project {
    let project = library().file(RECORD, &record("owner: desk")).config(&provider.config());
    project.commit();
    for number in 0..50 {
        project.write(
            &format!("src/f{number}.py"),
            if number == 7 { "import requests\n" } else { "x = 1\n" },
        );
    }
    project
}

#[test]
fn fifty_edits_take_two_requests_and_one_more_edit_pays_for_itself_alone() {
    let provider = strict();
    let project = fifty_edits(&provider);
    assert_eq!(project.report("decisions --dry-run", 0)["usage"]["unanswered"], 2);
    let report = project.report("decisions", 1);
    assert_eq!(column(&report["findings"], "path"), ["src/f7.py"]);
    assert_eq!(
        (&report["usage"]["model_calls"], &report["usage"]["reused"]),
        (&json!(2), &json!(0))
    );
    assert_eq!(
        provider.take().iter().map(|asked| asked.prompt().matches("<diff ").count()).sum::<usize>(),
        50
    );

    project.write("src/f9.py", "import requests\n");
    assert_eq!(
        column(&project.report("decisions", 1)["findings"], "path"),
        ["src/f7.py", "src/f9.py"]
    );
    assert_eq!(
        Vec::from_iter(
            provider.take().iter().map(|asked| asked.prompt().matches("<diff ").count())
        ),
        [1]
    );
    project.run("answers prune --yes").exits(0);
    assert_eq!(project.report("decisions --frozen", 1)["usage"]["reused"], 50);
}

#[test]
fn a_finding_that_names_no_file_of_the_batch_is_never_lost() {
    let provider = Provider::new(|asked| {
        let findings =
            asked.prompt().contains("+import requests").then(|| json!({"message": "no"}));
        Reply::text(json!({"findings": Vec::from_iter(findings)}))
    });
    fifty_edits(&provider).run("decisions").exits(1).says("each is asked about alone");
}

#[test]
fn a_file_meets_only_the_records_in_its_scope_and_the_rest_are_named() {
    let provider = strict();
    let scoped = |number, folder| {
        record(&format!("applies_to: [{folder}]"))
            .replace("1. Use httpx", &format!("{number}. About {folder}"))
    };
    let project = library().config(&provider.config()).file(RECORD, &record("applies_to: [gone]"));
    let project = project
        .file("docs/adr/0002-a.md", &scoped(2, "src"))
        .file("docs/adr/0003-b.md", &scoped(3, "tests"));
    project.commit();
    let project = project.file("src/a.py", "x = 1").file("notes.txt", "x");
    project
        .run("decisions --verbose")
        .exits(0)
        .says("left out 1 of 3 decisions")
        .prints("docs/adr/0003-b.md");
    let mut met = Vec::new();
    for asked in provider.take() {
        let (system, prompt) = (asked.body.to_string(), asked.prompt().to_owned());
        let pairs = ["0001", "0002", "0003"]
            .into_iter()
            .flat_map(|record| ["src/a.py", "notes.txt"].map(|file| (record, file)));
        met.extend(pairs.filter(|(record, file)| {
            system.contains(&format!("docs/adr/{record}")) && prompt.contains(file)
        }));
    }
    met.sort();
    assert_eq!(met, [("0001", "notes.txt"), ("0001", "src/a.py"), ("0002", "src/a.py")]);
}

#[test]
fn review_compares_the_documents_with_the_decisions_together() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    let report = Project::example().config(&provider.config()).report("review", 0);
    let documents = report["outputs"]["documents"].as_u64().unwrap();
    assert_eq!(report["usage"]["model_calls"], documents + 1);
}
