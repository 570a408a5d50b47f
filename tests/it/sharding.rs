//! `--shard`, and the price of a run.

use serde_json::json;

use crate::support::{Project, Provider};

const SIXTY: &str = r#"
    steps:
      each: { for_each: range(60), llm: { prompt: "Question {{ item }}" } }
      sum: { llm: { prompt: "{{ steps.each.output | join }}" } }
      save: { tool: fs.write_file, with: { path: docs/out, content: x } }
      send: { tool: shell.run, with: { command: [touch, sent] } }
"#;

fn sixty(provider: &Provider) -> Project {
    Project::with(SIXTY).config(&provider.config()).config("permissions: { commands: [touch] }")
}

#[cfg(unix)]
#[test]
fn three_shards_pay_for_each_item_once_and_the_last_run_only_for_what_depends_on_them() {
    let provider = Provider::echo();
    let last = sixty(&provider);
    for number in 1..=3 {
        let (project, before) = (sixty(&provider), provider.count());
        let report = project.report(&format!("run w --shard {number}/3 --answers out"), 0);
        assert_eq!(
            (&report["shard"], &report["writes"]),
            (&json!({"number": number, "of": 3}), &json!([]))
        );
        assert!((10..=30).contains(&(provider.count() - before)));
        assert!(!project.has("docs/out") && !project.has("sent"));
        for (path, bytes) in
            project.snapshot().into_iter().filter(|(path, _)| path.starts_with("out/"))
        {
            last.write(&path, bytes);
        }
    }
    assert_eq!(provider.count(), 60);
    let usage = &last.report("run w --answers out", 0)["usage"];
    assert_eq!((&usage["model_calls"], &usage["reused"]), (&json!(1), &json!(60)));
    assert!(last.has("docs/out") && last.has("sent"));
}

#[test]
fn a_shard_says_that_it_is_partial_and_asks_nothing_after_an_effect_that_it_left_out() {
    let provider = Provider::echo();
    let project = sixty(&provider);
    project.edit("workflows/w.yaml", "for_each:", "needs: send, for_each:");
    project.run("run w --shard 1/1").exits(0).says("shard 1/1 is partial");
    assert_eq!(provider.count(), 0);
    for shard in ["0/3", "4/3", "1/0", "2", "a/b"] {
        project.run(&format!("run w --shard {shard}")).exits(2).says("K from 1 to N");
    }
}

#[cfg(unix)]
#[test]
fn a_dry_run_gives_each_steps_price_and_owns_up_to_what_it_cannot_know() {
    let provider = Provider::echo();
    let project = sixty(&provider).config("prices: { '*': { input: 1000, output: 2000 } }");
    project.run("run w --dry-run").exits(0).says("TOKENS IN").says("not known until");
    let estimates = &project.report("run w --dry-run", 0)["estimates"];
    let input = estimates[0]["input_tokens"].as_f64().unwrap();
    assert_eq!(
        (&estimates[0]["model_calls"], &estimates[0]["output_tokens"]),
        (&json!(60), &json!(30_000))
    );
    assert!(
        input > 60.0
            && (estimates[0]["cost"].as_f64().unwrap() - (input / 1000.0 + 60.0)).abs() < 1e-6
    );
    assert_eq!(
        (&estimates[1]["step"], &estimates[1]["may_ask_more"]),
        (&json!("sum"), &json!(true))
    );
    assert_eq!(provider.count(), 0);
    project.config("budget: { confirm: 1 }").run("run w").exits(0);
}
