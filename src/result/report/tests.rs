use pulldown_cmark::{Event, Parser, Tag};

use super::answer::Ship;
use super::concern::ConcernKind;
use super::tasks::TaskStanding;
use super::words::words;
use super::*;
use autobots_core::plan::TaskId;
use autobots_syntax::FileChange;

const HOSTILE: &str = "` `` FORGED @ann closes #1, GH-2, o/r#3, !4, https://x.test/o/r/issues/5\n\n# ![a](b) <img src=x> 語 \\";

fn hostile_report(tasks: usize) -> Report {
    let redactor = Redactor::default();
    let pen = Pen(&redactor);
    let id = TaskId::new(HOSTILE);
    let task = |_| ReportedTask {
        id: id.clone(),
        name: pen.id(&id),
        title: pen.line(HOSTILE),
        standing: TaskStanding::Blocked,
        rounds: 1,
        covered_by: None,
        trail: Some("a (b).md".into()),
        shown_by: None,
        asked: None,
        does: None,
        proofs: Vec::new(),
        worker: None,
        checkpoint: None,
        tried: None,
        minor_findings: Vec::new(),
    };
    let concern = Concern::new(
        ConcernKind::Blocked,
        words!["Stuck: ", pen.line(HOSTILE)],
        "It waits.",
    )
    .quoting([pen.prose("It says", HOSTILE)])
    .listing([pen.line(HOSTILE), pen.line("`"), pen.line("")]);
    Report {
        pictures_at: None,
        answer: ShipAnswer {
            ship: Ship::No,
            reason: "It is blocked.".into(),
            grounds: Vec::new(),
        },
        run: RunId::generate(),
        goal: pen.line(HOSTILE),
        branch: pen.line(HOSTILE),
        head: None,
        concerns: Vec::from_iter(concern),
        notes: Vec::new(),
        examples: Vec::new(),
        changed_pictures: Vec::new(),
        assumed: Vec::new(),
        left_out: Vec::new(),
        has_errands: false,
        folder: RunStore::of("unused".as_ref()).folder(&RunId::generate()),
        tasks: (0..tasks).map(task).collect(),
        walk: None,
        disputes: Vec::new(),
        timeline: Vec::new(),
        spending: Spending::default(),
        models: BTreeMap::new(),
        uncommitted: Vec::new(),
    }
}

fn link(path: &str) -> String {
    format!("https://forge.test/{path}")
}

#[test]
fn in_markdown_hostile_text_stays_in_code_spans_and_even_as_plain_text_names_nobody() {
    let report = hostile_report(1);
    let markdown = report.markdown(&link, usize::MAX);
    let mut quoted = 0;
    let mut links = Vec::new();
    for event in Parser::new(&markdown) {
        match event {
            Event::Code(code) => quoted += usize::from(code.contains("FORGED")),
            Event::Text(text) => assert!(!text.contains("FORGED"), "{markdown}"),
            Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url.to_string()),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                panic!("{markdown}")
            }
            _ => {}
        }
    }
    assert_eq!(quoted, 5);
    assert_eq!(links, ["https://forge.test/a%20%28b%29.md"]);
    for live in ["@ann", "#1", "GH-2", "#3", "!4", "/issues/5"] {
        assert!(
            !markdown.contains(live) && !report.title().contains(live),
            "{live}"
        );
    }
}

#[test]
fn markdown_fits_any_limit_and_counts_what_it_leaves_out() {
    let report = hostile_report(12);
    let whole = report.markdown(&link, usize::MAX);
    assert_eq!(report.markdown(&link, whole.len()), whole);
    for most in (0..whole.len()).step_by(41) {
        let cut = report.markdown(&link, most);
        assert!(cut.len() <= most);
        let left = 12 - cut.matches("[trail]").count();
        assert!(
            most < 400 || cut.contains(&format!("and {left} task")),
            "{cut}"
        );
        assert!(most < 700 || cut.contains("Stuck: "), "{cut}");
    }
}

#[test]
fn dependencies_are_read_from_each_kind_of_manifest() {
    let changed = |path: &str, old: &str, new: &str| {
        dependencies::changed(&[FileChange {
            path: path.into(),
            kind: autobots_syntax::FileKind::of(path, new, &[]),
            old: Some(old.into()),
            new: Some(new.into()),
        }])
    };
    for (path, new, expected) in [
        (
            "package.json",
            r#"{"scripts": {"a": "b"}, "devDependencies": {"vite": "^5"}}"#,
            "vite ^5",
        ),
        (
            "Cargo.toml",
            "[target.'cfg(unix)'.dependencies]\nnix = '0.30'",
            "nix 0.30",
        ),
        (
            "pyproject.toml",
            "[project]\nname = 'a'\ndependencies = ['Flask>=3']",
            "flask >=3",
        ),
        (
            "pyproject.toml",
            "[dependency-groups]\ndev = ['pytest']",
            "pytest",
        ),
        (
            "requirements/dev.txt",
            "# why\nrich==13 \\\n  --hash=sha256:0",
            "rich ==13",
        ),
        (
            "go.mod",
            "module a.b/c\n\ngo 1.22\nrequire (\n\tx.org/y v1.2.0 // indirect\n)",
            "x.org/y v1.2.0",
        ),
    ] {
        assert_eq!(
            changed(path, "", new),
            [format!("New in {path}: {expected}")]
        );
        assert_eq!(changed(path, new, &format!("{new}\n")), [""; 0]);
    }
    assert!(changed("package.json", "{}", "{")[0].contains("was not read"));
    assert!(changed("pom.xml", "a", "b")[0].contains("was not read"));
    assert!(changed("Cargo.lock", "a", "b")[0].contains("versions, was changed"));
}
