use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::auth::{Admin, Full, Read, ReadAdmin};
use super::bodies::JsonBody;
use super::extract::{ById, Nothing, Paging, Path, Query};
use super::meta::about;
use super::replies::Created;
use crate::error::Result;
use crate::service::{Identity, NewUser, Retry, Service, UserChange, WithSecret};
use crate::store::Page;
use crate::store::audit::{AuditFilter, Entry};
use crate::store::tokens::{Token, TokenTerms};
use crate::store::users::Account;

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route(
            "/v1/me",
            get_with(
                me,
                about("getIdentity", "Who you are, what you store, and what your token allows"),
            ),
        )
        .api_route(
            "/v1/users",
            post_with(add_user, about("addUser", "Add a user, with a first token"))
                .get_with(users, about("listUsers", "List users")),
        )
        .api_route(
            "/v1/users/{user}",
            get_with(user, about("getUser", "A user's state and storage"))
                .patch_with(
                    change_user,
                    about("changeUser", "Disable or enable a user, or set their quota"),
                )
                .delete_with(
                    delete_user,
                    about("deleteUser", "Delete a user, with all their datasets and models"),
                ),
        )
        .api_route(
            "/v1/tokens",
            post_with(add_token, about("addToken", "Make a token"))
                .get_with(tokens, about("listTokens", "List your tokens, without their secrets")),
        )
        .api_route(
            "/v1/tokens/{id}",
            get_with(token, about("getToken", "What a token allows"))
                .delete_with(revoke, about("revokeToken", "Revoke a token")),
        )
        .api_route(
            "/v1/audit",
            get_with(audit, about("listAudit", "Who created, shared and deleted what")),
        )
        .with_path_items(|path| path.tag("Accounts"))
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
struct ByUser {
    /// A name or an id.
    user: String,
}

async fn me(
    State(service): State<Service>,
    Read(user): Read,
    _: Query<Nothing>,
) -> Result<Json<Identity>> {
    service.identity(&user).await.map(Json)
}

async fn add_user(
    State(service): State<Service>,
    Admin(admin): Admin,
    _: Query<Nothing>,
    retry: Retry,
    JsonBody(request): JsonBody<NewUser>,
) -> Result<Created<WithSecret<Account>>> {
    service.add_user(&admin, request, retry).await.map(Created)
}

async fn users(
    State(service): State<Service>,
    ReadAdmin(admin): ReadAdmin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Account>>> {
    service.users(&admin, paging.window()?).await.map(Json)
}

async fn user(
    State(service): State<Service>,
    ReadAdmin(admin): ReadAdmin,
    Path(path): Path<ByUser>,
    _: Query<Nothing>,
) -> Result<Json<Account>> {
    service.user(&admin, &path.user).await.map(Json)
}

async fn change_user(
    State(service): State<Service>,
    Admin(admin): Admin,
    Path(path): Path<ByUser>,
    _: Query<Nothing>,
    JsonBody(change): JsonBody<UserChange>,
) -> Result<Json<Account>> {
    service.change_user(&admin, &path.user, change).await.map(Json)
}

async fn delete_user(
    State(service): State<Service>,
    Admin(admin): Admin,
    Path(path): Path<ByUser>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.delete_user(&admin, &path.user).await.map(|()| NoContent)
}

async fn add_token(
    State(service): State<Service>,
    Full(user): Full,
    _: Query<Nothing>,
    retry: Retry,
    JsonBody(terms): JsonBody<TokenTerms>,
) -> Result<Created<WithSecret<Token>>> {
    service.add_token(&user, terms, retry).await.map(Created)
}

async fn tokens(
    State(service): State<Service>,
    Full(user): Full,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    service.tokens(&user, paging.window()?).await.map(Json)
}

async fn token(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ById>,
    _: Query<Nothing>,
) -> Result<Json<Token>> {
    service.token(&user, &path.id).await.map(Json)
}

async fn revoke(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ById>,
    _: Query<Nothing>,
) -> Result<NoContent> {
    service.revoke(&user, &path.id).await.map(|()| NoContent)
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct AuditQuery {
    #[serde(flatten)]
    filter: AuditFilter,
    #[serde(flatten)]
    paging: Paging,
}

async fn audit(
    State(service): State<Service>,
    Read(user): Read,
    Query(query): Query<AuditQuery>,
) -> Result<Json<Page<Entry>>> {
    service.audit(&user, query.filter, query.paging.window()?).await.map(Json)
}
