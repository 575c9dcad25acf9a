//! The review loop: an author, evidence, a reviewer, pushback, a ruling and a cap.

use super::finding::{Finding, Findings};
use super::probes::HiddenProbe;
use super::{
    Acceptance, Approval, FindingOrigin, FindingStanding, ReviewKind, ReviewStep, RuleViolation,
    RunRules, StepEffect, TaskOutcome,
};
use crate::handoff::{
    Block, Candidate, Demo, Evidence, MutantId, PlanProposal, Proof, Role, Ruling, RulingSide,
    TreeId, Verdict, VerdictDecision, WalkThrough,
};
use crate::text::counted;

/// Interruptions in a row, or rebases on the user's commits in all, before the task is blocked.
pub(super) const SETBACKS: u32 = 3;

/// The stage that a review has reached, which decides whose turn it is.
#[derive(Debug, Clone, PartialEq)]
pub enum ReviewPhase {
    Authoring,
    /// The reviewer, who has not seen the work, writes hidden probes.
    Probing,
    Verifying,
    Ruling,
    Reviewing,
    ReviewingSkip {
        reason: String,
    },
    /// The reviewer has accepted, and its demonstrations have yet to be replayed.
    Demonstrating,
    /// Accepted work was rebased, and needs new evidence but no new review.
    Reverifying,
    /// A fresh reader says what the spec will build.
    ReadingBack,
    Walking,
    Closed(TaskOutcome),
}

/// A question that blocked the work, and the human's answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub block: Block,
    /// The block is in the words of a role that had seen a probe.
    pub sees_probes: bool,
    pub answer: String,
}

/// The state of one task's review: its phase, its rounds, the latest work and evidence, and the findings.
#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub kind: ReviewKind,
    pub(super) rules: RunRules,
    pub(super) errand: Option<crate::plan::Errand>,
    pub phase: ReviewPhase,
    /// Counts steps, so that the result of an earlier assignment can be told from the current one's.
    pub turn: u32,
    pub rounds: u32,
    /// The last round allowed. An answer from the human moves it on, and so does a withdrawn probe.
    pub last_round: u32,
    mismatches: u32,
    interruptions: u32,
    pub(super) rebases: u32,
    /// The latest rebase was on another task's work.
    pub(super) overtaken: bool,
    pub(super) was_spared: bool,
    pub work: Option<Candidate>,
    pub proposal: Option<PlanProposal>,
    /// What a fresh reader said that the latest proposal's spec will build.
    pub read_back: Option<String>,
    pub approval: Option<Approval>,
    pub walk: Option<WalkThrough>,
    /// The latest evidence, which may be on earlier work.
    pub evidence: Option<Evidence>,
    pub findings: Findings,
    pub answers: Vec<Exchange>,
    block_has_seen_probes: bool,
    pub(super) evidence_is_current: bool,
    /// `None` until the reviewer has had its turn to write them.
    pub(super) probes: Option<Vec<HiddenProbe>>,
    /// The examples that the reviewer drew from a task that has none, without sight of the work.
    pub(super) drawn_examples: Vec<String>,
    /// Every demonstration that the reviewer has written, replaced ones too.
    pub(super) demos: Vec<Demo>,
    pub were_demos_sent_back: bool,
    /// For each round that was sent back and not given back, what was open.
    pub(super) sent_back: Vec<Vec<FindingOrigin>>,
    /// The trees that the Lead let go without proof.
    pub(super) let_go: Vec<TreeId>,
    /// The mutants that the Lead ruled meaningless. No task of the run is held to them again.
    pub meaningless: Vec<MutantId>,
}

impl Review {
    pub fn new(kind: ReviewKind, rules: RunRules) -> Self {
        Self {
            kind,
            rules,
            errand: None,
            phase: first_phase(kind),
            proposal: None,
            read_back: None,
            approval: None,
            walk: None,
            turn: 0,
            rounds: 0,
            last_round: rules.rounds,
            mismatches: 0,
            interruptions: 0,
            rebases: 0,
            overtaken: false,
            was_spared: false,
            work: None,
            evidence: None,
            findings: Findings::default(),
            answers: Vec::new(),
            block_has_seen_probes: false,
            evidence_is_current: false,
            probes: None,
            drawn_examples: Vec::new(),
            demos: Vec::new(),
            were_demos_sent_back: false,
            sent_back: Vec::new(),
            let_go: Vec::new(),
            meaningless: Vec::new(),
        }
    }

    /// Whose turn it is.
    pub fn next(&self) -> Option<Role> {
        match self.phase {
            ReviewPhase::Authoring => Some(self.kind.author()),
            ReviewPhase::Verifying | ReviewPhase::Demonstrating | ReviewPhase::Reverifying => {
                Some(Role::Verifier)
            }
            ReviewPhase::Ruling => Some(Role::Lead),
            ReviewPhase::Probing
            | ReviewPhase::Reviewing
            | ReviewPhase::ReviewingSkip { .. }
            | ReviewPhase::ReadingBack
            | ReviewPhase::Walking => Some(self.kind.reviewer()),
            ReviewPhase::Closed(_) => None,
        }
    }

    pub fn outcome(&self) -> Option<&TaskOutcome> {
        match &self.phase {
            ReviewPhase::Closed(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Whether the author has handed anything off.
    pub fn has_work(&self) -> bool {
        self.work.is_some() || self.proposal.is_some()
    }

    /// Why the task is blocked, if any role may read that.
    pub fn public_block(&self) -> Option<&Block> {
        match self.outcome() {
            Some(TaskOutcome::Blocked(block)) if !self.block_has_seen_probes => Some(block),
            _ => None,
        }
    }

    pub fn apply(&mut self, step: &ReviewStep) -> Result<Vec<StepEffect>, RuleViolation> {
        let mut effects = Vec::new();
        let blocked = matches!(self.outcome(), Some(TaskOutcome::Blocked(_)));
        let sees_probes = self.has_seen_probes();
        let builds = self.kind == ReviewKind::Build;
        let phase = match (self.phase.clone(), step) {
            (ReviewPhase::Authoring, ReviewStep::HandedOff { work }) if builds => {
                self.count_round(&mut effects);
                self.findings.answer(&work.completion.responses);
                let before = self.work.replace(work.clone());
                self.evidence_is_current &= before.is_some_and(|before| before.is_same_claim(work));
                self.renew_look();
                if self.probes.is_none() && !self.skips_probes() {
                    ReviewPhase::Probing
                } else {
                    ReviewPhase::Verifying
                }
            }
            (ReviewPhase::Probing, ReviewStep::Probed { probes, examples }) => {
                self.drawn_examples.clone_from(examples);
                self.probes = Some(probes.iter().map(HiddenProbe::from).collect());
                ReviewPhase::Verifying
            }
            (ReviewPhase::Probing, ReviewStep::NoProbes { .. }) => {
                self.probes = Some(Vec::new());
                ReviewPhase::Verifying
            }
            (ReviewPhase::Authoring, ReviewStep::SkipProposed { reason }) if self.is_undo() => {
                ReviewPhase::Closed(TaskOutcome::Skipped {
                    reason: reason.clone(),
                })
            }
            (ReviewPhase::Authoring, ReviewStep::SkipProposed { reason }) if builds => {
                self.count_round(&mut effects);
                ReviewPhase::ReviewingSkip {
                    reason: reason.clone(),
                }
            }
            (
                ReviewPhase::Verifying | ReviewPhase::Demonstrating | ReviewPhase::Reverifying,
                ReviewStep::Verified { evidence },
            ) => {
                self.is_current(Some(&evidence.tree))?;
                self.admit(evidence)?;
                self.weigh(evidence, &mut effects)
            }
            (ReviewPhase::Ruling, ReviewStep::Ruled { rulings }) => {
                self.rule(rulings, &mut effects)
            }
            (ReviewPhase::Ruling, ReviewStep::NoRuling { .. }) => self.rule(&[], &mut effects),
            (ReviewPhase::Authoring, ReviewStep::Proposed { proposal }) if !builds => {
                self.count_round(&mut effects);
                self.findings.answer(&proposal.submission.responses);
                let before = self.proposal.replace((**proposal).clone());
                if before.is_none_or(|before| {
                    before.submission.whole_spec() != proposal.submission.whole_spec()
                }) {
                    self.read_back = None;
                }
                self.after_evidence()
            }
            (ReviewPhase::ReadingBack, ReviewStep::ReadBack { text }) => {
                self.read_back = Some(text.clone());
                ReviewPhase::Reviewing
            }
            (
                ReviewPhase::Reviewing,
                ReviewStep::Reviewed {
                    tree: None,
                    verdict,
                    ..
                },
            ) if !builds => self.review(
                verdict,
                |_| ReviewPhase::Closed(TaskOutcome::Proposed { waived: false }),
                &mut effects,
            )?,
            (
                ReviewPhase::Closed(TaskOutcome::Proposed { waived }),
                ReviewStep::Approved { approval },
            ) if !(waived && approval.unseen) => {
                self.approval = Some(approval.clone());
                ReviewPhase::Closed(TaskOutcome::Approved)
            }
            (ReviewPhase::Closed(TaskOutcome::Proposed { .. }), ReviewStep::Answered { text }) => {
                self.take_answer(
                    Block::new(
                        "The plan was shown for approval.",
                        "What is wrong with the plan that you were shown?",
                    ),
                    text,
                )
            }
            (ReviewPhase::Closed(TaskOutcome::Proposed { .. }), ReviewStep::SkippedByHuman) => {
                ReviewPhase::Closed(TaskOutcome::Skipped {
                    reason: "The human turned this plan down.".into(),
                })
            }
            (ReviewPhase::Walking, ReviewStep::Walked { walk }) => {
                self.walk = Some(walk.clone());
                ReviewPhase::Closed(TaskOutcome::Walked)
            }
            (
                ReviewPhase::Reviewing,
                ReviewStep::Reviewed {
                    tree,
                    verdict,
                    demos,
                    ..
                },
            ) => {
                self.is_current(tree.as_ref())?;
                let accept = |review: &mut Self| {
                    review.take_demos(demos);
                    review.after_accept()
                };
                self.review(verdict, accept, &mut effects)?
            }
            (
                ReviewPhase::ReviewingSkip { reason },
                ReviewStep::Reviewed {
                    tree: None,
                    verdict,
                    ..
                },
            ) => self.review(
                verdict,
                |_| ReviewPhase::Closed(TaskOutcome::Skipped { reason }),
                &mut effects,
            )?,
            (_, ReviewStep::Blocked { block, .. }) if !blocked => {
                ReviewPhase::Closed(TaskOutcome::Blocked(block.clone()))
            }
            (_, ReviewStep::Interrupted { .. }) if self.interruptions + 1 < SETBACKS => {
                self.interruptions += 1;
                self.turn += 1;
                return Ok(effects);
            }
            (_, ReviewStep::Interrupted { role, reason }) if !blocked => block(
                format!("The {role} failed {SETBACKS} times in a row. The last time: {reason}"),
                "This is a fault in Autobots or on this machine, not in the work. Should the team try again?",
                "Run `autobots doctor` and mend what it names, then reply \"try again\".",
            ),
            (
                ReviewPhase::Closed(TaskOutcome::Accepted(acceptance)),
                ReviewStep::Rebased { work, overtaken },
            ) => self.rebase(work, *overtaken, acceptance),
            (
                ReviewPhase::Closed(TaskOutcome::Accepted(Acceptance::OnEvidence(_))),
                ReviewStep::Conflicted { paths },
            ) => self.conflict(paths, &mut effects),
            (ReviewPhase::Closed(TaskOutcome::Blocked(block)), ReviewStep::Answered { text }) => {
                self.take_answer(block, text)
            }
            (_, ReviewStep::Waived) if blocked && self.proposal.is_some() => {
                ReviewPhase::Closed(TaskOutcome::Proposed { waived: true })
            }
            (_, ReviewStep::Waived) if blocked && self.work.is_some() => {
                self.rebases = 0;
                ReviewPhase::Closed(TaskOutcome::Accepted(Acceptance::Waived))
            }
            (_, ReviewStep::SkippedByHuman) if blocked => {
                ReviewPhase::Closed(TaskOutcome::Skipped {
                    reason: "The human chose to go on without it.".into(),
                })
            }
            _ => return Err(RuleViolation("it is out of turn")),
        };
        if let ReviewPhase::Closed(outcome) = &phase {
            effects.push(StepEffect::Closed(outcome.clone()));
            self.block_has_seen_probes = sees_probes && step.words_its_block();
        }
        (self.phase, self.interruptions) = (phase, 0);
        self.turn += 1;
        Ok(effects)
    }

    pub fn is_in_last_round(&self) -> bool {
        self.rounds >= self.last_round
    }

    fn take_answer(&mut self, block: Block, text: &str) -> ReviewPhase {
        self.answers.push(Exchange {
            block,
            sees_probes: self.block_has_seen_probes,
            answer: text.to_owned(),
        });
        // The human may have mended the machine, so the same tree could now fare better.
        self.evidence_is_current = false;
        self.sent_back.clear();
        self.findings.reopen_disputes();
        self.last_round = self.rounds.saturating_add(self.rules.rounds);
        (self.mismatches, self.rebases) = (0, 0);
        first_phase(self.kind)
    }

    fn is_current(&self, tree: Option<&TreeId>) -> Result<(), RuleViolation> {
        match (&self.work, tree) {
            (Some(work), Some(tree)) if work.tree == *tree => Ok(()),
            _ => Err(RuleViolation("it names another tree")),
        }
    }

    fn count_round(&mut self, effects: &mut Vec<StepEffect>) {
        self.rounds += 1;
        effects.push(StepEffect::Round(self.rounds));
    }

    fn weigh(&mut self, evidence: &Evidence, effects: &mut Vec<StepEffect>) -> ReviewPhase {
        let rebased = self.phase == ReviewPhase::Reverifying;
        let demonstrated = self.phase == ReviewPhase::Demonstrating;
        effects.extend(demonstrated.then_some(StepEffect::Demonstrated));
        (self.evidence, self.evidence_is_current) = (Some(evidence.clone()), true);
        self.take_findings_from(evidence, effects);
        self.refer_repeated_failures(evidence, effects);
        if let Some(refused) = self.refused_undo() {
            return refused;
        }
        // The author claimed nothing about a base that it never saw.
        if evidence.check_failed
            && !rebased
            && self
                .work
                .as_ref()
                .is_some_and(|work| work.completion.check_passed)
        {
            self.mismatches += 1;
            effects.push(StepEffect::Mismatch);
            if self.mismatches >= self.rules.mismatches {
                return block(
                    format!(
                        "The {} said that its check passed, but it failed in a fresh clone ({} in all). \
                         The work may rely on something that is not in the repo, or the claim was untrue.",
                        Role::Generator,
                        counted(self.mismatches as usize, "time"),
                    ),
                    "Does this task need something that a fresh clone lacks, such as an ignored file or a service?",
                    "If it does, say what. If not, reply \"try again\". Do not waive it: its own check fails.",
                );
            }
        }
        if rebased && self.overtaken && self.findings.all().iter().any(Finding::is_live) {
            self.spare_round(effects);
        }
        match self.after_evidence() {
            ReviewPhase::Reviewing if rebased => self.acceptance(),
            ReviewPhase::Reviewing if self.skips_probes() => self.without_a_reviewer(effects),
            ReviewPhase::Reviewing if demonstrated => self.after_demonstrating(effects),
            phase => phase,
        }
    }

    fn rule(&mut self, rulings: &[Ruling], effects: &mut Vec<StepEffect>) -> ReviewPhase {
        let for_human = rulings
            .iter()
            .filter(|ruling| ruling.side == RulingSide::Human)
            .find_map(|ruling| {
                let finding = self
                    .findings
                    .that_are(FindingStanding::Disputed)
                    .find(|finding| finding.id == ruling.finding)?;
                let reason = format!(
                    "The team disagrees on a point that only you can decide: {}",
                    finding.objection.text
                );
                Some(block(
                    reason,
                    &ruling.reason,
                    "Reply with the behaviour that you want, best as an example.",
                ))
            });
        self.rule_on_proof(rulings);
        self.findings.rule(rulings, self.has_seen_probes(), effects);
        self.give_back_rounds(effects);
        for_human.unwrap_or_else(|| self.after_evidence())
    }

    fn after_evidence(&mut self) -> ReviewPhase {
        let evidence = self.evidence.as_ref();
        if self.findings.any(FindingStanding::Disputed) {
            ReviewPhase::Ruling
        } else if evidence.is_some_and(|evidence| self.rests_on_what_was_set_aside(evidence)) {
            ReviewPhase::Verifying
        } else if self.findings.any(FindingStanding::Open) {
            self.another_round()
        } else if self.kind == ReviewKind::Plan && self.read_back.is_none() {
            ReviewPhase::ReadingBack
        } else {
            ReviewPhase::Reviewing
        }
    }

    /// The findings decide, not the word `accept`: it cannot carry work past a major one.
    fn review(
        &mut self,
        verdict: &Verdict,
        approved: impl FnOnce(&mut Self) -> ReviewPhase,
        effects: &mut Vec<StepEffect>,
    ) -> Result<ReviewPhase, RuleViolation> {
        if verdict.decision == VerdictDecision::Revise && verdict.findings.is_empty() {
            return Err(RuleViolation("it asks for a revision and gives no finding"));
        }
        self.findings.review(&verdict.findings, effects);
        Ok(if self.findings.any(FindingStanding::Open) {
            self.another_round()
        } else {
            approved(self)
        })
    }

    pub(super) fn acceptance(&mut self) -> ReviewPhase {
        match self.evidence.as_ref().map(Evidence::proof) {
            None | Some(Proof::Failed) => self.another_round(),
            Some(proof) => {
                ReviewPhase::Closed(TaskOutcome::Accepted(Acceptance::OnEvidence(proof)))
            }
        }
    }

    pub(super) fn another_round(&mut self) -> ReviewPhase {
        let open = self.findings.that_are(FindingStanding::Open);
        self.sent_back
            .push(open.map(|finding| finding.origin).collect());
        if self.rounds < self.last_round {
            return ReviewPhase::Authoring;
        }
        let open: Vec<String> = self
            .findings
            .that_are(FindingStanding::Open)
            .map(|finding| format!("{}: {}", finding.id, finding.objection.text))
            .collect();
        block(
            format!(
                "After {}, this is still open:\n{}",
                counted(self.rounds as usize, "round"),
                open.join("\n")
            ),
            "What should the team do differently?",
            "Reply with a hint, or ask for less. Waive it only if you can live with what is still open.",
        )
    }
}

fn first_phase(kind: ReviewKind) -> ReviewPhase {
    if kind == ReviewKind::Walk {
        ReviewPhase::Walking
    } else {
        ReviewPhase::Authoring
    }
}

pub(super) fn block(reason: impl Into<String>, question: &str, advice: &str) -> ReviewPhase {
    ReviewPhase::Closed(TaskOutcome::Blocked(
        Block::new(reason, question).recommending(advice),
    ))
}
