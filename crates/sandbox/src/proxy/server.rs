//! Takes one sandbox's connections, and reads the requests out of its tunnels.

use std::convert::Infallible;
use std::io;
use std::sync::Once;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use nix::libc;
use reqwest::{Body, Url};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, UnixListener};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use super::relay::answer;
use super::{CertificateAuthority, MissCause, ProxyAccess, ProxyMiss, fonts, lock};

/// The wait after a connection could not be taken, as when there are too many open files.
const RESPITE: Duration = Duration::from_millis(100);
/// More connections than this wait their turn, so that a command cannot use up Autobots' files.
const MOST_CONNECTIONS: usize = 256;
/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;

/// The proxy's listener for one sandbox. Dropping it ends every connection.
pub struct ProxyServer {
    accepting: JoinHandle<()>,
    access: ProxyAccess,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

enum Listener {
    Port(TcpListener),
    File(UnixListener),
}

impl ProxyServer {
    pub fn on_port(listener: TcpListener, access: ProxyAccess) -> Self {
        Self::on(Listener::Port(listener), access)
    }

    pub fn on_file(listener: UnixListener, access: ProxyAccess) -> Self {
        Self::on(Listener::File(listener), access)
    }

    fn on(listener: Listener, access: ProxyAccess) -> Self {
        static ROOM: Once = Once::new();
        ROOM.call_once(make_room_for_connections);
        Self {
            accepting: tokio::spawn(accept(listener, access.clone())),
            access,
        }
    }

    /// The requests that got no answer from their host, since the last call.
    pub fn take_misses(&self) -> Vec<ProxyMiss> {
        Vec::from_iter(std::mem::take(&mut *lock(&self.access.misses)))
    }
}

impl Drop for ProxyServer {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Listener {
    async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        Ok(match self {
            Self::File(listener) => Box::new(listener.accept().await?.0),
            Self::Port(listener) => {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
        })
    }
}

/// macOS starts a program with 256 open files, and one install can take half of them.
fn make_room_for_connections() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` outlives both calls.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < 1024 {
            limit.rlim_cur = limit.rlim_max.min(4096);
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

async fn accept(listener: Listener, access: ProxyAccess) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok(stream) => drop(connections.spawn(serve(stream, access.clone()))),
            Err(_) => tokio::time::sleep(RESPITE).await,
        }
    }
}

/// A client either gives whole addresses, or asks for a tunnel to one host.
async fn serve(stream: Box<dyn Stream>, access: ProxyAccess) {
    let tunnel = parking_lot::Mutex::new(None);
    let access = &access;
    let asked = &tunnel;
    let service = service_fn(move |mut request: Request<Incoming>| async move {
        let is_tunnel = request.method() == Method::CONNECT;
        let scheme = if is_tunnel { "https://" } else { "" };
        let url = Url::parse(&format!("{scheme}{}", request.uri())).ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok::<_, Infallible>(match url {
            None => answer(
                StatusCode::BAD_REQUEST,
                "This is a proxy. Give it a whole address.",
            ),
            Some(url) if !is_tunnel => access.relay(url, request).await,
            Some(url) if access.may_connect(&url) || fonts::is_host(&url) => {
                *lock(asked) = Some((url, hyper::upgrade::on(&mut request)));
                Response::new(Body::from(""))
            }
            Some(url) => answer(
                StatusCode::FORBIDDEN,
                access.miss(&url, MissCause::NotAllowed),
            ),
        })
    });
    let served = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    let _ = served.with_upgrades().await;
    let tunnel = lock(&tunnel).take();
    if let Some((url, upgrade)) = tunnel
        && let Err(reason) = enter(url, upgrade, access).await
    {
        tracing::debug!(%reason, "a tunnel of the proxy broke");
    }
}

/// Only HTTP goes through a tunnel, with TLS or without. The tunnel decides the host, whatever
/// a request says.
async fn enter(mut server: Url, upgrade: OnUpgrade, access: &ProxyAccess) -> io::Result<()> {
    let mut stream = BufReader::new(TokioIo::new(upgrade.await.map_err(io::Error::other)?));
    let stream: Box<dyn Stream> = if stream.fill_buf().await?.first() == Some(&HANDSHAKE) {
        let config =
            CertificateAuthority::get()?.server_for(server.host_str().unwrap_or_default())?;
        let accepted = TlsAcceptor::from(config).accept(stream).await;
        Box::new(accepted.inspect_err(|reason| {
            // An alert from the client, as against a connection that it no longer needed.
            if reason.kind() == io::ErrorKind::InvalidData {
                access.miss(&server, MissCause::Distrusted);
            }
        })?)
    } else {
        let _ = server.set_scheme("http");
        Box::new(stream)
    };
    let server = &server;
    let service = service_fn(move |request: Request<Incoming>| async move {
        let mut url = server.clone();
        url.set_path(request.uri().path());
        url.set_query(request.uri().query());
        Ok::<_, Infallible>(access.relay(url, request).await)
    });
    let served = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    served.await.map_err(io::Error::other)
}
