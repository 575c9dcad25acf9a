//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Like `canonicalize`, but also for a path or a link's target that does not exist yet.
pub fn resolve(path: &Path, links: &mut usize) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if let Ok(target) = real.read_link() {
            *links += 1;
            if *links > MAX_LINKS {
                return None;
            }
            real = resolve(&real.parent()?.join(target), links)?;
        }
    }
    Some(real)
}
