use std::fs;
use std::io::Write;

use super::args::CopyArgs;
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::finding::Finding;
use crate::text::words::suggest;
use crate::workspace::{bundled, bundled_below};

/// No step may write workflows or templates, so this cannot be a workflow itself.
pub fn copy(session: &Session, arguments: &CopyArgs) -> Result<Exit, Invalid> {
    let (project, name) = (session.open(None, &[])?, &arguments.workflow);
    let Some(workflow) = bundled(&format!("workflows/{name}.yaml")) else {
        let names =
            bundled_below("workflows").map(|file| file.trim_end_matches(".yaml").to_owned());
        let finding =
            Finding::error("usage/unknown-workflow", format!("no workflow `{name}` is bundled"));
        return Err(finding.hint(suggest(name, names)).into());
    };
    let (root, paths) = (project.disk.root(), &project.config.paths);
    let included =
        bundled_below("templates").filter(|template| workflow.contains(&format!("'{template}'")));
    let templates = included.filter_map(|template| {
        Some((
            format!("{}/{template}", paths.templates),
            bundled(&format!("templates/{template}"))?,
        ))
    });
    let files: Vec<_> = [(format!("{}/{name}.yaml", paths.workflows), workflow)]
        .into_iter()
        .chain(templates)
        .collect();
    let mut rivals = files
        .iter()
        .map(|(path, _)| path.clone())
        .chain([format!("{}/{name}.yml", paths.workflows)]);
    if let Some(path) = rivals.find(|path| root.join(path).exists()) {
        return Err(Finding::error(
            "usage/file",
            format!("`{path}` exists already, so nothing was copied"),
        )
        .into());
    }
    for (path, text) in files {
        let target = root.join(&path);
        let made = target.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(cause) =
            made.and_then(|()| fs::File::create_new(&target)?.write_all(text.as_bytes()))
        {
            console::error(&format!("cannot write `{path}`: {cause}"));
            return Ok(Exit::Failed);
        }
        console::out(&plain(format!("{path}\n")));
    }
    Ok(Exit::Clean)
}
