//! Speaks the DevTools protocol over the browser's pipe: JSON messages, each ended by a NUL.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::chromium::{self, Chromium};
use super::events::{Events, text};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{clip, pattern};

pub const WIDTH: u32 = 1024;
pub const HEIGHT: u32 = 768;
const START: Duration = Duration::from_secs(60);
const ANSWER: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(20);

/// The connection to a running browser. After an error of the environment the browser is of no more use, but it
/// survives any other error.
pub struct Devtools {
    pipe: BufReader<UnixStream>,
    unfinished: Vec<u8>,
    sent: u64,
    pub events: Events,
    chromium: Chromium,
}

impl Devtools {
    pub fn start() -> Result<Self> {
        let program = chromium::find()?;
        // The browser's own sandbox cannot start as root, or inside some others. Ours still holds.
        let own_sandbox = !nix::unistd::geteuid().is_root();
        match Self::start_as(&program, own_sandbox) {
            Err(error) if own_sandbox && blames_sandbox(&error.message) => {
                Self::start_as(&program, false)
            }
            started => started,
        }
    }

    fn start_as(program: &Path, own_sandbox: bool) -> Result<Self> {
        let (chromium, pipe) = Chromium::start(program, own_sandbox)?;
        pipe.set_read_timeout(Some(TICK))
            .and_then(|()| pipe.set_write_timeout(Some(ANSWER)))
            .or_could_not("reach the browser")?;
        let mut devtools = Self {
            pipe: BufReader::new(pipe),
            unfinished: Vec::new(),
            sent: 0,
            events: Events::default(),
            chromium,
        };
        let tabs = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}]});
        let ready = devtools
            .send(None, "Target.setAutoAttach", tabs)
            .and_then(|_| devtools.until(START, |events| events.tab().is_ok()));
        if ready != Ok(true) {
            let said = clip(devtools.chromium.log().trim(), 2048);
            let message = format!("{} did not start. {said}", program.display());
            return Err(Error::environment(message.trim_end()).hint(chromium::FIX));
        }
        let downloads = json!({"behavior": "deny"});
        devtools.send(None, "Browser.setDownloadBehavior", downloads)?;
        // A tab that is sent elsewhere before it has taken in its settings can crash.
        devtools.ask("Runtime.evaluate", json!({"expression": "0"}))?;
        Ok(devtools)
    }

    /// Gives a command to the newest tab, and waits for its answer.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        let session = self.events.tab()?.session.clone();
        let id = self.send(Some(&session), method, params)?;
        let since = Instant::now();
        while since.elapsed() < ANSWER {
            match self.listen()? {
                Some(mut answer) if answer["id"] == id => {
                    return match answer["error"]["message"].as_str() {
                        Some(reason) => Err(Error::input(format!("The browser says: {reason}."))),
                        None => Ok(answer["result"].take()),
                    };
                }
                // The command closed its own tab, so no answer will come.
                _ if !self.events.has_tab(&session) => return Ok(Value::Null),
                _ => {}
            }
        }
        Err(Error::environment(format!(
            "The page did not answer within {} s. Its script or its server may be stuck.",
            ANSWER.as_secs()
        )))
    }

    /// Takes events until `holds`, or for `limit` at most. Says whether it held.
    pub fn until(&mut self, limit: Duration, holds: impl Fn(&Events) -> bool) -> Result<bool> {
        let since = Instant::now();
        while !holds(&self.events) && since.elapsed() < limit {
            self.listen()?;
        }
        Ok(holds(&self.events))
    }

    pub fn pause(&mut self, time: Duration) -> Result<()> {
        self.until(time, |_| false).map(drop)
    }

    fn send(&mut self, session: Option<&str>, method: &str, params: Value) -> Result<u64> {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let pipe = self.pipe.get_mut();
        pipe.write_all(format!("{message}\0").as_bytes())
            .map_err(|_| gone())?;
        Ok(self.sent)
    }

    /// Waits a moment for a message. An event is dealt with, and an answer is returned.
    fn listen(&mut self) -> Result<Option<Value>> {
        match self.pipe.read_until(0, &mut self.unfinished) {
            Ok(_) if self.unfinished.pop() == Some(0) => {}
            Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return Ok(None);
            }
            _ => return Err(gone()),
        }
        let message = parse(&std::mem::take(&mut self.unfinished));
        if message["id"].is_u64() {
            return Ok(Some(message));
        }
        let session = text(&message["sessionId"]);
        let params = &message["params"];
        match text(&message["method"]) {
            "Target.attachedToTarget" => self.prepare_tab(text(&params["sessionId"]))?,
            "Page.javascriptDialogOpening" => {
                let ok = json!({"accept": true, "promptText": text(&params["defaultPrompt"])});
                self.send(Some(session), "Page.handleJavaScriptDialog", ok)?;
            }
            "Inspector.targetCrashed" => return Err(Error::environment("The page crashed.")),
            _ => {}
        }
        self.events.note(text(&message["method"]), session, params);
        Ok(None)
    }

    fn prepare_tab(&mut self, session: &str) -> Result<()> {
        let size =
            json!({"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": false});
        let commands = [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Log.enable", json!({})),
            ("Network.enable", json!({})),
            // A role changes a file and opens the page again, and must see the change.
            ("Network.setCacheDisabled", json!({"cacheDisabled": true})),
            ("Emulation.setDeviceMetricsOverride", size),
            (
                "Emulation.setFocusEmulationEnabled",
                json!({"enabled": true}),
            ),
            ("Runtime.runIfWaitingForDebugger", json!({})),
        ];
        commands
            .into_iter()
            .try_for_each(|(method, params)| self.send(Some(session), method, params).map(drop))
    }
}

fn blames_sandbox(log: &str) -> bool {
    let log = log.to_lowercase();
    ["sandbox", "zygote", "namespace"]
        .iter()
        .any(|word| log.contains(word))
}

/// A page's text may hold half an emoji, which is valid JavaScript and which serde refuses.
fn parse(bytes: &[u8]) -> Value {
    let json = String::from_utf8_lossy(bytes);
    serde_json::from_str(&json).unwrap_or_else(|_| {
        let halves = pattern!(r"(?i)\\ud[89a-f][0-9a-f]{2}");
        serde_json::from_str(&halves.replace_all(&json, r"\ufffd")).unwrap_or_default()
    })
}

fn gone() -> Error {
    Error::environment("The browser ended unexpectedly.")
}
