//! Past each stated limit, the refusal names it, and comes within a cap on memory and CPU time.

mod templates;

use serde_json::json;

use crate::support::{McpServer, Output, Project, Provider, Reply};

/// A run that passes a cap dies by a signal, and so has no exit status.
fn capped(project: &Project, line: &str) -> Output {
    project.run_after("ulimit -d 1500000 -t 60", line)
}

fn value_of(template: &str) -> Project {
    Project::with(
        &json!({"steps": {"a": {"tool": "core.value", "with": {"value": template}}}}).to_string(),
    )
}

fn alias_bomb() -> String {
    let level = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(9));
    format!("a0: &a0 [x]\n{}", (1..30).map(level).collect::<String>())
}

#[test]
fn a_huge_file_is_not_read() {
    for (path, line, code) in [
        ("big", "run w", 3),
        ("workflows/w.yaml", "run w", 2),
        ("specloom.yaml", "list", 2),
        ("../inputs.json", "run w --inputs ../inputs.json", 2),
    ] {
        let project = value_of("{{ 'big' | read }}");
        std::fs::File::create(project.path(path)).unwrap().set_len(4 << 30).unwrap();
        capped(&project, line).exits(code).says("64 MiB");
    }
}

#[test]
fn yaml_is_bounded_wherever_it_comes_from() {
    for (yaml, limit) in [("[".repeat(100_000), "64 levels"), (alias_bomb(), "32 MiB")] {
        capped(&Project::with(&yaml), "run w").exits(2).says(limit);
        capped(&Project::new().config(&yaml), "list").exits(2).says(limit);
        let data = value_of("{{ 'data' | read | from_yaml }}").file("data", &yaml);
        capped(&data, "run w").exits(3).says(limit);
        capped(&data, "run w --inputs data").exits(2).says(limit);
    }
}

#[test]
fn too_many_steps_or_items() {
    let steps: String = (0..=100_000).map(|number| format!(" s{number}:\n")).collect();
    capped(&Project::with(&format!("steps:\n{steps}")), "run w").exits(2).says("100000 steps");
    for list in ["[0] * 1000001", "[0] * 90000000"] {
        let yaml = format!("steps: {{ a: {{ for_each: '{list}', tool: openspec.list }} }}");
        capped(&Project::with(&yaml), "run w").exits(3).says("limit of");
    }
}

#[test]
fn a_template_can_neither_spin_nor_swell() {
    let doubled = |start: &str, twice: &str| {
        format!(
            "{{% set n = namespace(v={start}) %}}{{% for _ in range(60) %}}\
             {{% set n.v = {twice} %}}{{% endfor %}}{{{{ n.v }}}}"
        )
    };
    for template in [
        "{% for _ in range(99999) %}{% for _ in range(99999) %}{% endfor %}{% endfor %}".into(),
        "{% set s = 'x' * 1000000 %}{% for _ in range(99999) %}{{ s }}{% endfor %}".into(),
        "{{ range(99999) | product(range(99999)) }}".into(),
        "{{ ('x' * 100000) | replace('x', 'y' * 100000) }}".into(),
        "{{ ('x' * 100000) | regex_replace('x', 'y' * 100000) }}".into(),
        "{{ ['x' * 1000000] * 99999 }}".into(),
        doubled("'x'", "n.v ~ n.v"),
        doubled("[1]", "[n.v, n.v]"),
        doubled("1", "{'a': n.v, 'b': n.v}"),
        "{{ [{'x' * 1000000: 1}] * 99999 }}".into(),
        "{{ 'a' | indent(width=9000000000) }}".into(),
        "{{ ('a\\n' * 100000) | indent(100000) }}".into(),
        "{{ (['x' * 1000000] * 9000) | pprint }}".into(),
        "{{ (['x' * 1000000] * 9000) | upper }}".into(),
        "{{ {'a': ['x' * 1000000] * 9000} | urlencode }}".into(),
        "{{ range(100001) }}".into(),
        "{{ [1] * 4000000000 }}".into(),
    ] {
        let refused = capped(&value_of(&template), "run w");
        assert_eq!(refused.code, Some(3), "{template}: {}", refused.stderr);
        refused.says("limit of");
    }
}

#[test]
fn a_huge_reply_from_a_model_is_no_answer() {
    let provider = Provider::new(|_| Reply::text("x".repeat(65 << 20)));
    let project = Project::with("steps: { a: { llm: { prompt: go } } }").config(&provider.config());
    capped(&project, "run w").exits(3).says("64 MiB");
    assert_eq!((provider.count(), project.answers().len()), (1, 0));
}

#[test]
fn a_huge_result_from_a_server_fails_its_step() {
    let project = Project::with("steps: { a: { tool: lab.read_text_file, with: { path: big } } }");
    project.write("big", "x".repeat(9 << 20));
    let server = McpServer::new(&project);
    capped(&project.config(&server.config("lab", "")), "run w").exits(3).says("16 MiB");
}

#[test]
fn a_flood_from_a_command_is_cut() {
    let yaml = "steps: { a: { tool: shell.run, with: { command: [head, -c, 2G, /dev/zero] } } }";
    let project = Project::with(yaml).config("permissions: { commands: [head] }");
    capped(&project, "run w").exits(0).says("`max_bytes` allows more");
}
