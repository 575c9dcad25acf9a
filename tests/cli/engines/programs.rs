//! What only the programs have: logins, versions, crashes and tools of their own.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::scenarios::held;
use super::{LOGIN, isolated, running, world};
use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Wire};

pub const START: [&str; 5] = ["team", "start", "--plan", "plan.md", "--no-wait"];

pub fn with_no_settings(world: &World, args: &[&str]) -> Ran {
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
        // With no gateway. Nothing is sent, and there is no network.
        let gateway =
            std::mem::replace(&mut world.env[1], ("ANTHROPIC_API_KEY".into(), KEY.into()));
        with_no_settings(&world, &["doctor"])
            .says("because claude-code is logged in")
            .says("claude-code 2.1.358: logged in with a subscription. Tested: 2.1.358.")
            .says("codex 0.177.3: logged in with an account that bills by use. Tested: 0.177.3.");
        world.env[1] = gateway;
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
                .says("brew upgrade");
            // It may have a subscription, so a key that happens to be set does not take its place.
            world.env.push(("ANTHROPIC_API_KEY".into(), KEY.into()));
            with_no_settings(&world, &START)
                .exits(1)
                .says("0.9.0 is refused")
                .says("billed by use");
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

#[test]
fn a_conversation_that_cannot_be_taken_up_again_is_told_as_text() {
    isolated(|| {
        for kind in ["claude-code", "codex"] {
            let world = world(kind);
            let (team, hold) = held(&world);
            team.signal(Signal::SIGKILL);
            team.wait();
            hold.release();
            world.cast(Cast::default().rule(|seen| {
                let is_resumed = seen.results.concat().contains("6007");
                is_resumed.then(|| Reply {
                    status: 400,
                    ..Reply::text("no such history")
                })
            }));
            world.resume().exits(0).says("it is told of it as text");
            has(
                &world.asked(GENERATOR, "1", 0).pop().unwrap().texts.concat(),
                "6007",
            );
            assert_eq!(world.tasks(), ["accepted after 1"]);
        }
    });
}

/// The real program, behind a launcher that undoes the switch that confines it.
#[test]
fn a_program_that_keeps_powers_of_its_own_is_refused() {
    isolated(|| {
        for (kind, name, launcher, why) in [
            (
                "claude-code",
                "claude",
                r#"exec "$real" "${@/--tools=/--tools=Bash}""#,
                "it kept its own tool Bash",
            ),
            (
                "codex",
                "codex",
                r#"exec "$real" "$@" < <(sed -u 's/"environments":\[\],//')"#,
                "it kept its own access to this machine",
            ),
        ] {
            let mut world = world(kind);
            let real = super::installed().join(name);
            put(
                &world.home.join("loose").join(name),
                &format!("#!/bin/bash\nreal='{}'\n{launcher}", real.display()),
            );
            world.env[0]
                .1
                .insert_str(0, &format!("{}/loose:", world.home.display()));
            world.start().says("cannot be confined").says(why);
            assert_eq!(world.accepted("--all"), Vec::<String>::new());
            assert!(world.seen().iter().all(|seen| seen.turn == 0));
        }
    });
}

#[test]
fn extra_usage_that_is_paid_for_is_announced_and_not_called_notional() {
    isolated(|| {
        let world = world("claude-code");
        let headers = [
            ("status", "rejected"),
            ("overage-status", "allowed"),
            ("representative-claim", "five_hour"),
            ("reset", "4070952000"),
        ];
        let headers = headers.map(|(name, value)| {
            (
                format!("anthropic-ratelimit-unified-{name}"),
                value.to_owned(),
            )
        });
        world.cast(Cast::default().rule(move |seen| {
            Some(Reply {
                headers: headers.to_vec(),
                ..Cast::default().play(seen)
            })
        }));
        let ran = with_no_settings(&world, &START)
            .exits(0)
            .says("now pays for extra usage");
        assert_eq!((ran.out + &ran.err).matches("extra usage").count(), 1);
        let total = &world.status()["spending"]["total"];
        assert!(
            total["notional_dollars"].as_f64().unwrap() < total["dollars"].as_f64().unwrap() / 2.0,
            "{total}"
        );
    });
}

#[test]
fn codex_works_under_a_chatgpt_login() {
    isolated(|| {
        let mut world = world("codex");
        let claims = json!({"email": "user@example.com", "exp": 4_000_000_000_u64, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "dummy"}});
        let token = format!("e30.{}.dummy", URL_SAFE_NO_PAD.encode(claims.to_string()));
        let tokens = json!({"id_token": token, "access_token": token, "refresh_token": LOGIN, "account_id": "dummy"});
        put(
            &world.home.join(".codex/auth.json"),
            &json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": chrono::Utc::now()})
                .to_string(),
        );
        world.sh("rm ~/.claude/.credentials.json");
        world.env.push(("OPENAI_API_KEY".into(), KEY.into()));
        with_no_settings(&world, &START)
            .exits(0)
            .says("because codex is logged in")
            .says("(notional)");
        assert!(
            world
                .seen()
                .iter()
                .all(|seen| seen.key.as_ref() == Some(&token))
        );
    });
}

#[test]
fn a_screenshot_reaches_the_model() {
    require("chromium");
    let look = |mut world: World| {
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/screenshot-cache");
        world.env.push(("XDG_CACHE_HOME".into(), cache.into()));
        let browser = |arguments| Reply::call("browser", arguments);
        let look = vec![
            bash(
                "echo '<h1>42</h1>' > index.html; python3 -m http.server 8123 >/dev/null 2>&1 & sleep 1",
            ),
            browser(json!({"action": "open", "url": "http://localhost:8123"})),
            browser(json!({"action": "screenshot", "caption": "The page"})),
            verdict("accept", &[]),
        ];
        world
            .cast(Cast::default().part(EVALUATOR, "1", 0, look))
            .start()
            .exits(0);
        let last = world.asked(EVALUATOR, "1", 0).pop().unwrap();
        assert_eq!(last.images.len(), 1, "{:?}", last.results);
    };
    // This run fetches Playwright, which the others could not.
    if std::env::var_os(super::ISOLATED).is_none() {
        look(World::with_plan(ONE_TASK));
    }
    isolated(|| {
        ["claude-code", "codex"]
            .map(world)
            .into_iter()
            .for_each(look)
    });
}

#[test]
fn the_skill_starts_a_team_from_inside_claude_code_which_outlives_that_session() {
    isolated(|| {
        let (mut world, hold) = (world("claude-code"), Hold::default());
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_autobots"))
            .parent()
            .unwrap();
        world.env[0]
            .1
            .insert_str(0, &format!("{}:", folder.display()));
        world
            .run(&["init", "--claude-code"])
            .exits(0)
            .says("/autobots");
        world.cast(hold.at(EVALUATOR, "1", 0).rule(|seen| {
            let call = |command| Reply::call("Bash", json!({"command": command}));
            let steps = [
                call("autobots team start --plan plan.md --detach"),
                call("autobots team status --json"),
                call("autobots team stop"),
                Reply::text("It is under way."),
            ];
            seen.offers("Bash").then(|| nth(&steps, seen))
        }));
        world.sh("claude -p '/autobots plan.md' --tools Bash --permission-mode dontAsk");
        let outer = world
            .seen()
            .into_iter()
            .rfind(|seen| seen.offers("Bash"))
            .unwrap();
        has(&outer.texts.concat(), "The user said: plan.md");
        has(&outer.results[1], r#""state":"running""#);
        has(&outer.results[2], "denied");
        hold.release();
        until("the team to end", || world.status()["state"] == "done");
        assert_eq!(world.tasks(), ["accepted after 1"]);
        lacks(
            &world.asked(GENERATOR, "1", 0)[0].system,
            "Start an Autobots team",
        );
    });
}

#[test]
fn a_subscription_that_is_refused_or_lost_pauses_the_run_and_no_key_takes_its_place() {
    isolated(|| {
        let mut world = world("claude-code");
        world.cast(Cast::default().rule(|seen| {
            seen.offers(EVALUATOR).then(|| Reply {
                status: 400,
                ..Reply::text(
                    "Third-party apps now draw from your extra usage, not your plan limits.",
                )
            })
        }));
        with_no_settings(&world, &START).exits(3);
        with_no_settings(&world, &["team", "inbox"])
            .says("Third-party apps now draw from your extra usage")
            .says("ANTHROPIC_API_KEY");
        // Claude Code tries a refused request again by itself. No model is asked in another way.
        let refused = world.asked(EVALUATOR, "1", 0);
        assert!(refused.iter().all(|seen| seen.system == refused[0].system
            && seen.body["model"] == refused[0].body["model"]));

        let asked = world.seen().len();
        world.sh("rm ~/.claude/.credentials.json ~/.codex/auth.json");
        world.env.push(("ANTHROPIC_API_KEY".into(), KEY.into()));
        world.env.retain(|(name, _)| name != "ANTHROPIC_BASE_URL");
        with_no_settings(&world, &["team", "resume", "--no-wait"])
            .exits(1)
            .says("this run was on your subscription");
        assert_eq!(world.seen().len(), asked);
    });
}

#[test]
fn codex_is_given_an_mcp_servers_tools_under_names_that_it_does_not_keep_for_itself() {
    isolated(|| {
        require("mcp-server-everything");
        let mut world = world("codex");
        world.settings = "[mcp.demo]\ncommand = ['mcp-server-everything']".into();
        let replies = vec![
            Reply::call("ext__demo__echo", json!({"message": "hello"})),
            blocking(),
        ];
        world
            .cast(Cast::default().part(GENERATOR, "1", 0, replies))
            .start()
            .exits(3);
        has(&world.results(GENERATOR, "1")[0], "Echo: hello");
    });
}

#[test]
fn a_lone_claude_code_that_says_done_is_sent_back_with_the_verifiers_findings() {
    use crate::everyday::{EXACT, HOLLOW, TRIPLE, test_of_triple};
    isolated(|| {
        let world = world("claude-code");
        world
            .run(&["init", "--claude-code", "--stop-hook"])
            .exits(0);
        let write = |path: &str, content: &str| {
            Reply::call(
                "Bash",
                json!({"command": format!("cat > {path} <<'END'\n{content}END")}),
            )
        };
        let steps = [
            together([
                write("three.py", TRIPLE),
                write("test_three.py", &test_of_triple(HOLLOW)),
            ]),
            Reply::text("Done."),
            write("test_three.py", &test_of_triple(EXACT)),
            Reply::text("Done at last."),
        ];
        world
            .cast(Cast::default().rule(move |seen| seen.offers("Bash").then(|| nth(&steps, seen))));
        assert_eq!(
            world.sh("claude -p 'Triple it' --tools Bash --allowedTools Bash"),
            "Done at last."
        );
        let asked = Vec::from_iter(world.seen().into_iter().filter(|seen| seen.offers("Bash")));
        assert_eq!(asked.len(), 4);
        has(
            &asked[2].body.to_string(),
            "Assert the exact result of triple()",
        );
    });
}

#[test]
fn attached_pictures_reach_both_programs_also_after_a_resume() {
    isolated(|| {
        for kind in ["claude-code", "codex"] {
            let world = world(kind);
            let logo = crate::attachments::logo(&world);
            let hold = Hold::default();
            world.cast(hold.at(GENERATOR, "1", 1));
            let team = world.spawn(&[
                "team",
                "start",
                "--plan",
                "plan.md",
                "--attach",
                logo.to_str().unwrap(),
            ]);
            hold.reached();
            world.run(&["team", "stop"]).exits(0);
            team.wait();
            hold.release();
            world.resume().exits(0);
            assert_eq!(
                Vec::from_iter(world.seen().iter().map(|seen| seen.images.len())),
                vec![1; world.seen().len()],
                "{kind}"
            );
        }
    });
}
