//! Every model that a run can come to use, so that none is a surprise.

use std::collections::BTreeSet;

use super::discovery::LIST_PATIENCE;
use super::fault::FaultKind;
use super::router::Reason;
use super::{Model, ModelClass, Models, TaskSize, WorkToRoute};
use autobots_config::ProviderKind;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::text::headline;

impl Models {
    /// Lines that tell a person which model each role uses. Roles that share a model for the same reason share a line.
    pub fn chosen(&self, plans: bool) -> Vec<String> {
        let mut lines: Vec<(Vec<String>, String)> = Vec::new();
        let mut add =
            |who: String, what: String| match lines.iter_mut().find(|(_, other)| *other == what) {
                Some((all, _)) if all.contains(&who) => {}
                Some((all, _)) => all.push(who),
                None => lines.push((vec![who], what)),
            };
        for role in Self::roles(plans) {
            add(
                role.to_string(),
                self.explain(role, WorkToRoute::usual(role)),
            );
        }
        if self.is_named(Role::Guard) {
            add(Role::Guard.to_string(), shown(self.for_role(Role::Guard)));
        }
        if self.classes.contains_key(&ModelClass::Fast) {
            // The Verifier is never named, so it stands for any role that is not.
            add(
                "Small jobs on the side".into(),
                self.explain(Role::Verifier, WorkToRoute::Aside),
            );
        }
        for role in Self::roles(plans) {
            for (model, reason) in self.moves(role) {
                add(
                    role.to_string(),
                    format!("may move to {}, {reason}", shown(model)),
                );
            }
        }
        let line = |(who, what): (Vec<String>, String)| format!("{}: {what}", who.join(", "));
        lines
            .into_iter()
            .map(line)
            .chain(self.kept_local())
            .collect()
    }

    fn explain(&self, role: Role, work: WorkToRoute) -> String {
        match (
            self.route(role, work, TaskSize::default(), None),
            &self.usual(role, work).because,
        ) {
            ((model, Some(reason)), _) => format!("{}, {reason}", shown(model)),
            ((model, None), Some(because)) => format!("{}, because {because}", shown(model)),
            ((model, None), None) => shown(model),
        }
    }

    /// A line for each class that the rule against remote models keeps from some work.
    fn kept_local(&self) -> Vec<String> {
        let mut kept: Vec<_> = self
            .barred
            .iter()
            .map(|(class, model)| (*class, model))
            .collect();
        for role in Self::roles(true).filter(|role| !self.is_named(*role)) {
            let work = WorkToRoute::usual(role);
            let own = &self.usual(role, work).model;
            for (class, _) in TaskSize::cases().flat_map(|size| work.moves(size)) {
                let refused = self
                    .target(class)
                    .filter(|model| !self.may_move(own, model));
                kept.extend(refused.map(|model| (class, model)));
            }
        }
        kept.sort_by_key(|(class, _)| *class);
        kept.dedup_by_key(|(class, _)| *class);
        let line = |(class, model): (ModelClass, &Model)| {
            format!(
                "No work moves to the {class} class, because {} is remote and the code is with a local model. To allow it, set `allow_remote = true` under [router].",
                shown(model)
            )
        };
        kept.into_iter().map(line).collect()
    }

    /// The models to which routing can move a role from its usual one. A model may be listed several times.
    fn moves(&self, role: Role) -> Vec<(&Model, Reason)> {
        let authors: Vec<_> = TaskSize::cases()
            .map(|size| {
                self.route(Role::Generator, WorkToRoute::Building, size, None)
                    .0
                    .name()
            })
            .collect();
        let mut moves = Vec::new();
        for size in TaskSize::cases() {
            for author in &authors {
                let (model, reason) =
                    self.route(role, WorkToRoute::usual(role), size, Some(author));
                if model.name() != self.for_role(role).name() {
                    moves.push((model, reason.unwrap_or(Reason::OtherFamily)));
                }
            }
        }
        moves
    }

    /// Every model that the run can use, each once, the roles' usual ones first.
    pub fn reachable(&self, plans: bool) -> Vec<&Model> {
        let mut all: Vec<_> = Self::roles(plans).map(|role| self.for_role(role)).collect();
        all.extend(
            self.is_named(Role::Guard)
                .then(|| self.for_role(Role::Guard)),
        );
        all.extend(
            self.classes
                .get(&ModelClass::Fast)
                .map(|choice| &choice.model),
        );
        if plans {
            all.push(&self.usual(Role::Critic, WorkToRoute::ReadBack).model);
        }
        all.extend(
            Self::roles(plans)
                .flat_map(|role| self.moves(role))
                .map(|(model, _)| model),
        );
        let mut names = BTreeSet::new();
        all.retain(|model| names.insert(model.name().to_owned()));
        all
    }

    /// Checks that each provider in use answers and takes its key. It costs no tokens.
    pub async fn reach(&self) -> Result<()> {
        let mut asked = BTreeSet::new();
        for model in self.reachable(true) {
            let Some(endpoint) = model.source.endpoint() else {
                continue;
            };
            if !asked.insert(&endpoint.name) {
                continue;
            }
            let Err(fault) = endpoint.models(LIST_PATIENCE).await else {
                continue;
            };
            let error = endpoint.explain(&format!("the provider \"{}\"", endpoint.name), &fault);
            if fault.kind != FaultKind::NotFound {
                return Err(error);
            }
            if endpoint.provider.kind != ProviderKind::Anthropic && endpoint.base.path() == "/" {
                let address = endpoint.shown();
                return Err(error.hint(format!("Try {address}/v1 as its address.")));
            }
            tracing::info!(provider = endpoint.name, "answers, but lists no models");
        }
        Ok(())
    }
}

fn shown(model: &Model) -> String {
    headline(model.name(), 200)
}
