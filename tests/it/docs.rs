//! The manual against the program.

#[cfg(unix)]
mod commands;
mod rules;

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Project, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The manual's reference pages. `tests/interop/test_guides.py` follows the tutorial and the guides.
fn pages() -> Vec<String> {
    let entries = fs::read_dir(repository().join("docs")).unwrap();
    let paths = entries.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let readmes = ["README.md", "examples/README.md"].map(String::from);
    paths
        .filter(|path| path.ends_with(".md") && path != "docs/tutorial.md")
        .chain(readmes)
        .collect()
}

fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A block that starts with a comment naming a file is that file.
#[test]
fn every_yaml_block_compiles() {
    for path in pages() {
        let (text, project) = (page(&path), Project::new());
        for block in blocks(&text, "yaml") {
            let name = block.lines().next().and_then(|line| line.strip_prefix("# "));
            project.write(name.unwrap_or_else(|| panic!("{path}: a block names no file")), block);
        }
        project.run(if project.has("workflows") { "compile" } else { "list" }).exits(0);
    }
}

#[test]
fn the_readme_shows_what_is_printed() {
    let (readme, project) = (page("README.md"), Project::example());
    let [overview, typo] = blocks(&readme, "text").collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(project.run("run overview").exits(0).stdout, overview);
    project.run("archive exempt-volunteers").exits(0);
    project.run("check").exits(1);
    project.run("check --fix --dry-run").exits(0).prints(blocks(&readme, "diff").next().unwrap());
    project.write("workflows/critique.yaml", blocks(&readme, "yaml").next().unwrap());
    project.edit("workflows/critique.yaml", "item.path", "item.pth");
    project.run("run critique").exits(2).says(typo);
}

/// Adds the name of each property that a JSON Schema defines, at any depth.
fn collect_keys(schema: &Value, keys: &mut BTreeSet<String>) {
    let parts: Vec<&Value> = match schema {
        Value::Array(items) => items.iter().collect(),
        Value::Object(keywords) => keywords.values().collect(),
        _ => return,
    };
    if let Some(properties) = schema["properties"].as_object() {
        keys.extend(properties.keys().cloned());
    }
    for part in parts {
        collect_keys(part, keys);
    }
}

#[test]
fn every_key_is_in_the_manual() {
    let manual = ["workflows", "configuration", "models", "providers", "openspec", "adrs", "rules"]
        .map(|name| page(&format!("docs/{name}.md")))
        .concat();
    let mut keys = BTreeSet::new();
    for path in ["schemas/workflow.json", "schemas/config.json"] {
        collect_keys(&serde_json::from_str(&page(path)).unwrap(), &mut keys);
    }
    assert!(keys.len() > 80, "only these keys were found: {keys:?}");
    // The manual writes a key by itself, or at the end of a path such as `permissions.write`.
    keys.retain(|key| {
        !manual.contains(&format!("`{key}`")) && !manual.contains(&format!(".{key}`"))
    });
    assert!(keys.is_empty(), "these keys are not documented: {keys:?}");
}
