//! Each role gets the right model, and each key goes only where it belongs.

use super::*;
use crate::error::Cause;
use crate::model::discovery::ollama_url;

/// A server that answers with the format and the key that it was sent.
fn echo() -> Server {
    Server::start(|seen| {
        let key = seen.key.as_deref().unwrap_or("no key");
        Reply::text(&format!("{:?} {key}", seen.wire))
    })
    .unwrap()
}

async fn echoed(models: &Models) -> String {
    let request = Request {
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
    let (url, local) = (server.url(), [server.url() + "/v1"]);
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

    let (wrong, local) = (server.url() + "/shop", [server.url() + "/v1"]);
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
            "one of anthropic, openai",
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
