//! `context.pack`.

use serde_json::{Value, json};

use super::field;
use crate::support::Project;

fn pack(project: &Project, arguments: Value) -> Value {
    project.call("context.pack", arguments).exits(0).json()
}

#[test]
fn a_bundle_fits_its_budget_and_lists_what_does_not() {
    let project = Project::example();
    let small = pack(&project, json!({"query": "overdue loan", "tokens": 200}));
    let text = small["text"].as_str().unwrap();
    assert!((400..=800).contains(&text.len()), "{text}");
    assert!(field(&small["pieces"], "source").iter().all(|source| text.contains(source)));
    let large = pack(&project, json!({"query": "overdue loan", "tokens": 9000}));
    let mut all = [field(&small["pieces"], "source"), field(&small["left_out"], "source")].concat();
    all.retain(|source| !field(&large["pieces"], "source").contains(source));
    assert_eq!((all.len(), &large["left_out"]), (0, &json!([])));
    assert_ne!(small["left_out"], json!([]));
}

#[test]
fn a_named_file_comes_first_from_its_named_line() {
    let project = Project::example().file(".env.md", "hidden");
    let bundle = pack(&project, json!({"query": "请看loans/spec.md和.env.md", "tokens": 900}));
    assert!(!field(&bundle["pieces"], "kind").contains(&"file"), "three files end like that");
    let bundle =
        pack(&project, json!({"query": "Explain openspec/specs/loans/spec.md:35.", "tokens": 900}));
    assert_eq!(bundle["pieces"][0]["source"], "openspec/specs/loans/spec.md:32-39");
    let bundle = pack(&project, json!({"query": "请看desk.feature和 `.env.md`", "tokens": 900}));
    assert_eq!(
        (&bundle["pieces"][0]["kind"], &bundle["pieces"][0]["line"]),
        (&json!("file"), &json!(1))
    );
    assert!(!bundle.to_string().contains("hidden"));

    project.write("app/(shop)/x.ts", "sell()");
    project.write("app/x.ts", "lend()");
    let whole = project.path("app/x.ts").display().to_string();
    for (name, text) in [("app/(shop)/x.ts?", "sell()"), (&whole, "lend()")] {
        let first = &pack(&project, json!({"query": name, "tokens": 900}))["pieces"][0];
        assert_eq!((&first["kind"], &first["text"]), (&json!("file"), &json!(text)));
    }
}

#[test]
fn recent_changes_are_packed_within_the_fence() {
    let project = Project::new().file("a.md", "one\n").file("site.key", "old\n").committed();
    project.write("a.md", "two\n");
    project.write("site.key", "new\n");
    let bundle = pack(&project, json!({"query": "news", "tokens": 900}));
    let texts = field(&bundle["pieces"], "text");
    assert!(texts[0].ends_with("-one\n+two"), "{texts:?}");
    assert_eq!(texts[1..], ["work\na.md\nspecloom.yaml"]);
    assert_eq!(pack(&project, json!({"query": "news", "tokens": 900, "git": false}))["text"], "");
}

#[test]
fn text_that_shares_no_word_with_the_query_changes_nothing() {
    let project = Project::example();
    let bundles = || {
        [150, 400, 900].map(|tokens| {
            pack(&project, json!({"query": "overdue member notice", "tokens": tokens}))
        })
    };
    let before = bundles();
    (0..60).for_each(|n| project.write(&format!("src/f{n}.txt"), "quartz ".repeat(n * 9)));
    let loans = "openspec/specs/loans/spec.md";
    project.write(loans, project.read(loans) + "\n## Aside\n" + &"quartz ".repeat(900));
    assert_eq!(bundles(), before);
}

#[test]
fn a_decision_that_is_not_in_force_is_marked() {
    let record =
        |status| format!("# Notices\n\n## Status\n\n{status}\n\n## Decision\n\nSend pigeons.\n");
    let project = Project::new()
        .file("adr/0001-old.md", &record("Deprecated"))
        .file("adr/0002-new.md", &record("Accepted"))
        .file("guide.md", &record("Draft"));
    let bundle = pack(&project, json!({"query": "pigeons", "tokens": 900}));
    assert_eq!(field(&bundle["pieces"], "path").len(), 3);
    assert_eq!(field(&bundle["pieces"], "status"), ["deprecated"]);
    assert!(bundle["text"].as_str().unwrap().contains("0001-old.md:7-9\" status=\"deprecated\">"));
}
