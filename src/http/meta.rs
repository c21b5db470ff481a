//! The routes that need no token: health, and the API's description of itself.

use std::sync::LazyLock;

use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use aide::openapi::SecurityScheme;
use aide::swagger::Swagger;
use aide::transform::{TransformOpenApi, TransformOperation};
use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{Html, Redirect};
use axum::routing::get;
use schemars::JsonSchema;
use serde::Serialize;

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

/// Gives an operation its id and its one-line summary.
pub fn about(
    id: &'static str,
    summary: &'static str,
) -> impl FnOnce(TransformOperation) -> TransformOperation {
    move |operation| operation.id(id).summary(summary)
}

pub fn describe(api: TransformOpenApi) -> TransformOpenApi {
    let token = SecurityScheme::Http {
        scheme: "bearer".to_owned(),
        bearer_format: None,
        description: Some(
            "The admin's token is in the file `admin-auth` in the data directory.".to_owned(),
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
