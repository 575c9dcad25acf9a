//! A skill as the journal stores it.

use serde::{Deserialize, Serialize};

use crate::text::pattern;

/// The longest name that a skill may have, in bytes.
pub const LONGEST_NAME: usize = 64;

/// A SKILL.md: its name, its description and its body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SkillCard {
    pub name: String,
    pub description: String,
    pub body: String,
    /// Its author wrote `disable-model-invocation: true`, so it is for a person to start.
    #[serde(skip)]
    pub is_manual: bool,
}

impl SkillCard {
    /// The text of its SKILL.md. The front matter is quoted as JSON, because a JSON string is also a YAML one.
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
