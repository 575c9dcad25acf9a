//! Demonstrations: commands that show an example through the real entry point, and what their replay recorded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Transcript;
use crate::plan::Example;
use crate::text::digest;

// A demonstration as the Evaluator hands it off. The doc comments are written for the model.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DemoSubmission {
    /// The example's number, from 1.
    #[schemars(range(min = 1))]
    pub example: usize,
    /// A shell script that starts what it needs, uses the product as its user would, and exits 0 only if the example comes true.
    #[schemars(length(min = 1))]
    pub command: String,
}

/// One example, and the command that is to show it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Demo {
    pub example: Example,
    pub command: String,
}

/// What the Verifier saw when it replayed a demonstration.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    /// From [`Recording::id_of`]. It ties together the replays of one command.
    pub id: String,
    /// Empty unless it used the browser.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<RecordedStep>,
    /// The page at which it ended on the code before the task, if that code had the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_before: Option<RecordedStep>,
    /// What it printed on that code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_before: Option<Transcript>,
    /// Why it shows nothing, or what is wrong with its pages.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// What decides nothing, such as axe's findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// A page just after one step of a demonstration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedStep {
    pub caption: String,
    pub desktop: Picture,
    pub phone: Picture,
}

/// A JPEG. It travels with its bytes, which the run then stores under its name, outside the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

impl Recording {
    pub fn id_of(command: &str) -> String {
        digest(command.trim())[..16].to_owned()
    }

    pub fn pictures_mut(&mut self) -> impl Iterator<Item = &mut Picture> {
        let steps = self.steps.iter_mut().chain(&mut self.step_before);
        steps.flat_map(|step| [&mut step.desktop, &mut step.phone])
    }
}
