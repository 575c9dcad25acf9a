//! Brings one clone's dependencies in line with its manifests.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::environment::{self, Env};
use super::leftovers::{clear_build_cache, clear_go_cache};
use super::own_downloads::OwnDownloads;
use super::recipe::{Lockfiles, Recipe};
use super::setup_context::{CloneSpec, SetupContext, blocking};
use super::setup_error::{SetupError, SetupFailure};
use super::sharing::scripts_may_remove_an_overlay;
use super::store::mark_used;
use super::toolchain::Needs;
use super::tree;
use super::tree::Tree;
use super::{java, python};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::Role;
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::digest;
use autobots_sandbox::SandboxPolicy;
use autobots_sandbox::proxy::ProxyPhase;

/// The set-up of one clone, which can be run again when its manifests change.
pub struct Setup {
    pub setup_context: SetupContext,
    pub clone_spec: CloneSpec,
    known: Project,
    /// This owner's build cache.
    pub builds: PathBuf,
    /// Go keys its cache by content, so all of one owner's clones can share it.
    go_builds: PathBuf,
    /// The clone's folders that show a stage's, as `sharing` makes them.
    pub overlays: Mutex<BTreeMap<PathBuf, PathBuf>>,
    /// The time that went into programs and stages, which a further clone finds ready.
    pub shared_time: Mutex<Duration>,
}

/// A clone as set-up found it.
pub struct Survey {
    pub tree: Tree,
    pub found: Project,
    /// What the clone's commands need to find their dependencies.
    pub env: Env,
    /// What a stage's commands need to find their programs.
    tools: Env,
    recipes: Vec<(Package, Recipe)>,
}

impl Setup {
    pub async fn new(
        setup_context: SetupContext,
        clone_spec: CloneSpec,
        mut known: Project,
    ) -> Result<Self> {
        setup_context.heal()?;
        known.expect_check(setup_context.verify.check.as_deref().unwrap_or_default());
        let place = digest(clone_spec.dir.as_os_str().as_encoded_bytes());
        let builds = setup_context.folder(&format!(
            "builds/{}-{}",
            clone_spec.owner.key(),
            &place[..12]
        ))?;
        let go_builds = setup_context.folder(&format!("builds/{}-go", clone_spec.owner.key()))?;
        mark_used(&builds);
        mark_used(&go_builds);
        if clone_spec.owner == Role::Verifier {
            let folders = [&builds, &go_builds, &clone_spec.dir].map(PathBuf::clone);
            blocking(move || {
                let [builds, go_builds, clone] = &folders;
                clear_go_cache(go_builds);
                clear_build_cache(builds, clone)
            })
            .await?;
        }
        let setup = Self {
            setup_context,
            clone_spec,
            known,
            builds,
            go_builds,
            overlays: Mutex::default(),
            shared_time: Mutex::default(),
        };
        if setup.setup_context.verify.setup.is_some() {
            let setup_context = setup.setup_context.clone();
            let downloads = setup.downloads()?;
            blocking(move || {
                if downloads.symlink_metadata().is_ok() {
                    std::fs::remove_dir_all(&downloads)
                        .or_could_not(format_args!("clear {}", downloads.display()))?;
                }
                setup_context.prepare_downloads(&downloads)
            })
            .await?;
        }
        Ok(setup)
    }

    /// The user's own set-up command runs the clone's code, so what it downloads is not shared.
    pub fn downloads(&self) -> Result<PathBuf> {
        match self.setup_context.verify.setup {
            Some(_) => Ok(self.builds.join("downloads")),
            None => self.setup_context.folder("downloads"),
        }
    }

    pub fn own_downloads(&self, shared_cargo: PathBuf, shared_go: PathBuf) -> OwnDownloads {
        OwnDownloads {
            folder: self.builds.join("added"),
            shared_cargo,
            shared_go,
        }
    }

    /// What any command in the clone may touch.
    pub fn policy(&self, env: Env) -> SandboxPolicy {
        SandboxPolicy {
            workdir: self.clone_spec.dir.clone(),
            writable: vec![self.builds.clone(), self.go_builds.clone()],
            readable: [
                self.clone_spec.readable.clone(),
                self.setup_context.shared(),
            ]
            .concat(),
            frozen: self.clone_spec.frozen.clone(),
            hidden: self.clone_spec.hidden.clone(),
            overlays: self.overlays.lock().clone(),
            env,
            ..SandboxPolicy::default()
        }
    }

    /// Installs the clone's dependencies. Gives the clone as it was found, and what the tools printed.
    pub async fn run(&self, lockfiles: Lockfiles) -> Result<(Survey, String), SetupError> {
        let ran = self.steps(lockfiles).await;
        ran.map_err(|setup_error| setup_error.unless_full(&self.builds))
    }

    async fn steps(&self, lockfiles: Lockfiles) -> Result<(Survey, String), SetupError> {
        let survey = self.survey(lockfiles).await?;
        let setup_context = &self.setup_context;
        let own = setup_context.verify.setup.as_deref().map(str::trim);
        if own == Some("") && lockfiles == Lockfiles::Update {
            return Err(SetupError::Setup(SetupFailure {
                command: String::new(),
                output: String::new(),
                fix: "Nothing can be installed, because `[verify] setup` is empty. \
                      Remove that setting, or give it a command."
                    .into(),
            }));
        }
        let tools = &survey.tools;
        let mut printed = setup_context.describe_fetched(tools);
        for (package, recipe) in &survey.recipes {
            if package.tool == PackageTool::Cargo {
                self.link_build_cache(package)?;
            }
            if own.is_none()
                && python::needs_only_pytest(package, recipe)
                && setup_context.ask(python::HAS_PYTEST, tools).await?.trim() == "True"
            {
                continue;
            }
            // The user's own command may well refuse a lockfile that is out of date.
            let relocks = lockfiles == Lockfiles::Update && !recipe.lockfiles.is_empty();
            if recipe.download.is_some() && (own.is_none() || relocks) {
                self.install(package, recipe, &survey, lockfiles).await?;
            }
        }
        // The project's own scripts run only after every install, because one package's scripts may build another.
        for (package, recipe) in survey.recipes.iter().filter(|_| own.is_none()) {
            if let Some(script) = &recipe.finish {
                printed += &self.run_own_code(&survey, &package.dir, script).await?;
            }
        }
        if let Some(script) = own.filter(|script| !script.is_empty()) {
            printed += &self.run_own_code(&survey, "", script).await?;
        }
        self.hide_from_git(&survey.found)?;
        Ok((survey, printed))
    }

    /// Has git ignore what set-up makes, so that `git status` in the clone shows a role only its own changes.
    fn hide_from_git(&self, found: &Project) -> Result<()> {
        const EXCLUDE: &str = ".git/info/exclude";
        if tree::read(&self.clone_spec.dir, ".git/HEAD").is_none() {
            return Ok(());
        }
        let mut text = tree::read(&self.clone_spec.dir, EXCLUDE).unwrap_or_default();
        text.extend(format!("\n{}\n", found.artifacts().join("\n")).bytes());
        tree::write(&self.clone_spec.dir, EXCLUDE, &text, false)
    }

    async fn survey(&self, lockfiles: Lockfiles) -> Result<Survey, SetupError> {
        let dir = self.clone_spec.dir.clone();
        let mut known = self.known.clone();
        let (tree, found, recipes, needs) = blocking(move || {
            let tree = Tree::list(&dir);
            let mut found = crate::detection::project_of(&tree);
            python::add_root(&mut found, &known);
            for package in &mut found.packages {
                let mut own = known.packages.iter().filter(|each| !each.added);
                package.added = !own.any(|each| each.is(package));
                if lockfiles == Lockfiles::Update {
                    python::lock_if_new(&tree, package);
                }
            }
            let needs = Needs::of(&tree, &found, &known);
            known.packages.extend(found.packages.clone());
            let recipe = |package: &Package| {
                (
                    package.clone(),
                    Recipe::for_clone(&tree, package, &known, lockfiles),
                )
            };
            let recipes: Vec<_> = found.roots().map(recipe).collect();
            Ok((tree, found, recipes, needs))
        })
        .await?;
        let setup_context = &self.setup_context;
        let downloads = self.downloads()?;
        let began = Instant::now();
        let tools = self
            .tools((&tree, &found), &recipes, needs, lockfiles)
            .await?;
        *self.shared_time.lock() += began.elapsed();
        let mut env = tools.clone();
        env.extend(environment::for_tools(&found, &downloads, &tools["PATH"]));
        let browsers = self.builds.join("playwright").display().to_string();
        env.insert("PLAYWRIGHT_BROWSERS_PATH".into(), browsers);
        if found.uses(PackageTool::Maven) || found.uses(PackageTool::Gradle) {
            let settings = setup_context.registries.public.maven_settings();
            env.extend(java::furnish_home(&self.builds, settings)?);
        }
        env.insert("GOCACHE".into(), self.go_builds.display().to_string());
        if setup_context.verify.setup.is_some() {
            // Where a bare `pip install` can write, and the checks can read.
            let base = downloads.join("python").display().to_string();
            env.entry("PATH".into())
                .and_modify(|path| *path = format!("{base}/bin:{path}"));
            env.insert("PYTHONUSERBASE".into(), base);
            env.insert("GOFLAGS".into(), "-modcacherw".into());
        }
        environment::add_clone(
            &mut env,
            &tree,
            &found,
            &setup_context.shims,
            &self.clone_spec.dir,
        );
        env.extend(setup_context.registries.placeholders.clone());
        Ok(Survey {
            tree,
            found,
            env,
            tools,
            recipes,
        })
    }

    /// The variables of a stage, with the programs that the project asks for first on PATH.
    async fn tools(
        &self,
        (tree, found): (&Tree, &Project),
        recipes: &[(Package, Recipe)],
        mut needs: Needs,
        lockfiles: Lockfiles,
    ) -> Result<Env, SetupError> {
        let setup_context = &self.setup_context;
        let downloads = setup_context.folder("downloads")?;
        let plain = environment::for_tools(found, &downloads, setup_context.launcher.path());
        let mut tools = plain.clone();
        match setup_context.verify.setup.as_deref().map(str::trim) {
            None => setup_context.provide(tree, &needs, &mut tools).await?,
            Some("") => return Ok(tools),
            Some(_) => {
                // The user's own command may do without, or bring its own.
                setup_context.provide(tree, &needs, &mut tools).await.ok();
                return Ok(tools);
            }
        }
        let mut has_learned = false;
        for (package, recipe) in recipes {
            // Only npm's and pnpm's lockfiles say which Node the dependencies run on.
            let is_told = matches!(package.tool, PackageTool::Npm | PackageTool::Pnpm)
                && package.locked
                && lockfiles == Lockfiles::Keep;
            if package.tool.language() == "Node" && recipe.download.is_some() && !is_told {
                let stage = setup_context.stage(package, recipe, &tools).await?;
                has_learned |= needs.wanted_by_installed(&stage.root, &package.dir);
            }
        }
        if has_learned {
            tools = plain;
            setup_context.provide(tree, &needs, &mut tools).await?;
        }
        Ok(tools)
    }

    /// Links `target` to the build cache. That is safe because Cargo goes by the time of each source file, and a
    /// fresh clone's are newer than any build.
    fn link_build_cache(&self, package: &Package) -> Result<()> {
        let cache = self
            .builds
            .join(format!("cargo-{}", &digest(&package.dir)[..12]));
        if !cache.is_dir() {
            std::fs::create_dir(&cache).or_could_not(format_args!("make {}", cache.display()))?;
        }
        // Cargo makes the tests' own folder only when it compiles them, and a proof empties it more often.
        tree::open_parent(&cache, "tmp/", true).ok();
        tree::link(&self.clone_spec.dir, &join(&package.dir, "target"), &cache)
    }

    async fn install(
        &self,
        package: &Package,
        recipe: &Recipe,
        survey: &Survey,
        lockfiles: Lockfiles,
    ) -> Result<(), SetupError> {
        let began = Instant::now();
        let stage = self
            .setup_context
            .stage(package, recipe, &survey.tools)
            .await?;
        *self.shared_time.lock() += began.elapsed();
        if lockfiles == Lockfiles::Update {
            stage.update_lockfiles(recipe, &self.clone_spec.dir)?;
        }
        // Lockfiles are updated for a sandbox that is open already, and to which no overlay can be added.
        let may_overlay =
            lockfiles != Lockfiles::Update && !scripts_may_remove_an_overlay(&survey.tree);
        self.bring_in(&stage, recipe, may_overlay).await
    }

    async fn run_own_code(
        &self,
        survey: &Survey,
        dir: &str,
        script: &str,
    ) -> Result<String, SetupError> {
        let public = &self.setup_context.registries.public;
        let env = [&public.env, &survey.env, &self.setup_context.verify.env];
        let mut policy = self.policy(env.into_iter().flat_map(Env::clone).collect());
        policy.proxy = self.setup_context.proxy(ProxyPhase::Scripts);
        policy.readable.extend(public.readable.clone());
        self.setup_context
            .run_alone(policy, public, dir, script)
            .await
    }
}
