//! Gives disk space back, between bursts of writing.

use std::time::Duration;

use tokio::time::timeout;

use super::Service;

const QUIET: Duration = Duration::from_secs(2);
/// A server that is never quiet is tidied this often.
const OVERDUE: Duration = Duration::from_secs(30);

impl Service {
    pub(super) async fn keep_house(self) {
        loop {
            if let Err(error) =
                async { self.store.sweep().await.and(self.store.checkpoint().await) }.await
            {
                tracing::warn!(%error, "cannot tidy the database");
            }
            let next_lull = async {
                self.store.written.notified().await;
                let lull =
                    async { while timeout(QUIET, self.store.written.notified()).await.is_ok() {} };
                let _ = timeout(OVERDUE, lull).await;
            };
            if self.stopping.run_until_cancelled(next_lull).await.is_none() {
                return;
            }
        }
    }
}
