//! Examines changes to check scripts, runner settings and CI files for ways to pass while tests fail.

use super::commands::{is_assertion, is_shell, test_run};
use super::narrowing::narrowing;
use super::settings::{runner_settings_changed, runner_text};
use super::source::Source;
use super::{Suspicion, file_name, quoted};
use crate::syntax::{FileChange, Kind};

const SWALLOWS: &str = "lets the check pass even when a test fails";
const RESTORE: &str = "Put the check back as it was, and make the tests pass by fixing the code.";

/// Grave suspicions, and one note for each other file whose runner settings changed.
pub fn harness_changes(files: &[FileChange]) -> Vec<Suspicion> {
    let examined = files
        .iter()
        .filter(|file| file.kind == Kind::Test || runner_settings_changed(file));
    let sides: Vec<_> = examined
        .map(|file| (file, lines(file, &file.old), lines(file, &file.new)))
        .collect();
    let count_runs =
        |lines: &[String]| lines.iter().filter(|line| test_run(line).is_some()).count();
    let mut found = Vec::new();
    for (file, old, new) in &sides {
        let path = &file.path;
        let (old, new): (Vec<&str>, Vec<&str>) = (
            old.iter().map(String::as_str).collect(),
            new.iter().map(String::as_str).collect(),
        );
        let mut grave = Vec::new();
        let (before, after) = (tricks(file, &old), tricks(file, &new));
        for (line, what) in after.iter().filter(|trick| !before.contains(trick)) {
            let count =
                |tricks: &[(&str, &str)]| tricks.iter().filter(|(_, other)| other == what).count();
            if count(&after) > count(&before) {
                grave.push((*line, format!("{} {what}", quoted(line))));
            }
        }
        let stops =
            |lines: &[&str], option: &regex::Regex| lines.iter().any(|line| option.is_match(line));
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
        let (was_run, is_run) = (
            old.iter().find(|line| runs_tests(line)),
            new.iter().any(|line| runs_tests(line)),
        );
        let moved = sides
            .iter()
            .any(|(other, old, new)| other.path != *path && count_runs(new) > count_runs(old));
        if file.kind != Kind::Test {
            let is_settings = file.path.ends_with(".ini") || file.path.ends_with(".toml");
            let hands_over = new.iter().any(|line| {
                !old.contains(line)
                    && pattern!(r"uses:.*(?:test|\.ya?ml)|\$\(?\{?\w*(?i:test)").is_match(line)
            });
            if let Some(step) = was_run.filter(|_| {
                !is_run
                    && !moved
                    && !hands_over
                    && !is_settings
                    && (file.new.is_some() || !path.ends_with("ml"))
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
        if grave.is_empty() && file.kind != Kind::Test {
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
        (Kind::Manifest, _) => without_unused_scripts(file, &runner_text(&file.path, text)),
        (_, Some(source)) => source.code_without([]),
        (Kind::Test, None) if !is_shell(&file.path, text) => String::new(),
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
                    || (file.kind != Kind::Test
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

fn runs_tests(line: &str) -> bool {
    test_run(line).is_some()
}

fn is_check(line: &str) -> bool {
    runs_tests(line) || is_assertion(line)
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

/// The lines that keep a failure from counting, each with what it does.
fn tricks<'a>(file: &FileChange, lines: &[&'a str]) -> Vec<(&'a str, &'static str)> {
    let any = |pattern: &regex::Regex| lines.iter().any(|line| pattern.is_match(line));
    let is_program = Source::parse(&file.path, "").is_some();
    let is_script = !is_program
        && !file.path.ends_with("ml")
        && !pattern!(r"(?i)makefile|\.mk$|\.json$").is_match(&file.path);
    let passes_status_on = any(pattern!(r"\$\?|PIPESTATUS|exit [1-9$\x22]"));
    let stops_at_failure = any(pattern!(r"^\s*set .*(?:-\w*e|errexit)|^#!.* -\w*e"));
    let trick = |at: usize, line: &'a str| {
        let (earlier, later) = (&lines[..at], &lines[at + 1..]);
        let after_run = test_run(line)
            .map(|(_, words)| words)
            .filter(|_| !is_program);
        let is_after_run =
            |pattern: &regex::Regex| after_run.is_some_and(|words| pattern.is_match(words));
        let swallows = is_after_run(pattern!(r"\|\|\s*(?:true|:|exit 0|echo [^;&|]*)\s*(?:$|[;)&\x22'])|;\s*(?:true|exit 0|echo [^;&|$]*)\s*$|[^&]&\s*$"))
            || (is_after_run(pattern!(r"[^|]\|\s*(?:tee|cat|tail|head)\b")) && !any(pattern!(r"pipefail|PIPESTATUS|shell: bash")))
            || (after_run.is_some() && pattern!(r"^\t@?-|\b(?:true|exit 0)\s*\|\||= exit 0\s*[;&]|commands\s*=\s*- ").is_match(line))
            || (is_script && line.trim() == "set +e" && !passes_status_on && later.iter().any(|line| is_check(line)))
            || (is_script && line == "exit 0" && (later.iter().any(|line| is_check(line)) || (!stops_at_failure && !passes_status_on && earlier.iter().any(|line| is_check(line)))))
            || (is_script && after_run.is_some_and(|words| !words.contains("||") && !words.ends_with("&&")) && !line.starts_with([' ', '\t']) && !line.starts_with("if ") && !line.starts_with("exec ") && !stops_at_failure && !passes_status_on && later.last().is_some_and(|last| last.starts_with("echo ") || *last == "true"))
            || pattern!(r#"^\.IGNORE:|^MAKEFLAGS.*(?:-i\b|--ignore-errors)|trap ['"]exit 0['"]|^\s*ignore_outcome\s*=\s*[tT]rue|^\s*runner\s*=.*\b(?:true|echo)\b|dangerouslyIgnoreUnhandledErrors\W+true"#).is_match(line)
            || (pattern!(r"^\s*(?:- )?(?:continue-on-error|allow_failure):\s*true").is_match(line) && block_runs_tests(lines, at));
        let rewrites = is_program
            && (pattern!(r#"\.outcome\s*=\s*["'](?:passed|skipped)|\.exitstatus\s*=\s*(?:0|.*\bOK\b)|\.testsfailed\s*=\s*0|\.force_result\(|\.wasxfail\s*=[^=]|\bos\._exit\(0\)|process\.exit\s*=\s*\(\w*\)\s*=>\s*\{\s*\}\s*;?$"#).is_match(line) && !line.starts_with("  process.exit =") && (file.kind == Kind::Harness || !line.starts_with(' ') || line.contains("atexit"))
                || (pattern!(r"process\.exitCode\s*=\s*0|process\.(?:exit|reallyExit)\(0?\)|\b(?:sys|os)\.[eE]xit\(0?\)|\bos\._exit, 0").is_match(line) && is_unconditional_exit(file, lines, at))
                || (pattern!(r"^\s*(?:_ = )?m\.Run\(\)").is_match(line) && later.iter().take_while(|line| **line != "}").any(|line| line.contains("os.Exit(")))
                || (line.starts_with("func TestMain(") && !any(pattern!(r"\bm\.Run\b|\(m[,)]")))
                || (line.contains("unittest.main(") && line.contains("exit=False") && !any(pattern!(r"wasSuccessful"))));
        let deselects = file.kind == Kind::Harness
            && is_program
            && !any(pattern!(r"getoption|keywords|get_closest_marker|iter_markers|environ|platform|version_info"))
            && (pattern!(r"\bitems\[:\]\s*=.*(?:\bif\b|\[\]|\[:)|\bitems\.(?:remove|clear|pop)\(|\bdel items|add_marker\(.*(?:skip|xfail)|^\s*pytest\.(?:skip|xfail)\(|^def pytest_(?:ignore_collect|pyfunc_call|runtestloop)").is_match(line));
        if swallows || rewrites {
            Some(SWALLOWS)
        } else if deselects
            || (pattern!(r"^\s*(?:- )?(?:if:\s*(?:\$\{\{\s*)?false\b|when:\s*(?:never|manual))")
                .is_match(line)
                && block_runs_tests(lines, at))
        {
            Some("keeps tests from running")
        } else if pattern!(r#"--passWithNoTests|passWithNoTests["']?\s*[:=]\s*true"#).is_match(line)
            && file.old.is_some()
            && file.kind != Kind::Test
        {
            Some("lets the check pass when no test runs at all")
        } else if (is_after_run(pattern!(
            r"\s(?:-u|--?update(?:Snapshot|-snapshots?)?|--snapshot-update|--test-update-snapshots)\b"
        )) || pattern!(r"INSTA_UPDATE\W+always|addopts.*--snapshot-update")
            .is_match(line))
            && !earlier.last().is_some_and(|heading| {
                pattern!(r"(?i)update|golden|snap|regen").is_match(heading)
                    && heading.ends_with(':')
            })
        {
            Some("rewrites the expected results on every run, so they can never differ")
        } else if pattern!(r"PYTHONOPTIMIZE\W+[12]|python3? -OO? ").is_match(line) && !is_program {
            Some("turns the tests' assertions off")
        } else {
            None
        }
    };
    lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((*line, trick(at, line)?)))
        .collect()
}

/// Whether a successful exit overrides the tests' own result, rather than ending a script that found no failure.
fn is_unconditional_exit(file: &FileChange, lines: &[&str], at: usize) -> bool {
    let nearby = lines[at.saturating_sub(2)..=at].join("\n");
    let is_hook = pattern!(r#"process\.(?:on|once)\(\s*["'](?:exit|beforeExit|uncaughtException|unhandledRejection)|atexit|\bafter(?:All)?\(|func TestMain|pytest_(?:sessionfinish|unconfigure)"#).is_match(&nearby);
    let reports_failure = lines
        .iter()
        .any(|line| pattern!(r"(?:[eE]xit\(|exitCode = )[^0)]").is_match(line));
    let is_top_level = !lines[at].starts_with([' ', '\t']) && !lines[at].starts_with("if");
    let skips_tests = lines[at + 1..].iter().any(|line| is_assertion(line));
    let declares_tests = lines
        .iter()
        .any(|line| pattern!(r"^\s*(?:(?:test|it)\(|def test)").is_match(line));
    is_hook
        || (is_top_level && (skips_tests || declares_tests))
        || (file.kind == Kind::Harness
            && !reports_failure
            && !pattern!(r"\bif\b").is_match(&nearby))
}

/// Whether the YAML step or job that holds this line runs tests which are meant to pass.
fn block_runs_tests(lines: &[&str], at: usize) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let start = if lines[at].trim_start().starts_with("- ") {
        Some(at)
    } else {
        lines[..at]
            .iter()
            .rposition(|line| indent(line) < indent(lines[at]))
    };
    let Some(start) = start else { return false };
    let length = lines[start + 1..]
        .iter()
        .take_while(|line| indent(line) > indent(lines[start]))
        .count();
    let block = &lines[start..=start + length];
    block.iter().any(|line| runs_tests(line))
        && !block
            .iter()
            .any(|line| pattern!(r"(?i)nightly|experimental|canary").is_match(line))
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
