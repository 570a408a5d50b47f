//! Matches each of a run's files with its row, and indexes those that have none.

use rusqlite::{Connection, Result};

use super::document::analyse;
use super::tables::{self, Row};
use super::{Document, Lookup, Selection};
use crate::context::{LARGEST_FILE, alongside};
use crate::workspace::View;

/// `paths` are sorted.
pub fn update(
    connection: &Connection,
    view: &View,
    selection: &Selection,
    paths: &[String],
) -> Result<Lookup> {
    // Taken before any file is read, so that an edit in between spoils the stamp. They are most of a
    // warm search's time.
    let stamps = |paths: &[String]| paths.iter().map(|path| view.stamp(path)).collect::<Vec<_>>();
    let (early, late) = paths.split_at(paths.len() * 2 / 3);
    let (early, (late, rows)) =
        alongside(|| stamps(early), || (stamps(late), tables::rows(connection)));
    let mut rows = rows?.into_iter().peekable();
    let (mut lookup, mut unlisted, mut is_on_disk) = (Lookup::default(), Vec::new(), false);
    for (path, stamp) in paths.iter().zip(early.into_iter().chain(late)) {
        unlisted.extend(std::iter::from_fn(|| rows.next_if(|row| row.document.path < *path)));
        let versions = std::iter::from_fn(|| rows.next_if(|row| row.document.path == *path));
        let mut versions: Vec<Row> = versions.collect();
        is_on_disk |= stamp.is_some();
        if let Some(at) = versions.iter().position(|row| stamp.is_some() && row.stamp == stamp) {
            lookup.documents.push(versions.swap_remove(at).document);
            continue;
        }
        if view.size(path) > LARGEST_FILE {
            lookup.too_large.push(path.clone());
            continue;
        }
        let bytes = match view.scan(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => continue,
            Err(error) => {
                lookup.unreadable.push((path.clone(), error.to_string()));
                continue;
            }
        };
        let hash = *blake3::hash(&bytes).as_bytes();
        if let Some(at) = versions.iter().position(|row| row.document.hash == hash) {
            let document = versions.swap_remove(at).document;
            // Without it the next search is only slower.
            let _ = stamp.map(|stamp| tables::restamp(connection, document.id, stamp));
            lookup.documents.push(document);
            continue;
        }
        // One other version stays, so that runs on the disk and on what is staged can take turns.
        versions.iter().skip(1).try_for_each(|old| tables::delete(connection, old.document.id))?;
        let (spans, words) = analyse(path, &bytes);
        let row = Row { document: Document { id: 0, path: path.clone(), hash, spans }, stamp };
        let id = tables::insert(connection, &row, &words)?;
        lookup.documents.push(Document { id, ..row.document });
        lookup.indexed.push(path.clone());
    }
    // Another source may hold only a few of the project's files.
    if is_on_disk {
        let mut gone =
            unlisted.into_iter().chain(rows).filter(|row| selection.holds(&row.document.path));
        gone.try_for_each(|row| tables::delete(connection, row.document.id))?;
    }
    Ok(lookup)
}
