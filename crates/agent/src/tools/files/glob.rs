//! The `glob` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::territory::FileAccess;
use super::{PAGE, walk};
use autobots_core::error::Result;

const MAX_HITS: usize = 100;

/// List the files that match, such as `src/**/*.ts`, or `*.py` at any depth.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pub pattern: String,
}

impl Glob {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let matcher = walk::matcher(territory, &self.pattern)?;
        let mut page = String::new();
        let mut shown = 0;
        let mut total = 0;
        for entry in walk::files(territory, territory.root()) {
            let path = territory.relative(entry.path());
            if matcher.is_match(path) {
                total += 1;
                if shown < MAX_HITS && page.len() < PAGE {
                    page += &format!("{}\n", path.display());
                    shown += 1;
                }
            }
        }
        if total == 0 {
            page = format!("No file matches {}. {}", self.pattern, walk::IGNORED);
        } else if shown < total {
            page += &format!(
                "[The first {shown} of {total} files. Narrow the pattern to see the rest.]\n"
            );
        }
        Ok(page)
    }
}
