//! Using the running product, with a real Chromium.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

const COUNTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/counter");
pub const DEAD: &str = include_str!("../../examples/counter/changes/dead-button.patch");
pub const WORKING: &str = include_str!("../../examples/counter/changes/working-button.patch");

pub fn counter(rounds: u32) -> World {
    require("node");
    let mut world = World::empty();
    world.sh(&format!("cp -R '{COUNTER}/.' . && rm -r changes"));
    world.commit(&[]);
    world.settings = format!("[limits]\nrounds = {rounds}\n");
    world
}

pub fn making(change: &str, check: &str) -> Vec<Reply> {
    let apply = bash(&format!("git apply <<'END'\n{change}END"));
    vec![apply, complete(check, &json!({}))]
}

fn browser(arguments: Value) -> Reply {
    Reply::call("browser", arguments)
}

/// An Evaluator that adds one and resets, and goes by what the page then shows.
fn trying_reset(change: &str) -> Cast {
    let steps = [
        bash("npm start &"),
        browser(json!({"action": "open", "url": "http://localhost:3000"})),
        browser(json!({"action": "click", "target": "#add"})),
        browser(json!({"action": "click", "target": "Reset"})),
        browser(json!({"action": "screenshot", "caption": "After Reset"})),
    ];
    let judge = |seen: &Seen| match &seen.results[2..4] {
        [added, reset] if added.contains("Count: 1") && reset.contains("Count: 0") => {
            verdict("accept", &[])
        }
        shown => verdict("revise", &[("blocker", &shown[1])]),
    };
    Cast::default()
        .part(GENERATOR, "1", 1, making(change, "npm test"))
        .rule(move |seen| {
            let step = || steps.get(seen.turn).cloned().unwrap_or_else(|| judge(seen));
            seen.offers(EVALUATOR).then(step)
        })
}

/// The width and height in a JPEG's frame header.
pub fn size_of(jpeg: &[u8]) -> (u16, u16) {
    let number = |at: usize| u16::from_be_bytes([jpeg[at], jpeg[at + 1]]);
    let mut at = 2;
    while jpeg[at + 1] != 0xc0 {
        at += 2 + usize::from(number(at + 2));
    }
    (number(at + 7), number(at + 5))
}

#[test]
fn a_dead_button_is_not_accepted_though_its_unit_tests_pass() {
    for kind in ["openai", "anthropic", "openai-responses"] {
        let mut world = counter(1);
        world.kind = kind;
        world.cast(trying_reset(DEAD)).start().exits(3);

        assert_eq!(world.tasks(), ["blocked after 1"]);
        assert_ne!(world.status()["tasks"][0]["verdict"], "failed");
        let last = world.asked(EVALUATOR, "1", 0).pop().unwrap();
        assert_eq!(
            last.results[3],
            "Clicked the button \"Reset\" (#start-over). The page's text and controls did not change.\n\
             http://localhost:3000/ \"Counter\" shows:\nCount: 1\nAdd one Reset"
        );
        assert_eq!(last.images.len(), 1, "{kind}");
        assert_eq!(size_of(&last.images[0]), (1024, 768));
        assert!(last.images[0].len() < 100_000);
        has(&world.trail("1"), "browser click Reset");
        has(&world.trail("1"), "![");
        let picture = world
            .repo
            .join(world.sh("git ls-files '.agent-docs/*.jpg'"));
        assert_eq!(std::fs::read(picture).unwrap(), last.images[0]);
    }
}

#[test]
fn a_working_button_is_accepted_even_by_a_model_that_takes_no_images() {
    let world = counter(1);
    let sighted = trying_reset(WORKING);
    world.cast(Cast::default().rule(move |seen| {
        Some(if seen.images.is_empty() {
            sighted.play(seen)
        } else {
            Reply {
                status: 500,
                ..Reply::text("image input is not supported")
            }
        })
    }));
    world.start().exits(0).says("without the screenshot");

    assert_eq!(world.tasks(), ["accepted after 1"]);
    let results = world.results(EVALUATOR, "1");
    has(&results[3], "Count: 0");
    has(&results[4], "You cannot see this image");
}

#[test]
fn steps_in_a_browser_are_a_check_that_only_the_working_button_passes() {
    let check = "npm start & autobots-browser open localhost:3000 \
                 click 'Add one' expect 'Count: 1' click Reset expect 'Count: 0'";
    let dead = counter(1);
    dead.cast(Cast::default().part(GENERATOR, "1", 1, making(DEAD, check)));
    dead.start().exits(3);
    assert_eq!(dead.status()["tasks"][0]["verdict"], "failed");
    has(&dead.trail("1"), "DID NOT HOLD: expect 'Count: 0'");

    let working = counter(1);
    working.cast(Cast::default().part(GENERATOR, "1", 1, making(WORKING, check)));
    working.start().exits(0);
    assert_eq!(working.tasks(), ["accepted after 1"]);
}

#[test]
fn a_browser_probe_that_fails_before_the_change_and_holds_after_is_evidence() {
    let probe = "npm start & autobots-browser open localhost:3000 click 'Add one' click Reset expect 'Count: 0'";
    let idle = "npm start & autobots-browser open localhost:3000 expect 'Count: 0'";
    for (probe, code, proof) in [(idle, 3, "unproven"), (probe, 0, "proven")] {
        let world = counter(1);
        let untested = bash(&format!(
            "git apply --exclude='test/*' <<'END'\n{WORKING}END"
        ));
        let cast = Cast::default().part(
            GENERATOR,
            "1",
            1,
            vec![untested, complete("node --test", &json!({}))],
        );
        world.cast(cast.part(PROBER, "1", 0, probing(&[("Reset starts over", probe)])));
        world.start().exits(code);
        assert_eq!(world.status()["tasks"][0]["verdict"], proof);
    }
}

const FORM: &str = r#"<!doctype html><meta charset=utf-8><title>Form</title>
<form onsubmit="event.preventDefault(); setTimeout(() => out.textContent = `Hello ${who.value}, size ${size.value}`, 600)">
<label>Name <input id=who value=old></label>
<select id=size><option>Small<option>Large</select></form>
<p id=out></p><p hidden>Secret</p>
<button onclick="out.textContent = confirm('Sure?') && event.isTrusted && 'Really deleted'">Delete</button>
<button onclick="console.log('half', '😀'[0], {n: 1}); fetch('http://localhost:4599/api').catch(() => {}); missing()">Break</button>
<button disabled onclick="out.textContent = 'Clicked'">Off</button>
<span style="position: relative"><button onclick="out.textContent = 'Clicked'">Under</button><b id=veil style="position: absolute; inset: -9px"></b></span>
<button onclick="for (;;);">Spin</button>
<ul><li><b>Tea</b> <button onclick="this.textContent = 'Taken'">Take</button><li><b>Jam</b> <button onclick="this.textContent = 'Taken'">Take</button></ul>
<label>Logo <input type=file hidden onchange="out.textContent = 'Got ' + files[0].name"></label>
<button onclick="out.textContent = `${innerWidth} wide in ${new Date().getFullYear()}, visit ${localStorage.n = 1 + +(localStorage.n ?? 0)}`">Tell</button>
<p>Stock: -5 left. Count: 10, then 1.5. 1,500 sold. Unsaved. 合計は三円です</p>
<a href=other.html target=_blank style="display: block; margin-top: 3000px">Help</a>"#;

#[test]
fn a_page_that_is_opened_again_shows_its_edited_files() {
    let world = World::with_plan(ONE_TASK);
    let open = || browser(json!({"action": "open", "url": "http://localhost:8124/page.html"}));
    // A browser keeps an old file for long, where the server says nothing.
    let edit = |word: &str| {
        bash(&format!(
            "echo '<p>Page {word}</p><script src=a.js></script>' >page.html
             echo 'document.write(\"Script {word}\")' >a.js
             touch -t 202001010000 page.html a.js"
        ))
    };
    let steps = vec![
        bash("python3 -m http.server 8124 2>/dev/null &"),
        edit("one"),
        open(),
        edit("two"),
        open(),
        verdict("accept", &[]),
    ];
    world.cast(Cast::default().part(EVALUATOR, "1", 1, steps));
    world.start().exits(0);

    let results = world.results(EVALUATOR, "1");
    has(&results[2], "Script one");
    has(&results[4], "Page two");
    has(&results[4], "Script two");
}

#[test]
fn the_page_lasts_between_calls_and_a_stuck_one_does_not_end_the_assignment() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[sandbox]\nbackend = 'landlock'".into();
    world.commit(&[("form.html", FORM)]);
    let open = || browser(json!({"action": "open", "url": "form.html"}));
    let read = || browser(json!({"action": "read"}));
    let steps = vec![
        read(),
        verdict("accept", &[]),
        open(),
        browser(json!({"action": "type", "target": "Name", "text": "Zoë"})),
        read(),
        browser(json!({"action": "click"})),
        browser(json!({"action": "click", "target": "Spin"})),
        open(),
        read(),
        verdict("accept", &[]),
    ];
    world.cast(Cast::default().part(EVALUATOR, "1", 1, steps));
    world.start().exits(0);

    let results = world.results(EVALUATOR, "1");
    has(&results[0], "No page is open");
    has(&results[1], "You have not run anything");
    has(&results[4], "input \"Name\" (#who) = \"Zoë\"");
    has(
        &results[4],
        "button \"Off\" (body > button:nth-of-type(3)) disabled",
    );
    has(&results[5], "`target` is empty");
    has(&results[6], "The page did not answer");
    has(&results[8], "(#who) = \"old\"");
}

/// Runs the command on the form, in namespaces of its own, and sees that it leaves nothing in them.
fn steps(variables: &[&str], steps: &[&str]) -> Ran {
    require("bwrap");
    let dir = tempfile::tempdir().unwrap();
    put(&dir.path().join("form.html"), FORM);
    put(
        &dir.path().join("other.html"),
        "<script>alert('Hi')</script>All about it",
    );
    let script = r#"env "$@"; code=$?; echo left: /proc/[0-9]* *; exit $code"#;
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid"])
        .args(["--as-pid-1", "--proc", "/proc", "sh", "-c", script, "sh"])
        .args(variables)
        .args([env!("CARGO_BIN_EXE_autobots"), "__browser"])
        .args(steps)
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap())
        .env(
            "AUTOBOTS_PLAYWRIGHT",
            concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/playwright"),
        )
        .envs([("HOME", dir.path()), ("TMPDIR", dir.path())])
        .current_dir(&dir);
    Ran::from(command.output().unwrap()).says("left: /proc/1 form.html other.html\n")
}

fn on_form(line: &str) -> Ran {
    let words = shlex::split(&format!("open form.html {line}")).unwrap();
    steps(&[], &words.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn every_feature_that_playwright_turns_off_stays_off() {
    let dir = tempfile::tempdir().unwrap();
    let [program, told] = ["chrome", "told"].map(|name| dir.path().join(name));
    let script = format!("#!/bin/sh\nprintf '%s\\n' \"$@\" >{}\n", told.display());
    put(&program, &script);
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    let choice = format!("AUTOBOTS_BROWSER={}", program.display());
    steps(&[&choice], &["open", "form.html"]).exits(127);

    let told = std::fs::read_to_string(told).unwrap();
    let lists = told
        .lines()
        .filter_map(|it| it.strip_prefix("--disable-features="));
    let lists = Vec::from_iter(lists.map(|list| BTreeSet::from_iter(list.split(','))));
    let [playwrights, ours] = &lists[..] else {
        panic!("{told}")
    };
    assert_eq!(playwrights.difference(ours).next(), None);
}

#[test]
fn a_kind_of_page_is_audited_once_for_all_of_a_tasks_demonstrations() {
    let dir = tempfile::tempdir().unwrap();
    let page = dir.path().join("page.html");
    let adding = "document.body.append(document.createElement('input'))";
    put(
        &page,
        &format!("<button onclick=\"{adding}\">More</button>"),
    );
    let recorded = |audited: &[String], clicks: usize| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let variables = [
            &format!("AUTOBOTS_RECORD={}", file.path().display()),
            &format!("AUTOBOTS_AUDITED={}", audited.join(" ")),
            "AUTOBOTS_PICTURES=all",
        ];
        let mut words = vec!["open", page.to_str().unwrap()];
        words.extend(["click", "More"].repeat(clicks));
        steps(&variables, &words).exits(0);
        let lines = std::fs::read_to_string(file).unwrap();
        let all = |kind: &str| {
            let lines = lines.lines().map(|it| it.parse::<Value>().unwrap());
            Vec::from_iter(lines.filter_map(|it| it[kind].as_str().map(String::from)))
        };
        (all("audited"), all("hint").concat())
    };
    let (audited, hints) = recorded(&[], 0);
    lacks(&hints, "must have labels");
    // The first field makes it another kind of page, and the second does not.
    let (further, hints) = recorded(&audited, 2);
    assert_eq!((audited.len(), further.len()), (1, 1));
    has(&hints, "Form elements must have labels");
}

#[test]
fn the_command_types_answers_dialogs_follows_tabs_and_tells_of_errors() {
    on_form(
        "type '#size' Large type Name 'Ada L.' press Enter expect 'Hello Ada L., size Large' \
         click Delete expect 'Really deleted' expect-no Hello \
         click Break console click Help expect 'All about it'",
    )
    .exits(0)
    .says("[confirm dialog, answered OK] Sure?")
    .says("[log] half \u{fffd} {n: 1}")
    .says("[uncaught] ReferenceError: missing is not defined")
    .says("[failed request] http://localhost:4599/api (net::ERR_CONNECTION_REFUSED)");
}

#[test]
fn the_command_has_two_users_a_phone_a_clock_uploads_both_answers_and_a_look_inside() {
    on_form(
        "clock 2031-05-04T09:30 phone click Tell expect '390 wide in 2031, visit 1' \
         user Ben open form.html click Tell expect '1024 wide in 2031, visit 1' click Tell expect 'visit 2' \
         answer cancel click Delete expect false upload Logo other.html expect 'Got other.html' \
         within Jam click Take expect Taken within Tea expect-no Taken within page \
         expect 三円 expect-no '5 left' expect-no 'Count: 1' expect-no 'then 1' expect-no '500 sold' expect-no saved",
    )
    .exits(0);
}

#[test]
fn a_playwright_script_acts_as_a_user_and_cannot_set_the_pages_state() {
    let script = |body: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            format!("\u{feff}await page.goto(`file://${{process.cwd()}}/form.html`);\r\n{body}"),
        )
        .unwrap();
        steps(&[], &["script", file.path().to_str().unwrap()])
    };
    script(
        "page.once('dialog', (dialog) => dialog.dismiss());
         await page.getByRole('button', { name: 'Delete' }).click();
         await expect(page.locator('#out')).toHaveText('false');
         await expect(page.getByText('Really deleted')).not.toBeVisible();
         for (const cheat of [() => page.evaluate('1'), () => page.context().route('**', () => {}), () => page.locator('p').first().evaluate(() => {}), () => page.goto('javascript:1')])
           expect(cheat).toThrow(/not allowed|not a whole address/);",
    )
    .exits(0)
    .says("held: Click “Delete”")
    .says("held: The page does not show “Really deleted”");
    script(
        "const server = require('http').createServer((_, reply) => reply.writeHead(403).end()).listen(8123).unref();
         expect((await page.request.post('http://127.0.0.1:8123/notes/1')).status()).toBe(403);
         server.close();",
    )
    .exits(0)
    .says("held: Ask the server directly, past the page: POST /notes/1");
    script("await page.setContent('Done')")
        .exits(1)
        .says("`setContent` is not allowed");
}

#[test]
fn what_a_person_could_not_click_or_see_does_not_hold() {
    for (line, why) in [
        ("click Off", "is disabled"),
        ("click Under", "is covered by b (#veil)"),
        ("click '#gone'", "Nothing on the page matches"),
        ("expect Secret", "does not show \"Secret\""),
        ("expect-no Delete", "shows \"Delete\""),
        ("open localhost:4599", "Nothing answers at"),
    ] {
        let words = shlex::split(&format!("open form.html {line} read")).unwrap();
        let words = Vec::from_iter(words.iter().map(String::as_str));
        lacks(
            &steps(&["AUTOBOTS_PATIENCE_MS=200"], &words)
                .exits(1)
                .says(why)
                .out,
            "held: read",
        );
    }
}

#[test]
fn bad_steps_and_a_missing_browser_never_pass() {
    steps(&[], &[]).exits(2).says("first step must be `open`");
    on_form("expect ''").exits(2).says("`expect` needs a text");
    on_form("expect Count: 1").exits(2).says("\"1\" is no step");
    on_form("press Entr").exits(2).says("There is no key");
    for (choice, why) in [
        ("AUTOBOTS_BROWSER=/opt/gone", "is no program"),
        ("AUTOBOTS_BROWSER=true", "did not start"),
    ] {
        let ran = steps(&[choice], &["open", "form.html"]);
        ran.exits(127).says(why).says("apt install chromium");
    }
}
