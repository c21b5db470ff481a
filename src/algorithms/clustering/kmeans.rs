//! `kmeans`: the centres that leave the least sum of squared distances (Lloyd, 1982).

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counting::{Count, Counting, check_count, some_points};
use super::starts::{Run, Starts, for_each_count};
use crate::error::Result;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, Names,
    Partition, Shape, Space,
};
use crate::math::centers::Centers;

const CANDIDATE_ROWS: usize = 10_000;

/// K-means: round clusters, each row with its nearest centre.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    counting: Counting,
    #[serde(flatten)]
    measure: Measure,
    /// The number of starts from new k-means++ seeds; the best is kept. Default: 20, and fewer on large tables.
    #[schemars(range(min = 1, max = 10_000))]
    restarts: Option<usize>,
    /// A start ends after so many iterations, if rows still change cluster.
    #[schemars(range(min = 1, max = 1_000_000))]
    max_iterations: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            counting: Counting::default(),
            measure: Measure::default(),
            restarts: None,
            max_iterations: 300,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct KMeans {
    clustering: Clustering,
    /// In the order that settled the training rows' ties.
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
    iterations: usize,
    converged: bool,
    count: Count,
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.measure.check_for_means()?;
        check_count(self.counting.k, data)
    }

    fn memory(&self, shape: Shape) -> f64 {
        let k = self.counting.k.unwrap_or(self.counting.max_k) as f64;
        let samples =
            (400.0 * k + 4.0 * CANDIDATE_ROWS as f64).min(8.0 * shape.rows) * shape.inputs;
        self.measure.memory(shape) + 8.0 * (shape.rows * (shape.inputs + 12.0) + samples)
    }

    fn components(&self) -> Option<usize> {
        self.counting.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let space = Space::fit(self.measure, data, ctx)?;
        let (points, norm, share) = (
            space.embed(&data.inputs),
            space.norm,
            if self.counting.k.is_some() { 0.0 } else { 0.5 },
        );
        let partitions = |points: &Array2<f64>, ctx: &FitCtx| {
            for_each_count(points, self.counting.max_k, ctx, |k, ctx| {
                Ok(Starts::quick(norm).best_run(points, k, ctx)?.labels)
            })
        };
        let some = some_points(&points, CANDIDATE_ROWS, ctx);
        let count = self.counting.choose(
            (&some, norm),
            |ctx| partitions(&some, ctx),
            partitions,
            &ctx.part(0.0..share),
        )?;

        let starts = Starts { restarts: self.restarts, max_iterations: self.max_iterations, norm };
        let Run { centers, labels, moved } =
            starts.best_run(&points, count.k, &ctx.part(share..1.0))?;
        let converged = moved.last() == Some(&0);
        if !converged {
            ctx.warn(
                "not_converged",
                "Rows were still changing cluster at `max_iterations`. Raise it for a closer fit.",
            );
        }
        let partition = Partition::new(labels).with_centers(centers.clone());
        let clustering = Clustering::new(space, &data.inputs, &points, partition, ctx)?;
        Ok(Box::new(KMeans { clustering, centers, iterations: moved.len() - 1, converged, count }))
    }
}

impl Model for KMeans {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.clustering.space.embed(inputs);
        let nearest = Centers::new(&self.centers).try_assign(&points, || ctx.keep_going())?;
        self.clustering.answers(&points, nearest, ctx)
    }

    fn footprint(&self) -> Footprint {
        self.clustering.footprint()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let clustering = &self.clustering;
        Ok(json!({
            "centers": clustering.centers(names.features),
            "inertia": clustering.compactness.inertia,
            "scale": clustering.space.encoder.scale,
            "iterations": self.iterations,
            "converged": self.converged,
            "candidates": self.count.candidates,
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }
}
