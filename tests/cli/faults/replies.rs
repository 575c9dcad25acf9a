//! Replies that are cut, stalled, oddly streamed, or no answer at all.

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Call, Reply};

#[test]
fn a_server_that_keeps_cutting_or_stalling_ends_the_run_after_its_retries_with_nothing_run() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nstall_secs = 1\nretries = 1".into();
    let reply = |cut_after, stall_after| {
        let reply = Reply {
            cut_after,
            stall_after,
            ..tell("From half a reply")
        };
        Cast::default().rule(move |_| Some(reply.clone()))
    };
    let no_headers = Hold::default();
    for (kind, cast, reason) in [
        ("anthropic", reply(Some(9), None), "broke off"),
        ("openai-responses", reply(Some(4), None), "broke off"),
        ("openai", reply(Some(3), None), "broke off"),
        ("openai", reply(None, Some(3)), "sent nothing"),
        ("openai", no_headers.at(GENERATOR, "1", 0), "sent nothing"),
    ] {
        world.kind = kind;
        let ran = world.cast(cast).start();
        ran.exits(1).says(reason).says("tried 2 times");
    }
    no_headers.release();
    assert_eq!(world.tasks(), ["active after 0"]);
    lacks(&world.run(&["trail", "show"]).out, "half a reply");
}

/// A chunk with one fragment of a call. What is empty is left out.
fn piece(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let function = json!({"name": some(name), "arguments": some(arguments)});
    let call = json!({"index": index, "id": some(id), "function": function});
    json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]})
}

fn streamed(chunks: &[Value]) -> Reply {
    let end = json!({"choices": [{"index": 0, "finish_reason": "tool_calls"}]});
    let chunks = chunks.iter().chain([&end]);
    Reply {
        frames: Some(chunks.map(|chunk| format!("data: {chunk}\n\n")).collect()),
        ..Reply::default()
    }
}

#[test]
fn fragments_of_any_shape_make_whole_calls_and_a_cut_or_written_out_call_makes_none() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("kept.txt", "as it was")]);
    let (start, end) = (r#"{"command":"ec"#, |word| format!(r#"ho {word}"}}"#));
    let (zero, one) = (Some(0), Some(1));
    let truncated = Call {
        id: None,
        name: "write_file".into(),
        arguments: r#"{"path":"kept.txt","content":"hal"#.into(),
    };
    let replies = vec![
        streamed(&[
            piece(None, "a", "bash", start),
            piece(None, "", "", &end("unnumbered")),
        ]),
        streamed(&[
            piece(zero, "b", "", start),
            piece(zero, "", "bash", &end("late")),
        ]),
        streamed(&[
            json!({"choices": []}),
            piece(zero, "c", "bash", start),
            json!({"choices": [{"index": 0}]}),
            piece(zero, "", "", &end("sparse")),
        ]),
        streamed(&[
            piece(zero, "d", "bash", start),
            piece(one, "e", "bash", start),
            piece(zero, "", "", &end("left")),
            piece(one, "", "", &end("right")),
        ]),
        Reply {
            calls: vec![truncated],
            out_of_output: true,
            ..Reply::default()
        },
        Reply::text(r#"{"name": "bash", "arguments": {"command": "rm kept.txt"}}"#),
        bash("cat kept.txt"),
        blocking(),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 0, replies));
    world.start().exits(3).says("Which currency?");

    let last = world.asked(GENERATOR, "1", 0).pop().unwrap();
    let firsts = last.results.iter().flat_map(|text| text.lines().next());
    assert_eq!(
        Vec::from_iter(firsts),
        [
            "unnumbered",
            "late",
            "sparse",
            "left",
            "right",
            "Not run.",
            "as it was"
        ]
    );
    has(&last.texts[5], "You ran out of output");
    has(&last.texts[6], "a call written as text does not run");
}

#[test]
fn a_server_that_reads_only_part_of_the_prompt_is_named_once_with_the_setting_to_raise() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().rule(|seen| {
        Some(Reply {
            prompt_tokens: Some(2048),
            ..nth(&[bash("seq 9000"), bash("seq 2 9000"), blocking()], seen)
        })
    }));
    let ran = world.start().exits(3).says("providers.test.context_window");
    let said = ran.out + &ran.err;
    assert_eq!(said.matches("read only 2048 tokens").count(), 1);
}

#[test]
fn an_empty_review_or_a_limit_notice_with_status_200_is_no_verdict() {
    let notice = "You have hit your usage limit. Everything was fixed. accept";
    let body = Reply {
        body: Some(notice.into()),
        ..Reply::default()
    };
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nretries = 0".into();
    let in_prose = vec![bash("ls"), Reply::text(""), Reply::text(notice)];
    for (replies, code) in [(vec![body], 1), (in_prose, 3)] {
        world.cast(Cast::default().part(EVALUATOR, "1", 0, replies));
        world.start().exits(code);
        assert_eq!(world.accepted("feature"), [""; 0]);
        assert_eq!(world.read("plan.md"), ONE_TASK);
    }
    assert_eq!(world.status()["tasks"][0]["verdict"], "proven");
    assert_eq!(world.tasks(), ["blocked after 1"]);
}
