//! `specloom mcp --client-files`, on a server whose folder holds none of the client's files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Generation, McpClient, Project, Provider, Reply};

type Files = BTreeMap<String, Vec<u8>>;

fn names(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap())
}

/// Exactly what `needs` asks for.
fn batch(files: &Files, needs: &Value) -> Value {
    let version = |bytes: &[u8]| blake3::hash(bytes).to_string();
    let is_listed = |path: &str| {
        names(&needs["folders"]).any(|folder| format!("{path}/").starts_with(&format!("{folder}/")))
    };
    let listed = files.iter().filter(|(path, _)| is_listed(path));
    let listed = listed.map(|(path, bytes)| json!({"path": path, "version": version(bytes)}));
    let sent = names(&needs["files"]).map(|path| match files.get(path) {
        Some(bytes) => json!({
            "path": path,
            "version": version(bytes),
            "content": String::from_utf8_lossy(bytes),
        }),
        None => json!({"path": path, "absent": true}),
    });
    json!({"folders": needs["folders"], "files": listed.chain(sent).collect::<Value>()})
}

/// The result, and each file that was asked for on the way.
fn serve(
    client: &mut McpClient,
    files: &Files,
    tool: &str,
    arguments: Value,
) -> (Value, Vec<String>) {
    let mut asked = Vec::new();
    for _ in 0..6 {
        let result = client.call(tool, arguments.clone());
        let Some(needs) = result["structuredContent"].get("needs") else {
            return (result["structuredContent"].clone(), asked);
        };
        assert_eq!(result["isError"], true);
        asked.extend(names(&needs["files"]).map(str::to_owned));
        client.data("fs.cache_file", batch(files, needs));
    }
    panic!("it still asks, after {asked:?}");
}

#[test]
fn it_says_what_to_send_and_then_gives_the_result_of_a_local_run() {
    let (theirs, server) =
        (Project::example(), Project::new().config("permissions: { read: [docs/adr] }"));
    let mut files = theirs.snapshot();
    let mut client = McpClient::plain(&server, "--client-files");
    let (result, mut asked) = serve(&mut client, &files, "workflow.check", json!({}));
    let local = theirs.report("run", 0);
    assert_eq!((&result["outputs"], &result["findings"]), (&local["outputs"], &local["findings"]));
    let all = asked.len();
    asked.sort();
    asked.dedup();
    assert!(
        asked.len() == all
            && asked.iter().all(|path| path.starts_with("openspec/") || files.contains_key(path)),
        "{asked:?}"
    );
    assert_eq!(serve(&mut client, &files, "workflow.check", json!({})).1, [""; 0]);

    // A new listing shows which files have changed, and which are gone.
    files.insert("openspec/specs/holds/spec.md".into(), b"# Holds\n".into());
    files.remove("openspec/specs/notices/spec.md");
    client.data("fs.cache_file", batch(&files, &json!({"folders": ["openspec"], "files": []})));
    let (result, asked) = serve(&mut client, &files, "workflow.check", json!({}));
    assert_eq!(
        (&result["status"], &result["outputs"]["specs"], asked),
        (&json!("findings"), &json!(2), vec!["openspec/specs/holds/spec.md".into()])
    );
}

#[test]
fn it_asks_through_the_protocol_where_it_can() {
    for generation in Generation::BOTH {
        let (files, server) = (Project::example().snapshot(), Project::new());
        let connect =
            || McpClient::new(&server, "--client-files", generation, json!({"elicitation": {}}));
        let mut client = connect().answering(move |form| {
            json!({
                "action": "accept",
                "content": {"files": batch(&files, &form["_meta"]["specloom/needs"]).to_string()},
            })
        });
        let result = client.data("workflow.check", json!({}));
        assert!(
            result["outputs"]["specs"] == 3
                && result["warnings"].to_string().contains("`docs/adr`")
        );
        assert!(
            client.questions.len() <= 3,
            "each question asks for all that is known to be lacking"
        );

        let mut client = connect().answering(|_| json!({"action": "decline"}));
        for _ in 0..2 {
            assert_eq!(client.data("workflow.check", json!({}))["status"], "needs_files");
        }
        assert_eq!(client.questions.len(), 1);
        let mut client =
            connect().answering(|_| json!({"action": "accept", "content": {"files": "{}"}}));
        assert_eq!(client.data("workflow.check", json!({}))["status"], "needs_files");
    }
}

#[test]
fn writes_come_back_as_diffs_and_touch_nothing() {
    let (files, server) = (Project::example().snapshot(), Project::new().committed());
    let before = server.snapshot();
    let mut client = McpClient::plain(&server, "--client-files");
    for _ in 0..2 {
        let (result, _) =
            serve(&mut client, &files, "workflow.archive", json!({"change": "exempt-volunteers"}));
        let diffs = result["writes"].to_string();
        assert_eq!(result["status"], "ok", "{result}");
        assert!(
            diffs.contains("+++ b/openspec/specs/loans/spec.md")
                && diffs.contains("rename to openspec/changes/archive/")
        );
    }
    let (result, _) = serve(&mut client, &files, "openspec.new", json!({"change": "fresh"}));
    assert_eq!(result["writes"][0]["path"], "openspec/changes/fresh/.openspec.yaml");
    assert_eq!(server.snapshot(), before);
}

#[test]
fn no_model_is_shown_a_file_that_was_not_sent_and_nothing_is_paid_twice() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 => Reply::call("fs__read_file", json!({"path": "specs/b.md"})),
        _ => Reply::text(format!("{} {}", asked.prompt(), asked.last())),
    });
    let yaml = "steps: { a: { llm: { prompt: \"{% include 'p.j2' %}\", \
        tools: [fs.read_file] } } }\noutputs: { out: '{{ steps.a.output }}' }";
    let server = Project::with(yaml).config(&provider.config()).file("specs/b.md", "the server's");
    let files = [
        ("templates/p.j2", "{{ 'specs/a.md' | read }}"),
        ("specs/a.md", "one"),
        ("specs/b.md", "two"),
    ];
    let files: Files = files.map(|(path, text)| (path.into(), text.into())).into();
    let mut client = McpClient::plain(&server, "--client-files");
    assert!(client.tool_names().contains(&"workflow.w".into()));
    let (result, asked) = serve(&mut client, &files, "workflow.w", json!({}));
    assert_eq!(
        (&result["outputs"]["out"], asked.len(), provider.count()),
        (&json!("one two"), 3, 2)
    );
}

#[test]
fn the_cache_is_fenced_and_capped() {
    let server = Project::new().file("src/theirs.rs", "the server's").committed();
    let mut client = McpClient::plain(&server, "--client-files --tools fs,git,workflow");
    let file = |path: &str, content: &str| json!({"path": path, "version": 1, "content": content});
    let fenced = ["src/a.rs", "specloom.yaml", "workflows/x.yaml", "openspec/.env"]
        .map(|path| file(path, "steps: {}"));
    let taken = client
        .data("fs.cache_file", json!({"files": ([&fenced[..], &[file("specs/a", "a")]].concat())}));
    assert_eq!((&taken["files"], taken["refused"].as_array().unwrap().len()), (&json!(1), 4));
    assert!(
        client
            .error("fs.read_file", json!({"path": "src/theirs.rs"}))
            .contains("`permissions.read`")
    );
    assert!(client.error("git.show", json!({})).contains("no git for the files"));

    for (sent, error) in [
        (file("../a", ""), "climbs above"),
        (json!({"path": "specs/b", "content": ""}), "needs a `version`"),
        (file("specs/a/b", ""), "both a file and a folder"),
        (json!({"path": "specs/b", "version": 1, "base64": "?"}), "not base64"),
    ] {
        assert!(
            client
                .error("fs.cache_file", json!({"files": [file("specs/a", "lost"), sent]}))
                .contains(error)
        );
    }
    let large = "x".repeat(9_000_000);
    (0..5).for_each(|number| {
        drop(
            client.data(
                "fs.cache_file",
                json!({"files": [file(&format!("specs/{number}"), &large)]}),
            ),
        )
    });
    assert!(
        client
            .error("fs.cache_file", json!({"files": [file("specs/5", &large)]}))
            .contains("50 MB")
    );
    assert_eq!(client.data("fs.read_file", json!({"path": "specs/a"}))["result"], "a");
    assert_eq!(
        McpClient::plain(&server, "--client-files --tools fs")
            .data("fs.read_file", json!({"path": "specs/a"}))["needs"]["files"],
        json!(["specs/a"])
    );
}
