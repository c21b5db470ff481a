use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::auth::{Full, Read, ReadModel};
use super::extract::{ById, Nothing, Paging, Path, Query, Wait};
use super::meta::about;
use super::replies::{Responses, only_reply};
use crate::error::{Code, Error, Result};
use crate::service::{JobEvent, Service};
use crate::store::Page;
use crate::store::jobs::{Job, Status};

pub fn routes() -> ApiRouter<Service> {
    ApiRouter::new()
        .api_route("/v1/jobs", get_with(list, about("listJobs", "List jobs")))
        .api_route("/v1/jobs/{id}", get_with(show, about("getJob", "A job's status and progress")))
        .api_route(
            "/v1/jobs/{id}/events",
            get_with(events, about("streamJob", "Stream a job's learning curve")),
        )
        .api_route("/v1/jobs/{id}/cancel", post_with(cancel, about("cancelJob", "Cancel a job")))
        .with_path_items(|path| path.tag("Jobs"))
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct ListQuery {
    status: Option<Status>,
    /// Only those that train or evaluate this model.
    model: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

async fn list(
    State(service): State<Service>,
    Read(user): Read,
    Query(query): Query<ListQuery>,
) -> Result<Json<Page<Job>>> {
    service
        .jobs(&user, query.status, query.model.as_deref(), query.paging.window()?)
        .await
        .map(Json)
}

async fn show(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ById>,
    Query(wait): Query<Wait>,
) -> Result<Json<Job>> {
    service.job(&user, &path.id, wait.duration()).await.map(Json)
}

async fn cancel(
    State(service): State<Service>,
    Full(user): Full,
    Path(path): Path<ById>,
    _: Query<Nothing>,
) -> Result<Json<Job>> {
    service.cancel(&user, &path.id).await.map(Json)
}

async fn events(
    State(service): State<Service>,
    ReadModel(user): ReadModel,
    Path(path): Path<ById>,
    _: Query<Nothing>,
    headers: HeaderMap,
) -> Result<Events> {
    let last =
        headers.get("last-event-id").map_or(Some(0), |last| last.to_str().ok()?.parse().ok());
    let last = last.ok_or_else(|| {
        Error::new(Code::InvalidRequest, "`Last-Event-ID` must be the `id` of an event.")
    })?;
    let events = service.job_events(&user, path.id, last).await?.map(|event| {
        let event = match event? {
            JobEvent::Point(number, point) => {
                Event::default().id(number.to_string()).json_data(point)
            }
            JobEvent::End(job) => Event::default().event("end").json_data(job),
        };
        event.map_err(Error::internal)
    });
    // The header keeps nginx from holding events back.
    Ok(Events(
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
            .into_response(),
    ))
}

struct Events(Response);

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        self.0
    }
}

impl OperationOutput for Events {
    type Inner = String;

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> Responses {
        let description = "Server-sent events, from the start or after `Last-Event-ID`. Each message is a point such as \
                           `{\"step\": 3, \"loss\": 0.41}`. The last event is named `end`, and holds the job.";
        let text = json_schema!({"type": "string"});
        let event = json_schema!({"type": "object", "properties": {"id": text, "event": text, "data": text}, "required": ["data"]});
        only_reply(description, "text/event-stream", event)
    }
}
