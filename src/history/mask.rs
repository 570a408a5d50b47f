//! Applies the redactor to history's own records.

use super::records::{EntryKind, Sourced};
use crate::finding::Finding;
use crate::redact::Redactor;

pub fn finding(redactor: &Redactor, mut finding: Finding) -> Sourced {
    redactor.redact_finding(&mut finding);
    let source = finding.excerpt.take().map(|excerpt| excerpt.line);
    Sourced { finding, source }
}

pub fn entry(redactor: &Redactor, what: &mut EntryKind) {
    match what {
        EntryKind::Request { model, messages, .. } => {
            redactor.redact_all(messages.iter_mut().map(|message| &mut message.text).chain([model]))
        }
        EntryKind::Reply { text, tools, .. } => redactor.redact_all(tools.iter_mut().chain([text])),
        EntryKind::Call { tool, arguments, result, .. } => {
            redactor.redact_all([tool, arguments, result])
        }
        EntryKind::Write { file, diff } => redactor.redact_all([file, diff]),
        EntryKind::Step { detail, .. } => redactor.redact_all(detail),
        EntryKind::Note { text } => redactor.redact(text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::pending_events::{CUT, cut, text_of};
    use super::*;

    fn masked(secret: &str, text: &str) -> String {
        let mut redactor = Redactor::default();
        redactor.add("SECRET", [secret]);
        redactor.redacted(text).into_owned()
    }

    #[test]
    fn a_secret_is_found_in_json_in_a_diff_and_at_a_cut() {
        let secret = "pass\"w0rd\ns3cond-line";
        assert_eq!(masked(secret, &text_of(&json!([secret]), 100)), r#"["***"]"#);
        assert_eq!(masked(secret, "+pass\"w0rd\n+s3cond-line"), "+***\n+***");
        assert_eq!(masked("0123456789", &cut("é 0123456789", 11)), format!("é ***{CUT}"));
    }
}
