//! Reasoning in a code block that is labelled `thinking` and starts the reply.

const OPENINGS: [&str; 4] = ["```thinking", "```think", "```thought", "```reasoning"];

/// Where the answer starts: after the block, or at 0 if there is none. A block that is never closed
/// leaves no answer.
pub fn answer_start(reply: &str) -> usize {
    let mut rest = reply.trim_start();
    if !rest.lines().next().is_some_and(|line| OPENINGS.contains(&line.trim_end())) {
        return 0;
    }
    // Models nest blocks without lengthening the outer fence, so each labelled fence opens one.
    let mut depth = 0;
    for line in rest.split_inclusive('\n') {
        rest = &rest[line.len()..];
        match line.trim().strip_prefix("```") {
            Some("") => depth -= 1,
            Some(_) => depth += 1,
            None => {}
        }
        if depth == 0 {
            break;
        }
    }
    reply.len() - rest.trim_start().len()
}

/// Whether a reply that is still arriving may be the start of such a block.
pub fn may_become_opening(reply: &str) -> bool {
    OPENINGS.iter().any(|opening| opening.starts_with(reply.trim_start()))
}
