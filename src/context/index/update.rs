//! Matches each of a run's files with its row in the index, and indexes the files that have none.

use rusqlite::{Connection, Result};

use super::document::analyse;
use super::tables::{self, Row};
use super::{Catalog, Document, Selection};
use crate::context::{LARGEST_FILE, alongside};
use crate::text::ContentHash;
use crate::workspace::View;

/// Brings the index up to date with `paths`, which must be sorted. Also returns those that had
/// to be indexed.
pub fn update(
    connection: &Connection,
    view: &View,
    selection: &Selection,
    paths: &[String],
) -> Result<(Catalog, Vec<String>)> {
    // Take the stamps before reading any file, so that an edit in between invalidates the stamp.
    // They take most of a warm search's time, so two threads share the work.
    let stamps = |paths: &[String]| paths.iter().map(|path| view.stamp(path)).collect::<Vec<_>>();
    let (early, late) = paths.split_at(paths.len() * 2 / 3);
    let (early, (late, rows)) =
        alongside(|| stamps(early), || (stamps(late), tables::rows(connection)));
    let mut rows = rows?.into_iter().peekable();
    let mut catalog = Catalog::default();
    let (mut indexed, mut unlisted, mut is_on_disk) = (Vec::new(), Vec::new(), false);
    for (path, stamp) in paths.iter().zip(early.into_iter().chain(late)) {
        unlisted.extend(std::iter::from_fn(|| rows.next_if(|row| row.document.path < *path)));
        let versions = std::iter::from_fn(|| rows.next_if(|row| row.document.path == *path));
        let mut versions: Vec<Row> = versions.collect();
        is_on_disk |= stamp.is_some();
        if let Some(at) = versions.iter().position(|row| stamp.is_some() && row.stamp == stamp) {
            catalog.push(versions.swap_remove(at).document);
            continue;
        }
        if view.size(path) > LARGEST_FILE {
            catalog.too_large.push(path.clone());
            continue;
        }
        let bytes = match view.scan(path) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => continue,
            Err(error) => {
                catalog.unreadable.push((path.clone(), error.to_string()));
                continue;
            }
        };
        let hash = *ContentHash::of(&bytes).as_bytes();
        if let Some(at) = versions.iter().position(|row| row.document.hash == hash) {
            let document = versions.swap_remove(at).document;
            if let Some(stamp) = stamp {
                // A failure only makes the next search slower.
                let _ = tables::restamp(connection, document.id, stamp);
            }
            catalog.push(document);
            continue;
        }
        // Keep one other version, so that alternating working-tree and staged runs both hit the
        // cache.
        for old in versions.iter().skip(1) {
            tables::delete(connection, old.document.id)?;
        }
        let (spans, words) = analyse(path, &bytes);
        let row = Row { document: Document { id: 0, path: path.clone(), hash, spans }, stamp };
        let id = tables::insert(connection, &row, &words)?;
        catalog.push(Document { id, ..row.document });
        indexed.push(path.clone());
    }
    // Drop the rows of deleted files only when reading from disk: another source of files may hold
    // only a part of the project.
    if is_on_disk {
        for row in unlisted.into_iter().chain(rows) {
            if selection.holds(&row.document.path) {
                tables::delete(connection, row.document.id)?;
            }
        }
    }
    Ok((catalog, indexed))
}
