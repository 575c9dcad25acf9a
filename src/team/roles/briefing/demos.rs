//! The parts of a briefing that say which examples are to be demonstrated, and how far they have been.

use super::Briefing;
use autobots_core::handoff::TrialResult;
use autobots_core::plan::ExampleKind;
use autobots_core::review::Showing;
use autobots_core::text::clip;

impl Briefing<'_> {
    pub(super) fn add_examples_to_show(&mut self) {
        let showings = self.history.run.showings(self.state);
        if showings.iter().any(|it| {
            it.trial
                .is_some_and(|trial| trial.result == TrialResult::ShowsNothing)
        }) && self.state.review.were_demos_sent_back
        {
            self.add(
                "You have accepted this work already",
                "A demonstration of yours does not count, as is said below. Write a better one, run it, and accept again. This is your last try at it.",
            );
        }
        let lines = showings
            .iter()
            .zip(1..)
            .map(|(showing, number)| format!("{number}. {}", described(showing)));
        self.add(
            "The examples to demonstrate, by number",
            Vec::from_iter(lines).join("\n"),
        );
    }

    /// A demonstration that was shipped is the shortest account of how to start the app and sign in.
    pub(super) fn add_model_demo(&mut self) {
        let run = &self.history.run;
        let last = run
            .earlier_checks()
            .into_iter()
            .rfind(|check| check.is_demo);
        let text = last.filter(|_| !run.showings(self.state).is_empty());
        let text = text.map(|check| {
            format!(
                "{}:\n```sh\n{}\n```",
                check.name,
                clip(&check.command, 1500)
            )
        });
        self.add(
            "An earlier demonstration, to start from",
            text.unwrap_or_default(),
        );
    }
}

fn described(showing: &Showing<'_>) -> String {
    let duty = match showing.example.kind {
        _ if !showing.is_owed => " (Upkeep, so it needs no demonstration.)",
        ExampleKind::New => "",
        ExampleKind::Kept => " (It must stay true, so it may hold before this task too.)",
        ExampleKind::Forbidden => {
            " (It must be refused. Where it is one person's own, try it signed out and as another user.)"
        }
        ExampleKind::Look => {
            " (A look, for the user to judge. Only bring it on screen. If the page was there before, use steps that work on the old code too.)"
        }
    };
    let mut text = format!(
        "{}{duty}",
        clip(showing.example.text.trim(), 1000).replace('\n', "\n   ")
    );
    match showing.trial {
        Some(_) if showing.holds() => {
            text += "\n   It has a demonstration that holds on this work. Give none for it."
        }
        Some(trial) => {
            let run = trial.run.as_ref().map(|run| clip(&run.to_string(), 3000));
            text += &format!("\n   {trial}\n{}", run.unwrap_or_default());
        }
        None => {}
    }
    let hints = showing
        .trial
        .iter()
        .flat_map(|trial| &trial.recording)
        .flat_map(|it| &it.hints);
    text.extend(hints.map(|hint| format!("\n   For the reviewer: {hint}")));
    text
}
