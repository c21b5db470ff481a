//! trainyard: upload a table, train a model in the background, and get predictions over REST.
//!
//! A module imports only those listed after it. `docs/architecture.md` has the map.

pub mod cli;

pub mod http;

pub mod service;

pub mod store;

// From here on all is synchronous, and knows nothing of HTTP, SQL or tokio.
pub mod pipeline;

pub mod algorithms;

pub mod learn;

pub mod ingest;

pub mod table;

pub mod math;

pub mod checked;
pub mod codec;
pub mod error;
pub mod limits;
