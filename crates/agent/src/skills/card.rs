//! Reads a SKILL.md.

use yaml_rust2::{Yaml, YamlLoader};

use autobots_core::skill_card::{LONGEST_NAME, SkillCard};
use autobots_core::text::{headline, pattern};

pub const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_FRONT: usize = 16 * 1024;

/// With no name of its own, a skill takes its folder's.
pub fn parse_card(text: &str, folder: &str) -> Result<SkillCard, String> {
    let parts = pattern!(r"(?s)\A\s*---[^\S\n]*\n(.*?\n)??(?:---|\.\.\.)[^\S\n]*(?:\n|\z)(.*)");
    let parts = parts
        .captures(text)
        .ok_or("it does not start with a name and a description between two lines of `---`")?;
    let front = parts.get(1).map_or("", |front| front.as_str());
    if front.len() > LONGEST_FRONT {
        return Err("the part between its `---` lines is over 16 KB".into());
    }
    let field = |key| field(front, key).filter(|value| !value.trim().is_empty());
    let card = SkillCard {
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
    if card.body.is_empty() {
        Err("it has no instructions after its description".into())
    } else {
        Ok(card)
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
