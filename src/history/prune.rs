//! Keeps the database within its bound.

use rusqlite::Connection;

use super::database::Error;
use super::reading::presumed_dead_before;

/// Drops the oldest runs that have ended, but never `newest`.
pub fn prune(database: &Connection, bound: usize, newest: i64) -> Result<(), Error> {
    let number = |pragma: &str| database.query_row(pragma, [], |row| row.get::<_, i64>(0));
    let page = number("PRAGMA page_size")?;
    let used = || -> Result<usize, Error> {
        Ok(((number("PRAGMA page_count")? - number("PRAGMA freelist_count")?) * page) as usize)
    };
    if used()? <= bound {
        return Ok(());
    }
    let mut drop_oldest = database.prepare(
        "DELETE FROM runs WHERE id = (
           SELECT id FROM runs WHERE id != ? AND ifnull(alive_at, 0) < ? ORDER BY id LIMIT 1)",
    )?;
    // To below the bound, so that the next runs need not prune.
    while used()? > bound / 10 * 9 && drop_oldest.execute([newest, presumed_dead_before()])? > 0 {}
    // Giving a page back means moving another, so those within the bound stay for the next runs.
    let excess = number("PRAGMA page_count")? - bound as i64 / page;
    let mut vacuum = database.prepare(&format!("PRAGMA incremental_vacuum({excess})"))?;
    // Each row of the answer is one page.
    let mut pages = vacuum.query([])?;
    while pages.next()?.is_some() {}
    Ok(())
}
