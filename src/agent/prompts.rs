//! The roles' prompts and the rubric: compiled in, unless the project has its own under `.autobots/`.

use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::handoff::Rubric;
use crate::review::{Standing, TaskState};
use crate::text::{decode, plain};

const LARGEST: u64 = 256 * 1024;

#[derive(Debug, Clone)]
pub struct Prompts {
    generator: String,
    /// Joins the Generator's, in a round with findings to answer.
    findings: String,
    pub evaluator: String,
    /// The Evaluator's, for when it writes hidden probes.
    pub probes: String,
    pub lead: String,
    pub planner: String,
    pub critic: String,
    /// For the fresh reader of a spec.
    pub read_back: String,
    /// The Evaluator's, for after the last task.
    pub walk: String,
    /// For a project whose checks cannot run.
    pub set_up: String,
    /// The guard's rubric.
    pub action: String,
    pub plan_rubric: Rubric,
    pub rubric: Rubric,
    /// The project's files that replaced built-in ones.
    pub overridden: Vec<String>,
}

impl Prompts {
    pub fn for_generator(&self, state: &TaskState) -> String {
        match state.review.findings.that_are(Standing::Open).next() {
            Some(_) => format!("{}\n{}", self.generator, self.findings),
            None => self.generator.clone(),
        }
    }

    pub fn load(project: &Path) -> Result<Self> {
        let mut overridden = Vec::new();
        let mut read = |name: &str, built_in: &str| -> Result<String> {
            let name = format!(".autobots/{name}");
            let Ok(file) = project.join(&name).canonicalize() else {
                return Ok(built_in.to_owned());
            };
            // A link out of the repo could send any file of the user's to a model.
            let usable = file.starts_with(project)
                && file
                    .metadata()
                    .is_ok_and(|file| file.is_file() && file.len() <= LARGEST);
            let text = if usable {
                plain(&decode(
                    &std::fs::read(&file).or_could_not(format!("read {name}"))?,
                ))
            } else {
                String::new()
            };
            if text.trim().is_empty() {
                return Err(Error::input(format!(
                    "{name} is empty, over 256 KB, or not a file inside the repo"
                ))
                .hint("Write it as markdown, or delete it to use the built-in one."));
            }
            overridden.push(name);
            Ok(text)
        };
        let rubric = Rubric::parse(
            &read("rubrics/code.md", include_str!("../../rubrics/code.md"))?,
            ".autobots/rubrics/code.md",
        )?;
        let generator = read(
            "roles/generator.md",
            include_str!("../../roles/generator.md"),
        )?;
        let evaluator = read(
            "roles/evaluator.md",
            include_str!("../../roles/evaluator.md"),
        )?;
        let probes = read("roles/probes.md", include_str!("../../roles/probes.md"))?;
        let lead = read("roles/lead.md", include_str!("../../roles/lead.md"))?;
        let plan_rubric = Rubric::parse(
            &read("rubrics/plan.md", include_str!("../../rubrics/plan.md"))?,
            ".autobots/rubrics/plan.md",
        )?;
        let critic = read("roles/critic.md", include_str!("../../roles/critic.md"))?;
        Ok(Self {
            findings: read("roles/findings.md", include_str!("../../roles/findings.md"))?,
            action: read("rubrics/action.md", include_str!("../../rubrics/action.md"))?,
            planner: read("roles/planner.md", include_str!("../../roles/planner.md"))?,
            critic: format!("{critic}\n{}", plan_rubric.text),
            read_back: read(
                "roles/read-back.md",
                include_str!("../../roles/read-back.md"),
            )?,
            walk: read(
                "roles/walk-through.md",
                include_str!("../../roles/walk-through.md"),
            )?,
            set_up: read("roles/set-up.md", include_str!("../../roles/set-up.md"))?,
            plan_rubric,
            generator,
            evaluator: format!("{evaluator}\n{}", rubric.text),
            probes,
            lead,
            rubric,
            overridden,
        })
    }
}
