//! `team try`: the result runs in the sandbox, and the user reaches it on their own loopback.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::ChildStdout;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::cast::*;
use crate::world::*;

/// Greets each visitor first, and then echoes bytes, as a WebSocket would need.
const APP: &str = r#"import os, socket, sys, threading
from m1 import double
def talk(visitor):
    with visitor:
        visitor.sendall(b'%d\n' % double(21))
        while data := visitor.recv(65536):
            if data == b'crash':
                print('out of \x1b[31mcheese')
                os._exit(7)
            visitor.sendall(data)
        visitor.sendall(b'bye')
server = socket.create_server(('127.0.0.1', int(sys.argv[1])))
print('ready')
while True:
    threading.Thread(target=talk, args=(server.accept()[0],)).start()
"#;

fn reviewed_with(files: &[(&str, &str)], commands: &[&str]) -> World {
    let world = World::empty();
    world.commit(&[files, &[("plan.md", ONE_TASK)]].concat());
    let mut review: Vec<_> = commands.iter().map(|command| bash(command)).collect();
    review.push(verdict("accept", &[]));
    let secret = vec![bash("sleep 77 & echo sealed"), probing(&[]).remove(0)];
    world.cast(
        Cast::default()
            .part(PROBER, "1", 0, secret)
            .part(EVALUATOR, "1", 0, review),
    );
    world.start().exits(0);
    world
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub struct Tried(Running, Lines<BufReader<ChildStdout>>);

impl Tried {
    pub fn start(world: &World, flags: &[&str]) -> Self {
        let mut running = world.spawn(&[&["team", "try", "--json"], flags].concat());
        let lines = BufReader::new(running.take_stdout()).lines();
        Self(running, lines)
    }

    #[track_caller]
    pub fn next(&mut self, kind: &str) -> Value {
        let mut seen = Vec::new();
        for line in self.1.by_ref() {
            let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
            if event["kind"] == kind {
                return event;
            }
            seen.push(event);
        }
        panic!("no {kind} in {seen:#?}");
    }

    pub fn port(&mut self) -> u16 {
        self.next("listening")["port"].as_u64().unwrap() as u16
    }

    pub fn interrupt(self) {
        self.0.signal(Signal::SIGINT);
        self.0.wait().exits(0);
    }
}

fn visit(port: u16) -> TcpStream {
    let (mut stream, mut greeting) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), [0; 3]);
    stream.read_exact(&mut greeting).unwrap();
    assert_eq!(&greeting, b"42\n");
    stream
}

fn is_free(port: u16) -> bool {
    TcpListener::bind(("127.0.0.1", port)).is_ok()
}

#[test]
fn the_evaluators_server_is_forwarded_byte_for_byte_until_ctrl_c_or_a_crash() {
    let port = free_port();
    let start = format!("timeout 5 python3 serve.py {port} >/tmp/log 2>&1 & sleep 0.2; kill $!");
    let mut world = reviewed_with(&[("serve.py", APP)], &["sed -i s/2/3/ m1.py", &start]);

    let mut tried = Tried::start(&world, &[]);
    assert_eq!(
        tried.next("command")["command"],
        format!("python3 serve.py {port} &")
    );
    assert_eq!(tried.port(), port);
    // The same port is free on another address, so only 127.0.0.1 is bound.
    TcpListener::bind(("127.0.0.2", port)).unwrap();
    let (_idle, mut busy) = (visit(port), visit(port));
    let sent: Vec<u8> = (0..3_000_000_u32).map(|at| (at % 251) as u8).collect();
    let (mut writer, copy, mut got) = (busy.try_clone().unwrap(), sent.clone(), Vec::new());
    std::thread::spawn(move || {
        writer
            .write_all(&copy)
            .and_then(|()| writer.shutdown(Shutdown::Write))
    });
    busy.read_to_end(&mut got).unwrap();
    assert!(got == [&sent[..], b"bye"].concat());
    tried.interrupt();
    assert!(is_free(port));

    let taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    world
        .run(&["team", "try", "--port", &port.to_string()])
        .exits(2)
        .says("cannot be used");
    let mut tried = Tried::start(&world, &[]);
    let other = tried.port();
    assert_ne!(other, port);
    visit(other).write_all(b"crash").unwrap();
    while tried.next("output")["text"] != "out of cheese" {}
    assert_eq!(tried.next("exited")["exit"], "exit code 7");
    tried.0.wait().exits(3).says("its output is above");
    drop(taken);

    // On a shared network the port is the server's own, so a free one shows that it has ended.
    for backend in ["landlock", "none"] {
        world.settings = format!("[sandbox]\nbackend = '{backend}'");
        let (inside, asked) = (free_port(), free_port());
        let detached = format!("(setsid python3 serve.py {inside} >/dev/null 2>&1 &)");
        let mut tried = Tried::start(
            &world,
            &["--command", &detached, "--port", &asked.to_string()],
        );
        assert_eq!(tried.port(), asked);
        drop(visit(asked));
        tried.interrupt();
        assert!(is_free(inside), "{backend}");
    }
}

#[test]
fn a_result_that_is_no_server_is_shown_at_work_and_never_as_the_reviewer_broke_it() {
    let long = format!(
        "python3 - <<EOF\n# {}\nfrom m1 import double\nprint('twice', double(50))\nEOF",
        "x".repeat(2000)
    );
    let world = reviewed_with(&[], &["cat m1.py", "sed -i s/2/3/ m1.py", &long]);
    let ran = world
        .run(&["team", "try"])
        .exits(0)
        .says("  | twice 100")
        .says("put back: m1.py");
    lacks(&ran.out, "cat m1.py");
    lacks(&ran.out, "sealed");

    // The user's own server stays out of its reach.
    let mine = TcpListener::bind("127.0.0.1:0").unwrap();
    let reach = format!(
        "echo >/dev/tcp/127.0.0.1/{}",
        mine.local_addr().unwrap().port()
    );
    world
        .run(&["team", "try", "--command", &reach])
        .exits(3)
        .says("Connection refused");
}

#[test]
fn with_no_start_on_record_the_usual_one_is_used_and_a_silent_one_is_named() {
    let procfile = format!("web: python3 serve.py {}\n", free_port());
    let world = reviewed_with(&[("serve.py", APP), ("Procfile", &procfile)], &["ls"]);
    let mut tried = Tried::start(&world, &[]);
    assert_eq!(tried.next("command")["source"], "project");
    visit(tried.port());
    tried.interrupt();

    let mut tried = Tried::start(&world, &["--command", "sleep 600"]);
    has(
        tried.next("warning")["text"].as_str().unwrap(),
        "listens on no port yet",
    );
    tried.interrupt();
}
