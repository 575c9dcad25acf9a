//! A container keeps the promises of any other sandbox, with an image that holds next to nothing.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;

use super::*;
use autobots_testkit::podman::Podman;

const ONLY_SH: &str = "/bin/sh";
const WITH_BASH: &str = "/bin/sh /bin/bash /bin/cat /bin/sleep /usr/bin/env /usr/bin/setsid";

async fn in_image(paths: &str) -> (Podman, Machine, SandboxLauncher) {
    let podman = Podman::new();
    let mut machine = Machine::new(BackendChoice::Bubblewrap);
    podman.import("localhost/test:1", paths);
    machine.env.extend(podman.env());
    let home = machine.at("home").display().to_string();
    let proxy = "http://me:planted@proxy.invalid";
    let planted = [("HOME", &*home), ("KEY", "planted"), ("http_proxy", proxy)];
    (machine.env).extend(planted.map(|(name, value)| (name.into(), value.into())));
    let launcher = machine.probe().await.unwrap();
    let launcher = launcher.in_image("localhost/test:1").await.unwrap();
    (podman, machine, launcher)
}

#[tokio::test]
async fn a_container_is_held_to_the_limits_and_goes_on() {
    let (_podman, machine, launcher) = in_image(&format!("{WITH_BASH} /usr/bin/head")).await;
    let launcher = launcher.limited(&limits::low());
    let sandbox = launcher.open(machine.policy()).await.unwrap();
    let holds = "printf -v held %120000000s; sleep 50; :";
    limits::meets(&sandbox, Limit::Memory, holds).await;
    let fills = "head -c 150M /dev/zero >/tmp/big; sleep 50";
    limits::meets(&sandbox, Limit::Memory, fills).await;
    let many = "for n in {1..30}; do (setsid sleep 50 &); done; sleep 50";
    limits::meets(&sandbox, Limit::Processes, many).await;
    prints(&sandbox, "sleep 0.3; [ ! -e /tmp/big ]").await;
}

#[tokio::test]
async fn with_only_sh_a_command_gets_its_folder_variables_and_input() {
    let (podman, machine, launcher) = in_image(ONLY_SH).await;
    machine.plant("my work/sub/file", "here\n");
    let sandbox = launcher.open(machine.policy()).await.unwrap();
    let output = run(&sandbox, "echo a; echo b >&2; printf c; exit 125").await;
    assert_eq!(
        (output.exit, &*output.text),
        (CommandExit::Code(125), "a\nb\nc")
    );

    let awkward = "-it's \"$HOME\" %s \\n `日本語` \u{10}\u{11}";
    let command = SandboxCommand {
        cwd: Some("sub".into()),
        env: Env::from([("WORD".into(), awkward.into())]),
        stdin: Some(format!("{awkward}\n")),
        ..SandboxCommand::new(
            r#"read a <file; read -r b; printf '%s\n' $a "$b" "$WORD""#,
            MINUTE,
        )
    };
    let output = sandbox.run(command.clone()).await.unwrap();
    assert_eq!(output.text, format!("here\n{awkward}\n{awkward}\n"));
    let cwd = Some("gone".into());
    let output = sandbox
        .run(SandboxCommand { cwd, ..command })
        .await
        .unwrap();
    assert_eq!(output.exit, CommandExit::Code(126));
    assert!(output.text.contains("my work/gone"), "{output:?}");
    assert_eq!(
        run(&sandbox, "true\0; false").await.exit,
        CommandExit::Code(126)
    );
    fails(&sandbox, "read answer").await;

    let capped = SandboxCommand {
        cap: 4,
        ..SandboxCommand::new("echo 123456789", MINUTE)
    };
    let text = sandbox.run(capped).await.unwrap().text;
    assert_eq!(text, "12\n[… 6 bytes cut …]\n9\n");
    let endless = SandboxCommand::new("echo began; while :; do :; done", Duration::from_secs(2));
    let output = sandbox.run(endless).await.unwrap();
    assert_eq!(
        (output.exit, &*output.text),
        (CommandExit::TimedOut, "began\n")
    );
    assert_eq!(podman.containers(), 1);
    drop(sandbox);
    assert_eq!(podman.containers(), 0);
}

#[tokio::test]
async fn a_container_holds_only_its_image_and_what_the_policy_names() {
    let (_podman, machine, launcher) = in_image(WITH_BASH).await;
    machine.plant("home/key", "planted");
    machine.plant("my work/plan.md", "the plan\n");
    machine.plant("a,readonly=false \"b\"/file", "lent\n");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let call = format!(
        ": </dev/tcp/127.0.0.1/{}",
        server.local_addr().unwrap().port()
    );
    let policy = SandboxPolicy {
        readable: vec![machine.at("a,readonly=false \"b\"")],
        frozen: vec!["plan.md".into()],
        ..machine.policy()
    };
    let sandbox = launcher.open(policy.clone()).await.unwrap();
    let text = prints(&sandbox, "cat plan.md ../a,*/file; echo $FROM_IMAGE $CI").await;
    assert_eq!(text, "the plan\nlent\nyes true\n");
    let text = prints(&sandbox, "env; cat /proc/1/environ /proc/self/status").await;
    assert!(!text.contains("planted"), "{text}");
    assert!(text.contains("CapBnd:\t0000000000000000"), "{text}");
    for script in [
        "cat $ROOT/home/key",
        "command -v git",
        "echo >plan.md",
        "cd ../a,* || exit 0; echo >file",
        "echo >/bin/new",
        &call,
    ] {
        fails(&sandbox, script).await;
    }
    prints(&sandbox, "echo >made; echo >~/file").await;
    let made = machine.at("my work/made").metadata().unwrap();
    assert_eq!(made.uid(), nix::unistd::getuid().as_raw());

    let set_up = SandboxPolicy {
        network: true,
        env: Env::from([("npm_config_@a:registry".into(), "odd".into())]),
        ..policy
    };
    let sandbox = launcher.open(set_up).await.unwrap();
    let text = prints(&sandbox, &format!("{call} && env")).await;
    assert!(text.contains("npm_config_@a:registry=odd") && !text.contains("planted"));
}

#[tokio::test]
async fn a_server_lasts_between_commands_and_one_that_overstays_ends_with_its_children() {
    let (podman, machine, launcher) = in_image(WITH_BASH).await;
    let sandbox = launcher.open(machine.policy()).await.unwrap();
    let server = "trap 'echo >farewell; exit' TERM; while echo chatter; do echo >/tmp/$((++n)); sleep 0.05; done";
    prints(&sandbox, &format!("({server}) & echo $! >/tmp/server")).await;
    prints(&sandbox, "until [ -e /tmp/20 ]; do sleep 0.05; done").await;

    let stubborn = "trap '' TERM; setsid sleep 600 & echo $$ $! >pids; wait";
    let gone = "for pid in $(cat pids); do while kill -0 $pid; do sleep 0.05; done; done";
    let late = SandboxCommand::new(stubborn, Duration::from_secs(2));
    assert_eq!(sandbox.run(late).await.unwrap().exit, CommandExit::TimedOut);
    prints(&sandbox, gone).await;
    fs::remove_file(machine.at("my work/pids")).unwrap();
    tokio::select! {
        output = run(&sandbox, stubborn) => panic!("{output:?}"),
        _ = prints(&sandbox, "until [ -s pids ]; do sleep 0.05; done") => {}
    }
    prints(&sandbox, gone).await;
    assert_eq!(
        run(&sandbox, "kill -9 0").await.exit,
        CommandExit::Signal(9)
    );

    prints(&sandbox, "kill -0 $(cat /tmp/server)").await;
    sandbox.close().await;
    assert!(machine.at("my work/farewell").exists());
    assert_eq!(podman.containers(), 0);
}
