//! What a real watcher runs again for, and what it does not.

use std::fs;

use serde_json::{Value, json};

use crate::support::{McpServer, Project, Watcher, wait_until};

const GATHER: &str = r#"
    steps:
      found: { tool: fs.discover, with: { glob: "docs/**/*.md", content: true } }
    outputs:
      out: "{{ steps.found.output | map(attribute='content') | join(' ') }}"
"#;

fn gathering() -> Project {
    let project = Project::with(GATHER);
    project.write("docs/a.md", "a");
    project
}

#[track_caller]
fn assert_run(report: Value, changed: &[&str], out: &str) {
    assert_eq!((&report["changed"], &report["outputs"]["out"]), (&json!(changed), &json!(out)));
}

#[test]
fn saves_new_files_and_deleted_files_each_start_a_run() {
    for flags in ["", "--poll"] {
        let project = gathering();
        let mut watcher = Watcher::of(&project, flags);
        assert_run(watcher.next(), &[], "a");
        // A listener on the file itself would be deaf after the first of these.
        for text in ["b", "c", "d"] {
            project.save("docs/a.md", text);
            assert_run(watcher.next(), &["docs/a.md"], text);
        }
        project.write("docs/a.md", "e");
        watcher.until_output(json!("e"));
        project.save("docs/new/deep/f.md", "f");
        assert_run(watcher.next(), &["docs/new/deep/f.md"], "e f");
        project.remove("docs/a.md");
        assert_run(watcher.next(), &["docs/a.md"], "f");
    }
}

#[test]
fn only_other_content_starts_a_run() {
    let yaml = GATHER.replace("docs/**/*.md", "docs/**");
    let project = Project::with(&yaml).file(".gitignore", "docs/built\n");
    project.write("docs/a.md", "a");
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    (0..20).for_each(|_| project.save("docs/a.md", "a"));
    fs::File::open(project.path("docs/a.md")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for path in ["elsewhere.md", "docs/built/page.md", "docs/.a.md.swp", "docs/a.md~"] {
        project.write(path, "x");
    }
    fs::create_dir_all(project.path("docs/empty/folder")).unwrap();
    watcher.linger();
    project.remove("docs/.a.md.swp");
    project.remove("docs/a.md~");
    project.save("docs/empty/folder/b.md", "b");
    assert_run(watcher.next(), &["docs/empty/folder/b.md"], "a b");
}

#[test]
fn check_does_not_run_again_for_a_new_source_file() {
    let project = Project::example().file("src/a.rs", "");
    let mut watcher = Watcher::start(&project, "watch --format json");
    watcher.next();
    project.write("src/b.rs", "");
    watcher.linger();
    project.save("src/adr/0001-x.md", "# 1. X\n");
    assert_eq!(watcher.next()["changed"], json!(["src/adr"]));
}

#[test]
fn a_replaced_folder_is_still_watched() {
    let project = gathering();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    project.write("other/a.md", "b");
    project.rename("docs", "old");
    project.rename("other", "docs");
    watcher.until_output(json!("b"));
    project.save("docs/a.md", "c");
    watcher.until_output(json!("c"));
    project.remove("docs");
    watcher.until_output(json!(""));
    project.save("docs/a.md", "d");
    watcher.until_output(json!("d"));
}

/// Windows does not let a program's working folder be moved.
#[cfg(unix)]
#[test]
fn a_replaced_project_is_still_watched() {
    let project = gathering();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    // With the same content, so that no run follows the swap.
    project.write("../copy/docs/a.md", project.read("docs/a.md"));
    for path in ["specloom.yaml", "workflows/w.yaml"] {
        project.write(&format!("../copy/{path}"), project.read(path));
    }
    project.rename("", "../before");
    fs::rename(project.path("").with_file_name("copy"), project.path("")).unwrap();
    watcher.linger();
    project.save("docs/a.md", "e");
    watcher.until_output(json!("e"));
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_to_its_file() {
    let project = Project::with(GATHER);
    project.write("kept/a.txt", "a");
    project.write("kept/b.txt", "b");
    fs::create_dir(project.path("docs")).unwrap();
    std::os::unix::fs::symlink("../kept/a.txt", project.path("docs/a.md")).unwrap();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    project.save("kept/a.txt", "edited");
    watcher.until_output(json!("edited"));
    project.remove("docs/a.md");
    std::os::unix::fs::symlink("../kept/b.txt", project.path("docs/a.md")).unwrap();
    watcher.until_output(json!("b"));
}

#[test]
fn it_follows_a_branch_switch() {
    let project = gathering().committed();
    project.git("switch -q -c other");
    project.remove("docs");
    project.write("docs/sub/b.md", "b");
    project.commit();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    project.git("switch -q main");
    watcher.until_output(json!("a"));
    project.git("switch -q other");
    watcher.until_output(json!("b"));
    project.save("docs/sub/b.md", "c");
    watcher.until_output(json!("c"));
}

#[test]
fn the_git_tools_hear_of_edits_and_commits() {
    let yaml = "steps: { a: { tool: git.diff } }\n\
        outputs: { out: \"{{ steps.a.output | map(attribute='path') | list }}\" }";
    let project = Project::with(yaml).file("src/a.rs", "a").committed();
    let mut watcher = Watcher::of(&project, "");
    watcher.until_output(json!([]));
    project.save("src/a.rs", "b");
    watcher.until_output(json!(["src/a.rs"]));
    project.commit();
    watcher.until_output(json!([]));
}

#[test]
fn a_broken_workflow_template_or_config_shows_its_errors_and_is_still_watched() {
    let project = Project::new();
    let mut watcher = Watcher::of(&project, "");
    let mut rule_after = |path: &str, text: &str| {
        if !path.is_empty() {
            project.save(path, text);
        }
        let report = watcher.next();
        report["findings"][0]["rule"]
            .as_str()
            .or(report["outputs"]["out"].as_str())
            .unwrap()
            .to_owned()
    };
    assert_eq!(rule_after("", ""), "usage/unknown-workflow");
    assert_eq!(rule_after("workflows/w.yaml", "stepz: {}"), "workflow/unknown-key");
    let yaml = "steps: { a: { tool: core.value, with: { value: \"{% include 't.j2' %}\" } } }\n\
        outputs: { out: '{{ steps.a.output }}' }";
    assert_eq!(rule_after("workflows/w.yaml", yaml), "workflow/unknown-template");
    assert_eq!(rule_after("templates/t.j2", "one"), "one");
    assert_eq!(rule_after("specloom.yaml", "modle: x"), "config/unknown-key");
    assert_eq!(rule_after("specloom.yaml", ""), "one");
    assert_eq!(rule_after("templates/t.j2", "two"), "two");
    watcher.wait_for("did you mean `model`?", 2);
}

#[test]
fn a_file_of_inputs_outside_the_project_is_watched() {
    let project = Project::with(
        "inputs: { a: { type: string } }\nsteps: { a: { tool: core.value, with: { value: 1 } } }\n\
         outputs: { out: '{{ inputs.a }}' }",
    );
    project.write("../inputs.yaml", "a: one");
    let mut watcher = Watcher::of(&project, "--inputs ../inputs.yaml");
    watcher.until_output(json!("one"));
    project.save("../inputs.yaml", "a: two");
    watcher.until_output(json!("two"));
}

#[test]
fn its_own_writes_start_no_run_but_an_edit_to_them_does() {
    let yaml = r#"
        steps:
          found: { tool: fs.discover, with: { glob: "docs/**", content: true } }
          grow:
            tool: fs.write_file
            with: { path: "docs/made/{{ steps.found.output | length }}.md", content: made }
        outputs: { out: "{{ steps.found.output | map(attribute='content') | join(' ') }}" }
    "#;
    for flags in ["", "--poll"] {
        let project = Project::with(yaml);
        project.write("docs/a.md", "a");
        let mut watcher = Watcher::of(&project, flags);
        assert_run(watcher.next(), &[], "a");
        watcher.linger();
        project.save("docs/made/1.md", "mine");
        assert_run(watcher.next(), &["docs/made/1.md"], "a mine");
    }
}

#[test]
fn runs_that_keep_starting_each_other_pause_until_the_next_edit() {
    let yaml = r#"
        steps:
          found: { tool: fs.discover, with: { glob: "docs/*" } }
          grow: { tool: test.create, with: { title: "docs/{{ steps.found.output | length }}" } }
    "#;
    let project = Project::with(yaml).file("docs/a", "a");
    let server = McpServer::new(&project);
    let project = project.config(&server.config("test", ""));
    let watcher = Watcher::of(&project, "");
    watcher
        .wait_for("paused, as 3 runs in a row were each caused by the one before: added docs/4", 1);
    watcher.linger();
    assert_eq!(server.calls("create").len(), 4);
    project.save("docs/a", "edited");
    watcher.wait_for("paused", 2);
    assert_eq!(server.calls("create").len(), 8);
}

#[cfg(unix)]
#[test]
fn a_server_stays_up_until_its_settings_change() {
    let yaml = "steps: { a: { tool: test.echo, with: { text: \"{{ 'a' | read }}\" } } }\n\
        outputs: { out: '{{ steps.a.output }}' }";
    let project = Project::with(yaml).file("a", "one");
    let server = McpServer::new(&project);
    let project = project.config(&server.config("test", ""));
    let mut watcher = Watcher::of(&project, "");
    watcher.until_output(json!("one"));
    project.save("a", "two");
    watcher.until_output(json!("two"));
    project.save("specloom.yaml", "broken");
    assert_eq!(watcher.next()["status"], "invalid");
    project
        .save("specloom.yaml", &format!("budget: {{ tokens: 9 }}\n{}", server.config("test", "")));
    watcher.until_output(json!("two"));
    assert_eq!(server.starts(), 1);

    project.save("specloom.yaml", &server.config("test", "env: { A: b }"));
    watcher.until_output(json!("two"));
    assert_eq!(server.starts(), 2);
    project.signal(&watcher.child, "INT");
    assert_eq!(watcher.child.wait().unwrap().code(), Some(130));
    wait_until("the servers have ended", || !server.has_processes());
}

#[test]
fn the_screen_says_what_changed_and_which_findings_are_new_or_fixed() {
    const SPEC: &str = "openspec/specs/holds/spec.md";
    let project = Project::example();
    let (watcher, sound) = (Watcher::start(&project, "watch"), project.read(SPEC));
    watcher.wait_for("watching ", 1);
    project.save(SPEC, &sound.replace("#### Scenario", "Scenario"));
    watcher.wait_for("check did not pass", 1);
    watcher.wait_for(" new:\nerror[openspec/", 1);
    assert!(watcher.stderr().contains(&format!("changed {SPEC}")));
    project.save(SPEC, &sound);
    watcher.wait_for("fixed error[openspec/", 1);
    assert_eq!(watcher.stdout().matches("warning[audit/overlap]").count(), 1, "it is old");
}

#[cfg(unix)]
#[test]
fn a_file_that_becomes_a_link_is_still_watched() {
    let project = gathering();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    project.write("kept/a.txt", "a");
    std::os::unix::fs::symlink("../kept/a.txt", project.path("link")).unwrap();
    project.rename("link", "docs/a.md");
    watcher.linger();
    project.save("kept/a.txt", "b");
    watcher.until_output(json!("b"));
}

#[test]
fn a_person_who_keeps_saving_during_a_command_is_not_taken_for_a_loop() {
    let yaml = r#"
        steps:
          text: { tool: fs.read_file, with: { path: a } }
          slow: { needs: text, tool: shell.run, with: { command: [sleep, "0.3"] } }
        outputs: { out: "{{ steps.text.output }}" }
    "#;
    let project =
        Project::with(yaml).file("a", "start").config("permissions: { commands: [sleep] }");
    let mut watcher = Watcher::of(&project, "");
    for number in 0..=25 {
        project.save("a", &number.to_string());
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    watcher.until_output(json!("25"));
}

/// Each run opens the project's folder, so one that is never freed shows as an open file.
#[cfg(target_os = "linux")]
#[test]
fn earlier_runs_are_freed() {
    let project = gathering();
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    for number in 0..30 {
        project.save("docs/a.md", &number.to_string());
        watcher.until_output(json!(number.to_string()));
    }
    let open = fs::read_dir(format!("/proc/{}/fd", watcher.child.id())).unwrap().flatten();
    let root = project.path("");
    let handles =
        open.filter(|one| fs::read_link(one.path()).is_ok_and(|path| path == root)).count();
    assert!((1..15).contains(&handles), "{handles}");
}
