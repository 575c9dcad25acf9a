//! A run that is killed cannot speak, and the user hears of it all the same.

use std::os::unix::process::CommandExt;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::*;
use crate::cast::*;
use crate::crash::killer::{START, survivors, wrapped};
use autobots_testkit::receiver::Receiver;

/// Every process that has this world's home, wherever it stands and whoever its parent is.
fn processes_of(world: &World) -> usize {
    let home = format!("HOME={}\0", world.home.display());
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    all.filter_map(|process| std::fs::read(process.path().join("environ")).ok())
        .filter(|variables| String::from_utf8_lossy(variables).contains(&home))
        .count()
}

#[test]
fn each_way_to_end_gives_each_sink_one_notice_at_most_and_leaves_no_process() {
    let killed = &["The team was killed"][..];
    for (how, expected) in [
        ("its group is killed", killed),
        ("it is killed in the background", killed),
        ("its terminal closes", &["The team has stopped"]),
        ("Ctrl-C", &[]),
    ] {
        let (mut world, receiver) = (World::with_plan(ONE_TASK), Receiver::start());
        world.settings = format!(
            "[notify]\nkinds = ['ended']\n{}[notify.sinks.log]\nkind = 'command'\ncommand = 'echo \"$AUTOBOTS_TITLE\" >> told'",
            receiver.sink("webhook")
        );
        let hold = Hold::default();
        world.cast(hold.at(GENERATOR, "1", 0));
        if how == "it is killed in the background" {
            receiver.fail(1, 503, &[], "");
            let out = world.start_with(&["--detach"]).exits(0).out;
            let id = out.split("as process ").nth(1).unwrap().split('.').next();
            hold.reached();
            kill(Pid::from_raw(id.unwrap().parse().unwrap()), Signal::SIGKILL).unwrap();
        } else {
            let team = wrapped(&world, &[], &START).process_group(0).spawn();
            let team = team.unwrap();
            hold.reached();
            let signal = match how {
                "Ctrl-C" => Signal::SIGINT,
                "its terminal closes" => Signal::SIGHUP,
                _ => Signal::SIGKILL,
            };
            killpg(Pid::from_raw(team.id() as i32), signal).unwrap();
            team.wait_with_output().unwrap();
        }
        until("the notice", || {
            receiver.each("title").len() == expected.len()
        });
        until("every process to end", || processes_of(&world) == 0);
        hold.release();
        assert_eq!(survivors(&world), [""; 0], "{how}");
        assert_eq!(receiver.each("title"), expected, "{how}");
        assert_eq!(world.sh("cat ~/told || true"), expected.concat(), "{how}");

        if how == "its group is killed" {
            world.resume().exits(0);
            until("every process to end", || processes_of(&world) == 0);
            let titles = receiver.each("title");
            assert_eq!(titles.len(), 2, "{titles:?}");
            assert_ne!(titles[1], killed[0]);
        }
    }
}
