//! What a person reads, whole. After a change of wording, `INSTA_UPDATE=always tests/run snapshots` rewrites these.

use crate::world::*;

/// Takes out what differs from run to run.
fn assert_reads(world: &World, name: &str, text: &str) {
    let root = regex::escape(&world.home.parent().unwrap().display().to_string());
    let filters = vec![
        (root.as_str(), "ROOT"),
        (r"autobots-demo-\w+", "DEMO"),
        (r"\d{8}-\d{6}-[0-9a-f]{4}", "RUN"),
        (
            r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(\.\d+)?(Z| UTC)?)?",
            "DATE",
        ),
        (r"\d\d:\d\d:\d\d", "TIME"),
        (r"\b[0-9a-f]{10,64}\b", "HASH"),
        (r"\b(\d+ min )?[\d.]+ ?(s|ms|min)\b", "DURATION"),
        (r"[\d.]+k tokens", "SOME tokens"),
    ];
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_demo_its_trail_and_its_report() {
    let mut world = World::empty();
    let home = world.home.display().to_string();
    world.env.push(("TMPDIR".into(), home));
    let ran = world.run(&["demo"]).exits(0);
    // A watcher's line comes from another actor, so its place among the others is not fixed.
    let is_watched =
        |line: &&str| line.contains("Task accepted") || line.contains("was skipped: D");
    let (watched, own): (Vec<_>, Vec<_>) = ran.out.lines().partition(is_watched);
    assert_reads(&world, "demo", &[own, watched].concat().join("\n"));
    let autobots = |command: &str| {
        let binary = &world.binary;
        world.sh(&format!(
            "cd \"$HOME\"/autobots-demo-*/shop; '{binary}' {command}"
        ))
    };
    // What a command printed depends on the machine's Python, so only the team's own words are kept.
    let trail = autobots("trail show 1");
    let prose = Vec::from_iter(trail.split("```").step_by(2)).join("OUTPUT");
    assert_reads(&world, "trail", &prose);
    assert_reads(&world, "report", &autobots("team report"));
}

#[test]
fn the_help() {
    let world = World::empty();
    let mut pages = Vec::new();
    for command in [&[][..], &["team"], &["team", "start"], &["verify"]] {
        pages.push(world.run(&[command, &["--help"]].concat()).exits(0).out);
    }
    assert_reads(&world, "help", &pages.join("\n---\n"));
}

#[test]
fn each_kind_of_settings_error() {
    let world = World::with_plan(ONE_TASK);
    let mut errors = String::new();
    for text in [
        "[limits",
        "[limits]\nround = 3",
        "check = 'make'",
        "limits = 3",
        "[limits]\nrounds = 0",
        "[limits]\nretries = -1",
        "[limits]\ndollars = '5'",
        "[prices.m]\ninput = -1",
        "[prices.m]\ninput = 1",
        "[guard]\nsafety = 11",
        "[watch]\nkeep_awake = 'yes'",
        "[sandbox]\nbackend = 'docker'",
        "[sandbox]\nread = ['sdk']",
        "[notify]\nkinds = ['acepted']",
        "[notify.sinks.'a b']\nkind = 'slack'",
        "[models]\ndefault = 'sonnet'",
        "[models]\nlead = 'antropic/sonnet'",
        "[providers.p]\nbase_url = 'localhost'",
        "[providers.p]\napi_key_env = 'not a name'",
        "[providers.p]\ncommand = 'claude'",
        "[verify]\ncheck = 3",
        "[verify]\nimage = '--rm'",
        "[verify]\nenv_files = '.env'",
        "[verify.env]\nPORT = 3",
        "[permissions]\ndeny = 'bash'",
        "[hooks]\non = 'run_end'",
        "[[hooks]]\non = 'end'",
        "[[hooks]]\nroles = ['verifier']",
        "[mcp.m]\ncommand = 'npx'",
        "[mcp.m]\ntools = ['']",
        "[web]\nallow = ['https://example.com']",
        "plugins = 'lint'",
    ] {
        world.put("autobots.local.toml", text);
        errors += &format!("{text}\n{}\n", world.run(&["trust"]).exits(2).err);
    }
    assert_reads(&world, "settings_errors", &errors);
}
