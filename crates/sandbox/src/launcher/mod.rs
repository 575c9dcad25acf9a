//! Chooses a backend that works on this machine, and opens sandboxes with it.

mod exposure;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::container::{Container, ContainerImage};
use super::environment::{self, Env};
use super::host::Host;
use super::limits::{SandboxLimits, WritableFolders};
use super::port_turn::PortTurn;
use super::proxied::{Loopback, Proxied};
use super::running::{Place, Ports};
use super::scratch::Scratch;
use super::served::ServedSandbox;
use super::wire::{Confine, Start};
use super::{Sandbox, SandboxBackend, SandboxCommand, bubblewrap, seatbelt};
use crate::proxy::{ProxyAccess, ProxyPhase};
use autobots_config::{BackendChoice, Limits, SandboxSettings, UserFolders};
use autobots_core::error::{Error, ErrorContext, Result};

const TRIAL: Duration = Duration::from_secs(20);
const SANDBOXES: &str = "sandboxes";

/// What one sandbox may touch, beyond the system and the toolchains. Every path appears inside
/// where it is on the host.
#[derive(Clone, Default)]
pub struct SandboxPolicy {
    /// Writable, and where commands start.
    pub workdir: PathBuf,
    pub writable: Vec<PathBuf>,
    /// Visible even when hidden, or inside something hidden. Missing ones are passed over.
    pub readable: Vec<PathBuf>,
    /// Read-only paths inside a writable one. Missing ones and symbolic links are passed over.
    pub frozen: Vec<PathBuf>,
    /// Neither readable nor writable, even inside a writable path. Missing ones are passed over.
    pub hidden: Vec<PathBuf>,
    /// Folders inside `workdir`, each with the folder whose content it starts with. See [`SandboxLauncher::can_overlay`].
    pub overlays: BTreeMap<PathBuf, PathBuf>,
    /// All of this machine's network.
    pub network: bool,
    /// The ports of servers of the user's that they meant commands to reach, where the loopback is shared.
    pub open_ports: BTreeSet<u16>,
    pub proxy: Option<ProxyAccess>,
    pub env: BTreeMap<String, String>,
}

/// Opens sandboxes, all with the backend or the image that was found to work on this machine.
#[derive(Clone)]
pub struct SandboxLauncher {
    backend: SandboxBackend,
    host: Arc<Host>,
    folders: UserFolders,
    hidden: Vec<PathBuf>,
    path: String,
    limits: SandboxLimits,
    /// With an image, every sandbox is a container, and the backend plays no part.
    image: Option<Arc<ContainerImage>>,
}

impl SandboxLauncher {
    /// Runs a command under each backend that the settings allow, and keeps the first that works.
    pub async fn probe(settings: &SandboxSettings, folders: &UserFolders) -> Result<Self> {
        Self::probe_in(settings, folders, environment::of_host()).await
    }

    /// `env` stands for the host's variables.
    pub async fn probe_in(
        settings: &SandboxSettings,
        folders: &UserFolders,
        env: Env,
    ) -> Result<Self> {
        let host = Host::survey(settings, folders, env)?;
        let mut failures = Vec::new();
        for backend in candidates(settings.backend) {
            let launcher = Self::new(backend, host.clone());
            let workdir = launcher.scratch()?;
            match launcher.trial(workdir.tmp()).await {
                Ok(()) => return Ok(launcher),
                Err(error) => {
                    tracing::info!(%backend, reason = error.message, "a sandbox does not work");
                    failures.push(format!("{backend}: {}", error.message));
                    let _ = std::fs::remove_file(Host::record(folders));
                }
            }
        }
        Err(refusal(&failures))
    }

    /// Bubblewrap with no trial, if it has passed one since the machine started. A trial costs as much
    /// as a sandbox, so this is for a caller that opens its own before it calls a model.
    pub fn recall(settings: &SandboxSettings, folders: &UserFolders) -> Result<Option<Self>> {
        let Ok(recorded) = std::fs::read_to_string(Host::record(folders)) else {
            return Ok(None);
        };
        let host = Host::survey(settings, folders, environment::of_host())?;
        let launcher = Self::new(candidates(settings.backend)[0], host);
        Ok((launcher.conditions() == Some(recorded)).then_some(launcher))
    }

    /// Notes for [`Self::recall`] that this launcher has passed its trial.
    pub fn remember(&self) {
        if let Some(conditions) = self.conditions() {
            let _ = std::fs::create_dir_all(&self.host.folders.data)
                .and_then(|()| std::fs::write(Host::record(&self.host.folders), conditions));
        }
    }

    /// What a passed trial holds for: one boot, one container and one copy of bubblewrap.
    fn conditions(&self) -> Option<String> {
        if self.backend != SandboxBackend::Bubblewrap {
            return None;
        }
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let mounts = std::fs::read_link("/proc/self/ns/mnt").ok()?;
        let bwrap = self.bwrap().ok()?;
        let changed = bwrap.metadata().and_then(|about| about.modified()).ok()?;
        Some(format!("{boot}{mounts:?} {bwrap:?} {changed:?}\n"))
    }

    fn new(backend: SandboxBackend, host: Arc<Host>) -> Self {
        let folders = match backend {
            SandboxBackend::Landlock | SandboxBackend::Seatbelt => {
                host.folders.with_cache_outside_home()
            }
            SandboxBackend::Bubblewrap | SandboxBackend::None => host.folders.clone(),
        };
        let sandboxes = folders.cache.join(SANDBOXES);
        tokio::task::spawn_blocking(move || Scratch::sweep(&sandboxes));
        let launcher = Self {
            backend,
            folders,
            host,
            hidden: Vec::new(),
            path: String::new(),
            limits: SandboxLimits::new(&Limits::default()),
            image: None,
        };
        launcher.hiding(Vec::new())
    }

    /// The user's folders, with the cache in which this backend's clones must lie.
    pub fn folders(&self) -> &UserFolders {
        &self.folders
    }

    fn scratch(&self) -> Result<Scratch> {
        let parent = self.folders.cache.join(SANDBOXES);
        Scratch::new(&parent)
            .or_could_not(format_args!("make a folder in {}", parent.display()))
            .map_err(|error| error.hint("Set XDG_CACHE_HOME to a folder that you can write to."))
    }

    /// Holds each sandbox to these limits, in place of the machine's usual ones.
    pub fn limited(self, limits: &Limits) -> Self {
        Self {
            limits: SandboxLimits::new(limits),
            ..self
        }
    }

    /// Keeps these paths out of sight, even where they lie in a visible folder.
    pub fn hiding(mut self, paths: Vec<PathBuf>) -> Self {
        self.hidden.extend(paths);
        let entries = self.host.toolchains.path.iter();
        let shown: Vec<_> = entries
            .filter(|entry| !self.hides_tool(entry))
            .map(|entry| entry.to_string_lossy())
            .collect();
        self.path = shown.join(":");
        self
    }

    /// A launcher of containers of this image, once one of them has run a command.
    pub async fn in_image(&self, name: &str) -> Result<Self> {
        let image = ContainerImage::find(name, &self.host.env).await?;
        let workdir = self.scratch()?;
        let scratch = self.scratch()?;
        let image = image.tried(&workdir.tmp(), scratch, self.limits).await?;
        Ok(Self {
            image: Some(Arc::new(image)),
            ..self.clone()
        })
    }

    pub fn image_id(&self) -> Option<&str> {
        self.image.as_ref().map(|image| image.id.as_str())
    }

    pub fn describe_image(&self) -> Option<String> {
        let image = self.image.as_ref()?;
        let gap = if cfg!(target_os = "linux") {
            ""
        } else {
            " During set-up, that container can reach the internet."
        };
        Some(format!("Checks run in a container of {image}.{gap}"))
    }

    /// The first of these programs that a command would not find.
    pub async fn first_missing(
        &self,
        programs: impl IntoIterator<Item = &'static str>,
    ) -> Result<Option<&'static str>> {
        let workdir = self.scratch()?;
        let policy = SandboxPolicy {
            workdir: workdir.tmp(),
            ..SandboxPolicy::default()
        };
        let sandbox = self.open(policy).await?;
        for program in programs {
            let look = SandboxCommand::new(format!("command -v {program}"), TRIAL);
            if !sandbox.run(look).await?.ok() {
                return Ok(Some(program));
            }
        }
        Ok(None)
    }

    pub fn backend(&self) -> SandboxBackend {
        self.backend
    }

    /// Whether a path inside a writable folder can be hidden or made read-only.
    pub fn can_hide_in_place(&self) -> bool {
        self.image.is_none()
            && matches!(
                self.backend,
                SandboxBackend::Bubblewrap | SandboxBackend::Seatbelt
            )
    }

    /// Whether a folder may show another's content, and keep only the changes to it. An old bubblewrap, or the
    /// disk, can still refuse to open such a sandbox.
    pub fn can_overlay(&self) -> bool {
        self.image.is_none() && self.backend == SandboxBackend::Bubblewrap
    }

    /// Whether the user gave every command the host's network.
    pub fn has_host_network(&self) -> bool {
        self.host.network
    }

    /// Whether a sandbox's ports are its own, so that no server of the user's can be reached.
    pub fn has_private_loopback(&self) -> bool {
        !self.host.network && (self.image.is_some() || self.backend == SandboxBackend::Bubblewrap)
    }

    /// Waits until no other task has a server up, and keeps it so. A private loopback needs no turn.
    pub async fn port_turn(&self) -> Option<PortTurn> {
        if self.has_private_loopback() {
            return None;
        }
        Some(PortTurn::take(super::users_ports::note_all).await)
    }

    /// The PATH that commands start with.
    pub fn path(&self) -> &str {
        self.image.as_ref().map_or(&self.path, |image| &image.path)
    }

    pub async fn open(&self, mut policy: SandboxPolicy) -> Result<Sandbox> {
        for path in policy.writable.iter().chain([&policy.workdir]) {
            if !path.is_absolute() || !path.exists() {
                return Err(Error::environment(format!(
                    "could not open a sandbox on {}: there is no such folder",
                    path.display()
                )));
            }
        }
        let network = policy.network || self.host.network;
        let scratch = self.scratch()?;
        let own = [policy.workdir.clone(), scratch.home(), scratch.tmp()];
        let writable = policy.writable.iter().cloned().chain(own);
        let writable = WritableFolders::new(writable, &self.folders.cache);
        let is_shared = !self.has_private_loopback();
        let is_guarded = is_shared && !network && self.backend != SandboxBackend::None;
        let ports = Ports::choose(&policy, is_shared, is_guarded);
        let mut server = None;
        let mut forward = None;
        if let Some(proxied) = self.join_proxy(&policy, &scratch, network).await? {
            policy.env = proxied.env.into_iter().chain(policy.env).collect();
            policy.readable.push(proxied.folder);
            (server, forward) = (Some(proxied.server), proxied.forward);
        }
        if let Some(image) = &self.image {
            if let Some(path) = policy.hidden.first() {
                return Err(cannot_hide("a container", path));
            }
            let network = network || server.is_some() && forward.is_none();
            let forward = forward.as_ref().map(|ports| (&*self.host.program, ports));
            let container = Container::start(
                image,
                SandboxPolicy { network, ..policy },
                scratch,
                forward,
                self.limits,
            )
            .await?;
            return Sandbox::new(
                Place::Container(container),
                server,
                ports,
                self.limits,
                writable,
            );
        }
        for (name, text) in &self.host.toolchains.home_files {
            scratch
                .write(scratch.home().join(name), text)
                .or_could_not("prepare a sandbox's home folder")?;
        }
        let view = self.view(&policy, &scratch, network);
        let env = self.env(policy.env, &view, &scratch, network);
        let (wrapper, confine) = match self.backend {
            SandboxBackend::Bubblewrap => {
                let command =
                    bubblewrap::command(&self.bwrap()?, &view, &policy.overlays, &scratch, network)
                        .or_could_not("prepare a sandbox")?;
                (Some(command), Confine::AbstractSockets)
            }
            SandboxBackend::Landlock => {
                if let Some(path) = view.hidden_in_writable().next() {
                    return Err(cannot_hide("the landlock sandbox", path));
                }
                (None, Confine::Landlock(view, ports.closed.clone()))
            }
            SandboxBackend::Seatbelt => (
                Some(seatbelt::command(
                    &view,
                    network,
                    server.is_some(),
                    &ports.closed,
                )),
                Confine::Nothing,
            ),
            SandboxBackend::None => (None, Confine::Nothing),
        };
        let start = Start {
            workdir: policy.workdir,
            env,
            confine,
            forward,
        };
        let mut served =
            ServedSandbox::start(wrapper, &self.host.program, start, scratch, self.limits).await?;
        if !policy.overlays.is_empty() {
            served.open_root().or_could_not("look into a sandbox")?;
        }
        Sandbox::new(Place::Host(served), server, ports, self.limits, writable)
    }

    /// With the whole network, only set-up uses the proxy, and only for the user's logins.
    async fn join_proxy(
        &self,
        policy: &SandboxPolicy,
        scratch: &Scratch,
        network: bool,
    ) -> Result<Option<Proxied>> {
        // A socket file does not cross into an engine's virtual machine.
        let is_in_machine = self.image.is_some() && !cfg!(target_os = "linux");
        let Some(mut access) = policy.proxy.clone() else {
            return Ok(None);
        };
        if access.phase == ProxyPhase::Work && (network || is_in_machine) {
            return Ok(None);
        }
        access.reads_any_host |= network;
        let loopback = if is_in_machine {
            Loopback::Shared("host.docker.internal")
        } else if !network && self.has_private_loopback() {
            Loopback::Private
        } else {
            Loopback::Shared("127.0.0.1")
        };
        let proxied = Proxied::start(&access, scratch, loopback).await;
        proxied.map(Some).or_could_not("start the sandbox's proxy")
    }

    fn bwrap(&self) -> Result<PathBuf> {
        which::which_in("bwrap", Some(&self.path), "/")
            .map_err(|_| Error::environment("the bwrap program is not installed"))
    }

    async fn trial(&self, workdir: PathBuf) -> Result<()> {
        let policy = SandboxPolicy {
            workdir,
            ..SandboxPolicy::default()
        };
        let sandbox = self.open(policy).await?;
        let output = sandbox
            .run(SandboxCommand::new(": >trial && ls", TRIAL))
            .await;
        sandbox.close().await;
        match output? {
            output if output.ok() => Ok(()),
            output => Err(Error::environment(format!(
                "a trial command failed ({}): {}",
                output.exit,
                output.text.trim()
            ))),
        }
    }
}

fn candidates(choice: BackendChoice) -> Vec<SandboxBackend> {
    match choice {
        BackendChoice::Auto if cfg!(target_os = "macos") => vec![SandboxBackend::Seatbelt],
        BackendChoice::Auto => vec![SandboxBackend::Bubblewrap, SandboxBackend::Landlock],
        BackendChoice::Bubblewrap => vec![SandboxBackend::Bubblewrap],
        BackendChoice::Landlock => vec![SandboxBackend::Landlock],
        BackendChoice::Seatbelt => vec![SandboxBackend::Seatbelt],
        BackendChoice::None => vec![SandboxBackend::None],
    }
}

/// Landlock can only allow, and a folder that it lets a command write is allowed whole.
fn cannot_hide(sandbox: &str, path: &Path) -> Error {
    Error::environment(format!(
        "{} must be kept from the model, and {sandbox} cannot hide a file in the folder where commands work",
        path.display()
    ))
    .hint("Use `autobots team start`, which works in a copy without that file, or let bubblewrap run: docs/safety.md says how.")
}

fn refusal(failures: &[String]) -> Error {
    let fix = if cfg!(target_os = "macos") {
        "Leave `[sandbox] backend` unset and start Autobots outside any other sandbox, or run it in a Linux virtual machine."
    } else {
        "Install bubblewrap (`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`) and leave `[sandbox] backend` unset. \
         It needs user namespaces, which Docker and Ubuntu 24.04 restrict: docs/safety.md says how to allow them."
    };
    Error::environment(format!(
        "no sandbox works here, and code that a model wrote runs only in one\n  {}",
        failures.join("\n  ")
    ))
    .hint(format!(
        "{fix}\nTo let that code run with all of your rights instead, put `[sandbox] backend = \"none\"` in your own settings."
    ))
}
