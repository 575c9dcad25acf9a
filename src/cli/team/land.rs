//! `autobots team land`.

use clap::Args;

use crate::cli::{Exit, Session};
use crate::error::{Error, Result};

#[derive(Args)]
pub struct Options {}

pub async fn run(_: &Session, _: Options) -> Result<Exit> {
    Err(Error::input("this release has no `team land`"))
}
