//! The lines of one ignore file, as gitignore(5) describes them.

use super::Wildmatch;
use crate::workspace::path;

pub struct IgnoreFile(Vec<Pattern>);

struct Pattern {
    glob: Wildmatch,
    is_negated: bool,
    is_for_folders: bool,
    /// A pattern with no slash is compared with a path's last name, at any depth.
    is_for_names: bool,
}

impl IgnoreFile {
    pub fn parse(bytes: &[u8], ignore_case: bool) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
        Self(lines.filter_map(|line| Pattern::parse(line, ignore_case)).collect())
    }

    /// Whether the last line that matches `path` ignores it. `path` starts from the file's folder.
    pub fn verdict(&self, path: &str, is_folder: &dyn Fn() -> bool) -> Option<bool> {
        let name = path::split(path).1;
        let last = self.0.iter().rfind(|pattern| {
            pattern.glob.matches(if pattern.is_for_names { name } else { path })
                && (!pattern.is_for_folders || is_folder())
        });
        last.map(|pattern| !pattern.is_negated)
    }
}

impl Pattern {
    fn parse(line: &[u8], ignore_case: bool) -> Option<Self> {
        let line = without_trailing_spaces(line.strip_suffix(b"\r").unwrap_or(line));
        let is_negated = line.starts_with(b"!");
        let line = &line[usize::from(is_negated)..];
        let is_for_folders = line.ends_with(b"/");
        let line = &line[..line.len() - usize::from(is_for_folders)];
        if line.is_empty() {
            return None;
        }
        let glob = Wildmatch::new(line.strip_prefix(b"/").unwrap_or(line), ignore_case)?;
        Some(Self { glob, is_negated, is_for_folders, is_for_names: !line.contains(&b'/') })
    }
}

/// A space after a backslash stays.
fn without_trailing_spaces(line: &[u8]) -> &[u8] {
    let mut end = 0;
    let mut is_escaped = false;
    for (offset, byte) in line.iter().enumerate() {
        if *byte != b' ' || is_escaped {
            end = offset + 1;
        }
        is_escaped = *byte == b'\\' && !is_escaped;
    }
    &line[..end]
}
