//! The tools that a model is offered are part of its request's hash, so a pattern must go on
//! matching just what it matched in release 0.1.0.

use crate::support::{Project, Provider, Reply};

const RELEASED: &str = "adr__lint adr__list adr__new adr__set_status code__symbols context__pack \
    context__search core__fail core__report core__value fs__delete_file fs__discover fs__edit_file \
    fs__get_file_info fs__list_files fs__read_file fs__search fs__write_file git__branches \
    git__changed git__diff git__log git__show openspec__archive openspec__audit \
    openspec__instructions openspec__list openspec__new openspec__rebase openspec__requirements \
    openspec__status openspec__tasks openspec__validate";

/// The built-in tools that a model step with these `keys` offers.
fn offered(keys: &str) -> Vec<String> {
    let provider = Provider::new(|_| Reply::text("done"));
    let project = Project::with(&format!("steps: {{ a: {{ llm: {{ prompt: Go, {keys} }} }} }}"));
    project.config(&provider.config()).config("agents: { any: {} }").run("run w").exits(0);
    let asked = provider.take().remove(0);
    let names = asked.tools().into_iter().map(|(name, _)| name.to_owned());
    names.filter(|name| !name.starts_with("workflow__")).collect()
}

#[test]
fn a_pattern_offers_only_the_released_tools() {
    for (keys, prefix) in [
        ("tools: ['*']", ""),
        ("agent: any", ""),
        ("tools: [openspec.*]", "openspec__"),
        ("tools: [context.*]", "context__"),
    ] {
        let expected = RELEASED.split(' ').filter(|name| name.starts_with(prefix));
        assert_eq!(offered(keys), expected.collect::<Vec<_>>(), "{keys}");
    }
}

#[test]
fn a_newer_tool_is_offered_by_name() {
    let found = offered("tools: [openspec.tick, context.citations]");
    assert_eq!(found, ["context__citations", "openspec__tick"]);
}
