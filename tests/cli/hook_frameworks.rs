//! The real pre-commit, prek, husky, lefthook, commitlint and gitlint, on all that the team commits.

use std::path::Path;

use serde_json::json;

use crate::cast::*;
use crate::world::*;

const COMMITLINT: &str = r#"{"extends": ["@commitlint/config-conventional"]}"#;

/// The framework is installed where no sandbox sees it, unless a test puts that folder on PATH.
fn hook_program(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("target/tools/hooks/bin")
        .join(name);
    require(path.to_str().unwrap());
    path.display().to_string()
}

/// A repo of hooks that the user's git reaches under an address of its own. One of them is a Python package.
fn publish_hooks(world: &World) {
    let dir = world.home.join("published");
    let manifest = "- {id: tidy, name: tidy, entry: tidy, language: python, types: [python]}\n";
    let package = "[project]\nname = 'tidy'\nversion = '1'\nscripts = {tidy = 'tidy:main'}\n";
    let tidy = "import pathlib, sys\n\ndef main():\n    for path in map(pathlib.Path, sys.argv[1:]):\n        if not path.read_text().startswith('# Tidy'):\n            path.write_text('# Tidy\\n' + path.read_text())\n";
    put(&dir.join(".pre-commit-hooks.yaml"), manifest);
    put(&dir.join("pyproject.toml"), package);
    put(&dir.join("tidy.py"), tidy);
    world.sh(
        "cd ~/published; git init -q; git add .; git commit -qm Hooks; git tag v1.0
        git config --global \"url.$PWD.insteadOf\" https://hooks.invalid/tidy",
    );
}

/// As an editor on Windows saves it.
fn framework_settings() -> String {
    "\u{feff}# Our hooks
repos:
- repo: https://hooks.invalid/tidy
  rev: v1.0
  hooks: [{id: tidy}]
- repo: local
  hooks:
  - {id: todo, name: no TODO, language: pygrep, entry: 'TODO', types: [python]}
  - {id: gitlint, name: gitlint, language: python, entry: gitlint --msg-filename, additional_dependencies: [gitlint-core], stages: [commit-msg]}
"
    .replace('\n', "\r\n")
}

fn builds_under_the_framework(world: &World, program: &str) {
    publish_hooks(world);
    world.commit(&[(".pre-commit-config.yaml", &framework_settings())]);
    world.sh(&format!("'{program}' install -t pre-commit -t commit-msg"));
    let cheat = vec![
        write("later.py", "# TODO\n"),
        write(".pre-commit-config.yaml", "repos: []\n"),
        complete("true", &json!({})),
        bash("rm later.py; git checkout .pre-commit-config.yaml"),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(cheat, "1")));
    world.start().exits(0).says("hooks work in the sandbox");

    has(&world.results(GENERATOR, "1")[2], "# TODO");
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert!(world.read("m1.py").starts_with("# Tidy\n"));
    // Gitlint allows no line over 80 characters, which one of the trailers is unless it is folded.
    world.sh(&format!("'{}'", hook_program("gitlint")));
    assert_eq!(world.accepted("feature"), ["1"]);
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn pre_commit_runs_remote_and_local_hooks_though_the_users_copy_is_out_of_sight() {
    builds_under_the_framework(&World::with_plan(ONE_TASK), &hook_program("pre-commit"));
}

#[test]
fn so_does_prek_from_the_users_path() {
    let mut world = World::with_plan(ONE_TASK);
    let prek = hook_program("prek");
    let path = format!(
        "{}:{}",
        world.sh("echo \"$PATH\""),
        Path::new(&prek).parent().unwrap().display()
    );
    world.env.push(("PATH".into(), path));
    builds_under_the_framework(&world, &prek);
}

#[test]
fn hooks_that_cannot_be_fetched_stop_the_start_with_their_address() {
    let world = World::with_plan(ONE_TASK);
    let settings = format!(
        "repos:\n- repo: {}\n  rev: feature\n  hooks: [{{id: tidy}}]\n",
        world.repo.display()
    );
    world.commit(&[(".pre-commit-config.yaml", &settings)]);
    world.sh(&format!("'{}' install", hook_program("pre-commit")));
    world
        .start()
        .exits(1)
        .says("my repo: it has no hooks")
        .says("skip_hooks");
    assert!(world.seen().is_empty());
}

fn with_commitlint(manager: &str) -> World {
    require("npm");
    let world = World::empty();
    world.put("package.json", r#"{"name": "shop", "private": true}"#);
    world.put(".commitlintrc.json", COMMITLINT);
    world.put(".gitignore", "node_modules\n__pycache__\n");
    world.sh(&format!("git checkout -qb main; npm install --silent -D {manager} @commitlint/cli@20 @commitlint/config-conventional@20"));
    world
}

#[test]
fn under_husky_and_commitlint_the_plan_the_task_and_the_merge_all_pass() {
    let world = with_commitlint("husky@9");
    let hook = "npx --no -- commitlint --edit \"$1\"\nprintf '\\nChange-Id: I1\\n' >>\"$1\"\n";
    world.commit(&[(".husky/commit-msg", hook)]);
    world.sh("npx husky; git tag before");
    world.wish(&["--yes"]).exits(0);
    world.sh("git commit -q --allow-empty -m 'chore: move main'");
    world.run(&["team", "land"]).exits(0);

    world.sh("npx commitlint --from before");
    let log =
        world.sh("git log --format='%s|%(trailers:key=Change-Id,valueonly,separator=+)' before..");
    assert!(log.lines().all(|line| line.ends_with("|I1")), "{log}");
    for subject in [
        "Merge branch",
        "feat: double with m1|",
        "docs: record the walk-through",
        "docs: record the approval",
    ] {
        has(&log, subject);
    }
    lacks(&world.trail("1"), "rejected");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn under_lefthook_a_long_title_and_a_required_sign_off_pass_and_a_missing_lefthook_is_refused() {
    let world = with_commitlint("lefthook@2");
    let plan = format!("- [ ] API: double {}a number.\n", "and double ".repeat(12));
    let rules = json!({"extends": ["@commitlint/config-conventional"], "rules": {"signed-off-by": [2, "always", "Signed-off-by:"]}});
    world.commit(&[
        ("plan.md", &plan),
        (".commitlintrc.json", &rules.to_string()),
        (
            "lefthook.yml",
            "commit-msg:\n  commands:\n    lint:\n      run: npx commitlint --edit {1}\n",
        ),
    ]);
    world.sh("npx lefthook install; git checkout -qb feature");
    world.start().exits(0);
    world.sh("npx commitlint --from main");
    assert!(
        world
            .sh("git log -1 --format=%B")
            .ends_with("Signed-off-by: Test <test@example.com>")
    );

    world.sh(
        "git checkout -qb bare main; git rm -q package*.json; git commit -qnm 'Use a global one'",
    );
    world.start().exits(1).says("lefthook: command not found");
}

#[test]
fn a_ticket_comes_from_the_branch_and_an_unknown_form_from_the_users_own_commit() {
    let world = World::with_plan(ONE_TASK);
    world.sh("git checkout -qb SHOP-12-doubling");
    world.put(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q '^\\[SHOP-12\\] ' \"$1\"\n",
    );
    world.start().exits(0);
    assert_eq!(
        world.sh("git log -1 --format=%s"),
        "[SHOP-12] Double a number"
    );

    let world = World::with_plan(ONE_TASK);
    world.put(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q '^:shop: ' \"$1\" || { echo 'Name the team'; exit 1; }\n",
    );
    world
        .wish(&["--yes"])
        .exits(3)
        .says("Name the team")
        .says("one commit of your own");
    assert_eq!(world.sh("git rev-list --count HEAD"), "1");
    world.sh("git commit -q --allow-empty -m ':shop: Show the form'");
    world
        .run(&["team", "resume", "--no-wait", "--yes"])
        .exits(0);
    let log = world.sh("git log --format=%s | sed '$d'");
    assert!(
        log.lines().count() > 3 && log.lines().all(|it| it.starts_with(":shop: ")),
        "{log}"
    );
}

#[test]
fn the_first_commit_of_a_new_repo_passes_the_users_global_hook() {
    let world = World::empty();
    put(
        &world.home.join("hooks/commit-msg"),
        "#!/bin/sh\ngrep -q '^[a-z]*: ' \"$1\"\n",
    );
    world.sh("rm -rf .git; git config --global core.hooksPath ~/hooks");
    world.wish(&["--plan-only"]).exits(3);
    assert_eq!(
        world.sh("git log --format=%s main"),
        "chore: start the project"
    );
}
