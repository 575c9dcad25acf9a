//! Asks the browser's driver to record a replay, and reads what it wrote. `recording.mjs` is the other side.

use std::collections::BTreeSet;
use std::time::Duration;

use autobots_sandbox::CommandExit;
use serde::Deserialize;

use super::Conditions;
use crate::proof::CheckRun;
use autobots_core::handoff::{Picture, RecordedStep};
use autobots_core::text::{Redactor, digest, headline, pattern, shell_word};
use autobots_workspace::Workspace;

/// In the clone.
pub const FILE: &str = ".git/recording";
/// Notes a server that listens at the port that it is given.
const IS_UP: &str = r#"is_up() { (: <"/dev/tcp/127.0.0.1/$1" || : <"/dev/tcp/::1/$1") 2>/dev/null && echo '"up"' >>"$AUTOBOTS_RECORD"; }"#;
const MOST_STEPS: usize = 40;
const MOST_NOTES: usize = 8;
/// 100 KB, as base64.
const LARGEST_PICTURE: usize = 134_000;

/// Which steps are pictured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pictures {
    None,
    Last,
    All,
}

/// The shell code that has every `autobots-browser` of `command` record itself, and notes if its server comes up.
pub fn preamble(workspace: &Workspace, command: &str, conditions: Conditions<'_>) -> String {
    let secrets = workspace.prepared.given_secrets();
    let spellings = Vec::from_iter(
        secrets
            .iter()
            .flat_map(|secret| Redactor::spellings_of(secret)),
    );
    let pictures = match conditions.pictures {
        Pictures::None => "",
        Pictures::Last => "last",
        Pictures::All => "all",
    };
    let patience = conditions
        .patience
        .map(|(_, wait)| wait.as_millis().to_string());
    let variables = [
        (
            "RECORD",
            workspace.clone.dir.join(FILE).display().to_string(),
        ),
        ("PICTURES", pictures.into()),
        ("MASK", serde_json::json!(spellings).to_string()),
        ("AUDITED", conditions.audited.join(" ")),
        ("PATIENCE_MS", patience.unwrap_or_default()),
    ];
    let exports =
        variables.map(|(name, value)| format!("export AUTOBOTS_{name}={}", shell_word(&value)));
    let port = pattern!(r"(?:localhost|127\.0\.0\.1):(\d+|\$PORT\b|\$\{PORT\})").captures(command);
    let watch = port.map(|port| {
        let look = format!("is_up {}", &port[1]);
        let meanwhile = if conditions.expects_a_server {
            format!("(until {look}; do sleep 0.05; done) >/dev/null &")
        } else {
            String::new()
        };
        format!("{IS_UP}\nat_end='{look}'\n{meanwhile}")
    });
    exports.join("\n") + "\n" + &watch.unwrap_or_default()
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Step {
        caption: String,
        desktop: String,
        phone: String,
    },
    Fault(String),
    Hint(String),
    Audited(String),
    Waited(u64),
    Up,
}

/// One run of a demonstration, and what the browser saw in it.
pub struct Replay {
    pub run: CheckRun,
    pub steps: Vec<RecordedStep>,
    /// Uncaught errors, missing files and sideways scrolling.
    pub faults: BTreeSet<String>,
    pub hints: Vec<String>,
    /// A digest of each kind of page that axe has looked at.
    pub audited: Vec<String>,
    pub slowest_step: Duration,
    /// A server was seen to listen on the script's port.
    pub was_up: bool,
}

impl Replay {
    /// The app could have written `lines` too, so nothing in them is taken on trust.
    pub fn read(run: CheckRun, lines: &[u8]) -> Self {
        let mut replay = Self {
            run,
            steps: Vec::new(),
            faults: BTreeSet::new(),
            hints: Vec::new(),
            audited: Vec::new(),
            slowest_step: Duration::ZERO,
            was_up: false,
        };
        let lines = lines.split(|byte| *byte == b'\n');
        for line in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
            match line {
                Line::Step {
                    caption,
                    desktop,
                    phone,
                } => {
                    let Some((desktop, phone)) = picture(desktop).zip(picture(phone)) else {
                        continue;
                    };
                    replay.steps.truncate(MOST_STEPS - 1);
                    let caption = headline(&caption, 200);
                    replay.steps.push(RecordedStep {
                        caption,
                        desktop,
                        phone,
                    });
                }
                Line::Fault(fault) if replay.faults.len() < MOST_NOTES => {
                    replay.faults.insert(headline(&fault, 300));
                }
                Line::Hint(hint) if replay.hints.len() < MOST_NOTES => {
                    let hint = headline(&hint, 300);
                    if !replay.hints.contains(&hint) {
                        replay.hints.push(hint);
                    }
                }
                Line::Audited(page) if replay.audited.len() < MOST_STEPS => {
                    replay.audited.push(headline(&page, 20));
                }
                Line::Waited(millis) => {
                    replay.slowest_step = replay
                        .slowest_step
                        .max(Duration::from_millis(millis.min(60_000)))
                }
                Line::Up => replay.was_up = true,
                Line::Fault(_) | Line::Hint(_) | Line::Audited(_) => {}
            }
        }
        replay
    }

    pub fn holds(&self) -> bool {
        self.run.output.ok()
    }

    /// Whether it failed for want of the browser or the mail server, which says nothing about the work.
    pub fn lacked_a_program(&self) -> bool {
        !self.holds() && pattern!(r"(?m)^autobots-(?:browser: (?:No Chrome|AUTOBOTS_BROWSER|Playwright|could not run Node|.* did not start)|mail: )").is_match(&self.run.text)
    }

    /// Whether it failed with the app up, as it was when it `held`. A build that fails, or a server that never starts,
    /// fails any command.
    pub fn fails_in_use(&self, held: &Self) -> bool {
        let is_down = pattern!(
            r"ECONNREFUSED|Connection refused|Nothing answers at|Failed to connect|Couldn't connect|EADDRINUSE"
        );
        // With 7, curl says that it could not connect.
        !matches!(self.run.output.exit, CommandExit::Code(0 | 7))
            && (self.was_up || !held.was_up)
            && !self.run.is_broken()
            && !self.run.lacks_a_name()
            && !is_down.is_match(&self.run.text)
            && !self.lacked_a_program()
    }
}

fn picture(base64: String) -> Option<Picture> {
    (base64.len() <= LARGEST_PICTURE && pattern!(r"^/9j/[A-Za-z0-9+/]+=*$").is_match(&base64)).then(
        || Picture {
            name: digest(&base64)[..16].to_owned(),
            base64: Some(base64),
        },
    )
}
