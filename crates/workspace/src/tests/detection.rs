//! What is found in a repo, and which gates follow from it.

use super::*;
use autobots_core::baseline::Baseline;

const TESTED: &str = r#"{"scripts": {"test": "node --test"}}"#;
const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase): pass\n";
const PYTEST: &str = "python3 -m pytest -rfE --maxfail=0 --continue-on-collection-errors";

fn detect(files: Files) -> Project {
    User::with(files).project()
}

fn commands(project: &Project, check: Option<&str>) -> Vec<String> {
    let verify = VerifySettings {
        check: check.map(String::from),
        ..VerifySettings::default()
    };
    gate_commands(project, &verify)
        .into_iter()
        .map(|gate| gate.command)
        .collect()
}

#[test]
fn each_package_of_a_monorepo_has_a_gate_and_foreign_ones_have_none() {
    let project = detect(&[
        (".gitignore", "scratch/\n"),
        ("it's $(x)/package.json", TESTED),
        ("api/go.mod", "module api"),
        ("api/main.go", ""),
        (
            "core/Cargo.toml",
            "[workspace]\nmembers = ['a']\nexclude = ['apart']",
        ),
        ("core/a/Cargo.toml", "[package]"),
        ("core/apart/Cargo.toml", "[package]"),
        ("ml/requirements.txt", "pytest"),
        ("ml/tests/test_a.py", ""),
        ("examples/one/package.json", TESTED),
        ("api/vendor/x/go.mod", "module x"),
        ("ml/tests/fixtures/app/package.json", TESTED),
        ("node_modules/x/package.json", TESTED),
        ("scratch/package.json", TESTED),
    ]);
    assert_eq!(
        commands(&project, None),
        [
            "cd ./api && go test ./...",
            "cd ./core && cargo test --workspace --no-fail-fast",
            "cd ./core/apart && cargo test --workspace --no-fail-fast",
            r#"cd "./it's "'$(x)' && npm test"#,
            &format!("cd ./ml && {PYTEST}"),
        ]
    );
    assert_eq!(project.describe()[0], "Go in api: set up by go");
}

#[test]
fn an_app_of_a_monorepo_is_built_whatever_it_is_called() {
    let built = r#"{"scripts": {"build": "next build"}}"#;
    let project = detect(&[
        (
            "package.json",
            r#"{"workspaces": ["apps/*", "packages/**"]}"#,
        ),
        ("apps/docs/package.json", built),
        ("apps/docs/fixtures/site/package.json", built),
        ("packages/examples/one/package.json", built),
        ("services/demo/go.mod", "module demo"),
        ("services/demo/main.go", ""),
    ]);
    assert_eq!(
        commands(&project, None),
        [
            "cd ./apps/docs && npm run build",
            "cd ./services/demo && go test ./...",
        ]
    );
}

#[test]
fn a_java_build_has_one_gate_through_its_wrapper_and_an_android_folder_has_none() {
    let project = detect(&[
        ("api/pom.xml", "<modules><module>core</module></modules>"),
        ("api/build.gradle", ""),
        ("api/mvnw", "#!/bin/sh\n"),
        ("api/.mvn/wrapper/maven-wrapper.properties", ""),
        ("api/core/pom.xml", ""),
        ("jobs/settings.gradle.kts", ""),
        ("jobs/gradlew", "#!/usr/bin/env bash\n"),
        ("jobs/gradle/wrapper/gradle-wrapper.jar", ""),
        ("jobs/mail/src/main/kotlin/Mail.kt", ""),
        ("no-jar/build.gradle", ""),
        ("no-jar/gradlew", "#!/bin/sh\n"),
        ("no-jar/src/main/java/A.java", ""),
        ("android/settings.gradle", ""),
        ("android/app/build.gradle", ""),
        ("android/app/src/main/AndroidManifest.xml", ""),
    ]);
    assert_eq!(
        commands(&project, None),
        [
            "cd ./api && sh ./mvnw -B --fail-at-end test",
            "cd ./jobs && bash ./gradlew test --continue",
            "cd ./no-jar && gradle test --continue",
        ]
    );
    assert_eq!(
        Vec::from_iter(crate::needed_programs(&project)),
        ["gradle", "java"]
    );
    for made in ["/api/core/target/", "/jobs/mail/build/"] {
        assert!(project.artifacts().contains(&made.into()), "{made}");
    }
}

#[test]
fn a_java_build_gets_a_release_that_it_can_run_on() {
    let old_gradle =
        "distributionUrl=https\\://services.gradle.org/distributions/gradle-7.6-bin.zip";
    let cases: [(Files, &str, u32); 4] = [
        (
            &[("pom.xml", "<java.version>25</java.version>")],
            "javac 21.0.2",
            25,
        ),
        (
            &[(
                "pom.xml",
                "<!-- <release>25</release> --><source>1.8</source>",
            )],
            "no runtime",
            21,
        ),
        (
            &[("build.gradle.kts", "kotlin { jvmToolchain(17) }")],
            "javac 21",
            17,
        ),
        (
            &[
                ("build.gradle", ""),
                ("gradle/wrapper/gradle-wrapper.properties", old_gradle),
            ],
            "javac 21",
            17,
        ),
    ];
    for (files, unfit, best) in cases {
        let user = User::with(files);
        let releases =
            java::JavaReleases::of(&Tree::list(&user.at("checkout")), &user.project().packages);
        assert_eq!(releases.best(), best, "{files:?}");
        assert!(!releases.allow(unfit) && releases.allow(&format!("javac {best}.0.1")));
    }
}

#[test]
fn the_named_package_manager_wins_over_a_lockfile() {
    let tool = |manifest, lockfile, text| {
        detect(&[("package.json", manifest), (lockfile, text)]).packages[0].tool
    };
    assert_eq!(tool("{}", "pnpm-lock.yaml", ""), PackageTool::Pnpm);
    assert_eq!(tool("{}", "yarn.lock", "# v1"), PackageTool::Yarn);
    assert_eq!(
        tool("{}", "yarn.lock", "#\n__metadata:"),
        PackageTool::YarnBerry
    );
    assert_eq!(
        tool(r#"{"packageManager": "pnpm@9.0.0"}"#, "yarn.lock", ""),
        PackageTool::Pnpm
    );
}

#[test]
fn a_workspace_is_set_up_once_and_tested_once() {
    let workspace = |root| {
        detect(&[
            ("package.json", root),
            (
                "pnpm-workspace.yaml",
                "packages:\n  - 'apps/*' # all\n  - \"!apps/old\"\nother:\n  - x\n",
            ),
            ("apps/a/package.json", TESTED),
            ("apps/old/package.json", r#"{"dependencies": {"a": "1"}}"#),
        ])
    };
    let placeholder =
        workspace(r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
    assert_eq!(
        Vec::from_iter(placeholder.roots().map(|root| &root.dir)),
        ["", "apps/old"]
    );
    assert_eq!(commands(&placeholder, None), ["cd ./apps/a && pnpm test"]);
    assert_eq!(
        commands(&workspace(r#"{"scripts": {"test": "pnpm -r test"}}"#), None),
        ["pnpm test"]
    );
}

#[test]
fn unittest_is_chosen_only_where_it_finds_every_test() {
    let gate = |files| commands(&detect(files), None).concat();
    assert_eq!(gate(&[("test_a.py", UNITTEST)]), "python3 -m unittest");
    assert_eq!(
        gate(&[("tests/test_a.py", UNITTEST)]),
        "python3 -m unittest discover -s tests"
    );
    assert_eq!(
        gate(&[("tests/test_a.py", UNITTEST), ("tests/__init__.py", "")]),
        "python3 -m unittest"
    );
    assert_eq!(gate(&[("tests/unit/test_a.py", UNITTEST)]), PYTEST);
    assert_eq!(
        gate(&[("test_a.py", UNITTEST), ("test_b.py", "def test_b(): pass")]),
        PYTEST
    );
    assert_eq!(gate(&[("script.py", "")]), "");
}

#[test]
fn a_task_can_add_a_check_but_never_change_or_remove_one() {
    let mut project = detect(&[
        ("package.json", TESTED),
        ("web/package.json", r#"{"scripts": {}}"#),
    ]);
    project.absorb(detect(&[
        ("package.json", r#"{"packageManager": "pnpm@9.0.0"}"#),
        ("web/package.json", TESTED),
        ("new/package.json", TESTED),
    ]));
    project.absorb(Project::default());
    let project: Project = serde_json::from_str(&serde_json::to_string(&project).unwrap()).unwrap();
    let new = "cd ./new && npm test";
    assert_eq!(
        commands(&project, None),
        ["npm test", "cd ./web && npm test", new]
    );
    assert_eq!(commands(&project, Some("make check")), ["make check", new]);
    assert_eq!(commands(&project, Some("")), [new]);
}

#[test]
fn a_new_package_brings_no_pytest_gate_where_set_up_and_check_are_the_users_own() {
    let mut project = Project::default();
    project.absorb(detect(&[
        ("test_a.py", "def test_a(): pass"),
        ("web/package.json", TESTED),
    ]));
    let own = "make check";
    let web = "cd ./web && npm test";
    assert_eq!(commands(&project, Some(own)), [own, PYTEST, web]);
    let gates = crate::gate_commands(
        &project,
        &VerifySettings {
            check: Some(own.into()),
            setup: Some("make deps".into()),
            ..VerifySettings::default()
        },
    );
    assert_eq!(
        Vec::from_iter(gates.iter().map(|gate| &gate.command)),
        [own, web]
    );
}

#[test]
fn links_and_pipes_are_not_read() {
    let user = User::with(&[]);
    plant(&user.at("outside"), &[("package.json", TESTED)]);
    let link = |target, name| std::os::unix::fs::symlink(user.at(target), user.at(name)).unwrap();
    link("outside", "checkout/web");
    link("outside/package.json", "checkout/package.json");
    nix::unistd::mkfifo(
        &user.at("checkout/.gitignore"),
        nix::sys::stat::Mode::S_IRWXU,
    )
    .unwrap();
    assert_eq!(user.project(), Project::default());
    assert_eq!(tree::read(&user.at("checkout"), "web/package.json"), None);
    assert!(tree::write(&user.at("checkout"), "web/.env", b"", false).is_err());
}

#[test]
fn a_manifest_that_is_not_json_keeps_its_gate() {
    let broken = r#"{"scripts": {"test": "node --test"},}"#;
    let gates = |text| commands(&detect(&[("package.json", text)]), None);
    assert_eq!(gates(broken), gates(TESTED));
}

#[test]
fn a_projects_files_read_the_same_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    let text = "A\u{a0}=caf\u{e9}\r\nB=2\r\n";
    let marked = format!("\u{feff}{text}");
    let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [marked.as_bytes(), &utf16, b"A\xa0=caf\xe9\r\nB=2\r\n"] {
        std::fs::write(folder.path().join(".env"), bytes).unwrap();
        let read = crate::tree::Tree::list(folder.path()).text("", ".env");
        let variables = Vec::from_iter(crate::env_file::parse(&read).into_values());
        assert_eq!(variables, ["caf\u{e9}", "2"]);
        let named = crate::env_file::EnvFiles::consented(folder.path(), &[".env".into()]);
        assert_eq!(
            Vec::from_iter(named.unwrap().variables().into_values()),
            variables
        );
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_with_its_line_and_without_its_text() {
    let malformed = |name, text| {
        let baseline = Baseline {
            project: detect(&[("package.json", TESTED), (name, text)]),
            ..Baseline::default()
        };
        let warnings = baseline.describe().into_iter().filter(|(fine, _)| !fine);
        String::from_iter(warnings.map(|(_, line)| line))
    };
    for (name, text) in [
        ("compose.yaml", "services:\n  db: hunter2: x\n"),
        ("mise.toml", "[tools]\nnode = hunter2\n"),
        ("web/package.json", "{\n\"name\": hunter2}"),
    ] {
        let said = malformed(name, text);
        assert!(said.starts_with(name) && said.contains("line 2"), "{said}");
        assert!(!said.contains("hunter2"), "{said}");
    }
    for (name, text) in [
        ("compose.yaml", "services:\n  db:\n    ports: !reset []\n"),
        ("mise.toml", ""),
        ("tests/fixtures/package.json", "{"),
    ] {
        assert_eq!(malformed(name, text), "");
    }
}
