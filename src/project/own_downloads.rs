//! Lets the Generator's `cargo add` and `go get` download, while the shared caches stay read-only.

use std::path::{Path, PathBuf};

use reqwest::Url;

use super::environment::{Env, pairs};
use super::recipe::quote;

/// Each crate is a link to the shared one. The index is copied, because Cargo writes to it.
const LINK_CRATES: &str = r#"cd "$shared" || exit 0
for folder in registry/cache/* registry/src/* git/db git/checkouts; do
  [ -d "$folder" ] && mkdir -p "$CARGO_HOME/$folder" && ln -s "$shared/$folder"/* "$CARGO_HOME/$folder/"
done
[ -d bin ] && ln -sfn "$shared/bin" "$CARGO_HOME/bin"
cp -Rn registry/index "$CARGO_HOME/registry/""#;

/// Caches that only one clone uses, in front of those that set-up filled.
pub struct OwnDownloads {
    pub folder: PathBuf,
    pub shared_cargo: PathBuf,
    pub shared_go: PathBuf,
}

impl OwnDownloads {
    /// `go_proxy` is where Go looks for what the shared cache lacks.
    pub fn env(&self, go_proxy: &str) -> Env {
        let shared = Url::from_file_path(self.shared_go.join("cache/download"));
        let shared = shared.map(|url| format!("{},", url.as_str().replace(',', "%2C")));
        let mut env = pairs(&[
            ("CARGO_NET_OFFLINE", "false"),
            ("GOFLAGS", "-count=1 -modcacherw"),
            // A private module is in the shared cache too.
            ("GONOPROXY", "none"),
            ("GOPROXY", &(shared.unwrap_or_default() + go_proxy)),
        ]);
        for (name, part) in [("CARGO_HOME", "cargo"), ("GOMODCACHE", "go")] {
            env.insert(name.into(), text(&self.folder.join(part)));
        }
        env
    }

    /// A script that brings them up to date with the shared caches. What is already there stays.
    pub fn refresh(&self, cargo_config: &str) -> String {
        format!(
            "shared={}\nmkdir -p \"$CARGO_HOME\"; printf %s {} >\"$CARGO_HOME/config.toml\"\n{LINK_CRATES}",
            quote(&text(&self.shared_cargo)),
            quote(cargo_config)
        )
    }
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
