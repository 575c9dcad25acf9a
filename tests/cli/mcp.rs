//! MCP servers: the public `server-everything` over both transports, and an odd one of the test's own.

use std::fs;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const EVERYTHING: &str = "mcp-server-everything";
const ODD: &str = include_str!("mcp/odd.js");
const TOKEN: &str = "plum-cart-window-7";

struct Listening(Child);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn over_http(world: &World) -> (Listening, String) {
    let (preload, file) = (world.home.join("loopback.js"), world.home.join("port"));
    put(&preload, include_str!("mcp/loopback.js"));
    let mut node = world.command("node");
    node.arg("--require")
        .arg(preload)
        .arg(which::which(EVERYTHING).unwrap())
        .arg("streamableHttp");
    node.env("PORT_FILE", &file)
        .env("WANTED", TOKEN)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let server = Listening(node.spawn().unwrap());
    let port = || fs::read_to_string(&file).unwrap_or_default();
    until("the server to listen", || port().ends_with('\n'));
    (server, format!("http://127.0.0.1:{}/mcp", port().trim()))
}

fn call(tool: &str, arguments: Value) -> Reply {
    Reply::call(&format!("mcp__{tool}"), arguments)
}

/// The processes of each start of the odd server.
fn starts(world: &World) -> Vec<String> {
    let log = fs::read_to_string(world.home.join("started")).unwrap_or_default();
    log.lines().map(Into::into).collect()
}

fn all_end(world: &World) {
    let pids = starts(world).join(" ").replace(' ', ",");
    until("the server and its child to end", || {
        world
            .sh(&format!("ps -o stat= -p {pids} | grep -v Z || true"))
            .is_empty()
    });
}

#[test]
fn a_public_server_works_over_stdio_and_http_for_the_roles_that_it_is_granted() {
    require(EVERYTHING);
    let mut world = World::with_plan(ONE_TASK);
    let (_server, url) = over_http(&world);
    world.settings = format!(
        "[mcp.far]\nurl = '{url}'\ntoken_env = 'FAR'\nroles = ['generator', 'evaluator']\ntools = ['echo', 'get-sum']\n"
    );
    world.start().exits(1).says("needs the variable FAR");
    world.env = vec![("FAR".into(), "not-the-right-one".into())];
    world
        .start()
        .exits(1)
        .says("MCP server far did not start")
        .says("401");
    assert_eq!(world.seen().len(), 0);

    world.env = vec![("FAR".into(), TOKEN.into())];
    world.settings += &format!(
        "[mcp.near]\ncommand = ['{EVERYTHING}', 'stdio']\nenv = {{ COLOUR = '${{UNSET:-teal}}' }}\ntimeout_secs = 5\n[web]\nallow = ['127.0.0.1:1']"
    );
    let cases = [
        (call("near__get-env", json!({})), "\"COLOUR\": \"teal\""),
        (
            call(
                "near__trigger-long-running-operation",
                json!({"duration": 200, "steps": 1}),
            ),
            "did not answer within",
        ),
        (call("near__get-sum", json!({"a": 40, "b": 2})), "is 42"),
        (
            call("near__get-sum", json!({"a": "x"})),
            "Invalid arguments",
        ),
        (
            call("near__get-tiny-image", json!({})),
            "[image/png, left out",
        ),
        (call("far__get-sum", json!({"a": 1, "b": 2})), "is 3"),
        (
            call("far__echo", json!({"message": "long ".repeat(8000)})),
            "Echo: long",
        ),
        (
            call("far__get-env", json!({})),
            "no tool `mcp__far__get-env`",
        ),
        (tell(&format!("It is {TOKEN}")), ""),
    ];
    let echo = |server: &str| call(&format!("{server}__echo"), json!({"message": "hello"}));
    world.cast(
        Cast::default()
            .part(
                GENERATOR,
                "1",
                1,
                after(cases.iter().map(|case| case.0.clone()).collect(), "1"),
            )
            .part(PROBER, "1", 0, [vec![echo("far")], probing(&[])].concat())
            .part(
                EVALUATOR,
                "1",
                0,
                [vec![echo("far"), echo("near")], accepting()].concat(),
            ),
    );
    let ran = world.start().exits(0).says("MCP server far: 2 tools");

    let results = world.results(GENERATOR, "1");
    for (at, (_, expected)) in cases.iter().enumerate() {
        has(&results[at], expected);
    }
    lacks(&results[0], "TEST_KEY");
    lacks(&results[0], "FAR");
    assert!(results[6].len() < 34_000);
    let shown = ran.out + &ran.err + &world.trail("1");
    has(&shown, "It is [");
    lacks(&shown, TOKEN);
    let judged = world.results(EVALUATOR, "1");
    has(&judged[0], "Echo: hello");
    has(&judged[1], "no tool `mcp__near__echo`");
    has(&world.results(PROBER, "1")[0], "no tool `mcp__far__echo`");
    let offers_web = |role| world.asked(role, "1", 0)[0].offers("web_fetch");
    assert_eq!([EVALUATOR, PROBER].map(offers_web), [true, false]);
}

#[test]
fn a_repos_servers_start_only_while_they_and_their_files_are_trusted() {
    require("node");
    let world = World::with_plan(ONE_TASK);
    let servers = json!({"mcpServers": {
        "odd": {"command": "node", "args": ["${SCRIPT:-odd.js}"]},
        "broken": {"command": "sh", "args": ["-c", "echo no licence >&2; exit 7"]},
        "old": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
    }});
    world.commit(&[(".mcp.json", &servers.to_string()), ("odd.js", ODD)]);
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]));
    world
        .start()
        .exits(3)
        .says("run `autobots trust`")
        .says("its type is sse");
    assert_eq!(starts(&world).len(), 0);

    world
        .run(&["trust"])
        .exits(0)
        .says(r#""odd" runs ["node", "${SCRIPT:-odd.js}"]"#)
        .says(r#"uses the file "odd.js""#);
    world.run(&["doctor"]).says("odd: stdio, for the Generator");
    let ran = world
        .resume()
        .exits(3)
        .says("MCP server odd: 4 tools")
        .says("Going on without it")
        .says("no licence");
    lacks(&(ran.out + &ran.err), "noise from the server");
    assert_eq!(starts(&world).len(), 1);
    all_end(&world);

    for file in ["odd.js", ".mcp.json"] {
        world.sh(&format!("echo >> {file}"));
        world.run(&["doctor"]).says("is new or has changed");
        world.run(&["trust"]).exits(0);
    }
    world.put(
        "autobots.toml",
        "[mcp.own]\ncommand = ['sh', '-c', 'exec node odd.js']",
    );
    world.run(&["doctor"]).exits(2).says("mcp.own.command");
    world.run(&["trust"]).exits(0);
    world.run(&["doctor"]).says("own: stdio");
    world.sh("echo >> odd.js");
    world
        .run(&["doctor"])
        .exits(2)
        .says("mcp.own uses the file");
    assert_eq!(starts(&world).len(), 1);
}

#[test]
fn a_plugins_odd_tools_are_made_to_fit_and_its_server_is_restarted_once() {
    require("node");
    let mut world = World::with_plan(ONE_TASK);
    world.kind = "anthropic";
    let plugin = world.home.join("plugin");
    put(&plugin.join("odd.js"), ODD);
    put(
        &plugin.join(".mcp.json"),
        r#"{"odd": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/odd.js"]}}"#,
    );
    // `plugins` is a top-level key, and the test's own settings file ends inside a table.
    put(
        &world.home.join(".config/autobots/config.toml"),
        &format!("plugins = [{plugin:?}]"),
    );
    let (ask, crash) = (
        call("odd__a_b", json!({"_filter": 1})),
        call("odd__crash", json!({})),
    );
    let refused = call("odd__a_b", json!({"list": []}));
    let replies = vec![
        ask.clone(),
        refused,
        call("odd__a_b", json!({"list": ["flood"]})),
        crash.clone(),
        ask.clone(),
        crash,
        ask,
        blocking(),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, replies));
    world.start().exits(3);

    let seen = &world.seen()[0];
    let names = seen.tools.iter().filter(|name| name.starts_with("mcp__"));
    assert_eq!(names.map(String::len).collect::<Vec<_>>(), [13, 22, 64, 15]);
    let mut tools = seen.body["tools"].as_array().unwrap().iter();
    assert_eq!(
        tools.find(|tool| tool["name"] == "mcp__odd__a_b").unwrap()["input_schema"],
        json!({"type": "object", "properties": {"list": {"type": "array", "items": {}}, "_filter": {}}})
    );
    let errors = |turn: usize| {
        world.seen()[turn]
            .body
            .to_string()
            .matches(r#""is_error":true"#)
            .count()
    };
    assert_eq!([errors(1), errors(2)], [0, 1]);
    let (answered, lost) = (r#"a.b got {"$filter":1}"#, "was lost during this call");
    let results = world.results(GENERATOR, "1");
    for (at, expected) in [
        answered,
        "list",
        "exceed",
        lost,
        answered,
        lost,
        "has ended twice",
    ]
    .iter()
    .enumerate()
    {
        has(&results[at], expected);
    }
    assert_eq!(starts(&world).len(), 2);
    all_end(&world);
}

#[test]
fn a_server_is_not_restarted_from_a_changed_file_and_none_outlives_a_kill() {
    require("node");
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("odd.js", ODD)]);
    world.settings =
        "[mcp.one]\ncommand = ['node', 'odd.js']\n[mcp.two]\ncommand = ['node', 'odd.js']".into();
    let (hold, script) = (Hold::default(), world.repo.join("odd.js"));
    let change = move |seen: &autobots_testkit::scripted::Seen| {
        if seen.turn == 1 {
            put(&script, &format!("{ODD}\n// changed"));
        }
        None
    };
    let replies = vec![
        call("one__crash", json!({})),
        call("one__a_b", json!({})),
        blocking(),
    ];
    world.cast(
        hold.at(GENERATOR, "1", 2)
            .rule(change)
            .part(GENERATOR, "1", 1, replies),
    );
    let team = world.start_waiting();
    hold.reached();
    has(
        &world.results(GENERATOR, "1")[1],
        "a file that it runs has changed",
    );
    assert_eq!(starts(&world).len(), 2);

    team.signal(Signal::SIGKILL);
    hold.release();
    all_end(&world);

    world.sh("git commit -qam 'The changed server'");
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]));
    world
        .resume()
        .exits(1)
        .says("have changed since it last started");
    assert_eq!(starts(&world).len(), 2);
    world.run(&["trust"]).exits(0).says("mcp.one uses the file");
    world.resume().exits(3).says("MCP server two: 4 tools");
    all_end(&world);
}

#[test]
fn a_server_of_the_settings_that_cannot_start_stops_the_run_before_it_begins() {
    let mut world = World::with_plan(ONE_TASK);
    for (keys, code, expected) in [
        (
            "command = 'node a.js'",
            2,
            "must be a list of a program and its arguments",
        ),
        ("command = []", 2, "has no program"),
        (
            "command = ['a']\nurl = 'http://127.0.0.1:1'",
            2,
            "both `command` and `url`",
        ),
        (
            "command = ['no-such-server']",
            1,
            "there is no program `no-such-server`",
        ),
        (
            "command = ['sh', '-c', 'echo bad flag >&2; exit 3']",
            1,
            "bad flag",
        ),
        (
            "command = ['true']\nenv = { K = '${TEST_KEY}' }",
            1,
            "holds a model's key",
        ),
    ] {
        world.settings = format!("[mcp.mine]\n{keys}");
        world.start().exits(code).says(expected);
    }
    assert_eq!(world.seen().len(), 0);
}
