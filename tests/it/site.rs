//! `specloom site`. `tests/interop/test_reader.py` reads one in a browser.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::Project;

fn files_in(project: &Project, folder: &str) -> BTreeMap<String, Vec<u8>> {
    project.snapshot().into_iter().filter(|(path, _)| path.starts_with(folder)).collect()
}

fn has(site: &BTreeMap<String, Vec<u8>>, text: &str) -> bool {
    site.values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}

#[test]
fn a_site_is_the_same_twice_and_is_no_part_of_the_project() {
    let project = Project::example().committed();
    let seen = || {
        let found = project
            .call("context.search", json!({"query": "specloom loans javascript", "limit": 99}))
            .exits(0)
            .stdout;
        (
            found,
            project.call("fs.discover", json!({"glob": "**"})).exits(0).stdout,
            project.report("check", 0)["findings"].clone(),
        )
    };
    let before = seen();
    project.run("site public").exits(0).prints("index.html");
    let first = files_in(&project, "public/");
    assert!(has(&first, "Members borrow tools") && has(&first, "Keep records in SQLite"));
    assert!(!has(&first, project.path("").to_str().unwrap()));
    project.commit();
    project.run("site public").exits(0);
    assert!(files_in(&project, "public/") == first);
    assert_eq!(seen(), before);
}

#[test]
fn only_files_that_it_wrote_are_replaced_or_deleted() {
    let project = Project::example().file("out/index.html", "mine");
    project.run("site out").exits(3).says("not as specloom wrote it");
    assert_eq!(files_in(&project, "out/").len(), 1);
    project.rename("out/index.html", "out/CNAME");
    project.run("site out").exits(0);
    let own = format!("out/specloom-site-files/{}.js", "0".repeat(32));
    project.write(&own, "mine");
    project.edit("openspec/specs/loans/spec.md", "neighbourhood", "village");
    project.run("site out").exits(0);
    assert!(!has(&files_in(&project, "out/"), "from the neighbourhood workshop"));
    assert!(project.has(&own) && project.has("out/CNAME"));
    project.edit("out/index.html", "<title>", "<title>Our ");
    project.run("site out").exits(3).says("not as specloom wrote it");
    project.run("site openspec/changes/site").exits(2).says("choose another folder");
}

#[cfg(unix)]
#[test]
fn a_site_holds_nothing_that_the_fence_hides() {
    let delta = "## ADDED Requirements\n\n### Requirement: hunter2\n\nIt SHALL hunter2.\n";
    let project = Project::example()
        .file(".gitignore", "private*\n*-private.md\n")
        .file(".env", "hunter2")
        .file("openspec/changes/private/specs/loans/spec.md", delta)
        .file("openspec/changes/limit-power-tools/private.md", "hunter2")
        .file("openspec/specs/private/spec.md", delta)
        .file("docs/adr/0009-private.md", "# hunter2\n")
        .file("openspec/specs/loans/notes.md", "[a](../../../.env)");
    std::os::unix::fs::symlink("../../../.env", project.path("openspec/specs/loans/link.md"))
        .unwrap();
    let project = project.committed();
    project.run("site out --suggested-links").exits(0);
    assert!(!has(&files_in(&project, "out/"), "hunter2"));
}
