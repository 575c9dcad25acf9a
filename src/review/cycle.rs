//! The review loop: an author, evidence, a reviewer, pushback, a ruling and a cap.

use super::finding::{Finding, Findings};
use super::probes::Hidden;
use super::weighing::UNPROVEN;
use super::{Acceptance, Approval, Effect, Kind, Origin, Outcome, Refused, Rules, Standing, Step};
use crate::handoff::{
    Block, Candidate, Decision, Evidence, Proof, Proposal, Role, Ruling, Side, TreeId, Verdict,
    WalkThrough,
};
use crate::text::counted;

/// Interruptions in a row, or rebases on the user's commits in all, before the task is blocked.
pub(super) const SETBACKS: u32 = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Phase {
    Authoring,
    /// The reviewer, who has not seen the work, writes hidden probes.
    Probing,
    Verifying,
    Ruling,
    Reviewing,
    ReviewingSkip {
        reason: String,
    },
    /// Accepted work was rebased, and needs new evidence but no new review.
    Reverifying,
    /// A fresh reader says what the spec will build.
    ReadingBack,
    Walking,
    Closed(Outcome),
}

/// A question that blocked the work, and the human's answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub block: Block,
    /// The block is in the words of a role that had seen a probe.
    pub sealed: bool,
    pub answer: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Review {
    pub kind: Kind,
    pub(super) rules: Rules,
    pub phase: Phase,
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
    pub proposal: Option<Proposal>,
    /// Of the latest proposal's spec.
    pub read_back: Option<String>,
    pub approval: Option<Approval>,
    pub walk: Option<WalkThrough>,
    /// The latest evidence, which may be on earlier work.
    pub evidence: Option<Evidence>,
    pub findings: Findings,
    pub answers: Vec<Exchange>,
    block_is_sealed: bool,
    pub(super) evidence_is_current: bool,
    /// `None` until the reviewer has had its turn to write them.
    pub(super) probes: Option<Vec<Hidden>>,
    /// For each round that was sent back and not given back, what was open.
    pub(super) sent_back: Vec<Vec<Origin>>,
    /// The trees that the Lead let go without proof.
    pub(super) let_go: Vec<TreeId>,
}

impl Review {
    pub fn new(kind: Kind, rules: Rules) -> Self {
        Self {
            kind,
            rules,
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
            block_is_sealed: false,
            evidence_is_current: false,
            probes: None,
            sent_back: Vec::new(),
            let_go: Vec::new(),
        }
    }

    /// Whose turn it is.
    pub fn next(&self) -> Option<Role> {
        match self.phase {
            Phase::Authoring => Some(self.kind.author()),
            Phase::Verifying | Phase::Reverifying => Some(Role::Verifier),
            Phase::Ruling => Some(Role::Lead),
            Phase::Probing
            | Phase::Reviewing
            | Phase::ReviewingSkip { .. }
            | Phase::ReadingBack
            | Phase::Walking => Some(self.kind.reviewer()),
            Phase::Closed(_) => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match &self.phase {
            Phase::Closed(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Whether the author has handed anything off.
    pub fn has_work(&self) -> bool {
        self.work.is_some() || self.proposal.is_some()
    }

    /// Why it is blocked, if any role may read that.
    pub fn public_block(&self) -> Option<&Block> {
        match self.outcome() {
            Some(Outcome::Blocked(block)) if !self.block_is_sealed => Some(block),
            _ => None,
        }
    }

    pub fn apply(&mut self, step: &Step) -> Result<Vec<Effect>, Refused> {
        let mut effects = Vec::new();
        let blocked = matches!(self.outcome(), Some(Outcome::Blocked(_)));
        let (sealed, builds) = (self.is_sealed(), self.kind == Kind::Build);
        let phase = match (self.phase.clone(), step) {
            (Phase::Authoring, Step::HandedOff { work }) if builds => {
                self.count_round(&mut effects);
                self.findings.answer(&work.completion.responses);
                let before = self.work.replace(work.clone());
                self.evidence_is_current &= before.is_some_and(|before| before.is_same_claim(work));
                if self.probes.is_none() {
                    Phase::Probing
                } else {
                    Phase::Verifying
                }
            }
            (Phase::Probing, Step::Probed { probes }) => {
                self.probes = Some(probes.iter().map(Hidden::from).collect());
                Phase::Verifying
            }
            (Phase::Probing, Step::NoProbes { .. }) => {
                self.probes = Some(Vec::new());
                Phase::Verifying
            }
            (Phase::Authoring, Step::SkipProposed { reason }) if builds => {
                self.count_round(&mut effects);
                Phase::ReviewingSkip {
                    reason: reason.clone(),
                }
            }
            (Phase::Verifying | Phase::Reverifying, Step::Verified { evidence }) => {
                self.is_current(Some(&evidence.tree))?;
                self.admit(evidence)?;
                self.weigh(evidence, &mut effects)
            }
            (Phase::Ruling, Step::Ruled { rulings }) => self.rule(rulings, &mut effects),
            (Phase::Ruling, Step::NoRuling { .. }) => self.rule(&[], &mut effects),
            (Phase::Authoring, Step::Proposed { proposal }) if !builds => {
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
            (Phase::ReadingBack, Step::ReadBack { text }) => {
                self.read_back = Some(text.clone());
                Phase::Reviewing
            }
            (
                Phase::Reviewing,
                Step::Reviewed {
                    tree: None,
                    verdict,
                    ..
                },
            ) if !builds => self.review(
                verdict,
                |_| Phase::Closed(Outcome::Proposed { waived: false }),
                &mut effects,
            )?,
            (Phase::Closed(Outcome::Proposed { waived }), Step::Approved { approval })
                if !(waived && approval.unseen) =>
            {
                self.approval = Some(approval.clone());
                Phase::Closed(Outcome::Approved)
            }
            (Phase::Closed(Outcome::Proposed { .. }), Step::Answered { text }) => self.take_answer(
                Block::new(
                    "The plan was shown for approval.",
                    "What is wrong with the plan that you were shown?",
                ),
                text,
            ),
            (Phase::Closed(Outcome::Proposed { .. }), Step::SkippedByHuman) => {
                Phase::Closed(Outcome::Skipped {
                    reason: "The human turned this plan down.".into(),
                })
            }
            (Phase::Walking, Step::Walked { walk }) => {
                self.walk = Some(walk.clone());
                Phase::Closed(Outcome::Walked)
            }
            (Phase::Reviewing, Step::Reviewed { tree, verdict, .. }) => {
                self.is_current(tree.as_ref())?;
                self.review(verdict, Self::acceptance, &mut effects)?
            }
            (
                Phase::ReviewingSkip { reason },
                Step::Reviewed {
                    tree: None,
                    verdict,
                    ..
                },
            ) => self.review(
                verdict,
                |_| Phase::Closed(Outcome::Skipped { reason }),
                &mut effects,
            )?,
            (_, Step::Blocked { block, .. }) if !blocked => {
                Phase::Closed(Outcome::Blocked(block.clone()))
            }
            (_, Step::Interrupted { .. }) if self.interruptions + 1 < SETBACKS => {
                self.interruptions += 1;
                self.turn += 1;
                return Ok(effects);
            }
            (_, Step::Interrupted { role, reason }) if !blocked => block(
                format!("The {role} failed {SETBACKS} times in a row. The last time: {reason}"),
                "This is a fault in Autobots or on this machine, not in the work. Should the team try again?",
                "Run `autobots doctor` and mend what it names, then reply \"try again\".",
            ),
            (Phase::Closed(Outcome::Accepted(acceptance)), Step::Rebased { work, overtaken }) => {
                self.rebase(work, *overtaken, acceptance)
            }
            (
                Phase::Closed(Outcome::Accepted(Acceptance::OnEvidence(_))),
                Step::Conflicted { paths },
            ) => self.conflict(paths, &mut effects),
            (Phase::Closed(Outcome::Blocked(block)), Step::Answered { text }) => {
                self.take_answer(block, text)
            }
            (_, Step::Waived) if blocked && self.proposal.is_some() => {
                Phase::Closed(Outcome::Proposed { waived: true })
            }
            (_, Step::Waived) if blocked && self.work.is_some() => {
                self.rebases = 0;
                Phase::Closed(Outcome::Accepted(Acceptance::Waived))
            }
            (_, Step::SkippedByHuman) if blocked => Phase::Closed(Outcome::Skipped {
                reason: "The human chose to go on without it.".into(),
            }),
            _ => return Err(Refused("it is out of turn")),
        };
        if let Phase::Closed(outcome) = &phase {
            effects.push(Effect::Closed(outcome.clone()));
            self.block_is_sealed = sealed && step.words_its_block();
        }
        (self.phase, self.interruptions) = (phase, 0);
        self.turn += 1;
        Ok(effects)
    }

    pub fn is_in_last_round(&self) -> bool {
        self.rounds >= self.last_round
    }

    fn take_answer(&mut self, block: Block, text: &str) -> Phase {
        self.answers.push(Exchange {
            block,
            sealed: self.block_is_sealed,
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

    fn is_current(&self, tree: Option<&TreeId>) -> Result<(), Refused> {
        match (&self.work, tree) {
            (Some(work), Some(tree)) if work.tree == *tree => Ok(()),
            _ => Err(Refused("it names another tree")),
        }
    }

    fn count_round(&mut self, effects: &mut Vec<Effect>) {
        self.rounds += 1;
        effects.push(Effect::Round(self.rounds));
    }

    fn weigh(&mut self, evidence: &Evidence, effects: &mut Vec<Effect>) -> Phase {
        let rebased = self.phase == Phase::Reverifying;
        (self.evidence, self.evidence_is_current) = (Some(evidence.clone()), true);
        self.take_findings_from(evidence, effects);
        self.refer_repeated_failures(evidence, effects);
        // The author claimed nothing about a base that it never saw.
        if evidence.check_failed
            && !rebased
            && self
                .work
                .as_ref()
                .is_some_and(|work| work.completion.check_passed)
        {
            self.mismatches += 1;
            effects.push(Effect::Mismatch);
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
            Phase::Reviewing if rebased => self.acceptance(),
            phase => phase,
        }
    }

    fn rule(&mut self, rulings: &[Ruling], effects: &mut Vec<Effect>) -> Phase {
        let for_human = rulings
            .iter()
            .filter(|ruling| ruling.side == Side::Human)
            .find_map(|ruling| {
                let finding = self
                    .findings
                    .that_are(Standing::Disputed)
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
        let let_go = |review: &Self| {
            let overruled = review.findings.that_are(Standing::Overruled);
            overruled
                .filter(|finding| finding.origin == UNPROVEN)
                .count()
        };
        let before = let_go(self);
        self.findings.rule(rulings, self.is_sealed(), effects);
        if let_go(self) > before {
            self.let_go
                .extend(self.work.as_ref().map(|work| work.tree.clone()));
        }
        self.give_back_rounds(effects);
        for_human.unwrap_or_else(|| self.after_evidence())
    }

    fn after_evidence(&mut self) -> Phase {
        let evidence = self.evidence.as_ref();
        if self.findings.any(Standing::Disputed) {
            Phase::Ruling
        } else if evidence.is_some_and(|evidence| self.rests_on_what_was_set_aside(evidence)) {
            Phase::Verifying
        } else if self.findings.any(Standing::Open) {
            self.another_round()
        } else if self.kind == Kind::Plan && self.read_back.is_none() {
            Phase::ReadingBack
        } else {
            Phase::Reviewing
        }
    }

    /// The findings decide, not the word `accept`: it cannot carry work past a major one.
    fn review(
        &mut self,
        verdict: &Verdict,
        approved: impl FnOnce(&mut Self) -> Phase,
        effects: &mut Vec<Effect>,
    ) -> Result<Phase, Refused> {
        if verdict.decision == Decision::Revise && verdict.findings.is_empty() {
            return Err(Refused("it asks for a revision and gives no finding"));
        }
        self.findings.review(&verdict.findings, effects);
        Ok(if self.findings.any(Standing::Open) {
            self.another_round()
        } else {
            approved(self)
        })
    }

    fn acceptance(&mut self) -> Phase {
        match self.evidence.as_ref().map(Evidence::proof) {
            None | Some(Proof::Failed) => self.another_round(),
            Some(proof) => Phase::Closed(Outcome::Accepted(Acceptance::OnEvidence(proof))),
        }
    }

    pub(super) fn another_round(&mut self) -> Phase {
        let open = self.findings.that_are(Standing::Open);
        self.sent_back
            .push(open.map(|finding| finding.origin).collect());
        if self.rounds < self.last_round {
            return Phase::Authoring;
        }
        let open: Vec<String> = self
            .findings
            .that_are(Standing::Open)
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

fn first_phase(kind: Kind) -> Phase {
    if kind == Kind::Walk {
        Phase::Walking
    } else {
        Phase::Authoring
    }
}

pub(super) fn block(reason: impl Into<String>, question: &str, advice: &str) -> Phase {
    Phase::Closed(Outcome::Blocked(
        Block::new(reason, question).recommending(advice),
    ))
}
