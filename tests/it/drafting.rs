//! The bundled workflows that use a model.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Asked, Project, Provider, Reply, repository};

const DELTA: &str = "## ADDED Requirements\n\n### Requirement: Renew\nIt SHALL renew.\n\n\
    #### Scenario: Once\n- **WHEN** asked\n- **THEN** done\n";

fn example(provider: &Provider) -> Project {
    Project::copy_of(&repository().join("examples/lending")).config(&provider.config())
}

fn artifact(asked: &Asked) -> &str {
    asked.prompt().split('"').nth(1).unwrap()
}

/// Its first delta has no scenario. Each text holds a hash of the prompt, so it follows its sources.
pub fn drafter(asked: &Asked) -> Reply {
    let mark = &blake3::hash(asked.prompt().as_bytes()).to_hex()[..8];
    let (file, content) = match (artifact(asked), asked.turn()) {
        ("specs", 1) => ("specs/loans/spec.md".into(), DELTA.replace("#### ", "")),
        ("specs", 3) => ("specs/loans/spec.md".into(), format!("{DELTA}- **AND** {mark}\n")),
        ("tasks", 1) => ("tasks.md".into(), format!("- [ ] 1.1 Do {mark}\n")),
        (name, 1) => (format!("{name}.md"), format!("The {name} {mark}, with {{{{ braces }}}}.\n")),
        _ => return Reply::text("Written."),
    };
    Reply::call(
        "fs__write_file",
        json!({"path": format!("openspec/changes/renew/{file}"), "content": content}),
    )
}

fn drafted(provider: &Provider) -> Vec<String> {
    provider
        .take()
        .iter()
        .map(|asked| artifact(asked).to_owned())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[test]
fn propose_drafts_repairs_and_then_redoes_only_what_is_stale() {
    let provider = Provider::new(drafter);
    let project = example(&provider);
    project.run("run propose change=renew").exits(3).says("a new change needs `idea=...`");
    project.run("run propose change=renew idea=Renewals").exits(0);
    let asked = provider.take();
    assert!(asked[0].prompt().contains("<idea>\nRenewals\n</idea>"));
    assert!(asked.iter().any(|asked| asked.last().contains("openspec/missing-scenario")));
    assert!(
        asked
            .last()
            .unwrap()
            .prompt()
            .contains("<file path=\"openspec/changes/renew/specs/loans/spec.md\">")
    );
    assert_eq!(
        project.run("tools call openspec.validate change=renew strict=true").json()["items"][0]["valid"],
        true
    );

    assert_eq!(project.report("run propose change=renew", 0)["writes"], json!([]));
    assert_eq!(provider.count(), 0);

    project.write("openspec/changes/renew/design.md", "My own design.\n");
    project.run("run propose change=renew").exits(0);
    assert_eq!(drafted(&provider), ["tasks"]);

    project.write("openspec/changes/renew/proposal.md", "My own proposal.\n");
    project
        .run("run propose change=renew")
        .exits(0)
        .prints("generates/stale")
        .prints("renew/design.md");
    assert_eq!(drafted(&provider), ["specs", "tasks"]);
    assert_eq!(project.read("openspec/changes/renew/design.md"), "My own design.\n");

    project.write("openspec/changes/renew/specs/loans/spec.md", "garbage\n");
    project.run("run propose change=renew").exits(1).prints("specs/loans/spec.md");
}

#[test]
fn a_schema_is_a_graph_and_its_words_are_never_rendered() {
    let schema = "
        name: own
        version: 1
        artifacts:
          - { id: idea, generates: idea.md, description: '{{ a }}', template: t.md, instruction: '{% b' }
          - { id: 2-plan, generates: 2-plan.md, description: d, template: t.md, requires: [idea] }
          - { id: retro, generates: retro.md, description: d, template: t.md, requires: [2-plan] }
        apply: { requires: [2-plan] }
    ";
    let provider = Provider::new(drafter);
    let project = example(&provider)
        .file("openspec/schemas/own/schema.yaml", schema)
        .file("openspec/schemas/own/templates/t.md", "{{ c }}");
    project.run("graph propose").exits(0).prints("<- briefs, specs, design");
    project.run("graph openspec/schemas/own/schema.yaml").exits(0).prints("<- briefs, idea_");
    project.run("run openspec/schemas/own/schema.yaml change=renew idea=x").exits(0);
    assert_eq!(drafted(&provider), ["2-plan", "idea"]);
    project.run("run propose change=renew").exits(0).says("_2_plan: up to date");
    project.run("run propose change=renew implemented=true").exits(0);
    assert_eq!(drafted(&provider), ["retro"]);
    project
        .run("run openspec/schemas/own/schema.yaml change=exempt-volunteers")
        .exits(3)
        .says("has the schema `spec-driven`");
}

#[test]
fn review_shows_every_document_every_line_of_every_decision_in_force() {
    let provider = Provider::new(|asked| match asked.body.to_string() {
        sent if sent.contains("Every notice is sent by email")
            && asked.prompt().contains("gets a text message") =>
        {
            let finding = json!({
                "level": "error",
                "message": "0003",
                "path": "openspec/specs/notices/spec.md",
                "quote": "a text message",
            });
            Reply::text(json!({"findings": [finding]}))
        }
        _ => Reply::text(json!({"findings": []})),
    });
    let project = example(&provider);
    let lines: Vec<String> =
        (0..150).map(|number| format!("Rule number {number} holds.")).collect();
    project.write("docs/adr/0004-long.md", format!("# Long\n\n{}\n", lines.join("\n")));
    let report = project.report("run review tokens=400", 1);
    assert_eq!(
        (&report["outputs"], &report["findings"][0]["line"]),
        (&json!({"documents": 7, "decisions": 3}), &json!(25))
    );
    let asked = provider.take();
    let about_loans = asked
        .iter()
        .filter(|asked| asked.prompt().contains("path=\"openspec/specs/loans/spec.md\""));
    let systems: Vec<&str> =
        about_loans.map(|asked| asked.body["messages"][0]["content"].as_str().unwrap()).collect();
    assert!(
        systems.iter().all(|system| system.len() < 4000)
            && !systems.concat().contains("paid gateway")
    );
    assert!(lines.iter().all(|line| systems.concat().contains(line)));

    project.edit("openspec/specs/holds/spec.md", "second in", "2nd in");
    project.run("run review tokens=400").exits(1);
    assert!(provider.take().iter().all(|asked| asked.prompt().contains("holds/spec.md")));
}

#[test]
fn drift_asks_about_each_requirement_with_tools_that_only_read() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__search", json!({"pattern": "kept for", "exclude": "openspec"})),
        _ => {
            let finding = json!({
                "level": "warning",
                "rule": "drift/unimplemented",
                "message": "m",
                "path": "openspec/specs/holds/spec.md",
                "quote": "Place a hold",
            });
            Reply::text(
                json!({"findings": if asked.prompt().contains("Place a hold") { vec![finding] } else { vec![] }}),
            )
        }
    });
    let report = example(&provider).report("run drift spec=holds", 0);
    assert_eq!(
        (&report["outputs"]["requirements"], &report["findings"][0]["line"]),
        (&json!(2), &json!(9))
    );
    let tools = provider.take()[0].body["tools"].to_string();
    assert!(tools.contains("fs__search") && !tools.contains("write") && !tools.contains("edit"));
}

#[test]
fn drift_is_shown_matching_code_and_an_unrelated_edit_or_commit_costs_nothing() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    let code = "def place_hold(member, tool):\n    tool.queue.append(member)\n";
    let project = example(&provider).file("src/holds.py", code).committed();
    project.run("run drift spec=holds").exits(0);
    let excerpt = format!("<excerpt path=\"src/holds.py\">\n{code}</excerpt>");
    assert!(provider.take().iter().any(|asked| asked.prompt().contains(&excerpt)));
    project.write("src/paint.py", "def mix(red, blue):\n    return red + blue\n");
    project.commit();
    project.write("src/holds.py", format!("\n\n{code}"));
    project.run("run drift spec=holds").exits(0);
    assert_eq!(provider.count(), 0);
}

#[test]
fn propose_is_shown_specs_and_decisions_in_force_but_nothing_that_follows_from_it() {
    let provider = Provider::new(drafter);
    let project = example(&provider).committed();
    project.write("docs/adr/0004-[x].md", "# Renewal\n\nA renewal notice is one email.\n");
    let words = ["run", "propose", "change=renew", "idea=Email a renewal notice"];
    project.run_words(&words).exits(0);
    let first = provider.take()[0].prompt().to_owned();
    for path in ["docs/adr/0004-[x].md", "openspec/specs/notices/spec.md"] {
        assert!(first.contains(&format!("<excerpt path=\"{path}\">")), "{first}");
    }
    assert!(!first.contains("path=\"docs/adr/0002"));
    project.write("src/renewal.py", "def email_renewal_notice(): pass\n");
    project.write("docs/spec-index.md", "renew: Email a renewal notice\n");
    project.commit();
    assert_eq!(project.report("run propose change=renew", 0)["writes"], json!([]));
    assert_eq!(provider.count(), 0);
}
