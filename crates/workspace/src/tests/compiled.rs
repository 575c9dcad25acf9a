//! Cargo and Go.

use super::*;

const CRATE: &str =
    "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n";

fn library(expected: &str) -> String {
    format!("#[test] fn prints() {{ assert_eq!(itoa::Buffer::new().format(7), \"{expected}\") }}")
}

#[tokio::test]
async fn a_crate_gains_a_dependency_and_its_warm_cache_is_never_stale() {
    let user = User::with(&[("Cargo.toml", CRATE), ("src/lib.rs", "")]);
    git2::Repository::init(user.at("checkout")).unwrap();
    let prepared = user.open(Role::Generator).await;
    user.passes(&prepared).await;
    assert_eq!(
        says(&prepared, "git status --short").await,
        "?? Cargo.toml\n?? src/"
    );
    assert_eq!(user.changes(&prepared, Role::Generator).await, [""; 0]);
    let manifest = format!("{CRATE}itoa = '1'\n");
    plant(
        &user.clone_of(Role::Generator),
        &[("Cargo.toml", &manifest), ("src/lib.rs", &library("7"))],
    );
    install(&prepared).await;
    user.passes(&prepared).await;
    assert!(
        !run(
            &prepared,
            "echo | tee -a \"$CARGO_HOME\"/registry/src/*/itoa*/src/lib.rs"
        )
        .await
        .ok()
    );
    let stale = [("Cargo.lock", "version = 3\n")];
    for file in ["Cargo.toml", "Cargo.lock", "src/lib.rs"] {
        user.accept(file);
    }

    let verifier = user.open(Role::Verifier).await;
    assert!(user.passes(&verifier).await.contains("Compiling itoa"));
    let cache = says(&verifier, "readlink target").await;
    assert!(!run(&prepared, &format!("ls '{cache}'")).await.ok());
    verifier.close().await;

    let verifier = user
        .try_open(Role::Verifier, &[("src/lib.rs", &library("8"))])
        .await
        .unwrap();
    let printed = run(&verifier, "cargo test").await.text;
    assert!(
        printed.contains("1 failed") && !printed.contains("Compiling itoa"),
        "{printed}"
    );
    let failure = user.failure(&stale).await;
    assert!(
        failure.fix.starts_with("The lockfile no longer matches"),
        "{failure:#?}"
    );
}

#[tokio::test]
async fn a_go_module_gains_a_dependency_from_the_users_proxy() {
    let user = User::with(&[
        ("go.mod", "module app\n\ngo 1.19\n"),
        ("app.go", "package app\n"),
    ]);
    let module = "module example.test/seven\n";
    let source = [
        ("go.mod", module),
        ("seven.go", "package seven\nconst N = 7\n"),
    ];
    plant(&user.at("example.test/seven@v1.0.0"), &source);
    let listing = [
        ("list", "v1.0.0\n"),
        ("v1.0.0.info", r#"{"Version": "v1.0.0"}"#),
        ("v1.0.0.mod", module),
    ];
    plant(&user.at("proxy/example.test/seven/@v"), &listing);
    let pack = "import glob, zipfile\nwith zipfile.ZipFile('proxy/example.test/seven/@v/v1.0.0.zip', 'w') as z:\n  \
                for f in glob.glob('example.test/*/*'): z.write(f)";
    let mut python = std::process::Command::new("python3");
    assert!(
        python
            .args(["-c", pack])
            .current_dir(user.root.path())
            .status()
            .unwrap()
            .success()
    );
    let settings = format!(
        "GOPROXY=file://{}\nGOSUMDB=off\n",
        user.at("proxy").display()
    );
    plant(&user.at("home"), &[(".config/go/env", &settings)]);

    let prepared = user.open(Role::Generator).await;
    let manifest = "module app\n\ngo 1.19\n\nrequire example.test/seven v1.0.0\n";
    plant(&user.clone_of(Role::Generator), &[("go.mod", manifest)]);
    install(&prepared).await;
    let test = "package app\nimport (\"testing\"; \"example.test/seven\")\nfunc TestIt(t *testing.T) { if seven.N != 7 { t.Fail() } }\n";
    plant(&user.clone_of(Role::Generator), &[("app_test.go", test)]);
    user.passes(&prepared).await;
    for file in ["go.mod", "go.sum", "app_test.go"] {
        user.accept(file);
    }
    fs::remove_dir_all(user.at("proxy")).unwrap();
    let prepared = user.open(Role::Verifier).await;
    assert!(user.passes(&prepared).await.starts_with("ok  \tapp"));
    assert!(!user.passes(&prepared).await.contains("cached"));
}
