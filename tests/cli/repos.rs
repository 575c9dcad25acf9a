//! Ordinary repos that are stored or checked out in a less usual way.

use std::path::Path;

use serde_json::json;

use crate::cast::*;
use crate::git::meanwhile;
use crate::world::*;

const POINTER: &str = "version https://git-lfs.github.com/spec/v1";

fn generating(world: &World, command: &str) {
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(command)], "1")));
}

fn gated(world: &mut World, check: &str) {
    world.settings = format!("[verify]\ncheck = '{check}'");
}

fn move_to(world: &mut World, folder: &str) {
    world.repo = world.repo.with_file_name(folder);
}

fn verify(world: &World, base: &str) -> Ran {
    world.run(&[
        "verify",
        "--base",
        base,
        "--check",
        &check_of("1"),
        "--json",
    ])
}

/// The user's own commit of what the Generator would write.
fn commit_feature(world: &World) {
    world.commit(&[
        ("m1.py", "def double(n):\n    return n * 2\n"),
        ("test_m1.py", "import unittest\nfrom m1 import double\n\nclass T(unittest.TestCase):\n    def test_doubles(self):\n        self.assertEqual(double(21), 42)\n"),
    ]);
}

/// From `main`, so in a worktree of the team's own, to a merge with a commit made meanwhile.
#[track_caller]
fn builds_and_lands(world: &World) -> Ran {
    let ran = world.start().exits(0);
    world.sh("echo mine > mine.txt; git add mine.txt; git commit -qm Mine");
    world.run(&["team", "land"]).exits(0);
    assert_eq!(world.accepted("main"), ["1"]);
    assert_eq!(
        world.sh("git status --porcelain; git fsck --no-dangling; ls m1.py mine.txt"),
        "m1.py\nmine.txt"
    );
    ran
}

#[test]
fn a_sha_256_repo_is_built_landed_and_audited() {
    let world = World::empty();
    world.sh("rm -rf .git; git init -q -b main --object-format=sha256");
    world.commit(&[("plan.md", ONE_TASK)]);
    builds_and_lands(&world);
    world.run(&["trail", "verify", "--replay"]).exits(0);
}

#[test]
fn a_reftable_repo_is_built_and_landed_even_if_its_worktree_is_deleted() {
    let git = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/git-2.51/bin/git");
    require(git.to_str().unwrap());
    let world = World::empty();
    world.sh(&format!(
        "mkdir -p ~/shadows; ln -s '{}' ~/shadows/git",
        git.display()
    ));
    world.sh("rm -rf .git; git config --global init.defaultRefFormat reftable; git init -q -b main; test -d .git/reftable");
    world.commit(&[("plan.md", ONE_TASK)]);
    meanwhile(
        &world,
        "git worktree remove ~/.local/share/autobots/worktrees/*",
    );
    builds_and_lands(&world).says("was rebuilt");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn sparse_and_split_indexes_stay_so_and_lose_no_file() {
    let kinds = [
        (
            "git sparse-checkout set --sparse-index near",
            "test ! -e far; git ls-files --sparse | grep -x far/",
        ),
        (
            "git config core.splitIndex true; git update-index --split-index",
            "grep new far/away.txt; git rev-parse --shared-index-path | grep .",
        ),
    ];
    for (make, still) in kinds {
        let world = World::with_plan(ONE_TASK);
        world.commit(&[
            ("far/away.txt", "old\n"),
            ("far/kept.txt", "kept"),
            ("near/a.txt", ""),
        ]);
        world.sh(&format!("git branch -m main; {make}"));
        generating(&world, "echo new > far/away.txt");
        builds_and_lands(&world);
        assert_eq!(
            world.sh("git show HEAD:far/away.txt HEAD:far/kept.txt"),
            "new\nkept"
        );
        world.sh(still);
        world.run(&["trail", "verify"]).exits(0);
    }
}

#[test]
fn a_partial_clone_fetches_what_it_lacks_and_says_so_if_it_cannot() {
    for filter in ["blob:none", "tree:0"] {
        let mut world = World::with_plan(ONE_TASK);
        world.commit(&[("far/away.txt", "older\n")]);
        world.commit(&[("far/away.txt", "old\n")]);
        world.sh(&format!(
            "git branch -m main; git config uploadpack.allowFilter true
             git clone -q --sparse --filter={filter} \"file://$PWD\" ../partial; mv .git ../away"
        ));
        move_to(&mut world, "partial");
        // As an older git marks it.
        world.sh("git config extensions.partialClone origin");
        world
            .start()
            .exits(1)
            .says("this partial clone lacks files");
        assert!(world.seen().is_empty());

        world.sh("mv ../away '../my repo/.git'");
        gated(&mut world, "grep old far/away.txt");
        builds_and_lands(&world).says("`grep old far/away.txt` passes");
        assert_eq!(world.sh("test ! -e far; git show HEAD:far/away.txt"), "old");
        world.run(&["trail", "verify"]).exits(0);
    }
}

#[test]
fn verify_in_a_shallow_clone_finds_the_fork_point_or_says_that_it_is_missing() {
    let mut world = World::with_plan(ONE_TASK);
    let fork = world.sh("git branch main; git rev-parse HEAD");
    commit_feature(&world);
    world.commit(&[("notes.txt", "")]);
    world.sh("git checkout -q main");
    world.commit(&[("later.txt", "")]);
    world.sh("git checkout -qb merged; git merge -q --no-edit feature
        git clone -q --depth 1 --no-single-branch -b feature \"file://$PWD\" ../shallow");
    move_to(&mut world, "shallow");
    verify(&world, "origin/main")
        .exits(2)
        .says("git fetch --unshallow");

    world.sh("git checkout -q merged");
    let base = verify(&world, "origin/main").exits(0).json()["base"].clone();
    assert_eq!(base, json!(world.sh("git rev-parse origin/main")));

    world.sh("git checkout -q feature; git fetch -q --unshallow");
    assert_eq!(
        verify(&world, "origin/main").exits(0).json()["base"],
        json!(fork)
    );
}

#[test]
fn a_new_worktree_gets_its_submodules_from_the_main_checkout() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git config --global protocol.file.allow always
        git init -q ../inner; (cd ../inner; echo deep > a.txt; git add .; git commit -qm inner)
        git init -q ../lib; (cd ../lib; git submodule -q add ../inner inner; git commit -qm lib)
        git submodule -q add --name 'the lib' ../lib vendor/lib; git commit -qm 'Add lib'
        git submodule -q update --init --recursive; git worktree add -qb side ../side");
    move_to(&mut world, "side");
    gated(&mut world, "grep deep vendor/lib/inner/a.txt");
    world.start().exits(0).says("a.txt` passes");
    assert_eq!(world.accepted("side"), ["1"]);
    assert_eq!(
        world.sh("git diff HEAD~1 -- vendor; git status --porcelain"),
        ""
    );
}

#[test]
fn files_whose_line_ends_differ_from_the_attributes_are_nobodys_change() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("kept.txt", "a\r\n"),
        ("[id] \"語\".txt", "a\r\n"),
        ("edited.txt", "a\r\n"),
        ("gone.txt", "a\r\n"),
        ("mixed.bat", "a\r\nb\n"),
    ]);
    world.put(".gitattributes", "*.txt text eol=lf\n*.bat text eol=crlf\n");
    let seeming =
        "git add .gitattributes; git commit -qm Attributes; rm mixed.bat; git checkout -q mixed.bat
        touch -d tomorrow *.txt *.bat; git status --porcelain | wc -l";
    assert_eq!(world.sh(seeming), "5");
    generating(
        &world,
        "git status --porcelain; touch *.txt *.bat; echo b >> edited.txt; rm gone.txt",
    );
    lacks(&world.start().exits(0).out, "uncommitted");
    assert_eq!(
        world.sh("git diff --name-only feature~1 feature -- '*.txt' '*.bat'; test ! -e gone.txt; cat edited.txt m1.py | head -3"),
        "edited.txt\ngone.txt\na\nb\ndef double(n):"
    );
    lacks(&world.results(GENERATOR, "1")[0], ".txt");
    assert_eq!(world.read("kept.txt"), "a\r\n");
}

#[test]
fn a_real_edit_to_such_a_file_is_still_never_overwritten() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("m1.py", "a = 1\r\n")]);
    world
        .sh("echo '*.py text' > .gitattributes; git add .gitattributes; git commit -qm Attributes");
    meanwhile(&world, "printf 'a = 2\\r\\n' > m1.py");
    world
        .start()
        .exits(3)
        .says("would overwrite uncommitted changes of yours: m1.py");
    assert_eq!(world.read("m1.py"), "a = 2\r\n");
}

pub fn with_lfs() -> World {
    require("git-lfs");
    let world = World::with_plan(ONE_TASK);
    world.sh("git lfs install --skip-repo; git lfs track '*.bin' '*.png'");
    world
}

#[test]
fn lfs_files_are_real_in_every_clone_and_pointers_in_every_commit() {
    let mut world = with_lfs();
    world.commit(&[("kept.bin", "kept\n"), ("edited.bin", "old\n")]);
    world.sh(
        "git branch -m main; git clone -q --bare . ../origin.git; cp -r .git/lfs ../origin.git
        GIT_LFS_SKIP_SMUDGE=1 git clone -q \"file://$PWD/../origin.git\" ../copy",
    );
    move_to(&mut world, "copy");
    gated(&mut world, "grep -x kept kept.bin");
    generating(
        &world,
        "rm kept.bin; git checkout -q kept.bin; echo new >> edited.bin; echo added > added.bin; git status --porcelain
         printf '[lfs]\\nurl = file:///elsewhere\\n' > .lfsconfig",
    );
    builds_and_lands(&world).says("`grep -x kept kept.bin` passes");
    let status = &world.results(GENERATOR, "1")[0];
    has(status, "M edited.bin");
    lacks(status, "kept.bin");
    assert_eq!(
        world.sh("cat edited.bin added.bin; git lfs fsck >&2; git ls-files .lfsconfig"),
        "old\nnew\nadded"
    );
    for file in ["kept", "edited", "added"] {
        has(&world.sh(&format!("git show HEAD:{file}.bin")), POINTER);
    }
}

#[test]
fn a_proof_puts_back_an_lfs_files_content_and_a_missing_one_is_named() {
    let world = with_lfs();
    world.commit(&[("lost.bin", "lost\n")]);
    world.sh("rm -r .git/lfs/objects");
    world.commit(&[("n.bin", "20"), ("m1.py", "def double(n):\n    return n\n")]);
    world.commit(&[
        ("n.bin", "21"),
        ("m1.py", "def double(n):\n    return n * 2\n"),
        ("test_m1.py", "import unittest\nfrom m1 import double\n\nclass T(unittest.TestCase):\n    def test_doubles(self):\n        self.assertEqual(double(int(open('n.bin').read())), 42)\n"),
    ]);
    world.sh("rm -f .git/lfs/objects/*/*/$(sha256sum lost.bin | cut -c-64)");
    let ran = verify(&world, "HEAD~1")
        .exits(0)
        .says("a placeholder for each: lost.bin.");
    assert_eq!(ran.json()["verdict"], "proven");
    lacks(&ran.out, "git-lfs.github.com");
}

#[test]
fn without_git_lfs_its_files_are_never_committed_whole() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitattributes", "*.bin filter=lfs -text\n")]);
    world.sh("mkdir ~/bin; ln -s /usr/bin/* ~/bin; rm -f ~/bin/{git-lfs,claude,codex}");
    let path = world.home.join("bin").display().to_string();
    world.env.push(("PATH".into(), path));
    generating(&world, "echo whole > new.bin");
    world
        .start()
        .exits(0)
        .says("Git LFS, which is not installed");
    has(&world.trail("1"), "new.bin");
    assert_eq!(world.sh("git ls-files '*.bin'"), "");
}

#[test]
fn a_record_of_the_run_that_lfs_covers_is_a_pointer_and_an_old_whole_file_stays_whole() {
    let world = World::empty();
    require("git-lfs");
    world.commit(&[("old.txt", "whole")]);
    world.sh("git lfs install --skip-repo; git lfs track '*.txt'; git add .gitattributes; git commit -qm LFS
        touch -d tomorrow old.txt");
    world.put("plan.txt", ONE_TASK);
    generating(&world, "touch old.txt");
    world
        .run(&["team", "start", "--plan", "plan.txt", "--no-wait"])
        .exits(0);
    assert_eq!(world.sh("git show feature:old.txt"), "whole");
    has(
        &world.sh("git show feature:$(git ls-files .agent-docs/plans)"),
        POINTER,
    );
    has(
        &world.sh("cat .agent-docs/plans/*"),
        "- [x] Double a number",
    );
    world.run(&["trail", "verify"]).exits(0);
}
