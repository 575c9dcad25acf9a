//! Stands in the place of the remote executor, in a build without the `workers` feature.

use std::path::Path;

use serde_json::Value;

use super::executor::absent;
use super::job::Job;
use super::{Posting, Teller};
use crate::config::Settings;
use crate::error::Result;
use crate::repo::Repo;

#[derive(Clone)]
pub struct Dispatch;

impl Dispatch {
    pub fn new(_: &Repo, _: &Settings, _: &Path) -> Self {
        Self
    }

    pub fn tell_through(&self, _: Teller) {}

    pub fn describe(&self) -> Result<String> {
        Err(absent())
    }

    pub async fn examine(&self) -> Result<Vec<String>> {
        Err(absent())
    }

    pub async fn run(&self, _: Job) -> Result<Value> {
        Err(absent())
    }

    pub async fn recall(&self) -> Option<String> {
        None
    }
}

pub async fn serve(_: Posting) -> Result<()> {
    Err(absent())
}
