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
            machine.install(&at(".cargo/bin/four"), "cat ~/.config/mise/config.toml");
            let link = machine.at(&at(".local/bin/three"));
            std::fs::create_dir_all(machine.at(&at(".local/bin"))).unwrap();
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
        for program in ["bin/one", "project/two", "project/bin/three"] {
            let file = machine.plant(&format!("home/{program}"), "");
            fs::remove_file(&file).unwrap();
            fs::copy("/bin/sh", file).unwrap();
        }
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
            prints(
                &sandbox,
                "one -c 'echo one'; two -c 'echo two'; three -c 'echo three'"
            )
            .await,
            "one\ntwo\nthree\n"
        );
        for secret in secrets {
            fails(&sandbox, &format!("grep planted $ROOT/home/{secret}")).await;
        }
    }
}

#[tokio::test]
async fn the_users_own_scripts_stay_private_and_the_tools_beside_them_work() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        // Nothing in these looks like a secret.
        let scripts = [
            "home/bin/deploy",
            "home/.local/bin/x",
            "home/scripts/backup",
            "home/dotfiles/bin/linked",
            "home/.local/lib/helpers.sh",
            "home/.local/lib/x/settings",
            "home/tools/bin/report",
            "home/tools/lib/logins",
            "shared/bin/closed",
        ];
        for script in scripts {
            machine.install(script, "echo planted");
        }
        let closed = fs::Permissions::from_mode(0o700);
        fs::set_permissions(machine.at("shared/bin/closed"), closed).unwrap();
        let credentials = [
            "home/.cargo/bin/release",
            "shared/bin/publish",
            "home/.local/bin/notes.txt",
            "home/.pyenv/.env",
            "home/.nvm/versions/node/v1/etc/npmrc",
            "home/.nvm/versions/node/v2/etc/npmrc",
            "home/brew/var/postgres/data",
        ];
        for file in credentials {
            machine.install(file, "MY_TOKEN=planted123");
        }
        machine.install("home/.nvm/versions/node/v1/bin/a", "echo nvm");
        machine.install("home/.local/pipx/venvs/b/bin/b", "echo pipx");
        machine.install("home/.local/bin/c", "exec b \"$@\"");
        machine.install(
            "home/brew/Cellar/d/1/bin/d",
            "cat $ROOT/home/brew/Cellar/e/1/data",
        );
        machine.plant("home/brew/Cellar/e/1/data", "brew\n");
        machine.plant("home/brew/.git/HEAD", "");
        machine.plant("home/brew/bin/brew", "");
        machine.install("shared/bin/e", "cat $PYTHONUSERBASE/lib/python3.13/data");
        machine.plant("home/.local/lib/python3.13/data", "pip\n");
        for (target, link) in [
            ("../dotfiles/bin/linked", "home/bin/linked"),
            ("../pipx/venvs/b/bin/b", "home/.local/bin/b"),
            ("../Cellar/d/1/bin/d", "home/brew/bin/d"),
        ] {
            symlink(target, machine.at(link)).unwrap();
        }
        let in_home =
            "bin .local/bin scripts tools/bin .cargo/bin .nvm/versions/node/v1/bin brew/bin";
        for folder in in_home.split(' ') {
            machine.put_on_path(&format!("home/{folder}"));
        }
        machine.put_on_path("shared/bin");
        let own_bin = machine.at("home/.local/bin").display().to_string();
        machine.env.insert("PNPM_HOME".into(), own_bin);

        let sandbox = machine.open().await;
        machine.install("home/bin/later", "echo planted");
        assert_eq!(
            prints(&sandbox, "a && b && c && d && e").await,
            "nvm\npipx\npipx\nbrew\npip\n"
        );
        let others = ["home/bin/linked", "home/bin/later"];
        for file in scripts.iter().chain(&credentials).chain(&others) {
            fails(&sandbox, &format!("grep planted $ROOT/{file}")).await;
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
