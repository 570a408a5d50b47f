//! Patterns for paths and for tool names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// Path patterns relative to the project root. `*` stays within a folder and `**` crosses them.
#[derive(Debug, Default, Clone)]
pub struct Globs {
    set: GlobSet,
    extents: Vec<Extent>,
    patterns: Vec<String>,
}

/// Where a pattern's matches can lie, so that a directory walk can skip other folders.
#[derive(Debug, Clone)]
struct Extent {
    /// The leading folders that hold no wildcard.
    base: Vec<String>,
    /// How many path segments a match has, if that is bounded.
    depth: Option<usize>,
}

impl Globs {
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        let (mut extents, mut all) = (Vec::new(), Vec::new());
        for written in patterns {
            let written = written.as_ref();
            let mut pattern = written.trim_start_matches("./").to_owned();
            if pattern.starts_with('/') || pattern.split('/').any(|segment| segment == "..") {
                return Err(format!("`{written}` leaves the project; write it from the root down"));
            }
            if pattern.starts_with('!') {
                return Err(format!("`{written}` is negated, which globs here cannot be"));
            }
            if pattern.ends_with('/') {
                pattern.push_str("**");
            }
            let glob =
                GlobBuilder::new(&pattern).literal_separator(true).backslash_escape(true).build();
            set.add(glob.map_err(|error| format!("`{written}`: {}", error.kind()))?);
            let segments = pattern.split('/');
            let literal = segments.clone().take_while(|segment| !segment.contains(SPECIAL));
            extents.push(Extent {
                base: literal.map(str::to_owned).collect(),
                depth: (!pattern.contains("**")).then(|| segments.count()),
            });
            all.push(pattern);
        }
        Ok(Self { set: set.build().map_err(|error| error.to_string())?, extents, patterns: all })
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Like [`Globs::new`], but a pattern that matches a folder covers all that is in it.
    pub fn trees<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, String> {
        Self::new(patterns.into_iter().flat_map(|pattern| match pattern.as_ref() {
            "." | "./" => vec!["**".to_owned()],
            tree if tree.ends_with('/') || tree.ends_with("**") => vec![tree.to_owned()],
            either => vec![either.to_owned(), format!("{either}/**")],
        }))
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.extents.is_empty() && self.set.is_match(path)
    }

    /// The patterns that hold no wildcard, as paths.
    pub fn plain_paths(&self) -> impl Iterator<Item = String> {
        let plain = self.extents.iter().filter(|extent| extent.depth == Some(extent.base.len()));
        plain.map(|extent| extent.base.join("/"))
    }

    /// For each pattern, the path below which all its matches lie; empty for the root.
    pub fn bases(&self) -> impl Iterator<Item = String> {
        self.extents.iter().map(|extent| extent.base.join("/"))
    }

    /// Whether a pattern starts with `folder` written literally, with no wildcard.
    pub fn names_folder(&self, folder: &str) -> bool {
        let segments: Vec<&str> = folder.split('/').collect();
        self.may_match_below(folder)
            && self
                .extents
                .iter()
                .any(|extent| extent.base.iter().take(segments.len()).eq(&segments))
    }

    pub fn may_match_below(&self, folder: &str) -> bool {
        self.extents.iter().any(|extent| {
            extent.base.iter().zip(folder.split('/')).all(|(wanted, found)| wanted == found)
                && extent.depth.is_none_or(|depth| folder.split('/').count() < depth)
        })
    }
}

/// The glob that matches only `path`.
pub fn literal(path: &str) -> String {
    let start = if path.starts_with('!') { "\\" } else { "" };
    format!("{start}{}", globset::escape(path))
}

/// Whether `name` fits `pattern`, in which `*` is any run of characters.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_in_its_folder() {
        let globs = Globs::new(["./docs/*.md"]).unwrap();
        assert!(globs.matches("docs/a.md"));
        assert!(!globs.matches("docs/adr/a.md"));
        assert!(globs.may_match_below("docs"));
        assert!(!globs.may_match_below("docs/adr"));
        assert!(!globs.may_match_below("src"));
    }

    #[test]
    fn a_tree_covers_what_is_in_it() {
        let globs = Globs::trees(["build"]).unwrap();
        assert!(globs.matches("build") && globs.matches("build/a/b"));
        assert!(!globs.matches("builder"));
    }

    #[test]
    fn names_match_by_star_alone() {
        assert!(name_matches("*", "fs.read_file"));
        assert!(name_matches("fs.*_file", "fs.read_file"));
        assert!(name_matches("*.get_*", "github.get_issue"));
        assert!(!name_matches("fs.read", "fs.read_file"));
        assert!(!name_matches("ab*ba", "aba"));
    }
}
