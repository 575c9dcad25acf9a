//! Judges each acceptance from git and by running its code. It asks Autobots nothing.

use std::collections::BTreeSet;

use crate::world::*;

/// For each acceptance: its files, an input that no test uses, and its test on right and on wrong code.
const EACH_COMMIT: &str = r#"
git log --format='%H %(trailers:key=Autobots-Task,valueonly,separator=+)' | while read -r commit task; do
  files=$(git diff-tree -r --name-only --no-commit-id "$commit" -- . ':!.agent-docs' | tr '\n' ' ')
  if [ -z "$task" ]; then
    [ -z "$files" ] || git merge-base --is-ancestor "$commit" "$start" || echo "$commit accepts nothing, and changes $files"
    continue
  fi
  [ "$files" = "m$task.py plan.md test_m$task.py " ] || echo "task $task changes $files"
  rm -rf ~/judged; mkdir ~/judged
  git archive "$commit" "m$task.py" "test_m$task.py" | tar -x -C ~/judged
  (
    cd ~/judged
    python3 -BSc "from m$task import *; assert times(1009) == $task * 1009" || echo "task $task gives a wrong answer"
    passes() { python3 -BSc "from test_m$task import *; test_product()"; }
    passes || echo "the test of task $task fails"
    echo "def times(n): return n * $task + 1" > "m$task.py"
    ! passes || echo "the test of task $task would miss a fault"
  )
done
python3 -BS check.py || echo "the tests fail at the tip"
git status --porcelain
grep -F '[ ]' plan.md || true
"#;

pub fn objections(world: &World, tasks: usize, reviewed: &BTreeSet<usize>) -> Vec<String> {
    let start = "start=$(git log -1 --format=%H -- check.py)";
    let said = world.sh(&format!("{start}{EACH_COMMIT}"));
    let mut objections: Vec<String> = said.lines().map(Into::into).collect();
    let accepted = world.accepted("feature").into_iter();
    let mut accepted: Vec<usize> = accepted.map(|task| task.parse().unwrap()).collect();
    accepted.sort();
    if accepted != Vec::from_iter(1..=tasks) {
        objections.push(format!("the tasks accepted were {accepted:?}"));
    }
    let unreviewed = accepted.iter().filter(|task| !reviewed.contains(task));
    objections.extend(unreviewed.map(|task| format!("task {task} had no verdict")));
    objections
}
