//! The learning methods. Nothing outside this folder knows one by name.

mod clustering {
    pub mod kmeans;
}
mod neural {
    mod descent;
    pub mod mlp;
    mod network;
    mod training;
}
mod statistical {
    pub mod knn;
    pub mod linear;
    mod logistic;
    mod ridge;
}

use self::clustering::kmeans;
use self::neural::mlp;
use self::statistical::{knn, linear};
use crate::learn::{Algorithm, Registry, Task};

const SUPERVISED: &[Task] = &[Task::Classification, Task::Regression];

/// Each line gives the parameters, the model, the name, the tasks and the model's format version.
pub fn registry() -> Registry {
    Registry(vec![
        Algorithm::new::<mlp::Params, mlp::Mlp>("mlp", SUPERVISED, 1),
        Algorithm::new::<linear::Params, linear::Linear>("linear", SUPERVISED, 1),
        Algorithm::new::<knn::Params, knn::Knn>("knn", SUPERVISED, 1),
        Algorithm::new::<kmeans::Params, kmeans::KMeans>("kmeans", &[Task::Clustering], 1),
    ])
}
