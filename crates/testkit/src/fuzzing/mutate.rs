//! Damages a sample by bytes, by lines, or within the JSON that a line holds.

use serde_json::{Value, json};

use super::Dice;

const ODD: [&[u8]; 12] = [
    b"\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\t",
    b" ",
    b"\xff",
    b"\xe8\xaa",
    b"\x1b[1m",
    "語".as_bytes(),
    "\u{feff}".as_bytes(),
    "\u{a0}".as_bytes(),
];

/// One of `samples`, changed one to four times. `words` are those of its format.
pub fn mutated(dice: &mut Dice, samples: &[impl AsRef<[u8]>], words: &[&str]) -> Vec<u8> {
    let mut bytes = dice.pick(samples).as_ref().to_vec();
    for _ in 0..*dice.pick(&[1, 1, 2, 2, 3, 4]) {
        let other = dice.pick(samples).as_ref();
        bytes = match dice.below(2) {
            0 => by_bytes(dice, bytes, other, words),
            _ => by_lines(dice, &bytes, other, words),
        };
    }
    bytes
}

fn by_bytes(dice: &mut Dice, mut bytes: Vec<u8>, other: &[u8], words: &[&str]) -> Vec<u8> {
    let at = dice.below(bytes.len() + 1);
    let end = bytes.len().min(at + 1 + dice.below(8));
    let from = dice.below(other.len());
    let (place, new) = match dice.below(10) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (at..end, Vec::new()),
        2 => (at..bytes.len().min(at + 1), vec![dice.below(256) as u8]),
        3 => (at..at, dice.pick(&ODD).to_vec()),
        4 => (at..at, other[from..other.len().min(from + 24)].to_vec()),
        5 => (at..at, bytes[at..end].repeat(dice.below(40))),
        6 => (at..end, dice.pick(words).as_bytes().to_vec()),
        _ => (at..at, dice.pick(words).as_bytes().to_vec()),
    };
    bytes.splice(place, new);
    bytes
}

fn lines(bytes: &[u8]) -> Vec<Vec<u8>> {
    bytes.split(|byte| *byte == b'\n').map(Vec::from).collect()
}

fn by_lines(dice: &mut Dice, bytes: &[u8], other: &[u8], words: &[&str]) -> Vec<u8> {
    let mut all = lines(bytes);
    let at = dice.below(all.len());
    let to = dice.below(all.len());
    match dice.below(10) {
        0 => drop(all.remove(at)),
        1 => all.swap(at, to),
        2 => all.insert(to, all[at].clone()),
        3 => all.insert(at, dice.pick(&lines(other)).clone()),
        _ => {
            let word = dice.pick(words).as_bytes();
            let edges = [[word, &all[at]].concat(), [&all[at], word].concat()];
            all[at] = in_json(dice, &all[at], words).unwrap_or_else(|| dice.pick(&edges).clone());
        }
    }
    all.join(&b'\n')
}

fn in_json(dice: &mut Dice, line: &[u8], words: &[&str]) -> Option<Vec<u8>> {
    let (start, json) = line.split_at(line.iter().position(|byte| *byte == b'{')?);
    let mut json: Value = serde_json::from_slice(json).ok()?;
    let mut pointers = Vec::new();
    list_pointers(&json, String::new(), &mut pointers);
    let elsewhere = json.pointer(dice.pick::<String>(&pointers))?.clone();
    let part = json.pointer_mut(dice.pick::<String>(&pointers))?;
    let numbers = [0, 1, 2, 3, 99, u32::MAX.into(), u64::MAX];
    *part = match (&*part, dice.below(4)) {
        (_, 0) => dice
            .pick(&[
                json!(null),
                json!(""),
                json!([]),
                json!({}),
                json!(-1),
                elsewhere,
            ])
            .clone(),
        (Value::Number(_), _) => json!(dice.pick(&numbers)),
        (Value::Bool(truth), _) => json!(!truth),
        (Value::Array(items), _) => [&items[..], items].concat().into(),
        (Value::String(text), 1) => format!("{text}{}", dice.pick(words)).into(),
        _ => json!(dice.pick(words)),
    };
    Some([start, json.to_string().as_bytes()].concat())
}

fn list_pointers(json: &Value, pointer: String, all: &mut Vec<String>) {
    for (key, field) in json.as_object().into_iter().flatten() {
        list_pointers(field, format!("{pointer}/{key}"), all);
    }
    for (at, item) in json.as_array().into_iter().flatten().enumerate() {
        list_pointers(item, format!("{pointer}/{at}"), all);
    }
    all.push(pointer);
}
