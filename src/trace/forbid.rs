//! Enforces the `forbid` rules of the decisions in force.

use rayon::prelude::*;
use regex::Regex;

use crate::adr::{Log, Record, Scopes};
use crate::config::{FILE_NAME, Forbidden};
use crate::context::syntax::SyntaxPattern;
use crate::context::text_of;
use crate::finding::rules::adr::{EMPTY_SCOPE, FORBIDDEN, INVALID_SCOPE};
use crate::finding::{self, Finding, Fix, Safety, TextEdit};
use crate::text::format::{shorten, single_spaced};
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::text::{Span, pattern};
use crate::workspace::View;

enum Matcher {
    Regex(Regex),
    Syntax(SyntaxPattern),
}

pub fn enforce(view: &View, log: &Log, scopes: &Scopes, with_fixes: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for record in log.records().filter(|record| record.is_in_force()) {
        let Some(scope) = scopes.of(record) else { continue };
        for (number, rule) in (1..).zip(&scope.forbid) {
            let fault = match enforce_rule(
                view,
                log,
                record,
                scope.applies_to.as_ref(),
                rule,
                with_fixes,
            ) {
                Ok(Some(found)) => {
                    findings.extend(found);
                    continue;
                }
                Ok(None) => EMPTY_SCOPE
                    .finding(format!("rule {number} of {} has no file to look in", record.label())),
                Err(why) => INVALID_SCOPE
                    .finding(format!("rule {number} of {} is not enforced: {why}", record.label())),
            };
            findings.push(
                fault.at(&scope.path, scope.line).about(&format!("{} {number}", record.path)),
            );
        }
    }
    findings
}

/// The places that break one rule. None if no file is within its reach.
pub fn enforce_rule(
    view: &View,
    log: &Log,
    record: &Record,
    applies_to: Option<&Globs>,
    rule: &Forbidden,
    with_fixes: bool,
) -> Result<Option<Vec<Finding>>, String> {
    let matcher = Matcher::new(rule)?;
    let globs = |written: &Option<OneOrMany>| {
        written.as_ref().map(|globs| Globs::trees(globs.as_slice())).transpose()
    };
    let (own, everything) = (globs(&rule.glob)?, Globs::new(["**"])?);
    let include = own.as_ref().or(applies_to).unwrap_or(&everything);
    let mut paths = view.find(include, &globs(&rule.exclude)?.unwrap_or_default())?;
    // A rule's own text would match it, and so would a record's account of what it rules out.
    paths.retain(|path| path != FILE_NAME && !log.records().any(|record| record.path == *path));
    if let Matcher::Syntax(pattern) = &matcher {
        paths.retain(|path| pattern.fits(path));
    }
    let in_file = |path: &String| -> Result<Vec<Finding>, String> {
        let text = view.scan(path)?.and_then(|bytes| text_of(&bytes)).unwrap_or_default();
        let spans = matcher.spans(path, &text);
        if spans.is_empty() {
            return Ok(Vec::new());
        }
        let source = view.source(path).ok().filter(|source| source.text == text);
        let findings = spans.into_iter().map(|span| {
            let message =
                format!("{} ({}: {})", rule.message.trim(), record.label(), record.title());
            let finding =
                FORBIDDEN.finding(message).at(path, Some(crate::text::line_of(&text, span.start)));
            let subject =
                format!("{} {}", record.path, shorten(&single_spaced(&text[span.clone()]), 80));
            let finding = finding.within(source.as_ref().map(|source| source.range(span)));
            finding.about(&subject).hint(format!("`{}` decides this", record.path))
        });
        let mut findings: Vec<Finding> = findings.collect();
        if with_fixes
            && let Some(source) = source
            && let Some(replacement) = &rule.fix
        {
            let edits = matcher
                .rewritten(path, &text, replacement)
                .map(|new| TextEdit::between(&source, &new));
            let fix = edits.and_then(|edits| {
                Fix::new(Safety::Safe, format!("apply the fix of {}", record.label()), edits)
            });
            finding::share(fix, &mut findings);
        }
        Ok(findings)
    };
    let found = paths.par_iter().map(in_file).collect::<Result<Vec<_>, String>>()?;
    Ok((!paths.is_empty()).then(|| found.into_iter().flatten().collect()))
}

impl Matcher {
    fn new(Forbidden { regex, pattern, language, fix, .. }: &Forbidden) -> Result<Self, String> {
        match (regex, pattern) {
            (Some(regex), None) => {
                let compiled = pattern::compile(regex)
                    .and_then(|_| pattern::compile(&format!("(?m){regex}")))?;
                if compiled.is_match("") {
                    return Err(format!("`{regex}` matches empty text, and so everything"));
                }
                Ok(Self::Regex(compiled))
            }
            (None, Some(pattern)) => {
                SyntaxPattern::new(pattern, language.as_deref(), fix.as_deref()).map(Self::Syntax)
            }
            _ => Err("it needs either `regex` or `pattern`".into()),
        }
    }

    fn spans(&self, path: &str, text: &str) -> Vec<Span> {
        match self {
            Self::Regex(regex) => regex.find_iter(text).map(|found| found.range()).collect(),
            Self::Syntax(pattern) => {
                pattern.find(path, text).into_iter().map(|found| found.span).collect()
            }
        }
    }

    /// None if the file would no longer parse, which leaves the finding to a person.
    fn rewritten(&self, path: &str, text: &str, replacement: &str) -> Option<String> {
        match self {
            Self::Regex(regex) => Some(regex.replace_all(text, replacement).into_owned()),
            Self::Syntax(pattern) => Some(pattern.rewrite(path, text).ok()??.0),
        }
    }
}
