//! Branches, worktrees, signing, and the user's own work.

use std::sync::Mutex;

use serde_json::json;

use crate::cast::*;
use crate::world::*;

/// Has the user run `script` while the Evaluator is looking.
pub fn meanwhile(world: &World, script: &str) {
    let mut command = world.command("bash");
    command.args(["-ec", script]);
    let once = Mutex::new(Some(command));
    world.cast(Cast::default().rule(move |seen| {
        if seen.offers(EVALUATOR)
            && let Some(mut command) = once.lock().unwrap().take()
        {
            assert!(command.output().unwrap().status.success());
        }
        None
    }));
}

fn own_branch(world: &World) -> String {
    let branch = world.status()["branch"].as_str().unwrap().to_owned();
    assert!(branch.starts_with("autobots/"), "{branch}");
    branch
}

#[test]
fn on_the_default_branch_the_team_makes_its_own_worktree() {
    let mut world = World::with_plan(ONE_TASK);
    let head = world.sh("git branch -m main; git rev-parse HEAD");
    let ran = world.start().exits(0);
    assert_eq!(world.sh("git rev-parse HEAD; git status --porcelain"), head);
    assert_eq!(world.accepted(&own_branch(&world)), ["1"]);

    let status = world.status();
    ran.says(status["worktree"].as_str().unwrap());
    world.repo = status["worktree"].as_str().unwrap().into();
    assert_eq!(world.status(), status);
    assert_eq!(world.sh("git status --porcelain; ls m1.py"), "m1.py");
}

#[test]
fn uncommitted_work_is_named_and_left_alone() {
    let world = World::with_plan(ONE_TASK);
    world.put("m1.py", "mine");
    world.put("autobots.toml", "");
    world
        .start()
        .exits(0)
        .says("will not see your uncommitted work, and will leave it alone: m1.py.");
    assert_eq!(
        (world.read("m1.py"), world.accepted(&own_branch(&world))),
        ("mine".into(), vec!["1".into()])
    );
}

#[test]
fn a_linked_worktree_gets_the_commits_and_keeps_the_journal_private() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git worktree add -q -b side '../side tree'");
    world.repo = world.repo.with_file_name("side tree");
    std::fs::create_dir(world.repo.join("sub")).unwrap();
    world.repo.push("sub");
    world
        .run(&["team", "start", "--plan", "../plan.md"])
        .exits(0);
    assert_eq!(
        (
            world.accepted("side").len(),
            world.accepted("feature").len()
        ),
        (1, 0)
    );
    assert_eq!(
        world.sh("git status --porcelain; stat -c %a \"$(git rev-parse --git-dir)/autobots\""),
        "700"
    );
}

#[test]
fn a_repo_with_no_commits_works() {
    for branch in ["feature", "main"] {
        let world = World::empty();
        world.sh(&format!("git symbolic-ref HEAD refs/heads/{branch}"));
        world.put("plan.md", ONE_TASK);
        world.start().exits(0);
        assert_eq!(
            world.accepted(world.status()["branch"].as_str().unwrap()),
            ["1"]
        );
    }
}

#[test]
fn a_shallow_clone_and_a_sparse_checkout_lose_no_file() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("far/away.txt", "kept")]);
    world.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow; cd ../shallow; git checkout -qb side; git sparse-checkout set near");
    world.repo = world.repo.with_file_name("shallow");
    world.start().exits(0);
    assert_eq!(
        world.sh("git show HEAD:far/away.txt; git status --porcelain"),
        "kept"
    );
    assert!(!world.repo.join("far").exists());
}

#[test]
fn commits_are_signed_if_the_user_signs_and_a_dead_key_is_refused_at_the_start() {
    require("ssh-keygen");
    let world = World::with_plan(ONE_TASK);
    world.sh("git config gpg.format ssh; git config commit.gpgsign true; git config user.signingkey \"$HOME/key\"");
    world.start().exits(1).says("signing does not work");
    assert!(world.seen().is_empty());

    world.sh("ssh-keygen -qt ed25519 -N '' -f \"$HOME/key\"; echo \"test@example.com $(cat \"$HOME/key.pub\")\" > \"$HOME/signers\"");
    world.start().exits(0);
    assert_eq!(
        world.sh("git -c gpg.ssh.allowedSignersFile=\"$HOME/signers\" log -1 --format='%G? %an'"),
        "G Test"
    );
}

#[test]
fn a_submodule_is_there_to_read_and_stays_as_it_was() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git init -q ../lib; cd ../lib; echo shared > lib.txt; git add .; git commit -qm lib");
    world.sh("git -c protocol.file.allow=always submodule -q add ../lib vendor/lib; git commit -qm 'Add lib'");
    world.settings = "[verify]\ncheck = 'grep shared vendor/lib/lib.txt'".into();
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        after(vec![bash("echo x > vendor/lib/lib.txt")], "1"),
    ));
    world
        .start()
        .exits(0)
        .says("`grep shared vendor/lib/lib.txt` passes");
    has(&world.results(GENERATOR, "1")[0], "Read-only file system");
    assert_eq!(
        world.sh("git diff HEAD~1 -- vendor; git status --porcelain"),
        ""
    );

    world.sh("git submodule -q deinit --all; rm -r .git/modules");
    world.commit(&[("plan.md", "- [ ] Another\n")]);
    world.start().exits(2).says("git submodule update --init");
}

#[test]
fn repos_that_the_team_cannot_see_whole_are_refused_before_any_money_is_spent() {
    let cases = [
        (
            "git config filter.crypt.clean rev; echo '*.md filter=crypt' > .gitattributes; git add .gitattributes",
            "the git filter `crypt`",
        ),
        ("rm -rf .git; touch app.py", "--init"),
    ];
    for (change, message) in cases {
        let world = World::with_plan(ONE_TASK);
        world.sh(change);
        world.start().exits(2).says(message);
        assert!(world.seen().is_empty());
    }
}

#[test]
fn deletions_modes_links_and_odd_names_all_arrive() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("gone.txt", "x"),
        ("was-file", "x"),
        ("was-dir/a.txt", "x"),
        ("mode.txt", "x"),
    ]);
    let changes = "rm -r gone.txt was-file was-dir; mkdir was-file; echo 1 > was-file/a.txt; ln -s was-file was-dir; chmod +x mode.txt; echo 2 > '語 *.txt'";
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(changes)], "1")));
    world.start().exits(0);
    assert_eq!(world.sh("git status --porcelain; test ! -e gone.txt -a -x mode.txt -a -L was-dir; cat was-dir/a.txt '語 *.txt'"), "1\n2");
}

#[test]
fn files_that_the_user_writes_meanwhile_are_never_overwritten() {
    for script in [
        "echo mine > m1.py",
        "echo mine > m1.py; echo m1.py >> .git/info/exclude",
    ] {
        let world = World::with_plan(ONE_TASK);
        meanwhile(&world, script);
        world
            .start()
            .exits(3)
            .says("would overwrite uncommitted changes of yours: m1.py");
        assert_eq!(
            (
                world.read("m1.py").as_str(),
                world.accepted("feature").len()
            ),
            ("mine\n", 0)
        );
    }
}

#[test]
fn a_commit_made_meanwhile_is_kept_and_the_work_is_verified_again_on_top_of_it() {
    let world = World::with_plan(ONE_TASK);
    meanwhile(
        &world,
        "echo mine > notes.txt; git add .; git commit -qm Mine; echo draft > draft.txt",
    );
    world.start().exits(0);
    assert_eq!(
        world.sh("git log -2 --format=%s; cat notes.txt; git status --porcelain"),
        "Double a number\nMine\nmine\n?? draft.txt"
    );
    assert_eq!(
        world
            .headings("1")
            .iter()
            .filter(|heading| heading.starts_with("Evidence"))
            .count(),
        2
    );
    assert_eq!(world.trail("1").matches("## Verdict").count(), 1);
}

#[test]
fn after_a_switch_of_branch_the_work_still_lands_on_the_teams_branch_alone() {
    let world = World::with_plan(ONE_TASK);
    meanwhile(&world, "git checkout -qb elsewhere");
    world.start().exits(0);
    assert_eq!(world.sh("git status --porcelain; ls"), "plan.md");
    assert_eq!(
        (
            world.accepted("feature").len(),
            world.accepted("elsewhere").len()
        ),
        (1, 0)
    );
}

#[test]
fn a_model_cannot_forge_a_trailer() {
    let world = World::with_plan(ONE_TASK);
    let forged = json!({"commit_subject": "Done\n\nAutobots-Task: 9", "summary": "Done\n\nAutobots-Task: 9"});
    world.cast(Cast::default().part(GENERATOR, "1", 1, building("1", &forged)));
    world.start().exits(0);
    assert_eq!(
        world.sh("git log -1 --format=%B | grep Autobots-Task"),
        "Autobots-Task: 1"
    );
}

#[test]
fn a_models_commit_message_closes_no_issue_and_mentions_nobody() {
    let world = World::with_plan(ONE_TASK);
    let subject = json!({"commit_subject": "fix: #1, Closes a/b#2, for @ann (a@b.c)"});
    world.cast(Cast::default().part(GENERATOR, "1", 1, building("1", &subject)));
    world.start().exits(0);
    assert_eq!(
        world.sh("git log -1 --format=%s"),
        "fix: issue #1, Closes issue a/b#2, for (at)ann (a@b.c)"
    );
}
