//! Each role gets the right model, and each key goes only where it belongs.

use super::*;
use crate::discovery::ollama_url;
use crate::{ModelClass, TaskSize, WorkToRoute};
use autobots_core::error::Cause;

/// A server that answers with the format and the key that it was sent.
fn echo() -> Server {
    Server::start(|seen| {
        let key = seen.key.as_deref().unwrap_or("no key");
        Reply::text(&format!("{:?} {key}", seen.wire))
    })
    .unwrap()
}

async fn echoed(models: &Models) -> String {
    let request = ModelRequest {
        system: "",
        messages: &[user("Go.")],
        tools: &[],
    };
    let model = models.for_role(Role::Generator);
    model
        .complete(&request, &|_| {}, &|| false)
        .await
        .unwrap()
        .text
}

fn provider(name: &str, url: &str) -> String {
    format!("[providers.{name}]\nkind = 'openai'\nbase_url = '{url}'\n")
}

#[tokio::test]
async fn a_role_gets_its_own_model_or_else_the_default() {
    let settings = "[models]\ndefault = 'anthropic/a'\nevaluator = 'openai/org/b'";
    let keys = [("ANTHROPIC_API_KEY", "key-a"), ("OPENAI_API_KEY", "key-o")];
    let models = resolve(settings, &keys, &[]).await.unwrap();
    let roles = [Role::Lead, Role::Generator, Role::Evaluator, Role::Verifier];
    assert_eq!(
        roles.map(|role| models.for_role(role).name()),
        ["anthropic/a", "anthropic/a", "openai/org/b", "anthropic/a"]
    );
    assert_eq!(
        models.chosen(false),
        ["Generator, Lead: anthropic/a", "Evaluator: openai/org/b"]
    );
    assert_eq!(models.secrets(), ["key-a", "key-o"]);
}

#[tokio::test]
async fn naming_one_local_model_keeps_every_role_away_from_a_key_that_happens_to_be_set() {
    let server = echo();
    let settings = provider("mine", &server.url()) + "[models]\ngenerator = 'mine/a'";
    let models = resolve(&settings, &[("ANTHROPIC_API_KEY", KEY)], &[]).await;
    assert_eq!(models.unwrap().for_role(Role::Evaluator).name(), "mine/a");
}

#[tokio::test]
async fn with_no_settings_a_key_is_preferred_to_a_local_server() {
    let server = echo();
    let url = server.url();
    let local = [server.url() + "/v1"];
    let variables = [
        ("ANTHROPIC_API_KEY", "key-a\n"),
        ("ANTHROPIC_BASE_URL", &url),
        ("OPENAI_API_KEY", "key-o"),
        ("OPENAI_BASE_URL", &local[0]),
    ];
    for (skipped, sent, because) in [
        (0, "Anthropic key-a", "because ANTHROPIC_API_KEY is set"),
        (2, "Responses key-o", "because OPENAI_API_KEY is set"),
        (4, "Chat no key", "local/scripted, because it is served at"),
    ] {
        let models = resolve("", &variables[skipped..], &local).await.unwrap();
        assert_eq!(echoed(&models).await, sent);
        assert_says(
            &models.chosen(false)[0],
            &["Generator, Evaluator, Lead", because],
        );
    }
}

#[tokio::test]
async fn the_only_provider_is_used_and_gets_no_key_that_it_did_not_name() {
    let server = echo();
    let settings = provider("openai", &(server.url() + "/v1/"));
    let models = resolve(&settings, &[("OPENAI_API_KEY", KEY)], &[])
        .await
        .unwrap();
    assert_eq!(models.for_role(Role::Lead).name(), "openai/scripted");
    assert_eq!(echoed(&models).await, "Chat no key");
}

#[tokio::test]
async fn a_local_candidate_that_is_no_model_server_is_passed_over() {
    let server = echo();
    let local = [server.url() + "/shop", server.url() + "/v1"];
    let models = resolve("", &[], &local).await.unwrap();
    assert_eq!(echoed(&models).await, "Chat no key");
}

#[tokio::test]
async fn ollama_host_is_the_only_place_looked_at_when_it_is_set() {
    let server = echo();
    let host = server.url().replace("http://", "");
    let models = resolve("", &[("OLLAMA_HOST", &host)], &[]).await.unwrap();
    assert_eq!(models.for_role(Role::Lead).name(), "local/scripted");

    let wrong = server.url() + "/shop";
    let local = [server.url() + "/v1"];
    let outcome = resolve("", &[("OLLAMA_HOST", &wrong)], &local).await;
    assert_says(outcome.err().unwrap(), &["OLLAMA_HOST", "not found"]);
}

#[test]
fn ollama_host_may_leave_parts_out() {
    for (host, url) in [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":99", "http://127.0.0.1:99/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("box.example:99", "http://box.example:99/v1"),
        ("https://box.example/", "https://box.example/v1"),
    ] {
        assert_eq!(ollama_url(host), url);
    }
}

#[tokio::test]
async fn bad_settings_are_refused_with_the_fix_and_no_secret() {
    let server = echo();
    let url = server.url();
    let mine = provider("mine", &url);
    let cases = [
        (String::new(), "ANTHROPIC_API_KEY or OPENAI_API_KEY"),
        ("models.default = 'sonnet'".into(), "PROVIDER/MODEL"),
        (
            "models.lead = 'antropic/a'".into(),
            "one of anthropic, claude-code, codex, openai",
        ),
        (
            "models.default = 'openai/a'".into(),
            "export OPENAI_API_KEY=",
        ),
        (format!("{mine}api_key_env = 'EMPTY'"), "export EMPTY="),
        (
            format!("{mine}api_key_env = 'sk-hush'"),
            "not the key itself",
        ),
        (format!("{mine}api_key_env = 'TWO_LINES'"), "on one line"),
        (provider("mine", "localhost:8080"), "http://"),
        (
            provider("mine", &url.replace("//", "//me:hush@")),
            "api_key_env",
        ),
        (provider("other", &url) + &mine, "default = \"mine/MODEL\""),
    ];
    for (settings, fix) in cases {
        let variables = [("EMPTY", " "), ("TWO_LINES", "hush\nhush")];
        let error = resolve(&settings, &variables, &[]).await.err().unwrap();
        assert_eq!(error.cause, Cause::Input, "{error}");
        assert_says(error.hint.as_ref().unwrap(), &[fix]);
        assert!(!error.to_string().contains("hush"), "{error}");
    }
}

#[tokio::test]
async fn reaching_checks_the_address_and_the_key_without_asking_the_model() {
    let server = Server::start(|_| panic!("this costs tokens")).unwrap();
    let reach = async |path: &str, key: &str| {
        let settings = provider("mine", &(server.url() + path))
            + "api_key_env = 'MY_KEY'\n[models]\ndefault = 'mine/a'";
        let models = resolve(&settings, &[("MY_KEY", key)], &[]).await.unwrap();
        models.reach().await
    };
    assert_eq!(reach("/v1", KEY).await, Ok(()));
    assert_says(reach("", KEY).await.unwrap_err(), &["/v1 as its address"]);
    assert_eq!(server.refusals(), [""; 0]);
    let error = reach("/v1", "wrong-key").await.unwrap_err();
    assert_says(error, &["refused access", "[key]", "MY_KEY"]);
}

/// Resolving a named model reaches no server, so these addresses are only read.
async fn routed(settings: &str) -> Models {
    let providers =
        provider("near", "http://127.0.0.1:9/v1") + &provider("far", "http://far.invalid/v1");
    resolve(&(providers + settings), &[("OPENAI_API_KEY", KEY)], &[])
        .await
        .unwrap()
}

fn builder(models: &Models, files: usize, sent_back: u32) -> &str {
    let size = TaskSize {
        text: 0,
        files,
        sent_back,
    };
    models
        .route(Role::Generator, WorkToRoute::Building, size, None)
        .0
        .name()
}

#[tokio::test]
async fn the_phase_the_size_and_the_failures_pick_the_class() {
    let models = routed("[router]\nplanner = 'far/p'\nreasoning = 'far/r'\nlong-context = 'far/l'\nexecutor = 'far/e'\nfast = 'far/f'").await;
    for (role, work, name) in [
        (Role::Planner, WorkToRoute::Planning, "far/p"),
        (Role::Critic, WorkToRoute::ReadBack, "far/f"),
        (Role::Critic, WorkToRoute::Reviewing, "far/r"),
        (Role::Evaluator, WorkToRoute::Probing, "far/r"),
        (Role::Evaluator, WorkToRoute::WalkThrough, "far/r"),
        (Role::Lead, WorkToRoute::Ruling, "far/r"),
    ] {
        let size = TaskSize {
            sent_back: 4,
            ..TaskSize::default()
        };
        assert_eq!(models.route(role, work, size, None).0.name(), name);
    }
    let cases = [(40, 1), (41, 1), (1, 2), (41, 3), (1, 4)];
    assert_eq!(
        cases.map(|(files, sent_back)| builder(&models, files, sent_back)),
        ["far/e", "far/l", "far/r", "far/r", "far/p"]
    );
    let role_model = models.for_role(Role::Generator);
    assert_eq!(
        models
            .beside(role_model, Role::Generator, ModelClass::Fast)
            .name(),
        "far/f"
    );
}

#[tokio::test]
async fn code_leaves_a_local_model_only_when_that_is_allowed() {
    for default in ["near/qwen", "far/qwen"] {
        for (allowed, elsewhere) in [(false, "near/qwen"), (true, "far/claude")] {
            let models = routed(&format!(
                "[models]\ndefault = '{default}'\n[router]\nallow_remote = {allowed}\nexecutor = 'near/qwen'\n\
                 reasoning = 'far/claude'\nlong-context = 'far/claude'\nfast = 'far/claude'"
            )).await;
            let role_model = models.for_role(Role::Generator);
            let aside = models.beside(role_model, Role::Generator, ModelClass::Fast);
            let used = [
                builder(&models, 0, 2),
                builder(&models, 99, 0),
                models.for_role(Role::Evaluator).name(),
                aside.name(),
            ];
            assert_eq!(used, [elsewhere; 4]);
            assert_eq!(
                models.chosen(false).concat().contains("allow_remote"),
                !allowed
            );
        }
    }
    let models = routed("[models]\ndefault = 'far/a'\n[router]\nexecutor = 'near/b'").await;
    assert_eq!(builder(&models, 0, 2), "near/b");
    assert_says(
        models.chosen(false).concat(),
        &["No work moves to the reasoning class"],
    );
}

#[tokio::test]
async fn a_private_address_is_local() {
    for (host, is_local) in [
        ("192.168.1.5", true),
        ("[fd00::1]", true),
        ("[::ffff:10.0.0.1]", true),
        ("box.lan", true),
        ("203.0.113.1", false),
        ("10.0.0.1.invalid", false),
    ] {
        let models =
            routed(&(provider("it", &format!("http://{host}/v1")) + "[models]\ndefault = 'it/a'"))
                .await;
        assert_eq!(
            models.for_role(Role::Lead).source.is_local(),
            is_local,
            "{host}"
        );
    }
}

#[tokio::test]
async fn an_evaluator_of_another_family_is_preferred_but_a_named_role_stays() {
    let classes = "[router]\nexecutor = 'far/claude-a'\nreasoning = 'far/us.claude-b'\nfast = 'far/gpt-small'\n";
    for (more, evaluator) in [
        ("", "far/us.claude-b"),
        ("planner = 'far/gpt-big'", "far/gpt-big"),
        (
            "planner = 'far/gpt-big'\n[models]\nevaluator = 'far/claude-c'",
            "far/claude-c",
        ),
    ] {
        let models = routed(&format!("{classes}{more}")).await;
        assert_eq!(models.for_role(Role::Evaluator).name(), evaluator);
    }
    let models = routed(&format!("{classes}[models]\ngenerator = 'far/mine'")).await;
    assert_eq!(builder(&models, 99, 9), "far/mine");
    let role_model = models.for_role(Role::Generator);
    assert_eq!(
        models
            .beside(role_model, Role::Generator, ModelClass::Fast)
            .name(),
        "far/mine"
    );
}

#[tokio::test]
async fn one_key_gives_three_of_its_vendors_models_unless_a_proxy_or_a_name_is_set() {
    let keys = [
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9"),
        ("ANTHROPIC_API_KEY", KEY),
        ("OPENAI_API_KEY", KEY),
    ];
    for (settings, skipped, expected) in [
        ("", 0, "anthropic/claude-sonnet-5-6"),
        (
            "",
            1,
            "anthropic/claude-sonnet-5-6 anthropic/claude-opus-5-6 anthropic/claude-haiku-5-5",
        ),
        (
            "",
            2,
            "openai/gpt-6.2-sol openai/gpt-6.3-astra openai/gpt-6-luna",
        ),
        ("models.planner = 'openai/gpt-5'", 2, "openai/gpt-6.2-sol"),
    ] {
        let models = resolve(settings, &keys[skipped..], &[]).await.unwrap();
        let reachable = models.reachable(false);
        let names: Vec<_> = reachable.iter().map(|model| model.name()).collect();
        assert_eq!(names.join(" "), expected);
        assert!(
            reachable
                .iter()
                .all(|model| model.window().is_some() && model.tariff != crate::Tariff::Unknown)
        );
    }
}

#[tokio::test]
async fn the_window_is_the_users_or_else_the_vendors() {
    for (more, id, window) in [
        ("context_window = 4096", "claude-opus-5", Some(4096)),
        ("", "anthropic/claude-opus-5-6", Some(1_000_000)),
        ("", "claude-haiku-4-5", Some(200_000)),
        ("", "qwen3", None),
    ] {
        let models = routed(&format!("{more}\n[models]\ndefault = 'far/{id}'")).await;
        assert_eq!(models.for_role(Role::Lead).window(), window);
    }
}
