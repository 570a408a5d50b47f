//! Telling the findings that were known before from the new ones, although lines have moved.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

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
                one.level >= finding.level && (!by_wording || one.message == finding.message)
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
        unmatched.get_mut(finding.key.as_str()).and_then(Vec::pop);
    }
    let mut gone: Vec<usize> = unmatched.into_values().flatten().collect();
    gone.sort();
    Matching { is_known, gone }
}
