//! The files that a case runs on: this project, another folder, or a new repository.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::case::Case;
use super::definition::Files;
use crate::config::FILE_NAME;
use crate::engine::Project;
use crate::workspace::{git, path};

pub struct Ground {
    pub root: PathBuf,
    /// What is laid over the folder's files, in memory.
    pub overlay: Files,
    _scratch: Option<TempDir>,
}

/// What another folder needs of `project` to run its workflows: its config, workflows and templates.
pub fn set_up_of(project: &Project, tests_folder: &str) -> Result<Files, String> {
    let folders = &project.config.paths;
    let mut paths = vec![FILE_NAME.to_owned()];
    for folder in [&folders.workflows, &folders.templates] {
        let below = project.disk.files_below(folder)?;
        paths.extend(below.iter().map(|file| path::join(folder, file)));
    }
    paths.retain(|file| path::below(tests_folder, file).is_none() && !file.contains("/."));
    // Any other file that the workflows were compiled from, such as an answer's schema.
    project.compile(&project.own_workflows().map_err(|finding| finding.message)?);
    paths.extend(project.disk.sources());
    let mut files = Files::new();
    for file in paths.into_iter().filter(|file| path::below(tests_folder, file).is_none()) {
        if let Some(source) = project.disk.source(&file)? {
            files.insert(file, Some(source.text));
        }
    }
    Ok(files)
}

impl Ground {
    /// `home` is the root of the project that is being tested, and `set_up` is from [`set_up_of`].
    pub fn prepare(case: &Case, home: &Path, set_up: &Files) -> Result<Self, String> {
        if let Some(committed) = &case.committed {
            let scratch =
                TempDir::new().map_err(|cause| format!("cannot make a folder: {cause}"))?;
            let root = dunce::canonicalize(scratch.path()).map_err(|cause| cause.to_string())?;
            save(&root, set_up)?;
            save(&root, committed)?;
            git::scratch::commit_all(&root)?;
            save(&root, &case.files)?;
            return Ok(Self { root, overlay: Files::new(), _scratch: Some(scratch) });
        }
        let Some(written) = &case.project else {
            return Ok(Self { root: home.to_owned(), overlay: case.files.clone(), _scratch: None });
        };
        let beside = home.join(path::split(&case.source.path).0);
        let folders = [home, &beside].map(|base| dunce::canonicalize(base.join(written)));
        let root = folders.into_iter().flatten().find(|folder| folder.is_dir()).ok_or_else(|| {
            format!("`project` names `{written}`, and there is no such folder in the project's root or beside the test")
        })?;
        // The folder's own config wins, and the workflows are those under test.
        let has_config = root.join(FILE_NAME).exists();
        let set_up =
            set_up.clone().into_iter().filter(|(file, _)| file != FILE_NAME || !has_config);
        Ok(Self { root, overlay: set_up.chain(case.files.clone()).collect(), _scratch: None })
    }
}

fn save(root: &Path, files: &Files) -> Result<(), String> {
    for (written, text) in files {
        let inside = path::normalize(written)?;
        if inside.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(format!("`{written}` is git's own, and a case may not set it"));
        }
        let file = root.join(&inside);
        let saved = match text {
            Some(text) => fs::create_dir_all(root.join(path::split(&inside).0))
                .and_then(|()| fs::write(file, text)),
            None if file.exists() => fs::remove_file(file),
            None => Ok(()),
        };
        saved.map_err(|cause| format!("cannot write `{written}`: {cause}"))?;
    }
    Ok(())
}
