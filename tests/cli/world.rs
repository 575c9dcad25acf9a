//! A throw-away home and repo, and the binary run in them with a cleared environment.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::cast::{Cast, is};
use autobots_testkit::scripted::{Seen, Server};

pub const ONE_TASK: &str = "# Numbers\n\n- [ ] Double a number\n";
pub const TWO_TASKS: &str = "# Numbers\n\n- [ ] Double a number\n- [ ] Double another\n";
pub const GOAL: &str = "Twice *any* number, <please>";
pub const KEY: &str = "dummy-key-4f9a81c2";

/// All that is taken from the machine: where its toolchains are, and whom its package clients trust.
const PASSED_ON: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
];

pub struct World {
    pub home: PathBuf,
    pub repo: PathBuf,
    pub kind: &'static str,
    /// A benchmark names a release build.
    pub binary: String,
    /// Added to the `--config` file.
    pub settings: String,
    /// Only a test that is about tasks side by side has their order to reckon with.
    pub has_one_job: bool,
    pub env: Vec<(String, String)>,
    cast: Arc<Mutex<Cast>>,
    seen: Arc<Mutex<Vec<Seen>>>,
    server: Server,
    _dir: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Killed when dropped, so that a failed test leaves nothing running.
pub struct Running(Option<Child>);

impl World {
    /// A repo with no commits, on the branch `feature`, with a space in its path.
    pub fn empty() -> Self {
        let sandbox = if cfg!(target_os = "macos") {
            "sandbox-exec"
        } else {
            "bwrap"
        };
        for program in ["git", "python3", sandbox] {
            require(program);
        }
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let (cast, seen) = (
            Arc::<Mutex<Cast>>::default(),
            Arc::<Mutex<Vec<Seen>>>::default(),
        );
        let (script, log) = (cast.clone(), seen.clone());
        let server = Server::start(move |seen| {
            log.lock().unwrap().push(seen.clone());
            let cast = script.lock().unwrap().clone();
            cast.play(seen)
        });
        let (home, repo) = (root.join("my home"), root.join("my repo"));
        let world = Self {
            home,
            repo,
            kind: "openai",
            binary: env!("CARGO_BIN_EXE_autobots").into(),
            settings: String::new(),
            has_one_job: true,
            env: Vec::new(),
            cast,
            seen,
            server: server.unwrap(),
            _dir: dir,
        };
        put(
            &world.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n",
        );
        // An agent program that the machine already has must never be run.
        for program in ["claude", "codex"]
            .into_iter()
            .filter(|name| which::which(name).is_ok())
        {
            put(
                &world.home.join("shadows").join(program),
                "#!/bin/sh\nexit 1",
            );
        }
        fs::create_dir(&world.repo).unwrap();
        world.sh("git init -q -b feature");
        world
    }

    pub fn with_plan(plan: &str) -> Self {
        let world = Self::empty();
        world.commit(&[("plan.md", plan)]);
        world
    }

    /// Of the scripted model.
    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn cast(&self, cast: Cast) -> &Self {
        *self.cast.lock().unwrap() = cast;
        self
    }

    pub fn put(&self, path: &str, text: &str) {
        put(&self.repo.join(path), text);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.put(path, text));
        self.sh("git add -A && git commit -q --no-verify -m 'By the user'");
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!(
            "{}:/usr/bin:/bin:{}",
            self.home.join("shadows").display(),
            std::env::var("PATH").unwrap()
        );
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", path)
            .env("TEST_KEY", KEY)
            // Keeps `systemd-inhibit` from the machine's own login manager.
            .env("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/nonexistent")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.envs(
            PASSED_ON
                .iter()
                .filter_map(|name| Some((name, std::env::var(name).ok()?))),
        );
        command
            .envs(self.env.clone())
            .current_dir(&self.repo)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs a command as the user, which must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.command("bash").args(["-ec", script]).output().unwrap())
            .exits(0)
            .out
            .trim_end()
            .to_owned()
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        let reached_at = |path| {
            format!(
                "base_url = '{}{path}'\napi_key_env = 'TEST_KEY'",
                self.url()
            )
        };
        let reach = match self.kind {
            "claude-code" | "codex" => String::new(),
            "anthropic" => reached_at(""),
            _ => reached_at("/v1"),
        };
        let provider = format!("[providers.test]\nkind = '{}'\n{reach}", self.kind);
        // Only a test that is about the guard has its requests to reckon with.
        let guard = if self.settings.contains("[guard]") {
            ""
        } else {
            "[guard]\njudge = false"
        };
        let settings = match &self.settings {
            own if !self.has_one_job || own.contains("jobs") => own.clone(),
            own if own.contains("[limits]") => own.replace("[limits]", "[limits]\njobs = 1"),
            own => format!("{own}\n[limits]\njobs = 1"),
        };
        let config = self.home.join("test.toml");
        let text = format!(
            "{provider}\n[models]\ndefault = 'test/maker'\nevaluator = 'test/judge'\n{settings}\n{guard}"
        );
        if fs::read_to_string(&config).ok() != Some(text.clone()) {
            put(&config, &text);
        }
        Running(Some(
            self.command(&self.binary)
                .args(args)
                .arg("--config")
                .arg(config)
                .spawn()
                .unwrap(),
        ))
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        let ran = self.spawn(args).wait();
        assert_eq!(
            self.server.refusals(),
            Vec::<String>::new(),
            "{}{}",
            ran.out,
            ran.err
        );
        ran
    }

    pub fn start(&self) -> Ran {
        self.start_with(&[])
    }

    pub fn start_with(&self, flags: &[&str]) -> Ran {
        self.run(&[&["team", "start", "--plan", "plan.md", "--no-wait"], flags].concat())
    }

    pub fn resume(&self) -> Ran {
        self.run(&["team", "resume", "--no-wait"])
    }

    /// Starts from the goal, and does not wait for the human.
    pub fn wish(&self, flags: &[&str]) -> Ran {
        self.run(&[&["team", "start", GOAL, "--no-wait"], flags].concat())
    }

    /// The end of the name of each file in `.agent-docs/plans`, and its path.
    pub fn versions(&self) -> Vec<(String, String)> {
        let paths = self.sh("git ls-files .agent-docs/plans");
        paths
            .lines()
            .map(|path| {
                (
                    path[path.rfind("-v").unwrap() + 1..].to_owned(),
                    path.to_owned(),
                )
            })
            .collect()
    }

    pub fn version(&self, name: &str) -> String {
        self.versions()
            .into_iter()
            .find(|(end, _)| end == name)
            .unwrap()
            .1
    }

    /// Starts a team that waits for the human, and prints JSON.
    pub fn start_waiting(&self) -> Running {
        self.spawn(&["team", "start", "--plan", "plan.md", "--json"])
    }

    /// The first inbox item of that kind, once there is one.
    #[track_caller]
    pub fn awaits(&self, kind: &str) -> (String, String) {
        let find = || {
            let items: Vec<Value> =
                serde_json::from_str(&self.run(&["team", "inbox", "--json"]).out).ok()?;
            let item = items.into_iter().find(|item| item["kind"] == kind)?;
            Some((
                item["id"].as_str()?.to_owned(),
                item["text"].as_str()?.to_owned(),
            ))
        };
        let found = std::cell::OnceCell::new();
        until(kind, || find().is_some_and(|item| found.set(item).is_ok()));
        found.into_inner().unwrap()
    }

    pub fn status(&self) -> Value {
        self.run(&["team", "status", "--json"]).exits(0).json()
    }

    /// Each task as "status after rounds".
    pub fn tasks(&self) -> Vec<String> {
        let status = self.status();
        status["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| {
                format!(
                    "{} after {}",
                    task["status"].as_str().unwrap(),
                    task["rounds"]
                )
            })
            .collect()
    }

    pub fn trail_path(&self, task: &str) -> String {
        format!(
            ".agent-docs/review/{}/{task}.md",
            self.status()["run"].as_str().unwrap()
        )
    }

    /// A task's trail, as committed on the team's branch.
    pub fn trail(&self, task: &str) -> String {
        self.sh(&format!(
            "git show '{}:{}'",
            self.status()["branch"].as_str().unwrap(),
            self.trail_path(task)
        ))
    }

    pub fn headings(&self, task: &str) -> Vec<String> {
        self.trail(task)
            .lines()
            .filter_map(|line| line.strip_prefix("## "))
            .map(Into::into)
            .collect()
    }

    /// The values of `Autobots-Task` in each commit that has any, the oldest first.
    pub fn accepted(&self, branch: &str) -> Vec<String> {
        let log = self.sh(&format!("git log --reverse --format='%(trailers:key=Autobots-Task,valueonly,separator=+)' {branch}"));
        log.split_whitespace().map(Into::into).collect()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// A role's requests on a task. Round 0 means every round.
    pub fn asked(&self, role: &str, task: &str, round: u32) -> Vec<Seen> {
        self.seen()
            .into_iter()
            .filter(|seen| is(seen, role, task, round))
            .collect()
    }

    /// The tool results of a role's last conversation on a task.
    pub fn results(&self, role: &str, task: &str) -> Vec<String> {
        self.asked(role, task, 0).pop().unwrap().results
    }
}

impl Running {
    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn take_stdout(&mut self) -> std::process::ChildStdout {
        self.0.as_mut().unwrap().stdout.take().unwrap()
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        has(&format!("{}{}", self.out, self.err), text);
        self
    }

    /// One object for each line.
    pub fn lines(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The text of each notice that this watcher gave.
    pub fn notices(&self, watcher: &str) -> Vec<String> {
        let lines = self
            .lines()
            .into_iter()
            .filter(|line| line["kind"] == "notice" && line["watcher"] == watcher);
        lines
            .map(|line| line["text"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// A file that starts with `#!` is made executable.
pub fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    if text.starts_with("#!") {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

pub fn require(program: &str) {
    assert!(
        which::which(program).is_ok(),
        "THIS TEST NEEDS `{program}`. Run tests/run, which installs it."
    );
}

#[track_caller]
pub fn until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
