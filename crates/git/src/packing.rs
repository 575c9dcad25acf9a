//! Packs the objects that a long run has made. Each commit stores the plan and its folders' listings anew, so loose
//! they grow with the square of the plan.

use std::time::SystemTime;

use super::Repo;
use super::folders::entries;
use autobots_core::error::Result;

/// Fewer are not worth one more pack.
const FEWEST: usize = 500;

impl Repo {
    /// Takes no lock, and loses no object, whether or not anything refers to it.
    pub async fn pack_objects_since(&self, began: SystemTime) -> Result<()> {
        let objects = self.common_dir.join("objects");
        let loose = entries(&objects).flat_map(|folder| entries(&folder));
        let ids = Vec::from_iter(loose.filter_map(|file| {
            let id = file.strip_prefix(&objects).ok()?.to_str()?.replace('/', "") + "\n";
            let is_new = file.metadata().ok()?.modified().ok()? >= began;
            (is_new && id.trim_end().bytes().all(|it| it.is_ascii_hexdigit())).then_some(id)
        }));
        if ids.len() < FEWEST {
            return Ok(());
        }
        let pack = self
            .git()
            .args(["pack-objects", "-q", "--delta-base-offset", "--window=30"]);
        pack.args([objects.join("pack/pack")])
            .input(ids.concat())
            .run()
            .await?;
        self.git().args(["prune-packed", "-q"]).run().await
    }
}
