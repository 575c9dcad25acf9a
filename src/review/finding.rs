//! A task's findings, and how each side's word moves them.

use super::Effect;
use crate::handoff::{
    Evidence, FindingId, Objection, Proof, Response, Ruling, Severity, Side, Stance,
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
    Evidence(Proof),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It awaits the author's answer.
    Open,
    /// The author says that it is fixed, and whoever raised it has yet to look.
    Claimed,
    Disputed,
    Resolved,
    Overruled,
    /// It is minor, so it is recorded and holds nothing back.
    Noted,
}

impl Finding {
    fn is_live(&self) -> bool {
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
    pub(super) fn weigh(&mut self, evidence: &Evidence, effects: &mut Vec<Effect>) {
        let origin = Origin::Evidence(evidence.proof);
        self.resolve(
            |finding| finding.origin != Origin::Reviewer && finding.origin != origin,
            effects,
        );
        if !matches!(evidence.proof, Proof::Failed | Proof::Unproven) {
            return;
        }
        let objection = objection_from(evidence);
        if self.was_overruled(origin, &objection) {
            return;
        }
        match self
            .0
            .iter_mut()
            .find(|finding| finding.origin == origin && finding.is_live())
        {
            Some(finding) => {
                finding.objection = objection;
                if finding.standing != Standing::Disputed {
                    finding.standing = Standing::Open;
                    effects.push(Effect::Stands(finding.id.clone()));
                }
            }
            None => self.raise(origin, objection, Standing::Open, effects),
        }
    }

    /// A dispute with no ruling for the author goes to the reviewer. No ruling moves a failed check.
    pub(super) fn rule(&mut self, rulings: &[Ruling], effects: &mut Vec<Effect>) {
        for finding in self
            .0
            .iter_mut()
            .filter(|finding| finding.standing == Standing::Disputed)
        {
            finding.ruling = rulings
                .iter()
                .find(|ruling| ruling.finding == finding.id)
                .cloned();
            let for_author = finding
                .ruling
                .as_ref()
                .is_some_and(|ruling| ruling.side == Side::Author);
            if for_author && finding.origin != Origin::Evidence(Proof::Failed) {
                finding.standing = Standing::Overruled;
                effects.push(Effect::Overruled(finding.id.clone()));
            } else {
                finding.standing = Standing::Open;
                effects.push(Effect::Stands(finding.id.clone()));
            }
        }
    }

    /// A verdict replaces the findings before it: the reviewer raises again what is still wrong.
    pub(super) fn review(&mut self, objections: &[Objection], effects: &mut Vec<Effect>) {
        self.resolve(|_| true, effects);
        for objection in objections {
            let standing = if objection.severity == Severity::Minor {
                Standing::Noted
            } else if self.was_overruled(Origin::Reviewer, objection) {
                Standing::Overruled
            } else {
                Standing::Open
            };
            self.raise(Origin::Reviewer, objection.clone(), standing, effects);
        }
    }

    pub(super) fn reopen_disputes(&mut self) {
        self.rule(&[], &mut Vec::new());
    }

    fn was_overruled(&self, origin: Origin, objection: &Objection) -> bool {
        self.that_are(Standing::Overruled)
            .any(|finding| finding.origin == origin && finding.objection.text == objection.text)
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

    fn raise(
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

fn objection_from(evidence: &Evidence) -> Objection {
    let details: Vec<&str> = evidence
        .failures()
        .map(|check| check.detail.as_str())
        .collect();
    let runs: Vec<String> = evidence
        .failures()
        .flat_map(|check| &check.run)
        .map(ToString::to_string)
        .collect();
    Objection {
        severity: if evidence.proof == Proof::Failed {
            Severity::Blocker
        } else {
            Severity::Major
        },
        text: details.join("\n"),
        evidence: runs.join("\n\n"),
    }
}
