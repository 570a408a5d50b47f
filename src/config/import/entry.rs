//! Converts one MCP server entry of another program's config file to a [`Server`]. Unknown keys are
//! ignored, unless they look like restrictions.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::restrictions;
use crate::config::permissions::is_default_launcher;
use crate::config::server::{CallbackHost, Imported, OAuth};
use crate::config::{FILE_NAME, Server, substitute};

/// `listing` is the whole content of `file`, which may restrict the server outside its `entry`.
pub fn read(name: &str, entry: &Value, listing: &Value, file: &str, root: &Path) -> Server {
    let mut imported = Imported { file: file.to_owned(), ..Default::default() };
    let server = restrictions::read(name, entry, listing).and_then(|tool_lists| {
        imported.tool_lists = tool_lists;
        Reader { root }.server(entry, &mut imported)
    });
    let server = server.unwrap_or_else(|obstacle| {
        imported.obstacle = Some(obstacle);
        Server::default()
    });
    Server { imported: Some(imported), ..server }
}

struct Reader<'a> {
    root: &'a Path,
}

impl Reader<'_> {
    fn server(&self, entry: &Value, imported: &mut Imported) -> Result<Server, String> {
        let kind = entry["type"].as_str().or(entry["transport"].as_str()).unwrap_or_default();
        let url = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| entry.get(key));
        let is_remote = match kind.to_lowercase().replace(['-', '_'], "").as_str() {
            "" => entry["command"].is_null() && url.is_some(),
            "stdio" | "local" => false,
            "http" | "streamablehttp" | "remote" => true,
            _ => {
                return Err(format!(
                    "its transport is `{kind}`, and specloom speaks stdio and streamable HTTP; \
                     if it has an address for that, give it as `url` under `servers` in {FILE_NAME}"
                ));
            }
        };
        if is_remote && !entry["headersHelper"].is_null() {
            return Err(format!(
                "its headers come from a `headersHelper`, which specloom does not run; define the server \
                 under `servers` in {FILE_NAME}, with `headers` that take their values from `${{NAME}}`"
            ));
        }
        if is_remote {
            return Ok(Server {
                url: Some(self.text(url.unwrap_or(&Value::Null))?.ok_or("it has no `url`")?),
                headers: self.map(&entry["headers"])?,
                oauth: Some(self.oauth(entry)?),
                ..Default::default()
            });
        }
        let mut words = self.list(&entry["command"])?;
        // Cursor takes a whole command line here.
        if let [line] = &words[..]
            && entry["args"].is_null()
            && line.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\']))
        {
            words = line.split_whitespace().map(str::to_owned).collect();
        }
        words.extend(self.list(&entry["args"])?);
        // Editors on Windows need `cmd /c npx`. specloom finds `npx` itself, and runs no shell.
        if let [shell, flag, program, ..] = &words[..]
            && regex!(r"(?i)^cmd(\.exe)? /c$").is_match(&format!("{shell} {flag}"))
            && is_default_launcher(program)
        {
            words.drain(..2);
        }
        let (command, args) = match words.split_first() {
            Some(split) if !entry["command"].is_null() => split,
            _ => return Err("it has no `command` or `url`".into()),
        };
        imported.env_file = self.text(&entry["envFile"])?;
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            if value.is_null() {
                imported.unset_variables.push(name.clone());
            }
        }
        // Make the command relative to the root, so that one `permissions.launchers` entry fits
        // every clone.
        let in_project = Path::new(command).strip_prefix(self.root);
        Ok(Server {
            command: Some(in_project.map_or(command.clone(), |path| {
                format!("./{}", path.display()).replace(std::path::MAIN_SEPARATOR, "/")
            })),
            args: args.to_vec(),
            cwd: self.text(&entry["cwd"])?,
            env: self.map(&entry["env"])?,
            env_keys: self.list(&entry["env_keys"])?,
            ..Default::default()
        })
    }

    /// Claude Code keeps these under `oauth`, and Cursor under `auth`.
    fn oauth(&self, entry: &Value) -> Result<OAuth, String> {
        let either = |claude: &str, cursor: &str| {
            entry["oauth"].get(claude).unwrap_or(&entry["auth"][cursor])
        };
        let port = entry["oauth"]["callbackPort"].as_u64().and_then(|port| port.try_into().ok());
        Ok(OAuth {
            client_id: self.text(either("clientId", "CLIENT_ID"))?,
            client_secret: self.text(either("clientSecret", "CLIENT_SECRET"))?,
            scopes: self.list(either("scopes", "scopes"))?,
            port,
            // Claude Code's client is registered for this host.
            host: if port.is_some() { CallbackHost::Localhost } else { CallbackHost::Address },
            client_metadata_url: None,
        })
    }

    fn list(&self, value: &Value) -> Result<Vec<String>, String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().filter_map(|item| self.text(item).transpose()).collect()
    }

    fn map(&self, value: &Value) -> Result<IndexMap<String, String>, String> {
        if !value.is_null() && !value.is_object() {
            return Err("its `env` or `headers` is not a mapping of names to values".into());
        }
        let entries = value.as_object().into_iter().flatten();
        let entries = entries.filter_map(|(name, value)| {
            Some(self.text(value).transpose()?.map(|text| (name.clone(), text)))
        });
        entries.collect()
    }

    fn text(&self, value: &Value) -> Result<Option<String>, String> {
        match value {
            Value::Null => Ok(None),
            Value::String(text) => substitute(text, |inside| self.variable(inside)).map(Some),
            Value::Number(_) | Value::Bool(_) => Ok(Some(value.to_string())),
            _ => Err("it has a list or a mapping where text belongs".into()),
        }
    }

    /// Expands an editor's `${...}` variable. Environment variables are left as they are, and are
    /// expanded when the server is needed.
    fn variable(&self, inside: &str) -> Result<String, String> {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        Ok(match inside.split(":-").next().unwrap_or_default() {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                self.root.to_string_lossy().into()
            }
            "workspaceFolderBasename" => {
                self.root.file_name().unwrap_or_default().to_string_lossy().into()
            }
            "userHome" => std::env::home_dir().unwrap_or_default().to_string_lossy().into(),
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            name if name.contains(':') => {
                return Err(format!(
                    "only an editor can fill in `${{{inside}}}`; write `${{env:NAME}}` in its place, \
                     or define the server under `servers` in {FILE_NAME}"
                ));
            }
            _ => format!("${{{inside}}}"),
        })
    }
}
