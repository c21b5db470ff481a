//! What is known of jobs beyond the database: how far the running ones are, whose turn it is, and when one changes.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use crate::error::{Code, Error};
use crate::learn::Monitor;
use crate::store::Owner;
use crate::store::jobs::{Ending, Status};

pub struct Board {
    state: Mutex<State>,
    pub changes: broadcast::Sender<String>,
    pub queue_changed: Notify,
}

#[derive(Default)]
struct State {
    running: foldhash::HashMap<String, (Owner, Arc<Monitor>)>,
    /// For each user, which of all the starts was their last.
    last_starts: foldhash::HashMap<Owner, u64>,
    starts: u64,
}

/// The lowest goes first: whoever has the fewest jobs running, and of those whoever has waited longest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    pub running: usize,
    last_start: u64,
}

impl Default for Board {
    fn default() -> Self {
        Self {
            state: Mutex::default(),
            changes: broadcast::Sender::new(256),
            queue_changed: Notify::new(),
        }
    }
}

impl Board {
    pub fn enter(&self, job: &str, owner: Owner) -> Arc<Monitor> {
        let state = &mut *self.state.lock();
        state.starts += 1;
        state.last_starts.insert(owner, state.starts);
        state.running.entry(job.to_owned()).or_insert((owner, Arc::default())).1.clone()
    }

    pub fn leave(&self, job: &str) {
        self.state.lock().running.remove(job);
    }

    pub fn running(&self) -> usize {
        self.state.lock().running.len()
    }

    pub fn standing(&self, owner: Owner) -> Standing {
        let state = self.state.lock();
        let running = state.running.values().filter(|job| job.0 == owner).count();
        Standing { running, last_start: state.last_starts.get(&owner).copied().unwrap_or_default() }
    }

    pub fn stop_all(&self) {
        self.state.lock().running.values().for_each(|job| job.1.cancel());
    }

    pub fn monitor(&self, job: &str) -> Arc<Monitor> {
        self.state.lock().running.get(job).map(|job| job.1.clone()).unwrap_or_default()
    }

    /// The record of a job that ends now, with the progress and the curve that it has reached.
    pub fn ending(&self, job: &str, status: Status, error: Option<Error>) -> Ending {
        let monitor = self.monitor(job);
        let progress = if status == Status::Succeeded { 1.0 } else { monitor.progress() };
        Ending { status, progress, error, curve: monitor.curve(0) }
    }

    pub fn cancellation(&self, job: &str) -> Ending {
        self.ending(job, Status::Cancelled, None)
    }

    /// For a job that has lost what it works on.
    pub fn withdrawal(&self, job: &str) -> Ending {
        let detail = "The job was cancelled, because its dataset or model was deleted or is no longer shared.";
        self.ending(job, Status::Cancelled, Some(Error::new(Code::Cancelled, detail)))
    }
}
