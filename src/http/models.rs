use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;

use super::auth::{Full, Read, ReadModel};
use super::bodies::JsonBody;
use super::extract::{ByReference, Nothing, Path, Query, Wait};
use super::lists::ModelQuery;
use super::meta::about;
use crate::algorithms::REGISTRY;
use crate::error::Result;
use crate::learn::Algorithm;
use crate::service::{Retry, Service, Started, TrainRequest};
use crate::store::items::{Kind, Remarks};
use crate::store::{Page, models::Model};

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route(
            "/v1/algorithms",
            get_with(
                algorithms,
                about("listAlgorithms", "List the algorithms and their parameters"),
            ),
        )
        .api_route(
            "/v1/models",
            post_with(train, about("trainModel", "Train a model, as a job"))
                .get_with(list, about("listModels", "List models")),
        )
        .api_route(
            "/v1/models/{reference}",
            get_with(show, about("getModel", "A model's status, parameters and metrics"))
                .patch_with(remark, about("describeModel", "Change a model's description or tags"))
                .delete_with(
                    delete,
                    about("deleteModel", "Delete a model and its evaluations, and cancel its jobs"),
                ),
        )
        .with_path_items(|path| path.tag("Models"))
}

async fn algorithms(_: ReadModel, _: Query<Nothing>) -> Result<Json<Page<Algorithm>>> {
    Ok(Json(Page { items: REGISTRY.0.clone(), next: None }))
}

async fn train(
    State(service): State<Service>,
    Full(user): Full,
    Query(wait): Query<Wait>,
    retry: Retry,
    JsonBody(request): JsonBody<TrainRequest>,
) -> Result<Started<Model>> {
    service.train(&user, request, retry, wait.duration()).await
}

async fn list(
    State(service): State<Service>,
    Read(user): Read,
    Query(query): Query<ModelQuery>,
) -> Result<Json<Page<Model>>> {
    service
        .models(&user, query.listing()?, query.dataset.as_deref(), query.items.paging.window()?)
        .await
        .map(Json)
}

async fn remark(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
    JsonBody(remarks): JsonBody<Remarks>,
) -> Result<Json<Model>> {
    let id = service.remark(&user, Kind::Model, &path.reference, remarks).await?;
    service.model(&user, &id, std::time::Duration::ZERO).await.map(Json)
}

async fn show(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ByReference>,
    Query(wait): Query<Wait>,
) -> Result<Json<Model>> {
    service.model(&user, &path.reference, wait.duration()).await.map(Json)
}

async fn delete(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete(&user, Kind::Model, &path.reference).await.map(|()| NoContent)
}
