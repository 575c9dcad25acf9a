//! Calls the file tools as a model would, on a small project.

mod changing;
mod looking;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::*;

struct Project {
    folder: tempfile::TempDir,
    writable: bool,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("project/.git")).unwrap();
        Self {
            folder,
            writable: true,
        }
    }

    fn at(&self, path: &str) -> PathBuf {
        self.folder.path().join("project").join(path)
    }

    fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.at(path)).unwrap()
    }

    fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let job = Job {
            outputs: None,
            root: self.at(""),
            writable: self.writable,
            protected: vec![".agent-docs".into(), "docs/Plan.md".into()],
            call: serde_json::from_value(json!({ tool: arguments })).unwrap(),
        };
        let answer = job.answer();
        let (Ok(text) | Err(text)) = &answer;
        assert!(text.len() <= MAX_RESULT);
        answer
    }

    fn read(&self, path: &str) -> Result<String, String> {
        self.call("read", json!({"path": path}))
    }

    fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.call("write", json!({"path": path, "content": content}))
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Result<String, String> {
        self.call("edit", json!({"path": path, "old": old, "new": new}))
    }
}

#[track_caller]
fn refused(answer: Result<String, String>, why: &str) {
    let text = answer.unwrap_err();
    assert!(text.contains(why), "{text}");
}

#[test]
fn no_path_leads_out_of_the_project() {
    let project = Project::new();
    project.put("../secret", "planted");
    project.put("../project-two/secret", "planted");
    symlink("../secret", project.at("link")).unwrap();
    symlink("..", project.at("up")).unwrap();
    symlink("../new", project.at("dangling")).unwrap();
    let absolute = project.folder.path().join("secret");
    for path in [
        "../secret",
        "../project-two/secret",
        "missing/../../secret",
        "missing/../link",
        "up/secret",
        "dangling",
        absolute.to_str().unwrap(),
    ] {
        let why = "outside the project";
        refused(project.read(path), why);
        refused(project.write(path, "x"), why);
        refused(project.edit(path, "planted", "x"), why);
        refused(
            project.call("grep", json!({"pattern": ".", "path": path})),
            why,
        );
    }
    refused(project.call("glob", json!({"pattern": "../*"})), "outside");
    let found = project.call("grep", json!({"pattern": "planted"})).unwrap();
    assert!(found.starts_with("No line matches."), "{found}");
    assert_eq!(project.bytes("../secret"), b"planted");
    assert!(!project.at("../new").exists());
}

#[test]
fn any_spelling_of_a_path_inside_the_project_works() {
    let project = Project::new();
    project.put("src/a", "text");
    symlink("src", project.at("alias")).unwrap();
    symlink("loop", project.at("loop")).unwrap();
    for path in [
        "./src/../src/a",
        "alias/a",
        project.at("src/a").to_str().unwrap(),
    ] {
        assert_eq!(project.read(path).unwrap(), "1\ttext\n");
    }
    refused(project.read("loop"), "loop of symbolic links");
}

#[test]
fn protected_paths_can_be_read_but_not_written_under_any_name() {
    let project = Project::new();
    project.put("real-plan.md", "plan");
    project.put("docs/other.md", "");
    symlink("../real-plan.md", project.at("docs/Plan.md")).unwrap();
    symlink(".agent-docs", project.at("alias")).unwrap();
    for path in [
        ".agent-docs/a/b",
        ".Agent-Docs/a",
        "alias/a",
        "docs/plan.MD",
        "real-plan.md",
    ] {
        refused(project.write(path, "x"), "is protected");
    }
    refused(project.edit("docs/Plan.md", "plan", "x"), "is protected");
    for path in [".git/config", ".GIT/hooks/pre-commit", "sub/.git"] {
        refused(project.write(path, "x"), "belongs to git");
    }
    assert_eq!(project.read("docs/Plan.md").unwrap(), "1\tplan\n");
    for neighbour in [".agent-docs-old/a", "docs/other.md", ".gitignore"] {
        project.write(neighbour, "x").unwrap();
    }
}

#[test]
fn a_role_that_only_reads_cannot_write() {
    let mut project = Project::new();
    project.writable = false;
    project.put("a", "text");
    refused(project.write("b", "x"), "not change it");
    refused(project.edit("a", "text", "x"), "not change it");
    assert_eq!(project.read("a").unwrap(), "1\ttext\n");
}

#[test]
fn what_is_not_a_text_file_gets_a_clear_answer() {
    let project = Project::new();
    project.put("src/image", b"\x89PNG\0\0");
    nix::unistd::mkfifo(&project.at("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for (path, why) in [
        ("src/image", "binary file"),
        ("src", "is a folder"),
        ("pipe", "is a pipe"),
        ("gone", "does not exist"),
        ("src/image/a", "is really a file"),
    ] {
        refused(project.read(path), why);
        refused(project.edit(path, "a", "b"), why);
    }
    refused(project.write("pipe", "x"), "is a pipe");
    refused(project.write("src", "x"), "is a folder");
    refused(project.write("new/", "x"), "names a folder");
    refused(project.write("src/image/a", "x"), "is really a file");
    refused(
        project.call("grep", json!({"pattern": "a", "path": "pipe"})),
        "is a pipe",
    );
    refused(project.read(&"x".repeat(100_000)), "bytes cut");
}
