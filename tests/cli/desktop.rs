//! A desktop of the test's own: a session bus, an X server, and dunst as its notification daemon.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::world::{World, put, require, until};

pub struct Desktop {
    /// Holds the bus, as `XDG_RUNTIME_DIR` does.
    pub folder: PathBuf,
    programs: Vec<Child>,
    _dir: tempfile::TempDir,
}

#[derive(Debug, PartialEq)]
pub struct Popup {
    pub app: String,
    pub title: String,
    /// With its markup, as it was sent.
    pub body: String,
    /// LOW, NORMAL or CRITICAL.
    pub urgency: String,
}

impl Desktop {
    /// Starts one, and names it in the environment of `world`.
    pub fn start(world: &mut World) -> Self {
        let mut desktop = Self::bus_only(world);
        desktop.start_daemon();
        desktop
    }

    /// A bus with no notification daemon, as a login on a server has.
    pub fn bus_only(world: &mut World) -> Self {
        require("dbus-daemon");
        let dir = tempfile::tempdir().unwrap();
        let mut desktop = Self {
            folder: dir.path().into(),
            programs: Vec::new(),
            _dir: dir,
        };
        // The usual settings of a session would start whichever daemon this machine has.
        let settings = format!(
            "<busconfig><type>session</type><listen>{}</listen><policy context='default'>\
             <allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>",
            desktop.address()
        );
        put(&desktop.folder.join("bus.conf"), &settings);
        desktop.first_line_of(
            "dbus-daemon",
            &["--config-file=bus.conf", "--nofork", "--print-address"],
        );
        world
            .env
            .push(("DBUS_SESSION_BUS_ADDRESS".into(), desktop.address()));
        desktop
    }

    pub fn start_daemon(&mut self) {
        ["Xvfb", "dunst", "dbus-send"].into_iter().for_each(require);
        let display = self.first_line_of("Xvfb", &["-displayfd", "1", "-nolisten", "tcp"]);
        // Unlike its history, the script that dunst runs for a pop-up is given the urgency.
        let script = self.folder.join("record");
        let shown = self.folder.join("shown");
        put(
            &script,
            &format!(
                "#!/bin/sh\nprintf '%s\\0' \"$1\" \"$2\" \"$3\" \"$5\" >> '{}'\n",
                shown.display()
            ),
        );
        let settings = format!(
            "[global]\nmarkup = full\nstack_duplicates = false\n[all]\nsummary = \"*\"\nscript = \"{}\"\n",
            script.display()
        );
        put(&self.folder.join("dunstrc"), &settings);
        let dunst = self
            .command("dunst")
            .args(["-config", "dunstrc"])
            .env("DISPLAY", format!(":{display}"))
            .spawn();
        self.programs.push(dunst.unwrap());
        until("dunst to join the bus", || {
            let mut ask = self.command("dbus-send");
            ask.args([
                "--session",
                "--print-reply",
                "--dest=org.freedesktop.Notifications",
            ])
            .args([
                "/org/freedesktop/Notifications",
                "org.freedesktop.Notifications.GetCapabilities",
            ]);
            ask.output().unwrap().status.success()
        });
    }

    /// What dunst has put on the screen so far.
    pub fn popups(&self) -> Vec<Popup> {
        let shown = fs::read_to_string(self.folder.join("shown")).unwrap_or_default();
        let fields: Vec<_> = shown.split_terminator('\0').collect();
        let popup = |fields: &[&str]| Popup {
            app: fields[0].into(),
            title: fields[1].into(),
            body: fields[2].into(),
            urgency: fields[3].into(),
        };
        fields.chunks_exact(4).map(popup).collect()
    }

    fn address(&self) -> String {
        format!("unix:path={}/bus", self.folder.display())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(which::which(program).unwrap());
        command
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")])
            .env("HOME", &self.folder)
            .env("DBUS_SESSION_BUS_ADDRESS", self.address())
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command
    }

    /// Starts a server that prints a line when it is ready.
    fn first_line_of(&mut self, program: &str, args: &[&str]) -> String {
        self.programs
            .push(self.command(program).args(args).spawn().unwrap());
        let mut line = String::new();
        let out = self.programs.last_mut().unwrap().stdout.as_mut().unwrap();
        BufReader::new(out).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "{program} did not start");
        line.trim().to_owned()
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // Asked nicely, the X server removes its socket.
        for program in self.programs.iter_mut().rev() {
            let _ = kill(Pid::from_raw(program.id() as i32), Signal::SIGTERM);
            let _ = program.wait();
        }
    }
}
