//! Telling the findings that were known before from the new ones, although lines have moved.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::rules::{IDENTIFIED_BY_MESSAGE, audit};
use super::{Finding, Level};

/// What is kept of a finding. The baseline stores it, so its fields are a file format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Known {
    pub key: String,
    pub level: Level,
    pub message: String,
}

pub struct Matching {
    /// For each finding.
    pub is_known: Vec<bool>,
    /// The indices of the known ones that no finding matches.
    pub gone: Vec<usize>,
}

impl From<&Finding> for Known {
    fn from(Finding { key, level, message, .. }: &Finding) -> Self {
        Self { key: key.clone(), level: *level, message: message.clone() }
    }
}

impl Known {
    /// Whether a baseline may hold this finding. `audit/unknown-base` stands for every entry that
    /// went unchecked, so accepting it once would hide all later ones.
    pub fn can_be_baselined(&self) -> bool {
        self.key.split(':').next() != Some(audit::UNKNOWN_BASE.name)
    }

    /// Whether a finding with this one's key is about the same fault.
    fn is_same_fault(&self, finding: &Finding) -> bool {
        // Lines move, and the name of an archive's folder starts with today's date.
        static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("line [0-9]+|archive/[0-9-]{10}").expect("the pattern is valid")
        });
        let essence = |message| INCIDENTAL.replace_all(message, "");
        !IDENTIFIED_BY_MESSAGE.iter().any(|rule| rule.name == finding.rule)
            || essence(&self.message) == essence(&finding.message)
    }
}

/// Each known one accounts for one finding with its key, and for none of a graver level. Among
/// several with one key, the wording shows which is which.
pub fn match_up(known: &[Known], findings: &[Finding]) -> Matching {
    let mut unmatched: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, one) in known.iter().enumerate() {
        unmatched.entry(&one.key).or_default().push(index);
    }
    let mut is_known = vec![false; findings.len()];
    for by_wording in [true, false] {
        for (finding, is_known) in findings.iter().zip(&mut is_known).filter(|(_, known)| !**known)
        {
            let fits = |&index: &usize| {
                let one = &known[index];
                let is_same = match by_wording {
                    true => one.message == finding.message,
                    false => one.is_same_fault(finding),
                };
                one.level >= finding.level && is_same
            };
            if let Some(candidates) = unmatched.get_mut(finding.key.as_str())
                && let Some(at) = candidates.iter().position(fits)
            {
                candidates.remove(at);
                *is_known = true;
            }
        }
    }
    // One that has become graver is new, but not fixed.
    for (finding, _) in findings.iter().zip(&is_known).filter(|(_, is_known)| !**is_known) {
        if let Some(candidates) = unmatched.get_mut(finding.key.as_str())
            && let Some(at) = candidates.iter().rposition(|&one| known[one].is_same_fault(finding))
        {
            candidates.remove(at);
        }
    }
    let mut gone: Vec<usize> = unmatched.into_values().flatten().collect();
    gone.sort();
    Matching { is_known, gone }
}
