//! A task's findings, and how each side's word moves them.

use super::{StepEffect, WITHHELD};
use crate::handoff::{
    FindingId, FindingResponse, Objection, Proof, Ruling, RulingSide, Severity, Stance,
    TrialSubject,
};

/// One thing that is held against the work, with the author's answer and any ruling on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub origin: FindingOrigin,
    pub objection: Objection,
    pub standing: FindingStanding,
    /// The author's latest answer.
    pub response: Option<FindingResponse>,
    pub ruling: Option<Ruling>,
}

/// Who or what raised a finding, which decides what can clear it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingOrigin {
    Reviewer,
    /// The task's own check, or its proof.
    Evidence(Proof),
    Gate,
    Trial(TrialSubject),
    /// Another task changed the same lines first.
    Conflict,
}

/// How far a finding is on its way from being raised to being settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingStanding {
    /// It awaits the author's answer.
    Open,
    /// The author says that it is fixed, and whoever raised it has yet to look.
    Claimed,
    /// It awaits the Lead's ruling.
    Disputed,
    Resolved,
    Overruled,
    /// It is minor, so it is recorded and holds nothing back.
    Noted,
}

impl Finding {
    pub fn is_live(&self) -> bool {
        matches!(
            self.standing,
            FindingStanding::Open | FindingStanding::Claimed | FindingStanding::Disputed
        )
    }
}

/// All the findings of one review, settled ones too.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn all(&self) -> &[Finding] {
        &self.0
    }

    pub fn that_are(&self, standing: FindingStanding) -> impl Iterator<Item = &Finding> {
        self.0
            .iter()
            .filter(move |finding| finding.standing == standing)
    }

    pub fn any(&self, standing: FindingStanding) -> bool {
        self.that_are(standing).next().is_some()
    }

    /// Whether the Lead has withdrawn that probe, or retired that earlier check.
    pub fn set_aside(&self, subject: TrialSubject) -> bool {
        self.has(FindingOrigin::Trial(subject), FindingStanding::Overruled)
    }

    pub(super) fn has(&self, origin: FindingOrigin, standing: FindingStanding) -> bool {
        self.that_are(standing)
            .any(|finding| finding.origin == origin)
    }

    pub(super) fn answer(&mut self, responses: &[FindingResponse]) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.standing == FindingStanding::Open)
        {
            if let Some(response) = responses
                .iter()
                .find(|response| response.finding == finding.id)
            {
                finding.standing = match response.stance {
                    Stance::Fixed => FindingStanding::Claimed,
                    Stance::Pushback => FindingStanding::Disputed,
                };
                finding.response = Some(response.clone());
            }
        }
    }

    /// Only new evidence clears a finding that evidence raised, whatever the author claims.
    pub(super) fn weigh(
        &mut self,
        faults: Vec<(FindingOrigin, Objection)>,
        was_tried: impl Fn(FindingOrigin) -> bool,
        effects: &mut Vec<StepEffect>,
    ) {
        self.resolve(
            |finding| {
                was_tried(finding.origin)
                    && faults.iter().all(|(origin, _)| *origin != finding.origin)
            },
            effects,
        );
        for (origin, objection) in faults {
            let Some(finding) = self.live_mut(origin) else {
                self.raise(origin, objection, FindingStanding::Open, effects);
                continue;
            };
            finding.objection = objection;
            if finding.standing == FindingStanding::Claimed {
                finding.standing = FindingStanding::Open;
                effects.push(StepEffect::Stands(finding.id.clone()));
            }
        }
    }

    /// Puts an open finding before the Lead, unless the Lead has already ruled on it.
    pub(super) fn refer(&mut self, origin: FindingOrigin, effects: &mut Vec<StepEffect>) {
        if let Some(finding) = self.live_mut(origin)
            && finding.standing == FindingStanding::Open
            && finding.ruling.is_none()
        {
            finding.standing = FindingStanding::Disputed;
            effects.push(StepEffect::Referred(finding.id.clone()));
        }
    }

    /// A dispute with no ruling for the author goes to the reviewer. No ruling moves a failed check or gate.
    ///
    /// Every role reads findings, so they keep no reason from a Lead who has seen a probe.
    pub(super) fn rule(
        &mut self,
        rulings: &[Ruling],
        sees_probes: bool,
        effects: &mut Vec<StepEffect>,
    ) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.standing == FindingStanding::Disputed)
        {
            let ruling = rulings.iter().find(|ruling| ruling.finding == finding.id);
            finding.ruling = ruling.cloned().map(|ruling| Ruling {
                reason: if sees_probes {
                    WITHHELD.into()
                } else {
                    ruling.reason
                },
                ..ruling
            });
            let for_author = ruling.is_some_and(|ruling| ruling.side == RulingSide::Author);
            let id = finding.id.clone();
            let (standing, effect) = match (for_author, finding.origin) {
                (false, _) | (_, FindingOrigin::Evidence(Proof::Failed) | FindingOrigin::Gate) => {
                    (FindingStanding::Open, StepEffect::Stands(id))
                }
                (_, FindingOrigin::Trial(TrialSubject::Probe(_) | TrialSubject::Demo(_))) => {
                    (FindingStanding::Overruled, StepEffect::Withdrawn(id))
                }
                (_, FindingOrigin::Trial(TrialSubject::Earlier(_))) => {
                    (FindingStanding::Overruled, StepEffect::Retired(id))
                }
                _ => (FindingStanding::Overruled, StepEffect::Overruled(id)),
            };
            finding.standing = standing;
            effects.push(effect);
        }
    }

    /// A verdict replaces the findings before it: the reviewer raises again what is still wrong.
    pub(super) fn review(&mut self, objections: &[Objection], effects: &mut Vec<StepEffect>) {
        self.resolve(|_| true, effects);
        for objection in objections {
            let standing = if objection.severity == Severity::Minor {
                FindingStanding::Noted
            } else if self.was_overruled(objection) {
                FindingStanding::Overruled
            } else {
                FindingStanding::Open
            };
            self.raise(
                FindingOrigin::Reviewer,
                objection.clone(),
                standing,
                effects,
            );
        }
    }

    pub(super) fn reopen_disputes(&mut self) {
        self.rule(&[], false, &mut Vec::new());
    }

    fn was_overruled(&self, objection: &Objection) -> bool {
        self.that_are(FindingStanding::Overruled).any(|finding| {
            finding.origin == FindingOrigin::Reviewer && finding.objection.text == objection.text
        })
    }

    fn live_mut(&mut self, origin: FindingOrigin) -> Option<&mut Finding> {
        self.0
            .iter_mut()
            .find(|finding| finding.origin == origin && finding.is_live())
    }

    fn resolve(&mut self, cleared: impl Fn(&Finding) -> bool, effects: &mut Vec<StepEffect>) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.is_live() && cleared(finding))
        {
            finding.standing = FindingStanding::Resolved;
            effects.push(StepEffect::Resolved(finding.id.clone()));
        }
    }

    pub(super) fn raise(
        &mut self,
        origin: FindingOrigin,
        objection: Objection,
        standing: FindingStanding,
        effects: &mut Vec<StepEffect>,
    ) {
        let id = FindingId::numbered(self.0.len() + 1);
        let finding = Finding {
            id,
            origin,
            objection,
            standing,
            response: None,
            ruling: None,
        };
        effects.push(StepEffect::Raised(finding.clone()));
        self.0.push(finding);
    }
}
