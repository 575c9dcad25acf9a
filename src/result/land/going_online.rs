//! What to tell the owner of an app that has landed: how to start it, and what putting it online would take.

use crate::result::try_out::usual_start;
use autobots_core::handoff::CommitId;
use autobots_core::text::{headline, pattern};
use autobots_git::Repo;
use autobots_syntax::{FileKind, wiring};

/// `None` for a project that is not started, such as a library.
pub fn advice(repo: &Repo, commit: &CommitId) -> Option<String> {
    let start = usual_start(repo, commit)?;
    let mut texts = repo.texts(commit, wiring::reads).ok()?;
    texts.retain(|path, text| {
        !path.starts_with('.')
            && !path.contains("lock")
            && !matches!(
                FileKind::of(path, text, &[]),
                FileKind::Test | FileKind::Docs
            )
    });
    let says = |words: &regex::Regex| texts.values().any(|text| words.is_match(text));
    let install = match start.split(' ').next() {
        Some(tool @ ("npm" | "pnpm" | "yarn")) => format!("`{tool} install` once, and then "),
        Some("python3") if repo.file(commit, "requirements.txt").ok()?.is_some() => {
            "`pip install -r requirements.txt` once, and then ".into()
        }
        _ => String::new(),
    };
    let mut text = format!(
        "To start it, run {install}`{}`. `autobots team try` starts a copy whose data is not kept.",
        headline(&start, 200)
    );
    let has_server = says(pattern!(
        r#"\.listen\(|serve_forever|ListenAndServe|FastAPI\(|Flask\(|DJANGO_SETTINGS|"(?:next|nuxt|@sveltejs/kit)":|axum::|actix"#
    ));
    if !has_server && !texts.keys().any(|path| path.ends_with(".html")) {
        return Some(text);
    }
    let needs = [
        (
            has_server,
            "a host that keeps a server running, which usually costs a monthly fee",
        ),
        (
            !has_server,
            "a host for plain web pages, which is often free",
        ),
        (
            says(pattern!(r"(?i)sqlite")),
            "a disk there that outlasts restarts, for its database, and backups of that",
        ),
        (
            says(pattern!(r"(?i)postgres|psycopg|mysql|mongo")),
            "a database server, and backups of it",
        ),
        (
            says(pattern!(r"SMTP_|smtplib|nodemailer|EMAIL_HOST")),
            "an account with a mail service, or no email is sent",
        ),
        (
            has_server && says(pattern!(r"(?i)password")),
            "HTTPS, and passwords of your own in place of any made-up ones",
        ),
        (true, "a domain name, if you want your own address"),
    ];
    text += "\nIt is not online, and the team never puts it there. That would take:";
    text.extend(
        needs
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, need)| format!("\n  - {need}")),
    );
    Some(text)
}
