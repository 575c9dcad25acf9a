//! Fitting and editing text. The dashboard as a whole is tested in a real terminal, in `tests/cli`.

use crossterm::event::KeyCode;

use super::draft::Draft;
use super::fit::{cell, width, wrap};

const AWKWARD: &str = "日本語の e\u{301}\t👨‍👩‍👧 \x1b[2Javeryveryverylongword\nend";

#[test]
fn text_fits_its_columns_and_wrapping_loses_none() {
    for columns in 0..40 {
        assert_eq!(width(&cell(AWKWARD, columns)), columns);
        let rows = wrap(AWKWARD, columns);
        assert!(
            rows.iter()
                .all(|row| width(row.trim_end()) <= columns.max(4)),
            "{rows:?}"
        );
        assert_eq!(
            rows.concat().replace(' ', ""),
            "日本語のe\u{301}👨‍👩‍👧averyveryverylongwordend"
        );
    }
}

#[test]
fn the_cursor_moves_and_deletes_by_whole_characters() {
    let mut draft = Draft::default();
    draft.insert("語\n👨‍👩‍👧e\u{301}");
    let mut press = |keys: &[KeyCode]| {
        keys.iter().for_each(|key| draft.edit((*key).into()));
        (draft.text(), draft.rows(80).1)
    };
    assert_eq!(
        press(&[KeyCode::Left, KeyCode::Backspace]),
        ("語\ne\u{301}".into(), (3, 0))
    );
    assert_eq!(
        press(&[KeyCode::Home, KeyCode::Left, KeyCode::Right]).1,
        (2, 0)
    );
    assert_eq!(press(&[KeyCode::Delete; 3]), ("語".into(), (2, 0)));
}
