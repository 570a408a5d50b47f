//! Telling credentials by their names, so that they can be masked in messages.

use crate::config;

/// Whether a variable or a header is named like a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase().replace("AUTHOR_", "");
    ["TOKEN", "KEY", "SECRET", "PASS", "AUTH", "COOKIE"].iter().any(|word| name.contains(word))
}

/// What a child inherits, it can print.
pub fn in_environment() -> impl Iterator<Item = String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| is_secret_name(name)).filter_map(|name| config::variable(&name))
}

/// The credentials among arguments or values: `--token=X`, `--api-key X`, and the password in a URL.
pub fn in_words(words: &[String]) -> Vec<String> {
    let is_secret_flag = |flag: &str| flag.starts_with('-') && is_secret_name(flag);
    let apart = words.windows(2).filter(|pair| is_secret_flag(&pair[0]) && !pair[0].contains('='));
    let joined = words
        .iter()
        .filter_map(|word| word.split_once('='))
        .filter(|(flag, _)| is_secret_flag(flag));
    let passwords = words.iter().filter_map(|word| {
        let (user, _) = word.split_once("://")?.1.split('/').next()?.rsplit_once('@')?;
        Some(user.split_once(':')?.1)
    });
    let values = apart.map(|pair| pair[1].as_str()).chain(joined.map(|(_, value)| value));
    values.chain(passwords).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn credentials_are_found_among_words() {
        let words = "--api-key a --token=b --name c postgres://u:d@h/x https://h/e:f@g";
        let words: Vec<String> = words.split(' ').map(str::to_owned).collect();
        assert_eq!(super::in_words(&words), ["a", "b", "d"]);
    }
}
