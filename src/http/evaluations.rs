use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::auth::{Full, ReadModel};
use super::bodies::File;
use super::extract::{ById, ByReference, Nothing, Paging, Path, Query, Wait};
use super::meta::about;
use crate::error::Result;
use crate::ingest::Options;
use crate::learn::decision::Terms;
use crate::pipeline::Scoring;
use crate::service::{Retry, Service, Started};
use crate::store::{Page, evaluations::Evaluation};

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route(
            "/v1/models/{reference}/evaluations",
            post_with(evaluate, about("evaluate", "Score a model on labelled rows, as a job"))
                .get_with(list, about("listEvaluations", "List a model's evaluations")),
        )
        .api_route(
            "/v1/evaluations/{id}",
            get_with(show, about("getEvaluation", "An evaluation's status and metrics"))
                .delete_with(delete, about("deleteEvaluation", "Delete an evaluation")),
        )
        .with_path_items(|path| path.tag("Evaluations"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct EvaluateQuery {
    /// For a clusterer: the column to compare the clusters with. Default: the model's `target`, if it has one.
    label: Option<String>,
    /// A column that says how many times each row counts.
    weight: Option<String>,
    #[serde(flatten)]
    terms: Terms,
    #[serde(flatten)]
    wait: Wait,
    #[serde(flatten)]
    options: Options,
}

async fn evaluate(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByReference>,
    Query(query): Query<EvaluateQuery>,
    retry: Retry,
    file: File,
) -> Result<Started<Evaluation>> {
    let EvaluateQuery { label, weight, terms, wait, options } = query;
    let scoring = Scoring { label, weight, decision: terms.asked() };
    service
        .evaluate(&user, &path.reference, (file.with(options), scoring), retry, wait.duration())
        .await
}

async fn list(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Evaluation>>> {
    service.evaluations(&user, &path.reference, paging.window()?).await.map(Json)
}

async fn show(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ById>,
    Query(wait): Query<Wait>,
) -> Result<Json<Evaluation>> {
    service.evaluation(&user, &path.id, wait.duration()).await.map(Json)
}

async fn delete(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ById>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete_evaluation(&user, &path.id).await.map(|()| NoContent)
}
