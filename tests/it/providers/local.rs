//! Models' settings and names, models without tools, and `specloom models`.

use serde_json::json;

use super::asking;
use crate::support::{Project, Provider, Reply, Web, response};

#[test]
fn each_format_gets_the_settings_that_it_has() {
    let all = json!([0.5, 7, ["END"]]);
    for (kind, fields, expected) in [
        ("anthropic", ["/top_p", "/seed", "/stop_sequences"], json!([0.5, null, ["END"]])),
        ("openai-responses", ["/top_p", "/seed", "/stop"], json!([0.5, null, null])),
        ("openai-chat", ["/top_p", "/seed", "/stop"], all.clone()),
        (
            "gemini",
            ["/generationConfig/topP", "/generationConfig/seed", "/generationConfig/stopSequences"],
            all.clone(),
        ),
        ("ollama", ["/options/top_p", "/options/seed", "/options/stop"], all),
    ] {
        let provider = Provider::echo();
        asking("top_p: 0.5, seed: 7, stop: END", &provider, kind).run("run w").exits(0);
        let body = provider.take().remove(0).body;
        assert_eq!(json!(fields.map(|field| body.pointer(field))), expected, "{kind}");
    }
}

#[test]
fn options_are_merged_into_the_request_and_are_part_of_the_question() {
    let provider = Provider::echo();
    let project =
        asking("seed: 1, options: { top_k: 3, keep_alive: 1h, seed: null }", &provider, "ollama");
    project.run("run w").exits(0);
    let body = provider.take().remove(0).body;
    assert_eq!(
        (&body["keep_alive"], &body["options"]),
        (&json!("1h"), &json!({"num_ctx": 8192, "top_k": 3}))
    );
    project.edit("workflows/w.yaml", "top_k: 3", "top_k: 4");
    project.run("run w --frozen").exits(3);
}

#[test]
fn a_named_model_brings_its_settings_and_can_be_compared() {
    let provider = Provider::echo();
    let models = "models:\n  fast: { model: lab/small, temperature: 1, seed: 1 }\n  careful: { model: lab/small, temperature: 0 }";
    let project = asking("seed: 9", &provider, "openai-chat").config(models);
    project.write(
        "workflows/tests/w.yaml",
        "workflow: w\ncases:\n  runs: { expect: { status: ok } }\n",
    );
    project
        .run("test --model fast --model careful")
        .exits(0)
        .prints("\nfast ")
        .prints("\ncareful ");
    let sent =
        provider.take().into_iter().map(|one| json!([one.body["temperature"], one.body["seed"]]));
    assert_eq!(Vec::from_iter(sent), [json!([1.0, 9]), json!([0.0, 9])]);

    project.run("run w --model fast --refresh").exits(0);
    project.run("answers prune --yes").exits(0);
    project.run("run w --model fast --frozen").exits(0);
    project.run("run w --model fsat").exits(2).says("did you mean `fast`");
    let wrong = "model: a\nmodels: { a: { model: b }, c/d: { model: ollama/x, temprature: 1 } }";
    Project::new()
        .config(wrong)
        .run("run check")
        .exits(2)
        .says("`b` does not name")
        .says("has no slash")
        .says("did you mean `temperature`");
}

#[test]
fn a_model_without_tools_falls_back_on_react_and_replays_with_no_server() {
    for (status, refusal) in
        [(400, "smol does not support tools"), (404, "No endpoints found that support tool use")]
    {
        let provider = Provider::new(move |asked| match (asked.tools().len(), asked.turn()) {
            (0, 1) => Reply::text("Action: fs.read_file\nAction Input: a"),
            (0, _) => Reply::text(format!("Final Answer: {}", asked.last())),
            _ => Reply::Status(status, refusal),
        });
        let steps = "steps: { ask: { for_each: range(3), llm: { prompt: 'go {{ item }}', tools: [fs.read_file] } } }";
        let project = Project::with(steps).file("a", "alpha").config(&provider.config());
        let output = project.run("run w --jobs 1").exits(0);
        assert_eq!(output.stderr.matches("cannot call tools").count(), 1);
        assert_eq!(provider.take().len(), 1 + 3 * 2);
        for line in ["run w", "answers prune --yes", "run w --frozen"] {
            project.run(line).exits(0);
        }
        assert_eq!(provider.count(), 0);
    }
}

#[test]
fn a_model_that_cannot_keep_to_react_is_held_to_the_schema() {
    let provider = Provider::new(|asked| match (asked.tools().len(), asked.turn()) {
        (0, 1) => Reply::text("Sure! Let me think."),
        (0, _) => Reply::text(json!({"findings": []})),
        _ => Reply::Status(400, "smol does not support tools"),
    });
    let steps = "steps: { ask: { llm: { prompt: go, tools: [fs.read_file], output: findings } } }";
    Project::with(steps).config(&provider.config()).run("run w").exits(0);
    let asked = provider.take();
    let has_schema =
        Vec::from_iter(asked.iter().map(|one| one.body.get("response_format").is_some()));
    assert_eq!(has_schema[1..], [false, true]);
}

#[test]
fn review_sizes_its_prompts_to_the_context_in_the_config() {
    let provider = Provider::new(|_| Reply::text(json!({"findings": []})));
    let long = format!("# Long\n\n{}", "A sentence about loans.\n\n".repeat(2000));
    let project = Project::new()
        .file("openspec/specs/long/spec.md", &long)
        .config(&provider.config_as("ollama", ""));
    let project =
        project.config("models: { small: { model: lab/small, context: 4096 } }").committed();
    project.run("run review").exits(0);
    assert_eq!(provider.take().len(), 1);
    project.run("run review --model small").exits(0);
    let asked = provider.take();
    assert!(
        asked
            .iter()
            .all(|one| one.body.to_string().len() < 4096 * 3
                && one.body["options"]["num_ctx"] == 4096)
    );
    assert!(!asked.is_empty());
}

#[test]
fn models_are_listed_with_what_their_providers_say() {
    let web = Web::new(|request| {
        let body = match request.path.as_str() {
            "/api/tags" => json!({"models": [{"name": "smol:latest"}]}),
            "/api/ps" => json!({"models": []}),
            "/api/show" => {
                json!({"model_info": {"llama.context_length": 8192}, "capabilities": ["completion"]})
            }
            "/v1/models" => {
                json!({"data": [{"id": "a/b", "context_length": 99, "supported_parameters": ["tools"]}, {"id": "c"}]})
            }
            _ => return response(500, "", "broken"),
        };
        response(200, "", body.to_string())
    });
    let config =
        format!("providers: {{ router: {{ kind: openai-chat, base_url: '{}' }} }}", web.url("/v1"));
    let project = Project::new().env("OLLAMA_HOST", &web.url("")).config(&config);
    let offer = |name, context, tools, loaded| json!({"name": name, "context": context, "tools": tools, "loaded": loaded});
    let listed = project.report("models", 0);
    assert_eq!(
        listed[0]["models"],
        json!([offer("a/b", Some(99), Some(true), None), offer("c", None, None, None)])
    );
    assert_eq!(
        listed[1]["models"],
        json!([offer("smol:latest", Some(8192), Some(false), Some(false))])
    );
    project.edit("specloom.yaml", "/v1", "/other");
    project.run("models").exits(3).says("HTTP 500").prints("ollama/smol:latest");
    project.run("models pull router/a").exits(2).says("not a model of Ollama");
}

#[test]
fn a_pull_succeeds_only_if_ollama_says_so() {
    let progress = "{\"status\":\"pulling abc\",\"total\":9,\"completed\":3}\n";
    for (last, code, text) in [
        ("{\"status\":\"success\"}\n", 0, "pulling abc"),
        ("", 3, "stopped before its end"),
        ("{\"error\":\"no such file\"}\n", 3, "no such file"),
    ] {
        let web = Web::new(move |_| response(200, "", format!("{progress}{last}")));
        Project::new()
            .env("OLLAMA_HOST", &web.url(""))
            .run("models pull hf.co/some/model")
            .exits(code)
            .says(text);
    }
}
