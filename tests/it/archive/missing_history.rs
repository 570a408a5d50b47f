//! Where git cannot give the history, `check` says so once and `archive` refuses.

use super::bases::{
    DELTA, NEWER, OLD, OURS, RECORD, SPEC, archive_rival, assert_archives, assert_stale, edit_spec,
    kettle, modified, written,
};
use crate::support::Project;

fn clone(source: &Project, option: &str) -> Project {
    let clone = Project::new();
    clone.remove("specloom.yaml");
    clone.git(&format!("clone -q {option} file://{} .", source.path("").display()));
    clone
}

#[track_caller]
fn assert_unchecked(project: &Project, cause: &str) {
    let report = project.report("run --fail-on warning", 1);
    let findings = report["findings"].as_array().unwrap().iter();
    let warnings: Vec<_> = findings.filter(|one| one["rule"] == "audit/unknown-base").collect();
    assert_eq!(warnings.len(), 1, "{report}");
    assert_eq!(warnings[0]["level"], "warning");
    assert!(warnings[0]["message"].as_str().unwrap().contains(cause), "{report}");
    project.run("run status").exits(0).prints("audit/unknown-base");
    project.run("run archive change=x").exits(3).says(cause).says("`replace=true`");
    project.run("run archive change=x replace=true --dry-run").exits(0);
}

#[test]
fn a_shallow_clone_checks_the_entries_that_it_reaches() {
    let source = written().file("openspec/changes/w/specs/kettle/spec.md", &modified(OURS));
    edit_spec(&source);
    let late = modified(&format!("{OLD}{}", NEWER.replace("dry", "empty")));
    let source = source.file("openspec/changes/late/specs/kettle/spec.md", &late).committed();

    let shallow = clone(&source, "--depth=1");
    assert_unchecked(&shallow, "shallow clone");
    shallow.run("run --staged").exits(0).prints("git fetch --unshallow");
    shallow.git("fetch -q --depth=2");
    assert_unchecked(&shallow, "shallow clone");
    assert_archives(&shallow, "late");
    shallow.git("fetch -q --unshallow");
    assert_stale(&shallow, "x", "from git");
}

#[test]
fn a_shallow_clone_needs_no_more_where_it_is_whole_or_the_base_is_recorded() {
    let single_commit = kettle().file(DELTA, &modified(OURS)).committed();
    clone(&single_commit, "--depth=1").run("run --fail-on warning").exits(0);

    let source = written();
    source.run("tools call openspec.rebase change=x").exits(0);
    source.commit();
    clone(&source, "--depth=1").run("run --fail-on warning").exits(0);
    edit_spec(&source);
    assert_stale(&clone(&source, "--depth=1"), "x", "recorded");
}

#[test]
fn an_archive_in_a_shallow_clone_records_no_base_that_it_does_not_know() {
    let shallow = clone(&written(), "--depth=1");
    archive_rival(&shallow, "");
    assert!(!shallow.has(RECORD));
}

#[test]
fn a_git_that_fails_is_named() {
    assert_unchecked(&written().env("PATH", "/nonexistent"), "`git` is not installed");
    let project = written();
    project.write(".git/config", "[oops\n");
    assert_unchecked(&project, "bad config");
    let project = written();
    project.write(".git/refs/heads/main", "");
    assert_unchecked(&project, "git");
}

#[test]
fn a_lost_object_is_not_taken_for_an_absent_file() {
    for object in [format!("HEAD~:{SPEC}"), "HEAD~:openspec".into(), "HEAD~".into()] {
        let project = written();
        edit_spec(&project);
        let hash = project.git(&format!("rev-parse {object}")).stdout;
        project.remove(&format!(".git/objects/{}/{}", &hash[..2], hash[2..].trim()));
        assert_unchecked(&project, "git");
    }
}

#[test]
fn a_partial_clone_is_checked_while_its_remote_can_be_reached() {
    let source = written();
    edit_spec(&source);
    source.git("config uploadpack.allowFilter true");
    assert_stale(&clone(&source, "--filter=blob:none"), "x", "from git");
    let cut_off = clone(&source, "--filter=blob:none");
    drop(source);
    assert_unchecked(&cut_off, "cannot read an earlier version");
}

#[test]
fn no_repository_and_no_commit_are_no_failure_of_git() {
    let project = kettle().file(DELTA, &modified(OURS));
    project.run("run --fail-on warning").exits(0);
    project.git("init -q");
    project.run("run --fail-on warning").exits(0);
    assert_archives(&project, "x");
}

#[cfg(unix)]
#[test]
fn a_filter_that_does_not_decode_the_history_is_named() {
    for (pattern, clean, smudge) in [
        ("*.md", "base64", "base64 -d"),
        ("openspec/changes/**", "tr A-Za-z N-ZA-Mn-za-m", "tr A-Za-z N-ZA-Mn-za-m"),
    ] {
        let project = Project::new().committed();
        let config = project.read(".git/config");
        let configure = |smudge: &str| {
            let filter = format!("[filter \"coded\"]\nclean = {clean}\nsmudge = {smudge}\n");
            project.write(".git/config", config.clone() + &filter);
        };
        configure(smudge);
        project.write(".gitattributes", format!("{pattern} filter=coded\n"));
        project.write(SPEC, kettle().read(SPEC));
        project.write(DELTA, "To be written.\n");
        project.commit();
        project.write(DELTA, modified(OURS));
        project.commit();
        edit_spec(&project);
        assert_stale(&project, "x", "from git");
        for broken in ["no-such-program", "cat", "true"] {
            configure(broken);
            assert_unchecked(&project, "filter `coded`");
        }
        project.write(".git/config", &config);
        assert_unchecked(&project, "filter `coded`");
    }
}

#[test]
fn a_filter_that_is_not_configured_does_no_harm_to_plain_files() {
    let project = written().file(".gitattributes", "*.md filter=absent\n*.png filter=lfs\n");
    project.commit();
    project.run("run --fail-on warning").exits(0);
    edit_spec(&project);
    assert_stale(&project, "x", "from git");
}

#[test]
fn an_orphan_branch_does_not_make_an_entry_new() {
    let project = written();
    edit_spec(&project);
    project.git("checkout -q --orphan fresh");
    assert_unchecked(&project, "no commit yet");
    project.commit();
    assert_stale(&project, "x", "from git");
}

#[test]
fn a_baseline_neither_forgets_nor_hides_what_went_unchecked() {
    const BASELINE: &str = ".specloom-baseline.json";
    let source = written();
    edit_spec(&source);
    source.run("run --update-baseline").exits(0);
    source.commit();
    let shallow = clone(&source, "--depth=1");
    assert_eq!(shallow.report("run", 0)["baseline"]["fixed"], serde_json::json!([]));
    shallow.run("run --update-baseline").exits(0);
    assert!(shallow.read(BASELINE).contains("audit/stale-base"));
    assert_eq!(shallow.read(BASELINE), source.read(BASELINE));
    assert_unchecked(&shallow, "shallow clone");
}
