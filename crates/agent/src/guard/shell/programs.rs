//! Which programs only look, and with which options. One that is not named here may do anything.

use std::sync::LazyLock;

use regex::Regex;

use super::words::Word;
use autobots_core::text::pattern;

/// No argument makes one of these write a file or run a program.
const ALWAYS: &[&str] = &[
    ":",
    "basename",
    "cat",
    "cd",
    "cksum",
    "cmp",
    "column",
    "comm",
    "cut",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "exit",
    "expand",
    "expr",
    "false",
    "fgrep",
    "fold",
    "grep",
    "head",
    "hexdump",
    "id",
    "join",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "nproc",
    "od",
    "paste",
    "printenv",
    "ps",
    "pwd",
    "readlink",
    "realpath",
    "rev",
    "seq",
    "sha1sum",
    "sha256sum",
    "sleep",
    "stat",
    "strings",
    "tac",
    "tail",
    "tr",
    "true",
    "type",
    "uname",
    "wc",
    "which",
    "whoami",
];

pub fn only_looks(program: &str, arguments: &[Word]) -> bool {
    let lacks = |short, long| !has(arguments, short, long);
    let all = |fits: &Regex| arguments.iter().all(|word| fits.is_match(&word.text));
    let operands = || {
        arguments
            .iter()
            .filter(|word| word.text == "-" || !word.text.starts_with('-'))
    };
    match program {
        _ if ALWAYS.contains(&program) => true,
        "printf" => arguments
            .first()
            .is_some_and(|word| word.is_literal && !word.text.starts_with('-')),
        _ if arguments.iter().any(|word| word.may_hide_option) => false,
        "env" => arguments.is_empty(),
        "command" => arguments
            .first()
            .is_some_and(|word| word.is_option("vV", &[])),
        "set" => all(pattern!("^(?:[-+][euxo]+|pipefail)$")),
        "read" => all(pattern!("^(?:-r|[a-z]+)$")),
        "test" => lacks("v", &[]),
        "date" => all(pattern!(r"^(?:\+.*|-u|-R|-I\w*)$")),
        "sort" => lacks("o", &["output", "compress-program"]),
        "tree" => lacks("oR", &[]),
        "file" => lacks("C", &["compile"]),
        "rg" => lacks("z", &["pre", "hostname-bin", "search-zip"]),
        // A second operand is the output.
        "uniq" | "xxd" => {
            operands().count() <= 1
                && arguments
                    .iter()
                    .all(|word| word.is_literal && word.text != "--")
        }
        "tee" => {
            operands().all(|word| word.text == "/dev/null") && all(pattern!("^(?:-a|/dev/null)$"))
        }
        "find" => !arguments
            .iter()
            .any(|word| pattern!("^-(?:delete|fls|fprint.*)$").is_match(&word.text)),
        "sed" => sed(arguments),
        "awk" | "gawk" | "mawk" => awk(arguments),
        "git" => git(arguments),
        "node" | "python" | "python3" | "rustc" => {
            matches!(arguments, [only] if only.text == "--version")
        }
        _ => false,
    }
}

fn has(arguments: &[Word], short: &str, long: &[&str]) -> bool {
    arguments.iter().any(|word| word.is_option(short, long))
}

/// Only scripts of the common commands pass, so none has `w`, `W` or `e`.
fn sed(arguments: &[Word]) -> bool {
    let mut scripts = Vec::new();
    let mut first_operand = None;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.text.as_str() {
            text if pattern!("^(?:-[nErsuz]*e|--expression)$").is_match(text) => {
                scripts.extend(words.next())
            }
            text if pattern!("^(?:-[nErsuz]+|--quiet|--silent|--regexp-extended)$")
                .is_match(text) => {}
            text if text.starts_with('-') => return false,
            _ => first_operand = first_operand.or(Some(word)),
        }
    }
    if scripts.is_empty() {
        scripts.extend(first_operand);
    }
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        // A delimiter inside brackets does not end a pattern, so brackets may hold none.
        let part = |end: char| {
            format!(r"(?:[^{end}\\\[\n]|\\.|\[\^?[^{end}\\\[\]^\n][^{end}\\\[\]\n]*\])*")
        };
        let replace = ['/', '|', '#', ',']
            .map(|end| format!("s[{end}]{0}[{end}]{0}[{end}][gpiI0-9]*", part(end)));
        let source = format!(
            r"^(?:[\s;,!{{}}$+~0-9pdqQnNPDgGhHxl=]|/{}/I?|(?:{})\s*(?:[;}}]|$))*$",
            part('/'),
            replace.join("|")
        );
        Regex::new(&source).expect("valid")
    });
    scripts
        .iter()
        .all(|script| script.is_literal && HARMLESS.is_match(&script.text))
}

fn awk(mut arguments: &[Word]) -> bool {
    while let [option, rest @ ..] = arguments
        && option.text.starts_with('-')
    {
        arguments = match option.text.as_str() {
            "-F" | "-v" => rest.get(1..).unwrap_or_default(),
            text if text.starts_with("-F") => rest,
            _ => return false,
        };
    }
    // A `>` before any `print` is a comparison.
    let acts = pattern!(r"(?s)system|getline|@|print.*>|(?:^|[^|])\|(?:[^|]|$)");
    arguments
        .first()
        .is_some_and(|program| program.is_literal && !acts.is_match(&program.text))
}

/// The subcommand with what follows it, and whether the options before it are harmless.
pub fn past_git_options(mut arguments: &[Word]) -> (bool, &[Word]) {
    let mut is_harmless = true;
    while let [option, rest @ ..] = arguments
        && option.text.starts_with('-')
    {
        let text = option.text.as_str();
        is_harmless &=
            ["-C", "-P", "--no-pager", "--no-optional-locks", "--version"].contains(&text);
        let takes_value = [
            "-C",
            "-c",
            "--git-dir",
            "--work-tree",
            "--namespace",
            "--config-env",
        ]
        .contains(&text);
        is_harmless &= !takes_value || rest.first().is_some_and(|value| value.is_literal);
        arguments = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    (is_harmless, arguments)
}

fn git(arguments: &[Word]) -> bool {
    let (is_harmless, rest) = past_git_options(arguments);
    let Some((subcommand, rest)) = rest.split_first() else {
        return is_harmless;
    };
    let first = rest.first().map_or("", |word| word.text.as_str());
    let lists = pattern!("^(?:-[arvl]+|--(?:list|all|remotes|verbose|show-current))$");
    let looks = match subcommand.text.as_str() {
        "blame" | "cat-file" | "check-ignore" | "describe" | "diff" | "diff-tree"
        | "for-each-ref" | "log" | "ls-files" | "ls-tree" | "merge-base" | "rev-list"
        | "rev-parse" | "shortlog" | "show" | "show-ref" | "status" | "version" => true,
        "grep" => !has(rest, "O", &["open-files-in-pager"]),
        "branch" | "tag" | "remote" => rest.iter().all(|word| lists.is_match(&word.text)),
        "stash" | "worktree" => ["list", "show"].contains(&first),
        "reflog" => ["", "show"].contains(&first),
        "config" => ["--get", "--get-all", "--list", "-l", "get", "list"].contains(&first),
        _ => false,
    };
    is_harmless && looks && !has(rest, "", &["output", "ext-diff", "textconv", "filters"])
}
