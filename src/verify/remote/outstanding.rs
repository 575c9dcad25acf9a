//! Notes each job's refs before they are pushed, so that they can be removed even after a kill.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::repo::courier::Parcel;

#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub id: String,
    pub remote: String,
    pub parcels: Vec<Parcel>,
}

/// Its file is locked for as long as someone waits for the job.
pub struct Note {
    pub sent: Sent,
    path: PathBuf,
    _lock: File,
}

impl Note {
    pub fn write(dir: &Path, sent: Sent) -> Result<Self> {
        let path = dir.join(&sent.id);
        let write = || {
            fs::create_dir_all(dir)?;
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            file.as_file().lock()?;
            file.write_all(&serde_json::to_vec(&sent)?)?;
            Ok::<_, std::io::Error>(file.persist(&path)?)
        };
        let lock = write().or_could_not(format!("write to {}", dir.display()))?;
        Ok(Self {
            sent,
            path,
            _lock: lock,
        })
    }

    /// Those for which nobody waits.
    pub fn abandoned(dir: &Path) -> Vec<Self> {
        let take = |path: PathBuf| {
            let lock = File::open(&path)
                .ok()
                .filter(|file| file.try_lock().is_ok())?;
            let sent = serde_json::from_reader(&lock).ok()?;
            Some(Self {
                sent,
                path,
                _lock: lock,
            })
        };
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| take(entry.path())).collect()
    }

    pub fn discard(self) {
        let _ = fs::remove_file(self.path);
    }
}
