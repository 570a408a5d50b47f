//! What tools and templates may read and write.

mod like_git;

#[cfg(unix)]
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::Project;

fn discovered(project: &Project, glob: &str) -> Vec<String> {
    let files = project.call("fs.discover", json!({"glob": glob})).exits(0).json();
    files.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

fn write(path: &str) -> Value {
    json!({"path": path, "content": "x"})
}

#[cfg(unix)]
#[test]
fn secrets_state_and_the_outside_cannot_be_read_by_any_route() {
    let project = Project::new()
        .config("answers: kept")
        .file(".gitignore", "build/\n")
        .file("docs/a.md", "a");
    for path in [
        ".env.local",
        "certs/a.pem",
        "build/out.md",
        ".git/config",
        ".specloom/x",
        "kept/a.json",
        "../outside",
    ] {
        project.write(path, "secret");
    }
    symlink("../.env.local", project.path("docs/env.md")).unwrap();
    symlink("../../outside", project.path("docs/out.md")).unwrap();
    symlink("../kept", project.path("docs/linked")).unwrap();
    for (path, reason) in [
        (".env.local", "`permissions.read`"),
        (".ENV.local", "named like a secret"),
        ("certs/a.pem", "named like a secret"),
        ("build/out.md", "ignored by git"),
        ("docs/../.git/config", "git's own data"),
        (".specloom/x", "specloom's own state"),
        ("kept/a.json", "a recorded answer"),
        ("docs/linked/a.json", "a recorded answer"),
        ("docs/env.md", "named like a secret"),
        ("docs/out.md", "leaves the project"),
        ("../outside", "climbs above the root"),
        (project.path("docs/a.md").to_str().unwrap(), "from the project's root"),
    ] {
        project.call("fs.read_file", json!({"path": path})).exits(3).says(reason);
    }
    assert_eq!(project.call("fs.search", json!({"pattern": "secret"})).exits(0).json(), json!([]));
    assert_eq!(
        discovered(&project, "**"),
        [".gitignore", "docs/a.md", "docs/env.md", "docs/out.md", "specloom.yaml"]
    );
    assert!(discovered(&project, "docs/linked/*").is_empty());
    project.call("fs.list_files", json!({"path": "kept"})).exits(3);
    project.call("fs.discover", json!({"glob": "docs/*.md", "content": true})).exits(3);
    project.write(
        "workflows/w.yaml",
        r#"steps: { a: { tool: core.value, with: { value: "{{ '.env.local' | read }}" } } }"#,
    );
    project.run("run w").exits(3).says("named like a secret");
}

#[cfg(unix)]
#[test]
fn permissions_add_to_the_defaults_but_never_reach_what_decides_a_run() {
    let project = Project::new()
        .file(".gitignore", "build/\n")
        .file("build/a/out.md", "x")
        .file("build/b.md", "x");
    project.call("fs.write_file", write("README.md")).exits(3).says("`permissions.write`");
    symlink("..", project.path("docs")).unwrap();
    project.call("fs.write_file", write("docs/x")).exits(3);
    std::fs::remove_file(project.path("docs")).unwrap();

    let project =
        project.config("permissions: { read: [build/a], write: ['**'] }\nanswers: docs/answers");
    assert_eq!(discovered(&project, "build/**"), ["build/a/out.md"]);
    project.call("fs.write_file", write("README.md")).exits(0);
    symlink("workflows", project.path("alias")).unwrap();
    project.write("workflows/w.yaml", "");
    let before = project.snapshot();
    let protected = [
        "specloom.yaml",
        "workflows/w.yaml",
        "Templates/a",
        ".git/hooks/x",
        "docs/.git/x",
        "docs/answers/x",
        "alias/w.yaml",
    ];
    for path in protected {
        project.call("fs.write_file", write(path)).exits(3).says("which no step may");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_workflow_run_by_path_cannot_rewrite_itself() {
    let project = Project::new()
        .file("docs/w.yaml", "steps: { a: { tool: fs.delete_file, with: { path: docs/w.yaml } } }");
    project.run("run docs/w.yaml").exits(2).says("is a workflow");
}

#[cfg(unix)]
#[test]
fn writing_through_a_link_keeps_the_link() {
    let project = Project::new().file("docs/real.md", "old");
    symlink("real.md", project.path("docs/link.md")).unwrap();
    project.call("fs.write_file", write("docs/link.md")).exits(0);
    assert!(project.path("docs/link.md").is_symlink());
    assert_eq!(project.read("docs/real.md"), "x");
}

#[test]
fn ignore_rules_nest_and_a_tracked_file_is_never_ignored() {
    let project = Project::new()
        .file(".gitignore", "*.log\nout/\n")
        .file("sub/.gitignore", "!keep.log\n/local.md\n");
    for path in [
        "a.log",
        "sub/keep.log",
        "sub/local.md",
        "sub/deep/local.md",
        "out/tracked.md",
        "out/other.md",
    ] {
        project.write(path, "x");
    }
    assert_eq!(discovered(&project, "**/*.{md,log}"), ["sub/deep/local.md", "sub/keep.log"]);
    project.git("init --quiet");
    project.git("add --force out/tracked.md");
    project.write(".git/info/exclude", "deep/\n");
    assert_eq!(discovered(&project, "**/*.{md,log}"), ["out/tracked.md", "sub/keep.log"]);

    // A project below the repository's root obeys the rules above it.
    project.write("sub/b.log", "x");
    let below = project.run("-C sub tools call fs.discover glob=*.log").exits(0).json();
    assert_eq!(below.as_array().unwrap().len(), 1);
}
