//! Damaged plans of every dialect.

use std::collections::BTreeSet;

use super::*;
use autobots_testkit::fuzzing::{Dice, Judged, fuzz, mutated, require};

const SAMPLES: [&str; 14] = [
    "# Till\n## Context\nOld.\n## Step 1 — Drop\n- a\n## Step 2 Test\n- [ ] b\n## Verification\n- [ ] passes\n",
    "# PRD\n## User Stories\n### US-001: Join\n**Acceptance Criteria:**\n- [ ] a\n### US-002: Leave\n- [x] b\n## Non-Goals\n- c\n",
    "- Cart\n  - [ ] Refunds\n- [ ] Help\n- Pay\n- [ ] ~~Tax~~\n## Phase 2\nMore.\n",
    include_str!("../../../../../examples/shop/plan.md"),
    include_str!("../../../../../examples/counter/plan.md"),
    "# Shop\n**Goal:** Sell.\n## Chunk 1\n### Task 1: Cart\n- [X] a\n- [ ] b\n````md\n```\n- [ ] no\n````\n### Task 2b — Pay\nDepends on: 1\n- [ ] c\n## Success Criteria\n- [ ] sold\n",
    "# Fix\n## Validation Commands\n- `make a`\n- [ ] make c\n```sh\ncd x\nmake f \\\n  -j2\n```\n### Iteration 1: One\n- [x] a\n- [-] b\n",
    "# Tasks\n## Phase 1\n- [X] T001 [P] [US1] Add\n- [ ] **T002** [P] Check\n  - twice\n- [ ] T003 Ship [depends on T001-T002]\n\n**Checkpoint**: works\n",
    "- [x] 1. Index\n  - _Requirements: 2.1_\n\n- [ ]* 1.1 Test it\n- [-] 2. Search\n  - [ ] 2.1 é\n- [ ]* 3. Polish\n",
    "---\ntags: a\n---\n## 1. Core\n- [x] 1.1 Parse\n  - [ ] 1.1.1 Deep\n- [ ] 1.10 Print\n<!-- - [ ] no -->\n## 2. Proof\n- [ ] AC-1: Works\n",
    "Pi\n==\n- [ ] Step 1: Parse\n- [ ] Step 2: Print (depends on: none)\n\n---\n## Step 1: Parsing\n1. Read it.\n## Step 2: Printing\n- [ ] Show it.",
    "<!-- autobots plan, format 1 -->\n# Shop\n\n## Task a: Ship\n\n- [ ] Finished\n- Depends on: none\n- Example: 1 gives 2.\n\nWords.\n\n## Task b: Pay\n\n- [ ] Finished\n- Checkpoint: try it\n",
    r#"{"project":"Shop","userStories":[{"id":"US-1","title":"Cart","acceptanceCriteria":["a"],"priority":2,"passes":true},{"id":"US-2","title":"Pay","priority":1}]}"#,
    r#"{"master":{"tasks":[{"id":1,"title":"Cart","status":"done","dependencies":[]},{"id":2,"title":"Pay","dependencies":[1],"subtasks":[{"id":1,"title":"Card"}]}]}}"#,
];
const WORDS: [&str; 26] = [
    "- [ ] ",
    "- [x] ",
    "[]",
    "[✓]",
    "1. ",
    "2.1 ",
    "T002 ",
    "[P] ",
    "## ",
    "### Task 1: ",
    "```",
    "~~~",
    "<!--",
    "-->",
    "---",
    "**",
    "  ",
    "> ",
    " (depends on 2)",
    "Depends on: 1-99999999999999999999",
    "## Validation Commands",
    "`",
    "é",
    "1",
    "2",
    "done",
];

fn judge(bytes: &[u8]) -> Judged {
    let plan = match parse(bytes, "plan.md") {
        Ok(plan) => plan,
        Err(error) => {
            return require(error.hint.is_some(), "a refusal has no hint").map(|()| false);
        }
    };
    let mut placed = BTreeSet::new();
    for _ in &plan.tasks {
        let is_ready = |task: &&Task| task.depends_on.iter().all(|id| placed.contains(id));
        let ready: Vec<_> = plan.tasks.iter().filter(is_ready).collect();
        placed.extend(ready.into_iter().map(|task| &task.id));
    }
    require(!placed.is_empty(), "no task can start")?;
    require(
        placed.len() == plan.tasks.len(),
        "an id is doubled, or a task can never start",
    )?;
    for (at, task) in plan.tasks.iter().enumerate() {
        let id = task.id.as_str();
        let is_odd = |c: char| c.is_whitespace() || c.is_control();
        require(
            !id.is_empty() && !id.contains(is_odd),
            "an id is not one word",
        )?;
        let Some(ticked) = tick(bytes, &task.id) else {
            continue;
        };
        require(
            unboxed(&ticked) == unboxed(bytes),
            "a tick changes more than boxes",
        )?;
        require(
            tick(&ticked, &task.id).is_none(),
            "a tick leaves a box open",
        )?;
        let mut expected = plan.clone();
        expected.tasks[at].done = true;
        let after = parse(&ticked, "plan.md").map_err(|_| "a tick spoils the plan")?;
        require(
            work(&after) == work(&expected),
            "a tick changes what is to be done",
        )?;
    }
    if let Some(text) = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains(['\r', '\0']))
    {
        let crlf = parse(text.replace('\n', "\r\n").as_bytes(), "plan.md");
        require(crlf.as_ref() == Ok(&plan), "line ends change the plan")?;
    }
    Ok(true)
}

/// With each box emptied.
fn unboxed(bytes: &[u8]) -> String {
    let boxes = text::pattern!(r"\[(?:\s|\x1b\[[\d;]*m)*[^\]]?(?:\s|\x1b\[[\d;]*m)*\]");
    boxes.replace_all(&text::decode(bytes), "[]").into_owned()
}

fn work(plan: &Plan) -> impl PartialEq {
    let needs = plan.tasks.iter().map(|task| task.depends_on.clone());
    (tasks(plan), Vec::from_iter(needs), plan.validation.clone())
}

#[test]
fn any_plan_is_refused_or_can_be_finished_and_a_tick_finishes_only_its_task() {
    for sample in SAMPLES {
        assert_eq!(judge(sample.as_bytes()), Ok(true), "{sample}");
    }
    fuzz(
        "plans",
        1000,
        |dice: &mut Dice| mutated(dice, &SAMPLES, &WORDS),
        judge,
    );
}

#[test]
fn an_id_that_shows_as_nothing_is_refused() {
    let plan = "<!-- autobots plan, format 1 -->\n## Task \u{81}: Ship";
    let error = parse(plan.as_bytes(), "plan.md").unwrap_err();
    assert!(error.message.contains("does not begin a task"), "{error}");
}
