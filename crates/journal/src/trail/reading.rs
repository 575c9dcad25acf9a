//! Reads a committed trail back. Only lines outside a quote count as Autobots' own.

use sha2::{Digest, Sha256};

use super::{FORMAT, MARK};
use autobots_core::handoff::{CommitId, RequestOutcome, TreeId};
use autobots_core::text::markdown::unescape;
use autobots_core::text::{headline, pattern};

/// A trail as it was read back from its file, with no journal to go by.
pub struct WrittenTrail {
    pub task: String,
    pub entries: Vec<WrittenEntry>,
}

/// One section of a [`WrittenTrail`].
pub struct WrittenEntry {
    /// Where the blank line before its mark is.
    pub at: usize,
    /// Who wrote it, and when.
    pub author: String,
    pub heading: String,
    pub body: String,
}

/// What a trail says was accepted.
pub struct AcceptanceRecord {
    /// As in the commit's trailer.
    pub label: String,
    pub is_waived: bool,
    /// It takes another task back, and so has no check of its own.
    pub is_undo: bool,
    /// `None` for a task that another covered.
    pub tree: Option<TreeId>,
    /// Evidence that is not `failed` names that tree.
    pub has_evidence: bool,
    pub check: Option<String>,
    /// The check passed but for tests that failed before the task.
    pub had_old_failures: bool,
    /// The name and command of each hidden probe that was not withdrawn.
    pub probes: Vec<(String, String)>,
}

/// Parses a trail. An error ends the sentence that begins with the file's name.
pub fn read(bytes: &[u8]) -> Result<WrittenTrail, String> {
    let text = std::str::from_utf8(bytes).map_err(|_| "is not text")?;
    let Some(rest) = text.strip_prefix(FORMAT) else {
        return Err("does not begin as a trail of format 1 does".into());
    };
    let task = pattern!(r"^\n# Task (.+?): ").captures(rest);
    let task = task.ok_or("names no task")?;
    let starts: Vec<usize> = text
        .match_indices(&format!("\n{MARK}"))
        .map(|(at, _)| at)
        .collect();
    let shape =
        pattern!(r"(?s)^\n<!-- entry \d+ after (\w+) -->\n## ([^\n]+)\n\n\*([^\n]+)\*\n\n(.*)\n$");
    let mut entries: Vec<WrittenEntry> = Vec::new();
    let mut before = Sha256::new();
    for (number, &at) in starts.iter().enumerate() {
        let end = starts.get(number + 1).copied().unwrap_or(text.len());
        let parts = shape.captures(&text[at..end]);
        let Some(parts) = parts.filter(|parts| !pattern!(r"(?m)^#").is_match(&parts[4])) else {
            return Err(format!("is damaged in entry {}", number + 1));
        };
        before.update(&text[entries.last().map_or(0, |last| last.at)..at]);
        if parts[1] != format!("{:x}", before.clone().finalize()) {
            return Err(format!(
                "was changed before entry {} (\"{}\"), whose digest no longer fits",
                number + 1,
                headline(&parts[2], 60)
            ));
        }
        entries.push(WrittenEntry {
            at,
            heading: parts[2].to_owned(),
            author: unescape(&parts[3]),
            body: parts[4].to_owned(),
        });
    }
    if entries.is_empty() {
        return Err("has no entry".into());
    }
    Ok(WrittenTrail {
        task: unescape(&task[1]),
        entries,
    })
}

impl WrittenTrail {
    fn last(&self, headings: &[&str]) -> Option<&WrittenEntry> {
        let is_one =
            |entry: &&WrittenEntry| headings.iter().any(|it| entry.heading.starts_with(it));
        self.entries.iter().rfind(is_one)
    }

    fn own_lines(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(WrittenEntry::own_lines)
    }

    /// The entry that says how the task last ended.
    pub fn outcome(&self) -> Option<&WrittenEntry> {
        self.last(&[
            "Accepted",
            "Blocked",
            "Skipped",
            "Ready for approval",
            "Approved",
            "Walk-through",
        ])
    }

    pub fn accepted(&self) -> Option<AcceptanceRecord> {
        let outcome = self.outcome()?;
        let label = format!("accepted{}", outcome.heading.strip_prefix("Accepted")?);
        let is_covered = outcome.body.starts_with("This task was built");
        // A waiver names no tree, and accepts the latest work.
        let work = || self.last(&["Hand-off", "Rebased"])?.tree();
        let tree = outcome.tree().or_else(work).filter(|_| !is_covered);
        let evidence = self.last(&["Evidence: "]);
        let disclosed = self.last(&["The hidden probes, in full"]);
        let blocks: Vec<&str> = disclosed.iter().flat_map(|it| it.blocks()).collect();
        let probes = blocks.windows(3).filter(|blocks| blocks[0] == "**Probe**");
        let probe = |blocks: &[&str]| {
            let name = unescape(&blocks[1].replace("> ", ""));
            Some((headline(&name, 100), fenced(blocks[2])?))
        };
        Some(AcceptanceRecord {
            is_waived: label.ends_with("on the human's word"),
            is_undo: self.last(&["Hand-off of a revert"]).is_some(),
            label,
            has_evidence: evidence.is_some_and(|evidence| {
                evidence.heading != "Evidence: failed" && evidence.tree() == tree
            }),
            tree,
            check: self
                .last(&["Hand-off"])
                .and_then(|entry| entry.fenced_after("The Generator says that this check")),
            had_old_failures: evidence.is_some_and(WrittenEntry::excuses_old_failures),
            probes: probes.filter_map(probe).collect(),
        })
    }

    /// The names of the screenshots that it shows.
    pub fn screenshots(&self) -> impl Iterator<Item = &str> {
        let images = self.own_lines().filter(|line| line.starts_with("!["));
        images.filter_map(|line| line.strip_suffix(')')?.rsplit('/').next())
    }

    /// Each request's words and its result, if this is the trail of a walk-through.
    pub fn walked_requests(&self) -> Option<Vec<(String, RequestOutcome)>> {
        let blocks: Vec<&str> = self.last(&["Walk-through"])?.blocks().collect();
        let request = |pair: &[&str]| {
            let mut results = [
                RequestOutcome::Shown,
                RequestOutcome::NotShown,
                RequestOutcome::Missing,
            ]
            .into_iter();
            let result = results.find(|result| pair[0] == format!("**This is {result}:**"))?;
            // The evidence follows the words, after a blank line of the quote.
            let lines = pair[1]
                .lines()
                .map(|line| line.trim_start_matches('>').trim());
            let words: Vec<_> = lines
                .take_while(|line| !line.is_empty())
                .map(unescape)
                .collect();
            Some((words.join(" "), result))
        };
        Some(blocks.windows(2).filter_map(request).collect())
    }

    pub fn retires_a_check(&self) -> bool {
        self.own_lines()
            .any(|line| line.starts_with("**The earlier check of "))
    }

    /// The commits that it lists as not reviewed, each with the words of `listed_as`.
    pub fn listed(&self) -> Vec<(CommitId, String)> {
        let entries = self.entries.iter();
        let lists = entries
            .filter(|entry| entry.heading == super::human::UNREVIEWED)
            .filter_map(|entry| entry.fenced_after("Someone else"));
        let commit = |line: &str| {
            let (id, words) = line.split_once(' ')?;
            Some((CommitId::new(id), words.to_owned()))
        };
        lists
            .flat_map(|list| Vec::from_iter(list.lines().filter_map(commit)))
            .collect()
    }
}

impl WrittenEntry {
    fn own_lines(&self) -> impl Iterator<Item = &str> {
        self.body.lines().filter(|line| !line.starts_with('>'))
    }

    /// A blank line of a quote still starts with `>`, so no quote is split.
    fn blocks(&self) -> impl Iterator<Item = &str> {
        self.body.split("\n\n")
    }

    /// Only a passing check's own account counts, and not what it printed.
    fn excuses_old_failures(&self) -> bool {
        let excuse = pattern!(r"passes, but for \d+ tests? that failed before this task");
        let mut pairs = self.blocks().zip(self.blocks().skip(1));
        pairs.any(|(name, detail)| name.ends_with(": pass**") && excuse.is_match(detail))
    }

    fn fenced_after(&self, words: &str) -> Option<String> {
        let mut blocks = self.blocks().skip_while(|block| !block.starts_with(words));
        fenced(blocks.nth(1)?)
    }

    fn tree(&self) -> Option<TreeId> {
        let named = pattern!(r"\btree `([0-9a-f]{40}|[0-9a-f]{64})`");
        let found = self.own_lines().find_map(|line| named.captures(line))?;
        Some(TreeId::new(&found[1]))
    }
}

/// Undoes `verbatim`.
pub fn fenced(block: &str) -> Option<String> {
    let lines = block
        .lines()
        .map(|line| line.strip_prefix("> ").or(line.strip_prefix('>')));
    let lines = lines.collect::<Option<Vec<_>>>()?;
    match lines.as_slice() {
        [open, inside @ .., _] if open.starts_with("```") => Some(inside.join("\n")),
        _ => None,
    }
}
