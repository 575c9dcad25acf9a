//! Finds what a program such as `env`, `xargs` or `sh -c` goes on to run.

use super::words::{Word, joined};
use autobots_core::text::pattern;

/// What a wrapper such as `env` or `xargs` goes on to run.
pub struct Wrapped {
    pub inner: Vec<Inner>,
    /// The wrapper does nothing of its own.
    pub only_wraps: bool,
}

/// One thing that a wrapper runs or sets.
pub enum Inner {
    Words(Vec<Word>),
    Source(String),
    /// The name of a variable that the wrapper sets.
    Variable(String),
    Unknown,
}

/// `None` if `program` runs no command of its arguments.
pub fn unwrap(program: &str, arguments: &[Word]) -> Option<Wrapped> {
    // The wrapper's options that stand alone, those that take a value, and the operands before the command.
    let (alone, valued, operands): (&[&str], &[&str], usize) = match program {
        "sh" | "bash" | "dash" | "zsh" | "ksh" => return shell(arguments),
        "eval" => return Some(only(source(arguments))),
        "find" => {
            return Some(Wrapped {
                inner: found(arguments),
                only_wraps: false,
            });
        }
        "command"
            if arguments
                .first()
                .is_some_and(|word| word.is_option("vV", &[])) =>
        {
            return None;
        }
        "command" | "time" => (&["-p"], &[], 0),
        "builtin" | "exec" | "nohup" | "setsid" | "busybox" => (&[], &[], 0),
        "env" => (
            &["-", "-i", "-0", "--ignore-environment"],
            &["-u", "--unset", "-C", "--chdir"],
            0,
        ),
        "nice" => (&[], &["-n", "--adjustment"], 0),
        "stdbuf" => (&[], &["-i", "-o", "-e"], 0),
        "timeout" => (
            &["-v", "--foreground", "--preserve-status"],
            &["-k", "--kill-after", "-s", "--signal"],
            1,
        ),
        "sudo" | "doas" => (&["-E", "-H", "-n"], &["-u", "--user", "-g", "--group"], 0),
        "xargs" => (
            &["-0", "-r", "-t", "--null", "--no-run-if-empty"],
            &["-n", "-P", "-I", "-d", "-L", "-a", "--max-args"],
            0,
        ),
        _ => return None,
    };
    let Some(mut command) =
        past_options(arguments, alone, valued).and_then(|rest| rest.get(operands..))
    else {
        return Some(only(Inner::Unknown));
    };
    let own = &arguments[..arguments.len() - command.len()];
    let mut inner = Vec::new();
    inner.extend(
        own.iter()
            .any(|word| !word.is_literal)
            .then_some(Inner::Unknown),
    );
    while let [first, rest @ ..] = command
        && let Some((name, _)) = first.text.split_once('=')
        && ["env", "sudo", "time"].contains(&program)
    {
        inner.push(Inner::Variable(name.into()));
        inner.extend((!first.is_literal).then_some(Inner::Unknown));
        command = rest;
    }
    inner.push(Inner::Words(match program {
        "xargs" if !command.is_empty() => fed(own, command),
        _ => command.to_vec(),
    }));
    let only_wraps = !command.is_empty() && !["sudo", "doas", "nohup"].contains(&program);
    Some(Wrapped { inner, only_wraps })
}

fn only(inner: Inner) -> Wrapped {
    Wrapped {
        inner: vec![inner],
        only_wraps: true,
    }
}

fn source(words: &[Word]) -> Inner {
    if words.iter().all(|word| word.is_literal) {
        Inner::Source(joined(words))
    } else {
        Inner::Unknown
    }
}

/// `None` at an option that is not known, since it may take a value.
fn past_options<'a>(mut words: &'a [Word], alone: &[&str], valued: &[&str]) -> Option<&'a [Word]> {
    while let Some(text) = words.first().map(|word| word.text.as_str()) {
        let is_joined = |option: &&str| {
            text.strip_prefix(*option)
                .is_some_and(|value| option.len() == 2 || value.starts_with('='))
        };
        words = match text {
            "--" => return words.get(1..),
            _ if !text.starts_with('-') => break,
            _ if valued.contains(&text) => words.get(2..)?,
            _ if alone.contains(&text) || valued.iter().any(is_joined) => words.get(1..)?,
            _ => return None,
        };
    }
    Some(words)
}

fn shell(mut arguments: &[Word]) -> Option<Wrapped> {
    let mut has_source = false;
    while let [option, rest @ ..] = arguments
        && option.text.starts_with(['-', '+'])
    {
        if !pattern!("^-[celuxn]*o?$").is_match(&option.text) {
            return Some(only(Inner::Unknown));
        }
        has_source |= option.text.contains('c');
        arguments = rest
            .get(usize::from(option.text.ends_with('o'))..)
            .unwrap_or_default();
    }
    match arguments.get(..1) {
        Some(first) if has_source => Some(only(source(first))),
        // A file, which is a program like any other.
        Some(_) => None,
        None => Some(only(Inner::Unknown)),
    }
}

/// The command of `xargs`, with the words that its input will give.
fn fed(own: &[Word], command: &[Word]) -> Vec<Word> {
    let at = own.iter().rposition(|word| word.text.starts_with("-I"));
    let mark = at.and_then(|at| match &own[at].text[2..] {
        "" => own.get(at + 1).map(|word| word.text.as_str()),
        mark => Some(mark),
    });
    match mark {
        Some(mark) => filled(command, mark, true),
        None => [command, &[Word::unknown(true)]].concat(),
    }
}

fn filled(command: &[Word], mark: &str, may_hide_option: bool) -> Vec<Word> {
    let fill = |word: &Word| {
        if word.text.contains(mark) {
            Word {
                text: word.text.clone(),
                ..Word::unknown(may_hide_option || word.may_hide_option)
            }
        } else {
            word.clone()
        }
    };
    command.iter().map(fill).collect()
}

fn found(arguments: &[Word]) -> Vec<Inner> {
    let mut inner = Vec::new();
    let mut rest = arguments;
    while let Some(at) = rest
        .iter()
        .position(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.text.as_str()))
    {
        rest = &rest[at + 1..];
        let ends = |at: &usize| {
            rest[*at].text == ";" || rest[*at].text == "+" && *at > 0 && rest[at - 1].text == "{}"
        };
        let (command, after) = rest.split_at((0..rest.len()).find(ends).unwrap_or(rest.len()));
        inner.push(Inner::Words(filled(command, "{}", false)));
        rest = after;
    }
    inner
}
