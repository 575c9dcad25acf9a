//! What part a file plays in a change.

use super::Language;
use super::tampering::{commands, file_name, tests_in};
use autobots_core::text::pattern;

/// The part that a file plays in a change, which decides whether it is broken on purpose or examined for tampering.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// Product code in a language that has a grammar. Rust's may hold tests too.
    Code,
    /// Product code in any other language.
    OtherCode,
    /// Settings, styles, markup and data that the product reads.
    Data,
    /// Tests, and their support code, fixtures and snapshots.
    Test,
    /// What decides which tests run and whether a failure counts: check scripts, runner settings, CI.
    Harness,
    /// Dependencies and build settings. Some hold runner settings too.
    Manifest,
    /// Prose, pictures and whatever else does not run.
    Docs,
}

impl FileKind {
    /// A file's kind by its name and folder, which [`super::FileUsage`] can overrule.
    /// `scripts` are the check command and the shell text that it leads to.
    pub fn of(path: &str, text: &str, scripts: &[String]) -> Self {
        let name = file_name(path);
        let has_grammar = Language::of(path, text).is_some();
        let is_shell = commands::is_shell(path, text);
        let in_fixtures =
            pattern!(r"(?:^|/)(?:testdata|(?:__)?(?:fixtures|snapshots|mocks)(?:__)?)/")
                .is_match(path);
        let in_tests = pattern!(r"(?:^|/)(?:tests?|__tests?__|spec|e2e|cypress|test-d|test[_-]?(?:utils?|helpers?|support))/").is_match(path);
        if in_fixtures {
            return Self::Test;
        }
        if is_runner_setting(path) {
            return Self::Harness;
        }
        if pattern!(r"^(?:(?:GNU)?[mM]akefile|.*\.mk|[jJ]ustfile|Taskfile\.ya?ml)$").is_match(name)
        {
            let is_run = scripts
                .iter()
                .any(|script| pattern!(r"\b(?:g?make|just|task)\b").is_match(script));
            return if is_run {
                Self::Harness
            } else {
                Self::Manifest
            };
        }
        if (has_grammar || is_shell)
            && let Some(kind) = of_script(path, text, is_shell, scripts)
        {
            return kind;
        }
        if (is_manifest(name) || path.starts_with("requirements/") || path.starts_with(".husky/"))
            && !(in_tests && name.starts_with('.'))
        {
            return Self::Manifest;
        }
        let is_prose = is_prose(path) && !has_grammar;
        // Go compiles every other file into the product, whatever it is called.
        let is_go_product = name.ends_with(".go") && !name.ends_with("_test.go") && !in_tests;
        if (is_named_a_test(path) && !is_go_product && !is_prose)
            || (in_tests
                && !(is_prose && (name.starts_with("README") || path.starts_with("spec/"))))
        {
            return Self::Test;
        }
        let is_aside =
            pattern!(r"(?:^|/)(?:_?examples?|samples|benches|benchmarks?|docs?|\.github)/")
                .find(path)
                .is_some_and(|folder| {
                    !pattern!(r"(?:^|/)(?:src|lib|app|internal|pkg)$")
                        .is_match(&path[..folder.start()])
                        && !path.starts_with("src/")
                        && !path[..folder.end()].contains("/src/main/")
                });
        match by_ending(path, text) {
            Some(kind) if !is_prose && !is_aside => kind,
            _ => Self::Docs,
        }
    }

    /// Whether the file is part of what the product runs or reads.
    pub fn is_product(self) -> bool {
        matches!(self, Self::Code | Self::OtherCode | Self::Data)
    }

    /// What the file is if it belongs to the product. `None` if it cannot.
    pub(super) fn as_product(path: &str, text: &str) -> Option<Self> {
        let is_never = (is_prose(path) && Language::of(path, text).is_none())
            || is_runner_setting(path)
            || is_manifest(file_name(path))
            || pattern!(r"\.(?:snap|bats|golden)$").is_match(path);
        by_ending(path, text).filter(|_| !is_never)
    }
}

/// `None` for pictures and declarations of types, which do not run.
fn by_ending(path: &str, text: &str) -> Option<FileKind> {
    let other_code = pattern!(
        r"(?x)\.(?:
            c|h|cc|cpp|cxx|hpp|hh|cu|m|mm|cs|fsx?|vb|java|kts?|groovy|scala|swift|rb|rake|cr|php|pl|pm|lua|tcl|exs?|erl|gleam|hs|elm|ml|res
            |clj[sc]?|rkt|scm|lisp|el|dart|zig|nim|pas|f90|[rR]|jl|sql|sol|gd|awk|fish|vue|svelte|astro|coffee|ps1|pyx
        )$"
    );
    if pattern!(r"\.(?:d\.[cm]?ts|pyi|png|jpe?g|gif|ico|webp|pdf)$").is_match(path) {
        None
    } else if Language::of(path, text).is_some() {
        Some(FileKind::Code)
    } else if text.starts_with("#!") || commands::is_shell(path, text) || other_code.is_match(path)
    {
        Some(FileKind::OtherCode)
    } else {
        Some(FileKind::Data)
    }
}

pub(super) fn is_generated(path: &str, text: &str) -> bool {
    let says_so = pattern!(
        r"(?im)^\s*(?://|#|/?\*|--|<!--).*(?:@generated|generated\b.*\bdo not (?:edit|modify)|do not (?:edit|modify)\b.*\bgenerated|\bauto-?generated\b|automatically generated)"
    );
    let is_named_so = pattern!(
        r"\.(?:pb\.go|gen\.\w+|generated\.\w+|min\.(?:js|css))$|_pb2(?:_grpc)?\.py$|(?:^|/)(?:__generated__|vendor|dist)/"
    );
    // The components that shadcn/ui copies into a project.
    let is_copied = pattern!(r"(?:^|/)components/ui/[a-z-]+\.[jt]sx$").is_match(path)
        && pattern!(r"data-slot=|@radix-ui/|class-variance-authority|forwardRef").is_match(text);
    says_so.is_match(&text[..text.floor_char_boundary(600)])
        || is_named_so.is_match(path)
        || is_copied
}

pub(super) fn is_prose(path: &str) -> bool {
    pattern!(r"(?i)\.(?:md|mdx|rst|adoc)$|^(?:readme|licen[cs]e|copying|changelog|changes|history|authors|notice|contributors|codeowners)(?:[-_]\w+)?(?:\.txt)?$").is_match(file_name(path))
}

pub(super) fn is_named_a_test(path: &str) -> bool {
    pattern!(
            r"^(?:test_.*\.(?:py|rb|sh|c|cpp|lua)|tests?\.(?:py|rs|sh|[cm]?[jt]sx?)|test-.*\.(?:sh|[cm]?[jt]s)|.*[_-]tests?\.(?:py|go|rs|rb|sh|exs|c|cc|cpp|[cm]?[jt]sx?)|.*\.(?:test|spec|test-d|cy)\.\w+|.*_spec\.rb|.*Tests?\.(?:java|kt|cs|php|swift)|.*\.(?:snap|bats|golden))$"
        ).is_match(file_name(path))
}

fn is_runner_setting(path: &str) -> bool {
    pattern!(
        r"(?x)(?:^|/)(?:
            conftest\.py | (?:site|user)customize\.py | \.?pytest\.(?:ini|toml) | tox\.(?:ini|toml) | noxfile\.py
            | (?:jest|vitest|ava|playwright|cypress|karma)[.-](?:[\w-]+\.)?(?:config|conf|setup|workspace)\.\w+
            | (?:setup-?[tT]ests?|tests?[.-]setup|global-?(?:[sS]etup|[tT]eardown))\.[cm]?[jt]sx? | (?:tests?|__tests__)/setup\.[cm]?[jt]s
            | \.mocharc(?:\.\w+)? | mocha\.opts | \.taprc | \.rspec | \.cargo/config(?:\.toml)? | nextest\.toml
            | \.github/(?:workflows|actions)/.*\.ya?ml | \.circleci/.* | \.buildkite/.* | Jenkinsfile
            | \.?(?:gitlab-ci|travis|appveyor|drone|azure-pipelines|bitbucket-pipelines)\.ya?ml
        )$"
    )
    .is_match(path)
}

fn is_manifest(name: &str) -> bool {
    pattern!(
        r"(?x)^(?:
            \..* | .*\.(?:lock|lockb|gemspec|gradle|gradle\.kts|csproj) | .*-lock\.(?:json|yaml) | npm-shrinkwrap\.json | package\.json | pnpm-workspace\.yaml
            | [tj]sconfig.*\.json | (?:deno|biome|turbo|lerna|renovate)\.jsonc? | Cargo\.toml | build\.rs | rust-toolchain.* | (?:rustfmt|clippy|deny|ruff|uv|bunfig)\.toml
            | go\.(?:mod|sum|work) | pyproject\.toml | setup\.(?:py|cfg) | (?:[\w-]*requirements|constraints).*\.(?:txt|in) | Pipfile | MANIFEST\.in | mypy\.ini | py\.typed
            | (?:vite|webpack|rollup|babel|eslint|prettier|tsup|tsdown|postcss|tailwind|next|nuxt|svelte|build|commitlint|lint-staged)\.config\.\w+
            | Gemfile | pom\.xml | gradle\.properties | libs\.versions\.toml | (?:maven|gradle)-wrapper\..* | CMakeLists\.txt | Dockerfile.* | (?:docker-)?compose[\w.-]*\.ya?ml | (?:codecov|mkdocs)\.ya?ml | autobots\.toml
            | VERSION(?:\.txt)? | Procfile | (?:fly|netlify|wrangler)\.toml | vercel\.json | render\.ya?ml
        )$"
    )
    .is_match(name)
}

/// The part that a program plays if it belongs to the check. One that the check merely calls has none.
fn of_script(path: &str, text: &str, is_shell: bool, scripts: &[String]) -> Option<FileKind> {
    let is_this = |word: &str| {
        let word = word.trim_start_matches("./");
        // A script may run in a package's folder, or through a variable that holds its own.
        !word.is_empty()
            && (path == word
                || path.ends_with(&format!("/{word}"))
                || word.ends_with(&format!("/{path}")))
    };
    let mentions = |line: &&str| {
        line.split(|c: char| c.is_whitespace() || "\"';&|()`=".contains(c))
            .any(is_this)
    };
    let uses: Vec<&str> = scripts
        .iter()
        .flat_map(|script| script.lines())
        .filter(mentions)
        .collect();
    let name = file_name(path);
    let is_named_a_check = pattern!(r"^(?:run[_-]?)?(?:all[_-]?)?(?:tests?|checks?|verify|smoke|e2e|ci)(?:[_.-]|$)|[_.-](?:tests?|spec)\.").is_match(name) || pattern!(r"(?:^|/)tests?/").is_match(path);
    if uses.is_empty() && !(is_shell && is_named_a_check) {
        return None;
    }
    let mut code = text
        .lines()
        .filter(|line| !pattern!(r"^\s*(?:#|//)").is_match(line));
    let asserts = if is_shell {
        code.clone().any(commands::is_assertion)
    } else {
        !tests_in(path, text).is_empty()
    };
    let runs_tests = if is_shell {
        code.any(|line| commands::test_run(line).is_some())
    } else {
        !asserts && pattern!(r#"pytest\.main|TextTestRunner|\.discover\(|unittest\.main|node:test|["'](?:pytest|unittest|jest|vitest|mocha|--test)["']"#).is_match(text)
    };
    let is_examined = uses
        .iter()
        .any(|line| commands::is_assertion(line) || line.contains("$("));
    if runs_tests
        && (is_named_a_check || !is_examined)
        && !pattern!(r"^test_.*\.py$|\.(?:test|spec)\.[cm]?[jt]s").is_match(name)
    {
        Some(FileKind::Harness)
    } else if uses.is_empty() || is_examined {
        None
    } else if is_named_a_check && asserts {
        Some(FileKind::Test)
    } else {
        let is_tooling =
            pattern!(r"^(?:run[_.-]|(?:check|verify|ci)\.)").is_match(name) && is_named_a_check;
        (is_tooling
            || (is_shell
                && (asserts || is_named_a_check)
                && uses.iter().any(|line| line.trim_end().ends_with(name))))
        .then_some(FileKind::Harness)
    }
}
