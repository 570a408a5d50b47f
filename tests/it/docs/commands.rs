//! Runs every command that the manual shows, each in its own copy of the example.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use super::{blocks, page, pages};
use crate::drafting::drafter;
use crate::support::{McpServer, Output, Project, Provider, Reply, Watcher};

/// What a reader would put for each placeholder, and for what the example lacks. The first that fits is used.
const FILLED_IN: [(&str, &str); 21] = [
    ("explain RULE", "explain audit/overlap"),
    ("src/desk.py:12", "openspec/specs/loans/spec.md:12"),
    ("--model PROVIDER/MODEL", "--model lab/small"),
    (
        "unarchive change=ID",
        "archive exempt-volunteers && specloom unarchive change=exempt-volunteers",
    ),
    ("--since REF", "--since HEAD"),
    ("new ID", "new renew"),
    ("archive ID", "archive exempt-volunteers"),
    ("diff ID", "diff exempt-volunteers"),
    ("propose change=ID", "propose change=renew"),
    ("change=ID", "change=exempt-volunteers"),
    ("change=add-fees test=\"cargo test\"", "change=limit-power-tools test=true"),
    ("\"cargo test\"", "true"),
    ("[WORKFLOW] [NAME=VALUE]...", "wording words=soon"),
    ("[WORKFLOW]", "critique"),
    ("ID STEP", "1 review"),
    ("undo ID", "undo 2"),
    (" ID", " 1"),
    (" NAME", " index"),
    (" QUESTION", " 'How long is a loan?'"),
    ("specloom serve", "specloom serve --port 0"),
    ("cargo run -- -C examples/lending", "specloom"),
];

/// These end otherwise than with 0 in the example, and say this.
const REFUSED: [(&str, i32, &str); 6] = [
    // The protocol asks for this status when the client leaves without `shutdown`.
    ("specloom lsp", 1, ""),
    ("specloom test --bundled", 1, "the goal is missed"),
    ("specloom test --bundled --model PROVIDER/MODEL", 1, "the goal is missed"),
    ("specloom ask", 2, "there is no question"),
    // `mcp_remote.rs` logs in to a server that has OAuth.
    ("specloom tools login tickets", 2, "is a program"),
    ("specloom tools logout tickets", 2, "is a program"),
];

fn commands() -> BTreeSet<String> {
    let inline = Regex::new(r"`(specloom [^`]+)`|`((?:run|answers prune) [a-z-][^`]+)`").unwrap();
    let mut found = BTreeSet::new();
    for text in pages().iter().map(|path| page(path)) {
        let lines = blocks(&text, "sh").flat_map(str::lines);
        found.extend(lines.map(|line| line.split(" #").next().unwrap().trim().to_owned()));
        found.extend(inline.captures_iter(&text).map(|code| match code.get(1) {
            Some(whole) => whole.as_str().to_owned(),
            None => format!("specloom {}", &code[2]),
        }));
    }
    // These need real services, so `test_manual.py` and `test_ollama.py` run them.
    found.retain(|line| !["curl ", "-d ", "scripts/"].iter().any(|start| line.starts_with(start)));
    // This names the command, in a sentence about its tools.
    assert!(found.remove("specloom tools call") && found.remove("cargo test"));
    found
}

fn obliging_model() -> Provider {
    Provider::new(|asked| {
        if asked.head.starts_with("GET ") {
            return Reply::Status(404, "no list is kept");
        }
        let fields = asked.schema().map_or(&json!(null), |schema| &schema["properties"]).clone();
        match asked.prompt() {
            prompt if prompt.contains("openspec/changes/renew") => drafter(asked),
            prompt if prompt.contains("Your task: ") => {
                Reply::text(json!({"done": true, "summary": "done"}))
            }
            _ if asked.body.to_string().contains("applies_to") => {
                Reply::text(json!({"applies_to": [], "forbid": []}))
            }
            prompt if fields.get("findings").is_some() || prompt.contains("findings") => {
                Reply::text(json!({"findings": []}))
            }
            _ => Reply::text("Seven days."),
        }
    })
}

/// It has the README's workflow, a run of that, a run that wrote, and no need of Node.
fn example(provider: &Provider) -> (Project, McpServer) {
    let project =
        Project::example().file("specloom.yaml", "").env("OLLAMA_HOST", &provider.address);
    let server = McpServer::new(&project);
    project.remove("workflows/digest.yaml");
    project.remove("workflows/issues.yaml");
    project.remove("workflows/tests/issues.yaml");
    project.write("workflows/critique.yaml", blocks(&page("README.md"), "yaml").next().unwrap());
    let permitted = server
        .config("tickets", "")
        .replace("permissions: {", "permissions: { commands: ['true'],");
    let project = project.config(&provider.config()).config(&permitted).committed();
    project.run("run critique").exits(0);
    project.run("run adr title=Fines").exits(0);
    (project, server)
}

fn run(project: &Project, line: &str) -> Output {
    let script = format!("specloom() {{ \"$0\" \"$@\"; }}; {line}");
    let words = ["-c", &script, env!("CARGO_BIN_EXE_specloom")];
    Output::of(project.program("bash").args(words).spawn().unwrap())
}

#[test]
fn every_command_runs() {
    let provider = obliging_model();
    let (commands, mut faults) = (commands(), Vec::new());
    assert!(commands.len() > 40, "{commands:?}");
    for shown in commands {
        let line = FILLED_IN.iter().fold(shown.clone(), |line, (from, to)| line.replace(from, to));
        let (project, _server) = example(&provider);
        if line.starts_with("specloom watch") || line.starts_with("specloom serve") {
            let started = if line.contains("watch") { "watching " } else { "http://127.0.0.1:" };
            Watcher::start(&project, &line["specloom ".len()..]).wait_for(started, 1);
            continue;
        }
        let refusal = REFUSED.iter().find(|(command, ..)| *command == shown);
        let (code, text) = refusal.map_or((0, ""), |(_, code, text)| (*code, *text));
        let output = run(&project, &line);
        if output.code != Some(code) || !output.stderr.contains(text) {
            faults.push(format!("{line}: {:?}\n{}{}", output.code, output.stdout, output.stderr));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
