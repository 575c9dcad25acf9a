//! The indexes and logins of pip, uv, Poetry, PDM and Pipenv.

use serde_json::Value;

use super::sources::{SourceReader, ini, shouted, toml};
use autobots_core::text::pattern;

pub fn is_requirements(path: &str) -> bool {
    path.ends_with(".txt") && (path.contains("requirements") || path.contains("constraints"))
}

pub fn read(reader: &mut SourceReader) {
    let mut settings: Vec<_> = reader
        .named(&["pip.conf"])
        .into_iter()
        .flat_map(ini)
        .collect();
    for (variable, value) in reader.host {
        let key = variable
            .strip_prefix("PIP_")
            .or(variable.strip_prefix("UV_"));
        settings.extend(key.map(|key| (key.to_lowercase(), value.clone())));
    }
    for (key, value) in settings {
        match &*key.replace('_', "-") {
            "index-url" | "extra-index-url" | "find-links" | "index" | "default-index" => {
                for word in value.split_whitespace() {
                    let name = word.split_once('=').map(|(name, _)| name);
                    index(reader, word, name.unwrap_or_default());
                }
            }
            "proxy" => reader.proxy(&value),
            "cert" => reader.certificate(&value),
            "trusted-host" | "insecure-host" => {
                let hosts = value.split_whitespace().map(String::from);
                reader.found.route.unchecked.extend(hosts);
            }
            _ => {}
        }
    }
    for line in reader
        .texts(is_requirements)
        .into_iter()
        .flat_map(str::lines)
    {
        let line = line.split(" #").next().unwrap_or_default().trim();
        if pattern!(r"^(?:-[if]|--(?:extra-)?index-url|--find-links)").is_match(line) {
            reader.registry(line);
        } else if !line.starts_with('#') && line.contains("://") {
            reader.download(line);
        }
    }
    for file in reader
        .named(&["uv.toml", "pyproject.toml", "Pipfile"])
        .into_iter()
        .map(toml)
    {
        let tool = &file["tool"];
        for uv in [&file, &file["pip"], &tool["uv"], &tool["uv"]["pip"]] {
            for key in ["index-url", "extra-index-url", "find-links"] {
                let values = each(&uv[key]).chain([&uv[key]]).filter_map(Value::as_str);
                for address in values {
                    index(reader, address, "");
                }
            }
        }
        let lists = [
            &file["index"],
            &file["source"],
            &tool["uv"]["index"],
            &tool["poetry"]["source"],
            &tool["pdm"]["source"],
        ];
        for source in lists.into_iter().flat_map(each) {
            let [address, name] =
                ["url", "name"].map(|key| source[key].as_str().unwrap_or_default());
            index(reader, address, name);
        }
    }
    let entry = pattern!(
        r#"(?:\b(?:url|git|registry)"?\s*[=:]\s*["']|\s@\s*(?:git\+)?)(https?://[^\s"']+)"#
    );
    reader.downloads_in(
        &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"],
        entry,
    );
    let entry =
        pattern!(r#"(?:[{,]\s*(?:url|git)\s*=\s*["']|@\s*git\+|\s@\s*)(https?://[^\s"']+)"#);
    reader.downloads_in(&["pyproject.toml", "Pipfile"], entry);
}

/// uv and Poetry keep a login under the index's name.
fn index(reader: &mut SourceReader, address: &str, name: &str) {
    let Some(url) = reader.registry(address) else {
        return;
    };
    for file in reader.named(&["auth.toml"]).into_iter().map(toml) {
        let saved = &file["http-basic"][name];
        if let (Some(user), Some(password)) =
            (saved["username"].as_str(), saved["password"].as_str())
        {
            reader.basic(&url, user, password);
        }
    }
    for prefix in ["UV_INDEX", "POETRY_HTTP_BASIC"] {
        let part = |part| reader.variable(&format!("{prefix}_{}_{part}", shouted(name)));
        let user = part("USERNAME");
        let password = part("PASSWORD");
        if user.or(password).is_some() {
            reader.basic(&url, user.unwrap_or_default(), password.unwrap_or_default());
        }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
