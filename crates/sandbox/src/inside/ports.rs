//! Finds where the processes that this one started are listening. Only Linux tells.

use std::collections::HashSet;
use std::fs;
use std::net::{IpAddr, SocketAddr};

use super::processes::offspring;

const LISTEN: &str = "0A";

pub fn listening() -> Vec<SocketAddr> {
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let own = own_sockets();
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    let mut found: Vec<_> = rows
        .filter_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
            [_, local, _, LISTEN, _, _, _, _, _, inode, ..] if own.contains(inode) => {
                address(local)
            }
            _ => None,
        })
        .collect();
    found.sort_by_key(|address| (address.port(), address.ip()));
    found.dedup_by_key(|address| address.port());
    found
}

/// The sockets of the processes that this one started. The kernel's table also has the project's services and,
/// on a shared network, the user's own servers.
fn own_sockets() -> HashSet<String> {
    let folders = offspring().into_iter();
    let files = folders.flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
    let inode = |file: fs::DirEntry| {
        let target = file.path().read_link().ok()?;
        let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']');
        inode.map(str::to_owned)
    };
    files.flatten().flatten().filter_map(inode).collect()
}

/// The kernel prints each 32 bits of an address as a number in this machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for at in (0..host.len()).step_by(8) {
        bytes.extend(
            u32::from_str_radix(host.get(at..at + 8)?, 16)
                .ok()?
                .to_ne_bytes(),
        );
    }
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?))
}
