//! A program reaches the address that it would reach by itself, with the same credential.

use std::collections::BTreeSet;

use serde_json::json;

use super::programs::with_no_settings;
use super::{isolated, running, world};
use crate::cast::{Cast, Hold};
use crate::world::*;
use autobots_testkit::scripted::Reply;

const TOKEN: &str = "dummy-gateway-51d7";
const ASK: [&str; 2] = ["agent", "Say hello"];
/// Nothing listens there, in a namespace that has only this test's loopback.
const VENDOR: &str = "http://127.0.0.1:9";

fn greeting(kind: &'static str) -> World {
    let world = world(kind);
    world.cast(Cast::default().rule(|_| Some(Reply::text("Hello."))));
    world
}

#[track_caller]
fn got_only(world: &World, key: &str, model: &str) {
    let pairs = world.seen().into_iter().map(|seen| (seen.key, seen.model));
    let expected = (Some(key.to_owned()), model.to_owned());
    assert_eq!(BTreeSet::from_iter(pairs), [expected].into());
}

#[test]
fn a_gateway_in_the_shell_gets_its_own_key_and_never_the_login() {
    isolated(|| {
        for variable in ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"] {
            let mut world = greeting("claude-code");
            world.env.push((variable.into(), TOKEN.into()));
            world.env.push(("ANTHROPIC_MODEL".into(), "glm-5".into()));
            let ran = with_no_settings(&world, &ASK).exits(0);
            lacks(&(ran.out + &ran.err), "subscription");
            got_only(&world, TOKEN, "glm-5");
        }
    });
}

#[test]
fn a_gateway_in_the_users_settings_is_used_and_its_token_is_on_no_command_line() {
    isolated(|| {
        let (mut world, hold) = (world("claude-code"), Hold::default());
        let holding = hold.clone();
        world.cast(Cast::default().rule(move |_| {
            holding.wait();
            Some(Reply::text("Hello."))
        }));
        let folder = world.home.join("at work");
        world.sh("mv ~/.claude ~/'at work'");
        world.env[1].1 = VENDOR.into();
        world
            .env
            .push(("CLAUDE_CONFIG_DIR".into(), folder.display().to_string()));
        let env = json!({"ANTHROPIC_BASE_URL": world.url(), "ANTHROPIC_AUTH_TOKEN": TOKEN, "ANTHROPIC_DEFAULT_OPUS_MODEL": "large"});
        put(
            &folder.join("settings.json"),
            &json!({"env": env, "model": "opus"}).to_string(),
        );
        with_no_settings(&world, &["doctor"])
            .says("uses the key or cloud account that you set up for it")
            .says("claude-code/large");

        std::thread::scope(|scope| {
            let agent = scope.spawn(|| with_no_settings(&world, &ASK));
            hold.reached();
            let line =
                |id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
            let lines: String = running(&world).into_iter().map(line).collect();
            hold.release();
            agent.join().unwrap().exits(0);
            has(&lines, "--settings=");
            lacks(&lines, TOKEN);
        });
        got_only(&world, TOKEN, "large");
    });
}

#[test]
fn a_repos_gateway_and_helper_need_trust_and_are_not_passed_over() {
    isolated(|| {
        let mut world = greeting("claude-code");
        world.env[1].1 = VENDOR.into();
        let settings =
            json!({"env": {"ANTHROPIC_BASE_URL": world.url()}, "apiKeyHelper": "sh key.sh"});
        let helper = format!("touch ~/helped; echo {TOKEN}");
        world.commit(&[
            (".claude/settings.json", &settings.to_string()),
            ("key.sh", &helper),
        ]);
        with_no_settings(&world, &ASK)
            .exits(2)
            .says("autobots trust")
            .says("sh key.sh");
        assert!(!world.home.join("helped").exists());

        with_no_settings(&world, &["trust"]).says("ANTHROPIC_BASE_URL");
        with_no_settings(&world, &ASK).exits(0);
        got_only(&world, TOKEN, "claude-sonnet-5-6");

        world.put("key.sh", "echo other");
        with_no_settings(&world, &ASK)
            .exits(2)
            .says("autobots trust");
    });
}

#[test]
fn a_gateway_of_codex_gets_the_key_that_its_settings_name() {
    isolated(|| {
        let mut world = greeting("codex");
        world.sh("rm ~/.claude/.credentials.json ~/.codex/auth.json");
        world.sh(r#"sed -i "1i model = 'house'
            s/requires_openai_auth = true/env_key = 'OPENAI_API_KEY'/" ~/.codex/config.toml"#);
        world.env.push(("OPENAI_API_KEY".into(), TOKEN.into()));
        with_no_settings(&world, &ASK).exits(0).says("codex");
        got_only(&world, TOKEN, "house");
    });
}

#[test]
fn the_built_in_provider_gives_a_gateway_its_token_and_not_the_vendors_key() {
    let mut world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().rule(|_| Some(Reply::text("Hello."))));
    world.put("autobots.toml", "[models]\ndefault = 'anthropic/house'");
    world.env = vec![
        ("ANTHROPIC_BASE_URL".into(), world.url()),
        ("ANTHROPIC_AUTH_TOKEN".into(), TOKEN.into()),
        ("ANTHROPIC_API_KEY".into(), KEY.into()),
    ];
    with_no_settings(&world, &ASK).exits(0);
    got_only(&world, TOKEN, "house");
}
