use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::auth::{Full, Read};
use super::bodies::{File, JsonBody};
use super::extract::{ByReference, Nothing, Path, Query};
use super::lists::ItemQuery;
use super::meta::about;
use super::replies::{Created, Written};
use crate::checked::{self, with_commas};
use crate::error::{Error, Result};
use crate::ingest::Options;
use crate::pipeline::{Question, Separability};
use crate::service::{Format, Retry, RowsJson, Service};
use crate::store::items::{Kind, Remarks};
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
                .patch_with(
                    remark,
                    about("describeDataset", "Change a dataset's description or tags"),
                )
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
    #[schemars(length(max = 2000))]
    description: Option<String>,
    /// With commas between.
    tags: Option<String>,
    #[serde(flatten)]
    options: Options,
}

async fn upload(
    State(service): State<Service>,
    Full(user): Full,
    Query(query): Query<UploadQuery>,
    retry: Retry,
    file: File,
) -> Result<Created<Dataset>> {
    let remarks =
        json!({"description": query.description, "tags": with_commas(query.tags.as_deref())});
    let remarks =
        checked::from_json(remarks, "").map_err(|error| Error::new(error.code, error.detail))?;
    service.upload(&user, (query.name, remarks), file.with(query.options), retry).await.map(Created)
}

async fn list(
    State(service): State<Service>,
    Read(user): Read,
    Query(query): Query<ItemQuery>,
) -> Result<Json<Page<Dataset>>> {
    service.datasets(&user, query.listing()?, query.paging.window()?).await.map(Json)
}

async fn remark(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
    JsonBody(remarks): JsonBody<Remarks>,
) -> Result<Json<Dataset>> {
    let id = service.remark(&user, Kind::Dataset, &path.reference, remarks).await?;
    service.dataset(&user, &id).await.map(Json)
}

async fn show(
    State(service): State<Service>,
    Read(user): Read,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<Json<Dataset>> {
    service.dataset(&user, &path.reference).await.map(Json)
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
    Read(user): Read,
    Path(path): Path<ByReference>,
    Query(query): Query<RowsQuery>,
    format: Format,
) -> Result<Written<RowsJson<'static>, true>> {
    let limit = query.limit.unwrap_or(if format == Format::Csv { usize::MAX } else { 100 });
    let body = service
        .dataset_rows(&user, &path.reference, query.offset.unwrap_or(0), limit, format)
        .await?;
    Ok(Written::new(format, body))
}

async fn separability(
    State(service): State<Service>,
    Read(user): Read,
    Path(path): Path<ByReference>,
    Query(question): Query<Question>,
) -> Result<Json<Separability>> {
    service.separability(&user, &path.reference, question).await.map(Json)
}

async fn delete(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete(&user, Kind::Dataset, &path.reference).await.map(|()| NoContent)
}
