//! A `SetupContext`'s dealings with the proxy: the hosts that are allowed, and those that set-up lacked.

use super::setup_context::SetupContext;
use super::setup_error::SetupFailure;
use autobots_core::error::Result;
use autobots_core::text::listed;
use autobots_host::activity::outage::outlast;
use autobots_host::activity::{SET_UP, track};
use autobots_sandbox::proxy::{MissCause, ProxyAccess, ProxyMiss, ProxyPhase};
use autobots_sandbox::{CommandOutput, Sandbox, SandboxCommand};

impl SetupContext {
    /// For the `proxy` of one sandbox's policy.
    pub(super) fn proxy(&self, phase: ProxyPhase) -> Option<ProxyAccess> {
        Some(self.proxy.access(phase))
    }

    /// Lets every sandbox read from this host, also those that are open.
    pub fn allow_host(&self, host: &str) {
        self.proxy.allow(host);
        let mut lacking = self.lacking_hosts.lock();
        lacking.remove(host);
    }

    /// The hosts that a failed step of set-up was refused, since the last call.
    pub fn take_lacking_hosts(&self) -> Vec<String> {
        let mut lacking = self.lacking_hosts.lock();
        Vec::from_iter(std::mem::take(&mut *lacking))
    }

    /// Adds to a failure what the proxy refused. A tool reports that as a registry's refusal, which suggests the
    /// wrong fix.
    pub(super) fn explain(&self, failure: &mut SetupFailure, misses: &[ProxyMiss]) {
        for miss in misses {
            failure.output += &format!("\n{miss}");
        }
        let hosts: Vec<_> = ProxyMiss::not_allowed(misses).collect();
        let unreachable = misses.iter().find_map(|miss| match &miss.cause {
            MissCause::Unreachable(why) | MissCause::Down(why) => Some((miss, why)),
            _ => None,
        });
        if !hosts.is_empty() {
            failure.fix = format!(
                "Set-up wants to download from {}, which is not one of the project's package registries. \
                 If you trust it, allow that with `autobots trust --host {}`.",
                listed(&hosts),
                hosts.join(" --host ")
            );
        } else if let Some((miss, why)) = unreachable {
            let next = if why.contains("certificate") {
                "Set SSL_CERT_FILE to your network's certificates."
            } else {
                "Check the network, and any proxy or registry settings."
            };
            failure.fix = format!("{miss} {next}");
        }
        let mut lacking = self.lacking_hosts.lock();
        lacking.extend(hosts);
    }
}

/// Runs a step of set-up, and again for as long as it fails while a registry is down.
/// Gives the requests of the last try that got no answer, too.
pub(super) async fn run_past_outages(
    sandbox: &Sandbox,
    script: &str,
    command: &SandboxCommand,
) -> Result<(CommandOutput, Vec<ProxyMiss>)> {
    let attempt = || async {
        let run = sandbox.run(command.clone());
        let output = track(SET_UP, script, run, CommandOutput::for_stream).await?;
        Ok((output, sandbox.take_misses()))
    };
    let trouble = |outcome: &Result<(CommandOutput, Vec<ProxyMiss>)>| {
        let (_, misses) = outcome.as_ref().ok().filter(|(output, _)| !output.ok())?;
        let is_down = |miss: &&ProxyMiss| matches!(miss.cause, MissCause::Down(_));
        let down = misses.iter().find(is_down)?;
        // A host that only the human can allow would fail it again.
        ProxyMiss::not_allowed(misses)
            .next()
            .is_none()
            .then(|| down.to_string())
    };
    outlast("set-up", attempt, trouble).await
}
