//! The manifests hold the product's promises: what each crate can reach, and what it cannot.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Each of our crates, without its prefix, and what its product code depends on.
fn manifests() -> BTreeMap<String, BTreeSet<String>> {
    let output = std::process::Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--no-deps", "--offline"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |it: &Value| it["name"].as_str().unwrap().replace("autobots-", "");
    let packages = metadata["packages"].as_array().unwrap().iter();
    packages
        .map(|package| {
            let all = package["dependencies"].as_array().unwrap().iter();
            (
                name(package),
                all.filter(|it| it["kind"] != "dev").map(name).collect(),
            )
        })
        .collect()
}

/// What `start` depends on, itself or through our other crates.
fn reach(manifests: &BTreeMap<String, BTreeSet<String>>, start: &str) -> BTreeSet<String> {
    let direct = manifests[start].clone();
    let ours = direct.iter().filter(|it| manifests.contains_key(*it));
    let further: Vec<_> = ours.flat_map(|it| reach(manifests, it)).collect();
    direct.into_iter().chain(further).collect()
}

#[track_caller]
fn assert_cannot_reach(start: &str, barred: &[&str]) {
    let reached = reach(&manifests(), start);
    assert!(reached.contains("serde"), "{reached:?}");
    let met = Vec::from_iter(barred.iter().filter(|it| reached.contains(**it)));
    assert!(met.is_empty(), "{start} can reach {met:?}");
}

#[test]
fn the_verifier_has_no_model() {
    assert_cannot_reach("verify", &["model", "agent", "journal"]);
    assert_cannot_reach("remote", &["model", "agent", "journal"]);
}

#[test]
fn an_author_cannot_make_its_own_evidence() {
    assert_cannot_reach("agent", &["verify"]);
}

#[test]
fn the_rules_and_the_syntax_do_no_io() {
    for pure in ["core", "syntax"] {
        assert_cannot_reach(pure, &["tokio", "git2", "reqwest", "nix"]);
    }
}

#[test]
fn the_actors_the_terminal_and_temporal_each_stay_in_one_crate() {
    let manifests = manifests();
    let users_of = |library: &str| {
        let all = manifests.iter();
        let users = all.filter(|(_, used)| used.iter().any(|it| it.starts_with(library)));
        Vec::from_iter(users.map(|(name, _)| name.as_str()))
    };
    for library in ["ractor", "clap", "ratatui"] {
        assert_eq!(users_of(library), ["autobots"]);
    }
    assert_eq!(users_of("temporalio"), ["remote"]);
    assert_eq!(users_of("testkit"), [""; 0]);
}

#[test]
fn the_manual_says_what_each_crate_uses() {
    let manifests = manifests();
    let page = include_str!("../../docs/architecture.md");
    for (name, used) in manifests.iter().filter(|(name, _)| *name != "autobots") {
        let start = format!("| `{name}` |");
        let row = page.lines().find(|line| line.starts_with(&start));
        let cell = row.expect(name).rsplit('|').nth(1).unwrap();
        let said = BTreeSet::from_iter(cell.split([',', ' ']).filter(|it| !it.is_empty()));
        let ours = used.iter().filter(|it| manifests.contains_key(*it));
        assert_eq!(said, ours.map(String::as_str).collect(), "{name}");
    }
}
