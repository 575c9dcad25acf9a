//! Reads a shell command: which simple commands it holds, and whether all of them only look.

mod programs;
#[cfg(test)]
mod tests;
mod words;
mod wrappers;

use tree_sitter::{Node, Parser};

use autobots_core::text::pattern;
use words::Word;
use wrappers::Inner;

const LONGEST: usize = 256 * 1024;
const DEEPEST_TREE: usize = 200;
const DEEPEST_WRAPPING: usize = 8;

/// What a shell command would run, as far as can be told without running it.
#[derive(Debug, Default)]
pub struct ShellScript {
    pub commands: Vec<Simple>,
    /// It may run something that is not in `commands`.
    pub is_opaque: bool,
    /// It sets a variable that may change what a program does, as `PATH` would.
    pub sets_environment: bool,
    may_write: bool,
}

/// One simple command of a script: a program and its arguments.
#[derive(Debug)]
pub struct Simple {
    /// Its words without their quotes.
    pub text: String,
    /// The same, less the program's folder and git's own options.
    pub bare: String,
    /// It only runs another command, which is listed too.
    pub is_wrapper: bool,
}

impl ShellScript {
    pub fn read(source: &str) -> Self {
        let mut script = Self::default();
        script.take(source, 0);
        script
    }

    pub fn is_read_only(&self) -> bool {
        !(self.may_write || self.is_opaque || self.sets_environment)
    }

    fn take(&mut self, source: &str, wrapping: usize) {
        let mut parser = Parser::new();
        let is_fit = source.len() <= LONGEST
            && parser
                .set_language(&tree_sitter_bash::LANGUAGE.into())
                .is_ok();
        let Some(tree) = is_fit.then(|| parser.parse(source, None)).flatten() else {
            self.is_opaque = true;
            return;
        };
        // The grammar parts words at these, and bash does not.
        self.is_opaque |=
            tree.root_node().has_error() || pattern!(r"\S\\\n\S|[\r\x0b\x0c\x00]").is_match(source);
        let mut left = vec![(tree.root_node(), 0)];
        while let Some((node, depth)) = left.pop() {
            if depth > DEEPEST_TREE {
                self.is_opaque = true;
                return;
            }
            self.visit(node, source, wrapping);
            left.extend(
                children(node)
                    .into_iter()
                    .rev()
                    .map(|child| (child, depth + 1)),
            );
        }
    }

    fn visit(&mut self, node: Node, source: &str, wrapping: usize) {
        let text = text_of(node, source);
        match node.kind() {
            "command" => {
                let parts = [field(node, "name"), field(node, "argument")].concat();
                // The grammar also parts some words that nothing stands between.
                self.is_opaque |= parts
                    .windows(2)
                    .any(|pair| pair[0].end_byte() == pair[1].start_byte());
                let words: Vec<_> = parts.iter().map(|part| Word::of(*part, source)).collect();
                self.run(&words, wrapping);
            }
            "file_redirect" => self.redirect(node, source),
            "heredoc_redirect" => self.here_document(node, source),
            "variable_assignment" | "for_statement" => {
                let name = [field(node, "name"), field(node, "variable")].concat();
                for name in name.iter() {
                    self.assign(text_of(*name, source));
                }
            }
            "command_substitution" => {
                self.is_opaque |= text.starts_with('`') && text.contains('\\')
            }
            // Other forms evaluate a variable's value, which can hold a command.
            "expansion" => {
                self.may_write |=
                    !pattern!(r"^\$\{#?\w+(?:(?::?-|##?|%%?)[\w./* -]*)?\}$").is_match(text);
            }
            "test_command" => {
                // A wrapper may run `sh`, to which `[[` is a program like `[`.
                let is_syntax = wrapping == 0 && pattern!(r"^\[\[[ \t\n]").is_match(text);
                self.is_opaque |= !is_syntax && !is_one_command(node, source);
                self.may_write |=
                    pattern!(r"\s-v\s|^\(\(|(?s)^\[\[.*\s-(?:eq|ne|lt|le|gt|ge)\s").is_match(text);
            }
            // To `sh`, an escaped quote ends such a string.
            "ansi_c_string" => self.is_opaque |= wrapping > 0 && text.contains("\\'"),
            "compound_statement" => self.may_write |= text.starts_with("(("),
            "word" | "regex" | "extglob_pattern" => self.is_opaque |= has_substitution(text),
            "declaration_command" | "unset_command" => self.sets_environment = true,
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "redirected_statement"
            | "negated_command"
            | "if_statement"
            | "elif_clause"
            | "else_clause"
            | "while_statement"
            | "do_group"
            | "case_statement"
            | "case_item"
            | "comment"
            | "command_name"
            | "concatenation"
            | "string"
            | "string_content"
            | "raw_string"
            | "number"
            | "simple_expansion"
            | "variable_name"
            | "special_variable_name"
            | "variable_assignments"
            | "file_descriptor"
            | "process_substitution"
            | "herestring_redirect"
            | "heredoc_start"
            | "heredoc_body"
            | "heredoc_content"
            | "heredoc_end"
            | "unary_expression"
            | "binary_expression"
            | "test_operator"
            | "brace_expression" => {}
            _ => self.may_write = true,
        }
    }

    fn run(&mut self, words: &[Word], wrapping: usize) {
        let Some((first, arguments)) = words.split_first() else {
            return;
        };
        let (folder, program) = first.text.rsplit_once('/').unwrap_or(("/bin", &first.text));
        let is_systems = ["/bin", "/usr/bin"].contains(&folder);
        let wrapped = wrappers::unwrap(program, arguments);
        let bare = match program {
            "git" => programs::past_git_options(arguments).1,
            _ => arguments,
        };
        let only_wraps = is_systems && wrapped.as_ref().is_some_and(|wrapped| wrapped.only_wraps);
        self.commands.push(Simple {
            text: words::joined(words),
            bare: format!("{program} {}", words::joined(bare))
                .trim_end()
                .into(),
            is_wrapper: only_wraps,
        });
        self.is_opaque |= !first.is_literal;
        self.may_write |= !(only_wraps || is_systems && programs::only_looks(program, arguments));
        for inner in wrapped.into_iter().flat_map(|wrapped| wrapped.inner) {
            match inner {
                _ if wrapping >= DEEPEST_WRAPPING => self.is_opaque = true,
                Inner::Words(words) => self.run(&words, wrapping + 1),
                Inner::Source(source) => self.take(&source, wrapping + 1),
                Inner::Variable(name) => self.assign(&name),
                Inner::Unknown => self.is_opaque = true,
            }
        }
    }

    /// Programs read their settings from variables in capitals, and from a few others.
    fn assign(&mut self, name: &str) {
        let is_harmless =
            pattern!(r"^(?:[a-z][a-z0-9_]*|[A-Z]|LANG|LC_[A-Z]+|TZ|NO_COLOR|COLUMNS|IFS)$")
                .is_match(name)
                && !name.ends_with("_proxy")
                && !name.contains("_config_");
        self.sets_environment |= !is_harmless;
    }

    fn redirect(&mut self, node: Node, source: &str) {
        let targets = field(node, "destination");
        // The grammar puts here the arguments that follow a redirection.
        self.is_opaque |= targets.len() > 1;
        let Some(target) = targets.first() else {
            return;
        };
        let operator = source
            .get(node.start_byte()..target.start_byte())
            .unwrap_or_default();
        let word = Word::of(*target, source);
        let is_harmless = match operator
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .trim()
        {
            "<" => {
                target.kind() == "process_substitution"
                    || word.is_literal && !pattern!("^/dev/(?:tcp|udp)/").is_match(&word.text)
            }
            ">&" | "<&" if pattern!(r"^(?:\d+|-)$").is_match(&word.text) => true,
            _ => ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&word.text.as_str()),
        };
        self.may_write |= !is_harmless;
    }

    /// The grammar misses some substitutions in a body, so they are counted.
    fn here_document(&mut self, node: Node, source: &str) {
        let parts = children(node);
        let part = |kind: &str| parts.iter().copied().find(|part| part.kind() == kind);
        self.is_opaque |= !field(node, "argument").is_empty();
        if part("heredoc_start")
            .is_some_and(|start| text_of(start, source).contains(['\'', '"', '\\']))
        {
            return;
        }
        if let Some(body) = part("heredoc_body") {
            let found = children(body)
                .iter()
                .filter(|part| part.kind() == "command_substitution")
                .count();
            let text = text_of(body, source);
            self.is_opaque |= text.contains('`') || text.matches("$(").count() > found;
        }
    }
}

/// In `[ a > b ]` the grammar sees a comparison, and the shell a redirection. Likewise with `|` and `&`.
fn is_one_command(test: Node, source: &str) -> bool {
    let mut joints = String::new();
    let mut left = vec![test];
    while let Some(node) = left.pop() {
        let mut at = node.start_byte();
        for child in children(node) {
            joints += source.get(at..child.start_byte()).unwrap_or_default();
            at = child.end_byte();
            left.extend(child.kind().ends_with("_expression").then_some(child));
        }
        joints += source.get(at..node.end_byte()).unwrap_or_default();
    }
    pattern!(r"^\[\[?[ \t]").is_match(text_of(test, source))
        && !joints.contains(['<', '>', '|', '&', '\n'])
}

fn has_substitution(text: &str) -> bool {
    pattern!(r"(?:^|[^\\])(?:`|\$\()").is_match(text)
}

fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}
