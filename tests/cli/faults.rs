//! The kinds of fault in `docs/testing.md` that no other story covers.

mod claims;
mod commands;
mod messages;
mod replies;

use std::path::Path;

#[test]
fn each_kind_in_the_manual_names_tests_that_run_through_the_binary() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = std::fs::read_to_string(root.join("docs/testing.md")).unwrap();
    let listing = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("--list")
        .output();
    let tests = String::from_utf8(listing.unwrap().stdout).unwrap();
    let mut kinds = Vec::new();
    for row in manual.lines() {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let ["", number, _, _, named, ""] = cells[..] else {
            continue;
        };
        let Ok(number) = number.parse::<usize>() else {
            continue;
        };
        kinds.push(number);
        for name in named.split(", ").map(|name| name.trim_matches('`')) {
            let is_listed = tests.lines().any(|line| line == format!("{name}: test"));
            assert!(is_listed, "kind {number} names no test: {name}");
        }
    }
    assert_eq!(kinds, Vec::from_iter(1..=30));
}
