//! `init`, `doctor` and `completions`.

use crate::support::{McpServer, Output, Project, Provider, Reply};

/// With an Ollama of the test's own, so that the developer's is never asked.
fn beside(ollama: &Provider, project: Project) -> Project {
    project.remove("specloom.yaml");
    project.env("OLLAMA_HOST", &ollama.address)
}

fn listing(body: &'static str) -> Provider {
    Provider::new(move |_| Reply::Raw(body))
}

#[test]
fn init_writes_what_it_finds_and_that_runs() {
    let ollama =
        listing(r#"{"models": [{"name": "nomic-embed-text:latest"}, {"name": "qwen3:8b"}]}"#);
    let project = beside(&ollama, Project::example()).env("OPENAI_API_KEY", "sk-0123456789");
    project.remove("workflows");
    project.write(".vscode/mcp.json", r#"{"servers": {}}"#);
    project.write("docs/adr/0004-open.md", "# 4. Open\n\nThe store is TBD.\n");
    project
        .run("init")
        .exits(0)
        .prints("3 specs and 2 active changes")
        .prints("4 decision records in `docs/adr`")
        .prints("OPENAI_API_KEY is set");
    let config = project.read("specloom.yaml");
    assert!(
        config.contains("\nmodel: \"openai/") && config.contains("\n# model: \"ollama/qwen3:8b\""),
        "{config}"
    );
    assert!(
        config.contains("\nimport_servers: [.mcp.json, .vscode/mcp.json]")
            && !config.contains("sk-")
            && !config.contains("embed")
    );
    project.run("run house").prints("house/vague").prints("docs/adr/0004-open.md:3");

    // What its comments offer works too.
    let offered = regex::Regex::new(r"(?m)^( *)# (answers|rules|  audit|review|  tool)").unwrap();
    for path in ["specloom.yaml", "workflows/house.yaml"] {
        project.write(path, &*offered.replace_all(&project.read(path), "$1$2"));
    }
    project.run("graph house").exits(0).prints("workflow.review");

    let before = project.snapshot();
    project.run("init").exits(0).prints("kept specloom.yaml");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn init_in_an_empty_folder_guesses_no_model() {
    let ollama = Provider::new(|_| Reply::Status(500, "down"));
    let project = beside(&ollama, Project::new());
    project.run("init").exits(0).prints("no provider's key");
    assert!(!project.read("specloom.yaml").contains("\nmodel:"));
    project.run("run house").exits(0).prints("nothing was checked");
}

#[test]
fn doctor_passes_a_sound_project_and_pays_nothing() {
    for (kind, route, body) in [
        ("anthropic", "/v1/models?", r#"{"data": [{"id": "small-20261001"}]}"#),
        ("openai-responses", "/v1/models ", r#"{"data": [{"id": "small"}]}"#),
        ("gemini", "/v1beta/models?", r#"{"models": [{"name": "models/small"}]}"#),
        ("ollama", "/api/tags ", r#"{"models": [{"name": "small:latest"}]}"#),
    ] {
        let provider = listing(body);
        let project = Project::new()
            .config(&provider.config_as(kind, "api_key_env: KEY"))
            .env("KEY", "sk-0123456789");
        project.run("doctor").exits(0).prints("ok model: lab/small").prints("off git");
        let asked = provider.take();
        assert!(
            asked.len() == 1
                && asked[0].head.starts_with(&format!("GET {route}"))
                && asked[0].head.contains("sk-0123456789")
        );
        assert!(!project.has(".specloom"));
    }
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let wrong = |project: &Project, text: &str| drop(project.run("doctor").exits(1).prints(text));
    wrong(&Project::new().config("modle: x"), "did you mean `model`?");
    wrong(&Project::with("steps: { a: { tool: fs.read } }"), "did you mean `fs.read_file`?");
    let ollama = listing(r#"{"models": [{"name": "other"}]}"#);
    wrong(&Project::new().config(&ollama.config_as("ollama", "")), "ollama pull small");
    let refusing = Provider::new(|_| Reply::Status(401, "bad key"));
    let project = Project::new().config(&refusing.config_as("openai-chat", "api_key_env: KEY"));
    wrong(&project, "needs its key in the environment variable KEY");
    wrong(&project.env("KEY", "sk-0123456789"), "check the key in KEY");

    let project = Project::with("steps: { a: { tool: test.ecko } }").committed();
    let server = McpServer::new(&project);
    let project = project.config(&server.config("test", "env_keys: [TEST_TOKEN]"));
    wrong(&project, "TEST_TOKEN");
    let project = project.env("TEST_TOKEN", "0123456789");
    project
        .run("doctor")
        .exits(1)
        .prints("ok server test")
        .prints("did you mean `test.echo`?")
        .prints("specloom hook install");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::new();
    project.write("script", project.run("completions bash").exits(0).stdout);
    let typed = "source ./script; COMP_WORDS=(specloom run --sta); COMP_CWORD=2; _specloom \
        specloom --sta run; echo $COMPREPLY";
    Output::of(project.program("bash").args(["-c", typed]).spawn().unwrap())
        .exits(0)
        .prints("--staged");
    project.run("completions zsh").exits(0).prints("#compdef specloom");
}
