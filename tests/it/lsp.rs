//! The language server.

use serde_json::{Value, json};

use crate::support::{Editor, McpServer, Project, Provider};

const SPEC: &str = "openspec/specs/loans/spec.md";
const DELTA: &str = "openspec/changes/limit-power-tools/specs/loans/spec.md";
const OTHER_DELTA: &str = "openspec/changes/exempt-volunteers/specs/loans/spec.md";
const RECORD: &str = "docs/adr/0001-keep-records-in-sqlite.md";
const KEYWORD: &str = "openspec/missing-keyword";
const SCENARIO: &str = "openspec/missing-scenario";
const CODE: &str = "# See ADR-1.\n# @spec Limit open loans\ndef refuse_fourth(member):\n    return len(member.loans) < 3\n";

fn example() -> Project {
    Project::example().committed()
}

fn labels(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect()
}

#[test]
fn unsaved_text_is_checked_with_exact_ranges_in_any_form() {
    for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let project = example();
        let (before, mut editor) = (project.snapshot(), Editor::start(&project));
        let sound = format!(
            "{mark}{}",
            project.read(SPEC).replace("Return a tool", "返却 😀 é").replace('\n', end)
        );
        editor.set(SPEC, &sound.replace("#### Scenario: Damaged", "Scenario: Damaged"));
        let found = editor.wait_for(SPEC, SCENARIO);
        assert_eq!(editor.text_in(SPEC, &found["range"]), "### Requirement: 返却 😀 é");
        assert!(editor.ask("hover", SPEC, "返却").to_string().contains(SCENARIO));
        editor.act(SPEC, "返却", "Fix: ");
        assert_eq!(editor.text(SPEC), sound);
        editor.wait_until_gone(SPEC, SCENARIO);
        assert_eq!(project.snapshot(), before);
    }
}

#[test]
fn an_unsaved_spec_outdates_a_delta_until_it_is_closed() {
    let project = example();
    let mut editor = Editor::start(&project);
    editor.replace(SPEC, "Fourth tool is refused", "Tool four");
    let found = editor.wait_for(DELTA, "openspec/dropped-scenario");
    let related = json!([found["relatedInformation"][0]["location"]]);
    assert_eq!(editor.places(&related), [format!("{SPEC}: #### Scenario: Tool four")]);
    editor.close(SPEC);
    editor.wait_until_gone(DELTA, "openspec/dropped-scenario");
}

#[test]
fn the_disk_a_branch_the_levels_and_the_baseline_are_followed() {
    let project = example();
    project.git("switch -qc other");
    project.edit(SPEC, "SHALL close", "closes");
    project.commit();
    project.git("switch -q -");
    let mut editor = Editor::start(&project);
    editor.wait_for(DELTA, "audit/overlap");
    project.git("switch -q other");
    assert_eq!(editor.wait_for(SPEC, KEYWORD)["severity"], 2);
    project.run("check --update-baseline").exits(0);
    editor.wait_until_gone(SPEC, KEYWORD);
    editor.set("specloom.yaml", &format!("rules: {{ {KEYWORD}: error }}"));
    editor.replace(SPEC, "SHALL lend", "lends");
    let found = editor.wait_for(SPEC, KEYWORD);
    assert_eq!((&found["severity"], &found["range"]["start"]["line"]), (&json!(1), &json!(8)));
}

#[test]
fn fix_all_mends_only_the_file() {
    let project = example();
    let holds = "openspec/specs/holds/spec.md";
    project.write(holds, project.read(holds).replace("#### Scenario", "Scenario"));
    let mut editor = Editor::start(&project);
    editor.set(SPEC, &project.read(SPEC).replace("#### Scenario", "Scenario"));
    let mut on_save = editor.at(SPEC, "# Loans");
    on_save["context"] = json!({"only": ["source.fixAll"]});
    let actions = editor.request("textDocument/codeAction", on_save);
    editor.apply(&actions[0]["edit"]);
    assert_eq!((editor.text(SPEC), editor.texts.len()), (project.read(SPEC), 1));
}

#[test]
fn a_requirement_is_copied_into_a_new_change_or_an_active_one() {
    let project = example();
    let mut editor = Editor::start(&project);
    editor.act(SPEC, "SHALL close", "new change `modify-return-a-tool`");
    editor.act(SPEC, "SHALL lend", "the change `limit-power-tools`");
    let offers = editor.ask("codeAction", SPEC, "SHALL lend").to_string();
    assert!(
        !offers.contains("limit-power-tools") && offers.contains("modify-return-a-tool"),
        "{offers}"
    );
    assert!(
        editor
            .text(DELTA)
            .starts_with(&(project.read(DELTA) + "\n### Requirement: Check out a tool\n"))
    );
    editor.texts.iter().for_each(|(path, text)| project.write(path, text));
    assert!(
        project
            .read("openspec/changes/modify-return-a-tool/.specloom-base.json")
            .contains("SHALL close")
    );
    project.run("check").exits(0);
}

#[test]
fn deltas_requirements_decisions_and_code_lead_to_each_other() {
    let project = example().file("src/desk.py", CODE);
    let mut editor = Editor::start(&project);
    let mut places = |method, path, words| {
        let found = editor.ask(method, path, words);
        editor.places(&found)
    };
    let in_spec = format!("{SPEC}: Limit open loans");
    assert_eq!(places("definition", DELTA, "Limit open"), [&*in_spec]);
    assert_eq!(
        places("definition", DELTA, "another tool"),
        [format!("{SPEC}: Fourth tool is refused")]
    );
    assert_eq!(places("definition", "src/desk.py", "def refuse")[0], in_spec);
    assert_eq!(places("definition", "src/desk.py", "return len"), [""; 0]);
    assert_eq!(places("definition", "src/desk.py", "See ADR"), [format!("{RECORD}: ")]);
    assert_eq!(
        places("definition", SPEC, "Limit open"),
        ["src/desk.py: def refuse_fourth(member):"]
    );
    assert!(places("references", RECORD, "# Keep").contains(&"src/desk.py: ADR-1".to_owned()));
    let references = places("references", SPEC, "Limit open");
    assert_eq!(
        references[..3],
        [SPEC, OTHER_DELTA, DELTA].map(|path| format!("{path}: Limit open loans"))
    );

    let mut hover = |path, words| editor.ask("hover", path, words)["contents"]["value"].to_string();
    assert!(hover(DELTA, "SHALL").contains("of which 1 may be a power tool"));
    assert!(hover(SPEC, "Limit open").contains("[exempt-volunteers]"));
    let behind = hover("src/desk.py", "return len");
    assert!(
        behind.contains("Requirement [Limit open loans]")
            && behind.contains("Decision [Keep records in SQLite]"),
        "{behind}"
    );
    editor.replace(DELTA, "power tool.", "![x](http://example.com/x) <img>");
    assert!(
        editor.ask("hover", DELTA, "SHALL")["contents"]["value"]
            .as_str()
            .unwrap()
            .contains(r"!\[x\](http://example.com/x) \<img\>")
    );

    let outline = editor.ask("documentSymbol", SPEC, "#");
    assert_eq!(outline[1]["children"][0]["name"], "Fourth tool is refused");
    let found = editor.request("workspace/symbol", json!({"query": "sqlite KEEP"}));
    assert_eq!(editor.path(&found[0]["location"]["uri"]), RECORD);
}

#[test]
fn a_rename_reaches_specs_deltas_and_tags() {
    let in_lower_case = "# Requirement: limit open loans\ndef count():\n    pass\n";
    let project = example().file("src/desk.py", CODE).file("src/count.py", in_lower_case);
    let mut editor = Editor::start(&project);
    let rename = |editor: &mut Editor, words, to: &str| {
        let mut params = editor.at(DELTA, words);
        params["newName"] = to.into();
        editor.try_request("textDocument/rename", params)
    };
    assert_eq!(editor.ask("prepareRename", DELTA, "Limit open")["placeholder"], "Limit open loans");
    assert!(
        rename(&mut editor, "Limit open", "Return a tool")["error"].to_string().contains("already")
    );
    let edit = rename(&mut editor, "Limit open", "Cap loans");
    editor.apply(&edit["result"]);
    for path in [SPEC, DELTA, OTHER_DELTA, "src/desk.py"] {
        assert_eq!(editor.text(path), project.read(path).replace("Limit open loans", "Cap loans"));
    }
    assert!(editor.text("src/count.py").starts_with("# Requirement: Cap loans\n"));
    editor.set(DELTA, "## ADDED Requirements\n\n### Requirement: Novel\n");
    let edit = rename(&mut editor, "Novel", "Fresh");
    editor.apply(&edit["result"]);
    assert!(editor.text(DELTA).ends_with("Requirement: Fresh\n"));
}

#[test]
fn requirement_names_are_completed_in_a_delta() {
    let project = example();
    let mut editor = Editor::start(&project);
    let whole = project
        .read(SPEC)
        .split_once("### Requirement: Return")
        .map(|(_, rest)| format!("### Requirement: Return{}", rest.trim_end()))
        .unwrap();
    let renamed = "- FROM: `### Requirement: Return a tool`";
    for (section, typed, rest, completed) in [
        ("MODIFIED", "### Requirement: Re", "", &*whole),
        ("MODIFIED", "", "", &whole),
        ("MODIFIED", "### Requirement:", "\nMine.", "### Requirement: Return a tool\nMine."),
        ("REMOVED", "##", "", "### Requirement: Return a tool"),
        ("RENAMED", "- FROM: `### Requirement: ", "`", renamed),
        (
            "RENAMED",
            "- FROM: Re",
            "",
            &format!("{renamed}\n- TO: `### Requirement: Return a tool`"),
        ),
        ("RENAMED", "", "", &format!("{renamed}\n- TO: `### Requirement: Return a tool`")),
    ] {
        let head = format!("## {section} Requirements\n\n");
        editor.set(DELTA, &format!("{head}{typed}{rest}"));
        let items = editor.ask("completion", DELTA, &format!("{head}{typed}"));
        assert_eq!(
            labels(&items),
            ["Check out a tool", "Limit open loans", "Return a tool"],
            "{section} {typed}"
        );
        editor.edit(DELTA, &[items[2]["textEdit"].clone()]);
        assert_eq!(editor.text(DELTA), head + completed);
    }
    editor.set(DELTA, "## ADDED Requirements\n### Requirement: ");
    assert_eq!(editor.ask("completion", DELTA, "Requirement: "), json!([]));
}

#[test]
fn workflows_and_the_config_have_errors_and_completion() {
    let (project, workflow) = (example(), "workflows/new.yaml");
    let mut editor = Editor::start(&project);
    editor.set(workflow, "steps:\n  a:\n    tol: adr.list\n");
    let found = editor.wait_for(workflow, "workflow/unknown-key");
    assert_eq!(editor.text_in(workflow, &found["range"]), "tol");
    editor.set("specloom.yaml", "modl: x");
    editor.wait_for("specloom.yaml", "config/unknown-key");
    for (path, text, offered, absent) in [
        (workflow, "steps:\n  a:\n    if: x\n    fo", "for_each", "if"),
        (workflow, "steps:\n  a: { llm: { prompt: x, ", "max_tool_calls", "prompt"),
        (workflow, "steps:\n  a:\n    on_error: ", "continue", "tool"),
        (workflow, "steps:\n  a:\n    tool: adr.", "adr.list", "tool"),
        (workflow, "steps:\n  a:\n    tool: fs.search\n    with:\n      ", "pattern", "tool"),
        ("specloom.yaml", "permissions:\r\n  ", "write", "model"),
        ("specloom.yaml", "rules:\n  open", KEYWORD, "model"),
    ] {
        editor.set(path, text);
        let items = editor.ask("completion", path, text);
        assert!(
            labels(&items).contains(&offered) && !labels(&items).contains(&absent),
            "{text}: {items}"
        );
    }
    editor.set(workflow, "steps:\n  a:\n    for_each: x\n");
    assert!(editor.ask("hover", workflow, "for_")["contents"]["value"].is_string());
}

#[test]
fn the_projects_own_check_runs_with_no_model_command_or_server() {
    let (project, provider) = (Project::new(), Provider::echo());
    let server = McpServer::new(&project);
    let check = "steps:
      ask: { llm: { prompt: go } }
      echo: { tool: t.echo }
      touch: { tool: shell.run, with: { command: [touch, touched] } }
      own: { tool: core.report, with: { findings: [{ rule: house/own, level: error, message: m, path: a.md, line: 1 }] } }";
    let config =
        server.config("t", "").replace("permissions: {", "permissions: { commands: [touch],");
    let project = project
        .config(&provider.config())
        .config(&config)
        .file("workflows/check.yaml", check)
        .file("a.md", "a");
    Editor::start(&project).wait_for("a.md", "house/own");
    assert_eq!((provider.count(), server.starts(), project.has("touched")), (0, 0, false));
}

#[test]
fn a_project_that_cannot_be_checked_is_not_shown_as_clean() {
    let project = example().file(".specloom-baseline.json", "{");
    let mut editor = Editor::start(&project);
    editor.wait_for(".specloom-baseline.json", "run/baseline");
    while editor.warnings.is_empty() {
        editor.receive();
    }
    assert!(editor.warnings[0].contains("nothing is checked"), "{:?}", editor.warnings);
}

#[test]
fn no_message_ends_the_server() {
    let project = example().file("src/desk.py", CODE);
    let mut editor = Editor::start(&project);
    for body in [
        "",
        "{",
        "[]",
        "7",
        r#"{"id": 1e99, "method": "x"}"#,
        r#"{"method": "x", "params": "\ud800"}"#,
    ] {
        editor.send(body);
        assert!(
            std::iter::repeat_with(|| editor.receive())
                .any(|message| message.get("error").is_some())
        );
    }
    let uris = [SPEC, DELTA, "src/desk.py", "specloom.yaml", "docs", "none/x.md", ".env"]
        .map(|path| json!(editor.uri(path)));
    let far = json!({"line": u64::MAX, "character": u64::MAX});
    for uri in uris.into_iter().chain([json!("untitled:1"), json!("file:///%00"), json!(7)]) {
        for position in [json!({"line": 0, "character": 1}), far.clone(), json!({"line": -1})] {
            let range = json!({"start": far, "end": position});
            let params = json!({"textDocument": {"uri": uri, "text": "😀\r"}, "position": position, "range": range, "contentChanges": [{"range": range, "text": "x"}]});
            for method in [
                "hover",
                "didChange",
                "didOpen",
                "didChange",
                "definition",
                "references",
                "rename",
                "completion",
                "codeAction",
                "documentSymbol",
                "hover",
                "unknown",
                "didClose",
            ] {
                let full = format!("textDocument/{method}");
                if method.starts_with("did") {
                    editor.notify(&full, params.clone());
                } else {
                    assert_ne!(
                        editor.try_request(&full, params.clone())["error"]["code"],
                        -32603,
                        "{method} {params}"
                    );
                }
            }
        }
    }
    editor.replace(SPEC, "SHALL close", "closes");
    editor.wait_for(SPEC, KEYWORD);
    editor.request("shutdown", Value::Null);
    assert_eq!(editor.end().exits(0).stderr, "");

    let mut editor = Editor::start(&project);
    editor.write(b"Content-Length: 99999999999999999\r\n\r\n{}");
    assert_eq!(editor.end().exits(1).stderr, "");
}
