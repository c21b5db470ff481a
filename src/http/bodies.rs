//! Request bodies. `Content-Type` matters only for a browser's multipart form.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, RequestBody};
use aide::operation::set_body;
use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::header;
use bytes::Bytes;
use futures_util::StreamExt;
use schemars::{JsonSchema, json_schema};
use serde::de::DeserializeOwned;

use super::replies::media;
use crate::checked;
use crate::error::{Code, Error, Result};
use crate::ingest::{Options, parse_json};
use crate::learn::decision::Decision;
use crate::limits::in_words;
use crate::service::{Admission, ClusterRequest, Payload, Service, USE_A_JOB, User};

/// The token was checked before the body is read.
fn admission(request: &Request) -> Result<Admission> {
    request
        .extensions()
        .get::<User>()
        .cloned()
        .map(Admission::new)
        .ok_or_else(|| Error::internal("a route reads rows without a token"))
}

/// Reads a body of at most `limit` bytes. `make_room` hears its size, as far as that is known.
async fn read(
    service: &Service,
    body: Body,
    (limit, flag): (usize, &str),
    mut make_room: impl FnMut(usize) -> Result<()>,
) -> Result<Bytes> {
    let mut allow = |size: usize| {
        if size > limit {
            let detail =
                format!("The body is over {}, the limit ({flag}).", in_words(limit as f64));
            return Err(Error::new(Code::TooLarge, detail));
        }
        make_room(size)
    };
    let announced = body.size_hint().lower() as usize;
    allow(announced)?;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(announced));
    let patience = service.limits.idle_timeout;
    let stalled = |_| {
        Error::new(
            Code::RequestTimeout,
            format!("No bytes came for {patience} s (--idle-timeout). Send it again."),
        )
    };
    while let Some(chunk) =
        tokio::time::timeout(Duration::from_secs(patience.into()), chunks.next())
            .await
            .map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| {
            Error::new(Code::MalformedRequest, "The body was cut off. Send it again.")
        })?;
        allow(bytes.len() + chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

/// A JSON body that holds no rows, checked against the schema of `T`.
pub struct JsonBody<T>(pub T);

impl<T: JsonSchema + DeserializeOwned> FromRequest<Service> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, service: &Service) -> Result<Self> {
        let bytes = read(
            service,
            request.into_body(),
            (service.limits.max_request, "--max-request"),
            |_| Ok(()),
        )
        .await?;
        checked::from_json(parse_json(&bytes)?, "").map(Self)
    }
}

impl<T: JsonSchema> OperationInput for JsonBody<T> {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        let content = media([("application/json", ctx.schema.subschema_for::<T>())]);
        set_body(ctx, operation, RequestBody { content, required: true, ..RequestBody::default() });
    }
}

/// The JSON of a [`ClusterRequest`], which is large enough to be read with the rest of the work.
pub struct FewRows(pub Payload);

impl FromRequest<Service> for FewRows {
    type Rejection = Error;

    async fn from_request(request: Request, service: &Service) -> Result<Self> {
        const BYTES_PER_ROW: usize = 1024;
        let size = service
            .limits
            .max_cluster_rows
            .saturating_mul(BYTES_PER_ROW)
            .max(service.limits.max_request);
        let mut admission = admission(&request)?;
        let bytes = read(service, request.into_body(), (size, "--max-cluster-rows"), |size| {
            service.admit(&mut admission, size)
        })
        .await;
        let bytes = bytes.map_err(|error| match error.code {
            Code::TooLarge => Error::new(error.code, format!("{error} {USE_A_JOB}")),
            _ => error,
        })?;
        Ok(Self(Payload { bytes, options: Options::default(), admission }))
    }
}

impl OperationInput for FewRows {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        JsonBody::<ClusterRequest>::operation_input(ctx, operation);
    }
}

/// A body that holds rows: the file itself, or a form with a `file` field.
pub struct File(Bytes, Admission);

impl File {
    pub fn with(self, options: Options) -> Payload {
        Payload { bytes: self.0, options, admission: self.1 }
    }
}

impl FromRequest<Service> for File {
    type Rejection = Error;

    async fn from_request(request: Request, service: &Service) -> Result<Self> {
        let media_type =
            request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let boundary = media_type
            .filter(|name| name.starts_with(['m', 'M']))
            .and_then(|name| multer::parse_boundary(name).ok());
        let (mut admission, limit) =
            (admission(&request)?, (service.limits.max_upload, "--max-upload"));
        let bytes =
            read(service, request.into_body(), limit, |size| service.admit(&mut admission, size))
                .await?;
        match boundary {
            None => Ok(Self(bytes, admission)),
            Some(boundary) => Ok(Self(Box::pin(file_in_form(bytes, boundary)).await?, admission)),
        }
    }
}

async fn file_in_form(form: Bytes, boundary: String) -> Result<Bytes> {
    let malformed =
        |cause| Error::new(Code::MalformedRequest, format!("The form cannot be read: {cause}."));
    let refusal = || {
        Error::new(
            Code::InvalidRequest,
            "The form must have just one field, `file`. Options such as `name` go in the URL's query.",
        )
    };
    let mut form =
        multer::Multipart::new(futures_util::stream::iter([Result::<_>::Ok(form)]), boundary);
    let field =
        form.next_field().await.map_err(malformed)?.filter(|field| field.name() == Some("file"));
    let file = field.ok_or_else(refusal)?.bytes().await.map_err(malformed)?;
    form.next_field().await.map_err(malformed)?.map_or(Ok(file), |_| Err(refusal()))
}

impl OperationInput for File {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        let rows = json_schema!({
            "type": "object",
            "properties": {
                "rows": {"type": "array", "items": {"type": "object"}, "description": "Each row maps column names to values."},
                "dataset": {"type": "string", "description": "A stored dataset, in place of `rows`. Not for uploads."},
                "decision": ctx.schema.subschema_for::<Decision>(),
            },
            "examples": [{"rows": [{"island": "Biscoe", "bill_length_mm": 46.1}]}],
        });
        let form = json_schema!({
            "type": "object",
            "properties": {"file": {"type": "string", "format": "binary"}},
            "required": ["file"],
        });
        let content = media([
            ("application/json", rows),
            ("text/csv", json_schema!({"type": "string"})),
            ("application/octet-stream", json_schema!({"type": "string", "format": "binary"})),
            ("multipart/form-data", form),
        ]);
        let description =
            Some("Rows as delimited text, JSON, a workbook, Parquet or ARFF, plain or gzipped. The content shows which.".to_owned());
        set_body(
            ctx,
            operation,
            RequestBody { content, description, required: true, ..RequestBody::default() },
        );
    }
}
