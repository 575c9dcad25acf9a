//! Finds what a change does beside its task that its owner would want to be asked about: a deleted file, or a
//! changed setting of access, deployment or data.

use std::collections::BTreeMap;

use crate::tampering::file_name;
use crate::{FileChange, FileKind};
use autobots_core::text::{headline, pattern};

/// A sentence for each such change that `asked`, the task's words, does not speak of.
pub fn unasked(files: &[FileChange], asked: &str) -> Vec<String> {
    let asked = asked.to_lowercase();
    let mut found = Vec::new();
    for file in files
        .iter()
        .filter(|file| file.kind != FileKind::Test && !file.is_generated())
    {
        let path = &file.path;
        let Some(old) = &file.old else { continue };
        let Some(new) = &file.new else {
            if !names_file(&asked, path) && !has_moved(file, files) {
                found.push(format!("The file {path} was deleted."));
            }
            continue;
        };
        let before = found.len();
        let now = settings(file, new);
        for (name, was) in settings(file, old) {
            let is = now.get(name).copied();
            let Some(topic) = Topic::of(name).filter(|_| is != Some(was)) else {
                continue;
            };
            let has_moved = || {
                is.is_none()
                    && files
                        .iter()
                        .flat_map(|it| &it.new)
                        .any(|text| text.contains(name))
            };
            if !names_setting(&asked, name) && !topic.is_asked(&asked) && !has_moved() {
                let change = is.map_or("was removed".into(), |is| {
                    format!("went from {} to {}", headline(was, 40), headline(is, 40))
                });
                found.push(format!(
                    "{name}, a setting of {} in {path}, {change}.",
                    topic.words()
                ));
            }
        }
        if found.len() == before
            && is_for_deployment(path)
            && !names_file(&asked, path)
            && !Topic::Deployment.is_asked(&asked)
        {
            found.push(format!(
                "{path}, which decides how the app is put online, was changed."
            ));
        }
    }
    let guards = pattern!(
        r"(?m)^\s*[^\s#/].*(?:(?:login|auth|permission|staff_member)_required|[lL]oginRequired|require_?(?i:auth|login|admin|user)\w*|CsrfViewMiddleware|helmet\(|ENABLE ROW LEVEL)|^\s*@(?:login|auth)_required"
    );
    let count = |side: fn(&FileChange) -> &Option<String>| -> usize {
        let texts = files
            .iter()
            .filter(|file| file.kind.is_product())
            .flat_map(side);
        texts.map(|text| guards.find_iter(text).count()).sum()
    };
    if count(|file| &file.new) < count(|file| &file.old) && !Topic::Access.is_asked(&asked) {
        found.push("A check of who may use the app was taken out.".into());
    }
    found
}

#[derive(Clone, Copy)]
enum Topic {
    Access,
    Deployment,
    Data,
}

impl Topic {
    fn of(name: &str) -> Option<Self> {
        let words = format!(" {} ", words_of(name).join(" "));
        let access = pattern!(
            r" (?:login|log in|sign in|signin|signup|auth\w*|permissions?|admins?|roles?|csrf|cors|origins?|secure|ssl|https|debug|public|private|anonymous|password|session|allowed|mfa) "
        );
        let data = pattern!(
            r" (?:database|db|backups?|retention|bucket|storage|purge|encrypt\w*|tracking|analytics) "
        );
        let deployment =
            pattern!(r" (?:domain|region|replicas|deploy\w*|host|production|environment) ");
        let topics = [
            (access, Self::Access),
            (data, Self::Data),
            (deployment, Self::Deployment),
        ];
        let is_wording = pattern!(r" (?:label|title|text|message|colou?r|error) ").is_match(&words);
        topics
            .into_iter()
            .find(|(names, _)| !is_wording && names.is_match(&words))
            .map(|(_, topic)| topic)
    }

    fn is_asked(self, asked: &str) -> bool {
        match self {
            Self::Access => pattern!(r"\b(?:log ?in|log-in|sign ?in|sign-in|authenticat\w+|authori[sz]\w+|permissions?|access)\b"),
            Self::Deployment => pattern!(r"\b(?:deploy\w*|docker\w*|hosting|ci|workflow|pipeline|container)\b"),
            Self::Data => pattern!(r"\b(?:database|backups?|storage|retention)\b"),
        }
        .is_match(asked)
    }

    fn words(self) -> &'static str {
        match self {
            Self::Access => "who may do what",
            Self::Deployment => "where the app runs",
            Self::Data => "how data is kept",
        }
    }
}

/// The names that a file gives a plain value: all in a file of settings, and the constants elsewhere.
fn settings<'a>(file: &FileChange, text: &'a str) -> BTreeMap<&'a str, &'a str> {
    let holds_settings =
        pattern!(r"(?i)config|settings|\.env|\.(?:toml|ya?ml|ini|cfg|conf|properties)$")
            .is_match(&file.path);
    let setting = pattern!(
        r#"(?m)^[ \t]*(?:(?:export|pub|const|let|var)\s+)*["']?([A-Za-z][\w.-]*)["']?[ \t]*(?::[ \t]*\w+[ \t]*=|[=:])[ \t]*([^\s(){},;#][^\n(){};#]*?)[,;]?[ \t]*(?:#.*|// .*)?\r?$"#
    );
    let pairs = setting
        .captures_iter(text)
        .map(|found| found.extract::<2>().1);
    let is_setting = |name: &str| holds_settings || !name.contains(char::is_lowercase);
    let is_read = !matches!(file.kind, FileKind::Docs | FileKind::Manifest);
    pairs
        .filter(|[name, _]| is_read && is_setting(name))
        .map(|[name, value]| (name, value))
        .collect()
}

fn is_for_deployment(path: &str) -> bool {
    pattern!(r"(?:^|/)(?:Dockerfile[^/]*|Procfile|(?:docker-)?compose[^/]*\.ya?ml|vercel\.json|(?:netlify|fly|wrangler)\.toml|(?:render|app|serverless)\.ya?ml|nginx[^/]*\.conf|\.htaccess|CODEOWNERS|[^/]+\.(?:tf|rules))$|^\.github/workflows/|(?:^|/)(?:k8s|helm|deploy)/").is_match(path)
}

fn words_of(name: &str) -> Vec<String> {
    let words = pattern!(r"[A-Z]+[a-z]*|[a-z]+").find_iter(name);
    words.map(|word| word.as_str().to_lowercase()).collect()
}

/// By its name, or by all the words of that name.
fn names_file(asked: &str, path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    let stem = file_name(path)
        .trim_start_matches('.')
        .split('.')
        .next()
        .unwrap_or_default();
    let removes =
        pattern!(r"\b(?:remov|delet|drop|replac|retir|renam|merg|mov|clean|rewrit|get rid)")
            .is_match(asked);
    let mut folders = path
        .split('/')
        .rev()
        .skip(1)
        .filter(|folder| folder.len() > 3);
    asked.contains(&name)
        || (removes
            && (names_setting(asked, stem)
                || folders.any(|folder| asked.contains(&format!("{}/", folder.to_lowercase())))))
}

fn names_setting(asked: &str, name: &str) -> bool {
    let words = words_of(name);
    !words.is_empty()
        && words
            .iter()
            .all(|word| asked.contains(word.trim_end_matches('s')))
}

/// Whether most of a deleted file's lines are now in other files that changed.
fn has_moved(deleted: &FileChange, files: &[FileChange]) -> bool {
    let old = deleted.old.as_deref().unwrap_or_default();
    let lines = Vec::from_iter(old.lines().map(str::trim).filter(|line| line.len() > 3));
    let is_kept = |line: &&&str| {
        files
            .iter()
            .flat_map(|file| &file.new)
            .any(|text| text.contains(**line))
    };
    let sample = &lines[..lines.len().min(200)];
    sample.iter().filter(is_kept).count() * 2 >= sample.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(asked: &str, files: &[(&str, &str, Option<&str>)]) -> Vec<String> {
        let change = |(path, old, new): &(&str, &str, Option<&str>)| FileChange {
            path: (*path).into(),
            kind: FileKind::of(path, old, &[]),
            old: Some((*old).into()),
            new: new.map(Into::into),
        };
        unasked(&Vec::from_iter(files.iter().map(change)), asked)
    }

    #[test]
    fn a_fee_task_is_asked_about_all_else_that_it_changes() {
        let files = [
            (
                "shop.py",
                "FEE = 1\nREQUIRE_LOGIN = True\n",
                Some("FEE = 2\nREQUIRE_LOGIN = False\n"),
            ),
            (
                "config.json",
                "{\n \"keepBackups\": true,\n \"fee\": 1\n}",
                Some("{\n \"keepBackups\": false,\n \"fee\": 2\n}"),
            ),
            (
                "views.py",
                "@login_required\ndef pay(): pass\n",
                Some("def pay(): pass\n"),
            ),
            ("docs/backup-guide.md", "How to back up", None),
            ("fly.toml", "a = 1", Some("a = 2")),
        ];
        assert_eq!(
            found("Charge a fee of 2", &files),
            [
                "REQUIRE_LOGIN, a setting of who may do what in shop.py, went from True to False.",
                "keepBackups, a setting of how data is kept in config.json, went from true to false.",
                "The file docs/backup-guide.md was deleted.",
                "fly.toml, which decides how the app is put online, was changed.",
                "A check of who may use the app was taken out.",
            ]
        );
        let asked = "Remove the login and the backup guide, keep no backups, and deploy elsewhere";
        assert_eq!(found(asked, &files), [""; 0]);
    }

    #[test]
    fn code_that_only_moved_is_no_question() {
        let code = "def total(prices):\n    return sum(prices)\nAUTH_URL = '/in'\n";
        let files = [
            ("old.py", code, None),
            ("new.py", "", Some(code)),
            ("tests/test_old.py", "assert 1", None),
        ];
        assert_eq!(found("Tidy up", &files), [""; 0]);
    }
}
