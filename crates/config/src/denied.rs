//! The paths that deny rules keep the models from reading or changing, whichever file holds the rule.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::path_pattern::{PathAnchors, PathPattern};
use super::{ClaudeFile, Settings};
use autobots_core::error::{Error, Result};
use autobots_core::text::{headline, pattern};

const RULES_STAY: &str = "changes to Claude Code's settings";

/// What a model would do with a path, which decides the deny rules that apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathUse {
    Reading,
    /// What may not be read may not be changed either.
    Changing,
}

/// A rule's tool and pattern, as in `Read(./.env)`. The pattern `*` is the same as none.
pub fn split_rule(text: &str) -> Option<(&str, Option<&str>)> {
    let parts = pattern!(r"(?s)^([\w*.-]+)(?:\((.*\S.*)\))?$").captures(text.trim())?;
    let inner = parts.get(2).map(|inner| inner.as_str().trim());
    Some((parts.get(1)?.as_str(), inner.filter(|inner| *inner != "*")))
}

/// What a rule denies and where, if it is about paths.
pub fn path_rule(text: &str) -> Option<(PathUse, &str)> {
    let (tool, pattern) = split_rule(text)?;
    let denies = match tool.to_lowercase().as_str() {
        "read" | "read_file" | "grep" | "glob" | "ls" | "outline" | "notebookread" => {
            PathUse::Reading
        }
        "edit" | "edit_file" | "write" | "write_file" | "multiedit" | "notebookedit" => {
            PathUse::Changing
        }
        _ => return None,
    };
    Some((denies, pattern?))
}

/// Every deny rule on a path, from Autobots' settings and Claude Code's, ready to be matched.
#[derive(Debug, Clone, Default)]
pub struct DeniedPaths {
    lists: Arc<Vec<RuleList>>,
    /// Claude Code's settings in the project, by where they really are.
    rule_files: Vec<PathBuf>,
    /// The folders outside the project that the user has shown to commands.
    shown: Vec<PathBuf>,
    anchors: PathAnchors,
    /// A rule that cannot be obeyed.
    fault: Option<Error>,
}

/// One file's rules of one kind. As in a `.gitignore`, the last that matches decides.
#[derive(Debug)]
struct RuleList {
    denies: PathUse,
    rules: Vec<PathRule>,
}

#[derive(Debug)]
struct PathRule {
    text: String,
    pattern: PathPattern,
    is_exception: bool,
}

impl DeniedPaths {
    pub fn new(settings: &Settings, anchors: &PathAnchors) -> Self {
        let files = &settings.claude.files;
        let own = [(&settings.permissions.deny, None)].into_iter();
        let mut lists = Vec::new();
        let mut fault = None;
        for (texts, file) in own.chain(files.iter().map(|file| (&file.deny, Some(file)))) {
            for denies in [PathUse::Reading, PathUse::Changing] {
                let mut rules = Vec::new();
                for text in texts {
                    let Some((_, path)) = path_rule(text).filter(|(kind, _)| *kind == denies)
                    else {
                        continue;
                    };
                    match PathRule::parse(text, path, file, anchors) {
                        Ok(rule) if denies == PathUse::Reading && rule.covers_everything() => {
                            let why = "it denies every file of this project";
                            fault = Some(unusable_rule(text, file, why));
                        }
                        Ok(rule) => rules.push(rule),
                        Err(why) => fault = Some(unusable_rule(text, file, &why)),
                    }
                }
                lists.extend((!rules.is_empty()).then_some(RuleList { denies, rules }));
            }
        }
        let places = files.iter().flat_map(|file| {
            let real = file.path.canonicalize();
            real.into_iter().chain([file.path.clone()])
        });
        Self {
            lists: Arc::new(lists),
            rule_files: places.filter_map(|path| anchors.inside(&path)).collect(),
            shown: settings.sandbox.read.clone(),
            anchors: anchors.clone(),
            fault,
        }
    }

    pub fn require_usable(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// The rule that denies this use of a path, which is relative to the project's top folder.
    pub fn rule_against(&self, usage: PathUse, path: impl AsRef<Path>) -> Option<&str> {
        let path = path.as_ref();
        let is_settings = pattern!(r"(?i)(^|/)\.claude/settings(\.local)?\.json$");
        if usage == PathUse::Changing
            && (is_settings.is_match(&path.to_string_lossy())
                || self.rule_files.iter().any(|file| file == path))
        {
            return Some(RULES_STAY);
        }
        let mut steps = path.ancestors().filter(|step| *step != Path::new(""));
        steps.find_map(|step| {
            self.lists_against(usage).find_map(|list| {
                let last = list.rules.iter().rfind(|rule| rule.pattern.matches(step))?;
                (!last.is_exception).then_some(last.text.as_str())
            })
        })
    }

    pub fn denies(&self, usage: PathUse, path: impl AsRef<Path>) -> bool {
        self.rule_against(usage, path).is_some()
    }

    /// Whether a file, by its full path, may not be read.
    pub fn hides_on_host(&self, file: &Path) -> bool {
        match self.anchors.inside(file) {
            Some(path) => self.denies(PathUse::Reading, path),
            None => (self.lists_against(PathUse::Reading))
                .flat_map(|list| &list.rules)
                .any(|rule| rule.pattern.matches_outside(file)),
        }
    }

    /// The rules against this use that can match a file of the project.
    pub fn rules_in_project(&self, usage: PathUse) -> impl Iterator<Item = &str> {
        let rules = self.lists_against(usage).flat_map(|list| &list.rules);
        rules
            .filter(|rule| rule.pattern.reaches_project())
            .map(|rule| rule.text.as_str())
    }

    pub fn hides_in_project(&self) -> bool {
        self.rules_in_project(PathUse::Reading).next().is_some()
    }

    /// The outermost denied paths in a copy of the project, relative to it. No folder with a name in
    /// `unentered` is searched.
    pub fn find(&self, usage: PathUse, root: &Path, unentered: &[&str]) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut folders =
            Vec::from_iter(self.rules_in_project(usage).map(|_| PathBuf::new()).next());
        while let Some(folder) = folders.pop() {
            let entries = std::fs::read_dir(root.join(&folder));
            for entry in entries.into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                if self.denies(usage, &path) {
                    found.push(path);
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !unentered.iter().any(|name| path.ends_with(name))
                {
                    folders.push(path);
                }
            }
        }
        if usage == PathUse::Changing {
            found.extend(self.rule_files.iter().cloned());
        }
        found
    }

    /// What may not be read outside the project, of all that a sandbox could show.
    pub fn hidden_outside(&self) -> Vec<PathBuf> {
        let lists = self.lists_against(PathUse::Reading);
        let rules = lists.flat_map(|list| &list.rules);
        rules
            .flat_map(|rule| rule.pattern.found_outside(&self.shown))
            .collect()
    }

    fn lists_against(&self, usage: PathUse) -> impl Iterator<Item = &RuleList> {
        let lists = self.lists.iter();
        lists.filter(move |list| usage == PathUse::Changing || list.denies == usage)
    }
}

impl PathRule {
    fn parse(
        text: &str,
        path: &str,
        file: Option<&ClaudeFile>,
        anchors: &PathAnchors,
    ) -> Result<Self, String> {
        let exception = path.strip_prefix('!');
        let pattern = match (file, exception) {
            // Autobots' own lists add up, so one file's exception would lift another's rule.
            (None, Some(_)) => return Err("a path cannot start with `!` here".into()),
            (None, None) => PathPattern::own(path, anchors)?,
            (Some(file), Some(path)) => PathPattern::of_claude(
                &format!("./{}", path.trim_start_matches("./")),
                file,
                anchors,
            )?,
            (Some(file), None) => PathPattern::of_claude(path, file, anchors)?,
        };
        Ok(Self {
            text: text.trim().into(),
            pattern,
            is_exception: exception.is_some(),
        })
    }

    fn covers_everything(&self) -> bool {
        !self.is_exception && self.pattern.covers_project
    }
}

pub fn unusable_rule(text: &str, file: Option<&ClaudeFile>, why: &str) -> Error {
    let place = file.map_or("permissions.deny".into(), |file| {
        file.path.display().to_string()
    });
    Error::input(format!(
        "the rule `{}` in {place} cannot be used: {why}",
        headline(text, 200)
    ))
    .hint("Mend it there. Rules look like \"Bash(git push *)\", \"Read(./secrets/**)\" or \"mcp__server__*\".")
}
