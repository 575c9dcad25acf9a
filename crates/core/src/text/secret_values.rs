//! Picks the secrets out of a file that is known to hold some, so that they can be hidden elsewhere.

use super::{Redactor, pattern};

/// The secrets in the text of an env file, a key or git's settings.
pub fn secret_values(text: &str) -> Vec<String> {
    let shaped = Redactor::default().likely_secrets(text).into_iter();
    let mut found: Vec<&str> = shaped.flat_map(|(_, place)| text[place].lines()).collect();
    let logins = pattern!(
        r#"(?i)://(?:[^\s/:@]*:([^\s/]+)|([^\s/:@]{20,}))@|extraheader\s*=.*\s([^\s"]+)|password=([^\s"';$]+)"#
    );
    let logins = logins.captures_iter(text);
    found.extend(logins.filter_map(|parts| Some(parts.iter().skip(1).flatten().next()?.as_str())));
    let settings = pattern!(
        r#"(?m)^[ \t]*(?:export )?"?([\w.-]+)"?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))"#
    );
    for parts in settings.captures_iter(text) {
        let value = parts.iter().skip(2).flatten().next().map(|it| it.as_str());
        found.extend(value.filter(|value| Redactor::is_secret(&parts[1], value)));
    }
    // Masking a short value or a plain word would garble the project's code.
    let is_word = |it: &str| it.len() < 16 && it.chars().all(|c| c.is_ascii_lowercase());
    found.retain(|it| it.len() >= 8 && !is_word(it) && !it.starts_with("-----"));
    found.into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn secrets_are_told_from_plain_settings() {
        for (text, secret) in [
            ("export API_KEY='made up 12'\r\n", Some("made up 12")),
            ("DB=postgres://app:Made-up-pw@db/app", Some("Made-up-pw")),
            (
                "\turl = https://madeupmadeupmadeup12@host/a.git",
                Some("madeupmadeupmadeup12"),
            ),
            (
                "\textraheader = AUTHORIZATION: basic bWFkZTp1cA==",
                Some("bWFkZTp1cA=="),
            ),
            ("URL=http://localhost:3000\nSECRET=development", None),
            (
                "\turl = ssh://git@host/a.git\n\tsigningkey = 0123ABCD4567",
                None,
            ),
        ] {
            let found = BTreeSet::from_iter(secret_values(text));
            assert_eq!(
                found,
                secret.map(String::from).into_iter().collect(),
                "{text}"
            );
        }
    }
}
