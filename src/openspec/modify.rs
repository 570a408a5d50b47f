//! Starts a change's edit of a requirement, from the text that the spec has now.

use std::sync::Arc;

use super::archive::base_file::{BASE_FILE, BaseFile};
use super::parse::{Block, Operation, Spec, fold};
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

/// Writes the first delta of the new change in `folder`, with a MODIFIED copy of each of `names`, and
/// records their bases.
pub fn copy_in(
    tree: &Tree,
    transaction: &Transaction,
    folder: &str,
    spec_name: &str,
    names: &[String],
) -> Result<(), Error> {
    let id = tree.spec_id(spec_name);
    let spec = existing_spec(tree, spec_name)?;
    let mut text = tree.words.section_header(Operation::Modified) + "\n";
    let mut base_file = BaseFile::empty();
    for name in names {
        let block = requirement(&spec, &id, name)?;
        if base_file.get(spec_name, &block.name).is_none() {
            text += &format!("\n{}\n", block.text());
            base_file.set(spec_name, &block.name, block.content());
        }
    }
    let path = format!("{folder}/specs/{spec_name}/spec.md");
    transaction.write_text(&path, &text)?;
    transaction.write_text(&format!("{folder}/{BASE_FILE}"), &base_file.to_text())?;
    Ok(())
}
