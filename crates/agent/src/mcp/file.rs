//! Reads a `.mcp.json` in Claude Code's format, and keeps the user's trust in the checkout's own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::catalog::Written;
use autobots_config::UserFolders;
use autobots_core::error::Result;
use autobots_core::text::{decode, digest, headline};

const NAME: &str = ".mcp.json";
const MAX_BYTES: u64 = 1024 * 1024;

/// The servers that one `.mcp.json` names.
pub struct ServerFile {
    pub path: PathBuf,
    pub servers: BTreeMap<String, Written>,
    digest: String,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

impl ServerFile {
    /// What cannot be used is left out with a note, since the file may be meant for another program.
    pub fn read(folder: &Path, notes: &mut Vec<String>) -> Option<Self> {
        let path = folder.join(NAME);
        let about = fs::metadata(&path).ok()?;
        let mut note =
            |what: String| notes.push(headline(&format!("{}: {what}", path.display()), 600));
        let text = if about.is_file() && about.len() <= MAX_BYTES {
            fs::read(&path)
                .map(|bytes| decode(&bytes))
                .map_err(|error| error.to_string())
        } else {
            Err("it is not a file of up to 1 MB".into())
        };
        let parsed = text.and_then(|text| match serde_json::from_str::<Value>(&text) {
            Ok(json) => Ok((digest(text), json)),
            Err(error) => Err(format!("it is not valid JSON: {error}")),
        });
        let (digest, json) = parsed
            .map_err(|why| {
                note(format!(
                    "{why}. No server starts from it until that is mended."
                ))
            })
            .ok()?;
        let mut servers = BTreeMap::new();
        // A plugin's file may leave out the outer key.
        for (name, listing) in json
            .get("mcpServers")
            .unwrap_or(&json)
            .as_object()
            .into_iter()
            .flatten()
        {
            match written(listing) {
                Ok(written) => drop(servers.insert(name.clone(), written)),
                Err(why) => note(format!("the server {name} is left out, because {why}.")),
            }
        }
        (!servers.is_empty()).then_some(Self {
            path,
            servers,
            digest,
        })
    }

    pub fn is_trusted(&self, folders: &UserFolders, checkout: &Path) -> bool {
        autobots_config::has_consent(folders, &self.consent(checkout, &self.lines(checkout)))
    }

    /// Escaped as Rust would, so that a value can neither pass for another line nor hide part of itself.
    fn lines(&self, checkout: &Path) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, written) in &self.servers {
            let (what, label, extras) = match written {
                Written::Command { words, env } => {
                    (format!("runs {words:?} on your machine"), "env", env)
                }
                Written::Http { url, headers } => {
                    (format!("connects to {url:?}"), "headers", headers)
                }
            };
            let extras = if extras.is_empty() {
                String::new()
            } else {
                format!(", with {label} {extras:?}")
            };
            lines.push(format!("{NAME}: {name:?} {what}{extras}"));
            let filled = written.filled(checkout, None).map(|filled| filled.reach);
            let files = filled
                .as_ref()
                .unwrap_or(written)
                .files(checkout)
                .into_iter();
            lines.extend(files.map(|file| format!("{NAME}: {name:?} uses {file}")));
        }
        lines
    }

    fn consent(&self, checkout: &Path, lines: &[String]) -> String {
        let place = checkout.canonicalize().unwrap_or_else(|_| checkout.into());
        format!(
            "mcp:{}",
            digest(format!("{place:?}\n{}\n{}", self.digest, lines.join("\n")))
        )
    }
}

fn written(listing: &Value) -> Result<Written, String> {
    // Serde's own words would quote the value, which may be a token.
    let listing: Listing =
        serde_path_to_error::deserialize(listing).map_err(|error| {
            match error.path().to_string().as_str() {
                "." => "it is not a JSON object".to_owned(),
                key => format!("its `{key}` has the wrong type"),
            }
        })?;
    match (listing.kind.as_deref(), listing.command, listing.url) {
        (None | Some("stdio"), Some(program), _) => Ok(Written::Command {
            words: [vec![program], listing.args].concat(),
            env: listing.env,
        }),
        (None | Some("http" | "streamable-http"), _, Some(url)) => Ok(Written::Http {
            url,
            headers: listing.headers,
        }),
        (None | Some("stdio" | "http" | "streamable-http"), ..) => {
            Err("it needs a `command` for stdio, or a `url` for http".into())
        }
        (Some(kind), ..) => Err(format!(
            "its type is {kind}, and only stdio and http are supported"
        )),
    }
}

/// Records that the user trusts the checkout's `.mcp.json` as it now is, and gives what it does.
pub fn trust(
    folders: &UserFolders,
    checkout: &Path,
    notes: &mut Vec<String>,
) -> Result<Vec<String>> {
    let Some(file) = ServerFile::read(checkout, notes) else {
        return Ok(Vec::new());
    };
    let lines = file.lines(checkout);
    autobots_config::give_consent(folders, &file.consent(checkout, &lines))?;
    Ok(lines)
}
