//! The path in a permission rule: a pattern in the style of `.gitignore`, and where it starts.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::{ClaudeFile, UserFolders, tidy};

/// The places from which a rule's path can start.
#[derive(Debug, Clone, Default)]
pub struct PathAnchors {
    /// The project's top folder, in each checkout whose settings were read.
    roots: Vec<PathBuf>,
    home: PathBuf,
    /// Holds the team's own worktrees. A rule about this place is not one about the project.
    data: PathBuf,
}

impl PathAnchors {
    pub fn new(checkout: &Path, common_dir: &Path, folders: &UserFolders) -> Self {
        let main = common_dir.parent().filter(|_| common_dir.ends_with(".git"));
        Self {
            roots: [checkout].into_iter().chain(main).map(real).collect(),
            home: folders.home.clone(),
            data: real(&folders.data),
        }
    }

    /// A path of the project, relative to its top folder.
    pub(super) fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut roots = self.roots.iter();
        roots.find_map(|root| Some(path.strip_prefix(root).ok()?.to_owned()))
    }
}

/// The path of one permission rule, compiled for matching.
#[derive(Debug, Clone)]
pub struct PathPattern {
    /// The folders before the first wildcard. It is relative if the pattern is about the project.
    start: PathBuf,
    /// Matches whole paths, `start` included.
    glob: GlobMatcher,
    /// How many levels below `start` it matches at, unless that is any number.
    depth: Option<usize>,
    /// What a path of the project is put behind, to be matched.
    roots: Vec<PathBuf>,
    /// It names the project's top folder, or one above.
    pub(super) covers_project: bool,
}

impl PathPattern {
    /// Reads a pattern of Autobots' own settings, where only a name with no slash matches at any depth.
    pub fn own(text: &str, anchors: &PathAnchors) -> Result<Self, String> {
        let top = Path::new("");
        match text.trim_end_matches('/') {
            name if !name.contains('/') && !["~", "", "."].contains(&name) => {
                Self::new(top, &format!("**/{name}"), anchors)
            }
            _ => Self::anchored(text, top, top, anchors),
        }
    }

    /// Reads a pattern of Claude Code's settings, where `./name` and `name/**` also match at any depth,
    /// and a faulty pattern stands for itself.
    pub(super) fn of_claude(
        text: &str,
        file: &ClaudeFile,
        anchors: &PathAnchors,
    ) -> Result<Self, String> {
        let project = file.project().and_then(|dir| anchors.inside(&real(dir)));
        let here = project.clone().unwrap_or_default();
        let source = project.unwrap_or_else(|| file.path.with_file_name(""));
        let parse = |text: &str| match whole_folder(text.trim_start_matches("./")) {
            name if !text.starts_with(['/', '~'])
                && !name.contains('/')
                && !["", ".", ".."].contains(&name) =>
            {
                Self::new(&here, &format!("**/{name}"), anchors)
            }
            _ => Self::anchored(text, &source, &here, anchors),
        };
        parse(text).or_else(|_| parse(&globset::escape(text)))
    }

    /// `source` is where one leading slash leads, and `here` is where a relative path starts.
    fn anchored(
        text: &str,
        source: &Path,
        here: &Path,
        anchors: &PathAnchors,
    ) -> Result<Self, String> {
        if let Some(rest) = text.strip_prefix("//") {
            Self::new(Path::new("/"), rest, anchors)
        } else if text == "~" || text.starts_with("~/") {
            Self::new(&anchors.home, &text[1..], anchors)
        } else if text.starts_with('/') {
            Self::new(source, text, anchors)
        } else if text == ".." || text.starts_with("../") {
            // It is about what lies around the project, and not about the project itself.
            let root = anchors.roots.first().cloned().unwrap_or_default();
            let around = Self::new(&root.join(here), text, anchors)?;
            Ok(Self {
                roots: Vec::new(),
                covers_project: false,
                ..around
            })
        } else {
            Self::new(here, text, anchors)
        }
    }

    fn new(from: &Path, text: &str, anchors: &PathAnchors) -> Result<Self, String> {
        let parts = whole_folder(text).split('/');
        let parts: Vec<_> = parts.filter(|part| !["", "."].contains(part)).collect();
        let is_plain = |part: &&&str| !part.contains(['*', '?', '[', '{', '\\']);
        let (plain, wild) = parts.split_at(parts.iter().take_while(is_plain).count());
        let mut start = tidy(&from.join(plain.join("/")));
        let mut roots = vec![PathBuf::new()];
        if start.is_absolute() {
            start = real(&start);
            roots.clone_from(&anchors.roots);
            roots.retain(|root| !root.starts_with(&anchors.data));
        }
        let mut whole = PathBuf::from(globset::escape(&start.to_string_lossy()));
        whole.extend(wild);
        let glob = GlobBuilder::new(&whole.to_string_lossy())
            .literal_separator(true)
            .case_insensitive(true)
            .build()
            .map_err(|error| error.kind().to_string())?
            .compile_matcher();
        let covers_project = (roots.iter())
            .flat_map(|root| root.ancestors())
            .any(|folder| glob.is_match(folder));
        Ok(Self {
            glob,
            covers_project,
            depth: (!wild.contains(&"**")).then_some(wild.len()),
            start,
            roots,
        })
    }

    /// Whether it names this very path of the project, or a folder that holds the whole project.
    pub fn matches(&self, path: &Path) -> bool {
        let mut roots = self.roots.iter();
        roots.any(|root| self.glob.is_match(root.join(path))) || self.covers_project
    }

    pub(super) fn matches_outside(&self, path: &Path) -> bool {
        self.start.is_absolute() && path.ancestors().any(|step| self.glob.is_match(step))
    }

    pub(super) fn reaches_project(&self) -> bool {
        self.covers_project
            || self.roots.iter().any(|root| {
                let is_deep_enough = |below: &Path| {
                    self.depth
                        .is_none_or(|depth| depth > below.components().count())
                };
                self.start.starts_with(root)
                    || root.strip_prefix(&self.start).is_ok_and(is_deep_enough)
            })
    }

    /// What it names outside the project. A pattern of any depth is looked for only in `shown`.
    pub(super) fn found_outside(&self, shown: &[PathBuf]) -> Vec<PathBuf> {
        if self.start.is_relative() || self.roots.iter().any(|root| self.start.starts_with(root)) {
            return Vec::new();
        }
        let tops = match self.depth {
            Some(_) => vec![self.start.clone()],
            None => shown.iter().map(|folder| real(folder)).collect(),
        };
        let walks = tops.into_iter().flat_map(|top| {
            let mut walk = ignore::WalkBuilder::new(top);
            walk.standard_filters(false).max_depth(self.depth).build()
        });
        let mut found: Vec<PathBuf> = Vec::new();
        for path in walks.flatten().map(ignore::DirEntry::into_path) {
            let is_covered = found.last().is_some_and(|last| path.starts_with(last));
            if !is_covered && self.matches_outside(&path) {
                found.push(path);
            }
        }
        found
    }
}

/// A folder is matched, and through it all that it holds.
fn whole_folder(text: &str) -> &str {
    let text = text.trim_end_matches('/');
    text.strip_suffix("/**").unwrap_or(text)
}

/// With the links resolved in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(tidy(&known.canonicalize().ok()?.join(rest)))
    });
    resolved.unwrap_or_else(|| path.to_owned())
}
