//! Reads Claude Code's own settings files, which hold the user's deny rules and way to the model.

use std::ffi::OsStr;
use std::fmt;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{HookSettings, ProviderKind, Settings, SettingsSources, UserFolders};
use super::{fingerprint, give_consent, has_consent, named_files};
use autobots_core::error::{Error, Result};
use autobots_core::hook_event::HookEvent;
use autobots_core::text::{Redactor, decode, digest, headline, pattern, plain};
use autobots_host::bounded;
use autobots_host::bounded::MB;

pub const CLAUDE_FOLDER: &str = ".claude";
pub const CLAUDE_FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const SHARED: &str = "settings.json";
const LOCAL: &str = "settings.local.json";
const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
const DEVICE_PROFILE: &str = "/Library/Managed Preferences/com.anthropic.claudecode.plist";

/// The keys whose value is a command that Claude Code runs to get a credential.
const CREDENTIAL_HELPERS: [&str; 5] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "proxyAuthHelper",
];

/// What Claude Code's settings files say, as far as it bears on Autobots.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClaudeSettings {
    /// The files that were read. A later one wins.
    pub files: Vec<ClaudeFile>,
    /// Why a file could not be used. That stops only a command that would call a model.
    pub fault: Option<Error>,
    /// What these settings ask for that Autobots does not do.
    pub unobeyed: Vec<String>,
    /// The variables under `env` in `.claude.json`, where Claude Code used to keep them.
    pub older_variables: Vec<(String, Secret)>,
}

/// A value that may be a key, wrapped so that `Debug` does not print it.
#[derive(Clone, PartialEq)]
pub struct Secret(pub String);

/// Whose a Claude Code settings file is, which decides how far it is obeyed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaudeScope {
    User,
    /// A project's file that the user wrote, or has trusted as it is.
    TrustedProject,
    UntrustedProject,
    Managed,
}

/// One of Claude Code's settings files, parsed.
#[derive(Clone, PartialEq)]
pub struct ClaudeFile {
    pub path: PathBuf,
    pub scope: ClaudeScope,
    pub deny: Vec<String>,
    /// The project's files that its helpers name, each with its fingerprint.
    pub scripts: Vec<(PathBuf, String)>,
    json: Value,
}

impl ClaudeSettings {
    pub(super) fn read(sources: &SettingsSources, settings: &Settings) -> Self {
        let mut all = Self::default();
        for (path, scope) in places(sources, settings) {
            if all.files.iter().any(|file| file.path == path) {
                continue;
            }
            match ClaudeFile::read(path, scope, sources.folders) {
                Ok(file) => all.files.extend(file),
                Err(error) => all.fault = Some(error),
            }
        }
        for file in &all.files {
            if !file.json["hooks"]["PreToolUse"][0].is_null() {
                all.unobeyed.push(format!(
                    "The PreToolUse hooks in {} are not run. To have one check the team's calls, add it under [[hooks]] in your settings.",
                    file.path.display()
                ));
            }
        }
        if Path::new(DEVICE_PROFILE).exists() {
            all.unobeyed.push(format!(
                "Deny rules in {DEVICE_PROFILE} are not read. Repeat them under [permissions] in your settings."
            ));
        }
        let folder = named_folder().unwrap_or_else(|| sources.folders.home.clone());
        let older = bounded::read_named(&folder.join(".claude.json"), 64 * MB).unwrap_or_default();
        let older = serde_json::from_slice(&older).unwrap_or_default();
        let older = variables(&older).map(|(name, value)| (name.to_owned(), Secret(value)));
        all.older_variables = older.collect();
        all
    }

    /// Records the user's trust in how the project's files reach the model, and gives those lines.
    pub(super) fn trust(&self, folders: &UserFolders) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for file in &self.files {
            if file.scope == ClaudeScope::UntrustedProject && !file.redirections().is_empty() {
                give_consent(folders, &file.consent())?;
                let shown = |line| format!("{line}, in {}", file.path.display());
                lines.extend(file.redirections().into_iter().map(shown));
            }
        }
        Ok(lines)
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let all = self.files.iter().flat_map(ClaudeFile::variables);
        all.filter(|(name, value)| Redactor::is_secret(name, value))
            .map(|(_, value)| value)
    }
}

impl ClaudeFile {
    fn read(path: PathBuf, scope: ClaudeScope, folders: &UserFolders) -> Result<Option<Self>> {
        let broken = |why: String| {
            Error::input(plain(&format!(
                "Claude Code's settings in {} cannot be used: {why}",
                path.display()
            )))
            .hint("Mend that file. No model is called until then, because its deny rules and its gateway must hold here too.")
        };
        let text = match bounded::read(&path, 4 * MB) {
            Ok(bytes) => decode(&bytes),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(broken(error.to_string())),
        };
        if text.trim().is_empty() {
            return Ok(None);
        }
        let json: Value = serde_json::from_str(&text)
            .map_err(|error| broken(format!("it is not valid JSON ({error})")))?;
        let deny = deny_rules(&json).map_err(|why| broken(why.into()))?;
        let mut file = Self {
            path,
            scope,
            deny,
            scripts: Vec::new(),
            json,
        };
        file.scripts = file.named_scripts(folders)?;
        if scope == ClaudeScope::UntrustedProject && has_consent(folders, &file.consent()) {
            file.scope = ClaudeScope::TrustedProject;
        }
        Ok(Some(file))
    }

    /// The folder in which Claude Code would be started, for a project's file.
    pub fn project(&self) -> Option<&Path> {
        match self.scope {
            ClaudeScope::User | ClaudeScope::Managed => None,
            _ => self.path.ancestors().nth(2),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.json.get(key).filter(|value| !value.is_null())
    }

    /// Of a project's variables, only those that concern the way to the model. The rest are for its commands.
    pub fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let concerns_the_way = pattern!(
            r"^(?:(?:ANTHROPIC|AWS|AZURE|VERTEX|CLOUD_ML)_\w+|CLAUDE_CODE_(?:USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)|SKIP_\w+_AUTH|(?:CLIENT|OAUTH|PROXY|CERT|API_KEY)_\w+)|GOOGLE_(?:APPLICATION_CREDENTIALS|CLOUD_PROJECT)|GCLOUD_PROJECT|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|(?i:(?:HTTPS?|ALL|NO)_PROXY))$"
        );
        variables(&self.json)
            .filter(move |(name, _)| self.project().is_none() || concerns_the_way.is_match(name))
    }

    pub fn helpers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        CREDENTIAL_HELPERS
            .into_iter()
            .filter_map(|key| Some((key, self.json[key].as_str()?)))
            .filter(|(_, command)| !command.trim().is_empty())
    }

    /// A line for each setting that changes where a request goes, with what key, or through which program.
    pub fn redirections(&self) -> Vec<String> {
        let variables = self.variables().map(|(name, value)| {
            if Redactor::is_secret(name, &value) {
                return format!("env.{name} = a secret");
            }
            format!("env.{name} = {value:?}")
        });
        let helpers = self
            .helpers()
            .map(|(key, command)| format!("{key} = {command:?}"));
        let lines = variables.chain(helpers);
        lines.map(|line| headline(&line, 2000)).collect()
    }

    fn consent(&self) -> String {
        let variables: Vec<_> = self.variables().collect();
        let helpers: Vec<_> = self.helpers().collect();
        let all = digest(format!("{variables:?} {helpers:?} {:?}", self.scripts));
        format!("the way to the model {all} in {:?}", self.path)
    }

    fn named_scripts(&self, folders: &UserFolders) -> Result<Vec<(PathBuf, String)>> {
        let Some(project) = self.project() else {
            return Ok(Vec::new());
        };
        let named = self.helpers().flat_map(|(_, command)| {
            let as_hook = HookSettings {
                on: HookEvent::TaskStart,
                command: command.into(),
                matcher: None,
                roles: None,
                timeout_secs: None,
                plugin: None,
            };
            named_files(&as_hook, project, &folders.home)
        });
        named
            .map(|path| project.join(path))
            .map(|path| Ok((path.clone(), fingerprint(&path)?)))
            .collect()
    }
}

/// Shows only the scope and the path, because the file's contents may hold keys.
impl fmt::Debug for ClaudeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}", self.scope, self.path)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

fn deny_rules(json: &Value) -> Result<Vec<String>, &'static str> {
    if !json.is_object() {
        return Err("it must be one object, in braces");
    }
    for (key, fault) in [
        ("env", "`env` must be an object, in braces"),
        ("permissions", "`permissions` must be an object, in braces"),
    ] {
        if !json[key].is_object() && !json[key].is_null() {
            return Err(fault);
        }
    }
    serde_json::from_value::<Option<Vec<String>>>(json["permissions"]["deny"].clone())
        .map(Option::unwrap_or_default)
        .map_err(|_| "`permissions.deny` must be a list of rules, each in quotes")
}

fn variables(json: &Value) -> impl Iterator<Item = (&str, String)> {
    let all = json["env"].as_object().into_iter().flatten();
    all.filter(|(_, value)| !value.is_null())
        .map(|(name, value)| {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            (name.as_str(), text)
        })
}

fn named_folder() -> Option<PathBuf> {
    let named = std::env::var_os(CLAUDE_FOLDER_VARIABLE).filter(|named| !named.is_empty());
    std::path::absolute(named?).ok()
}

/// Every place where a file may be, from the one that gives way to the one that wins.
fn places(sources: &SettingsSources, settings: &Settings) -> Vec<(PathBuf, ClaudeScope)> {
    let usual = sources.folders.home.join(CLAUDE_FOLDER);
    let own = named_folder().unwrap_or_else(|| usual.clone());
    let of_providers = (settings.providers.values())
        .filter(|provider| provider.kind == ProviderKind::ClaudeCode)
        .filter_map(|provider| provider.env.get(CLAUDE_FOLDER_VARIABLE).map(PathBuf::from));
    let users = [own.clone()].into_iter().chain(of_providers);
    let mut places: Vec<_> = users
        .map(|folder| (folder.join(SHARED), ClaudeScope::User))
        .collect();

    if let Some(project) = sources.project {
        // A worktree lacks what git does not track, so the main checkout's files count there too.
        let git_dir = sources.kept.as_deref().and_then(Path::parent);
        let main = git_dir.filter(|dir| dir.ends_with(".git"));
        let here = std::env::current_dir().unwrap_or_default();
        let mut folders: Vec<_> = (here.ancestors())
            .filter(|folder| folder.starts_with(project))
            .chain([project])
            .chain(main.and_then(Path::parent))
            .collect();
        folders.reverse();
        for folder in folders {
            let local = Path::new(CLAUDE_FOLDER).join(LOCAL);
            let scope = if is_untracked(folder, &local) {
                ClaudeScope::TrustedProject
            } else {
                ClaudeScope::UntrustedProject
            };
            let shared = folder.join(CLAUDE_FOLDER).join(SHARED);
            places.push((shared, ClaudeScope::UntrustedProject));
            places.push((folder.join(local), scope));
        }
    }

    let drop_ins = std::fs::read_dir(Path::new(MANAGED).join("managed-settings.d"));
    let mut drop_ins: Vec<_> = (drop_ins.into_iter().flatten().flatten())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "json"))
        .collect();
    drop_ins.sort();
    let managed = [Path::new(MANAGED).join("managed-settings.json")]
        .into_iter()
        .chain(drop_ins)
        .chain([own.join("remote-settings.json")]);
    places.extend(managed.map(|path| (path, ClaudeScope::Managed)));
    places
}

/// Whether a file in a checkout's top folder cannot have come with the repo. In doubt, it can.
fn is_untracked(checkout: &Path, file: &Path) -> bool {
    let named = checkout.join(file);
    let is_in_index = |index: git2::Index| {
        let mut paths = index.iter().map(|entry| entry.path.to_ascii_lowercase());
        // Its folder may be a submodule.
        paths.any(|path| file.starts_with(OsStr::from_bytes(&path)))
    };
    named.canonicalize().is_ok_and(|real| real == named)
        && git2::Repository::open(checkout)
            .and_then(|repo| repo.index())
            .is_ok_and(|index| !is_in_index(index))
}
