//! What is logged and counted of each request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::HeaderName;
use axum::middleware::Next;
use axum::response::Response;
use tower_http::request_id::{MakeRequestId, RequestId};
use tracing::Span;

use crate::service::Service;
use crate::store::tokens::SECRET_PREFIX;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// A UUID would cost a system call.
#[derive(Clone)]
pub struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &axum::http::Request<B>) -> Option<RequestId> {
        Some(RequestId::new(rand::random::<u64>().into()))
    }
}

/// It leaves out the query, and cuts the path short where a token was put in it by mistake.
pub fn span(request: &Request) -> Span {
    let id = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
    let path = request.uri().path();
    let is_secret = |&(at, _): &(usize, &str)| {
        path[at + SECRET_PREFIX.len()..].bytes().take_while(u8::is_ascii_hexdigit).count() >= 16
    };
    let path =
        path.match_indices(SECRET_PREFIX).find(is_secret).map_or(path, |(at, _)| &path[..at]);
    tracing::info_span!("request", id, method = %request.method(), path, user = tracing::field::Empty)
}

pub fn log<B>(response: &axum::http::Response<B>, latency: Duration, _: &Span) {
    match response.status().as_u16() {
        // Reads and predictions come by the thousand.
        status @ 200 => tracing::debug!(status, ?latency),
        status => tracing::info!(status, ?latency),
    }
}

/// The routes' templates, each with its segments. The router's own match is not seen from outside it.
pub struct Routes(Vec<(&'static str, Vec<&'static str>)>);

impl Routes {
    pub fn new(templates: &[String]) -> Self {
        let split = |template: &String| {
            let template: &'static str = template.clone().leak();
            (template, template.split('/').collect())
        };
        Self(templates.iter().map(split).collect())
    }

    fn template(&self, path: &str) -> &'static str {
        let (mut segments, mut count) = ([""; 8], 0);
        segments
            .iter_mut()
            .zip(path.split('/'))
            .for_each(|(slot, segment)| (*slot, count) = (segment, count + 1));
        let fits = |own: &[&str]| {
            own.len() == count
                && own
                    .iter()
                    .zip(segments)
                    .all(|(own, given)| *own == given || own.starts_with('{'))
        };
        self.0.iter().find(|route| fits(&route.1)).map_or("other", |route| route.0)
    }
}

pub async fn count(
    State(state): State<Arc<(Service, Routes)>>,
    request: Request,
    next: Next,
) -> Response {
    let method = METHODS.into_iter().find(|&known| request.method() == known).unwrap_or("other");
    let (route, start) = (state.1.template(request.uri().path()), Instant::now());
    let response = next.run(request).await;
    state.0.meters.count_request((method, route), response.status().as_u16(), start.elapsed());
    response
}
