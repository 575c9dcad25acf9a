//! The `autobots-browser` command, which makes a check or a probe out of steps in a browser of its own.

use std::io::{self, Write};
use std::process::ExitCode;

use super::page::Page;
use super::step::{BrowserStep, address};
use super::{PROGRAM, keys};
use autobots_core::error::{Cause, Error, Result};

const STEPS: &str = "  open URL           waits for the server, and loads the page
  click TARGET       a CSS selector, or the text that an element shows
  type TARGET TEXT   replaces what a field holds
  press KEY          such as Enter, Tab or Control+a
  expect TEXT        waits for the page to show these words
  expect-no TEXT     waits for the page not to show them
  read, console      print the page or its console";

const DID_NOT_HOLD: u8 = 1;
const BAD_USAGE: u8 = 2;
/// As a shell reports a missing program, because nothing was learned about the page.
const NO_BROWSER: u8 = 127;

/// The hidden subcommand `autobots __browser STEP...`.
pub fn run() -> ExitCode {
    let words = std::env::args_os().skip(2);
    let steps = parse(words.map(|word| word.to_string_lossy().into_owned()));
    let started = steps.and_then(|steps| Ok((steps, Page::start()?)));
    let (steps, mut page) = match started {
        Ok(started) => started,
        Err(error) => {
            let _ = writeln!(io::stderr(), "{PROGRAM}: {error}");
            return ExitCode::from(match error.cause {
                Cause::Input => BAD_USAGE,
                Cause::Environment
                | Cause::Pause
                | Cause::Outage
                | Cause::DiskFull
                | Cause::Busy
                | Cause::Stopped => NO_BROWSER,
            });
        }
    };
    for step in &steps {
        match page.perform(step) {
            Ok(outcome) => tell("held", step, &outcome.text),
            Err(error) => {
                tell("DID NOT HOLD", step, &error.to_string());
                return ExitCode::from(DID_NOT_HOLD);
            }
        }
    }
    ExitCode::SUCCESS
}

/// A page's words are quoted, so that none can pass for a step's result or a test runner's.
fn tell(result: &str, step: &BrowserStep, seen: &str) {
    let seen = seen.replace('\n', "\n  > ");
    let _ = writeln!(io::stdout(), "{result}: {step}\n  > {seen}");
}

fn parse(mut words: impl Iterator<Item = String>) -> Result<Vec<BrowserStep>> {
    let misuse = |what: String| {
        Error::input(what).hint(format!("Usage: {PROGRAM} open URL STEP...\n{STEPS}"))
    };
    let mut steps = Vec::new();
    while let Some(name) = words.next() {
        let mut next = |what: &str| {
            let word = words.next().filter(|word| !word.trim().is_empty());
            word.ok_or_else(|| misuse(format!("`{name}` needs {what}.")))
        };
        let step = match name.as_str() {
            "open" => BrowserStep::Open(next("an address")?),
            "click" => BrowserStep::Click(next("a target")?),
            "type" => BrowserStep::Type {
                target: next("a target")?,
                text: words
                    .next()
                    .ok_or_else(|| misuse("`type` needs a text.".into()))?,
            },
            "press" => BrowserStep::Press(next("a key")?),
            "expect" => BrowserStep::Expect(next("a text")?),
            "expect-no" => BrowserStep::ExpectNo(next("a text")?),
            "read" => BrowserStep::Read,
            "console" => BrowserStep::Console,
            _ => {
                return Err(misuse(format!(
                    "{name:?} is no step. Put a text with spaces in quotes."
                )));
            }
        };
        match &step {
            BrowserStep::Open(url) => drop(address(url)?),
            BrowserStep::Press(key) => drop(keys::press(key)?),
            _ => {}
        }
        steps.push(step);
    }
    match steps.first() {
        Some(BrowserStep::Open(_)) => Ok(steps),
        _ => Err(misuse("The first step must be `open`.".into())),
    }
}
