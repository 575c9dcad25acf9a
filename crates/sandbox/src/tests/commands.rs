//! How a command runs, and what comes back.

use super::*;

#[tokio::test]
async fn a_failing_command_is_an_output_with_both_streams_in_order() {
    for backend in [BOTH[0], BOTH[1], BackendChoice::None] {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        let output = run(&sandbox, "echo a; echo b >&2; echo c >/dev/stdout; exit 3").await;
        assert_eq!(
            (output.exit, &*output.text),
            (CommandExit::Code(3), "a\nb\nc\n")
        );
        assert_eq!(
            run(&sandbox, "kill -9 $$").await.exit,
            CommandExit::Signal(9)
        );
        let missing = run(&sandbox, "nonesuch").await;
        assert_eq!(missing.exit, CommandExit::Code(127));
        assert!(missing.text.contains("nonesuch: command not found"));
    }
}

#[tokio::test]
async fn a_command_gets_its_folder_variables_and_input() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        machine.plant("my work/sub/file", "here\n");
        let sandbox = machine.open().await;
        let command = SandboxCommand {
            cwd: Some("sub".into()),
            env: Env::from([("WORD".into(), "hello".into())]),
            stdin: Some("x".repeat(1_000_000)),
            ..SandboxCommand::new("cat file; echo $WORD; wc -c", MINUTE)
        };
        let output = sandbox.run(command.clone()).await.unwrap();
        assert_eq!(output.text, "here\nhello\n1000000\n");

        let cwd = Some("gone".into());
        let output = sandbox
            .run(SandboxCommand { cwd, ..command })
            .await
            .unwrap();
        assert_eq!(output.exit, CommandExit::Code(126));
        assert!(output.text.contains("my work/gone"), "{output:?}");
    }
}

#[tokio::test]
async fn a_script_is_run_whole_or_not_at_all() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let sandbox = machine.open().await;
    let long = format!("wc -c <<'END'\n{}\nEND\n", "x".repeat(300_000));
    assert_eq!(prints(&sandbox, &long).await, "300001\n");
    assert_eq!(
        run(&sandbox, "true\0; false").await.exit,
        CommandExit::Code(126)
    );
    let mut without_path = SandboxCommand::new("exit 7", MINUTE);
    without_path.env.insert("PATH".into(), "/nowhere".into());
    assert_eq!(
        sandbox.run(without_path).await.unwrap().exit,
        CommandExit::Code(7)
    );
}

#[tokio::test]
async fn a_flood_of_output_keeps_its_start_its_end_and_a_count() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let sandbox = machine.open().await;
    let text = prints(&sandbox, "printf A; head -c 300000000 /dev/zero; printf Z").await;
    let zeros = "\0".repeat(8191);
    let cut = 300_000_002 - 16_384;
    assert!(text == format!("A{zeros}\n[… {cut} bytes cut …]\n{zeros}Z"));
}

#[tokio::test]
async fn nothing_waits_for_a_person_and_git_works() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        assert_eq!(prints(&sandbox, "cat; echo $CI").await, "true\n");
        fails(&sandbox, "read answer </dev/tty").await;
        prints(&sandbox, "git init -q && touch a && git add a").await;
        prints(&sandbox, "git config core.editor 'sleep 600'").await;
        fails(&sandbox, "git commit").await;
        let log = prints(&sandbox, "git commit -qm one && git log --format='%an %s'").await;
        assert_eq!(log, "Autobots one\n");
    }
}

#[tokio::test]
async fn a_call_returns_with_its_shell_though_a_child_holds_the_output_open() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        for script in ["sleep 600 & echo hi", "setsid sleep 600 & echo hi"] {
            assert_eq!(prints(&sandbox, script).await, "hi\n");
        }
    }
}

#[tokio::test]
async fn commands_run_side_by_side() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        prints(&sandbox, "mkfifo line").await;
        let (heard, _) = tokio::join!(
            prints(&sandbox, "cat line"),
            prints(&sandbox, "echo hello >line")
        );
        assert_eq!(heard, "hello\n");
    }
}
