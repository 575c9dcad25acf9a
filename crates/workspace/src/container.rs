//! Moves the Verifier's set-up and checks into the image that `[verify] image` names.

use super::setup_context::SetupContext;
use super::store;
use autobots_core::error::Result;
use autobots_core::handoff::Role;

impl SetupContext {
    /// Tries the image, if the settings name one, and says in a sentence where checks will run.
    /// Without this call, a bad image is found when the Verifier's first clone is set up.
    pub async fn try_image(&self) -> Result<Option<String>> {
        let setup_context = self.of(Role::Verifier).await?;
        Ok(setup_context.launcher.describe_image())
    }

    /// The context that sets up this owner's clones, which for the Verifier may be in an image.
    pub(super) async fn of(&self, owner: Role) -> Result<Self> {
        let (Role::Verifier, Some(name)) = (owner, &self.verify.image) else {
            return Ok(self.clone());
        };
        let found = self.in_image.get_or_try_init(|| self.move_into(name));
        found.await.cloned()
    }

    /// This context in the image `name`, with a cache of its own: what was built for one system must not serve another.
    async fn move_into(&self, name: &str) -> Result<Self> {
        let launcher = self.launcher.in_image(name).await?;
        let id = launcher.image_id().unwrap_or_default();
        let cache = self.folder(&format!("images/{id:.16}"))?;
        store::mark_used(&cache);
        let setup_context = Self {
            launcher,
            cache,
            answers: Default::default(),
            in_image: Default::default(),
            ..self.clone()
        };
        setup_context.prepare_cache()?;
        Ok(setup_context)
    }
}
