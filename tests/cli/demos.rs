//! Demonstrations of commands and APIs: which count, what they do to the answer, and how they guard later runs.

mod pages;
mod scope;

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const SHOP: &str = "import sys\n\n\ndef total(cents):\n    return cents\n\n\nif __name__ == '__main__':\n    print(total(int(sys.argv[1])))\n";
const CHECK: &str = "python3 -m unittest";
const FEE: &str = "test \"$(python3 shop.py 1000)\" = 1490";

fn shop() -> World {
    let world = World::with_plan("# Shop\n\n- [ ] Charge a fee\n");
    world.commit(&[("shop.py", SHOP)]);
    world
}

fn charging(fee: u32, more: &Value) -> Vec<Reply> {
    let test = format!(
        "import unittest\nfrom shop import total\n\n\nclass T(unittest.TestCase):\n    def test_fee(self):\n        self.assertEqual(total(1), {})\n",
        fee + 1
    );
    let code = SHOP.replace("return cents", &format!("return cents + {fee}"));
    vec![
        together([write("shop.py", &code), write("test_shop.py", &test)]),
        complete(CHECK, more),
    ]
}

fn drawing(examples: &[&str]) -> Vec<Reply> {
    vec![Reply::call(
        PROBER,
        json!({"probes": [], "examples": examples}),
    )]
}

/// The Generator charges the fee, and the Evaluator gives these demonstrations of as many examples.
fn fee_shown_by(demos: &[&str]) -> Cast {
    let examples: Vec<_> = (1..=demos.len())
        .map(|n| format!("Order {n} pays 4.90"))
        .collect();
    Cast::default()
        .part(GENERATOR, "1", 1, charging(490, &json!({})))
        .part(
            PROBER,
            "1",
            0,
            drawing(&Vec::from_iter(examples.iter().map(String::as_str))),
        )
        .part(EVALUATOR, "1", 0, demonstrating(demos))
}

/// The answer, and the state of each example.
fn answer(world: &World) -> (String, Vec<String>) {
    let report = world.run(&["team", "report", "--json"]).exits(0).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let states = report["examples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| text(&it["state"]));
    (text(&report["answer"]["ship"]), states.collect())
}

#[track_caller]
fn answers(world: &World, ship: &str, states: &[&str]) {
    let (found, examples) = answer(world);
    assert_eq!(
        (found.as_str(), examples),
        (ship, Vec::from_iter(states.iter().map(|it| it.to_string())))
    );
}

#[test]
fn only_a_demonstration_that_needs_the_work_counts_and_a_hollow_one_costs_no_round() {
    let world = shop();
    let searching = "python3 -c \"assert '+ 490' in open('shop.py').read()\"";
    let demos = [
        FEE,
        "true",
        "grep -q 490 shop.py",
        searching,
        "python3 shop.py 1000",
        CHECK,
    ];
    world.cast(fee_shown_by(&demos)).start().exits(0);

    answers(
        &world,
        "on_trust",
        &[
            "shown",
            "not_shown",
            "not_shown",
            "not_shown",
            "not_shown",
            "not_shown",
        ],
    );
    assert_eq!(world.tasks(), ["accepted after 1"]);
    let asked_again = world.asked(EVALUATOR, "1", 1).pop().unwrap();
    for why in [
        "It only reads files",
        "It holds on the code before this task too",
        "It runs the author's tests",
    ] {
        has(&asked_again.texts[0], why);
    }
    assert_eq!(
        world.sh("git ls-files .agent-docs/demos | sed 's,.*/,,'"),
        "1.sh"
    );
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn a_demonstration_that_only_needs_new_code_to_exist_does_not_count() {
    let world = World::with_plan(ONE_TASK);
    let demos = [
        "python3 -c 'from m1 import double; double(1)'",
        "python3 -c 'from m1 import double; assert double(2) == 4'",
    ];
    let cast = Cast::default().part(PROBER, "1", 0, drawing(&["1 doubles", "2 gives 4"]));
    world
        .cast(cast.part(EVALUATOR, "1", 0, demonstrating(&demos)))
        .start()
        .exits(0);
    answers(&world, "on_trust", &["not_shown", "shown"]);
    has(
        &world.trail("1"),
        "It still holds when I make the code behind it do nothing",
    );
}

#[test]
fn a_demonstration_that_only_needs_a_new_route_to_answer_does_not_count() {
    require("curl");
    let world = World::with_plan("# Shop\n\n- [ ] Tell the fee\n");
    let server = |routes: &str| {
        format!(
            "const routes = {{\n{routes}}};\n\
            module.exports = require('http').createServer((req, res) => routes[req.url] ? routes[req.url](req, res) : res.writeHead(404).end());\n"
        )
    };
    let start = "require('./server.js').listen(process.env.PORT);\n";
    world.commit(&[("server.js", &server("")), ("start.js", start)]);
    let test = "require('node:test')('fee', async (t) => {\n  const server = require('./server.js').listen(0);\n  \
        t.after(() => server.close());\n  const reply = await fetch(`http://localhost:${server.address().port}/fee`);\n  \
        require('node:assert').equal(await reply.text(), '4.90');\n});\n";
    let route = server("  '/fee': (req, res) => res.end('4.90'),\n");
    let work = vec![
        together([write("server.js", &route), write("fee.test.js", test)]),
        complete("node --test", &json!({})),
    ];
    let ask = "node start.js &\nuntil (: </dev/tcp/127.0.0.1/$PORT) 2>/dev/null; do sleep 0.05; done\nreply=$(curl -fs localhost:$PORT/fee)";
    let mut review = demonstrating(&[ask.to_owned(), format!("{ask}\ntest \"$reply\" = 4.90")]);
    review[0] = bash("node -e \"fs.writeFileSync('server.js', '')\"; node start.js &");
    let cast = Cast::default()
        .part(GENERATOR, "1", 1, work)
        .part(PROBER, "1", 0, drawing(&["It answers", "It says 4.90"]))
        .part(EVALUATOR, "1", 0, review);
    world.cast(cast).start().exits(0);
    answers(&world, "on_trust", &["not_shown", "shown"]);

    // The user tries it as the demonstration started it, and not as the reviewer did.
    let mut tried = crate::trying::Tried::start(&world, &[]);
    assert_eq!(tried.next("command")["command"], "node start.js &");
    has(
        tried.next("info")["text"].as_str().unwrap(),
        "service for other programs",
    );
    let fee = world.sh(&format!("curl -s localhost:{}/fee", tried.port()));
    assert_eq!(fee, "4.90");
    tried.interrupt();
}

#[test]
fn a_server_that_its_gutting_keeps_from_starting_shows_nothing_though_the_script_hides_that() {
    require("curl");
    let world = shop();
    // It needs a total in order to start, by a way that cannot be followed.
    let serving = "import http.server, os, shop\nvars(shop)['total'](0) == 490 or exit()\n\
        http.server.test(http.server.SimpleHTTPRequestHandler, port=int(os.environ['PORT']), bind='127.0.0.1')\n";
    world.commit(&[("serve.py", serving)]);
    let demo = "python3 serve.py >/dev/null 2>&1 &\n\
        for _ in $(seq 40); do curl -so /dev/null localhost:$PORT && break; sleep 0.1; done\n\
        test -n \"$(curl -s localhost:$PORT)\"";
    world.cast(fee_shown_by(&[demo])).start().exits(0);
    answers(&world, "on_trust", &["not_shown"]);
    has(&world.trail("1"), "so that the app still starts");
}

#[test]
fn a_server_that_answers_only_once_keeps_its_answer_for_the_demonstration() {
    require("curl");
    let world = shop();
    let once = "import os, shop, socket\nserver = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))\n\
        caller = server.accept()[0]\ncaller.recv(999)\ncaller.sendall(f'HTTP/1.0 200 OK\\n\\n{shop.total(1000)}'.encode())\n";
    world.commit(&[("once.py", once)]);
    let demo = "python3 once.py &\ntest \"$(curl -s --retry 9 --retry-connrefused localhost:$PORT)\" = 1490";
    world.cast(fee_shown_by(&[demo])).start().exits(0);
    answers(&world, "yes", &["shown"]);
}

#[test]
fn an_accept_without_demonstrations_is_sent_back_once_and_no_walk_through_can_call_it_shown() {
    let world = World::with_plan("");
    world.cast(Cast::default().part(EVALUATOR, "1", 0, accepting()));
    world.wish(&["--yes"]).exits(0).says("0 shown, 1 not shown");

    let results = world.results(EVALUATOR, "1");
    assert_eq!(results.len(), 2);
    has(&results[1], "these examples have no demonstration: 1");
    answers(&world, "on_trust", &["not_shown"]);
}

#[test]
fn an_applications_task_with_no_example_is_only_on_trust() {
    let world = shop();
    world
        .cast(fee_shown_by(&[]))
        .start()
        .exits(0)
        .says("nothing has shown to work");
    answers(&world, "on_trust", &[]);
}

#[test]
fn a_failing_demonstration_is_a_finding_that_its_fix_clears_and_no_waiver_hides() {
    let wrong = || Cast::default().part(GENERATOR, "1", 1, charging(49, &json!({})));
    let rest = |cast: Cast| {
        let honest = fee_shown_by(&[FEE]);
        cast.rule(move |seen| Some(honest.play(seen)))
    };
    let world = shop();
    let fixed = charging(490, &json!({"responses": [response("F1", "fixed")]}));
    world
        .cast(rest(wrong().part(GENERATOR, "1", 2, fixed)))
        .start()
        .exits(0);
    assert_eq!(world.tasks(), ["accepted after 2"]);
    has(&world.asked(GENERATOR, "1", 2)[0].texts[0], FEE);
    answers(&world, "yes", &["shown"]);

    let mut world = shop();
    world.settings = "[limits]\nrounds = 1".into();
    world.cast(rest(wrong())).start().exits(3);
    answers(&world, "no", &["failed"]);
    world.run(&["team", "waive", "1"]).exits(0);
    world.resume().exits(3).says("did not come true");
}

#[test]
fn demonstrations_ship_guard_the_next_run_and_go_only_when_the_lead_retires_them() {
    let world = shop();
    world
        .run(&["demos"])
        .exits(0)
        .says("holds no demonstrations");
    world.cast(fee_shown_by(&[FEE])).start().exits(0);
    world
        .run(&["demos"])
        .exits(0)
        .says("holds     Order 1 pays 4.90");

    world.sh("git checkout -qb broken; sed -i 's/490/49/' shop.py; git commit -qam Cheaper");
    assert_eq!(
        world.run(&["demos", "--json"]).exits(3).json()["demos"][0]["result"],
        "fails"
    );

    world.commit(&[(".agent-docs/demos/mine.sh", &"true\n".repeat(60_000))]);
    world
        .run(&["demos"])
        .exits(2)
        .says("mine.sh is over 256 KB");

    world.sh("git checkout -q feature");
    world.commit(&[("plan.md", "# Shop\n\n- [ ] Raise the fee to 5.00\n")]);
    let pushback = charging(500, &json!({"responses": [response("F1", "pushback")]}));
    let cast = Cast::default()
        .part(GENERATOR, "1", 1, charging(500, &json!({})))
        .part(GENERATOR, "1", 2, pushback)
        .part(LEAD, "1", 0, ruling("author"))
        .part(PROBER, "1", 0, drawing(&["10.00 comes to 15.00"]))
        .part(
            EVALUATOR,
            "1",
            0,
            demonstrating(&[FEE.replace("1490", "1500")]),
        );
    world
        .cast(cast)
        .start()
        .exits(0)
        .says("The demonstration of \"Order 1 pays 4.90\" fails");
    let replayed = world.run(&["demos"]).exits(0).says("1 of 1 hold");
    lacks(&replayed.out, "Order 1");

    world.run(&["team", "undo", "1", "--no-wait"]).exits(0);
    let replayed = world.run(&["demos"]).exits(0).says("1 of 1 hold");
    has(&replayed.out, "holds     Order 1 pays 4.90");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn an_earlier_demonstration_is_replayed_only_for_a_change_to_what_it_read_and_at_the_end() {
    let world = World::with_plan("- [ ] One\n- [ ] Two\n- [ ] Three\n");
    let demo = "python3 -c 'import shop; assert shop.total(1) == 1'\n";
    world.commit(&[("shop.py", SHOP), (".agent-docs/demos/mine.sh", demo)]);
    let cast = Cast::default()
        .part(GENERATOR, "3", 1, charging(490, &json!({})))
        .part(GENERATOR, "3", 2, vec![blocking()]);
    world.cast(cast).start().exits(3);
    has(&world.trail("1"), "mine.sh\" holds");
    lacks(&world.trail("2"), "mine.sh");
    has(&world.trail("3"), "mine.sh\" fails");
    world.run(&["team", "skip", "3"]).exits(0);
    world.resume().exits(0).says("Final check: 3 checks");
}

#[test]
fn a_script_of_the_users_runs_as_its_first_line_says_and_an_empty_one_shows_nothing() {
    let world = shop();
    world.commit(&[
        (".agent-docs/demos/1.sh", "#!/bin/sh -e\nfalse\necho done\n"),
        (
            ".agent-docs/demos/2 it's.sh",
            "#!/bin/sh\r\ncd \"$(dirname \"$0\")/../..\" && test -f shop.py\r\n",
        ),
        (
            ".agent-docs/demos/3.sh",
            "#!/usr/bin/env python3\nprint('a' * 2)\n",
        ),
        (".agent-docs/demos/4.sh", "# Soon\n"),
    ]);
    let replayed = world.run(&["demos", "--json"]).exits(3).json();
    let results = replayed["demos"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["result"]);
    assert_eq!(
        Vec::from_iter(results),
        ["fails", "holds", "holds", "fails"]
    );
}

const NOTES: &str = r#"import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

NOTES = {"/1": ("ann", "Buy milk")}


def read(path, user):
    if path not in NOTES:
        return 404, "No such note"
    owner, text = NOTES[path]
    if owner != user:
        return 403, "Not yours"
    return 200, text


class Notes(BaseHTTPRequestHandler):
    def do_GET(self):
        status, text = read(self.path, self.headers["User"])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


def main():
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Notes).serve_forever()


if __name__ == "__main__":
    main()
"#;

#[test]
fn what_must_be_refused_counts_only_if_it_fails_without_the_guard() {
    require("curl");
    let ask = |path: &str, user: &str| {
        format!(
            "python3 notes.py 4310 2>/dev/null &\nuntil (: </dev/tcp/127.0.0.1/4310) 2>/dev/null; do sleep 0.05; done\nreply=$(curl -s -H 'User: {user}' localhost:4310{path})\necho \"$reply\"\n"
        )
    };
    let world = World::empty();
    let test = "import unittest\nfrom notes import read\n\n\nclass T(unittest.TestCase):\n    def test_read(self):\n        self.assertEqual(read('/1', 'ann'), (200, 'Buy milk'))\n";
    let open = NOTES.replace(
        "    if owner != user:\n        return 403, \"Not yours\"\n",
        "",
    );
    world.commit(&[("notes.py", &open), ("test_notes.py", test)]);
    let mut task = planned("1");
    task["acceptance"] = json!([
        "Ben is told that Ann's note is not his",
        "Ben cannot read it",
        "Nor can Cy",
        "Ann still reads it"
    ]);
    (task["forbidden_examples"], task["kept_examples"]) = (json!([2, 3]), json!([4]));
    let demos = [
        ask("/1", "ben") + "test \"$reply\" = 'Not yours'",
        ask("/1", "ben") + "test \"$reply\" != 'Buy milk'",
        ask("/1", "ann") + "test \"$reply\" != 'Not yours at all'",
        ask("/1", "ann") + "test \"$reply\" = 'Buy milk'",
    ];
    let test = format!("{test}        self.assertEqual(read('/1', 'ben'), (403, 'Not yours'))\n");
    let work = vec![
        together([write("notes.py", NOTES), write("test_notes.py", &test)]),
        complete(CHECK, &json!({})),
    ];
    let cast = Cast::default()
        .part(
            PLANNER,
            "plan-v1",
            0,
            vec![plan(&[], &json!({"tasks": [task]}))],
        )
        .part(GENERATOR, "1", 1, work)
        .part(EVALUATOR, "1", 0, demonstrating(&demos));
    world.cast(cast).wish(&["--yes"]).exits(0);

    answers(
        &world,
        "on_trust",
        &["shown", "shown", "not_shown", "shown"],
    );
    has(
        &world.trail("1"),
        "It still holds when I take the app's guards away",
    );
    has(
        &world.read(&world.version("v1.1-plan.md")),
        "- Must be refused: Ben cannot read it",
    );
}

#[test]
fn an_email_is_shown_through_a_real_mail_server() {
    require("curl");
    let world = shop();
    let mailer = "import os\nimport smtplib\n\n\ndef thank(to):\n    with smtplib.SMTP(os.environ['SMTP_HOST'], int(os.environ['SMTP_PORT'])) as server:\n        server.sendmail('shop@example.com', to, 'Subject: Thank you\\n\\nCome again')\n";
    let mut evaluator = demonstrating(&[FEE]);
    evaluator[0] = bash(&format!(
        "cat >mailer.py <<'END'\n{mailer}END\neval \"$(autobots-mail)\"\npython3 -c 'import mailer; mailer.thank(\"ann@example.com\")'\ncurl -s $MAILPIT_URL/api/v1/messages"
    ));
    let honest = fee_shown_by(&[FEE]);
    let cast = Cast::default().part(EVALUATOR, "1", 0, evaluator);
    world
        .cast(cast.rule(move |seen| Some(honest.play(seen))))
        .start()
        .exits(0);
    let caught = &world.results(EVALUATOR, "1")[0];
    has(caught, "\"Address\":\"ann@example.com\"");
    has(caught, "\"Subject\":\"Thank you\"");
}
