//! `http.request`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Web, response};

fn reaching(webs: &[&Web]) -> Project {
    let hosts: Vec<&str> = webs.iter().map(|web| web.host.as_str()).collect();
    Project::new().config(&format!("permissions: {{ hosts: {} }}", json!(hosts)))
}

#[test]
fn a_request_is_sent_as_written_and_its_status_judged() {
    let web = Web::new(|request| match request.path.as_str() {
        "/gone" => response(404, "", format!("nothing for {}", request.header("authorization"))),
        _ => response(201, "link: a\r\nlink: b\r\ndate: today\r\nset-cookie: c\r\n", &request.body),
    });
    let project = reaching(&[&web]);
    let sent = project
        .call("http.request", json!({"url": web.url("/"), "method": "PUT", "json": {"a": 1}}));
    let headers = json!({"connection": "close", "link": "a, b"});
    assert_eq!(
        sent.exits(0).json(),
        json!({"status": 201, "headers": headers, "body": "{\"a\":1}"})
    );
    assert_eq!(web.requests("/")[0].header("content-type"), "application/json");
    let gone = json!({"url": web.url("/gone"), "headers": {"Authorization": "Bearer token-value"}});
    project.call("http.request", gone).exits(3).says("404 Not Found: nothing for Bearer ***");
    project.call("http.request", json!({"url": web.url("/gone"), "ok_status": [404]})).exits(0);
    let large = json!({"url": web.url("/gone"), "max_bytes": 5});
    project.call("http.request", large).exits(3).says("more than 5 bytes; `max_bytes`");
    for (arguments, message) in [
        (json!({"url": "nowhere"}), "not an http:// or https:// address"),
        (json!({"url": web.url("/"), "body": "", "json": 1}), "not both"),
        (json!({"url": web.url("/"), "headers": {"a": "b\nc: d"}}), "line break"),
    ] {
        project.call("http.request", arguments).exits(2).says(message);
    }
}

#[test]
fn the_host_is_checked_at_compile_time_and_on_each_redirect() {
    let other = Web::new(|_| response(200, "", "there"));
    let target = other.url("/");
    let web = Web::new(move |request| match request.path.as_str() {
        "/first" => response(307, "location: /second\r\n", ""),
        "/second" => response(303, &format!("location: {target}\r\n"), ""),
        _ => response(302, "location: /loop\r\n", ""),
    });
    let refusal = format!("`{}` may not be reached; add it to `permissions.hosts`", other.host);
    let yaml =
        format!("steps: {{ a: {{ tool: http.request, with: {{ url: '{}' }} }} }}", other.url("/"));
    let project = reaching(&[&web]).file("workflows/w.yaml", &yaml);
    project.run("compile").exits(2).says(&refusal);
    project.call("http.request", json!({"url": other.url("/")})).exits(2).says(&refusal);
    project.call("http.request", json!({"url": web.url("/first")})).exits(3).says(&refusal);
    project
        .call("http.request", json!({"url": web.url("/loop")}))
        .exits(3)
        .says("more than 10 times");
    assert!(other.requests("/").is_empty());

    let post =
        json!({"url": web.url("/first"), "method": "POST", "body": "b", "headers": {"x-key": "k"}});
    assert_eq!(
        reaching(&[&web, &other]).call("http.request", post).exits(0).json()["body"],
        "there"
    );
    let [same, across] =
        [web.requests("/second"), other.requests("/")].map(|mut all| all.pop().unwrap());
    assert_eq!([&*same.method, &same.body, same.header("x-key")], ["POST", "b", "k"]);
    assert_eq!([&*across.method, &across.body, across.header("x-key")], ["GET", "", ""]);
}

#[test]
fn only_safe_methods_are_retried_or_sent_in_a_preview() {
    let count = AtomicUsize::new(0);
    let web = Web::new(move |request| match request.path.as_str() {
        "/get" if count.fetch_add(1, SeqCst) == 2 => response(200, "", ""),
        "/dropped" => String::new(),
        _ => response(503, "retry-after: 0\r\n", ""),
    });
    let project = reaching(&[&web]);
    let send = |method: &str, path: &str, flag: &str| {
        project
            .run(&format!("tools call http.request method={method} url={} {flag}", web.url(path)))
    };
    send("GET", "/get", "--dry-run").exits(0);
    send("POST", "/post", "--dry-run").exits(0).says("skipped");
    send("POST", "/post", "-q").exits(3).says("503");
    send("POST", "/dropped", "-q").exits(3);
    send("POST", "/dropped", "-q").exits(3).says("only with `--yes`");
    assert_eq!(["/get", "/post", "/dropped"].map(|path| web.requests(path).len()), [3, 1, 1]);
}

#[test]
fn a_post_that_may_have_been_taken_is_not_retried() {
    let web = Web::new(|request| match request.path.as_str() {
        "/taken" => response(303, "location: /gone\r\n", ""),
        "/gone" => response(404, "", ""),
        _ => response(504, "", ""),
    });
    for path in ["/taken", "/gateway"] {
        let yaml = format!(
            "steps: {{ a: {{ retry: 2, tool: http.request, with: {{ method: POST, url: '{}' }} }} }}",
            web.url(path)
        );
        reaching(&[&web])
            .file("workflows/w.yaml", &yaml)
            .run("run w")
            .exits(3)
            .says("only with `--yes`");
        assert_eq!(web.requests(path).len(), 1);
    }
}
