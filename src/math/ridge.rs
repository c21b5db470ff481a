//! The normal equations of penalised least squares.

use ndarray::{Array1, Array2, Axis};

use super::linalg::{inverse, product};

/// Each diagonal entry grows by this share, which lets inputs that repeat each other be solved for.
const JITTER: f64 = 1e-11;

/// For centred inputs X and targets Y.
pub struct Equations {
    /// XᵀX
    pub gram: Array2<f64>,
    /// XᵀY
    pub right: Array2<f64>,
    /// The sum of squares of each target.
    pub squares: Array1<f64>,
    pub rows: f64,
}

pub struct Solution {
    pub l2: f64,
    pub weights: Array2<f64>,
    /// Of the penalised Gram matrix.
    pub inverse: Array2<f64>,
    /// The sum of the squared misses of each target.
    pub misses: Array1<f64>,
    /// The effective number of parameters, with the intercept.
    pub freedom: f64,
}

impl Equations {
    /// None if the equations are singular, as far as rounding can tell.
    pub fn solve(&self, l2: f64) -> Option<Solution> {
        let addition = |entry| if entry > 0.0 { l2 + JITTER * entry } else { l2.max(1.0) };
        let (added, mut penalised) = (self.gram.diag().mapv(addition), self.gram.clone());
        penalised.diag_mut().scaled_add(1.0, &added);
        let (inverse, weights) = inverse(&penalised, &self.right)?;
        let explained = (&weights * &self.right).sum_axis(Axis(0)) + added.dot(&weights.pow2());
        let misses = (&self.squares - &explained).mapv(|sum| sum.max(0.0));
        let freedom = inverse.nrows() as f64 - inverse.diag().dot(&added) + 1.0;
        let is_finite = weights.iter().all(|x| x.is_finite());
        is_finite.then_some(Solution { l2, weights, inverse, misses, freedom })
    }
}

impl Solution {
    /// The mean leave-one-out error, if each of `rows` had the mean leverage (Golub, Heath and Wahba, 1979).
    pub fn generalised_error(&self, rows: f64) -> f64 {
        match 1.0 - self.freedom / rows {
            left if left > 0.0 => self.misses.sum() / rows / (left * left),
            _ => f64::INFINITY,
        }
    }

    /// By how much the fit would miss `y` at `x`, which are some of its `rows`, without that row.
    pub fn left_out_misses(&self, x: &Array2<f64>, y: &Array2<f64>, rows: f64) -> Array2<f64> {
        let leverages = (product(x.view(), self.inverse.view()) * x).sum_axis(Axis(1)) + 1.0 / rows;
        (y - product(x.view(), self.weights.view())) / (1.0 - leverages).insert_axis(Axis(1))
    }
}
