use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, post_with, put_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::auth::{Full, Read};
use super::bodies::JsonBody;
use super::extract::{ByReference, Nothing, Path, Query};
use super::meta::about;
use crate::error::Result;
use crate::service::Service;
use crate::store::items::Kind;
use crate::store::{Page, models::Model, shares::Share};

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .merge(shares_of(Kind::Dataset, "Dataset"))
        .merge(shares_of(Kind::Model, "Model"))
        .api_route(
            "/v1/models/{reference}/aliases/{alias}",
            put_with(set_alias, about("setAlias", "Point an alias to this version, in one step"))
                .delete_with(delete_alias, about("deleteAlias", "Delete an alias of this name")),
        )
        .with_path_items(|path| path.tag("Sharing"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"user": "everyone"}))]
struct NewShare {
    /// A user's name, or `everyone`.
    user: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct ByShare {
    /// An id, or a name with its version if it has several.
    reference: String,
    /// A user's name, or `everyone`.
    user: String,
}

fn shares_of(kind: Kind, title: &str) -> ApiRouter<Service> {
    let share = move |State(service): State<Service>,
                      Full(user): Full,
                      Path(path): Path<ByReference>,
                      _: Query<Nothing>,
                      JsonBody(share): JsonBody<NewShare>| async move {
        Result::<Json<Share>>::Ok(Json(
            service.share(&user, kind, &path.reference, &share.user).await?,
        ))
    };
    let list = move |State(service): State<Service>,
                     Read(user): Read,
                     Path(path): Path<ByReference>,
                     _: Query<Nothing>| async move {
        Result::<Json<Page<Share>>>::Ok(Json(service.shares(&user, kind, &path.reference).await?))
    };
    let unshare = move |State(service): State<Service>,
                        Full(user): Full,
                        Path(path): Path<ByShare>,
                        _: Query<Nothing>| async move {
        service.unshare(&user, kind, &path.reference, &path.user).await.map(|()| NoContent)
    };
    let address = format!("/v1/{}s/{{reference}}/shares", kind.noun());
    ApiRouter::new()
        .api_route(
            &address,
            post_with(
                share,
                about(&format!("share{title}"), "Let another user, or everyone, read this version"),
            )
            .get_with(
                list,
                about(&format!("list{title}Shares"), "List whom this version is shared with"),
            ),
        )
        .api_route(
            &format!("{address}/{{user}}"),
            delete_with(unshare, about(&format!("unshare{title}"), "Take a share back")),
        )
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct ByAlias {
    /// An id, a name, or `name@version`.
    reference: String,
    /// A word such as `production`, for use as `name@alias`.
    alias: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct AliasQuery {
    /// Moves it only if it now points to this version. 0 means that it must not exist.
    #[schemars(range(max = u32::MAX))]
    from: Option<u32>,
}

async fn set_alias(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByAlias>,
    Query(query): Query<AliasQuery>,
) -> Result<Json<Model>> {
    service.set_alias(&user, &path.reference, path.alias, query.from).await.map(Json)
}

async fn delete_alias(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ByAlias>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete_alias(&user, &path.reference, path.alias).await.map(|()| NoContent)
}
