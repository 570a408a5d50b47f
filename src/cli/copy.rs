use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::args::CopyArgs;
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::documents::propose::{PROPOSE, TEMPLATES};
use crate::engine::Project;
use crate::finding::Finding;
use crate::text::format::suggest;
use crate::workspace::{bundled, bundled_below};

/// No step may write workflows or templates, so this cannot be a workflow itself.
pub fn copy(session: &Session, arguments: &CopyArgs) -> Result<Exit, Invalid> {
    let (project, name) = (session.open(None, &[])?, &arguments.workflow);
    let paths = &project.config.paths;
    let template = |name: &str| {
        Some((format!("{}/{name}", paths.templates), bundled(&format!("templates/{name}"))?))
    };
    if name == PROPOSE {
        return write(&project, TEMPLATES.into_iter().filter_map(template).collect(), None);
    }
    let Some(workflow) = bundled(&format!("workflows/{name}.yaml")) else {
        let finding =
            Finding::error("usage/unknown-workflow", format!("no workflow `{name}` is bundled"));
        return Err(finding.hint(suggest(name, project.bundled_workflows())).into());
    };
    let included =
        bundled_below("templates").filter(|template| workflow.contains(&format!("'{template}'")));
    let templates = included.filter_map(|name| template(&name));
    let files: Vec<_> = [(format!("{}/{name}.yaml", paths.workflows), workflow)]
        .into_iter()
        .chain(templates)
        .collect();
    write(&project, files, Some(format!("{}/{name}.yml", paths.workflows)))
}

/// `rival` is another file whose presence would make the copy ambiguous.
fn write(
    project: &Project,
    files: Vec<(String, &str)>,
    rival: Option<String>,
) -> Result<Exit, Invalid> {
    let root = project.disk.root();
    let mut paths = files.iter().map(|(path, _)| path.clone()).chain(rival);
    if let Some(path) = paths.find(|path| root.join(path).exists()) {
        return Err(Finding::error(
            "usage/file",
            format!("`{path}` exists already, so nothing was copied"),
        )
        .into());
    }
    for (position, (path, text)) in files.iter().enumerate() {
        if let Err(cause) = create(&root.join(path), text) {
            // Remove the files copied so far, which would make the next try refuse.
            files[..position].iter().for_each(|(path, _)| drop(fs::remove_file(root.join(path))));
            return Ok(Exit::failed_with(&format!("cannot write `{path}`: {cause}")));
        }
    }
    files.iter().for_each(|(path, _)| console::out(&plain(format!("{path}\n"))));
    Ok(Exit::Clean)
}

/// Makes its folders too, never replaces a file, and leaves none half written.
pub fn create(file: &Path, text: &str) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    let written = fs::File::create_new(file)?.write_all(text.as_bytes());
    written.inspect_err(|_| drop(fs::remove_file(file)))
}
