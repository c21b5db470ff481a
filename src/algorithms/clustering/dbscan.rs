//! `dbscan`: clusters are the connected regions of dense rows (Ester, Kriegel, Sander and Xu, 1996).

use std::sync::OnceLock;

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counting::some_points;
use crate::error::Result;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, NOISE, Names,
    Partition, Remembered, Scale, Shape, Space,
};
use crate::math::neighbors::{Index, Labels};
use crate::math::pick;
use crate::math::{argmax, rounded};

const KNEE_ROWS: usize = 4000;
const CURVE_POINTS: usize = 100;
/// A row that is exactly `eps` away, as its numbers were written, must not be lost to rounding.
const LEEWAY: f64 = 1.0 + 1e-12;

/// DBSCAN: clusters of any shape where rows lie densely, and noise elsewhere.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The radius of a neighbourhood. If it is given and `preprocess.scale` is not, nothing is scaled.
    /// Default: a little past the knee of the rows' sorted distances to their `min_points`-th nearest.
    #[schemars(extend("exclusiveMinimum" = 0))]
    eps: Option<f64>,
    /// A core row has so many rows within `eps`, counting itself. Default: 5; without `eps`, up to 20 on larger tables.
    #[schemars(range(min = 1))]
    min_points: Option<usize>,
    #[serde(flatten)]
    measure: Measure,
}

#[derive(Serialize, Deserialize)]
pub struct Dbscan {
    rows: Remembered,
    clustering: Clustering,
    eps: f64,
    /// For each core row, the first core row of its cluster. The others have none.
    #[serde(with = "crate::codec::array")]
    cores: Vec<u32>,
    #[serde(skip)]
    arranged: OnceLock<Labels>,
    /// The sorted distances that `eps` was chosen from, at even steps.
    knee_curve: Vec<f64>,
}

impl Params {
    fn min_points(&self, rows: usize) -> usize {
        self.min_points.unwrap_or(if self.eps.is_some() { 5 } else { (rows / 100).clamp(5, 20) })
    }
}

impl Learner for Params {
    fn check(&self, _data: &Data) -> Result<()> {
        self.measure.check()
    }

    fn usual_scale(&self) -> Scale {
        match self.measure.usual_scale() {
            Scale::Standard if self.eps.is_some() => Scale::None,
            usual => usual,
        }
    }

    fn memory(&self, shape: Shape) -> f64 {
        let knee = if self.eps.is_some() {
            0.0
        } else {
            32.0 * KNEE_ROWS as f64 * shape.rows.min(self.min_points(shape.rows as usize) as f64)
        };
        self.measure.memory(shape)
            + Remembered::memory(shape)
            + shape.rows * (16.0 * shape.inputs + 100.0)
            + knee
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let rows = Remembered::new(Space::fit(self.measure, data, ctx)?, &data.inputs);
        let (index, min_points, go) =
            (&rows.index, self.min_points(data.rows()), || ctx.keep_going());
        let (eps, knee_curve) =
            self.eps.map_or_else(|| knee(index, min_points, ctx), |eps| Ok((eps, Vec::new())))?;
        ctx.resolve("eps", eps);
        ctx.resolve("min_points", min_points);
        let square = index.norm().square_of(eps * LEEWAY);
        let is_core = index.crowded(square, min_points, go)?;
        let others = Vec::from_iter((0..data.rows()).filter(|&at| !is_core[at]));
        ctx.record(1, 3, &[("noise", others.len() as f64)])?;
        let roots = index.connect(square, &is_core, go)?.roots();
        let cores: Vec<u32> = roots
            .into_iter()
            .zip(is_core)
            .map(|(root, is_core)| if is_core { root } else { NOISE })
            .collect();

        // A row on the border of two clusters joins the one whose first core row is earlier.
        let (arranged, mut labels) = (index.arrange(&cores), cores.clone());
        let borders = index.least_label(&pick(index.points(), &others), square, &arranged, go)?;
        others.iter().zip(&borders).for_each(|(&at, &label)| labels[at] = label);
        ctx.record(
            2,
            3,
            &[("noise", borders.iter().filter(|&&label| label == NOISE).count() as f64)],
        )?;
        if others.len() == data.rows() {
            ctx.warn("all_noise", "No row has `min_points` rows within `eps`, so all are noise. Check `preprocess.scale`, raise `eps`, or lower `min_points`.");
        }
        let partition = Partition::new(labels).with_noise();
        let clustering =
            Clustering::new(rows.space.clone(), &data.inputs, index.points(), partition, ctx)?;
        Ok(Box::new(Dbscan { rows, clustering, eps, cores, arranged: arranged.into(), knee_curve }))
    }
}

/// The distance at which the sorted curve is farthest below its chord, and the curve.
fn knee(index: &Index, min_points: usize, ctx: &FitCtx) -> Result<(f64, Vec<f64>)> {
    let (points, norm) = (index.points(), index.norm());
    let rank = min_points.max(2).min(points.nrows());
    let nearest: Array2<_> =
        index.search(&some_points(points, KNEE_ROWS, ctx), rank, || ctx.keep_going())?;
    let mut distances = Vec::from_iter(
        nearest.column(rank - 1).iter().map(|x| norm.distance_of(x.squared_distance)),
    );
    distances.sort_by(f64::total_cmp);
    // The farthest rows would tilt the chord until the knee came just before them.
    let last = (distances.len() - 1) * 99 / 100;
    let sag = |at: usize| {
        distances[0] + (distances[last] - distances[0]) * at as f64 / last.max(1) as f64
            - distances[at]
    };
    let knee = argmax(&Vec::from_iter((0..=last).map(sag))).max(last * 3 / 4);
    // At the knee itself, the thin ends of clusters would still break off, so the neighbourhood gets twice the volume.
    let margin = (1.0 / points.ncols().max(2) as f64).exp2();
    // Where rows repeat, the knee can be at 0. Then only equal rows are neighbours.
    let least = nearest
        .iter()
        .map(|x| norm.distance_of(x.squared_distance))
        .filter(|&x| x > 0.0)
        .reduce(f64::min);
    let eps = if distances[knee] > 0.0 {
        distances[knee] * margin
    } else {
        least.map_or(1e-9, |least| least / 2.0)
    };
    Ok((
        rounded(eps, 3),
        distances.iter().step_by(distances.len().div_ceil(CURVE_POINTS)).copied().collect(),
    ))
}

impl Model for Dbscan {
    /// A new row joins a cluster as a border row does.
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (points, index) = (self.rows.space.embed(inputs), &self.rows.index);
        let (square, cores) = (
            index.norm().square_of(self.eps * LEEWAY),
            self.arranged.get_or_init(|| index.arrange(&self.cores)),
        );
        self.clustering.answers(
            &points,
            index.least_label(&points, square, cores, || ctx.keep_going())?,
            ctx,
        )
    }

    fn footprint(&self) -> Footprint {
        [self.rows.footprint(), self.clustering.footprint()].into_iter().sum()
    }

    fn details(&self, _names: &Names) -> Result<Value> {
        let (core, noise) =
            (self.cores.iter().filter(|&&label| label != NOISE).count(), self.clustering.noise());
        Ok(json!({
            "eps": self.eps,
            "scale": self.rows.space.encoder.scale,
            "k": self.clustering.count(),
            "rows": {"core": core, "border": self.cores.len() - core - noise, "noise": noise},
            "knee_curve": self.knee_curve,
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }
}
