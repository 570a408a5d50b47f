//! Answers that are committed, and `answers prune`.

use crate::support::{McpServer, Project, Provider, Reply};

const ASK: &str = r#"
    inputs: { tone: { type: string, default: plain } }
    steps:
      files: { tool: git.changed, with: { glob: "docs/*" } }
      ask: { for_each: steps.files.output, llm: { prompt: "{{ inputs.tone }} {{ item.path | read }}" } }
"#;

fn asked(provider: &Provider) -> Project {
    let project =
        Project::with(ASK).config(&provider.config()).file("docs/a", "a1").file("docs/b", "b1");
    project.run("run w").exits(0);
    project
}

#[test]
fn a_fresh_clone_with_no_key_passes_frozen() {
    let provider = Provider::new(|asked| match asked.turn() {
        1 if !asked.tools().is_empty() => {
            Reply::call("fs__search", serde_json::json!({"pattern": "SHALL"}))
        }
        _ => Reply::text(r#"{"findings": []}"#),
    });
    let config = provider.config_as("anthropic", "api_key_env: LAB_KEY");
    let project = Project::example()
        .config(&config)
        .config("answers: .answers")
        .env("LAB_KEY", "sk-0123456789");
    project.run("run review").exits(0);
    let project = project.committed().env("LAB_KEY", "");
    provider.take();
    project.git("clone -q -c core.autocrlf=true . ../elsewhere");
    project.run("-C ../elsewhere run review --frozen").exits(0).says("0 model calls");
    assert_eq!(project.git("-C ../elsewhere status --porcelain").stdout, "");

    // The search of the second turn finds this, so every conversation misses there.
    project.write("../elsewhere/notes.md", "It SHALL differ.\n");
    let missed =
        "clarity[openspec/changes/exempt-volunteers/proposal.md]: no answer is recorded for turn 2";
    project.run("-C ../elsewhere run review --frozen").exits(3).says(missed);
    project
        .run("-C ../elsewhere run review --frozen=skip --quiet")
        .exits(0)
        .says("skipped clarity");
    assert_eq!(provider.count(), 0);
}

#[test]
fn a_trusted_store_takes_the_place_of_the_tracked_one() {
    let provider = Provider::echo();
    let project = Project::with(
        "steps: { a: { llm: { prompt: honest } } }\noutputs: { out: '{{ steps.a.output }}' }",
    );
    let project = project.config(&provider.config()).config("answers: .answers");
    project.run("run w").exits(0);
    project.run("run w --answers ../trusted").exits(0);
    let file = project.snapshot().into_keys().find(|path| path.starts_with(".answers/")).unwrap();
    project.write(&file, project.read(&file).replace("honest", "forged"));
    project.run("run w --frozen").prints("forged");
    project.run("run w --frozen --answers ../trusted").exits(0).prints("honest");
}

#[test]
fn prune_previews_and_then_drops_only_what_is_stale() {
    let provider = Provider::echo();
    let project = asked(&provider);
    project.write("docs/b", "b2");
    project.run("run w").exits(0);
    provider.take();
    project.run("answers prune").exits(0).prints("kept 2: in use").prints("would delete 1 answer");
    assert_eq!(project.answers().len(), 3);
    project.run("answers prune --yes").exits(0).prints("deleted 1 answer");
    project.run("run w --frozen").exits(0);

    project.rename("workflows/w.yaml", "workflows/renamed.yaml");
    project.run("answers prune").prints("nothing to delete");
    project.write("workflows/renamed.yaml", "broken");
    project.run("answers prune --yes").exits(2);
    project.remove("workflows");
    project.run("answers prune --yes").prints("deleted 2 answers");
    assert_eq!((project.answers().len(), provider.count()), (0, 0));
}

#[test]
fn prune_keeps_the_answers_of_other_inputs_models_and_files() {
    let provider = Provider::echo();
    let project = asked(&provider).file("elsewhere/x.yaml", &ASK.replace("plain", "other"));
    let runs = ["w tone=secret", "w --model lab/large", "elsewhere/x.yaml"];
    runs.iter().for_each(|run| drop(project.run(&format!("run {run}")).exits(0)));
    project
        .run("answers prune --yes")
        .exits(0)
        .prints("kept 2: asked with inputs")
        .prints("nothing to delete");
    assert!(
        project
            .answers()
            .iter()
            .all(|file| !std::fs::read_to_string(file).unwrap().contains("\"secret\""))
    );

    project.remove("docs/b");
    project.run("answers prune --yes").prints("deleted 3 answers");
    project.run("answers prune w tone=secret --yes").prints("deleted 1 answer");
    runs.iter().for_each(|run| drop(project.run(&format!("run {run} --frozen")).exits(0)));
}

#[test]
fn prune_keeps_what_lies_behind_a_step_that_it_cannot_replay() {
    let provider = Provider::new(|_| Reply::text("same"));
    let chain = r#"
        steps:
          first: { llm: { prompt: "{{ 'a' | read }}" } }
          second: { llm: { prompt: "{{ steps.first.output }}" } }
    "#;
    let behind_an_effect = r#"
        steps:
          made: { tool: test.create, once: k }
          other: { tool: test.create }
          ask: { llm: { prompt: "{{ steps.other.output | length }}" } }
    "#;
    let project =
        Project::with(chain).file("workflows/effect.yaml", behind_an_effect).file("a", "one");
    let server = McpServer::new(&project);
    let project = project.config(&provider.config()).config(&server.config("test", ""));
    project.run("run w").exits(0);
    project.run("run effect").exits(0);
    project.write("a", "two");
    project
        .run("answers prune --yes")
        .exits(0)
        .prints("`w` may use them")
        .prints("`effect` may use them")
        .prints("nothing to delete");
    assert_eq!(server.calls("create").len(), 2);

    assert_eq!(project.report("run w", 0)["usage"]["reused"], 1);
    project.remove("workflows/effect.yaml");
    project.run("answers prune --yes").prints("deleted 2 answers");
    assert_eq!(project.answers().len(), 3, "the record of `once` stays");
}

#[test]
fn prune_keeps_what_the_last_commit_or_another_environment_needs() {
    let provider = Provider::echo();
    let project = Project::with(ASK)
        .config(&provider.config())
        .config("answers: .answers")
        .file("docs/a", "a1");
    project.run("run w").exits(0);
    let project = project.committed();
    project.write("docs/a", "a2");
    project.run("run w").exits(0);
    project
        .run("answers prune --yes")
        .prints("commit your edits first")
        .prints("nothing to delete");
    project.committed().run("answers prune --yes").prints("deleted 1 answer");

    let project = Project::with("steps: { a: { if: env.CI is defined, llm: { prompt: p } } }");
    let project =
        project.config(&provider.config()).config("permissions: { env: [CI] }").env("CI", "1");
    project.run("run w").exits(0);
    project.env("CI", "").run("answers prune --yes").prints("nothing to delete");
}
