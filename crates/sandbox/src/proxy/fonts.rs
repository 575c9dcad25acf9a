//! Answers for Google Fonts, so that a build which fetches its fonts can be tried. Nothing is sent.

use reqwest::Url;

use super::host_of;

pub fn is_host(url: &Url) -> bool {
    host_of(url) == "fonts.googleapis.com"
}

/// Each family that the address asks for, as a font that the machine has.
pub fn stylesheet(url: &Url) -> String {
    let mut css = String::new();
    for (_, families) in url.query_pairs().filter(|(key, _)| key == "family") {
        for family in families.split('|') {
            let name = family
                .chars()
                .take_while(|c| c.is_alphanumeric() || " -_".contains(*c));
            css += &format!(
                "/* latin */\n@font-face {{\n  font-family: '{}';\n  font-style: normal;\n  \
                 font-weight: 400;\n  font-display: swap;\n  src: local('Arial');\n}}\n",
                String::from_iter(name)
            );
        }
    }
    css
}
