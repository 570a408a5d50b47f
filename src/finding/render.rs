//! Renders one finding for the terminal, with its source line.

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};

use super::{Finding, Level};
use crate::text::format::printable;

/// A finding as a compiler would print it, with colour codes for the printer to keep or strip.
pub fn render(finding: &Finding) -> String {
    let level = match finding.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Warning => annotate_snippets::Level::WARNING,
        Level::Note => annotate_snippets::Level::NOTE,
    };
    let title = level.primary_title(finding.headline()).id(printable(&finding.rule));
    let mut group = Group::with_title(title);
    match (finding.path.as_deref().map(printable), finding.line, &finding.excerpt) {
        (Some(path), Some(line), Some(excerpt)) => {
            // Escaping a control character lengthens the line, so the offsets are recomputed.
            let [start, end] = [excerpt.span.start, excerpt.span.end].map(|offset| {
                printable(&excerpt.line[..excerpt.line.floor_char_boundary(offset)]).len()
            });
            let snippet = Snippet::source(printable(&excerpt.line)).path(path).line_start(line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(start..end)));
        }
        (Some(path), Some(line), None) => group = group.element(Origin::path(path).line(line)),
        (Some(path), None, _) => group = group.element(Origin::path(path)),
        (None, ..) => {}
    }
    if let Some(hint) = &finding.hint {
        group = group.element(annotate_snippets::Level::HELP.message(printable(hint)));
    }
    let rendered = Renderer::styled().render(&[group]);
    if finding.excerpt.is_some() {
        return rendered;
    }
    // With no source line above it, the empty gutter line before the hint is only a stray mark.
    let is_gutter = |line: &&str| anstream::adapter::strip_str(line).to_string().trim() == "|";
    rendered.lines().filter(|line| !is_gutter(line)).collect::<Vec<_>>().join("\n")
}
