//! A line of the activity stream, for a person.

use autobots_core::text::{duration, headline};
use autobots_host::activity::{Activity, ActivityKind, MODEL, PAUSE, WaitReason};

const WIDTH: usize = 160;

/// One line of text for `activity`. `None` for what only the watchers care about.
pub fn describe(activity: &Activity) -> Option<String> {
    let text = &activity.text;
    let role = activity
        .role
        .map(|role| role.to_string())
        .unwrap_or_default();
    Some(match &activity.act {
        ActivityKind::Started => "The team starts.".into(),
        ActivityKind::Notice { .. } => text.clone(),
        ActivityKind::Call { tool, .. } | ActivityKind::Result { tool, .. } if tool == PAUSE => {
            return None;
        }
        ActivityKind::Call { tool, .. } if tool == MODEL => return None,
        ActivityKind::Result { tool, ok, .. } if tool == MODEL => {
            return (*ok && !text.trim().is_empty())
                .then(|| format!("{role} says: {}", headline(text, WIDTH)));
        }
        ActivityKind::Call { tool, .. } => format!("{role} > {tool} {}", headline(text, WIDTH)),
        ActivityKind::Result {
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
        ActivityKind::Waiting {
            on: WaitReason::Calls,
            ..
        } => return None,
        ActivityKind::Waiting { .. } => format!("{role} waits: {}", headline(text, WIDTH)),
        ActivityKind::Alive { .. } | ActivityKind::Resumed { .. } => return None,
    })
}
