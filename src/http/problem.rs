//! Every error as an RFC 9457 problem document.

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::replies::documented;
use crate::error::{Code, Error};
use crate::store::jobs::Job;

const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Serialize, JsonSchema)]
pub struct Problem {
    status: u16,
    title: &'static str,
    #[serde(flatten)]
    error: Error,
    /// The job that failed, when the request waited for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<String>,
    /// That job's model.
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::MalformedRequest => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
        Code::NotReady | Code::Conflict => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::InvalidRequest | Code::InvalidData | Code::LimitExceeded | Code::QuotaExceeded => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Code::FitFailed | Code::Cancelled | Code::Interrupted => StatusCode::UNPROCESSABLE_ENTITY,
        Code::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        Code::StorageFull => StatusCode::INSUFFICIENT_STORAGE,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl Problem {
    fn new(status: StatusCode, error: Error) -> Self {
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default(),
            error,
            job: None,
            model: None,
        }
    }

    /// For a request that waited for a job which did not succeed.
    pub fn of_job(job: Job) -> Self {
        let error = job.error.unwrap_or_else(|| {
            Error::new(Code::Cancelled, "The job was cancelled, or what it made was deleted.")
        });
        Self {
            job: Some(job.id),
            model: Some(job.model),
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, error)
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry_after = self.error.retry_after.unwrap_or(2);
        let mut response =
            (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, retry_after.into())),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        if self.code == Code::Internal {
            tracing::error!(error = %self);
        }
        Problem::new(status_of(self.code), self.for_users()).into_response()
    }
}

impl OperationOutput for Error {
    type Inner = Problem;

    fn inferred_responses(
        ctx: &mut GenContext,
        _: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        vec![(
            None,
            documented(
                "A problem. Nothing was changed.",
                [(MEDIA_TYPE, ctx.schema.subschema_for::<Problem>())],
            ),
        )]
    }
}
