//! Pictures for a model, and how a conversation goes on when a server will not take them.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::{Message, ToolResult};
use autobots_core::text::digest;

const LEFT_OUT: &str = "\n[You cannot see this image: your server refused it. It is kept for the human. \
    Go by the page's text, and do not describe the image.]";

/// A JPEG, PNG, GIF or WebP picture, in base64.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image(pub(super) String);

impl Image {
    pub fn of(bytes: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode(bytes))
    }

    pub fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.0).unwrap_or_default()
    }

    /// The kinds differ in their first byte.
    pub(super) fn media_type(&self) -> &'static str {
        match self.0.chars().next() {
            Some('i') => "image/png",
            Some('R') => "image/gif",
            Some('U') => "image/webp",
            _ => "image/jpeg",
        }
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.0)
    }
}

/// The results whose images a server refused. Those that it took stay, so signatures and caches hold.
#[derive(Debug, Clone, Default)]
pub struct Refused(Arc<Mutex<HashSet<String>>>);

impl Refused {
    /// Notes the images of the last message, which the server has not taken before.
    pub fn add_newest(&self, messages: &[Message]) {
        self.lock().extend(newest(messages).map(key));
    }

    pub fn leave_out(&self, messages: &mut [Message]) {
        let refused = self.lock();
        for message in messages {
            let Message::User { results, .. } = message else {
                continue;
            };
            for result in results {
                if !result.images.is_empty() && refused.contains(&key(result)) {
                    result.images.clear();
                    result.text.push_str(LEFT_OUT);
                }
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock()
    }
}

/// The results in the last message that have images.
pub fn newest(messages: &[Message]) -> impl Iterator<Item = &ToolResult> {
    let results = match messages.last() {
        Some(Message::User { results, .. }) => results.as_slice(),
        _ => &[],
    };
    results.iter().filter(|result| !result.images.is_empty())
}

fn key(result: &ToolResult) -> String {
    digest(format!("{} {:?}", result.id, result.images))
}
