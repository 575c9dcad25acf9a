//! One connection to a server, with the processes behind it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::Signal;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::catalog::Written;
use autobots_core::text::{duration, headline};
use autobots_host::http;
use autobots_host::orphan_guard;
use autobots_host::orphan_guard::OrphanGuard;

/// All that a server gets of this process's environment, unless its `env` asks for more.
const PASSED_ON: [&str; 11] = [
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];

/// An open connection to one MCP server. If Autobots started the server, dropping this ends its processes.
pub struct Link {
    pub client: RunningService<RoleClient, ()>,
    _orphan_guard: Option<OrphanGuard>,
}

impl Link {
    pub async fn open(
        reach: &Written,
        checkout: &Path,
        deadline: Duration,
    ) -> Result<Self, String> {
        let late = format!("it did not answer within {}", duration(deadline.as_secs()));
        match reach {
            Written::Http { url, headers } => {
                let client = timeout(deadline, ().serve(transport(url, headers)?)).await;
                let client = client.map_err(|_| late)?.map_err(|error| explain(&error))?;
                Ok(Self {
                    client,
                    _orphan_guard: None,
                })
            }
            Written::Command { words, env } => {
                let program = program(words, env, checkout)?;
                let (orphan_guard, mut child) = spawn(&program, &words[1..], env, checkout)
                    .map_err(|error| error.to_string())?;
                let (Some(input), Some(output), Some(errors)) =
                    (child.stdin.take(), child.stdout.take(), child.stderr.take())
                else {
                    return Err("its pipes could not be opened".into());
                };
                let last_words = orphan_guard::last_words(errors);
                let why = match timeout(deadline, ().serve((output, input))).await {
                    Ok(Ok(client)) => {
                        return Ok(Self {
                            client,
                            _orphan_guard: Some(orphan_guard),
                        });
                    }
                    Ok(Err(error)) => match timeout(Duration::from_secs(2), child.wait()).await {
                        Ok(Ok(status)) => format!("it ended before it answered ({status})"),
                        _ => explain(&error),
                    },
                    Err(_) => late,
                };
                drop(orphan_guard);
                match timeout(Duration::from_secs(3), last_words).await {
                    Ok(Ok(said)) if !said.trim().is_empty() => {
                        Err(format!("{why}. It said:\n{}", said.trim()))
                    }
                    _ => Err(why),
                }
            }
        }
    }
}

pub fn program(
    words: &[String],
    env: &BTreeMap<String, String>,
    checkout: &Path,
) -> Result<PathBuf, String> {
    let name = words.first().map_or("", String::as_str);
    let path = env
        .get("PATH")
        .map(OsString::from)
        .or_else(|| std::env::var_os("PATH"));
    which::which_in(name, path, checkout)
        .map_err(|_| format!("there is no program `{}`", headline(name, 200)))
}

fn spawn(
    program: &Path,
    arguments: &[String],
    env: &BTreeMap<String, String>,
    checkout: &Path,
) -> std::io::Result<(OrphanGuard, Child)> {
    orphan_guard::spawn(
        Command::new(program)
            .args(arguments)
            .env_clear()
            .envs(
                PASSED_ON
                    .iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?))),
            )
            .envs(env)
            .current_dir(checkout),
        Signal::SIGTERM,
    )
}

fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let address = autobots_config::address(url)
        .ok_or("its `url` is not an http:// or https:// address with no password in it")?;
    let mut sent = HashMap::new();
    for (name, value) in headers {
        let (Ok(name), Ok(mut value)) = (
            name.parse::<HeaderName>(),
            value.trim().parse::<HeaderValue>(),
        ) else {
            return Err(format!(
                "its header {name:?} has a character that HTTP does not allow"
            ));
        };
        value.set_sensitive(true);
        sent.insert(name, value);
    }
    let client = http::client_for(&address)
        .build()
        .map_err(|error| http::root_cause(&error))?;
    let config =
        StreamableHttpClientTransportConfig::with_uri(address.as_str()).custom_headers(sent);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// rmcp's words for a failure, less its type names and the address, which may hold a token.
pub fn explain(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    let text = text
        .rsplit_once("] error: ")
        .map_or(text.as_str(), |(_, cause)| cause);
    if text.contains("error sending request") {
        "nothing answered at its address".into()
    } else {
        text.split(" for url (").next().unwrap_or(text).to_owned()
    }
}
