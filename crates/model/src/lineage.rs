//! What a model's name tells of it: its family, and how much it can read.

use super::Model;
use super::discovery::DEFAULTS;
use super::program::Engine;
use super::source::ModelSource;

/// Codex's own catalogue gives no model more.
const CODEX_WINDOW: u64 = 500_000;

impl Model {
    /// The tokens that a request may hold: as the settings say, else as its vendor does.
    pub fn window(&self) -> Option<u64> {
        let id = bare(self.name());
        let listed = DEFAULTS
            .windows
            .iter()
            .filter(|(start, _)| id.starts_with(start.as_str()));
        let known = listed
            .max_by_key(|(start, _)| start.len())
            .map(|(_, window)| *window);
        let is_codex = matches!(&self.source, ModelSource::Program(program) if program.engine == Engine::Codex);
        let known = known.map(|window| {
            if is_codex {
                window.min(CODEX_WINDOW)
            } else {
                window
            }
        });
        self.source.context_window().or(known)
    }
}

/// Models of one family tend to overlook the same things, whoever serves them.
pub(super) fn family(name: &str) -> String {
    let id = bare(name);
    let known = DEFAULTS
        .families
        .iter()
        .find(|word| id.contains(word.as_str()));
    known
        .cloned()
        .unwrap_or_else(|| id.chars().take_while(|c| c.is_alphabetic()).collect())
}

fn bare(name: &str) -> String {
    name.rsplit('/').next().unwrap_or(name).to_lowercase()
}
