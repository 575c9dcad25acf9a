//! Installs the environments of the pre-commit framework's hooks, once, away from any clone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::environment::Env;
use super::recipe::quote;
use super::setup_context::{SetupContext, blocking};
use super::setup_error::SetupError;
use super::store::mark_used;
use super::toolchain::Needs;
use super::tree::{self, Tree};
use autobots_core::error::ErrorContext;
use autobots_core::text::{decode, digest, pattern};
use autobots_sandbox::SandboxPolicy;
use autobots_sandbox::proxy::ProxyPhase;

/// What an installed environment depends on, beside the settings.
const VERSIONS: &str = "for program in python3 node pre-commit prek; do command -v $program && $program --version || true; done";

/// Puts `$FRAMEWORK` in `bin`: the user's own if it works in a sandbox, or else one from PyPI.
/// Prek would download uv from a host of its own choice, so that is supplied in the same way.
const PROVIDE: &str = r#"mkdir "$ROOT/bin"
for program in $FRAMEWORK $HELPER; do
  if $program --version >/dev/null 2>&1; then found=$(command -v $program); else
    [ -d "$ROOT/programs" ] || python3 -m venv "$ROOT/programs"
    "$ROOT/programs/bin/python" -m pip install -q --disable-pip-version-check $program
    found=$ROOT/programs/bin/$program
    [ $program = $FRAMEWORK ] || ln -s "$found" "$ROOT/bin/"
  fi
  [ $program != $FRAMEWORK ] || ln -s "$found" "$ROOT/bin/"
done
PATH=$ROOT/bin:$PATH
git init -q --template= . && git add -Af
"#;

/// `install-hooks` also installs the hooks of other stages, such as one that needs Docker before a push.
/// If it fails, a run with no files installs just those of a commit.
const INSTALL: &str = r#"$FRAMEWORK install-hooks "$@" && exit
[ $FRAMEWORK = pre-commit ]
for stage in pre-commit prepare-commit-msg commit-msg; do
  if pre-commit run "$@" --hook-stage $stage --commit-msg-filename /dev/null 2>&1 | grep -q 'error has occurred'; then exit 1; fi
done"#;

/// The settings that hook environments are made from.
#[derive(Debug)]
pub struct HookSetup<'a> {
    /// `pre-commit` or `prek`.
    pub program: &'a str,
    pub named_config: Option<&'a str>,
    pub configs: &'a BTreeMap<String, Vec<u8>>,
}

/// The installed environments of a framework's git hooks. No command ever writes to them again.
pub struct HookEnvironments {
    pub root: PathBuf,
}

impl HookEnvironments {
    /// Shell lines after which the framework finds them. It gets a home of its own for its locks and logs.
    pub fn preamble(&self) -> String {
        let root = quote(&self.root.to_string_lossy());
        format!(
            r#"export PATH={root}/bin:"$PATH" PRE_COMMIT_HOME="$HOME/hook-store" PREK_HOME="$HOME/hook-store"
if [ ! -d "$PREK_HOME" ]; then
  mkdir "$PREK_HOME"
  [ ! -f {root}/store/db.db ] || cp {root}/store/db.db "$PREK_HOME/"
  for part in hooks repos tools; do [ ! -d {root}/store/$part ] || ln -s {root}/store/$part "$PREK_HOME/"; done
fi
"#
        )
    }
}

impl SetupContext {
    /// The environments that an earlier commit or run installed from the same settings.
    pub async fn kept_hook_environments(
        &self,
        setup: &HookSetup<'_>,
    ) -> Result<Option<HookEnvironments>, SetupError> {
        let tools = self.languages_for_hooks(setup).await?;
        let kept = self.hook_key(setup, &tools).await?.canonicalize().ok();
        for root in kept.iter() {
            mark_used(root);
        }
        Ok(kept.map(|root| HookEnvironments { root }))
    }

    /// `repos` has the address of each repo that the settings name, with a copy of it on this machine.
    pub async fn install_hook_environments(
        &self,
        setup: &HookSetup<'_>,
        repos: &[(String, PathBuf)],
    ) -> Result<HookEnvironments, SetupError> {
        let tools = self.languages_for_hooks(setup).await?;
        let key = self.hook_key(setup, &tools).await?;
        let draft = TempDir::new_in(self.folder("installed")?)
            .or_could_not("make a folder for the commit hooks")?;
        let root = draft.path();
        for (path, bytes) in setup.configs {
            tree::write(root, &format!("repo/{path}"), bytes, false)?;
        }
        tree::write(root, "install", script(setup, repos).as_bytes(), false)?;

        let public = &self.registries.public;
        let mut env = public.env.clone();
        env.extend(tools);
        env.extend(self.verify.env.clone());
        env.extend(variables(setup, root));
        let copies = repos.iter().map(|(_, copy)| copy.clone());
        let policy = SandboxPolicy {
            workdir: root.to_owned(),
            readable: [public.readable.clone(), self.shared(), copies.collect()].concat(),
            proxy: self.proxy(ProxyPhase::Scripts),
            env,
            ..SandboxPolicy::default()
        };
        let step = format!(". ./install # {} install-hooks", setup.program);
        self.run_alone(policy, public, "", &step).await?;

        // A link that leads nowhere is in the way. Should another run be quicker, both are good.
        let root = draft.keep();
        fs::remove_file(&key).ok();
        std::os::unix::fs::symlink(&root, &key).ok();
        Ok(HookEnvironments { root })
    }

    /// The project's own Python and Node, because a hook that reads its code needs the same, and
    /// each Python that the settings name. If one cannot be fetched, the framework says what it lacks.
    async fn languages_for_hooks(&self, setup: &HookSetup<'_>) -> Result<Env, SetupError> {
        let checkout = self.checkout.clone();
        let tree = blocking(move || Ok(Tree::list(&checkout))).await?;
        let found = crate::detection::project_of(&tree);
        let mut provided = Env::from([("PATH".into(), self.launcher.path().to_owned())]);
        let needs = Needs::of(&tree, &found, &found);
        self.provide(&tree, &needs, &mut provided).await.ok();
        let mut path = provided.remove("PATH").unwrap_or_default();

        let mut versions = BTreeSet::from(["3".to_owned()]);
        for bytes in setup.configs.values() {
            let text = decode(bytes);
            let named = pattern!(r#"(?m)^[^#\n]*[:=] *["']?python(3\.\d+)"#).captures_iter(&text);
            versions.extend(named.map(|found| found[1].to_owned()));
        }
        for version in versions {
            let works = format!(
                "if python{version} -m ensurepip --version >/dev/null 2>&1; then echo yes; fi"
            );
            let tools = Env::from([("PATH".into(), path.clone())]);
            if self.ask(&works, &tools).await?.trim() != "yes"
                && let Ok(folder) = self.fetch_programs(&[&format!("python={version}")]).await
            {
                path = format!("{}:{path}", folder.display());
            }
        }
        Ok(Env::from([("PATH".into(), path)]))
    }

    async fn hook_key(&self, setup: &HookSetup<'_>, tools: &Env) -> Result<PathBuf, SetupError> {
        let versions = self.ask(VERSIONS, tools).await?;
        let inputs = (setup, versions, PROVIDE, INSTALL);
        Ok(self
            .folder("installed")?
            .join(digest(format!("{inputs:?}"))))
    }
}

fn script(setup: &HookSetup<'_>, repos: &[(String, PathBuf)]) -> String {
    let mut script = format!("cd repo\n{PROVIDE}");
    for (address, copy) in repos {
        let address = match address.as_str() {
            // The framework makes the address of the project itself absolute.
            "." | "./" => "\"$PWD\"".to_owned(),
            address => quote(address),
        };
        let key = quote(&format!("url.{}.insteadOf", copy.display()));
        script += &format!("git config --global {key} {address}\n");
    }
    let config = setup.named_config.map(|path| format!("--config={path}"));
    let config = config.as_deref().map(quote).unwrap_or_default();
    format!("{script}set -- {config}\n{INSTALL}\n")
}

fn variables(setup: &HookSetup<'_>, root: &Path) -> Env {
    let store = root.join("store").display().to_string();
    let helper = if setup.program == "prek" { "uv" } else { "" };
    let pairs = [
        ("ROOT", root.display().to_string()),
        ("FRAMEWORK", setup.program.to_owned()),
        ("HELPER", helper.to_owned()),
        ("PRE_COMMIT_HOME", store.clone()),
        ("PREK_HOME", store),
    ];
    pairs.map(|(name, value)| (name.to_owned(), value)).into()
}
