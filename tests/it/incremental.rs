//! One property: whatever has been done to the files and to git, an incremental run shows what a
//! clean run shows. It holds for `generates`, and for the watcher with events and with polling.

use serde_json::{Value, json};

use crate::support::{Project, Watcher, wait_until};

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

/// Does one thing that people do. Git may refuse it, which is as good.
fn act(project: &Project, random: &mut fastrand::Rng) -> String {
    let note = format!("notes/{}/{}.md", random.u8(..2), random.choice(["a", "b"]).unwrap());
    let (number, branch) = (random.u8(..), random.choice(["main", "topic/a", "topic/b"]).unwrap());
    let rule = random.choice(["", "b.md\n", "notes/1/\n"]).unwrap();
    let kind = random.u8(..14);
    match kind {
        0 | 1 => project.save(&note, &format!("It SHALL count to {number}.\n")),
        2 => project.save(&note, "A remark.\n"),
        3 if project.has(&note) => project.remove(&note),
        4 => project.save("templates/summary", &TEMPLATE.replace("EDITION", &number.to_string())),
        5 => {
            project.save("workflows/summary.yaml", &SUMMARY.replace("EDITION", &number.to_string()))
        }
        6 => project.save(".gitignore", rule),
        7 => project.write(".git/info/exclude", rule),
        8 => project.write("../.config/git/ignore", rule),
        9 => drop(project.try_git(&format!("add -f {note}"))),
        10 => drop(project.try_git(&format!("branch {branch}"))),
        11 => drop(project.try_git("commit -q --allow-empty -m empty")),
        _ => {
            project.try_git("add -A");
            project.try_git("commit -q -m work");
            project.try_git(&format!("branch {branch}"));
            project.try_git(&format!("checkout -q -f {branch}"));
        }
    }
    format!("{kind} {note} {branch} {rule:?}")
}

/// What a run gives that has no receipts, and makes everything anew.
fn clean_run(project: &Project) -> Value {
    let report = project.report("run w --dry-run --overwrite --answers ../none", 0);
    report["outputs"]["out"].clone()
}

#[test]
fn a_run_with_receipts_shows_what_a_clean_run_shows() {
    for seed in 0..3 {
        let (project, mut random, mut done) = (project(), fastrand::Rng::with_seed(seed), vec![]);
        for _ in 0..25 {
            let report = project.report("run w", 0);
            assert_eq!(report["outputs"]["out"], clean_run(&project), "{done:#?}");
            assert!(!report["findings"].to_string().contains("generates/stale"), "{done:#?}");
            assert_eq!(project.report("run w", 0)["writes"], json!([]), "{done:#?}");
            done.extend((0..random.u8(1..4)).map(|_| act(&project, &mut random)));
        }
    }
}

fn last_report(watcher: &Watcher) -> Value {
    let printed = watcher.stdout();
    let whole = printed.rfind('\n').and_then(|end| printed[..end].lines().last());
    whole.map(|line| serde_json::from_str(line).unwrap()).unwrap_or_default()
}

#[test]
fn a_watcher_comes_to_show_what_a_clean_run_shows() {
    // The watcher only previews, or git would race with it for the generated files.
    for (seed, flags) in [(10, "--dry-run"), (11, "--dry-run"), (12, "--dry-run --poll")] {
        let (project, mut random) = (project(), fastrand::Rng::with_seed(seed));
        project.run("run w").exits(0);
        let (watcher, mut done) = (Watcher::of(&project, flags), vec![]);
        for _ in 0..25 {
            let clean = clean_run(&project);
            let what = format!("the watcher shows {clean} after {done:#?}");
            wait_until(&what, || last_report(&watcher)["outputs"]["out"] == clean);
            done.push(act(&project, &mut random));
        }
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
