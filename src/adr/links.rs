//! Markdown links, and the project paths that they lead to.

use regex::{Captures, Regex};

use crate::workspace::path;

/// `[text](target "title")`. The target may be in `<>`, or hold balanced brackets.
pub fn inline() -> &'static Regex {
    regex!(
        r#"\[(?<text>[^\[\]]*)\]\(\s*(?<target><[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*)(?:\s+["'][^\n)]*["'])?\s*\)"#
    )
}

/// `[label]: target`.
pub fn definition() -> &'static Regex {
    regex!(r#"(?m)^ {0,3}\[(?<text>[^\^\[\]][^\[\]]*)\]: *(?<target>\S+)(?: +["'(].*)? *$"#)
}

/// The inline links, and then the definitions.
pub fn all(prose: &str) -> impl Iterator<Item = Captures<'_>> {
    inline().captures_iter(prose).chain(definition().captures_iter(prose))
}

/// `text` with each link as a reader sees it.
pub fn as_text(text: &str) -> String {
    inline().replace_all(text, "$text").into_owned()
}

pub fn without_links(text: &str) -> String {
    inline().replace_all(text, "").into_owned()
}

/// `prose` with its code spans blanked, so that offsets are the same.
pub fn without_code(prose: &str) -> String {
    let code = regex!(r"``[^\n]*?``|`[^`\n]*(?:\n[^`\n]+)?`");
    code.replace_all(prose, |found: &Captures| " ".repeat(found[0].len())).into_owned()
}

pub fn is_external(target: &str) -> bool {
    regex!("^<?(?:[A-Za-z][A-Za-z0-9+.-]*:|//)").is_match(target)
}

/// The file part of a target, with its escapes undone.
pub fn file_of(target: &str) -> String {
    let target = target.trim_matches(['<', '>']).split(['#', '?']).next().unwrap_or_default();
    let mut bytes = Vec::new();
    let mut at = 0;
    while let Some(&byte) = target.as_bytes().get(at) {
        let code = if byte == b'%' { target.get(at + 1..at + 3) } else { None };
        let escaped = code.and_then(|code| u8::from_str_radix(code, 16).ok());
        bytes.push(escaped.unwrap_or(byte));
        at += if escaped.is_some() { 3 } else { 1 };
    }
    String::from_utf8_lossy(&bytes).replace("\\_", "_")
}

/// The project path that a link in the file `from` leads to, if it stays in the project.
pub fn resolve(from: &str, target: &str) -> Option<String> {
    let file = file_of(target);
    if is_external(target) || file.is_empty() {
        return None;
    }
    let joined = match file.strip_prefix('/') {
        Some(from_root) => from_root.to_owned(),
        None => path::join(path::split(from).0, &file),
    };
    path::normalize(&joined).ok()
}

/// The target for a link in the file `from` to the file `to`.
pub fn relative(from: &str, to: &str) -> String {
    let mut target = String::new();
    for c in path::relative(from, to).chars() {
        if " %()#?|:\"'<>[]".contains(c) {
            target.push_str(&format!("%{:02X}", u32::from(c)));
        } else {
            target.push(c);
        }
    }
    target
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_link_leads_back_to_its_file() {
        for to in ["a/b/2.md", "a/c/2 (é) #1.md", "2.md", "a/b/c/100%.md"] {
            assert_eq!(resolve("a/b/1.md", &relative("a/b/1.md", to)).as_deref(), Some(to));
        }
        for target in ["https://x.test/a.md", "#top", "../../../up.md"] {
            assert_eq!(resolve("a/b/1.md", target), None, "{target}");
        }
    }
}
