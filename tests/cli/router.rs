//! Work goes to the model of its class, moves up when it keeps failing, and stays local.

use crate::cast::*;
use crate::world::{ONE_TASK, Ran, World, has, lacks, put};

/// Never called: the tests show that it is not chosen. The name is reserved, and has no host.
const FAR: &str = "[providers.far]\nkind = 'openai'\nbase_url = 'http://far.invalid/v1'\n";

/// Runs with these `[models]` in place of the world's own, which name the Evaluator.
fn run(world: &World, settings: &str, args: &[&str]) -> Ran {
    world.run(&["--version"]);
    let usual = std::fs::read_to_string(world.home.join("test.toml")).unwrap();
    let provider = usual.split("[models]").next().unwrap();
    let config = world.home.join("routed.toml");
    put(&config, &format!("{provider}{FAR}{settings}"));
    let mut command = world.command(env!("CARGO_BIN_EXE_autobots"));
    command
        .args(args)
        .arg("--config")
        .arg(config)
        .output()
        .unwrap()
        .into()
}

fn models(world: &World, role: &str, round: u32) -> Vec<String> {
    let asked = world.asked(role, "1", round).into_iter();
    let mut models: Vec<_> = asked.map(|seen| seen.model).collect();
    models.dedup();
    models
}

const START: [&str; 5] = ["team", "start", "--plan", "plan.md", "--no-wait"];

#[test]
fn a_task_that_keeps_failing_moves_up_and_is_then_reviewed_by_another_family() {
    let world = World::with_plan(ONE_TASK);
    let faults = || {
        Cast::default()
            .part(EVALUATOR, "1", 1, faulting("It should triple."))
            .part(EVALUATOR, "1", 2, faulting("It should halve."))
    };
    let settings = "[router]\nexecutor = 'test/qwen-small'\nreasoning = 'test/llama-big'\nplanner = 'far/huge'";
    let moved = "The Generator moves to test/llama-big, the reasoning class, after 2 rounds were sent back.";
    world.cast(faults().part(GENERATOR, "1", 3, vec![blocking()]));
    run(&world, settings, &START)
        .says("Generator: test/qwen-small, because it is router.executor")
        .says("Generator: may move to test/llama-big")
        .says("test/llama-big is billed to")
        .says("No work moves to the planner class, because far/huge is remote")
        .says(moved);

    world.cast(faults());
    run(&world, settings, &["team", "reply", "1", "Euros"]).exits(0);
    let resumed = run(&world, settings, &["team", "resume", "--no-wait"]).exits(0);
    lacks(&(resumed.out + &resumed.err), "far/huge is billed");
    assert_eq!(models(&world, GENERATOR, 2), ["qwen-small"]);
    assert_eq!(models(&world, GENERATOR, 3), ["llama-big"]);
    assert_eq!(models(&world, EVALUATOR, 0), ["llama-big", "qwen-small"]);
    let trail = world.trail("1");
    assert_eq!(trail.matches(moved).count(), 1, "{trail}");
    has(&trail, "Hand-off, round 2\n\n*Generator · test/qwen-small");
    has(&trail, "Hand-off, round 3\n\n*Generator · test/llama-big");
    has(
        &trail,
        "The Evaluator moves to test/qwen-small, to be of another family",
    );
}

#[test]
fn a_large_task_goes_to_the_long_context_model_unless_that_is_remote_or_the_role_is_named() {
    let plan = format!(
        "{ONE_TASK}{}",
        "  Mind this case too, and the one after it.\n".repeat(1300)
    );
    for (settings, expected) in [
        ("[router]\nlong-context = 'test/roomy'", "roomy"),
        ("[router]\nlong-context = 'far/roomy'", "usual"),
        (
            "generator = 'test/mine'\n[router]\nlong-context = 'test/roomy'",
            "mine",
        ),
    ] {
        let world = World::with_plan(&plan);
        world.cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]));
        let ran = run(
            &world,
            &format!("[models]\ndefault = 'test/usual'\n{settings}"),
            &START,
        );
        assert_eq!(
            models(&world, GENERATOR, 0),
            [expected],
            "{}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
fn doctor_tries_each_class_and_a_repo_cannot_allow_remote_models_by_itself() {
    let world = World::with_plan(ONE_TASK);
    let usual = "[models]\ndefault = 'test/usual'\n[router]\n";
    run(
        &world,
        &format!("{usual}reasoning = 'far/big'"),
        &["doctor"],
    )
    .exits(0)
    .says("No work moves to the reasoning class");
    run(&world, &format!("{usual}fast = 'tset/small'"), &["doctor"])
        .says("no provider called \"tset\"");

    let own = std::fs::read_to_string(world.home.join("test.toml")).unwrap();
    let keyless = own
        .split("api_key_env")
        .next()
        .unwrap()
        .replace("providers.test", "providers.odd")
        .replace("/v1", "");
    run(
        &world,
        &format!("{keyless}{usual}fast = 'odd/small'"),
        &["doctor"],
    )
    .exits(1)
    .says("the provider \"odd\"");

    world.commit(&[("autobots.toml", "[router]\nallow_remote = true\n")]);
    run(&world, usual, &START)
        .says("router.allow_remote = true")
        .says("autobots trust");
    assert!(world.seen().is_empty());
}
