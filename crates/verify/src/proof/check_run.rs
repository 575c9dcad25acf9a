//! One run of the check, and what its output says about why it failed.

use crate::test_results::{TestResults, test_results};
use autobots_core::handoff::Transcript;
use autobots_core::text::{pattern, plain};
use autobots_sandbox::{CommandExit, CommandOutput};
use autobots_workspace::{FolderReads, transcript};

/// One run of the check in a lab, with the test results that could be read from its output.
pub struct CheckRun {
    pub command: String,
    pub output: CommandOutput,
    pub text: String,
    pub test_results: Option<TestResults>,
    /// The mutant really changed a value.
    pub marked: bool,
    /// What a watched run noted.
    pub notes: String,
    /// The clone before and after the run, if the lab notes what is read.
    pub reads: Option<Box<(FolderReads, FolderReads)>>,
}

impl CheckRun {
    pub fn new(command: &str, output: CommandOutput) -> Self {
        let text = plain(&output.text);
        Self {
            command: command.to_owned(),
            test_results: test_results(&text),
            text,
            output,
            marked: false,
            notes: String::new(),
            reads: None,
        }
    }

    /// Whether a time-out, the runner's own included, or a limit ended the run. A busy machine can do that to any code.
    pub fn was_stopped(&self) -> bool {
        let runners_own = pattern!(
            r"Exceeded timeout of \d|Timeout of \d+ms exceeded|(?i:test|hook) timed out|Test timeout of \d|Failed: Timeout \(?>|\bTimeoutExpired\b|\bETIMEDOUT\b|TestTimedOutException"
        );
        match self.output.exit {
            CommandExit::Code(0) => false,
            // The exit codes of `timeout`, and of a process that was killed.
            CommandExit::Code(code) => {
                matches!(code, 124 | 137) || runners_own.is_match(&self.text)
            }
            _ => true,
        }
    }

    /// The code fell over or hung, which a test notices without looking at any result.
    pub fn crashed(&self) -> bool {
        let crash = pattern!(
            r"Segmentation fault|Aborted|Floating point exception|Bus error|AddressSanitizer|[dD]ivi(?:sion|ded?) by (?:zero|0)|\b(?:NullPointer|NullReference|\w*OutOfBounds|\w*OutOfRange|Arithmetic|DivideByZero|NegativeArraySize)Exception|\b(?:StackOverflow|SystemStack|OutOfMemory|NoMethod|DivisionByZero)Error|Index out of range|unexpectedly found nil"
        );
        // SIGILL, SIGBUS, SIGFPE and SIGSEGV. A failed `assert` ends with SIGABRT.
        matches!(
            self.output.exit,
            CommandExit::Code(132 | 135 | 136 | 138 | 139)
        ) || self.was_stopped()
            || self
                .test_results
                .as_ref()
                .is_some_and(|test_results| test_results.broken && test_results.failing.is_empty())
            || (crash.is_match(&self.text)
                && !pattern!(r"(?i)assert|expected").is_match(&self.text))
    }

    /// Whether the failure arose in the file at `path`, as when the code's own guard throws.
    /// A test that compares a result fails after that code has returned.
    pub fn failed_within(&self, path: &str) -> bool {
        let name = regex::escape(path.rsplit('/').next().unwrap_or(path));
        let place = regex::Regex::new(&format!(r"(?:^|[^\w.-]){name}(?::|\(| (?:on )?line )\d"));
        let is_remark = pattern!(r"(?i)\b(?:warning|note|deprecated)\b");
        let missed_a_throw = pattern!(r"nothing was (?:thrown|raised)|Expected exception");
        let mut lines = self.text.lines().filter(|line| !is_remark.is_match(line));
        place.is_ok_and(|place| lines.any(|line| place.is_match(line)))
            && !missed_a_throw.is_match(&self.text)
    }

    pub fn did_not_build(&self) -> bool {
        let other_compilers = pattern!(
            r"(?m)^\S+\.\w+:\d+:\d+: (?:fatal )?[eE]rror\b|\.java:\d+: error: |^e: \S+\.kts?\b|\berror (?:CS|FS|BC)\d+|undefined reference to|linker command failed|^(?:cc1\w*|g?cc|clang): (?:fatal )?error|^error: file not found|No rule to make target|PHP Parse error|\(CompileError\)|\.rb:\d+.*\(SyntaxError\)|Compilation failed|due to compilation errors"
        );
        pattern!(r"(?m)^error: could not compile|\[(build|setup) failed\]|^# \S+.*\n\S+\.go:\d+:\d+: |error TS\d+|^\W*E?\s*(Syntax|Indentation|Tab)Error\b.*(invalid syntax|indent|outside|Unexpected (token|identifier|reserved)[^\n]*[^N]$)|COMPILATION ERROR|^> Compilation (?:failed|error)|Transform failed|[Ss]yntax error")
            .is_match(&self.text)
            || other_compilers.is_match(&self.text)
    }

    pub fn lacks_coverage(&self) -> bool {
        pattern!(r"(?i)coverage (threshold|failure)|required test coverage|coverage for \w+ .*does not meet").is_match(&self.text)
    }

    pub fn lacks_a_name(&self) -> bool {
        pattern!(
            r"\b(NameError|ReferenceError|TS2304)\b|error\[E04(25|33)\]|\.go:\d+:\d+: undefined: |cannot find symbol|Unresolved reference"
        )
        .is_match(&self.text)
    }

    /// Whether the run failed before its tests could say anything about behaviour.
    pub fn is_broken(&self) -> bool {
        self.did_not_build()
            || self.test_results.as_ref().is_some_and(|test_results| test_results.broken)
            || pattern!(r"\b(ImportError|ModuleNotFoundError|ERR_MODULE_NOT_FOUND)\b|Cannot find module|does not provide an export named").is_match(&self.text)
    }

    pub fn failing(&self) -> impl Iterator<Item = &String> {
        self.test_results
            .iter()
            .flat_map(|test_results| &test_results.failing)
    }

    pub fn transcript(&self) -> Transcript {
        transcript(&self.command, &self.output)
    }
}
