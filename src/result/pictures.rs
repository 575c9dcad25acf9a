//! Stores the pictures of demonstrations in the run's folder, and tells whether two of them differ to the eye.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::{Picture, Trial};
use autobots_core::text::pattern;
use autobots_journal::RunFolder;

/// A pixel has changed if one of its colours moved by more than this. JPEG alone moves them less.
const SHADE: u8 = 24;
/// One changed pixel in this many makes a difference. A date or a counter changes fewer.
const PIXELS: usize = 100;

pub fn path(folder: &RunFolder, picture: &Picture) -> Option<PathBuf> {
    let is_ours = pattern!(r"^[0-9a-f]+$").is_match(&picture.name);
    is_ours.then(|| folder.pictures().join(format!("{}.jpg", picture.name)))
}

pub fn read(folder: &RunFolder, picture: &Picture) -> Option<Vec<u8>> {
    fs::read(path(folder, picture)?).ok()
}

/// Moves the bytes of each picture out of `trials`, so that the journal holds only names.
pub fn store(folder: &RunFolder, trials: &mut [Trial]) -> Result<()> {
    let recordings = trials.iter_mut().flat_map(|trial| &mut trial.recording);
    for picture in recordings.flat_map(|recording| recording.pictures_mut()) {
        let jpeg = picture
            .base64
            .take()
            .and_then(|text| BASE64_STANDARD.decode(text).ok());
        if let Some((jpeg, path)) = jpeg.zip(path(folder, picture)) {
            fs::create_dir_all(folder.pictures())
                .and_then(|()| fs::write(path, jpeg))
                .or_could_not("store a picture")?;
        }
    }
    Ok(())
}

/// A picture that cannot be read differs from none.
pub fn differ(one: &[u8], other: &[u8]) -> bool {
    let pixels = |jpeg: &[u8]| {
        let mut decoder = jpeg_decoder::Decoder::new(jpeg);
        decoder.set_max_decoding_buffer_size(16 << 20);
        decoder.decode().ok()
    };
    let Some((one, other)) = (one != other)
        .then(|| pixels(one).zip(pixels(other)))
        .flatten()
    else {
        return false;
    };
    let pairs = one.chunks(3).zip(other.chunks(3));
    let changed = pairs.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > SHADE));
    one.len() != other.len() || changed.count() * PIXELS * 3 > one.len()
}
