//! One property: whatever has been done to the files and to git, an incremental run shows what a
//! clean run shows. It holds for `generates`, and for the watcher with events and with polling.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::{Project, Watcher, slow_cases, wait_until};

const OUTER: &str = "
steps:
  summary: { generates: docs/summary, tool: workflow.summary }
  digest:
    needs: summary
    generates: docs/digest
    tool: fs.write_file
    with: { path: docs/digest, content: \"{{ 'docs/summary' | read | length }} {{ 'notes/0/a.md' is file }}\" }
  log: { tool: git.log }
  branches: { tool: git.branches }
outputs:
  out: \"{{ [(steps.summary.files + steps.digest.files) | map('read') | list, steps.log.output, steps.branches.output] }}\"
";
const SUMMARY: &str = "
steps:
  found: { tool: fs.discover, with: { glob: 'notes/**' } }
  hits: { tool: fs.search, with: { pattern: SHALL, exclude: [workflows, docs] } }
  write:
    tool: fs.write_file
    with: { path: docs/summary, content: \"EDITION {% include 'summary' %}\" }
";
const TEMPLATE: &str =
    "{{ steps.found.output | map(attribute='path') | list }} {{ steps.hits.output }} EDITION";

fn project() -> Project {
    Project::with(OUTER)
        .file("workflows/summary.yaml", SUMMARY)
        .file("templates/summary", TEMPLATE)
        .file("notes/0/a.md", "It SHALL boil.\n")
        .committed()
}

/// One thing that people do.
#[derive(Debug, Clone)]
enum Action {
    Save {
        path: String,
        text: String,
    },
    Remove(String),
    /// Writes a file of ignore rules that lies outside the work tree.
    Exclude {
        path: &'static str,
        rule: &'static str,
    },
    /// Git may refuse any of these lines, which is as good.
    Git(Vec<String>),
}

fn action() -> impl Strategy<Value = Action> {
    let note = || "notes/[01]/[ab]\\.md";
    let branch = || select(vec!["main", "topic/a", "topic/b"]);
    let rule = || select(vec!["", "b.md\n", "notes/1/\n"]);
    let save = |path: &str, text: &str| Action::Save { path: path.into(), text: text.into() };
    let edited = select(vec![("templates/summary", TEMPLATE), ("workflows/summary.yaml", SUMMARY)]);
    let excludes = select(vec![".git/info/exclude", "../.config/git/ignore"]);
    prop_oneof![
        2 => (note(), any::<u8>())
            .prop_map(move |(note, number)| save(&note, &format!("It SHALL count to {number}.\n"))),
        1 => note().prop_map(move |note| save(&note, "A remark.\n")),
        1 => note().prop_map(Action::Remove),
        2 => (edited, any::<u8>()).prop_map(move |((path, text), number)| {
            save(path, &text.replace("EDITION", &number.to_string()))
        }),
        1 => rule().prop_map(move |rule| save(".gitignore", rule)),
        2 => (excludes, rule()).prop_map(|(path, rule)| Action::Exclude { path, rule }),
        1 => note().prop_map(|note| Action::Git(vec![format!("add -f {note}")])),
        1 => branch().prop_map(|branch| Action::Git(vec![format!("branch {branch}")])),
        1 => Just(Action::Git(vec!["commit -q --allow-empty -m empty".into()])),
        2 => branch().prop_map(|branch| Action::Git(vec![
            "add -A".into(),
            "commit -q -m work".into(),
            format!("branch {branch}"),
            format!("checkout -q -f {branch}"),
        ])),
    ]
}

fn act(project: &Project, action: &Action) {
    match action {
        Action::Save { path, text } => project.save(path, text),
        Action::Remove(path) if project.has(path) => project.remove(path),
        Action::Remove(_) => {}
        Action::Exclude { path, rule } => project.write(path, rule),
        Action::Git(lines) => {
            for line in lines {
                project.try_git(line);
            }
        }
    }
}

/// What a run gives that has no receipts, and makes everything anew.
fn clean_run(project: &Project) -> Value {
    let report = project.report("run w --dry-run --overwrite --answers ../none", 0);
    report["outputs"]["out"].clone()
}

#[test]
fn a_run_with_receipts_shows_what_a_clean_run_shows() {
    proptest!(slow_cases(5), |(rounds in vec(vec(action(), 1..4), 1..28))| {
        let project = project();
        project.run("run w").exits(0);
        for actions in rounds {
            for action in &actions {
                act(&project, action);
            }
            let report = project.report("run w", 0);
            prop_assert_eq!(&report["outputs"]["out"], &clean_run(&project));
            prop_assert!(!report["findings"].to_string().contains("generates/stale"));
            prop_assert_eq!(&project.report("run w", 0)["writes"], &json!([]));
        }
    });
}

fn last_report(watcher: &Watcher) -> Value {
    let printed = watcher.stdout();
    let whole = printed.rfind('\n').and_then(|end| printed[..end].lines().last());
    whole.map(|line| serde_json::from_str(line).unwrap()).unwrap_or_default()
}

#[test]
fn a_watcher_comes_to_show_what_a_clean_run_shows() {
    // The watcher only previews, or git would race with it for the generated files.
    for (cases, flags) in [(3, "--dry-run"), (2, "--dry-run --poll")] {
        proptest!(slow_cases(cases), |(actions in vec(action(), 1..28))| {
            let project = project();
            project.run("run w").exits(0);
            let watcher = Watcher::of(&project, flags);
            let catch_up = || {
                let clean = clean_run(&project);
                let what = format!("`watch {flags}` shows {clean}");
                wait_until(&what, || last_report(&watcher)["outputs"]["out"] == clean);
            };
            catch_up();
            for action in &actions {
                act(&project, action);
                catch_up();
            }
        });
    }
}

#[test]
fn a_watcher_follows_history_that_is_fetched_and_a_repository_that_is_made() {
    let yaml = "steps: { log: { on_error: continue, tool: git.log } }\n\
                outputs: { out: '{{ steps.log.output | default([]) | length }}' }";
    let project = Project::with(yaml);
    let mut watcher = Watcher::of(&project, "");
    watcher.until_output(json!(0));
    let project = project.committed();
    watcher.until_output(json!(1));
    project.commit();
    watcher.until_output(json!(2));

    let clone = Project::new();
    clone.remove("specloom.yaml");
    clone.git(&format!("clone -q --depth=1 file://{} .", project.path("").display()));
    let mut watcher = Watcher::of(&clone, "");
    watcher.until_output(json!(1));
    clone.git("fetch -q --unshallow");
    watcher.until_output(json!(2));
}

#[test]
fn a_frozen_watcher_runs_again_when_the_answer_arrives() {
    let provider = crate::support::Provider::echo();
    let yaml =
        "steps: { ask: { llm: { prompt: hello } } }\noutputs: { out: '{{ steps.ask.output }}' }";
    let project = Project::with(yaml).config(&provider.config());
    let mut watcher = Watcher::of(&project, "--frozen");
    assert_eq!(watcher.next()["status"], "failed");
    project.run("run w").exits(0);
    watcher.until_output(json!("hello"));
}
