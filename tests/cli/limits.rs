//! Inputs past their limits, as `docs/limits.md` lists them, under a cap on memory and processor time.

use std::fmt::Write;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cast::*;
use crate::tool_hooks::hook;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const START: &str = "team start --plan plan.md --no-wait";
const DEEP: usize = 100_000;

/// Each makes `$f` a file of 2 GB, one with no end, or one that never opens.
const HUGE: &str = "truncate -s 2G \"$f\"";
const ENDLESS: &str = "ln -s /dev/zero \"$f\"";
const SILENT: &str = "mkfifo \"$f\"";

/// `args` is shell text. A process dies at 512 MB or 20 s of processor time, and `timeout` ends a hang.
fn capped(world: &World, args: &str) -> Ran {
    require("prlimit");
    // It writes the settings that name the scripted model.
    world.run(&["completions", "bash"]).exits(0);
    let config = if args.contains("--config") {
        ""
    } else {
        "--config ~/test.toml"
    };
    let caps = "timeout -k 5 180 prlimit --data=512000000 --cpu=20";
    let script = format!("{caps} \"$0\" {args} {config}");
    let mut command = world.command("bash");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_autobots")]);
    command.output().unwrap().into()
}

#[track_caller]
fn refused(world: &World, args: &str, code: i32, words: &str) {
    let ran = capped(world, args).exits(code).says(words).says("next: ");
    assert!(ran.err.len() < 1000, "{}", ran.err);
}

fn make(world: &World, path: &str, how: &str) {
    world.sh(&format!(
        "f=$(echo {path}); mkdir -p \"$(dirname \"$f\")\"; rm -f \"$f\"; {how}"
    ));
}

#[test]
fn a_file_that_the_user_names_is_refused_if_huge_endless_or_silent() {
    let world = World::with_plan(ONE_TASK);
    let inputs = [
        ("plan show input", "up to 10 MB"),
        ("team start --no-wait --goal-file input", "is not text"),
        ("team start --plan plan.md --config input", "up to 1 MB"),
    ];
    for (args, words) in inputs {
        for (how, words) in [
            (HUGE, words),
            (ENDLESS, words),
            (SILENT, "a pipe that nothing writes to"),
        ] {
            make(&world, "input", how);
            refused(&world, args, 2, words);
        }
    }
    refused(&world, "team start --no-wait - < <(yes)", 2, "over 32 KB");
    // What was read of it is a short goal and blank lines.
    let padded = "team start --no-wait - < <(echo Go; yes '')";
    refused(&world, padded, 2, "over 32 KB");
    assert!(world.seen().is_empty());
}

#[test]
fn a_plan_may_still_come_through_a_pipe() {
    let world = World::with_plan(ONE_TASK);
    capped(&world, "plan show <(sleep 0.2; cat plan.md)")
        .exits(0)
        .says("Double a number");
}

#[test]
fn a_repos_own_settings_roles_rubrics_and_env_files_are_refused_likewise() {
    let mut world = World::with_plan(ONE_TASK);
    world.put(".git/info/exclude", "autobots.toml\n.autobots\nkeys\n");
    world.settings = "[verify]\nenv_files = ['keys']".into();
    world.put("keys", "");
    let (special, prompt) = ("not a regular file", "over 256 KB, or not a file");
    let inputs = [
        ("autobots.toml", ["up to 1 MB", special, special]),
        (".autobots/roles/generator.md", [prompt; 3]),
        (".autobots/rubrics/code.md", [prompt; 3]),
        ("keys", ["over 1 MB", "over 1 MB", "nothing writes to"]),
    ];
    for (path, words) in inputs {
        for (how, words) in [HUGE, ENDLESS, SILENT].into_iter().zip(words) {
            make(&world, path, how);
            refused(&world, START, 2, words);
        }
        make(&world, path, "true");
    }
    assert!(world.seen().is_empty());
}

#[test]
fn skills_instructions_and_servers_past_a_limit_are_left_out_and_named() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().rule(|_| Some(Reply::text("Hello."))));
    let paths = ["AGENTS.md", ".mcp.json", ".autobots/skills/big/SKILL.md"];
    for how in [HUGE, ENDLESS, SILENT] {
        paths.iter().for_each(|path| make(&world, path, how));
        capped(&world, "agent Greet")
            .exits(0)
            .says("Hello.")
            .says("The instructions in AGENTS.md are left out")
            .says(".mcp.json: it is not a file of up to 1 MB")
            .says("skills/big/SKILL.md is left out");
    }
    paths.iter().for_each(|path| make(&world, path, "true"));
    let nest = "[".repeat(DEEP);
    world.put(paths[0], &format!("{}{nest}", "> ".repeat(DEEP)));
    world.put(paths[1], &nest);
    world.put(paths[2], &format!("---\ndescription: {nest}\n---\nGo."));
    capped(&world, "agent Greet")
        .exits(0)
        .says("recursion limit exceeded")
        .says("over 16 KB");
}

#[test]
fn plans_and_settings_that_nest_without_end_are_refused() {
    let world = World::with_plan(ONE_TASK);
    let nest = "[".repeat(DEEP);
    let inputs = [
        ("p.json", format!("{{\"tasks\":{nest}"), "recursion limit"),
        ("p.md", ">".repeat(DEEP), "no tasks were found"),
        ("p.md", "a\n".repeat(1_000_001), "more than a million lines"),
    ];
    for (path, text, words) in inputs {
        world.put(path, &text);
        refused(&world, &format!("plan show {path}"), 2, words);
    }
    for text in [format!("a = {nest}"), "a.".repeat(DEEP) + "a = 1"] {
        world.put("autobots.toml", &text);
        refused(&world, START, 2, "max recursion depth");
    }
}

#[test]
fn a_hook_a_command_and_a_call_past_their_limits_are_denied_and_the_task_goes_on() {
    let mut world = World::with_plan(ONE_TASK);
    let flood = r#"head -c 9000000 /dev/zero; printf '\n{"decision": "block"}'"#;
    let nest = r#"printf '{"a":'; head -c 100000 /dev/zero | tr '\0' '['"#;
    world.settings = [
        "[permissions]\ndeny = ['bash(curl *)']\n".into(),
        hook("pre_tool", flood, "matcher = 'glob'"),
        hook("pre_tool", nest, "matcher = 'grep'"),
    ]
    .concat();
    let mut deep_call = bash("true");
    deep_call.calls[0].arguments = format!("{{\"command\":{}", "[".repeat(DEEP));
    let unreadable = "it cannot be told what this command runs";
    let cases = [
        (Reply::call("glob", json!({"pattern": "*"})), "8 MB or more"),
        (
            Reply::call("grep", json!({"pattern": "a"})),
            "recursion limit",
        ),
        (deep_call, "recursion limit"),
        (
            bash(&format!("{}ls{}", "$(".repeat(300), ")".repeat(300))),
            unreadable,
        ),
        (
            bash(&format!("echo {}", "a".repeat(256 * 1024))),
            unreadable,
        ),
    ];
    let calls = cases.iter().map(|(call, _)| call.clone()).collect();
    world.settings += "\n[limits]\nsteps = 20";
    let mut replies = after(calls, "1");
    // The calls are too long for any model's window, which is not what this is about.
    replies
        .iter_mut()
        .for_each(|reply| reply.prompt_tokens = Some(10));
    world.cast(Cast::default().part(GENERATOR, "1", 1, replies));
    capped(&world, START).exits(0);
    let results = world.results(GENERATOR, "1");
    for (at, (_, words)) in cases.iter().enumerate() {
        has(&results[at], words);
    }
}

#[test]
fn a_reply_past_its_limit_is_dropped() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().rule(|_| {
        Some(Reply {
            frames: Some(vec!["a".repeat(1 << 20); 65]),
            ..Reply::default()
        })
    }));
    refused(&world, "agent Greet", 3, "over 64 MB");
}

#[test]
fn a_journal_and_a_trail_are_read_within_limits() {
    let world = World::with_plan(ONE_TASK);
    world.start().exits(0);
    let trail = world.trail_path("1");
    let journal = ".git/autobots/runs/*/journal.jsonl";
    world.sh(&format!("cp {journal} ~/journal"));
    let appending = |more: &str| format!("cp ~/journal \"$f\"; {more}");
    let nest = r#"{ printf '{"entry":{"decided":{"event":'; head -c 100000 /dev/zero | tr '\0' '['; echo; } >> "$f""#;
    for (how, words) in [
        (appending(HUGE), "it is over 128 MB"),
        (appending(nest), "cannot be read"),
        (ENDLESS.into(), "not a regular file"),
        (SILENT.into(), "not a regular file"),
    ] {
        make(&world, journal, &how);
        for command in ["team status", "team resume", "team report"] {
            refused(&world, command, 1, words);
        }
    }
    world.sh("rm -r .git/autobots");

    // Hashing all that is before each entry anew would be 30 GB of work.
    let mut text = world.read(&trail);
    let mut before = Sha256::new_with_prefix(&text);
    for line in 1000..21_000 {
        let (start, digest) = (text.len(), before.clone().finalize());
        let body = "a".repeat(50);
        write!(
            text,
            "\n<!-- entry {line} after {digest:x} -->\n## Note\n\n*Nobody*\n\n{body}\n"
        )
        .unwrap();
        before.update(&text[start..]);
    }
    text += "\n<!-- entry 1 after 0 -->\n## Last\n\n*Nobody*\n\nForged.\n";
    world.commit(&[(&trail, &text)]);
    capped(&world, "trail verify")
        .exits(3)
        .says("(\"Last\"), whose digest no longer fits");

    world.sh(&format!(
        "truncate -s 101M {trail}; git -c core.compression=1 commit -qam Grow"
    ));
    refused(&world, "trail verify", 2, "is over 100 MB");
    refused(&world, "trail show", 2, "it is over 100 MB");
}

#[test]
fn source_that_is_past_a_limit_is_named_and_never_counts_as_proven() {
    let world = World::with_plan(ONE_TASK);
    let nested = |depth| format!("it = {}1{};\n", "(".repeat(depth), ")".repeat(depth));
    let verify = "verify --base HEAD~1 --check 'sh test_it.sh'";
    let cases = [
        (nested(DEEP / 5), "whose code nests over 500 deep"),
        (
            format!("it = 1; //{}", "a".repeat(1 << 20)),
            "which is or was over 1 MB",
        ),
    ];
    for (text, words) in cases {
        // The check notices any change to the file, so nothing else stands in the way of a proof.
        let digest = Sha256::digest(&text);
        let test = format!("[ \"$(sha256sum < it.js)\" = '{digest:x}  -' ]\n");
        world.commit(&[("it.js", &text), ("test_it.sh", &test)]);
        capped(&world, verify)
            .exits(3)
            .says(&format!("I did not get to try: reading it.js, {words}"));
        world.sh("git reset -q --hard HEAD~1");
    }
}

#[test]
fn a_change_that_is_too_large_to_hold_is_refused_before_it_is_read() {
    let world = World::with_plan(ONE_TASK);
    world.sh(
        "blob=$(head -c 30M /dev/zero | git -c core.compression=1 hash-object -w --stdin)
         for n in $(seq 35); do git update-index --add --cacheinfo 100644,$blob,data$n; done
         git commit -qm Grow",
    );
    let verify = "verify --base HEAD~1 --check true";
    refused(&world, verify, 2, "hold 1050 MB before and after");
}
