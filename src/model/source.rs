//! Where a model's turns come from.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::endpoint::{Endpoint, LONGEST_REASON};
use super::fault::Fault;
use super::program::Program;
use crate::error::Error;
use crate::text::headline;

#[derive(Debug, Clone)]
pub enum Source {
    Server(Box<Endpoint>),
    Program(Box<Program>),
}

impl Source {
    pub fn name(&self) -> &str {
        match self {
            Self::Server(endpoint) => &endpoint.name,
            Self::Program(program) => &program.name,
        }
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Self::Server(endpoint) => Some(endpoint),
            Self::Program(_) => None,
        }
    }

    /// Whether a model's server has ever answered here, to any role, counting this time if it `just_did`.
    pub fn has_answered(&self, just_did: bool) -> bool {
        static ANSWERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut answered = ANSWERED.lock().unwrap_or_else(PoisonError::into_inner);
        let place = self
            .endpoint()
            .map_or_else(|| self.name().to_owned(), Endpoint::shown);
        if just_did {
            answered.insert(place);
            return true;
        }
        answered.contains(&place)
    }

    pub fn is_local(&self) -> bool {
        self.endpoint().is_some_and(Endpoint::is_local)
    }

    /// As the settings give it.
    pub fn context_window(&self) -> Option<u64> {
        match self {
            Self::Server(endpoint) => endpoint.provider.context_window,
            Self::Program(program) => program.provider.context_window,
        }
    }

    pub fn payer(&self) -> String {
        match self {
            Self::Server(endpoint) => endpoint.payer(),
            Self::Program(program) => program.payer(),
        }
    }

    /// One line on what `subject` did.
    pub fn tell(&self, subject: &str, fault: &Fault) -> String {
        match self {
            Self::Server(endpoint) => endpoint.tell(subject, fault),
            Self::Program(_) => format!("{subject} {}", headline(&fault.reason, LONGEST_REASON)),
        }
    }

    pub fn explain(&self, subject: &str, fault: &Fault) -> Error {
        match self {
            Self::Server(endpoint) => endpoint.explain(subject, fault),
            Self::Program(program) => program.explain(self.tell(subject, fault), fault),
        }
    }
}

impl From<Endpoint> for Source {
    fn from(endpoint: Endpoint) -> Self {
        Self::Server(Box::new(endpoint))
    }
}
