//! Tests of compiling and rendering templates.

use std::sync::Arc;

use minijinja::ErrorKind;
use serde_json::{Value as Json, json};

use super::*;
use crate::config::Config;
use crate::text::yaml::Kind;
use crate::workspace::{PathPolicy, ProjectFs, View, Workspace, WriteTarget};

/// Renders `text` with `x` in scope. A compile error comes back as its message and hint.
fn render(text: &str, x: Json) -> Result<Json, String> {
    let folder = tempfile::tempdir().unwrap();
    let disk = Arc::new(ProjectFs::open(folder.path()).unwrap());
    let mut templates = Templates::new(disk.clone(), "templates");
    let source = Arc::new(Source::new("w.yaml", text));
    let node = Node { span: 0..text.len(), kind: Kind::Quoted(text.into()) };
    let scope = Scope { names: vec![("x".into(), Shape::Any)], ..Scope::default() };
    let mut findings = Vec::new();
    let template = templates.text(&source, &node, &scope, &mut findings);
    if let Some(finding) = findings.pop() {
        return Err(format!("{}; {}", finding.message, finding.hint.unwrap_or_default()));
    }
    let fence = Arc::new(PathPolicy::new(&Config::default(), &[]).unwrap());
    let view = View::new(&Workspace::new(disk, fence, WriteTarget::InMemory), None);
    template
        .json(&Context::new(&templates, view, [("x", from_json(&x))]))
        .map_err(|error| error.message)
}

#[test]
fn values_and_text_come_out_as_written() {
    for (text, x, expected) in [
        ("{{ x }}", json!([1, {"a": null}]), json!([1, {"a": null}])),
        ("{{- x -}}", json!(1.5), json!(1.5)),
        ("{{ x }}\n", json!(true), json!("true\n")),
        ("= {{ x }}", json!(["<a>", 1]), json!("= [\"<a>\",1]")),
        ("{{ x }}", json!("{{ 1 }}: #12"), json!("{{ 1 }}: #12")),
        ("{{ x | default('-') }}", json!(null), json!("-")),
        ("{{ x | default(none) }}", json!(null), json!(null)),
        ("{{ nope | default(x) }}", json!(1), json!(1)),
        ("{% if nope is defined %}{{ nope }}{% endif %}", json!(1), json!("")),
        ("a{{ 'b' if x }}", json!(false), json!("a")),
        ("{{ x ~ 2 * 3 ~ (x ~ '~') | upper }}", json!(true), json!("true6TRUE~")),
        ("é{{ x~1 if x }}{{ [1~2][0]~3 }}", json!("é"), json!("éé1123")),
        ("{{ x | tojson }}", json!("<'&>"), json!("\"<'&>\"")),
        ("{{ x | join(', ', attribute='a') }}", json!([{"a": true}, {"a": 2}]), json!("true, 2")),
        ("{{ x | indent(2, first=true) }}", json!("a\nb"), json!("  a\n  b")),
        ("{% macro m() %}{{ y }}{% endmacro %}{% set y = x %}{{ m() }}", json!(1), json!("1")),
        ("{{ x+x*x-x+(x+x)*x+-x }}", json!(3), json!(24)),
        ("{{ [x]+[x~x]*2+[[x]][0] }}", json!(1), json!([1, "11", "11", 1])),
        ("{{ x~x*x~x+x|string }}", json!(2), json!("2422")),
        ("{{ {'a': {'b': x}} }}", json!(1), json!({"a": {"b": 1}})),
        ("{{ x is in [x] and x not in[x+x]and(x, x)|length == 2 }}", json!(1), json!(true)),
        ("{% set a, b = x, [x] -%} {{ a }}{{ b }}", json!(1), json!("1[1]")),
        ("{% set n = namespace() %}{%set n.a=[x]+[x]-%} {{ n }}", json!(1), json!("{\"a\":[1,1]}")),
        (&format!("{{{{ x{} }}}}", " + x".repeat(450)), json!(1), json!(451)),
    ] {
        assert_eq!(render(text, x), Ok(expected), "{text}");
    }
}

#[test]
fn our_filters_do_what_the_manual_says() {
    for (text, x, expected) in [
        ("{{ x | flatten }}", json!([[1, [2]], "ab", null]), json!([1, 2, "ab", null])),
        ("{{ x | flatten(1) }}", json!([[1, [2]]]), json!([1, [2]])),
        ("{{ x | product(['a', 'b']) }}", json!([1]), json!([[1, "a"], [1, "b"]])),
        ("{{ x | diff('b\n') }}", json!("a\n"), json!("@@ -1 +1 @@\n-a\n+b\n")),
        ("{{ x | from_json }}", json!("{\"a\": [1]}"), json!({"a": [1]})),
        ("{{ x | from_yaml }}", json!("a: no"), json!({"a": "no"})),
        (
            "{{ x | to_yaml | from_yaml }}",
            json!({"a": ["1.10", "#: x"]}),
            json!({"a": ["1.10", "#: x"]}),
        ),
        ("{{ x | regex_match('b+$') }}", json!("abb"), json!(true)),
        ("{{ x | regex_find_all('[0-9]+') }}", json!("1 22"), json!(["1", "22"])),
        ("{{ x | regex_find_all('(.)=(.)') }}", json!("a=1"), json!([["a", "1"]])),
        ("{{ x | regex_replace('(a)', '${1}_$$') }}", json!("ab"), json!("a_$b")),
        ("{{ x | regex_split(' *([,;]) *') }}", json!("a , b;"), json!(["a", ",", "b", ";", ""])),
        ("{{ x | relative_to('docs/a/i.md') }}", json!("docs/b/c.md"), json!("../b/c.md")),
        ("{{ x | relative_to('i.md') }}", json!("docs/c.md"), json!("docs/c.md")),
        ("{{ x | slug }}", json!("Use Postgres 16!"), json!("use-postgres-16")),
        ("{{ x | md_cell }}", json!("a|b\nc\n"), json!("a\\|b<br>c")),
        ("{{ x | chunks(2) }}", json!("aaaaaa bbb"), json!(["aaaaaa ", "bbb"])),
        (
            "{{ x | pack(2) }}",
            json!(["a", "b", "a long one", "c"]),
            json!([["a", "b"], ["a long one"], ["c"]]),
        ),
        ("{{ x is file }}", json!("nope"), json!(false)),
        ("{{ x | fit(2) }}", json!("aaaaaa bbb"), json!("aaaaaa ")),
    ] {
        assert_eq!(render(text, x), Ok(expected), "{text}");
    }
}

#[test]
fn nothing_passes_as_empty_text() {
    for (text, x, expected) in [
        ("{{ x.typo }}", json!({}), "is undefined"),
        ("- {{ x.typo }}", json!({}), "`x.typo` is undefined"),
        ("{{ x.a + x.typo }}", json!({"a": 1}), "undefined"),
        ("{{ x.typo + x.a }}", json!({"a": 1}), "undefined"),
        ("{{ x.typo | items }}", json!({}), "undefined"),
        ("{{ x.typo | groupby('a') }}", json!({}), "undefined"),
        ("{{ [x.typo] }}", json!({}), "undefined"),
        ("{{ x | map(attribute='typo') | join }}", json!([{}]), "undefined"),
        (
            "{{ x | selectattr('typo', 'eq', 1) }}",
            json!([{"a": 1}]),
            "no item has the field `typo`",
        ),
        ("- {{ x }}", json!(null), "none cannot be printed"),
        ("{{ 'a' ~ x }}", json!(null), "none cannot be printed"),
        ("{{ x | trim }}", json!(null), "none cannot be printed"),
        ("{{ [x] | join }}", json!(null), "none cannot be printed"),
        ("{{ x | regex_replace('(a)', '$1_') }}", json!("a"), "names no group"),
        ("{{ x | regex_replace('(a)', '\\1') }}", json!("a"), "control character"),
        ("{{ fail('no ' ~ x) }}", json!("way"), "w.yaml:1: no way"),
        ("{{ x | regex_match('(') }}", json!("a"), "unclosed group"),
        ("{{ x.startswith('a') }}", json!("a"), "is startingwith"),
        ("{{ x | uper }}", json!("a"), "did you mean `upper`?"),
        ("{{ range(99999) | product(range(99999)) }}", json!(1), "past the limit"),
    ] {
        let error = render(text, x).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn every_listed_filter_and_test_exists() {
    let folder = tempfile::tempdir().unwrap();
    let templates = Templates::new(Arc::new(ProjectFs::open(folder.path()).unwrap()), "templates");
    let mut state = templates.environment.empty_state();
    for name in filters::FILTERS {
        let kind = state.apply_filter(name, &[]).err().map(|error| error.kind());
        assert_ne!(kind, Some(ErrorKind::UnknownFilter), "{name}");
    }
    for name in filters::TESTS {
        let kind = state.perform_test(name, &[]).err().map(|error| error.kind());
        assert_ne!(kind, Some(ErrorKind::UnknownTest), "{name}");
    }
}
