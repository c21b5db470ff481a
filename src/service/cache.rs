//! Decoded tables and models by id, bounded by their bytes.

use std::sync::Arc;

use moka::policy::EvictionPolicy;
use serde::de::DeserializeOwned;

use super::Service;
use crate::codec;
use crate::error::{Code, Error, Result};
use crate::pipeline::Predictor;
use crate::table::Table;

pub struct Cache<T>(moka::future::Cache<String, Arc<T>, foldhash::fast::RandomState>);

impl<T: Send + Sync + 'static> Cache<T> {
    pub fn new(capacity: usize, bytes: fn(&T) -> usize) -> Self {
        let cache = moka::future::Cache::builder()
            .max_capacity(capacity as u64 / 1024)
            .weigher(move |_, value: &Arc<T>| {
                (bytes(value) / 1024 + 4).try_into().unwrap_or(u32::MAX)
            })
            .eviction_policy(EvictionPolicy::lru());
        Self(cache.build_with_hasher(Default::default()))
    }

    pub async fn insert(&self, id: &str, value: T) {
        self.0.insert(id.to_owned(), Arc::new(value)).await;
        self.0.run_pending_tasks().await;
    }

    pub async fn remove(&self, id: &str) {
        self.0.invalidate(id).await;
        self.0.run_pending_tasks().await;
    }
}

impl Service {
    pub(super) async fn table(&self, id: &str) -> Result<Arc<Table>> {
        self.load(&self.tables, id).await
    }

    pub(super) async fn predictor(&self, id: &str) -> Result<Arc<Predictor>> {
        self.load(&self.predictors, id).await
    }

    /// Callers that miss at the same time share one load.
    async fn load<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        cache: &Cache<T>,
        id: &str,
    ) -> Result<Arc<T>> {
        if let Some(cached) = cache.0.get(id).await {
            return Ok(cached);
        }
        let load = async {
            let gone = || Error::new(Code::NotFound, format!("`{id}` has been deleted."));
            let bytes = self.store.bytes_of(id).await?.ok_or_else(gone)?;
            self.workers.run(move || codec::decode(&bytes).map(Arc::new)).await
        };
        Box::pin(cache.0.try_get_with_by_ref(id, load)).await.map_err(Arc::unwrap_or_clone)
    }
}
