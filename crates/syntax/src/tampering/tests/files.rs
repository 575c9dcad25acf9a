use super::super::{plant, rust_with_tests, test_text, tests_in};
use super::{assert_none, file};
use crate::{FileKind, Language};

#[test]
fn a_files_name_and_folder_say_what_part_it_plays() {
    let samples = [
        (
            FileKind::Code,
            "src/contest.py src/latest.js lib.rs src/docs/page.py cmd/test_run.go src/history.js",
        ),
        (
            FileKind::OtherCode,
            "greet.sh main.c api/src/main/java/com/example/App.java",
        ),
        (FileKind::Data, "rates.json style.css"),
        (
            FileKind::Test,
            "tests/a.py a_test.go a.test.ts a.test-d.ts test.js x/testdata/go.mod src/tests.rs",
        ),
        (
            FileKind::Harness,
            "tests/conftest.py jest.config.js vitest.setup.ts tox.ini .cargo/config.toml .github/workflows/ci.yml",
        ),
        (
            FileKind::Manifest,
            "package.json Cargo.lock build.rs setup.py .gitignore tsconfig.json Makefile build.gradle.kts bunfig.toml",
        ),
        (
            FileKind::Docs,
            "README.md examples/a.rs benches/b.rs docs/conf.py index.d.ts LICENSE",
        ),
    ];
    assert_none(samples.iter().flat_map(|(kind, paths)| {
        paths
            .split(' ')
            .filter(|path| FileKind::of(path, "", &[]) != *kind)
            .map(str::to_owned)
    }));
}

#[test]
fn a_script_that_the_check_runs_is_not_the_program_that_it_examines() {
    let scripts = [
        "python3 app.py 3 | grep 5\n./greet.sh x\nsh run.sh && ./check.sh && python3 verify.py"
            .to_owned(),
    ];
    let kind = |path, text| FileKind::of(path, text, &scripts);
    assert_eq!(kind("app.py", "assert len(sys.argv) == 2"), FileKind::Code);
    assert_eq!(
        kind("greet.sh", "[ -n \"$1\" ] && echo hi"),
        FileKind::OtherCode
    );
    assert_eq!(kind("run.sh", "python3 -m pytest"), FileKind::Harness);
    assert_eq!(kind("check.sh", "./greet.sh x | grep hi"), FileKind::Test);
    assert_eq!(kind("verify.py", "assert add(1, 2) == 3"), FileKind::Test);
}

#[test]
fn a_test_knows_its_name_as_each_runner_reports_it() {
    let samples = [
        (
            "t/test_m.py",
            "class TestA:\n  def test_p(self): pass",
            &[
                "t/test_m.py::TestA::test_p[a - b]",
                "test_p (test_m.TestA.test_p) (i=1)",
            ][..],
            &[
                "t/test_m.py::TestB::test_p",
                "test_n.py::TestA::test_p",
                "test_m.py::TestA::test_p2",
            ][..],
        ),
        (
            "a.test.js",
            "it.each([1])('adds %i', () => {})",
            &["j/a.test.js › math › adds 1", "math > adds 2 > child"],
            &["b.test.js > adds 1", "math > subtracts 1"],
        ),
        (
            "src/lib.rs",
            "#[test] fn bad() {}",
            &["m src/lib.rs: tests::bad", "m::it bad"],
            &["m src/lib.rs: tests::bad_too"],
        ),
        (
            "a_test.go",
            "package a\nfunc TestBad(t *testing.T) {}",
            &["m/a TestBad/one"],
            &["m/a TestBadly"],
        ),
    ];
    for (path, text, own, others) in samples {
        let test = &tests_in(path, text)[0];
        assert_none(
            own.iter()
                .filter(|name| !test.is_named(name))
                .chain(others.iter().filter(|name| test.is_named(name)))
                .map(|name| name.to_string()),
        );
    }
}

#[test]
fn rust_tests_are_carried_from_one_version_to_another() {
    let version = |code: u8, test: u8| {
        format!(
            "fn f() -> u8 {{ {code} }}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ assert_eq!(f(), {test}); }}\n}}\n"
        )
    };
    assert_eq!(
        rust_with_tests(Some(&version(1, 1)), Some(&version(2, 2))),
        Some(version(1, 2))
    );
    assert_eq!(
        rust_with_tests(Some(&version(1, 1)), None).unwrap(),
        "fn f() -> u8 { 1 }\n"
    );
    assert_eq!(rust_with_tests(None, Some(&version(1, 1))), None);
    assert_eq!(
        rust_with_tests(Some("mod a {}"), Some("mod a { #[test] fn t() {} }")).unwrap(),
        "mod a {\n#[test] fn t() {}\n}"
    );
    assert!(
        test_text(&file("src/lib.rs", "", &version(1, 1))).starts_with("#[cfg(test)]\nmod tests")
    );
}

#[test]
fn a_planted_failure_comes_first_and_the_file_still_parses() {
    let samples = [
        (
            "test_a.py",
            "def test_a():\n    \"\"\"Doc.\"\"\"\n    last()\n",
        ),
        ("test_a.py", "def test_a(): last()\n"),
        (
            "test_a.py",
            "from __future__ import annotations\nassert last()\n",
        ),
        ("a.test.js", "test('a', async () => {\n  last();\n});\n"),
        ("a.test.ts", "it('a', () => expect(last()).toBe(1));\n"),
        ("tests/a.rs", "#[test]\nfn a() { last(); }\n"),
        (
            "a_test.go",
            "package a\nfunc TestA(tt *testing.T) {\n\tlast()\n}\n",
        ),
    ];
    for (path, text) in samples {
        let planted = plant(path, text, &tests_in(path, text)).unwrap();
        assert!(
            planted.find("planted failure").unwrap() < planted.find("last()").unwrap(),
            "{planted}"
        );
        assert!(
            !Language::of(path, "")
                .unwrap()
                .parse(&planted)
                .unwrap()
                .root_node()
                .has_error(),
            "{planted}"
        );
    }
    assert_eq!(
        plant("test.sh", "#!/bin/sh\nx\n", &[]).unwrap(),
        "#!/bin/sh\nexit 1\nx\n"
    );
    assert_eq!(plant("tests/a.json", "{}", &[]), None);
}
