//! How many clusters there are: as many as were asked for, or the count that scores best.

use ndarray::{Array2, Axis};
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::learn::metrics::{Compactness, silhouette};
use crate::learn::{Data, FitCtx, is_tiny, means};
use crate::math::centers::{distances_to_own, squares_to_own};
use crate::math::linalg::{eigen, product, scatter};
use crate::math::moments::Moments;
use crate::math::norm::Norm;
use crate::math::pick;
use crate::math::random::sample;

/// The gap statistic compares so many of the rows with so many tables of uniform noise.
const GAP_ROWS: usize = 1000;
const GAP_REFERENCES: usize = 10;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counting {
    /// The number of clusters. Default: the one that scores best by `criterion`.
    #[schemars(range(min = 1, max = 4096))]
    pub k: Option<usize>,
    /// What chooses `k`: `silhouette`, `calinski_harabasz`, `davies_bouldin`, or `gap`, which alone can find that there is just one cluster.
    criterion: Criterion,
    /// The most clusters that are tried.
    #[schemars(range(min = 2, max = 100))]
    pub max_k: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Criterion {
    Silhouette,
    CalinskiHarabasz,
    DaviesBouldin,
    Gap,
}

impl Default for Counting {
    fn default() -> Self {
        Self { k: None, criterion: Criterion::Silhouette, max_k: 12 }
    }
}

/// The labels of some points in 1, 2, 3… clusters, up to a count or as far as there are distinct points.
pub type Partitions = Vec<Vec<u32>>;

/// The count, and for each that was tried `k` and its score.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Count {
    pub k: usize,
    pub candidates: Vec<Value>,
}

/// Refuses more clusters than `data` has distinct rows.
pub fn check_count(k: Option<usize>, data: &Data) -> Result<()> {
    let (k, mut distinct) = (k.unwrap_or(1), foldhash::HashSet::default());
    let keys =
        |row: u32| data.inputs.columns.iter().map(move |x| (x.key(row as usize) + 0.0).to_bits());
    let has_enough = data.inputs.rows.iter().any(|&row| {
        distinct.insert(keys(row).collect::<Vec<_>>());
        distinct.len() >= k
    });
    if has_enough { Ok(()) } else { Err(too_few_rows(k, distinct.len())) }
}

pub fn too_few_rows(k: usize, distinct: usize) -> Error {
    Error::invalid(
        "/params/k",
        format!("{k} clusters need {k} distinct rows, and there are {distinct}. Lower `k`."),
    )
}

pub fn some_points(points: &Array2<f64>, most: usize, ctx: &FitCtx) -> Array2<f64> {
    pick(points, &sample(&mut ctx.random(), points.nrows(), most))
}

impl Counting {
    /// `own` gives the partitions of `points`, and `other` those of any points.
    pub fn choose(
        self,
        (points, norm): (&Array2<f64>, Norm),
        own: impl FnOnce(&FitCtx) -> Result<Partitions>,
        other: impl Fn(&Array2<f64>, &FitCtx) -> Result<Partitions>,
        ctx: &FitCtx,
    ) -> Result<Count> {
        let count = match self.k {
            Some(k) => Count { k, candidates: Vec::new() },
            None if self.criterion == Criterion::Gap => {
                gap(&some_points(points, GAP_ROWS, ctx), norm, other, &ctx.trial())?
            }
            None => self.best((points, norm), &own(&ctx.trial())?, ctx)?,
        };
        if self.k.is_none() && count.k == self.max_k {
            ctx.warn(
                "most_clusters_chosen",
                "The best count is the largest that was tried. Raise `max_k` to try more.",
            );
        }
        ctx.resolve("k", count.k);
        Ok(count)
    }

    fn best(
        self,
        (points, norm): (&Array2<f64>, Norm),
        partitions: &Partitions,
        ctx: &FitCtx,
    ) -> Result<Count> {
        let (mut count, mut best) =
            (Count { k: partitions.len().clamp(1, 2), candidates: Vec::new() }, (false, f64::MIN));
        let name = json!(self.criterion).as_str().unwrap_or_default().to_owned();
        for (k, labels) in (1..).zip(partitions).skip(1) {
            ctx.keep_going()?;
            let by_centers = || {
                let mut centers = means(points, labels, k);
                norm.settle(&mut centers);
                Compactness::by_centers(
                    norm,
                    &centers,
                    labels,
                    &distances_to_own(points, &centers, labels, norm),
                )
            };
            let (score, sign) = match self.criterion {
                Criterion::CalinskiHarabasz => (by_centers().calinski_harabasz, 1.0),
                Criterion::DaviesBouldin => (by_centers().davies_bouldin, -1.0),
                _ => (silhouette(points, norm, labels), 1.0),
            };
            // Setting a few far rows apart from all the others scores well, and says nothing about the others.
            let mut sizes = vec![0; k];
            labels.iter().for_each(|&label| sizes[label as usize] += 1);
            let largest = sizes.iter().copied().max().unwrap_or(0);
            let has_groups = sizes.iter().filter(|&&size| !is_tiny(size, largest)).count() > 1;
            count.candidates.push(json!({"k": k, &name: score, "only_outliers": !has_groups}));
            if let Some(merit) =
                score.map(|score| (has_groups, sign * score)).filter(|&merit| merit > best)
            {
                (count.k, best) = (k, merit);
            }
        }
        Ok(count)
    }
}

/// The fewest clusters whose gap is within a standard error of the next (Tibshirani, Walther and Hastie, 2001).
/// Evenly placed clusters give a flat start, so the gap must also have made half of its whole rise.
/// A rise that chance explains means one cluster.
fn gap(
    points: &Array2<f64>,
    norm: Norm,
    partition: impl Fn(&Array2<f64>, &FitCtx) -> Result<Partitions>,
    ctx: &FitCtx,
) -> Result<Count> {
    let log_inertias = |points: &Array2<f64>, index: usize| {
        let inertia = |(k, labels): (usize, &Vec<u32>)| {
            squares_to_own(points, &means(points, labels, k), labels).iter().sum::<f64>()
        };
        let partitions = partition(points, &ctx.nth(index, GAP_REFERENCES + 1))?;
        Result::<Vec<f64>>::Ok(
            (1..).zip(&partitions).map(|x| inertia(x).max(f64::MIN_POSITIVE).ln()).collect(),
        )
    };
    // The noise fills a box along the principal axes, since a slanted cloud leaves most of an upright box empty.
    let middle = points.sum_axis(Axis(0)) / points.nrows() as f64;
    let scatter = (points.ncols() <= GAP_ROWS)
        .then(|| scatter(points, &middle.to_vec(), || ctx.keep_going()))
        .transpose()?;
    let axes = scatter.and_then(|scatter| Some(eigen(&scatter)?.1));
    let turned = axes.as_ref().map(|axes| product(points.view(), axes.view()));
    let ranges = Vec::from_iter(
        turned
            .as_ref()
            .unwrap_or(points)
            .columns()
            .into_iter()
            .map(|column| Moments::of(&column.to_vec())),
    );
    let (own, mut random) = (log_inertias(points, 0)?, ctx.random());
    let mut reference = |index| {
        let mut noise = Array2::from_shape_fn(points.dim(), |(_, at)| {
            ranges[at].min + (ranges[at].max - ranges[at].min) * random.random::<f64>()
        });
        noise = axes.as_ref().map(|axes| product(noise.view(), axes.t())).unwrap_or(noise);
        norm.settle(&mut noise);
        log_inertias(&noise, index)
    };
    let references = (1..=GAP_REFERENCES).map(&mut reference).collect::<Result<Vec<_>>>()?;
    let gap = |(at, own): (usize, &f64)| {
        let expected = Moments::of(&Vec::from_iter(
            references.iter().filter_map(|logs| logs.get(at).copied()),
        ));
        (expected.mean - own, expected.std * (1.0 + 1.0 / GAP_REFERENCES as f64).sqrt())
    };
    let gaps: Vec<(f64, f64)> = own.iter().enumerate().map(gap).collect();
    let halfway = gaps[0].0.midpoint(gaps.iter().map(|gap| gap.0).fold(f64::MIN, f64::max));
    let is_enough = |pair: &[(f64, f64)]| {
        pair[0].0 >= pair[1].0 - pair[1].1 && pair[0].0 + 2.0 * pair[0].1 >= halfway
    };
    let is_even = gaps.iter().all(|(gap, error)| gap - gaps[0].0 <= 2.5 * error.hypot(gaps[0].1));
    let k = if is_even {
        1
    } else {
        gaps.windows(2).position(is_enough).map_or(gaps.len(), |at| at + 1)
    };
    let candidates = (1..)
        .zip(&gaps)
        .map(|(k, (gap, error))| json!({"k": k, "gap": gap, "standard_error": error}))
        .collect();
    Ok(Count { k, candidates })
}
