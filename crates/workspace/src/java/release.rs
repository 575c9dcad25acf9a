//! Which releases of Java a build can run on.

use std::ops::RangeInclusive;

use super::{BUILDS, POM};
use crate::tree::Tree;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::pattern;

/// The long-term releases, the one to prefer first.
const USUAL: [u32; 4] = [21, 17, 25, 11];

/// The range of Java releases that a build can run on.
pub struct JavaReleases(RangeInclusive<u32>);

impl JavaReleases {
    pub fn of(tree: &Tree, packages: &[Package]) -> Self {
        let mut oldest = 8;
        let mut newest = u32::MAX;
        for package in packages
            .iter()
            .filter(|package| package.tool.language() == "Java")
        {
            let dir = package.dir.as_str();
            let text = [POM, BUILDS[0], BUILDS[1]]
                .map(|name| tree.text(dir, name))
                .concat();
            let text = pattern!(r"(?s:<!--.*?-->)|(?m)^\s*//.*").replace_all(&text, "");
            let target = pattern!(
                r#"(?:<(?:java\.version|(?:maven\.compiler\.)?(?:release|source|target))>\s*|Compatibility\s*=\s*(?:JavaVersion\.VERSION_|["'])?|(JavaLanguageVersion\.of\(|jvmToolchain\())(\d\d)\b"#
            );
            for found in target.captures_iter(&text) {
                let release = found[2].parse().unwrap_or(oldest);
                oldest = oldest.max(release);
                // Gradle takes no other release for a toolchain. It cannot itself run on one before 17.
                if found.get(1).is_some() && release >= 17 {
                    newest = newest.min(release);
                }
            }
            let pinned = tree.text(dir, ".java-version") + "\n" + &tree.text(dir, ".tool-versions");
            if let Some(found) =
                pattern!(r"(?m)\A[a-z-]*(\d\d)\b|^java\s+[a-z-]*(\d\d)\b").captures(&pinned)
            {
                let release = found
                    .get(1)
                    .or(found.get(2))
                    .and_then(|it| it.as_str().parse().ok());
                oldest = oldest.max(release.unwrap_or(oldest));
                newest = newest.min(release.unwrap_or(newest));
            }
            if package.tool == PackageTool::Gradle && !package.member {
                let (from, to) =
                    for_gradle(&tree.text(dir, "gradle/wrapper/gradle-wrapper.properties"));
                (oldest, newest) = (oldest.max(from), newest.min(to));
            }
        }
        Self(oldest..=newest.max(oldest))
    }

    /// `said` is what `javac -version` prints. A runtime alone has no `javac`.
    pub fn allow(&self, said: &str) -> bool {
        let found = pattern!(r"(?m)^javac (?:1\.)?(\d+)").captures(said);
        let release = found.and_then(|found| found[1].parse().ok());
        release.is_some_and(|release| self.0.contains(&release))
    }

    pub fn best(&self) -> u32 {
        let usual = USUAL.into_iter().find(|release| self.0.contains(release));
        usual.unwrap_or(*self.0.start())
    }
}

/// The oldest and the newest Java that the wrapper's Gradle runs on, as far as long-term releases go.
fn for_gradle(properties: &str) -> (u32, u32) {
    let found = pattern!(r"(?m)^distributionUrl.*gradle-(\d+)\.(\d+)").captures(properties);
    let version = found
        .and_then(|found| Some((found[1].parse::<u32>().ok()?, found[2].parse::<u32>().ok()?)));
    match version {
        Some(version) if version < (7, 3) => (8, 11),
        Some(version) if version < (8, 5) => (8, 17),
        Some(version) if version < (9, 0) => (8, 21),
        Some(version) if version < (9, 1) => (17, 21),
        _ => (17, 25),
    }
}
