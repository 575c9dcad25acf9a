//! A stand-in for the internet, on loopback. It is the user's own proxy, and answers for every host.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::world::{World, put};

pub const PROXY_PASSWORD: &str = "dummy-proxy-password";

#[derive(Clone)]
pub enum Page {
    File(Vec<u8>),
    MovedTo(String),
    Down,
    /// The folder of a repo, which is served as GitHub would.
    Git(std::path::PathBuf),
    /// Its files are served below the page's address.
    Folder(std::path::PathBuf),
}

struct Request {
    method: String,
    target: String,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

pub struct Internet {
    pub port: u16,
    authority: CertifiedIssuer<'static, KeyPair>,
    pages: Mutex<BTreeMap<String, Page>>,
    requests: Mutex<Vec<String>>,
}

impl Internet {
    /// The user reaches it with a password, and trusts its certificates.
    pub fn of(world: &mut World) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "The company");
        let internet = Arc::new(Self {
            port: listener.local_addr().unwrap().port(),
            authority: CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap(),
            pages: Mutex::default(),
            requests: Mutex::default(),
        });
        let certificate = world.home.join("company.pem");
        put(&certificate, &internet.authority.pem());
        let address = format!("http://me:{PROXY_PASSWORD}@127.0.0.1:{}", internet.port);
        world.env.extend([
            ("HTTP_PROXY".into(), address.clone()),
            ("HTTPS_PROXY".into(), address),
            (
                "NODE_EXTRA_CA_CERTS".into(),
                certificate.display().to_string(),
            ),
        ]);
        let serving = internet.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                std::thread::spawn(move || serving.serve(stream));
            }
        });
        internet
    }

    pub fn put(&self, url: &str, page: Page) {
        self.pages.lock().unwrap().insert(url.into(), page);
    }

    /// Each as "METHOD ADDRESS AUTHORIZATION", once.
    pub fn requests(&self) -> Vec<String> {
        let mut requests = self.requests.lock().unwrap().clone();
        requests.sort();
        requests.dedup();
        requests
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let first = read(&mut stream)?;
        if first.target.starts_with('/') {
            return self.answer(
                &format!("http://{}", first.headers["host"]),
                first,
                &mut stream,
            );
        }
        if !first.headers.contains_key("proxy-authorization") {
            return stream.write_all(b"HTTP/1.1 407 Who are you\r\n\r\n").ok();
        }
        if first.method != "CONNECT" {
            return self.answer("", first, &mut stream);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        let (host, key) = (
            first.target.trim_end_matches(":443"),
            KeyPair::generate().unwrap(),
        );
        let params = CertificateParams::new([host.to_owned()]).unwrap();
        let chain = vec![
            params
                .signed_by(&key, &self.authority)
                .unwrap()
                .der()
                .clone(),
        ];
        #[allow(deprecated, reason = "the other end is on this machine")]
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())
                .unwrap();
        let mut stream = StreamOwned::new(ServerConnection::new(config.into()).unwrap(), stream);
        self.answer(&format!("https://{host}"), read(&mut stream)?, &mut stream)
    }

    fn page(&self, url: &str) -> Option<Page> {
        let pages = self.pages.lock().unwrap();
        let in_folder = |(address, page): (&String, &Page)| match page {
            Page::Folder(folder) => std::fs::read(folder.join(url.strip_prefix(address)?)).ok(),
            _ => None,
        };
        let own = pages.get(url).cloned();
        own.or_else(|| pages.iter().find_map(in_folder).map(Page::File))
    }

    fn answer(&self, origin: &str, request: Request, stream: &mut impl Write) -> Option<()> {
        let url = format!("{origin}{}", request.target);
        let login = request
            .headers
            .get("authorization")
            .map_or("-", String::as_str);
        self.requests
            .lock()
            .unwrap()
            .push(format!("{} {url} {login}", request.method));
        let place = url
            .split("/info/refs")
            .next()?
            .trim_end_matches("/git-upload-pack");
        let (head, body) = match self.page(place) {
            None | Some(Page::Folder(_)) => ("404 Not Found".into(), Vec::new()),
            Some(Page::File(bytes)) => ("200 OK".into(), bytes),
            Some(Page::MovedTo(next)) => (format!("302 Found\r\nlocation: {next}"), Vec::new()),
            Some(Page::Down) => ("503 Service Unavailable".into(), Vec::new()),
            Some(Page::Git(repo)) => upload_pack(&repo, &request),
        };
        let head = format!(
            "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.into_bytes(), body].concat()).ok()?;
        stream.flush().ok()
    }
}

fn read(stream: &mut impl Read) -> Option<Request> {
    let mut stream = BufReader::new(stream);
    let lines = (&mut stream).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = lines.first()?.split(' ');
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body).ok()?;
    Some(Request {
        method: words.next()?.into(),
        target: words.next()?.into(),
        headers,
        body,
    })
}

fn upload_pack(repo: &std::path::Path, request: &Request) -> (String, Vec<u8>) {
    let (flag, kind, first) = match &*request.method {
        "GET" => (
            Some("--advertise-refs"),
            "advertisement",
            "001e# service=git-upload-pack\n0000",
        ),
        _ => (None, "result", ""),
    };
    let mut git = Command::new("git");
    let git = git
        .args(["upload-pack", "--stateless-rpc"])
        .args(flag)
        .arg(repo);
    let mut git = git
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    git.stdin.take().unwrap().write_all(&request.body).unwrap();
    (
        format!("200 OK\r\ncontent-type: application/x-git-upload-pack-{kind}"),
        [first.into(), git.wait_with_output().unwrap().stdout].concat(),
    )
}
