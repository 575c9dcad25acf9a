//! Which ports the user's own servers hold, for a sandbox that shares this machine's loopback.
//!
//! A check that starts its app on such a port would else talk to the user's server, and judge the user's code.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicU16, Ordering};

use parking_lot::Mutex;

use super::PortTurn;
use autobots_core::text::pattern;

/// The ports that commands are given as `$PORT`. They are below those that the system hands out.
const FIRST_FREE: u16 = 4310;
const FREE_PORTS: u16 = 600;

/// The user's ports as last seen.
static KNOWN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// Looks afresh. While a task has its turn, a new server may be that task's, so none is added.
pub fn look() -> BTreeSet<u16> {
    let mut known = KNOWN.lock();
    let pause = PortTurn::between_turns();
    let mut now = listening();
    if pause.is_none() {
        now.retain(|port| known.contains(port));
    }
    known.clone_from(&now);
    now
}

/// Takes every server for the user's. Call it as a turn begins, when no task has one up.
pub fn note_all() {
    *KNOWN.lock() = listening();
}

fn listening() -> BTreeSet<u16> {
    if cfg!(target_os = "linux") {
        let tables = ["tcp", "tcp6"]
            .map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
        let rows = tables.concat();
        let ports = pattern!(r"(?m)^ *\d+: \w+:(\w{4}) \w+:0000 0A ").captures_iter(&rows);
        return ports
            .filter_map(|row| u16::from_str_radix(&row[1], 16).ok())
            .collect();
    }
    let table = std::process::Command::new("/usr/sbin/netstat")
        .args(["-an", "-p", "tcp"])
        .output();
    in_netstat(&String::from_utf8_lossy(
        &table.map(|it| it.stdout).unwrap_or_default(),
    ))
}

fn in_netstat(table: &str) -> BTreeSet<u16> {
    let ports = pattern!(r"\.(\d+) +\*\.\* +LISTEN").captures_iter(table);
    ports.filter_map(|row| row[1].parse().ok()).collect()
}

/// The ports of this machine that `text` names in an address.
pub fn named_in(text: &str) -> impl Iterator<Item = u16> {
    let ports = pattern!(r"(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)").captures_iter(text);
    ports.filter_map(|found| found[1].parse().ok())
}

/// A port for one sandbox's app. On a shared loopback, it is free, and no other sandbox's.
pub fn free_port(is_shared: bool) -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let start = (std::process::id() % u32::from(FREE_PORTS)) as u16;
    let next =
        |_| FIRST_FREE + TAKEN.fetch_add(1, Ordering::Relaxed).wrapping_add(start) % FREE_PORTS;
    let mut ports = (0..FREE_PORTS).filter(|_| is_shared).map(next);
    ports
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .unwrap_or(FIRST_FREE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_servers_are_read_from_the_table_that_a_mac_prints() {
        let table = "Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
            tcp4       0      0  192.168.1.4.50211      192.0.2.7.443          ESTABLISHED\n\
            tcp46      0      0  *.3000                 *.*                    LISTEN\n\
            tcp6       0      0  ::1.5173               *.*                    LISTEN\n\
            tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n";
        assert_eq!(in_netstat(table), [3000, 5173, 5432].into());
    }
}
