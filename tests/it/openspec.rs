//! Validating, auditing and reading OpenSpec projects.

mod conflicts;
mod unread;

use serde_json::{Value, json};

use crate::support::Project;

fn call(project: &Project, tool: &str, arguments: Value) -> Value {
    project.call(&format!("openspec.{tool}"), arguments).exits(0).json()
}

/// Each finding as `LEVEL RULE FILE:LINE`, less the notes on finished changes.
fn places(result: &Value) -> Vec<String> {
    let findings =
        result["findings"].as_array().unwrap().iter().filter(|one| one["rule"] != "audit/finished");
    let place =
        |one: &Value| format!("{} {} {}:{}", one["level"], one["rule"], one["path"], one["line"]);
    findings
        .map(|one| {
            place(one)
                .replace('"', "")
                .replace("openspec/changes/", "")
                .replace("/specs/lamp/spec.md", "")
        })
        .collect()
}

/// `verdicts.txt` is what the OpenSpec CLI said; `scripts/interop` asks it again.
#[test]
fn verdicts_are_the_clis_and_each_has_a_finding_with_a_place() {
    let project = Project::fixture("validate-edges");
    let [normal, strict] =
        [false, true].map(|strict| call(&project, "validate", json!({"strict": strict})));
    let mut verdicts = Vec::new();
    for (item, strictly) in
        normal["items"].as_array().unwrap().iter().zip(strict["items"].as_array().unwrap())
    {
        let (kind, id) = (item["type"].as_str().unwrap(), item["id"].as_str().unwrap());
        let verdict = if strictly["valid"] == true {
            "valid"
        } else if item["valid"] == true {
            "warned"
        } else {
            "invalid"
        };
        verdicts.push(format!("{kind} {id} {verdict}\n"));
        let has_error = strict["findings"].as_array().unwrap().iter().any(|finding| {
            let is_own =
                finding["path"].as_str().unwrap().starts_with(&format!("openspec/{kind}s/{id}/"));
            is_own
                && finding["level"] == "error"
                && finding["line"].is_u64()
                && finding["rule"].as_str().unwrap().starts_with("openspec/")
        });
        assert_eq!(has_error, verdict != "valid", "{id}");
    }
    assert_eq!(verdicts.concat(), project.read("verdicts.txt"));
    assert_eq!(
        call(&project, "validate", json!({"spec": "tbd"}))["items"],
        json!([{"id": "tbd", "type": "spec", "valid": true}])
    );
}

#[test]
fn audit_finds_what_the_cli_misses_at_its_line() {
    for (case, expected) in [
        ("parallel-clobber-text", &["warning audit/overlap b:3"][..]),
        ("parallel-lost-scenario", &["warning audit/overlap b:3"]),
        ("modified-target-missing", &["error audit/missing-requirement a:3"]),
        ("removed-typo", &["error audit/missing-requirement a:3"]),
        ("stray-h3", &["error audit/stray-heading a:10"]),
        ("case-duplicate", &["error audit/existing-requirement a:3"]),
        ("archive-no-specs-dir", &["error audit/invalid-change a/proposal.md:1"]),
        ("unclosed-fence", &["error audit/unclosed-fence a:10"]),
        ("html-comment", &["error audit/commented-requirement a:11"]),
        (
            "custom-artifact-unchecked",
            &[
                "warning audit/empty-artifact a/adr.md:1",
                "warning audit/empty-artifact a/proposal.md:1",
            ],
        ),
        ("placeholder-purpose", &["warning audit/placeholder-purpose a:1"]),
        ("tasks-in-fence", &["note audit/example-task a/tasks.md:4"]),
        ("scenario-rename", &["error audit/lost-scenario a:3"]),
        ("archive-last-removed", &["error audit/last-requirement a:1"]),
        ("archive-retire-extra", &["error audit/last-requirement a:1"]),
        ("archive-broken-main", &["error audit/invalid-spec a:1"]),
        ("archive-lock", &["error audit/unmovable a/proposal.md:1"]),
        ("archive-order", &[]),
        ("archive-retire", &[]),
        ("archive-synced", &[]),
        ("fenced-headers", &[]),
    ] {
        let project = Project::fixture(case);
        assert_eq!(places(&call(&project, "audit", json!({}))), expected, "{case}");
        if let Some(rule) =
            expected.iter().find_map(|one| one.strip_prefix("error ")?.split(' ').next())
        {
            let before = project.snapshot();
            project
                .run("tools call openspec.archive change=a allow_open_tasks=true")
                .exits(3)
                .says(rule);
            assert_eq!(project.snapshot(), before, "{case}");
        }
    }
    assert_eq!(
        call(&Project::fixture("removed-typo"), "audit", json!({}))["findings"][0]["hint"],
        "did you mean \"Timer\"?"
    );
}

#[test]
fn an_untouched_template_and_broken_settings_are_reported() {
    let project = Project::fixture("custom-artifact-unchecked")
        .file("openspec/schemas/adr/templates/t.md", "Write the decision here.\n")
        .file("openspec/changes/a/adr.md", "Write the decision here.\n")
        .file("openspec/changes/a/proposal.md", "We need a timer.\n")
        .file("openspec/changes/b/.openspec.yaml", "schema: ard\n")
        .file("openspec/config.yaml", "rules:\n  tasks:\n    - a: b\n");
    let found = places(&call(&project, "audit", json!({"after_validate": true})));
    let expected = [
        "empty-artifact a/adr.md:1",
        "ignored-setting b/.openspec.yaml:1",
        "ignored-setting openspec/config.yaml:2",
    ];
    assert_eq!(found, expected.map(|one| format!("warning audit/{one}")));

    let schemas = places(&call(&Project::fixture("schema-edges"), "audit", json!({})));
    let names =
        schemas.iter().map(|one| (one.split(' ').next().unwrap(), one.split('/').nth(3).unwrap()));
    let expected = [
        ("error", "badapply"),
        ("error", "cycle"),
        ("error", "dup"),
        ("error", "escape"),
        ("warning", "tracks"),
    ];
    assert_eq!(names.collect::<Vec<_>>(), expected);
}

#[test]
fn check_reports_each_fault_once() {
    let rules = |case: &str| places(&Project::fixture(case).report("run", 1));
    assert_eq!(rules("scenario-rename"), ["error openspec/dropped-scenario a:3"]);
    assert_eq!(rules("archive-no-specs-dir"), ["error openspec/no-deltas a/proposal.md:1"]);
    assert_eq!(rules("archive-broken-main").len(), 1);
}

#[test]
fn other_languages_count_once_they_are_configured() {
    let words = "
        openspec:
          headings: { purpose: Objetivo, requirements: [Requisitos], requirement: Requisito, added: Requisitos añadidos }
          keywords: [必须]
        rules: { openspec/short-purpose: off }
    ";
    Project::fixture("localised-headers").run("run").exits(1).prints("`openspec.headings`");
    Project::fixture("non-english-keyword")
        .run("run strict=true")
        .exits(1)
        .prints("openspec/missing-keyword");
    Project::fixture("non-english-keyword").config(words).run("run strict=true").exits(0);
    let delta = "## REQUISITOS AÑADIDOS\n### Requisito: Luz\n必须.\n#### Caso\nx\n";
    let project = Project::fixture("localised-headers")
        .config(words)
        .file("openspec/changes/a/specs/new/spec.md", delta);
    project.run("run archive change=a").exits(0);
    assert!(
        project
            .read("openspec/specs/new/spec.md")
            .ends_with("## Requisitos\n\n### Requisito: Luz\n必须.\n#### Caso\nx\n")
    );
    project.run("run").exits(0);
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_never_passes() {
    let project = Project::fixture("archive-order");
    let spec = project.read("openspec/specs/lamp/spec.md");
    project.write(
        "openspec/specs/wide/spec.md",
        format!("\u{feff}{spec}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.write("openspec/specs/lamp/spec.md", [b"caf\xE9\n", spec.as_bytes()].concat());
    std::fs::create_dir_all(project.path("openspec/specs/gone")).unwrap();
    std::os::unix::fs::symlink("nowhere", project.path("openspec/specs/gone/spec.md")).unwrap();
    let expected = [
        "error openspec/unreadable openspec/specs/gone/spec.md:null",
        "error audit/encoding openspec:1",
        "error openspec/unreadable openspec/specs/wide/spec.md:1",
    ];
    assert_eq!(places(&project.report("run", 1)), expected);
    project.run("run archive change=a").exits(3).says("audit/encoding");
    project.file(".gitignore", "openspec/\n").run("run").exits(3).says("ignored by git");
}

#[test]
fn specs_changes_requirements_and_tasks_are_listed() {
    let project = Project::fixture("parallel-lost-scenario")
        .file("openspec/changes/a/tasks.md", "- [ ] 1.1 Add it\n- [x] 1.2 Test\n- [ ] Test\n");
    let listing = call(&project, "list", json!({}));
    assert_eq!(
        (&listing["specs"][0]["id"], &listing["specs"][0]["requirements"]),
        (&json!("lamp"), &json!(1))
    );
    let change = json!({
        "id": "a",
        "path": "openspec/changes/a",
        "schema": "spec-driven",
        "status": "in-progress",
        "tasks_done": 1,
        "tasks_total": 3,
        "specs": ["lamp"],
    });
    assert_eq!(listing["changes"][0], change);

    let scenario = json!({"name": "Switch", "text": "- **WHEN** the switch is pressed\n\
        - **THEN** it lights", "line": 11});
    let requirement = json!({
        "spec": "lamp", "change": null, "operation": null, "name": "Power", "text": "The lamp SHALL turn on.",
        "path": "openspec/specs/lamp/spec.md", "line": 8, "scenarios": [scenario],
    });
    assert_eq!(call(&project, "requirements", json!({})), json!([requirement]));
    let changed = &call(&project, "requirements", json!({"change": "b"}))[0];
    assert_eq!(
        (&changed["operation"], &changed["scenarios"][1]["name"]),
        (&json!("modified"), &json!("App"))
    );
    project.run("tools call openspec.requirements spec=lmap").exits(3).says("did you mean `lamp`?");

    let keys = || {
        call(&project, "tasks", json!({"change": "a"}))
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["key"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let before = keys();
    assert_eq!(before[2], format!("{}-2", before[1]));
    project.write("openspec/changes/a/tasks.md", "- [ ] 3. Test\n- [x] 7.4a  Add it\n");
    assert_eq!(keys(), [&*before[1], &before[0]]);
}

#[test]
fn a_new_change_is_led_through_its_schema() {
    let config = "context: A lamp.\nrules: { design: [Be brief] }\n\
        operations: { apply: { guidance: [Run the tests] } }";
    let project = Project::new().file("openspec/config.yaml", config);
    project.run("tools call openspec.new change=Add_Timer").exits(3).says("as in `add-timer`");
    assert_eq!(call(&project, "new", json!({"change": "t"}))["path"], "openspec/changes/t");
    project.run("tools call openspec.new change=t").exits(3).says("exists already");
    let states = || {
        let status = call(&project, "status", json!({"change": "t"}));
        let all = status["artifacts"].as_array().unwrap().iter().chain([&status["apply"]]);
        all.map(|one| one["status"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(states(), "ready blocked blocked blocked blocked");
    project.write("openspec/changes/t/proposal.md", "");
    project.edit("openspec/changes/t/.openspec.yaml", "schema", "skip_specs: true\nschema");
    assert_eq!(states(), "done skipped ready blocked blocked");
    project.write("openspec/changes/t/tasks.md", "- [ ] 1.1 Go");
    assert_eq!(states(), "done skipped ready done ready");

    let design = call(&project, "instructions", json!({"change": "t", "artifact": "design"}));
    assert_eq!(
        [&design["context"], &design["rules"], &design["unlocks"]],
        [&json!("A lamp."), &json!(["Be brief"]), &json!(["tasks"])]
    );
    assert_eq!(design["dependencies"][0]["files"], json!(["openspec/changes/t/proposal.md"]));
    assert!(design["template"].as_str().unwrap().starts_with("## Context"));
    assert_eq!(
        call(&project, "instructions", json!({"change": "t", "artifact": "apply"}))["rules"],
        json!(["Run the tests"])
    );
}

#[test]
fn a_projects_schema_wins_and_one_without_specs_skips_them() {
    let project =
        Project::fixture("custom-artifact-unchecked").file("openspec/config.yaml", "schema: adr");
    call(&project, "new", json!({"change": "b"}));
    assert!(project.read("openspec/changes/b/.openspec.yaml").ends_with("skip_specs: true\n"));
    assert_eq!(call(&project, "validate", json!({"change": "b"}))["items"][0]["valid"], true);
    let adr = call(&project, "instructions", json!({"change": "b", "artifact": "adr"}));
    assert_eq!(
        (&adr["status"], &adr["template"]),
        (&json!("blocked"), &json!(project.read("openspec/schemas/adr/templates/t.md")))
    );
    project.run("tools call openspec.new change=c schema=ard").exits(3).says("did you mean `adr`?");
}
