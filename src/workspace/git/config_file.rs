//! The syntax of git's configuration. What is malformed is passed over here, since git itself
//! reports it to whatever goes on to need git.

use std::iter::Peekable;
use std::str::Chars;

use crate::config::variable;

#[derive(Debug, PartialEq)]
pub struct Entry {
    /// `section.name` or `section.subsection.name`, in lower case but for the subsection.
    pub key: String,
    pub value: String,
}

pub fn parse(text: &str) -> Vec<Entry> {
    let text = text.replace("\r\n", "\n");
    let mut chars = text.chars().peekable();
    let (mut section, mut entries) = (String::new(), Vec::new());
    while let Some(first) = chars.next() {
        match first {
            '#' | ';' => skip_line(&mut chars),
            '[' => section = section_name(&mut chars),
            _ if first.is_ascii_alphabetic() => {
                let mut name = String::from(first);
                while let Some(c) = chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '-') {
                    name.push(c);
                }
                while chars.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                // A name alone means true.
                let value = if chars.next_if_eq(&'=').is_some() {
                    value(&mut chars)
                } else {
                    "true".into()
                };
                entries.push(Entry { key: format!("{section}.{}", name.to_lowercase()), value });
            }
            _ => {}
        }
    }
    entries
}

fn skip_line(chars: &mut Peekable<Chars>) {
    while chars.next().is_some_and(|c| c != '\n') {}
}

/// Reads `section]` or `section "subsection"]`.
fn section_name(chars: &mut Peekable<Chars>) -> String {
    let mut name = String::new();
    let mut is_quoted = false;
    while let Some(c) = chars.next() {
        match (c, is_quoted) {
            ('\n', _) | (']', false) => break,
            ('"', false) => {
                name.push('.');
                is_quoted = true;
            }
            ('"', true) => is_quoted = false,
            ('\\', true) => name.extend(chars.next()),
            (_, true) => name.push(c),
            (' ' | '\t', false) => {}
            (_, false) => name.push(c.to_ascii_lowercase()),
        }
    }
    name
}

fn value(chars: &mut Peekable<Chars>) -> String {
    let mut value = String::new();
    // Spaces outside quotes count only if more of the value follows them.
    let mut kept_bytes = 0;
    let mut is_quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\n' => break,
            '#' | ';' if !is_quoted => {
                skip_line(chars);
                break;
            }
            ' ' | '\t' if !is_quoted => {
                if !value.is_empty() {
                    value.push(c);
                }
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => match chars.next() {
                Some('\n') | None => {}
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(escaped) => value.push(escaped),
            },
            _ => value.push(c),
        }
        kept_bytes = value.len();
    }
    value.truncate(kept_bytes);
    value
}

/// The settings in `GIT_CONFIG_KEY_n` and `GIT_CONFIG_VALUE_n`, and those that `git -c` passes to hooks.
pub fn from_environment() -> Vec<Entry> {
    let count = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    let numbered = (0..count).map_while(|number: usize| {
        let key = variable(&format!("GIT_CONFIG_KEY_{number}"))?.to_lowercase();
        Some(Entry {
            key,
            value: variable(&format!("GIT_CONFIG_VALUE_{number}")).unwrap_or_default(),
        })
    });
    numbered.chain(parameters(&variable("GIT_CONFIG_PARAMETERS").unwrap_or_default())).collect()
}

/// Reads `'key'='value' 'key'=`, quoted as for a shell. The second form means true.
fn parameters(text: &str) -> Vec<Entry> {
    let words = text.split("' '").flat_map(|word| word.split_inclusive("'= "));
    let entries = words.filter_map(|word| {
        let (key, value) = word.trim().trim_start_matches('\'').split_once("'=")?;
        let value = match value.strip_prefix('\'') {
            Some(quoted) => quoted.trim_end_matches('\'').replace("'\\''", "'"),
            None => "true".to_owned(),
        };
        Some(Entry { key: key.to_lowercase(), value })
    });
    entries.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(entries: Vec<Entry>) -> Vec<String> {
        entries.into_iter().map(|entry| format!("{}={}", entry.key, entry.value)).collect()
    }

    #[test]
    fn a_file_is_read_as_git_lists_it() {
        let text = "# a = b\r\n[Core] ignoreCase\n\texcludesFile =  \"a #b \"c\\\n d  ; why\n\
                    [includeIf \"gitdir:~/A\\\"]/\"]\npath=x\\\\y\n[a.B]\nc =\n";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let mut git = std::process::Command::new("git");
        let listed = git.args(["config", "--list", "--file"]).arg(file.path()).output().unwrap();
        let listed = String::from_utf8(listed.stdout).unwrap().replace("case\n", "case=true\n");
        assert_eq!(pairs(parse(text)), listed.lines().collect::<Vec<_>>());
    }

    #[test]
    fn a_hook_is_given_the_settings_of_the_command_line() {
        let found = parameters("'user.name'='it'\\''s' 'core.ignoreCase'= 'a.b'='c d'");
        assert_eq!(pairs(found), ["user.name=it's", "core.ignorecase=true", "a.b=c d"]);
    }
}
