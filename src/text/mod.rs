//! Handles text that people, models and commands wrote, so that it stays text.

mod clip;
mod decode;
mod plain;
mod redact;

pub use clip::{clip, headline};
pub use decode::*;
pub use plain::plain;
pub use redact::Redactor;

/// The SHA-256 of some bytes, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(bytes))
}
