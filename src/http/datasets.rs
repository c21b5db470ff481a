use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bodies::File;
use super::extract::{ByReference, Nothing, Paging, Path, Query};
use super::meta::about;
use super::replies::{Created, Written};
use crate::error::Result;
use crate::ingest::Options;
use crate::pipeline::{Question, Separability};
use crate::service::{Format, RowsJson, Service, User};
use crate::store::{Page, datasets::Dataset};

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route(
            "/v1/datasets",
            post_with(upload, about("uploadDataset", "Upload a table"))
                .get_with(list, about("listDatasets", "List datasets")),
        )
        .api_route(
            "/v1/datasets/{reference}",
            get_with(show, about("getDataset", "A dataset's columns, types and statistics"))
                .delete_with(
                    delete,
                    about("deleteDataset", "Delete a dataset; models trained on it keep working"),
                ),
        )
        .api_route(
            "/v1/datasets/{reference}/rows",
            get_with(rows, about("getRows", "A dataset's rows")),
        )
        .api_route(
            "/v1/datasets/{reference}/separability",
            get_with(
                separability,
                about(
                    "getSeparability",
                    "Whether a plane, a curved surface or nothing parts the classes",
                ),
            ),
        )
        .with_path_items(|path| path.tag("Datasets"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct UploadQuery {
    /// Reusing a name makes a new version.
    name: Option<String>,
    #[serde(flatten)]
    options: Options,
}

async fn upload(
    State(service): State<Service>,
    user: User,
    Query(query): Query<UploadQuery>,
    file: File,
) -> Result<Created<Dataset>> {
    service.upload(user, query.name, file.with(query.options)).await.map(Created)
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct ListQuery {
    /// Only the versions of this name.
    name: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list(
    State(service): State<Service>,
    user: User,
    Query(query): Query<ListQuery>,
) -> Result<Json<Page<Dataset>>> {
    service.datasets(user, query.name.as_deref(), query.paging.window()?).await.map(Json)
}

async fn show(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Json<Dataset>> {
    service.dataset(user, &path.reference).await.map(Json)
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct RowsQuery {
    /// The number of rows to pass over.
    offset: Option<usize>,
    /// The most rows to give. Default: 100 as JSON, and all as CSV.
    limit: Option<usize>,
}

async fn rows(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    Query(query): Query<RowsQuery>,
    format: Format,
) -> Result<Written<RowsJson<'static>, true>> {
    let limit = query.limit.unwrap_or(if format == Format::Csv { usize::MAX } else { 100 });
    let body = service
        .dataset_rows(user, &path.reference, query.offset.unwrap_or(0), limit, format)
        .await?;
    Ok(Written::new(format, body))
}

async fn separability(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    Query(question): Query<Question>,
) -> Result<Json<Separability>> {
    service.separability(user, &path.reference, question).await.map(Json)
}

async fn delete(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete_dataset(user, &path.reference).await.map(|()| NoContent)
}
