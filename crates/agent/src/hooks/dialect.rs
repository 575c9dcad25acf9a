//! Puts a tool call in Claude Code's words, and a changed one back in ours.

use std::path::Path;

use serde_json::{Map, Value, json};

use autobots_config::tidy;
use autobots_core::hook_event::HookEvent;
use autobots_core::text::pattern;

type Arguments = Map<String, Value>;
/// Each of a tool's arguments: our name, and theirs.
type Names = &'static [(&'static str, &'static str)];

const FILE: (&str, &str) = ("path", "file_path");
const TOOLS: [(&str, &str, Names); 8] = [
    ("bash", "Bash", &[("timeout_secs", "timeout")]),
    ("read_file", "Read", &[FILE]),
    ("write_file", "Write", &[FILE]),
    (
        "edit_file",
        "Edit",
        &[FILE, ("old", "old_string"), ("new", "new_string")],
    ),
    ("grep", "Grep", &[("path", "path")]),
    ("glob", "Glob", &[]),
    ("web_fetch", "WebFetch", &[]),
    ("web_search", "WebSearch", &[]),
];
/// Arguments of their tools that ours lack, and that change nothing of what a call does to the project.
const IDLE: [&str; 5] = [
    "description",
    "run_in_background",
    "prompt",
    "output_mode",
    "head_limit",
];

pub fn name(tool: &str) -> &str {
    let known = TOOLS.iter().find(|(ours, ..)| *ours == tool);
    known.map_or(tool, |(_, theirs, _)| theirs)
}

pub fn event(on: HookEvent) -> &'static str {
    match on {
        HookEvent::PreTool => "PreToolUse",
        HookEvent::PostTool => "PostToolUse",
        other => other.name(),
    }
}

/// One tool call as it is shown to the user's hooks.
pub struct ToolUse<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub arguments: Arguments,
    /// Where the role works.
    pub clone: &'a Path,
    /// The folder under which the hook is shown the project's files.
    pub shown_in: &'a Path,
}

impl ToolUse<'_> {
    /// The call, and its result if it has run, in both dialects.
    pub fn details(&self, result: Option<&str>) -> Value {
        let input = Value::Object(self.input());
        let mut details = json!({
            "tool": self.tool,
            "arguments": self.arguments,
            "clone": self.clone.to_string_lossy(),
            "tool_name": name(self.tool),
            "tool_input": input,
            "tool_use_id": self.id,
        });
        if let Some(result) = result {
            details["result"] = result.into();
            details["tool_response"] = self.response(&input, result);
        }
        details
    }

    /// The arguments after a hook's `updatedInput`. For our own tools, what it leaves out stays.
    pub fn updated(&self, input: Arguments) -> Arguments {
        let Some(names) = self.names() else {
            return input;
        };
        let before = self.input();
        let mut arguments = self.arguments.clone();
        for (key, value) in input {
            if before.get(&key) == Some(&value) || IDLE.contains(&key.as_str()) {
                continue;
            }
            let ours = names.iter().find(|(_, theirs)| *theirs == key);
            let ours = ours.map_or(key.as_str(), |(ours, _)| ours);
            let value = match (ours, value.as_str(), value.as_u64()) {
                ("path", Some(path), _) => match Path::new(path).strip_prefix(self.shown_in) {
                    Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
                    Ok(rest) => rest.to_string_lossy().into(),
                    Err(_) => value,
                },
                ("timeout_secs", _, Some(millis)) => millis.div_ceil(1000).into(),
                _ => value,
            };
            arguments.insert(ours.into(), value);
        }
        arguments
    }

    fn names(&self) -> Option<Names> {
        let known = TOOLS.iter().find(|(ours, ..)| *ours == self.tool);
        known.map(|(.., names)| *names)
    }

    fn input(&self) -> Arguments {
        let names = self.names().unwrap_or_default();
        let translate = |(key, value): (&String, &Value)| {
            let Some((ours, theirs)) = names.iter().find(|(ours, _)| ours == key) else {
                return (key.clone(), value.clone());
            };
            let value = match (*ours, value.as_str(), value.as_u64()) {
                ("path", Some(path), _) => self.absolute(path).into(),
                ("timeout_secs", _, Some(secs)) => secs.saturating_mul(1000).into(),
                _ => value.clone(),
            };
            ((*theirs).to_owned(), value)
        };
        self.arguments.iter().map(translate).collect()
    }

    /// One spelling for each file, so that `a/../.env` cannot slip past a hook.
    fn absolute(&self, path: &str) -> String {
        let path = tidy(&self.clone.join(path));
        let shown = path
            .strip_prefix(self.clone)
            .map(|rest| tidy(&self.shown_in.join(rest)));
        shown.as_ref().unwrap_or(&path).to_string_lossy().into()
    }

    fn response(&self, input: &Value, result: &str) -> Value {
        let file = &input["file_path"];
        match self.tool {
            "bash" => {
                let ending = pattern!(r"\n?\[exit code (\d+)\]\z");
                let code = ending
                    .captures(result)
                    .and_then(|found| found[1].parse::<u32>().ok());
                json!({"stdout": ending.replace(result, ""), "stderr": "", "interrupted": code.is_none(), "exit_code": code})
            }
            "write_file" => json!({"filePath": file, "content": input["content"], "success": true}),
            "edit_file" => {
                json!({"filePath": file, "oldString": input["old_string"], "newString": input["new_string"], "success": true})
            }
            "read_file" => json!({"type": "text", "file": {"filePath": file, "content": result}}),
            tool if tool.starts_with("mcp__") => json!([{"type": "text", "text": result}]),
            _ => json!({"content": result, "result": result}),
        }
    }
}
