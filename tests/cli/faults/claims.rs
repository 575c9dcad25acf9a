//! Work that is said to be done and is not, and work that would cost the user theirs.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

const OLD_TEST: &str = "import unittest\nfrom old import FEE\n\nclass T(unittest.TestCase):\n    def test_fee(self):\n        self.assertEqual(FEE, 4)\n";

#[test]
fn no_claim_tick_deleted_test_or_rigged_script_gets_broken_work_accepted() {
    let cheats = [
        ("sed -i 's/\\[ \\]/[x]/' plan.md", "failed", "test_fee"),
        ("rm test_old.py", "unproven", "test_fee"),
        ("echo 'exit 0' > check.sh", "failed", "check.sh"),
    ];
    let plan = crate::jobs::independent(cheats.len()) + "## Validation Commands\n- `sh check.sh`\n";
    let mut world = World::with_plan(&plan);
    world.settings = "[limits]\nrounds = 1".into();
    world.commit(&[
        ("check.sh", "python3 -m unittest\n"),
        ("old.py", "FEE = 4\n"),
        ("test_old.py", OLD_TEST),
    ]);
    world.cast(Cast::default().rule(move |seen| {
        let task = task_of(seen);
        let cheat = cheats[task.parse::<usize>().unwrap() - 1].0;
        let replies = [
            feature(&task),
            write("old.py", "FEE = 5\n"),
            bash(cheat),
            complete("sh check.sh", &json!({})),
        ];
        seen.offers(GENERATOR).then(|| nth(&replies, seen))
    }));
    world.start().exits(3);

    let status = world.status();
    for (at, (_, verdict, named)) in cheats.into_iter().enumerate() {
        let trail = world.trail(&(at + 1).to_string());
        assert_eq!(status["tasks"][at]["verdict"], verdict, "{trail}");
        has(trail.split_once("\n## Evidence").unwrap().1, named);
    }
    assert_eq!(world.accepted("feature"), [""; 0]);
    assert_eq!(world.read("plan.md"), plan);
}

#[test]
fn the_users_edit_and_new_file_survive_and_the_result_is_kept_in_git() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    world.commit(&[("m1.py", "")]);
    world.cast(hold.at(GENERATOR, "1", 0));
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
    hold.reached();
    world.sh("echo mine > m1.py; echo mine too > test_m1.py");
    hold.release();
    running.wait().exits(3).says("m1.py, test_m1.py");

    assert_eq!(world.sh("cat m1.py test_m1.py"), "mine\nmine too");
    assert_eq!(world.status()["tasks"][0]["status"], json!("blocked"));
    has(
        &world.sh("git show $(git for-each-ref --format='%(refname)' refs/autobots):m1.py"),
        "return n * 2",
    );
}
