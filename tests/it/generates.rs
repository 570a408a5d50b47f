//! What makes a `generates` step stale. `remembering.rs` has what is then done about it.

use serde_json::json;

use crate::support::{Project, Provider, Reply};

const CALLER: &str = "steps: { make: { generates: docs/out, tool: workflow.inner } }";

/// A called workflow that writes `content`, after the steps in `before`.
fn calling(before: &str, content: &str) -> Project {
    let write = json!({"tool": "fs.write_file", "with": {"path": "docs/out", "content": content}});
    Project::with(CALLER)
        .file("workflows/inner.yaml", &format!("steps:\n  {before}\n  write: {write}\n"))
        .file("notes/a.md", "one\n")
}

/// The step must be current, then stale after `edit`, and then give `expected`.
#[track_caller]
fn assert_follows(project: &Project, edit: impl FnOnce(), expected: &str) {
    project.run("run w").exits(0);
    project.run("-v run w").exits(0).says("up to date");
    edit();
    project.run("run w --check").exits(1);
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/out"), expected);
    project.run("-v run w").exits(0).says("up to date");
}

#[test]
fn it_follows_the_globs_searches_and_tests_of_a_called_workflow() {
    let count = "{{ steps.look.output | length }} found";
    for look in [
        "{ tool: fs.discover, with: { glob: '**/*.md' } }",
        "{ tool: fs.list_files, with: { path: notes } }",
        "{ tool: fs.search, with: { pattern: '^one', glob: ['notes/*', 'docs/*'] } }",
        "{ tool: git.changed, with: { glob: 'notes/*' } }",
        "{ for_each: \"['a', 'b'] if 'notes/b.md' is file else ['a']\", tool: core.value, \
         with: { value: 1 } }",
    ] {
        let project = calling(&format!("look: {look}"), count);
        assert_follows(&project, || project.write("notes/b.md", "one\n"), "2 found");
    }
    let absent = "look: { on_error: continue, tool: fs.read_file, with: { path: notes/b.md } }";
    let project = calling(absent, "{{ steps.look.status }}");
    assert_follows(&project, || project.write("notes/b.md", ""), "ok");

    let condition =
        "look: { if: \"'two' in 'notes/a.md' | read\", tool: core.value, with: { value: 1 } }";
    let project = calling(condition, "{{ steps.look.status }}");
    assert_follows(&project, || project.write("notes/a.md", "two"), "ok");
}

#[cfg(unix)]
#[test]
fn it_follows_a_called_workflow_its_templates_and_its_variables() {
    let project = calling("", "one");
    assert_follows(&project, || project.edit("workflows/inner.yaml", "one", "two"), "two");

    let project = calling("", "{% include 'outer' %}")
        .file("templates/outer", "{% include 'inner' %}{% include 'extra' ignore missing %}")
        .file("templates/inner", "one");
    assert_follows(&project, || project.write("templates/inner", "two"), "two");
    assert_follows(&project, || project.write("templates/extra", "!"), "two!");

    for content in ["{{ env.EDITION }}", "{{ env | items | first | last }}"] {
        let project = calling("", content).config("permissions: { env: [EDITION] }");
        project.run_after("export EDITION=first", "run w").exits(0);
        project.run_after("export EDITION=second", "run w").exits(0);
        assert_eq!(project.read("docs/out"), "second");
    }
}

#[test]
fn it_follows_a_step_within_it_that_was_up_to_date() {
    let part = "part: { generates: docs/part, tool: workflow.part }";
    let writer = "steps:\n  look: { tool: fs.discover, with: { glob: 'notes/*' } }\n  \
        write: { tool: fs.write_file, with: { path: docs/part, content: '{{ steps.look.output | length }} found' } }";
    let project =
        calling(part, "{{ steps.part.files[0] | read }}").file("workflows/part.yaml", writer);
    project.run("run inner").exits(0);
    project.remove("docs/out");
    assert_follows(&project, || project.write("notes/b.md", ""), "2 found");
}

/// A model that searches, and writes what it found to the file that its prompt names.
fn searching_model() -> Provider {
    Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__search", json!({"pattern": "SHALL", "exclude": "workflows"})),
        2 => {
            Reply::call("fs__write_file", json!({"path": asked.prompt(), "content": asked.last()}))
        }
        _ => Reply::text("done"),
    })
}

#[test]
fn a_models_search_counts_by_what_it_found_and_not_for_what_follows_from_it() {
    let yaml = "
        steps:
          first: { generates: docs/first, llm: { prompt: docs/first, tools: [fs.search, fs.write_file] } }
          each:
            needs: first
            for_each: [a, b]
            generates: 'docs/each/{{ item }}'
            llm: { prompt: 'docs/each/{{ item }}', tools: [fs.search, fs.write_file] }
    ";
    let provider = searching_model();
    let project = Project::with(yaml).config(&provider.config()).file("spec", "It SHALL boil.\n");
    let turns = || {
        let usage = &project.report("run w", 0)["usage"];
        usage["model_calls"].as_u64().unwrap() + usage["reused"].as_u64().unwrap()
    };
    assert_eq!(turns(), 9);
    project.write("spec", "It SHALL boil.\nA remark that no search finds.\n");
    assert_eq!(turns(), 0);
    project.write("other", "It SHALL whistle.\n");
    assert_eq!(turns(), 9);
    assert!(project.read("docs/each/b").contains("whistle"));
    assert_eq!(turns(), 0);
}

#[test]
fn an_input_that_is_edited_while_the_step_runs_leaves_it_stale() {
    let project = Project::new().file("source", "one");
    let source = project.path("source");
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::call("fs__read_file", json!({"path": "source"})),
        2 => {
            std::fs::write(&source, "two").unwrap();
            Reply::call("fs__write_file", json!({"path": "docs/out", "content": asked.last()}))
        }
        _ => Reply::text("done"),
    });
    let yaml = "steps: { make: { generates: docs/out, llm: { prompt: go, tools: [fs.read_file, \
        fs.write_file] } } }";
    let project = project.file("workflows/w.yaml", yaml).config(&provider.config());
    for expected in ["one", "two"] {
        project.run("run w").exits(0);
        assert_eq!(project.read("docs/out"), expected);
    }
}

#[test]
fn a_run_on_another_branch_changes_no_verdict_on_this_one() {
    let project = calling("", "{{ 'notes/a.md' | read }}");
    let rules = |line: &str| {
        let report = project.report(line, 0);
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["rule"].to_string())
            .collect::<String>()
    };
    project.run("run w").exits(0);
    project.git("init -q -b main");
    project.commit();
    for (branch, hand_edit, later_input) in [
        ("stale", None, Some("newer")),
        ("edited", Some("mine"), None),
        ("both", Some("ours"), Some("newer")),
    ] {
        project.git(&format!("checkout -q -b {branch} main"));
        project.write("notes/a.md", branch);
        project.run("run w").exits(0);
        hand_edit.iter().for_each(|text| project.write("docs/out", text));
        project.run("run w").exits(0);
        later_input.iter().for_each(|text| project.write("notes/a.md", text));
        project.commit();
    }
    for _ in 0..2 {
        for (branch, text, warning) in [
            ("both", "ours", "\"generates/stale\""),
            ("edited", "mine", ""),
            ("main", "one\n", ""),
            ("stale", "newer", ""),
        ] {
            project.git(&format!("checkout -q -f {branch}"));
            assert_eq!(
                (rules("run w").as_str(), project.read("docs/out").as_str()),
                (warning, text)
            );
        }
    }
}
