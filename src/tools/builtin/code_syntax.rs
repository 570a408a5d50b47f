use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::read;
use super::selecting::{check_glob, no_match, select};
use super::{Builtin, Literal, WithFindings};
use crate::context::index::Selection;
use crate::context::symbols::SOURCES;
use crate::context::syntax::SyntaxPattern;
use crate::event::Access;
use crate::finding::Finding;
use crate::text::schema::OneOrMany;
use crate::text::{Source, Span};
use crate::tools::{Failure, ReadContext, ToolContext};

/// Find code by its syntax, in Rust, Python, TypeScript, JavaScript and Go files. Comments, strings and layout do not matter.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A piece of code, in which `$NAME` stands for any one part and `$$$NAME` for a list, as in `print($$$ARGS)`.
    pattern: String,
    /// `rust`, `python`, `typescript`, `javascript` or `go`. Leave it out for each in which the pattern is code.
    language: Option<String>,
    /// One glob or a list of the files to look in. Leave it out for all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    path: String,
    line: usize,
    end_line: usize,
    text: String,
    /// The text of each `$NAME`.
    captures: BTreeMap<String, String>,
}

impl Search {
    /// The texts of the selected files in whose language the pattern is code.
    fn files(
        &self,
        pattern: &SyntaxPattern,
        call: ReadContext,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Source>, Failure> {
        let glob = self.glob.clone().unwrap_or_else(|| OneOrMany::One(SOURCES.into()));
        let Selection { include, exclude } = select(&glob, self.exclude.as_ref())?;
        let mut paths = call.view.find(&include, &exclude)?;
        if paths.is_empty() {
            findings.push(no_match(call, glob.as_slice()));
            return Ok(Vec::new());
        }
        paths.retain(|path| pattern.fits(path));
        if paths.is_empty() {
            let message =
                format!("`{}` is not code in the language of any selected file", self.pattern);
            return Err(Failure::refused(message));
        }
        Ok(paths
            .iter()
            .filter_map(|path| Some(Source::new(path, read(path, call, findings)?)))
            .collect())
    }
}

impl Builtin for Search {
    const NAME: &'static str = "code.search";
    type Output = WithFindings<Vec<Found>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        call.read(move |call| {
            let pattern = SyntaxPattern::new(&self.pattern, self.language.as_deref(), None)
                .map_err(Failure::refused)?;
            let mut findings = Vec::new();
            let files = self.files(&pattern, call, &mut findings)?;
            let found = files.par_iter().flat_map_iter(|file| {
                pattern.find(&file.path, &file.text).into_iter().map(|found| {
                    let Span { start, end } = found.span;
                    Found {
                        path: file.path.clone(),
                        line: file.line_of(start),
                        end_line: file.line_of(end.saturating_sub(1).max(start)),
                        text: file.text[start..end].to_owned(),
                        captures: found.captures.into_iter().collect(),
                    }
                })
            });
            WithFindings::attach(Ok(found.collect()), findings)
        })
        .await
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}

/// Replace each match of a syntax pattern. It changes nothing if any file would no longer parse.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    /// A piece of code, in which `$NAME` stands for any one part and `$$$NAME` for a list.
    pattern: String,
    /// The code to put in its place, which may use the pattern's names.
    replacement: String,
    /// `rust`, `python`, `typescript`, `javascript` or `go`. Leave it out for each in which the pattern is code.
    language: Option<String>,
    /// One glob or a list of the files to change. Leave it out for all.
    glob: Option<OneOrMany>,
    /// Globs or folders to leave out.
    exclude: Option<OneOrMany>,
}

#[derive(Serialize, JsonSchema)]
pub struct Rewritten {
    path: String,
    /// How many matches were replaced.
    replaced: usize,
}

impl Builtin for Rewrite {
    const NAME: &'static str = "code.rewrite";
    const ACCESS: Access = Access::Writes;
    type Output = WithFindings<Vec<Rewritten>>;

    async fn run(self, call: ToolContext<'_>) -> Result<Self::Output, Failure> {
        let Self { pattern: written, replacement, language, glob, exclude } = self;
        let pattern = SyntaxPattern::new(&written, language.as_deref(), Some(&replacement))
            .map_err(Failure::refused)?;
        let search = Search { pattern: written, language, glob, exclude };
        let find = move |call: ReadContext| {
            let mut findings = Vec::new();
            let files = search.files(&pattern, call, &mut findings)?;
            let matching = files
                .into_par_iter()
                .filter(|file| !pattern.find(&file.path, &file.text).is_empty());
            let paths: Vec<String> = matching.map(|file| file.path).collect();
            Ok((pattern, paths, findings))
        };
        let (pattern, paths, findings) = call.read(find).await?;
        // In a transaction of its own, as a model's would keep the files before the one that is refused.
        let (transaction, mut rewritten) = (call.transaction.nested(), Vec::new());
        for path in paths {
            let mut replaced = 0;
            transaction.edit_text(&path, |old| {
                let (new, count) =
                    pattern.rewrite(&path, old)?.unwrap_or_else(|| (old.to_owned(), 0));
                replaced = count;
                Ok::<_, Failure>(new)
            })?;
            rewritten.push(Rewritten { path, replaced });
        }
        transaction.commit()?;
        WithFindings::attach(Ok(rewritten), findings)
    }

    fn findings(output: &mut Self::Output) -> Option<&mut Vec<Finding>> {
        Some(&mut output.findings)
    }

    fn check_literal(literal: Literal) -> Result<(), String> {
        check_glob(literal)
    }
}
