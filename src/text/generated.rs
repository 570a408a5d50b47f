//! Keeps the repository's generated files current.

use std::path::Path;

/// Asserts that the file at `path` holds `text`. If UPDATE_GENERATED is set, rewrites the file
/// first.
pub fn assert_current(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    let is_current = std::fs::read_to_string(&file).is_ok_and(|committed| committed == text);
    assert!(is_current, "{path} is out of date; run `UPDATE_GENERATED=1 cargo test --lib`");
}

/// A Markdown table, or nothing if there are no rows.
pub fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let rows: String = rows.map(|row| line(row.map(|cell| cell.replace('|', "\\|")))).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("\n{}{}|\n{rows}", line(heads.map(str::to_owned)), "|---".repeat(N))
}
