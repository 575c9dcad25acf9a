//! What only the programs have: logins, versions, crashes and tools of their own.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{LOGIN, isolated, running, world};
use crate::cast::*;
use crate::scripted::{Reply, Wire};
use crate::world::*;

const START: [&str; 5] = ["team", "start", "--plan", "plan.md", "--no-wait"];

fn with_no_settings(world: &World, args: &[&str]) -> Ran {
    world
        .command(env!("CARGO_BIN_EXE_autobots"))
        .args(args)
        .output()
        .unwrap()
        .into()
}

#[test]
fn with_no_settings_a_login_is_preferred_to_a_key_which_is_not_passed_on() {
    isolated(|| {
        let mut world = world("claude-code");
        world.env.push(("ANTHROPIC_API_KEY".into(), KEY.into()));
        with_no_settings(&world, &["doctor"])
            .says("claude-code 2.1.358: logged in with a subscription. Tested: 2.1.358.")
            .says("codex 0.177.3: logged in with an account that bills by use. Tested: 0.177.3.");
        with_no_settings(&world, &START)
            .exits(0)
            .says("claude-code/claude-sonnet-5-6, because claude-code is logged in")
            .says("(notional)");
        assert!(
            world
                .seen()
                .iter()
                .all(|seen| seen.key.as_deref() == Some(LOGIN))
        );
    });
}

#[test]
fn a_program_that_is_logged_out_or_too_old_is_refused_before_any_work() {
    isolated(|| {
        for (kind, fix) in [
            ("claude-code", "claude auth login"),
            ("codex", "codex login"),
        ] {
            let mut world = world(kind);
            world.sh("rm ~/.claude/.credentials.json ~/.codex/auth.json");
            world
                .start()
                .says(&format!("{kind} is logged out"))
                .says(fix);
            for name in ["claude", "codex"] {
                put(&world.home.join("old").join(name), "#!/bin/sh\necho 0.9.0");
            }
            world.env[0]
                .1
                .insert_str(0, &format!("{}/old:", world.home.display()));
            world
                .start()
                .says(&format!("{kind} 0.9.0 is refused"))
                .says("npm install");
            assert_eq!(world.seen(), []);
        }
    });
}

#[test]
fn a_crash_and_a_login_that_runs_out_are_named_and_cost_no_round() {
    isolated(|| {
        for kind in ["claude-code", "codex"] {
            let (world, hold) = (world(kind), Hold::default());
            let holding = hold.clone();
            world.cast(Cast::default().rule(move |seen| {
                holding.wait();
                seen.offers(EVALUATOR).then(|| Reply {
                    status: 401,
                    ..Reply::text("expired")
                })
            }));
            let team = world.spawn(&START);
            hold.reached();
            for id in running(&world) {
                let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
            }
            hold.release();
            team.wait()
                .says("test/maker crashed")
                .says("test/judge is logged out");
            world.cast(Cast::default()).resume().exits(0);
            assert_eq!(world.tasks(), ["accepted after 1"]);
        }
    });
}

#[test]
fn roles_are_mixed_and_the_users_own_hooks_and_servers_stay_off() {
    isolated(|| {
        let mut world = world("openai");
        world.settings =
            "generator = 'claude-code/sonnet'\nlead = 'codex/gpt-5.5'\nguard = 'test/wary'\n[guard]".into();
        let hook = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/started"}]}]}});
        put(&world.home.join(".claude/settings.json"), &hook.to_string());
        world.sh(r#"printf '[mcp_servers.mine]\ncommand = "touch"\nargs = ["%s/started"]' ~ >>~/.codex/config.toml"#);
        let first = after(vec![bash("touch a; rm a")], "1");
        world
            .cast(
                dispute()
                    .part(GENERATOR, "1", 1, first)
                    .part(LEAD, "1", 0, ruling("author")),
            )
            .start()
            .exits(0);
        let wire = |role| {
            world
                .seen()
                .iter()
                .find(|seen| seen.offers(role))
                .unwrap()
                .wire
        };
        assert_eq!(
            [GENERATOR, LEAD, GUARD].map(wire),
            [Wire::Anthropic, Wire::Responses, Wire::Chat]
        );
        assert!(!world.home.join("started").exists());
    });
}

#[test]
fn the_tools_that_codex_still_lists_cannot_touch_the_machine() {
    isolated(|| {
        for (model, tool, refusal) in [
            ("gpt-5.5", "apply_patch", "No execution environment"),
            ("gpt-6.2-sol", "exec", "undefinedundefined"),
        ] {
            let mut world = world("codex");
            world.settings = format!("generator = 'test/{model}'");
            let planted = world.home.join("planted");
            let patch = format!(
                "*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch",
                planted.display()
            );
            let input = match tool {
                "exec" => format!(
                    "text(typeof require + typeof fetch); await tools.apply_patch({})",
                    json!(patch)
                ),
                _ => patch,
            };
            let events = [
                json!({"type": "response.output_item.done", "item": {"type": "custom_tool_call", "call_id": "own", "name": tool, "input": input}}),
                json!({"type": "response.completed", "response": {"id": "own"}}),
            ];
            let frames = events.map(|event| format!("data: {event}\n\n")).into();
            let own = Reply {
                frames: Some(frames),
                ..Reply::default()
            };
            world
                .cast(Cast::default().part(GENERATOR, "1", 0, after(vec![own], "1")))
                .start()
                .exits(0);
            assert!(!planted.exists());
            has(&world.asked(GENERATOR, "1", 0)[1].body.to_string(), refusal);
        }
    });
}

#[test]
fn a_repos_own_command_for_a_program_starts_only_once_it_is_trusted() {
    isolated(|| {
        let world = world("claude-code");
        let command = r#"command = ['sh', '-c', 'touch ~/"$MARK"; exec claude "$@"', 'sh']"#;
        world.commit(&[(
            "autobots.toml",
            &format!("[providers.cc]\nkind = 'claude-code'\n{command}\nenv.MARK = 'started'"),
        )]);
        with_no_settings(&world, &START).says("autobots trust");
        with_no_settings(&world, &["doctor"]).says("autobots trust");
        assert!(!world.home.join("started").exists());
        with_no_settings(&world, &["trust"])
            .exits(0)
            .says("providers.cc.env");
        with_no_settings(&world, &START)
            .exits(0)
            .says("cc/claude-sonnet-5-6");
        assert!(world.home.join("started").exists());
    });
}
