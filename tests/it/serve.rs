//! `specloom serve`: who may ask, and the API. `tests/interop/test_page.py` drives the page.

mod client;
mod runs;
mod tools;

use serde_json::json;

use crate::fix::{SPEC, kettle};
use crate::support::{Project, repository};
use client::Served;

#[test]
fn only_the_token_from_this_origin_gets_in() {
    let project = Project::new();
    let served = Served::start(&project, "");
    let (host, own) = (format!("Host: {}\r\n", served.host), served.headers());
    let ask = |headers: &str| served.request("GET /api/v1/runs", headers, "");
    ask(&host).refuses(401, "Authorization: Bearer");
    ask(&format!("{host}Authorization: Bearer {}0\r\n", served.token)).refuses(401, "Bearer");
    for path in ["/api/v1/events", "/page/index", "/page/file?path=specloom.yaml", "/absent"] {
        assert_eq!(served.request(&format!("GET {path}"), &host, "").status, 401);
    }
    for origin in ["https://example.com", "null", "http://127.0.0.1:1"] {
        ask(&format!("{own}Origin: {origin}\r\n")).refuses(403, "Origin");
    }
    for name in ["example.com", "localhost.example.com", "127.0.0.1.example.com:80"] {
        let foreign = own.replace(&served.host, name);
        ask(&foreign).refuses(403, "Host");
        served.request("GET /", &foreign, "").refuses(403, "Host");
    }
    assert_eq!(
        ask(&format!("{own}Origin: http://{}\r\n", served.host)).json(200)["runs"],
        json!([])
    );
    assert!(!served.process.stderr().contains(&served.token));
}

#[test]
fn a_chosen_token_is_used_and_never_printed() {
    let project = Project::new().env("SPECLOOM_TOKEN", "a-token-of-my-own");
    let mut served = Served::start(&project, "");
    assert_eq!(served.process.stdout(), format!("http://{}/\n", served.host));
    served.token = "a-token-of-my-own".into();
    assert_eq!(served.get("runs").status, 200);
    let port = served.host.rsplit(':').next().unwrap();
    project.run(&format!("serve --port {port}")).exits(2).says("`--port 0` picks a free one");
    project.env("SPECLOOM_TOKEN", "short").run("serve --port 0").exits(2).says("at least 16");
}

#[test]
fn every_file_of_the_page_is_served_under_a_strict_policy() {
    let project = Project::new().file(".env", "A=1");
    let served = Served::start(&project, "");
    let host = format!("Host: {}\r\n", served.host);
    for file in std::fs::read_dir(repository().join("src/serve/http/page")).unwrap() {
        let file = file.unwrap();
        let path = match file.file_name().to_str().unwrap() {
            "tsconfig.json" | "types.d.ts" | "site.html" | "site.js" => continue,
            "index.html" => "/".to_owned(),
            name => format!("/static/{name}"),
        };
        let response = served.request(&format!("GET {path}"), &host, "");
        assert_eq!(response.body, std::fs::read_to_string(file.path()).unwrap(), "{path}");
        assert!(response.head.contains("default-src 'none'; script-src 'self';"));
        assert!(response.head.contains("referrer-policy: no-referrer"));
    }
    served.request("GET /page/file?path=.env", &served.headers(), "").refuses(404, "secret");
}

#[test]
fn a_bad_request_is_told_what_is_wrong() {
    let project = Project::with("steps: { a: { tool: core.valu } }");
    let served = Served::start(&project, "");
    served.get("nothing").refuses(404, "no such route");
    served.get("runs/last").refuses(400, "`last` is not a run's number");
    served.get("runs/7").refuses(404, "no run 7");
    served.get("runs?limit=0").refuses(400, "from 1 to 1000");
    served.get("runs/1/cancel").refuses(405, "method");
    served.request("POST /api/v1/runs", &served.headers(), "{").refuses(400, "JSON");
    let start = |body| served.post("runs", body);
    start(json!({"workflow": "check", "input": {}})).refuses(400, "unknown field `input`");
    start(json!({"workflow": "chek"})).refuses(404, "did you mean `check`?");
    start(json!({"workflow": "../w.yaml"})).refuses(404, "no workflow");
    start(json!({"workflow": "archive"})).refuses(422, "`change` is required");
    start(json!({"workflow": "w"})).refuses(422, "workflows/w.yaml:1");
    let workflows = served.get("workflows").json(200);
    let broken = workflows["workflows"].as_array().unwrap().iter().find(|one| one["name"] == "w");
    assert!(broken.unwrap()["error"].as_str().unwrap().contains("core.value"));
    project.write("specloom.yaml", "modle: x");
    served.get("mcp/tools").refuses(422, "modle");
}

fn page(served: &Served, path: &str) -> client::Response {
    served.request(&format!("GET /page/{path}"), &served.headers(), "")
}

#[test]
fn the_page_shows_no_links_if_their_tool_is_denied() {
    let project = kettle().config("tools: { deny: [trace.why] }");
    let served = Served::start(&project, "");
    page(&served, &format!("links?path={SPEC}")).refuses(404, "tools.deny");
}

#[test]
fn an_unreadable_proposal_does_not_look_like_a_missing_one() {
    let project = kettle().file("openspec/changes/c/tasks.md", "- [ ] 1.1 Boil\n");
    let gist = || {
        let served = Served::start(&project, "");
        page(&served, "index").json(200)["changes"][0]["gist"].as_str().unwrap().to_owned()
    };
    assert_eq!(gist(), "");
    project.write("openspec/changes/c/proposal.md", b"caf\xe9\n");
    assert!(gist().starts_with("cannot read `openspec/changes/c/proposal.md`"));
}

#[test]
fn an_unreadable_spec_leaves_the_links_of_the_others() {
    let project = kettle().file("src/a.py", "# spec:kettle/boil\ndef heat(n):\n    return n\n");
    // UTF-16, which OpenSpec cannot read.
    project.write("openspec/specs/lid/spec.md", b"\xff\xfe#\x00");
    let served = Served::start(&project, "");
    let links = page(&served, &format!("links?path={SPEC}")).json(200);
    assert_eq!(links["requirements"][0]["units"][0]["name"], "heat");
    assert!(links["warnings"][0].as_str().unwrap().contains("openspec/specs/lid/spec.md"));
}
