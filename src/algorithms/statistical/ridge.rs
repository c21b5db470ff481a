//! Penalised least squares, with the penalty that has the least leave-one-out error.

use ndarray::{Array2, Axis};

use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::linalg::{cross_product, inverse, product};

/// Each diagonal entry grows by this share, which lets inputs that repeat each other be solved for.
const JITTER: f64 = 1e-11;
const MOST_CANDIDATES: usize = 25;
/// Beyond so many rows, each is taken to have the mean leverage (Golub, Heath and Wahba, 1979).
const MOST_EXACT_ROWS: usize = 5000;

/// The weights for centred `x` and `y`.
pub fn fit(x: &Array2<f64>, y: &Array2<f64>, l2: Option<f64>, ctx: &FitCtx) -> Result<Array2<f64>> {
    let system = System::new(x, y);
    let candidates = l2.map_or_else(|| system.candidates(), |l2| vec![l2]);
    let mut best: Option<Solution> = None;
    for (done, &l2) in candidates.iter().enumerate() {
        ctx.advance(done, candidates.len())?;
        best = [best, system.solve(l2)]
            .into_iter()
            .flatten()
            .min_by(|a, b| a.error.total_cmp(&b.error));
    }
    let best = best.ok_or_else(|| {
        Error::new(
            Code::FitFailed,
            "The inputs repeat each other too closely to solve for. Raise `l2`.",
        )
    })?;
    ctx.resolve("l2", best.l2);
    Ok(if system.is_wide { cross_product(x.view(), best.unknowns.view()) } else { best.unknowns })
}

/// The normal equations. With more inputs than rows they are the dual ones, which are then smaller.
struct System<'a> {
    x: &'a Array2<f64>,
    y: &'a Array2<f64>,
    is_wide: bool,
    gram: Array2<f64>,
    right: Array2<f64>,
}

struct Solution {
    l2: f64,
    unknowns: Array2<f64>,
    error: f64,
}

impl<'a> System<'a> {
    fn new(x: &'a Array2<f64>, y: &'a Array2<f64>) -> Self {
        let is_wide = x.ncols() + 1 >= x.nrows();
        let (gram, right) = if is_wide {
            // Centring leaves one direction empty. A constant fills it, and changes no weight.
            let gram = product(x.view(), x.t());
            (&gram + gram.diag().mean().unwrap_or_default(), y.clone())
        } else {
            (cross_product(x.view(), x.view()), cross_product(x.view(), y.view()))
        };
        Self { x, y, is_wide, gram, right }
    }

    /// Penalties from too weak to matter to so strong that nothing is learned, in equal ratios.
    fn candidates(&self) -> Vec<f64> {
        let diagonal = || self.gram.diag().into_iter().copied().filter(|&entry| entry > 0.0);
        let least = (diagonal().reduce(f64::min).unwrap_or(1.0) * 1e-9).log10().floor();
        let most = (diagonal().reduce(f64::max).unwrap_or(1.0) * 100.0).log10().ceil();
        let step = (2.0 * (most - least) / MOST_CANDIDATES as f64).ceil() / 2.0;
        let powers =
            (0..).map(|index| most - f64::from(index) * step).take_while(|&power| power >= least);
        powers.map(|power| 10_f64.powf(power)).collect()
    }

    fn solve(&self, l2: f64) -> Option<Solution> {
        let added = self
            .gram
            .diag()
            .mapv(|entry| if entry > 0.0 { l2 + JITTER * entry } else { l2.max(1.0) });
        let inverse = inverse(&(&self.gram + &Array2::from_diag(&added)))?;
        let unknowns = product(inverse.view(), self.right.view());
        let rows = self.x.nrows() as f64;
        let error = if self.is_wide {
            let own_parts = &inverse.diag() - inverse.sum() / (rows * rows);
            (&unknowns / &own_parts.insert_axis(Axis(1))).pow2().sum()
        } else if self.x.nrows() <= MOST_EXACT_ROWS {
            let leverages =
                (product(self.x.view(), inverse.view()) * self.x).sum_axis(Axis(1)) + 1.0 / rows;
            let misses = self.y - product(self.x.view(), unknowns.view());
            (misses / (1.0 - leverages).insert_axis(Axis(1))).pow2().sum()
        } else {
            let freedom = inverse.nrows() as f64 - inverse.diag().dot(&added) + 1.0;
            let explained =
                (&unknowns * &self.right).sum() + unknowns.pow2().sum_axis(Axis(1)).dot(&added);
            (self.y.pow2().sum() - explained) / (1.0 - freedom / rows).powi(2)
        };
        let error = if error.is_nan() { f64::INFINITY } else { error };
        unknowns.iter().all(|x| x.is_finite()).then_some(Solution { l2, unknowns, error })
    }
}
