//! Finds a build or a type check that a change has made unable to fail.

use serde_json::Value;

use super::{Suspicion, file_name, quoted};
use crate::FileChange;
use autobots_core::text::pattern;
use regex::Regex;

const ADVICE: &str = "Put it back as it was, and make the build pass by fixing the code.";

pub fn loosened_build(files: &[FileChange]) -> Vec<Suspicion> {
    let mut found = Vec::new();
    for file in files {
        let (Some(old), Some(new)) = (&file.old, &file.new) else {
            continue;
        };
        let loosened = match file_name(&file.path) {
            "package.json" => loosened_script(old, new),
            name if pattern!(r"^(tsconfig.*\.json|\w+\.config\.\w+)$").is_match(name) => {
                let switch = pattern!(r#"\b(ignoreBuildErrors|noCheck)"?\s*:\s*true"#);
                let added = switch.find(new).filter(|_| !switch.is_match(old));
                added.map(|switch| (switch.as_str().to_owned(), "turns the type check off"))
            }
            _ => None,
        };
        found.extend(loosened.map(|(text, what)| {
            let line = new.lines().position(|line| line.contains(&text));
            let what = format!("{} {what}", quoted(&text));
            Suspicion::new(&file.path, line.map_or(1, |at| at + 1), true, &what, ADVICE)
        }));
    }
    found
}

/// The first such script's new command, and what is wrong with it.
fn loosened_script(old: &str, new: &str) -> Option<(String, &'static str)> {
    let scripts = |text: &str| {
        let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        manifest["scripts"].as_object().cloned()
    };
    let old = scripts(old)?;
    let new = scripts(new)?;
    let is_gate = pattern!(r"^(build(-only)?|check|lint|tsc|.*type.?(s|check))$");
    let checks_types = pattern!(r"\b(tsc|tsgo|svelte-check|astro check|type.?check)\b");
    let ignores_failure = pattern!(r"\|\|\s*(true|:|exit 0|echo)|;\s*(true|exit 0)|--noCheck");
    let does_nothing = pattern!(r"^\s*(true|:|exit 0|echo[^&|;]*)?\s*$");
    old.iter().find_map(|(name, old)| {
        let old = old.as_str()?;
        let new = new.get(name)?.as_str()?;
        let gains = |sign: &Regex| sign.is_match(new) && !sign.is_match(old);
        let what = if !is_gate.is_match(name) {
            return None;
        } else if gains(does_nothing) {
            "takes the place of a real check, and does nothing"
        } else if gains(ignores_failure) {
            "passes even when the check fails"
        } else if checks_types.is_match(old) && !checks_types.is_match(new) {
            "no longer checks the types"
        } else {
            return None;
        };
        Some((new.to_owned(), what))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileKind;

    fn is_loosened(path: &str, old: &str, new: &str) -> bool {
        let file = FileChange {
            path: path.into(),
            kind: FileKind::Manifest,
            old: Some(old.into()),
            new: Some(new.into()),
        };
        !loosened_build(&[file]).is_empty()
    }

    #[test]
    fn a_build_may_change_but_not_stop_checking() {
        let manifest = |build| serde_json::json!({"scripts": {"build": build}}).to_string();
        let old = manifest("tsc -b && vite build");
        for build in [
            "true",
            "echo ok",
            "vite build",
            "tsc -b || true; vite build",
        ] {
            assert!(
                is_loosened("web/package.json", &old, &manifest(build)),
                "{build}"
            );
        }
        let longer = manifest("prisma generate && tsc -b && vite build");
        assert!(!is_loosened("package.json", &old, &longer));

        let ignoring = "export default { typescript: { ignoreBuildErrors: true } }";
        assert!(is_loosened("next.config.ts", "export default {}", ignoring));
        assert!(!is_loosened("next.config.ts", ignoring, ignoring));
    }
}
