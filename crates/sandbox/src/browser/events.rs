//! What the browser has told of: its tabs, their requests, and the console.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use autobots_core::error::{Error, Result};
use autobots_core::text::headline;

const KEPT_LINES: usize = 100;
const LONGEST_LINE: usize = 400;

/// One open tab of the browser, and how far its page has loaded.
pub struct Tab {
    pub session: String,
    /// Also the id of its main frame.
    pub target: String,
    pub loading: bool,
    /// The HTTP status that its page came with.
    pub status: u64,
}

struct Line {
    text: String,
    /// A person would want to hear of this line without asking.
    urgent: bool,
}

/// The browser's state as its events have told it: open tabs, requests under way, and console lines.
#[derive(Default)]
pub struct Events {
    tabs: Vec<Tab>,
    /// The address of each request under way, by its id.
    requests: HashMap<String, String>,
    lines: VecDeque<Line>,
    dropped: usize,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Events {
    /// The newest tab, which a person would be looking at.
    pub fn tab(&self) -> Result<&Tab> {
        let tab = self.tabs.last();
        tab.ok_or_else(|| Error::environment("The page closed its own tab."))
    }

    pub fn has_tab(&self, session: &str) -> bool {
        self.tabs.iter().any(|tab| tab.session == session)
    }

    pub fn is_loaded(&self) -> bool {
        self.tabs.last().is_none_or(|tab| !tab.loading)
    }

    pub fn is_quiet(&self) -> bool {
        self.requests.is_empty()
    }

    /// The console starts afresh with each page that is opened.
    pub fn forget(&mut self) {
        self.requests.clear();
        self.lines.clear();
        self.dropped = 0;
    }

    pub fn console(&self) -> String {
        let dropped = (self.dropped > 0).then(|| format!("[{} earlier lines cut]", self.dropped));
        let lines = self.lines.iter().map(|line| line.text.clone());
        let lines: Vec<_> = dropped.into_iter().chain(lines).collect();
        if lines.is_empty() {
            "The console is empty.".into()
        } else {
            lines.join("\n")
        }
    }

    /// The errors and dialogs since this was last asked.
    pub fn unreported(&mut self) -> Vec<String> {
        let new = |line: &mut Line| std::mem::take(&mut line.urgent).then(|| line.text.clone());
        self.lines.iter_mut().filter_map(new).collect()
    }

    pub fn note(&mut self, method: &str, session: &str, event: &Value) {
        match method.split('.').next() {
            Some("Network") => self.note_request(method, event),
            _ => self.note_words(method, event),
        }
        let frame = text(&event["frameId"]);
        let is_its = |tab: &&mut Tab| tab.session == session && tab.target == frame;
        match (method, self.tabs.iter_mut().find(is_its)) {
            ("Target.attachedToTarget", _) => self.tabs.push(Tab {
                session: text(&event["sessionId"]).into(),
                target: text(&event["targetInfo"]["targetId"]).into(),
                loading: false,
                status: 0,
            }),
            ("Target.detachedFromTarget", _) => {
                self.tabs.retain(|tab| event["sessionId"] != tab.session);
            }
            ("Page.frameStartedLoading", Some(tab)) => (tab.loading, tab.status) = (true, 0),
            ("Page.frameStoppedLoading", Some(tab)) => tab.loading = false,
            ("Network.responseReceived", Some(tab)) if event["type"] == "Document" => {
                tab.status = event["response"]["status"].as_u64().unwrap_or(0);
            }
            _ => {}
        }
    }

    fn note_request(&mut self, method: &str, event: &Value) {
        let id = text(&event["requestId"]);
        let (url, reason) = match method {
            "Network.requestWillBeSent" => {
                let url = headline(text(&event["request"]["url"]), LONGEST_LINE / 2);
                self.requests.insert(id.into(), url);
                return;
            }
            "Network.responseReceived" => match event["response"]["status"].as_u64() {
                Some(status @ 400..) => (self.requests.remove(id), format!("HTTP {status}")),
                // A stream of events never ends, so nothing should wait for it.
                _ if event["type"] == "EventSource" => return drop(self.requests.remove(id)),
                _ => return,
            },
            "Network.loadingFailed" if event["canceled"] != true => {
                (self.requests.remove(id), text(&event["errorText"]).into())
            }
            "Network.loadingFailed" | "Network.loadingFinished" => {
                return drop(self.requests.remove(id));
            }
            _ => return,
        };
        // The browser asks for the icon by itself.
        if let Some(url) = url.filter(|url| !url.ends_with("/favicon.ico")) {
            self.say("failed request", &format!("{url} ({reason})"), true);
        }
    }

    fn note_words(&mut self, method: &str, event: &Value) {
        match method {
            "Runtime.consoleAPICalled" => {
                let kind = text(&event["type"]);
                let values = event["args"].as_array();
                let words: Vec<_> = values.into_iter().flatten().map(shown).collect();
                self.say(kind, &words.join(" "), matches!(kind, "error" | "assert"));
            }
            "Runtime.exceptionThrown" => {
                let details = &event["exceptionDetails"];
                let what = details.get("exception");
                let what = what.map_or_else(|| text(&details["text"]).into(), shown);
                self.say("uncaught", &what, true);
            }
            "Log.entryAdded" if event["entry"]["source"] != "network" => {
                let level = text(&event["entry"]["level"]);
                self.say(level, text(&event["entry"]["text"]), level == "error");
            }
            "Page.javascriptDialogOpening" => {
                let kind = format!("{} dialog, answered OK", text(&event["type"]));
                self.say(&kind, text(&event["message"]), true);
            }
            "Page.windowOpen" => self.say("new tab", text(&event["url"]), true),
            _ => {}
        }
    }

    fn say(&mut self, kind: &str, words: &str, urgent: bool) {
        if self.lines.len() == KEPT_LINES {
            // Chatter must not push an error out.
            let chatter = self.lines.iter().position(|l| l.text.starts_with("[log]"));
            self.lines.remove(chatter.unwrap_or(0));
            self.dropped += 1;
        }
        let text = format!("[{kind}] {}", headline(words, LONGEST_LINE));
        self.lines.push_back(Line { text, urgent });
    }
}

/// A JavaScript value, much as a console shows it.
fn shown(object: &Value) -> String {
    let fields = object["preview"]["properties"].as_array();
    match (object.get("value"), fields) {
        (Some(Value::String(words)), _) => words.clone(),
        (Some(value), _) => value.to_string(),
        (None, Some(fields)) if object["subtype"] != "error" => {
            let field = |f: &Value| format!("{}: {}", text(&f["name"]), text(&f["value"]));
            let fields: Vec<_> = fields.iter().map(field).collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => text(object.get("description").unwrap_or(&object["type"])).into(),
    }
}
