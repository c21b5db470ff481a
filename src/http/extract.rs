//! What handlers take from a request's head. Every rejection is a problem document.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::{header, request::Parts};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use crate::checked;
use crate::error::{Code, Error, Result, quoted};
use crate::service::{Format, Retry, Service};
use crate::store::Window;

const LONGEST_WAIT: f64 = 3600.0;

const LONGEST_KEY: usize = 255;

impl FromRequestParts<Service> for Retry {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Service) -> Result<Self> {
        let read = |key: &axum::http::HeaderValue| {
            let detail = format!(
                "An `Idempotency-Key` has 1 to {LONGEST_KEY} ASCII characters, such as a UUID."
            );
            let key = key.to_str().ok().filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
            key.map(str::to_owned).ok_or_else(|| Error::new(Code::InvalidRequest, detail))
        };
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let query: std::collections::BTreeMap<_, _> =
            pairs.filter(|pair| pair.0 != "wait").collect();
        Ok(Self {
            key: parts.headers.get("idempotency-key").map(read).transpose()?,
            address: serde_json::json!([parts.uri.path(), query]).to_string(),
            authorization: parts
                .headers
                .get(header::AUTHORIZATION)
                .map(|value| value.as_bytes().to_vec())
                .unwrap_or_default(),
        })
    }
}

impl OperationInput for Retry {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        let description = "Repeating the request with the same key, within a day, gives what the first one made, and makes nothing more.";
        let key = schemars::json_schema!({"properties": {"Idempotency-Key": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY, "description": description}}});
        let parameters = aide::operation::parameters_from_schema(
            ctx,
            key,
            aide::operation::ParamLocation::Header,
        );
        aide::operation::add_parameters(ctx, operation, parameters);
    }
}

/// The variable parts of a route's path.
pub struct Path<P>(pub P);

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ByReference {
    /// An id, a name, `name@version` or `name@alias`; another user's as `owner:name`. A bare name means the newest version that succeeded.
    pub reference: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ById {
    pub id: String,
}

impl<P: DeserializeOwned + Send> FromRequestParts<Service> for Path<P> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, service).await;
        path.map(|path| Self(path.0))
            .map_err(|cause| Error::new(Code::MalformedRequest, cause.body_text()))
    }
}

impl<P: JsonSchema> OperationInput for Path<P> {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        axum::extract::Path::<P>::operation_input(ctx, operation);
    }
}

/// The query string. A parameter that `T` does not declare is refused.
pub struct Query<T>(pub T);

impl<T: Default + JsonSchema + DeserializeOwned> FromRequestParts<Service> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Service) -> Result<Self> {
        parts.uri.query().map_or_else(|| Ok(T::default()), checked::from_query).map(Self)
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(ctx: &mut GenContext, operation: &mut Operation) {
        let schema = ctx.schema.subschema_for::<T>();
        let parameters = aide::operation::parameters_from_schema(
            ctx,
            schema,
            aide::operation::ParamLocation::Query,
        );
        aide::operation::add_parameters(ctx, operation, parameters);
    }
}

/// For routes that take no query parameters.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Nothing {}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Wait {
    /// Holds the reply until the job has ended, for at most so many seconds, and at most an hour.
    #[schemars(range(min = 0))]
    wait: Option<f64>,
}

impl Wait {
    pub fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.wait.unwrap_or_default().min(LONGEST_WAIT))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Paging {
    /// The most items to list. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the previous part.
    after: Option<String>,
}

impl Paging {
    pub fn window(&self) -> Result<Window> {
        Window::new(self.after.as_deref(), self.limit.unwrap_or(100)).ok_or_else(|| {
            let detail = format!(
                "{} is not a cursor. Send a list's `next` as `after`.",
                quoted(self.after.as_deref().unwrap_or_default())
            );
            Error::new(Code::InvalidRequest, detail)
        })
    }
}

/// CSV if the `Accept` header prefers it to JSON.
impl FromRequestParts<Service> for Format {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Service) -> Result<Self> {
        let accepted = parts
            .headers
            .get(header::ACCEPT)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let preference = |wanted: &str| {
            let mut ranges = accepted.split(',').map(|range| range.split(';').map(str::trim));
            let mut range = ranges.find_map(|mut range| {
                range.next()?.eq_ignore_ascii_case(wanted).then_some(range)
            })?;
            Some(
                range
                    .find_map(|parameter| parameter.strip_prefix("q=")?.parse().ok())
                    .unwrap_or(1.0_f32),
            )
        };
        Ok(if preference("text/csv") > preference("application/json").or(Some(0.0)) {
            Self::Csv
        } else {
            Self::Json
        })
    }
}

impl OperationInput for Format {}
