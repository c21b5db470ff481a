//! Tests that act as users do: over HTTP, against the real binary and a real SQLite file.

mod app;
mod tables;

mod algorithms {
    mod answers;
    mod gmdh;
    mod mlp;
    mod nested;
    mod radial;
    mod refusals;
    mod transforms;
}
mod contract;
mod datasets;
mod docs;
mod durability;
mod evaluations;
mod formats;
mod jobs;
mod limits;
mod predictions;
mod protocol;
mod training;
mod untidy;
