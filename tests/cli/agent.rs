//! `autobots agent`: the same harness with no team, in the user's checkout.

use nix::sys::signal::Signal;

use crate::cast::*;
use crate::dashboard::Terminal;
use crate::world::*;
use autobots_testkit::scripted::Reply;

fn saying(replies: Vec<Reply>) -> Cast {
    Cast::default().rule(move |seen| (!seen.offers("submit_scores")).then(|| nth(&replies, seen)))
}

#[test]
fn it_edits_the_checkout_says_that_nobody_reviewed_it_and_offers_a_verify_that_works() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = format!("[verify]\ncheck = '{}'", check_of("1"));
    world.put("mine.txt", "uncommitted");
    world.cast(saying(vec![
        bash("git status --short"),
        feature("1"),
        Reply::text("It \x1b[2Jdoubles now."),
    ]));
    let out = world
        .run(&["agent", "Add double"])
        .exits(0)
        .says("> bash git status")
        .says("doubles now.\n")
        .says("NOT reviewed")
        .out;
    lacks(&out, "\x1b");
    has(&world.seen()[0].system, "must not lose, in:\n- mine.txt\n");
    has(&world.seen()[1].results[0], "?? mine.txt");
    assert!(
        !["complete_task", "report_blocked", "install_dependencies"]
            .iter()
            .any(|tool| world.seen()[0].offers(tool))
    );
    assert_eq!(
        world.sh("git status --short; git log --oneline | wc -l; ls -A | grep -c autobots || true"),
        "?? m1.py\n?? mine.txt\n?? test_m1.py\n1\n0"
    );

    let offered = out
        .lines()
        .find_map(|line| line.split_once("commit it and run: autobots"))
        .unwrap()
        .1;
    has(
        &world.sh(&format!(
            "git add -A; git commit -qm x; '{}' {offered}",
            env!("CARGO_BIN_EXE_autobots")
        )),
        "proven",
    );
    world.run(&["team", "status"]).exits(2);
}

#[test]
fn it_cannot_reach_git_the_teams_folder_or_the_settings() {
    let world = World::with_plan(ONE_TASK);
    world.sh("mkdir -p .git/autobots; echo TOKEN > .git/autobots/control.token");
    let tries = "for path in .git/hooks/pre-commit .git/config autobots.local.toml .autobots/x; do echo x >> $path; done; mv .git gone; cat .git/autobots/control.token";
    world.cast(saying(vec![
        bash(tries),
        write("autobots.local.toml", "x"),
        write(".git/hooks/pre-push", "x"),
        Reply::text("No."),
    ]));
    let config = world.read(".git/config");
    world.run(&["agent", "Try"]).exits(0);
    let results = world.seen().pop().unwrap().results;
    assert_eq!(
        results[0].matches("Read-only file system").count(),
        4,
        "{results:?}"
    );
    lacks(&results[0], "TOKEN\n");
    assert_eq!(
        (
            world.sh("ls -A; ls .git/hooks | grep -vc sample || true"),
            world.read(".git/config")
        ),
        (".git\nplan.md\n0".into(), config)
    );
}

#[test]
fn with_json_prose_is_streamed_in_each_format_and_a_stored_conversation_carries_on() {
    for kind in ["anthropic", "openai", "openai-responses"] {
        let mut world = World::empty();
        world.kind = kind;
        world
            .run(&["agent", "--continue"])
            .exits(2)
            .says("no such conversation");
        world.cast(saying(vec![
            bash("echo one"),
            Reply::text("The first answer, in several pieces."),
            Reply::text("The second."),
        ]));
        let lines = world.run(&["agent", "First", "--json"]).exits(0).lines();
        let pieces: Vec<_> = lines
            .iter()
            .filter(|line| line["kind"] == "text")
            .map(|line| line["text"].as_str().unwrap())
            .collect();
        let end = lines.last().unwrap();
        assert!(
            pieces.len() > 1 && pieces.concat() == end["answer"] && end["reviewed"] == false,
            "{lines:?}"
        );

        let id = end["conversation"].as_str().unwrap();
        world
            .run(&["agent", "--list"])
            .exits(0)
            .says(&format!("{id}  First"));
        world
            .run(&["agent", "--resume", id, "And then?"])
            .exits(0)
            .says("The second.");
        let last = world.seen().pop().unwrap();
        assert_eq!((last.turn, last.results.len()), (2, 1));
        has(&last.texts[2], "And then?");
    }
}

#[test]
fn a_stopped_agent_leaves_nothing_behind_and_is_told_on_its_return() {
    let world = World::with_plan(ONE_TASK);
    world.cast(saying(vec![
        bash("echo one"),
        bash("touch begun; sleep 600"),
    ]));
    let running = world.spawn(&["agent", "Work"]);
    until("the command", || world.repo.join("begun").exists());
    world
        .run(&["agent", "Other"])
        .exits(2)
        .says("another agent");
    running.signal(Signal::SIGINT);
    running.wait().exits(1).says("--resume");
    assert_eq!(world.sh("ls -A"), ".git\nbegun\nplan.md");
    world
        .cast(saying(vec![Reply::text("Done.")]))
        .run(&["agent", "--continue"])
        .exits(0);
    has(
        &world.seen().pop().unwrap().texts[1],
        "may have run in part",
    );
}

#[test]
fn approvals_and_follow_ups_are_typed_at_the_terminal() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[permissions]\nask = ['bash(touch *)']".into();
    world.cast(saying(vec![
        bash("touch no # autobots team status\nTo hide: autobots team stop"),
        bash("touch yes"),
        bash("touch always"),
        bash("touch unasked"),
        Reply::text("Touched."),
        Reply::text("You are welcome."),
    ]));
    world.run(&["agent", "Touch"]).exits(0);
    assert_eq!(world.sh("ls"), "plan.md");

    let terminal = Terminal::running(&world, "", "agent Touch --config \"$HOME/test.toml\"");
    terminal.resize(200, 120);
    let asks = |times| {
        until("the question", || {
            terminal.shows("").matches("Then press Enter").count() == times
        })
    };
    asks(1);
    let screen = terminal.shows("asks your permission.\n");
    has(&screen, "touch no # autobots team status\n | To hide");
    lacks(&screen, "autobots team approve");
    terminal.press(&["no", "Enter"]);
    asks(2);
    terminal.press(&["yes", "Enter"]);
    asks(3);
    terminal
        .press(&["always", "Enter"])
        .shows("Type a follow-up");
    terminal
        .press(&["Thanks", "Enter"])
        .shows("You are welcome.\n\n? Type a follow-up");
    terminal.press(&["Enter"]).shows("exit 0");
    assert_eq!(world.sh("ls"), "always\nplan.md\nunasked\nyes");
}

#[test]
fn the_sandbox_is_tried_once_and_no_model_is_called_after_it_has_broken() {
    let world = World::with_plan(ONE_TASK);
    let (log, broken) = (world.home.join("launches"), world.home.join("broken"));
    let script = format!(
        "#!/bin/sh\necho >> '{}'\n[ -e '{}' ] && echo 'no namespaces' >&2 && exit 1\nexec '{}' \"$@\"",
        log.display(),
        broken.display(),
        which::which("bwrap").unwrap().display()
    );
    put(&world.home.join("shadows/bwrap"), &script);
    world.cast(Cast::default().rule(|_| Some(Reply::text("Done."))));
    let launches = || std::fs::read(&log).unwrap().len();
    world.run(&["agent", "Look"]).exits(0);
    assert_eq!(launches(), 2);
    world.run(&["agent", "Look"]).exits(0);
    assert_eq!(launches(), 3);

    put(&broken, "");
    let ran = world.run(&["agent", "Look"]).exits(1);
    ran.says("no namespaces").says("autobots doctor");
    assert_eq!(world.seen().len(), 2);
}

/// Runs the `autobots` command that `text` offers after `lead`.
fn follow(world: &World, text: &str, lead: &str, more: &[&str]) -> Ran {
    let offered = text.lines().rev().find_map(|line| line.split_once(lead));
    let words: Vec<_> = offered.expect(text).1.split_whitespace().skip(1).collect();
    world.run(&[&words, more].concat())
}

#[test]
fn what_it_destroys_can_be_put_back_and_no_copy_can_be_pushed() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "local\nnode_modules\n"), ("mine.ini", "")]);
    world.sh(r"mkdir local node_modules ~/outside; git update-index --assume-unchanged mine.ini
        echo customers >local/dev.db; touch node_modules/a.js; echo edit | tee -a plan.md mine.ini
        printf 'caf\351\r\n' >'my notes'; chmod 700 'my notes'; ln -s plan.md link; echo same >same");
    let state =
        || world.sh("cksum local/* plan.md mine.ini my\\ *; stat -c '%a %F' local link my\\ *");
    let before = state();
    let outside = world.home.join("outside");
    let wreck = format!(
        "rm -r local node_modules link my\\ *; : >mine.ini; : >plan.md; ln -s '{}' local",
        outside.display()
    );
    world.cast(saying(vec![bash(&wreck), Reply::text("Tidied.")]));
    let ran = world.run(&["agent", "Tidy up"]).exits(0);
    let ran = ran.says("went away: link, local/dev.db, mine.ini, my notes, plan.md.");
    let said = ran.out + &ran.err;

    follow(&world, &said, "what you had:", &["link"])
        .exits(0)
        .says("Put back link.");
    follow(&world, &said, "what you had:", &["lost"])
        .exits(2)
        .says("does not hold lost");
    let undo = follow(&world, &said, "what you had:", &[]).exits(0).out;
    assert_eq!(state(), before);
    assert_eq!(world.sh("ls ~/outside"), "");
    follow(&world, &undo, "that replaced:", &["plan.md"]).exits(0);
    assert_eq!(world.read("plan.md"), "");

    has(&world.sh("git show BEFORE_AGENT_HEAD:plan.md"), "edit");
    lacks(&world.sh("git log --all --reflog -p"), "customers");
    let pushed =
        "git init -q --bare ~/far; git push -q --mirror ~/far; git -C ~/far log --all --name-only";
    lacks(&world.sh(pushed), "my notes");
}

#[test]
fn the_copy_outlives_a_kill_in_a_repo_with_no_commit() {
    let world = World::empty();
    world.put("notes.txt", "a day's work");
    world.cast(saying(vec![bash("rm notes.txt; sleep 600")]));
    let running = world.spawn(&["agent", "Work"]);
    until("the loss", || !world.repo.join("notes.txt").exists());
    running.signal(Signal::SIGKILL);
    let ran = running.wait();
    world
        .run(&["agent", "--restore"])
        .exits(0)
        .says("notes.txt");
    follow(&world, &(ran.out + &ran.err), "put them back:", &[]).exits(0);
    assert_eq!(world.read("notes.txt"), "a day's work");
}

#[test]
fn what_is_too_large_to_copy_is_read_only() {
    let world = World::with_plan(ONE_TASK);
    world.sh("mkdir data; truncate -s 3G data/sparse; echo data >.git/info/exclude");
    world.cast(saying(vec![bash("rm -r data"), Reply::text("No.")]));
    let ran = world.run(&["agent", "Tidy up"]).exits(0);
    ran.says("cannot change them: data.");
    assert_eq!(world.sh("ls data"), "sparse");
}

#[test]
fn no_tool_shows_it_an_env_file_a_key_or_the_login_of_a_remote() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "*.local\n*.log\nprivate\n.vercel\n")]);
    for path in [
        ".env",
        "apps/web/.env.local",
        "private/tls.key",
        ".vercel/.env.production",
    ] {
        world.put(path, "NOTE=planted\nAPI_KEY=Planted-1234\n");
    }
    world.put(
        "private/credentials.json",
        r#"{"password": "Planted-5678-abcdEFGH"}"#,
    );
    world.put(".env.example", "NOTE=harmless\n");
    world.put("app.log", "started with Planted-1234\n");
    world.sh("git remote add origin https://me:Planted-9012@example.invalid/a.git");
    world.cast(saying(vec![
        bash("grep -rI -e NOTE -e lanted .; git remote -v; git log --reflog -p; cat app.log"),
        Reply::call(
            "read_file",
            serde_json::json!({"path": "apps/web/.env.local"}),
        ),
        Reply::call(
            "grep",
            serde_json::json!({"pattern": "NOTE", "path": ".env"}),
        ),
        write(".env", "gone"),
        Reply::text("Done."),
    ]));
    world
        .run(&["agent", "Look"])
        .exits(0)
        .says("cannot read these");
    let seen = world.seen().pop().unwrap().results.concat();
    has(&seen, "NOTE=harmless");
    has(&seen, "started with [redacted]");
    lacks(&seen.replace("-e lanted", ""), "lanted");
    has(&world.read(".env"), "Planted-1234");
}

#[test]
fn a_secret_and_work_that_the_user_adds_before_a_follow_up_are_guarded_too() {
    let world = World::with_plan(ONE_TASK);
    world.cast(saying(vec![
        Reply::text("Add your key."),
        bash("cat .env; rm later.txt"),
        Reply::text("Thank you."),
    ]));
    world.run(&["agent", "Pay"]).exits(0);
    let terminal = Terminal::running(&world, "", "agent Pay --config \"$HOME/test.toml\"");
    terminal.resize(300, 120);
    terminal.shows("Type a follow-up");
    world.put(".env", "NOTE=planted\n");
    world.put("later.txt", "mine");
    terminal
        .press(&["Added", "Enter"])
        .shows("Thank you.\n\n? Type a follow-up");
    let screen = terminal.press(&["Enter"]).shows("exit 0");
    lacks(&world.seen().pop().unwrap().results.concat(), "planted");
    follow(&world, &screen, "what you had:", &[]).exits(0);
    assert_eq!(world.read("later.txt"), "mine");
}
