//! The reader as static files.
//!
//! Each file but `index.html` is named after the hash of its text, and that one ends in its own. So a
//! file that specloom wrote, and that nobody has edited, is known without a list of them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::{Library, links_of, with_library};
use crate::engine::Project;
use crate::openspec::Error;
use crate::serve::http::page::asset;
use crate::serve::link_cache::Links;
use crate::storage::Draft;
use crate::text::ContentHash;
use crate::text::encoding::with_lf;
use crate::workspace::SITE_FOLDER;

/// Each after those that it imports.
const MODULES: [&str; 13] = [
    "dom.js",
    "format.js",
    "place.js",
    "parts.js",
    "frame.js",
    "markdown.js",
    "words.js",
    "spec.js",
    "change.js",
    "decisions.js",
    "lists.js",
    "reader.js",
    "site.js",
];
const STYLES: [&str; 3] = ["base.css", "parts.css", "reader.css"];
const SIGNATURE: &str = "<!-- Written by specloom site: ";

pub struct Site {
    index: String,
    /// By name.
    files: BTreeMap<String, String>,
    pub pages: usize,
    /// Why something may be missing.
    pub problems: Vec<String>,
}

fn name_of(text: &str, ending: &str) -> String {
    format!("{}.{ending}", ContentHash::of(&*with_lf(text)))
}

/// A page under `file://` can load scripts, and nothing else.
fn as_script(data: &impl Serialize) -> String {
    format!("specloomLoaded({})", serde_json::to_string(data).unwrap_or_default())
}

/// Such a page cannot load modules either, so they are joined into one script.
fn joined_modules() -> String {
    let texts = MODULES.map(|name| {
        regex!(r"(?m)^import .*\n|^export ").replace_all(&with_lf(asset(name)), "").into_owned()
    });
    format!("\"use strict\";\n{{\n{}}}\n", texts.concat())
}

impl Site {
    pub async fn of(project: &Arc<Project>, infers_links: bool) -> Result<Self, Error> {
        with_library(project, |library| Self::from_library(project, library, infers_links)).await?
    }

    fn from_library(
        project: &Project,
        library: &Library,
        infers_links: bool,
    ) -> Result<Self, Error> {
        let documents = library.files(project)?;
        let is_own_page = |file: &&String| {
            library.change_holding(file).is_none()
                || library.log.records().any(|record| record.path == **file)
        };
        let places = Vec::from_iter(
            documents
                .iter()
                .filter(is_own_page)
                .chain(library.changes.iter().map(|(_, change)| &change.folder)),
        );
        let (links, (mut scripts, passages)) = rayon::join(
            || Links::read(project, library.view, infers_links),
            || {
                rayon::join(
                    || {
                        places
                            .par_iter()
                            .map(|place| (format!("page:{place}"), as_script(&library.page(place))))
                            .collect::<Vec<_>>()
                    },
                    || as_script(&library.passages(&documents)),
                )
            },
        );
        let mut problems = library.problems.clone();
        for (_, file) in &library.specs {
            let shown = links.as_ref().map_or_else(
                |error| json!({"requirements": [], "warnings": [error.to_string()]}),
                |links| links_of(links, file),
            );
            scripts.push((format!("links:{file}"), as_script(&shown)));
        }
        problems.extend(links.map_or_else(|error| vec![error.to_string()], |links| links.warnings));
        scripts.push(("passages".into(), passages));

        let mut files = BTreeMap::new();
        let mut add = |text: String, ending: &str| {
            let name = name_of(&text, ending);
            files.insert(name.clone(), text);
            format!("{SITE_FOLDER}/{name}")
        };
        let addresses =
            Vec::from_iter(scripts.into_iter().map(|(key, script)| (key, add(script, "js"))));
        let contents = json!({"name": project.disk.root().file_name().map(|name| name.to_string_lossy()), "index": library.index(), "addresses": addresses});
        let page = with_lf(asset("site.html"))
            .replace("ICON", &add(asset("icon.svg").to_owned(), "svg"))
            .replace("STYLES", &add(STYLES.map(asset).concat(), "css"))
            .replace("CONTENTS", &add(format!("globalThis.specloomContents = {contents}"), "js"))
            .replace("SCRIPT", &add(joined_modules(), "js"));
        Ok(Self { index: signed(&page), files, pages: places.len(), problems })
    }

    /// Refuses to replace an `index.html` that it did not write, or that has been edited.
    pub fn write_to(&self, out: &Path) -> io::Result<()> {
        let (index, folder) = (out.join("index.html"), out.join(SITE_FOLDER));
        let old = match fs::read(&index) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            read => Some(with_lf(&String::from_utf8_lossy(&read?)).into_owned()),
        };
        if old.as_ref().is_some_and(|old| {
            old.rsplit_once(SIGNATURE).is_none_or(|(page, _)| signed(page) != *old)
        }) {
            return Err(io::Error::other(
                "its `index.html` is not as specloom wrote it; move that away, or choose another folder",
            ));
        }
        fs::create_dir_all(&folder)?;
        self.files.par_iter().try_for_each(|(name, text)| {
            let file = folder.join(name);
            if fs::read(&file).is_ok_and(|old| old == text.as_bytes()) {
                Ok(())
            } else {
                Draft::new(&file, text.as_bytes())?.replace().map(drop)
            }
        })?;
        if old.as_ref() != Some(&self.index) {
            Draft::new(&index, self.index.as_bytes())?.replace()?;
        }
        for entry in fs::read_dir(&folder)? {
            let (file, name) = entry
                .map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
            let ending = name.rsplit('.').next().unwrap_or_default();
            if !self.files.contains_key(&name)
                && file.is_file()
                && fs::read_to_string(&file).is_ok_and(|text| name_of(&text, ending) == name)
            {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }
}

fn signed(page: &str) -> String {
    format!("{page}{SIGNATURE}{} -->\n", ContentHash::of(page))
}
