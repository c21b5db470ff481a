//! Work that is done while its request waits, and stores nothing: clustering a few rows, and judging separability.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Payload, Service, User};
use crate::algorithms::Nested;
use crate::checked;
use crate::error::{Code, Error, Result, Warning};
use crate::ingest::{self, Bounds};
use crate::learn::metrics::Scores;
use crate::learn::{ClusterReport, Monitor, Task};
use crate::pipeline::{
    Plan, PredictionsJson, Preprocess, Question, Separability, TargetNames, Train, Trained, View,
};
use crate::store::items::Kind;

/// So many such requests work at once, on threads that no other request waits for.
pub const TURNS: usize = 4;
pub const USE_A_JOB: &str = "For more, upload the rows to `POST /v1/datasets`, and cluster them in a job with `POST /v1/models`.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"algorithm": "kmeans", "params": {"k": 2}, "rows": [{"x": 1}, {"x": 2}, {"x": 9}]}))]
pub struct ClusterRequest {
    /// Any clusterer. Default: `kmeans`.
    algorithm: Option<String>,
    #[serde(default)]
    params: Map<String, Value>,
    /// Each maps column names to values, or is a list of values, whose columns are `x1`, `x2` and so on.
    #[schemars(length(min = 1))]
    rows: Vec<Value>,
    /// A column of labels to compare the clusters with.
    target: Option<String>,
    /// Default: every column but the target, identifiers and free text.
    features: Option<Vec<String>>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    preprocess: Preprocess,
    #[serde(default)]
    seed: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Clustered<'a> {
    /// With those that were chosen.
    params: Map<String, Value>,
    features: Vec<String>,
    #[serde(flatten)]
    report: ClusterReport,
    #[serde(flatten)]
    assignments: PredictionsJson<'a>,
    metrics: Option<Scores>,
    #[schemars(with = "Map<String, Value>")]
    details: Value,
    warnings: Vec<Warning>,
}

/// Stops the work when its request ends, however that comes about.
struct Stopper(Arc<Monitor>);

impl Drop for Stopper {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Service {
    /// Gives a [`Clustered`] as JSON.
    pub async fn cluster(&self, payload: Payload, view: View) -> Result<Vec<u8>> {
        self.at_once(USE_A_JOB, move |service, monitor| {
            service.cluster_now(&payload, view, monitor)
        })
        .await
    }

    pub async fn separability(
        &self,
        user: &User,
        reference: &str,
        question: Question,
    ) -> Result<Separability> {
        let table = self.table(&self.resolve(user, Kind::Dataset, reference).await?.id).await?;
        let answer = self.at_once(
            "Name fewer `features`, or upload fewer rows or classes.",
            move |service, monitor| {
                let borrow = |bytes| {
                    service
                        .budget
                        .check_job(bytes, None)
                        .and_then(|()| service.budget.borrow_now(bytes))
                };
                question.answer(&table, &service.limits, borrow, &monitor.context(0))
            },
        );
        // There is no body to point into.
        answer.await.map_err(|error| Error::new(error.code, error.detail))
    }

    /// Does `work` in its turn, within the time limit. `way_out` is for when it takes too long.
    async fn at_once<T: Send + 'static>(
        &self,
        way_out: &str,
        work: impl FnOnce(&Self, &Monitor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (stopper, seconds) = (Stopper(Arc::default()), self.limits.max_instant_seconds);
        let patience = Duration::from_secs(seconds.into());
        let busy = |_| {
            Error::new(
                Code::TooManyRequests,
                "Other such requests are being answered. Try again shortly.",
            )
        };
        let turn = tokio::time::timeout(patience, self.instant_turns.clone().acquire_owned())
            .await
            .map_err(busy)?;
        let (service, monitor) = (self.clone(), stopper.0.clone());
        let work = self.workers.run_job(move || {
            let _turn = turn;
            work(&service, &monitor)
        });
        tokio::time::timeout(patience, work).await.map_err(|_| {
            let detail = format!(
                "This takes over {seconds} s, the limit (--max-instant-seconds). {way_out}"
            );
            Error::new(Code::LimitExceeded, detail)
        })?
    }

    fn cluster_now(&self, payload: &Payload, view: View, monitor: &Monitor) -> Result<Vec<u8>> {
        let ClusterRequest { algorithm, params, rows, target, features, exclude, preprocess, seed } =
            checked::from_json(ingest::parse_json(&payload.bytes)?, "")?;
        if rows.len() > self.limits.max_cluster_rows {
            let detail = format!(
                "There are {} rows, and the limit is {} (--max-cluster-rows). {USE_A_JOB}",
                rows.len(),
                self.limits.max_cluster_rows
            );
            return Err(Error::new(Code::LimitExceeded, detail).at_pointer("/rows"));
        }
        let algorithm = algorithm.unwrap_or_else(|| Nested::USUAL_CLUSTERER.to_owned());
        Nested::new(&algorithm, &json!(params)).configure("", Task::Clustering)?;
        let width = |row: &Value| row.as_array().map(Vec::len);
        if let Some(at) =
            rows.iter().position(|row| width(row) != width(&rows[0]) || width(row) == Some(0))
        {
            let detail = "Rows must all be objects, or all lists of the same length, with at least one value. Send null for one that is not known.";
            return Err(Error::invalid(&format!("/rows/{at}"), detail));
        }
        let file = json!({"rows": rows.into_iter().map(with_names).collect::<Value>()}).to_string();
        let (table, mut warnings) = ingest::read(
            file.as_bytes(),
            &payload.options,
            &Bounds { limits: &self.limits, make_room: &|_| Ok(()) },
        )?;

        let target = target.map(TargetNames::One);
        let request = Train {
            algorithm,
            target,
            features,
            exclude,
            params,
            preprocess,
            seed,
            ..Train::default()
        };
        let plan = Plan::new(&request, (&table, None), &self.limits)?;
        self.budget.check_job(plan.memory(), plan.smaller())?;
        let _loan = self.budget.borrow_now(plan.memory())?;
        let Trained { description, predictor } = plan.run(monitor)?;
        warnings.extend(description.warnings);
        let viewed = predictor.view(view)?;
        let _loan = self.budget.borrow_now(table.rows as f64 * viewed.bytes_per_row() as f64)?;
        let assignments = viewed.assignments(Some(&table))?;
        let reply = Clustered {
            params: description.params,
            features: description.features,
            report: viewed.clusters()?,
            assignments: assignments.as_json(),
            metrics: description.metrics.map(|metrics| metrics.train),
            details: predictor.details()?,
            warnings,
        };
        serde_json::to_vec(&reply).map_err(Error::internal)
    }
}

fn with_names(row: Value) -> Value {
    let Value::Array(cells) = row else { return row };
    (1..).zip(cells).map(|(at, cell)| (format!("x{at}"), cell)).collect()
}
