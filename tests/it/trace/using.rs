//! `why`, `impact`, `drift` and `context.pack`.

use serde_json::json;

use super::*;
use crate::support::{Provider, Reply};

#[test]
fn why_goes_from_a_place_to_its_reasons_and_back() {
    let project = library().file(RECORD, &record("applies_to: [src]"));
    let outputs = &project.report("why src/desk.py:6", 0)["outputs"];
    assert_eq!(column(&outputs["requirements"], "requirement"), ["Late fee"]);
    assert_eq!(column(&outputs["decisions"], "path"), [RECORD]);
    for target in ["loans#late-fee", &format!("{SPEC}:16")] {
        let outputs = &project.report(&format!("why {target}"), 0)["outputs"];
        assert_eq!(
            (column(&outputs["code"], "name")[0], column(&outputs["tests"], "name")[0]),
            ("late_fee", "test_fee_for_overdue_days")
        );
    }
    project.edit(CODE, "def banner", "# See ADR-0001.\ndef banner");
    project.run("why ADR-1").exits(0).prints("banner (written)").prints("Files in its scope");
    project.run("why src/desk.py:99").exits(3).says("has no line 99");
    project.run("why nothing").exits(3).says("is no file, requirement or decision");
}

#[test]
fn impact_names_what_a_branch_touches() {
    let project = library().file(RECORD, &record("applies_to: [src]"));
    project.commit();
    project.edit(CODE, "start + 7", "start+7  # A week.");
    project.edit(CODE, "* 20", "* 25");
    let outputs = &project.report("impact --since HEAD", 0)["outputs"];
    assert_eq!(column(&outputs["requirements"], "requirement"), ["Late fee"]);
    assert_eq!(column(&outputs["tests"], "name"), ["test_fee_for_overdue_days"]);
    assert_eq!(column(&outputs["unspecified"], "name"), ["late_fee"]);
    assert_eq!(column(&outputs["decisions"], "path"), [RECORD]);
    project.edit(SPEC, "sixty cents", "seventy-five cents");
    assert_eq!(project.report("impact", 0)["outputs"]["unspecified"], json!([]));
    project.run("impact --format markdown").prints("- loans: Late fee (modified)");
}

#[test]
fn drift_asks_only_about_what_is_touched_and_starts_from_accepted_links() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    let project = library().config(&provider.config());
    project.commit();
    project.edit(CODE, "def late_fee(overdue_days):\n    return overdue_days * 20\n", "");
    project.run("drift --since HEAD").exits(0).says("left out 1 of 2 requirements");
    assert!(
        provider.take()[0].prompt().contains("name=\"Late fee\""),
        "deleted code touches it too"
    );

    let link =
        json!({"spec": "loans", "requirement": "Loan period", "path": CODE, "name": "due_date"});
    project.call("trace.link", link).exits(0);
    project.run("drift").exits(0);
    let asked = provider.take();
    assert!(asked[0].prompt().contains("<code path=\"src/desk.py\" name=\"due_date\">"));
    assert!(!asked[0].prompt().contains("<excerpt"));
}

#[test]
fn a_pack_follows_links_only_when_asked() {
    let project =
        library().file("src/fine.py", "# spec:loans/late-fee\ndef charge(n):\n    return n\n");
    for (links, expected) in [(true, true), (false, false)] {
        let arguments =
            json!({"query": "sixty cents", "tokens": 2000, "git": false, "links": links});
        let pack = project.call("context.pack", arguments).exits(0).json();
        assert_eq!(pack["text"].as_str().unwrap().contains("def charge"), expected);
    }
}

#[test]
fn a_number_cites_the_decision_of_the_nearest_package() {
    let (inner, code) =
        ("packages/a/docs/adr/0001-use-httpx.md", "# See ADR-1.\ndef f():\n    pass\n");
    let project = library()
        .file(RECORD, &record("date: 2024-01-01"))
        .file(inner, &record("date: 2024-01-01"))
        .file("packages/a/src/a.py", code)
        .file("packages/b/src/b.py", code);
    for (file, cited) in [("packages/a/src/a.py", inner), ("packages/b/src/b.py", RECORD)] {
        let outputs = &project.report(&format!("why {file}"), 0)["outputs"];
        assert_eq!(column(&outputs["decisions"], "path"), [cited]);
        let outputs = &project.report(&format!("why {cited}"), 0)["outputs"];
        assert_eq!(column(&outputs["code"], "path"), [file]);
    }
}
