//! Keeps the database within its size limit.

use rusqlite::Connection;

use super::database::Error;
use super::reading::presumed_dead_before;

/// Deletes the oldest ended runs, but never `newest`, until the database fits in `bound` bytes.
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
    // Prune to 90% of the limit, so that the next runs need not prune.
    while used()? > bound / 10 * 9 && drop_oldest.execute([newest, presumed_dead_before()])? > 0 {}
    // Releasing a page means moving another, so free pages within the limit stay for reuse.
    let excess = number("PRAGMA page_count")? - bound as i64 / page;
    let mut vacuum = database.prepare(&format!("PRAGMA incremental_vacuum({excess})"))?;
    // The pragma releases one page for each row that is read.
    let mut pages = vacuum.query([])?;
    while pages.next()?.is_some() {}
    Ok(())
}
