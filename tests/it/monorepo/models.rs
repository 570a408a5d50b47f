//! The bundled workflows that use a model, on the roots of packages.

use regex::Regex;

use super::*;
use crate::support::{Provider, Reply};

fn no_findings() -> Provider {
    Provider::new(|_| Reply::text(json!({"findings": []})))
}

#[test]
fn review_and_drift_cover_each_root_and_pay_once_wherever_they_start() {
    let provider = no_findings();
    let project = Project::new().config(&provider.config());
    add_root(&project, "", "top");
    let project = project.committed();
    project.run("run review").exits(0);
    project.run("run drift").exits(0);
    provider.take();

    add_root(&project, "packages/hob/", "warm");
    project.write("packages/hob/openspec/changes/archive/2020-01-01-a/proposal.md", "Old.\n");
    project.run("run review").exits(0).prints("documents: 4");
    project.run("run drift").exits(0).prints("requirements: 2");
    let asked = provider.take();
    assert_eq!(asked.len(), 3);
    assert!(asked.iter().all(|one| one.prompt().contains("path=\"packages/hob/openspec/")));

    run_in(&project, "packages/hob", "answers prune --yes").exits(0).prints("nothing to delete");
    run_in(&project, "packages/hob", "run review --frozen").exits(0).prints("documents: 2");
    run_in(&project, "packages/hob", "run drift --frozen").exits(0).prints("requirements: 1");
}

#[test]
fn an_answer_to_a_list_of_the_top_root_alone_still_replays() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("openspec__list", json!({})),
        _ => Reply::text(asked.last().contains("packages/hob")),
    });
    let workflow = "steps: { a: { llm: { prompt: List., tools: [openspec.list] } } }\n\
        outputs: { out: '{{ steps.a.output }}' }";
    let project = Project::new().file("workflows/w.yaml", workflow).config(&provider.config());
    add_root(&project, "", "top");
    project.run("run w").exits(0).prints("false");
    add_root(&project, "packages/hob/", "warm");
    project.run("run w --frozen").exits(0).prints("false");
    project.run("run w --refresh").exits(0).prints("true");
}

#[test]
fn an_answer_to_the_outputs_that_check_had_still_replays() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("workflow__check", json!({})),
        _ => Reply::text("Seen."),
    });
    let workflow = "steps: { a: { llm: { prompt: Check., tools: [workflow.check] } } }";
    let project = monorepo().file("workflows/w.yaml", workflow).config(&provider.config());
    project.run("copy check").exits(0);
    let check = project.read("workflows/check.yaml");
    let newer_inputs = Regex::new(r"(?m)^  (change|spec|archived): .*\n").unwrap();
    let check = newer_inputs
        .replace_all(&check, "")
        .replace("inputs.change", "none")
        .replace("inputs.archived", "false")
        .replace("inputs.spec", "none");
    project.write("workflows/check.yaml", &check[..check.find("  roots: \"{{").unwrap()]);
    project.run("run w").exits(0);
    project.remove("workflows/check.yaml");
    project.run("run w --frozen").exits(0);
}

#[cfg(unix)]
#[test]
fn propose_and_apply_work_in_a_package() {
    const FOLDER: &str = "packages/hob/openspec/changes/beep";
    let provider = Provider::new(|asked| {
        if asked.prompt().contains("Your task:") {
            return Reply::text(json!({"done": true, "summary": "beeps"}));
        }
        let (file, content) = match asked.prompt().split('"').nth(1).unwrap() {
            _ if asked.turn() > 1 => return Reply::text("Written."),
            "specs" => (
                "specs/oven/spec.md".into(),
                format!("## ADDED Requirements\n{}", BLOCK.replace("Heat", "Beep")),
            ),
            "tasks" => ("tasks.md".into(), "- [ ] 1.1 Beep\n".into()),
            name => (format!("{name}.md"), format!("The {name}.\n")),
        };
        Reply::call(
            "fs__write_file",
            json!({"path": format!("{FOLDER}/{file}"), "content": content}),
        )
    });
    let project = monorepo().config(&provider.config()).config("permissions: { commands: [echo] }");
    project.run("run propose change=packages/hob/beep idea=Heat").exits(0);
    let first = provider.take()[0].prompt().to_owned();
    assert!(
        first.contains("<idea>\nHeat") && first.contains("<excerpt path=\"packages/hob/"),
        "{first}"
    );
    assert!(!first.contains("packages/grill"));
    assert_eq!(project.report("run propose change=beep", 0)["writes"], json!([]));
    assert_eq!(provider.count(), 0);

    project.run("run apply change=beep test=echo").exits(0);
    assert!(provider.take()[0].prompt().contains(&format!("{FOLDER}/design.md")));
    assert_eq!(project.read(&format!("{FOLDER}/tasks.md")), "- [x] 1.1 Beep\n");
}
