//! Asking a trained model.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::budget::Loan;
use super::references::Resolved;
use super::{Payload, Service, User};
use crate::error::{Code, Error, Result, Warning};
use crate::learn::decision::Decision;
use crate::learn::metrics::Curves;
use crate::pipeline::{Cutting, Distances, Predictions, Predictor, View, Viewed};
use crate::table::Table;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Csv,
}

/// What a model says, and which model that was.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Answer")]
pub struct Answer<'a, T> {
    model: &'a str,
    version: u32,
    #[serde(flatten)]
    content: T,
    warnings: &'a [Warning],
}

/// What a model learned. The fields depend on the algorithm.
#[derive(Serialize, JsonSchema)]
pub struct Details(
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")] serde_json::Value,
);

/// A classifier's curves on its test rows.
#[derive(Serialize, JsonSchema)]
pub struct TestCurves<'a> {
    curves: &'a [Curves],
}

/// An [`Answer`] as bytes. A large one takes long to write, so that is done with the rest of the work.
pub struct Rendered {
    pub model: String,
    pub version: u32,
    pub warnings: Vec<Warning>,
    pub format: Format,
    pub body: Vec<u8>,
}

impl Rendered {
    fn new(model: &Resolved) -> Self {
        let warnings = model.warning.iter().cloned().collect();
        Self {
            model: model.id.clone(),
            version: model.version,
            warnings,
            format: Format::Json,
            body: Vec::new(),
        }
    }

    fn json(self, content: impl Serialize) -> Result<Self> {
        let answer =
            Answer { model: &self.model, version: self.version, content, warnings: &self.warnings };
        Ok(Self { body: serde_json::to_vec(&answer).map_err(Error::internal)?, ..self })
    }

    fn predictions(self, predictions: &Predictions, format: Format) -> Result<Self> {
        match format {
            Format::Json => self.json(predictions.as_json()),
            Format::Csv => Ok(Self { body: predictions.to_csv()?, format, ..self }),
        }
    }
}

struct Features(Arc<Predictor>);

impl AsRef<Table> for Features {
    fn as_ref(&self) -> &Table {
        &self.0.features
    }
}

impl Service {
    pub async fn predict(
        &self,
        user: &User,
        reference: &str,
        payload: (Payload, Option<Decision>),
        (view, format): (View, Format),
    ) -> Result<Rendered> {
        let (mut reply, predictor) = self.open_model(user, reference).await?;
        if !view.is_plain() {
            Box::pin(self.check_training_rows(user, &reply.model)).await?;
        }
        let is_bare = predictor.distances_tell_rows()
            && !Box::pin(self.sees_training_rows(user, &reply.model)).await?;
        if is_bare {
            let message = "Some cluster is so small that distances would tell its rows, so they are left out for those who cannot read the dataset.";
            reply.warnings.push(Warning::new("distances_withheld", message));
        }
        let rows = self.rows_like(user, payload, Features(predictor.clone())).await?;
        reply.warnings.extend(rows.warnings);
        let decider = predictor.decider(rows.decision.as_ref(), &mut reply.warnings)?;
        let (table, mut footprint) = (rows.table, predictor.footprint());
        footprint.work_per_row += decider.as_ref().map_or(0, |decider| decider.work_per_row());
        let operations =
            table.rows.saturating_mul(footprint.work_per_row + 16 * footprint.bytes_per_row);
        let service = self.clone();
        self.workers
            .run_sized(if view.is_plain() { operations } else { usize::MAX }, move || {
                let (viewed, _loan) = service.view(&predictor, view, table.rows)?;
                let predictions =
                    viewed.deciding_by(decider).predict(&table, &mut reply.warnings)?;
                reply.predictions(&if is_bare { predictions.bare() } else { predictions }, format)
            })
            .await
    }

    pub async fn details(&self, user: &User, reference: &str) -> Result<Rendered> {
        let (reply, predictor) = self.open_learned(user, reference).await?;
        self.workers.run(move || reply.json(Details(predictor.details()?))).await
    }

    pub async fn curves(&self, user: &User, reference: &str) -> Result<Rendered> {
        let (reply, predictor) = self.open_model(user, reference).await?;
        reply.json(TestCurves { curves: predictor.curves()? })
    }

    pub async fn clusters(
        &self,
        user: &User,
        reference: &str,
        cutting: Cutting,
    ) -> Result<Rendered> {
        let ((reply, predictor), service) =
            (self.open_learned(user, reference).await?, self.clone());
        self.workers
            .run(move || reply.json(service.view(&predictor, cutting.into(), 0)?.0.clusters()?))
            .await
    }

    pub async fn assignments(
        &self,
        user: &User,
        reference: &str,
        (view, format): (View, Format),
    ) -> Result<Rendered> {
        let ((mut reply, predictor), service) =
            (self.open_learned(user, reference).await?, self.clone());
        let (rows, mut dataset) = (predictor.clustering()?.rows(), None);
        if format == Format::Csv || view.distances == Distances::All {
            let model = self
                .store
                .model(&reply.model)
                .await?
                .ok_or_else(|| Error::gone("model", reference))?;
            match self.table(&model.dataset).await {
                Err(error) if error.code == Code::NotFound => {
                    reply.warnings.push(Warning::new(
                        "dataset_deleted",
                        "The dataset has been deleted, so its columns are left out.",
                    ));
                }
                table => dataset = Some(table?),
            }
        }
        self.workers
            .run(move || {
                let (viewed, _loan) = service.view(&predictor, view, rows)?;
                reply.predictions(&viewed.assignments(dataset.as_deref())?, format)
            })
            .await
    }

    /// Also borrows the memory for a new cut, and for answering so many `rows`.
    fn view<'a>(
        &self,
        predictor: &'a Predictor,
        view: View,
        rows: usize,
    ) -> Result<(Viewed<'a>, Loan)> {
        let _cutting = self.budget.borrow_now(if view.is_plain() {
            0.0
        } else {
            2.0 * predictor.footprint().bytes as f64
        })?;
        let viewed = predictor.view(view)?;
        let loan = self.budget.borrow_now(rows as f64 * viewed.bytes_per_row() as f64)?;
        Ok((viewed, loan))
    }

    /// For showing what a model learned, which for some is the rows themselves.
    async fn open_learned(
        &self,
        user: &User,
        reference: &str,
    ) -> Result<(Rendered, Arc<Predictor>)> {
        let (reply, predictor) = self.open_model(user, reference).await?;
        if predictor.keeps_rows() {
            self.check_training_rows(user, &reply.model).await?;
        }
        Ok((reply, predictor))
    }

    async fn open_model(&self, user: &User, reference: &str) -> Result<(Rendered, Arc<Predictor>)> {
        let model = self.resolve_ready(user, reference).await?;
        Ok((Rendered::new(&model), self.predictor(&model.id).await?))
    }
}
