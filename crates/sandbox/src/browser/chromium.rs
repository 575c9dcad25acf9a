//! Finds the Chrome, Chromium or Edge that is on the machine.

use std::ffi::OsString;
use std::path::PathBuf;

use autobots_core::error::{Error, Result};

const CHOICE: &str = "AUTOBOTS_BROWSER";
/// Ubuntu's `chromium` is a snap, which cannot start in a sandbox, so the others come first.
const KNOWN: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "/opt/google/chrome/chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "/opt/microsoft/msedge/msedge",
    "chromium",
    "chromium-browser",
    "chrome",
    "chrome-headless-shell",
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
pub const FIX: &str = if cfg!(target_os = "macos") {
    "Install Google Chrome in /Applications. If it is there and does not start, run `autobots doctor --bundle`, and send its file with a bug report."
} else {
    "Install Chromium (`sudo apt install chromium`), Google Chrome or Microsoft Edge, but not as a snap or flatpak. \
    If it is outside /usr and /opt, add its folder to `[sandbox] read`, and set AUTOBOTS_BROWSER to its full path under `[verify] env`."
};

pub fn find() -> Result<PathBuf> {
    let chosen = std::env::var(CHOICE).ok().filter(|name| !name.is_empty());
    match chosen {
        Some(name) => which::which(&name).map_err(|_| {
            Error::environment(format!("{CHOICE} names {name}, which is no program here."))
                .hint(FIX)
        }),
        None => first_of(KNOWN, std::env::var_os("PATH")),
    }
}

fn first_of(names: &[&str], path: Option<OsString>) -> Result<PathBuf> {
    let locate = |name| which::which_in(name, path.as_ref(), "/").ok();
    let found = names.iter().find_map(locate);
    found.ok_or_else(|| Error::environment("No Chrome, Chromium or Edge was found.").hint(FIX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_is_found_by_name_or_place_and_a_missing_one_comes_with_the_fix() {
        let path = || Some("/bin".into());
        assert_eq!(first_of(&["gone", "sh"], path()), Ok("/bin/sh".into()));
        assert_eq!(first_of(&["sh", "/bin/ls"], None), Ok("/bin/ls".into()));
        assert_eq!(
            first_of(&["gone", "/opt/gone"], path())
                .unwrap_err()
                .to_string(),
            format!("No Chrome, Chromium or Edge was found.\n{FIX}")
        );
    }
}
