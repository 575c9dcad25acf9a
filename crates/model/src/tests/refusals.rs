//! The scripted server refuses what the real APIs refuse. Without that, the other tests prove little.

use super::*;

type Damage = (&'static str, fn(&mut Value));

fn remove(list: &mut Value, index: usize) -> Value {
    list.as_array_mut().unwrap().remove(index)
}

/// Sends a good request with a call and its result in it, and then each damaged copy.
async fn assert_refuses(wire: Wire, path: &str, damages: &[Damage]) {
    let rig = Rig::new(wire, [read("a")]).await;
    rig.turn_replayed().await;
    let good = rig.last().body;
    let status = async |body: &Value| {
        let response = rig
            .model
            .source
            .endpoint()
            .unwrap()
            .post(path, body)
            .send()
            .await;
        response.unwrap().status().as_u16()
    };
    assert_eq!(status(&good).await, 200);
    let shared: [Damage; 3] = [
        ("unknown field: temperature", |b| {
            b["temperature"] = 0.into()
        }),
        ("model is required", |b| b["model"] = Value::Null),
        ("forced tool_choice", |b| {
            b["tool_choice"] = "required".into()
        }),
    ];
    for (reason, damage) in damages.iter().chain(&shared) {
        let mut body = good.clone();
        damage(&mut body);
        assert_eq!(status(&body).await, 400, "{reason}");
        assert_says(rig.server.refusals().last().unwrap(), &[reason]);
    }
}

#[tokio::test]
async fn a_bad_anthropic_request_is_refused() {
    let damages: [Damage; 12] = [
        ("max_tokens", |b| b["max_tokens"] = Value::Null),
        ("tool's name", |b| b["tools"][0]["name"] = "a b".into()),
        ("type \"object\"", |b| {
            b["tools"][0]["input_schema"] = json!({})
        }),
        ("leads nowhere", |b| {
            b["tools"][0]["input_schema"]["properties"]["path"] = json!({"$ref": "#/$defs/Gone"})
        }),
        ("at most 4", |b| {
            b["cache_control"] = json!({"type": "ephemeral"});
            b["tools"][0]["cache_control"] = json!({"type": "ephemeral"});
        }),
        ("invalid signature", |b| {
            b["messages"][1]["content"][0]["thinking"] = "Other.".into()
        }),
        ("invalid signature", |b| {
            b["messages"][0]["content"][0]["text"] = "Edited.".into()
        }),
        ("start with the thinking", |b| {
            drop(remove(&mut b["messages"][1]["content"], 0))
        }),
        ("must come first", |b| {
            b["messages"][2]["content"]
                .as_array_mut()
                .unwrap()
                .reverse()
        }),
        ("has no call", |b| {
            b["messages"][2]["content"][0]["tool_use_id"] = "other".into()
        }),
        ("must not be empty", |b| {
            b["messages"][2]["content"][1]["text"] = " ".into()
        }),
        ("input must be an object", |b| {
            b["messages"][1]["content"][1]["input"] = "{".into()
        }),
    ];
    assert_refuses(Wire::Anthropic, "messages", &damages).await;
}

#[tokio::test]
async fn a_bad_responses_request_is_refused() {
    let damages: [Damage; 7] = [
        ("strict is required", |b| {
            b["tools"][0]["strict"] = Value::Null
        }),
        ("could not be verified", |b| {
            b["input"][1]["encrypted_content"] = "incomplete".into()
        }),
        ("required reasoning item", |b| {
            drop(remove(&mut b["input"], 1))
        }),
        ("required following item", |b| {
            drop(remove(&mut b["input"], 2))
        }),
        ("must come first", |b| drop(remove(&mut b["input"], 3))),
        ("JSON object", |b| b["input"][2]["arguments"] = "{".into()),
        ("must be input_text", |b| {
            b["input"][0]["content"][0]["type"] = "text".into()
        }),
    ];
    assert_refuses(Wire::Responses, "responses", &damages).await;
}

#[tokio::test]
async fn a_bad_chat_request_is_refused() {
    let damages: [Damage; 5] = [
        ("tools must not be empty", |b| b["tools"] = json!([])),
        ("has no call", |b| drop(remove(&mut b["messages"], 2))),
        ("must come first", |b| drop(remove(&mut b["messages"], 3))),
        ("must not be empty", |b| {
            b["messages"][2]["tool_calls"] = Value::Null
        }),
        ("must be unique", |b| {
            let call = &b["messages"][2]["tool_calls"][0];
            b["messages"][2]["tool_calls"] = json!([call, call]);
        }),
    ];
    assert_refuses(Wire::Chat, "chat/completions", &damages).await;
}

#[tokio::test]
async fn an_anthropic_request_without_a_version_is_refused() {
    let rig = Rig::new(Wire::Chat, []).await;
    let response = rig
        .model
        .source
        .endpoint()
        .unwrap()
        .post("messages", &json!({}))
        .send()
        .await;
    assert_eq!(response.unwrap().status(), 400);
    assert_says(&rig.server.refusals()[0], &["anthropic-version"]);
}

#[tokio::test]
async fn a_script_that_panics_is_listed_among_the_refusals() {
    let server = Server::start(|_| panic!("no line for this")).unwrap();
    let model = model_at(Wire::Chat, &server.url(), "").await;
    let request = ModelRequest {
        system: "",
        messages: &[user("Go.")],
        tools: &[],
    };
    assert!(model.complete(&request, &|_| {}, &|| false).await.is_err());
    assert_says(&server.refusals()[0], &["no line for this"]);
}
