//! Demonstrations in a real browser: their pictures, looks, and what every page is held to.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::browser::{DEAD, WORKING, counter, making, size_of};

const RESET: &str = "npm start >/dev/null &\nautobots-browser open localhost:3000 click 'Add one' click Reset expect 'Count: 0'";

fn resetting(change: &str, demo: &str) -> Cast {
    Cast::default()
        .part(GENERATOR, "1", 1, making(change, "npm test"))
        .part(PROBER, "1", 0, drawing(&["Reset sets a count of 1 to 0"]))
        .part(EVALUATOR, "1", 0, demonstrating(&[demo]))
}

fn picture(world: &World, name: &str) -> Vec<u8> {
    let path = world.sh(&format!("git ls-files '.agent-docs/demos/*/{name}'"));
    std::fs::read(world.repo.join(path)).unwrap()
}

fn page(world: &World) -> String {
    let report = world.run(&["team", "report", "--json"]).json();
    std::fs::read_to_string(report["path"].as_str().unwrap()).unwrap()
}

#[test]
fn a_button_is_shown_in_pictures_and_a_new_colour_is_the_users_to_approve() {
    let world = counter(1);
    world.commit(&[(
        "plan.md",
        &(world.read("plan.md") + "- [ ] Make the page green\n"),
    )]);
    let green = bash("sed -i 's/text-align: center;/& background: #7c7;/' public/index.html");
    let cast = resetting(WORKING, RESET)
        .part(
            GENERATOR,
            "2",
            1,
            vec![green, complete("npm test", &json!({}))],
        )
        .part(
            EVALUATOR,
            "2",
            0,
            demonstrating(&["npm start >/dev/null &\nautobots-browser open localhost:3000"]),
        );
    world
        .cast(cast)
        .start()
        .exits(0)
        .says("Does this look right?")
        .says("If it does, run autobots team approve 2");

    answers(&world, "after_a_look", &["shown", "for_your_eyes"]);
    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 1"]);
    assert_eq!(size_of(&picture(&world, "1/1.jpg")), (1024, 768));
    assert_eq!(size_of(&picture(&world, "1/1-phone.jpg")), (390, 720));
    assert_ne!(
        picture(&world, "2/1-before.jpg"),
        picture(&world, "2/1.jpg")
    );
    let page = page(&world);
    for words in [
        "Click “Add one”",
        "”. The page shows “Count: 0”",
        "See all 3 steps",
        "The demonstration stopped here",
        "What looks different now",
    ] {
        has(&page, words);
    }
    // The first task's example is shown on the green page that ships, and not as it was recorded.
    let green = BASE64_STANDARD.encode(picture(&world, "2/1-phone.jpg"));
    let card = page.find("id=\"asked-0\"").unwrap()..page.find("See all 3 steps").unwrap();
    assert!(page[card].contains(&green));
    assert!(page.find("<img").unwrap() < page.find("<main").unwrap());
    lacks(&world.sh("cat .git/autobots/runs/*/journal.jsonl"), "/9j/");

    world.run(&["team", "approve", "2"]).exits(0);
    answers(&world, "yes", &["shown", "approved"]);
    world.run(&["trail", "verify"]).exits(0);
    world.sh("git branch main $(git rev-list --max-parents=0 HEAD)");
    world
        .run(&["team", "land"])
        .exits(0)
        .says("To start it, run `npm install` once, and then `npm start`")
        .says("a host that keeps a server running");
}

#[test]
fn a_look_is_put_to_the_user_as_later_tasks_left_it_and_a_picture_of_a_step_is_in_the_page_once() {
    let world = counter(1);
    let reset = world.read("plan.md");
    let plan = reset.replacen("- [ ]", "- [ ] Make the page green\n- [ ]", 1);
    world.commit(&[("plan.md", &plan)]);
    let green = bash("sed -i 's/<html/& style=\"background: #7c7\"/' public/index.html");
    let mut work = making(WORKING, "npm test");
    work.insert(
        1,
        bash("echo '<p>You can start over.</p>' >>public/index.html"),
    );
    let look = "npm start >/dev/null &\nautobots-browser open localhost:3000";
    let asking = "npm start >/dev/null &\nautobots-browser script <<'END'\nawait page.goto('http://localhost:3000');\n\
        await page.getByRole('button').first().click();\nawait page.getByText('Reset').click();\n\
        await expect(page.getByText('Count: 0')).toBeVisible();\n\
        await (await user('Visitor')).request.get('http://localhost:3000');\nEND";
    let cast = Cast::default()
        .part(
            GENERATOR,
            "1",
            1,
            vec![green, complete("npm test", &json!({}))],
        )
        .part(EVALUATOR, "1", 0, demonstrating(&[look]))
        .part(GENERATOR, "2", 1, work)
        .part(
            PROBER,
            "2",
            0,
            drawing(&["Reset gives 0", "It does so again"]),
        )
        .part(EVALUATOR, "2", 0, demonstrating(&[RESET, asking]));
    world.cast(cast).start().exits(0);
    answers(&world, "after_a_look", &["for_your_eyes", "shown", "shown"]);

    let first = BASE64_STANDARD.encode(picture(&world, "1/1.jpg"));
    let html = page(&world);
    let (cover, rest) = html.split_once("<main").unwrap();
    let cover = cover
        .split("base64,")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    assert_ne!(cover, first);
    let (card, rest) = rest.split_once("id=\"asked-1\"").unwrap();
    has(card, cover);
    // Both of the second task's demonstrations open on that page.
    assert_eq!(rest.matches(cover).count(), 1);
    has(rest, "Click the button");
    lacks(rest, "blank has no viewport tag");

    world.run(&["team", "approve", "1"]).exits(0);
    answers(&world, "yes", &["approved", "shown", "shown"]);
    world.run(&["trail", "verify"]).exits(0);

    // What was approved stays in its place, and no longer stands for the app.
    world.sh("sed -i 's/#7c7/#fff/; /start over\\./d' public/index.html");
    world.commit(&[]);
    world.run(&["team", "resume"]).exits(0);
    let html = page(&world);
    let (top, rest) = html.split_once("<main").unwrap();
    lacks(top, cover);
    has(rest.split_once("id=\"asked-1\"").unwrap().0, cover);
}

#[test]
fn demonstrations_that_share_a_port_each_get_their_own_result_and_a_form_gets_one_picture() {
    let world = counter(1);
    let fields = "<label>One <input></label> <label>Two <input></label>";
    world.commit(&[(
        "public/index.html",
        &(world.read("public/index.html") + fields),
    )]);
    let typing = RESET.replace("click 'Add one'", "type One a type Two b click 'Add one'");
    let idle = "npm start >/dev/null &\nautobots-browser open localhost:3000 expect 'Count: 0'";
    let cast = Cast::default()
        .part(GENERATOR, "1", 1, making(WORKING, "npm test"))
        .part(
            PROBER,
            "1",
            0,
            drawing(&["Reset gives 0", "It starts at 0"]),
        )
        .part(EVALUATOR, "1", 0, demonstrating(&[&typing, idle]));
    world.cast(cast).start().exits(0);
    answers(&world, "on_trust", &["shown", "not_shown"]);
    has(&page(&world), "Enter “a” in “One”. Enter “b” in “Two”");
}

#[test]
fn a_dead_button_gets_no_though_its_tests_and_its_reviewer_pass_it() {
    let world = counter(1);
    world.cast(resetting(DEAD, RESET)).start().exits(3);
    answers(&world, "no", &["failed"]);
    has(&page(&world), "The demonstration stopped here");
}

#[test]
fn a_page_that_gains_an_error_a_missing_file_or_a_sideways_scroll_does_not_hold() {
    let world = counter(1);
    let mut work = making(WORKING, "npm test");
    let throwing = "sed -i 's/^  show(count);/&\\n  globalThis.window?.setTimeout(\"missing()\");/' public/counter.js";
    work.insert(1, bash(throwing));
    work.insert(
        1,
        bash("echo '<img src=/logo.png><div style=\"width: 2000px\">.</div>' >>public/index.html"),
    );
    let honest = resetting(WORKING, RESET);
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, work)
            .rule(move |seen| Some(honest.play(seen))),
    );
    world.start().exits(3);
    let trail = world.trail("1");
    for words in [
        "a missing file: /logo.png",
        "an uncaught error: missing is not defined",
        "sideways scrolling on a phone",
        "axe says: Images must have",
    ] {
        has(&trail, words);
    }
}

#[test]
fn without_a_browser_an_example_is_not_shown_and_the_work_is_not_blamed() {
    let mut world = counter(1);
    world.settings += "[verify.env]\nAUTOBOTS_BROWSER = '/opt/gone'";
    world.cast(resetting(WORKING, RESET)).start().exits(0);
    answers(&world, "on_trust", &["not_shown"]);
}
