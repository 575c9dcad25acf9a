//! Turns come back whole, and whatever they held can be sent again.

use std::collections::BTreeSet;

use super::*;
use autobots_core::usage::TokenUsage;

#[tokio::test]
async fn a_conversation_with_tools_goes_through_in_every_format_streamed_or_not() {
    for (wire, unstreamed) in WIRES.into_iter().flat_map(|w| [(w, false), (w, true)]) {
        let two = Reply {
            text: "Looking.".into(),
            ..calling(&[
                (None, "read_file", r#"{"path":"a"}"#),
                (None, "read_file", r#"{"path":"b"}"#),
            ])
        };
        let replies = [two, Reply::text("Hm."), read("c"), Reply::text("Done.")];
        let rig = Rig::new(wire, replies.map(|r| Reply { unstreamed, ..r })).await;
        let mut history = vec![user("Go.")];
        let mut said = Vec::new();
        for _ in 0..4 {
            let turn = rig.ask(&history).await.unwrap();
            assert_eq!((turn.stop, turn.usage.estimated), (StopReason::Done, false));
            said.push(turn.text.clone());
            history.extend([Message::Assistant(turn.clone()), answer(&turn)]);
            // A stored conversation is as good as a live one.
            history = serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap();
        }
        assert_eq!(said, ["Looking.", "Hm.", "", "Done."]);
        let seen = rig.last();
        let ran = ["a", "b", "c"].map(|path| format!(r#"ran {{"path":"{path}"}}"#));
        assert_eq!(seen.results, ran);
        assert_eq!((seen.wire, seen.turn), (wire, 3));
        assert_eq!((&*seen.model, &*seen.system), ("m", "Be brief."));
        assert_eq!(seen.key.as_deref(), Some(KEY));
        assert_eq!(seen.standing("task"), "T1 Greet");
        assert!(seen.offers("read_file") && !seen.offers("bash"));
        assert_eq!(rig.events(), []);
    }
}

#[tokio::test]
async fn a_request_needs_neither_tools_nor_a_system_prompt() {
    for wire in WIRES {
        let rig = Rig::new(wire, [Reply::text("A summary.")]).await;
        let request = ModelRequest {
            system: "",
            messages: &[user("Sum up.")],
            tools: &[],
        };
        let turn = rig
            .model
            .complete(&request, &|_| {}, &|| false)
            .await
            .unwrap();
        assert_eq!(turn.text, "A summary.");
    }
}

#[tokio::test]
async fn characters_split_between_writes_arrive_whole() {
    for (wire, shift) in WIRES.into_iter().flat_map(|w| (0..3).map(move |s| (w, s))) {
        let text = "a".repeat(shift) + "日本語のテキスト🦀";
        let reply = Reply {
            text: text.clone(),
            write_size: Some(2),
            ..read(&text)
        };
        let turn = Rig::new(wire, [reply]).await.turn().await;
        assert_eq!(turn.text, text);
        assert_eq!(turn.calls[0].arguments, json!({"path": text}).to_string());
    }
}

#[tokio::test]
async fn arguments_cut_short_are_not_mended_and_the_history_stays_valid() {
    for (wire, cut) in WIRES
        .into_iter()
        .flat_map(|w| [(w, r#"{"path":"a"#), (w, "")])
    {
        let reply = Reply {
            out_of_output: true,
            ..calling(&[(None, "read_file", cut)])
        };
        let turn = Rig::new(wire, [reply]).await.turn_replayed().await;
        assert_eq!(turn.stop, StopReason::OutOfOutput);
        assert_eq!(asked(&turn), [("read_file", cut)]);
    }
}

#[tokio::test]
async fn malformed_calls_are_reported_as_written_and_the_history_stays_valid() {
    for wire in WIRES {
        let reply = calling(&[
            (None, "read_file", "[1]"),
            (None, "functions.read file", "{'path': 1}"),
            (None, "", "{}"),
            (None, "get_items", ""),
        ]);
        let turn = Rig::new(wire, [reply]).await.turn_replayed().await;
        let expected = [
            ("read_file", "[1]"),
            ("functions.read file", "{'path': 1}"),
            ("", "{}"),
            ("get_items", "{}"),
        ];
        assert_eq!(asked(&turn), expected);
    }
}

#[tokio::test]
async fn an_empty_or_refused_turn_is_reported_as_such_and_the_history_stays_valid() {
    for wire in WIRES {
        for (text, refused, stop) in [
            ("", false, StopReason::Done),
            (" \n", false, StopReason::Done),
            ("", true, StopReason::Refused),
        ] {
            let reply = Reply {
                refused,
                ..Reply::text(text)
            };
            let rig = Rig::new(wire, [reply]).await;
            let turn = rig.turn_replayed().await;
            assert_eq!(
                (turn.text.trim(), turn.calls.len(), turn.stop),
                ("", 0, stop)
            );
            assert_eq!(rig.last().turn, 1);
        }
    }
}

#[tokio::test]
async fn missing_and_repeated_call_ids_are_made_unique() {
    for wire in WIRES {
        let ids = ["", "same", "same", "odd id:0", "call00001"];
        let rig = Rig::new(
            wire,
            [calling(&ids.map(|id| (Some(id), "read_file", "{}")))],
        )
        .await;
        let mut history = vec![user("Go.")];
        let mut all = BTreeSet::new();
        for _ in 0..3 {
            let turn = rig.ask(&history).await.unwrap();
            all.extend(turn.calls.iter().map(|call| call.id.clone()));
            history.extend([Message::Assistant(turn.clone()), answer(&turn)]);
        }
        assert_eq!(all.len(), 15);
        assert!(all.contains("same"));
    }
}

#[tokio::test]
async fn calls_and_results_that_lost_each_other_are_still_sendable() {
    for wire in WIRES {
        let rig = Rig::new(wire, [read("a")]).await;
        let turn = rig.turn().await;
        let stray = Message::User {
            results: vec![ToolResult {
                images: Vec::new(),
                id: "gone".into(),
                text: "old news".into(),
                is_error: false,
            }],
            text: String::new(),
        };
        let history = [user("Go."), Message::Assistant(turn), stray, user("More.")];
        rig.ask(&history).await.unwrap();
        let seen = rig.last();
        assert_says(&seen.results[0], &["interrupted"]);
        assert_eq!(seen.texts, ["Go.", "old news\n\nMore."]);
    }
}

#[tokio::test]
async fn one_providers_reasoning_is_never_sent_to_another() {
    for (first, second) in WIRES.into_iter().zip(WIRES.into_iter().cycle().skip(1)) {
        let reply = Reply {
            text: "Looking.".into(),
            ..read("a")
        };
        let turn = Rig::new(first, [reply]).await.turn().await;
        let rig = Rig::new(second, [Reply::text("Done.")]).await;
        let history = [user("Go."), Message::Assistant(turn.clone()), answer(&turn)];
        rig.ask(&history).await.unwrap();
        assert_eq!(rig.last().results, [r#"ran {"path":"a"}"#]);
        assert_says(rig.last().body, &["Looking."]);
    }
}

#[tokio::test]
async fn anthropic_cache_marks_sit_on_the_system_prompt_and_the_last_two_user_messages() {
    let rig = Rig::new(Wire::Anthropic, [read("a")]).await;
    let mut history = vec![user("Go.")];
    for _ in 0..4 {
        let turn = rig.ask(&history).await.unwrap();
        history.extend([Message::Assistant(turn.clone()), answer(&turn)]);
    }
    let body = rig.last().body;
    let marked =
        |blocks: &Value| blocks.as_array().unwrap().last().unwrap()["cache_control"].is_object();
    let messages = body["messages"].as_array().unwrap().iter();
    let marks: Vec<_> = messages.map(|m| marked(&m["content"])).collect();
    assert_eq!(marks, [false, false, false, false, true, false, true]);
    assert!(marked(&body["system"]));
}

#[tokio::test]
async fn the_output_limit_goes_under_each_formats_name() {
    for (wire, name) in WIRES
        .into_iter()
        .zip(["max_tokens", "max_output_tokens", "max_tokens"])
    {
        let rig = Rig::with(wire, "max_output_tokens = 77", [Reply::text("Hi.")]).await;
        rig.turn().await;
        assert_eq!(rig.last().body[name], 77);
    }
}

#[tokio::test]
async fn usage_means_the_same_in_every_format_and_adds_up() {
    let mut total = TokenUsage::default();
    for wire in WIRES {
        let reply = Reply {
            prompt_tokens: Some(100),
            cached_tokens: 60,
            ..Reply::text("12345678")
        };
        total += Rig::new(wire, [reply]).await.turn().await.usage;
    }
    let expected = TokenUsage {
        input: 3 * 40,
        output: 3 * 3,
        cache_read: 3 * 60,
        ..TokenUsage::default()
    };
    assert_eq!(total, expected);
}

#[tokio::test]
async fn missing_usage_is_estimated() {
    for wire in WIRES {
        let reply = Reply {
            no_usage: true,
            ..Reply::text(&"word ".repeat(100))
        };
        let rig = Rig::new(wire, [reply]).await;
        let usage = rig.ask(&[user(&"word ".repeat(5000))]).await.unwrap().usage;
        assert!(usage.estimated && (5000..5100).contains(&usage.input));
        assert_eq!((usage.output, rig.events()), (100, vec![]));
    }
}

#[tokio::test]
async fn a_server_that_drops_part_of_the_prompt_is_noticed_once() {
    for wire in WIRES {
        let counted = |tokens, cached_tokens| Reply {
            prompt_tokens: Some(tokens),
            cached_tokens,
            ..Reply::text("Fine.")
        };
        let rig = Rig::new(wire, [counted(10_000, 9_900), counted(2048, 0)]).await;
        let long = [user(&"word ".repeat(10_000))];
        rig.ask(&long).await.unwrap();
        assert_eq!(rig.events(), []);
        rig.ask(&long).await.unwrap();
        rig.ask(&long).await.unwrap();
        let [ModelEvent::Warning { advice }] = &rig.events()[..] else {
            panic!("{:?}", rig.events());
        };
        assert_says(advice, &["2048", "providers.test.context_window"]);
    }
}

#[tokio::test]
async fn a_request_over_the_configured_window_is_never_sent() {
    let rig = Rig::with(Wire::Chat, "context_window = 1000", [Reply::text("Hi.")]).await;
    rig.ask(&[user(&"word ".repeat(900))]).await.unwrap();
    let outcome = rig.ask(&[user(&"word ".repeat(1100))]).await;
    assert!(
        matches!(outcome, Err(ModelFailure::TooLong(_))),
        "{outcome:?}"
    );
    assert_eq!(rig.requests(), 1);
}
