//! Reads a rubric, whose criteria become properties of the verdict.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Severity, ToolSchema, Verdict, VerdictDecision, from_value, object_from, said};
use crate::error::{Error, Result};
use crate::text::pattern;

/// A reviewer's markdown instructions, and the criteria in them that each verdict must answer.
#[derive(Debug, Clone)]
pub struct Rubric {
    pub text: String,
    /// Each key, and the statement that must be true.
    criteria: Vec<(String, String)>,
}

impl Rubric {
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let hint = "Write each criterion once, as a heading such as: ## `works_when_used`: It works when used";
        let mut taken = vec!["decision", "summary", "findings", "criteria", "demos"];
        let mut criteria = Vec::new();
        for (_, [key, statement]) in
            pattern!(r"(?m)^ {0,3}#{2,3}\s+`?([a-z][a-z0-9_]{0,63})(?:`?\s*:|`\s*[-–—])\s*(\S.*)$")
                .captures_iter(text)
                .map(|found| found.extract())
        {
            if taken.contains(&key) {
                return Err(
                    Error::input(format!("{name}: the name `{key}` is already taken")).hint(hint),
                );
            }
            taken.push(key);
            criteria.push((key.to_owned(), statement.trim().to_owned()));
        }
        if criteria.is_empty() {
            return Err(Error::input(format!("{name} has no criteria")).hint(hint));
        }
        Ok(Self {
            text: text.to_owned(),
            criteria,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.criteria.iter().map(|(key, _)| key.as_str())
    }

    pub fn schema(&self) -> ToolSchema {
        let mut schema = ToolSchema::of::<Verdict>();
        for (key, statement) in &self.criteria {
            schema.parameters["properties"][key] =
                json!({"type": "boolean", "description": statement});
            if let Some(required) = schema.parameters["required"].as_array_mut() {
                required.push(json!(key));
            }
        }
        schema
    }

    /// Reads the arguments of `submit_verdict`, and refuses a verdict that faults the work with no finding.
    pub fn read_verdict(&self, arguments: &str) -> Result<Verdict, String> {
        let mut fields = object_from(arguments)?;
        if fields.contains_key("criteria") {
            return Err(
                "There is no field `criteria`. Give each criterion as a field of its own.".into(),
            );
        }
        let mut criteria = BTreeMap::new();
        for (key, _) in &self.criteria {
            let grade = fields.remove(key).and_then(|value| value.as_bool());
            criteria.insert(
                key.clone(),
                grade.ok_or(format!("The criterion `{key}` must be true or false."))?,
            );
        }
        let verdict = Verdict {
            criteria,
            ..from_value(fields)?
        };
        said("summary", &verdict.summary)?;
        for (index, finding) in verdict.findings.iter().enumerate() {
            said(&format!("findings[{index}].text"), &finding.text)?;
            said(&format!("findings[{index}].evidence"), &finding.evidence)?;
        }
        if verdict.decision == VerdictDecision::Revise && verdict.findings.is_empty() {
            return Err("A `revise` needs a finding that tells the author what to change.".into());
        }
        let holds_back = verdict
            .findings
            .iter()
            .any(|finding| finding.severity != Severity::Minor);
        match verdict.criteria.iter().find(|(_, met)| !**met) {
            Some((key, _)) if !holds_back => Err(format!(
                "You graded `{key}` false, but gave no blocker or major finding. Add the finding, or correct the grade."
            )),
            _ => Ok(verdict),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_criterion_is_read_however_its_heading_is_typed() {
        let text = "## Notes: none\n## `fast`: Quick\n## keys: By keyboard\n### `calm` - Calm\n";
        let rubric = Rubric::parse(text, "rubric.md").unwrap();
        assert_eq!(Vec::from_iter(rubric.keys()), ["fast", "keys", "calm"]);
    }
}
