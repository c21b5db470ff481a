//! Erases what was deleted and gives disk space back: at once after a deletion, and else between bursts of writing.

use std::time::Duration;

use tokio::time::timeout;

use super::Service;

const QUIET: Duration = Duration::from_secs(2);
/// A server that is never quiet is tidied this often.
const OVERDUE: Duration = Duration::from_secs(30);

impl Service {
    pub(super) async fn keep_house(self) {
        loop {
            self.tidy().await;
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

    /// What it cannot finish is tried again at the next lull.
    pub(super) async fn tidy(&self) {
        let swept = async { self.store.forget_old_keys().await.and(self.store.sweep().await) };
        let outcome = swept.await.and(self.store.checkpoint().await);
        if !outcome
            .inspect_err(|error| tracing::warn!(%error, "cannot tidy the database"))
            .unwrap_or(false)
        {
            self.store.written.notify_one();
        }
    }
}
