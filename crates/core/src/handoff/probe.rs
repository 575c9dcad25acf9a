//! What the Evaluator hands off before it sees the work. Doc comments on the schema types are written for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::said;

const MOST: usize = 20;
const MOST_EXAMPLES: usize = 8;

/// Hand off your hidden probes. The list may be empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probes {
    #[schemars(length(max = MOST))]
    pub probes: Vec<Probe>,
    /// Only for a task with no acceptance examples: what its user will see work, each with a concrete input and its result.
    #[serde(default)]
    #[schemars(length(max = MOST_EXAMPLES))]
    pub examples: Vec<String>,
}

// A check that the Evaluator writes before it sees the work, and whose command the Generator never sees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The behaviour, in words, with no input or expected value. It is all that the Generator is told.
    #[schemars(length(min = 1))]
    pub name: String,
    /// A shell command, run from the repo's root, that exits 0 only if the behaviour is right.
    #[schemars(length(min = 1))]
    pub command: String,
}

impl Probes {
    /// Refuses probes that break a rule which the schema cannot express. The error is for the model.
    pub fn vet(&self) -> Result<(), String> {
        if self.probes.len() > MOST {
            return Err(format!("Give at most {MOST} probes."));
        }
        if self.examples.len() > MOST_EXAMPLES {
            return Err(format!("Give at most {MOST_EXAMPLES} examples."));
        }
        self.examples
            .iter()
            .try_for_each(|example| said("examples", example))?;
        for (at, probe) in self.probes.iter().enumerate() {
            said(&format!("probes[{at}].name"), &probe.name)?;
            said(&format!("probes[{at}].command"), &probe.command)?;
            // A command of one word, such as `true`, may be an ordinary word of the name.
            let command = probe.command.trim();
            if command.contains(' ') && probe.name.contains(command) {
                return Err(format!(
                    "`probes[{at}].name` holds the command, and the Generator reads names. Say the behaviour in words."
                ));
            }
        }
        Ok(())
    }
}
