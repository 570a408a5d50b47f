//! Matches and replaces code by its syntax, with ast-grep's patterns.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ast_grep_core::matcher::PatternBuilder;
use ast_grep_core::replacer::{Replacer, TemplateFix};
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc, TSLanguage};
use ast_grep_core::{AstGrep, Language, Node, NodeMatch, Pattern, PatternError};

use super::symbols::grammars;
use crate::text::format::suggest;
use crate::text::{Span, diff};

/// Each language with one ending for each of its grammars.
const LANGUAGES: [(&str, &[&str]); 5] = [
    ("rust", &["rs"]),
    ("python", &["py"]),
    ("typescript", &["ts", "tsx"]),
    ("javascript", &["js"]),
    ("go", &["go"]),
];

/// A pattern, compiled for each grammar in which it is valid code.
pub struct SyntaxPattern {
    compiled: Vec<(Grammar, Pattern)>,
    replacement: Option<String>,
}

pub struct Match {
    pub span: Span,
    /// The text of each `$NAME`, sorted by name.
    pub captures: Vec<(String, String)>,
}

#[derive(Clone)]
struct Grammar {
    language: TSLanguage,
    ending: &'static str,
}

impl SyntaxPattern {
    pub fn new(
        pattern: &str,
        language: Option<&str>,
        replacement: Option<&str>,
    ) -> Result<Self, String> {
        let names = LANGUAGES.map(|(name, _)| name);
        if let Some(unknown) = language.filter(|language| !names.contains(language)) {
            return Err(format!(
                "there is no grammar for `{unknown}`; {}",
                suggest(unknown, names)
            ));
        }
        let chosen =
            LANGUAGES.iter().filter(|(name, _)| language.is_none_or(|language| language == *name));
        let endings = chosen.flat_map(|(_, endings)| endings.iter().copied());
        let grammars = endings.filter_map(|ending| {
            Some(Grammar { language: grammars::language(&format!(".{ending}"))?, ending })
        });
        let compiled: Vec<_> = grammars
            .filter_map(|grammar| Some((grammar.clone(), grammar.compile(pattern)?)))
            .collect();
        let Some((grammar, first)) = compiled.first() else {
            let language = language.unwrap_or("any language that has a grammar");
            return Err(format!(
                "`{pattern}` is not one piece of code in {language}; write one expression, statement or definition, with `$NAME` for a part and `$$$NAME` for a list"
            ));
        };
        if let Some(replacement) = replacement {
            let template =
                TemplateFix::try_new(replacement, grammar).map_err(|why| why.to_string())?;
            if let Some(name) = template.used_vars().difference(&first.defined_vars()).min() {
                return Err(format!(
                    "the replacement has `${name}`, which the pattern does not capture"
                ));
            }
        }
        Ok(Self { compiled, replacement: replacement.map(str::to_owned) })
    }

    /// Whether the pattern is valid code in the file's language.
    pub fn fits(&self, path: &str) -> bool {
        self.compiled_for(path).is_some()
    }

    fn compiled_for(&self, path: &str) -> Option<&(Grammar, Pattern)> {
        let language = grammars::language(path)?;
        self.compiled.iter().find(|(grammar, _)| grammar.language == language)
    }

    /// Parses the text, unless it lacks a word that every match has.
    fn parse(&self, path: &str, text: &str) -> Option<(AstGrep<StrDoc<Grammar>>, &Pattern)> {
        let (grammar, pattern) = self
            .compiled_for(path)
            .filter(|(_, pattern)| text.contains(&*pattern.fixed_string()))?;
        Some((AstGrep::try_new(text, grammar.clone()).ok()?, pattern))
    }

    pub fn find(&self, path: &str, text: &str) -> Vec<Match> {
        let Some((tree, pattern)) = self.parse(path, text) else { return Vec::new() };
        let root = tree.root();
        let matches = root.find_all(pattern).map(|found| {
            let names = BTreeSet::from_iter(pattern.defined_vars());
            let captures = names
                .into_iter()
                .map(|name| (name.to_owned(), captured(&found, name, text).to_owned()));
            Match { span: found.range(), captures: captures.collect() }
        });
        matches.collect()
    }

    /// The new text and the number of matches, or none if nothing matches. Of two matches that are
    /// nested, the outer one is replaced.
    pub fn rewrite(&self, path: &str, text: &str) -> Result<Option<(String, usize)>, String> {
        let (Some((tree, pattern)), Some(replacement)) =
            (self.parse(path, text), &self.replacement)
        else {
            return Ok(None);
        };
        let edits = tree.root().replace_all(pattern, Verbatim { replacement, text });
        let edits: Vec<(Span, Cow<str>)> = edits
            .iter()
            .map(|edit| {
                (
                    edit.position..edit.position + edit.deleted_length,
                    String::from_utf8_lossy(&edit.inserted_text),
                )
            })
            .collect();
        let count = edits.len();
        let new = diff::spliced(text, edits);
        let faults = |tree: &AstGrep<StrDoc<Grammar>>| tree.root().dfs().filter(is_fault).count();
        if faults(&AstGrep::try_new(&new, tree.lang().clone())?) > faults(&tree) {
            return Err(format!(
                "`{path}` would no longer parse after the rewrite; check the replacement"
            ));
        }
        Ok((count > 0).then_some((new, count)))
    }
}

/// The source text of what `name` has captured, be it one part or a list.
fn captured<'t>(found: &NodeMatch<StrDoc<Grammar>>, name: &str, text: &'t str) -> &'t str {
    let captures = found.get_env();
    let parts = captures
        .get_match(name)
        .map_or_else(|| captures.get_multiple_matches(name), |one| vec![one.clone()]);
    parts
        .first()
        .zip(parts.last())
        .map_or("", |(first, last)| &text[first.range().start..last.range().end])
}

/// Puts captures in as they are. ast-grep's own templates indent them anew, which changes the text of
/// a string that has several lines.
struct Verbatim<'a> {
    replacement: &'a str,
    text: &'a str,
}

impl Replacer<StrDoc<Grammar>> for Verbatim<'_> {
    fn generate_replacement(&self, found: &NodeMatch<StrDoc<Grammar>>) -> Vec<u8> {
        let line = self.text[..found.range().start].rsplit('\n').next().unwrap_or_default();
        let indent = &line[..line.len() - line.trim_start().len()];
        let filled = regex!(r"\n|\${1,3}([A-Z_][A-Z0-9_]*)").replace_all(
            self.replacement,
            |part: &regex::Captures| {
                part.get(1).map_or_else(
                    || format!("\n{indent}"),
                    |name| captured(found, name.as_str(), self.text).to_owned(),
                )
            },
        );
        filled.into_owned().into_bytes()
    }
}

/// Python's grammar takes a block with no statement, which Python does not.
fn is_fault(node: &Node<StrDoc<Grammar>>) -> bool {
    node.is_error() || node.is_missing() || node.kind() == "block" && node.range().is_empty()
}

impl Grammar {
    fn compile(&self, written: &str) -> Option<Pattern> {
        // Outside a function, Go's grammar takes a call for a conversion.
        let pattern =
            if self.ending == "go" && regex!(r"^[\w.$]+\((?s:.*)\)$").is_match(written.trim()) {
                Pattern::contextual(
                    &format!("func _() {{ {written} }}"),
                    "call_expression",
                    self.clone(),
                )
            } else {
                Pattern::try_new(written, self.clone())
            };
        // A pattern with an error deep inside it compiles too, and then matches nothing.
        let is_code = |wrapper: &&str| {
            let code = wrapper.replace('@', &self.pre_process_pattern(written));
            AstGrep::try_new(&code, self.clone())
                .is_ok_and(|tree| !tree.root().dfs().any(|node| node.is_error()))
        };
        let is_valid = written.contains("$$$") || ["@", "@;", "func _() { @ }"].iter().any(is_code);
        pattern.ok().filter(|pattern| !pattern.has_error() && is_valid)
    }
}

impl Language for Grammar {
    fn kind_to_id(&self, kind: &str) -> u16 {
        self.language.id_for_node_kind(kind, true)
    }

    fn field_to_id(&self, field: &str) -> Option<u16> {
        self.language.field_id_for_name(field).map(|id| id.get())
    }

    fn build_pattern(&self, builder: &PatternBuilder) -> Result<Pattern, PatternError> {
        builder.build(|code| StrDoc::try_new(code, self.clone()))
    }

    /// Only JavaScript and TypeScript allow `$` in a name, so the others get a letter in its place.
    fn expando_char(&self) -> char {
        if matches!(self.ending, "js" | "ts" | "tsx") { '$' } else { 'ǂ' }
    }

    fn pre_process_pattern<'q>(&self, pattern: &'q str) -> Cow<'q, str> {
        let sigil = self.expando_char().to_string();
        regex!(r"\$\$\$|\$\$?[A-Z_]")
            .replace_all(pattern, |found: &regex::Captures| found[0].replace('$', &sigil))
    }
}

impl LanguageExt for Grammar {
    fn get_ts_language(&self) -> TSLanguage {
        self.language.clone()
    }
}
