//! Roots whose config names a store.

use super::*;

fn pointer() -> Project {
    Project::new().file("openspec/config.yaml", "store: plans\n")
}

#[test]
fn a_store_is_named_with_the_command_that_checks_it() {
    let project = pointer();
    project.run("run").exits(0).prints("the store `plans`").prints("specloom -C FOLDER run");
    project.run("run strict=true").exits(0);
    project.run("run status").says("the store `plans`");
    project.run("run archive change=a").exits(3).says("the store `plans` is not read");

    let registry =
        "version: 1\nstores: { plans: { backend: { type: git, local_path: /my plans } } }";
    project.write("data/openspec/stores/registry.yaml", registry);
    let data = project.path("data");
    let project = project.env("XDG_DATA_HOME", data.to_str().unwrap());
    project.run("run").prints("`specloom -C '/my plans' run`");
}

#[test]
fn references_and_an_ignored_store_are_named_too() {
    let project = monorepo();
    let config = "store: old\nreferences: [a, { id: b, remote: x }, 3]\n";
    project.write("packages/hob/openspec/config.yaml", config);
    let messages = column(&project.report("run", 0)["findings"], "message").join("\n");
    for text in ["`old`, which OpenSpec ignores", "`a`, which", "`b`, which", "`references` is ign"]
    {
        assert!(messages.contains(text), "{messages}");
    }
    project.run("tools call openspec.new change=packages/hob/new").exits(0);
}

#[test]
fn no_write_may_shadow_a_store() {
    let project = pointer().file("api/openspec/config.yml", "store: plans\n");
    let before = project.snapshot();
    project.run("tools call openspec.new change=a").exits(3).says("the store `plans`");
    for path in ["openspec/specs/a/spec.md", "api/openspec/changes/a/proposal.md"] {
        project.call("fs.write_file", json!({"path": path, "content": "x"})).exits(3).says("-C");
    }
    assert_eq!(project.snapshot(), before);
    project.call("fs.write_file", json!({"path": "openspec/notes.md", "content": "x"})).exits(0);
    for config in ["store: [plans]\n", "store: plans\nschema: [\n"] {
        project.write("openspec/config.yaml", config);
        project.run("tools call openspec.new change=a").exits(3).says("plans");
    }
}
