//! The use cases. Each checks who is asking, and joins the store to the pipeline.

mod access;
mod accounts;
mod board;
mod budget;
mod cache;
mod datasets;
mod evaluations;
mod housekeeping;
mod instant;
mod items;
mod jobs;
mod memo;
mod meters;
mod models;
mod predictions;
mod references;
mod retries;
mod rows;
mod runner;
mod workers;

use std::path::Path;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use access::{TOKEN_TRUSTED_FOR, User};
pub use accounts::{Identity, NewUser, UserChange, WithSecret};
pub use budget::Admission;
pub use datasets::RowsJson;
pub use instant::{ClusterRequest, Clustered, USE_A_JOB};
pub use jobs::{JobEvent, Started};
pub use models::TrainRequest;
pub use predictions::{Answer, Details, Format, Rendered, TestCurves};
pub use retries::Retry;
pub use rows::Payload;

use self::access::Tokens;
use self::board::Board;
use self::budget::Budget;
use self::cache::Cache;
use self::meters::Meters;
use self::references::References;
use self::workers::Workers;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::pipeline::Predictor;
use crate::store::Store;
use crate::table::Table;

/// Cheap to clone: every request and job holds one.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

pub struct Shared {
    pub limits: Limits,
    pub meters: Meters,
    tokens: Tokens,
    store: Store,
    workers: Workers,
    instant_turns: Arc<Semaphore>,
    budget: Budget,
    tables: Cache<Table>,
    predictors: Cache<Predictor>,
    references: References,
    board: Board,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl std::ops::Deref for Service {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Service {
    /// Opens the database, takes up the jobs that were left unfinished, and starts running them.
    pub async fn start(
        database: &Path,
        limits: Limits,
        admin_token: &str,
        threads: usize,
    ) -> Result<Self> {
        let budget = Budget::new(&limits)?;
        let service = Self(Arc::new(Shared {
            store: Store::open(database, &limits).await?,
            workers: Workers::new(threads),
            instant_turns: Semaphore::new(instant::TURNS).into(),
            tables: Cache::new(budget.per_cache, Table::memory),
            predictors: Cache::new(budget.per_cache, |predictor| predictor.footprint().bytes),
            references: References::default(),
            board: Board::default(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            limits,
            meters: Meters::default(),
            tokens: Tokens::default(),
            budget,
        }));
        service.store.set_admin_token(admin_token).await?;
        service.recover_jobs().await?;
        service.tasks.spawn(service.clone().dispatch_jobs());
        service.tasks.spawn(service.clone().keep_house());
        Ok(service)
    }

    pub async fn check_ready(&self) -> Result<()> {
        self.store.ping().await
    }

    /// Starts no more jobs, stops those that run, and ends every wait and stream.
    pub fn begin_stopping(&self) {
        self.stopping.cancel();
        self.board.stop_all();
    }

    /// Puts the stopped jobs back in the queue, and closes the database.
    pub async fn finish_stopping(&self) -> Result<()> {
        self.tasks.close();
        self.tasks.wait().await;
        self.store.requeue(true).await?;
        self.store.close().await;
        Ok(())
    }

    /// Runs a change to its end even if the client hangs up, so that none stops between
    /// its commit and the caches or the queue hearing of it.
    async fn to_the_end<T, F>(&self, change: impl FnOnce(Self) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.tasks.spawn(change(self.clone())).await.map_err(Error::internal)?
    }
}
