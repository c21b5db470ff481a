//! Routes, extractors, problems and OpenAPI. No SQL and no numerics.

mod accounts;
mod auth;
mod bodies;
mod datasets;
mod evaluations;
mod extract;
mod jobs;
mod lists;
mod meta;
mod models;
mod observe;
mod predictions;
mod problem;
mod replies;
mod server;
mod sharing;

use std::sync::Arc;
use std::time::Duration;

use aide::axum::ApiRouter;
use aide::openapi::OpenApi;
use axum::Router;
use axum::http::{HeaderValue, Method, Uri, header};
use axum::response::IntoResponse;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::request_id::{PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::trace::TraceLayer;

pub use meta::openapi_yaml;
pub use server::serve;

use self::auth::Predict;
use self::observe::{REQUEST_ID, RandomId, Routes};
use crate::error::{Code, Error, quoted, suggestion};
use crate::service::Service;

/// The routes, and the document that describes them.
fn api() -> (Router<Service>, OpenApi) {
    let mut document = OpenApi::default();
    let routes = ApiRouter::new()
        .merge(datasets::routes())
        .merge(models::routes())
        .merge(jobs::routes())
        .merge(predictions::routes())
        .merge(evaluations::routes())
        .merge(sharing::routes())
        .merge(accounts::routes())
        .merge(meta::routes());
    (routes.finish_api_with(&mut document, meta::describe), document)
}

/// The whole application. With no `origins`, pages from anywhere may call it.
pub fn app(service: Service, origins: Vec<HeaderValue>) -> Router {
    let (routes, document) = api();
    let paths: Vec<String> =
        document.paths.into_iter().flat_map(|paths| paths.paths.into_keys()).collect();
    let counted = Arc::new((service.clone(), Routes::new(&paths)));
    let unknown_route = move |_: Predict, uri: Uri| async move {
        let hint = suggestion(uri.path(), &paths);
        Error::new(
            Code::NotFound,
            format!("There is no route {}. {hint} See `/docs`.", quoted(uri.path())),
        )
    };
    let routes = routes
        .fallback(unknown_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(service);

    let trace = TraceLayer::new_for_http().make_span_with(observe::span).on_response(observe::log);
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Fastest)
        .compress_when(SizeAbove::new(1024).and(NotForContentType::SSE));
    let layers = ServiceBuilder::new()
        .layer(SetRequestIdLayer::new(REQUEST_ID, RandomId))
        .layer(PropagateRequestIdLayer::new(REQUEST_ID))
        .layer(trace)
        .layer(compression)
        .layer(cors(origins))
        .layer(axum::middleware::from_fn_with_state(counted, observe::count))
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()));
    // Around the whole router and not in each route, which would box every layer anew for each request.
    Router::new().fallback_service(layers.service(routes))
}

async fn wrong_method(method: Method, uri: Uri) -> Error {
    let detail = format!(
        "{} does not take {method}. The `Allow` header lists what it takes.",
        quoted(uri.path())
    );
    Error::new(Code::MethodNotAllowed, detail)
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    let readable = [header::LOCATION, header::RETRY_AFTER, REQUEST_ID]
        .into_iter()
        .chain(replies::ANSWER_HEADERS);
    CorsLayer::new()
        .allow_origin(if origins.is_empty() {
            AllowOrigin::any()
        } else {
            AllowOrigin::list(origins)
        })
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        // A wildcard would not cover `Authorization`.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(readable.collect::<Vec<_>>())
        .max_age(Duration::from_secs(3600))
}
