//! The connection to Temporal, with its TLS and its API key.

use std::error::Error as _;
use std::io::ErrorKind;

use parking_lot::Mutex;
use std::time::Duration;

use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, TlsOptions};
use tokio::sync::OnceCell;

use autobots_config::WorkerSettings;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::headline;
use autobots_host::http::root_cause;

const PATIENCE: Duration = Duration::from_secs(5);

/// The connection to the Temporal server, which a sender and a worker both need.
pub struct Link {
    pub settings: WorkerSettings,
    pub server: String,
    options: ConnectionOptions,
    client: OnceCell<Client>,
    /// Why the last try to connect failed.
    trouble: Mutex<String>,
}

impl Link {
    /// Reads the settings. The connection is made when it is first used.
    pub fn new(settings: &WorkerSettings, identity: &str) -> Result<Self> {
        let server = settings.server.clone().unwrap_or_default();
        let url = autobots_config::address(&server).ok_or_else(|| {
            Error::input(
                "the Temporal server must be an http:// or https:// address with no password in it",
            )
            .hint("For example: http://127.0.0.1:7233")
        })?;
        let is_secure = url.scheme() == "https";
        if !is_secure
            && (settings.ca_file.is_some()
                || settings.api_key_env.is_some() && !autobots_config::is_loopback(&url))
        {
            return Err(Error::input(format!(
                "{server} has no TLS, which `api_key_env` and `ca_file` need"
            ))
            .hint("Give the server's https:// address."));
        }
        let key = |name: &String| {
            std::env::var(name)
                .ok()
                .filter(|key| !key.is_empty())
                .ok_or_else(|| {
                    Error::input(format!(
                        "{name} is not set, and `api_key_env` under [workers] names it"
                    ))
                    .hint("Set it to your API key for Temporal.")
                })
        };
        let authority = |path: &std::path::PathBuf| {
            autobots_host::bounded::read_named(path, autobots_host::bounded::MB).map_err(|reason| {
                Error::input(format!("could not read {}: {reason}", path.display()))
                    .hint("Check `ca_file` under [workers].")
            })
        };
        let tls = TlsOptions::builder()
            .maybe_server_root_ca_cert(settings.ca_file.as_ref().map(authority).transpose()?)
            .build();
        let options = ConnectionOptions::new(url)
            .identity(identity)
            .maybe_tls_options(is_secure.then_some(tls))
            .maybe_api_key(settings.api_key_env.as_ref().map(key).transpose()?)
            .connect_timeout(PATIENCE)
            // A balanced channel connects in the background, and so hides why it cannot.
            .dns_load_balancing(None)
            .build();
        Ok(Self {
            settings: settings.clone(),
            server,
            options,
            client: OnceCell::new(),
            trouble: Mutex::new("it gives no answer".into()),
        })
    }

    pub fn key(&self) -> Option<String> {
        self.options.api_key.clone()
    }

    pub fn connected(&self) -> Option<&Client> {
        self.client.get()
    }

    /// Waits for a server that is not up yet. From then on, the SDK reconnects by itself.
    pub async fn client(&self) -> Result<&Client> {
        loop {
            if let Some(client) = self.client_if_up().await? {
                return Ok(client);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    pub async fn client_if_up(&self) -> Result<Option<&Client>> {
        let connect = async || {
            let connection = Connection::connect(self.options.clone())
                .await
                .map_err(|error| self.refusal(&error))?;
            let options = ClientOptions::new(self.settings.namespace.clone()).build();
            Client::new(connection, options)
                .or_could_not("make a client for Temporal")
                .map_err(Some)
        };
        match self.client.get_or_try_init(connect).await {
            Ok(client) => Ok(Some(client)),
            Err(refusal) => refusal.map_or(Ok(None), Err),
        }
    }

    pub fn unreachable(&self) -> String {
        let why = self.trouble.lock();
        format!(
            "The Temporal server at {} cannot be reached: {why}",
            self.server
        )
    }

    /// The error for a failure to connect that will not pass. `None` if waiting could help.
    fn refusal(&self, error: &ClientConnectError) -> Option<Error> {
        let why = match error {
            ClientConnectError::SystemInfoCallError(status) if !is_passing(status) => {
                return Some(self.explain(status));
            }
            ClientConnectError::SystemInfoCallError(status) => status.message().to_owned(),
            other => root_cause(other),
        };
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        let is_network = |cause: &std::io::Error| {
            cause.kind() != ErrorKind::InvalidData && !cause.to_string().contains("certificate")
        };
        let is_down = matches!(error, ClientConnectError::SystemInfoCallError(_))
            || causes.any(|cause| cause.downcast_ref().is_some_and(is_network))
                && !why.contains("corrupt message");
        if is_down {
            *self.trouble.lock() = headline(&why, 200);
            return None;
        }
        Some(
            Error::outage(format!("could not connect to the Temporal server at {}: {why}", self.server))
                .hint("Check its address. If your own authority signed its certificate, name that with `ca_file` under [workers]."),
        )
    }

    pub fn explain(&self, status: &Status) -> Error {
        let said = headline(status.message(), 300);
        let said = self
            .key()
            .map_or(said.clone(), |key| said.replace(&key, "[redacted]"));
        let error = Error::outage(format!(
            "the Temporal server at {} refused: {said}",
            self.server
        ));
        error.hint(match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => "Check the key that `api_key_env` under [workers] names.",
            Code::NotFound => "Check `namespace` under [workers]. A dev server forgets its jobs at a restart unless it has --db-filename.",
            _ => "Check `server` under [workers], and the server's own log.",
        })
    }
}

pub fn is_passing(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled | Code::Unknown
    )
}
