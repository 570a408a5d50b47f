//! What is refused before anything runs.

use serde_json::Value;

use crate::support::{Project, dedent};

/// Each line that ends in `#! RULE: WORDS` must get that error, with those words in its message or
/// hint, and no other line may get any.
#[track_caller]
fn assert_marked(project: &Project, files: &[&str]) {
    let report = project.run("compile --format json").exits(2).json();
    let mut findings: Vec<&Value> = report["findings"].as_array().unwrap().iter().collect();
    for path in files {
        for (line, text) in (1..).zip(project.read(path).lines()) {
            let Some((rule, words)) =
                text.split_once("#! ").and_then(|(_, mark)| mark.split_once(": "))
            else {
                continue;
            };
            let found = findings.iter().position(|one| {
                let said = format!(
                    "{} {}",
                    one["message"].as_str().unwrap(),
                    one["hint"].as_str().unwrap_or("")
                );
                one["path"] == *path
                    && one["line"] == line
                    && one["rule"].as_str().unwrap().ends_with(rule)
                    && said.contains(words)
            });
            findings.remove(
                found.unwrap_or_else(|| panic!("{path}:{line} lacks its error:\n{report:#}")),
            );
        }
    }
    assert!(findings.is_empty(), "errors on unmarked lines: {findings:#?}");
}

#[track_caller]
fn assert_errors(yaml: &str) {
    assert_marked(&Project::with(yaml), &["workflows/w.yaml"]);
}

#[test]
fn an_error_reads_like_a_compilers() {
    let project = Project::with("steps:\n  a:\n    tool: fs.discovr\n    with: { glob: x }\n");
    let expected = "
        error[workflow/unknown-tool]: there is no tool `fs.discovr`
         --> workflows/w.yaml:3:11
          |
        3 |     tool: fs.discovr
          |           ^^^^^^^^^^
          |
          = help: did you mean `fs.discover`?
    ";
    assert_eq!(project.run("run w").exits(2).stderr, dedent(expected));
    assert_eq!(project.report("run w", 2)["status"], "invalid");
}

#[test]
fn keys_and_values() {
    assert_errors(
        r#"
        descripton: x                      #! unknown-key: did you mean `description`?
        inputs:
          a: { type: strng }               #! schema: did you mean `string`?
          b: { defualt: 1 }                #! schema: did you mean `default`?
          c: { type: integer, default: x } #! wrong-value: must be a whole number
          d: { required: true }            #! schema: no `default` is required
          e: string                        #! wrong-type: must be a mapping
          f: { pattern: "(" }              #! schema: invalid JSON Schema
        steps:
          one:
            foreach: [1]                   #! unknown-key: did you mean `for_each`?
            tool: core.value
            with: { value: "{{ item }}" }
            retry: twice                   #! wrong-type: must be a whole number
            timeout: 30                    #! wrong-value: with its unit
            on_error: contine              #! wrong-value: did you mean `continue`?
            approve: no                    #! wrong-value: is text
            if:                            #! wrong-type: is empty
          two:
            tool: core.value
            with: { value: 1 }
            tool: core.fail                #! duplicate-key: `tool` is given twice
            sequential: true               #! step-kind: without `for_each`
            if: !inputs.a                  #! yaml: write `not`
          my-step:                         #! name: write `my_step`
            llm: { prompt: x, modle: y }   #! unknown-key: did you mean `model`?
          idle: {}                         #! step-kind: nothing to do
          both:
            tool: core.value
            llm: { prompt: x }             #! step-kind: not both
          mute:
            llm: { system: x }             #! missing-key: `prompt`
        "#,
    );
}

#[test]
fn unquoted_templates_do_not_hide_other_errors() {
    assert_errors(
        r#"
        steps:
          one:
            tool: fs.write_file
            with:
              path: {{ inputs.a }}/b.md    #! unquoted-template: "{{ inputs.a }}/b.md"
              content: {% include 'x' %}   #! unquoted-template: in quotes
          two:
            if: {{ true }}                 #! unquoted-template: in quotes
            tool: core.valu                #! unknown-tool: `core.value`
        "#,
    );
}

#[test]
fn tools_and_arguments() {
    let yaml = r#"
        steps:
          found: { tool: fs.discover, with: { glob: "*" } }
          a: { tool: read_file }                                       #! unknown-tool: `fs.read_file`
          b: { tool: githb.get }                                       #! unknown-tool: `github.get`
          c: { tool: jira.get }                                        #! unknown-tool: under `servers`
          d: { tool: workflow.caller }                                 #! unknown-tool: `workflow.callee`
          e: { tool: fs.read_file }                                    #! missing-argument: `path`
          f: { tool: fs.read_file, with: { pth: x } }                  #! unknown-argument: `path`
          g: { tool: fs.read_file, with: { path: [x] } }               #! wrong-type: must be text
          h: { tool: fs.read_file, with: { path: "{{ steps.found.output }}" } } #! wrong-type: gives a list
          i: { tool: fs.discover, with: { glob: "a/[" } }              #! wrong-value: unclosed
          j: { tool: fs.write_file, with: { path: src/a, content: x } } #! wrong-value: `permissions.write`
          k: { tool: fs.delete_file, with: { path: docs/k } }          #! permission: `tools.deny`
          l: { tool: core.report, with: { findings: [{ message: x, level: fatal }] } } #! wrong-value: `warning`
          m: { tool: workflow.callee, with: { nmae: x } }              #! unknown-argument: `name`
          n: { tool: local.get }                                       #! permission: `permissions.launchers`
          o: { llm: { prompt: x, tools: [fs.serch] } }                 #! unknown-tool: `fs.search`
          p: { llm: { prompt: x, tools: ["jira.*"] } }                 #! unknown-tool: `jira.*`
          q: { llm: { prompt: x, model: olama/x } }                    #! model: `ollama`
          r: { llm: { prompt: x, output: missing.json } }              #! schema: no file `missing.json`
          t: { tool: fs.search, with: { pattern: "(" } }               #! wrong-value: unclosed group
          u: { tool: fs.search, with: { pattern: "(", literal: true } }
          s: { tool: github.anything, with: { at: all } }
        outputs:
          a: "{{ steps.m.output.txet }}"                               #! unknown-field: `text`
    "#;
    let callee = r#"
        inputs: { name: { type: string } }
        steps: { a: { tool: core.value, with: { value: "{{ inputs.nme }}" } } } #! unknown-input: `name`
        outputs: { text: x }
    "#;
    let config = "
        tools: { deny: [fs.delete_*] }
        servers: { github: { command: npx }, local: { command: ./server } }
    ";
    let project = Project::with(yaml).file("workflows/callee.yaml", callee).config(config);
    assert_marked(&project, &["workflows/w.yaml", "workflows/callee.yaml"]);
}

#[test]
fn names_in_templates() {
    let yaml = r#"
        inputs: { focus: { type: string } }
        steps:
          specs: { tool: fs.discover, with: { glob: "*" } }
          typed: { llm: { prompt: x, output: { type: object, properties: { score: { type: integer } } } } }
          review:
            for_each: steps.specs.output | sort(attribute='name')
            needs: [spec]                                            #! unknown-step: `specs`
            llm:
              prompt: |
                {{ item.path }} {{ index }} {{ inputs.other | default(1) }}
                {{ item.pth }}                                       #! unknown-field: `path`
                {{ item.content }}                                   #! unknown-field: `content: true`
                {{ inputs.focs }}                                    #! unknown-input: `focus`
                {{ focus }}                                          #! unknown-name: `inputs.focus`
                {{ steps['spces'].output | default(1) }}             #! unknown-step: `specs`
                {{ steps.specs.outputs }}                            #! unknown-field: `output`
                {{ steps.specs.output.path }}                        #! unknown-field: is a list
                {{ steps.specs.output | map(attribute='pth') }}      #! unknown-field: `path`
                {{ steps.typed.output.scor }}                        #! unknown-field: `score`
                {% for one in steps.specs.output %}{{ one.nme }}{% endfor %} #! unknown-field: `name`
                {{ steps[inputs.focus] }}                            #! computed-name: `steps.ID`
                {{ steps | length }}                                 #! computed-name: `steps.ID`
                {{ item.path | reed }}                               #! unknown-filter: `read`
                {{ item is defind }}                                 #! unknown-filter: `defined`
                {{ steps.specs.status == 'failure' }}                #! wrong-value: `failed`
                {{ steps.specs.status not in ['ok', 'skiped'] }}     #! wrong-value: `skipped`
                {{ item.path | regex_match('\bTODO') }}              #! regex: backspace
                {{ env.HOME }}                                       #! permission: `permissions.env`
                {% include 'prat.j2' %}                              #! unknown-template: `part.j2`
                {% include inputs.focus %}                           #! computed-name: written out
                {% include 'part.j2' %}
          single:
            if: inputs.focus                                         #! wrong-type: gives text
            llm:
              system: "{{ item }}"                                   #! unknown-name: under `for_each`
              prompt: "{% if %}"                                     #! template-syntax: invalid template
          lists:
            for_each: steps.specs                                    #! wrong-type: add `.output`
            if: true && false                                        #! template-syntax: `and`
            llm: { prompt: x }
    "#;
    let project = Project::with(yaml)
        .file("templates/part.j2", "{{ item.path }}\n{{ item.sise }} #! unknown-field: `size`");
    assert_marked(&project, &["workflows/w.yaml", "templates/part.j2"]);
}

#[test]
fn cycles_are_printed_and_rival_writers_refused() {
    let yaml = r#"
        steps:
          a: { needs: c, tool: core.value, with: { value: 1 } }              #! cycle: a -> c -> b -> a
          b: { tool: core.value, with: { value: "{% include 'a.j2' %}" } }
          c: { if: steps.b.output, tool: core.value, with: { value: 1 } }
          own: { tool: core.value, with: { value: "{{ steps.own.output }}" } } #! cycle: own -> own
          x: { tool: fs.write_file, with: { path: docs/a, content: x } }
          y: { tool: fs.write_file, with: { path: ./docs/a, content: y } }   #! write-conflict: `needs: x`
    "#;
    assert_marked(
        &Project::with(yaml).file("templates/a.j2", "{{ steps.a.output }}"),
        &["workflows/w.yaml"],
    );
}

#[test]
fn config_errors() {
    let config = "
        modle: x                                     #! unknown-key: `model`
        model: gpt                                   #! model: PROVIDER/MODEL
        providers:
          a: { kind: openai }                        #! wrong-value: `openai-chat`
          b: { kind: openai-chat }                   #! wrong-value: `base_url`
          c: { kind: ollama, base_url: localhost }   #! wrong-value: http://
        servers:
          fs: { command: npx }                       #! server-name: reserved
          d: { args: [x] }                           #! missing-key: `command`
        permissions: { write: docs/ }                #! wrong-type: must be a list
        rules: { adr/dead-lnk: off }                 #! unknown-rule: `adr/dead-link`
        paths: { workflows: /abs }                   #! wrong-value: inside the project
    ";
    let project = Project::new().file("specloom.yaml", config);
    assert_marked(&project, &["specloom.yaml"]);
    Project::new()
        .config("tools: { deny: [fs.delete] }")
        .run("list")
        .exits(2)
        .says("did you mean `fs.delete_file`?");
    Project::new()
        .config("permissions: { read: [../up] }")
        .run("list")
        .exits(2)
        .says("leaves the project");
}

#[test]
fn files_that_are_no_workflow_are_named() {
    let deep = format!(
        "steps: {{ a: {{ if: '{}1{}', tool: core.value, with: {{ value: 1 }} }} }}",
        "(".repeat(5000),
        ")".repeat(5000)
    );
    let long = format!(
        "steps: {{ a: {{ if: '1{}', tool: core.value, with: {{ value: 1 }} }} }}",
        " + index".repeat(50_000)
    );
    let branches =
        format!("outputs: {{ a: '{{% if 1 %}}{}{{% endif %}}' }}", "{% elif 1 %}".repeat(50_000));
    let cases: [(&[u8], &str); 14] = [
        (b"```yaml\nsteps:\n```\n", "remove the code fence"),
        ("description:\u{a0}x\nsteps: {}\n".as_bytes(), "no-break"),
        (branches.as_bytes(), "invalid template"),
        (b"", "needs the key `steps`"),
        (b"steps:\n", "there are no steps"),
        (b"- a\n", "must be a mapping"),
        (b"steps:\n\ta: 1\n", "tabs"),
        (b"description: a: b\n", "quote a value"),
        (b"steps: {\n", "invalid YAML"),
        (b"version: 2\nstages: []\n", "upgrade specloom"),
        (b"description: caf\xE9\n", "line 1 is not valid UTF-8"),
        (b"\0\x01", "binary"),
        (deep.as_bytes(), "invalid template"),
        (long.as_bytes(), "past the limit"),
    ];
    for (bytes, message) in cases {
        let project = Project::new();
        project.write("workflows/w.yaml", bytes);
        project.run("run w").exits(2).says("workflows/w.yaml").says(message);
    }
}

#[test]
fn a_broken_workflow_does_not_stop_another() {
    let project = Project::with("steps: { a: { tool: core.value, with: { value: 1 } } }")
        .file("workflows/bad.yaml", "{");
    project.run("run w").exits(0);
    project.run("list").exits(0).prints("has errors; `specloom compile bad`");
    project.run("compile").exits(2);
    project.run("compile w").exits(0).prints("ok w: 1 step");
}

#[test]
fn named_values_and_loops() {
    assert_errors(
        r#"
        let:
          early: "{{ late }}" #! unknown-name: only the ones before it
          late: { size: 1 }
          inputs: 1 #! name: has a meaning here already
          my-name: 1 #! name: letters, digits
          round: "{{ steps.cycle.output }}"
        steps:
          cycle: { tool: core.value, with: { value: "{{ round }}" } } #! cycle: cycle -> cycle
          field: { tool: core.value, with: { value: "{{ late.sise }}" } } #! unknown-field: `size`
          hides: { let: { late: 2 }, tool: core.value, with: { value: 1 } } #! name: `late`
          own:
            let: { twice: "{{ item * 2 }}" }
            for_each: twice #! unknown-name: depends on the item
            tool: core.value
            with: { value: 1 }
          loops:
            for_each:
              cell: row #! unknown-name: only the ones before it
              row: "[[1]]"
              index: [1] #! name: a loop cannot be called
              map: { a: 1 } #! wrong-type: needs a list
            as: other #! step-kind: remove `as`
            tool: core.value
            with: { value: "{{ item }}" } #! unknown-name: loops are called
          none: { for_each: {}, tool: core.value, with: { value: 1 } } #! wrong-value: has no loop
        "#,
    );
}

#[test]
fn rounds_rules_and_fallbacks() {
    assert_errors(
        r#"
        steps:
          a: { repeat: { until: true }, llm: { prompt: p } } #! missing-key: max
          b: { repeat: { until: true, max: 0 }, llm: { prompt: p } } #! wrong-value: 1
          c: { repeat: { until: output, max: 2 }, llm: { prompt: p } } #! wrong-type: `until` gives text
          d: { repeat: { until: output.fidnings, max: 2 }, llm: { prompt: p, output: findings } } #! unknown-field: `findings`
          e: { repeat: { until: true, max: 2 }, once: k, llm: { prompt: p } } #! step-kind: every round
          f: { llm: { prompt: "{{ previous }}" } } #! unknown-name: only under `repeat`
          g: { always: often, llm: { prompt: p } } #! wrong-type: always
          h: { llm: { prompt: p, rules: { x/y: error } } } #! step-kind: add `output: findings`
          i: { llm: { prompt: p, output: findings, rules: { x/y: eror } } } #! wrong-value: error
          j: { llm: { prompt: p, output: findings, rules: {} } } #! wrong-value: could report nothing
          k: { llm: { prompt: p, output: findings, rules: { two words: note } } } #! name: no spaces
          m: { llm: { prompt: p, batch: { path: a, tokens: 9 } } } #! step-kind: needs `for_each`
          n: { for_each: [a], llm: { prompt: p, output: findings, tools: fs.search, batch: { path: a, tokens: 9 } } } #! step-kind: `tools` works on one item
          l: { llm: { prompt: p, fallback: [ollama/a, olama/b] } } #! model: ollama
        "#,
    );
}
