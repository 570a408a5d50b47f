//! What the reader's search needs: on the server the files to search, and in a site their passages.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::Library;
use super::pages::is_markdown;
use crate::adr::Log;
use crate::context::kinds::Question;
use crate::context::{passages, words};
use crate::engine::Project;
use crate::openspec::{Error, Roots};
use crate::text::glob::{self, Globs};
use crate::workspace::View;

/// The globs of the specs, the changes and the decision records.
pub fn globs(project: &Project, view: &View) -> Result<Vec<String>, Error> {
    let roots = Roots::find(view, &project.config)?;
    let trees = roots.every()?;
    let of_roots = trees
        .iter()
        .map(|tree| format!("{}/{{specs,changes}}/**/*.md", glob::literal(&tree.root.folder)));
    Ok(of_roots
        .chain(
            Log::whole(view, &project.config).records().map(|record| glob::literal(&record.path)),
        )
        .collect())
}

fn spellings(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The words of `texts` that match `query`, in lower case, for the page to mark.
pub fn matching_words<'a>(query: &str, texts: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let wanted = HashSet::<String>::from_iter(words::of_query(&Question::new(query).subject));
    let all: HashSet<&str> = texts.flat_map(spellings).collect();
    let spaced = all.into_iter().filter(|word| {
        word.is_ascii() && words::of_document(word).iter().any(|stem| wanted.contains(stem))
    });
    spaced.chain(spellings(query).filter(|word| !word.is_ascii())).map(str::to_lowercase).collect()
}

impl Library<'_> {
    /// The documents of the roots and the records, sorted.
    pub(super) fn files(&self, project: &Project) -> Result<Vec<String>, Error> {
        Ok(self.view.find(&Globs::new(globs(project, self.view)?)?, &Globs::default())?)
    }

    /// Each file's passages and weight, and the spellings that share a stem. With those, a browser can
    /// search as the index does, with no stemmer.
    pub(super) fn passages(&self, files: &[String]) -> Value {
        let sources: Vec<_> =
            files.par_iter().filter_map(|file| self.view.source(file).ok()).collect();
        let any_question = Question::new("");
        let of_files = sources.par_iter().map(|source| {
            let is_in_force = self
                .log
                .records()
                .find(|record| record.path == source.path)
                .map(|record| record.is_in_force());
            let cut = passages::of(
                if is_markdown(&source.path) { &source.path } else { "" },
                &source.text,
            );
            let rows =
                cut.iter().map(|one| json!([one.line, one.title, source.text[one.bytes.clone()]]));
            json!([
                source.path,
                any_question.weight(&source.path, is_in_force),
                rows.collect::<Value>()
            ])
        });
        let distinct = sources.par_iter().fold(HashSet::new, |mut all, source| {
            all.extend(spellings(&source.text));
            all
        });
        let distinct: BTreeSet<String> = distinct.flatten_iter().map(str::to_lowercase).collect();
        let (mut families, mut passed_over) = (BTreeMap::<String, Vec<String>>::new(), Vec::new());
        for word in distinct {
            match &words::of_query(&word)[..] {
                [] => passed_over.push(word),
                [stem] => families.entry(stem.clone()).or_default().push(word),
                _ => {}
            }
        }
        json!({"files": of_files.collect::<Vec<_>>(), "families": Vec::from_iter(families), "passed_over": passed_over})
    }
}
