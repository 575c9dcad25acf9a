//! The outbox, with real files, processes and HTTP.

use std::fs::{self, File};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::sink::{Retry, Sink};
use super::*;
use autobots_config::{NotifySettings, Settings};
use autobots_core::text::Redactor;
use autobots_testkit::receiver;
use receiver::{Receiver, SECRET};

/// No test waits this long, unless it fails.
const AGES: Duration = Duration::from_secs(100);

#[derive(Default)]
struct Screen {
    shown: Mutex<Vec<(Notice, bool)>>,
    warnings: Mutex<Vec<String>>,
}

impl Terminal for Screen {
    fn show(&self, notice: &Notice, ring: bool) {
        self.shown.lock().unwrap().push((notice.clone(), ring));
    }

    fn warn(&self, text: String) {
        self.warnings.lock().unwrap().push(text);
    }
}

struct Run {
    dir: tempfile::TempDir,
    screen: Arc<Screen>,
    receiver: Receiver,
}

impl Run {
    fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            screen: Arc::default(),
            receiver: Receiver::start(),
        }
    }

    fn ledger(&self) -> PathBuf {
        self.dir.path().join("notices.jsonl")
    }

    fn origin(&self) -> NoticeOrigin {
        NoticeOrigin::new(&self.dir.path().join("shop"), "r1")
    }

    fn try_open(&self, text: &str) -> autobots_core::error::Result<Outbox> {
        let redactor = Redactor::new(["the-runs-own-key".into()]);
        Outbox::open(
            &self.ledger(),
            &settings(text),
            self.origin(),
            redactor,
            self.screen.clone(),
        )
    }

    fn open(&self, text: &str) -> Outbox {
        self.try_open(text).unwrap()
    }

    fn with_webhook(&self) -> Outbox {
        self.open(&self.receiver.sink("webhook"))
    }

    fn shown(&self) -> Vec<String> {
        let shown = self.screen.shown.lock().unwrap();
        shown.iter().map(|(notice, _)| notice.key.clone()).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.screen.warnings.lock().unwrap().clone()
    }
}

/// The desktop of whoever runs the tests is left alone.
fn settings(text: &str) -> NotifySettings {
    NotifySettings {
        desktop: false,
        ..toml::from_str::<Settings>(text).unwrap().notify
    }
}

fn notice(key: &str) -> Notice {
    Notice {
        key: key.into(),
        at: Utc::now(),
        topic: NoticeTopic::Question,
        task: Some(TaskId::new("T1")),
        title: key.into(),
        text: "Which colour?".into(),
    }
}

fn post(outbox: &Outbox, keys: &[&str]) {
    keys.iter().for_each(|key| outbox.post(notice(key)));
}

async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(AGES, waiting).await.unwrap();
}

#[tokio::test]
async fn an_event_is_reported_once_across_restarts() {
    let run = Run::new();
    for keys in [["a", "b", "a"], ["b", "c", "a"]] {
        let outbox = run.with_webhook();
        post(&outbox, &keys);
        assert!(outbox.has("b") && !outbox.has("z"));
        tokio::spawn(async move { outbox.flush(AGES).await })
            .await
            .unwrap();
    }
    assert_eq!(run.shown(), ["a", "b", "c"]);
    assert_eq!(run.receiver.each("id"), ["r1/a", "r1/b", "r1/c"]);
    assert_eq!(run.warnings(), [""; 0]);
}

#[tokio::test]
async fn a_sink_that_is_down_is_retried_in_order_with_one_warning() {
    let run = Run::new();
    run.receiver.fail(4, 503, &[], "");
    let outbox = run.with_webhook();
    post(&outbox, &["a", "b"]);
    until(|| run.receiver.each("title") == ["a", "b"]).await;
    let [warning] = &run.warnings()[..] else {
        panic!("{:?}", run.warnings())
    };
    assert!(
        warning.contains("sink webhook") && warning.contains("503"),
        "{warning}"
    );
}

#[tokio::test]
async fn what_is_left_at_the_end_goes_out_at_the_next_start_but_not_to_a_new_sink() {
    let run = Run::new();
    let outbox = run.with_webhook();
    post(&outbox, &["a"]);
    outbox.flush(AGES).await;
    run.receiver.fail(1000, 500, &[], "");
    post(&outbox, &["b", "c"]);
    outbox.flush(AGES).await;
    outbox.flush(AGES).await;
    assert_eq!(
        run.receiver.tries(),
        3,
        "a flush makes one try, and no more"
    );
    let [warning] = &run.warnings()[..] else {
        panic!("{:?}", run.warnings())
    };
    assert!(
        warning.contains("2 notices for the sink webhook"),
        "{warning}"
    );
    drop(outbox);

    run.receiver.mend();
    run.open(&(run.receiver.sink("webhook") + &run.receiver.sink("slack")))
        .flush(AGES)
        .await;
    assert_eq!(run.receiver.each("title"), ["a", "b", "c"]);
    assert!(run.receiver.received("slack").is_empty());
    assert_eq!(run.shown(), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_slow_sink_holds_up_neither_the_terminal_nor_another_sink() {
    let run = Run::new();
    let slow = Receiver::start();
    slow.hold(true);
    let outbox = run.open(&(slow.sink("slack") + &run.receiver.sink("webhook")));
    post(&outbox, &["a", "b"]);
    assert_eq!(run.shown(), ["a", "b"]);
    until(|| run.receiver.each("title") == ["a", "b"] && slow.tries() > 0).await;
    outbox.flush(Duration::from_millis(50)).await;
    assert!(run.warnings()[0].contains("2 notices for the sink slack"));
    slow.hold(false);
    until(|| slow.received("slack").len() >= 2).await;
}

#[tokio::test]
async fn a_permanent_refusal_is_warned_of_once_and_never_tried_again() {
    let run = Run::new();
    run.receiver.fail(2, 404, &[], "no_service");
    for _ in 0..2 {
        let outbox = run.open(&run.receiver.sink("slack"));
        post(&outbox, &["a", "b", "c"]);
        outbox.flush(AGES).await;
    }
    assert_eq!(
        (run.receiver.tries(), run.receiver.received("slack").len()),
        (3, 1)
    );
    let [warning] = &run.warnings()[..] else {
        panic!("{:?}", run.warnings())
    };
    assert!(
        warning.contains("no_service")
            && warning.contains("a new one")
            && !warning.contains(SECRET)
    );
}

#[tokio::test]
async fn a_rate_limit_is_obeyed_even_at_the_end() {
    let run = Run::new();
    let outbox = run.with_webhook();
    run.receiver.fail(
        1,
        429,
        &[("retry-after", "600")],
        r#"{"retry_after": 0.05}"#,
    );
    post(&outbox, &["a"]);
    outbox.flush(AGES).await;
    assert_eq!(run.receiver.each("title"), ["a"], "a short wait is sat out");
    run.receiver.fail(1, 429, &[("retry-after", "600")], "");
    post(&outbox, &["b"]);
    outbox.flush(AGES).await;
    outbox.flush(AGES).await;
    tokio::time::sleep(Duration::from_millis(400)).await;
    assert_eq!(run.receiver.tries(), 3, "a long one is not cut short");
}

#[tokio::test]
async fn a_ledger_that_is_torn_at_any_byte_loses_only_its_last_line() {
    let run = Run::new();
    post(&run.open(""), &["a", "語"]);
    let whole = fs::read(run.ledger()).unwrap();
    let first = whole.iter().position(|&byte| byte == b'\n').unwrap();
    for length in first + 1..whole.len() {
        fs::write(run.ledger(), &whole[..length]).unwrap();
        post(&run.open(""), &["c"]);
        let outbox = run.open("");
        assert_eq!(
            ["a", "語", "c"].map(|key| outbox.has(key)),
            [true, false, true]
        );
    }
}

#[tokio::test]
async fn a_damaged_line_is_passed_over_but_a_newer_format_is_refused() {
    let run = Run::new();
    fs::write(run.ledger(), b"\0\0\xff\n").unwrap();
    post(&run.open(""), &["a"]);
    assert!(run.open("").has("a"));
    fs::write(run.ledger(), "{\"v\": 2}\n").unwrap();
    assert!(run.try_open("").err().unwrap().message.contains("newer"));
}

#[tokio::test]
async fn a_disk_that_takes_nothing_stops_no_notice_and_is_caught_up_later() {
    let run = Run::new();
    let outbox = run.with_webhook();
    let read_only =
        autobots_host::files::JsonLines::appending_to(File::open(run.ledger()).unwrap()).unwrap();
    let writable = std::mem::replace(&mut outbox.shared.ledger().file, read_only);
    post(&outbox, &["a", "a"]);
    outbox.flush(AGES).await;
    assert_eq!(fs::read(run.ledger()).unwrap(), b"");
    outbox.shared.ledger().file = writable;
    outbox.flush(AGES).await;
    let outbox = run.with_webhook();
    post(&outbox, &["a"]);
    outbox.flush(AGES).await;
    assert_eq!([run.shown(), run.receiver.each("title")], [["a"], ["a"]]);
}

#[tokio::test]
async fn kinds_choose_for_the_sinks_and_the_bell_while_the_terminal_shows_all() {
    let run = Run::new();
    let webhook = run.receiver.sink("webhook");
    let ntfy = run.receiver.sink("ntfy");
    let outbox = run.open(&format!(
        "notify.kinds = ['accepted', 'ended']\n{webhook}{ntfy}kinds = ['cleared', 'stuck']"
    ));
    for &topic in NoticeTopic::ALL {
        outbox.post(Notice {
            topic,
            ..notice(topic.name())
        });
    }
    outbox.flush(AGES).await;
    assert_eq!(
        run.shown(),
        [
            "accepted", "question", "message", "stuck", "cleared", "ended"
        ]
    );
    assert_eq!(run.receiver.each("topic"), ["accepted", "ended"]);
    assert_eq!(run.receiver.each("watcher"), ["commit", ""]);
    let ntfy = run.receiver.received("ntfy");
    assert_eq!(
        ntfy.iter()
            .map(|one| one.header("x-priority"))
            .collect::<Vec<_>>(),
        ["3", "2"]
    );
    post(&run.open("notify.bell = false"), &["hushed"]);
    let shown = run.screen.shown.lock().unwrap();
    let rung: Vec<_> = shown
        .iter()
        .filter(|(_, ring)| *ring)
        .map(|(notice, _)| &notice.key)
        .collect();
    assert_eq!(rung, ["ended"]);
}

#[tokio::test]
async fn secrets_reach_neither_the_screen_nor_the_ledger_nor_a_sink() {
    let run = Run::new();
    let outbox = run.open(&(run.receiver.sink("webhook") + &run.receiver.sink("discord")));
    let words = format!(
        "the-runs-\x1b[0mown-key {} {SECRET}",
        run.receiver.url("webhook")
    );
    outbox.post(Notice {
        title: words.clone(),
        text: words,
        ..notice("a")
    });
    outbox.flush(AGES).await;
    let shown = run.screen.shown.lock().unwrap()[0].0.clone();
    let hidden = "[redacted] [redacted] [redacted]";
    let text = format!(
        "{hidden}\nA notice hides what looks like a password. To read it whole: autobots team inbox"
    );
    assert_eq!(
        [&shown.title, &shown.text, &run.receiver.each("text")[0]],
        [hidden, &text, &text]
    );
    assert_eq!(
        fs::read_to_string(run.ledger())
            .unwrap()
            .matches(hidden)
            .count(),
        2
    );
}

#[tokio::test]
async fn any_words_fit_each_service_and_keep_their_last_line() {
    let run = Run::new();
    let kinds = ["webhook", "slack", "discord", "ntfy"];
    let command = "[notify.sinks.c]\nkind = 'command'\ncommand = 'true'";
    let outbox = run.open(&(kinds.map(|kind| run.receiver.sink(kind)).concat() + command));
    let words = ["a", "*", "😀", "`", "<", "```\n@everyone ", "\0"];
    for word in words {
        let text = format!(
            "{}\nautobots team skip T1",
            word.repeat(200_000 / word.len())
        );
        outbox.post(Notice {
            title: word.repeat(500),
            text,
            ..notice(word)
        });
    }
    outbox.flush(AGES).await;
    assert_eq!(run.warnings(), [""; 0]);
    for kind in kinds {
        let received = run.receiver.received(kind);
        let whole = received
            .iter()
            .filter(|one| one.body.contains("autobots team skip T1"));
        assert_eq!(whole.count(), words.len(), "{kind}");
    }
    for message in run.receiver.received("discord") {
        assert_eq!(message.body.matches("``").count(), 2, "only the fences");
    }
}

#[tokio::test]
async fn all_that_a_command_started_ends_with_it_at_its_deadline_or_with_the_run() {
    let run = Run::new();
    let file = run.dir.path().join("pid");
    let sink = |then| {
        format!(
            "[notify.sinks.c]\nkind = 'command'\ncommand = 'sleep 500 & echo $! > {}; {then}'",
            file.display()
        )
    };
    let started = || {
        fs::read_to_string(&file)
            .ok()
            .filter(|pid| pid.ends_with('\n'))
    };
    let ended = async || {
        let pid = started().unwrap();
        until(|| {
            let ps = std::process::Command::new("ps")
                .args(["-o", "stat=", "-p", pid.trim()])
                .output();
            matches!(ps.unwrap().stdout.trim_ascii(), [] | [b'Z', ..])
        })
        .await;
        fs::remove_file(&file).unwrap();
    };
    let made = |then| {
        Sink::each(&settings(&sink(then)))
            .next()
            .unwrap()
            .1
            .unwrap()
    };

    made("exit")
        .send(&notice("a"), &run.origin())
        .await
        .unwrap();
    ended().await;

    let mut slow = made("wait");
    slow.deadline = Duration::from_secs(2);
    assert_eq!(
        slow.send(&notice("a"), &run.origin())
            .await
            .unwrap_err()
            .retry,
        Retry::Soon
    );
    ended().await;

    let outbox = run.open(&sink("wait"));
    post(&outbox, &["a"]);
    until(|| started().is_some()).await;
    drop(outbox);
    ended().await;
}
