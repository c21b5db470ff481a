//! Tests that act as users do: over HTTP, against the real binary and a real SQLite file.

mod app;
mod tables;

mod algorithms {
    mod answers;
    mod bayes;
    mod clusters;
    mod dbscan;
    mod densities;
    mod gmdh;
    mod hierarchies;
    mod mlp;
    mod nested;
    mod perceptrons;
    mod radial;
    mod refusals;
    mod soft;
    mod transforms;
}
mod contract;
mod datasets;
mod decisions;
mod docs;
mod durability;
mod evaluations;
mod formats;
mod instant;
mod jobs;
mod limits;
mod predictions;
mod protocol;
mod separability;
mod training;
mod untidy;
mod weights;
