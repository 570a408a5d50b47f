//! Opens the SQLite databases of the state folder. Each store decides for itself what to do about
//! one that is damaged or has another version.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Error, ErrorCode, OpenFlags, Result};

#[derive(Clone, Copy)]
pub enum Mode {
    /// Creates the database if it does not exist.
    Create,
    Existing,
    /// Only reads, and takes no locks, for a database in a folder that cannot be written.
    Immutable,
}

/// Opens the database at `path`, which must not lead through a link: one in a cloned repository
/// could redirect the writes. `busy_timeout` is how long to wait for another process.
pub fn open(path: &Path, mode: Mode, busy_timeout: Duration) -> Result<Connection> {
    let common = OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let writable = common | OpenFlags::SQLITE_OPEN_READ_WRITE;
    let connection = match mode {
        Mode::Create => Connection::open_with_flags(path, writable | OpenFlags::SQLITE_OPEN_CREATE),
        Mode::Existing => Connection::open_with_flags(path, writable),
        Mode::Immutable => {
            // These are the only characters that SQLite does not take literally in a URI's path.
            let path = path.to_string_lossy().replace('%', "%25");
            let uri = format!("file:{}?immutable=1", path.replace('?', "%3F").replace('#', "%23"));
            let flags = common | OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            Connection::open_with_flags(uri, flags)
        }
    }?;
    connection.busy_timeout(busy_timeout)?;
    Ok(connection)
}

/// The version of the database's tables; 0 if it has none yet.
pub fn version(connection: &Connection) -> Result<i32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn set_version(connection: &Connection, version: i32) -> Result<()> {
    connection.pragma_update(None, "user_version", version)
}

/// Whether the file's content is at fault, and not a lock, a permission or the disk.
pub fn is_damage(error: &Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_finds_a_database_whatever_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let name = if cfg!(unix) { "é %41?#.db" } else { "é %41#.db" };
        let path = dunce::canonicalize(folder.path()).unwrap().join(name);
        assert!(open(&path, Mode::Existing, Duration::ZERO).is_err());
        set_version(&open(&path, Mode::Create, Duration::ZERO).unwrap(), 7).unwrap();
        for mode in [Mode::Create, Mode::Existing, Mode::Immutable] {
            assert_eq!(version(&open(&path, mode, Duration::ZERO).unwrap()).unwrap(), 7);
        }
    }
}
