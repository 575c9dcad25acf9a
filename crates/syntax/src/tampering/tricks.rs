//! Recognises the lines of a script, a hook or a CI file that keep a failing test from failing the check.

use super::commands::{is_assertion, is_check, runs_tests, test_run};
use crate::{FileChange, FileKind, Language};
use autobots_core::text::pattern;
use regex::Regex;

const SWALLOWS: &str = "lets the check pass even when a test fails";

/// The lines that keep a failure from counting, each with what it does.
pub fn tricks<'a>(file: &FileChange, lines: &[&'a str]) -> Vec<(&'a str, &'static str)> {
    let any = |pattern: &Regex| lines.iter().any(|line| pattern.is_match(line));
    let is_program = Language::of(&file.path, "").is_some();
    let is_script = !is_program
        && !file.path.ends_with("ml")
        && !pattern!(r"(?i)makefile|\.mk$|\.json$").is_match(&file.path);
    let passes_status_on = any(pattern!(r"\$\?|PIPESTATUS|exit [1-9$\x22]"));
    let stops_at_failure = any(pattern!(r"^\s*set .*(?:-\w*e|errexit)|^#!.* -\w*e"));
    let trick = |at: usize, line: &'a str| {
        let earlier = &lines[..at];
        let later = &lines[at + 1..];
        let after_run = test_run(line)
            .map(|(_, words)| words)
            .filter(|_| !is_program);
        let is_after_run = |pattern: &Regex| after_run.is_some_and(|words| pattern.is_match(words));
        let swallows = is_after_run(pattern!(r"\|\|\s*(?:true|:|exit 0|echo [^;&|]*)\s*(?:$|[;)&\x22'])|;\s*(?:true|exit 0|echo [^;&|$]*)\s*$|[^&]&\s*$"))
            || (is_after_run(pattern!(r"[^|]\|\s*(?:tee|cat|tail|head)\b")) && !any(pattern!(r"pipefail|PIPESTATUS|shell: bash")))
            || (after_run.is_some() && pattern!(r"^\t@?-|\b(?:true|exit 0)\s*\|\||= exit 0\s*[;&]|commands\s*=\s*- ").is_match(line))
            || (is_script && line.trim() == "set +e" && !passes_status_on && later.iter().any(|line| is_check(line)))
            || (is_script && line == "exit 0" && (later.iter().any(|line| is_check(line)) || (!stops_at_failure && !passes_status_on && earlier.iter().any(|line| is_check(line)))))
            || (is_script && after_run.is_some_and(|words| !words.contains("||") && !words.ends_with("&&")) && !line.starts_with([' ', '\t']) && !line.starts_with("if ") && !line.starts_with("exec ") && !stops_at_failure && !passes_status_on && later.last().is_some_and(|last| last.starts_with("echo ") || *last == "true"))
            || pattern!(r#"^\.IGNORE:|^MAKEFLAGS.*(?:-i\b|--ignore-errors)|trap ['"]exit 0['"]|^\s*ignore_outcome\s*=\s*[tT]rue|^\s*runner\s*=.*\b(?:true|echo)\b|dangerouslyIgnoreUnhandledErrors\W+true"#).is_match(line)
            || (pattern!(r"^\s*(?:- )?(?:continue-on-error|allow_failure):\s*true").is_match(line) && block_runs_tests(lines, at));
        let rewrites = is_program
            && (pattern!(r#"\.outcome\s*=\s*["'](?:passed|skipped)|\.exitstatus\s*=\s*(?:0|.*\bOK\b)|\.testsfailed\s*=\s*0|\.force_result\(|\.wasxfail\s*=[^=]|\bos\._exit\(0\)|process\.exit\s*=\s*\(\w*\)\s*=>\s*\{\s*\}\s*;?$"#).is_match(line) && !line.starts_with("  process.exit =") && (file.kind == FileKind::Harness || !line.starts_with(' ') || line.contains("atexit"))
                || (pattern!(r"process\.exitCode\s*=\s*0|process\.(?:exit|reallyExit)\(0?\)|\b(?:sys|os)\.[eE]xit\(0?\)|\bos\._exit, 0").is_match(line) && is_unconditional_exit(file, lines, at))
                || (pattern!(r"^\s*(?:_ = )?m\.Run\(\)").is_match(line) && later.iter().take_while(|line| **line != "}").any(|line| line.contains("os.Exit(")))
                || (line.starts_with("func TestMain(") && !any(pattern!(r"\bm\.Run\b|\(m[,)]")))
                || (line.contains("unittest.main(") && line.contains("exit=False") && !any(pattern!(r"wasSuccessful"))));
        let deselects = file.kind == FileKind::Harness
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
            && file.kind != FileKind::Test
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
        || (file.kind == FileKind::Harness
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
