//! How a server's process is started: the program, its arguments and what it may inherit.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::config::{self, Config, FILE_NAME, Server};

/// Git sets these for its hooks. In a child they would point its own git at our index.
const GIT_HOOK_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

pub struct Launch {
    pub program: String,
    arguments: Vec<String>,
    withheld: Vec<String>,
    variables: Vec<(String, String)>,
    folder: PathBuf,
    /// Values from our environment that the server was given, to be masked in what it says.
    pub secrets: Vec<String>,
}

pub fn check_launcher(server: &Server, config: &Config) -> Result<(), String> {
    if config.permissions.may_launch(&server.command) {
        return Ok(());
    }
    let command = &server.command;
    Err(match command.split_once(' ') {
        Some((program, _)) if config.permissions.may_launch(program) => {
            format!("`command` is only the program, `{program}`; the rest goes under `args`")
        }
        _ => format!(
            "`{command}` may not start a server; add it to `permissions.launchers` in {FILE_NAME}"
        ),
    })
}

impl Launch {
    pub fn new(server: &Server, config: &Config, root: &Path) -> Result<Self, String> {
        check_launcher(server, config)?;
        let mut secrets = Vec::new();
        let mut variables = Vec::new();
        for name in &server.env_keys {
            let value = config::variable(name).ok_or_else(|| unset(name))?;
            secrets.push(value.clone());
            variables.push((name.clone(), value));
        }
        for (name, value) in &server.env {
            variables.push((name.clone(), expand(value, &mut secrets)?));
        }
        let arguments = server.args.iter().map(|argument| expand(argument, &mut secrets));
        Ok(Self {
            program: server.command.clone(),
            arguments: arguments.collect::<Result<_, _>>()?,
            withheld: config.key_variables().chain(GIT_HOOK_VARIABLES).map(str::to_owned).collect(),
            variables,
            folder: root.to_owned(),
            secrets,
        })
    }

    pub fn command(&self) -> Command {
        // A program given by a path is found from the root, wherever specloom was started.
        let is_path = self.program.contains('/');
        let mut command = Command::new(if is_path {
            self.folder.join(&self.program)
        } else {
            (&self.program).into()
        });
        command.args(&self.arguments).current_dir(&self.folder);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned());
        command
    }
}

fn unset(name: &str) -> String {
    format!("it needs the environment variable {name}, which is not set")
}

/// Fills in `${NAME}` and `${NAME:-default}`.
fn expand(mut text: &str, secrets: &mut Vec<String>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
        let value = config::variable(name);
        if ["TOKEN", "KEY", "SECRET", "PASS", "AUTH"]
            .iter()
            .any(|word| name.to_uppercase().contains(word))
        {
            secrets.extend(value.clone());
        }
        expanded += before;
        expanded += value.as_deref().or(default).ok_or_else(|| unset(name))?;
        text = after;
    }
    Ok(expanded + text)
}
