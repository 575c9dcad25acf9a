//! Carries out steps as a person would, with the mouse and the keyboard, and says what came of each.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::devtools::{Devtools, HEIGHT, WIDTH};
use super::events::{Events, text};
use super::step::{BrowserStep, address, shows};
use super::{keys, masking};
use autobots_core::error::{Cause, Error, Result};
use autobots_core::text::{clip, headline, plain};

const LOOK: &str = include_str!("page.js");
/// For a server to come up, and again for its page to load.
const LOAD: Duration = Duration::from_secs(15);
/// For an element or a text to appear.
const APPEAR: Duration = Duration::from_secs(5);
/// For the requests that an action started.
const REQUESTS: Duration = Duration::from_secs(2);
const MOMENT: Duration = Duration::from_millis(100);
/// A longer text is pasted.
const LONGEST_TYPED: usize = 200;
const GLANCE_BYTES: usize = 1024;
const READ_BYTES: usize = 8 * 1024;
/// 100 KB, as base64.
const LARGEST_JPEG: usize = 100_000 / 3 * 4;

/// The page that a browser shows, on which steps are carried out.
pub struct Page {
    devtools: Devtools,
}

/// What one step did to the page, in words and perhaps in a screenshot.
pub struct StepOutcome {
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
    /// The picture has something masked.
    pub masked: bool,
}

#[derive(Deserialize, PartialEq)]
struct View {
    url: String,
    title: String,
    text: String,
    controls: Vec<String>,
}

impl View {
    fn heading(&self) -> String {
        let url = headline(&self.url, 200);
        let title = headline(&self.title, 100);
        format!("{url} {title:?}")
    }

    fn shown(&self, limit: usize) -> String {
        let text = plain(&self.text);
        let lines: Vec<_> = text.lines().filter(|l| !l.trim().is_empty()).collect();
        if lines.is_empty() {
            format!("{} shows no text.", self.heading())
        } else {
            format!(
                "{} shows:\n{}",
                self.heading(),
                clip(&lines.join("\n"), limit)
            )
        }
    }
}

impl Page {
    pub fn start() -> Result<Self> {
        Devtools::start().map(|devtools| Self { devtools })
    }

    /// Lets the page run on by itself for a moment.
    pub fn idle(&mut self) -> Result<()> {
        self.devtools.pause(MOMENT / 5)
    }

    /// After an error of the environment, the page is of no more use.
    pub fn perform(&mut self, step: &BrowserStep) -> Result<StepOutcome> {
        let mut jpeg = None;
        let mut masked = false;
        let said = match step {
            BrowserStep::Open(url) => self.open(url),
            BrowserStep::Click(target) => self.act(|page| page.click(target)),
            BrowserStep::Type { target, text } => self.act(|page| page.fill(target, text)),
            BrowserStep::Press(key) => {
                self.act(|page| page.press(key).map(|()| format!("Pressed {key}.")))
            }
            BrowserStep::Expect(text) => self.expect(text, true),
            BrowserStep::ExpectNo(text) => self.expect(text, false),
            BrowserStep::Read => self.read(),
            BrowserStep::Console => {
                self.devtools.events.unreported();
                Ok(clip(&self.devtools.events.console(), 2 * READ_BYTES))
            }
            BrowserStep::Screenshot { secrets } => {
                masking::around(&mut self.devtools, secrets, screenshot).and_then(|taken| {
                    jpeg = Some(taken.0);
                    masked = taken.1;
                    let note = if masked {
                        " Its secrets are masked."
                    } else {
                        ""
                    };
                    Ok(format!("A screenshot of {}.{note}", self.view()?.heading()))
                })
            }
        };
        let unreported = clip(
            &self.devtools.events.unreported().join("\n"),
            2 * GLANCE_BYTES,
        );
        let told = |said: &str| format!("{said}\n{unreported}").trim_end().to_owned();
        match said {
            Ok(said) => Ok(StepOutcome {
                text: told(&said),
                jpeg,
                masked,
            }),
            Err(error) => Err(Error {
                message: told(&error.message),
                ..error
            }),
        }
    }

    fn open(&mut self, url: &str) -> Result<String> {
        let url = address(url)?;
        let since = Instant::now();
        loop {
            self.devtools.events.forget();
            let answer = self
                .devtools
                .ask("Page.navigate", json!({"url": url.as_str()}))?;
            match text(&answer["errorText"]) {
                "" => break,
                "net::ERR_CONNECTION_REFUSED" if since.elapsed() < LOAD => {
                    self.devtools.pause(3 * MOMENT)?;
                }
                "net::ERR_CONNECTION_REFUSED" => {
                    return Err(Error::input(format!("Nothing answers at {url}."))
                        .hint("Start the app first, with `&`, and check its port."));
                }
                reason => return Err(Error::input(format!("{url} did not open: {reason}."))),
            }
        }
        self.settle()?;
        let page = self.view()?.shown(GLANCE_BYTES);
        match self.devtools.events.tab()?.status {
            status @ 400.. => Err(Error::input(format!(
                "The server answered HTTP {status}. {page}"
            ))),
            _ => Ok(page),
        }
    }

    /// Does something, and says what difference it made.
    fn act(&mut self, action: impl FnOnce(&mut Self) -> Result<String>) -> Result<String> {
        let before = self.view()?;
        let did = action(self)?;
        self.settle()?;
        let after = self.view()?;
        let change = if after == before {
            " The page's text and controls did not change."
        } else {
            ""
        };
        Ok(format!("{did}{change}\n{}", after.shown(GLANCE_BYTES)))
    }

    fn click(&mut self, target: &str) -> Result<String> {
        let spot = self.aim("control", target)?;
        self.click_at(&spot)?;
        Ok(format!(
            "Clicked the {}.",
            headline(text(&spot["what"]), 300)
        ))
    }

    /// Replaces what a field holds. In a list, typing chooses the option.
    fn fill(&mut self, target: &str, words: &str) -> Result<String> {
        let spot = self.aim("field", target)?;
        self.click_at(&spot)?;
        let is_list = spot["list"] == true;
        if is_list {
            // The click opened the list and gave it the focus. Closed, it takes keys as the page does.
            self.press("Escape")?;
        } else {
            let all = json!({"type": "keyDown", "commands": ["selectAll"]});
            self.devtools.ask("Input.dispatchKeyEvent", all)?;
        }
        match words.chars().count() {
            0 => self.press("Delete")?,
            1..=LONGEST_TYPED => words.chars().try_for_each(|c| self.press(&c.to_string()))?,
            _ => drop(
                self.devtools
                    .ask("Input.insertText", json!({"text": words}))?,
            ),
        }
        Ok(format!(
            "Typed into the {}.",
            headline(text(&spot["what"]), 300)
        ))
    }

    fn aim(&mut self, kind: &str, target: &str) -> Result<Value> {
        self.patiently(|page| {
            let spot = page.look(kind, target)?;
            match spot["problem"].as_str() {
                Some(problem) => Err(Error::input(headline(problem, 600))),
                None if spot.is_null() => Err(Error::input("The tab closed.")),
                None => Ok(spot),
            }
        })
    }

    fn click_at(&mut self, spot: &Value) -> Result<()> {
        for (kind, button, held, count) in [
            ("mouseMoved", "none", 0, 0),
            ("mousePressed", "left", 1, 1),
            ("mouseReleased", "left", 0, 1),
        ] {
            let event = json!({"type": kind, "x": spot["x"], "y": spot["y"], "button": button, "buttons": held, "clickCount": count});
            self.devtools.ask("Input.dispatchMouseEvent", event)?;
        }
        Ok(())
    }

    fn press(&mut self, key: &str) -> Result<()> {
        let mut events = keys::press(key)?.into_iter();
        events.try_for_each(|event| self.devtools.ask("Input.dispatchKeyEvent", event).map(drop))
    }

    fn expect(&mut self, words: &str, present: bool) -> Result<String> {
        self.patiently(|page| {
            let view = page.view()?;
            let found = shows(&view.text, words);
            let verb = if found { "shows" } else { "does not show" };
            let said = format!("The page {verb} {words:?}.");
            if found == present {
                Ok(said)
            } else {
                Err(Error::input(format!(
                    "{said}\n{}",
                    view.shown(GLANCE_BYTES)
                )))
            }
        })
    }

    fn read(&mut self) -> Result<String> {
        let view = self.view()?;
        let controls = if view.controls.is_empty() {
            "none".into()
        } else {
            clip(&plain(&view.controls.join("\n")), READ_BYTES)
        };
        Ok(format!(
            "{}\n\nControls:\n{controls}",
            view.shown(READ_BYTES)
        ))
    }

    /// Waits for what an action set off. A page that is never done is used as it is.
    fn settle(&mut self) -> Result<()> {
        self.devtools.pause(MOMENT)?;
        self.devtools.until(LOAD, Events::is_loaded)?;
        self.devtools.until(REQUESTS, Events::is_quiet)?;
        self.devtools.pause(MOMENT)
    }

    /// Tries again while the page may still be changing.
    fn patiently<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let since = Instant::now();
        loop {
            match attempt(self) {
                Err(error) if error.cause == Cause::Input && since.elapsed() < APPEAR => {
                    self.devtools.pause(MOMENT)?;
                }
                result => return result,
            }
        }
    }

    fn view(&mut self) -> Result<View> {
        self.patiently(|page| {
            let view = serde_json::from_value(page.look("view", "")?);
            view.map_err(|_| Error::input("The page could not be read."))
        })
    }

    fn look(&mut self, question: &str, target: &str) -> Result<Value> {
        let world = json!({"frameId": self.devtools.events.tab()?.target, "worldName": "autobots"});
        let world = self.devtools.ask("Page.createIsolatedWorld", world)?;
        let call = json!({
            "functionDeclaration": LOOK, "arguments": [{"value": question}, {"value": target}],
            "executionContextId": world["executionContextId"], "returnByValue": true,
        });
        let mut answer = self.devtools.ask("Runtime.callFunctionOn", call)?;
        match answer["exceptionDetails"]["exception"]["description"].as_str() {
            Some(reason) => Err(Error::input(format!(
                "The page could not be read: {}",
                headline(reason, 200)
            ))),
            None => Ok(answer["result"]["value"].take()),
        }
    }
}

fn screenshot(devtools: &mut Devtools) -> Result<String> {
    devtools.ask("Page.bringToFront", json!({}))?;
    let metrics = devtools.ask("Page.getLayoutMetrics", json!({}))?;
    let corner = &metrics["cssVisualViewport"];
    for (quality, scale) in [(70, 1.0), (40, 1.0), (20, 1.0), (30, 0.5)] {
        let clip = json!({"x": corner["pageX"], "y": corner["pageY"], "width": WIDTH, "height": HEIGHT, "scale": scale});
        let how = json!({"format": "jpeg", "quality": quality, "clip": clip});
        let taken = devtools.ask("Page.captureScreenshot", how)?;
        if (1..=LARGEST_JPEG).contains(&text(&taken["data"]).len()) {
            return Ok(text(&taken["data"]).to_owned());
        }
    }
    Err(Error::input("No screenshot of this page fits in 100 KB."))
}
