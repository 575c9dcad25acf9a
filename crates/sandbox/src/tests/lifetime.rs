//! What a command starts lives as long as the sandbox, and no longer.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::scratch::Scratch;

/// Detaches, ignores TERM, and holds a lock on the file `held` for as long as it lives.
const STUBBORN: &str = "setsid flock held sh -c 'trap \"\" TERM; touch up; sleep 600' &
                        until [ -e up ]; do sleep 0.01; done";

fn is_alive(machine: &Machine) -> bool {
    let held = fs::File::open(machine.at("my work/held")).unwrap();
    held.try_lock().is_err()
}

async fn eventually(what: &str, happened: impl Fn() -> bool) {
    let waiting = async {
        while !happened() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(MINUTE, waiting).await.expect(what);
}

#[tokio::test]
async fn a_server_from_one_call_answers_the_next_and_can_be_stopped_by_a_third() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        machine.plant("my work/page", "hello");
        let sandbox = machine.open().await;
        let start = "python3 -u -m http.server -b 127.0.0.1 0 >log & echo $! >pid
                     until grep -q port log; do kill -0 $! || exit; sleep 0.01; done";
        prints(&sandbox, start).await;
        // It logs each request to the first call's output, which must not break it.
        let fetch = "exec 4<>/dev/tcp/localhost/$(grep -oE 'port [0-9]+' log | cut -c6-)
                     printf 'GET /page HTTP/1.0\\r\\n\\r\\n' >&4; tail -n1 <&4";
        assert_eq!(prints(&sandbox, fetch).await, "hello");
        // An orphan that nobody reaped would stay in /proc.
        let stop = "kill $(cat pid) && while [ -e /proc/$(cat pid) ]; do sleep 0.01; done";
        prints(&sandbox, stop).await;
    }
}

#[tokio::test]
async fn closing_or_dropping_the_sandbox_ends_even_a_detached_process() {
    for backend in [BOTH[0], BOTH[1], BackendChoice::None] {
        for close in [true, false] {
            let machine = Machine::new(backend);
            let sandbox = machine.open().await;
            prints(&sandbox, STUBBORN).await;
            assert!(is_alive(&machine));
            if close {
                sandbox.close().await
            } else {
                drop(sandbox)
            }
            assert!(!is_alive(&machine));
        }
    }
}

#[tokio::test]
async fn a_process_is_asked_to_end_before_it_is_killed() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        let polite =
            "(trap 'echo bye; : >asked; exit' TERM; touch up; while :; do sleep 0.01; done) &
                      until [ -e up ]; do sleep 0.01; done";
        prints(&sandbox, polite).await;
        sandbox.close().await;
        assert!(machine.at("my work/asked").exists());
    }
}

#[tokio::test]
async fn a_command_out_of_time_is_ended_and_keeps_its_output() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        let earlier = prints(&sandbox, "sleep 600 & echo $!").await;
        let script = format!("echo begun; {STUBBORN}; sleep 600");
        let command = SandboxCommand::new(script, Duration::from_secs(2));
        let output = sandbox.run(command).await.unwrap();
        assert_eq!(output.exit, CommandExit::TimedOut);
        assert!(output.text.starts_with("begun\n"), "{output:?}");
        eventually("its child ends", || !is_alive(&machine)).await;
        prints(&sandbox, &format!("kill -0 {earlier}")).await;
    }
}

#[tokio::test]
async fn a_command_whose_caller_gives_up_is_ended() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let sandbox = machine.open().await;
    let command = SandboxCommand::new(format!("{STUBBORN}; sleep 600"), Duration::MAX);
    tokio::select! {
        output = sandbox.run(command) => panic!("{output:?}"),
        () = eventually("it starts", || machine.at("my work/up").exists()) => {}
    }
    eventually("it ends", || !is_alive(&machine)).await;
    assert_eq!(prints(&sandbox, "echo next").await, "next\n");
}

#[tokio::test]
async fn a_command_cannot_stop_the_first_process_or_answer_for_it() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        if backend == BackendChoice::Bubblewrap || landlock_version() >= 6 {
            run(
                &sandbox,
                "for s in TERM INT STOP KILL; do kill -$s $PPID; done",
            )
            .await;
        }
        fails(&sandbox, "echo forged >/proc/$PPID/fd/1").await;
        fails(&sandbox, "true </proc/$PPID/mem").await;
        assert_eq!(
            prints(&sandbox, "echo $(ls /proc/self/fd)").await,
            "0 1 2 3\n"
        );
    }
}

#[tokio::test]
async fn a_sandbox_that_dies_is_a_fault_and_not_a_failed_command() {
    let machine = Machine::new(BackendChoice::None);
    let sandbox = machine.open().await;
    for script in ["kill -9 $PPID", "true"] {
        let error = sandbox
            .run(SandboxCommand::new(script, MINUTE))
            .await
            .unwrap_err();
        assert_eq!(error.message, "the sandbox has stopped");
    }
}

#[test]
fn a_sandbox_outlives_the_thread_that_opened_it() {
    fn on_a_new_runtime<T>(work: impl Future<Output = T>) -> T {
        tokio::runtime::Runtime::new().unwrap().block_on(work)
    }
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let opened = std::thread::scope(|s| s.spawn(|| on_a_new_runtime(machine.open())).join());
    let text = on_a_new_runtime(prints(&opened.unwrap(), "sleep 0.1; echo up"));
    assert_eq!(text, "up\n");
}

/// The test starts itself again, to have a process that it can kill.
#[tokio::test]
async fn everything_ends_when_autobots_is_killed() {
    const VICTIM: &str = "AUTOBOTS_TEST_VICTIM";
    if let Ok(backend) = std::env::var(VICTIM) {
        let machine = Machine::new(serde_json::from_str(&backend).unwrap());
        let sandbox = machine.open().await;
        prints(&sandbox, STUBBORN).await;
        println!("held: {}", machine.at("my work/held").display());
        return tokio::time::sleep(MINUTE).await;
    }
    for backend in BOTH {
        let tmp = tempfile::tempdir().unwrap();
        let mut victim = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["everything_ends_when_autobots_is_killed", "--nocapture"])
            .env(VICTIM, serde_json::to_string(&backend).unwrap())
            .env("TMPDIR", tmp.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
        let held = lines.find_map(|line| Some(line.ok()?.strip_prefix("held: ")?.to_owned()));
        let held = fs::File::open(held.unwrap()).unwrap();
        assert!(held.try_lock().is_err());
        victim.kill().unwrap();
        victim.wait().unwrap();
        eventually("its child ends", || held.try_lock().is_ok()).await;
    }
}

#[test]
fn a_killed_runs_folder_is_swept_away_and_a_live_ones_is_not() {
    let parent = tempfile::tempdir().unwrap();
    let live = Scratch::new(parent.path()).unwrap();
    fs::create_dir(parent.path().join("left")).unwrap();
    for entry in fs::read_dir(parent.path()).unwrap() {
        let folder = fs::File::open(entry.unwrap().path()).unwrap();
        folder.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    Scratch::sweep(parent.path());
    assert!(live.home().exists() && !parent.path().join("left").exists());
}
