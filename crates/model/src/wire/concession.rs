//! What some servers refuse of a request that others take. Each is given up when a server first refuses it.

use autobots_core::text::pattern;

/// One change to how requests are written, for a server that has asked for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concession {
    /// DeepSeek wants `reasoning_content` with every past call, also where the model gave none.
    EmptyReasoning,
    /// Mistral's models refuse a user's message straight after a tool's.
    WordsInResult,
    NoStreamOptions,
    NoCacheMarks,
    NoEffort,
    /// The model cannot see, so it has the user's pictures only as files.
    NoPictures,
}

impl Concession {
    /// What the words of a refusal ask for.
    pub fn asked_by(reason: &str) -> impl Iterator<Item = Self> {
        let is_about_the_past = pattern!(r"(?i)signature|block|reasoning_(?:content|details)");
        [
            (Self::EmptyReasoning, pattern!("reasoning_content")),
            (
                Self::WordsInResult,
                pattern!(r"(?i)\buser\W+(?:\w+\W+){0,3}(?:after|follow\w*)\W+(?:\w+\W+){0,3}tool|roles must alternate"),
            ),
            (Self::NoStreamOptions, pattern!("stream_options")),
            (Self::NoCacheMarks, pattern!("cache_control")),
            (
                Self::NoEffort,
                pattern!(r"(?i)effort|thinking|reasoning|output_config|^[^:]*: max_tokens: \d+ >"),
            ),
        ]
        .into_iter()
        .filter(move |(_, words)| words.is_match(reason))
        .map(|(concession, _)| concession)
        .filter(move |it| *it != Self::NoEffort || !is_about_the_past.is_match(reason))
    }
}
