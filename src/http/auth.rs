//! What each route demands of a token. A handler gets its `User` only through one of these.

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::{header, request::Parts};

use crate::error::{Error, Result};
use crate::service::{Service, User};
use crate::store::tokens::Scope;

async fn authenticate(parts: &mut Parts, service: &Service, scope: Scope) -> Result<User> {
    let credentials = parts
        .headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|x| x.1.trim());
    let user = service.authenticate(token).await?;
    tracing::Span::current().record("user", user.name());
    user.needs(scope)?;
    // For the body, whose limits are the user's.
    parts.extensions.insert(user.clone());
    Ok(user)
}

macro_rules! demands {
    ($($(#[$doc:meta])* $name:ident: $scope:ident $(, $check:ident as $role:literal)*;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub User);

        impl FromRequestParts<Service> for $name {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, service: &Service) -> Result<Self> {
                let user = authenticate(parts, service, Scope::$scope).await?;
                $(user.$check()?;)*
                Ok(Self(user))
            }
        }

        impl OperationInput for $name {
            fn operation_input(_: &mut GenContext, operation: &mut Operation) {
                let roles = [Scope::$scope.word() $(, $role)*].map(str::to_owned).into();
                operation.security.push([("token".to_owned(), roles)].into());
            }
        }
    )*};
}

demands! {
    /// Any token.
    Predict: Predict;
    /// Reads about one model, so a token that is bound to it will do.
    ReadModel: Read;
    Read: Read, needs_all_models as "all_models";
    Full: Full;
    ReadAdmin: Read, needs_all_models as "all_models", needs_admin as "admin";
    Admin: Full, needs_admin as "admin";
}
