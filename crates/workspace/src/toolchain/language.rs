//! Chooses the version of a language: one that the user has, or else one from conda-forge.

use std::path::{Path, PathBuf};

use nodejs_semver::{Range, Version};

use super::wanted::{Wanted, last_of};
use super::{failure, version_in};
use crate::environment::Env;
use crate::setup_context::SetupContext;
use crate::setup_error::SetupError;
use autobots_core::text::listed;

/// A program that comes from conda-forge in whichever version a project asks for.
pub struct Language {
    /// Each must be on PATH for the language to count as installed.
    pub programs: &'static [&'static str],
    package: &'static str,
    /// Installed with it.
    companions: &'static [&'static str],
    /// Makes the first program print its version.
    flag: &'static str,
    /// The folders in which version managers keep their copies, as the shell's patterns.
    copies: &'static str,
    /// Lower for a better choice among the versions that would do. Ties go to the newest.
    rank: fn(&Version) -> u64,
    /// Whether a new minor version is a new release line, as Python's is.
    has_minor_lines: bool,
}

pub const NODE: Language = Language {
    programs: &["node", "npm"],
    package: "nodejs",
    companions: &[],
    flag: "--version",
    copies: r#""$NVM_DIR"/versions/node/*/bin "$FNM_DIR"/node-versions/*/installation/bin "$VOLTA_HOME"/tools/image/node/*/bin "$ASDF_DATA_DIR"/installs/nodejs/*/bin "$MISE_DATA_DIR"/installs/node/*/bin"#,
    // Even versions have long-term support.
    rank: |version| version.major() % 2 * 100 + version.major().abs_diff(24),
    has_minor_lines: false,
};

pub const PYTHON: Language = Language {
    programs: &["python3"],
    package: "python",
    companions: &[],
    flag: "--version",
    copies: r#""$PYENV_ROOT"/versions/[0-9]*/bin "$UV_PYTHON_INSTALL_DIR"/cpython-*/bin "$ASDF_DATA_DIR"/installs/python/*/bin "$MISE_DATA_DIR"/installs/python/*/bin"#,
    // The newest Python has no wheels for what an older lockfile names.
    rank: |version| version.major().abs_diff(3) * 100 + version.minor().abs_diff(12),
    has_minor_lines: true,
};

pub const GO: Language = Language {
    programs: &["go"],
    package: "go",
    // The other build brings a C compiler of its own.
    companions: &["go-nocgo"],
    flag: "version",
    copies: r#""$ASDF_DATA_DIR"/installs/golang/*/go/bin "$MISE_DATA_DIR"/installs/go/*/bin"#,
    rank: |_| 0,
    has_minor_lines: true,
};

pub const UV: Language = Language {
    programs: &["uv"],
    package: "uv",
    companions: &[],
    flag: "--version",
    copies: r#""$MISE_DATA_DIR"/installs/uv/*/bin"#,
    rank: |_| 0,
    has_minor_lines: true,
};

/// A version that differs from the one that the user's PATH and the project's files would give.
#[derive(Debug, Clone)]
pub struct Choice {
    pub version: Version,
    /// The folder of this version's programs. With `None`, it is the version on PATH.
    pub folder: Option<PathBuf>,
}

impl Language {
    /// The versions to look for, best first: those that suit both the project and its dependencies, then those that
    /// suit the project. Conda-forge lacks some releases, so a pinned version is followed by a later one of the
    /// same line, and then by any of that line.
    fn targets(&self, wanted: &Wanted) -> Vec<Vec<Range>> {
        let required: Vec<_> = wanted.range.iter().cloned().collect();
        let asked_for = [&required[..], &wanted.wanted_versions].concat();
        let is_possible = (0..40).any(|major| meets(&asked_for, &last_of(major)));
        let mut targets = Vec::from_iter(
            (is_possible && !wanted.wanted_versions.is_empty()).then_some(asked_for),
        );
        targets.push(required);
        if let Some(version) = wanted.exact() {
            let line = if self.has_minor_lines {
                format!("{}.{}", version.major(), version.minor())
            } else {
                version.major().to_string()
            };
            let near = [format!("{line} >{version}"), line];
            targets.extend(
                near.iter()
                    .filter_map(|range| Some(vec![Range::parse(range).ok()?])),
            );
        }
        targets
    }

    /// The versions that meet `target`, best first.
    fn best(&self, mut versions: Vec<Version>, target: &[Range]) -> Vec<Version> {
        versions.retain(|version| meets(target, version));
        versions.sort_by(|a, b| (self.rank)(a).cmp(&(self.rank)(b)).then(b.cmp(a)));
        versions.dedup();
        versions
    }

    /// A script that prints the version of each copy in these folders, and then the folder.
    fn lister(&self, folders: &str) -> String {
        let program = self.programs[0];
        let flag = self.flag;
        format!(
            "for bin in {folders}; do\n  \
             if said=$(\"${{bin:+$bin/}}{program}\" {flag} 2>/dev/null); then printf '%s\\t%s\\n' \"$said\" \"$bin\"; fi\ndone"
        )
    }
}

fn meets(target: &[Range], version: &Version) -> bool {
    target.iter().all(|range| range.satisfies(version))
}

impl SetupContext {
    /// Gives nothing if the one on PATH is what the project asks for.
    pub(crate) async fn choose(
        &self,
        language: &Language,
        wanted: &Wanted,
        tools: &Env,
    ) -> Result<Option<Choice>, SetupError> {
        let is_on_path = language.programs.iter().all(|name| self.is_on_path(name));
        if is_on_path && wanted.range.is_none() && wanted.wanted_versions.is_empty() {
            return Ok(None);
        }
        let on_path = if is_on_path {
            self.copies(&language.lister("''"), tools).await?.pop()
        } else {
            None
        };
        let on_path = on_path.map(|(version, _)| version);
        let mut reason = "conda-forge has no such version.".to_owned();
        for target in language.targets(wanted) {
            if let Some(version) = on_path.clone().filter(|it| meets(&target, it)) {
                let folder = None;
                return Ok((!wanted.allows(&version)).then_some(Choice { version, folder }));
            }
            let copies = language.lister(language.copies);
            let mut copies = self.copies(&copies, tools).await?;
            let versions = copies.iter().map(|(version, _)| version.clone()).collect();
            if let Some(version) = language.best(versions, &target).into_iter().next() {
                copies.retain(|(each, _)| *each == version);
                let folder = copies.pop().map(|(_, folder)| folder);
                return Ok(Some(Choice { version, folder }));
            }
            match self.fetch_language(language, &target).await {
                Ok(None) => {}
                Ok(choice) => return Ok(choice),
                Err(error) => reason = error.message,
            }
        }
        let program = language.programs[0];
        let what = match &wanted.range {
            Some(range) => format!("{program} {range} (asked for in {})", listed(&wanted.files)),
            None => program.to_owned(),
        };
        Err(failure(&what, &reason))
    }

    async fn copies(
        &self,
        lister: &str,
        tools: &Env,
    ) -> Result<Vec<(Version, PathBuf)>, SetupError> {
        let listed = self.ask(lister, tools).await?;
        let copies = listed.lines().filter_map(|line| {
            let (said, folder) = line.split_once('\t')?;
            Some((version_in(said)?, Path::new(folder).to_owned()))
        });
        Ok(copies.collect())
    }

    async fn fetch_language(
        &self,
        language: &Language,
        target: &[Range],
    ) -> autobots_core::error::Result<Option<Choice>> {
        let mut versions = language.best(self.conda.kept(language.package), target);
        if versions.is_empty() {
            let offered = self.conda.offered(language.package);
            let what = format!("look up the versions of {}", language.package);
            versions = language.best(self.unless_failed(&what, offered).await?, target);
        }
        let mut outcome = Ok(None);
        // The newest may need a newer system than this one.
        for version in versions.into_iter().take(3) {
            let spec = format!("{}=={version}", language.package);
            let specs = [&[spec.as_str()], language.companions].concat();
            match self.install_conda(&specs).await {
                Ok(folder) => {
                    let folder = Some(folder);
                    return Ok(Some(Choice { version, folder }));
                }
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }
}
