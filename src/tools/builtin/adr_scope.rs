use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Builtin;
use super::adr::read_log;
use crate::adr::{self, Log, Scopes};
use crate::config::{AdrScope, Forbidden};
use crate::event::Access;
use crate::text::diff;
use crate::text::glob::Globs;
use crate::text::schema::OneOrMany;
use crate::tools::{Failure, ReadContext, ToolContext};
use crate::trace;
use crate::workspace::path;

/// Group the decisions in force by their scope, and say which of the given files each group governs. Records with no scope govern every file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Governing {
    /// Paths from the project's root.
    #[serde(default)]
    files: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Group {
    /// Empty for the records that have no scope.
    applies_to: Vec<String>,
    records: Vec<Member>,
    files: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Member {
    path: String,
    /// Whether the record or the config states a scope or a rule for it.
    has_scope: bool,
}

impl Builtin for Governing {
    const NAME: &'static str = "adr.scopes";
    type Output = Vec<Group>;

    async fn run(self, call: ToolContext<'_>) -> Result<Vec<Group>, Failure> {
        call.read(move |call| {
            let log = Log::read(call.view, call.config, None)?;
            let scopes = Scopes::read(call.view, &log, &call.config.adr)?;
            let mut groups: IndexMap<Vec<String>, Group> = IndexMap::new();
            for record in log.records().filter(|record| record.is_in_force()) {
                let globs = scopes.of(record).and_then(|scope| scope.applies_to.as_ref());
                let applies_to = globs.map(|globs| globs.patterns().to_vec()).unwrap_or_default();
                let group = groups.entry(applies_to.clone()).or_insert_with(|| {
                    let files = self
                        .files
                        .iter()
                        .filter(|file| globs.is_none_or(|globs| globs.matches(file)));
                    Group { applies_to, records: Vec::new(), files: files.cloned().collect() }
                });
                group.records.push(Member {
                    path: record.path.clone(),
                    has_scope: scopes.of(record).is_some(),
                });
            }
            Ok(groups.into_values().collect())
        })
        .await
    }
}

/// Put a scope and rules into a record's front matter, and give the diff. A glob that matches nothing, or a rule that the code already breaks, is refused.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetScope {
    /// The record's file.
    path: String,
    /// Globs or folders, from the project's root. Leave it empty for a decision that may concern any file.
    #[serde(default)]
    applies_to: Vec<String>,
    /// What `check` is to report in those files.
    #[serde(default)]
    forbid: Vec<Forbidden>,
    /// Change the file too.
    #[serde(default)]
    write: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Scoped {
    /// A unified diff, which is empty if there is nothing to add.
    diff: String,
}

impl Builtin for SetScope {
    const NAME: &'static str = "adr.set_scope";
    const ACCESS: Access = Access::Writes;
    type Output = Scoped;

    async fn run(self, call: ToolContext<'_>) -> Result<Scoped, Failure> {
        let Self { applies_to, forbid, write, .. } = self;
        let file = path::normalize(&self.path)?;
        let target = file.clone();
        let (old, new) =
            call.read(move |call| scoped_text(call, &target, applies_to, forbid)).await?;
        if write && new != old {
            let unchanged = |now: &str| {
                if now == old {
                    Ok(new.clone())
                } else {
                    Err(Failure::from(format!("`{file}` was edited meanwhile")))
                }
            };
            call.transaction.edit_text(&file, unchanged)?;
        }
        let names = (&*format!("a/{file}"), &*format!("b/{file}"));
        Ok(Scoped { diff: diff::unified(&old, &new, Some(names)) })
    }
}

/// A record's text as it is, and as it would be with this scope and these rules.
fn scoped_text(
    call: ReadContext,
    file: &str,
    applies_to: Vec<String>,
    forbid: Vec<Forbidden>,
) -> Result<(String, String), Failure> {
    let log = read_log(call, None)?;
    let record = log.records().find(|record| record.path == file);
    let record =
        record.ok_or_else(|| Failure::refused(format!("`{file}` is no decision record")))?;
    for glob in &applies_to {
        if call.view.find(&Globs::trees([glob])?, &Globs::default())?.is_empty() {
            return Err(format!("`{glob}` matches no file").into());
        }
    }
    let globs = (!applies_to.is_empty()).then(|| Globs::trees(&applies_to)).transpose()?;
    for rule in &forbid {
        let found = trace::enforce_rule(call.view, &log, record, globs.as_ref(), rule, false)?;
        let found =
            found.ok_or_else(|| format!("the rule \"{}\" has no file to look in", rule.message))?;
        if let Some(place) = found.first().and_then(|first| first.place()) {
            return Err(format!(
                "the rule \"{}\" already fails at {place}; narrow it, or leave it out",
                rule.message
            )
            .into());
        }
    }
    let old = record.document.text.clone();
    if applies_to.is_empty() && forbid.is_empty() {
        return Ok((old.clone(), old));
    }
    let scope = AdrScope { applies_to: globs.map(|_| OneOrMany::Many(applies_to)), forbid };
    Ok((old, adr::with_scope(record, &scope)?))
}
