//! Pending writes, landing and previews.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::{Arc, OnceLock};

use serde_json::json;

use crate::support::{Output, Project, Provider, Reply, dedent};

const CHANGE: &str = r#"
    steps:
      edit: { tool: fs.edit_file, with: { path: docs/a.md, old_text: two, new_text: "2\n2b" } }
      add: { tool: fs.write_file, with: { path: docs/new/b.md, content: "new\n" } }
      drop: { tool: fs.delete_file, with: { path: docs/c.md } }
      after: { needs: [edit, add, drop], tool: fs.discover, with: { glob: "docs/**", content: true } }
    outputs: { after: "{{ steps.after.output | map(attribute='content') }}" }
"#;

#[test]
fn a_preview_shows_diffs_and_later_steps_see_its_writes() {
    let project = Project::with(CHANGE).file("docs/a.md", "one\ntwo\n").file("docs/c.md", "gone\n");
    let before = project.snapshot();
    let expected = r#"
        --- a/docs/a.md
        +++ b/docs/a.md
        @@ -1,2 +1,3 @@
         one
        -two
        +2
        +2b
        --- a/docs/c.md
        +++ /dev/null
        @@ -1 +0,0 @@
        -gone
        --- /dev/null
        +++ b/docs/new/b.md
        @@ -0,0 +1 @@
        +new

        after: ["one\n2\n2b\n","new\n"]
    "#;
    assert_eq!(project.run("run w --dry-run").exits(0).stdout, dedent(expected));
    project
        .run("run w --check --color always")
        .exits(1)
        .prints("\u{1b}[31m-two")
        .prints("\u{1b}[32m+2b");
    assert_eq!((project.snapshot(), project.has(".specloom/lock")), (before, false));

    let (preview, real) = (project.report("run w --check", 1), project.report("run w", 0));
    assert_eq!((&preview["writes"], &preview["outputs"]), (&real["writes"], &real["outputs"]));
    assert_eq!(project.read("docs/a.md"), "one\n2\n2b\n");
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_mode_line_ends_and_mark() {
    let project =
        Project::with(CHANGE).file("docs/a.md", "\u{feff}one\r\ntwo\r\n").file("docs/c.md", "");
    fs::set_permissions(project.path("docs/a.md"), fs::Permissions::from_mode(0o750)).unwrap();
    project.run("run w").exits(0);
    assert_eq!(project.read("docs/a.md"), "\u{feff}one\r\n2\r\n2b\r\n");
    assert_eq!(project.path("docs/a.md").metadata().unwrap().mode() & 0o777, 0o750);
}

#[cfg(unix)]
#[test]
fn identical_bytes_are_not_written() {
    let project = Project::with(
        r#"steps: { a: { tool: fs.write_file, with: { path: docs/a, content: "x\n" } } }"#,
    )
    .file("docs/a", "x\r\n");
    let inode = || project.path("docs/a").metadata().unwrap().ino();
    let before = inode();
    project.run("run w --check").exits(0);
    assert_eq!(project.report("run w", 0)["writes"], json!([]));
    assert_eq!((inode(), project.has(".specloom/lock")), (before, false));
}

#[test]
fn what_a_person_types_during_a_run_is_not_overwritten() {
    let yaml = r#"
        steps:
          look: { tool: fs.get_file_info, with: { path: docs/new.md } }
          ask: { needs: look, llm: { prompt: "{{ 'docs/a.md' | read }}" } }
          edited: { tool: fs.write_file, with: { path: docs/a.md, content: "{{ steps.ask.output }}" } }
          created: { tool: fs.write_file, with: { path: docs/new.md, content: "{{ steps.ask.output }}" } }
    "#;
    let project = Project::with(yaml).file("docs/a.md", "old");
    let docs = project.path("docs");
    let provider = Provider::new(move |_| {
        ["a.md", "new.md"].iter().for_each(|name| fs::write(docs.join(name), "typed").unwrap());
        Reply::text("from the model")
    });
    let project = project.config(&provider.config());
    project
        .run("run w")
        .exits(3)
        .says("`docs/a.md` changed on disk")
        .says("`docs/new.md` changed on disk");
    assert_eq!([project.read("docs/a.md"), project.read("docs/new.md")], ["typed", "typed"]);
}

#[test]
fn a_steps_writes_are_its_own_until_it_succeeds() {
    let on_disk: Arc<OnceLock<bool>> = Arc::default();
    let project = Project::with("steps: { ask: { llm: { prompt: go, tools: 'fs.*' } } }");
    let (seen, path) = (on_disk.clone(), project.path("docs/a"));
    let provider = Provider::new(move |asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__write_file", json!({"path": "docs/a", "content": "draft"})),
            ("fs__search", json!({"pattern": "draft"})),
        ]),
        _ => {
            seen.set(path.exists()).unwrap();
            Reply::Status(400, "no")
        }
    });
    let project = project.config(&provider.config());
    project.run("run w").exits(3);
    assert!(provider.take()[1].results()[1].contains("docs/a"));
    assert_eq!((on_disk.get(), project.has("docs")), (Some(&false), false));
}

#[test]
fn unordered_writers_of_one_path_fail() {
    let write = r#"tool: fs.write_file, with: { path: "docs/{{ 'a' }}", content: x }"#;
    let run = |steps: String| Project::with(&format!("steps: {{ {steps} }}")).run("run w");
    run(format!("a: {{ {write} }}, b: {{ {write} }}"))
        .exits(3)
        .says("`docs/a` is also written by step `a`");
    run(format!("a: {{ for_each: [1, 2], {write} }}")).exits(3).says("another item of this step");
    run(format!("a: {{ {write} }}, b: {{ needs: a, {write} }}")).exits(0);

    let callers =
        Project::with("steps: { a: { tool: workflow.inner }, b: { tool: workflow.inner } }");
    callers
        .file("workflows/inner.yaml", &format!("steps: {{ x: {{ {write} }} }}"))
        .run("run w")
        .exits(3)
        .says("also written");
}

#[test]
fn the_next_run_completes_a_landing_that_was_cut_short() {
    let manifest = json!({"version": 1, "files": [
        {"path": "docs/a", "before": null, "delete": false},
        {"path": "docs/b", "before": blake3::hash(b"old").to_string(), "delete": false},
    ]});
    let project = Project::with(
        "steps: { a: { tool: fs.read_file, with: { path: docs/b } } }\n\
        outputs: { b: '{{ steps.a.output }}' }",
    )
    .file("docs/a", "new")
    .file("docs/b", "old")
    .file(".specloom/journal/1", "new")
    .file(".specloom/journal/landing.json", &manifest.to_string());
    assert_eq!(project.run("run w").exits(0).says("finished writing").stdout, "new\n");
}

#[test]
fn runs_at_once_land_whole_or_are_refused() {
    let inner = r#"
        inputs: { mark: { type: string } }
        steps: { a: { for_each: range(20), tool: fs.write_file, with: { path: "docs/{{ item }}", content: "{{ inputs.mark }}" } } }
    "#;
    let outer = r#"{ inputs: { mark: { type: string } }, steps: { a: { tool: workflow.inner, with: { mark: "{{ inputs.mark }}" } } } }"#;
    let project = Project::with(outer).file("workflows/inner.yaml", inner);
    let children: Vec<_> =
        (0..6).map(|mark| project.spawn(&format!("run w mark={mark}"))).collect();
    let outputs: Vec<_> = children.into_iter().map(Output::of).collect();
    let mark = project.read("docs/0");
    assert!((0..20).all(|number| project.read(&format!("docs/{number}")) == mark));
    assert_eq!(outputs[mark.parse::<usize>().unwrap()].code, Some(0));
    assert!(
        outputs
            .iter()
            .all(|output| output.code == Some(0) || output.stderr.contains("changed on disk"))
    );
}

#[test]
fn an_edit_during_a_run_is_kept_even_if_the_run_never_read_the_file() {
    let yaml = r#"
        steps:
          ask: { llm: { prompt: go } }
          write: { for_each: [edited, created, untouched], tool: fs.write_file, with: { path: "docs/{{ item }}", content: "{{ steps.ask.output }}" } }
    "#;
    let project = Project::with(yaml).file("docs/edited", "old").file("docs/untouched", "old");
    let docs = project.path("docs");
    let provider = Provider::new(move |_| {
        // File times are coarse: let them move past the start of the run.
        std::thread::sleep(std::time::Duration::from_millis(20));
        ["edited", "created"].iter().for_each(|name| fs::write(docs.join(name), "typed").unwrap());
        Reply::text("new")
    });
    let project = project.config(&provider.config());
    project.run("run w").exits(3).says("2 of 3 items failed");
    assert_eq!(
        ["edited", "created", "untouched"].map(|name| project.read(&format!("docs/{name}"))),
        ["typed", "typed", "new"]
    );
}

#[test]
fn a_replayed_conversation_whose_writes_have_landed_pays_nothing_and_changes_nothing() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::Calls(vec![
            ("fs__write_file", json!({"path": "docs/new", "content": "new"})),
            (
                "fs__edit_file",
                json!({"path": "docs/a", "old_text": "title", "new_text": "title plus"}),
            ),
            ("fs__edit_file", json!({"path": "docs/a", "old_text": "old", "new_text": "fresh"})),
        ]),
        _ => Reply::text("done"),
    });
    let project = Project::with("steps: { ask: { llm: { prompt: go, tools: 'fs.*' } } }")
        .config(&provider.config())
        .file("docs/a", "title, old");
    project.run("run w").exits(0);
    project.run("run w --frozen --check").exits(0);
    assert_eq!(project.read("docs/a"), "title plus, fresh");
}

#[test]
fn a_step_that_cannot_do_without_what_a_preview_left_out_is_left_out_too() {
    let yaml = r#"
        steps:
          ask: { llm: { prompt: go } }
          write: { tool: fs.write_file, with: { path: docs/a, content: "{{ steps.ask.output }}" } }
          read: { needs: write, tool: fs.read_file, with: { path: docs/a } }
    "#;
    Project::with(yaml)
        .config(&Provider::echo().config())
        .run("run w --dry-run")
        .exits(0)
        .says("skipped read: it cannot be tried without `write`");
}
