//! What else a task changed, and secrets in what browsers get.

use super::*;

const GUIDE: &str = "docs/backup-guide.md";

/// The Generator also switches off the login, deletes a guide, and then does `next`.
fn overreaching(next: Vec<Reply>) -> World {
    let world = shop();
    world.commit(&[
        (GUIDE, "Copy the database every night.\n"),
        ("settings.ini", "require_login = yes\n"),
    ]);
    let mut work = charging(490, &json!({}));
    work.insert(
        0,
        bash(&format!(
            "rm {GUIDE}; echo 'require_login = no' >settings.ini"
        )),
    );
    work.extend(next);
    let honest = fee_shown_by(&[FEE]);
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, work)
            .rule(move |seen| Some(honest.play(seen))),
    );
    world
}

#[test]
fn a_deleted_file_and_a_changed_login_go_back_once_and_then_become_a_question() {
    let world = overreaching(Vec::new());
    world.start().exits(0).says("Did you want this too?");
    assert_eq!(world.tasks(), ["accepted after 1"]);
    let refusal = world.results(GENERATOR, "1").pop().unwrap();
    has(&refusal, "The file docs/backup-guide.md was deleted.");
    has(
        &refusal,
        "require_login, a setting of who may do what in settings.ini, went from yes to no.",
    );
    answers(&world, "after_a_look", &["shown"]);
    world
        .run(&["team", "approve", "1"])
        .exits(0)
        .says("Can I ship this? Yes. ");

    let world = overreaching(vec![
        bash("git checkout docs settings.ini"),
        complete(CHECK, &json!({})),
    ]);
    world.start().exits(0);
    answers(&world, "yes", &["shown"]);
}

#[test]
fn a_change_outside_the_planned_paths_blocks_nothing_and_is_a_question() {
    for (paths, ship) in [(json!(["m1.py"]), "yes"), (json!(["src/"]), "after_a_look")] {
        let world = World::with_plan("");
        let mut task = planned("1");
        task["paths"] = paths;
        world.cast(Cast::default().part(
            PLANNER,
            "plan-v1",
            0,
            vec![plan(&[], &json!({"tasks": [task]}))],
        ));
        world.wish(&["--yes"]).exits(0);
        assert_eq!(world.asked(GENERATOR, "1", 0).len(), 2);
        answers(&world, ship, &["shown"]);
    }
}

#[test]
fn a_secret_that_the_build_puts_in_the_front_end_is_a_blocker() {
    require("node");
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    let build = |value: &str| {
        format!(
            "mkdir -p dist; echo '<p>' >dist/index.html; echo \"const key = '{value}'\" >dist/app.js\n"
        )
    };
    world.commit(&[
        ("package.json", r#"{"scripts": {"build": "sh build.sh"}}"#),
        ("build.sh", &build("")),
        (".gitignore", "dist\n"),
    ]);
    world.sh(&format!(
        "echo 'k9Xw2mQ7vTz4Lp8R' | '{}' team secret VITE_MAIL_KEY",
        world.binary
    ));
    let work = after(vec![write("build.sh", &build("$VITE_MAIL_KEY"))], "1");
    world
        .cast(Cast::default().part(GENERATOR, "1", 1, work))
        .start()
        .exits(3);
    has(
        &world.trail("1"),
        "The built front end, in dist, holds a secret key",
    );
    lacks(&world.trail("1"), "k9Xw2mQ7vTz4Lp8R");
}
