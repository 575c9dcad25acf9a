//! Env files, services, and the user's own set-up command.

use super::*;
use autobots_config::{ServiceKind, ServiceSettings};

#[tokio::test]
async fn an_example_stands_in_for_the_env_file_and_settings_win() {
    let example =
        "# note\nexport A=\"one two\" # why\nB=${A}!\nC=example\nKEY=${PATH}\nPATH=/nowhere\n";
    let mut user = User::with(&[(".env.example", example)]);
    user.verify.env.insert("C".into(), "chosen".into());
    // A model made .env a link to one of the user's files.
    plant(&user.at("home"), &[("precious", "kept")]);
    std::os::unix::fs::symlink(user.at("home/precious"), user.at("checkout/.env")).unwrap();
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(
        says(&prepared, "echo \"$A|$B|$C|$KEY\"; grep ^C .env").await,
        "one two|one two!|chosen|${PATH}\nC='chosen'"
    );
    assert_eq!(
        fs::read_to_string(user.at("home/precious")).unwrap(),
        "kept"
    );
    assert_eq!(user.changes(&prepared, Role::Verifier).await, [""; 0]);
}

#[tokio::test]
async fn a_real_env_file_is_used_only_when_named_and_is_never_left_to_be_committed() {
    let mut user = User::with(&[(".env.example", "API_KEY=example\n")]);
    plant(
        &user.at("home"),
        &[("real.env", "API_KEY=dummy-real-key\nPORT=3000\n")],
    );
    assert_eq!(
        says(&user.open(Role::Verifier).await, "echo $API_KEY").await,
        "example"
    );

    user.verify.env_files = vec!["../home/real.env".into()];
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(
        says(&prepared, "echo $API_KEY; grep -rl dummy . || true").await,
        "dummy-real-key"
    );
    let secrets = user.setup_context().await.unwrap().secrets();
    assert!(secrets.contains(&"dummy-real-key".into()) && !secrets.contains(&"3000".into()));

    plant(
        &user.at("checkout"),
        &[(".env", "A=1"), ("keys.txt", "B=2")],
    );
    let real =
        env_file::EnvFiles::consented(&user.at("checkout"), &[".env".into(), "keys.txt".into()])
            .unwrap();
    plant(&user.at("fresh"), &[]);
    let files = real.for_clone(&Tree::list(&user.at("fresh")), &Project::default());
    files.place(&user.at("fresh"), &Default::default()).unwrap();
    assert_eq!(
        Vec::from_iter(Tree::list(&user.at("fresh")).below("")),
        [".env"]
    );
    assert_eq!(Vec::from_iter(files.variables().into_keys()), ["A", "B"]);

    user.verify.env_files = vec!["gone.env".into()];
    assert!(
        user.setup_context()
            .await
            .err()
            .unwrap()
            .message
            .contains("gone.env")
    );
}

#[tokio::test]
async fn postgres_is_prepared_anew_for_each_check() {
    let mut user = User::with(&[(".env.example", "DATABASE_URL=postgres://localhost/real\n")]);
    let database = ServiceSettings {
        kind: Some(ServiceKind::Postgres),
        prepare: Some("psql -c 'create table notes (n int)'".into()),
        ..ServiceSettings::default()
    };
    user.verify.services.insert("db".into(), database);
    let prepared = user.open(Role::Verifier).await;
    let add = "psql \"$DATABASE_URL\" -qAt -c 'insert into notes values (1)' -c 'select count(*) from notes'";
    assert_eq!(says(&prepared, add).await, "1");
    assert_eq!(says(&prepared, add).await, "2");
    says(
        &prepared,
        "psql -c 'select pg_sleep(600)' >/dev/null 2>&1 &",
    )
    .await;
    prepared.reset_services().await.unwrap();
    assert_eq!(says(&prepared, &format!(". ./.env; {add}")).await, "1");
    prepared.close().await;
    assert_eq!(
        fs::read_dir(user.at("home/.cache/autobots/repo/benches"))
            .unwrap()
            .count(),
        0
    );
}

fn web_server(start: &str) -> ServiceSettings {
    ServiceSettings {
        start: Some(start.into()),
        ready: Some(
            "python3 -c \"import socket; socket.create_connection(('127.0.0.1', $PORT))\"".into(),
        ),
        env: [
            ("FILES".into(), "$SERVICE_DIR".into()),
            ("URL".into(), "http://127.0.0.1:${PORT}".into()),
        ]
        .into(),
        ..ServiceSettings::default()
    }
}

const SERVE: &str = "python3 -m http.server -b 127.0.0.1 -d \"$SERVICE_DIR\" $PORT";

#[tokio::test]
async fn any_server_can_be_a_service() {
    let mut user = User::with(&[]);
    user.verify.services.insert("web".into(), web_server(SERVE));
    let prepared = user.open(Role::Verifier).await;
    let fetch =
        "python3 -c \"import urllib.request as r; print(r.urlopen('$URL/note').read().decode())\"";
    assert_eq!(
        says(&prepared, &format!("echo hi >\"$FILES/note\"; {fetch}")).await,
        "hi"
    );
    prepared.reset_services().await.unwrap();
    assert!(run(&prepared, fetch).await.text.contains("404"));
}

#[tokio::test]
async fn a_service_that_will_not_start_or_stop_says_so() {
    let mut user = User::with(&[]);
    user.verify
        .services
        .insert("web".into(), web_server("echo bad settings; exit 1"));
    let failure = user.failure(&[]).await;
    assert!(
        failure.output.starts_with("bad settings") && failure.fix.contains("`web` stopped"),
        "{failure:#?}"
    );

    user.verify
        .services
        .insert("web".into(), web_server(&format!("setsid {SERVE} &")));
    let reset = user.open(Role::Verifier).await.reset_services().await;
    assert!(matches!(reset, Err(SetupError::Setup(failure)) if failure.fix.contains("foreground")));

    user.verify
        .services
        .insert("web".into(), ServiceSettings::default());
    assert!(
        user.setup_context()
            .await
            .err()
            .unwrap()
            .hint
            .unwrap()
            .contains("[verify.services.web]")
    );
}

#[tokio::test]
async fn the_users_own_command_replaces_set_up_and_can_read_registries() {
    let mut user = User::with(&[(
        "package.json",
        r#"{"dependencies": {"is-number": "7.0.0"}}"#,
    )]);
    user.verify.setup = Some("python3 -m venv .venv && .venv/bin/pip install -q six".into());
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(
        says(&prepared, "python -c 'import six'; ls").await,
        "package.json"
    );

    user.verify.setup = Some("no-such-tool install".into());
    assert!(
        user.failure(&[])
            .await
            .fix
            .starts_with("The program `no-such-tool` is missing")
    );
}
