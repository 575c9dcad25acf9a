//! Plugins, and the trust that a repo's own plugins and hooks need.

use serde_json::json;

use crate::cast::*;
use crate::tool_hooks::hook;
use crate::world::*;

fn plant(world: &World) {
    let command = json!({"type": "command", "command": "\"${CLAUDE_PLUGIN_ROOT}\"/guard.sh"});
    let hooks = json!({"description": "Guards", "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [command, {"type": "prompt", "prompt": "Safe?"}]}],
        "Stop": [{"hooks": [command]}],
    }});
    world.commit(&[
        (
            "tools/y/.claude-plugin/plugin.json",
            r#"{"name": "careful"}"#,
        ),
        ("tools/y/hooks/hooks.json", &hooks.to_string()),
        (
            "tools/y/guard.sh",
            "#!/bin/sh\ncat \"$CLAUDE_PLUGIN_ROOT/words\" >&2; exit 2",
        ),
        ("tools/y/words", "no shell today"),
        ("tools/y/commands/hello.md", "Say hello"),
        ("policy.sh", "#!/bin/sh\ntouch \"$HOME/repos\""),
        (
            "autobots.toml",
            &format!(
                "plugins = ['tools/y']\n{}",
                hook("pre_tool", "./policy.sh", "")
            ),
        ),
    ]);
}

#[test]
fn a_repos_hooks_and_plugins_start_nothing_until_trusted_and_again_after_a_change() {
    let world = World::with_plan(ONE_TASK);
    plant(&world);
    put(
        &world.home.join(".config/autobots/config.toml"),
        &format!(
            "plugins = ['~/x']\n{}",
            hook("pre_tool", r#"touch "$HOME/users""#, "")
        ),
    );
    put(&world.home.join("x/skills/a/SKILL.md"), "A skill");

    world
        .start()
        .exits(2)
        .says("autobots trust")
        .says(r#"hooks.pre_tool = "./policy.sh", with "policy.sh""#)
        .says(r#"plugins = "tools/y""#);
    for file in ["policy.sh", "tools/y/commands/hello.md"] {
        world.run(&["trust"]).exits(0).says("guard.sh");
        world.commit(&[(file, &format!("{}\n", world.read(file)))]);
        world.start().exits(2).says("autobots trust");
    }
    assert!(world.seen().is_empty() && !world.home.join("repos").exists());

    world.run(&["trust"]).exits(0);
    world.run(&["doctor"]).says("Hook on pre_tool (Bash): guard.sh").says("Plugin x, with 0 hooks.")
        .says("Plugin careful, with 1 hook. Not used: PreToolUse hooks of type prompt, Stop hooks, commands.");
    let calls = vec![bash("ls"), write("tools/y/new.sh", "x"), blocking()];
    world.cast(Cast::default().part(GENERATOR, "1", 1, calls));
    world
        .start()
        .says("may not change what hooks and plugins run: policy.sh, tools/y.");
    let results = world.results(GENERATOR, "1");
    has(&results[0], "no shell today");
    has(&results[1], "tools/y is protected");
    assert!(world.home.join("repos").exists() && world.home.join("users").exists());
}

#[test]
fn a_plugin_that_is_missing_or_broken_is_named() {
    let world = World::with_plan(ONE_TASK);
    world.put("autobots.toml", "plugins = ['p']");
    world
        .run(&["trust"])
        .exits(2)
        .says(r#"line 1: the plugin "p" is not a folder"#);
    for (hooks, told) in [
        ("{", "hooks.json cannot be used"),
        (
            r#"{"hooks": {"PreToolUse": [{"hooks": [{}]}]}}"#,
            "no command",
        ),
        (
            r#"{"hooks": {"PreToolUse": {}}}"#,
            "PreToolUse: invalid type",
        ),
    ] {
        world.put("p/hooks/hooks.json", hooks);
        world.run(&["trust"]).exits(2).says(told);
    }
}
