//! K-means from several starts, which other clusterers start from too.

use ndarray::Array2;
use rayon::prelude::*;

use super::counting::too_few_rows;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::centers::squares_to_own;
use crate::math::lloyd::Lloyd;
use crate::math::norm::Norm;
use crate::math::pick;
use crate::math::random::{Random, sample};
use crate::math::seeding::{merge_down, spread_out};

/// Seeds are drawn from so many rows for each cluster, and settle on so many.
const SEEDING_ROWS: usize = 64;
const SETTLING_ROWS: usize = 400;
const SETTLING_ITERATIONS: usize = 15;

pub struct Starts {
    pub restarts: Option<usize>,
    pub max_iterations: usize,
    pub norm: Norm,
}

/// The outcome of one start.
pub struct Run {
    pub centers: Array2<f64>,
    pub labels: Vec<u32>,
    /// For each iteration, how many rows changed cluster.
    pub moved: Vec<usize>,
}

/// What `cluster` gives for each count from 1 to `most`, or as far as `points` has distinct ones.
pub fn for_each_count<T: Send>(
    points: &Array2<f64>,
    most: usize,
    ctx: &FitCtx,
    cluster: impl Fn(usize, &FitCtx) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let most = spread_out(points, most, &mut ctx.random(), || ctx.keep_going())?.nrows();
    (1..=most).into_par_iter().map(|k| cluster(k, &ctx.nth(k - 1, most))).collect()
}

impl Starts {
    /// Enough to judge a count by, or for another method to go on from.
    pub fn quick(norm: Norm) -> Self {
        Self { restarts: Some(3), max_iterations: 50, norm }
    }

    pub fn best_run(&self, points: &Array2<f64>, k: usize, ctx: &FitCtx) -> Result<Run> {
        let restarts = self.restarts.unwrap_or((100_000_000 / (points.len() * k)).clamp(1, 20));
        ctx.resolve("restarts", restarts);
        let (mut random, mut best) = (ctx.random(), None);
        let mut start = |ctx: &FitCtx| {
            let mut centers = seeds(points, k, &mut random, &ctx.part(0.0..0.3).trial())?;
            self.norm.settle(&mut centers);
            self.run(points, centers, &ctx.part(0.3..1.0))
        };
        if restarts == 1 {
            return start(ctx);
        }
        for restart in 0..restarts {
            let run = start(&ctx.nth(restart, restarts).trial())?;
            let inertia: f64 = squares_to_own(points, &run.centers, &run.labels).iter().sum();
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
            lloyd.recenter(self.norm);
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
    let mut some =
        |per_cluster| pick(points, &sample(random, points.nrows(), per_cluster * k.max(32)));
    let (seeding, settling) = (some(SEEDING_ROWS), some(SETTLING_ROWS));
    let seeds = spread_out(&seeding, k + k / 2 + 1, random, || ctx.keep_going())?;
    let brief =
        Starts { restarts: None, max_iterations: SETTLING_ITERATIONS, norm: Norm::Euclidean };
    let mut lloyd = Lloyd::new(&settling, brief.run(&settling, seeds, ctx)?.centers);
    lloyd.assign(|| ctx.keep_going())?;
    let centers = merge_down(lloyd.clusters(), k, || ctx.keep_going())?;

    let mut lloyd = Lloyd::new(points, centers);
    lloyd.assign(|| ctx.keep_going())?;
    merge_down(lloyd.clusters_with_far_points(k.min(16), random), k, || ctx.keep_going())
}
