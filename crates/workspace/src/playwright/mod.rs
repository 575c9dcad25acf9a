//! Fetches Playwright and axe, at the versions and hashes of the lockfile beside this file.
//!
//! All of the user's repos share the result. No repo's registry settings can change it, because of the hashes.

use std::path::{Path, PathBuf};

use nodejs_semver::Range;

use super::environment::{Env, for_tools};
use super::recipe::Recipe;
use super::setup_context::SetupContext;
use super::setup_error::SetupError;
use super::store::mark_used;
use super::toolchain::{NODE, Wanted, put_first};
use autobots_core::packages::{Package, PackageTool, Project};
use autobots_core::text::digest;
use autobots_sandbox::browser;

const MANIFEST: &str = include_str!("package.json");
const LOCKFILE: &str = include_str!("package-lock.json");
const INSTALL: &str =
    r#"npm ci --ignore-scripts --omit=optional --no-audit --no-fund --cache "$DOWNLOADS/npm""#;

/// Where Playwright is kept, under the user's cache folder.
pub fn playwright_folder(cache: &Path) -> PathBuf {
    cache.join("tools/installed").join(folder_name())
}

fn folder_name() -> String {
    format!("playwright-{}", &digest(LOCKFILE)[..12])
}

impl SetupContext {
    /// The variables through which the browser's driver finds Playwright, and a Node that is new enough for it.
    pub(super) async fn provide_playwright(&self) -> Result<Env, SetupError> {
        let downloads = self.folder("downloads")?;
        let mut tools = for_tools(&Project::default(), &downloads, self.launcher.path());
        let wanted = Wanted {
            range: Range::parse(">=20").ok(),
            files: vec!["Playwright's package.json".into()],
            ..Wanted::default()
        };
        // An image is another system, which brings its own Node.
        if self.launcher.image_id().is_none()
            && let Some(choice) = self.choose(&NODE, &wanted, &tools).await?
            && let Some(folder) = choice.folder
        {
            put_first(&mut tools, &folder);
        }
        let node = self.ask("command -v node", &tools).await?;
        let folder = self.conda.installed().join(folder_name());
        let files = [("package.json", MANIFEST), ("package-lock.json", LOCKFILE)];
        let recipe = Recipe {
            inputs: files.map(|(name, text)| (name.into(), text.into())).into(),
            download: Some(INSTALL.into()),
            outputs: vec!["node_modules".into()],
            ..Recipe::default()
        };
        let installer = Package::new("", PackageTool::Npm, None, false);
        self.install_program(&folder, &installer, &recipe, &tools)
            .await?;
        mark_used(&folder);
        Ok(Env::from([
            (browser::NODE.into(), node.trim().to_owned()),
            (browser::PLAYWRIGHT.into(), folder.display().to_string()),
        ]))
    }
}
