//! The spellings in which a program or a server may repeat a secret.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use serde_json::Value;

use crate::text::format::percent_encoded;

/// Each spelling of `secret` with a label, the secret itself first. Stored placeholders hold these
/// labels, so a label must keep its meaning.
pub(super) fn spellings(secret: &str) -> Vec<(&'static str, String)> {
    let json = json_escaped(secret);
    let url = percent_encoded(secret, "");
    let mut all = vec![
        ("", secret.to_owned()),
        (".json", json.clone()),
        (".json_twice", json_escaped(&json)),
        // PHP escapes slashes, Python all that is not ASCII, and Go what is special in HTML.
        (".json_slash", json.replace('/', "\\/")),
        (".json_ascii", unicode_escaped(&json, |c| !c.is_ascii())),
        (".json_html", unicode_escaped(&json, |c| "<>&".contains(c))),
        (".url", url.clone()),
        (".url_form", url.replace("%20", "+")),
        (".url_lower", with_lower_case_hex(&url)),
        (".url_slash", percent_encoded(secret, "/")),
        (".url_component", percent_encoded(secret, "!*'()")),
        (".url_path", percent_encoded(secret, "!$%&'()*+,/:;=@[]^|")),
        (".html", html_escaped(secret)),
        // As `export -p` and `set -x` print a value.
        (".shell_double", escaped_in_double_quotes(secret)),
        (".shell_single", secret.replace('\'', r"'\''")),
        (".base64", BASE64_STANDARD.encode(secret)),
    ];
    let labels = [(".b0", ".u0"), (".b1", ".u1"), (".b2", ".u2")];
    for (offset, (standard, url_safe)) in labels.into_iter().enumerate() {
        let encoded = base64_at(secret, offset);
        all.push((standard, encoded.clone()));
        all.push((url_safe, encoded.replace('+', "-").replace('/', "_")));
    }
    all
}

fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn unicode_escaped(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if is_escaped(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn with_lower_case_hex(encoded: &str) -> String {
    let mut lowered = encoded.to_owned();
    for (offset, _) in encoded.match_indices('%') {
        lowered[offset..offset + 3].make_ascii_lowercase();
    }
    lowered
}

fn escaped_in_double_quotes(text: &str) -> String {
    ['\\', '$', '`', '"']
        .iter()
        .fold(text.to_owned(), |text, c| text.replace(*c, &format!("\\{c}")))
}

fn html_escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The base64 digits that depend on the secret alone when it starts `offset` bytes into a group of
/// three, as it may after the `user:` of Basic authentication.
fn base64_at(secret: &str, offset: usize) -> String {
    let bytes = [&vec![0; offset], secret.as_bytes()].concat();
    let digits = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
    BASE64_STANDARD_NO_PAD.encode(&bytes)[digits].to_owned()
}
