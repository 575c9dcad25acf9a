//! Reads what a hook answered, in our words or in Claude Code's.

use std::process::Output;

use serde::Deserialize;
use serde_json::{Map, Value};

use autobots_core::text::{Redactor, clip, decode, headline, pattern, plain};

const LONGEST: usize = 8 * 1024;

/// Whether one of the user's hooks lets the agent go on.
#[derive(Default)]
pub enum HookDecision {
    /// The hook has no objection, which grants nothing.
    #[default]
    Allow,
    Deny(String),
    /// The agent is not to go on at all.
    Stop(String),
}

/// All that one of the user's hooks answered: its decision, any changed arguments, and its messages.
#[derive(Default)]
pub struct HookAnswer {
    pub decision: HookDecision,
    /// New arguments, under our names.
    pub arguments: Option<Map<String, Value>>,
    /// New arguments, under Claude Code's.
    pub input: Option<Map<String, Value>>,
    pub for_model: Option<String>,
    pub for_human: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Printed {
    decision: Option<Word>,
    permission_decision: Option<Word>,
    reason: Option<String>,
    permission_decision_reason: Option<String>,
    arguments: Option<Map<String, Value>>,
    updated_input: Option<Map<String, Value>>,
    #[serde(alias = "context")]
    additional_context: Option<String>,
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    hook_specific_output: Option<Box<Printed>>,
}

/// From the mildest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Word {
    #[serde(alias = "approve")]
    Allow,
    #[serde(alias = "defer")]
    Ask,
    #[serde(alias = "block")]
    Deny,
}

impl HookAnswer {
    pub(super) fn read(output: &Output, redactor: &Redactor) -> Result<Self, String> {
        let clean = |text: String| {
            let text = clip(redactor.redact(&plain(&text)).trim(), LONGEST);
            Some(text).filter(|text| !text.is_empty())
        };
        let stdout = decode(&output.stdout);
        let stderr = clean(decode(&output.stderr));
        let given = |reason: Option<String>| reason.unwrap_or_else(|| "It gave no reason.".into());
        match output.status.code() {
            // The hook's decision may be in the part of its output that was not kept.
            Some(0) if output.stdout.len() >= super::process::MOST_KEPT => {
                return Err("printed 8 MB or more, so its answer cannot be read.".into());
            }
            Some(0) => {}
            Some(2) => {
                return Ok(Self {
                    decision: HookDecision::Deny(given(stderr.or_else(|| clean(stdout)))),
                    ..Self::default()
                });
            }
            Some(126 | 127)
                if stderr.as_ref().is_some_and(|it| {
                    it.contains("required file not found") || it.contains("bad interpreter")
                }) =>
            {
                return Err("could not start. Save its script with Unix line ends, and check its `#!` line.".into());
            }
            _ => return Err(format!("failed ({}). {}", output.status, given(stderr))),
        }
        let mut outer = printed(&stdout).map_err(|why| {
            let why = headline(&redactor.redact(&why), 200);
            format!("printed JSON that cannot be used: {why}.")
        })?;
        let inner = *outer.hook_specific_output.take().unwrap_or_default();
        let words = [&inner, &outer].map(|part| part.decision.max(part.permission_decision));
        let message = outer.system_message.and_then(clean);
        let reasons = [
            inner.permission_decision_reason,
            outer.permission_decision_reason,
            outer.reason,
        ];
        let reason = reasons
            .into_iter()
            .flatten()
            .find_map(clean)
            .or(message.clone());
        let decision = match (outer.r#continue, words[0].max(words[1])) {
            (Some(false), _) => {
                HookDecision::Stop(given(outer.stop_reason.and_then(clean).or(reason)))
            }
            (_, Some(Word::Deny)) => HookDecision::Deny(given(reason)),
            (_, Some(Word::Ask)) => HookDecision::Deny(format!(
                "It wants the human to be asked, which a hook cannot do here, so that counts as a no. {}",
                given(reason)
            )),
            (_, Some(Word::Allow) | None) => HookDecision::Allow,
        };
        Ok(Self {
            for_human: message.filter(|_| matches!(decision, HookDecision::Allow)),
            decision,
            arguments: outer.arguments,
            input: inner.updated_input.or(outer.updated_input),
            for_model: inner
                .additional_context
                .or(outer.additional_context)
                .and_then(clean),
        })
    }
}

/// Plain text says nothing. An answer still counts after lines of chatter, so that no denial is lost.
fn printed(stdout: &str) -> Result<Printed, String> {
    let Some(start) = pattern!(r#"\A\s*(\{|\[\s*[{"])|(?m)^\{\s*""#).find(stdout) else {
        return Ok(Printed::default());
    };
    let object: Map<String, Value> =
        serde_json::from_str(&stdout[start.start()..]).map_err(|error| error.to_string())?;
    serde_path_to_error::deserialize(Value::Object(object)).map_err(|error| error.to_string())
}
