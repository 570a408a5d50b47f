//! Renames a requirement or a spec, in the specs, in every active change and in their base files.

use std::sync::Arc;

use super::archive::base::{Bases, touched_requirements};
use super::archive::base_file::BaseFile;
use super::parse::{Delta, MarkdownFile, Spec, fold};
use super::{Change, Error, Tree, modify};
use crate::text::diff;
use crate::workspace::{Transaction, path};

/// Returns the name that the requirement had.
pub fn requirement(
    tree: &Tree,
    transaction: &Transaction,
    spec_name: &str,
    from: &str,
    to: &str,
) -> Result<String, Error> {
    let (changes, id) = (tree.changes()?, tree.spec_id(spec_name));
    let touching = touching(&changes, spec_name)?;
    // A requirement that a change adds is not in the spec yet, and the spec may be new too.
    let is_in_delta =
        touching.iter().any(|(_, delta)| entries(delta).any(|(name, _)| name == from));
    let spec = match tree.spec(spec_name)? {
        None if is_in_delta => Arc::new(Spec::parse(MarkdownFile::verbatim(""), tree.words)),
        _ => modify::existing_spec(tree, spec_name)?,
    };
    let from = match modify::requirement(&spec, &id, from) {
        Err(_) if is_in_delta && !spec.page.is_utf16 => from,
        found => &*found?.name,
    };
    if to.contains(char::is_control)
        || tree.words.header_name(&tree.words.header(to)) != Some(to)
        || to.is_empty()
    {
        return Err(format!("`{to}` cannot be a requirement's name; write one line, with no `#` or space at its ends").into());
    }
    if from == to {
        return Err(format!("\"{to}\" is its name already").into());
    }
    let is_rival = |name: &str| name != from && fold(name) == fold(to);
    if spec.blocks.iter().any(|block| is_rival(&block.name)) {
        return Err(format!(
            "the spec `{id}` has a requirement \"{to}\" already; choose another name"
        )
        .into());
    }
    for (change, delta) in &touching {
        if entries(delta).any(|(name, _)| is_rival(name)) {
            let change = &change.id;
            return Err(format!(
                "the change `{change}` uses the name \"{to}\"; choose another, or archive it first"
            )
            .into());
        }
    }
    record_bases(
        tree,
        transaction,
        &changes,
        (spec_name, &spec),
        |base_file| base_file.rename_requirement(spec_name, from, to),
        Some(from),
    )?;
    let headers = spec.blocks.iter().map(|block| (block.name.as_str(), block.lines.start));
    replace_names(transaction, &spec.page, headers, from, to)?;
    for (_, delta) in touching {
        replace_names(transaction, &delta.page, entries(delta), from, to)?;
    }
    Ok(from.to_owned())
}

pub fn spec(tree: &Tree, transaction: &Transaction, from: &str, to: &str) -> Result<(), Error> {
    let spec = modify::existing_spec(tree, from)?;
    let is_plain = |name: &str| {
        !name.is_empty()
            && !name.starts_with('.')
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    if !to.split('/').all(is_plain) {
        return Err(format!("`{to}` cannot be a spec's id; use letters, digits and hyphens, or name a requirement with `from`").into());
    }
    let changes = tree.changes()?;
    let touching = touching(&changes, from)?;
    let mut homes = vec![tree.root.specs.clone()];
    homes.extend(changes.iter().map(|change| change.path("specs")));
    if let Some(taken) =
        homes.iter().map(|home| format!("{home}/{to}/spec.md")).find(|file| tree.view.exists(file))
    {
        return Err(format!("`{taken}` exists already; choose another id").into());
    }
    record_bases(
        tree,
        transaction,
        &changes,
        (from, &spec),
        |base_file| base_file.rename_spec(from, to),
        None,
    )?;
    let homes = [tree.root.specs.clone()]
        .into_iter()
        .chain(touching.iter().map(|(change, _)| change.path("specs")));
    for home in homes {
        let folder = path::join(&home, from);
        let files = tree.files_below(&folder)?;
        // A spec in a folder below is another spec, and stays.
        let others: Vec<&str> =
            files.iter().filter_map(|file| file.strip_suffix("/spec.md")).collect();
        if others.is_empty() && !path::within(from, to) {
            transaction.move_folder(&folder, &path::join(&home, to))?;
        } else {
            for file in
                files.iter().filter(|file| !others.iter().any(|other| path::within(other, file)))
            {
                transaction
                    .move_file(&path::join(&folder, file), &format!("{home}/{to}/{file}"))?;
            }
        }
        transaction.prune(path::upwards(&folder).take_while(|above| *above != home));
    }
    let title = |name: &str| format!("# {name} Specification\n");
    if spec.page.source.text.starts_with(&title(from)) {
        let retitled = |text: &str| Ok::<_, Error>(text.replacen(&title(from), &title(to), 1));
        transaction.edit_text(&tree.root.spec_path(to), retitled)?;
    }
    Ok(())
}

/// The changes with a delta for this spec. One that cannot be read whole may have one.
fn touching<'a>(
    changes: &'a [Arc<Change>],
    spec: &str,
) -> Result<Vec<(&'a Change, &'a Delta)>, Error> {
    changes.iter().try_for_each(|change| change.refuse_gaps())?;
    Ok(changes.iter().filter_map(|change| Some((&**change, change.delta(spec)?))).collect())
}

/// Every requirement name in a delta, with its line.
fn entries(delta: &Delta) -> impl Iterator<Item = (&str, usize)> {
    let dropped = delta.dropped.iter().map(|one| (&*one.requirement.name, one.requirement.line));
    delta.names().map(|(_, name, line)| (name, line)).chain(dropped)
}

fn replace_names<'a>(
    transaction: &Transaction,
    page: &MarkdownFile,
    names: impl Iterator<Item = (&'a str, usize)>,
    from: &str,
    to: &str,
) -> Result<(), Error> {
    let places =
        names.filter(|(name, _)| *name == from).filter_map(|(_, line)| page.find_on(line, from));
    let edits: Vec<_> = places.map(|span| (span, to)).collect();
    if !edits.is_empty() {
        let text = &page.text_to_edit()?.text;
        transaction.write_text(&page.path, &diff::spliced(text, edits))?;
    }
    Ok(())
}

/// Git's history knows an entry by its names, so what it says of a base is stored before they change.
/// `only` is the requirement that is renamed, if it is not the whole spec.
fn record_bases(
    tree: &Tree,
    transaction: &Transaction,
    changes: &[Arc<Change>],
    (spec_name, spec): (&str, &Spec),
    rename: impl Fn(&mut BaseFile) -> bool,
    only: Option<&str>,
) -> Result<(), Error> {
    Bases::with(
        tree,
        changes,
        |change| change.delta(spec_name).is_some(),
        |bases| {
            for (change, delta) in touching(changes, spec_name)? {
                let before = BaseFile::load(tree, change)?;
                let mut after = before.clone();
                for touched in touched_requirements(delta) {
                    let Some(current) = touched.target(spec) else { continue };
                    if only.is_some_and(|name| name != current.name)
                        || touched.changes_nothing(current)
                    {
                        continue;
                    }
                    match bases.find(change, &before, delta, &touched, current) {
                        Ok(Some(base)) => base.store(&mut after, spec_name, &current.name),
                        Ok(None) => {}
                        Err(cause) => {
                            let (id, fix) = (&change.id, cause.fix());
                            return Err(format!(
                                "what `{id}` was written against would be lost: {cause}; {fix}"
                            )
                            .into());
                        }
                    }
                }
                if rename(&mut after) {
                    after.save(transaction, change)?;
                }
            }
            Ok(())
        },
    )
}
