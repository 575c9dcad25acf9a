//! The paths that are not the Generator's to change.

use crate::config;
use crate::journal::PlanPlace;
use crate::trail::DOCS;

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
            config::SHARED_FILE.into(),
            config::LOCAL_FILE.into(),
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
