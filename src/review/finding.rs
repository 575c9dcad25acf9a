//! A task's findings, and how each side's word moves them.

use super::{Effect, WITHHELD};
use crate::handoff::{
    FindingId, Objection, Proof, Response, Ruling, Severity, Side, Stance, Subject,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub origin: Origin,
    pub objection: Objection,
    pub standing: Standing,
    /// The author's latest answer.
    pub response: Option<Response>,
    pub ruling: Option<Ruling>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Reviewer,
    /// The task's own check, or its proof.
    Evidence(Proof),
    Gate,
    Trial(Subject),
    /// Another task changed the same lines first.
    Conflict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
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
            Standing::Open | Standing::Claimed | Standing::Disputed
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn all(&self) -> &[Finding] {
        &self.0
    }

    pub fn that_are(&self, standing: Standing) -> impl Iterator<Item = &Finding> {
        self.0
            .iter()
            .filter(move |finding| finding.standing == standing)
    }

    pub fn any(&self, standing: Standing) -> bool {
        self.that_are(standing).next().is_some()
    }

    /// Whether the Lead has withdrawn that probe, or retired that earlier check.
    pub fn set_aside(&self, subject: Subject) -> bool {
        self.has(Origin::Trial(subject), Standing::Overruled)
    }

    pub(super) fn has(&self, origin: Origin, standing: Standing) -> bool {
        self.that_are(standing)
            .any(|finding| finding.origin == origin)
    }

    pub(super) fn answer(&mut self, responses: &[Response]) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.standing == Standing::Open)
        {
            if let Some(response) = responses
                .iter()
                .find(|response| response.finding == finding.id)
            {
                finding.standing = match response.stance {
                    Stance::Fixed => Standing::Claimed,
                    Stance::Pushback => Standing::Disputed,
                };
                finding.response = Some(response.clone());
            }
        }
    }

    /// Only new evidence clears a finding that evidence raised, whatever the author claims.
    pub(super) fn weigh(
        &mut self,
        faults: Vec<(Origin, Objection)>,
        was_tried: impl Fn(Origin) -> bool,
        effects: &mut Vec<Effect>,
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
                self.raise(origin, objection, Standing::Open, effects);
                continue;
            };
            finding.objection = objection;
            if finding.standing == Standing::Claimed {
                finding.standing = Standing::Open;
                effects.push(Effect::Stands(finding.id.clone()));
            }
        }
    }

    /// Puts an open finding before the Lead, unless the Lead has already ruled on it.
    pub(super) fn refer(&mut self, origin: Origin, effects: &mut Vec<Effect>) {
        if let Some(finding) = self.live_mut(origin)
            && finding.standing == Standing::Open
            && finding.ruling.is_none()
        {
            finding.standing = Standing::Disputed;
            effects.push(Effect::Referred(finding.id.clone()));
        }
    }

    /// A dispute with no ruling for the author goes to the reviewer. No ruling moves a failed check or gate.
    ///
    /// Every role reads findings, so they keep no reason from a Lead who has seen a probe.
    pub(super) fn rule(&mut self, rulings: &[Ruling], sealed: bool, effects: &mut Vec<Effect>) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.standing == Standing::Disputed)
        {
            let ruling = rulings.iter().find(|ruling| ruling.finding == finding.id);
            finding.ruling = ruling.cloned().map(|ruling| Ruling {
                reason: if sealed {
                    WITHHELD.into()
                } else {
                    ruling.reason
                },
                ..ruling
            });
            let for_author = ruling.is_some_and(|ruling| ruling.side == Side::Author);
            let id = finding.id.clone();
            let (standing, effect) = match (for_author, finding.origin) {
                (false, _) | (_, Origin::Evidence(Proof::Failed) | Origin::Gate) => {
                    (Standing::Open, Effect::Stands(id))
                }
                (_, Origin::Trial(Subject::Probe(_))) => {
                    (Standing::Overruled, Effect::Withdrawn(id))
                }
                (_, Origin::Trial(Subject::Earlier(_))) => {
                    (Standing::Overruled, Effect::Retired(id))
                }
                _ => (Standing::Overruled, Effect::Overruled(id)),
            };
            finding.standing = standing;
            effects.push(effect);
        }
    }

    /// A verdict replaces the findings before it: the reviewer raises again what is still wrong.
    pub(super) fn review(&mut self, objections: &[Objection], effects: &mut Vec<Effect>) {
        self.resolve(|_| true, effects);
        for objection in objections {
            let standing = if objection.severity == Severity::Minor {
                Standing::Noted
            } else if self.was_overruled(objection) {
                Standing::Overruled
            } else {
                Standing::Open
            };
            self.raise(Origin::Reviewer, objection.clone(), standing, effects);
        }
    }

    pub(super) fn reopen_disputes(&mut self) {
        self.rule(&[], false, &mut Vec::new());
    }

    fn was_overruled(&self, objection: &Objection) -> bool {
        self.that_are(Standing::Overruled).any(|finding| {
            finding.origin == Origin::Reviewer && finding.objection.text == objection.text
        })
    }

    fn live_mut(&mut self, origin: Origin) -> Option<&mut Finding> {
        self.0
            .iter_mut()
            .find(|finding| finding.origin == origin && finding.is_live())
    }

    fn resolve(&mut self, cleared: impl Fn(&Finding) -> bool, effects: &mut Vec<Effect>) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.is_live() && cleared(finding))
        {
            finding.standing = Standing::Resolved;
            effects.push(Effect::Resolved(finding.id.clone()));
        }
    }

    pub(super) fn raise(
        &mut self,
        origin: Origin,
        objection: Objection,
        standing: Standing,
        effects: &mut Vec<Effect>,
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
        effects.push(Effect::Raised(finding.clone()));
        self.0.push(finding);
    }
}
