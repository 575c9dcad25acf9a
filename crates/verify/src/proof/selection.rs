//! Narrows a check to some of its tests.
//!
//! A selection only filters what the check would run. To name a file outright could run one that the check's
//! own rules pass over, and so hide a test that never runs.

use autobots_core::text::{pattern, shell_word};
use autobots_syntax::tampering::TestCase;

use super::command::runs_whole_suite;

/// More names or files than this make too long a command.
const MOST_NAMED: usize = 40;
const MOST_LEFT_OUT: usize = 400;

/// A check, and what is needed to narrow it.
pub struct Selector<'a> {
    pub check: &'a str,
    /// The check, and the shell text that it leads to.
    pub scripts: &'a [String],
    /// Every file of tests in the commit.
    pub test_files: &'a [String],
}

impl Selector<'_> {
    /// The check on only these tests, or else on their files.
    pub fn of_tests(&self, tests: &[&TestCase]) -> Option<String> {
        let mut files = Vec::from_iter(tests.iter().map(|test| test.path.as_str()));
        files.sort_unstable();
        files.dedup();
        let names = Vec::from_iter(tests.iter().map(|test| test.name.as_str()));
        self.select(
            &files,
            if names.len() > MOST_NAMED {
                &[]
            } else {
                &names
            },
        )
    }

    pub fn of_files(&self, files: &[&str]) -> Option<String> {
        self.select(files, &[])
    }

    fn select(&self, files: &[&str], names: &[&str]) -> Option<String> {
        let check = self.check.trim();
        let parts = pattern!(r"(?s)^(?:cd\s+([\w./-]+)\s*&&\s*)?(.*)$").captures(check)?;
        let folder = parts.get(1).map_or(String::new(), |it| {
            format!(
                "{}/",
                it.as_str().trim_start_matches("./").trim_end_matches('/')
            )
        });
        let inside = Vec::from_iter(files.iter().filter_map(|file| file.strip_prefix(&folder)));
        let all_end = |ending: &regex::Regex| inside.iter().all(|file| ending.is_match(file));
        let words = |word: &dyn Fn(&str) -> String| {
            let mut words = Vec::from_iter(inside.iter().map(|file| word(file)));
            words.dedup();
            words.join(" ")
        };
        let command = &parts[2];
        if !(1..=MOST_NAMED).contains(&inside.len()) {
            None
        } else if all_end(pattern!(r"\.py$")) {
            self.of_python(files, names)
        } else if command.starts_with("cargo") && runs_whole_suite(command) {
            let target = |path: &str| match pattern!(r"(?:^|/)tests/([\w-]+)").captures(path) {
                Some(found) => format!("--test {}", &found[1]),
                None => "--lib".into(),
            };
            Some(format!("{check} {}", words(&target)))
        } else if command.starts_with("go")
            && command.contains("./...")
            && runs_whole_suite(command)
        {
            let package = |path: &str| {
                shell_word(&format!(
                    "./{}",
                    path.rsplit_once('/').map_or("", |(folder, _)| folder)
                ))
            };
            Some(format!(
                "{} {}",
                check.replace("./...", ""),
                words(&package)
            ))
        } else {
            let runner = pattern!(
                r"(?:^|&&\s*)(?:\w+=\S+\s+|cross-env\s+|npx\s+)*(vitest(?:\s+run)?|jest|react-scripts\s+test|mocha|node(?:\s+--\S+)*\s+--test)(?:\s+--(?:config|project|environment|reporter)\s+\S+|\s+--?[\w.-]+(?:=\S+)?)*\s*$"
            );
            let runner = self
                .scripts
                .iter()
                .find_map(|script| runner.captures(script))?;
            let would_be_found = match &runner[1] {
                "mocha" => all_end(pattern!(r"^test/[^/]+\.[cm]?js$")),
                name if name.starts_with("node") => {
                    all_end(pattern!(r"(?:(?:^|/)test/.*|[._-]test)\.[cm]?js$"))
                }
                _ => true,
            };
            let takes_files = runs_whole_suite(command) || self.scripts[0].ends_with(&runner[0]);
            let dashes = if command.starts_with("npm") {
                " --"
            } else {
                ""
            };
            (would_be_found && takes_files && !command.starts_with("make"))
                .then(|| format!("{check}{dashes} {}", words(&shell_word)))
        }
    }

    fn of_python(&self, files: &[&str], names: &[&str]) -> Option<String> {
        let check = self.check.trim();
        let stems = files
            .iter()
            .filter_map(|file| file.rsplit('/').next()?.strip_suffix("py"));
        if self.scripts.iter().any(|script| script.contains("pytest")) {
            let others = self.test_files.iter().filter(|file| {
                pattern!(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$").is_match(file)
                    && !files.contains(&file.as_str())
            });
            let others = others
                .filter(|file| pattern!(r"^[\w./-]+$").is_match(file))
                .take(MOST_LEFT_OUT);
            let mut options =
                String::from_iter(others.map(|file| format!(" --ignore='$PWD/{file}'")));
            if !names.is_empty() {
                options += &format!(" -k '{}'", names.join(" or "));
            }
            Some(format!(
                "export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS{options}\"; {check}"
            ))
        } else if pattern!(r"(?:-m\s+unittest|manage\.py\s+test)[^&|;>]*$").is_match(check)
            && !check.contains(" -k")
        {
            let wanted = if names.is_empty() {
                Vec::from_iter(stems)
            } else {
                names.to_vec()
            };
            Some(
                check.to_owned()
                    + &String::from_iter(
                        wanted
                            .iter()
                            .map(|word| format!(" -k {}", shell_word(word))),
                    ),
            )
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(scripts: &[&str], files: &[&str]) -> Option<String> {
        let selector = Selector {
            check: scripts[0],
            scripts: &Vec::from_iter(scripts.iter().map(|script| (*script).to_owned())),
            test_files: &["tests/test_a.py".into(), "tests/test_b.py".into()],
        };
        selector.of_files(files)
    }

    #[test]
    fn each_runner_is_given_a_filter_of_its_own() {
        #[rustfmt::skip]
        let cases: [(&[&str], &[&str], &str); 6] = [
            (&["make test", "test:\n\tpytest"], &["tests/test_a.py"], "export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS --ignore='$PWD/tests/test_b.py'\"; make test"),
            (&["python manage.py test"], &["shop/test_a.py"], "python manage.py test -k test_a."),
            (&["cargo test"], &["src/a.rs", "src/b.rs", "tests/c.rs"], "cargo test --lib --test c"),
            (&["go test ./..."], &["a/b_test.go"], "go test  ./a"),
            (&["cd web && npm test", "tsc && vitest run"], &["web/a b.test.ts"], "cd web && npm test -- 'a b.test.ts'"),
            (&["node --test"], &["src/a.test.js"], "node --test src/a.test.js"),
        ];
        for (scripts, files, narrowed) in cases {
            assert_eq!(select(scripts, files).as_deref(), Some(narrowed));
        }
    }

    #[test]
    fn no_selection_runs_a_file_that_the_check_would_not() {
        assert_eq!(select(&["node --test"], &["src/a.spec.js"]), None);
        assert_eq!(
            select(&["npm test", "vitest run unit"], &["e2e/a.test.js"]),
            None
        );
        assert_eq!(select(&["mvn test"], &["src/test/java/ATest.java"]), None);
    }
}
