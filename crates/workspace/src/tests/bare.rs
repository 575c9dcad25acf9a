//! Small projects that declare nothing, and lean on the tools that the user has.

use super::*;
use std::collections::BTreeSet;

const SHOP: (&str, &str) = ("shop.py", "def price(): return 7\n");
const TEST: &str = "from shop import price\ndef test_price(): assert price() == 7\n";
const CALLS: [&str; 3] = ["pytest", "python -m pytest", "python3 -m pytest"];

/// Runs a command as the user, outside any sandbox.
fn prepare(user: &User, script: &str) {
    let mut sh = std::process::Command::new("sh");
    let sh = sh.args(["-ec", script]).current_dir(user.root.path());
    let output = sh.output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

/// The user's Python is called `python3` only.
fn with_python(files: Files, packages: &str) -> User {
    let mut user = User::with(files);
    prepare(&user, "python3 -m venv --copies py");
    if !packages.is_empty() {
        prepare(
            &user,
            &format!("py/bin/python3 -m pip install -q {packages}"),
        );
    }
    prepare(&user, "rm -f py/bin/python py/bin/pytest");
    user.put_on_path("py/bin");
    user
}

async fn each_call_runs_the_test(prepared: &PreparedClone) {
    for call in CALLS {
        assert!(says(prepared, call).await.contains("1 passed"), "{call}");
    }
}

#[tokio::test]
async fn the_users_pytest_serves_a_folder_that_declares_nothing() {
    let user = with_python(&[SHOP, ("test_shop.py", TEST)], "pytest");
    let prepared = user.open(Role::Verifier).await;
    each_call_runs_the_test(&prepared).await;
    let prefix = says(&prepared, "python -c 'import sys; print(sys.prefix)'").await;
    assert_eq!((Path::new(&prefix), user.stages()), (&*user.at("py"), 0));

    let declared = [("requirements.txt", "six\n")];
    let prepared = user.try_open(Role::Verifier, &declared).await.unwrap();
    says(&prepared, "test -d .venv && python -c 'import six, pytest'").await;
}

#[tokio::test]
async fn a_missing_pytest_is_installed_once_even_for_a_commit_that_has_no_tests_yet() {
    let user = with_python(&[SHOP, ("test_shop.py", TEST)], "");
    let setup_context = user.setup_context().await.unwrap();
    let project = user.project();
    let open = async |name: &str| {
        let dir = user.at(name);
        plant(&dir, &[SHOP]);
        let clone_spec = CloneSpec {
            dir: dir.clone(),
            owner: Role::Verifier,
            readable: vec![],
            frozen: vec![],
            hidden: vec![],
            read_only: false,
        };
        let prepared = setup_context.open(clone_spec, &project).await.unwrap();
        plant(&dir, &[("test_shop.py", TEST)]);
        each_call_runs_the_test(&prepared).await;
        says(
            &prepared,
            "test -x .venv/bin/pytest && ! test -e .venv/bin/pip",
        )
        .await;
    };
    tokio::join!(open("one"), open("two"));
    assert_eq!(user.stages(), 1);
}

#[tokio::test]
async fn a_check_that_calls_pytest_gets_it_whatever_the_tests_are_called() {
    let mut user = with_python(&[SHOP, ("checks.py", TEST)], "");
    user.verify.check = Some("cat pytest.ini".into());
    drop(user.open(Role::Verifier).await);
    assert_eq!(user.stages(), 0);
    user.verify.check = Some("cd . && python -m pytest checks.py".into());
    let prepared = user.open(Role::Verifier).await;
    assert!(user.passes(&prepared).await.contains("1 passed"));
}

#[tokio::test]
async fn with_no_dependencies_no_package_manager_is_called() {
    let manifest = r#"{"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {}}"#;
    let projects: [Files; 5] = [
        &[("shop.test.js", "")],
        &[("package.json", manifest)],
        &[("package.json", manifest), ("package-lock.json", "{}")],
        &[("Cargo.toml", "[package]\nname = 'shop'\n[dependencies]\n")],
        &[("go.mod", "module shop\n"), ("shop.go", "package shop\n")],
    ];
    for files in projects {
        let mut user = User::with(files);
        prepare(
            &user,
            "mkdir -p broken/bin; cd broken/bin
             for tool in node npm cargo go; do echo 'exit 9' >$tool; chmod +x $tool; done",
        );
        user.put_on_path("broken/bin");
        let prepared = user.open(Role::Verifier).await;
        assert_eq!(
            run(&prepared, "npm").await.exit,
            autobots_sandbox::CommandExit::Code(9)
        );
    }
}

#[tokio::test]
async fn typescript_tools_work_from_a_global_prefix_and_from_a_folder_on_path() {
    let mut user = User::with(&[
        ("price.ts", "export const price: number = 7;\n"),
        (
            "show.ts",
            "import { price } from './price'; console.log(price);\n",
        ),
        (
            "price.test.ts",
            "import { expect, test } from 'vitest'; import { price } from './price';\n\
             test('price', () => expect(price).toBe(7));\n",
        ),
    ]);
    let packages = "--silent typescript@5 tsx@4 vitest@2";
    prepare(
        &user,
        &format!("npm install -g --prefix home/.npm-global {packages}"),
    );
    prepare(&user, &format!("npm install --prefix tools {packages}"));
    let path = user.env["PATH"].clone();
    for (folder, call) in [
        ("home/.npm-global/bin", ""),
        ("home/.npm-global/bin", "npx"),
        ("tools/node_modules/.bin", ""),
    ] {
        user.env.insert("PATH".into(), path.clone());
        user.put_on_path(folder);
        let prepared = user.open(Role::Verifier).await;
        let script = format!("{call} tsc --noEmit price.ts && {call} tsx show.ts");
        assert_eq!(says(&prepared, &script).await, "7");
        let tested = says(&prepared, &format!("NO_COLOR=1 {call} vitest run")).await;
        assert!(tested.contains("1 passed"), "{tested}");
    }
}

#[tokio::test]
async fn cargo_finds_its_rust_through_path_though_rustup_has_littered_a_throw_away_home() {
    let mut user = User::with(&[
        (
            "Cargo.toml",
            "[package]\nname = 'shop'\nversion = '0.1.0'\n",
        ),
        ("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }"),
    ]);
    plant(&user.at("home"), &[(".rustup/settings.toml", "")]);
    user.env.retain(|name, _| name == "PATH");
    let prepared = user.open(Role::Verifier).await;
    assert!(user.passes(&prepared).await.contains("1 passed"));
    assert_eq!(user.stages(), 0);
}

#[tokio::test]
async fn go_builds_are_shared_by_one_roles_clones_and_no_others() {
    let user = User::with(&[
        ("go.mod", "module shop\n"),
        (
            "shop_test.go",
            "package shop\nimport \"testing\"\nfunc TestIt(t *testing.T) {}\n",
        ),
    ]);
    let prepared = user.open(Role::Verifier).await;
    assert!(user.passes(&prepared).await.starts_with("ok"));
    let cache = says(&prepared, "go env GOCACHE").await;
    let clone_spec = CloneSpec {
        dir: user.at("checkout"),
        owner: Role::Verifier,
        readable: vec![],
        frozen: vec![],
        hidden: vec![],
        read_only: false,
    };
    let setup_context = user.setup_context().await.unwrap();
    let second = setup_context
        .open(clone_spec, &user.project())
        .await
        .unwrap();
    assert_eq!(says(&second, "go env GOCACHE").await, cache);
    let generator = user.open(Role::Generator).await;
    assert!(!run(&generator, &format!("ls '{cache}'")).await.ok());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn what_was_installed_for_one_system_never_serves_another() {
    let mut user = User::with(&[("requirements.txt", "six\n"), SHOP]);
    let podman = autobots_testkit::podman::Podman::new();
    user.env.extend(podman.env());
    user.env
        .insert("HOME".into(), user.at("home").display().to_string());
    user.verify.image = Some("localhost/test:1".into());
    let mut caches = BTreeSet::new();
    // The same tag, moved to another image.
    for paths in ["/bin/sh /bin/mkdir", "/bin/sh /bin/mkdir /bin/cat"] {
        podman.import("localhost/test:1", paths);
        says(&user.open(Role::Generator).await, "python -c 'import six'").await;
        let fix = user.failure(&[]).await.fix;
        assert!(
            fix.contains("`python3` is missing") && fix.contains("in the image"),
            "{fix}"
        );
        let setup_context = user.setup_context().await.unwrap();
        for owner in [Role::Generator, Role::Verifier] {
            caches.insert(setup_context.of(owner).await.unwrap().cache);
        }
    }
    assert_eq!((caches.len(), podman.containers()), (3, 0));
}
