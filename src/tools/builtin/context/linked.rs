//! The pieces that links lead to from the best pieces of a pack.

use std::collections::BTreeSet;

use crate::context::bundle::{Kind, Piece};
use crate::context::index::Selection;
use crate::tools::builtin::openspec_roots::roots;
use crate::tools::builtin::trace::whole_graph;
use crate::tools::{Failure, ToolContext};

/// How many of the best pieces are followed, and how many links from each requirement among them.
const FOLLOWED_PIECES: usize = 3;
const FOLLOWED_LINKS: usize = 4;

pub async fn pieces(
    best: &[Piece],
    selection: Selection,
    call: ToolContext<'_>,
) -> Result<Vec<Piece>, Failure> {
    let place = |piece: &Piece| {
        Some((piece.path.clone()?, piece.line?..=piece.line? + piece.text.matches('\n').count()))
    };
    let places: Vec<_> = best.iter().filter_map(place).take(FOLLOWED_PIECES).collect();
    call.read(move |call| {
        let graph = whole_graph(call, &roots(call)?)?;
        let is_shown = |path: &str, first: usize, last: usize| {
            places.iter().any(|(file, lines)| {
                file == path && first <= *lines.end() && *lines.start() <= last
            })
        };
        let (mut seen, mut pieces) = (BTreeSet::new(), Vec::new());
        for (index, subject) in
            graph.subjects.iter().enumerate().filter(|(_, one)| one.scenario.is_none())
        {
            let units = graph
                .links_of(index)
                .into_iter()
                .take(FOLLOWED_LINKS)
                .map(|(_, edge)| &graph.units[edge.unit]);
            let units: Vec<_> = units.map(|unit| (&unit.path, unit.line, unit.end_line)).collect();
            let own = (&subject.path, subject.line, subject.end_line);
            // A requirement that is shown brings its code and tests, and those bring their requirement.
            let wanted = if is_shown(own.0, own.1, own.2) {
                units
            } else if units.iter().any(|(path, first, last)| is_shown(path, *first, *last)) {
                vec![own]
            } else {
                Vec::new()
            };
            for (path, first, last) in wanted {
                if selection.holds(path)
                    && !is_shown(path, first, last)
                    && seen.insert((path, first))
                {
                    let text = call.view.peek_text(path)?;
                    let lines = Vec::from_iter(text.lines().take(last).skip(first - 1));
                    pieces.push(Piece::of_file(
                        Kind::Link,
                        path,
                        first,
                        lines.join("\n").trim_end(),
                    ));
                }
            }
        }
        Ok(pieces)
    })
    .await
}
