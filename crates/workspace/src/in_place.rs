//! A `PreparedClone` that is the user's own checkout. Nothing is installed: it uses what the user has.

use std::path::Path;

use super::PreparedClone;
use super::environment::Env;
use super::setup_context::{CloneSpec, SetupContext};
use super::setup_error::SetupError;
use autobots_core::packages::Project;

const DOWNLOADS: [&str; 3] = [".cargo/registry", ".cargo/git", "go/pkg/mod"];

impl SetupContext {
    pub async fn open_in_place(
        &self,
        mut clone_spec: CloneSpec,
        project: &Project,
        home: &Path,
    ) -> Result<PreparedClone, SetupError> {
        let programs =
            [".venv/bin", "venv/bin", "node_modules/.bin"].map(|bin| clone_spec.dir.join(bin));
        let programs = programs
            .iter()
            .filter(|bin| bin.is_dir())
            .map(|bin| bin.to_string_lossy().into_owned());
        let path: Vec<_> = programs.chain([self.launcher.path().to_owned()]).collect();
        clone_spec
            .readable
            .extend(DOWNLOADS.map(|folder| home.join(folder)));
        let env = Env::from([("PATH".into(), path.join(":"))]);
        PreparedClone::bare(self.clone(), clone_spec, project.clone(), env, home).await
    }
}
