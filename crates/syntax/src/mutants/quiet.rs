//! Recognises code that needs no test: looks, wording, logging, time-outs, locks and indexes.
//!
//! In doubt it says nothing, and the code is held to its tests.

use super::inert::is_logging;
use super::pairing::{Change, Pairing};
use super::source::{Source, ancestors, parent_kind, parts};
use super::tokens::{Class, Token, is_text};
use super::units::{Unit, is_function};
use super::wording::wording;
use crate::language::walk;
use crate::markup::{amounts, is_for_looks, is_icon};
use autobots_core::text::pattern;
use tree_sitter::Node;

/// A kind of change that no sensible test would notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quiet {
    Looks,
    Wording,
    Logging,
    TimeOuts,
    Locks,
    Indexes,
}

impl Quiet {
    pub fn words(self) -> &'static str {
        match self {
            Self::Looks => "looks",
            Self::Wording => "wording",
            Self::Logging => "logging",
            Self::TimeOuts => "time-outs",
            Self::Locks => "locks",
            Self::Indexes => "indexes",
        }
    }

    /// For a file that holds nothing else.
    pub fn of_file(path: &str) -> Option<Self> {
        let looks = pattern!(
            r"\.(?:css|s[ac]ss|less|styl|svg|woff2?|ttf|webmanifest)$|(?:^|/)tailwind\.config\.\w+$|(?:^|/)(?:public|static|assets)/.*\.(?:png|jpe?g|gif|ico|webp|avif)$"
        );
        let wording = pattern!(
            r"\.pot?$|(?:^|/)(?:locales?|i18n|lang|translations|messages)/.*\.(?:json|ya?ml|properties)$"
        );
        let looks = looks.is_match(path).then_some(Self::Looks);
        looks.or(wording.is_match(path).then_some(Self::Wording))
    }

    /// For a node that can be left out of a comparison, with all that it holds.
    pub(super) fn of_node(source: &Source<'_>, node: Node<'_>) -> Option<Self> {
        let text = source.of(node);
        match node.kind() {
            "jsx_text" | "html_character_reference" => {
                amounts(text).next().is_none().then_some(Self::Wording)
            }
            "jsx_expression" if parent_kind(node) != "jsx_attribute" => {
                let is_words = |part: &Node<'_>| {
                    part.kind() == "string"
                        || pattern!(r#"^t\(["'][\w.:]+["']\)$"#).is_match(source.of(*part))
                };
                parts(node).iter().all(is_words).then_some(Self::Wording)
            }
            "jsx_attribute" => {
                let (name, value) = text.split_once('=').unwrap_or((text, ""));
                let acts = pattern!(
                    r"^(?:href|to|action|method|name|type|path|value|defaultValue|pattern|min|max|mode|status|role\w+|permission)$"
                );
                let is_outside = pattern!(r#"^["'](?:https?:|mailto:|tel:|#)"#).is_match(value)
                    && name == "href";
                (is_for_looks(name)
                    || is_outside
                    || (value.starts_with(['"', '\'']) && !acts.is_match(name)))
                .then_some(Self::Looks)
            }
            "jsx_element" | "jsx_self_closing_element" => {
                let name =
                    source.field(node.child_by_field_name("open_tag").unwrap_or(node), "name");
                let icons = pattern!(r#"import\s[^;'"]*['"][^'"]*(?:icon|lucide)[^'"]*['"]"#);
                let is_imported = || {
                    name.starts_with(char::is_uppercase)
                        && icons.find_iter(source.text).any(|import| {
                            import
                                .as_str()
                                .split(|c: char| !c.is_alphanumeric())
                                .any(|word| word == name)
                        })
                };
                let is_picture = matches!(name, "svg" | "style")
                    || is_icon(name)
                    || (node.kind() != "jsx_element" && is_imported());
                (is_picture && !pattern!(r"\son[A-Z]").is_match(text)).then_some(Self::Looks)
            }
            "keyword_argument" if describes_an_api(source, node) => Some(Self::Wording),
            "keyword_argument" | "pair" | "keyed_element" => {
                Self::of_setting(text, false).or_else(|| Self::of_options(source, node))
            }
            "expression_statement"
            | "lexical_declaration"
            | "const_spec"
            | "const_declaration"
            | "var_declaration"
            | "assignment_statement"
            | "short_var_declaration"
            | "const_item" => Self::of_setting(text, true)
                .or_else(|| is_stopwatch(source, node).then_some(Self::Logging))
                .or_else(|| tunes_sqlite(text))
                .or_else(|| tells_of_progress(source, node).then_some(Self::Wording)),
            "export_statement" => Self::of_setting(text, true),
            _ => None,
        }
    }

    /// For a group of options, each of which is quiet.
    fn of_options(source: &Source<'_>, entry: Node<'_>) -> Option<Self> {
        let group = entry.child_by_field_name("value");
        let group = group.filter(|it| matches!(it.kind(), "dictionary" | "object"))?;
        let kinds = parts(group)
            .into_iter()
            .map(|part| Self::of_node(source, part));
        kinds.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// For a name that is given a value.
    fn of_setting(text: &str, is_statement: bool) -> Option<Self> {
        let setting = pattern!(
            r#"(?s)^(?:(?:export|pub|const|let|var)\s+)*["']?(?:\w+\.)*(\w+)["']?\s*(?::\s*[\w.<>, ]+?\s*=|:?=|:)\s*(.*)"#
        );
        let found = setting.captures(text)?;
        let name = &found[1];
        let value = &found[2];
        let is_fixed = !pattern!(r"\w\(|\bif\b|\?|=>|function|lambda").is_match(value);
        Some(match name {
            _ if pattern!(r"(?i)time_?out(?:_?(?:ms|s|secs?|seconds|millis))?$").is_match(name) => {
                // How long a sign-in or a cached value lasts is behaviour.
                let lasts = pattern!(r"(?i)session|token|passw|reset|cache|log_?in|lock_?out|expir").is_match(name);
                let is_time = is_fixed || pattern!(r"^[\w.]*(?:Timeout|timedelta|Duration[:\w]*)\(").is_match(value);
                (is_time && !lasts).then_some(Self::TimeOuts)?
            }
            // A pool's size and upkeep decide only how long a caller waits.
            _ if is_fixed && pattern!(r"(?i)(?:^|_)(?:max_?(?:idle_?)?conn(?:ection)?s|pool_?(?:size|recycle|pre_ping)|max_overflow|conn_max_age|health_check_interval|keep_?alive|connectionLimit)$").is_match(name) => Self::TimeOuts,
            "signal" if value.starts_with("AbortSignal.timeout(") => Self::TimeOuts,
            "db_index" | "index" if value == "True" && !is_statement => Self::Indexes,
            "transaction_mode" | "isolation_level" | "isolationLevel" | "ATOMIC_REQUESTS" if is_fixed => Self::Locks,
            "indexes" if value.contains("Index(") => Self::Indexes,
            "LOGGING" | "LOG_LEVEL" | "LOG_FORMAT" | "log_level" | "logLevel" => Self::Logging,
            _ if pattern!(r"^(?:[\w.]*\.)?(?:R?Lock|Mutex|RWMutex)(?:\(\)|\{\})$").is_match(value) => Self::Locks,
            _ if pattern!(r"^(?:styled[.(]|css`|keyframes`|cva\(|cn\(|clsx\(|StyleSheet\.create\()").is_match(value) => Self::Looks,
            _ if is_fixed && pattern!(r"(?:^|_|[a-z])(?:[cC]lassName|[cC]lasses|CLASSES|[sS]tyles|STYLES|[cC]olou?rs|COLOU?RS|[iI]cons?|ICONS?)$").is_match(name) && !pattern!(r"(?i)permission|auth|throttle|parser|renderer|middleware").is_match(name) && !value.starts_with(char::is_alphabetic) => Self::Looks,
            "help_text" | "verbose_name" | "verbose_name_plural" | "short_description" | "help" if is_fixed || value.starts_with("_(") || value.starts_with(['"', '\'']) => Self::Wording,
            "USAGE" | "HELP" | "HELP_TEXT" | "usage" | "epilog" if value.starts_with(['"', '\'', '`']) => Self::Wording,
            "metadata" if is_fixed && text.starts_with("export") => Self::Wording,
            _ => return None,
        })
    }

    /// For a change that only puts a lock, a time-out or logging around what was there.
    pub(super) fn of_addition(change: Change<'_>) -> Option<Self> {
        let mut kept = Vec::from_iter(change.old.into_iter().flat_map(Unit::content));
        let mut is_kept = |token: &Token| {
            let at = kept.iter().position(|old| old.text == token.text);
            at.map(|at| kept.remove(at)).is_some()
        };
        let added = Vec::from_iter(change.new.content().filter(|token| !is_kept(token)));
        let count = |words: &regex::Regex| {
            let within = |unit: &Unit<'_>| words.find_iter(unit.source.of(unit.outer)).count();
            within(change.new) > change.old.map_or(0, within)
        };
        let kind = match () {
            () if count(pattern!(
                r"(?:\b|_)(?:R?[lL]ock|LOCK|[mM]utex|atomic|select_for_update)\b"
            )) =>
            {
                Self::Locks
            }
            () if count(pattern!(r"(?:\b|_|[a-z])(?:[tT]imeout|TIMEOUT)"))
                && !count(pattern!(r"setTimeout")) =>
            {
                Self::TimeOuts
            }
            () if count(pattern!(r"\bAbortController\b")) => Self::TimeOuts,
            () if count(pattern!(r"\b(?:\w*[lL]ogger|s?log|logging|console)\.\w+\(")) => {
                Self::Logging
            }
            () => return None,
        };
        let plumbing = pattern!(
            r"(?x)^(?:
              with|async|await|defer|try|finally|except|catch|raise|throw|as|new|return|func|function|def|self|this|=|:=|&|\*|-|\.\.\.|OPTIONS|connect_args
              |\w*(?:[lL]ock|LOCK|[mM]utex|[mM]u|[tT]imeout\w*|TIMEOUT\w*)|acquire|release|threading|asyncio|sync|transaction|atomic|select_for_update|unwrap
              |Abort\w+|abort|signal|wait_for|context|Context|Background|ctx|cancel|http|Server|Client|DefaultClient|Addr|Handler\w*|ResponseWriter|Request|ServeHTTP
              |time|Now|now|Since|Date|Second|Millisecond|perf_counter|monotonic|performance|round|\w*(?:Error|Exception)
              |next|call_next|get_response|on|once|finish|close|listening|ready|error|app|use|middleware
            )$"
        );
        let is_plumbing = |token: &&Token| {
            plumbing.is_match(&token.text)
                || change.new.binds(token)
                || token.class == Class::Number && kind == Self::TimeOuts
        };
        let has = |words: &[&str]| added.iter().any(|token| words.contains(&&*token.text));
        let swallows = has(&["except", "catch"]) && !has(&["raise", "throw"]);
        let leaves = change.old.is_some()
            && has(&["return", "raise", "throw"])
            && !has(&["except", "catch"]);
        let is_whole =
            kept.iter().all(is_plumbing) && (change.old.is_some() || kind == Self::Logging);
        (is_whole && !swallows && !leaves && added.iter().all(is_plumbing)).then_some(kind)
    }
}

/// Each quiet thing in a file, so that a change to one can be told from no change at all.
pub fn all_in(source: &Source<'_>) -> Vec<(Quiet, String)> {
    let kind = |node: Node<'_>| match node.kind() {
        _ if is_logging(source, node) => Some(Quiet::Logging),
        _ if is_text(node) && wording(source, node).is_some() => Some(Quiet::Wording),
        _ => Quiet::of_node(source, node),
    };
    let mut found = Vec::new();
    for node in walk(source.root(), |node| kind(node).is_none()) {
        match kind(node) {
            Some(kind) => found.extend(
                source
                    .of(node)
                    .split(|c: char| c.is_whitespace() || "\"'`".contains(c))
                    .map(|word| (kind, word.to_owned())),
            ),
            None if node.kind().starts_with("jsx_") => {
                found.push((Quiet::Looks, source.field(node, "name").to_owned()))
            }
            None => {}
        }
    }
    found.retain(|(_, word)| !word.is_empty());
    found
}

/// Whether an argument only fills an API's generated page.
fn describes_an_api(source: &Source<'_>, argument: Node<'_>) -> bool {
    let call = ancestors(argument).nth(1);
    let callee = call.map_or("", |call| source.field(call, "function"));
    pattern!(r"^(?:title|description|summary|examples?|tags|responses|response_description|version|contact|license_info|terms_of_service|openapi_tags)$")
        .is_match(source.field(argument, "name"))
        && pattern!(r"^(?:FastAPI|APIRouter|Field|Query|Path|Body|Header|(?:app|\w*router)\.(?:get|post|put|patch|delete|include_router))$").is_match(callee)
}

/// For a statement that only says how SQLite's readers and writers wait for each other.
fn tunes_sqlite(statement: &str) -> Option<Quiet> {
    let tunes = pattern!(
        r#"(?i)^(?:await )?[\w.]+\(["'`](?:PRAGMA )?(?:journal_mode ?= ?WAL|busy_timeout ?= ?\d+);?["'`]\);?$"#
    );
    tunes.is_match(statement).then_some(Quiet::Locks)
}

/// Whether a new constant is a number that only quiet code uses, such as a time-out's.
pub fn only_serves_quiet_code(change: Change<'_>, pairing: &Pairing<'_>) -> bool {
    let unit = change.new;
    let is_number = pattern!(r"^(?:const )?[A-Z][A-Z\d_]+(?:: \w+)? = [\d_. *]+;?$");
    let mut others = pairing.new.iter().filter(|other| other.node != unit.node);
    let is_named = |(_, word): &(Quiet, String)| word.contains(&unit.name);
    change.old.is_none()
        && is_number.is_match(unit.source.of(unit.node))
        && !others.any(|other| other.tokens.iter().any(|token| token.text == unit.name))
        && all_in(unit.source).iter().any(is_named)
}

/// Whether a statement prints a fixed sentence on the way to other work. The last thing that is printed is the result.
fn tells_of_progress(source: &Source<'_>, statement: Node<'_>) -> bool {
    let prints = pattern!(
        r#"^(?:print|(?:click|typer)\.echo|console\.log|fmt\.Println)\(["'][A-Z][^"'{}$%\d]* [^"'{}$%\d]*["']\);?$"#
    );
    let is_work = |next: Node<'_>| {
        pattern!(r"^(?:[\w, ]+:?= *)?(?:await )?[\w.]+\(").is_match(source.of(next))
            && !pattern!(r"(?i)^[\w.]*(?:print|echo|log|exit)").is_match(source.of(next))
    };
    prints.is_match(source.of(statement)) && statement.next_named_sibling().is_some_and(is_work)
}

/// Whether a statement only reads the clock for a line of the log.
fn is_stopwatch(source: &Source<'_>, statement: Node<'_>) -> bool {
    let reads_the_clock = pattern!(
        r"^(?:(?:const|let|var)\s+)?(\w+)\s*:?=[^;\n]*(?:time\.(?:time|perf_counter|monotonic|Now|Since)|Date\.now|performance\.now|Instant::now)\("
    );
    let Some(found) = reads_the_clock.captures(source.of(statement)) else {
        return false;
    };
    let is_aside = |node: Node<'_>| {
        is_logging(source, node)
            || (node.kind() != "block"
                && !node.kind().ends_with("_list")
                && node.start_position().row == node.end_position().row
                && reads_the_clock.is_match(source.of(node)))
    };
    ancestors(statement)
        .find(|node| is_function(*node))
        .is_some_and(|function| {
            let mut logged = walk(function, |_| true).filter(|node| is_logging(source, *node));
            let mut others = walk(function, |node| !is_aside(node))
                .filter(|node| !is_aside(*node) && source.of(*node) == &found[1]);
            let timings = walk(function, |node| !is_aside(node))
                .filter(|node| *node != statement && is_aside(*node) && !is_logging(source, *node));
            let mut timings = timings.filter(|node| node.start_byte() > statement.start_byte());
            logged.next().is_some()
                && others.next().is_none()
                && timings.all(|later| is_stopwatch(source, later))
        })
}
