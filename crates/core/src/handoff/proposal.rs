//! What the Planner hands off, and asks. Doc comments on the schema types are written for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FindingResponse;
use crate::plan::{Example, ExampleKind, Task, TaskId, TaskKind, bullets_under};

/// Hand off the spec and the plan. Code checks their structure, the Plan-Critic reviews them, and the user approves them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanSubmission {
    /// Markdown: the goal, and the behaviour by example. It must be clear to someone who has not seen the user's words.
    #[schemars(length(min = 1))]
    pub spec: String,
    /// In the order of building. Leave out tasks that are already finished.
    pub tasks: Vec<PlannedTask>,
    /// Each thing that the user asked for.
    #[serde(default)]
    pub requests: Vec<PlannedRequest>,
    /// Each choice that you made and the user did not.
    #[serde(default)]
    pub assumptions: Vec<Assumption>,
    /// The non-goals: what the user might expect, and will not get.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// For anything with a screen: its main page as one static HTML document of at most 16 KB, with a <style> and made-up content, that fits a phone too. No script or link works. `src` may name an attached picture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub mockup: Option<String>,
    /// One answer for each open finding. Empty when there are none.
    #[serde(default)]
    pub responses: Vec<FindingResponse>,
}

// One task of a plan, as the Planner writes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedTask {
    /// Short, of letters, digits, dots, - and _.
    #[schemars(with = "String")]
    pub id: TaskId,
    /// What the user will be able to do, in one line.
    #[schemars(length(min = 1))]
    pub title: String,
    /// For the Generator: what to build and where, with the names of any command, route or function.
    pub description: String,
    /// Examples in plain words, each with a concrete input and its exact result, so that a check could fail it.
    #[schemars(length(min = 1))]
    pub acceptance: Vec<String>,
    /// The numbers, from 1, of the examples that say how something looks. The user judges those from pictures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub look_examples: Vec<usize>,
    /// Those that are true today, and must stay so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_examples: Vec<usize>,
    /// Those that say what someone may not see or do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbidden_examples: Vec<usize>,
    /// The files and folders that it should change, such as `src/cart/`. The user is asked about any other. Leave it out if you cannot tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The tasks whose work this one needs, or whose files it also changes. Others may be built at the same time.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub depends_on: Vec<TaskId>,
    /// behaviour, the default: a test must prove it. look: only appearance or wording. upkeep: only refactoring, logging, time-outs, locks, indexes or dependencies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "TaskKind")]
    pub kind: Option<TaskKind>,
    /// Only if no test could prove this behaviour: why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub unprovable: Option<String>,
    /// Only on the first task that gives the user something to see: how to try it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub checkpoint: Option<String>,
}

// One thing that the user asked for, and the tasks that give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedRequest {
    /// The user's own words for it.
    pub words: String,
    /// The tasks that give it, finished ones too.
    #[schemars(with = "Vec<String>")]
    pub tasks: Vec<TaskId>,
}

// A choice that the Planner made for the user, shown to them before they approve the plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assumption {
    pub text: String,
    /// How much would have to be redone, or be lost, if it is wrong.
    pub risk: Risk,
    /// The tasks that exist only because of it.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub tasks: Vec<TaskId>,
}

// How costly a wrong assumption would be.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    High,
    Medium,
    Low,
}

// A question that the Planner puts to the user before it writes the plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InterviewQuestion {
    /// In the user's terms, with no jargon.
    #[schemars(length(min = 1))]
    pub question: String,
    /// "You decide" is added for you.
    #[schemars(length(min = 2, max = 5))]
    pub options: Vec<String>,
    /// The option that you would take, and why.
    #[schemars(length(min = 1))]
    pub recommendation: String,
}

/// A submission, and what Autobots worked out from it at the time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanProposal {
    pub submission: PlanSubmission,
    /// The cycle and the round, such as `v2.1`.
    pub version: String,
    /// The plan as a file that `--plan` reads.
    pub file: String,
    /// How it differs from what the human saw last.
    pub changes: Vec<String>,
    pub cost: String,
}

impl PlanSubmission {
    /// The plan's assumptions, the riskiest first. The spec's own section serves if the submission lists none.
    pub fn assumed(&self) -> Vec<(Option<Risk>, String)> {
        let mut assumed: Vec<_> = self
            .assumptions
            .iter()
            .map(|each| (Some(each.risk), each.text.clone()))
            .collect();
        assumed.sort_by_key(|(risk, _)| *risk);
        if assumed.is_empty() {
            assumed.extend(
                bullets_under(&self.spec, &["assum"])
                    .into_iter()
                    .map(|text| (None, text)),
            );
        }
        assumed
    }

    pub fn non_goals(&self) -> Vec<String> {
        if self.left_out.is_empty() {
            bullets_under(
                &self.spec,
                &["non-goal", "non goal", "out of scope", "left out"],
            )
        } else {
            self.left_out.clone()
        }
    }

    /// The spec with its non-goals and assumptions, and nothing that quotes the user.
    pub fn whole_spec(&self) -> String {
        let section = |heading: &str, items: Vec<String>| {
            if items.is_empty() {
                String::new()
            } else {
                format!("\n\n## {heading}\n\n- {}", items.join("\n- "))
            }
        };
        let assumed = self
            .assumed()
            .into_iter()
            .filter_map(|(risk, text)| Some(format!("{text} ({} risk)", risk?.word())));
        [
            self.spec.trim().to_owned(),
            section("Non-goals", self.left_out.clone()),
            section("Assumptions", assumed.collect()),
        ]
        .concat()
    }

    /// Which tasks give each thing that was asked for, or rest on each assumption.
    pub fn map(&self) -> Vec<String> {
        let asked = self
            .requests
            .iter()
            .map(|request| ("Asked", &request.words, &request.tasks));
        let assumed = self
            .assumptions
            .iter()
            .map(|each| ("Assumed", &each.text, &each.tasks));
        let mapped = asked.chain(assumed).filter(|(.., tasks)| !tasks.is_empty());
        mapped
            .map(|(how, what, tasks)| {
                format!("{how}: {what} (tasks: {})", crate::text::listed(tasks))
            })
            .collect()
    }
}

impl Risk {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl From<&PlannedTask> for Task {
    fn from(planned: &PlannedTask) -> Self {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let marks = [
            (&planned.forbidden_examples, ExampleKind::Forbidden),
            (&planned.kept_examples, ExampleKind::Kept),
            (&planned.look_examples, ExampleKind::Look),
        ];
        let examples = planned.acceptance.iter().zip(1..).map(|(text, number)| {
            let mark = marks.iter().find(|(numbers, _)| numbers.contains(&number));
            Example {
                text: text.clone(),
                kind: mark.map_or(ExampleKind::New, |(_, kind)| *kind),
            }
        });
        Self {
            description: planned.description.clone(),
            depends_on: planned.depends_on.clone(),
            paths: planned
                .paths
                .iter()
                .map(|path| path.trim().to_owned())
                .filter(|path| !path.is_empty())
                .collect(),
            kind: planned.kind,
            unprovable: given(&planned.unprovable),
            checkpoint: given(&planned.checkpoint),
            ..Self::titled(planned.id.clone(), planned.title.clone())
        }
        .with_examples(examples)
    }
}
