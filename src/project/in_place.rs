//! A bench in the user's own checkout. Nothing is installed: it uses what the user has.

use std::path::Path;
use std::time::Duration;

use super::environment::Env;
use super::unready::Unready;
use super::workshop::{Site, Workshop};
use super::{Bench, Project};
use crate::sandbox::Command;
use crate::text::shell_word;

const DOWNLOADS: [&str; 3] = [".cargo/registry", ".cargo/git", "go/pkg/mod"];

impl Workshop {
    pub async fn open_in_place(
        &self,
        mut site: Site,
        project: &Project,
        home: &Path,
    ) -> Result<Bench, Unready> {
        let programs = [".venv/bin", "venv/bin", "node_modules/.bin"].map(|bin| site.dir.join(bin));
        let programs = programs
            .iter()
            .filter(|bin| bin.is_dir())
            .map(|bin| bin.to_string_lossy().into_owned());
        let path: Vec<_> = programs.chain([self.launcher.path().to_owned()]).collect();
        let downloads: Vec<_> = DOWNLOADS
            .into_iter()
            .filter(|folder| home.join(folder).is_dir())
            .collect();
        site.readable
            .extend(downloads.iter().map(|folder| home.join(folder)));
        let env = Env::from([("PATH".into(), path.join(":"))]);
        let bench = Bench::bare(self.clone(), site, project.clone(), env).await?;
        let links: Vec<_> = downloads
            .iter()
            .map(|folder| {
                format!(
                    "mkdir -p \"$(dirname ~/{folder})\" && ln -s {} ~/{folder}",
                    shell_word(&home.join(folder).to_string_lossy())
                )
            })
            .collect();
        if !links.is_empty() {
            bench
                .run(Command::new(links.join("\n"), Duration::from_secs(20)))
                .await?;
        }
        Ok(bench)
    }
}
