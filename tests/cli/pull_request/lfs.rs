//! Files in Git LFS, on their way to a real Gitea.

use super::*;
use crate::repos::with_lfs;

#[test]
fn lfs_files_are_scanned_and_then_arrive_with_the_pull_request() {
    let (mut world, gitea) = (with_lfs(), Gitea::start());
    world.sh("git add .; git commit -qm 'Use LFS'; rm -f .git/hooks/pre-push");
    gitea.serve(&mut world);
    let draw = bash("echo 'a picture' > logo.bin");
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![draw], "1")));
    world.start().exits(0);

    world.commit(&[("keys.bin", &format!("ghp_{}\n", "aB3dE6gH9".repeat(4)))]);
    pr(&world, &[]).exits(3).says("in keys.bin, line 1");
    world.sh("git reset -q --hard HEAD~1");

    pr(&world, &[]).exits(0);
    let url = gitea.url_with_login();
    let fetched = world.sh(&format!(
        "git clone -q -b feature {url} ../theirs; cd ../theirs; git lfs ls-files --name-only; cat logo.bin"
    ));
    assert_eq!(fetched, "logo.bin\na picture");
}
