//! Notes each job's refs before they are pushed, so that they can be removed even after a kill.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use autobots_core::error::{ErrorContext, Result};
use autobots_git::courier::JobRef;

/// What must be undone to withdraw one job: its id, and the refs that were pushed for it.
#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub id: String,
    pub remote: String,
    #[serde(rename = "parcels")]
    pub job_refs: Vec<JobRef>,
}

/// The file that records one sent job. It is locked for as long as someone waits for the job.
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

    /// The notes in `dir` of the jobs for which nobody waits.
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
