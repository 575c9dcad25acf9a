//! Holds a page of the manual to the code that it lists.

use std::path::Path;

const MARK: &str =
    "<!-- The rest is generated. `UPDATE_EXPECT=1 tests/run manual` rewrites it. -->\n";

/// Fails unless all that follows the mark in `docs/PAGE` is `generated`.
pub fn assert_generated(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../docs")
        .join(page);
    let text = std::fs::read_to_string(&path).expect("the page exists");
    let (by_hand, _) = text.split_once(MARK).expect("the page has the mark");
    expect_test::expect_file![path].assert_eq(&format!("{by_hand}{MARK}{generated}"));
}
