//! The shapes of successful replies, each with its place in the OpenAPI document.

use std::marker::PhantomData;

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, MediaType, Operation, SchemaObject, StatusCode::Code};
use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, Schema, json_schema};
use serde::Serialize;

use super::problem::Problem;
use crate::service::{Format, Rendered, Started, WithSecret};
use crate::store::{
    datasets::Dataset, evaluations::Evaluation, models::Model, tokens::Token, users::Account,
};

/// CSV has no room for an answer's model, version and warning codes, so they go in these headers.
pub const ANSWER_HEADERS: [HeaderName; 3] = [
    HeaderName::from_static("trainyard-model"),
    HeaderName::from_static("trainyard-version"),
    HeaderName::from_static("trainyard-warnings"),
];

pub type Responses = Vec<(Option<openapi::StatusCode>, openapi::Response)>;

pub fn media<'a>(
    types: impl IntoIterator<Item = (&'a str, Schema)>,
) -> indexmap::IndexMap<String, MediaType> {
    let entry = |(name, json_schema): (&str, Schema)| {
        let schema = Some(SchemaObject { json_schema, example: None, external_docs: None });
        (name.to_owned(), MediaType { schema, ..MediaType::default() })
    };
    types.into_iter().map(entry).collect()
}

pub fn documented<'a>(
    description: &str,
    types: impl IntoIterator<Item = (&'a str, Schema)>,
) -> openapi::Response {
    openapi::Response {
        description: description.to_owned(),
        content: media(types),
        ..Default::default()
    }
}

pub fn only_reply(description: &str, media_type: &str, schema: Schema) -> Responses {
    vec![(Some(Code(200)), documented(description, [(media_type, schema)]))]
}

fn json_reply<T: JsonSchema>(
    ctx: &mut GenContext,
    status: u16,
    description: &str,
) -> (Option<openapi::StatusCode>, openapi::Response) {
    (
        Some(Code(status)),
        documented(description, [("application/json", ctx.schema.subschema_for::<T>())]),
    )
}

/// Something with an address of its own.
pub trait Resource: Serialize + JsonSchema + Sized {
    fn location(&self) -> String;

    fn reply(self, status: StatusCode) -> Response {
        (status, [(header::LOCATION, self.location())], Json(self)).into_response()
    }
}

impl Resource for Dataset {
    fn location(&self) -> String {
        format!("/v1/datasets/{}", self.item.id)
    }
}

impl Resource for Model {
    fn location(&self) -> String {
        format!("/v1/models/{}", self.item.id)
    }
}

impl Resource for Evaluation {
    fn location(&self) -> String {
        format!("/v1/evaluations/{}", self.id)
    }
}

impl Resource for WithSecret<Account> {
    fn location(&self) -> String {
        format!("/v1/users/{}", self.made.id)
    }
}

impl Resource for WithSecret<Token> {
    fn location(&self) -> String {
        format!("/v1/tokens/{}", self.made.id)
    }
}

pub struct Created<T>(pub T);

impl<T: Resource> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        self.0.reply(StatusCode::CREATED)
    }
}

impl<T: Resource> OperationOutput for Created<T> {
    type Inner = T;

    fn inferred_responses(ctx: &mut GenContext, _: &mut Operation) -> Responses {
        vec![json_reply::<T>(ctx, 201, "Stored. `Location` has its address.")]
    }
}

impl<T: Resource> IntoResponse for Started<T> {
    fn into_response(self) -> Response {
        match self {
            Self::Pending(made) => made.reply(StatusCode::ACCEPTED),
            Self::Succeeded(made) => made.reply(StatusCode::CREATED),
            Self::Ended(job) => Problem::of_job(*job).into_response(),
        }
    }
}

impl<T: Resource> OperationOutput for Started<T> {
    type Inner = T;

    fn inferred_responses(ctx: &mut GenContext, _: &mut Operation) -> Responses {
        vec![
            json_reply::<T>(
                ctx,
                201,
                "The job succeeded within `wait`. If it fails, the reply is 422 with the cause.",
            ),
            json_reply::<T>(
                ctx,
                202,
                "The job is stored, and goes on without you. `Location` has the address to ask.",
            ),
        ]
    }
}

/// Bytes that were written elsewhere: JSON in the shape of `T`, or with `CSV`, perhaps that instead.
pub struct Written<T, const CSV: bool = false>(Response, PhantomData<T>);

impl<T, const CSV: bool> Written<T, CSV> {
    pub fn new(format: Format, body: Vec<u8>) -> Self {
        let media_type =
            if format == Format::Csv { "text/csv; charset=utf-8" } else { "application/json" };
        let mut response = Response::new(body.into());
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        Self(response, PhantomData)
    }
}

impl<T, const CSV: bool> From<Rendered> for Written<T, CSV> {
    fn from(Rendered { model, version, warnings, format, body }: Rendered) -> Self {
        let mut written = Self::new(format, body);
        if format == Format::Csv {
            let codes: indexmap::IndexSet<_> =
                warnings.into_iter().map(|warning| warning.code).collect();
            let values = [model, version.to_string(), Vec::from_iter(codes).join(", ")];
            let headers =
                ANSWER_HEADERS.into_iter().zip(values).filter(|(_, value)| !value.is_empty());
            written
                .0
                .headers_mut()
                .extend(headers.filter_map(|(name, value)| Some((name, value.parse().ok()?))));
        }
        written
    }
}

impl<T, const CSV: bool> IntoResponse for Written<T, CSV> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: JsonSchema, const CSV: bool> OperationOutput for Written<T, CSV> {
    type Inner = T;

    fn inferred_responses(ctx: &mut GenContext, _: &mut Operation) -> Responses {
        let mut reply = json_reply::<T>(
            ctx,
            200,
            if CSV { "JSON, or CSV on `Accept: text/csv`." } else { "OK" },
        );
        reply.1.content.extend(media(CSV.then(|| ("text/csv", json_schema!({"type": "string"})))));
        vec![reply]
    }
}
