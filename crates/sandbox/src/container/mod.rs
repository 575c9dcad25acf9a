//! A sandbox that is a container of the user's image, of which only `/bin/sh` is assumed.
//!
//! The container lives for as long as its input stays open, so it ends however Autobots does.

mod exec;
mod forwarder;
mod image;
mod scripts;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;

pub use image::ContainerImage;

use super::environment::{self, Env};
use super::limits::{FirstProcess, SandboxLimits};
use super::scratch::Scratch;
use super::view::{Access, View};
use super::wire::Forward;
use super::{CommandOutput, SandboxCommand, SandboxPolicy};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::digest;
use autobots_host::activity::Heartbeat;
use exec::ContainerExec;

/// An engine may first have to copy the image, or wake its virtual machine.
const LONGEST_START: Duration = Duration::from_secs(180);
/// How long a container may take to end by itself, before it is removed by force.
const LAST_WORDS: Duration = Duration::from_secs(15);

/// One running container that serves as a sandbox.
pub struct Container {
    client: Child,
    exec: Arc<ContainerExec>,
    workdir: PathBuf,
    env: Env,
    program: PathBuf,
    scratch: Scratch,
}

impl Container {
    /// `forward` is this program, with the ports that it is to take to the proxy.
    pub async fn start(
        image: &Arc<ContainerImage>,
        policy: SandboxPolicy,
        scratch: Scratch,
        forward: Option<(&Path, &Forward)>,
        limits: SandboxLimits,
    ) -> Result<Self> {
        let mut env = environment::for_containers(&image.host, policy.network);
        let given = give(&scratch, &mut env).or_could_not("prepare a container")?;
        env.insert("HOME".into(), scratch.home().display().to_string());
        env.insert("SHELL".into(), image.shell.clone());
        env.extend(policy.env.clone());

        let (brought, first) = match forward {
            Some((program, ports)) => {
                forwarder::prepare(program, ports).or_could_not("prepare a container")?
            }
            None => Default::default(),
        };
        let place = digest(scratch.home().as_os_str().as_encoded_bytes());
        let name = format!("autobots-{}", &place[..16]);
        let action = format!("start {}", image.engine);
        let mut client = image
            .run(&name, policy.network, limits)
            .args(mounts(&policy, &scratch.home(), &given))
            .args(brought)
            .args([
                "--entrypoint",
                "/bin/sh",
                &image.id,
                "-c",
                &(first + scripts::FIRST),
                &name,
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(scratch.log()).or_could_not(&action)?)
            .spawn()
            .or_could_not(&action)?;
        let said = client.stdout.take();
        let container = Self {
            client,
            exec: Arc::new(ContainerExec {
                image: image.clone(),
                name,
            }),
            workdir: policy.workdir,
            env,
            program: given.join("autobots"),
            scratch,
        };
        let ready = async {
            let mut said = tokio::process::ChildStdout::from_std(said?).ok()?;
            said.read_u8().await.ok()
        };
        match tokio::time::timeout(LONGEST_START, ready).await {
            Ok(Some(_)) => Ok(container),
            _ => {
                let log = fs::read(container.scratch.log()).unwrap_or_default();
                container.close().await;
                Err(image.cannot_start(&image::complaint(&log)))
            }
        }
    }

    /// When `stop` is ready the command is stopped, and its output so far is returned.
    pub async fn run(
        &self,
        command: SandboxCommand,
        stop: impl Future<Output = ()>,
    ) -> Result<CommandOutput> {
        let cwd = match &command.cwd {
            Some(cwd) => self.workdir.join(cwd),
            None => self.workdir.clone(),
        };
        let mut env = self.env.clone();
        env.extend(command.env.clone());
        let command = SandboxCommand { env, ..command };
        // A task of its own, so that it can stop the command when the caller has gone.
        let (caller, cancel) = oneshot::channel();
        let exec = self.exec.clone();
        let heartbeat = Heartbeat::current();
        let mut ran =
            tokio::spawn(async move { exec.run(&command, &cwd, cancel, heartbeat).await });
        let ran = tokio::select! {
            ran = &mut ran => ran,
            () = stop => {
                drop(caller);
                ran.await
            }
        };
        let ran = ran.or_could_not("run a command in the container")?;
        ran.map_err(|reason| {
            Error::environment(format!("the container could not run a command: {reason}"))
                .hint("Run `autobots doctor` to check the image.")
        })
    }

    pub fn first_process(&self) -> FirstProcess {
        FirstProcess::OfContainer(self.exec.name.clone())
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.home()
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub async fn close(self) {
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        drop(self.client.stdin.take());
        if !ends_well(&mut self.client) {
            let mut remove = self.exec.image.client();
            let remove = remove.args(["rm", "--force", "--volumes", &self.exec.name]);
            if let Ok(mut removing) = remove.spawn() {
                ends_well(&mut removing);
            }
        }
    }
}

/// Waits for a client, and kills one that takes too long.
fn ends_well(client: &mut Child) -> bool {
    let since = Instant::now();
    while matches!(client.try_wait(), Ok(None)) && since.elapsed() < LAST_WORDS {
        thread::sleep(Duration::from_millis(5));
    }
    let _ = client.kill();
    client.wait().is_ok_and(|status| status.success())
}

/// Fills a folder with what stands in for the host's own files, and points `env` at it.
/// Certificates are copied, because the image has its own files at their paths.
fn give(scratch: &Scratch, env: &mut Env) -> io::Result<PathBuf> {
    let program = scratch.write("given/autobots", scripts::NO_AUTOBOTS)?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    let given = program.with_file_name("");
    for name in environment::CERTIFICATES {
        let Some(from) = env.remove(*name).map(PathBuf::from) else {
            continue;
        };
        let to = given.join(name);
        if from.is_file() {
            fs::copy(&from, &to)?;
        } else if let Ok(entries) = fs::read_dir(&from) {
            fs::create_dir(&to)?;
            for entry in entries.flatten().filter(|entry| entry.path().is_file()) {
                // The folder may also hold a key that only root can read.
                fs::copy(entry.path(), to.join(entry.file_name())).ok();
            }
        } else {
            continue;
        }
        env.insert((*name).into(), to.display().to_string());
    }
    Ok(given)
}

/// Every path appears where it is on the host, and nothing else of the host does.
fn mounts(policy: &SandboxPolicy, home: &Path, given: &Path) -> Vec<String> {
    let writable = policy.writable.iter().chain([&policy.workdir]);
    let mut view = View::default();
    view.set(Access::Read, &policy.readable);
    view.set(Access::Read, [given]);
    view.set(Access::Write, writable.clone());
    view.set(Access::Write, [home]);
    for path in &policy.frozen {
        view.freeze(&policy.workdir.join(path));
    }
    let rules = view.rules().map(|(path, access)| mount(path, path, access));
    // The links through which a path was named are not in the image.
    let aliases = writable.chain(&policy.readable).filter_map(|named| {
        let real = named.canonicalize().ok().filter(|real| real != named)?;
        (view.access(named) == Access::Hidden).then(|| mount(&real, named, view.access(&real)))
    });
    let mut mounts: Vec<_> = rules.chain(aliases).collect();
    mounts.sort();
    mounts.dedup();
    mounts
}

/// The option for one mount. It is a line of CSV, in which no character of a path may start another option.
fn mount(source: &Path, target: &Path, access: Access) -> String {
    let field = |path: &Path| path.to_string_lossy().replace('"', "\"\"");
    let mode = match access {
        Access::Write => "",
        _ => ",readonly",
    };
    format!(
        "--mount=type=bind,\"source={}\",\"target={}\"{mode}",
        field(source),
        field(target)
    )
}
