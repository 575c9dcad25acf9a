//! The part of `doctor` that opens a page in the sandbox's browser.

use std::time::Duration;

use autobots_config::{Settings, UserFolders};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::Role;
use autobots_core::packages::Project;
use autobots_core::text::headline;
use autobots_sandbox::{SandboxCommand, SandboxLauncher, browser};
use autobots_workspace::{CloneSpec, SetupContext};

const PATIENCE: Duration = Duration::from_secs(120);

/// Says how the browser stands, and how to mend it. A run goes on without one, so this is never a fault.
pub async fn describe(
    launcher: &SandboxLauncher,
    settings: &Settings,
    folders: &UserFolders,
) -> (String, Option<String>) {
    let why = match open_a_page(launcher, settings, folders).await {
        Ok(None) => return ("A page opens in the sandbox.".into(), None),
        Ok(Some(why)) => why,
        Err(error) => error.to_string(),
    };
    let state = format!(
        "No page opens, so a web app can be built, but not shown.\n{}",
        headline(&why, 1200)
    );
    let fix = "Install Chrome, Edge or Chromium, and check that npm's registry can be reached.";
    (state, Some(fix.into()))
}

/// Gives what went wrong, if anything did.
async fn open_a_page(
    launcher: &SandboxLauncher,
    settings: &Settings,
    folders: &UserFolders,
) -> Result<Option<String>> {
    let mut verify = autobots_config::VerifySettings::default();
    verify.env.extend(
        settings
            .verify
            .env
            .get_key_value("AUTOBOTS_BROWSER")
            .map(|(name, value)| (name.clone(), value.clone())),
    );
    if verify.env.is_empty() {
        browser::find()?;
    }
    let place = tempfile::tempdir_in(&launcher.folders().cache)
        .or_could_not("make a folder in the cache")?;
    let dir = place.path().join("page");
    std::fs::create_dir(&dir)
        .and_then(|()| {
            std::fs::write(
                dir.join("index.html"),
                "<body><script>document.write(6 * 7)</script>",
            )
        })
        .or_could_not("write a page")?;
    let context = SetupContext::new(
        launcher.clone(),
        verify,
        place.path().join("built"),
        dir.clone(),
        folders,
        PATIENCE,
        &[],
    )?;
    let clone_spec = CloneSpec {
        dir,
        owner: Role::Verifier,
        readable: Vec::new(),
        frozen: Vec::new(),
        hidden: Vec::new(),
        read_only: false,
    };
    let prepared = context.open(clone_spec, &Project::default()).await?;
    let script = format!(
        "{} open \"file://$PWD/index.html\" expect 42",
        browser::PROGRAM
    );
    let output = prepared.run(SandboxCommand::new(script, PATIENCE)).await;
    prepared.close().await;
    output.map(|output| (!output.ok()).then_some(output.text))
}
