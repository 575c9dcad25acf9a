//! What passes is tried again, and what lasts is told in plain words.

use std::time::Duration;

use futures::future::join_all;

use super::*;

const NO_RETRIES: &str = "[limits]\nretries = 0";
const IMPATIENT: &str = "[limits]\nstall_secs = 1\nretries = 0";

fn failing(status: u16, message: &str, headers: &[(&str, &str)]) -> Reply {
    let owned = |(name, value): &(&str, &str)| (name.to_string(), value.to_string());
    Reply {
        status,
        headers: headers.iter().map(owned).collect(),
        ..Reply::text(message)
    }
}

fn with_body(status: u16, body: impl ToString) -> Reply {
    Reply {
        status,
        body: Some(body.to_string()),
        ..Reply::default()
    }
}

fn retries(rig: &Rig) -> Vec<(String, Duration)> {
    let retry = |event| match event {
        ModelEvent::Retrying { reason, wait } => (reason, wait),
        other => panic!("{other:?}"),
    };
    rig.events().into_iter().map(retry).collect()
}

#[tokio::test]
async fn passing_errors_are_tried_again_after_the_wait_that_the_server_asks_for() {
    for wire in WIRES {
        let replies = [
            failing(429, "Slow down.", &[("retry-after", "0.02")]),
            failing(529, "", &[("retry-after", "9"), ("retry-after-ms", "5")]),
            failing(408, "", &[("retry-after-ms", "1")]),
            failing(409, "", &[("retry-after-ms", "2")]),
            failing(
                400,
                "",
                &[("retry-after-ms", "3"), ("x-should-retry", "true")],
            ),
            Reply::text("At last."),
        ];
        let rig = Rig::new(wire, replies).await;
        assert_eq!(rig.turn().await.text, "At last.");
        let retries = retries(&rig);
        let waits: Vec<_> = retries.iter().map(|(_, wait)| wait.as_millis()).collect();
        assert_eq!(waits, [20, 5, 1, 2, 3]);
        assert_eq!(
            retries[0].0,
            "test/m is limiting the rate of requests (HTTP 429): Slow down."
        );
    }
}

#[tokio::test]
async fn a_server_that_keeps_failing_gets_a_capped_number_of_ever_later_tries() {
    let nonsense = [("retry-after", "-1e400")];
    let rig = Rig::with(
        Wire::Chat,
        "[limits]\nretries = 2",
        [failing(500, "Oops.", &nonsense)],
    )
    .await;
    assert_says(
        rig.error().await,
        &["Oops.", "tried 3 times", "Try again later"],
    );
    let waits: Vec<_> = retries(&rig).iter().map(|(_, w)| w.as_millis()).collect();
    assert!(matches!(waits[..], [375..=500, 750..=1000]), "{waits:?}");
    assert_eq!(rig.requests(), 3);
}

#[tokio::test]
async fn lasting_errors_are_not_tried_again() {
    let in_two_hours = (chrono::Utc::now() + Duration::from_secs(7200))
        .format("%a, %d %b %Y %T GMT")
        .to_string();
    let quota = json!({"error": {"code": "insufficient_quota", "message": "No."}});
    let spend = json!({"error": {"type": "rate_limit_error", "error_code": "enforced_spend_limit_reached"}});
    let cases = [
        (with_body(429, &quota), "Add credit"),
        (with_body(429, spend), "Add credit"),
        (with_body(200, &quota), "Add credit"),
        (raw(&[quota]), "Add credit"),
        (
            failing(400, "Your credit balance is too low.", &[]),
            "Add credit",
        ),
        (failing(402, "", &[]), "Add credit"),
        (
            failing(429, "", &[("retry-after", &in_two_hours)]),
            "limiting the rate",
        ),
        (
            failing(500, "Never.", &[("x-should-retry", "false")]),
            "Never.",
        ),
        (failing(400, "No tools here.", &[]), "No tools here."),
        (failing(403, "", &[]), "TEST_KEY"),
        (failing(404, "", &[]), "model's name"),
    ];
    for wire in WIRES {
        for (reply, words) in &cases {
            let rig = Rig::new(wire, [reply.clone()]).await;
            assert_says(rig.error().await, &["test/m", words]);
            assert_eq!((rig.requests(), rig.events()), (1, vec![]));
        }
    }
}

#[tokio::test]
async fn each_servers_word_for_a_content_filter_concerns_only_that_request() {
    let azure =
        json!({"error": {"code": "content_filter", "message": "The model's prompt was filtered."}});
    let mid_stream = json!({"type": "error", "error": {"type": "api_error", "message": "Output blocked by content filtering policy"}});
    for reply in [
        with_body(400, azure),
        raw(&[mid_stream]),
        failing(
            403,
            "This model requires moderation. Your input was flagged.",
            &[],
        ),
    ] {
        let outcome = Rig::new(Wire::Chat, [reply])
            .await
            .ask(&[user("Go.")])
            .await;
        assert!(
            matches!(outcome, Err(ModelFailure::Declined(_))),
            "{outcome:?}"
        );
    }
}

#[tokio::test]
async fn a_server_that_has_answered_is_waited_for_when_it_goes_away() {
    let Rig { model, server, .. } = Rig::new(Wire::Chat, [Reply::text("Here.")]).await;
    let request = ModelRequest {
        system: "",
        messages: &[user("Go.")],
        tools: &[],
    };
    model.complete(&request, &|_| {}, &|| false).await.unwrap();
    drop(server);
    // It is asked after each wait, and an address that never answered gets four.
    let waits = std::sync::atomic::AtomicU32::new(0);
    let has_had_enough = || waits.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 4;
    let outcome = model.complete(&request, &|_| {}, &has_had_enough).await;
    assert_eq!(outcome, Err(ModelFailure::Outdated));
}

#[tokio::test]
async fn a_key_that_the_server_quotes_is_never_shown() {
    let quoted = format!("Bad key {KEY}.\x1b[2J");
    let replies = [
        failing(500, &quoted, &[("retry-after-ms", "1")]),
        failing(401, &quoted, &[]),
    ];
    let rig = Rig::new(Wire::Anthropic, replies).await;
    let error = rig.error().await;
    assert_eq!(
        error.message,
        "test/m refused access (HTTP 401): Bad key [key]."
    );
    let all = format!("{error:?} {:?} {:?}", rig.events(), rig.model);
    assert!(!all.contains(KEY), "{all}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Rig::new(Wire::Chat, [Reply::text("Thanks for the code.")]).await;
    let location = format!("{}/v1/chat/completions", elsewhere.server.url());
    let rig = Rig::new(Wire::Chat, [failing(307, "", &[("location", &location)])]).await;
    assert_says(rig.error().await, &["providers.test.base_url", "redirects"]);
    assert_eq!(elsewhere.requests(), 0);
}

#[tokio::test]
async fn each_servers_word_for_a_full_context_is_understood() {
    let llama_cpp = json!({"error": {"code": 400, "type": "exceed_context_size_error",
        "message": "request (3010 tokens) exceeds the available context size (1024 tokens), try increasing it"}});
    let openai = json!({"code": "context_length_exceeded", "message": "Too much."});
    for (wire, reply) in [
        (Wire::Chat, with_body(400, llama_cpp)),
        (Wire::Chat, with_body(413, "<html>Too large</html>")),
        (Wire::Chat, with_body(400, json!({"error": openai}))),
        (
            Wire::Responses,
            raw(&[json!({"type": "response.failed", "response": {"error": openai}})]),
        ),
        (
            Wire::Anthropic,
            failing(400, "prompt is too long: 9 > 8", &[]),
        ),
        (
            Wire::Anthropic,
            raw(&[
                json!({"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}),
            ]),
        ),
    ] {
        let rig = Rig::new(wire, [reply]).await;
        let outcome = rig.ask(&[user("Go.")]).await;
        assert!(
            matches!(outcome, Err(ModelFailure::TooLong(_))),
            "{outcome:?}"
        );
        assert_eq!(rig.requests(), 1);
    }
}

#[tokio::test]
async fn trouble_inside_a_200_is_never_taken_for_an_answer() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}});
    let cases = [
        (raw(&[overloaded]), "is overloaded: Busy."),
        (
            raw(&[json!({"type": "error", "code": "server_error", "message": "Oops."})]),
            "failed: Oops.",
        ),
        (
            with_body(200, json!({"error": "Out of memory."})),
            "Out of memory.",
        ),
        (
            with_body(200, "You have hit your limit."),
            "You have hit your limit.",
        ),
        (with_body(200, json!({"ok": true})), "not an answer"),
        (with_body(200, "data: {\"cho\n\n"), "not an answer"),
        (with_body(200, ""), "empty answer"),
    ];
    let all = WIRES
        .iter()
        .flat_map(|wire| cases.iter().map(move |case| (wire, case)));
    join_all(all.map(async |(wire, (reply, words))| {
        let rig = Rig::new(*wire, [reply.clone(), Reply::text("Real.")]).await;
        assert_eq!(rig.turn().await.text, "Real.");
        assert_says(&retries(&rig)[0].0, &[words]);
    }))
    .await;
}

#[tokio::test]
async fn an_answer_that_talks_about_errors_is_just_an_answer() {
    let text = r#"{"error": "insufficient_quota"} prompt is too long data: [DONE]"#;
    for wire in WIRES {
        assert_eq!(
            Rig::new(wire, [Reply::text(text)]).await.turn().await.text,
            text
        );
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_frame_before_its_reason_for_stopping_gives_no_turn() {
    for (wire, frames_to_reason) in WIRES.into_iter().zip([12, 8, 5]) {
        for abort in [false, true] {
            join_all((1..=frames_to_reason).map(async |frames| {
                let reply = Reply {
                    cut_after: Some(frames),
                    abort,
                    ..read("a")
                };
                let rig = Rig::with(wire, NO_RETRIES, [reply]).await;
                if frames < frames_to_reason {
                    assert_says(rig.error().await, &["broke off"]);
                } else {
                    assert_eq!(asked(&rig.turn().await), [("read_file", r#"{"path":"a"}"#)]);
                }
            }))
            .await;
        }
    }
}

#[tokio::test]
async fn nothing_of_a_cut_turn_is_left_in_the_next_try() {
    join_all(WIRES.map(async |wire| {
        let cut = Reply {
            cut_after: Some(if wire == Wire::Anthropic { 9 } else { 4 }),
            ..read("a")
        };
        let rig = Rig::new(wire, [cut, Reply::text("Whole.")]).await;
        let turn = rig.turn().await;
        assert_eq!(
            (&*turn.text, turn.calls.len(), rig.requests()),
            ("Whole.", 0, 2)
        );
    }))
    .await;
}

#[tokio::test]
async fn keep_alives_do_not_hide_a_stall() {
    let in_the_text = WIRES.into_iter().zip([8, 6, 2]);
    let cases = in_the_text.flat_map(|(wire, frames)| {
        [(frames, true), (frames, false), (0, true), (0, false)].map(|case| (wire, case))
    });
    join_all(cases.map(async |(wire, (frames, pings))| {
        let reply = Reply {
            stall_after: Some(frames),
            pings,
            ..Reply::text("Never finished.")
        };
        let error = Rig::with(wire, IMPATIENT, [reply]).await.error().await;
        assert_says(error, &["sent nothing for 1 s", "limits.stall_secs"]);
    }))
    .await;
}

#[tokio::test]
async fn hidden_reasoning_gets_a_longer_deadline_but_still_one() {
    join_all([Wire::Anthropic, Wire::Responses].map(async |wire| {
        let reply = Reply {
            stall_after: Some(2),
            pings: true,
            ..Reply::text("Never begun.")
        };
        let error = Rig::with(wire, IMPATIENT, [reply]).await.error().await;
        assert_says(error, &["sent nothing for 4 s"]);
    }))
    .await;
}

#[tokio::test]
async fn a_server_that_sends_no_headers_is_given_up_on_and_tried_again() {
    let server = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(60));
        Reply::text("Too late.")
    })
    .unwrap();
    let limits = "[limits]\nstall_secs = 1\nretries = 1";
    let rig = Rig {
        model: model_at(Wire::Chat, &server.url(), limits).await,
        server,
        seen: Arc::default(),
        events: Mutex::default(),
    };
    assert_says(rig.error().await, &["sent nothing", "tried 2 times"]);
}

#[tokio::test]
async fn a_slow_answer_that_keeps_coming_is_not_a_stall() {
    join_all(WIRES.map(async |wire| {
        let text = "word ".repeat(100);
        let reply = Reply {
            pause_ms: 90,
            ..Reply::text(&text)
        };
        let rig = Rig::with(wire, "[limits]\nstall_secs = 3\nretries = 0", [reply]).await;
        assert_eq!(rig.turn().await.text, text);
    }))
    .await;
}

#[tokio::test]
async fn an_endless_answer_is_cut_off_and_not_asked_for_again() {
    let reply = Reply {
        frames: Some(vec![": start\n\ndata: ".into(), "x".repeat(65 << 20)]),
        ..Reply::default()
    };
    let rig = Rig::new(Wire::Chat, [reply]).await;
    assert_says(rig.error().await, &["over 64 MB"]);
    assert_eq!(rig.requests(), 1);
}

#[tokio::test]
async fn a_server_that_is_not_there_is_named() {
    // Bound but not listening, so that the port is this test's own and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let rig = Rig {
        model: model_at(Wire::Chat, &url, NO_RETRIES).await,
        ..Rig::new(Wire::Chat, []).await
    };
    assert_says(
        rig.error().await,
        &["could not be reached", &url, "is running"],
    );
}
