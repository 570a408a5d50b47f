//! The code against the table of modules in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::repository;

/// Each module's row, counted from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| `src/` |")).skip(2);
    let cells = table.map_while(|row| row.strip_prefix('|')?.split('|').next());
    let modules = cells.enumerate().flat_map(|(row, cell)| {
        cell.split(',').map(move |name| (name.trim_matches([' ', '`', '/']).to_owned(), row))
    });
    modules.collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).collect()
}

#[test]
fn the_table_lists_every_module() {
    let root = fs::read_to_string(repository().join("src/lib.rs")).unwrap();
    let declared = root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    assert_eq!(declared.collect::<Vec<_>>(), rows().keys().collect::<Vec<_>>());
}

/// `crate::{a, b}` names no module of the table, and so fails too.
#[test]
fn a_module_imports_only_from_the_rows_below_its_own() {
    let (rows, import) = (rows(), Regex::new(r"\bcrate::(\w*)").unwrap());
    let mut upward = Vec::new();
    for (module, own_row) in &rows {
        for file in rust_files(&repository().join("src").join(module)) {
            for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
                let is_below = rows.get(&found[1]).is_some_and(|row| row > own_row);
                if !is_below && &found[1] != module {
                    upward.push(format!("{}: {}", file.display(), &found[0]));
                }
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
