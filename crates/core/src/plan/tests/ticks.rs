//! Ticking one task, and nothing else.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Plans in which `§` marks each box of task 2.
const PLANS: [&str; 4] = [
    "- [ ] a\n\x1b[1;32m- [\x1b[1m§\x1b[0m] b\x1b[0m\n  - [§] c",
    "# Café\n### Task 1: a\n- [ ] a\n### Task 2: b\n- [§] b\n  - [X] c\n  1. [§] d\n```\n- [ ] e\n```\n## End\n- [ ] f",
    "- [ ] 1. é\n- [§] 2. b\n  - [§] 2.1 c\n\n**Tests**\n\n- [§]* 2.2 d\n- [ ] 3. e\n",
    "- [ ] same\n- [§] same\n\t- [§] é [ ]\n<!-- - [ ] no -->\n- [ ] same\n",
];

#[test]
fn a_tick_changes_only_that_tasks_boxes_in_any_encoding_and_line_end() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    let id = TaskId::new("2");
    for form in PLANS {
        for (encode, line_end) in encodings
            .iter()
            .flat_map(|encode| ["\n", "\r\n", "\r"].map(|end| (encode, end)))
        {
            let file = |mark| encode(&form.replace('§', mark).replace('\n', line_end));
            assert_eq!(
                parse(&file(" "), "plan.md").unwrap(),
                plan(&form.replace('§', " "))
            );
            assert_eq!(tick(&file(" "), &id), Some(file("x")));
            assert_eq!(tick(&file("-"), &id), Some(file("x")));
            assert_eq!(tick(&file("x"), &id), None);
        }
    }
}

#[test]
fn utf16_with_no_byte_order_mark_is_refused_by_name() {
    let bytes = Vec::from_iter("- [ ] Add a page".encode_utf16().flat_map(u16::to_le_bytes));
    let error = parse(&bytes, "plan.md").unwrap_err().to_string();
    assert!(error.contains("UTF-16 can be read only with a"), "{error}");
}

#[test]
fn a_task_without_boxes_has_nothing_to_tick() {
    for text in [
        "1. a",
        "### Task 1: a\n### Task 2: b\n- [ ] c",
        r#"{"tasks": [{"title": "- [ ] a"}]}"#,
        "- [ ] 2. b",
    ] {
        assert_eq!(tick(text.as_bytes(), &TaskId::new("1")), None, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn in_any_file_a_tick_finishes_its_task_and_leaves_the_others(
        text in r"(( |  )?(- \[ \] |- \[x\] |- \[\] |- \[✓\]\* |1\. |## |### |```|<!--|-->|)(Task [1-9]: |Step [1-3]: |T00[1-9] |[1-9]\. |[1-3]\.[1-3] |Validation Commands|\*\*|)(é|\[P\] b|)(\n|\r\n|\r)){1,10}"
    ) {
        let Ok(before) = parse(text.as_bytes(), "plan.md") else { return Ok(()) };
        for (position, task) in before.tasks.iter().enumerate() {
            if let Some(ticked) = tick(text.as_bytes(), &task.id) {
                let mut expected = before.clone();
                expected.tasks[position].done = true;
                prop_assert_eq!(tasks(&parse(&ticked, "plan.md").unwrap()), tasks(&expected));
            }
        }
    }
}
