//! The learning methods. Nothing outside this folder knows one by name.

mod clustering {
    mod counting;
    pub mod dbscan;
    mod dendrogram;
    pub mod fuzzy;
    pub mod hdbscan;
    pub mod hierarchy;
    pub mod kmeans;
    pub mod mixture;
    mod soft;
    pub mod som;
    mod starts;
}
mod meta {
    pub mod cascade;
    mod member;
    pub mod pairwise;
}
mod nested;
mod neural {
    pub mod counterprop;
    pub mod gmdh;
    pub mod hebb;
    pub mod mlp;
    mod prototypes;
    pub mod radial;
    mod readout;
}
mod statistical {
    pub mod knn;
    pub mod linear;
    mod logistic;
    pub mod pca;
    mod ridge;
}

use std::sync::LazyLock;

pub use nested::Nested;

use self::clustering::hierarchy::{Hierarchy, agglomerative, divisive};
use self::clustering::{dbscan, fuzzy, hdbscan, kmeans, mixture, som};
use self::meta::{cascade, pairwise};
use self::neural::radial::{grnn, patterns::Patterns, pnn, rbf};
use self::neural::{counterprop, gmdh, hebb, mlp};
use self::statistical::{knn, linear, pca};
use crate::learn::Task::{Classification, Clustering, Regression, Transform};
use crate::learn::{Algorithm, Projection, Registry, Task};

const SUPERVISED: &[Task] = &[Classification, Regression];

/// Each line gives the parameters, the model, the name, the tasks and the model's format version.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    Registry(vec![
        Algorithm::new::<mlp::Params, mlp::Mlp>("mlp", SUPERVISED, 1),
        Algorithm::new::<rbf::Params, rbf::Rbf>("rbf", SUPERVISED, 1),
        Algorithm::new::<grnn::Params, Patterns>("grnn", &[Regression], 1),
        Algorithm::new::<pnn::Params, Patterns>("pnn", &[Classification], 1),
        Algorithm::new::<gmdh::Params, gmdh::Gmdh>("gmdh", SUPERVISED, 1),
        Algorithm::new::<counterprop::Params, counterprop::Counterprop>(
            "counterprop",
            SUPERVISED,
            1,
        ),
        Algorithm::new::<pairwise::Params, pairwise::Pairwise>("pairwise", &[Classification], 1),
        Algorithm::new::<cascade::Params, cascade::Cascade>("cascade", SUPERVISED, 1),
        Algorithm::new::<linear::Params, linear::Linear>("linear", SUPERVISED, 1),
        Algorithm::new::<knn::Params, knn::Knn>("knn", SUPERVISED, 1),
        Algorithm::new::<pca::Params, Projection>("pca", &[Transform], 1),
        Algorithm::new::<hebb::Params, Projection>("hebb", &[Transform], 1),
        Algorithm::new::<kmeans::Params, kmeans::KMeans>("kmeans", &[Clustering], 1),
        Algorithm::new::<agglomerative::Params, Hierarchy>("agglomerative", &[Clustering], 1),
        Algorithm::new::<divisive::Params, Hierarchy>("divisive", &[Clustering], 1),
        Algorithm::new::<dbscan::Params, dbscan::Dbscan>("dbscan", &[Clustering], 1),
        Algorithm::new::<hdbscan::Params, hdbscan::Hdbscan>("hdbscan", &[Clustering], 1),
        Algorithm::new::<som::Params, som::Som>("som", &[Clustering], 1),
        Algorithm::new::<fuzzy::Params, fuzzy::FuzzyCmeans>("fuzzy_cmeans", &[Clustering], 1),
        Algorithm::new::<mixture::Params, mixture::GaussianMixture>(
            "gaussian_mixture",
            &[Clustering],
            1,
        ),
    ])
});
