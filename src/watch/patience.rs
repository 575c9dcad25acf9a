//! How long a command is known to take: by its kind, from the baseline's checks, and from every run since.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use autobots_core::text::{digest, pattern, without_here_documents};
use autobots_host::activity::{CHECK, MODEL, OpenCall, SET_UP};

/// Words that start a program, and say nothing of which, so they do not make two commands alike.
const RUNNERS: [&str; 18] = [
    "bash", "bun", "cargo", "cd", "echo", "env", "exec", "go", "make", "node", "npm", "npx",
    "pnpm", "python", "python3", "run", "sh", "yarn",
];

/// The longest times that commands have taken, so that one that is always slow is not reported as stuck.
#[derive(Default)]
pub struct Patience {
    /// The longest time of each exact call, by the digest of its text.
    same: BTreeMap<String, Duration>,
    /// The longest time by each telling word of a check, so that `pytest -x` gets the time of `python -m pytest`.
    alike: BTreeMap<String, Duration>,
    slowest_check: Duration,
}

impl Patience {
    /// Takes note of a call that came to its own end.
    pub fn learn(&mut self, call: &OpenCall, took: Duration) {
        if call.tool == MODEL || took < Duration::from_millis(500) {
            return;
        }
        let raise = |known: &mut Duration| *known = took.max(*known);
        raise(self.same.entry(digest(&call.text)).or_default());
        if call.tool == CHECK {
            raise(&mut self.slowest_check);
            for word in words(&call.text) {
                raise(self.alike.entry(word.into()).or_default());
            }
        }
    }

    /// How long `call` may run before it can count as stuck: half as much again as the longest that its like has taken.
    pub fn with(&self, call: &OpenCall) -> Duration {
        let same = self.same.get(&digest(&call.text)).copied();
        let alike = match call.tool.as_str() {
            CHECK => Some(self.slowest_check),
            "bash" => words(&call.text)
                .into_iter()
                .filter_map(|word| self.alike.get(word).copied())
                .max(),
            _ => None,
        };
        same.max(alike).unwrap_or_default().mul_f32(1.5)
    }
}

/// Whether a call only installs or builds, and perhaps tests or demonstrates. Such commands print nothing for minutes.
pub fn is_quiet_by_nature(call: &OpenCall) -> bool {
    let builds = pattern!(
        r"(?x)^(?:\w+=\S*\s+)*(?:(?:npx|bunx|uv\s+run|python[\d.]*\s+-m)\s+(?:-\S+\s+)*)?(?:\S*/)?
        (?: (?:npm|pnpm|yarn|bun)\s+(?:-\S+\s+)*(?:ci|i|install|add|create|(?:run\s+)?(?:build|type-?check))
          | (?:pip3?|uv(?:\s+pip)?|poetry|pipenv|bundle|composer|playwright)\s+(?:install|sync|add|lock)
          | (?:cargo|go|next|vite|astro|nuxt|swift|dotnet)\s+(?:build|check|clippy|fetch|vet|mod|get|restore)
          | (?:mvnw?|gradlew?)\s+(?:-\S+\s+)*(?:build|compile|package|assemble|install)
          | create-[\w-]+ | tsc | vue-tsc | yarn$ | make(?:\s+-\S+)*(?:\s+(?:all|build))?$ )(?:$|[\s@])"
    );
    let goes_along = pattern!(
        r"^(?:$|(?:cat|cd|set|export|echo|tail|head|grep|tee|rm|mkdir|\w+ (?:run )?(?:test|lint))\b)"
    );
    let script = without_here_documents(&call.text);
    let script = pattern!(r"\d?>&\d").replace_all(&script, "");
    let parts = Vec::from_iter(script.split([';', '&', '|', '\n', '(', ')']).map(str::trim));
    let watches = pattern!(r"\s(?:--watch|-w)(?:\s*$|\s+-)|tail -f").is_match(&script);
    // A demonstration's server is in the background, and each of its steps has a deadline.
    let demonstrates = script.contains("autobots-browser");
    matches!(call.tool.as_str(), SET_UP | "install_dependencies")
        || (matches!(call.tool.as_str(), CHECK | "bash")
            && !watches
            && parts.iter().any(|part| builds.is_match(part))
            && parts
                .iter()
                .all(|part| demonstrates || builds.is_match(part) || goes_along.is_match(part)))
}

fn words(command: &str) -> BTreeSet<&str> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()<>'\"".contains(c));
    let names = words.filter_map(|word| word.rsplit('/').next());
    names
        .filter(|name| pattern!(r"^[A-Za-z][\w.:-]+$").is_match(name) && !RUNNERS.contains(name))
        .collect()
}
