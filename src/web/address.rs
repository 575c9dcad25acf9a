//! Where a running page's address is kept: in the user's data folder, which no sandbox sees.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use maud::html;

use autobots_config::UserFolders;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::digest;

/// The right to serve a checkout's page. It dies with its process.
pub struct AddressFile(File);

fn path_for(checkout: &Path) -> Result<PathBuf> {
    let name = digest(checkout.as_os_str().as_encoded_bytes());
    Ok(UserFolders::find()?.data.join("web").join(&name[..16]))
}

/// The address of the page that is being served for `checkout`, if there is one.
pub fn address_of(checkout: &Path) -> Option<String> {
    let path = path_for(checkout).ok()?;
    File::open(&path).ok()?.try_lock_shared().err()?;
    fs::read_to_string(path)
        .ok()?
        .strip_suffix('\n')
        .map(Into::into)
}

impl AddressFile {
    /// `None` if another process serves the page.
    pub fn take(checkout: &Path) -> Result<Option<Self>> {
        let path = path_for(checkout)?;
        let take = || {
            path.parent().map_or(Ok(()), |dir| {
                DirBuilder::new().recursive(true).mode(0o700).create(dir)
            })?;
            let file = File::options().create(true).append(true).open(&path)?;
            // `address_of` holds the lock for an instant, so one refusal proves nothing.
            for _ in 0..10 {
                if file.try_lock().is_ok() {
                    return file.set_len(0).map(|()| Some(Self(file)));
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok(None)
        };
        take().or_could_not(format!("open {}", path.display()))
    }

    pub fn publish(&self, url: &str) -> Result<()> {
        (&self.0)
            .write_all(format!("{url}\n").as_bytes())
            .or_could_not("keep the page's address")
    }

    /// A private file that leads a browser to `url`. Any program could read the address itself in a browser's arguments.
    pub fn signpost(checkout: &Path, url: &str) -> Result<PathBuf> {
        let path = path_for(checkout)?.with_extension("html");
        let page = html! { meta http-equiv="refresh" content={ "0;url=" (url) }; a href=(url) { "Open Autobots" } };
        fs::write(&path, page.into_string()).or_could_not(format!("write {}", path.display()))?;
        Ok(path)
    }
}
