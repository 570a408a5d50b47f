use std::fs;
use std::io::Write;

use super::args::CopyArgs;
use super::console::{self, plain};
use super::session::Session;
use super::{Exit, Invalid};
use crate::engine::Project;
use crate::finding::Finding;
use crate::text::words::suggest;
use crate::workflow::bundled_names;
use crate::workflow::from_schema::{DRAFT, PROPOSE};
use crate::workspace::{bundled, bundled_below};

/// No step may write workflows or templates, so this cannot be a workflow itself.
pub fn copy(session: &Session, arguments: &CopyArgs) -> Result<Exit, Invalid> {
    let (project, name) = (session.open(None, &[])?, &arguments.workflow);
    if name == PROPOSE {
        // Its steps come from the schema, so its prompt is what there is to change.
        return write(
            &project,
            vec![(
                format!("{}/{DRAFT}", project.config.paths.templates),
                bundled(&format!("templates/{DRAFT}")).unwrap_or_default(),
            )],
            None,
        );
    }
    let Some(workflow) = bundled(&format!("workflows/{name}.yaml")) else {
        let finding =
            Finding::error("usage/unknown-workflow", format!("no workflow `{name}` is bundled"));
        return Err(finding.hint(suggest(name, bundled_names())).into());
    };
    let paths = &project.config.paths;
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
    write(&project, files, Some(format!("{}/{name}.yml", paths.workflows)))
}

/// `rival` is another file whose presence would make the copy ambiguous.
fn write(
    project: &Project,
    files: Vec<(String, &str)>,
    rival: Option<String>,
) -> Result<Exit, Invalid> {
    let root = project.disk.root();
    let mut rivals = files.iter().map(|(path, _)| path.clone()).chain(rival);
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
