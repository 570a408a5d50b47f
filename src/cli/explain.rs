//! `specloom explain`, and the line that points to it.

use super::args::ExplainArgs;
use super::console::{self, BOLD, paint, plain};
use super::{Exit, Invalid};
use crate::finding::rules::{self, Rule};
use crate::finding::{Finding, Level};
use crate::text::format::nearest;

pub fn explain(arguments: &ExplainArgs) -> Result<Exit, Invalid> {
    let Some(name) = &arguments.rule else {
        let width = rules::all().map(|rule| rule.name.len()).max().unwrap_or(0);
        let line = |rule: &Rule| {
            format!("{:width$}  {:7}  {}\n", rule.name, rule.default_name(), rule.summary())
        };
        console::out(&plain(rules::all().map(line).collect::<String>()));
        return Ok(Exit::Clean);
    };
    let rule = rules::named(name).ok_or_else(|| unknown(name))?;
    let links: String =
        rule.see.iter().map(|link| format!("\nSee {link} in the manual.\n")).collect();
    console::out(&format!(
        "{} ({} by default)\n\n{}",
        paint(BOLD, rule.name),
        rule.default_name(),
        plain(rule.help() + &links)
    ));
    Ok(Exit::Clean)
}

fn unknown(name: &str) -> Finding {
    let names = || rules::all().map(|rule| rule.name);
    let without_family =
        names().find(|known| known.split_once('/').is_some_and(|(_, own)| own == name));
    let hint = match without_family.or_else(|| nearest(name, names())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`specloom explain` lists the rules that have a page; a project's own rules have none, and neither have errors of usage, config or workflows".into(),
    };
    Finding::error("usage/unknown-rule", format!("there is no page for a rule `{name}`")).hint(hint)
}

/// Names the most severe of the shown findings' rules that has a page.
pub fn pointer(findings: &[Finding], least: Level) -> Option<String> {
    let with_page =
        findings.iter().filter(|one| one.level >= least && rules::named(&one.rule).is_some());
    let worst = with_page.max_by_key(|one| one.level)?;
    Some(format!("`specloom explain {}` says more about that rule", worst.rule))
}
