//! The project paths that links lead to.

use crate::text::format::percent_decoded;
use crate::workspace::path;

pub fn is_external(target: &str) -> bool {
    regex!("^(?:[A-Za-z][A-Za-z0-9+.-]*:|//)").is_match(target)
}

/// The file part of a target, with its escapes undone.
pub fn file_of(target: &str) -> String {
    percent_decoded(target.split(['#', '?']).next().unwrap_or_default())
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
        if " %()#?|:\"'<>[]`".contains(c) {
            target.push_str(&format!("%{:02X}", u32::from(c)));
        } else {
            target.push(c);
        }
    }
    target
}

/// Like [`relative`], and starting with `./` if the target `model` does.
pub fn relative_like(model: &str, from: &str, to: &str) -> String {
    let target = relative(from, to);
    if model.starts_with("./") && !target.starts_with('.') { format!("./{target}") } else { target }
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
