//! Penalised least squares, with the penalty that has the least leave-one-out error.

use ndarray::{Array1, Array2, Axis};

use crate::error::{Code, Error, Result};
use crate::learn::{FitCtx, Weights};
use crate::math::linalg::{cross_product, product};
use crate::math::ridge::{Equations, Solution};

const MOST_CANDIDATES: usize = 25;
/// Beyond so many rows, each is taken to have the mean leverage.
const MOST_EXACT_ROWS: usize = 5000;

/// The weights for centred `x` and `y`.
pub fn fit(
    mut x: Array2<f64>,
    mut y: Array2<f64>,
    weights: &Weights,
    l2: Option<f64>,
    ctx: &FitCtx,
) -> Result<Array2<f64>> {
    let mut constant = Array2::ones((x.nrows(), 1));
    weights.relative().scale_by_roots(&mut constant);
    [&mut x, &mut y].into_iter().for_each(|values| weights.scale_by_roots(values));
    let system = System::new(&x, &y, constant.remove_axis(Axis(1)));
    let candidates = l2.map_or_else(|| system.candidates(), |l2| vec![l2]);
    let mut best: Option<(f64, Solution)> = None;
    for (done, &l2) in candidates.iter().enumerate() {
        ctx.advance(done, candidates.len())?;
        best = [best, system.solve(l2)].into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
    }
    let (_, best) = best.ok_or_else(|| {
        Error::new(
            Code::FitFailed,
            "The inputs repeat each other too closely to solve for. Raise `l2`.",
        )
    })?;
    ctx.resolve("l2", best.l2);
    Ok(if system.is_wide { cross_product(x.view(), best.weights.view()) } else { best.weights })
}

/// The normal equations. With more inputs than rows they are the dual ones, which are then smaller.
struct System<'a> {
    x: &'a Array2<f64>,
    y: &'a Array2<f64>,
    /// What the intercept multiplies: all ones, unless rows are weighted.
    constant: Array1<f64>,
    is_wide: bool,
    equations: Equations,
}

impl<'a> System<'a> {
    fn new(x: &'a Array2<f64>, y: &'a Array2<f64>, constant: Array1<f64>) -> Self {
        let is_wide = x.ncols() + 1 >= x.nrows();
        let (gram, right) = if is_wide {
            // Centring leaves one direction empty. A constant fills it, and changes no weight.
            let gram = product(x.view(), x.t());
            let filling = &constant.view().insert_axis(Axis(1))
                * &constant
                * gram.diag().mean().unwrap_or_default();
            (gram + filling, y.clone())
        } else {
            (cross_product(x.view(), x.view()), cross_product(x.view(), y.view()))
        };
        let (squares, rows) = (y.pow2().sum_axis(Axis(0)), x.nrows() as f64);
        Self { x, y, constant, is_wide, equations: Equations { gram, right, squares, rows } }
    }

    /// Penalties from too weak to matter to so strong that nothing is learned, in equal ratios.
    fn candidates(&self) -> Vec<f64> {
        let diagonal =
            || self.equations.gram.diag().into_iter().copied().filter(|&entry| entry > 0.0);
        let least = (diagonal().reduce(f64::min).unwrap_or(1.0) * 1e-9).log10().floor();
        let most = (diagonal().reduce(f64::max).unwrap_or(1.0) * 100.0).log10().ceil();
        let step = (2.0 * (most - least) / MOST_CANDIDATES as f64).ceil() / 2.0;
        let powers =
            (0..).map(|index| most - f64::from(index) * step).take_while(|&power| power >= least);
        powers.map(|power| 10_f64.powf(power)).collect()
    }

    /// The leave-one-out error, and the solution.
    fn solve(&self, l2: f64) -> Option<(f64, Solution)> {
        let (solution, rows) = (self.equations.solve(l2)?, self.equations.rows);
        let error = if self.is_wide {
            let filled = solution.inverse.dot(&self.constant).dot(&self.constant) / (rows * rows);
            let own_parts = &solution.inverse.diag() - self.constant.pow2() * filled;
            (&solution.weights / &own_parts.insert_axis(Axis(1))).pow2().sum()
        } else if self.x.nrows() <= MOST_EXACT_ROWS {
            solution.left_out_misses(self.x, self.y, rows).pow2().sum()
        } else {
            solution.generalised_error(rows)
        };
        Some((if error.is_nan() { f64::INFINITY } else { error }, solution))
    }
}
