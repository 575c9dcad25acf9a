//! The briefings that hold the user's intent: for planning, and for the walk-through.

use super::Briefing;
use autobots_agent::tools::task_text;
use autobots_core::handoff::{RequestOutcome, Role};
use autobots_core::plan::Task;
use autobots_core::review::{
    ExampleState, FindingStanding, ReviewKind, TaskOutcome, TaskState, TaskStatus,
};
use autobots_core::text::{clip, headline, listed};
use autobots_journal::History;

const SPEC_BYTES: usize = 32 * 1024;
const PLAN_BYTES: usize = 96 * 1024;

impl<'a> Briefing<'a> {
    pub fn for_planner(history: &'a History, state: &'a TaskState, memory: &str) -> String {
        let mut briefing = Self::on_a_plan(history, state, Role::Planner, memory);
        briefing.add("The project's own checks", briefing.gates());
        briefing.add_proposal("Your last hand-off, to be handed off again whole");
        briefing.add_findings(
            "Open findings, each of which needs your answer",
            &[FindingStanding::Open],
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_critic(history: &'a History, state: &'a TaskState, memory: &str) -> String {
        let mut briefing = Self::on_a_plan(history, state, Role::Critic, memory);
        briefing.add_proposal("What the Planner proposes");
        briefing.add(
            "The read-back: what a reader who saw only the spec says will be built",
            state.review.read_back.as_deref().unwrap_or_default(),
        );
        briefing.add_findings("Earlier findings that the Planner says are fixed: check each, and raise it again if not", &[FindingStanding::Claimed]);
        briefing.add_findings(
            "Findings that the Lead overruled: do not raise them again",
            &[FindingStanding::Overruled],
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_lead_on_a_plan(history: &'a History, state: &'a TaskState, memory: &str) -> String {
        let mut briefing = Self::on_a_plan(history, state, Role::Lead, memory);
        briefing.add_proposal("What the Planner proposes");
        briefing.add_findings(
            "Disputed findings, each of which needs your ruling",
            &[FindingStanding::Disputed],
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_walk(history: &'a History, state: &'a TaskState) -> String {
        let mut briefing = Self::about(history, state, Role::Evaluator);
        briefing.add_progress();
        let requests = history
            .requests()
            .into_iter()
            .zip(1..)
            .map(|(words, number)| format!("{number}. {words}"));
        briefing.add(
            "The requests to report on",
            requests.collect::<Vec<_>>().join("\n"),
        );
        briefing.sections.join("\n\n")
    }

    /// Adds the user's own words, which are never cut, and the approved spec.
    pub(super) fn add_intent(&mut self) {
        let words = self.history.users_words(&self.state.task.id);
        let builds = self.state.review.kind == ReviewKind::Build;
        self.add(
            "The user's own words, of which the later outrank the earlier",
            words.join("\n\n"),
        );
        if let Some((cycle, proposal)) = self.history.in_force() {
            let is_edited = cycle
                .review
                .approval
                .as_ref()
                .is_some_and(|approval| approval.edited.is_some());
            let heading = if self.state.task.errand.is_some() {
                "The approved spec. The user asked for this task afterwards, so where they differ, the task holds"
            } else if is_edited {
                "The approved spec. The user edited the tasks afterwards, so where they differ, the tasks hold"
            } else {
                "The approved spec"
            };
            self.add(
                heading,
                clip(
                    &proposal.submission.whole_spec(),
                    if builds { SPEC_BYTES / 4 } else { SPEC_BYTES },
                ),
            );
            // An errand may be there to depart from it.
            let mockup = proposal
                .submission
                .mockup
                .as_ref()
                .filter(|_| self.state.task.errand.is_none());
            self.add(
                "The approved mock-up, whose look the pages should have. Its content is made up",
                mockup
                    .map(|html| format!("<mockup>\n{html}\n</mockup>"))
                    .unwrap_or_default(),
            );
        }
    }

    fn on_a_plan(history: &'a History, state: &'a TaskState, role: Role, memory: &str) -> Self {
        let mut briefing = Self::about(history, state, role);
        briefing.add(
            "Corrections that the user has made to plans in this repo",
            memory,
        );
        briefing.add_progress();
        let walked = history
            .run
            .walk()
            .and_then(|walk| walk.review.walk.as_ref());
        let gaps = walked
            .iter()
            .flat_map(|walk| &walk.requests)
            .filter(|request| request.result != RequestOutcome::Shown);
        let gaps = gaps.map(|gap| {
            format!(
                "- {}: {} ({})",
                gap.result,
                headline(&gap.words, 400),
                headline(&gap.evidence, 400)
            )
        });
        briefing.add(
            "What the last walk-through did not see work",
            gaps.collect::<Vec<_>>().join("\n"),
        );
        let failures = history
            .run
            .failed_final_check()
            .into_iter()
            .flat_map(|check| check.failures());
        briefing.add(
            "What failed in the final check",
            failures
                .map(|trial| format!("- {trial}"))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        let failing = history
            .baseline
            .measures
            .iter()
            .filter(|it| it.failure.is_some());
        let failing = failing
            .map(|measure| &measure.command)
            .chain(history.baseline.failing_tests());
        briefing.add(
            "The project's own checks and tests that do not pass on the branch",
            failing
                .take(50)
                .map(|name| format!("- {}", headline(name, 200)))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        let earlier = history
            .run
            .cycles()
            .rfind(|cycle| cycle.task.id != state.task.id);
        let findings = earlier.iter().flat_map(|cycle| cycle.review.findings.all());
        let findings = findings.map(|finding| {
            format!(
                "- ({:?}) {}",
                finding.standing,
                headline(&finding.objection.text, 400)
            )
        });
        briefing.add(
            "The Plan-Critic's findings in the last cycle, which need no answer",
            findings.collect::<Vec<_>>().join("\n"),
        );
        briefing
    }

    fn add_progress(&mut self) {
        let tasks = self.history.run.tasks().iter().map(|state| {
            let task = &state.task;
            let review = &self.history.run.decider(state).review;
            match (state.status(), review.outcome()) {
                (TaskStatus::Accepted, outcome) => {
                    let label = if let Some(TaskOutcome::Accepted(acceptance)) = outcome {
                        acceptance.label()
                    } else {
                        "done"
                    };
                    let summary = review
                        .work
                        .as_ref()
                        .map(|work| headline(&work.completion.summary, 300));
                    let showings = self.history.run.showings(self.history.run.decider(state));
                    let unshown = showings.iter().filter(|it| {
                        *it.task == task.id && it.is_owed && it.state() < ExampleState::ForYourEyes
                    });
                    let unshown = String::from_iter(unshown.map(|it| {
                        format!("\nNot demonstrated: {}", headline(&it.example.text, 200))
                    }));
                    format!(
                        "[{label}] Task {}: {}\n{}{unshown}",
                        task.id,
                        headline(&task.title, 200),
                        summary.unwrap_or_default()
                    )
                }
                (TaskStatus::Skipped, _) => {
                    format!("[skipped] Task {}: {}", task.id, headline(&task.title, 200))
                }
                (status, _) => {
                    let why = review.public_block().map(|block| {
                        format!(
                            "\nWhy it is blocked: {} {}",
                            clip(&block.reason, 1024),
                            block.question
                        )
                    });
                    format!("[{status}] {}{}", in_full(task), why.unwrap_or_default())
                }
            }
        });
        self.add(
            "Where the plan in force stands",
            clip(&tasks.collect::<Vec<_>>().join("\n\n"), PLAN_BYTES),
        );
    }

    fn add_proposal(&mut self, heading: &str) {
        let Some(proposal) = &self.state.review.proposal else {
            return;
        };
        let submission = &proposal.submission;
        let tasks: Vec<_> = submission
            .tasks
            .iter()
            .map(|task| in_full(&task.into()))
            .collect();
        let map = if submission.requests.is_empty() {
            "The Planner listed no requests, so code could not check this. Map the user's words to the tasks yourself.".into()
        } else {
            submission.map().join("\n")
        };
        let text = format!(
            "<spec>\n{}\n</spec>\n\n<tasks>\n{}\n</tasks>\n\nWhy each task is there:\n{map}",
            submission.whole_spec(),
            tasks.join("\n\n")
        );
        self.add(heading, text);
    }
}

fn in_full(task: &Task) -> String {
    let mut text = format!(
        "{}\nDepends on: {}",
        task_text(task),
        listed(&task.depends_on)
    );
    text.extend(
        task.checkpoint
            .iter()
            .map(|how| format!("\nCheckpoint: {how}")),
    );
    text
}
