//! The shell that does, in a container, what this program does in any other sandbox.
//!
//! It needs only the built-ins of a POSIX shell. `cat` and `sleep` are used where they exist.

use std::path::Path;

use crate::SandboxCommand;
use crate::inside::{BASH, SH};

/// The first process. A child of it waits for the input to close, so that it can itself collect
/// orphans, and no command can end the container by killing that child.
pub const FIRST: &str = r#"exec 3<&0 2>/dev/null
echo ready
while :; do
  { while read -r line; do :; done; exit 0; } <&3 &
  wait $! && break
done
kill -TERM -1
tries=0
while [ $tries -lt 20 ] && kill -0 -1; do tries=$((tries + 1)); sleep 0.05; done
exit 0"#;

/// Leaves a file, and prints the best shell and the PATH.
pub const TRIAL: &str = r#": >trial
(PATH=/bin:/usr/bin:$PATH; command -v bash) || echo /bin/sh
printf '%s\n' "$PATH""#;

pub const NO_AUTOBOTS: &str = "#!/bin/sh\n\
    echo \"Autobots' own tools cannot run in the container that [verify] image names.\" >&2\n\
    exit 127\n";

/// Keeps a shell alive through a signal to its group, and leaves its children as they were.
const OUTLAST: &str = "trap : HUP INT QUIT TERM";

/// Prints its process id, then the command's output, then `mark`, the exit code and a newline.
/// It lives on while anything holds that output open, so that a server is not cut off.
/// All of it comes by the shell's input, where other programs cannot see the values or the mark.
///
/// `None` if the command holds a NUL where a shell cannot.
pub fn command(command: &SandboxCommand, cwd: &Path, shell: &str, mark: &str) -> Option<String> {
    let (loader, name) = if shell.ends_with("/bash") {
        (BASH, "bash")
    } else {
        (SH, "sh")
    };
    let mut exports = String::new();
    let mut odd = String::new();
    for (name, value) in &command.env {
        let pair = quote(&format!("{name}={value}"));
        if is_shell_name(name) {
            exports += &format!("command export {pair}\n");
        } else {
            odd += &format!(" {pair}");
        }
    }
    if !odd.is_empty() {
        odd = format!("/usr/bin/env --{odd}");
    }
    let input = match &command.stdin {
        Some(text) => {
            let format = text.replace('\\', r"\\").replace('%', "%%");
            let format = format.replace('\0', r"\000").replace('-', r"\055");
            format!("printf {} |", quote(&format))
        }
        None => "exec </dev/null;".to_owned(),
    };
    let script = quote(&command.script);
    let cwd = quote(&cwd.to_string_lossy());
    let shell = quote(shell);
    let loader = quote(loader);
    let whole = format!(
        r#"{{
echo $$
{OUTLAST}
{{
  {OUTLAST}
  printf %s {script} | {{
    {OUTLAST}
    {input} (
      exec 2>&1
      cd {cwd} 2>/dev/null || {{ printf 'could not start in %s: there is no such folder\n' {cwd}; exit 126; }}
      {exports}
      exec {odd} {shell} -c {loader} {name}
    )
  }} 3<&0
  echo "{mark}$?"
}} | {{
  trap '' HUP INT QUIT TERM
  command -v cat >/dev/null && exec cat
  while IFS= read -r line; do printf '%s\n' "$line"; done
}}
exit
}} 2>/dev/null
"#
    );
    (!whole.contains('\0')).then_some(whole)
}

/// Signals the processes of the session that `leader` leads, those `known` from an earlier
/// signal, and all that they started. Prints their ids.
pub fn signal(signal: &str, leader: u32, known: &[u32]) -> String {
    let known: String = known.iter().map(|pid| format!("{pid} ")).collect();
    format!(
        r#"exec 2>/dev/null
set +f
family=' {leader} {known}' before=
until [ "$family" = "$before" ]; do
  before=$family
  for folder in /proc/[0-9]*; do
    pid=${{folder#/proc/}}
    case $family in *" $pid "*) continue; esac
    read -r stat <"$folder/stat" || continue
    set -- ${{stat##*") "}}
    case $family in *" $2 "* | *" $4 "*) family="$family$pid "; esac
  done
done
kill -{signal} $family -{leader}
echo $family
"#
    )
}

fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
