//! The review of someone else's pull request: the Evaluator's hand-off, and the result as a page, a comment and text.

use maud::{DOCTYPE, PreEscaped, html};
use serde::Serialize;

use super::report::{STYLE, unlinked};
use autobots_agent::tools::{Screenshot, Toolbox, spec};
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::handoff::{Check, CheckResult, CommitId, Proof, Rubric, Severity, Verdict};
use autobots_core::text::markdown::{inline, quote, verbatim};
use autobots_core::text::{Redactor, clip, plain};
use autobots_model::{ToolCall, ToolSpec};

/// GitHub takes a comment of 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;

/// Takes the Evaluator's verdict, with its screenshots.
pub struct ReviewHandler<'a>(pub &'a Rubric);

impl HandOffHandler for ReviewHandler<'_> {
    type HandOff = (Verdict, Vec<Screenshot>);

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec("submit_verdict", self.0.schema())]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<Self::HandOff, CallRefusal> {
        let verdict = self.0.read_verdict(&call.arguments)?;
        if !objects(&verdict) && toolbox.runs.is_empty() {
            return Err(
                "You have not run anything, so you may not accept. Try the work with `bash` first."
                    .to_owned()
                    .into(),
            );
        }
        Ok((verdict, toolbox.screenshots.clone()))
    }
}

fn objects(verdict: &Verdict) -> bool {
    verdict
        .findings
        .iter()
        .any(|finding| finding.severity != Severity::Minor)
}

/// All that was found. Its fields are the JSON of `autobots review`.
#[derive(Serialize, serde::Deserialize)]
pub struct PullReview {
    pub number: u64,
    pub title: String,
    pub head: CommitId,
    pub verdict: Proof,
    pub checks: Vec<Check>,
    /// `None` if the project could not be set up for the Evaluator, or it did not finish.
    pub review: Option<Verdict>,
    /// Why the Evaluator did not finish. It is for the user, and is never posted.
    pub unfinished: Option<String>,
}

impl PullReview {
    pub fn passes(&self) -> bool {
        self.verdict.is_sound() && self.review.as_ref().is_some_and(|it| !objects(it))
    }

    fn answer(&self) -> &'static str {
        match self.verdict {
            _ if self.passes() => "Nothing was found against merging it.",
            Proof::Failed => "Do not merge it: its checks fail.",
            _ if self.review.as_ref().is_some_and(objects) => {
                "Do not merge it yet: the Evaluator found faults."
            }
            proof if proof.is_sound() && self.unfinished.is_some() => {
                "Its checks pass, but the Evaluator did not finish trying it."
            }
            _ => "It was not shown to work.",
        }
    }

    fn meaning(&self) -> String {
        if self.verdict.is_sound() && self.review.as_ref().is_some_and(objects) {
            return format!(
                "Its own checks pass on commit {}, but they do not catch what a model found when it tried the work.",
                self.head.short()
            );
        }
        format!(
            "The Verifier's verdict on commit {} is {}: {}.",
            self.head.short(),
            self.verdict,
            self.verdict.meaning()
        )
    }

    pub fn text(&self) -> String {
        let mut parts = vec![crate::ui::checks(&self.checks), self.meaning()];
        let set_off = |text: &str| plain(text.trim()).replace('\n', "\n  | ");
        for review in self.review.iter() {
            parts.push(format!("The Evaluator: {}", set_off(&review.summary)));
            parts.extend(
                review
                    .findings
                    .iter()
                    .map(|it| format!("{}: {}", it.severity, set_off(&it.text))),
            );
        }
        parts.extend(
            self.unfinished
                .iter()
                .map(|why| format!("There is no review, because {}", set_off(why))),
        );
        parts.push(self.answer().into());
        parts.join("\n\n")
    }

    /// It mentions nobody, and whatever is not our own word is quoted.
    pub fn markdown(&self) -> String {
        let quoted = |text: &str| quote(&unlinked(&clip(text, 2000)));
        let mut parts = vec![format!("## Autobots: {}", self.answer()), self.meaning()];
        for check in self
            .checks
            .iter()
            .filter(|it| it.result == CheckResult::Fail)
        {
            parts.extend([
                format!("**{} fails**", inline(&check.name)),
                quoted(&check.detail),
            ]);
        }
        for review in self.review.iter() {
            parts.extend([
                "**The Evaluator, a model, tried it**".into(),
                quoted(&review.summary),
            ]);
            for finding in &review.findings {
                parts.push(format!(
                    "**Finding ({})**\n\n{}\n\n{}",
                    finding.severity,
                    quoted(&finding.text),
                    verbatim(&clip(&finding.evidence, 1500))
                ));
            }
        }
        let mut size = 0;
        let fits = |part: &&String| {
            size += part.len() + 2;
            size < LONGEST_COMMENT
        };
        let kept = parts.iter().take_while(fits).count();
        if kept < parts.len() {
            parts.splice(kept.., ["The rest did not fit.".into()]);
        }
        parts.join("\n\n")
    }

    pub fn html(&self, screenshots: &[Screenshot], redactor: &Redactor) -> String {
        let tone = |is_good: bool| if is_good { "good" } else { "bad" };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "Pull request " (self.number) " · Autobots" }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    p.goal { span.label { "Autobots review of pull request " (self.number) } " " bdi.theirs { (plain(&self.title)) } }
                    section.first-screen.(tone(self.passes())) { h1 { (self.answer()) } p { (self.meaning()) } }
                    @if let Some(review) = &self.review {
                        h2 { "What the Evaluator, a model, saw when it tried it" }
                        div.card { blockquote.theirs { (plain(&review.summary)) } }
                        @for finding in &review.findings {
                            article.card {
                                h3 { "Finding (" (finding.severity) ")" }
                                figure { blockquote.theirs { (plain(&finding.text)) } }
                                figure { blockquote.theirs.verbatim { (plain(&finding.evidence)) } }
                            }
                        }
                        div.shots {
                            @for shot in screenshots {
                                figure.card {
                                    figcaption { bdi.theirs { (plain(&redactor.redact(&shot.caption))) } }
                                    (super::report::image(&shot.image.bytes(), "desktop", "A screenshot"))
                                }
                            }
                        }
                    }
                    details.engineers open[!self.verdict.is_sound()] {
                        summary { h2 { "What the Verifier, which is no model, found" } }
                        @for check in &self.checks {
                            article.card {
                                div.heading { h3 { (check.name) } span.badge.(tone(check.result != CheckResult::Fail)) { (check.result) } }
                                figure { blockquote.theirs { (plain(&check.detail)) } }
                                @if let Some(run) = &check.run { figure { blockquote.theirs.verbatim { (plain(&run.to_string())) } } }
                            }
                        }
                    }
                }
            }
        };
        page.into_string()
    }
}
