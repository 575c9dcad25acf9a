//! Lost workers, a lost server, nobody listening, and jobs that cannot be sent.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::fleet::*;
use crate::cast::*;
use crate::world::*;

const CHECK: &str = "python3 -m unittest";

fn slowly() -> Cast {
    let check = format!("sleep 0.5; {}", check_of("1"));
    Cast::default().part(
        GENERATOR,
        "1",
        0,
        vec![feature("1"), complete(&check, &json!({}))],
    )
}

#[test]
fn a_killed_worker_and_a_restarted_server_change_no_verdict_and_it_is_recorded_once() {
    let local = World::with_plan(ONE_TASK);
    local.cast(slowly()).start().exits(0);

    let mut world = World::with_plan(ONE_TASK);
    let mut fleet = Fleet::serving(&mut world);
    let mut workers =
        Vec::from(["north", "south"].map(|name| (name, fleet.worker(&world, name, &[]))));
    let team = world.cast(slowly()).start_waiting();
    let busy = |workers: &[(&str, Process)]| {
        workers
            .iter()
            .position(|(_, worker)| worker.said().contains("Took the evidence"))
    };
    until("a worker to take the job", || busy(&workers).is_some());
    let (_, killed) = workers.remove(busy(&workers).unwrap());
    killed.signal(Signal::SIGKILL);
    let (name, survivor) = &workers[0];
    survivor.awaits("Took the evidence");
    fleet.server = None;
    for worker in [&killed, survivor] {
        lacks(&worker.said(), "Finished the evidence");
    }
    fleet.serve(&world);

    team.wait().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    let (there, here) = (recorded(&world), recorded(&local));
    assert_eq!(there.len(), 1);
    assert_eq!(
        (&there[0]["own"], &there[0]["tree"]),
        (&json!("proven"), &here[0]["tree"])
    );
    assert_eq!(findings(&there[0]), findings(&here[0]));
    assert_eq!(there[0]["worker"]["name"], *name);
    assert_eq!(world.headings("1"), local.headings("1"));
    assert_eq!(fleet.refs(&world), "");
}

/// The settings are patient with slow commands, which must not delay this.
#[test]
fn the_human_hears_of_a_missing_server_and_of_a_missing_worker_and_the_run_goes_on_when_they_come()
{
    let mut world = World::with_plan(ONE_TASK);
    let mut fleet = Fleet::planned(&mut world);
    let phone = world.home.join("phone");
    world.settings += &format!(
        "[watch]\nstuck_after_secs = 600\n[notify.sinks.phone]\nkind = 'command'\ncommand = \"cat >> '{}'\"",
        phone.display()
    );
    let hears = |text: &str| {
        until(text, || {
            fs::read_to_string(&phone).is_ok_and(|told| told.contains(text))
        })
    };
    let hold = Hold::default();
    let team = world.cast(hold.at(GENERATOR, "1", 1)).start_waiting();
    hears("cannot be reached");
    assert!(world.seen().is_empty());

    fleet.serve(&world);
    let mut first = fleet.worker(&world, "north", &[]);
    hold.reached();
    first.signal(Signal::SIGTERM);
    assert_eq!(first.code(), Some(0));
    hold.release();
    hears("none is listening on the queue autobots");
    assert_eq!(recorded(&world), Vec::<Value>::new());

    let _second = fleet.worker(&world, "south", &[]);
    let notices = team.wait().exits(0).notices("stuck_tool");
    assert_eq!(recorded(&world)[0]["worker"]["name"], "south");
    // Each notice says how long the job had been held up.
    let held = notices
        .iter()
        .filter_map(|notice| notice.split_once("has been held up for "));
    let waits: Vec<u64> = held
        .map(|(_, rest)| rest.split(' ').next().unwrap().parse().unwrap())
        .collect();
    assert!(
        waits.len() == 2 && waits.iter().all(|wait| (20..30).contains(wait)),
        "{notices:#?}"
    );
}

#[test]
fn a_job_that_nobody_takes_is_withdrawn_at_its_deadline_at_a_stop_and_after_a_kill() {
    let mut world = doubling(EXACT);
    let fleet = Fleet::serving(&mut world);
    world
        .run(&["doctor"])
        .exits(1)
        .says("no worker is listening");
    let sent = |world: &World, args: &[&str]| {
        let running = world.spawn(args);
        until("the job to be sent", || {
            fleet.jobs(world).contains(&"RUNNING".into())
        });
        running
    };
    let withdrawn = |world: &World, count: usize| {
        until("the job to be withdrawn", || {
            fleet.jobs(world) == vec!["TERMINATED"; count]
        });
        assert_eq!(fleet.refs(world), "");
    };
    let team = sent(&world, &["team", "start", "--plan", "plan.md"]);
    team.signal(Signal::SIGINT);
    team.wait().exits(1);
    withdrawn(&world, 1);

    drop(sent(&world, &verifying(CHECK)));
    has(&fleet.refs(&world), "refs/autobots/jobs/");
    world.settings += "wait_secs = 7";
    let ran = world
        .run(&verifying(CHECK))
        .exits(1)
        .says("nothing runs on this machine in its place");
    assert_eq!(
        ran.says("has waited 7 s")
            .says("autobots worker --server")
            .out
            .matches("verdict")
            .count(),
        0
    );
    withdrawn(&world, 3);
}

#[test]
fn a_worker_with_another_remote_or_platform_gives_no_evidence() {
    let mut world = doubling(EXACT);
    let fleet = Fleet::serving(&mut world);
    let mut command = fleet.bare_worker(&world, "lost");
    command
        .args(["--server", &fleet.url(), "--remote"])
        .arg(fleet.dir.join("nowhere"));
    Ran::from(command.output().unwrap())
        .exits(2)
        .says("could not reach the git remote");

    // A run that began on another platform.
    let _worker = fleet.worker(&world, "north", &[]);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]))
        .start()
        .exits(3);
    let (path, ours) = (journal(&world), format!("\"platform\":\"{}\"", platform()));
    let text = fs::read_to_string(&path).unwrap();
    has(&text, &ours);
    fs::write(path, text.replace(&ours, "\"platform\":\"plan9-mips\"")).unwrap();
    world
        .run(&["team", "reply", &world.awaits("blocked").0, "Euros"])
        .exits(0);
    world
        .cast(Cast::default())
        .resume()
        .exits(1)
        .says("on the worker north: this run's baseline was measured on plan9-mips");
    let remote = std::mem::take(&mut world.settings);
    world
        .resume()
        .exits(1)
        .says("baseline was measured on plan9-mips")
        .says("Put [workers] back");
    assert_eq!(recorded(&world), Vec::<Value>::new());

    world.sh("git init -q --bare ../other.git");
    world.settings = remote.replace("the fleet/remote.git", "other.git");
    world
        .run(&verifying(CHECK))
        .exits(1)
        .says("is not in its git remote");
}

#[test]
fn what_cannot_go_to_a_worker_is_refused_before_anything_is_pushed() {
    let mut world = doubling(EXACT);
    let fleet = Fleet::planned(&mut world);
    let usual = world.settings.clone();
    world.put(".env", "A=b");
    for (settings, code, words) in [
        (
            format!("{usual}[verify.env]\nLARGE = '{}'", "\"".repeat(980_000)),
            1,
            "can go through Temporal",
        ),
        (
            format!("{usual}[verify]\nenv_files = ['.env']"),
            2,
            "never sent to a worker",
        ),
        (format!("{usual}ca_file = 'ca.pem'"), 2, "has no TLS"),
        (
            usual.replace("remote.git", "nowhere.git"),
            1,
            "could not reach the workers' git remote",
        ),
    ] {
        world.settings = settings;
        world.run(&verifying(CHECK)).exits(code).says(words);
    }
    assert_eq!(
        world.sh(&format!("git -C '{}' count-objects", fleet.remote)),
        "0 objects, 0 kilobytes"
    );
}
