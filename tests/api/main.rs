//! Tests that act as users do: over HTTP, against the real binary and a real SQLite file.

mod app;
mod tables;

mod algorithms {
    mod answers;
    mod clusters;
    mod density;
    mod gmdh;
    mod hierarchies;
    mod mlp;
    mod nested;
    mod radial;
    mod refusals;
    mod soft;
    mod transforms;
}
mod contract;
mod datasets;
mod docs;
mod durability;
mod evaluations;
mod formats;
mod instant;
mod jobs;
mod limits;
mod predictions;
mod protocol;
mod training;
mod untidy;
