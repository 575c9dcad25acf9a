//! Damaged trails, and trails that are written from hostile words.

use serde_json::Value;

use crate::JournalReader;
use crate::trail::reading::{WrittenTrail, read};
use crate::trail::{FORMAT, MARK, extend};
use autobots_core::text::Redactor;
use autobots_testkit::fuzzing::{Dice, fuzz, mutated, require};

const JOURNAL: &str = include_str!("../../../../../tests/stored/journal-1.jsonl");
/// The fields of a journal that a model, a command or a person fills.
const SAID: [&str; 10] = [
    "title",
    "description",
    "summary",
    "check_command",
    "command",
    "output",
    "text",
    "reason",
    "name",
    "detail",
];
const WORDS: [&str; 16] = [
    FORMAT,
    MARK,
    "\n",
    "\n\n",
    "\r",
    "\u{2028}",
    "## Accepted",
    "## Evidence: proven",
    "> ",
    "```",
    "**Probe**",
    "![a](b.jpg)",
    "\\",
    "tree `0000000000000000000000000000000000000000`",
    "that failed before this task",
    "**The earlier check of ",
];

fn trails(journal: &str) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, journal).unwrap();
    let history = JournalReader::open(file.path()).unwrap().history;
    let ids = history.run.tasks().iter().map(|state| &state.task.id);
    ids.map(|id| extend("", &history, id, id, &Redactor::default()))
        .collect()
}

/// All that an audit takes from a trail, but for the words that it quotes.
fn facts(written: &WrittenTrail) -> String {
    let accepted = written.accepted().map(|it| {
        let commands = (it.check.is_some(), it.probes.len());
        (
            it.label,
            it.tree,
            it.has_evidence,
            it.had_old_failures,
            commands,
        )
    });
    let lists = (written.screenshots().count(), written.listed());
    format!(
        "{:?}",
        (
            &written.task,
            written.entries.len(),
            accepted,
            lists,
            written.retires_a_check()
        )
    )
}

#[test]
fn a_damaged_trail_is_refused_unless_all_before_its_last_entry_is_as_written() {
    let samples = trails(JOURNAL);
    let originals = trails(JOURNAL);
    let make = move |dice: &mut Dice| mutated(dice, &samples, &WORDS);
    fuzz("trail reading", 1000, make, move |bytes| {
        let Ok(written) = read(bytes) else {
            return Ok(false);
        };
        facts(&written);
        // The commit's seal covers the last entry.
        let chained = &bytes[..written.entries.last().unwrap().at];
        let is_as_written = originals
            .iter()
            .any(|text| text.as_bytes().starts_with(chained));
        require(is_as_written, "an edit goes unnoticed").map(|()| true)
    });
}

fn say(json: &mut Value, words: &str) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| say(item, words)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| match field {
            // A check's name is one of a fixed few, and a probe's is the model's.
            Value::String(text)
                if SAID.contains(&key.as_str()) && (key != "name" || text.contains(' ')) =>
            {
                *text = format!("a{words}")
            }
            _ => say(field, words),
        }),
        _ => {}
    }
}

#[test]
fn no_words_change_what_a_trail_is_read_to_say() {
    let read_back = |words: &str| -> Result<Vec<String>, String> {
        let line = |line| {
            let mut json = serde_json::from_str(line).unwrap();
            say(&mut json, words);
            format!("{json}\n")
        };
        let trails = trails(&String::from_iter(JOURNAL.lines().map(line)));
        trails
            .iter()
            .map(|trail| Ok(facts(&read(trail.as_bytes())?)))
            .collect()
    };
    let expected = read_back("plain").unwrap();
    let make = |dice: &mut Dice| mutated(dice, &WORDS, &WORDS);
    fuzz("trail writing", 60, make, move |bytes| {
        let found = read_back(&String::from_utf8_lossy(bytes))?;
        require(found == expected, "quoted words pass for the record").map(|()| true)
    });
}

#[test]
fn what_a_check_prints_excuses_no_old_failure() {
    let excuse = "`make` passes, but for 1 test that failed before this task: a. ";
    for (field, is_excused) in [("output", false), ("detail", true)] {
        let key = format!("\"{field}\":\"");
        let trail = trails(&JOURNAL.replace(&key, &format!("{key}{excuse}"))).remove(0);
        let accepted = read(trail.as_bytes()).unwrap().accepted().unwrap();
        assert!(trail.contains("failed before this task"));
        assert_eq!(accepted.had_old_failures, is_excused);
    }
}
