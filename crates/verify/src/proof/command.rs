//! Reads a check command: what it leads to, and how to make it quicker for mutants.

use autobots_core::text::pattern;

/// The linters that are muted for mutants, because they would fail one for its looks before any test had seen it.
const LINTERS: [&str; 17] = [
    "eslint",
    "xo",
    "prettier",
    "standard",
    "biome",
    "oxlint",
    "tsd",
    "ruff",
    "flake8",
    "black",
    "isort",
    "mypy",
    "pyright",
    "pylint",
    "golangci-lint",
    "staticcheck",
    "shellcheck",
];

/// The command, then each npm script, Makefile and shell script that it runs.
pub fn scripts_behind(check: &str, read: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let mut scripts = vec![check.to_owned()];
    let dir = pattern!(r"^\(?\s*cd\s+([\w./-]+)\s*&&")
        .captures(check)
        .map_or(String::new(), |found| {
            format!("{}/", found[1].trim_end_matches('/'))
        });
    let read = |path: &str| {
        read(format!("{dir}{}", path.trim_start_matches("./")).trim_start_matches("./"))
    };
    let manifest: serde_json::Value = read("package.json")
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    let mut next = 0;
    while let Some(script) = scripts.get(next).filter(|_| next < 20).cloned() {
        let names = pattern!(
            r"\b(?:(?:npm|pnpm|yarn)\s+(?:-\S+\s+)*(?:run(?:-script)?\s+)?|bun\s+(?:-\S+\s+)*run\s+)(?:-\S+\s+)*([\w:.-]+)"
        )
        .captures_iter(&script);
        let names = names.flat_map(|found| {
            ["pre", "", "post"].map(|when| {
                format!(
                    "{when}{}",
                    if &found[1] == "t" { "test" } else { &found[1] }
                )
            })
        });
        let mut found: Vec<String> = names
            .filter_map(|name| manifest["scripts"][name].as_str().map(Into::into))
            .collect();
        found.extend(
            pattern!(r"\bmake\b")
                .is_match(&script)
                .then(|| read("Makefile"))
                .flatten(),
        );
        for path in pattern!(r"[\w./-]+\.(?:sh|bash)\b|[\w.-]*/[\w./-]+")
            .find_iter(&script)
            .take(50)
            .map(|path| path.as_str())
        {
            found.extend(
                read(path)
                    .filter(|text| path.ends_with("sh") || pattern!(r"\A#!.*sh\b").is_match(text)),
            );
        }
        for text in found {
            scripts.extend((!scripts.contains(&text)).then_some(text));
        }
        next += 1;
    }
    scripts
}

/// Whether a runner is named that always reports how many tests it ran.
pub fn names_a_runner(scripts: &[String]) -> bool {
    let runner = pattern!(
        r"\b(pytest|unittest|jest|vitest|mocha|cargo\s+(test|nextest)|(go|bun|playwright|manage\.py)\s+test)\b|\s--test\b"
    );
    scripts.iter().any(|script| runner.is_match(script))
}

/// Whether a command is a project's usual way to run all of its tests.
pub fn runs_whole_suite(check: &str) -> bool {
    pattern!(
        r"(?x)^\s*(PYTHONPATH=\S+\s+)?((uv\s+run|npx|bunx|pnpm\s+exec|python[\d.]*\s+-m)\s+)*((\./)?node_modules/\.bin/)?
          (pytest|unittest(\s+discover)?|python[\d.]*\s+manage\.py\s+test|jest|vitest(\s+run)?|mocha|node\s+--test|cargo\s+test|go\s+test|(npm|pnpm|yarn|bun)\s+(-s\s+|run\s+)*test|make\s+(test|check)
           |((ba)?sh\s+)?(\./)?(mvnw?(\s+(-B|-q|--fail-at-end))*|gradlew?)\s+test)
          (\s+(-[qvxs]+|--(quiet|silent|verbose|offline|locked|workspace|all|all-features|no-fail-fast|continue)|-count=1|-race|-p\s+no:\w+|-o\s+addopts=|--pool=\w+|--no-isolate|\./\.\.\.))*\s*$"
    )
    .is_match(check)
}

pub fn linters_in(scripts: &[String]) -> Vec<&'static str> {
    let words: Vec<&str> = scripts
        .iter()
        .flat_map(|script| script.split(|c: char| c.is_whitespace() || ";&|()@/".contains(c)))
        .collect();
    LINTERS
        .into_iter()
        .filter(|linter| words.contains(linter))
        .collect()
}

/// The check, less the linters that are subcommands and so cannot be muted by name.
pub fn without_linters(check: &str) -> String {
    let lint = pattern!(
        r"(^|&&)\s*(cargo\s+(fmt|clippy)|go\s+vet|python[\d.]*\s+-m\s+(ruff|flake8|black|isort|mypy|pylint))\b[^&|;\n]*"
    );
    lint.replace_all(check, "$1 true ").into_owned()
}

/// The check, told to stop at its first failure. Other runners are told through the environment.
pub fn failing_fast(check: &str) -> String {
    let check = pattern!(r"-m\s+unittest(\s+discover)?\b").replace(check, "$0 -f");
    let check = pattern!(r"(^|\s)(jest|mocha)(\s|$)").replace(&check, "$1$2 --bail$3");
    check.replace(" --no-fail-fast", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_followed_through_npm_scripts_and_shell_scripts() {
        let read = |path: &str| match path {
            "web/package.json" => Some(
                r#"{"scripts": {"pretest": "xo", "test": "sh ./ci/t.sh", "start": "x"}}"#
                    .to_owned(),
            ),
            "web/ci/t.sh" => Some("mocha || npm test".to_owned()),
            _ => None,
        };
        let scripts = scripts_behind("cd web && npm test", read);
        assert_eq!(
            scripts,
            [
                "cd web && npm test",
                "xo",
                "sh ./ci/t.sh",
                "mocha || npm test"
            ]
        );
        assert_eq!(linters_in(&scripts), ["xo"]);
        // `bun test` is Bun's own runner, and not the script.
        assert!(scripts_behind("cd web && bun run test", read).contains(&"xo".into()));
        assert_eq!(scripts_behind("cd web && bun test", read).len(), 1);
    }

    #[test]
    fn a_whole_suite_is_told_from_a_part() {
        assert!(
            runs_whole_suite("sh ./mvnw -B --fail-at-end test")
                && runs_whole_suite("gradle test --continue")
        );
        assert!(!runs_whole_suite("pytest -k fast") && !runs_whole_suite("pytest || true"));
    }

    #[test]
    fn linters_are_taken_out_and_tests_are_left_in() {
        assert_eq!(
            without_linters("cargo fmt --check && cargo clippy -- -D warnings && cargo test"),
            " true && true && cargo test"
        );
    }
}
