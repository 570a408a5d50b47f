//! Expands the variables in a server's settings, giving a program to start or a URL to connect to.

use std::path::Path;

use reqwest::Url;
use reqwest::header::HeaderMap;

use super::env_file;
use super::remote::Remote;
use crate::config::{self, Config, FILE_NAME, OAuth, Server, unset};
use crate::redact::{credentials, is_secret_name};
use crate::tools::process::Program;
use crate::tools::web;

/// All that is needed to connect to one server.
pub struct Launch {
    pub endpoint: Endpoint,
    /// The secrets that the server is given, to be masked in its output.
    pub secrets: Vec<String>,
}

pub enum Endpoint {
    Program(Program),
    Remote(Remote),
}

/// Refuses a server whose settings can never work. Missing environment variables are reported
/// later, when the server is started.
pub fn check_usable(server: &Server, config: &Config) -> Result<(), String> {
    if let Some(imported) = &server.imported
        && let Some(obstacle) = &imported.obstacle
    {
        return Err(format!("it is imported from `{}`, but {obstacle}", imported.file));
    }
    let command = server.command.as_ref().and_then(|command| Filler::default().fill(command).ok());
    let Some(command) = command.filter(|command| !config.permissions.may_launch(command)) else {
        return Ok(());
    };
    Err(match command.split_once(' ') {
        Some((program, _)) if config.permissions.may_launch(program) => {
            format!("`command` is only the program, `{program}`; the rest goes under `args`")
        }
        _ => format!(
            "`{command}` may not start a server; add it to `permissions.launchers` in {FILE_NAME}"
        ),
    })
}

/// Whether the server is imported and cannot run here, for lack of a transport, a permission or a
/// variable.
pub fn is_unfit_import(server: &Server, config: &Config) -> bool {
    let mut filler = Filler::default();
    let texts = server.command.iter().chain(&server.args).chain(&server.url);
    let mut texts = texts.chain(server.env.values()).chain(server.headers.values());
    server.imported.is_some()
        && (check_usable(server, config).is_err()
            || texts.any(|text| filler.fill(text).is_err())
            || server.env_keys.iter().any(|name| config::variable(name).is_none()))
}

impl Launch {
    pub fn new(name: &str, config: &Config, root: &Path) -> Result<Self, String> {
        let server = &config.servers[name];
        check_usable(server, config)?;
        let mut filler = Filler::default();
        let endpoint = match &server.url {
            Some(url) => Endpoint::Remote(filler.remote(name, url, server)?),
            None => Endpoint::Program(filler.program(server, config, root)?),
        };
        Ok(Self { endpoint, secrets: filler.secrets })
    }
}

/// Expands variables, and collects the secret values among them.
#[derive(Default)]
struct Filler {
    secrets: Vec<String>,
}

impl Filler {
    fn program(
        &mut self,
        server: &Server,
        config: &Config,
        root: &Path,
    ) -> Result<Program, String> {
        let command = self.fill(server.command.as_deref().unwrap_or_default())?;
        let arguments = server.args.iter().map(|argument| self.fill(argument));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        self.secrets.extend(credentials::in_words(&arguments));
        let mut program = Program::new(&command, arguments, config, root);
        if let Some(cwd) = &server.cwd {
            program.folder = root.join(self.fill(cwd)?);
        }
        if let Some(imported) = &server.imported {
            if let Some(file) = &imported.env_file {
                program.variables = env_file::read(&root.join(self.fill(file)?))?;
            }
            program.variables.retain(|(name, _)| !imported.unset_variables.contains(name));
            program.withheld.extend(imported.unset_variables.iter().cloned());
        }
        for name in &server.env_keys {
            let value = config::variable(name).ok_or_else(|| unset(name))?;
            self.secrets.push(value.clone());
            program.variables.push((name.clone(), value));
        }
        for (name, value) in &server.env {
            program.variables.push((name.clone(), self.fill(value)?));
        }
        let secret = program.variables.iter().filter(|(name, _)| is_secret_name(name));
        self.secrets.extend(secret.map(|(_, value)| value.clone()));
        let values = program.variables.iter().map(|(_, value)| std::slice::from_ref(value));
        self.secrets
            .extend(values.flat_map(credentials::in_words).chain(credentials::in_environment()));
        Ok(program)
    }

    fn remote(&mut self, name: &str, url: &str, server: &Server) -> Result<Remote, String> {
        let url = self.fill(url)?.parse::<Url>().ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("its `url` is not an http:// or https:// address")?;
        let query = url.query_pairs().filter(|(name, _)| is_secret_name(name));
        self.secrets.extend(query.map(|(_, value)| value.into_owned()));
        let mut oauth: OAuth = server.oauth.clone().unwrap_or_default();
        for text in oauth.client_id.iter_mut().chain(&mut oauth.client_secret) {
            *text = self.fill(text)?;
        }
        self.secrets.extend(oauth.client_secret.clone());
        Ok(Remote { name: name.to_owned(), url, headers: self.headers(server)?, oauth })
    }

    fn headers(&mut self, server: &Server) -> Result<HeaderMap, String> {
        let mut headers = server.headers.clone();
        for (name, value) in &mut headers {
            *value = self.fill(value)?;
            if is_secret_name(name) {
                // The credential is the last word, after any scheme such as `Bearer`.
                self.secrets.extend(value.rsplit(' ').next().map(str::to_owned));
            }
        }
        web::headers(&headers)
    }

    fn fill(&mut self, text: &str) -> Result<String, String> {
        config::expand(text, |name, value| {
            if is_secret_name(name) {
                self.secrets.push(value.to_owned());
            }
        })
    }
}
