//! The tool that uses a page. Doc comments on the argument types are written for the model.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ToolDenial, Toolbox};
use autobots_core::error::ErrorContext;
use autobots_core::handoff::{Transcript, said};
use autobots_core::text::{Redactor, clip, headline, shell_word};
use autobots_model::Image;
use autobots_sandbox::SandboxCommand;
use autobots_sandbox::browser::{BrowserAnswer, BrowserStep};

/// Above the waits of any one step, the browser's start included.
const DEADLINE: Duration = Duration::from_secs(180);
const LONGEST_ANSWER: usize = 256 * 1024;

/// Use a web app in a real browser. Start it first with `bash` and `&`. See the skill try-a-web-app.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Browser {
    action: Action,
    /// On localhost, or an HTML file's path.
    #[serde(default)]
    url: String,
    /// A CSS selector, or the element's text or label.
    #[serde(default)]
    target: String,
    /// To type; or a file, user, dialog's answer or time.
    #[serde(default)]
    text: String,
    /// Such as Enter or Control+a.
    #[serde(default)]
    key: String,
    /// Of a screenshot.
    #[serde(default)]
    caption: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Open,
    Click,
    Type,
    Press,
    Read,
    Console,
    Screenshot,
    Phone,
    Desktop,
    User,
    Answer,
    Upload,
    Within,
    Clock,
}

/// A picture of a page that a role took, with its caption.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Screenshot {
    pub caption: String,
    pub image: Image,
}

impl Browser {
    fn step(&self, toolbox: &Toolbox<'_>) -> Result<BrowserStep, String> {
        let name = self.text.strip_prefix('$');
        let secret = name.and_then(|name| toolbox.workspace.prepared.held_secret(name));
        let given = |field, value: &String| said(field, value).map(|()| value.clone());
        Ok(match self.action {
            Action::Open => BrowserStep::Open(given("url", &self.url)?),
            Action::Click => BrowserStep::Click(given("target", &self.target)?),
            Action::Type => BrowserStep::Type {
                target: given("target", &self.target)?,
                text: secret.unwrap_or_else(|| self.text.clone()),
            },
            Action::Press => BrowserStep::Press(given("key", &self.key)?),
            Action::Read => BrowserStep::Read,
            Action::Console => BrowserStep::Console,
            Action::Phone => BrowserStep::Phone,
            Action::Desktop => BrowserStep::Desktop,
            Action::User => BrowserStep::User(given("text", &self.text)?),
            Action::Answer => BrowserStep::Answer(given("text", &self.text)?),
            Action::Upload => BrowserStep::Upload {
                target: given("target", &self.target)?,
                file: given("text", &self.text)?,
            },
            Action::Within => BrowserStep::Within(given("target", &self.target)?),
            Action::Clock => BrowserStep::Clock(given("text", &self.text)?),
            Action::Screenshot => BrowserStep::Screenshot {
                secrets: to_mask(toolbox),
            },
        })
    }
}

/// The secrets to mask in a screenshot. They go into the sandbox, so they are only those that it or the role
/// has already.
fn to_mask(toolbox: &Toolbox<'_>) -> Vec<String> {
    let mut secrets = toolbox.workspace.prepared.given_secrets();
    let journal = &toolbox.agent.journal;
    let typed = journal.read(|history| history.private.anywhere.clone());
    secrets.extend(typed.into_iter().filter(|word| !word.contains(' ')));
    secrets
        .iter()
        .flat_map(|it| Redactor::spellings_of(it))
        .collect()
}

pub async fn run(toolbox: &mut Toolbox<'_>, call: Browser) -> Result<String, ToolDenial> {
    let step = call.step(toolbox)?;
    let prepared = &toolbox.workspace.prepared;
    let program = shell_word(&prepared.sandbox().program().to_string_lossy());
    let mut command = SandboxCommand::new(format!("exec {program} __browser-call"), DEADLINE);
    command.stdin = Some(serde_json::to_string(&step).or_could_not("encode a browser call")?);
    command.cap = LONGEST_ANSWER;
    // An open page goes on calling its server.
    command.may_serve = true;
    let output = prepared.run(command).await?;
    let answer: BrowserAnswer = serde_json::from_str(&output.text).map_err(|_| {
        let said = headline(&output.text, 300);
        format!("The browser gave no answer ({}). {said}", output.exit)
    })?;
    let text = clip(&answer.text, 20 * 1024);
    if answer.ran {
        toolbox.runs.push(Transcript {
            command: format!("browser {step}"),
            exit: if answer.held { "done" } else { "failed" }.into(),
            output: clip(&text, 8 * 1024),
        });
    }
    if let Some(jpeg) = answer.jpeg {
        let jpeg = BASE64_STANDARD
            .decode(jpeg)
            .map_err(|_| "The screenshot came out damaged.".to_owned())?;
        let caption = match call.caption.trim() {
            "" => text.lines().next().unwrap_or_default(),
            caption => caption,
        };
        let note = if answer.masked { "masked: " } else { "" };
        let caption = toolbox.agent.journal.redactor().hide_known(caption);
        let caption = headline(&format!("{note}{caption}"), 200);
        toolbox.screenshots.push(Screenshot {
            caption,
            image: Image::of(&jpeg),
        });
    }
    if answer.held {
        Ok(text)
    } else {
        Err(text.into())
    }
}
