//! What counts as a task in each dialect, and what is said about it.

use super::*;

#[test]
fn a_superpowers_task_is_done_when_its_boxes_outside_code_are() {
    let plan = plan(
        "# Shop\n> **For Claude:** REQUIRED SUB-SKILL: superpowers:executing-plans\n\n**Goal:** Sell.\n\
         ## Chunk 1: Cart\nKeep it small.\n### Task 1: Add `cart`\n- [X] step\n````md\n```\n### Task 9: no\n- [ ] no\n````\n\
         ### Task 2b — Pay\nNo boxes.\n## Success Criteria\n- [ ] sold\n",
    );
    assert_eq!(plan.dialect, "superpowers");
    assert_eq!(tasks(&plan), ["[x] 1 Add `cart`", "[ ] 2b Pay"]);
    assert_eq!(
        plan.goal,
        "# Shop\n\n**Goal:** Sell.\n\n## Success Criteria\n- [ ] sold"
    );
    assert_eq!(
        plan.tasks[1].description,
        "No boxes.\n\nThis task is listed under:\n## Chunk 1: Cart\nKeep it small."
    );
}

#[test]
fn headings_that_escape_from_quoted_markdown_stay_with_their_task() {
    let quote = "```markdown\n# Guide\n```sh\nls\n```\n## Usage\nRun it.";
    let plan = plan(&format!("### Task 1: Write\n{quote}\n### Task 2: Link\n"));
    assert_eq!(plan.tasks[0].description, quote);
    assert_eq!(plan.tasks[1].description, "");
}

#[test]
fn ralphex_validation_commands_are_never_tasks() {
    let commands = "## Validation Commands\n- `make a` and `make b` - checks `src`\n- [ ] make c\n- Lint: `make d`\n\
                    - Types: make e\n- All of these must pass\n```sh\n# slow\nmake f \\\n  -j2\nmake g\n```\n";
    let ralphex = plan(&format!(
        "# Fix\n{commands}### Iteration 1: One\n- [x] a\n- [-] b\n"
    ));
    assert_eq!(ralphex.dialect, "ralphex");
    assert_eq!(tasks(&ralphex), ["[ ] 1 One"]);
    assert_eq!(
        ralphex.validation,
        [
            "make a",
            "make b",
            "make c",
            "make d",
            "make e",
            "make f \\\n-j2",
            "make g"
        ]
    );
    assert_eq!(
        tasks(&plan(&format!("- [ ] One\n{commands}"))),
        ["[ ] 1 One"]
    );
}

#[test]
fn a_validation_script_stays_whole_and_fails_with_any_of_its_lines() {
    let passes = |script: &str| {
        let plan = plan(&format!(
            "- [ ] a\n## Validation Commands\n```\n{script}\n```"
        ));
        assert_eq!(plan.validation.len(), 1);
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .env_clear()
            .args(["-c", &plan.validation[0]])
            .status()
            .unwrap()
            .success()
    };
    assert!(passes("export A=1\n[ $A = 1 ] && true\ntrue"));
    assert!(!passes("export A=1\n[ $A = 2 ]\ntrue"));
    assert!(!passes("export A=1\n[ $A = 2 ] && true\ntrue"));
}

#[test]
fn speckit_titles_lose_their_id_and_marks() {
    let plan = plan(
        "# Tasks\n- [P] means parallel\n## Phase 1\n**Goal**: Log in.\n\n- [X] T001 [P] [US1] Add a[0]\n\
         - [ ] **T002a** [US1, US2] Check **all**\n  - twice\n- [ ] **T003: Ship** it\n\n**Checkpoint**: works\n\
         ## Format validation\n- [x] Every task has an id\n",
    );
    assert_eq!(plan.dialect, "speckit");
    assert_eq!(
        tasks(&plan),
        [
            "[x] T001 Add a[0]",
            "[ ] T002a Check **all**",
            "[ ] T003 Ship it"
        ]
    );
    assert_eq!(
        plan.tasks[1].description,
        "  - twice\n\nMarked: [US1, US2]\n\nThis task is listed under:\n## Phase 1\n**Goal**: Log in.\n\n**Checkpoint**: works"
    );
}

#[test]
fn kiro_sub_items_belong_to_their_task_even_unindented() {
    let plan = plan(
        "- [x] 1. Index\n  - _Requirements: 2.1_\n\n- [ ]* 1.1 Test it\n- [-] 2. Search\n- [ ]* 3. Polish\n",
    );
    assert_eq!(plan.dialect, "kiro");
    assert_eq!(
        tasks(&plan),
        ["[x] 1 Index", "[ ] 2 Search", "[ ] 3 Polish"]
    );
    assert_eq!(
        plan.tasks[0].description,
        "  - _Requirements: 2.1_\n\n- [ ]* 1.1 Test it"
    );
    assert_eq!(plan.tasks[2].description, "Marked: optional");
}

#[test]
fn every_unindented_openspec_box_is_a_task() {
    let plan = plan(
        "## 1. Core\n- [x] 1.1 Parse\n  - [ ] 1.1.1 Deep\n- [ ] 1.10 Print\n- [ ] Tidy\n## 2. Proof\n- [ ] AC-1: Works\n",
    );
    assert_eq!(plan.dialect, "openspec");
    assert_eq!(
        tasks(&plan),
        [
            "[x] 1.1 Parse",
            "[ ] 1.10 Print",
            "[ ] 3 Tidy",
            "[ ] AC-1 Works"
        ]
    );
}

#[test]
fn a_plain_item_takes_the_later_section_that_details_it() {
    for word in ["Step", "Task"] {
        let plan = plan(&format!(
            "# Pi\n- [x] {word} 1: Parse\n- [ ] {word} 2: Print\n\n---\n## {word} 1: Parsing\nRead it.\n### Tests\nMany.\n\n---\n## {word} 2: Printing\nShow it."
        ));
        assert_eq!(plan.dialect, "plain");
        assert_eq!(tasks(&plan), ["[x] 1 Parse", "[ ] 2 Print"]);
        assert_eq!(
            plan.tasks[0].description,
            format!("## {word} 1: Parsing\nRead it.\n### Tests\nMany.")
        );
    }
}

#[test]
fn plain_ids_are_positions_unless_the_plan_gives_usable_ones() {
    assert_eq!(
        tasks(&plan("1. a\n   1. inner\n2) b\n\nThen:\n\n1. c")),
        ["[ ] 1 a", "[ ] 2 b", "[ ] 3 c"]
    );
    assert_eq!(
        tasks(&plan(
            "* [ ] UTF-8 names\n+ [ ] 2.4 GHz band\n- [ ] Step 1: go\n- [x](link)"
        )),
        [
            "[ ] 1a UTF-8 names",
            "[ ] 2 2.4 GHz band",
            "[ ] 1 go",
            "[ ] 4 [x](link)"
        ]
    );
}

#[test]
fn what_surrounds_a_list_does_not_change_its_tasks() {
    for form in [
        "My plan\n=======\n\n§",
        "---\ntags:\n- [x] a\n---\n§",
        "<!--\n- [ ] sample\n-->\n§",
        "```markdown\n§\n```\n",
        "- ```\n  - [ ] quoted\n  ```\n§",
    ] {
        assert_eq!(
            tasks(&plan(&form.replace('§', "- [ ] a\n- [x] b"))),
            ["[ ] 1 a", "[x] 2 b"],
            "{form}"
        );
    }
    assert_eq!(
        tasks(&plan("    -\u{a0}[\u{a0}]\u{a0}a\n    - [x] b \x1b[31m")),
        ["[ ] 1 a", "[x] 2 b"]
    );
}

#[test]
fn a_long_overview_is_cut_but_a_long_title_is_not() {
    let long = "語".repeat(12_000);
    let plan = plan(&format!("# Big\n{long}\n- [ ] {long}"));
    assert!(
        plan.goal.starts_with("# Big\n語")
            && plan.goal.ends_with('…')
            && plan.goal.len() <= 32 * 1024
    );
    assert_eq!(plan.tasks[0].title, long);
}

#[test]
fn a_ralph_story_brings_its_criteria() {
    let plan = plan(
        r#"{"project": "Shop", "description": "Sell", "userStories": [
            {"id": "US-001", "title": "Cart", "description": "Hold", "acceptanceCriteria": ["a", "b"], "notes": "", "passes": true},
            {"id": "../US 2", "title": "Pay", "passes": false}]}"#,
    );
    assert_eq!(
        (plan.dialect.as_str(), plan.goal.as_str()),
        ("ralph", "Shop\n\nSell")
    );
    assert_eq!(tasks(&plan), ["[x] US-001 Cart", "[ ] US-2 Pay"]);
    assert_eq!(
        plan.tasks[0].description,
        "Hold\n\nAcceptance criteria:\n- a\n- b"
    );
}

#[test]
fn a_taskmaster_task_brings_its_subtasks_and_an_unusual_status() {
    let plan = plan(
        r#"{"other": {"tasks": [{"title": "No"}]}, "master": {"tasks": [
            {"id": 1.0, "title": "Cart", "status": "completed"},
            {"id": 2, "title": "Pay", "status": "cancelled", "testStrategy": "Buy",
             "subtasks": [{"id": 1, "title": "Card", "details": "Visa", "status": "done"}]}]}}"#,
    );
    assert_eq!(plan.dialect, "taskmaster");
    assert_eq!(tasks(&plan), ["[x] 1 Cart", "[ ] 2 Pay"]);
    assert_eq!(plan.set_aside, [TaskId::new("2")]);
    assert!(plan.remarks.to_string().contains("other tags: other"));
    assert_eq!(
        plan.tasks[1].description,
        "Status: cancelled\n\nTest strategy: Buy\n\nSubtasks:\n- 1 Card\n  Details: Visa\n  Status: done"
    );
}
