//! A bench in the user's own checkout. Nothing is installed: it uses what the user has.

use std::path::Path;

use super::environment::Env;
use super::unready::Unready;
use super::workshop::{Site, Workshop};
use super::{Bench, Project};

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
        site.readable
            .extend(DOWNLOADS.map(|folder| home.join(folder)));
        let env = Env::from([("PATH".into(), path.join(":"))]);
        Bench::bare(self.clone(), site, project.clone(), env, home).await
    }
}
