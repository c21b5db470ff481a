use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use super::auth::{Predict, Read, ReadModel};
use super::bodies::{FewRows, File};
use super::extract::{ByReference, Nothing, Path, Query};
use super::meta::about;
use super::replies::Written;
use crate::error::Result;
use crate::ingest::Options;
use crate::learn::ClusterReport;
use crate::learn::decision::Terms;
use crate::pipeline::{Cutting, PredictionsJson, View};
use crate::service::{Answer, Clustered, Details, Format, Service, TestCurves};

type Predictions = Written<Answer<'static, PredictionsJson<'static>>, true>;

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route(
            "/v1/models/{reference}/predict",
            post_with(predict, about("predict", "Answer for new rows")),
        )
        .api_route(
            "/v1/models/{reference}/details",
            get_with(details, about("getDetails", "What a model learned")),
        )
        .api_route(
            "/v1/models/{reference}/curves",
            get_with(
                curves,
                about(
                    "getCurves",
                    "A classifier's ROC, precision-recall and calibration curves on its test rows",
                ),
            ),
        )
        .api_route(
            "/v1/models/{reference}/clusters",
            get_with(clusters, about("getClusters", "A clusterer's clusters")),
        )
        .api_route(
            "/v1/models/{reference}/assignments",
            get_with(assignments, about("getAssignments", "The cluster of each training row")),
        )
        .api_route(
            "/v1/cluster",
            post_with(cluster, about("cluster", "Cluster a few rows at once, and store nothing")),
        )
        .with_path_items(|path| path.tag("Predictions"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct PredictQuery {
    #[serde(flatten)]
    options: Options,
    #[serde(flatten)]
    view: View,
    #[serde(flatten)]
    terms: Terms,
}

async fn predict(
    State(service): State<Service>,
    Predict(user): Predict,
    Path(path): Path<ByReference>,
    Query(PredictQuery { options, view, terms }): Query<PredictQuery>,
    format: Format,
    file: File,
) -> Result<Predictions> {
    service
        .predict(&user, &path.reference, (file.with(options), terms.asked()), (view, format))
        .await
        .map(Written::from)
}

async fn details(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Written<Answer<'static, Details>>> {
    service.details(&user, &path.reference).await.map(Written::from)
}

async fn curves(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Written<Answer<'static, TestCurves<'static>>>> {
    service.curves(&user, &path.reference).await.map(Written::from)
}

async fn clusters(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    Query(cutting): Query<Cutting>,
) -> Result<Written<Answer<'static, ClusterReport>>> {
    service.clusters(&user, &path.reference, cutting).await.map(Written::from)
}

async fn assignments(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    Query(view): Query<View>,
    format: Format,
) -> Result<Predictions> {
    service.assignments(&user, &path.reference, (view, format)).await.map(Written::from)
}

async fn cluster(
    State(service): State<Service>,
    _: Read,
    Query(view): Query<View>,
    FewRows(payload): FewRows,
) -> Result<Written<Clustered<'static>>> {
    Ok(Written::new(Format::Json, service.cluster(payload, view).await?))
}
