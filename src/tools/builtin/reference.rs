//! Generates the reference of tools from what models and clients are told.

use super::ALL;
use crate::text::generated::{assert_current, table};
use crate::text::schema::Schema;
use crate::tools::Tool;

const INTRODUCTION: &str = "\
# Tool reference

Generated from the descriptions and schemas that `specloom tools list` gives. [Tools](../tools.md) has
the rest: globs, commands, findings, writes and effects.
";

#[test]
fn the_reference_of_tools_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for spec in ALL.iter().map(|entry| entry.spec()) {
        let input = Schema::new(&spec.input_schema);
        let arguments = input.property_names().into_iter().map(|name| argument(input, name));
        let output = Schema::new(spec.output_schema.as_ref().unwrap());
        page += &format!("\n## {}\n\n{}\n", spec.name, spec.description);
        page += &table(["Argument", "Is", "Default", "Meaning"], arguments);
        page += &format!("\nAccess: {}. Gives `{}`.\n", spec.access.name(), shape(output));
    }
    assert_current("docs/reference/tools.md", &page);
}

fn argument(input: Schema, name: &str) -> [String; 4] {
    let one = input.property(name);
    let kind = match one.choices() {
        Some(choices) => {
            choices.iter().map(|one| format!("`{one}`")).collect::<Vec<_>>().join(", ")
        }
        None if one.types().is_empty() => "any value".to_owned(),
        None => one.describe(),
    };
    let default = match one.keyword("default") {
        Some(default) => format!("`{default}`"),
        None if input.required().contains(&name) => "Required".to_owned(),
        None => String::new(),
    };
    let meaning = one.description().unwrap_or_default();
    [format!("`{name}`"), kind.replace('"', ""), default, meaning.to_owned()]
}

fn shape(schema: Schema) -> String {
    let field = |name| match (shape(schema.property(name)), schema.property(name).choices()) {
        (_, Some(choices)) => {
            let choices: Vec<_> = choices.iter().filter_map(|one| one.as_str()).collect();
            format!("{name}: {}", choices.join(" | "))
        }
        // Every finding has the same fields, which the manual lists once.
        (inner, _) if inner.contains('{') && name != "findings" => format!("{name}: {inner}"),
        _ => name.to_owned(),
    };
    let fields: Vec<String> = schema.property_names().into_iter().map(field).collect();
    match schema.types()[..] {
        [] => "any value".to_owned(),
        ["array", ..] => format!("[{}]", shape(schema.items())),
        ["object", ..] if !fields.is_empty() => format!("{{{}}}", fields.join(", ")),
        _ => schema.describe(),
    }
}
