//! A decision's scope and its `forbid` rules.

use serde_json::json;

use super::*;
use crate::support::{Provider, Reply};

fn rules(project: &Project, code: i32) -> Vec<String> {
    column(&project.report("check", code)["findings"], "rule").into_iter().map(Into::into).collect()
}

#[test]
fn a_rule_in_force_fails_the_check_in_its_scope_and_cites_the_record() {
    let front =
        "applies_to: [src]\nforbid:\n  - { regex: '^import requests$', message: use httpx }";
    let project = library().file(RECORD, &record(front)).file("scripts/a.py", "import requests");
    assert_eq!(rules(&project, 0), [""; 0]);
    project.write("src/a.py", "import os\r\nimport requests\r\n");
    project.run("check").exits(1).prints("use httpx (ADR-0001: Use httpx)").prints("src/a.py:2");
    project.edit(RECORD, "Accepted", "Rejected");
    project.run("check").exits(0);
}

#[test]
fn a_syntax_rule_in_the_config_passes_over_comments_and_is_fixed() {
    let scope = "adr: { scopes: { 1: { forbid: [{ pattern: requests.get($URL), fix: httpx.get($URL), message: m }] } } }";
    let project = library().file(RECORD, &record("title: x")).config(scope);
    project.write("src/a.py", "# requests.get(a)\nx = requests.get( b )\n");
    assert_eq!(rules(&project, 1), ["adr/forbidden"]);
    project.run("check --fix").exits(0);
    assert_eq!(project.read("src/a.py"), "# requests.get(a)\nx = httpx.get(b)\n");
}

#[test]
fn a_scope_or_a_rule_that_can_do_nothing_is_reported() {
    for (front, rule, code) in [
        ("applies-to: [src]", "adr/empty-scope", 0),
        ("applies_to: [lib]", "adr/empty-scope", 0),
        ("forbid: [{ regex: a, glob: lib, message: m }]", "adr/empty-scope", 0),
        ("forbid: [{ regex: '(', message: m }]", "adr/invalid-scope", 1),
        ("forbid: [{ regx: a, message: m }]", "adr/invalid-scope", 1),
        ("forbid: [{ pattern: 'f(((', message: m }]", "adr/invalid-scope", 1),
    ] {
        assert_eq!(rules(&library().file(RECORD, &record(front)), code), [rule], "{front}");
    }
    assert_eq!(rules(&library().config("adr: { scopes: { 9: {} } }"), 1), ["adr/invalid-scope"]);
}

#[test]
fn adr_rules_proposes_a_diff_and_sends_back_a_rule_that_fails_already() {
    let provider = Provider::new(|asked| {
        let regex = ["def ", "^import requests"][asked.turn() - 1];
        Reply::text(
            json!({"applies_to": ["src/**"], "forbid": [{"regex": regex, "message": "use httpx"}]}),
        )
    });
    for text in [record("owner: desk"), "# 1. Use httpx\n".into()] {
        let project = library().file(RECORD, &text).config(&provider.config());
        project.run("adr-rules").exits(0).prints("+applies_to:");
        assert_eq!(project.read(RECORD), text);
        project.run("adr-rules write=true").exits(0);
        project.file("src/a.py", "import requests").run("check").exits(1).prints("adr/forbidden");
    }
    assert!(provider.take()[1].last().contains("already fails at src/desk.py:1"));
}
