//! The ways to start a result: as a demonstration or the Evaluator did, or as such a project usually starts.

use std::collections::BTreeMap;

use super::start;
use autobots_agent::guard::ShellScript;
use autobots_core::handoff::{CommitId, ReviewerCommand};
use autobots_core::review::{ReviewKind, ReviewStep, TaskStatus};
use autobots_core::text::pattern;
use autobots_git::Repo;
use autobots_journal::{History, JournalLine};
use autobots_sandbox::browser;

pub const PASSED: &str = "exit code 0";

/// What the Evaluator ran in the last review of each piece of accepted work, the oldest first.
pub struct Reviews(Vec<Review>);

struct Review {
    is_walk: bool,
    commands: Vec<ReviewerCommand>,
}

impl Reviews {
    pub fn of(history: &History) -> Self {
        let mut found = BTreeMap::new();
        for state in history.run.everything() {
            let is_accepted =
                state.review.kind == ReviewKind::Build && state.status() == TaskStatus::Accepted;
            let review = |line: &JournalLine| {
                let (is_walk, commands) =
                    match line.record.entry.step().filter(|_| !line.sees_probes)? {
                        ReviewStep::Reviewed { commands, .. } if is_accepted => (false, commands),
                        ReviewStep::Walked { walk } => (true, &walk.commands),
                        _ => return None,
                    };
                let commands = commands.clone();
                Some((line.record.seq, Review { is_walk, commands }))
            };
            found.extend(history.lines_of(&state.task.id).rev().find_map(review));
        }
        Self(found.into_values().collect())
    }

    /// A script that starts the servers that the Evaluator last had running together, after the builds before them.
    pub fn start(&self) -> Option<String> {
        self.0
            .iter()
            .rev()
            .find_map(|review| start_in(&review.commands))
    }

    /// Whether the Evaluator used the result as a server.
    pub fn visits(&self) -> bool {
        let mut commands = self.0.iter().flat_map(|review| &review.commands);
        commands.any(|tried| pattern!(r"(localhost|127\.0\.0\.1):\d").is_match(&tried.command))
    }

    /// The path of the first page that the Evaluator opened in the browser on `port`.
    pub fn page(&self, port: u16) -> Option<&str> {
        let opened = pattern!(
            r"^browser open '?http://(?:localhost|127\.0\.0\.1):(\d+)(/[\w./~%?=&#-]*)?'?$"
        );
        let commands = self.0.iter().rev().flat_map(|review| &review.commands);
        let mut pages = commands.filter_map(|tried| opened.captures(&tried.command));
        let page = pages.find(|page| page[1].parse() == Ok(port))?;
        Some(page.get(2).map_or("/", |path| path.as_str()))
    }

    /// The commands that used the result: the last walk-through's and any later, or else every task's.
    pub fn uses(&self) -> Vec<&ReviewerCommand> {
        let since = self
            .0
            .iter()
            .rposition(|review| review.is_walk)
            .unwrap_or(0);
        let mut uses = self.0[since..]
            .iter()
            .flat_map(|review| &review.commands)
            .collect::<Vec<_>>();
        uses.retain(|tried| {
            !tried.command.starts_with("browser ")
                && !ShellScript::read(&tried.command).is_read_only()
        });
        uses.dedup();
        uses
    }
}

/// The scripts of the demonstrations that guard the result, the oldest first.
fn demos(history: &History) -> Vec<String> {
    let checks = history.run.earlier_checks().into_iter();
    Vec::from_iter(checks.filter(|it| it.is_demo).map(|it| it.command))
}

/// How the latest demonstration with a server starts it. The Verifier has seen that work in a fresh clone.
pub fn demonstrated(history: &History) -> Option<String> {
    let demos = demos(history);
    let mut starts = demos.iter().rev().filter_map(|demo| start::of(demo));
    starts.find(|start| !is_more_than_a_start(start))
}

/// Whether the result has demonstrations, and none of them opens a page.
pub fn is_only_a_service(history: &History) -> bool {
    let demos = demos(history);
    !demos.is_empty() && !demos.iter().any(|demo| demo.contains(browser::PROGRAM))
}

/// Whether a script also edits the project, as a reviewer does to break it, or acts as a user.
fn is_more_than_a_start(script: &str) -> bool {
    pattern!(
        r"\b(?:sed|perl)\s+(?:-\S+\s+)*-\w*i|\bgit\s+(?:apply|checkout|reset|restore|revert|stash)|\bpatch\s+[-<]|(?:>|\b(?:mv|rm|tee)\s)\s*[\w./-]+\.(?:[cm]?[jt]sx?|py|go|rs|html|vue)\b|autobots-browser"
    )
    .is_match(script)
}

/// Joins one review's builds and server starts into a script. Other commands are left out, because a reviewer also
/// breaks the work on purpose.
fn start_in(commands: &[ReviewerCommand]) -> Option<String> {
    let stops = pattern!(r"\b(p?kill|killall)\b");
    let mut steps = Vec::new();
    let mut starts = Vec::<String>::new();
    let mut is_stopped = false;
    let mut builds = Vec::new();
    for tried in commands {
        if let Some(start) = start::of(&tried.command).filter(|it| !is_more_than_a_start(it)) {
            if is_stopped || stops.is_match(&start) {
                starts.clear();
            }
            is_stopped = stops.find_iter(&tried.command).count() > stops.find_iter(&start).count();
            // A second try at one program replaces the first.
            starts.retain(|earlier| program(earlier) != program(&start));
            starts.push(start);
            steps.append(&mut builds);
        } else if stops.is_match(&tried.command) {
            is_stopped = true;
        } else if tried.exit == PASSED
            && prepares(&tried.command)
            && !steps.contains(&tried.command)
        {
            builds.push(tried.command.clone());
        }
    }
    // Each step was a tool call of its own, so a subshell keeps its `cd` from lasting into the next.
    steps.append(&mut starts);
    match &steps[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => {
            let apart = |step: &String| match step.contains(['\n', '#']) {
                true => format!("(\n{step}\n)"),
                false if step.ends_with('&') && !pattern!(r";|&.").is_match(step) => step.clone(),
                false => format!("( {step} )"),
            };
            Some(steps.iter().map(apart).collect::<Vec<_>>().join("\n"))
        }
    }
}

/// The words of a start command that identify its program: all but its options, variables and numbers.
fn program(start: &str) -> Vec<&str> {
    let is_detail = |word: &&str| pattern!(r"^-|=|^[\d.:]+$|^(nohup|python3?|&)$").is_match(word);
    start
        .split_whitespace()
        .filter(|word| !is_detail(word))
        .collect()
}

/// Whether `command` builds, migrates or seeds, and changes nothing else.
fn prepares(command: &str) -> bool {
    let script = ShellScript::read(command);
    let builds = pattern!(
        r"^(make( all)?|tsc( .*)?|npx tsc.*)$|^(npm|pnpm|yarn|npx|cargo|go|make|python3?|node|uv|flask|alembic) .*\b(build|migrate|seed|upgrade|collectstatic)\b"
    );
    let (steps, others): (Vec<_>, Vec<_>) = script
        .commands
        .iter()
        .partition(|simple| builds.is_match(&simple.bare));
    !script.is_opaque
        && !steps.is_empty()
        && others.iter().all(|simple| {
            simple.is_wrapper
                || ShellScript::read(&simple.text).is_read_only()
                || simple.bare.starts_with("cd ")
        })
}

/// How a project with these files at its root is usually started.
pub fn usual(repo: &Repo, commit: &CommitId) -> Option<String> {
    let read =
        |path: &str| Some(String::from_utf8_lossy(&repo.file(commit, path).ok()??).into_owned());
    let has = |path: &str| read(path).is_some();
    let node = || {
        let manifest: serde_json::Value = serde_json::from_str(&read("package.json")?).ok()?;
        let defines = |name: &str| manifest["scripts"][name].is_string();
        let tool = match () {
            () if has("pnpm-lock.yaml") => "pnpm",
            () if has("yarn.lock") => "yarn",
            () => "npm",
        };
        match (defines("dev"), defines("start"), defines("build")) {
            (true, ..) => Some(format!("{tool} run dev")),
            (_, true, true) => Some(format!("{tool} run build && {tool} start")),
            (_, true, _) => Some(format!("{tool} start")),
            _ => None,
        }
    };
    let procfile = || {
        let text = read("Procfile")?;
        let web = text.lines().find_map(|line| line.strip_prefix("web:"))?;
        Some(format!("export PORT=${{PORT:-8000}}; {}", web.trim()))
    };
    let by_file = [
        (
            "manage.py",
            "python3 manage.py migrate && python3 manage.py runserver",
        ),
        ("src/main.rs", "cargo run"),
        ("main.go", "go run ."),
        ("server.py", "python3 server.py"),
        ("app.py", "python3 app.py"),
        ("main.py", "python3 main.py"),
        ("server.js", "node server.js"),
        ("index.html", "python3 -m http.server --bind 127.0.0.1 8000"),
    ];
    let by_file = || {
        by_file
            .iter()
            .find(|(file, _)| has(file))
            .map(|(_, command)| (*command).to_owned())
    };
    node().or_else(procfile).or_else(by_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_servers_start_after_their_build_and_nothing_else() {
        let session = [
            "npm run build",
            "sed -i s/a/b/ app.js && npm run build",
            "node old.js &",
            "pkill node",
            "python3 api.py --port 1 &",
            "python3 api.py --port 2 & sleep 1",
            "cd web; npm start >log &",
            "curl localhost:2",
            "sed -i s/a/b/ api.py; python3 api.py --port 3 &",
            "echo >web/app.js; cd web; npm start &",
        ];
        let tried = session.map(|command| ReviewerCommand {
            command: command.into(),
            exit: PASSED.into(),
        });
        assert_eq!(
            start_in(&tried).as_deref(),
            Some("( npm run build )\npython3 api.py --port 2 &\n( cd web; npm start & )")
        );
    }
}
