//! Searching by meaning, and paying for that once.

use serde_json::json;

use super::{field, search};
use crate::support::{Asked, Project, Provider, Reply};

const KEY: &str = "sk-test-0123456789";

/// It knows that a hound is a dog.
fn embedder(asked: &Asked) -> Reply {
    let Some(texts) = asked.texts() else { return Reply::text("ok") };
    let is_dog = |text: &str| text.contains("dog") || text.contains("hound");
    Reply::Vectors(
        texts
            .iter()
            .map(|text| if is_dog(text) { vec![3.0, 0.0] } else { vec![0.0, 2.0] })
            .collect(),
    )
}

fn project(provider: &Provider, kind: &str) -> Project {
    Project::with(
        "steps: { find: { for_each: [dog, dog, cat], tool: context.search, \
        with: { query: '{{ item }}' } } }",
    )
    .file(".gitignore", "specloom.yaml\nworkflows\n.gitignore")
    .file("a.md", "A hound barks.")
    .file("b.md", "A cat sleeps.")
    .config(&provider.config_as(kind, "api_key_env: LAB_KEY, concurrency: 1"))
    .config("embeddings: lab/vectors")
    .env("LAB_KEY", KEY)
}

fn embedded(provider: &Provider) -> Vec<String> {
    provider.take().iter().flat_map(|asked| asked.texts().unwrap()).map(str::to_owned).collect()
}

#[test]
fn each_text_is_paid_for_once_in_every_format() {
    for kind in ["ollama", "openai-chat", "openai-responses", "gemini"] {
        let provider = Provider::new(embedder);
        let project = project(&provider, kind);
        assert_eq!(project.report("run w", 0)["usage"]["model_calls"], 2);
        assert_eq!(embedded(&provider), ["A hound barks.", "A cat sleeps.", "dog", "cat"]);
        project.remove(".specloom/index");
        project.rename("a.md", "c.md");
        project.write("b.md", "A cat purrs.");
        assert_eq!(field(&search(&project, "dog"), "path"), ["c.md"]);
        assert_eq!(embedded(&provider), ["A cat purrs."]);
        assert_eq!(
            project.run("tools call context.search query=dog embeddings=false").json(),
            json!([])
        );
        project
            .run("tools call context.pack query=dog tokens=99 --frozen")
            .exits(0)
            .prints("hound");
    }
}

#[test]
fn a_text_that_the_model_cannot_hold_is_embedded_by_its_start() {
    let provider =
        Provider::new(|asked| match asked.texts().unwrap().iter().any(|text| text.len() > 200) {
            true => Reply::Status(400, "the input length exceeds the context length"),
            false => embedder(asked),
        });
    let project = project(&provider, "ollama").file("a.md", &"A hound barks. ".repeat(60));
    assert_eq!(field(&search(&project, "dog"), "path"), ["a.md"]);
}

#[test]
fn a_run_that_may_not_pay_sends_nothing() {
    let provider = Provider::new(embedder);
    let project = project(&provider, "ollama");
    let preview = project.report("run w --dry-run", 0);
    assert_eq!(
        (&preview["steps"]["find"]["status"], &preview["usage"]["unanswered"]),
        (&json!("skipped"), &json!(1))
    );
    project.run("run w --frozen").exits(3).says("no embedding is recorded for 3 texts");
    project.config("budget: { tokens: 2 }").run("run w").exits(3).says("budget of 2 tokens");
    assert_eq!(provider.count(), 0);
}

#[test]
fn faults_are_named_and_the_key_is_not() {
    type Fault = (fn() -> Reply, &'static str);
    let faults: [Fault; 3] = [
        (|| Reply::Status(401, "bad key sk-test-0123456789"), "check the key in LAB_KEY"),
        (|| Reply::Vectors(vec![vec![1.0]]), "one vector for each text"),
        (|| Reply::Raw("<html>"), "not JSON"),
    ];
    for (reply, said) in faults {
        let provider = Provider::new(move |_| reply());
        let output = project(&provider, "openai-chat").run("tools call context.search query=dog");
        assert!(output.code != Some(0) && !output.says(said).stderr.contains(KEY));
    }
    Project::new().config("embeddings: anthropic/x").run("list").exits(2).says("has no embeddings");
    Project::new().config("embeddings: olama/x").run("list").exits(2).says("no provider `olama`");
}

#[test]
fn a_damaged_store_is_a_reported_miss_and_a_newer_one_is_left_alone() {
    let provider = Provider::new(embedder);
    let (project, store) = (project(&provider, "ollama"), ".specloom/embeddings.sqlite");
    project.write(store, "this is no database at all");
    project.run("run w").exits(0).says("was damaged");
    let newer = rusqlite::Connection::open(project.path(store)).unwrap();
    newer.pragma_update(None, "user_version", 2).unwrap();
    let before = std::fs::read(project.path(store)).unwrap();
    project.run("run w").exits(3).says("from a newer specloom");
    assert_eq!(std::fs::read(project.path(store)).unwrap(), before);
}

#[cfg(unix)]
#[test]
fn embeddings_are_never_written_through_a_link() {
    let provider = Provider::new(embedder);
    let project = project(&provider, "ollama").file(".specloom/.gitignore", "*\n");
    project.write("../elsewhere", "");
    let store = project.path(".specloom/embeddings.sqlite");
    std::os::unix::fs::symlink(project.path("../elsewhere"), store).unwrap();
    project.run("run w").exits(3).says("cannot keep embeddings");
    assert_eq!((project.read("../elsewhere"), provider.count()), (String::new(), 0));
}

#[test]
fn searches_and_model_steps_share_one_job_and_one_provider() {
    let provider = Provider::new(embedder);
    let project = project(&provider, "ollama").config("budget: { tokens: 4000 }");
    project.edit(
        "workflows/w.yaml",
        "{ find:",
        "{ say: { for_each: [a, b, c], llm: { prompt: '{{ item }}' } }, find:",
    );
    assert_eq!(project.report("run w --jobs 1", 0)["usage"]["model_calls"], 5);
}
