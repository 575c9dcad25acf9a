//! Drives the tests' mutation fuzzers. They are seeded and quick, unless `FUZZ_SECS` asks for a long run.

mod dice;
mod mutate;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

pub use dice::Dice;
pub use mutate::mutated;

const HANG: Duration = Duration::from_secs(60);
const SHRINKING_TRIES: usize = 300;
/// One fault tends to be found many times, so only the first few of each complaint are shown.
const SHOWN: usize = 12;

/// Whether the input got past the parser to the deeper checks, or else what went wrong.
pub type Judged = Result<bool, String>;

pub fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

/// Fails with each complaint of `judge`, each panic and any hang, and the input behind it.
pub fn fuzz(
    name: &'static str,
    cases: usize,
    mut make: impl FnMut(&mut Dice) -> Vec<u8> + Send + 'static,
    judge: impl Fn(&[u8]) -> Judged + Send + 'static,
) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse().unwrap());
    let long = setting("FUZZ_SECS");
    let seed = setting("FUZZ_SEED").unwrap_or(1);
    let (begun, inputs) = channel();
    let worker = std::thread::spawn(move || {
        let judge = |input: &[u8]| watched(&judge, input, &begun);
        let began = Instant::now();
        let mut dice = Dice(seed);
        let mut finds = BTreeMap::new();
        let mut tried = 0;
        let mut deep = 0;
        while long.map_or(tried < cases, |secs| began.elapsed().as_secs() < secs) {
            let input = make(&mut dice);
            tried += 1;
            match judge(&input) {
                Ok(is_deep) => deep += usize::from(is_deep),
                Err(complaint) => {
                    let fails = |input: &[u8]| judge(input).as_ref() == Err(&complaint);
                    let shown: &mut Vec<String> = finds.entry(complaint.clone()).or_default();
                    if shown.len() < SHOWN {
                        shown.push(String::from_utf8_lossy(&shrunk(input, fails)).into_owned());
                    }
                }
            }
        }
        println!("{name}: {tried} inputs, {deep} past the parser, seed {seed}");
        (tried, deep, finds)
    });
    let mut last = Vec::new();
    loop {
        match inputs.recv_timeout(HANG) {
            Ok(input) => last = input,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                panic!("{name} hangs on {:?}", String::from_utf8_lossy(&last))
            }
        }
    }
    let (tried, deep, finds) = worker.join().unwrap();
    assert!(finds.is_empty(), "{name}: {finds:#?}");
    assert!(
        deep * 200 >= tried,
        "{name}: too few inputs get past the parser"
    );
}

fn watched(judge: impl Fn(&[u8]) -> Judged, input: &[u8], begun: &Sender<Vec<u8>>) -> Judged {
    begun.send(input.to_vec()).unwrap();
    catch_unwind(AssertUnwindSafe(|| judge(input))).unwrap_or_else(|_| Err("a panic".into()))
}

/// Takes ever smaller pieces out, for as long as it `fails`.
fn shrunk(mut input: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut size = input.len() / 2;
    let mut at = 0;
    for _ in 0..SHRINKING_TRIES {
        if at + size > input.len() {
            (size, at) = (size / 2, 0);
        }
        if size == 0 {
            break;
        }
        let shorter = [&input[..at], input.get(at + size..).unwrap_or_default()].concat();
        if fails(&shorter) {
            input = shorter;
        } else {
            at += size;
        }
    }
    input
}

#[test]
#[should_panic(expected = "\"a panic\": [\n        \"!\"")]
fn a_planted_fault_is_found_and_shrunk() {
    let make = |dice: &mut Dice| mutated(dice, &["some words"], &["!"]);
    fuzz("planted", 200, make, |input| {
        assert!(!input.contains(&b'!'));
        Ok(true)
    });
}
