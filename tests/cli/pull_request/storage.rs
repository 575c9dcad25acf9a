//! Pull requests from repos with files in Git LFS, or with only part of their history.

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

#[test]
fn a_shallow_and_partial_clone_opens_a_pull_request() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("far/away.txt", "kept")]);
    let _github = GitHub::serving(&mut world);
    world.sh("forge=~/forge/owner/numbers.git; git -C \"$forge\" config uploadpack.allowFilter true
        git clone -q --depth 1 --filter=blob:none \"file://$forge\" ../part
        git -C ../part remote set-url origin \"$(git remote get-url origin)\"; git -C ../part checkout -qb feature");
    world.repo = world.repo.with_file_name("part");
    world.start().exits(0);
    pr(&world, &[]).exits(0);
    assert_eq!(pushed(&world), world.sh("git rev-parse HEAD"));
}
