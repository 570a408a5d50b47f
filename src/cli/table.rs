//! Columns of text, and the cells that several tables share.

use std::time::Duration;

use anstyle::Style;

use crate::cli::console::{CYAN, DIM, GREEN, RED, YELLOW, paint};
use crate::cli::progress::duration;
use crate::history::State;
use crate::text::format::{printable, single_spaced};

pub struct Cell(pub Style, pub String);

pub fn text(text: impl ToString) -> Cell {
    Cell(Style::new(), text.to_string())
}

pub fn state(state: State) -> Cell {
    let style = match state {
        State::Ok => GREEN,
        State::Running | State::Pending => CYAN,
        State::Skipped | State::Interrupted => YELLOW,
        State::Findings | State::Invalid | State::Failed => RED,
    };
    Cell(style.bold(), state.name().to_owned())
}

pub fn time(milliseconds: Option<u64>) -> String {
    milliseconds.map_or_else(String::new, |time| duration(Duration::from_millis(time)))
}

/// Lays out rows in aligned columns. A heading that starts with `>` has its column aligned right.
pub fn table<const N: usize>(headings: [&str; N], rows: Vec<[Cell; N]>) -> String {
    let head = headings.map(|heading| Cell(DIM, heading.trim_start_matches('>').to_owned()));
    let one_line = |Cell(style, text): Cell| match text.contains('\n') {
        true => Cell(style, printable(&single_spaced(&text)).into_owned()),
        false => Cell(style, printable(&text).into_owned()),
    };
    let rows: Vec<_> = [head].into_iter().chain(rows).map(|row| row.map(one_line)).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].1.chars().count()).max().unwrap_or(0)
    });
    let lines = rows.iter().map(|row| {
        let used = row.iter().rposition(|cell| !cell.1.is_empty()).map_or(0, |last| last + 1);
        let cells = row[..used].iter().enumerate().map(|(column, Cell(style, text))| {
            let room = " ".repeat(widths[column] - text.chars().count());
            match headings[column].starts_with('>') {
                true => room + &paint(*style, text),
                false if column + 1 == used => paint(*style, text),
                false => paint(*style, text) + &room,
            }
        });
        cells.collect::<Vec<_>>().join("  ") + "\n"
    });
    lines.collect()
}
