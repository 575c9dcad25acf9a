//! Downloads micromamba, the installer of conda packages, and checks it against a pinned hash.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Certificate, NoProxy, Proxy, Url, redirect};

use super::channel::Channel;
use crate::setup_context::blocking;
use crate::tree;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::digest;
use autobots_host::http::{client_for, is_on_this_machine, root_cause};

const RELEASE: &str = "micromamba-2.5.0-1";
const MOST_BYTES: usize = 32 << 20;

/// Conda's name for this platform, and the SHA-256 of the release's package for it.
fn platform() -> Result<(&'static str, &'static str)> {
    use std::env::consts::{ARCH, OS};
    Ok(match (OS, ARCH) {
        ("linux", "x86_64") => (
            "linux-64",
            "4ae6e5cdff233616c94d4bb69cf77a572d67b0b227073de12c3aa0ff23795ded",
        ),
        ("linux", "aarch64") => (
            "linux-aarch64",
            "cbe498d65b4173d68875634985cad1b7f2561d4bee58126d084899d3ba3d9cd8",
        ),
        ("macos", "aarch64") => (
            "osx-arm64",
            "1fb6b0c237ac6fa07b3d33baa56c08f51316564cd5cfa536d5ff5ecf114efadb",
        ),
        ("macos", "x86_64") => (
            "osx-64",
            "a3b4390290481d5ea22fe8014cb99c857117013beea05ad95fd9268239e04a26",
        ),
        _ => {
            return Err(Error::environment(format!(
                "programs are not fetched for {OS} on {ARCH}"
            )));
        }
    })
}

/// The program, which is downloaded into `folder` unless it is there. The caller holds the folder's lock.
pub async fn provide(folder: &Path, channel: &Channel, limit: Duration) -> Result<PathBuf> {
    let name = format!("{RELEASE}/micromamba");
    let program = folder.join(&name);
    if program.is_file() {
        return Ok(program);
    }
    let (subdir, hash) = platform()?;
    let address = format!("{}/{subdir}/{RELEASE}.tar.bz2", channel.url);
    let package = download(&address, channel, limit)
        .await
        .map_err(|reason| root_cause(&*reason))
        .or_could_not(format_args!("download {address}"))?;
    let folder = folder.to_owned();
    blocking(move || {
        if digest(&package) != hash {
            return Err(Error::environment(format!(
                "{address} does not have the expected SHA-256 hash, {hash}, so it was not used"
            )));
        }
        let draft = format!("{name}.part");
        let bytes = unpack(&package).or_could_not("unpack micromamba")?;
        tree::write(&folder, &draft, &bytes, true)?;
        std::fs::rename(folder.join(draft), &program).or_could_not("keep micromamba")?;
        Ok(program)
    })
    .await
}

async fn download(
    address: &str,
    channel: &Channel,
    limit: Duration,
) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
    let url = Url::parse(address)?;
    // The hash vouches for the file, wherever a mirror sends the request.
    let mut client = client_for(&url)
        .redirect(redirect::Policy::limited(5))
        .connect_timeout(Duration::from_secs(30))
        .timeout(limit);
    if let Some(file) = &channel.certificates {
        client = client.tls_certs_merge(Certificate::from_pem_bundle(&std::fs::read(file)?)?);
    }
    let proxy = channel.proxies.get(&format!("{}_proxy", url.scheme()));
    if let Some(proxy) = proxy.filter(|_| !is_on_this_machine(&url)) {
        let exempt = channel.proxies.get("no_proxy");
        let exempt = exempt.and_then(|hosts| NoProxy::from_string(hosts));
        client = client.proxy(Proxy::all(proxy)?.no_proxy(exempt));
    }
    let mut response = client.build()?.get(url).send().await?.error_for_status()?;
    let mut package = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        package.extend(chunk);
        if package.len() > MOST_BYTES {
            return Err("the file is far too large".into());
        }
    }
    Ok(package)
}

fn unpack(package: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Archive::new(bzip2::read::MultiBzDecoder::new(package));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.path()? == Path::new("bin/micromamba") {
            let mut program = Vec::new();
            entry.read_to_end(&mut program)?;
            return Ok(program);
        }
    }
    Err(std::io::ErrorKind::NotFound.into())
}
