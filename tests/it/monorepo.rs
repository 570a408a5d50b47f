//! Projects with several OpenSpec roots, and roots whose specs are in a store.

mod inside;
mod models;
mod stores;

use serde_json::{Value, json};

use crate::support::{McpClient, Output, Project, Watcher};

const PURPOSE: &str =
    "## Purpose\nA long enough account of what this capability is for, and why.\n";
const BLOCK: &str = "### Requirement: Heat\nIt SHALL heat.\n#### Scenario: On\n- THEN it is hot\n";
const BROKEN: &str = "## Requirements\n### Requirement: Heat\nIt SHALL heat.\n";

fn spec() -> String {
    format!("{PURPOSE}## Requirements\n{BLOCK}")
}

/// Gives the package a spec `oven`, and a change `name` that modifies it.
fn add_root(project: &Project, package: &str, name: &str) {
    project.write(&format!("{package}openspec/specs/oven/spec.md"), spec());
    project.write(
        &format!("{package}openspec/changes/{name}/specs/oven/spec.md"),
        format!("## MODIFIED Requirements\n{}", BLOCK.replace("heat.", "heat fast.")),
    );
}

fn monorepo() -> Project {
    let project = Project::new();
    add_root(&project, "", "top");
    add_root(&project, "packages/hob/", "warm");
    add_root(&project, "packages/grill/", "warm");
    project.committed()
}

fn run_in(project: &Project, folder: &str, line: &str) -> Output {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    Output::of(command.current_dir(project.path(folder)).spawn().unwrap())
}

fn column(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|one| one[field].as_str().unwrap().to_owned()).collect()
}

fn roots(project: &Project) -> Vec<String> {
    column(&project.run("tools call openspec.roots").exits(0).json(), "package")
}

#[test]
fn a_broken_spec_in_a_package_fails_the_check_at_the_top() {
    let project = monorepo();
    project
        .run("run")
        .exits(0)
        .says("read 3 specs and 3 changes in 3 roots, and 0 records in 0 folders")
        .prints("packages/hob/openspec");
    project.write("packages/hob/openspec/specs/oven/spec.md", BROKEN);
    project.run("run").exits(1).prints("packages/hob/openspec/specs/oven/spec.md");
    project.run("run --staged").exits(0);
    project.git("add -A");
    project.run("run --staged").exits(1);
}

#[test]
fn only_the_projects_own_roots_are_found() {
    let project = Project::new().file(".gitignore", "out/\n");
    for package in
        ["node_modules/a", "tests/b", "c/examples/d", "out", "a/b/c/d/e/f/g/h", "app/[id]"]
    {
        add_root(&project, &format!("{package}/"), "warm");
    }
    project.write(".claude/commands/openspec/apply.md", "Apply it.\n");
    project.write("only-config/openspec/config.yaml", "schema: spec-driven\n");
    assert_eq!(roots(&project), ["a/b/c/d/e/f/g/h", "app/[id]", "only-config"]);
    project.run("run archive change=app/[id]/warm").exits(0);
}

#[cfg(unix)]
#[test]
fn a_link_to_another_root_is_not_a_second_one() {
    let project = monorepo();
    project.write("app/README.md", "");
    std::os::unix::fs::symlink("../openspec", project.path("app/openspec")).unwrap();
    assert_eq!(roots(&project), [".", "packages/grill", "packages/hob"]);
}

#[cfg(unix)]
#[test]
fn a_root_that_cannot_be_read_is_named() {
    let project = monorepo().file("packages/hob/.gitignore", "specs/\n").file("app/a", "");
    project.git("rm -rq --cached packages/hob/openspec/specs");
    std::os::unix::fs::symlink("/nowhere", project.path("app/openspec")).unwrap();
    project.run("run").exits(0).prints("git ignores `packages/hob/").prints("`app/openspec` leads");
}

#[test]
fn the_config_chooses_the_roots() {
    let project = monorepo();
    add_root(&project, "examples/kettle/", "boil");
    project.write("specloom.yaml", "openspec: { roots: [., packages/h*/openspec, examples/*] }");
    assert_eq!(roots(&project), [".", "examples/kettle", "packages/hob"]);
    assert_eq!(project.report("run", 0)["findings"], json!([]));

    project.write("specloom.yaml", "openspec: { roots: [packages/hob, gone] }");
    assert_eq!(roots(&project), ["packages/hob"]);
    project
        .run("run")
        .exits(0)
        .prints("`gone` in `openspec.roots` matches no")
        .prints("leaves out");
    project.write("specloom.yaml", "openspec: { roots: [../other] }");
    project.run("run").exits(2).says("leaves the project");
}

#[test]
fn equal_names_do_not_collide() {
    let project = monorepo();
    project.write("openspec/specs/packages/hob/oven/spec.md", spec());
    let listed = project.run("tools call openspec.list").json();
    assert_eq!(
        column(&listed["changes"], "id"),
        ["top", "packages/grill/warm", "packages/hob/warm"]
    );
    let specs = column(&listed["specs"], "id");
    assert_eq!(
        specs,
        ["oven", "packages/hob/oven", "packages/grill/oven", "packages/hob/openspec/specs/oven"]
    );
    for (id, path) in specs.iter().zip(column(&listed["specs"], "path")) {
        let found = project.call("openspec.requirements", json!({"spec": id})).json();
        assert_eq!(column(&found, "path"), [path]);
    }
    assert!(!project.run("run").exits(0).stdout.contains("audit/overlap"));
    project.run("run status").prints("packages/hob/warm").prints("packages/grill/warm");
    project.run("run index").exits(0);
    assert!(
        project.read("docs/spec-index.md").contains("[packages/grill/oven](../packages/grill/")
    );
}

#[test]
fn a_change_is_found_in_any_root_and_archived_there() {
    let project = monorepo();
    project
        .run("run archive change=warm")
        .exits(3)
        .says("`packages/grill/warm`, `packages/hob/warm`");
    project.run("run archive change=wram").exits(3).says("did you mean `packages/grill/warm`, ");
    project
        .run("run archive change=packages/hob/warm")
        .exits(0)
        .prints("hob/openspec/changes/archive");
    assert!(project.read("packages/hob/openspec/specs/oven/spec.md").contains("heat fast"));
    assert_eq!(project.read("packages/grill/openspec/specs/oven/spec.md"), spec());
    project.run("run archive change=warm").exits(0).prints("packages/grill/warm goes to");
    assert_eq!(project.read("openspec/specs/oven/spec.md"), spec());
}

#[test]
fn a_stale_base_is_found_in_each_roots_own_history() {
    let project = monorepo();
    project.edit("packages/hob/openspec/specs/oven/spec.md", "heat.", "heat. It SHALL beep.");
    project.commit();
    let findings = &project.report("run", 1)["findings"];
    assert_eq!(column(findings, "rule"), ["audit/stale-base"]);
    assert!(findings[0]["hint"].as_str().unwrap().contains("change=packages/hob/warm"));
    project.run("tools call openspec.rebase change=packages/hob/warm").exits(0);
    project.run("run").exits(0);
}

#[test]
fn a_new_change_goes_to_the_root_that_is_named_or_the_only_one() {
    let project = Project::new();
    let create = |id: &str| project.call("openspec.new", json!({"change": id}));
    add_root(&project, "api/", "warm");
    project.write("api/openspec/config.yaml", "schema: own\n");
    project.write(
        "api/openspec/schemas/own/schema.yaml",
        "name: own\nversion: 1\nartifacts: [{id: a, generates: a.md, description: A, template: a.md}]",
    );
    let expected =
        json!({"change": "api/one", "path": "api/openspec/changes/one", "schema": "own"});
    assert_eq!(create("one").json(), expected);
    add_root(&project, "web/", "warm");
    create("two").exits(3).says("`api/two`, `web/two`");
    create("wbe/two").exits(3).says("did you mean `web/two`?");
    assert_eq!(create("web/two").json()["schema"], "spec-driven");
    assert_eq!(create("./two").json()["path"], "openspec/changes/two");
}

#[test]
fn steps_may_write_in_a_packages_root_and_nowhere_else_in_it() {
    let project = monorepo();
    let write = |path: &str| project.call("fs.write_file", json!({"path": path, "content": "x"}));
    write("packages/hob/openspec/notes.md").exits(0);
    for path in ["packages/hob/a.rs", "packages/new/openspec/a.md", "docs/specloom.yaml"] {
        write(path).exits(3).says("permissions.write");
    }
}

#[test]
fn a_watcher_takes_up_a_new_root() {
    let project = monorepo();
    let mut watcher = Watcher::start(&project, "watch --format json");
    assert_eq!(watcher.next()["status"], "ok");
    project.write("apps/new/openspec/specs/oven/spec.md", BROKEN);
    watcher.wait_for("apps/new/openspec/specs/oven/spec.md", 1);
}

#[test]
fn an_mcp_client_sees_every_root() {
    let project = monorepo();
    let listed = McpClient::plain(&project, "").request("resources/list", json!({})).to_string();
    assert!(listed.contains("Spec: packages/hob/oven"), "{listed}");
}
