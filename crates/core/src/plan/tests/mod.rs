//! Small plans, read and ticked through the public functions.

mod dialects;
mod fuzz;
mod order;
mod shapes;
mod ticks;

use super::*;

fn plan(text: &str) -> Plan {
    parse(text.as_bytes(), "plan.md").unwrap()
}

/// Each task as `[x] id title`.
fn tasks(plan: &Plan) -> Vec<String> {
    let line = |task: &Task| {
        format!(
            "[{}] {} {}",
            if task.done { 'x' } else { ' ' },
            task.id,
            task.title
        )
    };
    plan.tasks.iter().map(line).collect()
}

fn refusal(text: &str) -> String {
    let error = parse(text.as_bytes(), "plan.md").unwrap_err();
    assert_eq!(error.cause, crate::error::Cause::Input);
    assert!(error.hint.is_some());
    error.message
}

#[test]
fn a_plan_that_cannot_be_used_is_refused_at_the_place_of_the_fault() {
    for (text, said) in [
        (
            "{\\rtf1\\ansi\n\\f0 - [ ] Cart\\\n- [ ] Pay}",
            "plan.md: it is rich text",
        ),
        (" \n", "plan.md: no tasks were found: the file is empty"),
        (
            "# Idea\n```\n- [ ] quoted\n```",
            "plan.md: no tasks were found",
        ),
        (
            "# Idea\n```\n1. a",
            "plan.md, line 2: no tasks were found, and the code block that starts here is never closed",
        ),
        (
            "- [ ] T001 a\r\n\r\n- [ ] T001 b",
            "plan.md, line 3: duplicate task id T001, first used at line 1",
        ),
        (
            "### Task 1: a\nDepends on: 7",
            "plan.md, line 2: task 1 depends on 7, but the plan has no such task",
        ),
        (
            "- [ ] a (depends on 3)\n- [ ] b (depends on 3)\n- [ ] c (depends on 2)",
            "plan.md, line 3: tasks wait for each other in a cycle: 3 → 2 → 3",
        ),
        (
            "{\"tasks\": [\n{},]}",
            "plan.md, line 2: this is not valid JSON: trailing comma (column 4)",
        ),
        (r#"{"tasks": []}"#, "plan.md: no tasks were found"),
        (
            r#"{"tasks": [{"id": 1}]}"#,
            "plan.md, tasks[0].title: expected the task's title, but found null",
        ),
        (
            r#"{"tasks": [{"id": 1, "title": "a"}, {"id": "1", "title": "b"}]}"#,
            "plan.md, tasks[1]: duplicate task id 1, first used at tasks[0]",
        ),
        (
            r#"{"master": {"tasks": [{"title": "a", "dependencies": [9]}]}}"#,
            "plan.md, master.tasks[0].dependencies[0]: task 1 depends on 9, but the plan has no such task",
        ),
        (
            r#"{"tasks": [{"title": "a", "dependencies": [1]}]}"#,
            "plan.md, tasks[0]: tasks wait for each other in a cycle: 1 → 1",
        ),
        (
            r#"{"userStories": [{"title": "a", "passes": "soon"}]}"#,
            "plan.md, userStories[0].passes: expected true or false, but found \"soon\"",
        ),
        (
            r#"{"a": {"tasks": [1]}, "b": {"tasks": [1]}}"#,
            "plan.md: there are several task lists (a.tasks, b.tasks) and none is `master`",
        ),
    ] {
        assert_eq!(refusal(text), said);
    }
}

#[test]
fn a_huge_or_bottomless_file_is_refused() {
    assert!(refusal(&"a".repeat(MAX_BYTES as usize + 1)).contains("too large"));
    assert!(
        refusal(&"\n".repeat(1_000_001).replacen("\n", "- [ ] a\n", 1)).contains("million lines")
    );
    assert!(refusal(&"[{\"a\":".repeat(50_000)).contains("not valid JSON"));
}
