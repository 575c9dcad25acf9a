//! `autobots init`.

use std::io::{ErrorKind, Write};

use serde_json::json;

use super::{Exit, Session};
use crate::config::TEMPLATE;
use crate::error::{Context, Result};

pub async fn run(session: &Session) -> Result<Exit> {
    let path = session
        .repo()
        .await
        .map_or_else(|_| session.dir.clone(), |repo| repo.root)
        .join("autobots.toml");
    let created = match std::fs::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
        file => file
            .and_then(|mut file| file.write_all(TEMPLATE.as_bytes()))
            .map(|()| true)
            .or_could_not(format!("write {}", path.display()))?,
    };
    let did = if created {
        "is written"
    } else {
        "already exists, and was left as it is"
    };
    session
        .console
        .show(&json!({"path": path, "created": created}), || {
            format!("{} {did}.\nNext, run `autobots doctor`.", path.display())
        });
    Ok(Exit::Done)
}
