//! `team watch`, in a real terminal.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

/// The dashboard at 80×24, in a tmux server of its own.
pub struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    pub fn watch(world: &'a World, env: &str) -> Self {
        let terminal = Self::running(world, env, "team watch");
        terminal.shows("q quit");
        terminal
    }

    pub fn running(world: &'a World, env: &str, command: &str) -> Self {
        require("tmux");
        let script = format!(
            "until [ -e ~/go ]; do sleep 0.05; done; before=$(stty -g)
             {env} sh -c 'echo $$ >~/pid; exec \"$0\" {command}'  '{}'
             echo \"exit $?\"; [ $before = $(stty -g) ] && echo 'modes restored'; read line",
            env!("CARGO_BIN_EXE_autobots")
        );
        put(&world.home.join("watch.sh"), &script);
        let terminal = Self(world);
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh ~/watch.sh"]);
        terminal.tmux(&["pipe-pane", "cat >\"$HOME/bytes\""]);
        put(&world.home.join("go"), "");
        terminal
    }

    fn command(&self, args: &[&str]) -> std::io::Result<std::process::Output> {
        let mut tmux = self.0.command("tmux");
        tmux.env("LANG", "C.UTF-8")
            .args(["-u", "-f", "/dev/null", "-S"]);
        tmux.arg(self.0.home.join("tmux")).args(args).output()
    }

    fn tmux(&self, args: &[&str]) -> String {
        Ran::from(self.command(args).unwrap()).exits(0).out
    }

    /// Each is the name of a key, or else text to type.
    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    fn paste(&self, text: &str) -> &Self {
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]);
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.tmux(&[
            "resize-window",
            "-x",
            &columns.to_string(),
            "-y",
            &rows.to_string(),
        ]);
    }

    /// The dashboard finds all that `act` does waiting at once, as on a busy machine or a slow link.
    fn in_one_burst(&self, act: impl FnOnce()) -> &Self {
        self.0.sh("kill -STOP $(cat ~/pid)");
        act();
        // tmux passes on at most four sizes in a second.
        std::thread::sleep(Duration::from_millis(300));
        self.0.sh("kill -CONT $(cat ~/pid)");
        self
    }

    /// The screen, once it has this text. A run of spaces counts as one.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            let words: Vec<_> = screen.split(' ').filter(|word| !word.is_empty()).collect();
            if words.join(" ").contains(text) {
                return words.join(" ");
            }
            assert!(Instant::now() < deadline, "{text:?} is not in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// All that the dashboard wrote, once it has quit.
    fn quit(&self) -> String {
        self.press(&["C-c"]).shows("exit 0\nmodes restored");
        let bytes = || self.0.sh("cat ~/bytes");
        until("the recording", || bytes().contains("modes restored"));
        bytes()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]);
    }
}

/// The Generator is blocked until it is told of Euros.
fn asking() -> Cast {
    Cast::default().rule(|seen: &Seen| {
        (seen.offers(GENERATOR) && !seen.texts[0].contains("Euros")).then(blocking)
    })
}

fn blocked(plan: &str) -> World {
    let world = World::with_plan(plan);
    world.cast(asking()).start().exits(3);
    world
}

#[test]
fn a_reply_that_is_typed_edited_and_pasted_in_place_unblocks_its_task() {
    let world = World::with_plan(ONE_TASK);
    let running = world.cast(asking()).start_waiting();
    world.awaits("blocked");
    let terminal = Terminal::watch(&world, "");
    let screen = terminal.shows("> Task 1 is blocked. Which currency?");
    has(&screen, "Waiting for you");
    has(&screen, "r reply s skip w waive");
    terminal
        .press(&["r"])
        .shows("What happened: The task names no currency.");
    terminal.press(&[
        "urosx", "BSpace", "Home", "E", "End", " no no", "C-w", "C-w",
    ]);
    terminal
        .paste("日本\nq and yen")
        .shows("Euros 日本↵q and yen");
    terminal
        .press(&["Enter"])
        .shows("The team has your answer.");
    running.wait().exits(0);
    let screen = terminal.shows("✓ 1 Double a number accepted 1 round");
    has(&screen, "1 of 1 accepted");
    has(&world.trail("1"), "> Euros 日本");
    has(&world.trail("1"), "> q and yen");
    assert!(terminal.quit().contains("\x1b[38;5;"), "it has colours");
}

#[test]
fn a_cap_is_approved_and_the_next_denied_with_the_spending_in_view() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\ndollars = 1\n[prices]\nmaker = { input = 2, output = 0 }".into();
    world.cast(Cast::default().rule(|seen| {
        Some(Reply {
            prompt_tokens: Some(1_000_000),
            ..Cast::default().play(seen)
        })
    }));
    let running = world.start_waiting();
    world.awaits("approval");
    let terminal = Terminal::watch(&world, "");
    let screen = terminal.shows("waiting for your approval");
    has(&screen, "a approve d deny");
    lacks(&screen, "reply");
    let asked = world.seen().len();
    terminal.press(&["a"]).shows("The team has your answer.");
    terminal.shows("Spent: $4.00");
    let screen = terminal.shows("has used $4.00");
    let generator = screen
        .lines()
        .find(|row| row.trim_start().starts_with("Generator"));
    has(generator.unwrap(), "$4.00, 2M tokens");
    assert!(world.seen().len() > asked);
    terminal.press(&["d"]);
    running.wait().exits(3);
}

#[test]
fn a_role_is_steered_and_quitting_leaves_the_team_at_work() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let running = world.cast(hold.at(GENERATOR, "1", 0)).start_waiting();
    hold.reached();
    let terminal = Terminal::watch(&world, "");
    let clock = || {
        let screen = terminal.shows("Generator asking test/maker");
        screen
            .lines()
            .find(|row| row.contains("asking"))
            .unwrap()
            .to_owned()
    };
    let first = clock();
    until("the time to move", || clock() != first);
    terminal
        .press(&["t", "Use tabs", "Enter"])
        .shows("in the Generator's next request");
    terminal
        .press(&["t", "Tab", "Be strict", "Enter"])
        .shows("in the Evaluator's next request");
    terminal.press(&["q"]).shows("The team is still running.");
    hold.release();
    running.wait().exits(0);
    has(
        &world.asked(GENERATOR, "1", 0)[1].texts.concat(),
        "Use tabs",
    );
    has(&world.trail("1"), "Said to the Evaluator");
}

#[test]
fn typed_words_outlive_a_refusal_an_answer_from_elsewhere_and_the_dashboard() {
    let world = blocked(ONE_TASK);
    let terminal = Terminal::watch(&world, "");
    terminal.press(&["r"]).paste(&"long ".repeat(1500));
    (0..4).for_each(|_| drop(terminal.tmux(&["paste-buffer", "-p"])));
    let screen = terminal
        .press(&["Enter"])
        .shows("Not sent: the reply is over 32 KB");
    has(&screen, "long long");
    terminal.press(&["C-u", "Dollars"]).shows("Dollars");
    world.run(&["team", "reply", "1", "Yen"]).exits(0);
    terminal.shows("no longer in the inbox");
    terminal
        .press(&["Enter"])
        .shows("Not sent: this has left the inbox");

    let another = Reply::call(
        "report_blocked",
        json!({"reason": "Unclear.", "question": "Round up?"}),
    );
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![another]))
        .resume()
        .exits(3);
    terminal.shows("1 blocked");
    let screen = terminal
        .press(&["Enter"])
        .shows("Not sent: the question has changed");
    has(&screen, "Round up?");
    has(&terminal.quit(), "did not send it:\r\nDollars");
    assert_eq!(world.status()["tasks"][0]["status"], "blocked");
}

#[test]
fn skip_and_waive_ask_first_and_the_dashboard_follows_a_resume_and_a_new_run() {
    let world = blocked(ONE_TASK);
    let terminal = Terminal::watch(&world, "");
    terminal.shows("Needs you.");
    terminal
        .press(&["w"])
        .shows("on your word and without proof?");
    terminal
        .press(&["y"])
        .shows("Not sent: task 1 has handed off no work");
    terminal.press(&["s"]).shows("Go on without this task?");
    terminal.press(&["n"]).shows("s skip");
    assert_eq!(world.status()["tasks"][0]["status"], "blocked");
    terminal
        .press(&["s", "y"])
        .shows("Recorded. Run `autobots team resume`");
    world.resume().exits(0);
    has(&terminal.shows("Autobots Done"), "1 skipped");
    world.commit(&[("plan.md", "# More\n\n- [ ] Triple a number\n")]);
    world.start().exits(3);
    terminal.shows("! 1 Triple a number blocked");
}

#[test]
fn a_models_escapes_stay_text_and_no_color_leaves_no_colour() {
    let world = World::with_plan(ONE_TASK);
    let lines: String = (1..=60).map(|n| format!("line {n}.\n")).collect();
    let message = format!("\x1b]0;owned\x07\x1b[41mred\x1b[5;5H\u{9b}41m 語\n{lines}");
    let cast = Cast::default().part(GENERATOR, "1", 0, vec![tell(&message), blocking()]);
    world.cast(cast).start().exits(3);
    let terminal = Terminal::watch(&world, "NO_COLOR=1");
    terminal
        .press(&["Down"])
        .shows("> The Generator, on task 1: red41m 語");
    lacks(&terminal.press(&["Enter"]).shows("line 1."), "line 60.");
    terminal.press(&["NPage"; 3]).shows("line 60.");
    let bytes = terminal.quit();
    lacks(&bytes, "owned");
    lacks(&bytes, "\u{9b}");
    let styles = regex::Regex::new(r"\x1b\[([0-9;:]*)m").unwrap();
    let used: std::collections::BTreeSet<_> = styles
        .captures_iter(&bytes)
        .map(|style| style[1].to_owned())
        .collect();
    // Bold, dim, and the ends of those.
    assert!(
        used.contains("1")
            && used
                .iter()
                .all(|code| ["", "0", "1", "2", "22"].contains(&&**code)),
        "{used:?}"
    );
}

#[test]
fn the_active_task_of_two_hundred_is_in_view_and_no_size_is_too_small() {
    let task = |n| format!("- [{}] 仕事 number {n}\n", if n < 150 { 'x' } else { ' ' });
    let plan: String = (1..=200).map(task).collect();
    let (world, hold) = (World::with_plan(&plan), Hold::default());
    let running = world.cast(hold.at(GENERATOR, "150", 0)).start_waiting();
    hold.reached();
    let terminal = Terminal::watch(&world, "");
    has(
        &terminal.shows("▶ 150 仕事 number 150 with the Generator"),
        "149 of 200 accepted",
    );
    terminal
        .in_one_burst(|| {
            terminal.press(&["Tab", "Tab"]).press(&["NPage"; 12]);
        })
        .shows("number 200");
    terminal.press(&["Escape"]).shows("▶ 150");
    for keys in [&["Up"][..], &["t", "語語語語語語語"]] {
        terminal.press(keys);
        for (columns, rows) in [
            (1, 1),
            (2, 30),
            (3, 3),
            (5, 9),
            (200, 2),
            (21, 7),
            (300, 90),
        ] {
            terminal.resize(columns, rows);
            // tmux passes on at most four sizes in a second.
            std::thread::sleep(Duration::from_millis(300));
        }
    }
    terminal.resize(80, 24);
    terminal.shows("Tell the Generator");
    drop(running);
    lacks(
        &terminal.shows("Stopped. Run `autobots team resume`"),
        "asking",
    );
    terminal.quit();
    hold.release();
}

#[test]
fn keys_that_come_with_a_new_size_all_arrive() {
    let world = blocked(ONE_TASK);
    let terminal = Terminal::watch(&world, "");
    terminal
        .in_one_burst(|| {
            terminal.resize(70, 20);
            terminal.press(&["t", &"word ".repeat(500), "the end"]);
        })
        .shows("the end");
}

#[test]
fn a_terminal_that_shrinks_and_grows_back_is_drawn_again() {
    let world = blocked(ONE_TASK);
    let terminal = Terminal::watch(&world, "");
    terminal
        .in_one_burst(|| {
            terminal.resize(10, 3);
            std::thread::sleep(Duration::from_millis(300));
            terminal.resize(80, 24);
        })
        .shows("! 1 Double a number blocked");
}

#[test]
fn a_signal_gives_the_terminal_back_and_a_closed_terminal_ends_the_dashboard() {
    for signal in ["TERM", "HUP"] {
        let world = blocked(ONE_TASK);
        let terminal = Terminal::watch(&world, "");
        world.sh(&format!("kill -{signal} $(cat ~/pid)"));
        terminal.shows("exit 0\nmodes restored");
        assert_eq!(
            terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]),
            "0 1\n"
        );
    }
    let world = blocked(ONE_TASK);
    drop(Terminal::watch(&world, ""));
    until("its end", || {
        world
            .sh("ps -o stat= -p $(cat ~/pid) | grep -v Z || true")
            .is_empty()
    });
}

#[test]
fn without_a_terminal_it_names_the_commands_to_use() {
    let world = World::with_plan(ONE_TASK);
    for (args, why) in [
        (&["team", "watch"][..], "needs a terminal"),
        (&["team", "watch", "--json"], "no JSON"),
    ] {
        let ran = world.run(args).exits(2).says(why);
        assert_eq!(ran.says("team status").says("team tail").out, "");
    }
}

#[test]
fn an_error_is_shown_on_a_terminal_that_was_given_back() {
    let world = blocked(ONE_TASK);
    let terminal = Terminal::watch(&world, "");
    world.sh("echo damage >>.git/autobots/runs/*/journal.jsonl");
    has(&terminal.shows("exit 1\nmodes restored"), "error: line");
}
