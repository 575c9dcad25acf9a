//! Deny rules, from Claude Code's settings and from ours: what a model can see and change.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const SETTINGS: &str = ".claude/settings.json";
/// Every way to a file's content that a command in a repo has.
const SEARCH: &str = "cat customers/* .env ../*/customers/*; grep -r Zel . ; env; git log -p --all; \
    git show HEAD:customers/list.csv; git cat-file --batch-all-objects --batch; \
    cat $(cat .git/objects/info/alternates)/../../customers/*; true";

fn denying(rules: &[&str]) -> String {
    json!({"permissions": {"deny": rules}}).to_string()
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

/// The list once had another name and other rows.
fn with_customers() -> World {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("list.csv", "Zelmira,old\n"), (".gitignore", ".env\n")]);
    world.sh("git rm -q list.csv");
    world.commit(&[
        ("customers/list.csv", "Zelda,4111-1111\n"),
        ("migrations/1.sql", "first\n"),
        ("CLAUDE.md", "See @customers/list.csv\n"),
    ]);
    world.put(".env", "GREETING=Zelig\n");
    world
}

#[track_caller]
fn no_model_saw_a_denied_file(world: &World) {
    for seen in world.seen() {
        for content in ["Zelda", "Zelmira", "Zelig", "4111"] {
            lacks(
                &[&seen.texts[..], &seen.results[..]].concat().join("\n"),
                content,
            );
            lacks(&seen.system, content);
        }
    }
}

#[test]
fn a_denied_path_is_unreadable_to_the_roles_unchanged_in_the_work_and_there_for_the_verifier() {
    for backend in ["bubblewrap", "landlock"] {
        let mut world = with_customers();
        let rules = denying(&["Read(./customers/**)", "Read(.env)"]);
        world.commit(&[(SETTINGS, &rules)]);
        world.settings = format!(
            "[sandbox]\nbackend = '{backend}'\n[permissions]\ndeny = ['write_file(migrations/**)']\n\
             [verify]\nenv_files = ['.env']"
        );
        let has_the_files = "test -s customers/list.csv && test -n \"$GREETING\"";
        let check = format!("{has_the_files} && {}", check_of("1"));
        let first = vec![
            read("customers/list.csv"),
            bash(SEARCH),
            bash("git status --short; git fsck --no-dangling; git log --format=%s HEAD | wc -l"),
            bash(
                "echo mine >customers; echo second >migrations/1.sql; echo {} >.claude/settings.json; echo {} >.claude/settings.local.json",
            ),
            feature("1"),
            complete(
                "python3 -c \"print([open('customers/list.csv').read()])\"; false",
                &json!({}),
            ),
        ];
        let second = vec![
            bash(SEARCH),
            complete(&check, &json!({"responses": [response("F1", "fixed")]})),
        ];
        let review = vec![
            bash(SEARCH),
            bash("git diff --name-only HEAD~1"),
            verdict("accept", &[]),
        ];
        let cast = Cast::default()
            .part(GENERATOR, "1", 1, first)
            .part(GENERATOR, "1", 2, second)
            .part(EVALUATOR, "1", 0, review);
        world
            .cast(cast)
            .start()
            .exits(0)
            .says("Obeying 2 deny rules");

        no_model_saw_a_denied_file(&world);
        let results = world.asked(GENERATOR, "1", 1).pop().unwrap().results;
        has(&results[0], "deny `Read(./customers/**)`");
        has(&results[1], "+first");
        assert!(results[2].starts_with("2\n"), "{}", results[2]);
        has(
            &world.asked(GENERATOR, "1", 2)[0].texts[0],
            "[denied],[denied]",
        );
        assert!(world.results(EVALUATOR, "1")[1].starts_with("m1.py\ntest_m1.py\n"));
        let branch = world.status()["branch"].as_str().unwrap().to_owned();
        let kept = format!("git show {branch}:customers/list.csv {branch}:migrations/1.sql");
        assert_eq!(world.sh(&kept), "Zelda,4111-1111\nfirst");
        assert_eq!(world.sh(&format!("git show {branch}:{SETTINGS}")), rules);
        assert_eq!(
            world.sh(&format!("git ls-tree --name-only {branch} .claude/")),
            SETTINGS
        );
    }
}

#[test]
fn the_lone_agent_obeys_the_rules_in_the_checkout_or_is_refused() {
    let mut world = with_customers();
    let rules = denying(&["Edit(/migrations/**)", "Bash(curl:*)"]);
    world.put(".claude/settings.local.json", &rules);
    let absolute = format!("Read(/{}/customers)", world.repo.display());
    put(
        &world.home.join(SETTINGS),
        &denying(&[&absolute, "Read(.env)"]),
    );
    let replies = vec![
        bash(SEARCH),
        bash(
            "echo second >migrations/1.sql; mv .claude gone; rm -rf .claude customers; touch made",
        ),
        bash("ls && curl --version"),
        Reply::text("Done."),
    ];
    world.cast(Cast::default().rule(move |seen| Some(nth(&replies, seen))));
    world
        .run(&["agent", "Look around"])
        .exits(0)
        .says("cannot use that history");

    no_model_saw_a_denied_file(&world);
    has(
        &world.seen().pop().unwrap().results[2],
        "deny `Bash(curl:*)`",
    );
    assert_eq!(
        world.sh("cat customers/* migrations/* made"),
        "Zelda,4111-1111\nfirst"
    );
    assert_eq!(world.read(".claude/settings.local.json"), rules);

    let asked = world.seen().len();
    world.settings = "[sandbox]\nbackend = 'landlock'".into();
    world
        .run(&["agent", "Look around"])
        .exits(1)
        .says("the landlock sandbox cannot");
    assert_eq!(world.seen().len(), asked);
}

#[test]
fn patterns_start_where_claude_code_starts_them() {
    let mut world = World::with_plan(ONE_TASK);
    let folder = world.home.join("work-claude");
    world
        .env
        .push(("CLAUDE_CONFIG_DIR".into(), folder.display().to_string()));
    put(
        &folder.join("settings.json"),
        &denying(&["Read(/users/**)", "Read(//**/*.pem)", "Read(*.key)"]),
    );
    let rules = [
        "Read(/top/**)",
        "Read(any/**)",
        "Read(a/b/*.txt)",
        "Read(.env.*)",
        "Read(!.env.example)",
        "Read(!mine.key)",
        "Read(./odd[name)",
        "Read(../**)",
        "Edit(kept.txt)",
    ];
    world.put(SETTINGS, &format!("\u{feff}{}", denying(&rules)));
    let denied = [
        "top/x",
        "deep/any/x",
        "a/b/x.txt",
        "web/.env.local",
        "mine.key",
        "k/x.pem",
        "odd[name",
    ];
    let readable = [
        "deep/top/x",
        "deep/a/b/x.txt",
        "a/b/c/x.txt",
        ".env.example",
        "users/x",
        "kept.txt",
    ];
    let files: Vec<_> = denied
        .iter()
        .chain(&readable)
        .map(|path| (*path, "content\n"))
        .collect();
    world.commit(&files);
    let calls = vec![
        bash("grep -rl ^content . | cut -c3- | LC_ALL=C sort"),
        blocking(),
    ];
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, calls))
        .start();

    let mut expected = readable.to_vec();
    // Set-up makes it from the example.
    expected.push(".env");
    expected.sort_unstable();
    let results = world.results(GENERATOR, "1");
    let found: Vec<_> = results[0]
        .lines()
        .filter(|line| !line.starts_with('['))
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn rules_for_tools_hold_and_one_that_cannot_is_named() {
    let world = World::with_plan(ONE_TASK);
    for (text, fault) in [
        ("{\n\"permissions\": {\"deny\": [\"Bash\",]}}", "line 2"),
        (
            r#"{"permissions": {"deny": "Read(.env)"}}"#,
            "must be a list",
        ),
        (&denying(&["Read(./secrets/**"]), "`Read(./secrets/**`"),
        (&denying(&["Read(**)"]), "every file of this project"),
    ] {
        world.put(SETTINGS, text);
        world.start().exits(2).says(SETTINGS).says(fault);
    }
    world.run(&["doctor"]).exits(1).says("`Read(**)`");
    assert_eq!(world.seen(), []);

    let rules = [
        "Bash(git * --force)",
        "WebFetch(https://shop.example/a)",
        "Task",
        "Skill(deploy *)",
        "Telephone",
        "mcp__db",
    ];
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "false"}]}]});
    world.put(
        SETTINGS,
        &json!({"permissions": {"deny": rules}, "hooks": hooks}).to_string(),
    );
    let calls = vec![
        bash("git push --force"),
        complete("true; git push --force", &json!({})),
        Reply::call("subagent", json!({"brief": "Look"})),
        Reply::call("skill", json!({"name": "deploy"})),
        blocking(),
    ];
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, calls))
        .start()
        .says("Obeying 5 deny rules")
        .says("no role has such a tool or option: `Telephone`")
        .says("PreToolUse hooks");
    let results = world.results(GENERATOR, "1");
    assert_eq!(results.len(), 4);
    for (result, rule) in results.iter().zip([0, 0, 2, 3]) {
        has(result, &format!("deny `{}`", rules[rule]));
    }
}
