//! What the manual says of the code and the commands is so.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::world::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(under: &str, ending: &str) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(root().join(under)).map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|own| own == ending));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn found(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    pattern
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

#[test]
fn the_code_map_names_each_module_of_the_root() {
    let map = found(
        r"(?m)^\| (`\w+(?:/|\.rs)`[^|]*)",
        &read("docs/architecture.md"),
    );
    let map = found(r"`(\w+)", &map.concat());
    let modules = found(r"(?m)^mod (\w+);", &read("src/lib.rs"));
    assert_eq!(BTreeSet::from_iter(&map), BTreeSet::from_iter(&modules));
}

#[test]
fn the_manual_stays_short() {
    let pages = files("docs", "md");
    let words = pages
        .iter()
        .map(|(_, text)| text.split_whitespace().count());
    let words: usize = words.sum();
    assert!((10..=25).contains(&pages.len()), "{} pages", pages.len());
    assert!(words <= 28_000, "{words} words");
}

#[test]
fn every_link_in_the_manual_leads_somewhere_and_every_page_is_listed() {
    let mut pages = files("docs", "md");
    for (path, _) in &pages {
        let name = path.file_name().unwrap().to_str().unwrap();
        has(&read("README.md"), &format!("(docs/{name})"));
    }
    pages.extend(["README.md", "benches/README.md"].map(|path| (root().join(path), read(path))));
    let mut broken = Vec::new();
    for (path, text) in &pages {
        for link in found(r"\]\(([^):]+)\)", text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let as_anchor = |heading: &String| {
                let kept = heading
                    .chars()
                    .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
                String::from_iter(kept).to_lowercase().replace(' ', "-")
            };
            let headings = found(
                r"(?m)^#+ (.*)",
                &fs::read_to_string(&target).unwrap_or_default(),
            );
            if !target.exists()
                || !(anchor.is_empty() || headings.iter().map(as_anchor).any(|own| own == anchor))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
