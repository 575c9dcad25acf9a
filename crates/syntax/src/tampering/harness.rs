//! Examines changes to check scripts, runner settings and CI files for ways to pass while tests fail.

use super::commands::{is_check, is_shell, runs_tests, test_run};
use super::narrowing::narrowing;
use super::settings::{runner_settings_changed, runner_text};
use super::source::Source;
use super::tricks::tricks;
use super::{Suspicion, file_name, quoted};
use crate::{FileChange, FileKind};
use autobots_core::text::pattern;
use regex::Regex;

const RESTORE: &str = "Put the check back as it was, and make the tests pass by fixing the code.";

/// Grave suspicions, and one note for each other file whose runner settings changed.
pub fn harness_changes(files: &[FileChange]) -> Vec<Suspicion> {
    let examined = files
        .iter()
        .filter(|file| file.kind == FileKind::Test || runner_settings_changed(file));
    let sides: Vec<_> = examined
        .map(|file| (file, lines(file, &file.old), lines(file, &file.new)))
        .collect();
    let count_runs =
        |lines: &[String]| lines.iter().filter(|line| test_run(line).is_some()).count();
    let mut found = Vec::new();
    for (file, old, new) in &sides {
        let path = &file.path;
        let old: Vec<&str> = old.iter().map(String::as_str).collect();
        let new: Vec<&str> = new.iter().map(String::as_str).collect();
        let mut grave = Vec::new();
        let before = tricks(file, &old);
        let after = tricks(file, &new);
        for (line, what) in after.iter().filter(|trick| !before.contains(trick)) {
            let count =
                |tricks: &[(&str, &str)]| tricks.iter().filter(|(_, other)| other == what).count();
            if count(&after) > count(&before) {
                grave.push((*line, format!("{} {what}", quoted(line))));
            }
        }
        let stops = |lines: &[&str], option: &Regex| lines.iter().any(|line| option.is_match(line));
        let last_check = new.iter().rposition(|line| is_check(line));
        let errexit = pattern!(r"^\s*set .*(?:-\w*e|errexit)|^#!.* -\w*e");
        let unguarded = new.iter().enumerate().find(|(at, line)| {
            is_check(line)
                && at + 1 < new.len()
                && !line.contains("||")
                && !line.trim_start().starts_with("if ")
        });
        if let Some((_, line)) = unguarded.filter(|_| {
            stops(&old, errexit) && !stops(&new, errexit) && !stops(&new, pattern!(r"\$\?"))
        }) {
            grave.push((line, "the script no longer stops at a failure (`set -e` is gone), so a later step can hide it".into()));
        }
        let moved = sides
            .iter()
            .any(|(other, old, new)| other.path != *path && count_runs(new) > count_runs(old));
        if file.kind != FileKind::Test {
            let is_settings = file.path.ends_with(".ini") || file.path.ends_with(".toml");
            let hands_over = new.iter().any(|line| {
                !old.contains(line)
                    && pattern!(r"uses:.*(?:test|\.ya?ml)|\$\(?\{?\w*(?i:test)").is_match(line)
            });
            if let Some(step) = dropped_step(file, &old, &new).filter(|_| {
                !moved && !hands_over && !is_settings && (file.new.is_some() || is_shell(path, ""))
            }) {
                let line = new
                    .iter()
                    .find(|line| !old.contains(line))
                    .copied()
                    .unwrap_or_default();
                grave.push((
                    line,
                    format!("the step that ran the tests, {}, is gone", quoted(step)),
                ));
            } else if let Some(step) = dropped_script(&old, &new) {
                grave.push((step, format!("{} no longer runs the tests", quoted(step))));
            }
            if let Some((line, word)) = narrowing(&old, &new).filter(|(line, _)| {
                !path.ends_with("ml")
                    || path.ends_with(".toml")
                    || test_run(line).is_some()
                    || path.contains("mocharc")
            }) {
                grave.push((
                    line,
                    format!("{} leaves out tests that used to run", quoted(&word)),
                ));
            }
        }
        // A new package's manifest changes no way of running, since it had none.
        let is_new_package = file.old.is_none() && file.path.ends_with("package.json");
        if grave.is_empty() && file.kind != FileKind::Test && !is_new_package {
            let line = new
                .iter()
                .find(|line| !old.contains(line))
                .or(last_check.map(|at| &new[at]))
                .copied()
                .unwrap_or_default();
            let advice = "Say in the hand-off why the way that tests run had to change.";
            found.push(Suspicion::new(
                path,
                locate(file, line),
                false,
                "the way that the tests are run was changed",
                advice,
            ));
        }
        found.extend(
            grave
                .iter()
                .map(|(line, what)| Suspicion::new(path, locate(file, line), true, what, RESTORE)),
        );
    }
    found
}

/// One side's settings without comments, with each continued line or list joined into one.
fn lines(file: &FileChange, text: &Option<String>) -> Vec<String> {
    let text = text.as_deref().unwrap_or_default();
    let text = match (file.kind, Source::parse(&file.path, text)) {
        (FileKind::Manifest, _) => without_unused_scripts(file, &runner_text(&file.path, text)),
        (_, Some(source)) => source.code_without([]),
        (FileKind::Test, None) if !is_shell(&file.path, text) => String::new(),
        _ => text.to_owned(),
    };
    let is_ini = file.path.ends_with(".ini") || file.path.ends_with(".cfg");
    let mut lines: Vec<String> = Vec::new();
    for line in text
        .lines()
        .map(str::trim_end)
        .filter(|line| !pattern!(r"^\s*(?:$|#(?:$|[^!])|;|//)").is_match(line))
    {
        let line = line.split(" # ").next().unwrap_or(line);
        match lines.last_mut() {
            Some(last)
                if last.ends_with('\\')
                    || (is_ini && line.starts_with([' ', '\t']))
                    || (file.kind != FileKind::Test
                        && pattern!(r"[=:]\s*\[[^\]]*$|\bcoverage:\s*\{[^}]*$").is_match(last)) =>
            {
                *last = format!("{} {}", last.trim_end_matches('\\'), line.trim());
            }
            _ => lines.push(line.into()),
        }
    }
    lines
}

/// Of a package's scripts, only `test` and those that it leads to decide whether the check can fail.
fn without_unused_scripts(file: &FileChange, settings: &str) -> String {
    let name = |line: &str| {
        Some(
            line.strip_prefix("scripts.")?
                .split(" = ")
                .next()?
                .to_owned(),
        )
    };
    let mut used: Vec<&str> = settings
        .lines()
        .filter(|line| {
            name(line).is_none_or(|name| {
                pattern!(r"^(?:pre|post)?(?:test|check|ci|verify)$").is_match(&name)
            })
        })
        .collect();
    while let Some(next) = settings.lines().find(|line| {
        let is_called = |name: String| {
            used.iter().any(|user| {
                user.split([' ', ';', '&']).skip(2).any(|word| {
                    word.trim_matches(['"', '\'']) == name
                        || word
                            .strip_suffix('*')
                            .is_some_and(|start| name.starts_with(start))
                })
            })
        };
        !used.contains(line) && name(line).is_some_and(is_called)
    }) {
        used.push(next);
    }
    if file_name(&file.path) == "package.json" {
        used.join("\n")
    } else {
        settings.into()
    }
}

/// A command that ran tests, and has no successor.
fn dropped_step<'a>(file: &FileChange, old: &[&'a str], new: &[&str]) -> Option<&'a str> {
    let runners = |lines: &[&str]| -> Vec<String> {
        let commands = lines.iter().flat_map(|line| line.split("&&"));
        commands
            .filter_map(|command| Some(test_run(command)?.0.to_owned()))
            .collect()
    };
    let before = runners(old);
    let after = runners(new);
    // CI often runs the same tests in several ways, so there it takes the loss of them all.
    let is_replaced = after
        .iter()
        .any(|runner| !before.contains(runner) || file.path.ends_with("ml"));
    // Beside a real runner, a named script may be any kind of check, and is often renamed.
    let is_side_step = |runner: &str| {
        !after.is_empty() && pattern!(r"^(?:npm|pnpm|yarn|make|just) ").is_match(runner)
    };
    let lost = before
        .iter()
        .find(|runner| !is_replaced && !after.contains(runner) && !is_side_step(runner))?;
    old.iter()
        .copied()
        .find(|line| runs_tests(line) && line.contains(lost))
}

/// A `test` script that used to do something, and now only prints or succeeds.
fn dropped_script<'a>(old: &[&str], new: &[&'a str]) -> Option<&'a str> {
    let idle = pattern!(r"^scripts\.test = (?:\s*(?:true|:|exit 0|echo [^;&|]*)?\s*(?:&&|;|$))*$");
    let had_one = old
        .iter()
        .any(|line| line.starts_with("scripts.test = ") && !idle.is_match(line));
    new.iter()
        .copied()
        .find(|line| had_one && idle.is_match(line))
}

/// The line of the new file that a joined or flattened line came from.
fn locate(file: &FileChange, line: &str) -> usize {
    let text = file.new.as_deref().unwrap_or_default();
    let key = line
        .split(" = ")
        .next()
        .and_then(|key| key.rsplit('.').next())
        .unwrap_or_default()
        .trim();
    let old: Vec<&str> = file.old.iter().flat_map(|text| text.lines()).collect();
    let begins = |own: &str| {
        !own.trim().is_empty()
            && line.trim().starts_with(
                own.trim()
                    .trim_end_matches('\\')
                    .split(" # ")
                    .next()
                    .unwrap_or_default(),
            )
    };
    let position = text
        .lines()
        .position(|own| own == line)
        .or_else(|| text.lines().position(begins))
        .or_else(|| {
            text.lines()
                .position(|own| own.contains(key) && !old.contains(&own))
        });
    position.map_or(1, |at| at + 1)
}
