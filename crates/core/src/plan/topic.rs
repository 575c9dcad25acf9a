//! Tells from headings and captions what each part of a markdown plan is about.

use std::sync::LazyLock;

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use crate::text::pattern;
use regex::Regex;

/// What a part of a plan is about, which decides whether the items in it are tasks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Work,
    /// It holds the work if nothing else does.
    Approach,
    /// How to tell that the work is done.
    Checks,
    /// What is not to be built.
    Excluded,
    Background,
    /// It describes the product. Only a box there is work.
    Reference,
    Unknown,
}

static TITLES: LazyLock<[(Topic, &Regex); 6]> = LazyLock::new(|| {
    [
        (
            Topic::Checks,
            pattern!(
                r"^(?:(?:manual|final|end to end|e2e|automated|local|format|post \w+|testing|testing and|tests and) )*(?:verification|verify|validation|qa|test(?:ing)? (?:plan|strategy|checklist|guide)|manual (?:testing|tests?|checks?)|success (?:criteria|metrics)|acceptance(?: tests?)?|definition of done|done when|(?:exit|done|completion) criteria|how to (?:test|verify)(?: it)?|self review)(?: (?:plan|steps|checklist|criteria|strategy|and \w+))?$"
            ),
        ),
        (
            Topic::Excluded,
            pattern!(
                r"^(?:(?:explicitly )?out of scope.*|non ?goals?.*|not in scope|(?:what (?:we re|we are|s|is) )?not (?:doing|changing|included|planned)|won t (?:do|fix|have)|future(?: \w+){0,2}|(?:for |maybe )?later|deferred(?: \w+)?|postponed|cancell?ed|someday|icebox|nice to haves?|post mvp|follow ups?(?: work)?|stretch goals?|roll ?back(?: plan| steps| strategy)?|(?:rejected|discarded|abandoned)(?: \w+)?|(?:alternatives|options) (?:considered|rejected))$"
            ),
        ),
        (
            Topic::Work,
            pattern!(
                r"^(?:(?:the|proposed|planned|detailed|required|code|implementation|execution|build|next|remaining|current|open|user) )*(?:tasks?|task list|steps|step by step|plan|implementation|changes|to ?dos?|work|work items|action items|phases|milestones|stories|features|slice|sprint|in progress|up next)$"
            ),
        ),
        (
            Topic::Approach,
            pattern!(
                r"^(?:(?:the|proposed|recommended|implementation) )?(?:approach|solution|fix|implementation details)$"
            ),
        ),
        (
            Topic::Background,
            pattern!(
                r"^(?:(?:key|important|open|known|design|technical|implementation|resolved) )*(?:context|overview|summary|background|introduction|purpose|problem|motivation|root cause|notes?|risks?|gotchas|questions|references|assumptions|decisions|considerations|constraints|trade ?offs|alternatives|prerequisites|changelog|current (?:state|behaviou?r)|what (?:already )?exists|appendix|legend)\b"
            ),
        ),
        (
            Topic::Reference,
            pattern!(
                r"^(?:(?:key|critical|relevant|affected|new|modified|expected|technical|tech|functional|non functional|shared|project|repo|file) )*(?:files?|goals?|objectives?|scope|design|architecture|stack|structure|dependencies|conventions|requirements|details|edge cases|review|results?|outcome|impact|status|progress|timeline|estimates?)\b"
            ),
        ),
    ]
});

impl Topic {
    pub fn of(title: &str) -> Self {
        let title = title.to_lowercase();
        if pattern!(r"\((?:out of scope|future|later|deferred|post.mvp)\)\W*$").is_match(&title) {
            return Self::Excluded;
        }
        let name = name(&title);
        let mut titles = TITLES.iter();
        let found = titles.find(|(_, form)| form.is_match(&name));
        found.map_or(Self::Unknown, |(topic, _)| *topic)
    }

    pub fn is_work(self) -> bool {
        matches!(self, Self::Work | Self::Approach)
    }

    /// Whether even a box here is no task.
    pub fn rules_out_tasks(self) -> bool {
        matches!(self, Self::Checks | Self::Excluded)
    }
}

/// A title's words in lower case, without its number, its signs or a remark after it.
pub fn name(title: &str) -> String {
    let title = title.trim_start_matches(|c: char| !c.is_alphabetic());
    let title = title.split(['(', ':', '—', '–']).next().unwrap_or_default();
    let title = title.to_lowercase().replace(['&', '/'], " and ");
    let words = title.split(|c: char| !c.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// Where a line stands in the plan: its topic, and the headings that give it that topic.
#[derive(Clone, Copy)]
pub struct LineContext {
    pub topic: Topic,
    /// The nearest heading above it. For a heading, the one that it is a part of.
    pub heading: Option<usize>,
    /// The heading or caption that gives it its topic.
    pub named_at: Option<usize>,
}

pub fn settings(lines: &[PlanLine]) -> Vec<LineContext> {
    let top = LineContext {
        topic: Topic::Unknown,
        heading: None,
        named_at: None,
    };
    let mut open: Vec<(usize, LineContext)> = Vec::new();
    let mut caption: Option<(usize, Topic)> = None;
    let mut settings = Vec::with_capacity(lines.len());
    for (index, line) in lines.iter().enumerate() {
        if let Some((level, title)) = line.heading() {
            // "# Test plan" is the name of the whole file.
            let is_title = level == 1 && open.is_empty();
            open.retain(|(outer, _)| *outer < level);
            let mut setting = open.last().map_or(top, |(_, outer)| *outer);
            if let Some(topic) = own_topic(title, setting.topic).filter(|_| !is_title) {
                setting.topic = topic;
                setting.named_at = Some(index);
            }
            settings.push(setting);
            setting.heading = Some(index);
            open.push((level, setting));
            caption = None;
            continue;
        }
        caption = captioned(line)
            .map(|topic| (index, topic))
            .or(caption.filter(|(start, _)| reaches(lines, *start, index)));
        let section = open.last().map_or(top, |(_, setting)| *setting);
        settings.push(match caption {
            Some((start, topic)) if !section.topic.rules_out_tasks() => LineContext {
                topic,
                named_at: Some(start),
                ..section
            },
            _ => section,
        });
    }
    settings
}

/// `None` if the heading takes the topic of the section that it is in.
fn own_topic(title: &str, outer: Topic) -> Option<Topic> {
    let style = Label::of_heading(title).map(|label| label.style);
    match (outer, style, Topic::of(title)) {
        (Topic::Excluded, ..) => None,
        (_, _, Topic::Excluded) => Some(Topic::Excluded),
        (_, Some(Style::Task), _) => Some(Topic::Work),
        (Topic::Checks, ..) => None,
        (_, Some(Style::Story | Style::Step | Style::Phase), _) => Some(Topic::Work),
        (_, _, Topic::Unknown) => None,
        (_, _, topic) => Some(topic),
    }
}

/// The topic of a line such as `**Acceptance criteria:**`, or of a bullet that only groups others.
fn captioned(line: &PlanLine) -> Option<Topic> {
    let text = match &line.kind {
        LineKind::Prose => line.text,
        LineKind::Item(item) if item.checkbox.is_none() && item.number.is_none() => item.text,
        _ => return None,
    };
    let words = text.trim_matches(['*', '_', ':', ' ']);
    if line.indent > 1 || words.len() > 60 || words.contains(':') {
        return None;
    }
    let is_set_off = words.len() < text.trim().len();
    Some(Topic::of(words))
        .filter(|topic| topic.rules_out_tasks() || (is_set_off && *topic != Topic::Unknown))
}

/// A caption holds for the list under it, up to the first blank line. A bullet holds for what it encloses.
fn reaches(lines: &[PlanLine], caption: usize, index: usize) -> bool {
    let line = &lines[index];
    let is_enclosed = line.is_blank() || line.indent > lines[caption].indent + 1;
    if lines[caption].item().is_some() {
        return is_enclosed;
    }
    is_enclosed || index <= caption + 2 || !lines[index - 1].is_blank()
}
