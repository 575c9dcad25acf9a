//! A line of the activity stream, for a person.

use crate::activity::{Act, Activity, MODEL, PAUSE, Wait};
use crate::text::{duration, headline};

const WIDTH: usize = 160;

/// `None` for what only the watchers care about.
pub fn describe(activity: &Activity) -> Option<String> {
    let (text, role) = (
        &activity.text,
        activity
            .role
            .map(|role| role.to_string())
            .unwrap_or_default(),
    );
    Some(match &activity.act {
        Act::Started => "The team starts.".into(),
        Act::Notice { .. } => text.clone(),
        Act::Call { tool, .. } | Act::Result { tool, .. } if tool == PAUSE => return None,
        Act::Call { tool, .. } if tool == MODEL => return None,
        Act::Result { tool, ok, .. } if tool == MODEL => {
            return (*ok && !text.trim().is_empty())
                .then(|| format!("{role} says: {}", headline(text, WIDTH)));
        }
        Act::Call { tool, .. } => format!("{role} > {tool} {}", headline(text, WIDTH)),
        Act::Result {
            tool, ok, millis, ..
        } => {
            let took = match millis {
                0..10_000 => format!("{:.1} s", *millis as f64 / 1000.0),
                _ => duration(millis / 1000),
            };
            format!(
                "{role} < {tool} {} in {took}  {}",
                if *ok { "ok" } else { "failed" },
                headline(text, WIDTH / 2)
            )
        }
        Act::Waiting {
            on: Wait::Calls, ..
        } => return None,
        Act::Waiting { .. } => format!("{role} waits: {}", headline(text, WIDTH)),
        Act::Alive { .. } | Act::Resumed { .. } => return None,
    })
}
