//! Reading and searching are capped, and say what they left out.

use super::*;

#[test]
fn following_the_offsets_reads_every_line_once() {
    let project = Project::new();
    project.put("long", "日本語のテキスト\r\n".repeat(5000));
    let mut read = String::new();
    let mut offset = 1;
    let mut pages = 1;
    loop {
        let page = project.call("read", json!({"path": "long", "offset": offset}));
        let page = page.unwrap();
        let Some((lines, note)) = page.split_once('[') else {
            read += &page;
            break;
        };
        read += lines;
        let next = note.split_once("with offset ").unwrap().1;
        offset = next.trim_end_matches(".]\n").parse().unwrap();
        pages += 1;
    }
    let all: String = (1..=5000)
        .map(|n| format!("{n}\t日本語のテキスト\n"))
        .collect();
    assert!(read == all);
    assert_eq!(pages, 4);
}

#[test]
fn a_range_of_lines_can_be_asked_for() {
    let project = Project::new();
    project.put("file", "\u{feff}a\nb\nc");
    project.put("empty", "");
    let range = |offset| {
        project.call(
            "read",
            json!({"path": "file", "offset": offset, "limit": 1}),
        )
    };
    let more = "[Lines 1 to 1 of 3. For more, call read_file with offset 2.]";
    assert_eq!(range(0).unwrap(), format!("1\ta\n{more}\n"));
    assert_eq!(range(3).unwrap(), "3\tc\n");
    refused(range(4), "past the last line, 3");
    assert_eq!(project.read("empty").unwrap(), "[empty is empty.]");
}

#[test]
fn a_huge_line_in_a_huge_file_is_cut_and_says_so() {
    let project = Project::new();
    project.put("huge", "語".repeat(4_000_000) + "needle");
    let page = project.read("huge").unwrap();
    assert!(page.contains("bytes of this line cut") && page.contains("first 10 MB"));
    let found = project.call("grep", json!({"pattern": "needle"})).unwrap();
    assert!(found.contains("only in the first 10 MB: huge"), "{found}");
}

fn mixed_project() -> Project {
    let project = Project::new();
    project.put(".gitignore", "build/\n*.log\n");
    for path in [
        ".git/a.py",
        ".ci/a.py",
        "build/a.py",
        "src/a.log",
        "src/x/a.py",
        "src/b.js",
    ] {
        project.put(path, "one\r\nneedle\r\n");
    }
    project.put("src/binary.js", "\0needle");
    nix::unistd::mkfifo(&project.at("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    project
}

#[test]
fn grep_sees_hidden_files_but_not_ignored_or_binary_ones() {
    let project = mixed_project();
    let grep = |path: Option<&str>, glob: Option<&str>| {
        let found = project.call(
            "grep",
            json!({"pattern": "^needle$", "path": path, "glob": glob}),
        );
        found.unwrap().replace(":2:needle\n", " ")
    };
    assert_eq!(grep(None, None), ".ci/a.py src/b.js src/x/a.py ");
    assert_eq!(grep(Some("src"), None), "src/b.js src/x/a.py ");
    assert_eq!(grep(None, Some("*.py")), ".ci/a.py src/x/a.py ");
    assert_eq!(grep(Some("src"), Some("x/*")), "src/x/a.py ");
    assert_eq!(grep(Some("src/a.log"), None), "src/a.log ");
    refused(
        project.call("grep", json!({"pattern": "f("})),
        "unclosed group",
    );
}

#[test]
fn glob_matches_names_at_any_depth_and_paths_from_the_root() {
    let project = mixed_project();
    let glob = |pattern: &str| project.call("glob", json!({"pattern": pattern}));
    assert_eq!(glob("*.py").unwrap(), ".ci/a.py\nsrc/x/a.py\n");
    assert_eq!(glob("./src/*").unwrap(), "src/b.js\nsrc/binary.js\n");
    assert_eq!(glob("src/x/").unwrap(), "src/x/a.py\n");
    let absolute = project.at("src/**/*.{py,log}");
    assert_eq!(glob(absolute.to_str().unwrap()).unwrap(), "src/x/a.py\n");
    assert!(glob("*.go").unwrap().starts_with("No file matches *.go."));
    refused(glob("[a"), "not a valid glob");
}

#[test]
fn searches_stop_at_their_caps_and_say_so() {
    let project = Project::new();
    for number in 0..130 {
        project.put(&format!("{number:03}"), "needle\nneedle\n");
    }
    let files = project.call("glob", json!({"pattern": "*"})).unwrap();
    assert_eq!(files.lines().count(), 101);
    assert!(
        files.contains("099\n[The first 100 of 130 files."),
        "{files}"
    );
    let lines = project.call("grep", json!({"pattern": "needle"})).unwrap();
    assert_eq!(lines.lines().count(), 251);
    assert!(lines.contains("124:2:needle\n[The first 250 matching lines"));
}

#[test]
fn a_long_line_is_clipped_around_its_match() {
    let project = Project::new();
    project.put("min.js", format!("{0}needle{0}", "語".repeat(1000)));
    let before = "語".repeat(34);
    let after = "語".repeat(64);
    assert_eq!(
        project.call("grep", json!({"pattern": "needle"})).unwrap(),
        format!("min.js:1:[… 2898 bytes cut …]{before}needle{after}[… 2808 bytes cut …]\n")
    );
}
