//! Keeps the mark that a role reads in place of a secret from being written over that secret.

use crate::tools::Toolbox;
use autobots_core::handoff::object_from;
use autobots_core::text::Redactor;
use autobots_host::bounded;
use autobots_host::bounded::MB;
use autobots_model::ToolCall;

/// An `Err` is what the model is told.
pub fn keep_intact(toolbox: &Toolbox<'_>, call: &ToolCall) -> Result<(), String> {
    let would_lose_one = || {
        let arguments = object_from(&call.arguments).ok()?;
        let marked = ["content", "old"]
            .iter()
            .filter_map(|key| arguments.get(*key)?.as_str());
        let marks: usize = marked
            .map(|text| text.matches(Redactor::MARK).count())
            .sum();
        let path = arguments.get("path")?.as_str().filter(|_| marks > 0)?;
        let root = &toolbox.workspace.clone.dir;
        let file = root
            .join(path)
            .canonicalize()
            .ok()
            .filter(|it| it.starts_with(root))?;
        let old = bounded::read(&file, 16 * MB).ok()?;
        let old = String::from_utf8_lossy(&old);
        Some(toolbox.agent.journal.redactor().hide_known(&old) != old)
    };
    if matches!(call.name.as_str(), "write_file" | "edit_file") && would_lose_one() == Some(true) {
        return Err(format!(
            "Not written: this file holds a secret, which you see as {}, and the file does not. \
             Change the text around it with edit_file, or the whole line with `sed`.",
            Redactor::MARK
        ));
    }
    Ok(())
}
