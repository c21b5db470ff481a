use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bodies::JsonBody;
use super::extract::{ByReference, Nothing, Paging, Path, Query, Wait};
use super::meta::about;
use crate::algorithms::REGISTRY;
use crate::error::Result;
use crate::learn::Algorithm;
use crate::pipeline::Train;
use crate::service::{Service, Started, User};
use crate::store::models::{Model, ModelFilter};
use crate::store::{Page, jobs::Status};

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
                .delete_with(
                    delete,
                    about("deleteModel", "Delete a model and its evaluations, and cancel its jobs"),
                ),
        )
        .with_path_items(|path| path.tag("Models"))
}

async fn algorithms(_: User, _: Query<Nothing>) -> Result<Json<Page<Algorithm>>> {
    Ok(Json(Page { items: REGISTRY.0.clone(), next: None }))
}

async fn train(
    State(service): State<Service>,
    user: User,
    Query(wait): Query<Wait>,
    JsonBody(request): JsonBody<Train>,
) -> Result<Started<Model>> {
    service.train(user, request, wait.duration()).await
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct ListQuery {
    /// Only the versions of this name.
    name: Option<String>,
    status: Option<Status>,
    algorithm: Option<String>,
    /// Only those trained on this dataset.
    dataset: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list(
    State(service): State<Service>,
    user: User,
    Query(query): Query<ListQuery>,
) -> Result<Json<Page<Model>>> {
    let [name, algorithm, dataset] =
        [&query.name, &query.algorithm, &query.dataset].map(Option::as_deref);
    let filter = ModelFilter { name, algorithm, status: query.status };
    service.models(user, filter, dataset, query.paging.window()?).await.map(Json)
}

async fn show(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    Query(wait): Query<Wait>,
) -> Result<Json<Model>> {
    service.model(user, &path.reference, wait.duration()).await.map(Json)
}

async fn delete(
    State(service): State<Service>,
    user: User,
    Path(path): Path<ByReference>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete_model(user, &path.reference).await.map(|()| NoContent)
}
