//! What workers give back is what this machine would have found.

use std::fs;

use serde_json::json;

use super::fleet::*;
use crate::cast::*;
use crate::world::*;

const CHECK: &str = "python3 -m unittest";

#[test]
fn a_worker_gives_each_verdict_as_this_machine_does_and_names_itself() {
    let mut world = doubling(EXACT);
    let fleet = Fleet::serving(&mut world);
    let _worker = fleet.worker(&world, "north", &[]);
    world.sh("git tag v1 HEAD~1");
    let remote = std::mem::take(&mut world.settings);
    // The checks also fail if they can see the worker's home, or lack the tag or the settings' variables.
    let walled = format!(
        "! ls '{}/north/.cache/autobots/depots/0' && git describe --tags && test $COLOUR = red && {CHECK}",
        fleet.dir.display()
    );
    for (test, check, verdict) in [
        (EXACT, &*walled, "proven"),
        ("double(21)", CHECK, "unproven"),
        ("self.fail()", CHECK, "failed"),
    ] {
        world.put("test_m.py", &doubling(test).read("test_m.py"));
        world.sh("git commit -qa --amend --no-edit");
        world.settings = "[verify.env]\nCOLOUR = 'red'\n".into();
        let here = world.run(&verifying(check));
        world.settings += &remote;
        let there = world.run(&verifying(check)).exits(here.code).json();
        assert_eq!(there["verdict"], verdict, "{there:#}");
        assert_eq!(findings(&there), findings(&here.json()));
        assert_eq!(
            there["worker"],
            json!({"name": "north", "platform": platform()})
        );
        assert_eq!(here.json()["worker"], json!(null));
    }
    assert_eq!(fleet.refs(&world), "");
    world
        .run(&["doctor"])
        .says("seen in the last five minutes: north");
}

#[test]
fn a_whole_run_is_checked_on_the_queue_that_it_names_and_no_hidden_probe_reaches_the_remote() {
    let mut world = World::with_plan(TWO_TASKS);
    world.sh("git branch main");
    let fleet = Fleet::serving(&mut world);
    let (other, north) = (
        fleet.worker(&world, "other", &[]),
        fleet.worker(&world, "north", &["--queue", "linux"]),
    );
    world.settings += "queue = 'linux'";
    let probe = "python3 -c 'from m2 import double; assert double(4321) == 8642'";
    world.cast(Cast::default().part(PROBER, "2", 0, probing(&[("large", probe)])));
    world
        .start()
        .exits(0)
        .says("Checks run on workers: queue linux");

    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 1"]);
    let trail = world.trail("2");
    has(&trail, "The checks ran on the worker north");
    has(&trail, "The hidden probe \"large\" holds.");
    let report = world.run(&["team", "report", "--json"]).json();
    has(
        &fs::read_to_string(report["path"].as_str().unwrap()).unwrap(),
        &format!("north ({})", platform()),
    );
    let objects = world.sh(&format!(
        "git -C '{}' cat-file --batch-all-objects --batch",
        fleet.remote
    ));
    has(&objects, "from m2 import double\n");
    lacks(&objects, "double(4321)");

    world.run(&["trail", "verify", "--replay"]).exits(0);
    world.sh("git switch -q main && echo hi > other.txt && git add -A && git commit -qm Other && git switch -q feature");
    world.run(&["team", "land"]).exits(0);
    for job in [
        "the baseline",
        "the evidence",
        "a replayed check",
        "replayed probes",
        "the gate",
    ] {
        has(&north.said(), &format!("Finished {job} of"));
    }
    lacks(&other.said(), "Took");
    assert_eq!(fleet.refs(&world), "");
}

#[test]
fn an_idle_worker_tries_batches_of_mutants_and_the_findings_are_the_same() {
    let exact = (0..11).map(|n| format!("self.assertEqual(f{n}(100), {})", 102 + n));
    let mut world = doubling(&format!("{}; f11(1)", exact.collect::<Vec<_>>().join("; ")));
    let code: String = (0..12)
        .map(|n| format!("def f{n}(n):\n    return n + {}\n\n", 2 + n))
        .collect();
    world.put("m.py", &code);
    world.sh("git commit -qa --amend --no-edit");
    let check = format!("sleep 0.5; {CHECK}");
    let here = world.run(&verifying(&check)).exits(3).says("f11").json();

    let fleet = Fleet::serving(&mut world);
    let _workers = ["north", "south"].map(|name| fleet.worker(&world, name, &["--jobs", "1"]));
    let there = world.run(&verifying(&check)).exits(3).json();
    assert_eq!(findings(&there), findings(&here));
    let helper = if there["worker"]["name"] == "north" {
        "south"
    } else {
        "north"
    };
    assert_eq!(there["worker"]["helpers"], json!([helper]));
    assert!(there["runs"].as_u64() < here["runs"].as_u64(), "{there:#}");
    until("the batches to end", || {
        !fleet.jobs(&world).contains(&"RUNNING".into())
    });
}

/// The dev server has neither, so a proxy in front of it ends TLS and demands the key.
#[test]
fn tls_and_an_api_key_guard_the_server_from_senders_and_workers() {
    ["node", "openssl"].into_iter().for_each(require);
    let mut world = doubling(EXACT);
    let fleet = Fleet::serving(&mut world);
    let (dir, port) = (fleet.dir.display(), free_port());
    world.sh(&format!(
        "cd '{dir}'; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
         $new -subj /CN=authority -keyout ca.key -out ca.pem
         $new -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
              -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    ));
    let mut node = world.command("node");
    node.current_dir(&fleet.dir).args([
        "-e",
        include_str!("proxy.js"),
        &port.to_string(),
        &fleet.url(),
        "dummy-temporal-key",
    ]);
    let proxy = Process::start(&mut node, fleet.dir.join("proxy.log"));
    proxy.awaits("listening");

    let untrusting =
        fleet.settings(&format!("https://127.0.0.1:{port}")) + "api_key_env = 'TEMPORAL_KEY'\n";
    world.settings = untrusting.clone();
    world
        .run(&verifying(CHECK))
        .exits(2)
        .says("TEMPORAL_KEY is not set");
    world
        .env
        .push(("TEMPORAL_KEY".into(), "dummy-wrong-key".into()));
    world
        .run(&verifying(CHECK))
        .exits(1)
        .says("certificate")
        .says("ca_file");
    world.settings = format!("{untrusting}ca_file = '{dir}/ca.pem'");
    world.run(&verifying(CHECK)).exits(1).says("Check the key");
    put(
        &fleet.dir.join("north/.config/autobots/config.toml"),
        &world.settings,
    );
    Ran::from(fleet.bare_worker(&world, "north").output().unwrap())
        .exits(1)
        .says("Check the key");

    world
        .env
        .push(("TEMPORAL_KEY".into(), "dummy-temporal-key".into()));
    let _worker = fleet.listening(&mut fleet.bare_worker(&world, "north"), "north");
    let there = world
        .run(&verifying(&format!("test -z \"$TEMPORAL_KEY\" && {CHECK}")))
        .exits(0)
        .json();
    assert_eq!(
        (&there["verdict"], &there["worker"]["name"]),
        (&json!("proven"), &json!("north"))
    );
    assert_eq!(fleet.refs(&world), "");
}

#[test]
fn a_worker_replays_demonstrations_and_tells_one_that_shows_nothing() {
    let mut world = World::with_plan("");
    let fleet = Fleet::serving(&mut world);
    let _worker = fleet.worker(&world, "north", &[]);
    let planning =
        Cast::default().rule(|seen| seen.offers(PLANNER).then(|| plan(&["1", "2"], &json!({}))));
    world.cast(planning.part(
        EVALUATOR,
        "2",
        0,
        demonstrating(&["python3 -c 'import m2'"]),
    ));
    world.wish(&["--yes"]).exits(0);
    let report = world.run(&["team", "report", "--json"]).json();
    let states = report["examples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["state"]);
    assert_eq!(Vec::from_iter(states), ["shown", "not_shown"]);
    let all = recorded(&world);
    let replays = Vec::from_iter(
        all.iter()
            .filter(|it| it["trials"].to_string().contains("\"demo\"")),
    );
    assert!(replays.len() >= 2 && replays.iter().all(|it| it["worker"]["name"] == "north"));
}

#[test]
fn tasks_that_are_built_side_by_side_are_checked_on_several_workers() {
    let mut world = World::with_plan(&crate::jobs::independent(3));
    let fleet = Fleet::serving(&mut world);
    let _workers = ["north", "south"].map(|name| fleet.worker(&world, name, &["--jobs", "1"]));
    world.start_with(&["--jobs", "3"]).exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"; 3]);
    let name =
        |evidence: &serde_json::Value| evidence["worker"]["name"].as_str().unwrap().to_owned();
    let names: std::collections::BTreeSet<_> = recorded(&world).iter().map(name).collect();
    assert_eq!(Vec::from_iter(names), ["north", "south"]);
    assert_eq!(fleet.refs(&world), "");
}
