//! The `permissions` settings: the files, programs, hosts and variables that tools and templates
//! may use.

use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use super::FILE_NAME;
use crate::text::Problem;
use crate::text::format::shorten;
use crate::text::glob::name_matches;
use crate::text::yaml::Node;

const DEFAULT_LAUNCHERS: [&str; 5] = ["npx", "node", "python", "python3", "uvx"];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Folders and globs that may be read although git ignores them or they look like secrets.
    pub read: Vec<String>,
    /// Folders and globs that may be written, beyond openspec/, specs/, .adr/, doc/ and docs/.
    pub write: Vec<String>,
    /// Programs that may start an MCP server, beyond npx, node, python, python3 and uvx.
    pub launchers: Vec<String>,
    /// What `shell.run` may run: a program, or the words that a command starts with, as in `cargo test`.
    commands: Vec<String>,
    /// Where `http.request` may send, as HOST or HOST:PORT, with `*` as a wildcard.
    hosts: Vec<String>,
    /// Environment variables that templates may use as `env.NAME`.
    pub env: Vec<String>,
}

pub(super) fn is_default_launcher(command: &str) -> bool {
    // A config written on Windows may have the file's ending.
    let bare = [".cmd", ".exe"].iter().find_map(|ending| command.strip_suffix(ending));
    DEFAULT_LAUNCHERS.contains(&bare.unwrap_or(command))
}

impl Permissions {
    pub fn may_launch(&self, command: &str) -> bool {
        is_default_launcher(command)
            || self.launchers.iter().any(|pattern| name_matches(pattern, command))
    }

    /// Checks a command against `permissions.commands`. A `None` word is not known until run time,
    /// and matches any pattern.
    pub fn check_command(&self, words: &[Option<&str>]) -> Result<(), String> {
        let starts_with = |entry: &String| {
            let patterns: Vec<&str> = entry.split_whitespace().collect();
            (1..=words.len()).contains(&patterns.len())
                && patterns
                    .iter()
                    .zip(words)
                    .all(|(pattern, word)| word.is_none_or(|word| word_matches(pattern, word)))
        };
        if matches!(words.first(), Some(None)) || self.commands.iter().any(starts_with) {
            return Ok(());
        }
        let known: Vec<&str> = words.iter().map_while(|word| *word).collect();
        Err(match known[..] {
            [] | ["", ..] => "`command` needs a program".into(),
            [line] if line.contains(' ') => {
                "`command` is a list of words, such as `[cargo, test]`; no shell splits it".into()
            }
            _ => format!(
                "`{}` may not be run; add it, or its first words, to `permissions.commands` in {FILE_NAME}",
                shorten(&known.join(" "), 100)
            ),
        })
    }

    /// Checks a URL against `permissions.hosts`. An entry with no port allows only the scheme's
    /// default port.
    pub fn check_host(&self, url: &Url) -> Result<(), String> {
        let (Some(host), "http" | "https") = (url.host_str(), url.scheme()) else {
            return Err("a URL must start with http:// or https://".into());
        };
        let port = url.port_or_known_default().unwrap_or_default().to_string();
        let allows = |entry: &String| {
            let entry = entry.to_lowercase();
            match entry.rsplit_once(':') {
                // The colons of a bracketed IPv6 address do not start a port.
                Some((hosts, ports)) if !entry.ends_with(']') => {
                    name_matches(hosts, host) && name_matches(ports, &port)
                }
                _ => name_matches(&entry, host) && url.port().is_none(),
            }
        };
        if self.hosts.iter().any(allows) {
            return Ok(());
        }
        let named = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        Err(format!("`{named}` may not be reached; add it to `permissions.hosts` in {FILE_NAME}"))
    }

    pub(super) fn check(&self, root: &Node, problems: &mut Vec<Problem>) {
        for host in self.hosts.iter().filter(|host| host.contains('/')) {
            let span = root.span_at(&["permissions", "hosts"]);
            let problem = Problem::new("wrong-value", span, format!("`{host}` is not a host"));
            problems.push(problem.hint("write HOST or HOST:PORT, such as `api.example.com`"));
        }
    }
}

/// Matches one word of a command. `scripts/*` must not match `scripts/../../bin/sh`.
fn word_matches(pattern: &str, word: &str) -> bool {
    let climbs = word.split(std::path::is_separator).any(|segment| segment == "..");
    pattern == word || pattern == "*" || (!climbs && name_matches(pattern, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_must_start_with_an_entry() {
        let commands = ["cargo test", "make", "scripts/*", ""].map(str::to_owned).into();
        let permissions = Permissions { commands, ..Default::default() };
        let may = |line: &str| {
            permissions.check_command(&line.split(' ').map(Some).collect::<Vec<_>>()).is_ok()
        };
        assert_eq!(["cargo test", "cargo test -q", "make all", "scripts/a"].map(may), [true; 4]);
        assert_eq!(["cargo", "cargo run", "./make", "scripts/../a"].map(may), [false; 4]);
        assert!(permissions.check_command(&[Some("cargo"), None]).is_ok());
    }

    #[test]
    fn a_host_is_judged_with_its_port() {
        let hosts = ["A.test", "*.b.test", "localhost:*", "[::1]"].map(str::to_owned).into();
        let permissions = Permissions { hosts, ..Default::default() };
        let may = |url: &str| permissions.check_host(&url.parse().unwrap()).is_ok();
        let allowed =
            ["https://a.test:443", "http://x.b.test", "http://localhost:9", "http://[::1]"];
        assert_eq!(allowed.map(may), [true; 4]);
        let refused = ["http://a.test:81", "http://b.test", "http://a.test@c.test", "ftp://a.test"];
        assert_eq!(refused.map(may), [false; 4]);
    }
}
