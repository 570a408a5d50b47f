//! The registry of rules: every rule that a built-in tool or a bundled workflow reports is defined
//! here, once. `docs/rules.md`, `specloom explain` and the rule descriptions in SARIF are made from these definitions.

pub mod adr;
pub mod audit;
#[cfg(test)]
mod manual;
pub mod openspec;
mod samples;
pub mod steps;
pub mod trace;
mod workflows;

use super::{Finding, Level};
use crate::text::ContentHash;
use crate::text::markdown::conflict::Conflict;

/// The families in which every rule is built in, so that an unknown name in the config is a mistake.
/// A project may add rules of its own to any other family.
pub const CLOSED_FAMILIES: [&str; 3] = ["openspec/", "audit/", "adr/"];

/// A kind of finding, with its documentation. The texts are Markdown.
#[derive(Debug, PartialEq)]
pub struct Rule {
    pub name: &'static str,
    /// None for a rule that is off until the config turns it on.
    pub default: Option<Level>,
    /// What a finding of this rule means. The first sentence must stand alone as a summary.
    pub meaning: &'static str,
    /// Why it matters.
    pub reason: &'static str,
    pub example: &'static str,
    /// The path and text of each file of the example. A test checks that they break the rule.
    pub files: &'static [(&'static str, &'static str)],
    pub fix: &'static str,
    /// Links to the manual, relative to `docs/`.
    pub see: &'static [&'static str],
}

impl Rule {
    /// Makes a finding at the rule's default level. Tools do so even for a rule that is off, and
    /// the config's `rules` drops those findings when they are reported.
    pub fn finding(&self, message: impl Into<String>) -> Finding {
        Finding::new(self.default.unwrap_or(Level::Note), self.name, message)
    }

    pub fn default_name(&self) -> &'static str {
        self.default.map_or("off", Level::name)
    }

    /// The first sentence of the meaning.
    pub fn summary(&self) -> &'static str {
        self.meaning.find(". ").map_or(self.meaning, |end| &self.meaning[..=end])
    }

    /// The whole documentation but for its links, as Markdown.
    pub fn help(&self) -> String {
        let Self { meaning, reason, example, fix, .. } = self;
        let mut help =
            format!("{meaning}\n\n**Why it matters:** {reason}\n\n**Example:** {example}\n");
        for (path, text) in self.files {
            help += &example_file(path, text);
        }
        format!("{help}\n**Fix:** {fix}\n")
    }

    /// The finding for git's conflict markers, which has the same wording in every kind of document.
    pub fn conflict(&self, path: &str, conflict: &Conflict) -> Finding {
        let hint =
            "resolve the conflict and delete its markers; if they are only an example, indent them";
        self.finding("git's conflict markers are still in this file")
            .at(path, Some(conflict.line))
            .about(&ContentHash::of(&conflict.text).short(12))
            .hint(hint)
    }
}

/// The fence has four tildes, so that an example can hold a fence of three.
fn example_file(path: &str, text: &str) -> String {
    let language = match path.rsplit('.').next() {
        Some("yaml") => "yaml",
        Some("py") => "python",
        _ => "markdown",
    };
    format!("\n`{path}`\n~~~~{language}\n{text}~~~~\n")
}

/// The rules that give one key to different faults, such as two broken settings in one file.
/// Baselines hold those keys, so they cannot be made more exact, and the message has to tell the
/// faults apart. Rewording one of these messages therefore makes its baselined findings new.
pub const IDENTIFIED_BY_MESSAGE: [Rule; 16] = [
    openspec::DUPLICATE_REQUIREMENT,
    openspec::UNPAIRED_RENAME,
    openspec::CONFLICTING_DELTAS,
    openspec::SKIP_SPECS,
    openspec::TASK_NUMBER,
    audit::LOST_SECTION,
    audit::INVALID_SPEC,
    audit::UNMOVABLE,
    audit::BROKEN_SCHEMA,
    audit::IGNORED_SETTING,
    adr::DUPLICATE_NUMBER,
    adr::TITLE_NUMBER,
    adr::SUPERSESSION_CYCLE,
    adr::FRONT_MATTER,
    adr::UNKNOWN_STATUS,
    adr::DATE_FORMAT,
];

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [openspec::ALL, audit::ALL, adr::ALL, trace::ALL, steps::ALL, workflows::ALL]
        .into_iter()
        .flatten()
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.name == name)
}

/// Declares a constant for each rule, and `ALL`, so that no rule can be left out of the list.
macro_rules! rules {
    ($($constant:ident = $name:literal, $default:ident {
        meaning: $meaning:literal,
        reason: $reason:literal,
        example: $example:literal,
        $(files: [$($path:expr => $text:literal),+ $(,)?],)?
        fix: $fix:literal,
        $(see: $see:literal,)?
    })*) => {
        $(pub const $constant: super::Rule = super::Rule {
            name: $name,
            default: super::rules!(@ $default),
            meaning: $meaning,
            reason: $reason,
            example: $example,
            files: &[$($(($path, $text)),+)?],
            fix: $fix,
            see: &[$($see)?],
        };)*
        pub const ALL: &[super::Rule] = &[$($constant),*];
    };
    (@ Off) => { None };
    (@ $level:ident) => { Some(crate::finding::Level::$level) };
}
use rules;
