//! `specloom explain`, and the line that points to it.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::args::ExplainArgs;
use super::console::{self, BOLD, paint, plain};
use super::{Exit, Invalid};
use crate::finding::rules::{self, Rule};
use crate::finding::{Finding, Level};
use crate::text::format::nearest;

pub fn explain(arguments: &ExplainArgs) -> Result<Exit, Invalid> {
    let written = arguments.rule.as_deref().unwrap_or_default();
    // A finding's heading, such as `warning[audit/overlap]:`, has the rule in brackets.
    let name = written.split(['[', ']']).nth(1).unwrap_or(written);
    let found: Vec<&Rule> = match rules::named(name) {
        Some(rule) => vec![rule],
        None => rules::all().filter(|rule| rule.name.contains(name)).collect(),
    };
    console::out(&match found.as_slice() {
        [] => return Err(unknown(name).into()),
        [rule] => page(rule),
        several => list(several),
    });
    Ok(Exit::Clean)
}

fn list(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    let line = |rule: &Rule| {
        format!("{:width$}  {:7}  {}\n", rule.name, rule.default_name(), rule.summary())
    };
    plain(rules.iter().copied().map(line).collect::<String>())
}

fn page(rule: &Rule) -> String {
    let mut help = rule.help();
    for link in rule.see {
        help += &format!("\nSee {link}.\n");
    }
    let text = terminal_text(&help);
    format!(
        "{} ({} by default)\n\n{}\n",
        paint(BOLD, rule.name),
        rule.default_name(),
        text.trim_end()
    )
}

/// Renders the Markdown that rules use: paragraphs, bold labels, code and links into `docs/`.
fn terminal_text(markdown: &str) -> String {
    let (mut page, mut link) = (String::new(), String::new());
    let (mut is_bold, mut is_example) = (false, false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Strong) => is_bold = true,
            Event::End(TagEnd::Strong) => is_bold = false,
            Event::Start(Tag::CodeBlock(_)) => is_example = true,
            Event::End(TagEnd::CodeBlock) => {
                is_example = false;
                page.push('\n');
            }
            Event::Start(Tag::Link { dest_url, .. }) => link = format!(" (docs/{dest_url})"),
            Event::End(TagEnd::Link) => page += &link,
            Event::End(TagEnd::Paragraph) => page += "\n\n",
            Event::Text(text) if is_example => {
                for line in text.lines() {
                    page += format!("    {line}").trim_end();
                    page.push('\n');
                }
            }
            Event::Text(text) if is_bold => page += &paint(BOLD, text),
            Event::Text(text) | Event::InlineHtml(text) => page += &plain(text),
            Event::Code(code) => page += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak => page.push('\n'),
            _ => {}
        }
    }
    page
}

fn unknown(name: &str) -> Finding {
    let hint = match nearest(name, rules::all().map(|rule| rule.name)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`specloom explain` lists the rules that have a page; a project's own rules have none, and neither have errors of usage, config or workflows".into(),
    };
    Finding::error("usage/unknown-rule", format!("there is no page for a rule `{name}`")).hint(hint)
}

/// Names the most severe of the shown findings' rules that has a page.
pub fn pointer<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    least: Level,
) -> Option<String> {
    let shown = findings.into_iter().filter(|one| one.level >= least);
    let with_page: Vec<&Finding> = shown.filter(|one| rules::named(&one.rule).is_some()).collect();
    let worst = &with_page.iter().max_by_key(|one| one.level)?.rule;
    Some(if with_page.iter().all(|one| one.rule == *worst) {
        format!("`specloom explain {worst}` says more about that rule")
    } else {
        format!("`specloom explain RULE` says more about each rule, such as `{worst}`")
    })
}
