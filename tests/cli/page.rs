//! `autobots web`, in a real browser. What the browser does is in `page/scenes.mjs`.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::browser::{counter, making};
use crate::cast::*;
use crate::pull_request::github::GitHub;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const HOSTILE: &str = "<img src=x onerror=document.title='FORGED'></textarea><script>document.title='FORGED'</script>";

struct Page<'a> {
    world: &'a World,
    url: String,
    _server: Running,
}

impl<'a> Page<'a> {
    fn open(world: &'a World) -> Self {
        let mut server = world.spawn(&["web", "--no-open", "--json"]);
        let line = BufReader::new(server.take_stdout())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"]
            .as_str()
            .unwrap()
            .into();
        Self {
            world,
            url,
            _server: server,
        }
    }

    /// With `AUTOBOTS_PICTURES=FOLDER`, a picture of each screen is kept there.
    fn play(&self, scene: &str) {
        require("chromium");
        require("node");
        let root = env!("CARGO_MANIFEST_DIR");
        let mut node = self.world.command("node");
        node.args([
            &format!("{root}/tests/cli/page/play.mjs"),
            &format!("{root}/target/tools/playwright/"),
            &self.url,
            scene,
        ])
        .arg(which::which("chromium").unwrap())
        .args(std::env::var_os("AUTOBOTS_PICTURES"));
        Ran::from(node.output().unwrap()).exits(0);
    }

    fn curl(&self, arguments: &str) -> String {
        self.world.sh(&format!(
            "curl -s --noproxy '*' -w ' %{{http_code}}' {}",
            arguments.replace("URL", &self.url)
        ))
    }
}

impl Drop for Page<'_> {
    /// A team that the page started is no child of the test's.
    fn drop(&mut self) {
        self.world.spawn(&["team", "stop"]).wait();
    }
}

#[test]
fn the_whole_job_is_done_on_the_page() {
    let mut world = counter(4);
    world.sh("git branch -m main");
    let github = GitHub::serving(&mut world);
    crate::attachments::logo(&world);
    let task = |id: &str, title: &str, examples: &[&str]| json!({"id": id, "title": title, "description": "In public/.", "acceptance": examples});
    let mockup = include_str!("page/mockup.html");
    let first = json!({"mockup": mockup, "left_out": ["Keeping the count after the page is closed"], "assumptions": [{"text": "Reset asks no question first", "risk": "low"}],
        "tasks": [task("reset", "Start the count over", &["After two clicks, Reset shows Count: 1", "Reset plays a sound"]), task("share", "Share the count", &["Share copies a link"])]});
    let look = json!({"requests": [{"words": "Make this green", "tasks": ["green"]}], "tasks": [{"id": "green", "title": "Make the page green", "description": "In public/.", "acceptance": ["The page is light green"], "kind": "look"}]});
    let demo = "npm start & autobots-browser open localhost:3000 click 'Add one' click 'Add one' expect 'Count: 2' click Reset expect 'Count: 0'";
    let answer = "Put it on a host that runs Node, and give it the command npm start.";
    world.cast(
        Cast::default()
            .rule(move |seen| {
                seen.system
                    .contains("You answer one question")
                    .then(|| Reply::text(answer))
            })
            .part(
                PLANNER,
                "plan-v1",
                0,
                vec![
                    interview(&["Which currency do you count in?"]),
                    plan(&[], &first),
                ],
            )
            .part(PLANNER, "plan-v2", 0, vec![plan(&[], &look)])
            .part(
                GENERATOR,
                "reset",
                0,
                making(
                    include_str!("../../examples/counter/changes/working-button.patch"),
                    "npm test",
                ),
            )
            .part(EVALUATOR, "reset", 0, demonstrating(&[demo]))
            .part(GENERATOR, "green", 0, crate::errands::green(&json!({})))
            .part(
                EVALUATOR,
                "green",
                0,
                demonstrating(&["npm start & autobots-browser open localhost:3000"]),
            ),
    );
    Page::open(&world).play("wholeJob");

    let planner = world.asked(PLANNER, "plan-v1", 0).pop().unwrap();
    assert_eq!(planner.images, [crate::attachments::png()]);
    has(&planner.texts.concat(), "Dollars");
    let task = &world.asked(GENERATOR, "reset", 0)[0].texts[0];
    has(task, "After two clicks, Reset shows Count: 0");
    has(task, mockup.trim());
    lacks(task, "plays a sound");
    let replanner = &world.asked(PLANNER, "plan-v2", 0)[0];
    assert_eq!(replanner.images.len(), 2);
    has(
        &replanner.texts[0],
        "Make this green\n\nThis is about the attached picture page-",
    );
    assert_eq!(world.accepted("main"), ["reset", "green"]);
    assert_eq!(github.state().pulls.len(), 1);
}

#[test]
fn an_empty_folder_says_what_is_missing_and_loses_no_words() {
    let mut world = World::empty();
    world.sh(
        "rm -rf .git && head -c 2000 /bin/sh > ~/odd.png && head -c 4000000 /dev/zero > ~/big.png",
    );
    world.env.push(("TEST_KEY".into(), String::new()));
    Page::open(&world).play("nothingYet");
}

#[test]
fn a_blocked_task_is_answered_in_one_of_two_tabs_and_a_stopped_run_carries_on() {
    let world = World::with_plan(&format!("# {HOSTILE}\n\n- [ ] {HOSTILE}\n"));
    let stuck = Reply::call(
        "report_blocked",
        json!({"reason": HOSTILE, "question": "Which currency?"}),
    );
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![tell(HOSTILE), stuck]))
        .start()
        .exits(3);
    let home = world.home.clone();
    world.cast(Cast::default().rule(move |_| {
        until("the page to stop the team", || {
            home.join("stopped").exists()
        });
        None
    }));
    Page::open(&world).play("twoTabs");
    has(
        &world.asked(GENERATOR, "1", 0).pop().unwrap().texts[0],
        "Euros, please",
    );
    assert_eq!(world.tasks(), ["skipped after 1", "accepted after 1"]);
}

#[test]
fn two_hundred_tasks_and_a_past_run_are_shown() {
    let world = World::with_plan(ONE_TASK);
    world.start().exits(0);
    let tasks = (1..=200).map(|number| format!("- [ ] Write page {number} of the manual\n"));
    world.commit(&[(
        "plan.md",
        &format!("# Manual\n\n{}", String::from_iter(tasks)),
    )]);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]))
        .start()
        .exits(3);
    Page::open(&world).play("manyTasks");
}

#[test]
fn only_the_page_itself_is_served_and_no_stranger_learns_its_token() {
    let world = World::with_plan("");
    let mockup = "<script>fetch('/mockup/ran')</script><img src=\"http://localhost:1/seen\"><meta http-equiv=refresh content=\"0;url=http://localhost:1/\"><p>Drawn</p>";
    let page = Page::open(&world);
    let token = page.url.rsplit('/').nth(1).unwrap();
    let search = bash(&format!(
        "grep -rs '{}[{}]' /proc/*/cmdline /proc/*/environ '{}' /tmp | wc -l",
        &token[..31],
        &token[31..],
        world.home.display()
    ));
    world
        .cast(Cast::default().part(
            PLANNER,
            "plan-v1",
            0,
            vec![search, plan(&["1"], &json!({"mockup": mockup}))],
        ))
        .wish(&[])
        .exits(3);
    assert!(world.results(PLANNER, "plan-v1")[0].starts_with("0\n"));

    let origin = page.url.split(&format!("/{token}")).next().unwrap();
    let deny = "-F act=deny -F id=plan-v1 URLact";
    for refused in [
        format!("{origin}/"),
        format!("{origin}/{}/", "0".repeat(32)),
        "-H 'Host: evil.example' URL".into(),
        "-H 'Origin: http://127.0.0.1:3000' URL".into(),
        deny.into(),
        format!("-H 'Origin: http://127.0.0.1:3000' {deny}"),
        format!("-H 'Origin: null' {deny}"),
    ] {
        assert_eq!(
            page.curl(&refused),
            "Open this page with `autobots web`. 403",
            "{refused}"
        );
    }
    has(&page.curl("'URLact?act=deny&id=plan-v1'"), "405");
    has(&page.curl("--path-as-is URLruns/../pictures/x"), "404");
    let own = format!("-H 'Origin: {origin}' URLact");
    has(
        &page.curl(&format!("{own} -F act=approve -F id=plan-v1 -F stamp=old")),
        "The plan has changed since you read it",
    );
    world.sh("head -c 30000000 /dev/zero > ~/huge");
    has(
        &page.curl(&format!(
            "{own} -F act=start -F words=a -F files=@\"$HOME/huge\""
        )),
        "over 3.5 MB",
    );
    lacks(&page.curl("-i URL").to_lowercase(), "set-cookie");
    page.play("strangers");
    assert_eq!(world.status()["planning"][0]["status"], "blocked");
    assert_eq!(
        world.run(&["web", "--no-open", "--json"]).exits(0).json()["url"],
        page.url
    );
    assert_eq!(world.sh("stat -c %a ~/.local/share/autobots/web"), "700");
}

#[test]
fn a_desktop_notice_leads_to_the_page_and_no_other_line_holds_its_token() {
    let mut world = World::with_plan(ONE_TASK);
    let desktop = crate::desktop::Desktop::start(&mut world);
    let page = Page::open(&world);
    let ran = world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]))
        .start()
        .exits(3);
    until("a notice with the address", || {
        desktop
            .popups()
            .iter()
            .any(|it| it.body.ends_with(&page.url))
    });
    lacks(&ran.out, &page.url);
    assert_eq!(world.sh(&format!("grep -rlF {} . || true", page.url)), "");
}

#[test]
fn a_start_at_a_terminal_gives_an_address_that_outlives_the_run() {
    require("script");
    let world = World::with_plan(ONE_TASK);
    world.run(&["team", "runs"]).exits(0);
    let said = world.sh(&format!(
        "script -qec \"'{}' --config \\\"$HOME/test.toml\\\" team start --plan plan.md\" /dev/null",
        world.binary
    ));
    let url = regex::Regex::new(r"in your browser: ((http://[^/]+)/\w+/)")
        .unwrap()
        .captures(&said)
        .unwrap();
    has(
        &world.sh(&format!("curl -s --noproxy '*' {}", &url[1])),
        "Can I ship this?",
    );
    world.sh(&format!(
        "curl -sf --noproxy '*' -H 'Origin: {}' -F act=quit {}act",
        &url[2], &url[1]
    ));
    until("the page to close", || {
        world.sh(&format!("curl -s --noproxy '*' {} || echo gone", &url[1])) == "gone"
    });
}
