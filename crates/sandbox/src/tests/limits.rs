//! A greedy command is stopped and told why, and the sandbox goes on. Each one here is bounded.

use super::*;
use autobots_config::Limits;

const EVERY: [BackendChoice; 3] = [
    BackendChoice::Bubblewrap,
    BackendChoice::Landlock,
    BackendChoice::None,
];
const SERVER: &str = "sleep 60 & echo $! >server";

pub fn low() -> Limits {
    Limits {
        memory_mb: Some(100),
        processes: Some(20),
        ..Limits::default()
    }
}

async fn limited(machine: &Machine) -> Sandbox {
    let launcher = machine.probe().await.unwrap().limited(&low());
    launcher.open(machine.policy()).await.unwrap()
}

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -c 'import mmap, os, threading, time\n{code}'")
}

fn holding(mb: u32) -> String {
    python(&format!("held = b\"x\" * ({mb} << 20); time.sleep(50)"))
}

pub async fn meets(sandbox: &Sandbox, limit: Limit, script: &str) {
    let output = run(sandbox, &format!("echo began; {script}")).await;
    assert_eq!(
        output.exit,
        CommandExit::OverLimit(limit),
        "{script}: {output:?}"
    );
    assert!(output.text.starts_with("began\n"), "{output:?}");
    assert!(output.text.contains(limit.fix()), "{output:?}");
    assert!(output.millis < 45_000, "it was left to run: {output:?}");
}

#[tokio::test]
async fn memory_is_summed_over_detached_processes_and_a_modest_server_lives_on() {
    for backend in EVERY {
        let machine = Machine::new(backend);
        let sandbox = limited(&machine).await;
        prints(&sandbox, SERVER).await;
        let three = format!("for n in 1 2 3; do (setsid {} &); done", holding(40));
        meets(&sandbox, Limit::Memory, &format!("{three}; sleep 50")).await;
        prints(&sandbox, "kill $(cat server)").await;
    }
}

#[tokio::test]
async fn shared_pages_count_once_and_untouched_ones_never() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let forks = "held = b\"x\" * (40 << 20)\n\
                 shared = mmap.mmap(-1, 20 << 20); shared.write(bytes(20 << 20))\n\
                 reserved = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0)\n\
                 os.fork(); os.fork(); os.fork(); shared.find(b\"y\", 0); time.sleep(1)";
    prints(&limited(&machine).await, &python(forks)).await;
}

#[tokio::test]
async fn files_that_live_in_memory_count_and_are_removed() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = limited(&machine).await;
        let name = machine.root.path().file_name().unwrap().display();
        let fill = format!("exec >/dev/shm/{name}; head -c 150M /dev/zero; sleep 50");
        meets(&sandbox, Limit::Memory, &fill).await;
        fails(&sandbox, &format!("rm /dev/shm/{name}")).await;
        let unnamed = "file = os.memfd_create(\"m\")\n\
                       for _ in range(150): os.write(file, bytes(1 << 20))\ntime.sleep(50)";
        meets(&sandbox, Limit::Memory, &python(unnamed)).await;
    }
}

#[tokio::test]
async fn a_server_that_grows_between_commands_is_stopped_and_not_held_against_the_next() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let sandbox = limited(&machine).await;
    let server = format!("(until [ -e go ]; do sleep 0.05; done; {}) &", holding(150));
    prints(&sandbox, &server).await;
    machine.plant("my work/go", "");
    let told = async {
        loop {
            match sandbox.take_background_overrun() {
                Some(told) => return told,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    let told = tokio::time::timeout(MINUTE, told).await.unwrap();
    assert!(told.contains("100 MB"), "{told}");
    prints(&sandbox, "true").await;
    assert!(sandbox.is_still());
}

#[tokio::test]
async fn too_many_processes_or_threads_are_stopped() {
    for backend in EVERY {
        let machine = Machine::new(backend);
        let sandbox = limited(&machine).await;
        prints(&sandbox, SERVER).await;
        prints(&sandbox, "for n in $(seq 60); do /bin/true; done").await;
        let many = "for n in $(seq 30); do sleep 50 & done; wait";
        meets(&sandbox, Limit::Processes, many).await;
        prints(&sandbox, "kill $(cat server)").await;
    }
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let few = Limits {
        processes: Some(4),
        ..low()
    };
    let launcher = machine.probe().await.unwrap().limited(&few);
    let sandbox = launcher.open(machine.policy()).await.unwrap();
    let threads = "for _ in range(40): threading.Thread(target=time.sleep, args=[50]).start()";
    meets(&sandbox, Limit::Processes, &python(threads)).await;
}
