//! A run in `tests/stored`, as it was killed and as it finished. Never record one again: add another.
//!
//! Task 1 has a dispute. Task 2 is built beside it and rebased. The kill comes once task 3's code is written.

use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;

/// Stands for the folder that held the repo and the home.
const ROOT: &str = "/stored";

fn fixture(name: &str) -> PathBuf {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    stored.join(name)
}

fn root(world: &World) -> &str {
    world.home.parent().unwrap().to_str().unwrap()
}

fn restored(name: &str) -> World {
    let world = World::empty();
    world.sh(&format!(
        "git fast-import --quiet < '{from}/repo.fast-import'; git reset -q --hard
         cp -r '{from}/store' .git/autobots; chmod 700 .git/autobots
         find .git/autobots -type f -exec sed -i 's|{ROOT}/my |{to}/my |g' {{}} +",
        from = fixture(name).display(),
        to = root(&world),
    ));
    world
}

#[track_caller]
fn assert_opens_and_audits(world: &World) {
    let tasks = ["accepted after 2", "accepted after 1", "accepted after 1"];
    assert_eq!(world.tasks(), tasks);
    assert_eq!(world.status()["state"], "done");
    assert_eq!(world.accepted("feature"), ["1", "2", "3"]);
    for (task, part) in [
        ("1", "## Ruling"),
        ("2", "## Rebased"),
        ("3", "## Accepted"),
    ] {
        let shown = world
            .run(&["trail", "show", task, "--json"])
            .exits(0)
            .says(part);
        let text = shown.json()[0]["text"]
            .as_str()
            .unwrap()
            .trim_end()
            .to_owned();
        assert_eq!(text, world.trail(task));
    }
    let report = world.run(&["team", "report", "--json"]).exits(0).json();
    let page = std::fs::read_to_string(report["path"].as_str().unwrap()).unwrap();
    has(&page, "It should triple.");
    has(&page, "Double last");
    let audit = world.run(&["trail", "verify", "--replay", "--strict", "--json"]);
    let audit = audit.exits(0).json();
    let acceptances = audit["runs"][0]["acceptances"].as_array().unwrap();
    assert_eq!(acceptances.len(), 3);
    for acceptance in acceptances {
        assert_eq!(acceptance["code"], "exact");
        assert!(!acceptance["replayed"].is_null(), "{acceptance}");
    }
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn a_finished_run_opens_resumes_to_nothing_and_passes_its_audit() {
    let world = restored("run-1/finished");
    let tip = world.sh("git rev-parse HEAD");
    world.resume().exits(0);
    assert_eq!(
        (world.seen().len(), world.sh("git rev-parse HEAD")),
        (0, tip)
    );
    assert_opens_and_audits(&world);
}

#[test]
fn a_killed_run_is_finished_from_its_stored_work_and_conversation() {
    // This Generator writes nothing, so the code can only be the stored code.
    let hands_off = || {
        Cast::default().part(
            GENERATOR,
            "3",
            0,
            vec![complete(&check_of("3"), &json!({}))],
        )
    };
    let world = restored("run-1/killed");
    assert_eq!(world.status()["state"], "stopped");
    world.cast(hands_off()).resume().exits(0);
    assert_opens_and_audits(&world);
    assert!(world.seen().iter().all(|seen| task_of(seen) == "3"));

    // A conversation rightly starts again under a new prompt, so this one is given today's.
    let (today, world) = (world.seen().remove(0).system, restored("run-1/killed"));
    let path = world.sh("ls .git/autobots/runs/*/conversations/*-3-generator.jsonl");
    let stored = world.read(&path);
    let (header, turns) = stored.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(header).unwrap();
    header["system"] = today.into();
    world.put(&path, &format!("{header}\n{turns}"));
    world.cast(Cast::default().rule(|_| Some(blocking())));
    world.resume().exits(3);
    let first = world.seen().remove(0);
    assert_eq!(first.turn, 2);
    has(&first.results[0], "m1.py\nm2.py");
}

fn keep(world: &World, name: &str) {
    world.sh(&format!(
        "mkdir -p '{to}/store'; git fast-export --all > '{to}/repo.fast-import'
         cp -r .git/autobots/current .git/autobots/runs '{to}/store'
         find '{to}/store' -type f -exec sed -i 's|{from}|{ROOT}|g' {{}} +
         if grep -rF -e '{from}' -e '{source}' '{to}'; then exit 1; fi",
        to = fixture(name).display(),
        from = root(world),
        source = env!("CARGO_MANIFEST_DIR"),
    ));
}

#[test]
#[ignore = "records a new fixture: STORED_RUN=run-2 cargo test --test cli -- --ignored whole_run::record"]
fn record() {
    let name = std::env::var("STORED_RUN").expect("STORED_RUN");
    assert!(!fixture(&name).exists(), "{name} is already recorded");
    let plan = crate::jobs::independent(2) + "- [ ] Double last (depends on: 1, 2)\n";
    let (world, hold) = (World::with_plan(&plan), Hold::default());
    let (repo, disputing) = (world.repo.clone(), dispute());
    let probe = "python3 -c 'import m1; assert m1.double(4) == 8'";
    let cast = hold
        .at(GENERATOR, "3", 2)
        .part(GENERATOR, "3", 0, after(vec![bash("ls m*.py")], "3"))
        .part(PROBER, "1", 0, probing(&[("Four gives eight", probe)]))
        .part(LEAD, "1", 0, ruling("author"))
        .rule(move |seen| {
            if is(seen, EVALUATOR, "2", 0) {
                until("task 1 to land", || repo.join("m1.py").exists());
            }
            Some(disputing.play(seen))
        });
    world.cast(cast);
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--jobs", "2"]);
    hold.reached();
    running.signal(Signal::SIGKILL);
    running.wait();
    hold.release();
    keep(&world, &format!("{name}/killed"));
    world.resume().exits(0);
    keep(&world, &format!("{name}/finished"));
}
