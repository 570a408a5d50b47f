//! Every way for a small template to stand for gigabytes.

use super::{capped, value_of};

#[track_caller]
fn assert_refused(template: &str, reason: &str) {
    let refused = capped(&value_of(template), "run w");
    assert_eq!(refused.code, Some(3), "{template}: {}", refused.stderr);
    assert!(refused.stderr.contains(reason), "{template}: {}", refused.stderr);
}

#[test]
fn a_list_is_bounded_however_it_is_doubled() {
    for twice in [
        "n.v + n.v",
        "n.v * 2",
        "2 * n.v",
        "n.v, n.v",
        "(n.v, n.v) | list",
        "dict(a=n.v, b=n.v)",
        "n.v | chain(n.v)",
        "n.v | zip(n.v)",
        "n.v | product(n.v)",
        "[0] | batch(3, n.v)",
        "[0] | slice(3, n.v)",
        "[none, none] | map('default', n.v)",
        "[n.v] | sum(start=n.v)",
    ] {
        let template = format!(
            "{{% set n = namespace(v=['x' * 1000000]) %}}{{% for _ in range(20) %}}\
             {{% set n.v = {twice} %}}{{% endfor %}}{{{{ n.v in 'abc' }}}}"
        );
        assert_refused(&template, "limit of");
    }
}

#[test]
fn no_other_route_makes_a_huge_value() {
    let long_list = format!("['{}'] * 90000000", "x".repeat(900));
    for template in [
        "{{ (['x' * 1000000] * 20000) is startingwith('x') }}",
        &format!("{{{{ {{}}[{long_list} in 'abc'] }}}}"),
        "{% macro m(v) %}{{ m([v, v]) }}{% endmacro %}{{ m('x' * 1000000) }}",
        "{% set n = namespace(v=1) %}{% for _ in range(99999) %}{% set n.v = [n.v] %}{% endfor %}",
        "{{ ('%(a)s' * 20000) | format({'a': 'x' * 1000000}) }}",
        "{{ '%500000000s' | format('x') }}",
        "{{ ('x' * 1000000) | regex_replace('.+', '$0' * 20000) }}",
        "{{ (',' * 90000000) | split(',') }}",
        "{{ ('\\n' * 90000000) | lines }}",
        "{{ ('x' * 9000000) | batch(1) }}",
        "{{ [1] | slice(9000000) }}",
        "{{ ('[' ~ '[],' * 3000000 ~ '1]') | from_json }}",
        "{{ ('\"' * 30000000) | escape }}",
        "{{ ([{'a': 'x' * 1000000}] * 100) | sort(attribute='a,' * 999) }}",
        "{% set s = 'x' * 1000000 %}{% set t %}{% for _ in range(600) %}{{ s }}{% endfor %}{% endset %}",
    ] {
        assert_refused(template, "limit of");
    }
}

#[test]
fn a_namespace_cannot_grow_inside_another_value() {
    for inside in ["{% set many = [n] * 9000 %}", "{% set n.v = n %}"] {
        assert_refused(
            &format!("{{% set n = namespace(v=1) %}}{inside}"),
            "copy it with `dict(...)`",
        );
    }
}

#[test]
fn a_mapping_can_be_chained_many_times() {
    let template = "{% set n = namespace(v={'a': 0}) %}\
        {% for i in range(9000) %}{% set n.v = n.v | chain({'a': i}) %}{% endfor %}\
        {% if n.v != {'a': 8999} %}{{ fail('wrong') }}{% endif %}";
    capped(&value_of(template), "run w").exits(0);
}

#[test]
fn a_long_list_can_be_built_and_used_up_one_item_at_a_time() {
    let template = "{% set n = namespace(v=[]) %}\
        {% for i in range(10000) %}{% set n.v = n.v + [{'id': i, 'tags': [i, i]}] %}{% endfor %}\
        {% set n.rest = n.v[:300] %}{% for _ in range(299) %}{% set n.rest = n.rest[1:] %}{% endfor %}\
        {% if n.v | length != 10000 or (n.rest | first).id != 299 %}{{ fail('wrong') }}{% endif %}";
    capped(&value_of(template), "run w").exits(0);
}
