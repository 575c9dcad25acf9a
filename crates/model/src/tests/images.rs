//! Screenshots in tool results.

use super::*;

fn jpeg(filling: u8) -> Vec<u8> {
    [&[0xff, 0xd8, 0xff][..], &[filling; 90_000], &[0xff, 0xd9]].concat()
}

/// Takes a turn, and answers its first call with an image.
async fn show(rig: &Rig, history: &mut Vec<Message>, image: &[u8]) {
    let turn = rig.ask(history).await.unwrap();
    let mut answer = answer(&turn);
    if let Message::User { results, .. } = &mut answer {
        results[0].images.push(Image::of(image));
    }
    history.extend([Message::Assistant(turn), answer]);
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply {
        status,
        ..Reply::text(message)
    }
}

#[tokio::test]
async fn an_image_arrives_before_the_standing_state_and_does_not_fill_a_small_window() {
    for wire in WIRES {
        let two_calls = calling(&[(None, "read_file", "{}"), (None, "read_file", "{}")]);
        let rig = Rig::with(wire, "context_window = 4096", [two_calls]).await;
        let mut history = vec![user("Go.")];
        show(&rig, &mut history, &jpeg(1)).await;
        rig.ask(&history).await.unwrap();

        let seen = rig.last();
        assert!(seen.images == [jpeg(1)], "{wire:?}");
        assert_eq!(seen.results, ["ran {}", "ran {}"]);
        let body = seen.body.to_string();
        assert!(body.rfind("image/jpeg").unwrap() < body.rfind("<standing-state>").unwrap());
        assert_eq!(rig.events(), []);
    }
}

#[tokio::test]
async fn a_refused_image_is_left_out_for_good_and_one_that_was_taken_stays() {
    for (wire, no) in WIRES.into_iter().zip([
        refusal(400, "too much media"),
        refusal(404, "No endpoints found that support image input"),
        refusal(500, "image input is not supported"),
    ]) {
        let rig = Rig::new(wire, [read("a"), read("b"), no, read("c")]).await;
        let mut history = vec![user("Go.")];
        show(&rig, &mut history, &jpeg(1)).await;
        show(&rig, &mut history, &jpeg(2)).await;
        show(&rig, &mut history, &jpeg(3)).await;
        rig.ask(&history).await.unwrap();

        let seen = rig.last();
        assert_eq!(rig.requests(), 5);
        assert!(seen.images == [jpeg(1), jpeg(3)], "{wire:?}");
        let told = seen.results.iter().map(|r| r.contains("refused it"));
        assert_eq!(told.collect::<Vec<_>>(), [false, true, false]);
        assert_says(format!("{:?}", rig.events()), &["without the screenshot"]);
    }
}

#[tokio::test]
async fn a_refusal_that_outlasts_the_image_is_reported() {
    let rig = Rig::new(Wire::Chat, [read("a"), refusal(400, "no such tool")]).await;
    let mut history = vec![user("Go.")];
    show(&rig, &mut history, &jpeg(1)).await;
    let failure = rig.ask(&history).await.unwrap_err();
    assert_says(format!("{failure:?}"), &["Declined", "no such tool"]);
    assert_eq!(rig.requests(), 3);
}

#[tokio::test]
async fn the_scripted_server_refuses_a_damaged_image() {
    for wire in WIRES {
        let rig = Rig::new(wire, [read("a")]).await;
        let mut history = vec![user("Go.")];
        show(&rig, &mut history, &jpeg(1)[..100]).await;
        let request = ModelRequest {
            system: "",
            messages: &history,
            tools: &tools(),
        };
        rig.model
            .complete(&request, &|_| {}, &|| false)
            .await
            .unwrap();
        assert_says(&rig.server.refusals()[0], &["not a whole JPEG"]);
    }
}
