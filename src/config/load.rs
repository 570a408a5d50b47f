//! Reads `specloom.yaml`, reporting every mistake in it at once.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Config, FILE_NAME};
use crate::finding::Finding;
use crate::text::glob::Globs;
use crate::text::schema::{self, Schema};
use crate::text::yaml::{self, Conform, Node};
use crate::text::{Problem, Source};

pub static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| schema::published(include_str!("../../schemas/config.json")));

impl Config {
    pub fn parse(source: &Source) -> Result<Self, Vec<Finding>> {
        let (root, mut problems) = yaml::parse(&source.text);
        let value =
            Conform::file(&mut problems).check(&root, Schema::new(&SCHEMA), FILE_NAME, &(0..0));
        let mut config = match value.map(serde_json::from_value::<Self>) {
            Some(Ok(config)) => config,
            Some(Err(error)) => {
                problems.push(Problem::new("wrong-value", 0..0, error.to_string()));
                Self::default()
            }
            None => Self::default(),
        };
        config.check_models(&root, &mut problems);
        config.check_providers(&root, &mut problems);
        config.check_servers(&root, &mut problems);
        config.check_paths(&root, &mut problems);
        config.permissions.check(&root, &mut problems);
        config.check_agents(&root, &mut problems);
        config.openspec.prepare(&root, &mut problems);
        config.adr.check(&root, &mut problems);
        config.rules.prepare(&root, &mut problems);
        if problems.is_empty() {
            return Ok(config);
        }
        Err(problems.into_iter().map(|one| Finding::from_problem("config", source, one)).collect())
    }

    fn check_paths(&mut self, root: &Node, problems: &mut Vec<Problem>) {
        let Self { permissions, paths, .. } = self;
        for (key, patterns) in [("read", &permissions.read), ("write", &permissions.write)] {
            if let Err(message) = Globs::trees(patterns) {
                problems.push(Problem::new("glob", root.span_at(&["permissions", key]), message));
            }
        }
        for (key, folder) in
            [("workflows", &mut paths.workflows), ("templates", &mut paths.templates)]
        {
            *folder = folder.trim_start_matches("./").trim_end_matches('/').to_owned();
            if folder.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
                let message = format!("`paths.{key}` must be a folder inside the project");
                problems.push(Problem::new("wrong-value", root.span_at(&["paths", key]), message));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::text::schema::assert_published::<super::Config>("config.json");
    }
}
