//! Reads and changes the file of a proposed plan, just as its owner could in an editor.

use std::collections::BTreeMap;
use std::path::PathBuf;

use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::PlanProposal;
use autobots_core::plan::{self, Example, Plan, TaskId};
use autobots_core::text::{digest, plain};
use autobots_host::bounded;
use autobots_journal::History;
use autobots_journal::trail::plan_path;

pub struct PlanFile {
    path: PathBuf,
    version: String,
    pub plan: Plan,
    /// Stands for this version and its text, so that nobody answers a plan that they have not seen.
    pub stamp: String,
}

/// The names of the fields that hold an example's words, and whether it is struck.
pub fn fields_of(task: usize, example: usize) -> [String; 2] {
    ["example", "strike"].map(|what| format!("{what}-{task}-{example}"))
}

impl PlanFile {
    pub fn of(history: &History, proposal: &PlanProposal) -> Result<Self> {
        let run_spec = &history.run_spec;
        let path = run_spec
            .worktree
            .join(plan_path(&run_spec.run, &proposal.version));
        let bytes = bounded::read(&path, plan::MAX_BYTES)
            .unwrap_or_else(|_| proposal.file.clone().into_bytes());
        Ok(Self {
            plan: plan::parse(&bytes, &path.display().to_string())?,
            stamp: digest([proposal.version.as_bytes(), &bytes].concat()),
            version: proposal.version.clone(),
            path,
        })
    }

    /// Writes the examples as the form has them. A task whose examples are all struck goes with them.
    pub fn edit(self, form: &BTreeMap<String, String>) -> Result<()> {
        if form.get("stamp") != Some(&self.stamp) {
            return Err(Error::input("the plan has changed since you read it")
                .hint("Read it again, and then answer."));
        }
        let mut tasks = Vec::new();
        let mut gone = BTreeMap::<TaskId, Vec<TaskId>>::new();
        for (at, task) in self.plan.tasks.iter().enumerate() {
            let edited = task
                .marked_examples()
                .enumerate()
                .filter_map(|(number, example)| {
                    let [words, strike] = fields_of(at, number).map(|name| form.get(&name));
                    let typed = words
                        .map(|it| plain(&it.replace("\r\n", "\n")))
                        .filter(|it| it.trim() != example.text.trim());
                    let text = typed.unwrap_or(example.text);
                    (strike.is_none() && !text.trim().is_empty()).then_some(Example {
                        text,
                        kind: example.kind,
                    })
                });
            match task.clone().with_examples(Vec::from_iter(edited)) {
                now if now.examples.is_empty() && !task.examples.is_empty() => {
                    drop(gone.insert(now.id, now.depends_on))
                }
                now => tasks.push(now),
            }
        }
        if tasks == self.plan.tasks {
            return Ok(());
        } else if tasks.is_empty() {
            return Err(
                Error::input("every example is struck, so nothing would be built")
                    .hint("Keep one, or turn the plan down."),
            );
        }
        for task in &mut tasks {
            // What needed a task that is gone needs what that one did.
            while let Some(at) = task.depends_on.iter().position(|id| gone.contains_key(id)) {
                let needs = gone[&task.depends_on.remove(at)]
                    .iter()
                    .filter(|id| !task.depends_on.contains(id));
                let needs = Vec::from_iter(needs.cloned());
                task.depends_on.extend(needs);
            }
        }
        let text = plan::render(&self.version, &self.plan.goal, &tasks);
        std::fs::write(&self.path, text).or_could_not(format!("write {}", self.path.display()))
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use autobots_testkit::fuzzing::{Dice, fuzz, mutated, require};

    #[test]
    fn any_words_for_an_example_change_only_that_example() {
        let examples = ["Kim books a place", "Lee cancels"].map(|text| Example {
            text: text.into(),
            kind: Default::default(),
        });
        let mut first = plan::parse(b"- [ ] Book\n- [ ] Cancel\n", "plan.md").unwrap();
        for (task, example) in first.tasks.iter_mut().zip(examples) {
            *task = task.clone().with_examples(vec![example]);
        }
        let stored = plan::render("v1", "Yoga", &first.tasks);
        let words = [
            "\n## Task 9: More\n",
            "\n- [ ] ",
            "\n```",
            "<!--",
            "\nCheck: true\n",
            "\nDepends on: 2\n",
            "\r",
            "\n---\n",
            "語",
        ];
        let sample = "Kim books the last place\n\n  Class | Places\n  Yin | 0".to_owned();
        let make = move |dice: &mut Dice| mutated(dice, std::slice::from_ref(&sample), &words);
        let folder = tempfile::tempdir().unwrap();
        fuzz("the plan's form", 200, make, move |input| {
            let path = folder.path().join("plan.md");
            std::fs::write(&path, &stored).unwrap();
            let read = || plan::parse(&std::fs::read(&path).unwrap(), "plan.md");
            let before = read().unwrap();
            let file = PlanFile {
                path: path.clone(),
                version: "v1".into(),
                plan: before.clone(),
                stamp: String::new(),
            };
            let [field, _] = fields_of(0, 0);
            let words = format!("Kim {}", String::from_utf8_lossy(input));
            let form = BTreeMap::from([("stamp".into(), String::new()), (field, words)]);
            require(file.edit(&form).is_ok(), "it is refused")?;
            let after = read().map_err(|error| error.message)?;
            let without = |plan: &Plan| plan.tasks[0].clone().with_examples(Vec::new());
            require(
                after.tasks.len() == 2 && after.tasks[1] == before.tasks[1],
                "another task has changed",
            )?;
            require(without(&after) == without(&before), "the task has changed")?;
            require(
                after.tasks[0].examples.len() == 1,
                "it is no longer one example",
            )?;
            Ok(true)
        });
    }
}
