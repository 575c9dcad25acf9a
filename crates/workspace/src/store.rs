//! Installs dependencies away from any clone, and keeps each result for the next clone that needs it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::environment::Env;
use super::recipe::Recipe;
use super::setup_context::{SetupContext, blocking};
use super::setup_error::SetupError;
use super::tree;
use super::tree::{Tree, name};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::packages::Package;
use autobots_core::packages::join;
use autobots_core::text::digest;
use autobots_sandbox::SandboxPolicy;
use autobots_sandbox::proxy::ProxyPhase;

const UNUSED_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// A stage in which a recipe has run. No command ever writes to it again.
pub struct Stage {
    pub root: PathBuf,
}

impl SetupContext {
    /// The stage for `recipe`: one that was kept, or else a new one.
    pub(super) async fn stage(
        &self,
        package: &Package,
        recipe: &Recipe,
        tools: &Env,
    ) -> Result<Stage, SetupError> {
        let installed = self.folder("installed")?;
        let version = self.version(package.tool, tools).await?;
        let key = installed.join(self.key(package, recipe, &version));
        let _turn = self.turn(key.clone()).await;
        // npm takes the name of a package that has none from its folder.
        let leaf = self.checkout.file_name().unwrap_or("project".as_ref());
        if let Ok(kept) = key.canonicalize() {
            mark_used(&kept);
            return Ok(Stage {
                root: kept.join(leaf),
            });
        }

        if let Some(stricter) = &recipe.stricter {
            match Box::pin(self.stage(package, stricter, tools)).await {
                Err(SetupError::Setup(_)) => {}
                staged => return staged,
            }
        }

        let draft = TempDir::new_in(&installed).or_could_not("make a folder for dependencies")?;
        let root = draft.path().join(leaf);
        let stand_ins = recipe
            .stand_ins
            .iter()
            .map(|(path, text)| (path.clone(), text.as_bytes().to_vec()));
        let settings = self.registries.public.repo.clone().into_iter();
        let settings = settings.map(|(path, text)| (path, text.into_bytes()));
        let files = stand_ins
            .chain(recipe.inputs.clone())
            .chain(settings)
            .collect();
        fill(&root, files).await?;

        let downloads = self.folder("downloads")?;
        let mut env = tools.clone();
        env.insert("DOWNLOADS".into(), downloads.display().to_string());
        let access = &self.registries.public;
        let policy = |phase: ProxyPhase, added: Env| SandboxPolicy {
            workdir: root.clone(),
            readable: [access.readable.clone(), self.shared()].concat(),
            proxy: self.proxy(phase),
            env: [access.env.clone(), env.clone(), added]
                .into_iter()
                .flatten()
                .collect(),
            ..SandboxPolicy::default()
        };
        if let Some(script) = &recipe.download {
            let mut policy = policy(ProxyPhase::Download, Env::new());
            policy.readable.retain(|path| !path.starts_with(&downloads));
            policy.writable.push(downloads.clone());
            self.run_alone(policy, access, &package.dir, script).await?;
        }
        if let Some(script) = &recipe.build {
            let policy = policy(ProxyPhase::Scripts, self.verify.env.clone());
            self.run_alone(policy, access, &package.dir, script).await?;
        }

        // A link that leads nowhere is in the way. Should another run be quicker, both stages are good.
        fs::remove_file(&key).ok();
        std::os::unix::fs::symlink(draft.keep(), &key).ok();
        Ok(Stage { root })
    }

    fn key(&self, package: &Package, recipe: &Recipe, version: &str) -> String {
        let inputs: Vec<_> = recipe
            .inputs
            .iter()
            .map(|(path, bytes)| (path, digest(bytes)))
            .collect();
        // Cargo leaves nothing in the stage, so a new source file makes no difference to it.
        let stand_ins = (!recipe.outputs.is_empty()).then_some(&recipe.stand_ins);
        let scripts = (&recipe.download, &recipe.build, &self.verify.env);
        let place = (
            &package.dir,
            self.checkout.file_name(),
            &self.settings_digest,
        );
        digest(format!(
            "{:?}",
            (place, version, scripts, inputs, stand_ins)
        ))
    }
}

impl Stage {
    /// Points the copied launchers, which hold the stage's path, at the clone.
    pub fn relocate(&self, recipe: &Recipe, clone: &Path) -> Result<()> {
        let stage = self.root.to_string_lossy();
        let here = clone.to_string_lossy();
        for output in &recipe.outputs {
            let folder = match name(output) {
                ".venv" => join(output, "bin"),
                _ => join(output, ".bin"),
            };
            for file in Tree::list(&self.root.join(&folder)).below("") {
                let path = join(&folder, file);
                let text =
                    tree::read(&self.root, &path).and_then(|bytes| String::from_utf8(bytes).ok());
                let Some(text) = text.filter(|text| text.contains(&*stage)) else {
                    continue;
                };
                let text = match text.split_once('\n') {
                    // A first line cannot name a long path, or one with a space.
                    Some((first, rest)) if first.starts_with(&format!("#!{stage}")) => {
                        let python = clone.join(&folder).join("python");
                        let python = python.display();
                        format!("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n{rest}")
                    }
                    _ => text.replace(&*stage, &here),
                };
                tree::write(clone, &path, text.as_bytes(), true)?;
            }
        }
        Ok(())
    }

    /// Copies the lockfiles that changed into the clone.
    pub fn update_lockfiles(&self, recipe: &Recipe, clone: &Path) -> Result<()> {
        for path in &recipe.lockfiles {
            let updated = tree::read(&self.root, path);
            if let Some(bytes) = updated.filter(|bytes| recipe.inputs.get(path) != Some(bytes)) {
                tree::write(clone, path, &bytes, false)?;
            }
        }
        Ok(())
    }
}

async fn fill(root: &Path, files: BTreeMap<String, Vec<u8>>) -> Result<()> {
    let root = root.to_owned();
    blocking(move || {
        fs::create_dir_all(&root).or_could_not(format_args!("make {}", root.display()))?;
        files
            .iter()
            .try_for_each(|(path, bytes)| tree::write(&root, path, bytes, false))
    })
    .await
}

pub fn mark_used(folder: &Path) {
    // If this fails, the folder is at worst removed early, and made again.
    fs::File::open(folder)
        .and_then(|folder| folder.set_modified(SystemTime::now()))
        .ok();
}

/// Removes what no run has used for two weeks.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let used = entry.path().metadata().and_then(|about| about.modified());
        if used.map_or(true, |used| {
            used.elapsed().is_ok_and(|age| age > UNUSED_FOR)
        }) {
            // The folder is moved aside first. Under its own name, what a kill left of it would pass for the whole.
            let aside = entry.path().with_extension("old");
            let moved = fs::rename(entry.path(), &aside);
            fs::remove_dir_all(if moved.is_ok() { aside } else { entry.path() }).ok();
        }
    }
}
