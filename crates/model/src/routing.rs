//! Decides which model each role talks to, for each piece of work.

use std::collections::{BTreeMap, BTreeSet};

use super::discovery::Machine;
use super::lineage::family;
use super::program::Program;
use super::router::Reason;
use super::source::ModelSource;
use super::{Model, ModelClass, TaskSize, WorkToRoute};
use autobots_config::{ModelChoices, Settings};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;

type Programs = BTreeMap<String, Result<Program>>;

/// Every model of a run, by role and by class, from which one is chosen for each piece of work.
#[derive(Clone)]
pub struct Models {
    /// The models that the settings name for a role. They are never rerouted.
    named: BTreeMap<Role, Choice>,
    pub(super) classes: BTreeMap<ModelClass, Choice>,
    /// For a class that has no model of its own.
    fallback: Choice,
    /// The settings name neither a model nor a provider.
    is_discovered: bool,
    allows_remote: bool,
    /// Remote models that go unused, because the code is with a local one.
    pub(super) barred: Vec<(ModelClass, Model)>,
    /// Why a planning role's own model cannot be had. That matters only once there is something to plan.
    cannot_plan: Option<Error>,
    secrets: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Choice {
    pub model: Model,
    /// Why this model was chosen, when `[models]` did not name it.
    pub because: Option<String>,
}

impl Choice {
    fn new(model: Model, because: Option<String>) -> Self {
        Self { model, because }
    }
}

impl Models {
    pub async fn resolve(settings: &Settings) -> Result<Self> {
        Self::resolve_on(&Machine::this(), settings).await
    }

    /// Every role is played by `play`, so no real model can be reached.
    pub fn scripted(
        play: fn(&super::ModelRequest<'_>) -> super::Turn,
        settings: &Settings,
    ) -> Self {
        Self {
            named: BTreeMap::new(),
            classes: BTreeMap::new(),
            fallback: Choice::new(
                Model::new(ModelSource::Script(play), "scripted", settings),
                None,
            ),
            is_discovered: false,
            allows_remote: false,
            barred: Vec::new(),
            cannot_plan: None,
            secrets: Vec::new(),
        }
    }

    pub(super) async fn resolve_on(machine: &Machine, settings: &Settings) -> Result<Self> {
        let choices = &settings.models;
        let router = &settings.router;
        let programs = named_programs(machine, settings).await;
        // Uses of one model share what is learnt about it.
        let mut by_name = BTreeMap::new();
        let mut model_at = |key: String, name: &str| -> Result<Model> {
            let model = named_model(machine, settings, &programs, &key, name)?;
            Ok(by_name.entry(name.to_owned()).or_insert(model).clone())
        };
        // One named model is enough to stop discovery, which could send code to another company.
        let mut fallback = None;
        if let Some(name) = &choices.default {
            fallback = Some(Choice::new(model_at("models.default".into(), name)?, None));
        }
        let stand_in = |model: &Model, key: &str| {
            let because = format!("it is {key}, and models.default is not set");
            Choice::new(model.clone(), Some(because))
        };
        let mut named = BTreeMap::new();
        for (role, name) in [
            (Role::Generator, &choices.generator),
            (Role::Evaluator, &choices.evaluator),
            (Role::Lead, &choices.lead),
        ] {
            let Some(name) = name else { continue };
            let key = format!("models.{}", role.key());
            let model = model_at(key.clone(), name)?;
            fallback.get_or_insert_with(|| stand_in(&model, &key));
            named.insert(role, Choice::new(model, None));
        }
        let mut classes = BTreeMap::new();
        for (class, name) in [
            (ModelClass::Planner, &router.planner),
            (ModelClass::Reasoning, &router.reasoning),
            (ModelClass::LongContext, &router.long_context),
            (ModelClass::Executor, &router.executor),
            (ModelClass::Fast, &router.fast),
        ] {
            let Some(name) = name else { continue };
            let key = format!("router.{class}");
            let model = model_at(key.clone(), name)?;
            if class == ModelClass::Executor {
                fallback.get_or_insert_with(|| stand_in(&model, &key));
            }
            classes.insert(class, Choice::new(model, Some(format!("it is {key}"))));
        }
        let mut cannot_plan = None;
        for (role, name) in [
            (Role::Planner, &choices.planner),
            (Role::Critic, &choices.critic),
        ] {
            let Some(name) = name else { continue };
            match model_at(format!("models.{}", role.key()), name) {
                Ok(model) => drop(named.insert(role, Choice::new(model, None))),
                Err(error) => cannot_plan = Some(error),
            }
        }
        if let Some(name) = choices.guard.as_ref().filter(|_| settings.guard.judge) {
            named.insert(
                Role::Guard,
                Choice::new(model_at("models.guard".into(), name)?, None),
            );
        }
        let is_discovered = fallback.is_none() && settings.providers.is_empty();
        let fallback = match fallback {
            Some(choice) => choice,
            None => {
                let found = machine.discover(settings).await?;
                let choice = |id: &str| {
                    let model = Model::new(found.source.clone(), id, settings);
                    Choice::new(model, Some(found.because.clone()))
                };
                if *choices == ModelChoices::default() && classes.is_empty() {
                    classes.extend(
                        found
                            .classes()
                            .into_iter()
                            .map(|(class, id)| (class, choice(id))),
                    );
                }
                choice(&found.model)
            }
        };
        let mut models = Self {
            named,
            classes,
            fallback,
            is_discovered,
            allows_remote: router.allow_remote,
            barred: Vec::new(),
            cannot_plan,
            secrets: machine.keys(settings),
        };
        models.bar_remote_classes();
        Ok(models)
    }

    /// Code that is with a local model stays there, so that model serves in a remote class's place.
    fn bar_remote_classes(&mut self) {
        let default_is_local = self.fallback.model.source.is_local();
        let home = if default_is_local {
            self.fallback.model.clone()
        } else {
            self.for_role(Role::Generator).clone()
        };
        for (class, choice) in std::mem::take(&mut self.classes) {
            if self.may_move(&home, &choice.model) {
                self.classes.insert(class, choice);
                continue;
            }
            self.barred.push((class, choice.model));
            if !default_is_local {
                let because = Some("it is local, like the code".into());
                self.classes
                    .insert(class, Choice::new(home.clone(), because));
            }
        }
    }

    pub(super) fn may_move(&self, from: &Model, to: &Model) -> bool {
        self.allows_remote || !from.source.is_local() || to.source.is_local()
    }

    /// The role's usual model.
    pub fn for_role(&self, role: Role) -> &Model {
        self.route(role, WorkToRoute::usual(role), TaskSize::default(), None)
            .0
    }

    /// The model for one piece of work, and why, if it is not its class's own.
    ///
    /// `author` names the model that wrote what is under review, if that is known.
    pub fn route(
        &self,
        role: Role,
        work: WorkToRoute,
        size: TaskSize,
        author: Option<&str>,
    ) -> (&Model, Option<Reason>) {
        let own = &self.usual(role, work).model;
        if self.is_named(role) {
            return (own, None);
        }
        let moved = work.moves(size).find_map(|(class, reason)| {
            let model = self.target(class)?;
            let fits = !size.is_large() || self.is_roomy(model);
            (fits && self.may_move(own, model)).then_some((model, reason))
        });
        let moved = moved.or_else(|| {
            let stranger = (role == Role::Evaluator).then(|| self.stranger(own, author));
            Some((stranger??, Reason::OtherFamily))
        });
        match moved {
            Some((model, reason)) if model.name() != own.name() => (model, Some(reason)),
            _ => (own, None),
        }
    }

    /// The model for a small job beside a role's own work, such as a compaction or a subagent.
    pub fn beside(&self, role_model: &Model, role: Role, class: ModelClass) -> Model {
        let model = match (self.named.get(&role), self.classes.get(&class)) {
            (Some(named), _) => &named.model,
            (None, Some(choice)) if self.may_move(role_model, &choice.model) => &choice.model,
            _ => role_model,
        };
        model.at(WorkToRoute::Aside.effort(TaskSize::default()))
    }

    pub(super) fn is_named(&self, role: Role) -> bool {
        self.named.contains_key(&role)
    }

    pub(super) fn usual(&self, role: Role, work: WorkToRoute) -> &Choice {
        let own = self.named.get(&role).or(self.classes.get(&work.class()));
        own.unwrap_or(&self.fallback)
    }

    /// The model for work that moves up to `class`. The default model stands in only for the first step up, to
    /// `Reasoning`: after that, it would be a step down.
    pub(super) fn target(&self, class: ModelClass) -> Option<&Model> {
        let stand_in = (class == ModelClass::Reasoning).then_some(&self.fallback);
        Some(&self.classes.get(&class).or(stand_in)?.model)
    }

    /// Large work does not leave the long-context model for one that is known to hold less.
    fn is_roomy(&self, model: &Model) -> bool {
        let needed = self.target(ModelClass::LongContext).and_then(Model::window);
        model
            .window()
            .zip(needed)
            .is_none_or(|(has, needed)| has >= needed)
    }

    /// A reviewer of another family than the author, if `own` is not one and the settings offer one.
    fn stranger(&self, own: &Model, author: Option<&str>) -> Option<&Model> {
        let generator = self.for_role(Role::Generator);
        let authors = family(author.unwrap_or(generator.name()));
        if family(own.name()) != authors {
            return None;
        }
        let capable = self
            .classes
            .iter()
            .filter(|(class, _)| **class != ModelClass::Fast);
        let offered = capable.map(|(_, choice)| choice).chain([&self.fallback]);
        offered.map(|choice| &choice.model).find(|model| {
            family(model.name()) != authors
                && self.may_move(own, model)
                && self.may_move(generator, model)
        })
    }

    /// Refuses to carry on a subscription's run with a key that only happens to be set.
    pub fn require_no_new_bill(&self) -> Result<()> {
        let model = &self.fallback.model;
        match model.source.endpoint() {
            Some(endpoint) if self.is_discovered && !endpoint.is_free() => Err(Error::environment(format!(
                "this run was on your subscription, which cannot be used now, and {} would be billed instead",
                model.payer()
            ))
            .hint(format!(
                "Log in again, with `claude auth login` or `codex login`. Or, to pay by use, write `default = \"{}\"` under [models] in the settings.",
                model.name()
            ))),
            _ => Ok(()),
        }
    }

    pub fn require_planning(&self) -> Result<()> {
        self.cannot_plan.clone().map_or(Ok(()), Err)
    }

    /// The roles that a run calls, with or without planning.
    pub fn roles(plans: bool) -> impl Iterator<Item = Role> {
        Role::WITH_MODELS
            .into_iter()
            .filter(move |role| plans || !role.plans())
    }

    /// The values of the keys, so that they can be kept out of what is written down.
    pub fn secrets(&self) -> Vec<String> {
        self.secrets.clone()
    }
}

/// The programs that the settings name.
async fn named_programs(machine: &Machine, settings: &Settings) -> Programs {
    let models = &settings.models;
    let router = &settings.router;
    let names = [
        &models.default,
        &models.generator,
        &models.evaluator,
        &models.lead,
        &models.planner,
        &models.critic,
        &models.guard,
        &router.planner,
        &router.reasoning,
        &router.long_context,
        &router.executor,
        &router.fast,
    ];
    let mut programs = Programs::new();
    let providers: BTreeSet<_> = names
        .into_iter()
        .flatten()
        .filter_map(|name| name.split('/').next())
        .collect();
    for name in providers {
        programs.extend(
            machine
                .program(settings, name)
                .await
                .map(|program| (name.to_owned(), program)),
        );
    }
    programs
}

fn named_model(
    machine: &Machine,
    settings: &Settings,
    programs: &Programs,
    key: &str,
    name: &str,
) -> Result<Model> {
    let (provider, id) = name
        .split_once('/')
        .filter(|(provider, id)| !provider.is_empty() && !id.trim().is_empty())
        .ok_or_else(|| {
            Error::input(format!(
                "{key} is \"{name}\", which does not name both a provider and a model"
            ))
            .hint("Write it as \"PROVIDER/MODEL\", where PROVIDER is anthropic, openai, claude-code, codex or one of your [providers].")
        })?;
    let source = match programs.get(provider) {
        Some(program) => ModelSource::Program(Box::new(program.clone()?)),
        None => machine.endpoint(settings, provider)?.into(),
    };
    Ok(Model::new(source, id, settings))
}
