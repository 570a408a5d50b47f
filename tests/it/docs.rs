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
fn every_key_tool_and_flag_is_in_the_manual() {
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
    let (project, tools, commands) =
        (Project::new(), page("docs/tools.md"), page("docs/commands.md"));
    let listed = project.report("tools list", 0);
    for tool in listed.as_array().unwrap().iter().filter(|tool| tool["access"] != "workflow") {
        let start = format!("| `{}` |", tool["name"].as_str().unwrap());
        let row = tools
            .lines()
            .find(|line| line.starts_with(&start))
            .unwrap_or_else(|| panic!("no row {start}"));
        for argument in tool["input_schema"]["properties"].as_object().into_iter().flatten() {
            assert!(row.contains(&format!("`{}`", argument.0)), "{start} lacks `{}`", argument.0);
        }
    }
    let flags = regex::Regex::new("--[a-z-]+").unwrap();
    for command in [
        "run",
        "watch",
        "answers prune",
        "doctor",
        "mcp",
        "compile",
        "list",
        "graph",
        "tools list",
        "tools call",
    ] {
        for flag in flags.find_iter(&project.run(&format!("{command} --help")).exits(0).stdout) {
            assert!(
                commands.contains(flag.as_str()),
                "{command} {} is not documented",
                flag.as_str()
            );
        }
    }
}
