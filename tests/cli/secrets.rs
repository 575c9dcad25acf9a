//! The roles read the user's words whole, and neither those nor a real secret is published.

use serde_json::json;

use crate::cast::*;
use crate::dashboard::Terminal;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const SECRET: &str = "dummy7f3a91c2e5";

fn set_secret(world: &World, name: &str, value: &str) -> String {
    world.sh(&format!(
        "echo '{value}' | '{}' team secret {name}",
        world.binary
    ))
}

fn asking(question: &str) -> Reply {
    Reply::call(
        "report_blocked",
        json!({"reason": "I cannot go on.", "question": question}),
    )
}

/// Every commit of the branch, and the report.
fn published(world: &World) -> String {
    let report = world.run(&["team", "report", "--json"]).json();
    let page = std::fs::read_to_string(report["path"].as_str().unwrap()).unwrap();
    world.sh("git log -p") + &page
}

#[test]
fn examples_reach_the_generator_whole_through_an_edit_and_a_resume() {
    let world = World::with_plan(ONE_TASK);
    let table = "  Tea   |  3\n  Total | 12\n\n```\nif a:\n    b\n```";
    let mut task = planned("1");
    task["acceptance"] = json!([r#"POST /login with {"password":"short1"} gives 400"#, table]);
    let proposal = vec![plan(&[], &json!({"tasks": [task]}))];
    world.cast(Cast::default().part(PLANNER, "plan-v1", 0, proposal));
    world.wish(&[]).exits(3);
    let (id, page) = world.awaits("plan");
    has(&page, "short1");
    has(&page, "    - |   Tea   |  3\n      |   Total | 12");
    world.sh("sed -i 's/gives 400/gives 422/' .agent-docs/plans/*-plan.md");
    world.run(&["team", "approve", &id]).exits(0);
    world.resume().exits(0);

    let briefing = &world.asked(GENERATOR, "1", 1)[0].texts[0];
    has(briefing, r#"{"password":"short1"} gives 422"#);
    has(briefing, table);
    has(&world.trail("1"), ">   Tea   |  3\n>   Total | 12");
    lacks(&published(&world), "short1");
    assert_eq!(world.sh("git status --porcelain"), "");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn a_password_in_a_reply_is_read_whole_and_published_nowhere() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![asking("Which login?")]));
    world.start().exits(3).says("autobots team secret NAME");
    let reply = "Log in as maria with Tr0ub4dor&3xyz, or else it is bluefish";
    world.run(&["team", "reply", "1", reply]).exits(0);
    let words = json!({"summary": "Tr0ub4dor&3xyz worked.", "commit_subject": "Use bluefish"});
    let hand_off = complete(&check_of("1"), &words);
    let turns = vec![
        together([feature("1"), write("login.txt", "Tr0ub4dor&3xyz")]),
        hand_off.clone(),
        bash("rm login.txt"),
        hand_off,
    ];
    let ran = world
        .cast(Cast::default().part(GENERATOR, "1", 0, turns))
        .resume()
        .exits(0);

    let last = world.asked(GENERATOR, "1", 0).pop().unwrap();
    has(&last.texts[0], reply);
    has(
        &last.results[2],
        "a real secret of the user's is in login.txt",
    );
    has(&world.trail("1"), "kept out of the repo");
    for password in ["Tr0ub4dor", "bluefish"] {
        lacks(&(published(&world) + &ran.out), password);
    }
    world.run(&["trail", "verify", "--replay"]).exits(0);
}

#[test]
fn an_ignored_or_outside_plan_is_read_whole_and_not_published() {
    let prose = "We drop the Acme contract in May";
    for path in ["ignored.md", "../outside.md"] {
        let world = World::empty();
        world.commit(&[(".gitignore", "ignored.md\n")]);
        world.put(
            path,
            &format!("# Acme\n\n{prose}.\n\n- [ ] Double a number\n  For Acme.\n"),
        );
        let quoting = building("1", &json!({"summary": format!("Done. {prose}.")}));
        world.cast(Cast::default().part(GENERATOR, "1", 1, quoting));
        for _ in 0..2 {
            world
                .run(&["team", "start", "--plan", path, "--no-wait"])
                .exits(0);
        }
        assert_eq!(world.accepted("feature"), ["1"]);
        has(&world.asked(GENERATOR, "1", 1)[0].texts[0], prose);
        lacks(&published(&world), "Acme");
        world.run(&["trail", "verify"]).exits(0);
    }
}

#[test]
fn an_ignored_goal_file_is_not_published_with_the_plan_that_is_made_of_it() {
    let world = World::empty();
    world.commit(&[(".gitignore", "goal.txt\n")]);
    world.put(
        "goal.txt",
        "Acme\n\nDouble the numbers before Acme leaves us.\n",
    );
    world
        .run(&["team", "start", "goal.txt", "--no-wait"])
        .exits(3);
    world.run(&["team", "approve", "plan-v1"]).exits(0);
    lacks(&world.sh("git log -p"), "Acme");
    lacks(&world.run(&["trail", "show"]).out, "edited the plan");
}

#[test]
fn a_secret_lets_a_waiting_team_go_on_and_only_its_commands_have_it() {
    let world = World::with_plan(ONE_TASK);
    let check = format!("test ${{#PAY_KEY}} = {} && {}", SECRET.len(), check_of("1"));
    let turns = [
        feature("1"),
        bash("echo \"key: $PAY_KEY\" | base64 | tee notes.txt; echo $PAY_KEY"),
        complete(&check, &json!({})),
        bash("rm notes.txt"),
        complete(&check, &json!({})),
    ];
    world.cast(Cast::default().rule(move |seen| {
        seen.offers(GENERATOR).then(|| {
            if seen.system.contains("variables: OTHER_KEY, PAY_KEY.") {
                nth(&turns, seen)
            } else {
                asking("Please run `autobots team secret PAY_KEY`.")
            }
        })
    }));
    let running = world.start_waiting();
    world.awaits("blocked");
    lacks(&set_secret(&world, "OTHER_KEY", "another-value"), "waited");
    has(
        &set_secret(&world, "PAY_KEY", SECRET),
        "Task 1 waited for it, and carries on.",
    );
    let ran = running.wait().exits(0);

    assert_eq!(world.tasks(), ["accepted after 1"]);
    let results = world.results(GENERATOR, "1");
    has(&results[1], "\n[redacted]\n");
    has(&results[2], "a real secret of the user's is in notes.txt");
    has(&world.trail("1"), "The secret PAY_KEY is set.");
    lacks(&format!("{:?}{}", world.seen(), ran.out), SECRET);
    let holders = world.sh(&format!(
        "grep -rl {SECRET} .. | while read f; do stat -c '%a %n' \"$f\"; done"
    ));
    assert!(
        holders.starts_with("600 ../my home/.local/share/autobots/secrets/"),
        "{holders}"
    );
    assert_eq!(holders.lines().count(), 1, "{holders}");
}

#[test]
fn no_waiver_lets_a_secret_onto_the_branch_and_no_reply_brings_one_into_the_journal() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    let turns = vec![write("notes.txt", SECRET), complete("false", &json!({}))];
    world
        .cast(Cast::default().part(GENERATOR, "1", 1, turns))
        .start()
        .exits(3);
    world.commit(&[(".gitignore", ".env\n")]);
    world.put(".env", &format!("MAPS={SECRET}\n"));
    world.settings += "\n[verify]\nenv_files = ['.env']";
    world.run(&["team", "waive", "1"]).exits(0);
    world
        .resume()
        .exits(3)
        .says("holds a secret of yours, in notes.txt");
    lacks(&world.sh("git log -p"), SECRET);

    world
        .run(&["team", "reply", "1", &format!("Drop {SECRET}")])
        .exits(0);
    lacks(&world.sh("cat .git/autobots/runs/*/journal.jsonl"), SECRET);
    let turns = vec![write("notes.txt", "[redacted]!"), blocking()];
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, turns))
        .resume()
        .exits(3);
    has(
        &world.results(GENERATOR, "1")[0],
        "Not written: this file holds a secret",
    );
}

#[test]
fn a_secret_is_typed_unseen_and_a_bad_one_is_refused() {
    let world = World::with_plan(ONE_TASK);
    world.run(&["team", "secret", "PATH"]).exits(2);
    world
        .run(&["team", "secret", "KEY"])
        .exits(2)
        .says("is empty");
    lacks(
        &world.run(&["team", "secret", "KEY=hush"]).exits(2).err,
        "hush",
    );
    let terminal = Terminal::running(&world, "", "team secret KEY");
    terminal.shows("It is not shown.");
    terminal.press(&[SECRET, "x", "BSpace", "Enter"]);
    lacks(&terminal.shows("exit 0\nmodes restored"), SECRET);
    assert_eq!(
        world.sh("cat ~/.local/share/autobots/secrets/*/KEY"),
        SECRET
    );
    world.run(&["team", "secret", "KEY", "--remove"]).exits(0);
    world.run(&["team", "secret", "KEY", "--remove"]).exits(2);
}

/// Shows `$K` in each way that a page can, and in a frame from another site.
const PAGE: &str = r#"cat > page.html <<END
<h1>Key: $K</h1><p><b>${K:0:5}</b>${K:5}</p><input value="$K"><textarea>$K</textarea><select><option>$K</select>
<input style="width:200px" placeholder="$K"><style>i::after { content: "$K" }</style><p><i></i></p><div id=d></div>
<iframe src="http://127.0.0.1:8123/frame.html"></iframe>
<script>d.attachShadow({mode: "closed"}).textContent = "$K"</script>
END
echo "<h2>$K</h2>" > frame.html"#;

#[test]
fn a_screenshot_is_the_same_whatever_secret_the_page_shows() {
    let world = World::with_plan(ONE_TASK);
    // Every digit is as wide as any other.
    set_secret(&world, "ONE", "11111222223333");
    set_secret(&world, "TWO", "77777888889999");
    let browser = |arguments| Reply::call("browser", arguments);
    let open = browser(json!({"action": "open", "url": "http://localhost:8123/page.html"}));
    let mut turns = vec![bash("python3 -m http.server 8123 2>/dev/null &")];
    for value in ["$ONE", "$TWO", "44444555556666"] {
        let shoot = browser(json!({"action": "screenshot", "caption": "Keys"}));
        turns.push(together([
            bash(&format!("K={value}\n{PAGE}")),
            open.clone(),
            shoot,
        ]));
    }
    turns.insert(3, browser(json!({"action": "read"})));
    turns.push(verdict("accept", &[]));
    world
        .cast(Cast::default().part(EVALUATOR, "1", 1, turns))
        .start()
        .exits(0);

    let last = world.asked(EVALUATOR, "1", 1).pop().unwrap();
    assert_eq!(last.images.len(), 3, "{:?}", last.results);
    assert!(last.images[0] == last.images[1] && last.images[0] != last.images[2]);
    // The page is as it was afterwards.
    has(&last.results[7], "Key: [redacted]");
    let trail = world.trail("1");
    assert_eq!(trail.matches("![Screenshot: masked keys]").count(), 2);
    has(&trail, "![Screenshot: keys]");
}

#[test]
fn the_browser_types_a_secret_by_its_name() {
    let world = World::with_plan(ONE_TASK);
    set_secret(&world, "PASS", "11111222223333");
    let page = "<input id=p oninput=\"o.textContent = 'Length ' + value.length\"><p id=o></p>";
    let browser = |arguments| Reply::call("browser", arguments);
    let turns = vec![
        write("form.html", page),
        browser(json!({"action": "open", "url": "form.html"})),
        browser(json!({"action": "type", "target": "#p", "text": "$PASS"})),
        blocking(),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 0, turns));
    world.start().exits(3);
    let typed = &world.results(GENERATOR, "1")[2];
    has(typed, "Length 14");
    lacks(typed, "11111222223333");
}
