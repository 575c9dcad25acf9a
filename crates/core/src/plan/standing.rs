//! Reads the signs on a task's first line that call it off, or say that it is done.

use super::lines::PlanLine;
use super::markdown::ListedTask;
use super::remarks::Remarks;
use crate::text::pattern;

/// `dash_calls_off` is false in the dialects where `[-]` means "begun".
pub fn is_called_off(
    lines: &[PlanLine],
    entry: &ListedTask,
    is_excluded: bool,
    dash_calls_off: bool,
    remarks: &mut Remarks,
) -> bool {
    let line = &lines[entry.line];
    let text = line.words().trim_matches(['*', ' ']);
    let opens_struck = text.starts_with("~~") || entry.title.starts_with("~~");
    let says_so = pattern!(
        r"(?i)(?:[(\[—–]|\s-\s)[\s*]*(?:deferred|cancell?ed|postponed|dropped|rejected|skip(?:ped)?|not needed|do not do|won.?t (?:do|fix)|out of scope)[\s*]*(?:$|[)\](:,—–])"
    );
    let is_dashed = line.checkbox().is_some_and(|checkbox| checkbox.dashed);
    if is_excluded {
        remarks.leave_out(lines, entry.line, "is listed as not to be built now");
    } else if opens_struck && text.ends_with("~~") {
        remarks.leave_out(lines, entry.line, "is struck out");
    } else if opens_struck || says_so.is_match(text) {
        remarks.doubt(lines, entry.line, "seems to be called off, and is left out");
    } else if is_dashed && dash_calls_off {
        let what = "may be called off or only begun, and is left out";
        remarks.doubt(lines, entry.line, what);
    } else {
        return false;
    }
    true
}

/// For a task with no box, such as `## Step 1: Cart ✅`.
pub fn is_marked_done(line: &PlanLine) -> bool {
    pattern!(
        r"[✅✓✔☑]|\[[xX]\](?:[^(]|$)|(?:[(\[—–]|\s-\s)[\s*]*(?i:done|completed?)[\s*]*(?:[)\]]|$)"
    )
    .is_match(line.words())
}

/// Whether a task that its boxes call done still lists work: an open box, or numbered steps after its last box.
pub fn has_work_left(lines: &[PlanLine], entry: &ListedTask) -> bool {
    let own: Vec<_> = entry.own_lines().map(|line| &lines[line]).collect();
    let mut boxes = own.iter().filter_map(|line| line.checkbox());
    let mut after_boxes = own.iter().rev().take_while(|it| it.checkbox().is_none());
    boxes.any(|checkbox| !checkbox.ticked && !checkbox.optional && !checkbox.dashed)
        || after_boxes.any(|it| it.indent <= 1 && it.item().is_some_and(|it| it.number.is_some()))
}
