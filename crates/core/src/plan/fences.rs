//! Finds the tasks that a code block has swallowed because its closing fence is missing.

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine, classify, opens_fence, scan};
use super::remarks::Remarks;

/// How many unclosed blocks are repaired. Each costs another pass over the file.
const MOST_REPAIRS: usize = 8;

/// The file's lines, with each such block ended at the first task in it.
pub fn scan_repaired<'a>(text: &'a str, remarks: &mut Remarks) -> Vec<PlanLine<'a>> {
    let mut ends = Vec::new();
    loop {
        let lines = scan(text, &ends);
        let Some(task) = swallowed(&lines).filter(|_| ends.len() < MOST_REPAIRS) else {
            return lines;
        };
        let what = "is in a code block that seems never to be closed, so the block is taken to end before it";
        remarks.doubt(&lines, task, what);
        ends.push(task);
    }
}

/// The line of the first task in a block that seems unclosed.
fn swallowed(lines: &[PlanLine]) -> Option<usize> {
    let is_code = |line: &&PlanLine| matches!(line.kind, LineKind::Code);
    let last_edge = lines.iter().rfind(|line| !is_code(line));
    let ends_open = last_edge.is_some_and(|line| matches!(line.kind, LineKind::Fence(_)));
    lines.iter().enumerate().find_map(|(fence, line)| {
        let LineKind::Fence(language) = line.kind else {
            return None;
        };
        let (opener, _) = opens_fence(line.text.trim_start())?;
        let code: Vec<_> = lines[fence + 1..].iter().take_while(is_code).collect();
        let task = code.iter().position(|line| begins_task(line))?;
        // The next block's opening fence cannot close this one, but its closing fence does.
        let meets_next_block = code[task..].iter().any(|line| {
            opens_fence(line.text.trim_start()).is_some_and(|(other, _)| other == opener)
        });
        let is_last = fence + 1 + code.len() == lines.len();
        let quotes_markdown = ["markdown", "md"].contains(&language);
        (is_last || (!quotes_markdown && (ends_open || meets_next_block)))
            .then_some(fence + 1 + task)
    })
}

fn begins_task(line: &PlanLine) -> bool {
    match classify(line.text.trim_start(), line.indent, 0) {
        LineKind::Item(item) => item.checkbox.is_some() && line.indent <= 1,
        // One `#` begins a comment in many languages.
        LineKind::Heading(2.., title) => {
            Label::of_heading(title).is_some_and(|label| label.style != Style::Coded)
        }
        _ => false,
    }
}
