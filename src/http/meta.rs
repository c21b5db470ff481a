//! The service itself: its health, its metrics, and the API's description. Only the metrics need a token.

use std::sync::LazyLock;

use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use aide::generate::GenContext;
use aide::openapi::{Operation, SecurityScheme};
use aide::swagger::Swagger;
use aide::transform::{TransformOpenApi, TransformOperation};
use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use schemars::{JsonSchema, json_schema};
use serde::Serialize;

use super::auth::ReadAdmin;
use super::extract::{Nothing, Query};
use super::replies::{Responses, only_reply};
use crate::error::Result;
use crate::service::Service;

pub fn routes() -> ApiRouter<Service> {
    // Relative addresses, so that the pages work behind a proxy's path prefix too.
    let page = async || Html(Swagger::new("openapi.yaml").with_title("trainyard").html());
    ApiRouter::new()
        .api_route(
            "/healthz",
            get_with(async || Json(HEALTHY), about("checkHealth", "Whether the process answers")),
        )
        .api_route(
            "/readyz",
            get_with(ready, about("checkReadiness", "Whether the database answers too")),
        )
        .api_route(
            "/metrics",
            get_with(
                metrics,
                about("getMetrics", "Requests, queue, jobs and storage, for Prometheus"),
            ),
        )
        .with_path_items(|path| path.tag("Service"))
        .route(
            "/openapi.yaml",
            get(async || ([(header::CONTENT_TYPE, "application/yaml")], openapi_yaml())),
        )
        .route("/docs", get(page))
        .route("/", get(async || Redirect::temporary("docs")))
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

async fn ready(State(service): State<Service>) -> Result<Json<Health>> {
    service.check_ready().await.map(|()| Json(HEALTHY))
}

async fn metrics(
    State(service): State<Service>,
    ReadAdmin(admin): ReadAdmin,
    _: Query<Nothing>,
) -> Result<OpenMetrics> {
    service.metrics(&admin).await.map(OpenMetrics)
}

struct OpenMetrics(String);

impl IntoResponse for OpenMetrics {
    fn into_response(self) -> Response {
        (
            [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
            self.0,
        )
            .into_response()
    }
}

impl OperationOutput for OpenMetrics {
    type Inner = String;

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> Responses {
        only_reply(
            "Metrics in the OpenMetrics format.",
            "application/openmetrics-text",
            json_schema!({"type": "string"}),
        )
    }
}

/// Gives an operation its id and its one-line summary.
pub fn about<'a>(
    id: &'a str,
    summary: &'a str,
) -> impl FnOnce(TransformOperation) -> TransformOperation + 'a {
    move |operation| operation.id(id).summary(summary)
}

pub fn describe(api: TransformOpenApi) -> TransformOpenApi {
    let token = SecurityScheme::Http {
        scheme: "bearer".to_owned(),
        bearer_format: None,
        description: Some(
            "The admin's token is in the file `admin-auth` in the data directory. Each operation lists the least scope that it needs (`predict`, `read` or `full`), and whether the token must be the `admin`'s, or be for `all_models`.".to_owned(),
        ),
        extensions: Default::default(),
    };
    api.title("trainyard")
        .version(HEALTHY.version)
        .description(env!("CARGO_PKG_DESCRIPTION"))
        .security_scheme("token", token)
}

pub fn openapi_yaml() -> &'static str {
    static YAML: LazyLock<String> = LazyLock::new(|| {
        serde_norway::to_string(&super::api().1).expect("the document has only string keys")
    });
    &YAML
}
