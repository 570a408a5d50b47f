//! A provider's key, from a variable or from a command that prints one.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use crate::config::{self, Provider};
use crate::storage::lock;
use crate::text::format::shorten;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Credentials {
    variable: Option<String>,
    command: Vec<String>,
    root: PathBuf,
    /// Every key so far, the current one last. The earlier ones are kept to be masked.
    keys: Mutex<Vec<String>>,
    /// Held while the command runs. It keeps the command's failure, so that one run asks only once.
    renewal: tokio::sync::Mutex<Result<(), String>>,
}

impl Credentials {
    pub fn new(provider: &Provider, root: &Path) -> Self {
        let key = provider.api_key_env.as_deref().and_then(config::variable);
        Self {
            variable: provider.api_key_env.clone(),
            command: provider.key_command(),
            root: root.to_owned(),
            keys: Mutex::new(Vec::from_iter(key.map(|key| key.trim().to_owned()))),
            renewal: Ok(()).into(),
        }
    }

    pub fn current(&self) -> Option<String> {
        lock(&self.keys).last().cloned()
    }

    pub fn all(&self) -> Vec<String> {
        lock(&self.keys).clone()
    }

    pub fn can_renew(&self) -> bool {
        !self.command.is_empty()
    }

    /// Fails if the variable of the provider `name` holds no key. It runs no command.
    pub fn check(&self, name: &str) -> Result<(), String> {
        match (&self.variable, self.current().as_deref()) {
            (Some(variable), None | Some("")) => Err(format!(
                "provider `{name}` needs its key in the environment variable {variable}"
            )),
            (Some(variable), Some(key)) if key.contains(char::is_control) => {
                Err(format!("{variable} must hold the key of provider `{name}` on one line"))
            }
            _ => Ok(()),
        }
    }

    /// Runs the command, if there is one and no other request has replaced the key `stale` meanwhile.
    pub async fn renew(&self, stale: Option<&str>) -> Result<(), String> {
        let Some((program, arguments)) = self.command.split_first() else { return Ok(()) };
        let mut renewal = self.renewal.lock().await;
        if renewal.is_ok() && self.current().as_deref() == stale {
            match self.run(program, arguments).await {
                Ok(key) => lock(&self.keys).push(key),
                Err(why) => *renewal = Err(format!("its `api_key_command`, `{program}`, {why}")),
            }
        }
        renewal.clone()
    }

    /// What to do about a key that was refused.
    pub fn remedy(&self) -> String {
        match &self.variable {
            Some(variable) => format!("check the key in {variable}"),
            None if self.can_renew() => "check the key that `api_key_command` prints".into(),
            None => "name the variable that holds its key in `api_key_env`".into(),
        }
    }

    async fn run(&self, program: &str, arguments: &[String]) -> Result<String, String> {
        let mut command = Command::new(crate::system::program_path(program, &self.root));
        command.args(arguments).current_dir(&self.root).stdin(Stdio::null()).kill_on_drop(true);
        let output = timeout(COMMAND_TIMEOUT, command.output()).await;
        let output = output.map_err(|_| "did not end within a minute")?;
        let output = output.map_err(|cause| format!("cannot be run: {cause}"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("failed ({}): {}", output.status, shorten(said.trim(), 500)));
        }
        match String::from_utf8_lossy(&output.stdout).trim() {
            "" => Err("printed nothing".into()),
            key if key.contains(char::is_control) => {
                Err("must print the key alone, on one line".into())
            }
            key => Ok(key.to_owned()),
        }
    }
}
