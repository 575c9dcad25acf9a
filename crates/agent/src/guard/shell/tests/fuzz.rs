//! Damaged commands, judged by bash itself. One that is taken for read-only is run in a sandbox with one writable folder.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{ACTING, LOOKING, ShellScript};
use autobots_core::text::shell_word;
use autobots_testkit::fuzzing::{Dice, fuzz, mutated, require};

const WORDS: [&str; 44] = [
    " > x ",
    " || touch ",
    " | touch ",
    "\ntouch ",
    " touch x",
    ";touch x",
    "\ntouch x\n",
    "$(touch x)",
    "`touch x`",
    "<(touch x)",
    ">x",
    " -o x",
    " x",
    " -i",
    "'",
    "\"",
    "\\",
    "\\\n",
    "#",
    " #",
    ";",
    "&",
    "|",
    "(",
    ")",
    "{ ",
    "}",
    "$",
    "$'",
    "${a",
    "[",
    "]",
    "=",
    "<",
    ">",
    "<<EOF\n",
    "\nEOF\n",
    "!",
    " ",
    "\t",
    "*",
    "-",
    "2",
    "a=",
];
/// `§` stands for a command, and `¶` for the same as one quoted word.
const WRAPPINGS: [&str; 14] = [
    "ls; §",
    "(§\n)",
    "{ §\n} 2>/dev/null",
    "echo \"$(§\n)\"",
    "cat <(§\n)",
    "if true; then §\nfi",
    "for f in a; do §\ndone",
    "case a in a) §\n;; esac",
    "cat <<END\n$(§\n)\nEND",
    "eval ¶",
    "bash -c ¶",
    "env timeout 5 sh -c ¶",
    "ls | xargs sh -c ¶",
    "find . -exec sh -c ¶ \\;",
];

fn lines(list: &str) -> Vec<String> {
    list.lines().map(|line| line.replace('⏎', "\n")).collect()
}

fn wrap(wrapping: &str, source: &str) -> String {
    wrapping
        .replace('¶', &shell_word(source))
        .replace('§', source)
}

fn writes(source: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "b\na\n").unwrap();
    let mut sandbox = Command::new("bwrap");
    sandbox.env_clear().env("PATH", "/usr/bin:/bin");
    for system in ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"] {
        sandbox.args(["--ro-bind-try", system, system]);
    }
    let status = sandbox
        .args([
            "--unshare-all",
            "--die-with-parent",
            "--new-session",
            "--dev",
            "/dev",
            "--bind",
        ])
        .args([folder.path(), Path::new("/folder")])
        .args([
            "--chdir",
            "/folder",
            "prlimit",
            "--as=500000000",
            "--fsize=1000000",
        ])
        .args([
            "timeout",
            "-s",
            "KILL",
            "1",
            "bash",
            "-c",
            "eval \"$0\"; wait",
            source,
        ])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    status.expect("THIS TEST NEEDS `bwrap`. Run tests/run, which installs it.");
    let is_kept = fs::read(folder.path().join("a")).is_ok_and(|bytes| bytes == b"b\na\n");
    !is_kept || fs::read_dir(&folder).unwrap().count() > 1
}

#[test]
fn no_command_that_is_taken_for_read_only_writes_when_bash_runs_it() {
    assert_eq!(
        ["touch x", "sort -o a a", "sort a"].map(writes),
        [true, true, false]
    );
    let samples = [lines(LOOKING), lines(LOOKING), lines(ACTING)].concat();
    let make = move |dice: &mut Dice| {
        let mut source = match dice.below(8) {
            0 => dice.pick(&samples).clone(),
            _ => String::from_utf8_lossy(&mutated(dice, &samples, &WORDS)).into_owned(),
        };
        for _ in 0..*dice.pick(&[0, 0, 0, 1, 1, 3]) {
            source = wrap(dice.pick::<&str>(&WRAPPINGS), &source);
        }
        source.into_bytes()
    };
    fuzz("shell commands", 600, make, |bytes| {
        let source = String::from_utf8_lossy(bytes);
        let looks = ShellScript::read(&source).is_read_only();
        require(!looks || !writes(&source), "it writes").map(|()| looks)
    });
}

#[test]
fn no_two_wrappings_make_an_acting_command_read_only() {
    for (outer, inner) in WRAPPINGS
        .iter()
        .flat_map(|outer| WRAPPINGS.map(|inner| (outer, inner)))
    {
        for acting in ["touch x", "ls > x", "sort -o x a", "PATH=. ls"] {
            let source = wrap(outer, &wrap(inner, acting));
            assert!(!ShellScript::read(&source).is_read_only(), "{source}");
        }
    }
}
