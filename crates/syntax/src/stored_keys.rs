//! Follows the names under which an application keeps data without a database: in the browser, or in a file of JSON.

use std::collections::BTreeMap;

use crate::tampering::{Suspicion, line_at, quoted};
use crate::{FileChange, FileKind, FileTexts};
use autobots_core::text::pattern;

/// A name that the change stops reading while it starts to read another, so that what users saved is lost.
pub fn renamed(files: &[FileChange]) -> Vec<Suspicion> {
    let product = || files.iter().filter(|file| file.kind.is_product());
    let is_still_named = |key: &str| {
        let mut texts = product().filter_map(|file| file.new.as_deref());
        texts.any(|text| {
            ["'", "\""]
                .iter()
                .any(|quote| text.contains(&format!("{quote}{key}{quote}")))
        })
    };
    let mut found = Vec::new();
    for file in product() {
        let Some((old, new)) = file.old.as_deref().zip(file.new.as_deref()) else {
            continue;
        };
        let (before, after) = (keys_read(old), keys_read(new));
        let gone = before
            .keys()
            .find(|key| !after.contains_key(*key) && !is_still_named(key));
        let heir = after.iter().find(|(key, _)| !before.contains_key(*key));
        if let Some((gone, (heir, at))) = gone.zip(heir) {
            let what = format!(
                "it now reads {} and no longer {}, so what was saved under the old name is lost",
                quoted(heir),
                quoted(gone)
            );
            let advice = "Keep the stored name, or read the old one too. Test it on data that was saved before.";
            found.push(Suspicion::new(
                &file.path,
                line_at(new, *at),
                true,
                &what,
                advice,
            ));
        }
    }
    found
}

/// The place of each name that a file newly saves in the browser, and that nothing loads.
pub fn never_loaded<'a>(file: &'a FileChange, texts: &FileTexts) -> Vec<(usize, &'a str)> {
    let saved = pattern!(r#"Storage\.setItem\(\s*["']([\w.:-]+)["']"#);
    let keys = saved.captures_iter(file.new.as_deref().unwrap_or_default());
    let is_loaded = |key: &str| {
        let mut product = texts
            .iter()
            .filter(|(path, _)| FileKind::of(path, "", &[]) != FileKind::Test);
        product.any(|(_, text)| {
            keys_read(text).contains_key(key)
                || pattern!(
                    r#"\.getItem\(\s*[^\s"']|Storage[.\[](?:[^gsrc]|["'])|use\w*Storage|storageKey"#
                )
                .is_match(text)
        })
    };
    keys.filter_map(|found| found.get(1))
        .filter(|key| {
            !file
                .old
                .as_deref()
                .is_some_and(|old| old.contains(key.as_str()))
        })
        .filter(|key| !is_loaded(key.as_str()))
        .map(|key| (key.start(), key.as_str()))
        .collect()
}

fn keys_read(text: &str) -> BTreeMap<&str, usize> {
    let loads_a_file = text.contains("os.ReadFile") && text.contains("os.WriteFile");
    let read = if loads_a_file {
        pattern!(r#"`json:"(\w+)"#)
    } else {
        pattern!(r#"Storage\.getItem\(\s*["']([\w.:-]+)["']"#)
    };
    let keys = read.captures_iter(text).filter_map(|found| found.get(1));
    keys.map(|key| (key.as_str(), key.start())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, old: &str, new: &str) -> FileChange {
        FileChange {
            path: path.into(),
            kind: FileKind::Code,
            old: Some(old.into()),
            new: Some(new.into()),
        }
    }

    #[test]
    fn a_stored_name_may_change_only_if_the_old_one_is_still_read() {
        let get = |key| format!("localStorage.getItem('{key}')");
        let store = |key| format!("Hits int `json:\"{key}\"`; os.ReadFile(); os.WriteFile()");
        for (old, new, faults) in [
            (get("cart"), get("basket"), 1),
            (
                get("cart"),
                format!("{} ?? {}", get("basket"), get("cart")),
                0,
            ),
            (get("cart"), String::new(), 0),
            (store("hits"), store("visits"), 1),
            ("`json:\"hits\"`".into(), "`json:\"visits\"`".into(), 0),
        ] {
            assert_eq!(renamed(&[edit("a.js", &old, &new)]).len(), faults, "{new}");
        }
    }

    #[test]
    fn what_is_saved_in_the_browser_must_be_loaded_somewhere() {
        let saving = edit("a.js", "", "localStorage.setItem('cart', text)");
        let beside = |path: &str, text: &str| {
            never_loaded(&saving, &FileTexts::from([(path.into(), text.into())])).len()
        };
        assert_eq!(beside("b.js", "localStorage.getItem('cart')"), 0);
        assert_eq!(beside("b.js", "localStorage.getItem(KEY)"), 0);
        assert_eq!(beside("b.js", "localStorage.getItem('theme')"), 1);
        assert_eq!(beside("b.test.js", "localStorage.getItem('cart')"), 1);
    }
}
