//! MCP servers over HTTP, and logging in to them.

mod bad_answers;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{McpTools, Output, Project, Request, Web, response};

/// `gate` may answer in the server's place.
fn remote(
    is_modern: bool,
    settings: &str,
    gate: impl Fn(&Request) -> Option<String> + Send + Sync + 'static,
) -> (Project, Web, Arc<McpTools>) {
    let project = Project::new();
    let tools = Arc::new(McpTools::new(project.path(""), is_modern));
    let served = tools.clone();
    let web = Web::new(move |request| gate(request).unwrap_or_else(|| served.over_http(request)));
    let config = format!("servers: {{ t: {{ url: '{}', {settings} }} }}", web.url("/mcp"));
    (project.config(&config), web, tools)
}

#[test]
fn both_generations_are_spoken_with_headers_from_the_environment() {
    for (is_modern, version) in [(false, "2025-11-25"), (true, "2026-07-28")] {
        let (project, web, _) =
            remote(is_modern, "headers: { Authorization: 'Bearer ${A_TOKEN}' }", |_| None);
        project.call("t.echo", json!({})).exits(3).says("variable A_TOKEN");
        let project = project.env("A_TOKEN", "token-value");
        assert_eq!(project.call("t.echo", json!({"text": "a"})).exits(0).json(), "a");
        let call =
            web.requests("/mcp").into_iter().find(|one| one.body.contains("tools/call")).unwrap();
        assert_eq!(call.header("authorization"), "Bearer token-value");
        assert_eq!(call.header("mcp-protocol-version"), version);
    }
}

#[test]
fn an_old_server_that_breaks_on_discovery_is_still_reached() {
    for answer in [String::new(), response(500, "", "oops"), response(400, "", "no session")] {
        let gate = move |request: &Request| {
            request.body.contains("server/discover").then(|| answer.clone())
        };
        remote(false, "", gate).0.call("t.echo", json!({})).exits(0);
    }
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let other = Web::new(|_| response(500, "", ""));
    for (target, code) in [("/mcp/".to_owned(), 0), (other.url("/mcp/"), 3)] {
        let gate = move |request: &Request| {
            (request.path == "/mcp").then(|| response(307, &format!("location: {target}\r\n"), ""))
        };
        remote(false, "", gate).0.call("t.echo", json!({})).exits(code);
    }
    assert!(other.requests("/").is_empty());
}

#[test]
fn a_refusal_is_explained_without_the_key() {
    for (status, message) in [(401, "refused its `Authorization` header"), (403, "who is ***?")] {
        let gate = move |_: &Request| Some(response(status, "", "who is token-value?"));
        let project = remote(false, "headers: { Authorization: Bearer token-value }", gate).0;
        assert!(
            !project
                .call("t.echo", json!({}))
                .exits(3)
                .says(message)
                .stderr
                .contains("token-value")
        );
    }
}

#[test]
fn a_dropped_read_is_sent_again_and_a_dropped_effect_is_not() {
    let (project, _web, tools) = remote(false, "", |_| None);
    project.call("t.stumble", json!({})).exits(0);
    project.call("t.crash", json!({})).exits(3).says("gave no answer");
    project.call("t.crash", json!({})).exits(3).says("only with `--yes`");
    assert_eq!((tools.calls("stumble").len(), tools.calls("crash").len()), (2, 1));
}

/// A server and its authorization server, which takes only the token of the newest `generation`.
fn guarded(generation: Arc<AtomicUsize>) -> (Project, Web, Arc<McpTools>) {
    remote(false, "", move |request| {
        let base = format!("http://{}", request.header("host"));
        let json = |body: Value| Some(response(200, "content-type: application/json\r\n", body));
        let token = format!("access-token-{}", generation.load(SeqCst));
        match request.path.as_str() {
            "/mcp" if request.header("authorization") != format!("Bearer {token}") => {
                let challenge =
                    format!("www-authenticate: Bearer resource_metadata=\"{base}/about\"\r\n");
                Some(response(401, &challenge, ""))
            }
            "/mcp" if request.body.contains("\"refuse\"") => {
                Some(response(400, "", format!("not with {token}")))
            }
            "/mcp" => None,
            "/about" => {
                json(json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]}))
            }
            "/.well-known/oauth-authorization-server" => json(json!({
                "issuer": base,
                "authorization_endpoint": format!("{base}/authorize"),
                "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            })),
            "/register" => {
                json(json!({"client_id": "us", "client_secret": "registered", "redirect_uris": []}))
            }
            "/token" => json(
                json!({"access_token": token, "token_type": "Bearer", "refresh_token": "refresh-token"}),
            ),
            _ => Some(response(404, "", "")),
        }
    })
}

/// Plays the browser, which comes back with `outcome` in its query.
fn log_in(project: &Project, outcome: &str) -> Output {
    let mut child = project.spawn("tools login t");
    let mut said = BufReader::new(child.stderr.take().unwrap());
    let lines: Vec<String> = (&mut said).lines().take(2).map(Result::unwrap).collect();
    let page: reqwest::Url = lines.last().unwrap().parse().unwrap_or_else(|_| panic!("{lines:?}"));
    let parameter = |name| page.query_pairs().find(|(key, _)| key == name).unwrap().1;
    let back: reqwest::Url = parameter("redirect_uri").parse().unwrap();
    let connect = || TcpStream::connect(("127.0.0.1", back.port().unwrap())).unwrap();
    let _unused = connect();
    for (state, status) in [("another".into(), " 404 "), (parameter("state"), " 200 ")] {
        let (mut stream, mut answer) = (connect(), String::new());
        write!(stream, "GET /callback?{outcome}&state={state} HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(status), "{answer}");
    }
    child.stderr = Some(said.into_inner());
    Output::of(child)
}

#[test]
fn an_imported_client_logs_in_as_it_is_registered() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for (key, client, redirect) in [
        (
            "oauth",
            json!({"clientId": "mine", "callbackPort": port}),
            format!("localhost%3A{port}%2F"),
        ),
        ("auth", json!({"CLIENT_ID": "mine"}), "127.0.0.1".into()),
    ] {
        let (project, web, _) = guarded(Arc::new(AtomicUsize::new(1)));
        project.write("specloom.yaml", "import_servers: [.mcp.json]");
        let import =
            |key: &str| json!({"mcpServers": {"t": {"url": web.url("/mcp"), key: client}}});
        project.write(".mcp.json", import(key).to_string());
        log_in(&project, "code=a").exits(0);
        let sent = &web.requests("/token")[0].body;
        assert!(sent.contains("client_id=mine") && sent.contains(&redirect), "{sent}");
        project.write(".mcp.json", import("headersHelper").to_string());
        project.run("tools login t").exits(3).says("`headersHelper`, which specloom does not run");
    }
}

#[cfg(unix)]
#[test]
fn a_login_is_kept_for_its_owner_and_refreshed_until_a_logout() {
    let generation = Arc::new(AtomicUsize::new(1));
    let (project, web, _) = guarded(generation.clone());
    let project = project.file("workflows/w.yaml", "steps: { a: { tool: t.echo } }");
    project.run("run w").exits(2).says("run `specloom tools login t`");
    log_in(&project, "error=access_denied").exits(3).says("refused: access_denied");
    let before = project.snapshot();
    log_in(&project, "code=a").exits(0);
    project.run("run w").exits(0);
    assert_eq!(project.snapshot(), before);

    generation.store(2, SeqCst);
    project.run("run w").exits(0);
    let [first, second] = &web.requests("/token")[..] else {
        panic!("not two requests for tokens")
    };
    assert!(
        first.body.contains("code_verifier=")
            && second.body.contains("refresh_token=refresh-token")
    );
    assert!(second.header("authorization").starts_with("Basic "));
    project.call("t.refuse", json!({})).exits(3).says("not with ***");

    let mut files = std::fs::read_dir(project.path("../.local/state/specloom/oauth"))
        .unwrap()
        .map(|one| one.unwrap().path());
    let file = files.find(|path| path.extension().unwrap() == "json").unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    let kept = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, kept.replace("\"version\": 1", "\"version\": 2")).unwrap();
    project.run("run w").exits(2).says("from a newer specloom");
    project.run("tools logout t").exits(0).says("Logged out");
    project.run("run w").exits(2).says("asks for a login");
}

#[test]
fn only_a_server_with_an_address_has_a_login() {
    let project = Project::new().config("servers: { local: { command: node } }");
    project.run("tools login local").exits(2).says("is a program");
    project.run("tools login locl").exits(2).says("did you mean `local`?");
}
