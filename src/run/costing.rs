//! What the human is told about money before a run starts.

use autobots_config::Limits;
use autobots_core::handoff::Role;
use autobots_core::text::{counted, listed, money, rounded};
use autobots_core::usage::TokenUsage;
use autobots_journal::{History, SpendingMeter};
use autobots_model::{Model, Models, Tariff};

/// An assumption, not a measurement: the model calls of each role on an ordinary task.
const CALLS: [(Role, u64); 3] = [
    (Role::Generator, 40),
    (Role::Evaluator, 25),
    (Role::Lead, 2),
];
/// The assumed model calls of each role on one plan.
const PLANNING: [(Role, u64); 2] = [(Role::Planner, 25), (Role::Critic, 15)];
/// The assumed tokens of one model call.
const CALL: TokenUsage = TokenUsage {
    input: 500,
    output: 600,
    cache_read: 22_000,
    cache_write: 2000,
    estimated: true,
};
/// The estimate runs from this many times less to this many times more.
const SPREAD: u64 = 3;

/// One line for each model that the run can come to use: who pays, and at what price.
pub fn billing(models: &Models, plans: bool) -> Vec<String> {
    models.reachable(plans).into_iter().map(bill_of).collect()
}

pub fn bill_of(model: &Model) -> String {
    let price = match &model.tariff {
            Tariff::Known(price) => format!("A million tokens cost {} in and {} out.", money(price.input), money(price.output)),
            Tariff::Assumed(price, like) => format!(
                "Its price is not listed, so it is counted as {like}: {} in and {} out for a million tokens. [prices] corrects that.",
                money(price.input),
                money(price.output)
            ),
            Tariff::Free => "It is counted as free.".into(),
            Tariff::Unknown => "Its price is unknown, so the cap on money cannot stop it until you add it under [prices].".into(),
        };
    format!("{} is billed to {}. {price}", model.name(), model.payer())
}

pub fn estimate(models: &Models, tasks: usize) -> String {
    let calls = CALLS.map(|(role, count)| (role, count * tasks as u64));
    format!(
        "A rough estimate for {}: {}.",
        counted(tasks, "task"),
        range(models, &calls)
    )
}

pub fn estimate_of_planning(models: &Models) -> String {
    format!(
        "A rough estimate for the planning: {}. The plan will give one for the building.",
        range(models, &PLANNING)
    )
}

fn range(models: &Models, calls: &[(Role, u64)]) -> String {
    let tokens: u64 = calls
        .iter()
        .map(|(_, count)| count * (CALL.prompt() + CALL.output))
        .sum();
    let dollars: Option<f64> = calls
        .iter()
        .map(|(role, count)| Some(models.for_role(*role).tariff.dollars(&CALL)? * *count as f64))
        .sum();
    let price = dollars.filter(|dollars| *dollars > 0.0).map(|dollars| {
        format!(
            ", or {} to {}",
            money(dollars / SPREAD as f64),
            money(dollars * SPREAD as f64)
        )
    });
    format!(
        "{} to {} tokens{}",
        rounded(tokens / SPREAD),
        rounded(tokens * SPREAD),
        price.unwrap_or_default()
    )
}

pub fn caps(limits: &Limits, so_far: Option<&History>) -> String {
    let cap = |meter: SpendingMeter| {
        so_far.map_or(autobots_agent::cap_in_settings(meter, limits), |history| {
            history.cap(meter, autobots_agent::cap_in_settings(meter, limits))
        })
    };
    let spent = so_far.map(|history| format!(" Spent so far: {}.", history.spending.total));
    format!(
        "The run pauses and asks at each of its caps: {}.{}",
        listed(SpendingMeter::ALL.map(|meter| meter.show(cap(meter)))),
        spent.unwrap_or_default()
    )
}
