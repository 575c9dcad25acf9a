//! The `autobots-browser` command, which makes a check or a demonstration out of steps in a browser of its own.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::step::BrowserStep;
use super::{PROGRAM, driver};
use autobots_core::error::{Cause, Error, Result};
use autobots_core::text::decode;

const STEPS: &str = "  open URL            waits for the server, and loads the page
  click TARGET        a CSS selector, or the text that an element shows
  type TARGET TEXT    replaces what a field holds, or chooses in a list
  press KEY           such as Enter, Tab or Control+a
  upload TARGET FILE  gives a file to a field or a button
  expect TEXT         waits for the page to show these words
  expect-no TEXT      waits for the page not to show them
  within TARGET       confines the next steps to one element, or to the row that has those words; `within page` ends that
  user NAME           goes on as another person, with cookies of their own
  answer ok|cancel    answers the next dialogs; any other word fills in a prompt
  phone, desktop      set the window's size
  clock TIME          stops the page's clock, such as at 2031-05-04T09:30
  read, console       print the page or its console
Or: autobots-browser script [FILE], with a Playwright script in the file or on standard input.";

const BAD_USAGE: u8 = 2;
/// As a shell reports a missing program, because nothing was learned about the page.
const NO_BROWSER: u8 = 127;
/// The job travels in one variable.
const LONGEST_SCRIPT: usize = 48 * 1024;

/// The hidden subcommand `autobots __browser STEP...`.
pub fn run() -> ExitCode {
    let words = std::env::args_os().skip(2);
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    job(words).and_then(driver::run).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{PROGRAM}: {error}");
        ExitCode::from(if error.cause == Cause::Input {
            BAD_USAGE
        } else {
            NO_BROWSER
        })
    })
}

fn misuse(what: String) -> Error {
    Error::input(what).hint(format!("Usage: {PROGRAM} open URL STEP...\n{STEPS}"))
}

fn job(words: Vec<String>) -> Result<Value> {
    if words.first().is_none_or(|word| word != "script") {
        let shown = |step: BrowserStep| Ok((step.to_string(), step.resolved()?));
        let steps = parse(words.into_iter())?.into_iter().map(shown);
        return Ok(json!({"steps": steps.collect::<Result<Vec<_>>>()?}));
    }
    let script = match words.get(1).filter(|file| *file != "-") {
        Some(file) => std::fs::read(file).map(|bytes| decode(&bytes)),
        None => io::read_to_string(io::stdin()),
    };
    match script.map_err(|reason| misuse(format!("The script cannot be read: {reason}.")))? {
        script if script.trim().is_empty() || script.len() > LONGEST_SCRIPT => {
            Err(misuse("The script is empty, or over 48 KB.".into()))
        }
        script => Ok(json!({"script": script})),
    }
}

fn parse(mut words: impl Iterator<Item = String>) -> Result<Vec<BrowserStep>> {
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
            "user" => BrowserStep::User(next("a name")?),
            "phone" => BrowserStep::Phone,
            "desktop" => BrowserStep::Desktop,
            "answer" => BrowserStep::Answer(next("ok or cancel")?),
            "upload" => BrowserStep::Upload {
                target: next("a target")?,
                file: next("a file")?,
            },
            "within" => BrowserStep::Within(next("a target")?),
            "clock" => BrowserStep::Clock(next("a time")?),
            _ => {
                return Err(misuse(format!(
                    "{name:?} is no step. Put a text with spaces in quotes."
                )));
            }
        };
        steps.push(step);
    }
    let is_use = |step: &&BrowserStep| step.needs_a_page() || matches!(step, BrowserStep::Open(_));
    match steps.iter().find(is_use) {
        Some(BrowserStep::Open(_)) => Ok(steps),
        _ => Err(misuse("The first step must be `open`.".into())),
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use autobots_testkit::fuzzing::{Dice, fuzz, mutated, require};

    #[test]
    fn any_steps_open_only_a_page_of_this_machine_and_are_shown_as_plain_text() {
        let sample = "user\nkim\nopen\nlocalhost:3000/a?b=1\nwithin\nYoga\ntype\n#seats\n2\npress\nCtrl+a\nupload\nPhoto\na.png\nexpect-no\nFull\nopen\nhttp://127.0.0.1:80";
        let words = [
            "open\n",
            "@example.invalid",
            "://",
            "\\",
            ".localhost",
            "+",
            "\x1b[2J",
            "語",
        ];
        let make = move |dice: &mut Dice| mutated(dice, &[sample.to_owned()], &words);
        fuzz("browser steps", 300, make, |input| {
            let text = String::from_utf8_lossy(input);
            let Ok(steps) = parse(text.lines().map(String::from)) else {
                return Ok(false);
            };
            for step in steps {
                require(
                    !step.to_string().contains(char::is_control),
                    "a caption holds a control character",
                )?;
                if let Ok(BrowserStep::Open(url)) = step.resolved() {
                    let local = autobots_core::text::pattern!(
                        r"^(?:file:///|https?://(?:[^/@]*@)?(?:(?:[^/@:]*\.)?localhost|127\.0\.0\.1|\[::1\])(?::\d+)?/)"
                    );
                    require(local.is_match(&url), "it opens another machine's page")?;
                }
            }
            Ok(true)
        });
    }
}
