//! Where a model's turns come from.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::endpoint::{Endpoint, LONGEST_REASON};
use super::fault::ModelFault;
use super::program::Program;
use autobots_core::error::Error;
use autobots_core::text::headline;

/// What gives a model's turns: an HTTP API, an agent program, or a script.
#[derive(Debug, Clone)]
pub enum ModelSource {
    Server(Box<Endpoint>),
    Program(Box<Program>),
    /// A function in this process, for the demo.
    Script(fn(&super::ModelRequest<'_>) -> super::Turn),
}

impl ModelSource {
    pub fn name(&self) -> &str {
        match self {
            Self::Server(endpoint) => &endpoint.name,
            Self::Program(program) => &program.name,
            Self::Script(_) => "demo",
        }
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Self::Server(endpoint) => Some(endpoint),
            Self::Program(_) | Self::Script(_) => None,
        }
    }

    /// Whether a model's server has ever answered here, to any role, counting this time if it `just_did`.
    pub fn has_answered(&self, just_did: bool) -> bool {
        static ANSWERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut answered = ANSWERED.lock();
        let place = self
            .endpoint()
            .map_or_else(|| self.name().to_owned(), Endpoint::shown);
        if just_did {
            answered.insert(place);
            return true;
        }
        answered.contains(&place)
    }

    /// Whether its tokens cost nothing.
    pub fn is_free(&self) -> bool {
        matches!(self, Self::Script(_)) || self.endpoint().is_some_and(Endpoint::is_free)
    }

    pub fn is_local(&self) -> bool {
        self.endpoint().is_some_and(Endpoint::is_local)
    }

    /// As the settings give it.
    pub fn context_window(&self) -> Option<u64> {
        match self {
            Self::Server(endpoint) => endpoint.provider.context_window,
            Self::Program(program) => program.provider.context_window,
            Self::Script(_) => None,
        }
    }

    pub fn payer(&self) -> String {
        match self {
            Self::Server(endpoint) => endpoint.payer(),
            Self::Program(program) => program.payer(),
            Self::Script(_) => "nobody: it runs on this machine, with no key".into(),
        }
    }

    /// One line on what `subject` did.
    pub fn tell(&self, subject: &str, fault: &ModelFault) -> String {
        match self {
            Self::Server(endpoint) => endpoint.tell(subject, fault),
            Self::Program(_) | Self::Script(_) => {
                format!("{subject} {}", headline(&fault.reason, LONGEST_REASON))
            }
        }
    }

    pub fn explain(&self, subject: &str, fault: &ModelFault) -> Error {
        match self {
            Self::Server(endpoint) => endpoint.explain(subject, fault),
            Self::Program(program) => program.explain(self.tell(subject, fault), fault),
            Self::Script(_) => Error::environment(self.tell(subject, fault)),
        }
    }
}

impl From<Endpoint> for ModelSource {
    fn from(endpoint: Endpoint) -> Self {
        Self::Server(Box::new(endpoint))
    }
}
