//! Damaged journals, made from those of real runs.

use std::path::Path;

use crate::{History, file};
use autobots_core::review::{Acceptance, ReviewStep, TaskOutcome};
use autobots_core::text::Redactor;
use autobots_testkit::fuzzing::{Dice, Judged, fuzz, mutated, require};

const SAMPLES: [&str; 2] = [
    include_str!("../../../../tests/stored/journal-1.jsonl"),
    include_str!(concat!(
        "../../../../tests/stored/run-1/finished/store/runs/",
        include_str!("../../../../tests/stored/run-1/finished/store/current"),
        "/journal.jsonl"
    )),
];
const WORDS: [&str; 14] = [
    "1",
    "2",
    "3",
    "F1",
    "F2",
    "accept",
    "revise",
    "pass",
    "fail",
    "waived",
    "author",
    "evaluator",
    "語",
    "\n",
];

fn judge(path: &Path, bytes: &[u8]) -> Judged {
    std::fs::write(path, bytes).unwrap();
    let end = bytes
        .iter()
        .rposition(|byte| *byte == b'\n')
        .map_or(0, |at| at + 1);
    let (history, whole) = match file::replay(path) {
        Ok(replayed) => replayed,
        Err(error) => {
            let is_torn = SAMPLES
                .iter()
                .any(|sample| sample.as_bytes().starts_with(bytes));
            require(!is_torn || end == 0, "a torn journal is refused")?;
            return require(error.hint.is_some(), "a refusal has no hint").map(|()| false);
        }
    };
    let count = bytes.iter().filter(|byte| **byte == b'\n').count();
    require(whole == end as u64, "a whole line would be cut off")?;
    let numbers = history.lines().iter().map(|line| line.record.seq);
    require(
        numbers.eq(0..count as u64),
        "a lost, doubled or moved line goes unnoticed",
    )?;
    require(
        is_earned(&history),
        "an acceptance has no evidence or no verdict",
    )?;
    for state in history.run.everything() {
        let id = &state.task.id;
        crate::trail::extend("", &history, id, id, &Redactor::default());
    }
    crate::inbox::items(&history);
    Ok(true)
}

fn is_earned(history: &History) -> bool {
    history.run.tasks().iter().all(|state| {
        let lines = history.lines_of(&history.run.decider(state).task.id);
        let steps: Vec<_> = lines.filter_map(|line| line.record.entry.step()).collect();
        !matches!(
            state.review.outcome(),
            Some(TaskOutcome::Accepted(Acceptance::OnEvidence(_)))
        ) || steps
            .iter()
            .any(|step| matches!(step, ReviewStep::Verified { .. }))
            && steps
                .iter()
                .any(|step| matches!(step, ReviewStep::Reviewed { .. }))
    })
}

#[test]
fn any_journal_is_refused_or_read_whole_and_accepts_nothing_unearned() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for sample in SAMPLES {
        assert_eq!(judge(file.path(), sample.as_bytes()), Ok(true));
    }
    let make = |dice: &mut Dice| mutated(dice, &SAMPLES, &WORDS);
    fuzz("journal", 200, make, move |bytes| judge(file.path(), bytes));
}

#[test]
fn a_lost_or_doubled_line_is_refused_by_its_number() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lines = Vec::from_iter(SAMPLES[0].split_inclusive('\n'));
    for next in [2, 4] {
        std::fs::write(&file, [&lines[..3], &lines[next..]].concat().concat()).unwrap();
        let message = file::replay(file.path()).unwrap_err().message;
        assert!(
            message.starts_with("line 4 ") && message.ends_with("lost, doubled or moved"),
            "{message}"
        );
    }
}
