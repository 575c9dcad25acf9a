//! `team start` in a folder that has no commit, or no repo.

use std::fs;

use crate::cast::*;
use crate::dashboard::Terminal;
use crate::world::*;

fn folder() -> World {
    let world = World::empty();
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world
}

/// An application as it is after some days of work, with no `.gitignore`.
fn used_folder() -> World {
    let world = folder();
    let key = format!("sk_live_{}", "a1B2c3D4".repeat(3));
    for (path, text) in [
        ("shop.py", "PRICE = 5\n"),
        ("src/é [1].txt", "Prices\n"),
        (".env.example", "PASSWORD=\n"),
        (".env", "PASSWORD=hunter2hunter2\n"),
        ("api/.env.production", "PASSWORD=hunter2hunter2\n"),
        ("notes [old].txt", &key),
        ("node_modules/left-pad/index.js", ""),
        ("my-env/pyvenv.cfg", ""),
        ("autobots.local.toml", ""),
        (".DS_Store", ""),
    ] {
        world.put(path, text);
    }
    world.sh("git init -q vendor/theme; touch vendor/theme/a.css");
    world
}

const USED_FILES: &str = ".env.example\nshop.py\nsrc/é [1].txt";

fn files_of(world: &World, commit: &str) -> String {
    world.sh(&format!(
        "git -c core.quotePath=off ls-tree -r --name-only {commit}"
    ))
}

#[test]
fn an_empty_folder_goes_from_a_goal_to_a_landed_task_for_a_user_whom_git_does_not_know() {
    let world = folder();
    put(
        &world.home.join(".gitconfig"),
        "[user]\nuseConfigOnly = true\n",
    );
    world.put(".DS_Store", "");
    world.put(".claude/settings.local.json", "{}");
    world.put(".vscode/settings.json", "{}");
    world.run(&["doctor"]).says("will make a git repo here");
    assert!(!world.repo.join(".git").exists());

    let ran = world.wish(&["--yes"]).exits(0).says("is now a git repo");
    lacks(&ran.out, "uncommitted work");
    assert_eq!(files_of(&world, "main"), "");
    world.run(&["team", "land"]).exits(0);

    has(&world.read("m1.py"), "n * 2");
    assert_eq!(world.accepted("main"), ["1"]);
    assert_eq!(world.sh("git status --porcelain"), "");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn a_plan_alone_does_not_fill_a_folder_and_a_detached_team_starts_there() {
    let world = folder();
    world.put("plan.md", ONE_TASK);
    world.start_with(&["--detach"]).exits(0);
    until("the run to end", || world.status()["state"] == "done");
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(files_of(&world, "main"), "");
}

#[test]
fn the_home_folder_and_those_above_it_are_refused() {
    let mut world = folder();
    let root = world.home.parent().unwrap().to_owned();
    for dir in [world.home.clone(), root] {
        world.repo = dir;
        world
            .wish(&["--init"])
            .exits(2)
            .says("your home folder")
            .says("mkdir");
        world.run(&["doctor"]).exits(1).says("your home folder");
        assert!(!world.repo.join(".git").exists());
    }
    assert!(world.seen().is_empty());
}

#[test]
fn a_repo_of_dotfiles_does_not_take_in_a_new_folder() {
    let mut world = folder();
    world.sh("cd; git init -q; echo '*' >.gitignore; git add -f .gitconfig; git commit -qm Dotfiles; mkdir app");
    world.repo = world.home.join("app");
    world.wish(&["--plan-only"]).says("is now a git repo");
    assert!(world.repo.join(".git").is_dir());
    assert_eq!(world.sh("cd; git rev-list --all --count"), "1");
}

#[test]
fn a_folder_with_files_needs_consent_and_its_secrets_stay_out_of_the_commit() {
    let world = used_folder();
    world
        .run(&["doctor"])
        .says("will ask before")
        .says("node_modules/");
    world
        .wish(&["--yes"])
        .exits(2)
        .says("already holds files")
        .says("--init");
    assert!(!world.repo.join(".git").exists() && world.seen().is_empty());

    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        after(vec![bash("cat shop.py .env")], "1"),
    ));
    let ran = world.wish(&["--yes", "--init"]).exits(0);
    ran.says("private data): .env, api/.env.production, notes [old].txt.");
    assert_eq!(files_of(&world, "main"), USED_FILES);
    assert_eq!(world.sh("git status --porcelain"), "");
    let seen = &world.results(GENERATOR, "1")[0];
    has(seen, "PRICE = 5");
    lacks(seen, "hunter2");
    world.run(&["team", "land"]).exits(0);
    assert_eq!(world.accepted("main"), ["1"]);
}

#[test]
fn at_a_terminal_the_user_is_asked() {
    for (answer, end) in [("no", "exit 2"), ("yes", "exit 3")] {
        let world = used_folder();
        world.run(&["doctor"]);
        let command = "team start Double --plan-only --config \"$HOME/test.toml\"";
        let terminal = Terminal::running(&world, "", command);
        terminal.resize(200, 200);
        has(
            &terminal.shows("Type yes or no."),
            "takes 3 files: .env.example, shop.py, src/.",
        );
        terminal.press(&[answer, "Enter"]).shows(end);
        assert_eq!(world.repo.join(".git").exists(), answer == "yes");
    }
}

#[test]
fn after_git_init_the_first_commit_leaves_out_even_what_was_staged() {
    let world = used_folder();
    world.sh("git init -q -b trunk; git add .env shop.py");
    world.wish(&["--plan-only", "--init"]).exits(3);
    assert_eq!(files_of(&world, "trunk"), USED_FILES);
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn a_start_that_is_refused_leaves_the_folder_as_it_was() {
    let mut world = used_folder();
    put(
        &world.home.join("hooks/pre-commit"),
        "#!/bin/sh\nno-such-linter\n",
    );
    world.sh("git config --global core.hooksPath ~/hooks");
    let before = world.sh("find . | sort");
    // The first is refused before the first commit, and the second after it.
    for (settings, said) in [("planner = 'nobody/x'", "nobody"), ("", "no-such-linter")] {
        world.settings = settings.into();
        for flags in [&["--init"][..], &["--init", "--detach"]] {
            assert_ne!(world.wish(flags).says(said).code, 0);
            assert_eq!(world.sh("find . | sort"), before);
        }
    }
}

#[test]
fn a_folders_own_settings_can_be_trusted_before_it_is_a_repo() {
    let world = folder();
    world.put("autobots.toml", "[sandbox]\nnetwork = true\n");
    world.wish(&["--plan-only"]).exits(2).says("autobots trust");
    world.run(&["trust"]).exits(0).says("network");
    world.wish(&["--plan-only"]).exits(3);
}

#[test]
fn a_damaged_repo_is_not_made_anew() {
    let world = World::with_plan(ONE_TASK);
    world.sh("rm .git/HEAD");
    world
        .start_with(&["--init"])
        .exits(2)
        .says("not in a git worktree");
    assert!(!world.repo.join(".git/HEAD").exists() && world.repo.join(".git/objects").exists());
}
