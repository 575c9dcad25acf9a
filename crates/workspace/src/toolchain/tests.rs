//! Which versions a project's files ask for, and where they are looked for.

use std::fs;

use super::*;
use autobots_config::UserFolders;

type Files<'a> = &'a [(&'a str, &'a str)];

fn planted(files: Files) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = dir.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    dir
}

/// Those of `versions` that the files allow for `program`.
fn allowed(files: Files, program: &str, versions: &str) -> String {
    let dir = planted(files);
    let tree = Tree::list(dir.path());
    let project = crate::detection::project_of(&tree);
    let wanted = match program {
        "node" => wanted::node(&tree, &project),
        "python" => wanted::python(&tree, &project),
        "go" => wanted::go(&tree, &project),
        _ => {
            assert_eq!(project.packages[0].tool.program(), program);
            wanted::manager(&tree, &project.packages[0])
        }
    };
    let is_allowed = |text: &&str| {
        let version = version_in(text).unwrap();
        wanted.allows(&version)
            && wanted
                .wanted_versions
                .iter()
                .all(|wanted_version| wanted_version.satisfies(&version))
    };
    let versions: Vec<_> = versions.split(' ').filter(is_allowed).collect();
    versions.join(" ")
}

#[test]
fn each_way_to_name_a_node_is_read() {
    let all = "18.20 20.11 22.14 24.1";
    let engines = ("package.json", r#"{"engines": {"node": ">= 20"}}"#);
    let lockfile = r#"{"packages": {"a": {"engines": {"npm": ">=99", "node": "^22.12 || >=24"}},
        "b": {"engines": {"node": "0.10.x"}}}}"#;
    for (file, text, expected) in [
        (".nvmrc", "v22\n", "22.14"),
        (".nvmrc", "lts/Iron # the host's\r\n", "20.11"),
        (".nvmrc", "lts/*", "22.14 24.1"),
        (".nvmrc", "system", "20.11 22.14 24.1"),
        (".nvmrc", "$(touch planted)", "20.11 22.14 24.1"),
        (".node-version", "\u{feff}18", "18.20"),
        (
            ".tool-versions",
            "ruby 3.3.0\nnodejs 24.1.0 22.14.0\n",
            "24.1",
        ),
        ("mise.toml", "[tools]\nnode = { version = '22' }", "22.14"),
        ("package-lock.json", lockfile, "22.14 24.1"),
        (
            "pnpm-lock.yaml",
            "  a@1:\n    engines: {node: '>=24.0.0'}\n",
            "24.1",
        ),
    ] {
        assert_eq!(
            allowed(&[engines, (file, text)], "node", all),
            expected,
            "{text}"
        );
    }
}

#[test]
fn pythons_notations_keep_their_meaning() {
    let all = "3.9.5 3.10.0 3.10.4 3.12.1";
    for (text, expected) in [
        (">=3.10, <3.12", "3.10.0 3.10.4"),
        (">3.10", "3.10.4 3.12.1"),
        ("~=3.10", "3.10.0 3.10.4 3.12.1"),
        ("~=3.10.2", "3.10.4"),
        ("==3.10.*", "3.10.0 3.10.4"),
        (">=3.8,!=3.8.1,<4", all),
        ("~3.9 || ^3.12", "3.9.5 3.12.1"),
        ("*", all),
    ] {
        let manifest = format!("[project]\nrequires-python = '{text}'");
        assert_eq!(
            allowed(&[("pyproject.toml", &manifest)], "python", all),
            expected,
            "{text}"
        );
    }
}

#[test]
fn go_mod_names_the_least_go() {
    let manifest = "module a\r\n\r\ngo 1.22\r\n\r\ntoolchain go1.23.4\r\n";
    assert_eq!(
        allowed(&[("go.mod", manifest)], "go", "1.19 1.23.1 1.26"),
        "1.26"
    );
}

#[test]
fn a_lockfiles_format_chooses_the_package_manager_unless_one_is_named() {
    let plain = ("package.json", "{}");
    let all = "1.22 3.8 4.9 8.15 10.4";
    let pnpm = ("pnpm-lock.yaml", "lockfileVersion: '6.0'\n");
    assert_eq!(allowed(&[plain, pnpm], "pnpm", all), "8.15");
    let named = (
        "package.json",
        r#"{"packageManager": "pnpm@10.4.0+sha512.ab"}"#,
    );
    assert_eq!(allowed(&[named, pnpm], "pnpm", all), "10.4");
    let yarn = ("yarn.lock", "# Generated\n\n__metadata:\n  version: 6\n");
    assert_eq!(allowed(&[plain, yarn], "yarn", all), "3.8");
    let leftovers = [plain, ("package-lock.json", "{}"), ("bun.lockb", "")];
    assert_eq!(allowed(&leftovers, "bun", "1.1"), "1.1");
}

#[test]
fn the_users_mirror_and_proxy_are_found_in_condas_and_pixis_settings() {
    let read = |file: &str, text: &str| {
        let home = planted(&[(file, text)]);
        let folders = UserFolders {
            home: home.path().into(),
            config: home.path().join(".config/autobots"),
            cache: home.path().join("cache"),
            data: home.path().join("data"),
        };
        let host = Env::from([("HTTPS_PROXY".into(), "http://general.test".into())]);
        let channel = Channel::read(&folders, &host);
        format!("{} by {}", channel.url, channel.proxies["https_proxy"])
    };
    assert_eq!(
        read(
            ".condarc",
            "custom_channels:\n  conda-forge: https://m.test/\nproxy_servers:\n  https: http://own.test\n"
        ),
        "https://m.test/conda-forge by http://own.test"
    );
    assert_eq!(
        read(
            ".pixi/config.toml",
            "[mirrors]\n'https://conda.anaconda.org/conda-forge' = ['oci://a.test', 'https://m.test/cf']"
        ),
        "https://m.test/cf by http://general.test"
    );
}
