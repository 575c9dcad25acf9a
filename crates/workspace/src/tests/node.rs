//! npm, pnpm and both kinds of Yarn.

use super::*;

fn manifest(more: &str) -> String {
    format!(r#"{{"name": "app", "private": true, "version": "1.0.0", {more}}}"#)
}

/// One member imports the other, which imports a package from the registry.
async fn a_workspace_gains_a_dependency(root: &str, lockfile: &str, link: &str, more: Files<'_>) {
    let app = format!(
        r#"{{"name": "web", "scripts": {{"test": "node test.js && greet"}}, "dependencies": {{"lib": "{link}"}}}}"#
    );
    let lib = |dependencies| {
        format!(
            r#"{{"name": "lib", "version": "1.0.0", "bin": {{"greet": "greet.js"}}, "dependencies": {{{dependencies}}}}}"#
        )
    };
    let user = User::with(&[
        ("package.json", &manifest(root)),
        ("packages/web/package.json", &app),
        ("packages/web/test.js", "console.log(require('lib'))"),
        ("packages/lib/package.json", &lib("")),
        (
            "packages/lib/greet.js",
            "#!/usr/bin/env node\nconsole.log('hello')",
        ),
        (
            "packages/lib/index.js",
            "module.exports = `${require('is-number')(1)} from ${__dirname}`",
        ),
    ]);
    plant(&user.at("checkout"), more);
    let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(user.at("checkout/packages/lib/greet.js"), runnable).unwrap();

    // The repo has no lockfile yet, and set-up leaves none. The user then starts one.
    let prepared = user.open(Role::Generator).await;
    assert_eq!(user.changes(&prepared, Role::Generator).await, [""; 0]);
    let gate = &crate::gate_commands(&user.project(), &user.verify)[0].command;
    assert!(run(&prepared, gate).await.text.contains("is-number"));
    let empty = if lockfile.ends_with(".json") {
        "{}"
    } else {
        ""
    };
    let added = lib(r#""is-number": "7.0.0""#);
    plant(
        &user.clone_of(Role::Generator),
        &[(lockfile, empty), ("packages/lib/package.json", &added)],
    );
    install(&prepared).await;
    user.passes(&prepared).await;
    user.accept("packages/lib/package.json");
    assert!(user.accept(lockfile).contains("is-number"));

    let prepared = user.open(Role::Verifier).await;
    let printed = user.passes(&prepared).await;
    let lib_dir = user.clone_of(Role::Verifier).join("packages/lib");
    assert!(
        printed.contains(&format!("true from {}\nhello", lib_dir.display())),
        "{printed}"
    );
    assert_eq!(user.changes(&prepared, Role::Verifier).await, [""; 0]);

    let stale = lib(r#""is-number": "6.0.0""#);
    let failure = user.failure(&[("packages/lib/package.json", &stale)]).await;
    assert!(
        failure.fix.starts_with("The lockfile no longer matches"),
        "{failure:#?}"
    );
}

const WORKSPACES: &str = r#""workspaces": ["packages/*"]"#;

#[tokio::test]
async fn an_npm_workspace_gains_a_dependency() {
    a_workspace_gains_a_dependency(WORKSPACES, "package-lock.json", "*", &[]).await;
}

#[tokio::test]
async fn a_pnpm_workspace_gains_a_dependency() {
    let files = [("pnpm-workspace.yaml", "packages:\n  - packages/*\n")];
    a_workspace_gains_a_dependency(
        r#""packageManager": "pnpm@10.0.0""#,
        "pnpm-lock.yaml",
        "workspace:*",
        &files,
    )
    .await;
}

#[tokio::test]
async fn a_yarn_workspace_gains_a_dependency() {
    let root = format!(r#"{WORKSPACES}, "packageManager": "yarn@1.22.22""#);
    a_workspace_gains_a_dependency(&root, "yarn.lock", "*", &[]).await;
}

#[tokio::test]
async fn a_yarn_berry_workspace_gains_a_dependency() {
    let root = format!(r#"{WORKSPACES}, "packageManager": "yarn@4.9.2""#);
    a_workspace_gains_a_dependency(&root, "yarn.lock", "workspace:*", &[]).await;
}

#[tokio::test]
async fn dependencies_are_installed_once_and_no_clone_can_spoil_them() {
    let user = User::with(&[(
        "package.json",
        &manifest(r#""dependencies": {"is-number": "7.0.0"}"#),
    )]);
    let prepared = user.open(Role::Generator).await;
    says(
        &prepared,
        "echo 'module.exports = () => 0' >>node_modules/is-number/index.js",
    )
    .await;
    // Any download would now fail.
    plant(
        &user.at("home"),
        &[(".npmrc", "offline=true\nregistry=file:///nowhere\n")],
    );
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(
        says(&prepared, "node -p \"require('is-number')(1)\"").await,
        "true"
    );
    assert_eq!(user.stages(), 1);
}

#[tokio::test]
async fn a_clone_holds_only_its_changes_to_dependencies_until_a_command_needs_them_whole() {
    let user = User::with(&[(
        "package.json",
        &manifest(r#""dependencies": {"is-number": "7.0.0", "ms": "2.1.3"}"#),
    )]);
    let held = || {
        Vec::from_iter(
            Tree::list(&user.clone_of(Role::Generator).join("node_modules"))
                .below("")
                .map(String::from),
        )
    };
    let change =
        "echo 'module.exports = 7' >node_modules/is-number/index.js; rm -r node_modules/ms";
    let seen = "ls node_modules; node -p \"require('is-number')\"";
    let bystander = user.open(Role::Verifier).await;

    let prepared = user.open(Role::Generator).await;
    says(&prepared, change).await;
    assert_eq!(
        held(),
        ["is-number/index.js"],
        "this needs bubblewrap 0.11 or later"
    );
    assert!(
        prepared
            .files()
            .join("node_modules/is-number/LICENSE")
            .is_file()
    );
    let online = SandboxCommand::new("mkdir node_modules/fetched", LIMIT);
    assert!(prepared.run_online(online).await.unwrap().ok());
    assert_eq!(says(&prepared, seen).await, "fetched\nis-number\n7");
    prepared.close().await;

    for removal in [
        "rm -rf node_modules dist",
        "mv node_modules/ old",
        "git init -q; git clean -fdxq",
    ] {
        let prepared = user.open(Role::Generator).await;
        says(&prepared, &format!("{removal} && test ! -e node_modules")).await;
        prepared.close().await;
    }
    assert_eq!(
        says(&bystander, seen).await,
        "is-number\nms\n[Function (anonymous)]"
    );
}

#[tokio::test]
async fn a_snapshot_undoes_or_names_each_change_to_shared_dependencies() {
    let user = User::with(&[(
        "package.json",
        &manifest(r#""dependencies": {"ms": "2.1.3"}"#),
    )]);
    let mut known = std::collections::BTreeSet::new();
    let change =
        "mkdir node_modules/.tmp; echo 1 >node_modules/.tmp/a; echo 2 >node_modules/ms/index.js";
    for lost in [&["node_modules/ms"][..], &["node_modules/ms/index.js"], &[]] {
        let prepared = user.open(Role::Verifier).await;
        let clone = user.clone_of(Role::Verifier);
        let mut snapshot =
            FolderSnapshot::take(prepared.sandbox(), clone, WritableArea::Clone, &known);
        says(&prepared, change).await;
        assert_eq!(
            snapshot.restore(),
            Vec::from_iter(lost.iter().map(Path::new))
        );
        if lost.is_empty() {
            assert_eq!(
                says(&prepared, r#"node -p "require('ms')('1s')""#).await,
                "1000"
            );
            says(&prepared, change).await;
        }
        known.extend(lost.iter().map(PathBuf::from));
        prepared.close().await;
    }
}

#[tokio::test]
async fn a_package_can_be_removed_or_moved_with_its_dependencies() {
    let manifest = manifest(r#""dependencies": {"ms": "2.1.3"}"#);
    let user = User::with(&[("web/package.json", &manifest)]);
    for command in [
        "rm -r ./web/",
        "rm -rf web/* && rmdir web",
        "cd web && rm -rf * && cd .. && rmdir web",
        "mv web site && test -d site/node_modules/ms && rm -r site",
    ] {
        let command = format!("test -d web/node_modules/ms && {command} && test ! -e web");
        says(&user.open(Role::Generator).await, &command).await;
    }
}

#[tokio::test]
async fn a_projects_own_script_can_remove_its_dependencies() {
    let manifest = |scripts: &str| {
        format!(r#"{{"scripts": {{{scripts}}}, "dependencies": {{"ms": "2.1.3"}}}}"#)
    };
    let cleaning = manifest(r#""clean": "rm -rf node_modules""#);
    for (file, text, command) in [
        ("package.json", &*cleaning, "npm run clean"),
        ("Makefile", "clean:\n\trm -rf node_modules\n", "make clean"),
        ("ci/fresh.sh", "rm -rf node_modules\n", "sh ci/fresh.sh"),
        (
            "scripts/wipe.js",
            "require('fs').rmSync('node_modules', { recursive: true })\n",
            "node scripts/wipe.js",
        ),
    ] {
        let user = User::with(&[("package.json", &manifest("")), (file, text)]);
        let command = format!("test -d node_modules/ms && {command} && test ! -e node_modules");
        says(&user.open(Role::Verifier).await, &command).await;
    }
}

#[tokio::test]
async fn a_package_without_dependencies_needs_no_work() {
    let user = User::with(&[
        ("package.json", &manifest(r#""scripts": {"test": "true"}"#)),
        ("test_a.py", "import unittest"),
    ]);
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(says(&prepared, "ls -A").await, "package.json\ntest_a.py");
    assert_eq!(user.stages(), 0);
}

#[tokio::test]
async fn a_native_package_is_compiled_with_the_headers_that_node_came_with() {
    let user = User::with(&[(
        "package.json",
        &manifest(r#""dependencies": {"native": "file:native.tgz"}"#),
    )]);
    let native = r#"{"name": "native", "version": "1.0.0", "main": "build/Release/a.node"}"#;
    let code = "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value n; napi_create_int32(env, 7, &n); return n; }\n";
    let build = "{'targets': [{'target_name': 'a', 'sources': ['a.c']}]}";
    plant(
        &user.at("package"),
        &[
            ("package.json", native),
            ("a.c", code),
            ("binding.gyp", build),
        ],
    );
    pack_native(&user);
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(
        says(&prepared, "node -p 'String(require(`native`))'").await,
        "7"
    );
}

fn pack_native(user: &User) {
    let mut tar = std::process::Command::new("tar");
    tar.args(["czf", "checkout/native.tgz", "package"]);
    assert!(
        tar.current_dir(user.root.path())
            .status()
            .unwrap()
            .success()
    );
}

async fn install_scripts_see_no_credential(tool: &str, more: Files<'_>) {
    let own = format!(
        r#""packageManager": "{tool}", "dependencies": {{"native": "file:native.tgz"}}, "scripts": {{"postinstall": "sh look.sh"}}"#
    );
    let user = User::with(&[("package.json", &manifest(&own))]);
    let look = format!(
        "found=$({}); echo \"saw [$found]\" >seen",
        search_for_token(&user)
    );
    let native =
        r#"{"name": "native", "version": "1.0.0", "scripts": {"postinstall": "sh look.sh"}}"#;
    plant(
        &user.at("package"),
        &[("package.json", native), ("look.sh", &look)],
    );
    pack_native(&user);
    let npmrc = format!("//registry.invalid/:_authToken={TOKEN}\n");
    plant(&user.at("home"), &[(".npmrc", &npmrc)]);
    plant(
        &user.at("checkout"),
        &[(".npmrc", &npmrc), ("look.sh", &look)],
    );
    plant(&user.at("checkout"), more);

    // The checkout's .npmrc is untracked, so a clone does not have the token.
    let prepared = user
        .try_open(Role::Verifier, &[(".npmrc", "")])
        .await
        .unwrap_or_else(|e| panic!("{e:#?}"));
    let seen = says(&prepared, "cat seen node_modules/native/seen").await;
    assert_eq!(seen, "saw []\nsaw []");
    assert_eq!(says(&prepared, &search_for_token(&user)).await, "");
    // The search does find a token that is there.
    says(&prepared, &format!("echo {TOKEN} >~/planted")).await;
    assert!(
        says(&prepared, &search_for_token(&user))
            .await
            .contains("planted")
    );
    assert!(
        user.setup_context()
            .await
            .unwrap()
            .secrets()
            .contains(&TOKEN.to_owned())
    );
}

#[tokio::test]
async fn npm_runs_install_scripts_without_credentials() {
    install_scripts_see_no_credential("npm@10.0.0", &[]).await;
}

#[tokio::test]
async fn pnpm_runs_install_scripts_without_credentials() {
    let files = [(
        "pnpm-workspace.yaml",
        "packages: [.]\ndangerouslyAllowAllBuilds: true\n",
    )];
    install_scripts_see_no_credential("pnpm@10.34.10", &files).await;
}

#[tokio::test]
async fn a_script_that_pnpm_is_not_allowed_to_run_does_not_fail_set_up() {
    let own = r#""packageManager": "pnpm@10.0.0", "dependencies": {"native": "file:native"}"#;
    let native = r#"{"name": "native", "version": "1.0.0", "scripts": {"postinstall": "true"}}"#;
    let user = User::with(&[
        ("package.json", &manifest(own)),
        ("native/package.json", native),
    ]);
    let prepared = user.open(Role::Verifier).await;
    assert_eq!(says(&prepared, "ls node_modules").await, "native");
}

#[tokio::test]
async fn yarn_runs_install_scripts_without_credentials() {
    install_scripts_see_no_credential("yarn@1.22.22", &[]).await;
}

#[tokio::test]
async fn yarn_berry_runs_install_scripts_without_credentials() {
    install_scripts_see_no_credential(
        "yarn@4.9.2",
        &[(".yarnrc.yml", "nodeLinker: node-modules\n")],
    )
    .await;
}

#[tokio::test]
async fn a_private_registry_gets_the_token_and_a_models_registry_is_never_asked() {
    use axum::http::{HeaderMap, StatusCode, Uri};
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let registry = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap| async move {
        sender
            .send((uri.path().to_owned(), headers.get("authorization").cloned()))
            .unwrap();
        StatusCode::UNAUTHORIZED
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, registry).into_future());

    let user = User::with(&[(
        "package.json",
        &manifest(r#""dependencies": {"inside": "1"}"#),
    )]);
    let npmrc = format!("registry=http://{address}/\n//{address}/:_authToken={TOKEN}\n");
    plant(&user.at("home"), &[(".npmrc", &npmrc)]);
    let failure = user
        .failure(&[(".npmrc", &format!("registry=http://{address}/stolen/"))])
        .await;
    assert!(failure.fix.contains("refused access"), "{failure:#?}");
    let (path, login) = requests.recv().await.unwrap();
    assert_eq!(
        (&*path, login.unwrap().to_str().unwrap()),
        ("/inside", &*format!("Bearer {TOKEN}"))
    );
}
