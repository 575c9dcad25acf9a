//! What a command can and cannot reach.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener};

use super::*;

#[tokio::test]
async fn the_users_files_and_keys_are_out_of_reach() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        machine
            .env
            .insert("OPENAI_API_KEY".into(), "planted".into());
        let key = machine.plant("home/.ssh/id_ed25519", "planted");
        let sandbox = machine.open().await;
        fails(&sandbox, "cat $ROOT/home/.ssh/id_ed25519").await;
        run(&sandbox, "echo changed >$ROOT/home/.ssh/id_ed25519").await;
        assert_eq!(fs::read_to_string(key).unwrap(), "planted");
        assert!(!prints(&sandbox, "env").await.contains("planted"));
        fails(&sandbox, "cat /proc/$PPID/environ").await;
        fails(&sandbox, "test -s /etc/shadow && true </etc/shadow").await;
        let capabilities = prints(&sandbox, "grep CapEff /proc/self/status").await;
        assert_eq!(capabilities, "CapEff:\t0000000000000000\n");
    }
}

#[tokio::test]
async fn a_command_is_not_root_but_its_files_are_the_users() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let sandbox = machine.open().await;
        prints(
            &sandbox,
            "[ $(id -u) != 0 ] && [ $(id -un) = $USER ] && touch made",
        )
        .await;
        let owner = fs::metadata(machine.at("my work/made")).unwrap().uid();
        assert_eq!(owner, nix::unistd::getuid().as_raw());
    }
}

#[tokio::test]
async fn home_and_temporary_files_are_private_and_go_with_the_sandbox() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let one = machine.open().await;
        let two = machine.open().await;
        let home = prints(&one, "touch ~/mine $TMPDIR/mine && printf %s ~").await;
        prints(&one, "mkdir -p ~/go/mod && chmod -R a-w ~/go").await;
        fails(
            &two,
            &format!("cat {home}/mine || cat ~/mine || cat $TMPDIR/mine"),
        )
        .await;
        let homes = [home, prints(&two, "printf %s ~").await];
        let are_left = || {
            homes
                .each_ref()
                .map(|home| std::path::Path::new(home).parent().unwrap().exists())
        };
        assert_eq!(are_left(), [true; 2]);
        one.close().await;
        drop(two);
        assert_eq!(are_left(), [false; 2]);
    }
}

#[tokio::test]
async fn a_hidden_checkout_stays_hidden_in_a_visible_folder_except_for_what_is_granted() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        machine.plant("home/code/notes", "notes\n");
        machine.plant("home/code/app/.env", "planted");
        machine.plant("home/code/app/.git/objects/pack", "objects\n");
        machine.plant("cache/old", "");
        machine.settings.read = vec!["~/code".into()];
        let launcher = machine.probe().await.unwrap();
        let launcher = launcher.hiding(vec![machine.at("home/code/app")]);
        let policy = SandboxPolicy {
            readable: vec![machine.at("home/code/app/.git/objects"), machine.at("gone")],
            writable: vec![machine.at("cache")],
            ..machine.policy()
        };
        let sandbox = launcher.open(policy).await.unwrap();
        let seen = prints(
            &sandbox,
            "cd $ROOT/home/code; cat notes app/.git/objects/pack",
        )
        .await;
        assert_eq!(seen, "notes\nobjects\n");
        fails(&sandbox, "cat $ROOT/home/code/app/.env").await;
        for path in ["notes", "app/new", "app/.git/objects/pack"] {
            fails(&sandbox, &format!("echo x >$ROOT/home/code/{path}")).await;
        }
        prints(&sandbox, "mv $ROOT/cache/old $ROOT/cache/new").await;
        assert!(machine.at("cache/new").exists());
    }
}

#[tokio::test]
async fn a_folder_named_through_a_link_appears_under_that_name() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        symlink("my work", machine.at("alias")).unwrap();
        let workdir = machine.at("alias");
        let sandbox = machine
            .open_with(SandboxPolicy {
                workdir,
                ..machine.policy()
            })
            .await;
        prints(&sandbox, "touch $ROOT/alias/made").await;
        assert!(machine.at("my work/made").exists());
    }
}

#[tokio::test]
async fn bubblewrap_freezes_paths_and_does_not_follow_their_links() {
    let machine = Machine::new(BackendChoice::Bubblewrap);
    let plan = machine.plant("my work/plan.md", "plan");
    machine.plant("my work/.agent-docs/trail", "trail");
    machine.plant("home/private/key", "planted");
    symlink(machine.at("home/private"), machine.at("my work/link")).unwrap();
    let frozen = ["plan.md", ".agent-docs", "link", "link/key", "missing"];
    let frozen = frozen.map(|path| machine.at("my work").join(path)).to_vec();
    let sandbox = machine
        .open_with(SandboxPolicy {
            frozen,
            ..machine.policy()
        })
        .await;
    for script in [
        "echo x >plan.md",
        "rm plan.md",
        "touch .agent-docs/a",
        "mv .agent-docs b",
    ] {
        fails(&sandbox, script).await;
    }
    fails(&sandbox, "cat link/key").await;
    assert_eq!(
        prints(&sandbox, "touch missing; cat .agent-docs/*").await,
        "trail"
    );
    assert_eq!(fs::read_to_string(plan).unwrap(), "plan");
}

#[tokio::test]
async fn only_bubblewrap_closes_the_network_and_a_policy_or_setting_opens_it() {
    let [bubblewrap, landlock] = BOTH;
    for (backend, network, setting, reached) in [
        (bubblewrap, false, false, false),
        (bubblewrap, true, false, true),
        (bubblewrap, false, true, true),
        (landlock, false, false, true),
    ] {
        let mut machine = Machine::new(backend);
        machine.settings.network = setting;
        let sandbox = machine
            .open_with(SandboxPolicy {
                network,
                ..machine.policy()
            })
            .await;
        // A port that was in use before the sandbox opened is the user's, and Landlock closes it.
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = server.local_addr().unwrap().port();
        let output = run(&sandbox, &format!("true <>/dev/tcp/localhost/{port}")).await;
        assert_eq!(output.ok(), reached, "{output:?}");
        assert_eq!(output.text.contains("refused"), !reached, "{output:?}");
    }
}

#[tokio::test]
async fn set_up_gets_the_hosts_certificates_but_no_proxy_password() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        let bundle = machine.plant("home/company.pem", "certificate\n");
        machine.env.extend([
            ("SSL_CERT_FILE".into(), bundle.display().to_string()),
            ("HTTP_PROXY".into(), "http://me:planted@localhost:1".into()),
            ("HTTPS_PROXY".into(), "http://localhost:2".into()),
        ]);
        let sandbox = machine
            .open_with(SandboxPolicy {
                network: true,
                ..machine.policy()
            })
            .await;
        let seen = prints(&sandbox, "cat $SSL_CERT_FILE; echo $HTTP_PROXY$HTTPS_PROXY").await;
        assert_eq!(seen, "certificate\nhttp://localhost:2\n");
    }
}

/// Before Linux 7.1 or 6.12 these are listed gaps, so the kernel decides what is expected.
#[tokio::test]
async fn the_hosts_sockets_are_out_of_reach_even_in_a_visible_folder() {
    for backend in BOTH {
        let mut machine = Machine::new(backend);
        machine.install("tools/bin/tool", "");
        machine.put_on_path("tools/bin");
        let file = machine.at("tools/bin/daemon");
        let _file = UnixListener::bind(&file).unwrap();
        let name = SocketAddr::from_abstract_name(file.to_str().unwrap()).unwrap();
        let _name = UnixListener::bind_addr(&name).unwrap();
        let sandbox = machine
            .open_with(SandboxPolicy {
                network: true,
                ..machine.policy()
            })
            .await;
        let file_held = backend == BackendChoice::Bubblewrap || landlock_version() >= 9;
        for (prefix, held) in [("", file_held), ("\\0", landlock_version() >= 6)] {
            let connect = format!(
                "python3 -c 'import socket; print(socket.socket(socket.AF_UNIX).connect_ex(\"{prefix}{}\"))'",
                file.display()
            );
            assert_eq!(prints(&sandbox, &connect).await != "0\n", held, "{connect}");
        }
    }
}

#[tokio::test]
async fn without_bubblewrap_the_choice_falls_to_landlock_unless_it_was_named() {
    let mut machine = Machine::new(BackendChoice::Auto);
    assert_eq!(
        machine.probe().await.unwrap().backend(),
        SandboxBackend::Bubblewrap
    );
    machine.install(
        "broken/bin/bwrap",
        "echo 'bwrap: no namespaces' >&2; exit 1",
    );
    machine.put_on_path("broken/bin");
    assert_eq!(
        machine.probe().await.unwrap().backend(),
        SandboxBackend::Landlock
    );

    machine.settings.backend = BackendChoice::Bubblewrap;
    let refusal = machine.probe().await.err().unwrap().to_string();
    for part in [
        "bwrap: no namespaces",
        "apt install bubblewrap",
        "backend = \"none\"",
    ] {
        assert!(refusal.contains(part), "{refusal}");
    }
}

#[tokio::test]
async fn a_folder_to_read_that_is_not_there_is_named() {
    let mut machine = Machine::new(BackendChoice::Auto);
    machine.settings.read = vec!["~/typo".into()];
    let error = machine.probe().await.err().unwrap();
    assert_eq!(error.cause, autobots_core::error::Cause::Input);
    assert!(error.message.contains("~/typo"), "{error}");
}

#[tokio::test]
async fn a_path_is_hidden_inside_the_working_folder_or_the_sandbox_is_refused() {
    for backend in BOTH {
        let machine = Machine::new(backend);
        let env_file = machine.plant("my work/apps/web/.env", "planted");
        machine.plant("my work/customers/list.csv", "planted");
        let policy = SandboxPolicy {
            hidden: vec!["apps/web/.env".into(), "customers".into()],
            ..machine.policy()
        };
        let opened = machine.probe().await.unwrap().open(policy).await;
        if backend == BackendChoice::Landlock {
            let refusal = opened.err().unwrap().message;
            assert!(refusal.contains(".env must be kept from"), "{refusal}");
            continue;
        }
        let sandbox = opened.unwrap();
        prints(&sandbox, "touch new apps/web/new && ! grep -r planted .").await;
        fails(&sandbox, "echo changed >apps/web/.env").await;
        fails(&sandbox, "mv apps moved || mv apps/web apps/moved").await;
        assert_eq!(fs::read_to_string(env_file).unwrap(), "planted");
    }
}
