//! What each vendor's server refuses, and how it words its troubles.

use std::time::Duration;

use super::*;
use crate::fault::{FaultKind, ModelFault};

/// Three turns with a model of this id, whose server refuses what its vendor's does. Gives the refusals.
async fn talk(wire: Wire, id: &str) -> (Vec<String>, Seen) {
    let mut rig = Rig::new(wire, [read("a.txt")]).await;
    rig.model =
        Model::new(rig.model.source.clone(), id, &Settings::default()).at(Some(Effort::High));
    let mut messages = vec![user("Go.")];
    for _ in 0..3 {
        let request = ModelRequest {
            system: "Be brief.",
            messages: &messages,
            tools: &tools(),
        };
        let turn = rig
            .model
            .complete(&request, &|_| {}, &|| false)
            .await
            .unwrap();
        let Message::User { results, .. } = answer(&turn) else {
            unreachable!()
        };
        let text = "The standing state".into();
        messages.extend([Message::Assistant(turn), Message::User { results, text }]);
    }
    (rig.server.refusals(), rig.last())
}

#[tokio::test]
async fn each_thing_that_a_vendor_refuses_is_given_up_after_one_refusal() {
    let (refusals, last) = talk(Wire::Chat, "devstral-2").await;
    assert_eq!(refusals.len(), 3, "{refusals:?}");
    assert!(last.results[1].ends_with("\n\nThe standing state"));

    let (refusals, last) = talk(Wire::Chat, "deepseek-v4").await;
    assert_eq!(refusals.len(), 1, "{refusals:?}");
    assert_eq!(last.body["reasoning_effort"], "high");

    let (refusals, last) = talk(Wire::Anthropic, "claude-haiku-4-5").await;
    assert_eq!(refusals.len(), 1, "{refusals:?}");
    assert_eq!(last.body["max_tokens"], 32_000);
}

#[tokio::test]
async fn claude_behind_a_router_is_marked_for_caching() {
    let (refusals, last) = talk(Wire::Chat, "anthropic/claude-sonnet-5.6").await;
    let messages = last.body["messages"].as_array().unwrap().iter();
    let marked = messages
        .enumerate()
        .filter(|(_, it)| it["content"][0]["cache_control"].is_object());
    assert_eq!(
        (Vec::from_iter(marked.map(|(at, _)| at)), refusals),
        (vec![0, 4, 7], vec![])
    );
}

#[tokio::test]
async fn signed_reasoning_that_came_in_pieces_goes_back_whole() {
    let piece = |detail: Value| json!({"choices": [{"delta": {"reasoning_details": [detail]}}]});
    let sealed = json!({"type": "reasoning.encrypted", "data": "c2lnbmVk", "index": 0});
    let first = raw(&[
        piece(json!({"type": "reasoning.text", "text": "Let me ", "signature": "", "index": 0})),
        piece(json!({"type": "reasoning.text", "text": "see.", "index": 0})),
        piece(json!({"type": "reasoning.text", "signature": "abc", "index": 0})),
        piece(sealed.clone()),
        json!({"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}),
    ]);
    let rig = Rig::new(Wire::Chat, [first, Reply::text("Done.")]).await;
    let turn = rig.turn().await;
    rig.ask(&[user("Go."), Message::Assistant(turn), user("On.")])
        .await
        .unwrap();
    let thought =
        json!({"type": "reasoning.text", "text": "Let me see.", "signature": "abc", "index": 0});
    assert_eq!(
        rig.last().body["messages"][2]["reasoning_details"],
        json!([thought, sealed])
    );
}

fn kind(status: u16, body: &Value) -> FaultKind {
    ModelFault::from_status(status, &Default::default(), &body.to_string()).kind
}

#[test]
fn geminis_limit_for_a_minute_is_waited_out_and_that_for_a_day_is_not() {
    let limit = |quota: &str| {
        json!([{"error": {"code": 429, "message": "You exceeded your current quota, please check your plan and billing details.",
            "details": [{"violations": [{"quotaId": quota}]}, {"retryDelay": "11s"}]}}])
    };
    assert_eq!(
        kind(429, &limit("RequestsPerMinute")),
        FaultKind::RateLimited(Some(Duration::from_secs(11)))
    );
    assert_eq!(kind(429, &limit("RequestsPerDay")), FaultKind::Quota);
}

#[test]
fn a_full_context_is_told_from_other_excesses() {
    for (message, is_full) in [
        (
            "Prompt contains 140000 tokens and 0 draft tokens, too large for model with 131072 maximum",
            true,
        ),
        (
            "The input token count (1200000) exceeds the maximum number of tokens allowed",
            true,
        ),
        (
            "Input validation error: `inputs` must have less than 4096 tokens. The input is too long",
            true,
        ),
        ("Too many tokens, please shorten what you send", true),
        (
            "Please reduce the length of the messages or completion.",
            true,
        ),
        ("Your request exceeded model token limit: 262144", true),
        ("context overflow", true),
        (
            "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens",
            false,
        ),
        ("context deadline exceeded", false),
        ("Invalid 'temperature': decimal above maximum value.", false),
    ] {
        assert_eq!(
            kind(400, &json!({"error": {"message": message}})) == FaultKind::TooLong,
            is_full,
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_rejection_in_unknown_words_is_taken_for_a_full_context_only_in_a_long_conversation() {
    let refusal = Reply {
        status: 400,
        ..Reply::text("Anfrage abgelehnt")
    };
    let rig = Rig::new(Wire::Chat, [Reply::text("Yes."), refusal]).await;
    let said = Message::Assistant(rig.turn().await);
    let talk = |last: &str| {
        [
            user("Go."),
            said.clone(),
            user("On."),
            said.clone(),
            user(last),
        ]
    };
    assert!(matches!(
        rig.ask(&talk("More.")).await,
        Err(ModelFailure::Declined(_))
    ));
    assert!(matches!(
        rig.ask(&talk(&"word ".repeat(8000))).await,
        Err(ModelFailure::TooLong(_))
    ));
}
