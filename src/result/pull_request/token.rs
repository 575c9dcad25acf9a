//! Finds the user's token for a forge, and never one that is meant for another.

use std::process::Stdio;
use std::time::Duration;

use reqwest::Url;

use super::address::{Address, GITHUB, login_host};
use autobots_config::{ForgeKind, is_loopback};
use autobots_core::error::{Error, Result};

const GITHUB_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITEA_VARIABLE: &str = "GITEA_TOKEN";

/// The user's credential for a forge, and where it was found.
pub struct Token {
    pub value: String,
    /// Where the token came from, for messages, such as "the token in GH_TOKEN".
    pub source: String,
}

/// The kind of forge at a host that the settings do not name. A clone from a stranger's server must not be enough to
/// send it a token, so this goes by the logins that the user has, and not by what the server says.
pub async fn kind_with_login(address: &Address) -> Option<ForgeKind> {
    if is_loopback(&address.web) && from_variable(GITEA_VARIABLE).is_some() {
        return Some(ForgeKind::Gitea);
    }
    (address.host == GITHUB || from_gh(&address.host).await.is_some()).then_some(ForgeKind::GitHub)
}

pub async fn find(kind: ForgeKind, api: &Url, variable: Option<&str>) -> Result<Token> {
    let host = login_host(api);
    let asks_gh = variable.is_none() && kind == ForgeKind::GitHub;
    let variables = match (variable, kind) {
        (Some(variable), _) => vec![variable],
        (None, ForgeKind::Gitea) => vec![GITEA_VARIABLE],
        (None, ForgeKind::GitHub) if host == GITHUB => GITHUB_VARIABLES.into(),
        (None, ForgeKind::GitHub) => ENTERPRISE_VARIABLES.into(),
    };
    let mut token = variables.iter().find_map(|name| from_variable(name));
    // An enterprise token's variable names no host, so a `gh` login for this very host is preferred.
    if asks_gh && (token.is_none() || host != GITHUB) {
        token = from_gh(&host).await.or(token);
    }
    let token = token.ok_or_else(|| {
        let variable = variables[0];
        Error::input(format!("there is no token for {host}")).hint(match (asks_gh, kind) {
            (true, _) => format!("Run `gh auth login --hostname {host}`, or put a token in {variable}."),
            (false, ForgeKind::GitHub) => format!("Put a token that may write pull requests in {variable}."),
            (false, ForgeKind::Gitea) => format!(
                "Make one under Settings, Applications, that may write repositories and issues. Put it in {variable}."
            ),
        })
    })?;
    if token.value.chars().all(|c| c.is_ascii_graphic()) {
        Ok(token)
    } else {
        Err(Error::input(format!(
            "{} has a space or an odd character in it",
            token.source
        ))
        .hint("Copy the token again."))
    }
}

fn from_variable(name: &str) -> Option<Token> {
    token(&std::env::var(name).ok()?, format!("the token in {name}"))
}

async fn from_gh(host: &str) -> Option<Token> {
    let mut gh = tokio::process::Command::new("gh");
    // With one of these variables set, `gh` would give its token for any host.
    for name in GITHUB_VARIABLES.iter().chain(&ENTERPRISE_VARIABLES) {
        gh.env_remove(name);
    }
    gh.args(["auth", "token", &format!("--hostname={host}")])
        .env("GH_NO_UPDATE_NOTIFIER", "1")
        .current_dir("/")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_secs(25), gh.output())
        .await
        .ok()?
        .ok()?;
    let said = String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())?;
    token(&said, "your `gh` login".into())
}

fn token(value: &str, source: String) -> Option<Token> {
    let value = value.trim().to_owned();
    (!value.is_empty()).then_some(Token { value, source })
}
