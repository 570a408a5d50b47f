//! Puts proposed text where a spec or a delta lacks it, and holds the result to validation.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::parse::{Delta, Keywords, MarkdownFile, Spec, trim};
use super::parts::Parts;
use super::{Error, fix, validate};
use crate::finding::rules::openspec as rule;
use crate::finding::{Finding, Level};
use crate::text::diff;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    kind: Kind,
    /// The requirement's name. Empty for a purpose.
    #[serde(default)]
    requirement: String,
    /// Markdown. A scenario starts with its heading.
    text: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Purpose,
    Statement,
    Scenario,
}

/// The file's text with `additions`. Only a placeholder is ever replaced. It is refused unless each
/// addition fills a gap, and the result has no new fault.
pub fn mended(
    page: &MarkdownFile,
    is_delta: bool,
    additions: &[Addition],
    words: Keywords,
) -> Result<String, Error> {
    let check = |text: &str| {
        let page = MarkdownFile::new(&page.path, text);
        match is_delta {
            true => validate::delta::delta(&Delta::parse("", page, words), words),
            false => validate::parsed_spec(&Spec::parse(page, words), words),
        }
    };
    let mut text = page.text_to_edit()?.text.clone();
    let before = check(&text);
    let mut filled = Vec::new();
    for addition in additions {
        let gap = before.iter().find(|finding| addition.fills(finding));
        let gap = gap
            .ok_or_else(|| format!("nothing is missing where this would go: {}", addition.text))?;
        filled.push(&gap.key);
        text = addition.added_to(&MarkdownFile::verbatim(&text), words)?;
    }
    let known: HashSet<&String> = before.iter().map(|finding| &finding.key).collect();
    let mut faults = check(&text);
    faults.retain(|one| {
        one.level >= Level::Warning && (!known.contains(&one.key) || filled.contains(&&one.key))
    });
    if faults.is_empty() {
        return Ok(text);
    }
    Err(faults.iter().map(Finding::as_text).collect::<Vec<_>>().join("\n").into())
}

impl Addition {
    fn fills(&self, finding: &Finding) -> bool {
        let is_about_it = finding.key.ends_with(&format!(":{}", self.requirement));
        match self.kind {
            Kind::Purpose => [rule::MISSING_PURPOSE.name, rule::PLACEHOLDER_PURPOSE.name]
                .contains(&&*finding.rule),
            Kind::Statement => finding.rule == rule::EMPTY_REQUIREMENT.name && is_about_it,
            Kind::Scenario => finding.rule == rule::MISSING_SCENARIO.name && is_about_it,
        }
    }

    fn added_to(&self, page: &MarkdownFile, words: Keywords) -> Result<String, Error> {
        let (old, text) = (&page.source.text, trim(&self.text));
        let own = MarkdownFile::verbatim(text);
        let is_scenario = self.kind == Kind::Scenario;
        if own.headings(own.all()).any(|heading| !is_scenario || heading.level != 4)
            || own.unclosed_fence.is_some()
        {
            return Err(
                format!("only a scenario has a heading, which starts with `####`: {text}").into()
            );
        }
        if self.kind == Kind::Purpose {
            return Ok(fix::with_purpose(old, text, words));
        }
        let name = &self.requirement;
        let header = page.headings(page.all()).find(|heading| {
            heading.level == 3
                && words.requirement_name(heading.title).unwrap_or(heading.title) == name
        });
        let line =
            header.ok_or_else(|| format!("there is no heading `{}`", words.header(name)))?.line;
        let start = page.line_span(line).end;
        if !is_scenario {
            return Ok(diff::spliced(old, vec![(start..start, format!("\n{text}"))]));
        }
        let content =
            old[start..page.whole_lines(page.under(line, 3, page.all().end)).end].trim_end();
        let end = start + content.len() - Parts::of(content, words).tail.len();
        Ok(diff::spliced(old, vec![(end..end, format!("\n\n{text}"))]))
    }
}
