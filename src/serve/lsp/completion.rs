//! Completes the names of a spec's requirements in a delta.

use serde_json::{Value, json};

use super::navigation::Cursor;
use super::snapshot::Refusal;
use super::yaml;
use crate::openspec::{Delta, Operation, Roots, Tree};

/// The protocol's `CompletionItemKind` for a reference.
const REFERENCE: u8 = 18;

pub fn at(cursor: &Cursor) -> Result<Value, Refusal> {
    cursor.snapshot.read(|project, view| {
        if let Some(schema) = yaml::schema_of(project, &cursor.path) {
            return Ok(yaml::complete(cursor, schema).into());
        }
        if !cursor.path.ends_with("/spec.md") {
            return Ok(json!([]));
        }
        for tree in Roots::find(view, &project.config)?.every()? {
            if let Some((_, Some(spec))) = tree.root.change_at(&cursor.path)
                && let Some(page) = tree.page(&cursor.path)?
            {
                return Ok(in_delta(cursor, &tree, &Delta::parse(spec, page, tree.words))?.into());
            }
        }
        Ok(json!([]))
    })
}

fn in_delta(cursor: &Cursor, tree: &Tree, delta: &Delta) -> Result<Vec<Value>, Refusal> {
    let (text, line, end) = (cursor.text(), cursor.position.line, delta.page.all().end);
    let section = delta
        .sections
        .iter()
        .find(|(_, lines)| lines.start <= line && (line < lines.end || lines.end == end));
    let (Some((operation, _)), Some(spec)) = (section, tree.spec(&delta.spec)?) else {
        return Ok(Vec::new());
    };
    let (whole, before, bare_header) =
        (text.line(line), text.before(cursor.position), tree.words.header(""));
    // The cursor is after a header's keyword, or on a line where an entry could begin.
    let keyword = regex!(r"^\s*(?:[-*]\s*)?(?:FROM:\s*)?`?###[^#:：]*[:：]")
        .find(before)
        .map(|found| found.end());
    let is_start = before == whole && bare_header.starts_with(before.trim_end());
    let is_pair_start = *operation == Operation::Renamed
        && regex!(r"^\s*[-*]\s*(?:F|FR|FRO|FROM(?::.*)?)?$").is_match(whole);
    if *operation == Operation::Added || keyword.is_none() && !is_start && !is_pair_start {
        return Ok(Vec::new());
    }
    let next = (line + 1..end).map(|below| text.line(below)).find(|below| !below.trim().is_empty());
    let has_body = next.is_some_and(|next| !regex!(r"^#{1,3}\s").is_match(next));
    if is_start && has_body && before.trim().is_empty() && *operation == Operation::Modified {
        return Ok(Vec::new());
    }
    let is_listed = |name: &str| delta.names().any(|(_, listed, at)| listed == name && at != line);
    let items = spec.blocks.iter().filter(|block| !is_listed(&block.name)).map(|block| {
        let name = &block.name;
        // A MODIFIED entry replaces the whole requirement, so it starts as a copy.
        let body = block.text().split_once('\n').filter(|_| *operation == Operation::Modified && !has_body);
        let body = body.map_or_else(String::new, |(_, body)| format!("\n{}", body.trim_end()));
        let header = tree.words.header(name);
        let pair = format!("- FROM: `{header}`\n- TO: `{header}`");
        let (span, typed, new) = match keyword {
            Some(start) => {
                let end = whole.trim_end().trim_end_matches('`').len().max(before.len());
                let gap = if before[start..].starts_with(' ') { "" } else { " " };
                (start + 1 - gap.len()..end, name, format!("{gap}{name}{body}"))
            }
            None if *operation == Operation::Renamed => (0..whole.len(), if is_pair_start { &pair } else { &header }, pair.clone()),
            None => (0..whole.len(), &header, format!("{header}{body}")),
        };
        json!({
            "label": name,
            "kind": REFERENCE,
            "filterText": typed,
            "documentation": block.body(),
            "textEdit": {"range": text.range_on(line, span), "newText": text.with_own_line_ends(&new)},
        })
    });
    Ok(items.collect())
}
