//! The many ways in which servers stream the same answer.

use super::*;

fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn finish() -> Value {
    json!({"choices": [{"index": 0, "finish_reason": "tool_calls"}]})
}

/// A chunk with one fragment of a call. What is empty is left out.
fn piece(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let function = json!({"name": some(name), "arguments": some(arguments)});
    delta(json!({"tool_calls": [{"index": index, "id": some(id), "function": function}]}))
}

#[tokio::test]
async fn call_fragments_of_every_shape_give_the_same_calls() {
    let a = r#"{"path":"a"}"#;
    let b = r#"{"path":"b"}"#;
    let zero = Some(0);
    let one = Some(1);
    let name = "read_file";
    let shapes = [
        (
            "no index",
            vec![
                piece(None, "x", name, &a[..5]),
                piece(None, "", "", &a[5..]),
                piece(None, "y", name, ""),
                piece(None, "y", "", b),
            ],
        ),
        (
            "an index only at first",
            vec![
                piece(zero, "x", name, ""),
                piece(None, "", "", a),
                piece(one, "y", name, ""),
                piece(None, "", "", b),
            ],
        ),
        (
            "a late name",
            vec![
                piece(zero, "x", "", a),
                piece(zero, "", name, ""),
                piece(one, "y", "", &b[..5]),
                piece(one, "", name, &b[5..]),
            ],
        ),
        (
            "chunks with no delta",
            vec![
                json!({"choices": []}),
                piece(zero, "x", name, a),
                json!({"choices": [{"index": 0}], "error": null}),
                json!({"prompt_filter_results": []}),
                piece(one, "y", name, b),
            ],
        ),
        (
            "interleaved",
            vec![
                piece(zero, "x", name, &a[..5]),
                piece(one, "y", name, &b[..9]),
                piece(zero, "", "", &a[5..]),
                piece(one, "", "", &b[9..]),
            ],
        ),
        (
            "all numbered 0",
            vec![piece(zero, "x", name, a), piece(zero, "y", name, b)],
        ),
        (
            "neither index nor id",
            vec![piece(None, "", name, a), piece(None, "", name, b)],
        ),
        (
            "the name in every fragment",
            vec![
                piece(zero, "x", name, &a[..5]),
                piece(zero, "x", name, &a[5..]),
                piece(zero, "x", name, ""),
                piece(one, "y", name, b),
            ],
        ),
        (
            "parsed arguments",
            vec![
                delta(
                    json!({"tool_calls": [{"function": {"name": name, "arguments": {"path": "a"}}}]}),
                ),
                piece(one, "y", name, b),
            ],
        ),
    ];
    for (shape, mut chunks) in shapes {
        chunks.push(finish());
        let turn = Rig::new(Wire::Chat, [raw(&chunks)])
            .await
            .turn_replayed()
            .await;
        assert_eq!(asked(&turn), [(name, a), (name, b)], "{shape}");
    }
}

#[tokio::test]
async fn a_compatible_servers_reasoning_and_signature_go_back_unchanged() {
    let signature = json!({"google": {"thought_signature": "abc"}});
    let chunks = [
        delta(json!({"reasoning_content": "Let me "})),
        delta(json!({"reasoning_content": "look."})),
        piece(Some(0), "x", "read_file", "{}"),
        delta(json!({"tool_calls": [{"index": 0, "extra_content": signature}]})),
        finish(),
    ];
    let rig = Rig::new(Wire::Chat, [raw(&chunks)]).await;
    assert_eq!(rig.turn_replayed().await.text, "");
    let own = &rig.last().body["messages"][2];
    assert_eq!(own["reasoning_content"], "Let me look.");
    assert_eq!(own["tool_calls"][0]["extra_content"], signature);
}

#[tokio::test]
async fn a_byte_order_mark_crlf_and_an_open_last_event_are_all_read() {
    let first = delta(json!({"content": "Hi."}));
    let reply = Reply {
        body: Some(format!("\u{feff}data:{first}\r\n\r\ndata: {}", finish())),
        ..Reply::default()
    };
    assert_eq!(Rig::new(Wire::Chat, [reply]).await.turn().await.text, "Hi.");
}

#[tokio::test]
async fn an_end_marker_with_no_reason_counts_only_after_whole_arguments() {
    let ending = |arguments| {
        let mut reply = raw(&[piece(Some(0), "x", "read_file", arguments)]);
        reply
            .frames
            .as_mut()
            .unwrap()
            .push("data: [DONE]\n\n".into());
        reply
    };
    let rig = Rig::new(Wire::Chat, [ending(r#"{"pa"#), ending("{}")]).await;
    assert_eq!(asked(&rig.turn().await), [("read_file", "{}")]);
    assert_eq!(rig.requests(), 2);
}

#[tokio::test]
async fn thinking_that_was_cut_before_its_signature_is_not_sent_back() {
    let reply = raw(&[
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
        json!({"type": "message_stop"}),
    ]);
    let turn = Rig::new(Wire::Anthropic, [reply])
        .await
        .turn_replayed()
        .await;
    assert_eq!(turn.stop, StopReason::OutOfOutput);
}

#[tokio::test]
async fn responses_items_are_found_whether_streamed_or_only_listed_at_the_end() {
    let call =
        json!({"type": "function_call", "call_id": "x", "name": "read_file", "arguments": "{}"});
    let completed = |output| json!({"type": "response.completed", "response": {"output": output}});
    let mut opening = call.clone();
    opening["arguments"] = "".into();
    for events in [
        vec![completed(json!([call]))],
        vec![
            json!({"type": "response.output_item.done", "output_index": 0, "item": call}),
            completed(json!([])),
        ],
        vec![
            json!({"type": "response.output_item.added", "output_index": 0, "item": opening}),
            json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "{}"}),
            completed(json!([])),
        ],
    ] {
        let rig = Rig::new(Wire::Responses, [raw(&events)]).await;
        assert_eq!(asked(&rig.turn_replayed().await), [("read_file", "{}")]);
    }
}
