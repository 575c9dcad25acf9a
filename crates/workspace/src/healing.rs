//! Makes a `SetupContext`'s own files again when the cache was deleted under a live run.

use super::environment;
use super::setup_context::SetupContext;
use autobots_core::error::{ErrorContext, Result};

impl SetupContext {
    pub fn is_intact(&self) -> bool {
        self.shims.is_dir()
    }

    pub fn heal(&self) -> Result<()> {
        let cache = self.shims.parent().unwrap_or(&self.cache);
        std::fs::create_dir_all(cache).or_could_not(format_args!("make {}", cache.display()))?;
        environment::write_shims(cache)?;
        self.prepare_programs()?;
        self.prepare_downloads(&self.folder("downloads")?)
    }
}
