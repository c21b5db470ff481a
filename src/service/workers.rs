//! Where the synchronous core runs: on threads of lower priority than those that answer requests.
//!
//! Each piece of work has a pool to itself. In a shared pool, a thread that waits for its own
//! small task can steal the whole of another's long one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use thread_priority::{ThreadPriority, set_current_thread_priority};
use tokio::sync::{Semaphore, oneshot};

use crate::error::{Error, Result};

/// Work of fewer operations is done sooner than it could be handed over.
const TRIVIAL_WORK: usize = 1 << 20;
const POOLS_FOR_REQUESTS: usize = 16;

pub struct Workers {
    threads: usize,
    idle: Arc<Mutex<Vec<Arc<ThreadPool>>>>,
    turns: Arc<Semaphore>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { threads, idle: Arc::default(), turns: Arc::new(Semaphore::new(POOLS_FOR_REQUESTS)) }
    }

    /// Runs `work` of about so many `operations`: right here if that is trivial.
    pub async fn run_sized<T: Send + 'static>(
        &self,
        operations: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if operations < TRIVIAL_WORK { work() } else { self.run(work).await }
    }

    /// Runs a request's work, when its turn comes.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await;
        self.run_job(move || {
            let _turn = turn;
            work()
        })
        .await
    }

    /// Runs work at once; the queue bounds how much. A panic becomes its error.
    pub async fn run_job<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let idle = self.idle.lock().pop();
        let pool = idle.map_or_else(|| self.new_pool(), Ok)?;
        let ((sender, receiver), idle) = (oneshot::channel(), self.idle.clone());
        pool.clone().spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            idle.lock().push(pool);
            let _ =
                sender.send(outcome.unwrap_or_else(|_| Err(Error::internal("the work panicked"))));
        });
        receiver.await.map_err(Error::internal)?
    }

    fn new_pool(&self) -> Result<Arc<ThreadPool>> {
        let lower_priority = |_| {
            // Any higher, a few fits at once keep a request waiting for a core. Where the system says no, the work is still right.
            let _ = set_current_thread_priority(ThreadPriority::Min);
        };
        let pool =
            ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|_| "worker".to_owned());
        pool.start_handler(lower_priority).build().map(Arc::new).map_err(Error::internal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_fails_only_its_own_work() {
        let workers = Workers::new(2);
        let failed = workers.run_job(|| rayon::join(|| Ok(()), || panic!("a bug")).0).await;
        assert_eq!(failed.unwrap_err().code, crate::error::Code::Internal);
        assert_eq!(workers.run_job(|| Ok(7)).await.unwrap(), 7);
    }
}
