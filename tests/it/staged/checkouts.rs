//! Checkouts in which the disk is not simply what git stores: sparse ones, and filtered files.

use super::{GATHER, staged};
use crate::support::Project;

fn results(project: &Project, line: &str) -> String {
    let output = project.run(&format!("run {line} --format json"));
    let report = output.json();
    format!("{:?} {} {} {}", output.code, report["findings"], report["outputs"], report["writes"])
}

#[test]
fn a_sparse_checkout_reads_like_a_full_one() {
    let lines = ["check", "status", "adr title=Next --dry-run", "index --dry-run"];
    for cone in ["openspec/changes", "--sparse-index workflows", "--no-cone /specloom.yaml"] {
        let project = Project::example().committed();
        project.remove("docs/spec-index.md");
        project.commit();
        let full = lines.map(|line| results(&project, line));
        project.git(&format!("sparse-checkout set {cone}"));
        assert!(!project.has("openspec/specs"));
        assert_eq!(lines.map(|line| results(&project, line)), full, "{cone}");
    }
}

#[test]
fn a_file_outside_a_sparse_checkout_is_never_replaced() {
    let project = Project::new().file("docs/in/a.md", "a").file("docs/out/b.md", "b").committed();
    project.git("sparse-checkout set docs/in");
    for call in ["fs.write_file path=docs/out/b.md content=x", "fs.delete_file path=docs/out/b.md"]
    {
        project.run(&format!("tools call {call}")).exits(3).says("git sparse-checkout add");
    }
    assert!(!project.has("docs/out"));
    project.run("tools call fs.write_file path=docs/in/a.md content=x").exits(0);

    let project = project.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let refused = project.run("run check").says("sparse checkout, and git cannot list");
    assert_ne!(refused.code, Some(0));
}

#[cfg(unix)]
#[test]
fn staged_files_are_read_as_they_would_be_checked_out() {
    let project = Project::with(GATHER).committed();
    project.write(
        "../.gitconfig",
        "[filter \"coded\"]\nclean = base64\nsmudge = base64 -d\nrequired\n",
    );
    let project = project.file(".gitattributes", "*.md filter=coded\n");
    let project = project.file("docs/a b.md", "text").file("docs/b.txt", "plain");
    project.git("add -A");
    project.write("docs/a b.md", "not staged");
    assert_eq!(staged(&project), "docs/a b.md=text,4 docs/b.txt=plain,5 ");

    let below = ["-C", "docs", "tools", "call", "fs.read_file", "path=a b.md", "--staged"];
    project.write("docs/.gitattributes", "/a* filter=coded\n");
    project.write(".gitattributes", "");
    project.run_words(&below).exits(0).prints("text");
    project.git("config filter.coded.smudge false");
    project.run_words(&below).exits(3).says("smudge filter failed");
}
