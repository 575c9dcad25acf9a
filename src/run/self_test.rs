//! Tries, in a real sandbox and with no model, each thing that a run will need of it, and what it must keep closed.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::process::ExitCode;
use std::time::Duration;

use futures::future::join_all;
use notify::{RecursiveMode, Watcher};

use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::packages::Project;
use autobots_core::text::{digest, headline, pattern, shell_word};
use autobots_sandbox::{SandboxBackend, SandboxCommand, SandboxLauncher, SandboxPolicy};

const PATIENCE: Duration = Duration::from_secs(20);
/// In the data folder, which no sandbox sees. It lists the items that have passed.
const RECORD: &str = "self-test";
const REPORT: &str = "Run `autobots doctor --bundle`, and send its file with a bug report.";

/// One thing to try. Its script must exit with 0.
struct Item {
    name: String,
    script: String,
    fix: String,
}

/// What is tried, beyond what every run needs.
#[derive(Default)]
pub struct Needs {
    programs: Vec<&'static str>,
    /// A port and a file watcher.
    serves: bool,
}

impl Needs {
    pub fn of(project: &Project) -> Self {
        let programs = Vec::from_iter(autobots_workspace::needed_programs(project));
        Self {
            serves: project.packages.is_empty()
                || project
                    .packages
                    .iter()
                    .any(|it| it.tool.language() == "Node"),
            programs,
        }
    }

    pub fn all(project: &Project) -> Self {
        Self {
            serves: true,
            ..Self::of(project)
        }
    }
}

/// Runs the items that have not yet passed with this version and this sandbox.
pub async fn run_once(
    launcher: &SandboxLauncher,
    folders: &UserFolders,
    needs: &Needs,
) -> Result<()> {
    let passed = std::fs::read_to_string(folders.data.join(RECORD)).unwrap_or_default();
    run_where(launcher, folders, needs, |mark| !passed.contains(mark))
        .await
        .map(drop)
}

/// Runs every item, and gives their names.
pub async fn run(
    launcher: &SandboxLauncher,
    folders: &UserFolders,
    needs: &Needs,
) -> Result<Vec<String>> {
    run_where(launcher, folders, needs, |_| true).await
}

async fn run_where(
    launcher: &SandboxLauncher,
    folders: &UserFolders,
    needs: &Needs,
    is_due: impl Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let system = nix::sys::utsname::uname().map(|it| it.release().to_owned());
    let mark = |item: &Item| {
        digest(format!(
            "{} {} {system:?} {}",
            env!("CARGO_PKG_VERSION"),
            launcher.backend(),
            item.name
        ))
    };
    let mut items = items(launcher, needs);
    items.retain(|item| is_due(&mark(item)));
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let cache = &launcher.folders().cache;
    let prepare = || {
        std::fs::create_dir_all(&folders.data)?;
        io::Result::Ok((
            tempfile::tempdir_in(cache)?,
            tempfile::NamedTempFile::new_in(&folders.data)?,
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
        ))
    };
    let (workdir, private_file, users_server) = prepare().or_could_not("prepare the self-test")?;
    let shims = autobots_workspace::write_shims(workdir.path())?;
    let users_port = users_server
        .local_addr()
        .or_could_not("prepare the self-test")?
        .port();
    let env = [
        (
            "PATH",
            format!("{}/own:{}", shims.display(), launcher.path()),
        ),
        ("PRIVATE_FILE", private_file.path().display().to_string()),
        ("USERS_SERVER", users_port.to_string()),
    ];
    let policy = SandboxPolicy {
        workdir: workdir.path().to_owned(),
        // As it is for the roles that only read.
        frozen: vec![workdir.path().to_owned()],
        env: env.map(|(name, value)| (name.into(), value)).into(),
        ..SandboxPolicy::default()
    };
    let sandbox = launcher.open(policy).await?;
    let program = shell_word(&sandbox.program().to_string_lossy());
    let tries = items.iter().map(|item| {
        let script = format!(
            "set -e; inner() {{ {program} __self-test \"$1\"; }}\n{}",
            item.script
        );
        sandbox.run(SandboxCommand::new(script, PATIENCE))
    });
    let outputs = join_all(tries).await;
    sandbox.close().await;

    let (mut marks, mut failures, mut fixes) = (String::new(), Vec::new(), Vec::new());
    for (item, output) in items.iter().zip(outputs) {
        let output = output?;
        // A tool that is missing, or wants a download, is left to set-up.
        let is_denied =
            pattern!(r"(?i)not permitted|permission denied|licen[sc]e|xcode-select|xcrun: error")
                .is_match(&output.text);
        if output.ok() || !is_denied && item.script.ends_with("version") {
            marks += &format!("{}\n", mark(item));
        } else {
            failures.push(format!(
                "{}: {} ({})",
                item.name,
                headline(&output.text, 400),
                output.exit
            ));
            fixes.extend((!fixes.contains(&item.fix)).then(|| item.fix.clone()));
        }
    }
    let record = std::fs::File::options()
        .append(true)
        .create(true)
        .open(folders.data.join(RECORD));
    let _ = record.and_then(|mut record| record.write_all(marks.as_bytes()));
    if failures.is_empty() {
        return Ok(items.into_iter().map(|item| item.name).collect());
    }
    let backend = launcher.backend();
    let message = format!(
        "the {backend} sandbox failed its self-test, so no model was called:\n  {}",
        failures.join("\n  ")
    );
    Err(Error::environment(message).hint(fixes.join("\n")))
}

fn items(launcher: &SandboxLauncher, needs: &Needs) -> Vec<Item> {
    let item = |name: &str, script: &str, fix: &str| Item {
        name: name.into(),
        script: script.into(),
        fix: fix.into(),
    };
    let room = format!(
        "Check that {} has room, and can be written.",
        launcher.folders().cache.display()
    );
    let tool_fix = if cfg!(target_os = "macos") {
        "If it speaks of Xcode, run `xcode-select --install` or `sudo xcodebuild -license`. If it names a file, add that file's folder to `[sandbox] read`."
    } else {
        "If it names a file, add that file's folder to `[sandbox] read`."
    };
    let mut items = vec![
        item(
            "a temporary folder",
            r#"folder=$(mktemp -d); : >"$folder/file""#,
            &room,
        ),
        item("a here-document", "cat <<END\ntext\nEND", REPORT),
        item(
            "git",
            r#"git init -q "$TMPDIR/repo"; git -C "$TMPDIR/repo" commit -q --allow-empty -m test"#,
            tool_fix,
        ),
    ];
    for program in &needs.programs {
        let flag = if *program == "go" { "" } else { "--" };
        items.push(item(
            program,
            &format!("cd \"$TMPDIR\"; {program} {flag}version"),
            tool_fix,
        ));
    }
    if needs.serves {
        let watches = if cfg!(target_os = "linux") {
            "Close some programs, or raise `fs.inotify.max_user_instances` with `sysctl`."
        } else {
            REPORT
        };
        items.push(item("a file watcher", "inner watcher", watches));
        items.push(item(
            "a port",
            "inner port",
            "Let Autobots take connections from this machine in your firewall.",
        ));
    }
    // What a weaker sandbox leaves open, the user has consented to.
    let backend = launcher.backend();
    if backend != SandboxBackend::None {
        let script =
            r#"if cat "$PRIVATE_FILE" 2>/dev/null; then echo "it could be read"; exit 1; fi"#;
        items.push(item("keeping your files private", script, REPORT));
    }
    if matches!(
        backend,
        SandboxBackend::Bubblewrap | SandboxBackend::Seatbelt
    ) && !launcher.has_host_network()
    {
        items.push(item("keeping the network closed", "inner network", REPORT));
    }
    items
}

/// The hidden subcommand `autobots __self-test WHAT`, which runs inside the sandbox.
pub fn run_inner_command() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == "__self-test")?;
    let tried = match words.next()?.to_str()? {
        "watcher" => watch_a_file(),
        "port" => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .and_then(|server| TcpStream::connect(server.local_addr()?).map(drop)),
        _ => stay_inside(),
    };
    Some(tried.map_or_else(
        |reason| {
            let _ = writeln!(io::stderr(), "{reason}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

fn watch_a_file() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (sender, events) = std::sync::mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(io::Error::other)?;
    watcher
        .watch(folder.path(), RecursiveMode::Recursive)
        .map_err(io::Error::other)?;
    std::fs::write(folder.path().join("file"), "text")?;
    let event = events
        .recv_timeout(PATIENCE / 2)
        .map_err(|_| io::Error::other("a change was never reported"))?;
    event.map(drop).map_err(io::Error::other)
}

/// To connect a datagram socket sends nothing, and the address is one that is kept for documents.
fn stay_inside() -> io::Result<()> {
    let outside = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
        .and_then(|socket| socket.connect((Ipv4Addr::new(192, 0, 2, 1), 9)));
    let port = std::env::var("USERS_SERVER")
        .ok()
        .and_then(|port| port.parse().ok());
    match (
        outside,
        TcpStream::connect((Ipv4Addr::LOCALHOST, port.unwrap_or(0u16))),
    ) {
        (Ok(()), _) => Err(io::Error::other("other machines could be reached")),
        (_, Ok(_)) => Err(io::Error::other("a server of yours could be reached")),
        _ => Ok(()),
    }
}
