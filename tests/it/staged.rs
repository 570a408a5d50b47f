//! `--staged` reads the index, and only that.

mod checkouts;

#[cfg(unix)]
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Project, Provider};

const GATHER: &str = r#"
    steps:
      found: { tool: fs.discover, with: { glob: "docs/**", content: true } }
    outputs:
      out: "{% for file in steps.found.output %}{{ file.path }}={{ file.content }},{{ file.size }} {% endfor %}"
"#;

fn staged(project: &Project) -> Value {
    project.report("run w --staged", 0)["outputs"]["out"].clone()
}

#[test]
fn it_sees_what_the_commit_would_hold_and_touches_nothing() {
    let project = Project::with(GATHER);
    for name in ["part", "gone", "moved", "unlinked", "empty"] {
        project.write(&format!("docs/{name}"), if name == "empty" { "" } else { name });
    }
    let project = project.committed();
    project.write("docs/part", "staged");
    project.git("add docs/part");
    project.write("docs/part", "not staged");
    project.git("rm -q --cached docs/gone");
    project.git("mv docs/moved docs/there");
    project.remove("docs/unlinked");
    project.write("docs/draft", "untracked");
    project.write("docs/intended", "later");
    project.git("add -N docs/intended");
    let before = project.snapshot();
    assert_eq!(
        staged(&project),
        "docs/empty=,0 docs/part=staged,6 docs/there=moved,5 docs/unlinked=unlinked,8 "
    );
    assert_eq!(project.snapshot(), before);
    assert!(!project.has(".specloom/lock"));
}

#[test]
fn the_config_and_the_workflow_come_from_the_index_too() {
    let project = Project::with(GATHER).file("docs/a", "a").committed();
    project.write("specloom.yaml", "broken");
    project.write("workflows/w.yaml", "broken");
    project.write("workflows/draft.yaml", GATHER);
    assert_eq!(staged(&project), "docs/a=a,1 ");
    project.run("run workflows/w.yaml --staged").exits(0);
    project.run("run workflows/draft.yaml --staged").exits(2).says("it is not staged");
    project.git("add specloom.yaml");
    project.write("specloom.yaml", "");
    project.run("run w --staged").exits(2);
}

#[test]
fn a_write_is_a_failure_and_stays_off_the_disk() {
    let project = Project::with(
        "steps: { a: { tool: fs.write_file, with: { path: docs/a, content: new } } }",
    );
    let project = project.file("docs/a", "old").committed();
    project.run("run w --staged").exits(1).prints("+new");
    assert_eq!(project.read("docs/a"), "old");
    project.run("run w").exits(0);
    project.run("run w --staged").exits(1);
    project.git("add docs");
    project.run("run w --staged").exits(0);
}

#[test]
fn an_untracked_draft_is_not_paid_for() {
    let provider = Provider::new(|_| crate::support::Reply::text(r#"{"findings": []}"#));
    let project = Project::example().config(&provider.config()).committed();
    project.write("openspec/specs/draft/spec.md", "A draft.");
    project.write(
        "openspec/specs/holds/spec.md",
        project.read("openspec/specs/holds/spec.md") + "\nMore.\n",
    );
    project.git("add openspec/specs/holds");
    project.run("run --staged").exits(0);
    assert_eq!(project.report("run review --staged", 0)["outputs"]["documents"], 1);
    assert!(provider.take().iter().all(|asked| asked.prompt().contains("specs/holds/")));
}

#[cfg(unix)]
#[test]
fn links_are_followed_within_the_index() {
    let project =
        Project::with(GATHER).file("kept/a", "a").file("docs/b", "b").file(".env", "secret");
    symlink("../kept/a", project.path("docs/link")).unwrap();
    let project = project.committed();
    project.write("kept/a", "not staged");
    assert_eq!(staged(&project), "docs/b=b,1 docs/link=a,1 ");
    for (target, error) in [
        ("../../outside", "leads through a link"),
        ("bad", "leads through a link"),
        ("../.env", "named like a secret"),
    ] {
        symlink(target, project.path("docs/bad")).unwrap();
        project.git("add docs/bad");
        project.remove("docs/bad");
        project.run("run w --staged").exits(3).says(error);
    }
}

#[test]
fn what_the_index_cannot_show_is_an_error() {
    Project::with(GATHER).run("run w --staged").exits(2).says("not a git repository");

    let project = Project::with(GATHER).file("docs/a", "base").committed();
    let commit = project.git("rev-parse HEAD").stdout;
    project.git(&format!("update-index --add --cacheinfo 160000,{},openspec", commit.trim()));
    assert_eq!(staged(&project), "docs/a=base,4 ");
    project.run("run --staged").exits(3).says("`openspec` is a submodule");
    project.git("reset -q");

    for (switch, text) in [("switch -q -c other", "theirs"), ("switch -q main", "ours")] {
        project.git(switch);
        project.write("docs/a", text);
        project.commit();
    }
    project.try_git("merge other").exits(1);
    project.run("run w --staged").exits(2).says("`docs/a` has a merge conflict");
}

#[test]
fn another_repositorys_hook_variables_are_not_obeyed() {
    let outer = Project::new().file("docs/theirs", "x").committed();
    let path = |name: &str| outer.path(name).to_string_lossy().into_owned();
    let project = Project::with(GATHER).file("docs/a", "a").committed();
    let project = project.env("GIT_DIR", &path(".git")).env("GIT_INDEX_FILE", &path(".git/index"));
    assert_eq!(staged(&project), json!("docs/a=a,1 "));
}
