//! A user's whole journey, killed at any instant: a goal is planned and built, a change is added, a task is undone,
//! and the result is landed.

use serde_json::json;

use super::checker::litter;
use super::killer::{Aim, RESUME, has_begun, life_of};
use crate::cast::*;
use crate::world::*;
use autobots_testkit::fuzzing::Dice;
use autobots_testkit::scripted::Reply;

/// Each command, and the task that shows that it was taken.
const COMMANDS: [(&[&str], &str); 4] = [
    (
        &["team", "start", "Double numbers", "--yes", "--no-wait"],
        "plan-v1",
    ),
    (&["team", "add", "Double again", "--no-wait"], "add-1"),
    (&["team", "undo", "1", "--no-wait"], "undo-1"),
    (&["team", "land"], ""),
];

/// The project's check cannot run until a model has found its set-up. Two tasks are built side by side, and each has a
/// demonstration.
fn world() -> World {
    let mut world = World::with_plan("");
    world.settings = "[limits]\njobs = 2".into();
    world.commit(&[
        (".gitignore", "rates.py\n__pycache__\n"),
        ("generate.sh", "echo 'RATE = 2' >rates.py\n"),
        ("test_rates.py", "import unittest\nimport rates\n\nclass T(unittest.TestCase):\n    def test_rate(self):\n        self.assertEqual(rates.RATE, 2)\n"),
    ]);
    world.sh("git branch -m main");
    world.cast(Cast::default().rule(|seen| {
        if seen.offers("submit_setup") {
            return Some(Reply::call(
                "submit_setup",
                json!({"prepare": "sh generate.sh"}),
            ));
        }
        if seen.offers(PLANNER) {
            return Some(plan(&["1", "2"], &json!({})));
        }
        (seen.offers(GENERATOR) && task_of(seen) == "add-1")
            .then(|| nth(&building("3", &json!({})), seen))
    }));
    world
}

/// Kills each command up to `most` times. After a kill the user resumes, or gives the command again if it was not
/// taken. Gives where each kill fell and whether descendants died too, and what is wrong in the end.
pub fn travel(dice: &mut Dice, most: [usize; 4]) -> (Vec<(String, bool)>, Vec<String>) {
    let (world, mut kills) = (world(), Vec::new());
    for ((command, task), most) in COMMANDS.into_iter().zip(most) {
        for life in 0.. {
            let aim = match () {
                () if life >= most => Aim::default(),
                () if task.is_empty() => Aim::soon(dice),
                () => Aim::random(dice),
            };
            let is_taken = match task {
                "" => false,
                "plan-v1" => has_begun(&world),
                _ => world.status()["tasks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|it| it["id"] == task),
            };
            let resume = [&RESUME[..], &["--yes"]].concat();
            match life_of(&world, if is_taken { &resume } else { command }, &aim) {
                Ok(place) => kills.push((format!("`{}`: {place}", command[1]), aim.descendants)),
                Err(ended) if ended.code == 0 => break,
                Err(ended) => {
                    let wrong =
                        format!("`{}` ended with {}:\n{}", command[1], ended.code, ended.out);
                    return (kills, vec![wrong]);
                }
            }
        }
    }
    (kills, violations(&world))
}

fn violations(world: &World) -> Vec<String> {
    let mut accepted = world.accepted("main");
    accepted.sort();
    let demos = "git ls-files '.agent-docs/demos/*.sh' | cut -d/ -f4- | xargs";
    let code = |args: &[&str]| world.run(args).code.to_string();
    let facts = [
        ("the tasks accepted", accepted.join(" "), "1 2 add-1 undo-1"),
        ("the modules", world.sh("ls m*.py | xargs"), "m2.py m3.py"),
        ("the demonstrations", world.sh(demos), "2/1.sh"),
        ("the runs", world.sh("ls .agent-docs/review | wc -l"), "1"),
        (
            "later plans",
            world.sh("git ls-files '.agent-docs/*v2*'"),
            "",
        ),
        ("uncommitted files", world.sh("git status --porcelain"), ""),
        ("the audit", code(&["trail", "verify", "--strict"]), "0"),
    ];
    let wrong = facts.into_iter().filter(|(_, found, right)| found != right);
    let wrong = wrong.map(|(what, found, right)| format!("{what}: {found}, not {right}"));
    wrong.chain(litter(world)).collect()
}
