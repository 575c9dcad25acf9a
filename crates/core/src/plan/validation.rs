//! Reads the commands under `## Validation Commands`.

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use super::sections::opens_phase;
use crate::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

static CAPTION: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^(?:\**[A-Za-z][\w ]{0,30}(?:\**:|:\*+)\s+|[Rr]un\s+|\$\s+)"));
static PROSE: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^(?:\*|\(?(?i:none|n/a|tbd)\)?\.?$|[A-Z][a-z]*(?:[\s.,]|$))|:$"));
/// A line that the lines after it rely on.
static SCRIPT: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^(?:cd|pushd|export|source|\.|set|if|for|while|case)\s|^\w+=\S*$|<<|[{(]$")
});

/// Gives the commands, and hides their lines so that none is taken for a task.
pub fn take(lines: &mut [PlanLine]) -> Vec<String> {
    let mut commands = Vec::new();
    let mut start = 0;
    while let Some(found) = lines[start..].iter().position(opens_section) {
        start += found;
        let length = lines[start + 1..].iter().position(closes_section);
        let end = length.map_or(lines.len(), |length| start + 1 + length);
        read(&lines[start..end], &mut commands);
        for line in lines[start..end].iter_mut() {
            line.kind = LineKind::Hidden;
        }
        start = end;
    }
    // To a shell, a no-break space from a web page is part of a word.
    commands
        .iter()
        .map(|command| command.replace('\u{a0}', " "))
        .collect()
}

fn opens_section(line: &PlanLine) -> bool {
    line.heading().is_some_and(|(level, title)| {
        let words = title
            .split(|c: char| !c.is_alphabetic())
            .filter(|word| !word.is_empty());
        level == 2
            && words
                .map(str::to_lowercase)
                .take(2)
                .eq(["validation", "commands"])
    })
}

fn closes_section(line: &PlanLine) -> bool {
    line.heading().is_some_and(|(level, title)| {
        let opens_task =
            Label::of(title).is_some_and(|label| matches!(label.style, Style::Task | Style::Step));
        level <= 2 || opens_task || opens_phase(title)
    })
}

fn read(lines: &[PlanLine], commands: &mut Vec<String>) {
    for (index, line) in lines.iter().enumerate() {
        match &line.kind {
            LineKind::Item(item) => commands.extend(in_bullet(item.text)),
            LineKind::Prose
                if line.text.trim_start().starts_with('`') && line.text.ends_with('`') =>
            {
                commands.extend(in_bullet(line.text));
            }
            LineKind::Fence(language) if !["json", "yaml", "toml", "output"].contains(language) => {
                let code = lines[index + 1..]
                    .iter()
                    .take_while(|line| matches!(line.kind, LineKind::Code));
                commands.extend(in_block(code.map(|line| line.text).collect()));
            }
            _ => {}
        }
    }
}

fn in_bullet(text: &str) -> Vec<String> {
    let Some(first) = text.find('`') else {
        let command = CAPTION.replace(text, "");
        let is_command = !command.is_empty() && !PROSE.is_match(&command);
        return is_command
            .then(|| command.into_owned())
            .into_iter()
            .collect();
    };
    // Later code spans are commands only in a list of them, not in a remark about the first.
    let mut commands: Vec<String> = Vec::new();
    let mut rest = &text[first..];
    let mut joint = "";
    loop {
        let inner = rest.trim_start_matches('`');
        let Some((command, after)) = inner.split_once(&rest[..rest.len() - inner.len()]) else {
            break;
        };
        let command = command.trim().trim_start_matches("$ ");
        match commands.last_mut() {
            Some(last) if joint == "&&" => last.extend([" && ", command]),
            _ if command.is_empty() => {}
            _ => commands.push(command.to_owned()),
        }
        let Some(next) = after.find('`') else { break };
        (rest, joint) = (&after[next..], after[..next].trim_matches([' ', ',']));
        if !["", "and", "then", "and then", "&&"].contains(&joint) {
            break;
        }
    }
    commands
}

fn in_block(lines: Vec<&str>) -> Vec<String> {
    let has_prompts = lines.iter().any(|line| line.trim_start().starts_with("$ "));
    let mut commands: Vec<String> = Vec::new();
    let mut goes_on = false;
    for line in lines.iter().map(|line| line.trim()) {
        match commands.last_mut() {
            Some(last) if goes_on => last.extend(["\n", line]),
            _ if line.is_empty() || line.starts_with('#') => continue,
            // Beside prompts, other lines are output.
            _ if has_prompts && !line.starts_with("$ ") => continue,
            _ => commands.push(line.trim_start_matches("$ ").to_owned()),
        }
        goes_on = line.ends_with(['\\', '|']) || line.ends_with("&&");
    }
    if commands.len() > 1 && commands.iter().any(|command| SCRIPT.is_match(command)) {
        // `set -e` alone would pass over a failure on the left of `&&`.
        let checked = |command: &String| {
            if command.contains("&&") && !opens_block(command) {
                format!("{command}\n[ $? -eq 0 ]")
            } else {
                command.clone()
            }
        };
        let script: Vec<_> = commands.iter().map(checked).collect();
        return vec![format!("set -e\n{}", script.join("\n"))];
    }
    commands
}

fn opens_block(command: &str) -> bool {
    let first = command.split(' ').next().unwrap_or_default();
    ["if", "elif", "for", "while"].contains(&first)
        || command.contains("<<")
        || command.ends_with(['{', '('])
}
