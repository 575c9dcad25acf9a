//! The roles' prompts and the rubric: compiled in, unless the project has its own under `.autobots/`.

use std::path::Path;

use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::Rubric;
use autobots_core::review::{FindingStanding, TaskState};
use autobots_core::text::{decode, plain};

const LARGEST: u64 = 256 * 1024;

/// The skills that every role has.
pub const BUILT_IN_SKILLS: [&str; 7] = [
    include_str!("../../../skills/test-first/SKILL.md"),
    include_str!("../../../skills/read-a-failing-test-run/SKILL.md"),
    include_str!("../../../skills/lint-and-fix/SKILL.md"),
    include_str!("../../../skills/debug/SKILL.md"),
    include_str!("../../../skills/try-a-web-app/SKILL.md"),
    include_str!("../../../skills/start-an-app/SKILL.md"),
    include_str!("../../../skills/make-it-look-good/SKILL.md"),
];

/// The system prompts and rubrics of one run, with the project's overrides applied.
#[derive(Debug, Clone)]
pub struct Prompts {
    generator: String,
    /// The Generator's prompt for the first try at one small change.
    small_change: String,
    /// Added to the Generator's prompt in a round that has findings to answer.
    findings: String,
    pub evaluator: String,
    /// The Evaluator's prompt for writing hidden probes.
    pub probes: String,
    pub lead: String,
    pub planner: String,
    pub critic: String,
    /// The prompt for the fresh reader who says what a spec will build.
    pub read_back: String,
    /// The Evaluator's prompt for the walk-through, after the last task.
    pub walk: String,
    /// The set-up assignment's prompt, for a project whose checks cannot run.
    pub set_up: String,
    /// The prompt for `team ask`.
    pub ask: String,
    /// The Evaluator's prompt for someone else's pull request.
    pub pull_request: String,
    /// The rubric by which the guard's model scores a tool call.
    pub action: String,
    pub plan_rubric: Rubric,
    pub rubric: Rubric,
    /// The project's files that replaced built-in ones.
    pub overridden: Vec<String>,
}

impl Prompts {
    pub fn for_generator(&self, state: &TaskState) -> String {
        match state.review.findings.that_are(FindingStanding::Open).next() {
            Some(_) => format!("{}\n{}", self.generator, self.findings),
            None if state.task.errand.is_some() => self.small_change.clone(),
            None => self.generator.clone(),
        }
    }

    /// The texts that the `agent` crate needs, which it does not compile in itself.
    pub fn for_agent(&self) -> autobots_agent::tools::AgentTexts {
        autobots_agent::tools::AgentTexts {
            guard_rubric: self.action.clone(),
            digest: include_str!("../../../roles/digest.md"),
            subagent: include_str!("../../../roles/subagent.md"),
            skills: &BUILT_IN_SKILLS,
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
            &read("rubrics/code.md", include_str!("../../../rubrics/code.md"))?,
            ".autobots/rubrics/code.md",
        )?;
        let generator = read(
            "roles/generator.md",
            include_str!("../../../roles/generator.md"),
        )?;
        let evaluator = read(
            "roles/evaluator.md",
            include_str!("../../../roles/evaluator.md"),
        )?;
        let demos = read("roles/demos.md", include_str!("../../../roles/demos.md"))?;
        let probes = read("roles/probes.md", include_str!("../../../roles/probes.md"))?;
        let lead = read("roles/lead.md", include_str!("../../../roles/lead.md"))?;
        let plan_rubric = Rubric::parse(
            &read("rubrics/plan.md", include_str!("../../../rubrics/plan.md"))?,
            ".autobots/rubrics/plan.md",
        )?;
        let critic = read("roles/critic.md", include_str!("../../../roles/critic.md"))?;
        let usual = include_str!("../../../roles/generator.md");
        let small_change = if generator == usual {
            include_str!("../../../roles/small-change.md")
        } else {
            &generator
        };
        Ok(Self {
            small_change: read("roles/small-change.md", small_change)?,
            findings: read(
                "roles/findings.md",
                include_str!("../../../roles/findings.md"),
            )?,
            action: read(
                "rubrics/action.md",
                include_str!("../../../rubrics/action.md"),
            )?,
            planner: read(
                "roles/planner.md",
                include_str!("../../../roles/planner.md"),
            )?,
            critic: format!("{critic}\n{}", plan_rubric.text),
            read_back: read(
                "roles/read-back.md",
                include_str!("../../../roles/read-back.md"),
            )?,
            walk: read(
                "roles/walk-through.md",
                include_str!("../../../roles/walk-through.md"),
            )?,
            set_up: read("roles/set-up.md", include_str!("../../../roles/set-up.md"))?,
            ask: read("roles/ask.md", include_str!("../../../roles/ask.md"))?,
            pull_request: read(
                "roles/pull-request.md",
                include_str!("../../../roles/pull-request.md"),
            )? + "\n"
                + &rubric.text,
            plan_rubric,
            generator,
            evaluator: format!("{evaluator}\n{demos}\n{}", rubric.text),
            probes,
            lead,
            rubric,
            overridden,
        })
    }
}
