//! Ticks accepted tasks in a plan that the user may have edited since the run began.

use autobots_core::plan;
use autobots_core::plan::Task;
use autobots_core::text::Redactor;

/// Ticks each of the `accepted` tasks in a plan's `bytes`. A task is found by its title, since an
/// edit may have shifted the ids.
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
