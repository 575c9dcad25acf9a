//! Lets the Generator's `cargo add`, `go get` and `pnpm add` download, while the shared caches stay read-only.

use std::path::{Path, PathBuf};

use reqwest::Url;

use super::environment::{Env, pairs};
use super::recipe::quote;
use super::tree;
use autobots_core::error::Result;
use autobots_core::packages::join;
use autobots_core::packages::{PackageTool, Project};
use autobots_core::text::pattern;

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

    /// pnpm adds nothing to a `node_modules` that it believes came from another store. The files
    /// there are copies, so any store will do. Gives the variables that name this one.
    pub fn adopt_pnpm(&self, clone: &Path, found: &Project) -> Result<Env> {
        let store = text(&self.folder.join("pnpm"));
        let mut env = Env::new();
        for package in found
            .roots()
            .filter(|package| package.tool == PackageTool::Pnpm)
        {
            env = pairs(&[
                ("npm_config_store_dir", &store),
                ("pnpm_config_store_dir", &store),
            ]);
            let path = join(&package.dir, "node_modules/.modules.yaml");
            let Some(Ok(record)) = tree::read(clone, &path).map(String::from_utf8) else {
                continue;
            };
            // The file is YAML or JSON, and a JSON string is both.
            let setting = pattern!(r#"(?m)^(\s*"?storeDir"?: )(?:>-\s+)?.*/(v\d+)["']?"#);
            let moved = setting.replace(&record, |found: &regex::Captures| {
                format!(
                    "{}{}",
                    &found[1],
                    serde_json::json!(format!("{store}/{}", &found[2]))
                )
            });
            tree::write(clone, &path, moved.as_bytes(), false)?;
        }
        Ok(env)
    }

    /// A script that brings the clone's own caches up to date with the shared ones. What is already there stays.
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
