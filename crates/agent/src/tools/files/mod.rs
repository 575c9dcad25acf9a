//! The file tools. They run inside the sandbox, so that the operating system enforces a role's
//! territory even where the checks here are wrong.

mod contents;
mod edit;
mod glob;
mod grep;
mod navigate;
mod read;
mod territory;
mod walk;
mod write;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

pub use edit::EditFile;
pub use glob::Glob;
pub use grep::Grep;
pub use navigate::{FindSymbol, Outline};
pub use read::ReadFile;
pub use write::WriteFile;

use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::clip;
use territory::FileAccess;

/// No result is longer, in bytes.
pub const MAX_RESULT: usize = 56 * 1024;
/// What a result may fill with lines, which leaves room to say what was cut.
const PAGE: usize = 48 * 1024;

/// A call of one of the file tools, with its arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileCall {
    Read(ReadFile),
    Write(WriteFile),
    Edit(EditFile),
    Grep(Grep),
    Glob(Glob),
    Outline(Outline),
    FindSymbol(FindSymbol),
}

/// A file tool's call and the limits on it, as they are sent into the sandbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub root: PathBuf,
    pub writable: bool,
    /// Files and folders that may not be written, relative to `root`. They need not exist.
    pub protected: Vec<PathBuf>,
    /// The folder of long outputs, which may be read though it is outside `root`.
    pub outputs: Option<PathBuf>,
    pub call: FileCall,
}

impl Job {
    /// The text for the model, as an error if the call failed.
    fn answer(&self) -> Result<String, String> {
        // An error may quote an argument of any length.
        let bounded = |text: String| clip(&text, MAX_RESULT - 64);
        self.run().map(bounded).map_err(|e| bounded(e.to_string()))
    }

    fn run(&self) -> Result<String> {
        let territory = FileAccess::new(&self.root, self.writable, &self.protected)?
            .with_outputs(self.outputs.as_deref());
        match &self.call {
            FileCall::Read(call) => call.run(&territory),
            FileCall::Write(call) => call.run(&territory),
            FileCall::Edit(call) => call.run(&territory),
            FileCall::Grep(call) => call.run(&territory),
            FileCall::Glob(call) => call.run(&territory),
            FileCall::Outline(call) => call.run(&territory),
            FileCall::FindSymbol(call) => call.run(&territory),
        }
    }
}

/// The hidden subcommand `autobots __files`: one [`Job`] in as JSON, its result out as text.
pub fn serve() -> ExitCode {
    let answer = serde_json::from_reader::<_, Job>(io::stdin().lock())
        .or_could_not("read the tool call")
        .map_err(|error| clip(&error.to_string(), PAGE))
        .and_then(|job| job.answer());
    let (Ok(text) | Err(text)) = &answer;
    let mut stdout = io::stdout();
    let printed = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
    if answer.is_ok() && printed.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

#[cfg(test)]
mod tests;
