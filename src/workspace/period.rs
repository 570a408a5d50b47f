//! The time since the base of `--since`, for the tools that report what has happened in it.

use super::View;
use super::git::{self, Scope};
use crate::text::date;

pub struct Period {
    pub scope: Scope,
    /// The project when the period began. None if git's history starts later.
    pub then: Option<View>,
    /// Its first day, if it was given as a day or a duration.
    pub first_day: Option<String>,
}

impl Period {
    /// `default` counts if the run has no `--since`. None if there is neither.
    pub fn of(view: &View, default: Option<&str>) -> Result<Option<Self>, String> {
        let Some(since) = view.scope().since.as_deref().or(default) else { return Ok(None) };
        let scope = Scope { since: Some(since.to_owned()), ..view.scope().clone() };
        let root = view.repository();
        let base = git::commit_of(root, &scope.base(root)?);
        let then = base.map(|commit| view.at_revision(&commit)).transpose()?;
        Ok(Some(Self { first_day: scope.start(root).map(date::day_of), scope, then }))
    }

    /// Whether something is new in the period. Where git cannot show whether it `was_there` at the
    /// start, its own `day` decides.
    pub fn brought(&self, day: Option<&str>, was_there: impl FnOnce(&View) -> bool) -> bool {
        match &self.then {
            Some(then) => !was_there(then),
            None => day.is_none() || day >= self.first_day.as_deref(),
        }
    }
}
