//! Reads pointer files, in which other ADR tools note where the records are.

use crate::text::schema::Schema;
use crate::text::yaml;
use crate::workspace::{View, path};

pub const FILES: [&str; 2] = [".adr-dir", ".log4brains.yml"];

/// The folders that a pointer file names, its main one first. The error says what is wrong.
pub fn read(view: &View, file: &str) -> Result<Vec<String>, String> {
    let text = view.peek_text(file).map_err(|error| error.to_string())?;
    let (base, name) = path::split(file);
    let written: Vec<String> = if name == FILES[0] {
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty());
        Vec::from_iter(first_line.map(str::to_owned))
    } else {
        let config = yaml::to_json(&text, Schema::ANY)
            .map_err(|problem| format!("cannot read `{file}`: {}", problem.on_line(&text)))?;
        let project = &config["project"];
        let parts =
            [project].into_iter().chain(project["packages"].as_array().into_iter().flatten());
        parts.filter_map(|part| part["adrFolder"].as_str()).map(str::to_owned).collect()
    };
    // Accept only folders below the pointer file, or one in `docs/` could make any folder writable.
    let below_base = |written: &String| match path::normalize(&written.replace('\\', "/")) {
        Ok(folder) if folder.is_empty() => Ok(base.to_owned()),
        Ok(folder) => Ok(path::join(base, &folder)),
        Err(_) => Err(format!("`{file}` names `{written}`, which is not below its own folder")),
    };
    written.iter().map(below_base).collect()
}
