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
    let begin = key_edge("BEGIN");
    let end = key_edge("END");
    let row = random(64);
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

#[test]
fn the_roles_lose_only_known_secrets_and_clones_learn_together() {
    let redactor = Redactor::default();
    redactor.clone().learn_certain("pa55");
    let text = r#"{"password":"short1"} pa55 spa55"#;
    assert_eq!(
        redactor.hide_known(text),
        r#"{"password":"short1"} [redacted] spa55"#
    );
}

#[test]
fn a_known_secret_is_found_in_a_file_however_it_is_spelt() {
    let redactor = Redactor::new(["dummy7f/3a91c2e5".to_owned()]);
    let utf16 = Vec::from_iter("dummy7f/3a91c2e5".bytes().flat_map(|byte| [byte, 0]));
    for file in [
        &b"ZHVtbXk3Zi8zYTkxYzJlNQo="[..],
        b"Basic dTpkdW1teTdmLzNh\nOTFjMmU1",
        b"YWI6eGR1bW15N2YvM2E5MWMyZTU=",
        b"64756d6d7937662f3361393163326535",
        b"?key=dummy7f%2F3a91c2e5",
        b"5e2c19a3/f7ymmud",
        b"key = 'dummy7f/' +\n  '3a91c2e5'",
        &utf16,
    ] {
        let shown = String::from_utf8_lossy(file);
        assert!(!redactor.known_in_file(file).is_empty(), "{shown}");
    }
    assert!(redactor.known_in_file(b"dummy7f/3a91c2e6").is_empty());
}

#[test]
fn a_setting_in_an_env_file_is_no_secret() {
    let of = |line: &str| {
        let (name, value) = line.split_once('=').unwrap();
        Redactor::secrets_of_variable(name, value)
    };
    for setting in [
        "APP_URL=http://localhost:3000",
        "TOKEN_LIFETIME=86400000",
        "SECRET_KEY=development",
        "DATABASE_URL=postgres://postgres:postgres@localhost/shop",
    ] {
        assert_eq!(of(setting), [""; 0], "{setting}");
    }
    assert_eq!(of("ADMIN_PASSWORD=hunter2"), ["hunter2"]);
    assert_eq!(of("MAPS=dummy7f3a91c2e5"), ["dummy7f3a91c2e5"]);
    assert_eq!(of("DB=mysql://app:bluefish@db/x")[0], "bluefish");
}

#[test]
fn a_reply_is_published_only_if_it_can_hold_no_password() {
    let repeated = "I logged in with Tr0ub4dor&3xyz, bluefish, 4821 and window, for euros";
    for (asked, reply, hidden) in [
        ("Which currency?", "Use euros, rounded to 2 decimals.", None),
        ("Should the login lock?", "Yes", None),
        (
            "Which one?",
            "Log in as maria with Tr0ub4dor&3xyz",
            Some("Tr0ub4dor&3xyz"),
        ),
        ("What do I need?", "it is bluefish", Some("bluefish")),
        ("What is the PIN?", "4821", Some("4821")),
        ("Go on?", "the password is window", Some("window")),
    ] {
        let mut words = PrivateWords::default();
        assert_eq!(
            words.note_reply(asked, reply, ""),
            hidden.is_none(),
            "{reply}"
        );
        let redactor = Redactor::default();
        redactor.learn_private(&words);
        let expected = hidden.map_or(repeated.into(), |word| repeated.replace(word, MARK));
        assert_eq!(redactor.redact(repeated), expected, "{reply}");
        assert_eq!(redactor.hide_known(repeated), repeated);
    }
}

#[test]
fn a_made_up_word_of_a_reply_is_hidden_where_nobody_calls_it_a_password() {
    let mut words = PrivateWords::default();
    words.note_reply("What now?", "maria / plum-Otter-8841", "");
    let redactor = Redactor::default();
    redactor.learn_private(&words);
    assert_eq!(
        redactor.redact("I used plum-Otter-8841, and it works."),
        "I used [redacted], and it works."
    );
}

#[test]
fn the_name_of_a_tool_is_not_kept_out_of_the_code() {
    let mut words = PrivateWords::default();
    words.note_reply(
        "How are passwords hashed?",
        "With argon2id, in auth/v2.ts",
        "",
    );
    words.note_reply("Which login?", "maria and hunter2secret", "");
    assert_eq!(Vec::from_iter(words.passwords), ["hunter2secret"]);
}

#[test]
fn an_edited_plan_gets_its_hidden_words_back() {
    let whole = "- password: first11 is refused\n- password: second22 is refused\n- Other\n";
    let published = Redactor::default().redact_by_line(whole);
    assert_eq!(published.matches(MARK).count(), 2);
    assert_eq!(restore_redacted(&published, whole).unwrap(), whole);
    let edit = |text: &str| text.replace("refused\n- Other", "refused at once\n- New");
    assert_eq!(restore_redacted(&edit(&published), whole), Ok(edit(whole)));
    assert!(restore_redacted("Something new with [redacted] in it", whole).is_err());
}
