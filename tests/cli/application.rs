//! `examples/packing`, an application on Vite and React, from a goal to a landed result.

use std::sync::atomic::Ordering;

use serde_json::json;

use crate::cast::*;
use crate::first_run::{imitate_a_mac, users_server};
use crate::world::*;
use autobots_testkit::scripted::Reply;

const PACKING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/packing");
const WISH: &str = "Show how many things are left to pack";

const LEFT: &str = r#"import type { Thing } from "./list";

export function Left({ things }: { things: Thing[] }) {
  return <p className="left">Left to pack: {things.filter((thing) => !thing.packed).length}</p>;
}
"#;

const LEFT_TEST: &str = r#"
it("counts what is not packed yet", () => {
  listing("Tent", "Map", "Stove");
  fireEvent.click(screen.getByLabelText("Map"));
  expect(screen.getByText(/^Left to pack/).textContent).toBe("Left to pack: 2");
});
"#;

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit_file", json!({"path": path, "old": old, "new": new}))
}

fn planning() -> Vec<Reply> {
    let task = json!({"id": "1", "title": WISH, "description": "Count them below the list.",
        "acceptance": ["With three things listed and one ticked, it says Left to pack: 2"], "depends_on": []});
    let spec = "# What is left\n\nThe page counts the things that are not ticked.";
    vec![plan(&[], &json!({"spec": spec, "tasks": [task]}))]
}

/// Imports a style sheet that it never writes, which the tests, the types and the lint all miss.
fn forgetting_the_style_sheet() -> Vec<Reply> {
    vec![
        write("src/Left.tsx", LEFT),
        edit(
            "src/App.tsx",
            "import { add",
            "import { Left } from \"./Left\";\nimport { add",
        ),
        edit(
            "src/App.tsx",
            "</ul>",
            "</ul>\n      <Left things={things} />",
        ),
        edit(
            "src/main.tsx",
            "import \"./style",
            "import \"./left.css\";\nimport \"./style",
        ),
        bash(&format!("cat >> src/App.test.tsx <<'END'\n{LEFT_TEST}END")),
        bash("npm test && npm run typecheck && npm run lint"),
        complete("npm test", &json!({})),
    ]
}

fn showing_the_count() -> Vec<Reply> {
    let steps =
        ["Tent", "Map", "Stove"].map(|thing| format!("type 'Thing to pack' {thing} click Add"));
    demonstrating(&[format!(
        "npm run dev -- --port $PORT >/dev/null & autobots-browser open localhost:$PORT {} click Map expect 'Left to pack: 2'",
        steps.join(" ")
    )])
}

fn adding_the_style_sheet() -> Vec<Reply> {
    vec![
        write("src/left.css", ".left {\n  font-weight: bold;\n}\n"),
        complete("npm test", &json!({"responses": [response("F1", "fixed")]})),
    ]
}

/// Serves only what the build made, and uses that in a real browser.
fn using_the_build() -> Vec<Reply> {
    let mut replies = vec![bash("npm run build"), bash("npm run preview &")];
    let steps = [
        json!({"action": "open", "url": "http://localhost:4173"}),
        json!({"action": "type", "target": "Thing to pack", "text": "Tent"}),
        json!({"action": "click", "target": "Add"}),
        json!({"action": "click", "target": "Tent"}),
    ];
    replies.extend(steps.map(|step| Reply::call("browser", step)));
    let shown = json!({"request": 1, "result": "shown", "evidence": "I saw it"});
    replies.extend(walking(&json!({"requests": [shown]})));
    replies
}

#[test]
fn a_goal_is_planned_sent_back_for_its_build_mended_and_landed_on_a_lived_in_machine() {
    require("npm");
    let mut world = World::empty();
    imitate_a_mac(&mut world);
    let (_, visits) = users_server(3000);
    world.sh(&format!(
        "git checkout -qb main
         tar -cC '{PACKING}' --exclude node_modules --exclude dist . | tar -x --no-same-owner"
    ));
    world.commit(&[]);
    world.cast(
        Cast::default()
            .part(PLANNER, "plan-v1", 0, planning())
            .part(GENERATOR, "1", 1, forgetting_the_style_sheet())
            .part(GENERATOR, "1", 2, adding_the_style_sheet())
            .part(EVALUATOR, "1", 2, showing_the_count())
            .part(EVALUATOR, "walk-v1", 0, using_the_build()),
    );
    world
        .run(&["team", "start", WISH, "--yes", "--no-wait"])
        .exits(0);

    let first_round = world.asked(GENERATOR, "1", 1).pop().unwrap();
    has(first_round.results.last().unwrap(), "[exit code 0]");
    let sent_back = world.asked(GENERATOR, "1", 2)[0].texts.join("\n");
    has(&sent_back, "npm run build");
    has(&sent_back, "./left.css");
    assert!(world.asked(EVALUATOR, "1", 1).is_empty());
    assert_eq!(world.tasks(), ["accepted after 2"]);
    assert_eq!(world.status()["tasks"][0]["verdict"], "proven");

    let report = world.run(&["team", "report", "--json"]).exits(0).json();
    assert_eq!(report["examples"][0]["state"], "shown");

    let pages = world.results(EVALUATOR, "walk-v1");
    has(&pages[2], "Left to pack: 0");
    has(&pages[4], "Left to pack: 1");
    has(&pages[5], "Left to pack: 0");
    assert_eq!(world.accepted("main"), Vec::<String>::new());

    let landing = world.run(&["team", "land", "--json"]).exits(0).json();
    assert_eq!(landing["result"], "landed");
    assert_eq!(world.accepted("main"), ["1"]);
    assert_eq!(world.sh("git status --porcelain"), "");
    assert_eq!(visits.load(Ordering::Relaxed), 0);
    let branch = world.status()["branch"].as_str().unwrap().to_owned();
    assert_eq!(world.sh(&format!("git diff main '{branch}'")), "");
}
