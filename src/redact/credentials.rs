//! Finds the credentials in the value of a variable, whatever form they take there.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::names::{is_doubtful_name, is_identifier_name, is_secret_name};
use super::ordinary::{is_number, is_ordinary, is_readable};
use crate::text::format::percent_decoded;

/// How the tokens of well-known services start.
#[rustfmt::skip]
const TOKEN_PREFIXES: &[&str] = &[
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-", "glptt-",
    "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_",
    "AKIA", "ASIA", "AIza", "ya29.", "npm_", "pypi-", "hf_", "gsk_", "xai-", "SG.", "dop_v1_",
    "shpat_", "lin_api_", "ntn_", "ATATT", "dckr_pat_", "hvs.", "glsa_", "sntrys_", "AGE-SECRET-KEY-",
];
const MIN_TOKEN_BYTES: usize = 16;
/// Parts of the addresses of webhooks, whose paths are their credentials.
const WEBHOOK_MARKS: [&str; 4] = ["//hooks.", "/api/webhooks/", ".webhook.", "//api.telegram.org/"];

/// What is known of a value apart from its text.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Suspicion {
    /// Only a part that has the form of a credential is one.
    None,
    /// Its name is doubtful, or the config hands it out, so it is a credential if it looks random.
    IfRandom,
    /// It is a credential, unless it is an ordinary word.
    Named,
}

impl Suspicion {
    pub fn of_variable(name: &str, is_in_config: bool) -> Self {
        if is_secret_name(name) {
            if is_doubtful_name(name) { Self::IfRandom } else { Self::Named }
        } else if is_in_config && !is_identifier_name(name) {
            Self::IfRandom
        } else {
            Self::None
        }
    }
}

/// The credentials in a value, which may be the whole of it.
pub(super) fn in_value(value: &str, suspicion: Suspicion) -> Vec<String> {
    let mut found = Found::default();
    found.scan(value, suspicion);
    found.0
}

/// The credentials among a command's words, such as `--token=X`, `--api-key X` or a URL's password.
pub fn in_words(words: &[String]) -> Vec<String> {
    let mut found = Found::default();
    found.scan_flags(&words.iter().map(String::as_str).collect::<Vec<_>>());
    for word in words {
        found.scan(word, Suspicion::None);
    }
    found.0
}

/// The credentials in this process's variables, which a child inherits and may print.
pub fn in_environment() -> impl Iterator<Item = String> {
    super::variables()
        .into_iter()
        .flat_map(|(name, value)| in_value(&value, Suspicion::of_variable(&name, false)))
}

/// The credentials found so far, in order and without repeats.
#[derive(Default)]
struct Found(Vec<String>);

impl Found {
    fn add(&mut self, secret: &str) {
        if !is_ordinary(secret) && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.to_owned());
        }
    }

    fn scan(&mut self, value: &str, suspicion: Suspicion) {
        let value = value.trim();
        if value.starts_with(['{', '['])
            && let Ok(json) = serde_json::from_str(value)
        {
            let before = self.0.len();
            self.scan_json(&json, Suspicion::None);
            if self.0.len() == before {
                // No field's name gave it away, so the variable's own name decides.
                self.scan_json(&json, suspicion);
            }
            return;
        }
        let words: Vec<&str> = value.split_whitespace().collect();
        let is_url = words.len() == 1 && value.contains("://");
        let is_secret = match suspicion {
            _ if value.contains("PRIVATE KEY-----") || value.contains("PRIVATE KEY BLOCK") => true,
            _ if is_url => false,
            Suspicion::Named => true,
            Suspicion::IfRandom => !is_readable(value),
            Suspicion::None => false,
        };
        if is_secret {
            self.add_with_parts(value);
        }
        self.scan_flags(&words);
        self.scan_schemes(&words, suspicion);
        self.scan_assignments(value);
        for word in value.split(|c: char| c.is_whitespace() || "\"'".contains(c)) {
            self.scan_address(word, suspicion);
        }
        for word in value.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)) {
            if is_known_token(word) {
                self.add(word);
            }
        }
    }

    /// A program may print one line of a key, one of a list of keys, or the half of `user:password`.
    fn add_with_parts(&mut self, secret: &str) {
        self.add(secret);
        for line in secret.lines().flat_map(|line| line.split("\\n")) {
            for part in line.trim().split([',', ':']).chain([line.trim()]) {
                if !is_readable(part) {
                    self.add(part);
                }
            }
        }
    }

    fn scan_json(&mut self, json: &Value, suspicion: Suspicion) {
        match json {
            Value::String(text) => self.scan(text, suspicion),
            Value::Array(items) => items.iter().for_each(|item| self.scan_json(item, suspicion)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    let is_named = is_secret_name(name) && !field.is_object();
                    self.scan_json(field, if is_named { Suspicion::Named } else { suspicion });
                    // Docker keeps `user:password` in base64 under this name.
                    if let ("auth", Some(encoded)) = (name.as_str(), field.as_str()) {
                        self.add_basic_login(encoded);
                    }
                }
            }
            _ => {}
        }
    }

    /// `--api-key X`, and curl's `-u USER:PASSWORD`.
    fn scan_flags(&mut self, words: &[&str]) {
        for pair in words.windows(2) {
            let (flag, value) = (pair[0], pair[1]);
            let takes_value =
                flag.starts_with('-') && !flag.contains('=') && !value.starts_with('-');
            let value = value.trim_matches(['"', '\'']);
            if takes_value && is_secret_name(flag) {
                self.add(value);
            } else if let ("-u" | "--user" | "--proxy-user", Some((_, password))) =
                (flag, value.split_once(':'))
            {
                self.add(password);
            }
        }
    }

    /// `Bearer X`, `Basic X` and `X-Api-Key: X`, alone or within a longer text.
    fn scan_schemes(&mut self, words: &[&str], suspicion: Suspicion) {
        for pair in words.windows(2) {
            let label = pair[0].rsplit(['=', '"', '\'']).next().unwrap_or_default().to_lowercase();
            let token =
                pair[1].split([',', ';']).next().unwrap_or_default().trim_matches(['"', '\'']);
            let is_scheme = ["bearer", "basic", "token"].contains(&label.as_str());
            let is_header = label.ends_with(':') && is_secret_name(&label);
            // In prose, such as a commit message, ordinary words follow these labels.
            let is_whole_value =
                words.len() == 2 && (label == "bearer" || suspicion == Suspicion::Named);
            if (is_scheme || is_header) && (is_whole_value || !is_readable(token)) {
                self.add(token);
                if label == "basic" {
                    self.add_basic_login(token);
                }
            }
        }
    }

    fn add_basic_login(&mut self, encoded: &str) {
        if let Ok(bytes) = BASE64_STANDARD.decode(encoded)
            && let Ok(login) = str::from_utf8(&bytes)
            && let Some((_, password)) = login.split_once(':')
        {
            self.add(password);
        }
    }

    /// `NAME=X` in a connection string, a query, a list of options or a list of headers.
    fn scan_assignments(&mut self, text: &str) {
        for (offset, _) in text.match_indices('=') {
            let mut names = text[..offset]
                .trim_end()
                .rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
            let name = names.next().unwrap_or_default();
            // ODBC's `Pwd=` is a password, but the shell's `PWD=` holds a path, which is ordinary.
            if !is_secret_name(name) && !name.eq_ignore_ascii_case("pwd") {
                continue;
            }
            let rest = text[offset + 1..].trim_start();
            let (rest, ends): (&str, &[char]) = match rest.chars().next() {
                Some('"') => (&rest[1..], &['"']),
                Some('\'') => (&rest[1..], &['\'']),
                Some('{') => (&rest[1..], &['}']),
                _ if text.contains(';') => (rest, &[';', '\n']),
                _ => (rest, &['&', ',', ' ', '\n', '"', '\'']),
            };
            let value = rest.split(ends).next().unwrap_or_default().trim();
            let decoded = percent_decoded(value);
            self.add(value);
            self.add(&decoded);
            self.scan_schemes(&decoded.split(' ').collect::<Vec<_>>(), Suspicion::Named);
        }
    }

    /// The login in a URL or in `user:password@host`, and the path of a webhook.
    fn scan_address(&mut self, word: &str, suspicion: Suspicion) {
        let Some((_, first)) = word.split_once("://") else {
            // Proxies and Go's database drivers take an address with no scheme.
            if let Some((login, host)) = word.rsplit_once('@')
                && login.split_once(':').is_some_and(|(user, _)| !user.contains('/'))
                && host.contains([':', '('])
                && !host.starts_with("sha256:")
            {
                self.add_login(login);
            }
            return;
        };
        for address in word.split("://").skip(1) {
            if let Some(login) = login_of(address) {
                self.add_login(login);
            }
        }
        let is_webhook = WEBHOOK_MARKS.iter().any(|mark| word.contains(mark));
        if is_webhook || suspicion > Suspicion::None {
            let min_bytes = if suspicion == Suspicion::IfRandom { MIN_TOKEN_BYTES } else { 0 };
            for segment in first.split(['/', '?', '&', '=']).skip(1) {
                if segment.len() >= min_bytes && !is_readable(segment) {
                    self.add(segment);
                }
            }
        }
    }

    /// `user:password`, or a token in the place of the user.
    fn add_login(&mut self, login: &str) {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if user.len() >= MIN_TOKEN_BYTES && !is_readable(user) {
            self.add(user);
        }
        self.add(password);
        self.add(&percent_decoded(password));
        // A password that is an ordinary word is masked only beside its user's name.
        if is_ordinary(password) && !["", user, "password"].contains(&password) {
            self.add(login);
        }
    }
}

/// What stands before the `@` in a URL whose scheme has been taken off.
fn login_of(address: &str) -> Option<&str> {
    let authority = address.split(['/', '?', '#']).next()?;
    if let Some((login, _)) = authority.rsplit_once('@') {
        return Some(login);
    }
    // People leave a `/` or `#` in a password unescaped. What follows the colon is then no port.
    let (_, port) = authority.rsplit_once(':')?;
    let (login, _) = address.rsplit_once('@')?;
    (!is_number(port)).then_some(login)
}

fn is_known_token(word: &str) -> bool {
    let is_jwt = word.starts_with("eyJ") && word.matches('.').count() == 2;
    let mut bodies = TOKEN_PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix));
    word.len() >= MIN_TOKEN_BYTES && (is_jwt || bodies.any(|body| !is_readable(body)))
}
