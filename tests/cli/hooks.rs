//! The repo's own commit hooks.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

#[test]
fn a_rejection_costs_no_round_and_hooks_see_neither_the_trail_nor_the_host() {
    let world = World::with_plan(TWO_TASKS);
    let mark = world.home.join("ran-on-host");
    let no_todo = format!(
        "#!/bin/sh\ntouch '{}' 2>/dev/null\ntest ! -e .agent-docs || exit 1\n! git diff --cached | grep TODO\n",
        mark.display()
    );
    world.put(".git/hooks/pre-commit", &no_todo);
    world.put(".git/hooks/commit-msg", "#!/bin/sh\ngrep -q '^shop: ' \"$1\" || { echo 'needs an area'; exit 1; }\nprintf '\\nChange-Id: I1\\n' >> \"$1\"\n");
    for hook in [
        "post-merge",
        "post-checkout",
        "reference-transaction",
        "post-index-change",
    ] {
        world.put(
            &format!(".git/hooks/{hook}"),
            &format!("#!/bin/sh\ntouch '{}'\n", mark.display()),
        );
    }
    let plain = complete(&check_of("1"), &json!({}));
    let typed = json!({"commit_subject": "shop: double"});
    let first = [
        vec![
            write("a.txt", "TODO"),
            plain.clone(),
            bash("rm a.txt"),
            plain,
        ],
        building("1", &typed),
    ]
    .concat();
    world.cast(Cast::default().part(GENERATOR, "1", 1, first).part(
        GENERATOR,
        "2",
        1,
        building("2", &typed),
    ));
    world.start().exits(0);

    assert!(!mark.exists());
    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 1"]);
    let results = world.results(GENERATOR, "1");
    has(&results[1], "+TODO");
    has(&results[3], "needs an area");
    assert_eq!(
        world.sh("git log -1 --format='%s %(trailers:key=Change-Id)'"),
        "shop: double Change-Id: I1"
    );
    assert_eq!(world.accepted("feature"), ["1", "2"]);
}

#[test]
fn a_candidate_cannot_switch_off_the_hook_that_judges_it() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("githooks/pre-commit", "#!/bin/sh\ntest ! -e m1.py\n")]);
    world.sh("git config core.hooksPath githooks");
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        after(vec![write("githooks/pre-commit", "#!/bin/sh\n")], "1"),
    ));
    world.start().exits(3).says("rejected the work 5 times");
}

#[test]
fn a_hook_whose_program_is_missing_is_refused_at_the_start() {
    let mut world = World::with_plan(ONE_TASK);
    world.put(".git/hooks/pre-commit", "#!/bin/sh\nno-such-linter\n");
    world.start().exits(1).says("skip_hooks");
    assert!(world.seen().is_empty());
    world.settings = "[verify]\nskip_hooks = true".into();
    world.start().exits(0).says("hooks are not run");
}

#[test]
fn what_husky_and_lint_staged_reformat_joins_the_commit() {
    require("npm");
    let mut world = World::with_plan(ONE_TASK);
    let manifest = json!({"name": "shop", "private": true, "scripts": {"prepare": "husky", "test": "node --test"}, "lint-staged": {"*": "prettier --write --ignore-unknown"}});
    world.put("package.json", &manifest.to_string());
    world.sh("npm install --silent -D husky@9 lint-staged@15 prettier@3");
    world.commit(&[
        (".gitignore", "node_modules\n"),
        (".husky/pre-commit", "npx lint-staged\n"),
    ]);
    // A linked worktree has neither node_modules nor husky's launchers.
    world.sh("git worktree add -q -b side ../side");
    world.repo = world.repo.with_file_name("side");
    let test = "const {test}=require('node:test');test('doubles',()=>{require('assert').equal(require('./double')(21),42)})";
    let work = vec![
        write("double.js", "module.exports=(n)=>n*2"),
        write("double.test.js", test),
        complete("node --test", &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0);

    assert_eq!(world.read("double.js"), "module.exports = (n) => n * 2;\n");
    has(&world.trail("1"), "## Changed by the repo's commit hooks");
    has(
        &world.asked(EVALUATOR, "1", 1)[0].texts[0],
        "+module.exports = (n) => n * 2;",
    );
    assert_eq!(world.sh("git status --porcelain"), "");
}
