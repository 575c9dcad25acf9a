//! Finds a container engine and an image in it, and writes the engine's command lines.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::unistd::{getgid, getuid, setsid};

use super::{Container, scripts};
use crate::SandboxPolicy;
use crate::environment::Env;
use crate::limits::SandboxLimits;
use crate::scratch::Scratch;
use autobots_config::is_image_name;
use autobots_core::error::{Error, Result};
use autobots_core::text::headline;

const PATIENCE: Duration = Duration::from_secs(60);

/// The program that runs containers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Podman,
    Docker,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Podman => "podman",
            Self::Docker => "docker",
        })
    }
}

/// An image that an engine has on this machine, from which containers can be started.
#[derive(Clone)]
pub struct ContainerImage {
    pub engine: Engine,
    pub name: String,
    /// Containers start from this, so a tag that moves during a run changes nothing.
    pub id: String,
    /// The image's own PATH, and its bash if it has one. A trial finds them.
    pub path: String,
    pub shell: String,
    /// For the engine's client, which passes none of it on.
    pub(super) host: Env,
    program: PathBuf,
    rootless: bool,
}

impl ContainerImage {
    /// Takes the first engine that is installed, even if it does not work. Pulls nothing.
    pub async fn find(name: &str, host: &Env) -> Result<Self> {
        if !is_image_name(name) {
            return Err(
                Error::input(format!("{name:?} is not the name of an image"))
                    .hint("Give `[verify] image` a name such as \"python:3.13\"."),
            );
        }
        let installed = |engine: Engine| {
            let program = which::which_in(engine.to_string(), host.get("PATH"), "/").ok()?;
            Some((engine, program))
        };
        let Some((engine, program)) = installed(Engine::Podman).or(installed(Engine::Docker))
        else {
            return Err(Error::environment(format!(
                "`[verify] image` asks for checks to run in {name}, and neither Podman nor Docker is installed"
            ))
            .hint("Install Podman (`sudo apt install podman` or `brew install podman`), or remove that setting."));
        };
        let mut image = Self {
            engine,
            name: name.to_owned(),
            id: String::new(),
            path: String::new(),
            shell: "/bin/sh".into(),
            host: host.clone(),
            program,
            rootless: false,
        };
        let security = match engine {
            Engine::Podman => "{{if .Host.Security.Rootless}}rootless{{end}}",
            Engine::Docker => "{{.SecurityOptions}}",
        };
        let security = image.ask(&["info", "--format", security]).await;
        let security = security.map_err(|said| {
            Error::environment(format!(
                "`[verify] image` needs {engine}, which is installed but does not work: {said}"
            ))
            .hint(format!(
                "Get `{engine} info` to pass. On a Mac, start its virtual machine first."
            ))
        })?;
        image.rootless = security.contains("rootless");
        let inspect = ["image", "inspect", "--format", "{{.Id}}", "--", name];
        let id = image.ask(&inspect).await.and_then(|id| {
            let hex = id.trim().trim_start_matches("sha256:");
            if hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                Ok(hex.to_owned())
            } else {
                Err(headline(&id, 200))
            }
        });
        image.id = id.map_err(|said| {
            Error::environment(format!("{engine} does not have the image {name}: {said}")).hint(
                format!("Autobots downloads no image by itself. Run `{engine} pull {name}`, or correct `[verify] image`."),
            )
        })?;
        Ok(image)
    }

    /// Runs a command in a container, to learn the image's shell and PATH and to see its work arrive.
    pub async fn tried(
        self,
        workdir: &Path,
        scratch: Scratch,
        limits: SandboxLimits,
    ) -> Result<Self> {
        let policy = SandboxPolicy {
            workdir: workdir.to_owned(),
            ..SandboxPolicy::default()
        };
        let container =
            Container::start(&Arc::new(self.clone()), policy, scratch, None, limits).await?;
        let trial = crate::SandboxCommand::new(scripts::TRIAL, PATIENCE);
        let output = container.run(trial, std::future::pending()).await;
        container.close().await;
        let output = output.map_err(|error| self.cannot_start(&error.message))?;
        let (true, Some((shell, path))) = (output.ok(), output.text.trim_end().split_once('\n'))
        else {
            let said = complaint(output.text.as_bytes());
            return Err(self.cannot_start(&format!("a trial failed ({}): {said}", output.exit)));
        };
        let written = workdir.join("trial").metadata();
        if !written.is_ok_and(|about| about.uid() == getuid().as_raw()) {
            return Err(self.cannot_start("what a command writes does not arrive here as yours"));
        }
        Ok(Self {
            shell: shell.to_owned(),
            path: path.to_owned(),
            ..self
        })
    }

    pub(super) fn cannot_start(&self, said: &str) -> Error {
        let engine = self.engine;
        let name = &self.name;
        Error::environment(format!("{engine} cannot run commands in {name}: {said}")).hint(format!(
            "The image needs /bin/sh, and {engine} must be able to share Autobots' cache folder with it. \
             Try `{engine} run --rm --entrypoint /bin/sh {name} -c :`."
        ))
    }

    /// What the engine prints, or else its complaint.
    async fn ask(&self, args: &[&str]) -> Result<String, String> {
        let mut client = tokio::process::Command::from(self.client());
        let client = client.args(args).kill_on_drop(true);
        let asked = client.stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = tokio::time::timeout(PATIENCE, asked.output())
            .await
            .map_err(|_| "it does not answer".to_owned())?
            .map_err(|reason| reason.to_string())?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(complaint(&output.stderr))
        }
    }

    pub(super) fn client(&self) -> Command {
        let mut client = Command::new(&self.program);
        client.env_clear().envs(&self.host).current_dir("/");
        client.stdin(Stdio::null());
        client.stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: setsid is async-signal-safe. It takes the user's terminal, and its Ctrl-C, away.
        unsafe { client.pre_exec(|| Ok(setsid().map(drop)?)) };
        client
    }

    /// The command line that starts a container, up to its mounts.
    pub(super) fn run(&self, name: &str, network: bool, limits: SandboxLimits) -> Command {
        let mut run = self.client();
        run.args(["run", "--rm", "--interactive", "--pull=never"]);
        run.args(["--name", name, "--hostname=localhost", "--workdir=/"]);
        run.args(["--log-driver=none", "--no-healthcheck", "--stop-timeout=0"]);
        run.args(["--cap-drop=ALL", "--security-opt=no-new-privileges"]);
        // SELinux would otherwise need the user's files to be relabelled.
        run.arg("--security-opt=label=disable");
        run.args(["--read-only", "--tmpfs=/tmp:rw,exec,mode=1777"]);
        run.args(["--network", if network { "host" } else { "none" }]);
        // No watcher sees into a virtual machine. On Linux, a rootless engine may refuse these.
        if !cfg!(target_os = "linux") {
            run.arg(format!("--memory={}m", limits.memory_mb));
            run.arg(format!("--pids-limit={}", limits.threads()));
        }
        let user = format!("--user={}:{}", getuid(), getgid());
        match (self.engine, self.rootless) {
            (Engine::Podman, true) => run.args(["--userns=keep-id", &user]),
            // In rootless Docker, root inside is the user outside.
            (Engine::Docker, true) => run.arg("--user=0:0"),
            (_, false) => run.arg(user),
        };
        // Each engine would pass the user's proxies in, passwords and all.
        match self.engine {
            Engine::Podman => run.args(["--http-proxy=false", "--env-host=false"]),
            Engine::Docker => run.args(["HTTP", "HTTPS", "FTP", "ALL"].iter().flat_map(|kind| {
                let lower = kind.to_lowercase();
                [
                    format!("--env={kind}_PROXY="),
                    format!("--env={lower}_proxy="),
                ]
            })),
        };
        run
    }

    /// A shell in a running container, which reads its script from its input.
    pub(super) fn exec(&self, name: &str) -> Command {
        let mut exec = self.client();
        exec.args(["exec", "--interactive", "--detach-keys=", name, "/bin/sh"]);
        exec
    }
}

impl fmt::Display for ContainerImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}), by {}", self.name, &self.id[..12], self.engine)?;
        match self.engine {
            Engine::Podman => Ok(()),
            Engine::Docker => f.write_str(", with which Autobots is untested"),
        }
    }
}

/// An engine's warnings come before the reason why it gave up, so all go on one line.
pub(super) fn complaint(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(printed);
    headline(&text.trim().replace('\n', " "), 600)
}
