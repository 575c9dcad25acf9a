//! The repositories and logins of Maven and Gradle.

use std::borrow::Cow;

use super::sources::{SourceReader, ini};
use autobots_core::text::pattern;

pub const GRADLE_SCRIPTS: [&str; 4] = [
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];

pub fn read(reader: &mut SourceReader) {
    let files = reader.named(&["settings.xml", "pom.xml"]).into_iter();
    let xml: String = files.map(without_comments).collect();
    let own: String = reader
        .named(&["settings.xml"])
        .into_iter()
        .map(without_comments)
        .collect();
    let servers: Vec<_> = pattern!(r"(?s)<server>.*?</server>")
        .find_iter(&own)
        .collect();
    let places = pattern!(
        r"(?s)<(?:mirror|repository|pluginRepository)>.*?</(?:mirror|repository|pluginRepository)>"
    );
    for place in places.find_iter(&xml).map(|found| found.as_str()) {
        let Some(url) = field(reader, place, "url").and_then(|address| reader.registry(&address))
        else {
            continue;
        };
        let id = field(reader, place, "id");
        let mut named = servers.iter().map(|server| server.as_str());
        if let Some(server) = named.find(|server| field(reader, server, "id") == id)
            && let [Some(user), Some(password)] =
                ["username", "password"].map(|name| field(reader, server, name))
        {
            reader.basic(&url, &user, &password);
        }
    }
    for proxy in pattern!(r"(?s)<proxy>.*?</proxy>").find_iter(&own) {
        let [active, host, port] =
            ["active", "host", "port"].map(|name| field(reader, proxy.as_str(), name));
        if let Some(host) = host.filter(|_| active.as_deref() != Some("false")) {
            reader.proxy(&format!(
                "http://{host}:{}",
                port.as_deref().unwrap_or("8080")
            ));
        }
    }
    let repository = pattern!(
        r#"\bmaven\s*(?:\(|\{[^{}]*?\b(?:url|setUrl)\b)[\s=(]*(?:url\s*=\s*)?(?:uri\()?["']([^"']+)"#
    );
    for script in reader.named(&GRADLE_SCRIPTS) {
        for found in repository.captures_iter(script) {
            reader.registry(&found[1]);
        }
        if script.contains("google()") {
            reader.registry("https://dl.google.com https://maven.google.com");
        }
    }
    for text in reader.named(&["gradle-wrapper.properties", "maven-wrapper.properties"]) {
        for (_, address) in ini(text).iter().filter(|(key, _)| key.ends_with("Url")) {
            reader.download(&address.replace('\\', ""));
        }
    }
}

/// The parts of Maven's settings that say where packages come from.
pub fn without_logins(settings: &str) -> String {
    let private = pattern!(
        r"(?s)<(?:servers|proxies|localRepository|properties)>.*?</(?:servers|proxies|localRepository|properties)>"
    );
    private
        .replace_all(&without_comments(settings), "")
        .into_owned()
}

fn without_comments(xml: &str) -> Cow<'_, str> {
    pattern!(r"(?s)<!--.*?-->").replace_all(xml, "")
}

fn field(reader: &SourceReader, element: &str, name: &str) -> Option<String> {
    let (_, rest) = element.split_once(&format!("<{name}>"))?;
    let text = rest.split_once('<')?.0.trim();
    let escapes = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ];
    let unescape = |text: String, (escape, letter): (&str, &str)| text.replace(escape, letter);
    reader.expand(&escapes.into_iter().fold(text.to_owned(), unescape))
}
