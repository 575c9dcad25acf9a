//! The user's tools work inside, and bring nothing private with them.

use std::os::unix::fs::symlink;

use super::*;

#[tokio::test]
async fn the_rust_that_built_these_tests_works_under_a_throw_away_home() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        let rustup = std::env::var("RUSTUP_HOME");
        machine
            .env
            .extend(rustup.map(|home| ("RUSTUP_HOME".into(), home)));
        let sandbox = machine.open().await;
        let text = prints(&sandbox, "cargo new -q hello && cd hello && cargo run -q").await;
        assert_eq!(text, "Hello, world!\n");
    }
}

#[tokio::test]
async fn toolchains_are_read_only_and_come_without_credentials() {
    for backend in BOTH {
        // The second home is known only through PATH.
        for home in ["home", "other"] {
            let mut machine = Machine::new(backend);
            let at = |path: &str| format!("{home}/{path}");
            machine.install(&at(".cargo/bin/one"), "cat $RUSTUP_HOME/settings.toml");
            machine.plant(&at(".rustup/settings.toml"), "rust\n");
            machine.plant(&at(".rustup/toolchains/stable/bin/rustc"), "");
            machine.install(
                &at(".nvm/versions/node/v1/bin/two"),
                "cat $NVM_DIR/etc/npmrc",
            );
            machine.plant(&at(".nvm/etc/npmrc"), "registry=http://localhost\n");
            machine.install(&at(".local/share/uv/tools/t/bin/three"), "echo uv");
            machine.install(&at(".local/bin/four"), "cat ~/.config/mise/config.toml");
            let link = machine.at(&at(".local/bin/three"));
            symlink("../share/uv/tools/t/bin/three", link).unwrap();
            machine.plant(
                "home/.config/mise/config.toml",
                "[tools]\ngo = \"1\"\n[env]\nK = \"planted\"",
            );
            let secrets = [
                ".cargo/credentials.toml",
                ".local/share/keyrings/a",
                ".nvm/.npmrc",
            ];
            for secret in secrets {
                machine.plant(&at(secret), "token = planted");
            }
            for folder in [".cargo/bin", ".nvm/versions/node/v1/bin", ".local/bin"] {
                machine.put_on_path(&at(folder));
            }
            let sandbox = machine.open().await;
            assert_eq!(
                prints(&sandbox, "one && two && three && four").await,
                "rust\nregistry=http://localhost\nuv\n[tools]\ngo = \"1\"\n"
            );
            fails(&sandbox, "touch $RUSTUP_HOME/new").await;
            for secret in secrets {
                fails(&sandbox, &format!("grep planted $ROOT/{}", at(secret))).await;
            }
        }
    }
}

#[tokio::test]
async fn a_path_entry_shows_programs_but_not_the_home_or_project_around_them() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        machine.install("home/bin/one", "echo one");
        machine.install("home/project/two", "echo two");
        machine.install("home/project/bin/three", "echo three");
        let secrets = [
            "key",
            "lib/key",
            "bin/.env",
            "project/.env",
            "project/key",
            "project/lib/key",
        ];
        for secret in secrets {
            machine.plant(&format!("home/{secret}"), "planted");
        }
        for folder in ["", "home", "home/bin", "home/project", "home/project/bin"] {
            machine.put_on_path(folder);
        }
        let home = machine.at("home").display().to_string();
        machine.env.insert("PYENV_ROOT".into(), home);
        let sandbox = machine.open().await;
        assert_eq!(
            prints(&sandbox, "one; two; three").await,
            "one\ntwo\nthree\n"
        );
        for secret in secrets {
            fails(&sandbox, &format!("grep planted $ROOT/home/{secret}")).await;
        }
    }
}

#[tokio::test]
async fn an_environment_activated_in_the_users_checkout_stays_outside() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        machine.install("checkout/.venv/bin/tool", "");
        machine.put_on_path("checkout/.venv/bin");
        let launcher = machine.probe().await.unwrap();
        assert!(launcher.path().contains("checkout/.venv/bin"));
        let launcher = launcher.hiding(vec![machine.at("checkout")]);
        let sandbox = launcher.open(machine.policy()).await.unwrap();
        assert!(!launcher.path().contains("checkout/.venv/bin"));
        assert_eq!(
            prints(&sandbox, "printf %s \"$PATH\"").await,
            launcher.path()
        );
        fails(&sandbox, "cat $ROOT/checkout/.venv/bin/tool").await;
    }
}
