//! Which of the user's words stay on this machine. The journal has them whole, for the roles.

use super::{History, JournalEntry, Settlement};
use autobots_core::plan::TaskId;
use autobots_core::review::ReviewStep;
use autobots_core::text::pattern;

/// The answer that a role gets in place of a secret's value.
pub fn secret_is_set(name: &str) -> String {
    format!("The secret {name} is set. Every command has it as that variable.")
}

impl History {
    /// Whether this reply of the user's may hold a password.
    pub fn is_withheld(&self, reply: &str) -> bool {
        self.withheld.contains(reply)
    }

    /// Whether a task's text is that of a file which git ignores, or which lies outside the repo.
    pub fn is_from_private_file(&self, task: &TaskId) -> bool {
        let run_spec = &self.run_spec;
        let is_goal = run_spec.plan_request.is_some()
            && self
                .run
                .cycles()
                .next()
                .is_some_and(|first| first.task.id == *task);
        run_spec.place.stays_private()
            && (is_goal
                || run_spec
                    .plan
                    .tasks
                    .iter()
                    .any(|planned| planned.id == *task))
    }

    /// The passwords that the user typed in a reply. A word that a task's example now holds counts as
    /// made up, and is left out.
    pub fn typed_passwords(&self) -> Vec<String> {
        let examples = || {
            self.run
                .tasks()
                .iter()
                .flat_map(|state| &state.task.examples)
        };
        let typed = self.private.passwords.iter();
        let real = typed.filter(|word| !examples().any(|example| example.contains(*word)));
        real.cloned().collect()
    }

    pub(super) fn note_private_file(&mut self) {
        let run_spec = &self.run_spec;
        if !run_spec.place.stays_private() {
            return;
        }
        let tasks = &run_spec.plan.tasks;
        self.private
            .titles
            .extend(tasks.iter().map(|task| task.title.clone()));
        let texts = run_spec
            .plan_request
            .iter()
            .map(|plan_request| &plan_request.words);
        let texts = texts.chain([&run_spec.plan.goal]);
        let texts = texts.chain(tasks.iter().map(|task| &task.description));
        let texts: Vec<&str> = texts.map(String::as_str).collect();
        self.private.note_document(&texts.join("\n"));
        // A walk-through may report on the goal as one request, and the trail trims each line.
        if let Some(plan_request) = &run_spec.plan_request {
            let lines: Vec<_> = plan_request.words.trim().lines().map(str::trim).collect();
            self.private
                .anywhere
                .extend([plan_request.words.trim().to_owned(), lines.join("\n")]);
        }
    }

    /// Notes the user's words in `entry` that must not be published. Call it once the rules have taken `entry`.
    pub(super) fn note_private_words(&mut self, entry: &JournalEntry) {
        let Some(state) = entry.task().and_then(|task| self.run.get(task)) else {
            return;
        };
        let (asked, reply) = match (entry, entry.step()) {
            (JournalEntry::Steered { text, .. }, _) => (String::new(), text),
            (
                JournalEntry::Settled {
                    ask,
                    settlement: Settlement::Replied(text),
                    ..
                },
                _,
            ) => {
                let asked = self.ask(*ask).map(|state| state.wording());
                (asked.unwrap_or_default(), text)
            }
            (_, Some(ReviewStep::Answered { text })) => {
                let block = state.review.answers.last().map(|exchange| &exchange.block);
                (block.map(|block| block.wording()).unwrap_or_default(), text)
            }
            (_, Some(ReviewStep::Proposed { proposal })) if self.run_spec.place.stays_private() => {
                let tasks = proposal.submission.tasks.iter();
                self.private
                    .titles
                    .extend(tasks.map(|task| task.title.clone()));
                return;
            }
            _ => return,
        };
        let name = pattern!(r"^The secret (\w+) ").captures(reply);
        if name.is_some_and(|name| *reply == secret_is_set(&name[1])) {
            return;
        }
        let task = &state.task;
        let mut published = vec![&self.run_spec.plan.goal, &task.title, &task.description];
        published.extend(&task.examples);
        published.extend(
            self.run_spec
                .plan_request
                .iter()
                .map(|plan_request| &plan_request.words),
        );
        let published: Vec<&str> = published.into_iter().map(String::as_str).collect();
        if !self
            .private
            .note_reply(&asked, reply, &published.join("\n"))
        {
            self.withheld.insert(reply.clone());
        }
    }
}
