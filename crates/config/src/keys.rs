//! Checks each key of a settings file against what it takes, and words the error.

use reqwest::Url;
use toml::Value;

use super::schema::ROOT;
use super::schema::Takes::{self, *};
use autobots_core::text::{Redactor, headline};

/// What is wrong at one key.
pub struct Problem {
    pub key: Vec<String>,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn new(key: &[&str], message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            key: key.iter().map(|part| part.to_string()).collect(),
            message: message.into(),
            hint: hint.into(),
        }
    }
}

/// Checks `value`, which stands at `key`, and all that is under it.
pub fn check(takes: &Takes, value: &Value, key: &[&str]) -> Result<(), Problem> {
    match (takes, value) {
        (Table(known), Value::Table(table)) => table.iter().try_for_each(|(name, value)| {
            let key = [key, &[name]].concat();
            match known.iter().find(|(other, _)| other == name) {
                Some((_, takes)) => check(takes, value, &key),
                None => Err(unknown(&key, name, known)),
            }
        }),
        (Named(takes), Value::Table(table)) => table.iter().try_for_each(|(name, value)| {
            let key = [key, &[name]].concat();
            if name.is_empty()
                || name.contains(|c: char| "/=".contains(c) || c.is_whitespace() || c.is_control())
            {
                let message = format!(
                    "{name:?} cannot be a name in [{}]",
                    key[..key.len() - 1].join(".")
                );
                return Err(Problem::new(&key, message, "Use letters, digits, - and _."));
            }
            check(takes, value, &key)
        }),
        (ByModel(takes), Value::Table(table)) => table
            .iter()
            .try_for_each(|(name, value)| check(takes, value, &[key, &[name]].concat())),
        (List(takes), Value::Array(list)) => {
            list.iter().zip(1_usize..).try_for_each(|(value, number)| {
                check(takes, value, &[key, &[&number.to_string()]].concat())
            })
        }
        _ if fits(takes, value) => Ok(()),
        _ => Err(misfit(takes, value, key)),
    }
}

fn fits(takes: &Takes, value: &Value) -> bool {
    let each = |fits: &dyn Fn(&str) -> bool| {
        value
            .as_array()
            .is_some_and(|list| list.iter().all(|item| item.as_str().is_some_and(fits)))
    };
    match (takes, value) {
        (Count(least), Value::Integer(count)) => (*least..=u32::MAX.into()).contains(count),
        (Amount { .. }, Value::Integer(whole)) => fits(takes, &Value::Float(*whole as f64)),
        (Amount { or_zero }, Value::Float(amount)) => {
            (0.0..=1e9).contains(amount) && (*or_zero || *amount > 0.0)
        }
        (Score, Value::Integer(score)) => (1..=10).contains(score),
        (Rules, _) => each(&|_| true),
        (Flag, Value::Boolean(_)) => true,
        (Text, Value::String(text)) => !text.contains('\0'),
        (Command, Value::String(text)) => !text.contains(['\0', '\u{a0}']),
        (OneOf(words), Value::String(word)) => words.contains(word),
        (SomeOf(words), _) => each(&|word| words.iter().any(|known| known == word)),
        (Each { fits, .. }, _) => each(&fits),
        (Model, Value::String(text)) => text.split_once('/').is_some_and(|(provider, model)| {
            !provider.is_empty() && !model.is_empty() && text.trim() == text
        }),
        (Address, Value::String(text)) => address(text).is_some(),
        (Variable, Value::String(name)) => {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && Redactor::default().redact(name) == *name
        }
        (Image, Value::String(name)) => is_image_name(name),
        (Files | Plugins, _) => each(&|path| !path.is_empty()),
        (Folders, _) => {
            each(&|path| path.starts_with('/') || path.starts_with("~/") || path == "~")
        }
        _ => false,
    }
}

/// `text` as an http or https address with no login in it.
pub fn address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        let has_login = !url.username().is_empty() || url.password().is_some();
        ["http", "https"].contains(&url.scheme())
            && !has_login
            && text.chars().all(|c| c.is_ascii_graphic())
    })
}

/// Whether this can name a container image. No container engine can take such a name for a flag.
pub fn is_image_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-:/@".contains(c))
}

fn misfit(takes: &Takes, value: &Value, key: &[&str]) -> Problem {
    let dotted = key.join(".");
    let name = key.last().copied().unwrap_or_default();
    let like = |example: &str| format!("For example: {name} = {example}");
    let (wanted, hint) = match takes {
        Table(_) | Named(_) | ByModel(_) => (
            "a table".to_owned(),
            format!("Write [{dotted}] on a line of its own, with its keys below."),
        ),
        Count(least) => (
            format!("a whole number from {least} to {}", u32::MAX),
            like("4, without quotes"),
        ),
        Amount { or_zero } => (
            format!(
                "a number {} 0, up to a billion",
                if *or_zero { "from" } else { "above" }
            ),
            like("2.5, without quotes or a unit"),
        ),
        OneOf(words) => (
            format!("one of {}", words.join(", ")),
            like(&format!("{:?}", words[0])),
        ),
        SomeOf(words) => {
            let mut given = value
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let near = given
                .find(|word| !words.iter().any(|known| known == word))
                .and_then(|word| nearest(word, words.iter().map(String::as_str)));
            (
                format!("a list of any of {}", words.join(", ")),
                near.map_or_else(
                    || like(&format!("{:?}", &words[..2])),
                    |near| format!("Did you mean \"{near}\"?"),
                ),
            )
        }
        Each { what, example, .. } => (format!("a list of {what}"), like(example)),
        Score => (
            "a whole number from 1 to 10".to_owned(),
            like("4, without quotes"),
        ),
        Rules => ("a list of rules".to_owned(), like("[\"bash(git push *)\"]")),
        Flag => ("true or false".to_owned(), like("true, without quotes")),
        Text => ("text in quotes".to_owned(), like("\"some text\"")),
        Command => (
            "a command in quotes, with no no-break space in it".to_owned(),
            like("\"make test\""),
        ),
        Model => (
            "written as \"provider/model\"".to_owned(),
            like("\"local/some-model\", where local is one of your [providers]"),
        ),
        Address => (
            "an http:// or https:// address with no password in it".to_owned(),
            like("\"http://127.0.0.1:8080/v1\""),
        ),
        Variable => (
            "the name of an environment variable, never the key itself".to_owned(),
            like("\"LOCAL_KEY\""),
        ),
        Image => (
            "the name of a container image".to_owned(),
            like("\"python:3.13\""),
        ),
        List(_) => (
            "a list of tables".to_owned(),
            format!("Write [[{dotted}]], with two brackets, above the keys of each."),
        ),
        Plugins => (
            "a list of folders".to_owned(),
            like("[\"~/plugins/lint\", \"tools/policy\"]"),
        ),
        Files => ("a list of files".to_owned(), like("[\".env\"]")),
        Folders => (
            "a list of folders that start with / or ~/".to_owned(),
            like("[\"~/sdk\", \"/opt/data\"]"),
        ),
    };
    // Any other value may be a key that was pasted in the wrong place.
    let found = match takes {
        Count(_) | Amount { .. } | OneOf(_) | SomeOf(_) | Flag | Model => format!(
            ", not {}",
            headline(&Redactor::default().redact(&value.to_string()), 60)
        ),
        _ => String::new(),
    };
    Problem::new(key, format!("{dotted} must be {wanted}{found}"), hint)
}

fn unknown(key: &[&str], name: &str, beside: &[(String, Takes)]) -> Problem {
    let near = nearest(name, beside.iter().map(|(name, _)| name.as_str())).unwrap_or_default();
    let home = table_of(&ROOT, name).filter(|_| strsim::osa_distance(name, near) > 1);
    let hint = match home {
        Some(table) if !table.is_empty() => {
            format!("Did you mean `{name}` under [{}]?", table.join("."))
        }
        _ => format!(
            "Did you mean `{}`?",
            [&key[..key.len() - 1], &[near]].concat().join(".")
        ),
    };
    Problem::new(key, format!("unknown key `{}`", key.join(".")), hint)
}

/// The table in which a key of this name belongs.
fn table_of<'a>(takes: &'a Takes, name: &str) -> Option<Vec<&'a str>> {
    let under = |outer, takes| Some([vec![outer], table_of(takes, name)?].concat());
    match takes {
        Table(known) => known.iter().find_map(|(other, takes)| match takes {
            _ if other == name => Some(Vec::new()),
            _ => under(other.as_str(), takes),
        }),
        Named(takes) | ByModel(takes) => under("NAME", takes),
        _ => None,
    }
}

pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = headline(name, 64).to_lowercase();
    let likeness = |other: &str| {
        strsim::jaro_winkler(&name, other) + strsim::normalized_damerau_levenshtein(&name, other)
    };
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
