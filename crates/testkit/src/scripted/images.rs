//! Checks the images in a request, in each format's own shape.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Wire;
use super::rules::{Checked, list, only_fields, require, text};

/// About what a provider counts for one screenshot.
pub const TOKENS: usize = 1000;
const LARGEST: usize = 5 << 20;

/// The bytes of each image in `content`, whose other parts must be text.
pub fn among(content: &Value, wire: Wire) -> Checked<Vec<Vec<u8>>> {
    let mut images = Vec::new();
    for part in list(content) {
        let (media_type, encoded) = match (wire, text(&part["type"])) {
            (Wire::Anthropic | Wire::Chat, "text") | (Wire::Responses, "input_text") => continue,
            (Wire::Anthropic, "image") => {
                let source = &part["source"];
                only_fields(part, "type source cache_control")?;
                only_fields(source, "type media_type data")?;
                require(
                    source["type"] == "base64",
                    "an image's source must be base64",
                )?;
                (text(&source["media_type"]), text(&source["data"]))
            }
            (Wire::Responses, "input_image") => {
                only_fields(part, "type image_url detail")?;
                in_data_url(&part["image_url"])?
            }
            (Wire::Chat, "image_url") => {
                only_fields(part, "type image_url")?;
                only_fields(&part["image_url"], "url detail")?;
                in_data_url(&part["image_url"]["url"])?
            }
            (_, kind) => return Err(format!("unknown part: \"{kind}\"")),
        };
        require(encoded.len() <= LARGEST, "an image exceeds 5 MB")?;
        let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        let is_whole = match media_type {
            "image/jpeg" => {
                bytes.starts_with(&[0xff, 0xd8, 0xff]) && bytes.ends_with(&[0xff, 0xd9])
            }
            "image/png" => bytes.starts_with(b"\x89PNG") && bytes.ends_with(b"IEND\xaeB`\x82"),
            _ => false,
        };
        require(
            is_whole,
            "an image is not a whole JPEG or PNG, as its type says, in base64",
        )?;
        images.push(bytes);
    }
    Ok(images)
}

fn in_data_url(url: &Value) -> Checked<(&str, &str)> {
    let data = text(url)
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"));
    data.ok_or_else(|| "an image must be a data URL".to_owned())
}
