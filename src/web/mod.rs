//! The local page: one more view of the journal, and one more client of the control socket.
//!
//! It holds no rules. An answer goes through `run::control`, and every other button runs the command of that name.
//! `access` decides who is served, `actions` takes the buttons, `jobs` runs their commands, and `view` draws the page.

mod access;
mod actions;
mod address;
mod jobs;
mod plan_file;
mod reading;
mod view;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use maud::Markup;
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::result::pictures;
use crate::result::report::STYLE;
use crate::run::attachments;
use access::Access;
pub use address::{AddressFile, address_of};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Picture};
use autobots_core::text::{Redactor, digest};
use autobots_git::Repo;
use autobots_journal::{RunFolder, RunStore};
use jobs::Jobs;
use reading::Readings;

/// All that the page's handlers share.
pub struct Site {
    repo: Repo,
    access: Access,
    redactor: Redactor,
    jobs: Jobs,
    readings: tokio::sync::Mutex<Readings>,
    /// What a run would lack, each with its fix.
    pub missing: Mutex<Vec<Error>>,
    /// The commit that "Try it" last started.
    pub tried: Mutex<Option<CommitId>>,
    last_use: Mutex<Instant>,
    pub quit: tokio::sync::Notify,
}

impl Site {
    /// Takes a port on loopback. The future serves the page for as long as it is polled.
    pub async fn open(
        repo: Repo,
        config: Option<PathBuf>,
        redactor: Redactor,
    ) -> Result<(Arc<Self>, impl Future<Output = Result<()>>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .or_could_not("listen on 127.0.0.1")?;
        let port = listener
            .local_addr()
            .or_could_not("listen on 127.0.0.1")?
            .port();
        let site = Arc::new(Self {
            access: Access::new(port)?,
            jobs: Jobs::new(repo.root.clone(), config),
            repo,
            redactor,
            readings: Default::default(),
            missing: Mutex::default(),
            tried: Mutex::default(),
            last_use: Mutex::new(Instant::now()),
            quit: Default::default(),
        });
        let file = |kind: &'static str, text: String| {
            get(move || std::future::ready(([(CONTENT_TYPE, kind)], text.clone())))
        };
        let at = |path: &str| format!("{}{path}", site.access.base());
        let router = Router::new()
            .route(&at(""), get(home))
            .route(&at("runs/{run}"), get(past_run))
            .route(&at("runs/{run}/trail/{place}"), get(trail))
            .route(&at("runs/{run}/pictures/{name}"), get(picture))
            .route(
                &at("page.css"),
                file("text/css", [STYLE, include_str!("page.css")].concat()),
            )
            .route(
                &at("page.js"),
                file("text/javascript", include_str!("page.js").into()),
            )
            .route(&at("act"), post(actions::take))
            .route("/mockup/{key}", get(mockup))
            .layer(DefaultBodyLimit::max(
                (attachments::MOST + 1) * attachments::LARGEST,
            ))
            .layer(axum::middleware::from_fn_with_state(
                site.clone(),
                access::guard,
            ))
            .with_state(site.clone());
        Ok((site, async {
            axum::serve(listener, router)
                .await
                .or_could_not("serve the page")
        }))
    }

    pub fn url(&self) -> String {
        self.access.url()
    }

    /// How long nobody has looked, while no team was at work.
    pub fn idle_for(&self) -> Duration {
        let mut last_use = self.last_use.lock();
        if self.store().is_live() {
            *last_use = Instant::now();
        }
        last_use.elapsed()
    }

    fn store(&self) -> RunStore {
        RunStore::of(&self.repo.git_dir)
    }

    fn run_named(&self, id: &str) -> Result<RunFolder> {
        let found = self.store().runs().into_iter().find(|run| run.id() == id);
        let found = found.or_else(|| {
            RunStore::all_runs(&self.repo.common_dir)
                .into_iter()
                .find(|run| run.id() == id)
        });
        found.ok_or_else(|| Error::input("this project has no such run"))
    }

    /// The page around `parts`, unless the browser has just that already.
    fn respond(&self, headers: &HeaderMap, parts: Result<Markup>) -> Response {
        let page = view::frame(
            self,
            &parts.unwrap_or_else(|error| view::part("error", &view::trouble(self, &error))),
        )
        .into_string();
        let version = format!("\"{}\"", digest(&page));
        if headers
            .get(IF_NONE_MATCH)
            .is_some_and(|known| *known == version)
        {
            return StatusCode::NOT_MODIFIED.into_response();
        }
        ([(ETAG, version)], Html(page)).into_response()
    }
}

async fn home(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    site.respond(&headers, view::home(&site).await)
}

async fn past_run(
    State(site): State<Arc<Site>>,
    Path(run): Path<String>,
    headers: HeaderMap,
) -> Response {
    site.respond(&headers, view::past_run(&site, &run).await)
}

async fn trail(
    State(site): State<Arc<Site>>,
    Path((run, place)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    site.respond(&headers, view::trail(&site, &run, &place).await)
}

async fn picture(
    State(site): State<Arc<Site>>,
    Path((run, name)): Path<(String, String)>,
) -> Response {
    let picture = Picture { name, base64: None };
    match site
        .run_named(&run)
        .ok()
        .and_then(|folder| pictures::read(&folder, &picture))
    {
        Some(jpeg) => ([(CONTENT_TYPE, "image/jpeg")], jpeg).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// A model wrote it, so its address holds no token, and it can neither run nor fetch anything.
async fn mockup(State(site): State<Arc<Site>>, Path(key): Path<String>) -> Response {
    let policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";
    match view::mockup(&site, &key).await {
        Some(page) => ([(CONTENT_SECURITY_POLICY, policy)], Html(page)).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
