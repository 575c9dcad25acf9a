//! Plans in no tool's format: what is taken for a task, and when that is a guess.

use super::*;

/// The titles of the tasks to build, then the numbers of the lines that make it a guess.
fn reading(text: &str) -> String {
    let plan = plan(text);
    let wanted = plan.tasks.iter().filter(|task| plan.wants(task));
    let titles = Vec::from_iter(wanted.map(|task| task.title.as_str())).join(", ");
    let doubts = plan.remarks.doubts.iter();
    titles + &String::from_iter(doubts.map(|doubt| format!(" ?{}", doubt.line + 1)))
}

#[track_caller]
fn assert_readings(cases: &[(&str, &str)]) {
    let wrong = cases
        .iter()
        .map(|(text, right)| (text, reading(text), right));
    let wrong: Vec<_> = wrong.filter(|(_, read, right)| read != **right).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn headings_that_name_steps_stories_or_phases_are_tasks() {
    assert_readings(&[
        ("### Task 1: A\n### Task 2 B\nText", "A, B"),
        ("# Task 1: A\n## How\n# Task 2: B", "A, B"),
        ("<task>\n  <name>Task 1: A</name>\n</task>", "A"),
        (
            "# T\n## Context\n1. old\n## Step 1 — A\n- x\n## Step 2) B\n- [ ] y\n## Gotchas\n- z",
            "A, B",
        ),
        (
            "# T\n## Changes\n### 1. A\n1. x\n### 2) B\n## Files to modify\n1. a.js",
            "A, B",
        ),
        (
            "# T\n## Phase 1: A\n1. x\n2. y\n## Phase II - B\nText",
            "A, B",
        ),
        ("# T\n**Step 1: A**\n1. x\n\n**Step 2: B**", "A, B"),
        (
            "# T\n## Risks\n1. x\n## Steps\n1. A\n2. B\n## Test plan\n1. y",
            "A, B",
        ),
        (
            "# PRD\n## Goals\n- x\n### US-001: A\n**Acceptance Criteria:**\n- [ ] y\n### US-002 B\n- [ ] y\n## Open Questions\n- z?",
            "A, B",
        ),
        ("## Epic 1\n### Story 1.1: A\n### Story 1.2: B", "A, B"),
        (
            "## Phase 1\n- [ ] A\n## Phase 2\n- Cart\n  - [ ] B\n  - [ ] C",
            "A, B, C",
        ),
    ]);
}

#[test]
fn checks_and_what_is_called_off_are_named_and_not_built() {
    let cases = [
        ("- [ ] A\n## Verification\n- [ ] Tests pass", "A"),
        (
            "- [ ] A\n\n**Test plan:**\n\n- [ ] It loads\n\n- [ ] B",
            "A, B",
        ),
        (
            "## Step 1: A\n## 3. Success Criteria\n### Manual\n- [ ] It loads",
            "A",
        ),
        ("- [ ] A\n## Out of scope\n- [ ] Add tax", "A"),
        ("- [ ] A\n## Rollback\n- [ ] Drop the table", "A"),
        ("- [ ] A\n## Rejected ideas\n- [ ] Drop the table", "A"),
        ("- [ ] A\n- [ ] ~~B~~", "A"),
        ("### Task 1: A\n## Future work\n### Task 2: B", "A"),
    ];
    assert_readings(&cases);
    for (text, _) in cases {
        assert_eq!(plan(text).remarks.left_out.len(), 1, "{text}");
    }
    assert_readings(&[
        (
            "# Test plan\n- [ ] A\n## Email verification\n- [ ] B\n## Testing\n- [ ] C",
            "A, B, C",
        ),
        (
            "## 1. Core\n- [ ] 1.1 A\n## 2. Verification\n- [-] 2.1 B",
            "A, B",
        ),
        ("## Non-goals\nNone.\n### Task 1: A", "A"),
    ]);
    assert!(refusal("# T\nMake it so.\n## Verification\n- [ ] Tests pass").contains("no tasks"));
    let goal = plan("## Step 1: A\n## Verification\nRun it.").goal;
    assert_eq!(goal, "## Verification\nRun it.");
}

#[test]
fn what_may_or_may_not_be_a_task_makes_the_reading_a_guess() {
    assert_readings(&[
        ("- Cart\n  - [ ] A\n- [ ] B", "A, B ?1"),
        ("- [ ] A\n- B\n- [ ] C\n- Note: x", "A, B, C ?2"),
        ("- [ ] T001 A\n- [ ] B\n- T003 C", "A, B, C ?2 ?3"),
        ("- [ ] A\n```\ncode\n- [ ] B", "A, B ?4"),
        (
            "### Task 1: A\n```js\nx\n### Task 2: B\n```js\ny\n```",
            "A, B ?4",
        ),
        (
            "### Task 1: A\n```\nx\n### Task 2: B\n```\ny\n```",
            "A, B ?4",
        ),
        ("### Task 1: A\n### Refunds\n**Task 3: C**", "A ?2 ?3"),
        ("### Task 1: A\n## Also\n- [ ] B", "A ?3"),
        ("## Step 1: A\n## Refunds\nDo them.", "A ?2"),
        ("## Phase 1\n- [ ] A\n## Phase 2: B\nText", "A, B ?3"),
        (
            "## Phase 1\n- [ ] T001 A\n## Phase 2\nNone of the forms can be sent",
            "A ?3",
        ),
        (
            "## Phase 1\n- [ ] T001 A\n## Phase 2\n\n(none — it is merged)\n\n---",
            "A",
        ),
        ("## Cart\n- [ ] A\n## Pay\n- B", "A ?4"),
        ("- [ ] A\n[ ] B", "A ?2"),
        (
            "- [ ] A\n## Verification\n- [ ] Send a code by email",
            "A ?3",
        ),
        ("- [ ] A\n- [-] B\n- [ ] C (deferred)", "A ?2 ?3"),
        ("## Step 1: A ✅\n## Step 2: B", "B ?1"),
        (
            "# T\n## Changes\n### `a.js`\n- x\n### `b.js`",
            "`a.js`, `b.js` ?3",
        ),
        ("- A\n- B", "A, B ?1"),
        ("# T\n## Fix\nStop it.\n\nTest that:\n1. A", "A ?6"),
        ("# T\n## User Stories\n1. A\n## Next Steps\n1. B", "A, B ?3"),
        ("# T\n## Context\nAdd it.\n## Testing\n- [ ] A", "A ?5"),
        ("## Tasks\n| 1 | Cart |\n## Before\n- [ ] A", "A ?1"),
        ("## Stories\n### US-1: A\n### TS-1: B\nText", "A ?3"),
        ("## Tasks\n- [ ] A\n### B\nText", "A ?3"),
        ("- [ ] A\n\nTODO: B", "A ?3"),
        ("- [x] A\n  - [ ] More\n- [ ] B", "B ?1"),
        ("### Task 1: A\n- [x] Ready\n\n1. Add it", " ?1"),
        ("## Step 1: A\n## Step 2: B (skipped, for now)", "A ?2"),
    ]);
}

#[test]
fn a_box_that_an_earlier_reading_took_for_a_task_can_still_be_ticked() {
    let story = "### US-001: A\n- [§] It  works\n  - [§] Well\n- [ ] It works\n";
    assert_eq!(
        tick_titled(story.replace('§', " ").as_bytes(), "It works"),
        Some(story.replace('§', "x").into_bytes())
    );
}
