//! Recognises, in a line of shell, a command that runs tests or one that asserts.

use autobots_core::text::pattern;

pub fn is_shell(path: &str, text: &str) -> bool {
    pattern!(r"\.(?:sh|bash|zsh|bats)$").is_match(path)
        || pattern!(r"^#!.*\b(?:ba|z|da)?sh\b").is_match(text)
}

/// The test runner that the line starts, and the words that it is given.
pub fn test_run(line: &str) -> Option<(&str, &str)> {
    let runner = pattern!(
        r#"(?:^|[\s;&|("'`/@])-?(pytest|py\.test|-m unittest|tox|nox|jest|vitest|_?mocha|ava|tape?|bats|rspec|ctest|(?:node|tsx)(?: --?[\w=./-]+)* --test|(?:cargo(?: \+\S+)?|go|deno|bun|playwright|manage\.py|dotnet) (?:test|nextest)|(?:mvnw?|gradlew?)(?: (?:-\S+|clean))* (?:test|verify|check)|(?:npm|pnpm|yarn|bun|make|just|\$\(MAKE\))(?: run)?(?: -\S+)* (?:test|check)[\w:-]*|(?:python3?|node|bash|sh) \S*(?:test|spec|check)\S*|\./\S*(?:test|check)\S*)($|[\s;&|)"'`].*)"#
    );
    if pattern!(r"^\s*(?:- )?(?:@?echo [^;&|]*$|name:|import |from |\[\S+\]$|(?:rm|chmod|cp) )|\b(?:pip3?|npm|yarn|pnpm|uv) (?:install|add|i) [^;&|]*$").is_match(line) {
        return None;
    }
    let found = runner.captures(line)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}

pub fn is_assertion(line: &str) -> bool {
    pattern!(r"(?i)^\s*(?:if |! )*(?:\[\[? |test |diff |cmp |grep -|(?:check|expect)\w* [^(])|\|\s*(?:grep|diff|cmp)\b|\b(?:assert\w*|expect(?:_\w+)?)\s*[(. ]").is_match(line)
        && !pattern!(r"^\s*(?:function )?\w+\s*\(\)\s*\{").is_match(line)
}

pub fn runs_tests(line: &str) -> bool {
    test_run(line).is_some()
}

pub fn is_check(line: &str) -> bool {
    runs_tests(line) || is_assertion(line)
}
