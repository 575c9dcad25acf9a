//! The report's top, for a pull request. All that is not ours is in code spans, where a forge acts on nothing.

use super::Report;
use super::concern::Concern;
use super::examples::ReportedExample;
use super::tasks::ReportedTask;
use super::words::Piece;
use autobots_core::text::{counted, pattern};

/// The most lines that are shown beneath one concern.
const DETAILS: usize = 8;
const LEGEND: &str = "Autobots computed this from the evidence. Text set as code is a command, or was written by a model, a plan or a program.";

impl Report {
    /// The report in at most `most_bytes`. To fit, it drops details first, then tasks, then the least risky concerns.
    ///
    /// `link` gives the URL of a path in the repo.
    pub fn markdown(&self, link: &dyn Fn(&str) -> String, most_bytes: usize) -> String {
        let answer = &self.answer;
        let heading = format!("## Can I ship this? {}\n", answer.ship.words());
        let commit = self
            .head
            .iter()
            .map(|head| format!(" This is about commit {}.", span(head.short())));
        let top = format!(
            "{heading}\n{} {}{}\n\n{}**Next:** {}\n",
            answer.reason,
            answer.grounds.join(" "),
            commit.collect::<String>(),
            String::from_iter(
                self.cover_examples()
                    .pop()
                    .map(|it| pictures(it, link, false) + "\n\n")
            ),
            sentence(&self.next_step()),
        );
        let tasks: Vec<_> = self
            .tasks
            .iter()
            .map(|task| task_line(task, link))
            .collect();
        let page = |examples: &[String], concerns: &[String], tasks: &[String], note: &str| {
            let examples = section("What you asked for", examples);
            let concerns = section("What needs you", concerns);
            let tasks = section("Tasks", tasks);
            format!("{top}{concerns}{examples}{tasks}\n{note}{LEGEND}\n")
        };
        let detailed: Vec<_> = self
            .concerns
            .iter()
            .map(|each| headline(each) + &details(each))
            .collect();
        let examples = Vec::from_iter(self.examples.iter().map(|it| example_lines(it, link)));
        let whole = page(&examples, &detailed, &tasks, "");
        if whole.len() <= most_bytes {
            return whole;
        }

        let concerns: Vec<_> = self.concerns.iter().map(headline).collect();
        let keeping = |lines: usize| {
            let shown = lines.min(concerns.len());
            let listed = lines.saturating_sub(concerns.len());
            let note = format!(
                "**Left out for lack of room:** all examples and details, {} for you and {}. `autobots team report` has everything.\n\n",
                counted(concerns.len() - shown, "point"),
                counted(tasks.len() - listed, "task"),
            );
            page(&[], &concerns[..shown], &tasks[..listed], &note)
        };
        let counts: Vec<_> = (0..=concerns.len() + tasks.len()).collect();
        match counts.partition_point(|lines| keeping(*lines).len() <= most_bytes) {
            0 => Some(format!("{heading}\nAll else is left out.\n"))
                .filter(|least| least.len() <= most_bytes)
                .unwrap_or_default(),
            fitting => keeping(fitting - 1),
        }
    }
}

fn section(heading: &str, lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        _ => format!("\n### {heading}\n\n{}", lines.concat()),
    }
}

fn headline(concern: &Concern) -> String {
    format!("- {}. {}\n", sentence(&concern.headline), concern.meaning)
}

fn details(concern: &Concern) -> String {
    let items = concern.items.iter().map(|item| span(item.as_str()));
    let quotes = concern
        .quotes
        .iter()
        .map(|quote| format!("{}: {}", quote.label, span(&quote.text.cut(400))));
    let mut lines: Vec<_> = items.chain(quotes).collect();
    if lines.len() > DETAILS {
        let more = lines.split_off(DETAILS).len();
        lines.push(format!("and {more} more, in `autobots team report`"));
    }
    lines.extend((!concern.next.is_empty()).then(|| sentence(&concern.next)));
    lines.iter().map(|line| format!("  - {line}\n")).collect()
}

fn example_lines(example: &ReportedExample, link: &dyn Fn(&str) -> String) -> String {
    let line = format!(
        "- **{}**: {}\n",
        example.words(),
        span(&example.text.cut(300))
    );
    match pictures(example, link, true) {
        none if none.is_empty() => line,
        pictures => format!("{line}\n  {pictures}\n\n"),
    }
}

/// An example's committed pictures, side by side.
fn pictures(example: &ReportedExample, link: &dyn Fn(&str) -> String, with_before: bool) -> String {
    let [desktop, phone, before] = &example.committed;
    let before = before.as_ref().filter(|_| with_before);
    let all = [
        ("Before", before),
        ("On a computer", desktop.as_ref()),
        ("On a phone", phone.as_ref()),
    ];
    let image = |(title, path): (&str, Option<&String>)| {
        Some(format!(
            "<img height=\"220\" alt=\"{title}\" title=\"{title}\" src=\"{}\">",
            url(path?, link)
        ))
    };
    Vec::from_iter(all.into_iter().filter_map(image)).join(" ")
}

fn url(path: &str, link: &dyn Fn(&str) -> String) -> String {
    let escape = |found: &regex::Captures<'_>| format!("%{:02X}", found[0].as_bytes()[0]);
    pattern!(r#"[\x00-\x20()<>"\\]"#)
        .replace_all(&link(path), escape)
        .into_owned()
}

fn task_line(task: &ReportedTask, link: &dyn Fn(&str) -> String) -> String {
    let trail = task
        .trail
        .iter()
        .map(|path| format!(" ([trail]({}))", url(path, link)));
    format!(
        "- Task {}, **{}**: {}{}\n",
        piece(&task.name),
        task.standing.words(),
        span(&task.title.cut(120)),
        trail.collect::<String>()
    )
}

fn sentence(words: &[Piece]) -> String {
    words.iter().map(piece).collect()
}

fn piece(piece: &Piece) -> String {
    match piece {
        Piece::Ours(text) => text.clone(),
        Piece::Theirs(text) => span(&text.cut(120)),
        Piece::Code(text) => span(text),
    }
}

/// `line` as a code span. It loses its own backticks, because forges disagree on how long a fence may be.
fn span(line: &str) -> String {
    match line {
        "" => "(empty)".into(),
        _ => format!("`{}`", unlinked(&line.replace('`', "'"))),
    }
}

/// Breaks each mention and reference with a word joiner. A squash merge copies a title and a body
/// into a commit message, where a code span means nothing.
pub fn unlinked(text: &str) -> String {
    let text = text.replace('@', "@\u{2060}");
    pattern!(r"(?i)([#!]|GH-|/issues/|/pulls?/)([0-9])")
        .replace_all(&text, "${1}\u{2060}${2}")
        .into_owned()
}
