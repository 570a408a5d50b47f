//! The rules that built-in tools report by. `docs/rules.md` gives each one's reason and fix.

pub mod adr;
pub mod audit;
pub mod openspec;

use super::{Finding, Level};
use crate::text::markdown::conflict::Conflict;

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub name: &'static str,
    /// None for a rule that is off until the config turns it on.
    pub default: Option<Level>,
}

impl Rule {
    /// Tools make findings for every rule. Those that are off are dropped when they are reported.
    pub fn finding(&self, message: impl Into<String>) -> Finding {
        Finding::new(self.default.unwrap_or(Level::Note), self.name, message)
    }

    /// The finding for git's conflict markers, which every kind of document words alike.
    pub fn conflict(&self, path: &str, conflict: &Conflict) -> Finding {
        let hint =
            "resolve the conflict and delete its markers; if they are only an example, indent them";
        self.finding("git's conflict markers are still in this file")
            .at(path, Some(conflict.line))
            .about(&blake3::hash(conflict.text.as_bytes()).to_hex()[..12])
            .hint(hint)
    }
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
    [openspec::ALL, audit::ALL, adr::ALL].into_iter().flatten()
}

/// Declares a constant for each rule, and `ALL`, so that none can be left out of the list.
macro_rules! rules {
    ($($constant:ident = $name:literal, $default:ident;)*) => {
        $(pub const $constant: super::Rule = super::Rule { name: $name, default: super::rules!(@ $default) };)*
        pub const ALL: &[super::Rule] = &[$($constant),*];
    };
    (@ Off) => { None };
    (@ $level:ident) => { Some(crate::finding::Level::$level) };
}
use rules;

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_rule_with_its_level_reason_and_fix() {
        let manual = include_str!("../../../docs/rules.md");
        let rows = manual.lines().filter(|line| line.starts_with("| `"));
        let documented = rows.map(|row| {
            let cells: Vec<&str> = row.trim_matches('|').split(" | ").map(str::trim).collect();
            assert!(cells.len() == 4 && !cells.contains(&""), "{row}");
            (cells[0].trim_matches('`'), cells[1])
        });
        let declared =
            super::all().map(|rule| (rule.name, rule.default.map_or("off", super::Level::name)));
        assert_eq!(documented.collect::<Vec<_>>(), declared.collect::<Vec<_>>());
    }
}
