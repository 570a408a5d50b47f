//! When two calls with effects are the same call, and when one may have been done.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Output, Project, Provider, Reply, Watcher, Web, response, wait_until};

/// `URL` in a workflow stands for the server's address.
fn project(web: &Web, workflows: &[(&str, &str)]) -> Project {
    let project = Project::new().config(&format!("permissions: {{ hosts: ['{}'] }}", web.host));
    for (name, yaml) in workflows {
        set(&project, web, name, yaml);
    }
    project
}

fn set(project: &Project, web: &Web, name: &str, yaml: &str) {
    project.write(&format!("workflows/{name}.yaml"), yaml.replace("URL", &web.url("")));
}

fn paths(web: &Web) -> String {
    let mut paths: Vec<String> = web.requests("/").into_iter().map(|one| one.path).collect();
    paths.sort();
    paths.concat()
}

/// Refuses `/last` until the flag is set.
fn refusing_last() -> (Web, Arc<AtomicBool>) {
    let is_mended = Arc::new(AtomicBool::new(false));
    let flag = is_mended.clone();
    let web = Web::new(move |request| {
        response(if request.path == "/last" && !flag.load(SeqCst) { 400 } else { 200 }, "", "ok")
    });
    (web, is_mended)
}

const ONCE: &str = "steps: { all: { once: k, tool: workflow.inner } }";

fn posting(list: &str) -> String {
    format!(
        "steps: {{ post: {{ for_each: {list}, tool: http.request, \
         with: {{ method: POST, url: 'URL/{{{{ item }}}}' }} }} }}"
    )
}

#[test]
fn a_lost_call_is_known_however_it_is_written() {
    let web = Web::new(|_| String::new());
    let post =
        |with: &str| format!("steps: {{ post: {{ tool: http.request, with: {{ {with} }} }} }}");
    let first = "method: POST, url: 'URL/?a=1&b=2', headers: { X-A: '1' }, json: { a: 1, b: { c: 2, d: 3 } }";
    let project = project(&web, &[("w", &post(first))]);
    project.run("run w").exits(3);
    for same in [
        "json: { b: { d: 3, c: 2 }, a: 1 }, headers: { x-a: '1' }, url: 'URL/?b=2&a=1#top', method: POST",
        &format!("{first}, max_bytes: 5, ok_status: [201], body: null"),
        r#"method: POST, url: 'URL?a=1&b=2', headers: { X-A: '1', Content-Type: application/json }, body: '{"a": 1, "b": {"c": 2, "d": 3}}'"#,
    ] {
        set(&project, &web, "w", &post(same));
        project.run("run w").exits(3).says("`--yes`");
    }
    assert_eq!(web.requests("/").len(), 1);
    set(&project, &web, "w", &post(&first.replace("d: 3", "d: 4")));
    project.run("run w").exits(3);
    assert_eq!(web.requests("/").len(), 2);
}

#[cfg(unix)]
#[test]
fn a_lost_command_is_known_whatever_its_limits() {
    let run = |more: &str| {
        format!(
            "steps: {{ a: {{ tool: shell.run, with: {{ command: [sh, -c, 'echo >>log; sleep 99'], \
             {more} }} }} }}"
        )
    };
    let project = Project::with(&run("timeout: 1s")).config("permissions: { commands: [sh] }");
    project.run("run w").exits(3);
    project.write("workflows/w.yaml", run("timeout: 2s, cwd: ., ok_exit: [0, 1], stdin: ''"));
    project.run("run w").exits(3).says("`--yes`");
}

#[test]
fn only_a_refusal_proves_that_a_request_was_not_done() {
    let web = Web::new(|request| response(request.path[1..].parse().unwrap(), "", ""));
    let is_in_doubt = [
        (202, true),
        (304, true),
        (500, true),
        (503, true),
        (404, false),
        (429, false),
        (501, false),
    ];
    for (status, is_in_doubt) in is_in_doubt {
        let yaml = format!(
            "steps: {{ post: {{ retry: 1, tool: http.request, with: {{ method: POST, \
             url: URL/{status}, ok_status: [200] }} }} }}"
        );
        let said = project(&web, &[("w", &yaml)]).run("run w").exits(3).stderr;
        assert_eq!(said.contains("`--yes`"), is_in_doubt, "{said}");
        assert_eq!(web.requests(&format!("/{status}")).len(), if is_in_doubt { 1 } else { 2 });
    }
}

#[test]
fn under_once_a_list_may_shift_and_equal_calls_are_counted() {
    let (web, is_mended) = refusing_last();
    let project = project(&web, &[("w", ONCE), ("inner", &posting("[b, b, last]"))]);
    project.run("run w").exits(3);
    is_mended.store(true, SeqCst);
    set(&project, &web, "inner", &posting("[a, last, b, b, b]").replace("post:", "renamed:"));
    project.run("run w").exits(0);
    assert_eq!(paths(&web), "/a/b/b/b/last/last");
}

#[test]
fn under_once_a_retry_repeats_no_effect() {
    let (web, _) = refusing_last();
    let retrying = "steps: { again: { retry: 2, tool: workflow.posts } }";
    let project =
        project(&web, &[("w", ONCE), ("inner", retrying), ("posts", &posting("[a, last]"))]);
    project.run("run w").exits(3);
    assert_eq!(paths(&web), "/a/last/last/last");
}

/// A model that posts to `/a` twice, and then answers with the prompt's last word.
fn posting_model(web: &Web) -> Provider {
    let url = web.url("/a");
    Provider::new(move |asked| match (asked.turn(), asked.prompt()) {
        (1, _) => Reply::call("http__request", json!({"method": "POST", "url": url})),
        (2, _) => {
            Reply::call("http__request", json!({"url": url, "method": "POST", "max_bytes": 99}))
        }
        (_, "fail") => Reply::Status(400, "no"),
        _ => Reply::text("done"),
    })
}

#[test]
fn a_models_effects_go_by_the_key_under_once_and_else_by_their_turn() {
    for (once, sent) in [("once: k,", "/a/a"), ("", "/a/a/a/a")] {
        let web = Web::new(|_| response(200, "", "ok"));
        let yaml = format!(
            "steps: {{ ask: {{ {once} llm: {{ prompt: fail, tools: [http.request] }} }} }}"
        );
        let provider = posting_model(&web);
        let project = project(&web, &[("w", &yaml)]).config(&provider.config());
        project.run("run w").exits(3);
        project.edit("workflows/w.yaml", "fail", "reworded");
        project.run("run w").exits(0);
        project.run("run w --frozen").exits(0);
        assert_eq!(paths(&web), sent);
    }
}

#[test]
fn runs_of_one_conversation_send_its_effects_once() {
    let web = Web::new(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        response(200, "", "ok")
    });
    let provider = posting_model(&web);
    let yaml = "steps: { ask: { llm: { prompt: go, tools: [http.request] } } }";
    let project = project(&web, &[("w", yaml)]).config(&provider.config());
    for child in [(); 4].map(|()| project.spawn("run w")) {
        Output::of(child).exits(0);
    }
    assert_eq!((paths(&web).as_str(), provider.count()), ("/a/a", 3));
}

#[cfg(unix)]
#[test]
fn a_result_that_cannot_be_stored_leaves_its_call_in_doubt() {
    let direct =
        "steps: { post: { once: k, tool: http.request, with: { method: POST, url: URL/a } } }";
    for workflows in [&[("w", direct)][..], &[("w", ONCE), ("inner", &posting("[a]"))]] {
        let web = Web::new(|_| response(200, "", "x".repeat(100_000)));
        let project = project(&web, workflows).env("SPECLOOM_HISTORY", "off");
        project.run_after("ulimit -f 8", "run w").exits(3).says("File too large");
        project.run("run w").exits(3).says("`--yes`");
        assert_eq!(paths(&web), "/a");
        project.run("run w --yes").exits(0);
        project.run("run w").exits(0);
        assert_eq!(paths(&web), "/a/a");
    }
}

#[cfg(unix)]
#[test]
fn once_holds_for_more_items_than_a_process_has_open_files() {
    let web = Web::new(|_| response(200, "", "ok"));
    let outer = "steps: { each: { for_each: range(16), tool: workflow.inner, \
        with: { group: '{{ item }}' } } }";
    let inner = "
inputs: { group: { type: integer } }
steps:
  post:
    for_each: range(16)
    once: '{{ inputs.group }}-{{ item }}'
    tool: http.request
    with: { method: POST, url: 'URL/{{ inputs.group }}-{{ item }}' }";
    let project = project(&web, &[("w", outer), ("inner", inner)]);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| project.run_after("ulimit -n 100", "run w --jobs 16").exits(0));
        }
    });
    assert_eq!(web.requests("/").len(), 256);
}

#[test]
fn a_run_that_waits_at_a_once_step_says_so() {
    let may_answer = Arc::new(AtomicBool::new(false));
    let gate = may_answer.clone();
    let web = Web::new(move |_| {
        wait_until("the answer may go", || gate.load(SeqCst));
        response(200, "", "ok")
    });
    let project = project(&web, &[("w", ONCE), ("inner", &posting("[a]"))]);
    let first = project.spawn("run w");
    wait_until("it is sent", || paths(&web) == "/a");
    let second = Watcher::start(&project, "run w");
    second.wait_for("waiting for another run, which is doing this `once` step", 1);
    may_answer.store(true, SeqCst);
    Output::of(first).exits(0);
    second.wait_for("w passed", 1);
    assert_eq!(paths(&web), "/a");
}

#[cfg(unix)]
#[test]
fn under_once_a_killed_command_is_in_doubt_and_yes_covers_no_retry() {
    let yaml = "steps: { a: { once: k, retry: 2, tool: shell.run, with: { command: [sh, -c, \
        'echo x >>log; kill -9 $$'] } } }";
    let project = Project::with(yaml).config("permissions: { commands: [sh] }");
    project.run("run w --yes").exits(3);
    project.run("run w").exits(3).says("`--yes`");
    assert_eq!(project.read("log"), "x\n");
}

#[cfg(unix)]
#[test]
fn a_renewed_token_does_not_make_a_call_another() {
    let web = Web::new(|_| String::new());
    let yaml = "steps: { post: { tool: http.request, with: { method: POST, url: 'URL/{{ env.A_TOKEN }}', \
                headers: { Authorization: 'Bearer {{ env.A_TOKEN }}' } } } }";
    let project = project(&web, &[("w", yaml)]);
    project.edit("specloom.yaml", "hosts:", "env: [A_TOKEN], hosts:");
    project.run_after("export A_TOKEN=x9Kq2LmZ8first", "run w").exits(3);
    project.run_after("export A_TOKEN=b7Tr4NpW6second", "run w").exits(3).says("`--yes`");
    assert_eq!(web.requests("/").len(), 1);
}

#[test]
fn no_record_of_a_step_holds_a_secret_that_its_templates_used() {
    const SECRET: &str = "x9Kq2LmZ8Tb4";
    let yaml = "
        steps:
          named: { once: '{{ env.A_TOKEN }}', tool: core.value, with: { value: '{{ env.A_TOKEN }}' } }
          kept: { tool: fs.write_file, with: { path: docs/kept, content: '{{ steps.named.output }}' } }
          made: { generates: docs/made, tool: workflow.inner }
    ";
    let inner = "
        steps:
          found: { tool: fs.search, with: { pattern: '{{ env.A_TOKEN }}', glob: source } }
          write: { tool: fs.write_file, with: { path: docs/made, content: '{{ steps.found.output | length }} found' } }
    ";
    let project = Project::with(yaml)
        .file("workflows/inner.yaml", inner)
        .file("source", SECRET)
        .config("permissions: { env: [A_TOKEN] }")
        .env("A_TOKEN", SECRET);
    project.run("run w").exits(0);
    project.remove("docs/kept");
    project.run("-v run w").exits(0).says("up to date");
    assert_eq!([project.read("docs/kept"), project.read("docs/made")], [SECRET, "1 found"]);
    for file in project.answers() {
        assert!(!std::fs::read_to_string(file).unwrap().contains(SECRET));
    }
}
