//! Fetches a package manager from its language's own registry, which has every release of it.
//! npm and pip do the download, in a stage, and check it against the registry's hash.

use std::path::{Path, PathBuf};

use crate::sharing::copying;
use nodejs_semver::Range;

use super::version_in;
use super::wanted::{self, Wanted, last_of};
use crate::environment::Env;
use crate::recipe::{Recipe, quote};
use crate::registries::Access;
use crate::setup_context::SetupContext;
use crate::setup_error::SetupError;
use crate::store::mark_used;
use crate::tree::Tree;
use autobots_core::error::ErrorContext;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::{digest, pattern};
use autobots_sandbox::SandboxPolicy;

const NPM_INSTALL: &str = r#"npm install --ignore-scripts --engine-strict=false --no-audit --no-fund --cache "$DOWNLOADS/npm""#;

/// The `bun` package would download the program for every processor, and then choose one.
const BUN_PACKAGE: &str = r#""@oven/bun-$(node -p 'process.platform + (process.arch == "x64" ? "-x64-baseline" : "-aarch64")')""#;
const BUN_LINKS: &str = r#"mkdir -p node_modules/.bin && cd node_modules/.bin
ln -sf ../@oven/bun-*/bin/bun bun
ln -sf bun bunx"#;

impl SetupContext {
    /// The folder of the package's own package manager, unless the one on PATH will do.
    pub(super) async fn fetch_manager(
        &self,
        tree: &Tree,
        package: &Package,
        tools: &Env,
    ) -> Result<Option<PathBuf>, SetupError> {
        let wanted = wanted::manager(tree, package);
        let program = package.tool.program();
        let (installer, recipe, programs) = match package.tool {
            PackageTool::Pnpm | PackageTool::Yarn | PackageTool::YarnBerry | PackageTool::Bun => {
                let recipe = from_npm(tree, package, &wanted);
                (PackageTool::Npm, recipe, "node_modules/.bin")
            }
            PackageTool::Poetry | PackageTool::Pipenv => {
                (PackageTool::Pip, from_pypi(program, &wanted), "bin")
            }
            _ => return Ok(None),
        };
        // Corepack's stand-in is on PATH too, but has nothing to run.
        let script = format!("COREPACK_ENABLE_NETWORK=0 {program} --version 2>/dev/null || true");
        let installed = version_in(&self.ask(&script, tools).await?);
        if installed.is_some_and(|version| wanted.allows(&version)) {
            return Ok(None);
        }

        let language = self.version(installer, tools).await?;
        let key = digest(format!("{:?}", (&recipe, language)));
        let all = self.folder("programs")?;
        let folder = all.join(format!("{program}-{}", &key[..16]));
        let installer = Package::new("", installer, None, false);
        self.install_program(&folder, &installer, &recipe, tools)
            .await?;
        mark_used(&folder);
        Ok(Some(folder.join(programs)))
    }

    /// Makes `folder` hold the outputs of `recipe`, unless it is there already.
    pub(crate) async fn install_program(
        &self,
        folder: &Path,
        installer: &Package,
        recipe: &Recipe,
        tools: &Env,
    ) -> Result<(), SetupError> {
        let _turn = self.turn(folder.to_owned()).await;
        if !folder.is_dir() {
            let stage = self.stage(installer, recipe, tools).await?;
            let draft = tempfile::tempdir_in(folder.parent().unwrap_or(folder))
                .or_could_not("make a folder in the cache")?;
            let policy = SandboxPolicy {
                workdir: draft.path().to_owned(),
                readable: vec![stage.root.clone()],
                ..SandboxPolicy::default()
            };
            let copy = String::from_iter(recipe.outputs.iter().map(|it| copying(&stage, it)));
            self.run_alone(policy, &Access::default(), "", &copy)
                .await?;
            // Another run may have been quicker.
            if let Err(reason) = std::fs::rename(draft.path(), folder)
                && !folder.is_dir()
            {
                Err::<(), _>(reason).or_could_not(format_args!("make {}", folder.display()))?;
            }
        }
        Ok(())
    }
}

fn from_npm(tree: &Tree, package: &Package, wanted: &Wanted) -> Recipe {
    let (name, usual) = match package.tool {
        // Later versions need a newer Node, and refuse settings that most projects have.
        PackageTool::Pnpm => ("pnpm", "10"),
        PackageTool::Bun => (BUN_PACKAGE, "1"),
        PackageTool::YarnBerry if wanted.range.is_some() => ("@yarnpkg/cli-dist", "4"),
        _ => ("yarn", "1"),
    };
    let version = match (&wanted.range, Range::parse(usual)) {
        (Some(range), Ok(usual)) => range.intersect(&usual).unwrap_or(range.clone()).to_string(),
        _ => usual.to_owned(),
    };
    let mut download = format!("{NPM_INSTALL} {name}@{}", quote(&version));
    if package.tool == PackageTool::Bun {
        download += &format!("\n{BUN_LINKS}");
    }
    // Only for these two is the hash in `packageManager` that of the registry's archive.
    if let Some(hash) = named_hash(tree, package).filter(|_| matches!(name, "pnpm" | "yarn")) {
        download += &format!(
            "\nnode -e 'const hash = require(\"./node_modules/.package-lock.json\").packages[\"node_modules/{name}\"].integrity;\n\
             if (hash.startsWith(\"sha512-\") && Buffer.from(hash.slice(7), \"base64\").toString(\"hex\") != \"{hash}\") process.exit(1)' ||\n\
             {{ echo 'This {name} does not have the hash that packageManager gives in package.json.'; exit 1; }}"
        );
    }
    Recipe {
        inputs: [("package.json".into(), b"{}\n".into())].into(),
        download: Some(download),
        build: (package.tool == PackageTool::Pnpm).then(|| "npm rebuild".into()),
        outputs: vec!["node_modules".into()],
        ..Recipe::default()
    }
}

fn named_hash(tree: &Tree, package: &Package) -> Option<String> {
    let manifest = tree.json(&package.dir, "package.json");
    let hash = pattern!(r"\+sha512\.([0-9a-f]{128})$");
    Some(hash.captures(manifest["packageManager"].as_str()?)?[1].to_owned())
}

fn from_pypi(program: &str, wanted: &Wanted) -> Recipe {
    let least = wanted.range.as_ref().and_then(Range::min_version);
    let version = match (wanted.exact(), least) {
        (Some(version), _) => format!("=={version}"),
        (None, Some(least)) => {
            // The first release line after it that is not allowed, if there is one.
            let mut majors = least.major()..least.major() + 10;
            let end = majors.find(|major| !wanted.allows(&last_of(*major)));
            match end {
                Some(end) if end == least.major() => format!("~={least}"),
                Some(end) => format!(">={least},<{end}"),
                None => format!(">={least}"),
            }
        }
        (None, None) => String::new(),
    };
    let requirement = quote(&format!("{program}{version}"));
    // pip's own launcher would name the stage's Python.
    let launcher =
        format!("#!/bin/sh\nexec \"${{0%/*}}/../.venv/bin/python\" -I -m {program} \"$@\"\n");
    Recipe {
        inputs: [(format!("bin/{program}"), launcher.into())].into(),
        download: Some(format!(
            "python3 -m venv .venv\nchmod +x bin/{program}\n\
             .venv/bin/python -m pip install -q --cache-dir \"$DOWNLOADS/pip\" --only-binary=:all: {requirement}"
        )),
        outputs: vec![".venv".into(), "bin".into()],
        ..Recipe::default()
    }
}
