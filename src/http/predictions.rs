use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::extract::State;

use super::bodies::File;
use super::extract::{ByReference, Nothing, Path, Query};
use super::meta::about;
use super::replies::Written;
use crate::error::Result;
use crate::ingest::Options;
use crate::learn::ClusterReport;
use crate::pipeline::PredictionsJson;
use crate::service::{Answer, Details, Format, Service, User};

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
            "/v1/models/{reference}/clusters",
            get_with(clusters, about("getClusters", "A clusterer's clusters")),
        )
        .api_route(
            "/v1/models/{reference}/assignments",
            get_with(assignments, about("getAssignments", "The cluster of each training row")),
        )
        .with_path_items(|path| path.tag("Predictions"))
}

async fn predict(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    Query(options): Query<Options>,
    format: Format,
    file: File,
) -> Result<Predictions> {
    service.predict(user, &path.reference, file.with(options), format).await.map(Written::from)
}

async fn details(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Written<Answer<'static, Details>>> {
    service.details(user, &path.reference).await.map(Written::from)
}

async fn clusters(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Written<Answer<'static, ClusterReport>>> {
    service.clusters(user, &path.reference).await.map(Written::from)
}

async fn assignments(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
    format: Format,
) -> Result<Predictions> {
    service.assignments(user, &path.reference, format).await.map(Written::from)
}
