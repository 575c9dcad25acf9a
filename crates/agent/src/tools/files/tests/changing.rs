//! Writing and editing change what was asked, and no other byte.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[track_caller]
fn edits(before: impl AsRef<[u8]>, old: &str, new: &str, after: impl AsRef<[u8]>) {
    let project = Project::new();
    project.put("file", before);
    project.edit("file", old, new).unwrap();
    let show = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(show(&project.bytes("file")), show(after.as_ref()));
}

#[test]
fn lf_text_edits_a_crlf_file_with_a_byte_order_mark() {
    let before = "\u{feff}a\r\nb\r\nc";
    edits(before, "a\nb", "x\ny\nz", "\u{feff}x\r\ny\r\nz\r\nc");
    edits(before, "a\r\nb\r\n", "x\r\n", "\u{feff}x\r\nc");
    edits(before, "\nb", "", "\u{feff}a\r\nc");
    edits(before, "c", "c\nd\n", "\u{feff}a\r\nb\r\nc\r\nd\r\n");
}

#[test]
fn mixed_line_endings_stay_with_their_lines() {
    let before = "a\r\nb\nc\r\nd\n";
    edits(before, "a\nb\nc\n", "A\nb\nC\n", "A\r\nb\nC\r\nd\n");
    edits(before, "a\nb\nc\n", "a\nc\n", "a\r\nc\r\nd\n");
    edits(before, "a\nb\nc\n", "a\nx\nb\nc\n", "a\r\nx\nb\nc\r\nd\n");
}

#[test]
fn other_encodings_survive_an_edit() {
    edits(b"caf\xe9 = 1\n", "= 1", "= 2", b"caf\xe9 = 2\n");
    edits(
        b"\xff\xfea\0\r\0\n\0",
        "a\n",
        "é\n",
        b"\xff\xfe\xe9\0\r\0\n\0",
    );
    edits(b"\xfe\xff\0a\0b", "a", "c", b"\xfe\xff\0c\0b");
}

#[test]
fn a_file_that_is_not_utf8_is_written_back_byte_for_byte() {
    let project = Project::new();
    // Latin-1, Windows-1252, Shift JIS, and UTF-8 with one stray byte.
    for word in [
        &b"caf\xe9"[..],
        b"\x93\x805\x94",
        b"\x93\xfa\x96\x7b\x81\x42",
        b"\xc3\xa9 \xe9",
    ] {
        project.put("file", [word, b" = 1\r\n"].concat());
        let shown = project.read("file").unwrap();
        let line = shown.lines().next().unwrap().strip_prefix("1\t").unwrap();
        project.write("file", &format!("{line}0\n")).unwrap();
        assert_eq!(project.bytes("file"), [word, b" = 10\r\n"].concat());
    }
    edits(b"caf\xe9 tea", "café tea", "thé", b"th\xe9");
}

#[test]
fn text_that_would_damage_a_file_is_refused() {
    let project = Project::new();
    for (bytes, content, why) in [
        (&b"caf\xe9"[..], "café 日", "`日` may not fit"),
        (b"caf\xe9", "caf\u{fffd}", "could not be shown"),
        (b"cafe", "caf\u{fffd}", "could not be shown"),
        (b"\xef\xbb\xbfcaf\xe9", "café", "would be lost"),
        (b"\xff\xfea\0\0\xd8", "a", "would be lost"),
        (b"a\0b\0\n\0", "ab", "cannot be kept"),
    ] {
        project.put("file", bytes);
        refused(project.write("file", content), why);
        assert_eq!(project.bytes("file"), bytes);
    }
}

#[test]
fn a_rewritten_file_keeps_its_endings_mark_and_mode() {
    let project = Project::new();
    project.put("run", "\u{feff}a\r\nb\r\n");
    fs::set_permissions(project.at("run"), fs::Permissions::from_mode(0o750)).unwrap();
    for content in ["x\ny\n", "\u{feff}x\r\ny\n"] {
        assert_eq!(
            project.write("run", content).unwrap(),
            "Replaced run (2 lines)."
        );
        assert_eq!(project.bytes("run"), "\u{feff}x\r\ny\r\n".as_bytes());
    }
    assert_eq!(
        project.edit("run", "y", "z").unwrap(),
        "Edited run at line 2."
    );
    let mode = fs::metadata(project.at("run"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o750);
}

#[test]
fn a_new_file_is_written_as_given_with_its_folders() {
    let project = Project::new();
    assert_eq!(
        project.write("a b/c/d", "x\r\ny\n").unwrap(),
        "Created a b/c/d (2 lines)."
    );
    assert_eq!(project.bytes("a b/c/d"), b"x\r\ny\n");
}

#[test]
fn several_matches_are_refused_with_their_lines_unless_all_are_wanted() {
    let project = Project::new();
    project.put("file", "aa\nb\naaa\n");
    refused(
        project.edit("file", "aa", "x"),
        "3 times in file, at lines 1, 3.",
    );
    let all = json!({"path": "file", "old": "aa", "new": "x", "replace_all": true});
    let answer = project.call("edit", all).unwrap();
    assert_eq!(answer, "Edited file in 2 places, at lines 1, 3.");
    assert_eq!(project.bytes("file"), b"x\nb\nxa\n");
}

#[test]
fn a_miss_says_how_near_it_came() {
    let project = Project::new();
    let text = b"caf\xe9\nif a:\n\treturn 1\n";
    project.put("file", text);
    for (old, why) in [
        ("if a:\n    return 1", "line 2 differs only in spaces"),
        ("if a:\n\treturn 2", "first line is at line 2"),
        ("2\tif a:", "Leave out the line numbers"),
        ("caf\u{fffd}", "not UTF-8"),
        ("else", "Read the file again,"),
        ("   ", "Read the file again,"),
        ("", "`old` is empty"),
        ("x", "are the same"),
    ] {
        refused(project.edit("file", old, "x"), why);
    }
    assert_eq!(project.bytes("file"), text);
}

#[test]
fn a_file_over_the_cap_is_left_whole() {
    let project = Project::new();
    let text = "start".to_owned() + &"x".repeat(contents::MAX_FILE);
    project.put("big", &text);
    refused(project.edit("big", "start", "s"), "larger than 10 MB");
    refused(
        project.write("big", &text.to_uppercase()),
        "larger than 10 MB",
    );
    assert!(project.bytes("big") == text.as_bytes());
}
