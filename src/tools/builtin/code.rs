use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selecting::{check_glob, no_match, not_searched, select, too_large};
use super::{Builtin, Literal, WithFindings};
use crate::context::index::Selection;
use crate::context::symbols::{self, Kind, SOURCES, Symbol};
use crate::context::{LARGEST_FILE, text_of};
use crate::finding::{Finding, Level};
use crate::text::glob::{Globs, name_matches};
use crate::text::schema::OneOrMany;
use crate::tools::{Failure, ReadContext, ToolContext};

/// List or find definitions in Rust, Python, TypeScript, JavaScript and Go files, by path and line.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Symbols {
    /// Only those with this name. `*` is any run of characters.
    name: Option<String>,
    /// Only those of this kind.
    kind: Option<Kind>,
    /// One glob or a list of the files to look in. Leave it out for all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
}

#[derive(Serialize, JsonSchema)]
pub struct Definition {
    path: String,
    #[serde(flatten)]
    symbol: Symbol,
}

impl Builtin for Symbols {
    const NAME: &'static str = "code.symbols";
    type Output = WithFindings<Vec<Definition>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| self.list(call)).await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}

impl Symbols {
    fn list(self, call: ReadContext) -> Result<WithFindings<Vec<Definition>>, Failure> {
        if !cfg!(feature = "symbols") {
            let why =
                "this specloom was built without grammars; install it with the feature `symbols`";
            return Err(Failure::refused(why));
        }
        let glob = self.glob.unwrap_or_else(|| OneOrMany::One(SOURCES.into()));
        let Selection { include, exclude } = select(&glob, self.exclude.as_ref())?;
        let mut paths = call.view.find(&include, &exclude)?;
        let sources = Globs::new([SOURCES])?;
        paths.retain(|path| sources.matches(path));
        let mut findings = Vec::new();
        if paths.is_empty() {
            findings.push(no_match(call, glob.as_slice()));
        }
        let (pattern, mut found) = (self.name.as_deref().unwrap_or("*"), Vec::new());
        for path in paths {
            // Parsing takes far longer than looking for the name.
            let text = read(&path, call, &mut findings)
                .filter(|text| pattern.split('*').all(|part| text.contains(part)));
            let all = text.map(|text| symbols::of(&path, &text)).unwrap_or_default();
            let wanted = all.into_iter().filter(|symbol| {
                name_matches(pattern, &symbol.name)
                    && self.kind.is_none_or(|kind| kind == symbol.kind)
            });
            found.extend(wanted.map(|symbol| Definition { path: path.clone(), symbol }));
        }
        WithFindings::attach(Ok(found), findings)
    }
}

/// The text of a source file. One that is too large or unreadable gives a finding instead.
pub(super) fn read(path: &str, call: ReadContext, findings: &mut Vec<Finding>) -> Option<String> {
    if call.view.size(path) > LARGEST_FILE {
        findings.push(too_large(path));
        return None;
    }
    match call.view.scan(path) {
        Ok(bytes) => text_of(&bytes?),
        Err(error) => {
            findings.push(not_searched(Level::Warning, path, &error.to_string()));
            None
        }
    }
}
