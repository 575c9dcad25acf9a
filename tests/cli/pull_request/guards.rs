//! What a push must never do: publish a secret, overwrite work, or give a token away.

use super::*;

#[test]
fn a_secret_in_any_commit_stops_the_push_until_it_is_allowed() {
    let key = |letter: &str| format!("ghp_{}", letter.repeat(36));
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("public.txt", &key("a"))]);
    let github = GitHub::serving(&mut world);
    // The forge's main is ahead of anything that this clone has seen.
    world.sh("cd ~/forge/owner/numbers.git && git update-ref refs/heads/main $(git commit-tree -p main -m Later main^{tree})");
    blocked(&world);
    world.sh("git mv public.txt moved.txt");
    world.commit(&[
        (
            "pay.py",
            &format!("\nkey = '{}'\npassword = 'hunter22'\n", key("b")),
        ),
        (".gitattributes", "* -diff\n"),
    ]);
    world.commit(&[("pay.py", ""), ("notes.txt", &format!("\0{TOKEN}"))]);
    world.sh(&format!(
        "git commit -q --allow-empty -m 'Use {}'",
        key("c")
    ));

    let stopped = pr(&world, &[]).exits(3).says("3 secrets").says("revoke it");
    let stopped = stopped
        .says("an access token in pay.py, line 2")
        .says("one of your own keys in notes.txt")
        .says("in the message, line 1");
    for secret in ["ghp_", TOKEN, "[redacted]"] {
        lacks(&stopped.err, secret);
    }
    let ids = stopped.err.trim_end().rsplit(' ').next().unwrap();
    pr(&world, &["--allow", &ids[..8]])
        .exits(3)
        .says("2 secrets");
    assert_eq!(
        (pushed(&world), github.state().pulls.len()),
        (String::new(), 0)
    );
    pr(&world, &["--allow", ids]).exits(0);
    assert_eq!(pushed(&world), world.sh("git rev-parse HEAD"));
    pr(&world, &[]).exits(0).says("updated");
}

#[test]
fn a_push_runs_nothing_from_the_checkout_and_overwrites_nothing() {
    let mut world = World::with_plan(ONE_TASK);
    let _github = GitHub::serving(&mut world);
    blocked(&world);
    let trap = "#!/bin/sh\ntouch ~/ran\n";
    world.commit(&[
        ("hooks/pre-push", trap),
        ("hooks/reference-transaction", trap),
        ("login.sh", trap),
    ]);
    world.sh("git tag -am Private private && git config push.followTags true && git config credential.helper '!./login.sh'");
    world.sh("git config remote.origin.push '+refs/heads/*:refs/heads/*' && git config core.hooksPath \"$PWD/hooks\"");
    pr(&world, &["--base", "trunk"])
        .exits(2)
        .says("origin has no branch trunk");
    pr(&world, &["--remote", "other"])
        .exits(2)
        .says("--remote: origin");
    pr(&world, &[]).exits(0);
    assert_eq!(pushed(&world), world.sh("git rev-parse HEAD"));

    world.sh("cd ~/forge/owner/numbers.git && git update-ref refs/heads/feature $(git commit-tree -p feature -m Theirs feature^{tree})");
    let theirs = pushed(&world);
    pr(&world, &[])
        .exits(3)
        .says("has commits that yours lacks")
        .says("pull --no-rebase origin feature");
    assert_eq!(pushed(&world), theirs);
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_token_goes_only_where_the_user_said_and_is_never_shown() {
    let mut world = World::with_plan(ONE_TASK);
    let (github, elsewhere) = (GitHub::serving(&mut world), GitHub::start(&world));
    blocked(&world);
    world.put(
        "autobots.toml",
        &format!(
            "[forges.'{}']\napi_url = 'http://{}/api/v3'",
            github.host, elsewhere.host
        ),
    );
    pr(&world, &[])
        .exits(2)
        .says("api_url")
        .says("autobots trust");
    world.sh("rm autobots.toml");

    github.state().moved_to = Some(format!("http://{}", elsewhere.host));
    pr(&world, &[]).exits(1).says("your token will not be sent");
    assert_eq!(elsewhere.state().requests, 0);
    github.state().moved_to = None;

    world.env = vec![
        ("FORGE".into(), "stale0dummy0value".into()),
        ("AUTOBOTS_LOG".into(), "trace".into()),
    ];
    let refused = pr(&world, &[])
        .exits(1)
        .says("Bad credentials")
        .says("does not accept the token in FORGE");
    lacks(&refused.err, "stale0dummy0value");
    world.env.clear();
    pr(&world, &[]).exits(2).says("there is no token");
}
