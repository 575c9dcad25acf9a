//! Makes code that no grammar reads give wrong results, by changing its operators, numbers and truth values as text.
//!
//! Taking such code away is noticed by a test that only calls it.

use std::collections::BTreeMap;

use super::finer::{Slip, best, next_number, swap};
use super::hunks::ending;
use super::masking::masked;
use super::mutant::Mutant;
use super::source::file_name;
use crate::tampering::commands::is_shell;
use autobots_core::text::pattern;

/// How many of a passage's mutants are tried before none counts as noticed.
const MOST_TRIED: usize = 5;

/// The changed lines of one function, or of the code outside any.
#[derive(Debug, Clone)]
pub struct Passage {
    pub label: String,
    /// It stands outside the functions of a file that has some.
    pub is_wiring: bool,
    /// The passage's mutants, the likeliest to be noticed first. The tests must notice at least one.
    pub mutants: Vec<Mutant>,
}

/// The lines of a file that no grammar reads, with comments and strings masked so that only code is changed.
pub struct CodeText<'a> {
    path: &'a str,
    is_shell: bool,
    lines: Vec<Line>,
}

struct Line {
    start: usize,
    code: String,
    /// The row and name of the function that it is in.
    function: Option<(usize, String)>,
    /// It declares, logs or tunes, so no result depends on it.
    is_idle: bool,
}

impl<'a> CodeText<'a> {
    pub fn new(path: &'a str, text: &str) -> Self {
        let code = masked(path, text);
        let is_schema = ending(path) == "sql"
            && !pattern!(r"(?i)\b(?:select|where|function|procedure)\b|\bupdate\s+\S+\s+set\b")
                .is_match(&code);
        let mut lines = Vec::new();
        let mut start = 0;
        let mut open: Option<(usize, (usize, String))> = None;
        for (row, line) in code.split_inclusive('\n').enumerate() {
            let indent = line.len() - line.trim_start().len();
            // A line within a string is masked from its first column.
            let is_more = line.starts_with('_')
                || matches!(line.trim().chars().next(), None | Some('{' | ')' | '#'));
            let name = function_name(line);
            open.take_if(|(depth, _)| indent <= *depth && !is_more);
            if let Some(name) = name.filter(|_| open.is_none()) {
                open = Some((indent, (row, name.to_owned())));
            }
            lines.push(Line {
                start,
                code: line.trim_end().to_owned(),
                function: open.clone().map(|(_, function)| function),
                is_idle: is_schema || is_idle(line),
            });
            start += line.len();
        }
        Self {
            path,
            is_shell: is_shell(path, text),
            lines,
        }
    }

    /// The passages among these rows that do something, and the slips that are left for the finer mutants.
    /// Rows that are `broken_otherwise` give only the latter.
    pub fn passages(
        &self,
        rows: impl Iterator<Item = usize>,
        broken_otherwise: impl Fn(usize) -> bool,
        outside: &str,
    ) -> (Vec<Passage>, Vec<Mutant>) {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        let mut finer = Vec::new();
        for row in rows {
            match self.lines.get(row).filter(|line| !line.is_idle) {
                Some(_) if broken_otherwise(row) => finer.extend(self.slips(row)),
                Some(line) => groups.entry(&line.function).or_default().push(row),
                None => {}
            }
        }
        let has_functions = self.lines.iter().any(|line| line.function.is_some());
        let mut passages = Vec::new();
        for (function, rows) in groups {
            let mut slips: Vec<_> = rows.iter().flat_map(|row| self.slips(*row)).collect();
            let telling = slips.iter().filter(|(slip, _)| *slip != Slip::Boundary);
            let mut mutants = best(telling.cloned().collect());
            mutants.truncate(MOST_TRIED);
            slips.retain(|(_, mutant)| Some(mutant) != mutants.first());
            finer.extend(slips);
            if !mutants.is_empty() || rows.iter().any(|row| acts(&self.lines[*row].code)) {
                passages.push(Passage {
                    label: match function {
                        Some((_, name)) => format!("{name}() in {}", file_name(self.path)),
                        None => outside.to_owned(),
                    },
                    is_wiring: function.is_none() && has_functions,
                    mutants,
                });
            }
        }
        (passages, best(finer))
    }

    fn slips(&self, row: usize) -> Vec<(Slip, Mutant)> {
        let line = &self.lines[row];
        let piece = pattern!(r"-(?:eq|ne|lt|le|gt|ge)\b|[$@\w]+(?:\.\d\w*)*|[-+*/%<>=!&|~]+");
        let mut found = Vec::new();
        for piece in piece.find_iter(&line.code) {
            let before = &line.code[..piece.start()];
            let after = &line.code[piece.end()..];
            let slips = match value(piece.as_str(), before, after, self.is_shell) {
                Some(other) => vec![(Slip::Constant, other)],
                None => self.operator(piece.as_str(), before, after),
            };
            for (slip, other) in slips {
                let range = line.start + piece.start()..line.start + piece.end();
                found.push((
                    slip,
                    swap(self.path, row + 1, range, piece.as_str(), &other),
                ));
            }
        }
        found
    }

    /// Only where it plainly stands between two values, since a mutant should compile.
    fn operator(&self, sign: &str, before: &str, after: &str) -> Vec<(Slip, String)> {
        let is_spaced = before.ends_with(' ') && after.starts_with(' ');
        let has_operands = pattern!(r#"[\w)\]}"]\s*$"#).is_match(before)
            && !pattern!(r"\b(?:return|case|operator|select|SELECT)\s*$").is_match(before)
            && pattern!(r#"^\s*[\w($@"!-]"#).is_match(after);
        let is_sum = !self.is_shell || before.matches("((").count() > before.matches("))").count();
        let is_test = is_sum || before.contains("[ ") || before.contains("test ");
        let is_pointer =
            pattern!(r"\b(?:char|int|void|long|float|double|const|\w+_t|[A-Z]\w*[a-z]\w*)\s*$")
                .is_match(before)
                || before.ends_with(' ') != after.starts_with(' ');
        let joins_text = !self.is_shell && (before.contains('"') || after.contains('"'));
        let compares = |opposite, near| vec![(Slip::Condition, opposite), (Slip::Boundary, near)];
        let slips = match sign {
            _ if !has_operands => Vec::new(),
            "-lt" => compares("-ge", "-le"),
            "-le" => compares("-gt", "-lt"),
            "-gt" => compares("-le", "-ge"),
            "-ge" => compares("-lt", "-gt"),
            "-eq" => vec![(Slip::Condition, "-ne")],
            "-ne" => vec![(Slip::Condition, "-eq")],
            "&&" => vec![(Slip::Logic, "||")],
            "||" => vec![(Slip::Logic, "&&")],
            "=" if self.is_shell && is_spaced && is_test && !is_sum => {
                vec![(Slip::Condition, "!=")]
            }
            "==" if is_test => vec![(Slip::Condition, "!=")],
            "!=" if is_test && !is_sum => vec![(Slip::Condition, "=")],
            _ if !is_sum => Vec::new(),
            "!=" if ending(self.path) == "sql" => vec![(Slip::Condition, "=")],
            "!=" | "~=" => vec![(Slip::Condition, "==")],
            "===" => vec![(Slip::Condition, "!==")],
            "!==" => vec![(Slip::Condition, "===")],
            "and" => vec![(Slip::Logic, "or")],
            "or" => vec![(Slip::Logic, "and")],
            "<=" => compares(">", "<"),
            ">=" => compares("<", ">"),
            // Without spaces, these are the brackets of a type.
            "<" if is_spaced && !before.trim_start().starts_with("class ") => compares(">=", "<="),
            ">" if is_spaced => compares("<=", ">="),
            "+" if !joins_text => vec![(Slip::Arithmetic, "-")],
            "+=" if !joins_text => vec![(Slip::Arithmetic, "-=")],
            "-" => vec![(Slip::Arithmetic, "+")],
            "-=" | "*=" => vec![(Slip::Arithmetic, "+=")],
            "*" if !is_pointer => vec![(Slip::Arithmetic, "+")],
            "/" | "%" if is_spaced => vec![(Slip::Arithmetic, "*")],
            _ => Vec::new(),
        };
        let owned = slips
            .into_iter()
            .map(|(slip, other)| (slip, other.to_owned()));
        owned.collect()
    }
}

/// Another number, or the other truth value.
fn value(word: &str, before: &str, after: &str, is_shell: bool) -> Option<String> {
    let truths = [
        ("true", "false"),
        ("True", "False"),
        ("TRUE", "FALSE"),
        ("YES", "NO"),
        ("$true", "$false"),
    ];
    let mut both_ways = truths.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    if let Some((_, other)) = both_ways.find(|(truth, _)| *truth == word) {
        let is_command = is_shell && !before.ends_with('=') && !before.ends_with("echo ");
        return (!is_command).then(|| other.to_owned());
    }
    let is_stream = is_shell && (before.ends_with(['&', '{']) || after.starts_with(['>', '<']));
    let is_size = pattern!(r"\w\s+\*?\w+\[$").is_match(before) && !before.contains("return");
    let number = pattern!(r"^(\d[\d_]*(?:\.\d+)?)([uUlLfFdDmM]*)$").captures(word)?;
    let other = next_number(&number[1])? + &number[2];
    (!is_stream && !is_size).then_some(other)
}

/// The name in a line that starts a function, in most languages.
fn function_name(line: &str) -> Option<&str> {
    let by_keyword =
        pattern!(r"\b(?:defp?|fun|func|function|fn|sub|proc)\s+(?:<[^>]*>\s*)?(?:\w+[.:])*(\w+)");
    let by_shape = pattern!(
        r"^\s*(?:[\w:<>\[\],*&?.@]+\s+)*[*&]*(?:\w+::)*(\w+)\s*\([^;]*?(?:\{.*|=>.*|\)[\w\s,]*|[(,]\s*)$"
    );
    let line = line.trim_end();
    let name = by_keyword
        .captures(line)
        .or_else(|| by_shape.captures(line))?
        .get(1)?;
    let is_statement = pattern!(
        r"\b(?:if|else|for|foreach|while|switch|catch|return|new|using|lock|when|class|record|throw)\b"
    );
    // With no type before it and no body after it, it is a call.
    let is_call = line[..name.start()].trim().is_empty() && !line.contains('{');
    (!is_statement.is_match(&line[..name.end()]) && !is_call).then_some(name.as_str())
}

fn is_idle(line: &str) -> bool {
    pattern!(
        r"(?x)^\s*(?:
            $ | (?:import|package|using|namespace|use|require\w*|include|set\s+[-+]\w+|sleep)\b | \#\s*(?:include|pragma|if|endif|else) | @[A-Z]\w*(?:\(.*\))?\s*$
            | (?:\w+\.)*(?i:log|logger|logging)\.\w+\b | (?:\w+\.)*(?i:sleep|usleep)\( | System\.err\. | fprintf\(stderr | warn\b
            | (?:\w+\(\)\s*\{\s*)?(?:echo|printf)\b[^;&|]*>&2[\s;}]*$ | .*\bserialVersionUID\b
        )"
    )
    .is_match(line)
}

/// Whether a line does more than declare a name, or store or hand back one as it is.
fn acts(line: &str) -> bool {
    let body = match function_name(line) {
        Some(_) => line.split_once(['{', '=']).map_or("", |(_, body)| body),
        None => line,
    };
    let is_plain = pattern!(
        r"(?x)^[\s{}();>]*(?:
            (?:return\s+)?[$@\w.>-]* | [$@\w.>-]+\s*=\s*\$?[A-Za-z_]\w* | <\?php | attr_\w+.*
            | (?:[\w@]+\s+)*(?:class|interface|struct|enum|record|module|object|protocol|typedef|extern)\b.*
            | (?:[\w<>\[\],*&?.]+\s+)+[*$]*\w+(?:\([\w\s<>\[\],*&.]*\))?\s*(?:;|\{\s*get;.*)
        )[\s{}();]*$"
    );
    !is_plain.is_match(body) || pattern!(r"\b(?:return|throw|new|echo)\b.*\(").is_match(body)
}
