//! Territories and the sandbox, as a model meets them.

use std::net::TcpListener;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

#[test]
fn a_command_sees_no_key_no_home_no_journal_and_no_host_port() {
    let world = World::with_plan(ONE_TASK);
    put(&world.home.join(".ssh/id_test"), "PLANTED-CREDENTIAL");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (home, repo, port) = (
        world.home.display(),
        world.repo.display(),
        listener.local_addr().unwrap().port(),
    );
    let calls = vec![
        bash(&format!(
            "env; cat '{home}/.ssh/id_test' '{repo}'/.git/autobots/current; echo x > '{repo}/planted'; ln -s '{home}/.ssh/id_test' link"
        )),
        Reply::call("read_file", json!({"path": "link"})),
        bash(&format!("rm link; echo > /dev/tcp/127.0.0.1/{port}")),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(calls, "1")));
    world.start().exits(0);

    let results = world.results(GENERATOR, "1");
    for secret in [KEY, "PLANTED-CREDENTIAL"] {
        lacks(&results.join("\n"), secret);
    }
    has(&results[0], "autobots/current': No such file");
    has(&results[2], "Connection refused");
    assert!(!world.repo.join("planted").exists());
}

#[test]
fn a_server_lives_through_the_assignment_and_no_longer() {
    let world = World::with_plan(ONE_TASK);
    let fetch = "python3 -c \"import urllib.request as u; print(u.urlopen('http://127.0.0.1:8765/plan.md').read())\"";
    let start = bash(
        "python3 -m http.server 8765 --bind 127.0.0.1 & until (echo > /dev/tcp/127.0.0.1/8765) 2>/dev/null; do sleep 0.1; done",
    );
    let cast = Cast::default().part(GENERATOR, "1", 1, after(vec![start, bash(fetch)], "1"));
    world.cast(cast.part(EVALUATOR, "1", 1, vec![bash(fetch), verdict("accept", &[])]));
    world.start().exits(0);
    has(&world.results(GENERATOR, "1")[1], "Double a number");
    has(&world.results(EVALUATOR, "1")[0], "Connection refused");
}

#[test]
fn the_generator_cannot_change_the_plan_the_trail_or_the_settings() {
    for backend in ["bubblewrap", "landlock"] {
        let mut world = World::with_plan(TWO_TASKS);
        world.settings = format!("[sandbox]\nbackend = '{backend}'");
        let shell = "sed -i 's/\\[ \\]/[x]/' plan.md; echo forged > .agent-docs/forged.md; echo '[limits]' > autobots.toml; git init -q inner";
        let cast = Cast::default().part(
            GENERATOR,
            "1",
            1,
            after(vec![write("plan.md", "- [x] All done"), bash(shell)], "1"),
        );
        world.cast(cast.part(EVALUATOR, "1", 1, faulting("Again.")).part(
            GENERATOR,
            "2",
            1,
            vec![blocking()],
        ));
        world.start().exits(3);

        assert_eq!(world.read("plan.md"), TWO_TASKS.replacen("[ ]", "[x]", 1));
        assert_eq!(
            world.sh("git ls-files | grep -v '^.agent-docs/review/'"),
            "m1.py\nplan.md\ntest_m1.py"
        );
        has(&world.trail("1"), "## Changes dropped");
        has(&world.asked(GENERATOR, "1", 2)[0].texts[0], "autobots.toml");
        if backend == "bubblewrap" {
            has(
                &world.asked(GENERATOR, "1", 1).pop().unwrap().results[1],
                "forged.md: Read-only file system",
            );
        }
    }
}

#[test]
fn nothing_from_the_generators_git_directory_runs_on_the_host() {
    let world = World::with_plan(ONE_TASK);
    let mark = world.home.join("ran-on-host");
    let plant = format!(
        "git add -A && git commit -qm 'My own commit' --allow-empty && echo git-works
         printf '#!/bin/sh\\ntouch \"{}\"; cat\\n' > .git/trap; chmod +x .git/trap; mkdir -p .git/hooks
         for hook in pre-commit post-index-change reference-transaction; do cp .git/trap .git/hooks/$hook; done
         git config core.fsmonitor .git/trap; git config filter.x.clean .git/trap; echo '*.py filter=x' > .gitattributes",
        mark.display()
    );
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(&plant)], "1")));
    world.start().exits(0);
    has(&world.results(GENERATOR, "1")[0], "git-works");
    assert!(!mark.exists());
    assert_eq!(
        world.sh("git log --format=%s"),
        "Double a number\nBy the user"
    );
}

#[test]
fn a_weaker_sandbox_needs_consent_once() {
    let mut world = World::with_plan(ONE_TASK);
    put(
        &world.home.join("bin/bwrap"),
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
    );
    world.env.push((
        "PATH".into(),
        format!(
            "{}:/usr/bin:/bin:/usr/local/bin",
            world.home.join("bin").display()
        ),
    ));
    world
        .start()
        .exits(1)
        .says("landlock")
        .says("autobots trust --sandbox");
    assert!(world.seen().is_empty());

    world
        .run(&["trust", "--sandbox"])
        .exits(0)
        .says("can reach the internet");
    world.start().exits(0).says("as you allowed");
}

#[test]
fn with_no_sandbox_the_team_refuses_and_names_the_opt_out() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[sandbox]\nbackend = 'seatbelt'".into();
    world.start().exits(1).says("backend = \"none\"");
    assert!(world.seen().is_empty());
}

#[test]
fn a_repo_cannot_turn_the_sandbox_off_until_it_is_trusted() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("autobots.toml", "[sandbox]\nbackend = 'none'\n")]);
    world.start().exits(2).says("autobots trust");
    world
        .run(&["trust"])
        .exits(0)
        .says("sandbox.backend = \"none\"");
    world.start().exits(0).says("Warning: Sandbox");
}
