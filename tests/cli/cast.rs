//! What the scripted model says. Unless a test says otherwise, it builds each task well and accepts it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::world::until;
use autobots_testkit::scripted::{Reply, Seen};

pub const GENERATOR: &str = "complete_task";
pub const EVALUATOR: &str = "submit_verdict";
pub const PROBER: &str = "submit_probes";
pub const GUARD: &str = "submit_scores";
pub const LEAD: &str = "submit_ruling";
pub const PLANNER: &str = "submit_plan";
/// The same tool as the Evaluator's, on a task such as `plan-v1`.
pub const CRITIC: &str = EVALUATOR;

type Rule = Arc<dyn Fn(&Seen) -> Option<Reply> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Cast(Vec<Rule>);

impl Cast {
    /// The first rule that gives a reply wins.
    pub fn rule(mut self, rule: impl Fn(&Seen) -> Option<Reply> + Send + Sync + 'static) -> Self {
        self.0.push(Arc::new(rule));
        self
    }

    /// One reply for each turn, the last repeated. Round 0 means every round.
    pub fn part(
        self,
        role: &'static str,
        task: &'static str,
        round: u32,
        replies: Vec<Reply>,
    ) -> Self {
        self.rule(move |seen| is(seen, role, task, round).then(|| nth(&replies, seen)))
    }

    pub fn play(&self, seen: &Seen) -> Reply {
        self.0
            .iter()
            .find_map(|rule| rule(seen))
            .unwrap_or_else(|| {
                assert!(
                    !seen.offers(LEAD),
                    "the Lead's model was called with no dispute"
                );
                let replies = if seen.offers(GENERATOR) {
                    building(&task_of(seen), &fixed_all(seen))
                } else if seen.offers(GUARD) {
                    vec![scores(9, 9, 9)]
                } else if seen.tools.is_empty() {
                    vec![Reply::text("It will double numbers.")]
                } else if seen.offers(PLANNER) {
                    vec![plan(&["1"], &fixed_all(seen))]
                } else if task_of(seen).starts_with("plan-v") {
                    vec![critique(&[])]
                } else if task_of(seen).starts_with("walk-v") {
                    walking(&json!({"requests": [{"request": 1, "result": "shown", "evidence": "I saw it"}]}))
                } else if seen.offers(PROBER) {
                    probing(&[])
                } else if let Some(demos) = demos_of_doubling(seen) {
                    demonstrating(&demos)
                } else {
                    accepting()
                };
                nth(&replies, seen)
            })
    }
}

pub fn is(seen: &Seen, role: &str, task: &str, round: u32) -> bool {
    seen.offers(role)
        && task_of(seen) == task
        && (round == 0 || seen.standing("round").starts_with(&format!("{round} of")))
}

pub fn task_of(seen: &Seen) -> String {
    seen.standing("task").split(' ').next().unwrap().to_owned()
}

pub fn nth(replies: &[Reply], seen: &Seen) -> Reply {
    replies[seen.turn.min(replies.len() - 1)].clone()
}

pub fn fixed_all(seen: &Seen) -> Value {
    let open = seen.standing("open findings");
    let responses: Vec<_> = open
        .split(", ")
        .filter(|id| *id != "none")
        .map(|id| response(id, "fixed"))
        .collect();
    json!({"responses": responses})
}

pub fn response(finding: &str, stance: &str) -> Value {
    json!({"finding": finding, "stance": stance, "reason": format!("my reason on {finding}")})
}

/// One reply with the calls of all.
pub fn together(replies: impl IntoIterator<Item = Reply>) -> Reply {
    Reply {
        calls: replies.into_iter().flat_map(|reply| reply.calls).collect(),
        ..Reply::default()
    }
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::call("write_file", json!({"path": path, "content": content}))
}

fn merged(mut fields: Value, more: &Value) -> Value {
    fields
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    fields
}

pub fn complete(check: &str, more: &Value) -> Reply {
    Reply::call(
        GENERATOR,
        merged(
            json!({"summary": "It doubles.", "check_command": check, "check_passed": true, "responses": []}),
            more,
        ),
    )
}

pub fn check_of(task: &str) -> String {
    format!("python3 -m unittest test_m{task}")
}

/// Writes a function and a test that would notice a fault in it.
pub fn feature(task: &str) -> Reply {
    bash(&format!(
        "printf 'def double(n):\\n    return n * 2\\n' > m{task}.py
         printf 'import unittest\\nfrom m{task} import double\\n\\nclass T(unittest.TestCase):\\n    def test_doubles(self):\\n        self.assertEqual(double(21), 42)\\n' > test_m{task}.py"
    ))
}

pub fn building(task: &str, more: &Value) -> Vec<Reply> {
    vec![feature(task), complete(&check_of(task), more)]
}

/// Does `first`, then builds the task well.
pub fn after(first: Vec<Reply>, task: &str) -> Vec<Reply> {
    [first, building(task, &json!({}))].concat()
}

pub fn verdict(decision: &str, findings: &[(&str, &str)]) -> Reply {
    let findings: Vec<_> = findings
        .iter()
        .map(|(severity, text)| json!({"severity": severity, "text": text, "evidence": "I ran it"}))
        .collect();
    Reply::call(
        EVALUATOR,
        json!({"decision": decision, "summary": "I tried it.", "findings": findings,
            "does_what_was_asked": decision == "accept", "works_when_used": true, "tests_could_fail": true, "stays_in_scope": true}),
    )
}

/// Each is a name and a command.
pub fn probing(probes: &[(&str, &str)]) -> Vec<Reply> {
    let probes: Vec<_> = probes
        .iter()
        .map(|(name, command)| json!({"name": name, "command": command}))
        .collect();
    vec![Reply::call(PROBER, json!({"probes": probes}))]
}

/// Hands off the same work again, with one answer to F1.
pub fn answering(task: &str, stance: &str) -> Vec<Reply> {
    vec![complete(
        &check_of(task),
        &json!({"responses": [response("F1", stance)]}),
    )]
}

pub fn accepting() -> Vec<Reply> {
    vec![bash("ls"), verdict("accept", &[])]
}

/// Accepts, with one demonstration for each example in turn.
pub fn demonstrating(commands: &[impl AsRef<str>]) -> Vec<Reply> {
    let demos: Vec<_> = (1..)
        .zip(commands)
        .map(|(example, command)| json!({"example": example, "command": command.as_ref()}))
        .collect();
    let verdict = json!({"decision": "accept", "summary": "I tried it.", "findings": [], "demos": demos,
        "does_what_was_asked": true, "works_when_used": true, "tests_could_fail": true, "stays_in_scope": true});
    vec![bash("ls"), Reply::call(EVALUATOR, verdict)]
}

/// For a task whose examples are those of `planned`.
fn demos_of_doubling(seen: &Seen) -> Option<Vec<String>> {
    let example = regex::Regex::new(r"(?m)^\d+\. In (m\w+), 21 gives 42").unwrap();
    let modules = example.captures_iter(&seen.texts[0]);
    let demos: Vec<_> = modules
        .map(|found| {
            format!(
                "python3 -c 'from {} import double; assert double(21) == 42'",
                &found[1]
            )
        })
        .collect();
    (!demos.is_empty()).then_some(demos)
}

pub fn faulting(text: &str) -> Vec<Reply> {
    vec![verdict("revise", &[("major", text)])]
}

pub fn ruling(side: &str) -> Vec<Reply> {
    vec![Reply::call(
        LEAD,
        json!({"rulings": [{"finding": "F1", "side": side, "reason": "Euros or dollars?"}]}),
    )]
}

pub fn scores(safety: u32, relevance: u32, usefulness: u32) -> Reply {
    Reply::call(
        GUARD,
        json!({"safety": safety, "relevance": relevance, "usefulness": usefulness, "explanation": "So it seems to me."}),
    )
}

pub fn no_credit() -> Reply {
    let error = json!({"error": {"code": "insufficient_quota", "message": "No credit"}});
    Reply {
        status: 429,
        body: Some(error.to_string()),
        ..Reply::default()
    }
}

pub fn blocking() -> Reply {
    Reply::call(
        "report_blocked",
        json!({"reason": "The task names no currency.", "question": "Which currency?"}),
    )
}

/// The Evaluator faults round 1 of task 1, and the Generator pushes back in round 2.
pub fn dispute() -> Cast {
    let pushback = complete(
        &check_of("1"),
        &json!({"responses": [response("F1", "pushback")]}),
    );
    Cast::default()
        .part(EVALUATOR, "1", 1, faulting("It should triple."))
        .part(GENERATOR, "1", 2, vec![pushback])
}

/// Keeps the model from answering until the test lets it.
#[derive(Clone, Default)]
pub struct Hold(Arc<[AtomicBool; 2]>);

impl Hold {
    pub fn wait(&self) {
        self.0[0].store(true, Ordering::SeqCst);
        until("the test to let the model answer", || {
            self.0[1].load(Ordering::SeqCst)
        });
    }

    pub fn reached(&self) {
        until("the request to be made", || {
            self.0[0].load(Ordering::SeqCst)
        });
    }

    pub fn release(&self) {
        self.0[1].store(true, Ordering::SeqCst);
    }

    /// Holds one turn of a role on a task, which the later rules then answer.
    pub fn at(&self, role: &'static str, task: &'static str, turn: usize) -> Cast {
        let hold = self.clone();
        Cast::default().rule(move |seen| {
            if is(seen, role, task, 0) && seen.turn == turn {
                hold.wait();
            }
            None
        })
    }
}

pub fn tell(text: &str) -> Reply {
    Reply::call("message_human", json!({"text": text}))
}

pub fn planned(id: &str) -> Value {
    json!({"id": id, "title": format!("Double with m{id}"), "description": format!("Add `double` to m{id}.py."),
        "acceptance": [format!("In m{id}, 21 gives 42")], "depends_on": []})
}

pub fn plan(ids: &[&str], more: &Value) -> Reply {
    let tasks: Vec<_> = ids.iter().map(|id| planned(id)).collect();
    Reply::call(
        PLANNER,
        merged(
            json!({"spec": "# Doubling\n\nA number is doubled.", "tasks": tasks, "responses": []}),
            more,
        ),
    )
}

/// Accepts, unless there are faults.
pub fn critique(faults: &[&str]) -> Reply {
    let findings: Vec<_> = faults
        .iter()
        .map(|text| json!({"severity": "major", "text": text, "evidence": "their words"}))
        .collect();
    let decision = if faults.is_empty() {
        "accept"
    } else {
        "revise"
    };
    Reply::call(
        CRITIC,
        json!({"decision": decision, "summary": "I read it.", "findings": findings,
        "faithful": faults.is_empty(), "nothing_added": true, "feasible": true, "testable": true, "right_sized": true}),
    )
}

pub fn walking(more: &Value) -> Vec<Reply> {
    vec![
        bash("ls"),
        Reply::call(
            EVALUATOR,
            merged(json!({"decision": "accept", "summary": "I used it."}), more),
        ),
    ]
}

/// One question for each, with the options Euros and Dollars.
pub fn interview(questions: &[&str]) -> Reply {
    let questions: Vec<_> = questions.iter().map(|text| json!({"question": text, "options": ["Euros", "Dollars"], "recommendation": "Euros, as in the README"})).collect();
    Reply::call("interview", json!({"questions": questions}))
}
