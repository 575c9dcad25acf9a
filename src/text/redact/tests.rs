//! Secrets are put together at run time, so that no scanner takes this file for a leak.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn redact(text: &str) -> String {
    Redactor::default().redact(text)
}

fn random(length: usize) -> String {
    "aB3dE6gH9jK2".chars().cycle().take(length).collect()
}

fn key_edge(word: &str) -> String {
    format!("-----{word} RSA PRIVATE KEY-----")
}

#[test]
fn known_values_are_hidden_even_where_they_overlap_or_are_escaped() {
    let known = [
        "open sesame",
        "sesame street",
        "say \"friend\"",
        "abc",
        "postgres",
    ];
    let redactor = Redactor::new(known.map(String::from));
    assert_eq!(
        redactor.redact(r#"open sesame street, {"a": "say \"friend\""}, abc, postgres"#),
        r#"[redacted], {"a": "[redacted]"}, abc, postgres"#
    );
    assert!(!format!("{redactor:?}").contains("sesame"));
}

#[test]
fn tokens_of_well_known_shapes_are_hidden() {
    let prefixes = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk-",
        "ghp_",
        "github_pat_",
        "glpat-",
        "xoxb-12-",
        "sk_live_",
        "npm_",
        "pypi-Ag",
        "AIza",
        "ya29.",
        "hf_",
    ];
    let mut tokens = prefixes
        .map(|prefix| format!("{prefix}{}", random(36)))
        .to_vec();
    tokens.push(format!("AKIA{}", random(16).to_uppercase()));
    tokens.push(format!("eyJ{0}.eyJ{0}.{0}", random(20)));
    for token in tokens {
        assert_eq!(
            redact(&format!("use {token}.")),
            "use [redacted].",
            "{token}"
        );
        assert_eq!(redact(&format!(r"a\n{token}")), r"a\n[redacted]", "{token}");
    }
}

#[test]
fn only_the_value_of_a_credential_is_hidden() {
    for (form, value) in [
        ("postgres://app:§@db:5432/shop", "p@ss"),
        ("curl -H 'Authorization: Bearer §' x", "abcdef"),
        (r#"{"authorization": "Basic §"}"#, "dXNlcjpwdw=="),
        ("export DB_PASSWORD=§ && run", "swordfish"),
        ("JWT_SECRET=\"§\"", "two words"),
        ("the secret API_TOKEN=§", "swordfish"),
        ("password = '§'", "swordfish"),
        (r#"{\"api_key\": \"§\"}"#, "k3y-value"),
        ("password: §\nuser: me", "hunter2"),
        ("x-api-key: §", "0a1b2c3d4e5f6a7b"),
        ("GET /feed?token=§&page=2", "0a1b2c3d4e5f"),
        ("GET /?token=a&password=§", "hunter2"),
        ("PASSWORD=§ make", "a&b;c"),
        ("PASSWORD='§'", "ab(c9"),
        ("redis://:§@cache", "%40home"),
        ("login --password § --force", "hunter2"),
        ("My password is §.", "hunter2"),
    ] {
        assert_eq!(redact(&form.replace('§', value)), form.replace('§', MARK));
    }
}

#[test]
fn a_private_key_is_hidden_even_when_cut() {
    let (begin, end, row) = (key_edge("BEGIN"), key_edge("END"), random(64));
    for key in [
        format!("{begin}\n{row}\n{row}\nab==\n{end}"),
        format!(r"{begin}\n{row}\nab==\n{end}"),
        format!("{begin}\n 2 | {row}\n 3 | {end}"),
        format!("{begin}\nProc-Type: 4,ENCRYPTED\n\n{row}\naB3"),
        format!("K2\n{row}\nab==\n{end}"),
    ] {
        assert_eq!(
            redact(&format!("it was:\n{key}\nand so on")),
            "it was:\n[redacted]\nand so on"
        );
    }
}

#[test]
fn ordinary_code_and_output_are_left_alone() {
    let edges = format!(
        "starts_with(\"{}\") && ends_with(\"{}\")",
        key_edge("BEGIN"),
        key_edge("END")
    );
    for text in [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "test auth::token::expires_after_60s ... ok",
        "test_password_reset.py::test_token PASSED [100%]",
        "task-runner-with-a-long-name and sk-learn-is-not-a-key-at-all",
        "let token = lexer.next_token();",
        "let token = base64_encoded_value;",
        "if token == \"identifier\" { token = \"keyword\" }",
        "struct Login { password: Argon2Hash, token: Option<String> }",
        "{ password: \"Password is required\", type: \"password\" }",
        "API_TOKEN=$CI_TOKEN SECRET=${SECRET} PASSWORD= MAX_TOKENS=4096 EOS_TOKEN=50256",
        "SECRET_KEY = os.environ[\"SECRET_KEY\"]",
        "api_key_env = \"LOCAL_KEY\"",
        "Authorization: Bearer ${token}",
        "postgres://app:${PASSWORD}@db http://localhost:8080/@me git@host:a/b.git",
        "Unexpected token 'export1234' in the secret santa2024list",
        &edges,
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn variables_are_secret_by_name() {
    let names = [
        "OPENAI_API_KEY",
        "PGPASSWORD",
        "npm_config__authToken",
        "SECRET_KEY_BASE",
        "PWD",
        "PATH",
        "SSH_AUTH_SOCK",
        "TOKEN_FILE",
        "KEYBOARD",
        "MAX_TOKENS",
        "GIT_CONFIG_KEY_0",
    ];
    let secret: Vec<_> = names
        .into_iter()
        .filter(|name| names_a_secret(name))
        .collect();
    assert_eq!(secret, names[..4]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn redacting_twice_changes_nothing_more(
        text in r#"(TOKEN|password|=|: | |"|\n|://a:|@|é|hunter2|open sesame|\[redacted\]|ghp_[a-z0-9]{20}|Authorization: Basic ){0,14}"#
    ) {
        let redactor = Redactor::new(["open sesame".to_owned()]);
        let once = redactor.redact(&text);
        prop_assert!(!once.contains("open sesame"));
        prop_assert_eq!(redactor.redact(&once), once);
    }
}
