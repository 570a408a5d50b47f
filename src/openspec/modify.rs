//! Starts a change's edit of a requirement, from the text that the spec has now.

use std::collections::HashSet;
use std::sync::Arc;

use super::archive::base_file::{BASE_FILE, BaseFile};
use super::parse::{Block, Delta, Keywords, MarkdownFile, Operation, Spec, fold};
use super::{Error, Tree};
use crate::text::format::suggest;
use crate::workspace::Transaction;

pub(super) fn existing_spec(tree: &Tree, name: &str) -> Result<Arc<Spec>, Error> {
    Ok(tree.spec(name)?.ok_or_else(|| format!("there is no spec `{}`", tree.spec_id(name)))?)
}

/// The requirement with this name, or with the only one that differs from it in case and spacing.
pub(super) fn requirement<'a>(spec: &'a Spec, id: &str, name: &str) -> Result<&'a Block, Error> {
    spec.page.refuse_utf16()?;
    if let Some(block) = spec.block(name) {
        return Ok(block);
    }
    match spec.indexes_named(&fold(name)) {
        [only] => Ok(&spec.blocks[*only]),
        _ if spec.blocks.is_empty() => {
            Err(format!("the spec `{id}` has no requirement that OpenSpec can read; `specloom check spec={id}` says why").into())
        }
        _ => {
            let hint = suggest(name, spec.blocks.iter().map(|block| &block.name));
            Err(format!("the spec `{id}` has no requirement \"{name}\"; {hint}").into())
        }
    }
}

/// Adds a MODIFIED copy of each of `names` to the change in `folder`, and records their bases.
pub fn copy_in(
    tree: &Tree,
    transaction: &Transaction,
    folder: &str,
    spec_name: &str,
    names: &[String],
) -> Result<(), Error> {
    let id = tree.spec_id(spec_name);
    let spec = existing_spec(tree, spec_name)?;
    let (path, base_path) =
        (format!("{folder}/specs/{spec_name}/spec.md"), format!("{folder}/{BASE_FILE}"));
    let mut base_file = BaseFile::read(tree, &base_path)?;
    let (mut entries, mut seen) = (String::new(), HashSet::new());
    for name in names {
        let block = requirement(&spec, &id, name)?;
        if seen.insert(&block.name) {
            entries += &format!("\n{}\n", block.text());
            base_file.set(spec_name, &block.name, block.content());
        }
    }
    let page = tree.page(&path)?.unwrap_or_else(|| Arc::new(MarkdownFile::verbatim("")));
    page.refuse_utf16()?;
    transaction.write_text(
        &path,
        &with_entries(&Delta::parse(spec_name, page, tree.words), &entries, tree.words),
    )?;
    transaction.write_text(&base_path, &base_file.to_text())?;
    Ok(())
}

/// The delta's text with `entries` at the end of its MODIFIED section, which it gets if it has none.
fn with_entries(delta: &Delta, entries: &str, words: Keywords) -> String {
    let text = &delta.page.source.text;
    let section = delta.sections.iter().rfind(|(operation, _)| *operation == Operation::Modified);
    let Some((_, lines)) = section else {
        let header = words.section_header(Operation::Modified);
        return format!("{}\n\n{header}\n{entries}", text.trim_end()).trim_start().to_owned();
    };
    let (before, after) = text.split_at(delta.page.whole_lines(lines.start - 1..lines.end).end);
    let gap = if after.is_empty() { "" } else { "\n" };
    format!("{}\n{entries}{gap}{after}", before.trim_end())
}
