//! Answers, receipts and the baseline, when they are committed.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Provider, Reply, Web, response};

fn tracked(yaml: &str) -> Project {
    Project::with(yaml).config("answers: .answers")
}

/// Runs `work` on the branches `one` and `two`, which start here, and stays on the second.
fn on_two_branches(project: &Project, work: impl Fn(&str)) {
    for branch in ["one", "two"] {
        project.git(&format!("checkout -q -b {branch} main"));
        work(branch);
        project.commit();
    }
}

#[test]
fn one_answer_is_the_same_bytes_whichever_run_paid_for_it() {
    let provider = Provider::echo();
    let project = tracked("inputs: { unused: { type: string, default: a } }\nsteps: { a: { llm: { prompt: hello } } }")
        .file("workflows/outer.yaml", "steps: { a: { tool: workflow.w } }")
        .config(&provider.config())
        .committed();
    on_two_branches(&project, |branch| {
        project
            .run(if branch == "one" { "run w unused=b --since main" } else { "run outer" })
            .exits(0);
    });
    project.git("merge -q -m merge one");
    assert_ne!(project.report("run w --frozen", 0)["usage"]["saved_tokens"], 0);

    project.edit("workflows/w.yaml", "hello", "goodbye");
    project.commit();
    project.run("answers prune").exits(0).prints("kept 1: asked with inputs");
    project.run("answers prune w unused=b --since main --yes").exits(0).prints("deleted 1 answer");
    assert!(!project.snapshot().keys().any(|path| path.starts_with(".answers/payments")));
}

#[test]
fn of_two_different_answers_ours_stands() {
    let times = AtomicUsize::new(0);
    let provider =
        Provider::new(move |_| Reply::text(format!("reply {}", times.fetch_add(1, SeqCst))));
    let project = tracked(
        "steps: { a: { llm: { prompt: hello } } }\noutputs: { out: '{{ steps.a.output }}' }",
    );
    let project = project.config(&provider.config()).committed();
    on_two_branches(&project, |_| drop(project.run("run w").exits(0)));
    project.try_git("merge one").exits(1);
    project.run("run w --frozen").exits(0).prints("reply 1");
    project.run("run w --fix").exits(0).prints("merge both sides");
    assert_eq!(project.try_git("grep -q <<<<<<<").code, Some(1));
    project.git("reset -q --hard");
    project.run("hook install --merge-driver").exits(0);
    project.git("merge -q -m merge one");
    project.run("run w --frozen").exits(0).prints("reply 1");
}

#[test]
fn a_conflicted_receipt_vouches_for_either_side() {
    for side in ["--ours", "--theirs"] {
        let project = tracked(
            "steps: { g: { generates: docs/out, tool: fs.write_file, \
             with: { path: docs/out, content: \"{{ 'one' | read }} {{ 'two' | read }}\" } } }",
        );
        let project = project.file("one", "old").file("two", "old");
        project.run("run w").exits(0);
        let project = project.committed();
        on_two_branches(&project, |branch| {
            project.write(branch, "new");
            project.run("run w").exits(0);
        });
        project.try_git("merge one").exits(1);
        project.git(&format!("checkout {side} docs/out"));
        project.remove(".answers/.local");
        project.run("run w").exits(0);
        assert_eq!(project.read("docs/out"), "new new");
        assert_eq!(project.try_git("grep -q <<<<<<<").code, Some(1));
    }
}

#[test]
fn a_conflicted_baseline_is_mended_in_three_ways() {
    for way in ["check --update-baseline", "check --fix", "driver"] {
        let project = Project::new().file("openspec/specs/fixed/spec.md", "# No sections\n");
        project.run("check --update-baseline").exits(0);
        let project = project.committed();
        on_two_branches(&project, |branch| {
            project.write(&format!("openspec/specs/{branch}/spec.md"), "# No sections\n");
            if branch == "one" {
                project.remove("openspec/specs/fixed");
            }
            project.run("check --update-baseline").exits(0);
        });
        if way == "driver" {
            project.run("hook install --merge-driver").exits(0);
            project.git("merge -q -m merge one");
        } else {
            project.try_git("merge one").exits(1);
            project.run("check").exits(2).says("`--update-baseline` mends it");
            project.run(way).exits(0);
        }
        let baseline = &project.report("check", 0)["baseline"];
        assert_eq!(baseline["fixed"], json!([]), "{way}");
    }
}

fn posting(web: &Web, yaml: &str) -> Project {
    tracked(&yaml.replace("URL", &web.url("/")))
        .config(&format!("permissions: {{ hosts: ['{}'] }}", web.host))
}

#[test]
fn a_switch_or_a_stash_forgets_no_effect_and_deleting_its_record_does() {
    let web = Web::new(|_| response(200, "", "ok"));
    let yaml = "steps: { a: { once: k, tool: http.request, with: { method: POST, url: 'URL' } } }";
    let project = posting(&web, yaml).committed();
    let sent_after = |command: &str| {
        project.git(command);
        project.run("run w").exits(0);
        web.requests("/").len()
    };
    assert_eq!(sent_after("checkout -q -b work"), 1);
    assert_eq!(sent_after("stash -q -u"), 1);
    assert_eq!(sent_after("stash pop -q"), 1);
    project.commit();
    assert_eq!(sent_after("checkout -q main"), 1);
    assert_eq!(sent_after("checkout -q work"), 1);
    project.git("checkout -q main");
    assert_eq!(sent_after("branch -q -D work"), 1);
    project.git("cherry-pick HEAD@{1}");
    assert_eq!(sent_after("rm -q -r .answers"), 2);
}

#[test]
fn a_conversation_with_an_effect_is_taken_from_the_other_branch() {
    let web = Web::new(|_| response(200, "", "ok"));
    let url = web.url("/");
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::call("http__request", json!({"method": "POST", "url": url})),
        _ => Reply::text("done"),
    });
    let project = posting(&web, "steps: { a: { llm: { prompt: post, tools: [http.request] } } }");
    let project = project.config(&provider.config()).committed();
    on_two_branches(&project, |_| drop(project.run("run w").exits(0)));
    assert_eq!((web.requests("/").len(), provider.count()), (1, 2));
    project.git("clone -q --single-branch . ../clone");
    project.run("-C ../clone run w --frozen").exits(0);
}

#[test]
fn a_step_that_only_wrote_runs_again_on_a_branch_without_its_files() {
    let yaml = "steps: { a: { once: k, tool: fs.write_file, with: { path: docs/a, content: a } } }";
    let project = tracked(yaml).committed();
    on_two_branches(&project, |_| drop(project.run("run w").exits(0)));
    assert!(project.has("docs/a"));
}

#[test]
fn answers_replay_whatever_a_clone_s_line_ends_path_depth_and_leftovers() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__list_files", json!({"path": "src"})),
        2 => Reply::call("fs__discover", json!({"glob": "src/**"})),
        3 => Reply::call("fs__get_file_info", json!({"path": "src/a.py"})),
        4 => Reply::call("fs__get_file_info", json!({"path": "src/old"})),
        _ => Reply::text("done"),
    });
    let project =
        tracked("steps: { a: { llm: { prompt: \"{{ 'src/a.py' | read }}\", tools: ['fs.*'] } } }");
    let project = project.config(&provider.config()).file(".gitignore", "*.pyc\n").committed();
    let [own, other] = [project.path(""), project.path("").with_file_name("clone")]
        .map(|path| path.display().to_string());
    project.write("src/a.py", format!("# {own} and {other}/src\npass\n"));
    project.write("src/old/gone.pyc", "");
    project.commit();
    project.run("run w").exits(0);
    project.commit();
    project.git(&format!("clone -q --depth 1 -c core.autocrlf=true file://{own} ../clone"));
    project.run("-C ../clone run w --frozen").exits(0).says("5 reused");
}

#[test]
fn a_model_is_not_shown_a_change_that_holds_only_what_git_ignores() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![("openspec__list", json!({})), ("openspec__validate", json!({}))]),
        _ => Reply::text("done"),
    });
    let yaml = "steps: { a: { llm: { prompt: p, tools: [openspec.list, openspec.validate] } } }";
    let project = super::repository().config(&provider.config()).file("workflows/w.yaml", yaml);
    project.run("run w").exits(0);
    let project = project.file(".gitignore", "*.pyc").file("openspec/changes/old/a.pyc", "");
    project.run("run w --frozen").exits(0);
}
