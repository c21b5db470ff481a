//! Tests that act as users do: over HTTP, against the real binary and a real SQLite file.

mod app;
mod caller;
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
mod accounts;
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
mod operating;
mod organising;
mod predictions;
mod protocol;
mod separability;
mod sharing;
mod strangers;
mod training;
mod untidy;
mod weights;
