//! Runs this program's forwarder in a container, whatever libraries the image has.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::mount;
use super::scripts::quote;
use crate::view::Access;
use crate::wire::Forward;

/// A loader's list of libraries cannot hold a space, which a folder of the user's may.
const FOLDER: &str = "/.autobots";

/// The mounts that bring the program in with its own loader and libraries, and a script that
/// returns once it listens.
pub fn prepare(program: &Path, forward: &Forward) -> io::Result<(Vec<String>, String)> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped = maps
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    let libraries: BTreeSet<_> = mapped
        .filter(|file| name(file).contains(".so") && file.exists())
        .collect();
    let inside = |file: &Path| format!("{FOLDER}/{}", name(file));
    let files = libraries.iter().map(PathBuf::as_path).chain([program]);
    let mounts = files.map(|file| mount(file, Path::new(&inside(file)), Access::Read));
    let (loaders, others): (Vec<_>, Vec<_>) = libraries
        .iter()
        .partition(|file| name(file).starts_with("ld-"));
    let preloaded: Vec<_> = others.iter().map(|file| inside(file)).collect();
    let script = format!(
        "{{ LD_PRELOAD={} {} {} __forward {} </dev/null & }} | read -r line || exit 1\n",
        quote(&preloaded.join(":")),
        loaders.first().map(|file| inside(file)).unwrap_or_default(),
        quote(&inside(program)),
        quote(&serde_json::to_string(forward)?),
    );
    Ok((mounts.collect(), script))
}

fn name(file: &Path) -> String {
    file.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
