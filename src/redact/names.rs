//! What the name of a variable, header, flag or field says about its value.

/// Words that mark a credential when they stand alone in a name.
#[rustfmt::skip]
const CREDENTIAL_WORDS: &[&str] = &[
    "AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "COOKIES", "CREDENTIAL", "CREDENTIALS", "CREDS",
    "DBPASS", "DSN", "JWT", "PASS", "PASSCODE", "PASSWORDS", "PAT", "PSK", "PSW", "PW", "SALT",
    "SECRETS", "SIG", "SIGNATURE", "SSHPASS", "TOKENS",
];
/// Words that mark a credential even when glued to another word, as in `PGPASSWORD`.
#[rustfmt::skip]
const CREDENTIAL_ENDINGS: &[&str] = &[
    "ACCESSKEY", "APIKEY", "APPKEY", "AUTHKEY", "MASTERKEY", "PASSPHRASE", "PASSWD", "PASSWORD",
    "PRIVATEKEY", "SECRET", "SECRETKEY", "TOKEN", "WEBHOOK",
];
/// A `KEY` after one of these words is an identifier, as in `CACHE_KEY`.
#[rustfmt::skip]
const PUBLIC_KEYS: &[&str] = &[
    "CACHE", "CONFIG", "FOREIGN", "IDEMPOTENCY", "ISSUE", "PARTITION", "PROJECT", "PUB", "PUBLIC",
    "SORT", "SPACE",
];
/// A `KEY` after one of these words is a credential, even if its value reads as words.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "ACCESS", "ADMIN", "API", "APP", "CLIENT", "DEPLOY", "ENCRYPTION", "MASTER", "PRIVATE", "SERVICE",
    "SESSION", "SIGNING", "SSH",
];
/// A name that ends in one of these words holds a setting, as `TOKEN_FILE` and `AUTH_METHOD` do.
#[rustfmt::skip]
const SETTING_ENDINGS: &[&str] = &[
    "ADDR", "ALGORITHM", "ALIAS", "ARN", "AUDIENCE", "BACKEND", "BRANCH", "CMD", "COMMAND", "COMMIT",
    "DATE", "DIR", "DOMAIN", "EMAIL", "ENABLED", "ENDPOINT", "ENV", "EXPIRY", "FILE", "FOLDER",
    "HELPER", "HOME", "HOST", "ID", "ISSUER", "LENGTH", "LIMIT", "METHOD", "MODE", "MODEL", "NAME",
    "PATH", "PORT", "PREFIX", "PROVIDER", "REF", "REGION", "REPO", "REPOSITORY", "REVISION",
    "SCHEME", "SCOPE", "SCOPES", "SHA", "SOCK", "SOCKET", "SOURCE", "STORE", "TAG", "TIMEOUT",
    "TITLE", "TTL", "TYPE", "URI", "URL", "USER", "USERNAME", "VERSION",
];
#[rustfmt::skip]
const IDENTIFIER_ENDINGS: &[&str] = &[
    "ARN", "BRANCH", "COMMIT", "DATE", "DIGEST", "DIR", "DOMAIN", "EMAIL", "FILE", "HASH", "HOME",
    "HOST", "ID", "IMAGE", "MODEL", "NAME", "PATH", "REF", "REPO", "REPOSITORY", "REVISION", "SHA",
    "SOCK", "TAG", "TIME", "TIMESTAMP", "TITLE", "USER", "USERNAME", "VERSION",
];

/// Whether a name says that its value is a credential. Only whole words count, so `PASSENGER_ENV`
/// and `GIT_AUTHOR` do not.
pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        // These end like a setting, but whoever has the value has access.
        [.., "SECRET" | "SESSION", "ID"] | [.., "WEBHOOK" | "HOOK", "URL" | "URI"] => return true,
        // A bare `PWD` is the shell's working directory.
        [_, .., "PWD"] => return true,
        ["MAX" | "MIN", ..] | [.., "MAX" | "MIN", _] => return false,
        [.., last] if SETTING_ENDINGS.contains(&last) => return false,
        _ => {}
    }
    words.iter().enumerate().any(|(position, word)| match *word {
        "KEY" | "KEYS" => position == 0 || !PUBLIC_KEYS.contains(&words[position - 1]),
        _ => {
            CREDENTIAL_WORDS.contains(word)
                || CREDENTIAL_ENDINGS.iter().any(|ending| word.ends_with(ending))
        }
    })
}

/// Whether a name that may be a credential's is as often a setting's, as `PRIMARY_KEY` and `AUTH` are.
pub(super) fn is_doubtful_name(name: &str) -> bool {
    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["AUTH"] => true,
        [ref before @ .., "KEY" | "KEYS"] => {
            !before.iter().any(|word| SECRET_KEYS.contains(word))
                && !is_secret_name(&before.join("_"))
        }
        _ => false,
    }
}

/// Whether a name says that its value identifies something, and so may look random and be no secret.
pub(super) fn is_identifier_name(name: &str) -> bool {
    words_of(name).last().is_some_and(|last| IDENTIFIER_ENDINGS.contains(&last.as_str()))
}

/// The words of `API_KEY2`, `x-api-key` or `apiKey`, in upper case and without digits.
fn words_of(name: &str) -> Vec<String> {
    let runs = name.split(|c: char| !c.is_ascii_alphabetic());
    runs.flat_map(camel_case_parts).map(str::to_ascii_uppercase).collect()
}

/// Splits a run of letters before each capital that follows a lower-case letter.
pub(super) fn camel_case_parts(letters: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut follows_lower_case = false;
    for (offset, letter) in letters.char_indices() {
        if follows_lower_case && letter.is_uppercase() {
            parts.push(&letters[start..offset]);
            start = offset;
        }
        follows_lower_case = letter.is_lowercase();
    }
    if start < letters.len() {
        parts.push(&letters[start..]);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn a_name_is_judged_by_whole_words() {
        let secret = "GITHUB_TOKEN PGPASSWORD MYSQL_PWD x-api-key apiKey GH_PAT SENTRY_DSN \
                      SLACK_WEBHOOK_URL SECRET_KEY_BASE API_KEY2 Authorization VAULT_SECRET_ID";
        for name in secret.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        let other = "PASSENGER_APP_ENV KEYBOARD GIT_AUTHOR SSH_AUTH_SOCK TOKEN_FILE PWD OLDPWD PATH \
                     GIT_ASKPASS CACHE_KEY GIT_CONFIG_KEY_0 LLM_MAX_TOKENS TOKENIZERS_PARALLELISM";
        for name in other.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
