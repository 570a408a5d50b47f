//! Commands that are started inside a package, and packages that are projects of their own.

use super::*;

const HOB: &str = "packages/hob";
const SPEC: &str = "packages/hob/openspec/specs/oven/spec.md";

fn is_own_project(project: &Project, line: &str) -> bool {
    let paths = column(&run_in(project, HOB, line).exits(0).json(), "path");
    paths == ["openspec"]
}

#[test]
fn the_repositorys_config_baseline_and_decisions_apply() {
    let project = monorepo().file("docs/adr/0001-use-gas.md", "# 1. Use gas\n");
    project.write("packages/grill/openspec/specs/oven/spec.md", BROKEN);
    run_in(&project, HOB, "run").exits(0).says("1 spec and 1 change in 1 root, and 1 record");
    project.write("packages/hob/openspec/specs/fan/spec.md", BROKEN);
    run_in(&project, "packages/hob/openspec/specs", "run").exits(1);
    project.run("run --update-baseline").exits(0);
    let output = run_in(&project, HOB, "run --update-baseline").exits(0);
    assert!(!output.stdout.contains("fixed"), "{}", output.stdout);
    project.run("run").exits(0);

    project.remove(".specloom-baseline.json");
    project.write("specloom.yaml", "rules: { openspec/*: warning }");
    run_in(&project, HOB, "run").exits(0);
    assert!(!project.has("packages/hob/.specloom"));
}

#[test]
fn a_name_means_the_packages_own_change() {
    let project = monorepo();
    add_root(&project, "", "warm");
    run_in(&project, HOB, "run archive change=warm").exits(0).prints("packages/hob/warm goes to");
    run_in(&project, HOB, "run archive change=warm")
        .exits(3)
        .says("already archived, in `packages/hob/");
    run_in(&project, HOB, "run diff change=warm").exits(3).says("did you mean `./warm`, `pack");
    run_in(&project, HOB, "run archive change=openspec/changes/warm").exits(3);
    run_in(&project, HOB, "run archive change=./warm --dry-run").exits(0);
    run_in(&project, HOB, "tools call openspec.new change=top").prints("packages/hob/top");
    run_in(&project, HOB, "run archive change=packages/grill/warm").exits(0);
    run_in(&project, HOB, "run index").exits(0);
    project.run("run index --check").exits(0);
}

#[test]
fn a_new_record_and_a_number_mean_the_packages_own_folder() {
    let project = monorepo()
        .file("docs/adr/0001-use-gas.md", "# 1. Use gas\n")
        .file("packages/hob/adr/0001-use-iron.md", "# 1. Use iron\n");
    run_in(&project, HOB, "run adr title=Steel supersedes=1")
        .exits(0)
        .prints("hob/adr/0002-steel.md");
    assert!(project.read("packages/hob/adr/0001-use-iron.md").contains("Superseded"));
    run_in(&project, HOB, "run adr title=Tin dir=adr").exits(0).prints("hob/adr/0003-tin.md");
}

#[test]
fn a_siblings_records_do_not_fail_a_package_and_its_own_rules_cover_them() {
    let project = monorepo().file("packages/grill/adr/0001-a.md", "# 2. A\n");
    run_in(&project, HOB, "run").exits(0);
    project.run("run").exits(1);
    project.write(
        "packages/grill/specloom.yaml",
        "rules: { adr/*: warning }\nopenspec: { roots: [., examples/*] }",
    );
    project.run("run").exits(0).prints("adr/title-number");
    project.write("packages/grill/examples/a/openspec/specs/a/spec.md", BROKEN);
    project.run("run").exits(1);
}

#[test]
fn a_packages_own_hook_is_uninstalled_from_inside_it() {
    let project = monorepo();
    project.run("-C packages/hob hook install").exits(0);
    run_in(&project, HOB, "hook uninstall").exits(0).prints("removed");
}

#[test]
fn a_package_with_files_of_its_own_stays_a_project() {
    let list = "tools call openspec.roots";
    assert!(!is_own_project(&monorepo().file("packages/hob/workflows/order.go", ""), list));
    for (path, text) in [
        ("specloom.yaml", ""),
        (".specloom/.gitignore", "*"),
        (".specloom-baseline.json", r#"{"version": 1, "workflows": {}}"#),
        ("workflows/w.yaml", "steps: {}"),
    ] {
        assert!(is_own_project(&monorepo().file(&format!("{HOB}/{path}"), text), list), "{path}");
    }
    assert!(is_own_project(&monorepo(), &format!("-C . {list}")));
    assert!(is_own_project(&monorepo(), &format!("{list} --answers recorded")));
    // The repository does not read this package.
    assert!(is_own_project(&monorepo().config("openspec: { roots: [.] }"), list));
}

#[test]
fn a_packages_own_baseline_and_rules_hold_from_the_top() {
    let project = monorepo();
    add_root(&project, "packages/hob/", "rival");
    project.edit("packages/hob/openspec/changes/rival/specs/oven/spec.md", "fast", "slowly");
    project.write("packages/hob/openspec/specs/fan/spec.md", BROKEN);
    project.write("packages/hob/openspec/config.yaml", "context: [a]\n");
    project.run("-C packages/hob run --update-baseline").exits(0);
    project.run("run --fail-on warning").exits(0).says("4 in the baseline");
    project.run("run --no-baseline").exits(1);
    project.run("run --update-baseline").exits(0);
    assert!(!project.read(".specloom-baseline.json").contains("fan"));
    project.write("packages/grill/openspec/specs/fan/spec.md", BROKEN);
    project.run("run").exits(1);

    project.write(
        "packages/grill/specloom.yaml",
        "rules: { openspec/*: { exclude: [openspec/specs/fan] } }",
    );
    project.run("run").exits(0);
    project.write("packages/grill/specloom.yaml", "rulez: {}");
    project.run("run").exits(3).says("packages/grill/specloom.yaml");
}

#[test]
fn a_packages_own_words_hold_from_the_top() {
    let project = monorepo();
    project.remove("packages/hob/openspec/changes/warm/specs/oven/spec.md");
    project.write(
        "packages/hob/openspec/changes/warm/.openspec.yaml",
        "schema: spec-driven\nskip_specs: true\n",
    );
    project.edit(SPEC, "## Purpose", "## Objetivo");
    project.run("run").exits(1);
    project.write("packages/hob/specloom.yaml", "openspec: { headings: { purpose: Objetivo } }");
    project.run("run").exits(0);
}
