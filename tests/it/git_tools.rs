//! `--since`, the `git` tools, and the bundled workflows that use them.

use serde_json::{Value, json};

use crate::support::{Project, Provider, Reply};

/// Each row's status and path.
fn rows(project: &Project, line: &str) -> Vec<String> {
    let listed = project.run(&format!("tools call {line}")).exits(0).json();
    let row = |row: &Value| {
        format!("{} {}", row["status"].as_str().unwrap_or("-"), row["path"].as_str().unwrap())
    };
    listed.as_array().unwrap().iter().map(row).collect()
}

/// On a branch that `main` has moved on from.
fn branched() -> Project {
    let project = Project::new().file(".gitignore", "*.log\n");
    for name in ["edited", "deleted", "moved", "same", "theirs", "touched"] {
        project.write(&format!("docs/{name}"), format!("{name}\n"));
    }
    let project = project.committed();
    project.git("branch work");
    project.write("docs/theirs", "later work on main\n");
    project.commit();
    project.git("switch -q work");
    project.git("mv docs/moved docs/renamed");
    project.remove("docs/deleted");
    project.commit();
    project.write("docs/edited", "edited\r\nagain\r\n");
    project.save("docs/touched", "touched\n");
    for path in ["docs/new é", "docs/ignored.log", "docs/.env", "src/a.rs"] {
        project.write(path, "new\n");
    }
    project
}

#[test]
fn since_counts_from_the_merge_base_and_includes_untracked_files() {
    let project = branched();
    let before = project.snapshot();
    let changed = [
        "deleted docs/deleted",
        "modified docs/edited",
        "added docs/new é",
        "renamed docs/renamed",
    ];
    assert_eq!(rows(&project, "git.changed glob=docs/* --since main"), changed);
    assert_eq!(rows(&project, "git.diff glob=docs/* since=main"), changed);
    assert_eq!(rows(&project, "git.changed glob=docs/m* --since main"), ["deleted docs/moved"]);
    assert_eq!(rows(&project, "git.changed glob=docs/t*"), ["- docs/theirs", "- docs/touched"]);
    assert_eq!(rows(&project, "git.changed --since main --staged"), [changed[0], changed[3]]);
    assert_eq!(rows(&project, "git.changed --staged"), [""; 0]);
    assert_eq!(
        rows(&project, "git.diff exclude=docs/new*"),
        ["modified docs/edited", "added src/a.rs"]
    );
    assert_eq!(rows(&project, "git.changed -C docs glob=*d --since main").len(), 3);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_change_to_something_shared_makes_every_match_count() {
    let yaml = r#"
        steps: { a: { tool: git.changed, with: { glob: "docs/*", all_if: "[rules]" } } }
        outputs: { out: "{% include 'out.j2' %}" }
    "#;
    let project = Project::with(yaml)
        .file("templates/out.j2", "{{ steps.a.output | map(attribute='status') | join }}");
    let project = project
        .file("docs/a", "a")
        .file("[rules]/r", "r")
        .file("workflows/other.yaml", "")
        .committed();
    let statuses = || {
        project.report("run w --since HEAD", 0)["outputs"]["out"]
            .as_str()
            .unwrap()
            .trim()
            .to_owned()
    };
    project.write("workflows/other.yaml", "# no part of this run");
    assert_eq!(statuses(), "");
    for path in ["[rules]/r", "specloom.yaml", "workflows/w.yaml", "templates/out.j2"] {
        project.write(path, project.read(path) + "\n");
        assert_eq!(statuses(), "unchanged", "{path}");
        project.commit();
    }
    project.remove("[rules]/r");
    assert_eq!(statuses(), "unchanged");
}

#[test]
fn no_merge_base_is_a_usage_error_with_the_fix() {
    let project = branched();
    project.run("run --since nope").exits(2).says("there is no commit or branch `nope`");
    project.run("run --since=--output=x").exits(2);
    project.git(&format!(
        "clone -q --depth 1 --no-single-branch file://{} ../shallow",
        project.path("").display()
    ));
    project
        .run("-C ../shallow run --since origin/main")
        .exits(2)
        .says("no merge base")
        .says("fetch-depth: 0");
    project.run("-C ../shallow run --since main").exits(2).says("did you mean `origin/main`?");
    project.git("checkout -q --orphan apart");
    project.commit();
    project.run("run --since main").exits(2).says("unrelated");
}

#[test]
fn diffs_do_not_depend_on_gits_settings_or_on_line_ends() {
    let project = branched();
    project.git("config diff.noprefix true");
    project.git("config diff.context 0");
    project.write("docs/picture", [0, 1, 2]);
    let diffs = project
        .run("tools call git.diff glob=docs/{edited,deleted,picture,renamed,moved} --since main")
        .json();
    let diffs: Vec<&Value> = diffs.as_array().unwrap().iter().map(|file| &file["diff"]).collect();
    assert_eq!(
        json!(diffs),
        json!([
            "--- a/docs/deleted\n+++ /dev/null\n@@ -1 +0,0 @@\n-deleted\n",
            "--- a/docs/edited\n+++ b/docs/edited\n@@ -1 +1,2 @@\n edited\n+again\n",
            null,
            "--- a/docs/moved\n+++ b/docs/renamed\n",
        ])
    );
}

#[test]
fn history_is_fenced_as_files_are() {
    let project = Project::new();
    project.git("init -q -b main");
    assert_eq!(project.call("git.log", json!({})).exits(0).json(), json!([]));
    let project = project.file("a", "one\n").file(".env", "KEY=hunter2\n").committed();
    project.git("commit -q --allow-empty -m empty -m body");
    project.git("mv .env plain");
    project.write("a", "two\n");
    project.commit();

    let log = project.call("git.log", json!({})).json();
    let told = |commit: &Value| {
        json!([commit["subject"], commit["body"], commit["author"], commit["paths"]])
    };
    assert_eq!(
        log.as_array().unwrap().iter().map(told).collect::<Value>(),
        json!([
            ["work", "", "test", ["a", "plain"]],
            ["empty", "body", "test", []],
            ["work", "", "test", ["a", "specloom.yaml"]]
        ])
    );
    assert_eq!(
        project.call("git.log", json!({"path": "a", "rev": "HEAD~1", "limit": 1})).json()[0],
        log[2]
    );
    let first = project.call("git.show", json!({"rev": "HEAD~2"})).exits(0).prints("+one");
    assert!(!first.stdout.contains("hunter2"));
    assert_eq!(project.call("git.show", json!({})).json()["files"][1]["from"], Value::Null);
    assert_eq!(
        project.call("git.show", json!({"rev": "HEAD~1", "path": "a"})).json()["text"],
        "one\n"
    );
    project
        .call("git.show", json!({"rev": "HEAD~1", "path": ".env"}))
        .exits(3)
        .says("permissions.read");
    project.call("git.show", json!({"path": "absent"})).exits(3).says("no file `absent`");
    for (tool, rev) in
        [("git.show", "HEAD~1:.env"), ("git.log", "--output=made"), ("git.log", "HEAD~1:.env")]
    {
        assert!(
            !project.call(tool, json!({"rev": rev})).stdout.contains("hunter2")
                && !project.has("made")
        );
    }
    assert_eq!(
        project.call("git.branches", json!({})).json(),
        json!([{"name": "main", "commit": log[0]["commit"], "current": true, "upstream": null}])
    );
    Project::new().call("git.log", json!({})).exits(3).says("not a git repository");
}

#[test]
fn review_takes_what_changed_and_everything_when_a_decision_did() {
    let provider = Provider::new(|_| Reply::text(r#"{"findings": []}"#));
    let project = Project::example().config(&provider.config()).committed();
    let reviewed = |flags: &str| {
        project.report(format!("run review {flags}").trim(), 0)["outputs"]["documents"].clone()
    };
    let all = reviewed("");
    project.remove("openspec/specs/holds");
    project.edit("openspec/specs/loans/spec.md", "SHALL", "MUST");
    assert_eq!(reviewed("--since main"), 1);
    project.git("checkout -q .");
    provider.take();
    project.write("docs/adr/0004-no-fees.md", "# 4. No fees\n\n## Status\n\nAccepted\n");
    assert_eq!(reviewed("--since main"), all);
    let judged = provider.take().into_iter().filter(|one| one.body.to_string().contains("No fees"));
    let documents: usize = judged.map(|one| one.prompt().matches("<document path=").count()).sum();
    assert_eq!(documents, all);
}

#[test]
fn decisions_checks_the_diff_against_the_records_in_force() {
    let provider = Provider::new(|asked| {
        let broken = json!({
            "rule": "decisions/broken",
            "level": "error",
            "message": "ADR 1 chose SQLite",
            "path": "src/store.py",
            "quote": "import psycopg",
        });
        Reply::text(json!({
            "findings": if asked.prompt().contains("+import psycopg") { vec![broken] } else { vec![] },
        }))
    });
    let project = Project::example()
        .config(&provider.config())
        .file("src/store.py", "import os\n")
        .committed();
    project
        .run("run decisions --staged")
        .exits(0)
        .prints("no file has changed, so nothing was checked");
    project.write("src/store.py", "import os\nimport psycopg\n");
    project.write("uv.lock", "psycopg");
    project.write("logo.png", [0]);
    project.git("add -A");
    project
        .run("run decisions --staged -v")
        .exits(1)
        .prints("src/store.py:2")
        .prints("not text: logo.png");
    let asked = provider.take();
    let sent = asked[0].body.to_string();
    assert!(
        asked.len() == 1
            && sent.contains("0001-keep-records")
            && !sent.contains("path=\\\"docs/adr/0002")
    );

    project.git("switch -q -c work");
    project.commit();
    project.run("run decisions --since main --frozen").exits(1).prints("src/store.py:2");
    project.remove("docs/adr");
    project.run("run decisions --since main --frozen").exits(0).prints("no decision is in force");
}
