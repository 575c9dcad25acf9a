//! Decides where a path really leads, and whether a role may read or write there.

use std::path::{Path, PathBuf};

use crate::guard::resolve;
use autobots_core::error::{Error, ErrorContext, Result};

/// The paths that one call of a file tool may read and write.
pub struct FileAccess<'a> {
    root: PathBuf,
    writable: bool,
    protected: &'a [PathBuf],
    outputs: Option<&'a Path>,
}

impl<'a> FileAccess<'a> {
    pub fn new(root: &Path, writable: bool, protected: &'a [PathBuf]) -> Result<Self> {
        let opening = format!("open the project at {}", root.display());
        Ok(Self {
            root: root.canonicalize().or_could_not(opening)?,
            writable,
            protected,
            outputs: None,
        })
    }

    pub fn with_outputs(self, outputs: Option<&'a Path>) -> Self {
        Self { outputs, ..self }
    }

    /// The file that `path` leads to, if it is a command's kept output.
    pub fn output(&self, path: &str) -> Option<PathBuf> {
        let real = resolve(&self.root.join(path), &mut 0)?;
        (real.parent()? == self.outputs?).then_some(real)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// How a result names a path.
    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn to_read(&self, path: &str) -> Result<PathBuf> {
        let real = resolve(&self.root.join(path), &mut 0).ok_or_else(|| {
            Error::input(format!("{path} is a loop of symbolic links."))
                .hint("Look at it with `ls -l` in bash.")
        })?;
        if !real.starts_with(&self.root) {
            return Err(Error::input(format!(
                "{path} is outside the project: it leads to {}.",
                real.display()
            ))
            .hint(format!(
                "Use a path inside {}, or one relative to it.",
                self.root.display()
            )));
        }
        Ok(real)
    }

    pub fn to_write(&self, path: &str) -> Result<PathBuf> {
        if !self.writable {
            return Err(
                Error::input("Your role may read the project but not change it.")
                    .hint("Say in your hand-off what should change."),
            );
        }
        let real = self.to_read(path)?;
        let folded = fold(self.relative(&real));
        if folded.iter().any(|name| name == ".git") {
            return Err(Error::input(format!("{path} belongs to git."))
                .hint("Run git commands in bash instead."));
        }
        for protected in self.protected {
            // A protected path may itself be a link, to a file that has another name.
            let named = self.root.join(protected);
            let mut places = resolve(&named, &mut 0).into_iter().chain([named]);
            if places.any(|place| folded.starts_with(fold(self.relative(&place)))) {
                return Err(Error::input(format!(
                    "{path} may not be changed: {} is protected, and Autobots keeps it up to date itself.",
                    protected.display()
                ))
                .hint("Leave it as it is. If the task cannot be done without changing it, call report_blocked."));
            }
        }
        Ok(real)
    }
}

/// On macOS, and in any later checkout there, `PLAN.md` is `plan.md`.
fn fold(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
