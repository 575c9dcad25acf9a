//! Temporal's real dev server on loopback, a bare repo as the remote, and workers with homes of their own.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use crate::world::*;

/// Killed when dropped.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        let child = command
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        Self { child, log }
    }

    pub fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn awaits(&self, text: &str) {
        until(text, || self.said().contains(text));
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
        if std::thread::panicking() {
            eprintln!("--- {}\n{}", self.log.display(), self.said());
        }
    }
}

pub struct Fleet {
    pub port: u16,
    pub dir: PathBuf,
    pub remote: String,
    pub server: Option<Process>,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

impl Fleet {
    /// Points the world's settings at a server that is not up yet.
    pub fn planned(world: &mut World) -> Self {
        require("temporal");
        let dir = world.home.with_file_name("the fleet");
        let remote = dir.join("remote.git").display().to_string();
        world.sh(&format!("git init -q --bare '{remote}'"));
        let fleet = Self {
            port: free_port(),
            dir,
            remote,
            server: None,
        };
        world.settings = fleet.settings(&fleet.url());
        fleet
    }

    pub fn serving(world: &mut World) -> Self {
        let mut fleet = Self::planned(world);
        fleet.serve(world);
        fleet
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn settings(&self, server: &str) -> String {
        format!(
            "[workers]\nserver = '{server}'\nremote = '{}'\n",
            self.remote
        )
    }

    pub fn serve(&mut self, world: &World) {
        let mut command = world.command("temporal");
        command
            .args([
                "server",
                "start-dev",
                "--headless",
                "--ip",
                "127.0.0.1",
                "--port",
                &self.port.to_string(),
            ])
            .arg("--db-filename")
            .arg(self.dir.join("temporal.db"));
        let server = self
            .server
            .insert(Process::start(&mut command, self.dir.join("server.log")));
        server.awaits("Server:");
        until("the server", || {
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    /// With no model's key, and no settings.
    pub fn bare_worker(&self, world: &World, name: &str) -> Command {
        let home = self.dir.join(name);
        fs::create_dir_all(&home).unwrap();
        let mut command = world.command(env!("CARGO_BIN_EXE_autobots"));
        command
            .env("HOME", &home)
            .env_remove("TEST_KEY")
            .current_dir(home)
            .args(["worker", "--name", name]);
        command
    }

    pub fn worker(&self, world: &World, name: &str, flags: &[&str]) -> Process {
        let mut command = self.bare_worker(world, name);
        command
            .args(["--server", &self.url(), "--remote", &self.remote])
            .args(flags);
        self.listening(&mut command, name)
    }

    pub fn listening(&self, command: &mut Command, name: &str) -> Process {
        let worker = Process::start(command, self.dir.join(format!("{name}.log")));
        worker.awaits("is listening");
        worker
    }

    pub fn refs(&self, world: &World) -> String {
        world.sh(&format!("git -C '{}' for-each-ref", self.remote))
    }

    /// How Temporal says that each job stands.
    pub fn jobs(&self, world: &World) -> Vec<String> {
        let listed = world.sh(&format!(
            "temporal workflow list --address 127.0.0.1:{} --output jsonl",
            self.port
        ));
        let status = |line| {
            let job: Value = serde_json::from_str(line).unwrap();
            job["status"]
                .as_str()
                .unwrap()
                .replace("WORKFLOW_EXECUTION_STATUS_", "")
        };
        listed.lines().map(status).collect()
    }
}

pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// A repo whose last commit adds `double`, with a test that asserts this.
pub fn doubling(assertion: &str) -> World {
    let world = World::with_plan(ONE_TASK);
    let test = format!(
        "import unittest\nfrom m import *\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {assertion}\n"
    );
    world.commit(&[
        ("m.py", "def double(n):\n    return n * 2\n"),
        ("test_m.py", &test),
    ]);
    world
}

pub const EXACT: &str = "self.assertEqual(double(21), 42)";

pub fn verifying(check: &str) -> [&str; 6] {
    ["verify", "--json", "--base", "HEAD~1", "--check", check]
}

/// Each check, less its transcript, which holds timings.
pub fn findings(evidence: &Value) -> Vec<String> {
    let checks = evidence["checks"].as_array().unwrap().iter();
    checks
        .map(|check| format!("{} {} {}", check["name"], check["result"], check["detail"]))
        .collect()
}

pub fn journal(world: &World) -> PathBuf {
    world
        .repo
        .join(world.sh("find .git/autobots -name 'journal*'"))
}

/// All the evidence that the journal holds.
pub fn recorded(world: &World) -> Vec<Value> {
    fn find(value: &Value) -> Option<&Value> {
        let fields = value.as_object()?;
        fields
            .get("evidence")
            .filter(|evidence| evidence.is_object())
            .or_else(|| fields.values().find_map(find))
    }
    let text = fs::read_to_string(journal(world)).unwrap();
    text.lines()
        .filter_map(|line| find(&serde_json::from_str(line).unwrap()).cloned())
        .collect()
}
