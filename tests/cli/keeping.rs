//! Moving the user's checkout costs them no file, and a kill on the way is never the end.

use crate::cast::*;
use crate::world::*;

/// A finished run, begun on `main`, whose task also ran `change`.
fn built(change: &str) -> World {
    let world = World::empty();
    world.sh("git switch -q -c main");
    world.commit(&[("plan.md", ONE_TASK), ("old/tracked.txt", "x\n")]);
    world.cast(Cast::default().part(GENERATOR, "1", 0, after(vec![bash(change)], "1")));
    world.start().exits(0);
    world
}

#[test]
fn a_task_does_not_replace_an_ignored_folder() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "local/\n")]);
    world.put("local/data/dev.db", "customers");
    let link = after(vec![bash("ln -s plan.md local")], "1");
    world.cast(Cast::default().part(GENERATOR, "1", 0, link));
    world.start().exits(3).says("changes of yours: local/");
    assert_eq!(world.read("local/data/dev.db"), "customers");
}

#[test]
fn a_landing_stops_for_each_kind_of_ignored_file_in_its_way() {
    let world = built("rm -r old; mkdir new; touch old new/a.txt same.txt");
    world.sh("printf '*\\n' >.git/info/exclude");
    for (mine, named) in [
        ("old/dev.db", "old/"),
        ("new", "new"),
        ("new/a.txt/deep/dev.db", "new/a.txt/"),
        ("same.txt", "same.txt"),
    ] {
        world.put(mine, "mine");
        let answer = world.run(&["team", "land", "--json"]).exits(3).json();
        assert_eq!(answer["work"], named, "{answer}");
        assert_eq!(world.read(mine), "mine");
        world.sh(&format!("rm -rf {mine} new"));
    }
    // A file that only lies beside the new ones is no obstacle.
    world.put("new/dev.db", "mine");
    world.run(&["team", "land"]).exits(0);
    assert_eq!(world.sh("cat old new/*; git status --short"), "mine");
}

#[test]
fn a_landing_that_is_killed_at_each_step_in_turn_still_lands() {
    let mut world = built("true");
    // This git kills its caller during the dry run.
    let git = "#!/bin/sh\ncase \"$*\" in *--dry-run*) kill -KILL $PPID; exit;; esac\nPATH=${PATH#*:} exec git \"$@\"";
    put(&world.home.join("shadows/git"), git);
    world.run(&["team", "land"]).exits(-1);
    world.sh("rm ~/shadows/git; test -e .git/index.lock");
    for step in [
        "index-locked",
        "branch-moved",
        "files-written",
        "index-written",
    ] {
        world.env = vec![("AUTOBOTS_FAILPOINT".into(), format!("kill:{step}"))];
        world.run(&["team", "land"]).exits(-1);
    }
    world.env.clear();
    world.run(&["team", "land"]).exits(0);
    assert_eq!(world.accepted("main"), ["1"]);
    let left = "git status --short; find .git -name '*.lock' -o -name 'autobots-index*'";
    assert_eq!(world.sh(left), "");
}
