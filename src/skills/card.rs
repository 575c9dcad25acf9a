//! A SKILL.md: its name, its description and its body.

use serde::{Deserialize, Serialize};
use yaml_rust2::{Yaml, YamlLoader};

use crate::text::{headline, pattern};

pub const LONGEST_NAME: usize = 64;
pub const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_FRONT: usize = 16 * 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    pub description: String,
    pub body: String,
    /// Its author wrote `disable-model-invocation: true`, so it is for a person to start.
    #[serde(skip)]
    pub is_manual: bool,
}

impl Card {
    /// With no name of its own, a skill takes its folder's.
    pub fn parse(text: &str, folder: &str) -> Result<Self, String> {
        let parts = pattern!(r"(?s)\A\s*---[^\S\n]*\n(.*?\n)??(?:---|\.\.\.)[^\S\n]*(?:\n|\z)(.*)");
        let parts = parts
            .captures(text)
            .ok_or("it does not start with a name and a description between two lines of `---`")?;
        let front = parts.get(1).map_or("", |front| front.as_str());
        if front.len() > LONGEST_FRONT {
            return Err("the part between its `---` lines is over 16 KB".into());
        }
        let field = |key| field(front, key).filter(|value| !value.trim().is_empty());
        let card = Self {
            name: headline(
                &field("name").unwrap_or_else(|| folder.to_owned()),
                LONGEST_NAME,
            ),
            description: headline(
                &field("description").ok_or("it has no `description`")?,
                LONGEST_DESCRIPTION,
            ),
            body: parts[2].trim().to_owned(),
            is_manual: field("disable-model-invocation").is_some_and(|value| value == "true"),
        };
        match card.body.is_empty() {
            true => Err("it has no instructions after its description".into()),
            false => Ok(card),
        }
    }

    /// A JSON string is also a YAML one.
    pub fn to_file(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        format!(
            "---\nname: {}\ndescription: {}\n---\n\n{}\n",
            quoted(&self.name),
            quoted(&self.description),
            self.body
        )
    }

    /// Whether the name is one that the Agent Skills format allows. Such a name is safe as a folder's.
    pub fn is_well_named(&self) -> bool {
        self.name.len() <= LONGEST_NAME
            && pattern!(r"\A[a-z0-9]+(-[a-z0-9]+)*\z").is_match(&self.name)
    }
}

/// Each field is read by itself, so that a fault in another does no harm. Many real descriptions
/// are not YAML, because of a colon, and are then taken as they were typed.
fn field(front: &str, key: &str) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = front.lines().filter(|line| !line.trim().is_empty());
    let margin = lines.clone().map(indent).min()?;
    let mut lines = lines.skip_while(|line| {
        let named = line
            .split_once(':')
            .map(|(name, _)| name.trim().trim_matches(['"', '\'']));
        indent(line) > margin || !named.is_some_and(|name| name.eq_ignore_ascii_case(key))
    });
    let first = lines.next()?.split_once(':')?.1.trim();
    let is_more =
        |line: &&str| indent(line) > margin || !pattern!(r"^\s*(#|[\w-]+\s*:)").is_match(line);
    let typed = lines
        .take_while(is_more)
        .fold(first.to_owned(), |typed, line| {
            format!("{typed}\n  {}", line.trim())
        });
    // Only a scalar is wanted. Lists and anchors can nest and multiply without bound.
    let is_scalar = !pattern!(r"\A\s*(?:#.*\s*)*(?:[\[{&*!]|[-?]\s)").is_match(&typed);
    let has_keys = pattern!(r#"\A\s*[^\s"'|>][\s\S]*:\s"#).is_match(&typed);
    let read = (is_scalar && !has_keys)
        .then(|| YamlLoader::load_from_str(&format!("value: {typed}")).ok());
    let read = read.flatten().unwrap_or_default();
    Some(match read.first().map(|document| &document["value"]) {
        Some(Yaml::String(text)) => text.clone(),
        Some(Yaml::Boolean(flag)) => flag.to_string(),
        Some(Yaml::Null) => String::new(),
        _ => typed,
    })
}
