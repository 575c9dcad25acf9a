//! The file in which a demonstration ships: a shell script, with its example in the comments at its top.

use serde::{Deserialize, Serialize};

use crate::places::DOCS;
use crate::plan::TaskId;
use crate::text::{decode, pattern, plain, shell_word};

const MARK: &str = "# autobots demonstration, format 1";

/// A demonstration that a repo holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredDemo {
    pub path: String,
    pub example: String,
    pub command: String,
}

impl StoredDemo {
    pub fn folder() -> String {
        format!("{DOCS}/demos")
    }

    /// The path of the script for a task's example, by its number from 1.
    pub fn path_of(run: impl std::fmt::Display, task: &TaskId, example: usize) -> String {
        format!("{}/{run}/{}/{example}.sh", Self::folder(), task.file_name())
    }

    /// The pictures that may lie beside the script at `path`: its end on a computer and on a phone, and before the task.
    pub fn pictures_of(path: &str) -> [String; 3] {
        let stem = path.trim_end_matches(".sh");
        ["", "-phone", "-before"].map(|ending| format!("{stem}{ending}.jpg"))
    }

    pub fn text(&self) -> String {
        let example = plain(&self.example);
        let lines = example
            .trim()
            .lines()
            .map(|line| format!("# > {line}").trim_end().to_owned() + "\n");
        format!("{MARK}\n{}\n{}\n", String::from_iter(lines), self.command)
    }

    /// Any script in the folder is a demonstration, so one that lost its top is named by its path.
    pub fn read(path: &str, bytes: &[u8]) -> Self {
        let text = pattern!(r"\r\n?")
            .replace_all(&decode(bytes), "\n")
            .into_owned();
        let top = pattern!(r"\A(?:#!.*\n)?\s*# autobots demonstration.*\n((?:\s*# >.*\n)*)")
            .captures(&text);
        let lines = top.iter().flat_map(|top| top[1].lines());
        let lines = lines.filter_map(|line| line.trim().strip_prefix("# >"));
        let example =
            Vec::from_iter(lines.map(|line| line.strip_prefix(' ').unwrap_or(line))).join("\n");
        Self {
            path: path.to_owned(),
            example: if example.is_empty() {
                path.to_owned()
            } else {
                example
            },
            command: command_of(
                path,
                &text,
                text[top.map_or(0, |top| top[0].len())..].trim(),
            ),
        }
    }
}

/// The command that replays the script `text`, whose `body` follows its example.
fn command_of(path: &str, text: &str, body: &str) -> String {
    if !pattern!(r"(?m)^[ \t]*[^#\s]").is_match(body) {
        "echo 'This demonstration is empty.'; false".into()
    } else if text.starts_with("#!") {
        // Its first line may name another shell, or say to stop at a failure. A clone has no copy of the file.
        let (file, text) = (shell_word(path), shell_word(text));
        format!(
            "mkdir -p \"$(dirname {file})\" && printf %s {text} >{file} && chmod +x {file} && ./{file}"
        )
    } else {
        body.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_example_can_become_code_and_the_file_reads_the_same_however_it_is_saved() {
        let demo = StoredDemo {
            path: "1.sh".into(),
            example: "Café costs 3\nrm -rf x\n\n  Total | 3".into(),
            command: "# Start it\ntest \"$(./shop)\" = 3".into(),
        };
        assert!(!demo.text().contains("\nrm"));
        for saved in [
            demo.text(),
            format!("\u{feff}{}\r\n", demo.text().replace('\n', "\r\n")),
        ] {
            assert_eq!(StoredDemo::read("1.sh", saved.as_bytes()), demo);
        }
        assert_eq!(StoredDemo::read("mine.sh", b"./shop\n").example, "mine.sh");
    }
}
