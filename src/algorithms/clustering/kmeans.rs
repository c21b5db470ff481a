//! `kmeans`: the centres that leave the least sum of squared distances (Lloyd, 1982).

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::learn::metrics::silhouette;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape,
};
use crate::math::centers::{Centers, distances_to_own};
use crate::math::lloyd::Lloyd;
use crate::math::random::{Random, sample};
use crate::math::seeding::{merge_down, spread_out};

const MOST_CANDIDATES: usize = 12;
const CANDIDATE_ROWS: usize = 10_000;
/// Seeds are drawn from so many rows for each cluster, and settle on so many.
const SEEDING_ROWS: usize = 64;
const SETTLING_ROWS: usize = 400;
const SETTLING_ITERATIONS: usize = 15;

/// K-means: round clusters, each row with its nearest centre.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of clusters. Default: the one from 2 to 12 with the best silhouette.
    #[schemars(range(min = 1, max = 4096))]
    k: Option<usize>,
    /// The number of starts from new k-means++ seeds; the best is kept. Default: 20, and fewer on large tables.
    #[schemars(range(min = 1, max = 10_000))]
    restarts: Option<usize>,
    /// A start ends after so many iterations, if rows still change cluster.
    #[schemars(range(min = 1, max = 1_000_000))]
    max_iterations: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self { k: None, restarts: None, max_iterations: 300 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct KMeans {
    clustering: Clustering,
    iterations: usize,
    converged: bool,
    candidates: Vec<Candidate>,
}

#[derive(Serialize, Deserialize)]
struct Candidate {
    k: usize,
    silhouette: Option<f64>,
}

/// The outcome of one start.
struct Run {
    centers: Array2<f64>,
    labels: Vec<u32>,
    /// For each iteration, how many rows changed cluster.
    moved: Vec<usize>,
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let (k, mut distinct) = (self.k.unwrap_or(1), foldhash::HashSet::default());
        let keys = |row: u32| {
            data.inputs.columns.iter().map(move |x| (x.key(row as usize) + 0.0).to_bits())
        };
        let has_enough = data.inputs.rows.iter().any(|&row| {
            distinct.insert(keys(row).collect::<Vec<_>>());
            distinct.len() >= k
        });
        if has_enough { Ok(()) } else { Err(too_few_rows(k, distinct.len())) }
    }

    fn memory(&self, shape: Shape) -> f64 {
        let k = self.k.unwrap_or(MOST_CANDIDATES) as f64;
        8.0 * (shape.rows * (shape.inputs + 12.0)
            + (100.0 * k + 4000.0).min(3.0 * shape.rows) * shape.inputs)
    }

    fn components(&self) -> Option<usize> {
        self.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.encoder();
        let points = encoder.encode(&data.inputs);
        let (candidates, ctx) = match self.k {
            Some(_) => (Vec::new(), *ctx),
            None => (self.candidates(&points, &ctx.part(0.0..0.5).trial())?, ctx.part(0.5..1.0)),
        };
        let score = |candidate: &&Candidate| candidate.silhouette.unwrap_or(-1.0);
        let best = candidates.iter().rev().max_by(|a, b| score(a).total_cmp(&score(b)));
        let k = self.k.or(best.map(|best| best.k)).unwrap_or(1);
        ctx.resolve("k", k);

        let Run { centers, labels, moved } = self.best_run(&points, k, &ctx)?;
        let converged = moved.last() == Some(&0);
        if !converged {
            let message =
                "Rows were still changing cluster at `max_iterations`. Raise it for a closer fit.";
            ctx.warn("not_converged", message);
        }
        let clustering = Clustering::new(encoder, data.inputs.rows, &points, &centers, &labels);
        Ok(Box::new(KMeans { clustering, iterations: moved.len() - 1, converged, candidates }))
    }
}

impl Params {
    /// The silhouette of each count of clusters, on a sample.
    fn candidates(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Vec<Candidate>> {
        let points =
            points.select(Axis(0), &sample(&mut ctx.random(), points.nrows(), CANDIDATE_ROWS));
        let most =
            spread_out(&points, MOST_CANDIDATES, &mut ctx.random(), || ctx.keep_going())?.nrows();
        let quick =
            Self { restarts: Some(3), max_iterations: self.max_iterations.min(50), k: None };
        let candidate = |k| {
            let run = quick.best_run(&points, k, &ctx.nth(k - 2, most - 1))?;
            Ok(Candidate { k, silhouette: silhouette(&points, &run.labels) })
        };
        (2..=most).map(candidate).collect()
    }

    fn best_run(&self, points: &Array2<f64>, k: usize, ctx: &FitCtx) -> Result<Run> {
        let restarts = self.restarts.unwrap_or((100_000_000 / (points.len() * k)).clamp(1, 20));
        ctx.resolve("restarts", restarts);
        let (mut random, mut best) = (ctx.random(), None);
        let mut start = |ctx: &FitCtx| {
            let centers = seeds(points, k, &mut random, &ctx.part(0.0..0.3).trial())?;
            self.run(points, centers, &ctx.part(0.3..1.0))
        };
        if restarts == 1 {
            return start(ctx);
        }
        for restart in 0..restarts {
            let run = start(&ctx.nth(restart, restarts).trial())?;
            let inertia: f64 = distances_to_own(points, &run.centers, &run.labels).iter().sum();
            if best.as_ref().is_none_or(|(least, _)| inertia < *least) {
                best = Some((inertia, run));
            }
        }
        let (_, best) = best.expect("there is at least one start");
        // Only now is it known whose curve to show.
        (1..).zip(&best.moved).try_for_each(|(step, &moved)| self.record(step, moved, ctx))?;
        Ok(best)
    }

    fn run(&self, points: &Array2<f64>, centers: Array2<f64>, ctx: &FitCtx) -> Result<Run> {
        let (mut lloyd, mut moved) = (Lloyd::new(points, centers), Vec::new());
        loop {
            let count = lloyd.assign(|| ctx.keep_going())?;
            moved.push(count);
            self.record(moved.len(), count, ctx)?;
            // Duplicate rows can leave a cluster empty however often it is refilled.
            let is_late =
                moved.len() > self.max_iterations + if lloyd.has_empty_cluster() { 10 } else { 0 };
            if count == 0 || is_late {
                return Ok(Run { centers: lloyd.centers, labels: lloyd.labels, moved });
            }
            lloyd.recenter();
        }
    }

    fn record(&self, step: usize, moved: usize, ctx: &FitCtx) -> Result<()> {
        ctx.record(step, self.max_iterations + 1, &[("reassigned", moved as f64)])
    }
}

/// The `k` centres to start from.
fn seeds(points: &Array2<f64>, k: usize, random: &mut Random, ctx: &FitCtx) -> Result<Array2<f64>> {
    if points.nrows() > SEEDING_ROWS * k.max(32) {
        let centers = settled_seeds(points, k, random, ctx)?;
        // There are fewer when a sample misses rare rows.
        if centers.nrows() == k {
            return Ok(centers);
        }
    }
    let centers = spread_out(points, k, random, || ctx.keep_going())?;
    if centers.nrows() < k { Err(too_few_rows(k, centers.nrows())) } else { Ok(centers) }
}

/// Too many seeds settle on a sample, far-off rows join them, and the closest are merged. That leaves
/// fewer groups with two centres or none, and the centres then move so little that most rows need no second look.
fn settled_seeds(
    points: &Array2<f64>,
    k: usize,
    random: &mut Random,
    ctx: &FitCtx,
) -> Result<Array2<f64>> {
    let mut some = |per_cluster| {
        points.select(Axis(0), &sample(random, points.nrows(), per_cluster * k.max(32)))
    };
    let (seeding, settling) = (some(SEEDING_ROWS), some(SETTLING_ROWS));
    let seeds = spread_out(&seeding, k + k / 2 + 1, random, || ctx.keep_going())?;
    let brief = Params { max_iterations: SETTLING_ITERATIONS, ..Params::default() };
    let mut lloyd = Lloyd::new(&settling, brief.run(&settling, seeds, ctx)?.centers);
    lloyd.assign(|| ctx.keep_going())?;
    let centers = merge_down(lloyd.clusters(), k, || ctx.keep_going())?;

    let mut lloyd = Lloyd::new(points, centers);
    lloyd.assign(|| ctx.keep_going())?;
    merge_down(lloyd.clusters_with_far_points(k.min(16), random), k, || ctx.keep_going())
}

fn too_few_rows(k: usize, distinct: usize) -> Error {
    let detail =
        format!("{k} clusters need {k} distinct rows, and there are {distinct}. Lower `k`.");
    Error::invalid("/params/k", detail)
}

impl Model for KMeans {
    fn predict(&self, inputs: &Inputs, _ctx: &FitCtx) -> Result<Answers> {
        let points = self.clustering.encoder.encode(inputs);
        Ok(Output::Clusters(Centers::new(&self.clustering.centers).assign(&points)).into())
    }

    fn footprint(&self) -> Footprint {
        let centers = &self.clustering.centers;
        Footprint {
            bytes: self.clustering.memory(),
            work_per_row: centers.len(),
            bytes_per_row: 8 * centers.ncols(),
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let Clustering { centers, encoder, compactness, .. } = &self.clustering;
        let centers =
            centers.outer_iter().map(|center| encoder.decode(&center.to_vec(), names.features));
        Ok(json!({
            "centers": centers.collect::<Vec<_>>(),
            "inertia": compactness.inertia,
            "scale": encoder.scale,
            "iterations": self.iterations,
            "converged": self.converged,
            "candidates": self.candidates,
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }
}
