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
    pub mod radial {
        pub mod grnn;
        pub mod patterns;
        pub mod pnn;
        pub mod rbf;
    }
    mod readout;
}
mod statistical {
    mod class_moments;
    pub mod class_transform;
    pub mod density;
    pub mod gaussian_bayes;
    pub mod knn;
    mod levels;
    pub mod linear;
    mod logistic;
    pub mod naive_bayes;
    pub mod pca;
    pub mod perceptron;
    pub mod potential;
    mod ridge;
}
mod widths;

use std::sync::LazyLock;

pub use nested::Nested;

use self::clustering::hierarchy::{Hierarchy, agglomerative, divisive};
use self::clustering::{dbscan, fuzzy, hdbscan, kmeans, mixture, som};
use self::meta::{cascade, pairwise};
use self::neural::radial::{grnn, patterns::Patterns, pnn, rbf};
use self::neural::{counterprop, gmdh, hebb, mlp};
use self::statistical::{
    class_transform, density, gaussian_bayes, knn, linear, naive_bayes, pca, perceptron, potential,
};
use crate::learn::Task::{Classification, Clustering, Density, Regression, Transform};
use crate::learn::{Algorithm, Projection, Registry, Task};

const CLASSES: &[Task] = &[Classification];
const SUPERVISED: &[Task] = &[Classification, Regression];

/// Each line gives the parameters, the model, the name, the tasks and the model's format version.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    Registry(vec![
        Algorithm::new::<mlp::Params, mlp::Mlp>("mlp", SUPERVISED, 1),
        Algorithm::new::<rbf::Params, rbf::Rbf>("rbf", SUPERVISED, 1),
        Algorithm::new::<grnn::Params, Patterns>("grnn", &[Regression], 1),
        Algorithm::new::<pnn::Params, Patterns>("pnn", CLASSES, 1),
        Algorithm::new::<gmdh::Params, gmdh::Gmdh>("gmdh", SUPERVISED, 1),
        Algorithm::new::<counterprop::Params, counterprop::Counterprop>(
            "counterprop",
            SUPERVISED,
            1,
        ),
        Algorithm::new::<pairwise::Params, pairwise::Pairwise>("pairwise", CLASSES, 1),
        Algorithm::new::<cascade::Params, cascade::Cascade>("cascade", SUPERVISED, 1),
        Algorithm::new::<linear::Params, linear::Linear>("linear", SUPERVISED, 1),
        Algorithm::new::<knn::Params, knn::Knn>("knn", SUPERVISED, 1),
        Algorithm::new::<perceptron::Params, perceptron::Perceptron>("perceptron", CLASSES, 1),
        Algorithm::new::<potential::Params, potential::Potential>("potential", CLASSES, 1),
        Algorithm::new::<naive_bayes::Params, naive_bayes::NaiveBayes>("naive_bayes", CLASSES, 1),
        Algorithm::new::<gaussian_bayes::Params, gaussian_bayes::GaussianBayes>(
            "gaussian_bayes",
            CLASSES,
            1,
        ),
        Algorithm::new::<density::Params, density::Density>("density", &[Density], 1),
        Algorithm::new::<class_transform::Params, class_transform::ClassTransform>(
            "class_transform",
            &[Transform],
            1,
        ),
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

/// What to try on classes that `overlap` or do not, and whose boundary `is_curved` or is not.
pub fn advice(overlap: bool, is_curved: bool) -> &'static str {
    match (overlap, is_curved) {
        (false, false) => "A plane parts every pair of classes. Try `linear`, or `perceptron`.",
        (false, true) => {
            "No plane parts some classes, but a curved surface does. Try `mlp`, `rbf`, `knn` or `potential`."
        }
        (true, false) => {
            "Some classes overlap, so expect errors from any model. Try `linear` or `gaussian_bayes`, with a `decision` that says what errors cost."
        }
        (true, true) => {
            "Some classes overlap, and neighbours part them better than a plane does. Try `mlp`, `rbf` or `knn`, with a `decision` that says what errors cost."
        }
    }
}
