//! Keeps the watchers alive. It never gives one up, because that would leave the human in the dark.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};

use super::Post;
use crate::error::{Context, Result};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// The human hears of this many crashes of one watcher.
const TOLD: u32 = 3;

/// Dropping it has each watcher look once more, and then ends them all.
pub struct Watchers {
    supervisor: ActorRef<Hire>,
    posts: Vec<Post>,
}

struct Supervisor {
    warn: Arc<dyn Fn(String) + Send + Sync>,
}

struct Hire {
    post: Post,
    crashes: u32,
}

impl Watchers {
    pub async fn start(warn: impl Fn(String) + Send + Sync + 'static) -> Result<Self> {
        let spawned = Actor::spawn(
            None,
            Supervisor {
                warn: Arc::new(warn),
            },
            (),
        )
        .await;
        Ok(Self {
            supervisor: spawned.or_could_not("start the watchers")?.0,
            posts: Vec::new(),
        })
    }

    pub fn add(&mut self, post: Post) {
        self.posts.push(post.clone());
        let _ = self.supervisor.cast(Hire { post, crashes: 0 });
    }
}

impl Drop for Watchers {
    fn drop(&mut self) {
        self.supervisor.kill();
        for post in &self.posts {
            let _ = catch_unwind(AssertUnwindSafe(|| post.look()));
        }
    }
}

impl Actor for Supervisor {
    type Msg = Hire;
    type State = BTreeMap<ActorId, Hire>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<Hire>,
        (): (),
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(BTreeMap::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<Hire>,
        hire: Hire,
        hired: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let (actor, _) =
            Actor::spawn_linked(None, hire.post.clone(), (), myself.get_cell()).await?;
        hired.insert(actor.get_id(), hire);
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Hire>,
        event: SupervisionEvent,
        hired: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(cell, reason) = event
            && let Some(Hire { post, crashes }) = hired.remove(&cell.get_id())
        {
            let wait = LONGEST_WAIT.min(FIRST_WAIT * 2u32.pow(crashes.min(8)));
            if crashes < TOLD {
                (self.warn)(format!(
                    "The {} watcher crashed, and restarts in {} ms: {reason}",
                    post.name,
                    wait.as_millis()
                ));
            }
            myself.send_after(wait, move || Hire {
                post,
                crashes: crashes + 1,
            });
        }
        Ok(())
    }
}
