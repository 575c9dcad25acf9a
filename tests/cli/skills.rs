//! Skills: where they are found, how they load, and how a new one is approved.

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

fn card(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nSteps of {name}\n")
}

fn load(name: &str, file: &str) -> Reply {
    Reply::call("skill", json!({"name": name, "file": file}))
}

fn propose(name: &str, body: &str) -> Reply {
    let description = "When: \"new\" tables";
    Reply::call(
        "propose_skill",
        json!({"name": name, "description": description, "body": body}),
    )
}

/// Each as "name, origin: description".
fn listed(found: &Value) -> Vec<String> {
    let line = |skill: &Value| {
        let [name, origin, about] =
            ["name", "origin", "description"].map(|key| skill[key].as_str().unwrap());
        format!("{name}, {origin}: {about}")
    };
    found["skills"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn skills_are_found_in_order_and_a_sloppy_one_is_read_but_a_broken_one_is_a_warning() {
    let world = World::with_plan(ONE_TASK);
    for (folder, text) in [
        (".autobots/skills/a", card("debug", "Ours")),
        (".claude/skills/b", card("colon", "Use when: it rains")),
        (
            ".claude/skills/c",
            card(
                "folded",
                ">-\n  Two: short\n  lines\nmetadata:\n  name: other",
            ),
        ),
        (
            ".claude/skills/d",
            card("hint", "'It''s' # why\nargument-hint: [a] [b]"),
        ),
        (
            ".claude/skills/nameless",
            "\u{feff}---\r\ndescription: Windows\r\n---\r\nSteps".into(),
        ),
        (".agents/skills/bare", "# No front matter".into()),
        (".agents/skills/mute", card("mute", "")),
    ] {
        world.put(&format!("{folder}/SKILL.md"), &text);
    }
    for (folder, text) in [
        (".config/autobots/skills/e", card("colon", "Hidden")),
        (".claude/skills/f", card("mine", "Mine")),
        (".agents/skills/g", card("also", "Also mine")),
        ("plugin/skills/h", card("plugged", "Plugged in")),
        ("elsewhere", card("stray", "Outside")),
    ] {
        put(&world.home.join(folder).join("SKILL.md"), &text);
    }
    put(
        &world.home.join(".config/autobots/config.toml"),
        "plugins = ['~/plugin']",
    );
    world.sh("ln -s ~/elsewhere .agents/skills/stray");

    let found = world.run(&["skills", "--json"]).exits(0).json();
    let skills = listed(&found);
    assert_eq!(
        skills[..8],
        [
            "debug, project: Ours",
            "colon, project: Use when: it rains",
            "folded, project: Two: short lines",
            "hint, project: It's",
            "nameless, project: Windows",
            "mine, user: Mine",
            "also, user: Also mine",
            "plugged, plugin: Plugged in",
        ]
    );
    let built_in: Vec<_> = skills[8..]
        .iter()
        .flat_map(|line| line.split(", built_in").next())
        .collect();
    assert_eq!(
        built_in,
        [
            "test-first",
            "read-a-failing-test-run",
            "lint-and-fix",
            "try-a-web-app",
            "start-an-app",
            "make-it-look-good"
        ]
    );
    (world.run(&["skills"]).exits(0))
        .says("mine (~/.claude/skills/f)")
        .says("bare/SKILL.md is left out, because it does not start with")
        .says("mute/SKILL.md is left out, because it has no `description`")
        .says("stray/SKILL.md is left out, because it leads out of the repo")
        .says("another of that name comes first (.claude/skills/b)");
}

#[test]
fn a_skill_loads_on_demand_with_its_own_files_and_no_others() {
    let world = World::with_plan(ONE_TASK);
    world.put(".claude/skills/ship/SKILL.md", &card("ship", "To ship"));
    world.sh("ln -s ../../../plan.md .claude/skills/ship/link.md");
    world.commit(&[
        (".gitignore", "*.log\n"),
        (
            ".claude/skills/ship/docs/long.md",
            &("a".repeat(48 * 1024) + "The rest"),
        ),
        (".claude/skills/ship/.env", "A=b"),
        (".claude/skills/ship/my.log", "Private"),
        (
            ".claude/skills/drop/SKILL.md",
            &card("drop", "By hand\ndisable-model-invocation: true"),
        ),
    ]);
    for number in 0..90 {
        let file = world
            .home
            .join(format!(".claude/skills/s{number}/SKILL.md"));
        put(&file, &card(&format!("s{number}"), &"word ".repeat(100)));
    }
    let mut replies = [
        "",
        "docs/long.md",
        "../../../plan.md",
        "link.md",
        ".env",
        "my.log",
    ]
    .map(|file| load("ship", file))
    .to_vec();
    replies.extend([
        Reply::call(
            "skill",
            json!({"name": "ship", "file": "docs/long.md", "page": 2}),
        ),
        load("drop", ""),
        load("debug", ""),
        blocking(),
    ]);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, replies))
        .start()
        .exits(3);

    let system = world.seen().remove(0).system;
    has(&system, "- ship: To ship\n");
    has(&system, "more skills were cut");
    lacks(&system, "Steps of");
    lacks(&system, "By hand");
    let results = world.results(GENERATOR, "1");
    has(
        &results[0],
        "Steps of ship\n\n[Its files, which you load with `file`: docs/long.md. ",
    );
    let parts = [
        "a\n[Page 1 of 2.",
        "has no such file",
        "has no such file",
        "may hold secrets",
        "git ignores it",
        "The rest",
        "There is no skill `drop`",
        "Make it happen with one command",
    ];
    assert_eq!(results.len(), parts.len() + 1);
    results[1..]
        .iter()
        .zip(parts)
        .for_each(|(result, part)| has(result, part));
}

#[test]
fn a_proposed_skill_holds_nothing_up_and_loads_only_once_approved() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let mut replies = vec![propose("now", "First\n---\nLast"), load("now", "")];
    replies.extend(
        ["../up", "debug", "now", "later", "never", "s4", "s5", "s6"]
            .map(|name| propose(name, "Steps")),
    );
    replies.extend([propose("long", &"x".repeat(9000)), load("now", "")]);
    let cast = hold
        .at(GENERATOR, "1", 11)
        .part(GENERATOR, "1", 0, after(replies, "1"));
    let running = world.cast(cast).start_waiting();
    hold.reached();
    assert_eq!(world.status()["state"], "running");
    let inbox = world.run(&["team", "inbox", "--json"]).json();
    let id = |at: usize| inbox[at]["id"].as_str().unwrap();
    has(
        inbox[0]["text"].as_str().unwrap(),
        "  | First\n  | ---\n  | Last",
    );
    world.run(&["team", "approve", id(0)]).exits(0);
    hold.release();
    running.wait().exits(0);

    let results = world.results(GENERATOR, "1");
    for (at, part) in [
        (1, "There is no skill `now`"),
        (2, "lower-case letters"),
        (3, "of that name exists"),
        (4, "proposed already"),
        (9, "as many skills as it may"),
        (10, "within 8 KB"),
        (11, "First\n---\nLast"),
    ] {
        has(&results[at], part);
    }
    let system = world.asked(EVALUATOR, "1", 0).remove(0).system;
    has(&system, "- now: When: \"new\" tables");
    lacks(&system, "- later:");
    has(&world.trail("1"), "Skill proposed");

    world.run(&["team", "approve", id(1)]).exits(0);
    world.run(&["team", "deny", id(2)]).exits(0);
    assert_eq!(
        listed(&world.run(&["skills", "--json"]).json())[7..],
        [
            "later, approved: When: \"new\" tables",
            "now, approved: When: \"new\" tables"
        ]
    );
    assert_eq!(
        (
            world.status()["state"].as_str(),
            world.sh("git status --short")
        ),
        (Some("done"), String::new())
    );
}
