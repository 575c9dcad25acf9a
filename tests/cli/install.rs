//! The installer, on an archive of the binary under test, and the completions.

use crate::world::*;

const RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/release");
const BINARY: &str = env!("CARGO_BIN_EXE_autobots");

/// Serves `~/dist` on loopback, and runs the one-line install from there.
fn install(world: &World) -> Ran {
    let script = r#"
        python3 -u -m http.server --bind 127.0.0.1 --directory ~/dist 0 >~/served 2>/dev/null &
        trap "kill $!" EXIT
        until url=$(grep -so 'http://[0-9.:]*' ~/served); do sleep 0.1; done
        sed "s|@DOWNLOADS@|$url|" "$0/install.sh" >~/dist/install.sh
        curl -fsSL "$url/install.sh" | sh"#;
    world.sh("rm -f ~/served");
    world
        .command("bash")
        .args(["-c", script, RELEASE])
        .output()
        .unwrap()
        .into()
}

#[test]
fn the_installer_gives_a_binary_that_runs_a_team_and_never_one_that_fails_its_checksum() {
    require("curl");
    let world = World::empty();
    world.sh(&format!(
        "GZIP_LEVEL=1 '{RELEASE}/package' '{BINARY}' $(uname -m)-unknown-linux-gnu ~/dist"
    ));
    install(&world)
        .exits(0)
        .says("is installed in")
        .says("Add that folder to your PATH");
    has(
        &world.sh("cd; TMPDIR=~ .local/bin/autobots demo"),
        "Every task is accepted",
    );

    world.sh("echo old > ~/.local/bin/autobots");
    for (damage, why) in [
        ("echo | tee -a ~/dist/*.gz", "does not match its checksum"),
        (
            "truncate -s 0 ~/dist/*.sha256",
            "does not match its checksum",
        ),
        ("rm ~/dist/*.sha256", "could not download"),
    ] {
        world.sh(damage);
        install(&world).exits(1).says(why);
        assert_eq!(
            world.sh("cd ~/.local/bin; ls -A; cat autobots"),
            "autobots\nold"
        );
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let world = World::empty();
    let offered = |words: &str| {
        world.sh(&format!(
            r#"source <('{BINARY}' completions bash)
            COMP_WORDS=(autobots {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _autobots autobots "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        ))
    };
    assert_eq!(offered("team repo"), "report");
    assert_eq!(offered("team start --no"), "--no-wait");
    world
        .run(&["completions", "zsh"])
        .exits(0)
        .says("#compdef autobots");
    world.run(&["completions", "csh"]).exits(2).says("fish");
}
