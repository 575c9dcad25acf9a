//! Decides which model each role talks to.

use std::collections::{BTreeMap, BTreeSet};

use super::Model;
use super::discovery::{LIST_PATIENCE, Machine};
use super::fault::Kind;
use crate::config::{ProviderKind, Settings};
use crate::error::{Error, Result};
use crate::handoff::Role;
use crate::text::headline;

#[derive(Clone)]
pub struct Models {
    choices: BTreeMap<Role, Choice>,
    /// Why a planning role's own model cannot be had. That matters only once there is something to plan.
    cannot_plan: Option<Error>,
    secrets: Vec<String>,
}

#[derive(Clone)]
struct Choice {
    model: Model,
    /// Why, when the settings did not say.
    because: Option<String>,
}

impl Models {
    pub async fn resolve(settings: &Settings) -> Result<Self> {
        Self::resolve_on(&Machine::this(), settings).await
    }

    pub(super) async fn resolve_on(machine: &Machine, settings: &Settings) -> Result<Self> {
        let choices = &settings.models;
        let written = [
            ("default", &choices.default),
            (Role::Generator.key(), &choices.generator),
            (Role::Evaluator.key(), &choices.evaluator),
            (Role::Lead.key(), &choices.lead),
        ];
        let mut named = BTreeMap::new();
        let mut by_name = BTreeMap::new();
        // One named model is enough to stop discovery, which could send code to another company.
        let mut fallback = None;
        for (key, name) in written {
            let Some(name) = name else { continue };
            let model = named_model(machine, settings, key, name)?;
            let model: &Model = by_name.entry(name).or_insert(model);
            fallback.get_or_insert_with(|| Choice {
                model: model.clone(),
                because: (key != "default")
                    .then(|| format!("it is models.{key}, and models.default is not set")),
            });
            named.insert(key, model.clone());
        }
        let fallback = match fallback {
            Some(choice) => choice,
            None => {
                let found = machine.discover(settings).await?;
                Choice {
                    model: Model::new(found.endpoint, &found.model, settings),
                    because: Some(found.because),
                }
            }
        };
        let mut cannot_plan = None;
        for (role, name) in [
            (Role::Planner, &choices.planner),
            (Role::Critic, &choices.critic),
        ] {
            match name
                .as_ref()
                .map(|name| named_model(machine, settings, role.key(), name))
            {
                Some(Ok(model)) => drop(named.insert(role.key(), model)),
                Some(Err(error)) => cannot_plan = Some(error),
                None => {}
            }
        }
        let choose = |role: Role| match named.remove(role.key()) {
            Some(model) => (
                role,
                Choice {
                    model,
                    because: None,
                },
            ),
            None => (role, fallback.clone()),
        };
        Ok(Self {
            choices: Role::WITH_MODELS.map(choose).into(),
            cannot_plan,
            secrets: machine.keys(settings),
        })
    }

    /// The Verifier has none, and is given the Generator's.
    pub fn for_role(&self, role: Role) -> &Model {
        &self
            .choices
            .get(&role)
            .unwrap_or(&self.choices[&Role::Generator])
            .model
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

    /// Lines for a person. Roles that share a model for the same reason share a line.
    pub fn chosen(&self, plans: bool) -> Vec<String> {
        let mut lines: Vec<(Vec<String>, String)> = Vec::new();
        for role in Self::roles(plans) {
            let choice = &self.choices[&role];
            let name = headline(choice.model.name(), 200);
            let what = match &choice.because {
                Some(because) => format!("{name}, because {because}"),
                None => name,
            };
            match lines.iter_mut().find(|(_, other)| *other == what) {
                Some((roles, _)) => roles.push(role.to_string()),
                None => lines.push((vec![role.to_string()], what)),
            }
        }
        let line = |(roles, what): (Vec<String>, String)| format!("{}: {what}", roles.join(", "));
        lines.into_iter().map(line).collect()
    }

    /// The values of the keys, so that they can be kept out of what is written down.
    pub fn secrets(&self) -> Vec<String> {
        self.secrets.clone()
    }

    /// Checks that each provider in use answers and takes its key. It costs no tokens.
    pub async fn reach(&self) -> Result<()> {
        let mut asked = BTreeSet::new();
        for choice in self.choices.values() {
            let endpoint = &choice.model.endpoint;
            if !asked.insert(&endpoint.name) {
                continue;
            }
            let Err(fault) = endpoint.models(LIST_PATIENCE).await else {
                continue;
            };
            let error = endpoint.explain(&format!("the provider \"{}\"", endpoint.name), &fault);
            if fault.kind != Kind::NotFound {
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

fn named_model(machine: &Machine, settings: &Settings, key: &str, name: &str) -> Result<Model> {
    let (provider, id) = name
        .split_once('/')
        .filter(|(provider, id)| !provider.is_empty() && !id.trim().is_empty())
        .ok_or_else(|| {
            Error::input(format!(
                "models.{key} is \"{name}\", which does not name both a provider and a model"
            ))
            .hint("Write it as \"PROVIDER/MODEL\", where PROVIDER is anthropic, openai or one of your [providers].")
        })?;
    let endpoint = machine.endpoint(settings, provider)?;
    Ok(Model::new(endpoint, id, settings))
}
