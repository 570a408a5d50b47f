//! Reads `specloom.yaml`, reporting every mistake in it at once.

use serde_json::Value;

use super::{Config, FILE_NAME, ProviderKind};
use crate::finding::Finding;
use crate::text::glob::Globs;
use crate::text::schema::{self, Schema};
use crate::text::yaml::{self, Conform, Node};
use crate::text::{Problem, Source};

impl Config {
    fn schema() -> Value {
        schema::for_input::<Self>()
    }

    pub fn parse(source: &Source) -> Result<Self, Vec<Finding>> {
        let (root, mut problems) = yaml::parse(&source.text);
        let schema = Self::schema();
        let value =
            Conform::file(&mut problems).check(&root, Schema::new(&schema), FILE_NAME, &(0..0));
        let mut config = match value.map(serde_json::from_value::<Self>) {
            Some(Ok(config)) => config,
            Some(Err(error)) => {
                problems.push(Problem::new("wrong-value", 0..0, error.to_string()));
                Self::default()
            }
            None => Self::default(),
        };
        config.check_providers(&root, &mut problems);
        config.check_servers(&root, &mut problems);
        config.check_paths(&root, &mut problems);
        config.permissions.check(&root, &mut problems);
        config.check_agents(&root, &mut problems);
        config.rules.prepare(&root, &mut problems);
        if problems.is_empty() {
            return Ok(config);
        }
        Err(problems.into_iter().map(|one| Finding::from_problem("config", source, one)).collect())
    }

    fn check_providers(&self, root: &Node, problems: &mut Vec<Problem>) {
        let provider = self.embeddings.as_ref().and_then(|written| written.split_once('/'));
        if self.all_providers().any(|(name, one)| {
            provider.is_some_and(|(wanted, _)| wanted == name)
                && one.kind == ProviderKind::Anthropic
        }) {
            let (span, message) =
                (root.span_at(&["embeddings"]), "Anthropic's API has no embeddings");
            let hint =
                "name a model of Ollama, OpenAI or Gemini, such as `ollama/nomic-embed-text`";
            problems.push(Problem::new("model", span, message).hint(hint));
        }
        for (key, written) in [("model", &self.model), ("embeddings", &self.embeddings)] {
            let Some(written) = written else { continue };
            let Err((message, hint)) = self.model_name(written) else { continue };
            // A provider with a mistake of its own is missing from `self`, and already reported.
            let provider = written.split_once('/').map(|(provider, _)| provider);
            if provider.and_then(|name| root.get("providers")?.get(name)).is_none() {
                problems.push(Problem::new("model", root.span_at(&[key]), message).hint(hint));
            }
        }
        for (name, provider) in &self.providers {
            let mut wrong = |key: &str, message: &str, hint: &str| {
                let span = root.span_at(&["providers", name, key]);
                problems.push(Problem::new("wrong-value", span, message).hint(hint));
            };
            let example = "such as `base_url: http://127.0.0.1:8080/v1`";
            match &provider.base_url {
                Some(url) if !url.starts_with("http://") && !url.starts_with("https://") => {
                    wrong("base_url", "`base_url` must start with http:// or https://", example);
                }
                None if provider.kind == ProviderKind::OpenaiChat => {
                    wrong("kind", "an `openai-chat` provider needs a `base_url`", example);
                }
                _ => {}
            }
            if provider.api_key_env.as_deref().is_some_and(|name| !is_variable_name(name)) {
                let hint = "put the key in the environment, and its variable's name here";
                wrong("api_key_env", "`api_key_env` must be the name of a variable", hint);
            }
        }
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

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::text::schema::assert_published("config.json", super::Config::schema());
    }
}
