//! What each task waits for.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each task's dependencies, joined by commas.
fn needs(text: &str) -> Vec<String> {
    let list = |task: &Task| {
        task.depends_on
            .iter()
            .map(TaskId::as_str)
            .collect::<Vec<_>>()
            .join(",")
    };
    plan(text).tasks.iter().map(list).collect()
}

#[test]
fn a_declaration_replaces_the_task_before_and_prose_does_not() {
    for (line, expected) in [
        ("", "3"),
        ("Depends on: 1, 2", "1,2"),
        ("- **Depends on:** Task 1 and Task 2 being green", "1,2"),
        ("Do it (depends on T2).", "2"),
        ("_Depends on: 1 (the parser), 2_", "1,2"),
        ("Dependencies: Tasks 1-3", "1,2,3"),
        ("Depends on: the parser (Task 1)", "1"),
        ("Depends on: none", ""),
        ("Depends on: None (can run beside Task 2)", ""),
        ("Dependencies: none", "3"),
        ("Depends on: 2 other services", "3"),
        ("Depends on: 2-factor login", "3"),
        ("Depends on: FR-9, #412", "3"),
        ("The release depends on Task 4", "3"),
        ("- [ ] second step (depends on 1)", "3"),
        ("```\nDepends on: 1\n```", "3"),
    ] {
        let text = format!("### Task 1: a\n### Task 2: b\n### Task 3: c\n### Task 4: d\n{line}");
        assert_eq!(needs(&text), ["", "1", "2", expected], "{line}");
    }
}

#[test]
fn a_sub_item_stands_for_its_task_and_a_group_for_its_members() {
    assert_eq!(
        needs("- [ ] 1. a\n- [ ] 2. b\n- [ ] 3. c\n  - Depends on: 1.2, 3.1"),
        ["", "1", "1"]
    );
    assert_eq!(
        needs("- [ ] 1.1 a\n- [ ] 1.2 b\n- [ ] 2.1 c (depends on 1)"),
        ["", "1.1", "1.1,1.2"]
    );
}

#[test]
fn parallel_tasks_share_what_came_before_within_one_phase() {
    let text = "## One\n- [ ] T1 a\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n## Two\n- [ ] T4 [P] d\n\
                - [ ] T5 [P] e [depends on T4]\n- [ ] T6 f (depends on: none)\n- [ ] T7 g";
    assert_eq!(
        needs(text),
        ["", "T1", "T1", "T2,T3", "T2,T3,T4", "", "T4,T5,T6"]
    );
}

#[test]
fn two_wide_parallel_phases_do_not_list_every_pair() {
    let phase = |ids: std::ops::Range<u32>| {
        ids.map(|id| format!("- [ ] T{id} [P] a\n"))
            .collect::<String>()
    };
    let plan = plan(&format!(
        "## One\n{}## Two\n{}",
        phase(1..201),
        phase(201..401)
    ));
    assert_eq!(plan.tasks[200].depends_on.len(), 200);
    assert!(
        plan.tasks[201..]
            .iter()
            .all(|task| task.depends_on == [TaskId::new("T201")])
    );
}

#[test]
fn file_order_gives_way_to_a_dependency_on_a_later_task() {
    assert_eq!(
        needs("- [ ] T1 a\n- [ ] T2 b [depends on T4]\n- [ ] T3 c\n- [ ] T4 d"),
        ["", "T1,T4", "T1", "T3"]
    );
    assert_eq!(
        needs("- [ ] a (depends on 3)\n- [ ] b\n- [ ] c (depends on: none)"),
        ["3", "1", ""]
    );
}

#[test]
fn ralph_runs_by_priority_and_taskmaster_by_its_lists() {
    let ralph = r#"{"userStories": [{"title": "a", "priority": 10}, {"title": "b"},
                    {"title": "c", "priority": "2"}, {"title": "d", "priority": 2}]}"#;
    assert_eq!(needs(ralph), ["4", "1", "", "3"]);
    let taskmaster = r#"{"tasks": [{"title": "a", "dependencies": [2, "2.1"]}, {"title": "b", "dependencies": []}, {"title": "c"}]}"#;
    assert_eq!(needs(taskmaster), ["2", "", "2"]);
}

#[test]
fn a_very_long_cycle_is_named_briefly() {
    let task = |id| format!("- [ ] T{id} a [depends on T{}]\n", id % 5000 + 1);
    assert!(refusal(&(1..=5000).map(task).collect::<String>()).ends_with("T12 → … → T1"));
}

#[test]
fn ranges_that_would_list_every_pair_are_refused() {
    let task = |id| format!("- [ ] T{} a (depends on T1-T{id})\n", id + 1);
    let text = format!("- [ ] T1 a\n{}", (1..2100).map(task).collect::<String>());
    assert!(refusal(&text).ends_with("the plan declares too many dependencies"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn declarations_without_a_cycle_are_all_kept_and_every_task_can_run(
        rows in prop::collection::vec((any::<u8>(), any::<bool>(), 0..12usize), 1..12)
    ) {
        // A task may depend only on one of lower rank, wherever that stands in the file.
        let need = |row: &(u8, bool, usize)| rows.get(row.2).filter(|other| other.0 < row.0).map(|_| format!("T{}", row.2 + 1));
        let line = |(index, row): (usize, &(u8, bool, usize))| {
            let mark = if row.1 { "[P]" } else { "" };
            format!("- [ ] T{} {mark} a (depends on {})\n", index + 1, need(row).unwrap_or("luck".into()))
        };
        let plan = plan(&rows.iter().enumerate().map(line).collect::<String>());
        let mut run = Vec::new();
        while let Some(task) = plan.tasks.iter().find(|task| !run.contains(&task.id) && task.depends_on.iter().all(|id| run.contains(id))) {
            run.push(task.id.clone());
        }
        prop_assert_eq!(run.len(), rows.len());
        for (task, row) in plan.tasks.iter().zip(&rows) {
            prop_assert!(need(row).is_none_or(|id| task.depends_on.contains(&TaskId::new(id))));
        }
    }
}
