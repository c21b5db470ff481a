//! Penalised least squares, with the penalty chosen by generalised cross-validation
//! (Golub, Heath and Wahba, 1979).

use ndarray::Array2;

use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::linalg::{cross_product, inverse, product};

/// Each diagonal entry grows by this share, which lets inputs that repeat each other be solved for.
const JITTER: f64 = 1e-11;
const MOST_CANDIDATES: usize = 25;
/// Counting each degree of freedom as somewhat more keeps small tables from being fitted too closely.
const FREEDOM_COST: f64 = 1.4;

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
struct System {
    is_wide: bool,
    gram: Array2<f64>,
    right: Array2<f64>,
    rows: f64,
    total_squares: f64,
}

struct Solution {
    l2: f64,
    unknowns: Array2<f64>,
    error: f64,
}

impl System {
    fn new(x: &Array2<f64>, y: &Array2<f64>) -> Self {
        let is_wide = x.ncols() > x.nrows();
        let (gram, right) = match is_wide {
            true => (product(x.view(), x.t()), y.clone()),
            false => (cross_product(x.view(), x.view()), cross_product(x.view(), y.view())),
        };
        Self { is_wide, gram, right, rows: x.nrows() as f64, total_squares: y.pow2().sum() }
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
        let freedom = inverse.nrows() as f64 - inverse.diag().dot(&added);
        let lengths = unknowns.pow2().sum_axis(ndarray::Axis(1));
        let residual = match self.is_wide {
            true => lengths.dot(&added.pow2()),
            false => self.total_squares - (&unknowns * &self.right).sum() - lengths.dot(&added),
        };
        let spare = (self.rows - 1.0 - FREEDOM_COST * freedom).max(f64::EPSILON);
        let error = residual.max(f64::EPSILON * self.total_squares) / (spare * spare);
        unknowns.iter().all(|x| x.is_finite()).then_some(Solution { l2, unknowns, error })
    }
}
