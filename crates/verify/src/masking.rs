//! The Verifier's clones hold the files that no model may read, so what it reports is masked first.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Verifier;
use super::denied_words::DeniedWords;
use autobots_config::PathUse;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::{CommitId, TreeId};

impl Verifier {
    /// `found`, with the words of `commit`'s denied files masked in each command's output and each check's detail.
    pub fn masked<T: Serialize + DeserializeOwned>(
        &self,
        commit: &CommitId,
        found: T,
    ) -> Result<T> {
        const ACTION: &str = "mask the denied files in a result";
        let denied = &self.workspaces.clones.denied;
        if !denied.hides_in_project() {
            return Ok(found);
        }
        let mut fields = serde_json::to_value(found).or_could_not(ACTION)?;
        let mut printed = String::new();
        each_text(&mut fields, &mut |_, text| {
            printed.extend([text.as_str(), "\n"])
        });
        let words = DeniedWords::among(&printed, &self.repo, commit, denied)?;
        each_text(&mut fields, &mut |mask, text| *text = mask(&words, text));
        serde_json::from_value(fields).or_could_not(ACTION)
    }

    /// `tree`, with each denied path as it is in `base`.
    pub async fn without_denied_changes(&self, base: &CommitId, tree: &TreeId) -> Result<TreeId> {
        let before = self.repo.tree_of(base)?;
        let mut paths = self.repo.changed_between(&before, tree)?;
        paths.retain(|path| {
            self.workspaces
                .clones
                .denied
                .denies(PathUse::Changing, path)
        });
        self.trees.graft(tree, &paths, Some(&before)).await
    }

    /// Work that was handed off before a rule was added may change a denied file.
    pub async fn diff_for_model(&self, base: &CommitId, commit: &CommitId) -> Result<String> {
        let tree = self.repo.tree_of(commit)?;
        let shown = match self.without_denied_changes(base, &tree).await? {
            same if same == tree => commit.clone(),
            less => self.trees.commit(&less, base, "The work").await?,
        };
        self.trees.diff(base, &shown).await
    }

    pub fn masked_text(&self, commit: &CommitId, printed: &str) -> Result<String> {
        let denied = &self.workspaces.clones.denied;
        Ok(DeniedWords::among(printed, &self.repo, commit, denied)?.mask(printed))
    }
}

type Mask = fn(&DeniedWords, &str) -> String;

fn each_text(value: &mut Value, visit: &mut dyn FnMut(Mask, &mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => {
            for (key, value) in fields {
                match (key.as_str(), value) {
                    ("output", Value::String(text)) => visit(DeniedWords::mask, text),
                    ("detail", Value::String(text)) => visit(DeniedWords::mask_in_prose, text),
                    (_, value) => each_text(value, visit),
                }
            }
        }
        _ => {}
    }
}
