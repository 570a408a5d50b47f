//! The manual against the program.

use std::fs;

use crate::support::{Project, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// A block that starts with a comment naming a file is that file.
#[test]
fn every_yaml_block_compiles() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    for path in pages.chain([repository().join("README.md")]) {
        let (text, project) = (fs::read_to_string(&path).unwrap(), Project::new());
        for block in text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let name = block.lines().next().and_then(|line| line.strip_prefix("# "));
            project.write(
                name.unwrap_or_else(|| panic!("{}: a block names no file", path.display())),
                block,
            );
        }
        project.run(if project.has("workflows") { "compile" } else { "list" }).exits(0);
    }
}

#[test]
fn every_key_is_in_the_manual() {
    let manual = ["workflows", "configuration", "models", "openspec", "rules"]
        .map(|name| page(&format!("docs/{name}.md")))
        .concat();
    let keys = regex::Regex::new(r#""([a-z_]+)": \{\s+"description": ""#).unwrap();
    for key in keys.captures_iter(&(page("schemas/workflow.json") + &page("schemas/config.json"))) {
        assert!(
            manual.contains(&format!("{}`", &key[1])),
            "the key `{}` is not documented",
            &key[1]
        );
    }
}
