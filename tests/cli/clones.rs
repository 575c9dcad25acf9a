//! A role's clone looks like the user's checkout, and nothing in it is left out in silence.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

fn generating(world: &World, first: Vec<autobots_testkit::scripted::Reply>) {
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(first, "1")));
}

#[test]
fn a_clone_has_the_default_branch_the_remotes_branches_and_the_real_branchs_name() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh(
        "git branch -m trunk; git branch work/old; git clone -q . ../copy; cd ../copy
        git checkout -qb fix/login; git branch -qD trunk",
    );
    world.repo = world.repo.with_file_name("copy");
    world.settings = "[verify]\ncheck = 'git diff --stat trunk origin/work/old && git diff origin/HEAD...HEAD --stat && git branch --show-current | grep -x fix/login'".into();
    generating(&world, vec![bash("git branch --show-current")]);
    world.start().exits(0).says("grep -x fix/login` passes");
    has(&world.results(GENERATOR, "1")[0], "fix/login");
}

#[test]
fn started_on_the_default_branch_the_work_still_differs_from_it() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git branch -m main");
    // Like `nx affected`, it tests only what differs from main.
    world.settings = "[verify]\ncheck = 'git diff --name-only main > /tmp/changed && ! grep broken /tmp/changed'".into();
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, after(vec![bash("touch broken")], "1"))
            .rule(|seen| {
                let first = bash("git rm -q broken; git branch --show-current");
                let mend = [first, complete(&check_of("1"), &fixed_all(seen))];
                is(seen, GENERATOR, "1", 2).then(|| nth(&mend, seen))
            }),
    );
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 2"]);
    let branch = world.status()["branch"].as_str().unwrap().to_owned();
    has(&world.results(GENERATOR, "1")[0], &branch);
}

#[test]
fn the_users_own_ignore_lists_hold() {
    let lists = [
        "mkdir -p ~/.config/git; printf '*.bak\\n*.keep' > ~/.config/git/ignore",
        "printf '\\xef\\xbb\\xbf*.bak\\r\\n*.keep\\r\\n' > ~/mine; git config --global core.excludesFile '~/mine'
         mkdir -p ~/.config/git; echo '*.py' > ~/.config/git/ignore",
    ];
    for list in lists {
        let world = World::with_plan(ONE_TASK);
        world.sh(&format!(
            "{list}; printf '.envrc\\n!a.keep' > .git/info/exclude"
        ));
        let make = bash("touch a.bak a.keep .envrc; git status --porcelain");
        generating(&world, vec![make]);
        world.start().exits(0);
        let told = &world.results(GENERATOR, "1")[0];
        has(told, "git ignores .envrc, a.bak,");
        lacks(told, "?? a.bak");
        assert_eq!(
            world.sh("git ls-files ':!.agent-docs'"),
            "a.keep\nm1.py\nplan.md\ntest_m1.py"
        );
    }
}

#[test]
fn the_call_that_makes_an_ignored_file_or_a_nested_repo_says_so_and_build_output_is_no_news() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "lib/\nbuild/\ndist/\n.next/\n")]);
    let tools =
        "for d in node_modules/x dist .next __pycache__; do mkdir -p $d; touch $d/a.js; done";
    generating(
        &world,
        vec![
            write("web/src/lib/api.js", "1"),
            bash(tools),
            bash("mkdir -p src/build; cd src/build; touch index.js"),
            write("dist/by-hand.js", "1"),
            bash("git init -q shop; echo hi > shop/index.html"),
            bash("rm -rf shop/.git"),
        ],
    );
    world.start().exits(0);
    let told = world.results(GENERATOR, "1");
    has(&told[0], "git ignores web/src/lib/api.js,");
    has(&told[2], "git ignores src/build/index.js,");
    has(&told[3], "git ignores dist/by-hand.js,");
    has(&told[4], "none of the files in shop/ will be handed off");
    for quiet in [1, 5, 6] {
        lacks(&told[quiet], "Note:");
    }
    assert_eq!(world.read("shop/index.html"), "hi\n");
}

#[test]
fn a_hand_off_waits_until_the_note_has_been_read() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "lib/\n")]);
    let done = complete(&check_of("1"), &json!({}));
    let hasty = together([feature("1"), write("lib/api.txt", "1"), done.clone()]);
    let replies = vec![hasty, write(".gitignore", ""), done];
    world.cast(Cast::default().part(GENERATOR, "1", 1, replies));
    world.start().exits(0);
    has(&world.results(GENERATOR, "1")[2], "Not handed off");
    assert_eq!(world.sh("git ls-files lib"), "lib/api.txt");
}

#[test]
fn a_clone_takes_over_the_folders_that_no_command_touched_and_no_others() {
    let world = World::with_plan(ONE_TASK);
    let files = ["a/kept/f", "a/littered/f", "a/moved/f", "z/last"].map(|path| (path, "1\n"));
    world.commit(&files);
    world.sh("mkdir y; (cd y; seq 2000 | xargs touch); git add y; git commit -qm Many");
    world.commit(&[(".gitignore", "*.log\n__pycache__\n")]);
    let born = "stat -c %.9Y a/kept/f";
    let litter = bash(&format!(
        "{born}; echo >a/littered/x.log; git mv a/moved a/new"
    ));
    let looking = vec![
        bash(&format!(
            "{born}; find a -type f | sort; git status --short"
        )),
        verdict("accept", &[]),
    ];
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 0, after(vec![litter], "1"))
            .part(EVALUATOR, "1", 0, looking),
    );
    world.start().exits(0);
    let written = world.results(GENERATOR, "1")[0]
        .lines()
        .next()
        .unwrap()
        .to_owned();
    assert_eq!(
        world.results(EVALUATOR, "1")[0],
        format!("{written}\na/kept/f\na/littered/f\na/new/f\n[exit code 0]")
    );
}
