//! The `autobots-mail` command: starts Mailpit, a mail server that keeps what it is sent, and says where it is.
//!
//! It prints shell code, so that `eval "$(autobots-mail)"` points an app at it. The server ends with the sandbox.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use crate::browser::FETCH_ERROR;

/// The command that checks and demonstrations call.
pub const PROGRAM: &str = "autobots-mail";
/// The variable that says where a fetched Mailpit is.
pub const MAILPIT: &str = "AUTOBOTS_MAILPIT";
const LONGEST_START: Duration = Duration::from_secs(20);

/// The hidden subcommand `autobots __mail`.
pub fn run() -> ExitCode {
    match start() {
        Ok([smtp, web]) => {
            let (host, port) = (smtp.ip(), smtp.port());
            let families = ["SMTP", "EMAIL", "MAIL"]
                .map(|name| format!("{name}_HOST={host} {name}_PORT={port}"));
            let _ = writeln!(
                io::stdout(),
                "export {} SMTP_URL=smtp://{smtp} MAILPIT_URL=http://{web}",
                families.join(" ")
            );
            ExitCode::SUCCESS
        }
        Err(reason) => {
            let why = std::env::var(FETCH_ERROR).unwrap_or_default();
            let _ = writeln!(
                io::stderr(),
                "{PROGRAM}: Mailpit did not start: {reason}. {why}"
            );
            // An `eval` of nothing would succeed.
            let _ = writeln!(io::stdout(), "exit 127");
            ExitCode::from(127)
        }
    }
}

fn start() -> io::Result<[SocketAddr; 2]> {
    let free = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let addresses = {
        let held = [free()?, free()?];
        [held[0].local_addr()?, held[1].local_addr()?]
    };
    let [smtp, web] = addresses.map(|address| address.to_string());
    let mut server = Command::new(std::env::var_os(MAILPIT).unwrap_or_else(|| "mailpit".into()))
        .args([
            "--smtp",
            &smtp,
            "--listen",
            &web,
            "--disable-version-check",
            "--smtp-disable-rdns",
        ])
        .args(["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let since = Instant::now();
    while addresses
        .iter()
        .any(|address| TcpStream::connect(address).is_err())
    {
        if server.try_wait()?.is_some() || since.elapsed() > LONGEST_START {
            return Err(io::Error::other("it never answered"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(addresses)
}
