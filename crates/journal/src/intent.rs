//! What the user wants, as the journal has it: their own words, and the spec that they approved.

use super::History;
use autobots_core::handoff::PlanProposal;
use autobots_core::plan::TaskId;
use autobots_core::review::TaskState;

impl History {
    /// The user's goal, feedback and answers, word for word. Those of a planning cycle that is not
    /// approved yet are given only if that cycle is the one `asking`.
    pub fn users_words(&self, asking: &TaskId) -> Vec<String> {
        let own = self
            .run
            .open_cycle()
            .filter(|cycle| cycle.task.id == *asking);
        let mut words = Vec::new();
        for cycle in self.run.approved_cycles().chain(own) {
            let is_first = self.run_spec.plan_request.is_some()
                && self
                    .run
                    .cycles()
                    .next()
                    .is_some_and(|first| first.task.id == cycle.task.id);
            let label = if is_first {
                "Their goal"
            } else {
                "Their feedback, later"
            };
            words.push(format!("{label}:\n{}", cycle.task.description));
            words.extend(
                self.interview(&cycle.task.id)
                    .filter_map(|state| state.exchange()),
            );
            let answers = cycle.review.answers.iter();
            words.extend(answers.map(|exchange| {
                format!(
                    "Asked: {}\nAnswered: {}",
                    exchange.block.question, exchange.answer
                )
            }));
        }
        words
    }

    /// The cycle whose plan is in force, and its last proposal.
    pub fn in_force(&self) -> Option<(&TaskState, &PlanProposal)> {
        let cycle = self.run.approved_cycles().next_back()?;
        Some((cycle, cycle.review.proposal.as_ref()?))
    }

    /// What the walk-through reports on: the Planner's list, or else the user's words whole.
    pub fn requests(&self) -> Vec<String> {
        let listed = self
            .in_force()
            .into_iter()
            .flat_map(|(_, proposal)| &proposal.submission.requests);
        let listed: Vec<_> = listed.map(|request| request.words.clone()).collect();
        if listed.is_empty() {
            self.run
                .approved_cycles()
                .map(|cycle| cycle.task.description.clone())
                .collect()
        } else {
            listed
        }
    }
}
