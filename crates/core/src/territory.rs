//! The paths that are not the Generator's to change.

use crate::places::DOCS;
use crate::places::PlanPlace;

/// The paths of a repo that the Generator may not change. Its changes to them are left out of its work.
#[derive(Debug, Clone)]
pub struct Territory {
    /// Relative to the repo's root. A folder ends in a slash.
    pub protected: Vec<String>,
    /// The trails and the plan, which no evidence or verdict covers.
    pub records: Vec<String>,
}

impl Territory {
    pub fn around(plan: &PlanPlace) -> Self {
        let fixed = [
            format!("{DOCS}/"),
            ".autobots/".into(),
            crate::places::SHARED_FILE.into(),
            crate::places::LOCAL_FILE.into(),
        ];
        Self {
            protected: fixed.into_iter().chain(plan.in_repo.clone()).collect(),
            records: vec![DOCS.into(), plan.on_branch.clone()],
        }
    }

    /// Case is ignored, because the user's file system may ignore it.
    pub fn may_change(&self, path: &str) -> bool {
        let path = format!("{}/", path.to_lowercase());
        !self.protected.iter().any(|protected| {
            let protected = format!("{}/", protected.trim_end_matches('/').to_lowercase());
            // A file in place of one of its folders would push it out too.
            path.starts_with(&protected) || protected.starts_with(&path)
        })
    }
}
