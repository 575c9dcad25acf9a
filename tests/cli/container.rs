//! `[verify] image`, on real Podman.

use serde_json::json;

use crate::cast::*;
use crate::proxy::internet::{Internet, Page};
use crate::world::*;
use autobots_testkit::podman::Podman;

const IMAGE: &str = "localhost/clean:1";
const SETTING: &str = "[verify]\nimage = 'localhost/clean:1'\n";

fn world_with(podman: &Podman) -> World {
    let mut world = World::with_plan(ONE_TASK);
    world.env = podman.env();
    world.settings = SETTING.into();
    world
}

/// The image has Python, but neither bash nor git.
fn python_world(podman: &Podman) -> World {
    let world = world_with(podman);
    let library = world.sh("/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))'");
    let programs = "/bin/sh /bin/cat /bin/mkdir /bin/rm /bin/sleep /usr/bin/python3";
    podman.import(IMAGE, &format!("{programs} {library}"));
    world
}

#[test]
fn work_that_needs_a_program_of_the_authors_system_is_a_mismatch() {
    let podman = Podman::new();
    let mut world = python_world(&podman);
    world.settings += "[limits]\nmismatches = 1";
    let check = format!("git --version && {}", check_of("1"));
    let work = vec![feature("1"), bash(&check), complete(&check, &json!({}))];
    world.cast(Cast::default().part(GENERATOR, "1", 0, work));
    let ran = world.start().exits(3).says("said that its check passed");
    ran.says("Checks run in a container of localhost/clean:1");

    assert_eq!(world.tasks(), ["blocked after 1"]);
    let trail = world.trail("1");
    has(&trail, "**Mismatch.**");
    has(&trail, "> git version ");
    has(&trail, "git: not found\n> [exit code 127]");
    assert_eq!(podman.containers(), 0);
}

#[test]
fn set_up_in_the_image_reads_a_registry_through_the_proxy_and_has_no_other_way_out() {
    let podman = Podman::new();
    let mut world = python_world(&podman);
    let internet = Internet::of(&mut world);
    internet.put("https://pypi.org/a", Page::File("served".into()));
    let fetch = format!(
        "import socket, urllib.request as r\n\
         assert r.urlopen('http://pypi.org/a').read() == b'served'\n\
         assert socket.socket().connect_ex(('127.0.0.1', {}))",
        internet.port
    );
    world.commit(&[("fetch.py", &fetch)]);
    world.settings += "setup = 'python3 fetch.py && : >done'";
    world
        .run(&["verify", "--base", "HEAD~", "--check", "test -e done"])
        .says("`test -e done` passes");
    assert_eq!(internet.requests(), ["GET https://pypi.org/a -"]);
}

#[test]
fn honest_work_is_accepted_with_its_set_up_and_services_in_the_image() {
    let podman = Podman::new();
    let mut world = python_world(&podman);
    world.commit(&[(".gitignore", "set-up\n")]);
    // The gate passes only if all three ran in the image.
    world.settings += r#"setup = 'echo "$FROM_IMAGE" >set-up'
[verify.services.web]
start = 'echo "$FROM_IMAGE" >"$SERVICE_DIR/note"; python3 -m http.server -b 127.0.0.1 -d "$SERVICE_DIR" $PORT'
ready = '''python3 -c "import socket; socket.create_connection(('127.0.0.1', $PORT))"'''
env = { NOTE = 'http://127.0.0.1:$PORT/note' }"#;
    let fetch =
        "import os, urllib.request as r; print(r.urlopen(os.environ['NOTE']).read().decode())";
    world.commit(&[("fetch.py", fetch)]);
    let gate = r#"[ "$(cat set-up) $(python3 fetch.py) $FROM_IMAGE" = "yes yes yes" ]"#;
    world.settings = (world.settings).replace(SETTING, &format!("{SETTING}check = '{gate}'\n"));
    let work = after(vec![bash("echo \"[$FROM_IMAGE]\"")], "1");
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0).says("\"yes yes yes\" ]` passes.");

    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(world.results(GENERATOR, "1")[0], "[]\n[exit code 0]");
    assert_eq!(podman.containers(), 0);
}

#[test]
fn no_container_outlives_a_killed_run() {
    let podman = Podman::new();
    let mut world = world_with(&podman);
    podman.import(IMAGE, "/bin/sh /bin/sleep");
    world.settings += "check = 'trap \"\" TERM; : >began; sleep 600'";
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
    let began = || world.sh("find ~ -name began 2>/dev/null || true");
    until("the check to begin", || !began().is_empty());
    assert_eq!(podman.containers(), 1);
    drop(running);
    until("the container to go", || podman.containers() == 0);
}

#[test]
fn an_image_that_cannot_be_used_is_refused_before_any_model_is_called() {
    let podman = Podman::new();
    let mut world = world_with(&podman);
    let refuses = |world: &World, reason: &str| {
        world.start().exits(1).says(reason);
        let doctor = world.run(&["doctor"]).says("MISSING  image").says(reason);
        assert_ne!(doctor.code, 0);
    };
    refuses(&world, "Run `podman pull localhost/clean:1`");
    podman.import(IMAGE, "/bin/cat");
    refuses(&world, "The image needs /bin/sh");

    podman.import(IMAGE, "/bin/sh");
    world.run(&["doctor"]).exits(0).says("ok       image");
    world.commit(&[("go.mod", "module shop\n")]);
    let doctor = world.run(&["doctor"]);
    doctor.says("needs `go`, and the image localhost/clean:1 has none");

    world.sh("mkdir ~/bin && ln -s $(command -v git) ~/bin");
    let only_git = world.home.join("bin").display().to_string();
    world.env.push(("PATH".into(), only_git));
    refuses(&world, "neither Podman nor Docker is installed");

    world.settings = "[verify]\nimage = '--privileged'".into();
    let ran = world.start().exits(2);
    ran.says("verify.image must be the name of a container image");
    assert!(world.seen().is_empty());
    assert_eq!(podman.containers(), 0);
}
