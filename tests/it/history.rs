//! The record of runs, and the commands that read it.

mod faults;
mod undo;

use serde_json::{Value, json};

use crate::support::{McpServer, Project, Provider, Reply, Watcher};

const ONE_STEP: &str = "steps: { a: { tool: core.value, with: { value: 1 } } }";

fn database(project: &Project) -> rusqlite::Connection {
    rusqlite::Connection::open(project.path(".specloom/history.db")).unwrap()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn reviewing() -> (Project, Provider) {
    let provider = Provider::new(|asked| match asked.results().len() {
        0 => Reply::Calls(vec![
            ("fs__read_file", json!({"path": "b.md"})),
            ("fs__read_file", json!({"path": ".env"})),
        ]),
        _ => Reply::text("fine"),
    });
    let yaml = r#"
        steps:
          review:
            for_each: [a.md]
            llm: { prompt: "Judge {{ item | read }}", tools: [fs.read_file] }
    "#;
    let project = Project::with(yaml).file("a.md", "first").file("b.md", "B");
    (project.config(&provider.config()), provider)
}

#[test]
fn a_run_keeps_its_steps_findings_and_diffs() {
    let yaml = r#"
        steps:
          find:
            tool: core.report
            with: { findings: [{ level: warning, message: vague, path: docs/a.md, line: 2 }] }
          write: { needs: [find], tool: fs.write_file, with: { path: docs/b.md, content: "new\n" } }
          twins: { for_each: [x, x], tool: core.value, with: { value: "{{ index }}" } }
    "#;
    let project = Project::with(yaml).file("docs/a.md", "one\nit is fast\n");
    project.run("runs").exits(0).says("no such run is recorded");
    assert!(!project.has(".specloom"));
    project.run("run w").exits(0);
    project.run("runs").exits(0).prints("1 finding; wrote 1 file");
    project.run("runs show 1").exits(0).prints("it is fast").prints("+new");
    project.run("runs show last write").exits(0).prints("wrote docs/b.md").prints("+new");
    let run = project.report("runs show 1", 0);
    assert_eq!(column(&run["steps"], "needs"), json!([[], ["find"], []]));
    assert_eq!(column(&run["steps"], "status"), json!(["ok", "ok", "ok"]));
    let twins = project.report("runs show 1 twins", 0);
    assert_eq!(column(&twins["items"], "label"), json!(["x", "x"]));
    assert_eq!(column(&twins["items"][1]["transcript"], "result"), json!(["1"]));
    project.run("runs show 1 wrote").exits(2).says("did you mean `write`?");
    project.run("runs show 2").exits(2).says("there is no run `2`");
}

#[test]
fn a_transcript_has_each_turn_call_and_refusal_with_its_caller() {
    let (project, _provider) = reviewing();
    project.run("run w").exits(0);
    let entries = &project.report("runs show 1 review", 0)["items"][0]["transcript"];
    let kinds = json!(["request", "reply", "call", "call", "request", "reply"]);
    assert_eq!(column(entries, "kind"), kinds);
    assert_eq!(entries[0]["messages"], json!([{"role": "user", "text": "Judge first"}]));
    for (entry, outcome) in [(&entries[2], "ok"), (&entries[3], "refused")] {
        assert_eq!((&entry["caller"], &entry["outcome"]), (&json!("model"), &json!(outcome)));
    }
    project.run("runs show 1 review").exits(0).prints("by the model").prints("    fine");
    project.run("runs show 1").exits(0).prints("refused review[a.md]: `.env`");
    let refusal =
        json!({"path": "review[a.md]", "tool": "fs.read_file", "error": entries[3]["result"]});
    assert_eq!(project.report("runs show 1", 0)["refusals"], json!([refusal]));
}

#[test]
fn a_paid_call_says_why_it_was_not_reused() {
    let (project, _provider) = reviewing();
    let after = |line: &str| {
        project.run(line).exits(0);
        project.run("runs show last review").exits(0)
    };
    after("run w").prints("no earlier request").prints("it follows a reply that is new");
    assert!(!after("run w").stdout.contains("not reused"));
    project.write("a.md", "second");
    after("run w --dry-run").prints("the prompt changed since run 2");
    after("run w").prints("the prompt changed since run 2").prints("-Judge first");
    project.write("b.md", "C");
    after("run w").prints("a tool's result changed since run 4").prints("+C");
    after("run w --refresh").prints("`--refresh` passed over");
    project.edit("workflows/w.yaml", "tools:", "temperature: 0, tools:");
    after("run w").prints("the model's settings changed since run 6");
    project.remove(".specloom/answers");
    after("run w").prints("run 7 made the same request, but its answer is not recorded");
}

#[test]
fn a_change_past_the_kept_part_of_a_prompt_is_told_as_that() {
    let (project, _provider) = reviewing();
    for end in ["one", "two"] {
        project.write("a.md", "word ".repeat(14_000) + end);
        project.run("run w").exits(0);
    }
    let why = "turn 1: the prompt, past the part that history keeps, changed since run 1";
    project.run("runs show 2").exits(0).prints(why);
}

#[test]
fn stats_add_up_by_workflow_and_step() {
    let (project, _provider) = reviewing();
    for line in ["run w", "run w", "tools call core.value value=1"] {
        project.run(line).exits(0);
    }
    let stats = project.report("runs stats", 0);
    assert_eq!(column(&stats, "name"), json!(["w"]));
    for one in [&stats[0], &stats[0]["steps"][0]] {
        assert_eq!(json!([one["runs"], one["model_calls"], one["reused"]]), json!([2, 2, 2]));
    }
    project.run("runs stats w").exits(0).prints("2 (50%)");
}

#[test]
fn lone_calls_and_their_refusals_are_recorded_but_housekeeping_is_not() {
    let (project, _provider) = reviewing();
    let project = project.config("tools: { deny: [fs.search] }");
    for line in ["tools list", "init", "answers prune"] {
        project.run(line).exits(0);
    }
    project.run("tools call core.value value=1").exits(0);
    project.run("tools call fs.search pattern=x").exits(2);
    assert_eq!(column(&project.report("runs", 0), "name"), json!(["fs.search", "core.value"]));
    project.run("runs show 2").exits(0).prints("refused by `fs.search` under `tools.deny`");
}

#[test]
fn a_call_that_never_ends_is_recorded_too() {
    let project = Project::with("steps: { a: { tool: t.hang, timeout: 100ms } }");
    let server = McpServer::new(&project);
    let project = project.config(&server.config("t", ""));
    project.run("run w").exits(3);
    project.run("runs show 1 a").exits(0).prints("failed t.hang").prints("stopped before it ended");
}

#[test]
fn no_secret_reaches_the_database() {
    let yaml = r#"
        steps:
          ask: { llm: { prompt: "{{ 'docs/a.md' | read }} {{ env.REGION }}" } }
          echo: { for_each: ["{{ env.REGION }}"], tool: t.echo, with: { text: "{{ item }}" } }
          find: { tool: core.report, with: { findings: [{ message: "{{ env.REGION }}", path: docs/b.md, line: 1 }] } }
          write: { needs: [ask], tool: fs.write_file, with: { path: docs/a.md, content: "{{ env.REGION }}" } }
          fail: { tool: core.fail, with: { message: "{{ env.REGION }}" } }
        outputs: { out: "{{ steps.ask.output }}" }
    "#;
    let secrets =
        [("ANTHROPIC_API_KEY", "hush-1st"), ("GIVEN", "hush-2nd"), ("REGION", "hush-3rd")];
    let (project, provider) = (Project::with(yaml), Provider::echo());
    let server = McpServer::new(&project);
    let project = secrets.iter().fold(project, |project, (name, value)| project.env(name, value));
    let project = project
        .file("docs/a.md", "hush-1st hush-2nd")
        .file("docs/b.md", "hush-1st")
        .config(&provider.config())
        .config(&server.config("t", "env_keys: [GIVEN]"));
    project.edit("specloom.yaml", "permissions: {", "permissions: { env: [REGION],");
    let echo = &project.report("run w", 3)["steps"]["echo"];
    assert_eq!(echo["status"], "ok", "{echo}");
    project.run("runs show 1 ask").exits(0).prints("*** *** ***");
    let stored = std::fs::read(project.path(".specloom/history.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("hush-"));
    project.run("runs undo 1").exits(0);
    assert_eq!(project.read("docs/a.md"), "hush-1st hush-2nd");
}

#[test]
fn recording_does_not_start_a_watched_run() {
    let yaml = "steps: { a: { tool: fs.discover, with: { glob: '**' } } }";
    let project = Project::with(yaml);
    let mut watcher = Watcher::of(&project, "");
    watcher.next();
    project.run("run w").exits(0);
    watcher.linger();
    project.save("new.md", "x");
    assert_eq!(watcher.next()["changed"], json!(["new.md"]));
    assert_eq!(column(&project.report("runs", 0), "via"), json!(["watch", "cli", "watch"]));
}

#[test]
fn format_1_still_opens() {
    let project = Project::with(ONE_STEP).file("docs/out.md", "fine");
    let sample = crate::support::repository().join("tests/fixtures/stored/history-1.db");
    project.write(".specloom/history.db", std::fs::read(sample).unwrap());
    project.run("runs show 1").exits(0).prints("vague").prints("+fine");
    project.run("runs show 1 ask").exits(0).prints("Judge first").prints("fs.read_file");
    project.run("runs undo 1").exits(0);
    assert_eq!(project.read("docs/out.md"), "old");
    project.run("run w").exits(0);
    assert_eq!(column(&project.report("runs", 0), "id"), json!([2, 1]));
}
