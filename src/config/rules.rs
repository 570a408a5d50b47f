//! `rules`: the project's own level for a rule, and the paths that it does not apply to.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::finding::{Finding, Level, rules};
use crate::text::Problem;
use crate::text::format::suggest;
use crate::text::glob::{Globs, name_matches};
use crate::text::yaml::Node;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Rules(IndexMap<String, Setting>);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Setting {
    Level(Choice),
    Detailed(Detailed),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Detailed {
    /// Left out, the rule keeps its level.
    level: Option<Choice>,
    /// Folders and globs in which the rule is off.
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(skip)]
    excluded: Globs,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Off,
    Note,
    Warning,
    Error,
}

impl Rules {
    /// Gives each finding the project's level, and drops those whose rule is off.
    pub fn apply(&self, findings: &mut Vec<Finding>) {
        self.apply_below("", findings);
    }

    /// Like [`Rules::apply`], for rules whose paths start at a package. `prefix` is its path and `/`.
    pub fn apply_below(&self, prefix: &str, findings: &mut Vec<Finding>) {
        findings.retain_mut(|finding| {
            let path = finding.path.as_deref().and_then(|path| path.strip_prefix(prefix));
            let Some(level) = self.level_at(finding, path) else { return false };
            finding.level = level;
            true
        });
    }

    /// None if the finding's rule is off.
    pub fn level_of(&self, finding: &Finding) -> Option<Level> {
        self.level_at(finding, finding.path.as_deref())
    }

    fn level_at(&self, finding: &Finding, path: Option<&str>) -> Option<Level> {
        self.chosen_level(finding, path).unwrap_or_else(|| {
            let is_off = rules::named(&finding.rule).is_some_and(|rule| rule.default.is_none());
            (!is_off).then_some(finding.level)
        })
    }

    /// What these rules say of a finding in the file `path`, if anything: its level, or that it is off.
    /// A rule's own entry wins over a pattern's level, and a later pattern over an earlier one.
    pub fn chosen_level(&self, finding: &Finding, path: Option<&str>) -> Option<Option<Level>> {
        let patterns = self.0.iter().filter(|(pattern, _)| name_matches(pattern, &finding.rule));
        let mut choice = None;
        for setting in patterns.map(|(_, setting)| setting).chain(self.0.get(&finding.rule)) {
            match setting {
                Setting::Level(level) => choice = Some(*level),
                Setting::Detailed(Detailed { level, excluded, .. }) => {
                    if path.is_some_and(|path| excluded.matches(path)) {
                        return Some(None);
                    }
                    choice = level.or(choice);
                }
            }
        }
        choice.map(|choice| match choice {
            Choice::Off => None,
            Choice::Note => Some(Level::Note),
            Choice::Warning => Some(Level::Warning),
            Choice::Error => Some(Level::Error),
        })
    }

    /// Checks the rules' names and compiles the globs. A project's own rules may have any name, so
    /// only names in the closed families are checked.
    pub(super) fn prepare(&mut self, root: &Node, problems: &mut Vec<Problem>) {
        for entry in root.get("rules").map_or(&[][..], Node::entries) {
            let family = format!("{}/", entry.key.split('/').next().unwrap_or_default());
            let names: Vec<&str> = rules::all()
                .map(|rule| rule.name)
                .filter(|name| name.starts_with(&family))
                .collect();
            if rules::CLOSED_FAMILIES.contains(&family.as_str())
                && !names.iter().any(|name| name_matches(&entry.key, name))
            {
                let message = format!("there is no rule `{}`", entry.key);
                problems.push(
                    Problem::new("unknown-rule", entry.key_span.clone(), message)
                        .hint(suggest(&entry.key, names)),
                );
            }
            if let Some(Setting::Detailed(setting)) = self.0.get_mut(&entry.key) {
                match Globs::trees(&setting.exclude) {
                    Ok(globs) => setting.excluded = globs,
                    Err(message) => problems.push(Problem::new(
                        "glob",
                        entry.value.span_at(&["exclude"]),
                        message,
                    )),
                }
            }
        }
    }
}
