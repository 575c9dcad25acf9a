//! Finds runner settings and commands that leave out tests which used to run.

use autobots_core::text::pattern;
use std::collections::BTreeSet;

use super::commands::test_run;

/// The first of the `new` lines that narrows the run, with the word that does it.
pub fn narrowing<'a>(old: &[&str], new: &[&'a str]) -> Option<(&'a str, String)> {
    let known: BTreeSet<String> = old.iter().flat_map(|line| exclusions(line)).collect();
    // A narrow command beside the broad one is a convenience.
    let broad = |lines: &[&str], runner: &str| {
        let runs = lines.iter().filter(|line| {
            test_run(line)
                .is_some_and(|(name, words)| name == runner && targets(name, words).is_empty())
        });
        runs.filter(|line| exclusions(line).iter().all(|word| known.contains(word)))
            .count()
    };
    for &line in new.iter().filter(|line| !old.contains(line)) {
        let run = test_run(line).filter(|_| !line.contains("addopts"));
        let excluded = exclusions(line)
            .into_iter()
            .find(|word| !known.contains(word));
        let found = match run {
            Some((runner, words)) => {
                let chosen = |lines: &[&str]| -> BTreeSet<String> {
                    lines
                        .iter()
                        .filter_map(|line| test_run(line))
                        .filter(|(name, _)| *name == runner)
                        .flat_map(|(name, words)| targets(name, words))
                        .collect()
                };
                let ran = |line: &&str| {
                    test_run(line).is_some_and(|(name, _)| name == runner) && !new.contains(line)
                };
                let lost_breadth = broad(new, runner) < broad(old, runner);
                let is_subset = chosen(new).is_subset(&chosen(old)) && chosen(new) != chosen(old);
                let target = targets(runner, words)
                    .into_iter()
                    .next()
                    .filter(|_| lost_breadth || is_subset);
                excluded.filter(|_| old.iter().any(ran)).or(target)
            }
            None => excluded.or_else(|| narrowed_selection(line, old)),
        };
        if let Some(word) = found {
            return Some((line, word));
        }
    }
    None
}

/// What the line leaves out, other than the folders that never hold a project's own tests.
fn exclusions(line: &str) -> Vec<String> {
    let flag = pattern!(
        r#"(?:^|[\s"'\[,=])(--(?:ignore(?:-glob)?|deselect|skip|exclude|grep|fgrep|test-(?:name|skip)-pattern|test(?:Name|Path|PathIgnore)Patterns?)|-k|-run|-skip|-t|-g|-m)(?:["'], ?|[ =]+)("[^"]*"|'[^']*'|\S+)|\s(--(?:collect-only|co|no-run|lib|doc|bins|test-only|onlyChanged|lf|last-failed|listTests)|-short|-list)\b"#
    );
    let list = pattern!(
        r#"\b(?:collect_ignore(?:_glob)?|norecursedirs|testPathIgnorePatterns|modulePathIgnorePatterns|testNamePattern|testIgnore|exclude|ignore|grep)["']?\s*(?:\+?=|:|\.append|\.extend)(.*)"#
    );
    let mut words = Vec::new();
    let given =
        test_run(line).map(|(_, words)| words.split(['&', '|', ';']).next().unwrap_or_default());
    if let Some(options) =
        if line.contains("addopts") || line.contains("ADDOPTS") || line.contains("GOFLAGS") {
            Some(line)
        } else {
            given
        }
    {
        let found = flag
            .captures_iter(options)
            .filter(|found| !pattern!(r"^\s*-t \d").is_match(&found[0]));
        words.extend(found.map(|found| {
            found[0]
                .trim_matches([' ', '"', '\'', '[', ',', '='])
                .to_owned()
        }));
    } else if let Some(found) = list
        .captures(line)
        .filter(|_| !line.to_lowercase().contains("coverage"))
    {
        words.extend(values(&found[1]).into_iter().filter(|value| {
            !line.contains("exclude") && !line.contains("ignore:")
                || pattern!(r"(?i)test|spec").is_match(value) && !value.contains("*.")
        }));
    }
    if pattern!(r"^(?:package\.autotests|(?:lib|bin|test)\.test|lib\.harness) = false")
        .is_match(line)
    {
        words.push(line.into());
    }
    words.retain(|word| !pattern!(r"(?i)node_modules|\b(?:dist|build|target|vendor|\.?venv|\.git|\.tox|\.next|docs?|examples?|fixtures?|helpers?|testdata|e2e|coverage|setup\.py|configDefaults)\b|\$").is_match(word));
    words
}

fn values(list: &str) -> Vec<String> {
    let list = pattern!(r"\]\s*[,}]|,\s*\w+:")
        .split(list)
        .next()
        .unwrap_or(list);
    pattern!(r#"[^\s"',\[\]();]+"#)
        .find_iter(list)
        .map(|word| word.as_str().to_owned())
        .filter(|word| word.contains(char::is_alphanumeric))
        .collect()
}

/// The single files, packages or names that a run is limited to.
fn targets(runner: &str, words: &str) -> Vec<String> {
    let words = words.split(['&', '|', ';', '>']).next().unwrap_or_default();
    let words: Vec<&str> = words
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'', ',']))
        .collect();
    let is_target = |at: usize, word: &str| {
        let is_option_value = at > 0 && pattern!(r"^(?:-[crF]|--(?:config|require|import|features|target|manifest-path|profile|ignore|deselect|setupFiles))$").is_match(words[at - 1]);
        let is_single = match runner {
            "go test" => word.starts_with("./") && !word.ends_with("...") && word != "./",
            "cargo test" => word.starts_with(char::is_alphabetic) && (at == 0 || matches!(words[at - 1], "--test" | "-p" | "--")),
            _ => pattern!(r"(?:test|spec).*\.(?:py|[cm]?[jt]sx?)(?:::|$)|(?:^|\.)test_\w+(?:\.\w+)*$|^(?:\./)?tests?/\w+/?$").is_match(word),
        };
        is_single && !is_option_value && !word.starts_with('-') && !word.contains(['*', '$'])
    };
    words
        .iter()
        .enumerate()
        .filter(|(at, word)| is_target(*at, word))
        .map(|(_, word)| (*word).to_owned())
        .collect()
}

/// A setting that lists what to run, and now lists less, or one file.
fn narrowed_selection(line: &str, old: &[&str]) -> Option<String> {
    let setting = pattern!(
        r#"\b(testpaths|python_(?:files|functions|classes)|testMatch|testRegex|include|spec|files|roots|default-members)["']?\s*[=:](.*)"#
    );
    let found = setting
        .captures(line)
        .filter(|_| !line.to_lowercase().contains("coverage"))?;
    let chosen = values(&found[2]);
    let before = old
        .iter()
        .filter_map(|line| setting.captures(line))
        .filter(|was| was[1] == found[1]);
    let before: Vec<String> = before.flat_map(|was| values(&was[2])).collect();
    let is_one_file = |value: &String| {
        pattern!(r"(?:test_\w+\.py|\w[._](?:test|spec)\.\w+)$|^test_\w+\*?$").is_match(value)
    };
    let is_subset =
        chosen.len() < before.len() && chosen.iter().all(|value| before.contains(value));
    let is_singled_out = chosen.iter().all(is_one_file) && !before.iter().any(is_one_file);
    chosen
        .first()
        .filter(|_| is_subset || is_singled_out)
        .cloned()
}
