//! Counts for Prometheus. No label holds a user's text.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Service, User};
use crate::error::{Error, Result};

type Label = (&'static str, &'static str);

pub struct Meters {
    requests: Family<RequestLabels, Counter>,
    request_seconds: Family<[Label; 2], Histogram>,
    job_seconds: Family<[Label; 1], Histogram>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, prometheus_client::encoding::EncodeLabelSet)]
struct RequestLabels {
    method: &'static str,
    route: &'static str,
    status: u16,
}

impl Default for Meters {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_25, 4.0, 10))
            }),
            job_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.01, 4.0, 12))
            }),
        }
    }
}

impl Meters {
    pub fn count_request(
        &self,
        (method, route): (&'static str, &'static str),
        status: u16,
        time: Duration,
    ) {
        self.requests.get_or_create(&RequestLabels { method, route, status }).inc();
        self.request_seconds
            .get_or_create(&[("method", method), ("route", route)])
            .observe(time.as_secs_f64());
    }

    pub(super) fn count_job(&self, outcome: &'static str, time: Duration) {
        self.job_seconds.get_or_create(&[("outcome", outcome)]).observe(time.as_secs_f64());
    }
}

impl Service {
    /// In the OpenMetrics text format.
    pub async fn metrics(&self, user: &User) -> Result<String> {
        user.needs_admin()?;
        let (totals, sizes, meters) =
            (self.store.totals().await?, self.store.sizes()?, &self.meters);
        let mut registry = Registry::with_prefix("trainyard");
        registry.register("requests", "Requests that were answered", meters.requests.clone());
        registry.register(
            "request_seconds",
            "The time until a reply began, with any `wait`",
            meters.request_seconds.clone(),
        );
        registry.register("job_seconds", "The time that jobs ran", meters.job_seconds.clone());
        let gauges = [
            ("jobs_queued", "Jobs that wait", totals.queued),
            ("jobs_running", "Jobs that run", self.board.running() as i64),
            (
                "queue_wait_seconds",
                "How long the oldest queued job has waited",
                totals.longest_wait,
            ),
            ("users", "Users", totals.users),
            ("datasets", "Datasets", totals.datasets),
            ("models", "Models", totals.models),
            ("storage_used_bytes", "What counts toward all quotas", totals.stored_bytes),
            ("storage_database_bytes", "The size of the database file", sizes.database as i64),
            ("storage_log_bytes", "The size of its write-ahead log", sizes.log as i64),
            ("storage_free_bytes", "The space left on its disk", sizes.free as i64),
            (
                "memory_free_bytes",
                "What work may still borrow of --max-memory",
                self.budget.free_bytes(),
            ),
        ];
        gauges
            .into_iter()
            .for_each(|(name, help, value)| registry.register(name, help, ConstGauge::new(value)));
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}
