//! Ticks accepted tasks in a plan that the user may have edited since the run began.

use crate::plan::{self, Task};
use crate::text::Redactor;

/// Ids may have shifted, so titles must agree.
pub fn tick_all(bytes: &mut Vec<u8>, path: &str, accepted: &[Task], redactor: &Redactor) {
    let now = plan::parse(bytes, path).map(|plan| plan.tasks);
    let now = now.unwrap_or_default();
    for task in accepted {
        let titles = [task.title.clone(), redactor.redact(&task.title)];
        let namesakes = now.iter().filter(|other| titles.contains(&other.title));
        let found = namesakes.min_by_key(|other| (other.id != task.id, other.done));
        let ticked = match found {
            Some(found) => plan::tick(bytes, &found.id).filter(|_| !found.done),
            None => titles.iter().find_map(|it| plan::tick_titled(bytes, it)),
        };
        if let Some(ticked) = ticked {
            *bytes = ticked;
        }
    }
}
