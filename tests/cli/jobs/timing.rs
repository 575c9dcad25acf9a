//! The benchmark of tasks side by side.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{independent, start};
use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Seen;

/// `looks` is how many more calls the Generator makes before it builds.
fn timed(jobs: &str, looks: usize) -> (f64, usize) {
    let mut world = World::with_plan(&independent(8));
    world.binary = std::env::var("BENCH_BINARY").expect("benches/jobs/run sets BENCH_BINARY");
    let replies = Arc::new(move |seen: &Seen| after(vec![bash("ls"); looks], &task_of(seen)));
    world.cast(Cast::default().rule(move |seen| {
        std::thread::sleep(Duration::from_secs(2));
        seen.offers(GENERATOR).then(|| nth(&replies(seen), seen))
    }));
    let began = Instant::now();
    start(&world, jobs).wait().exits(0);
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(world.tasks(), ["accepted after 1"; 8]);
    (seconds, world.seen().len() / 8)
}

#[test]
#[ignore = "a benchmark: benches/jobs/run"]
fn benchmark() {
    println!("\n| Replies a task | 1 job | 8 jobs | Ratio |\n|---|---|---|---|");
    let ratios = [0, 5].map(|looks| {
        let ((one, replies), (eight, _)) = (timed("1", looks), timed("8", looks));
        println!(
            "| {replies} | {one:.1} s | {eight:.1} s | {:.2} |",
            one / eight
        );
        one / eight
    });
    assert!(ratios.iter().all(|ratio| *ratio >= 5.0), "the target is 5");
}
