//! Turns the name of a key into the events of pressing it.

use serde_json::{Value, json};

use autobots_core::error::{Error, Result};

/// Each key's name, its Windows key code, and what it types.
const NAMED: &[(&str, u32, &str)] = &[
    ("Enter", 13, "\r"),
    ("Tab", 9, ""),
    ("Escape", 27, ""),
    ("Space", 32, " "),
    ("Backspace", 8, ""),
    ("Delete", 46, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
];
const SHIFT: u32 = 8;
const MODIFIERS: &[(&str, u32)] = &[
    ("Alt", 1),
    ("Control", 2),
    ("Ctrl", 2),
    ("Meta", 4),
    ("Shift", SHIFT),
];

/// The key going down and coming up. `chord` is like `Enter`, `a` or `Shift+Tab`.
pub fn press(chord: &str) -> Result<[Value; 2]> {
    let mut name = chord;
    let mut held = 0;
    while let Some((first, rest)) = name.split_once('+')
        && let Some((_, bit)) = MODIFIERS.iter().find(|m| m.0.eq_ignore_ascii_case(first))
    {
        (name, held) = (rest, held | bit);
    }
    let name = match name {
        " " => "Space",
        "\n" => "Enter",
        name => name,
    };
    let named = NAMED.iter().find(|key| key.0.eq_ignore_ascii_case(name));
    let letters: Vec<char> = name.chars().map(|c| c.to_ascii_uppercase()).collect();
    let (key, code, number, typed) = match (named, &letters[..]) {
        (Some(&(code, number, " ")), _) => (" ", code.to_owned(), number, " "),
        (Some(&(key, number, typed)), _) => (key, key.to_owned(), number, typed),
        (_, &[letter @ 'A'..='Z']) => (name, format!("Key{letter}"), letter.into(), name),
        (_, &[digit @ '0'..='9']) => (name, format!("Digit{digit}"), digit.into(), name),
        (_, [_]) => (name, String::new(), 0, name),
        _ => {
            let names = autobots_core::text::listed(NAMED.iter().map(|key| key.0));
            return Err(Error::input(format!("There is no key {chord:?}.")).hint(format!(
                "Give one character, or one of {names}. Control+, Shift+, Alt+ or Meta+ may come first."
            )));
        }
    };
    let event = |kind: &str| json!({"type": kind, "key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": held});
    let mut down = event("keyDown");
    if held & !SHIFT == 0 {
        down["text"] = typed.into();
    }
    Ok([down, event("keyUp")])
}
