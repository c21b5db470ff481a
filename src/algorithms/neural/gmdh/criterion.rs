//! The external criteria: how a polynomial is judged on rows that it was not fitted on.

use crate::math::small::solve;

/// Below this only rounding is left.
const PERFECT: f64 = 1e-12;

/// The sums of the products of some terms, of which the last is the target, over the fitting and the checking rows.
#[derive(Clone, Copy)]
pub struct Products<'a> {
    pub parts: [&'a [f64]; 2],
    pub size: usize,
}

#[derive(Clone)]
pub struct Judge {
    /// The weight of unbiasedness. Regularity has the rest.
    mix: f64,
    rows: [usize; 2],
    matrix: Vec<f64>,
    fits: [Vec<f64>; 2],
}

impl Products<'_> {
    /// The sum over the rows of a `part` of the square of a polynomial.
    fn square(self, part: usize, terms: impl Iterator<Item = (usize, f64)> + Clone) -> f64 {
        let with_all = |(a, x): (usize, f64)| {
            let row = &self.parts[part][a * self.size..];
            x * terms.clone().map(|(b, y)| y * row[b]).sum::<f64>()
        };
        terms.clone().map(with_all).sum()
    }
}

impl Judge {
    pub fn new(mix: f64, rows: [usize; 2]) -> Self {
        Self { mix, rows, matrix: Vec::new(), fits: Default::default() }
    }

    /// The rows before this one are for fitting, and the others for checking.
    pub fn fitting_rows(&self) -> usize {
        self.rows[0]
    }

    /// The best of many candidates gains a little by luck, and the more so the fewer rows check.
    pub fn is_better(&self, criterion: f64, best: f64) -> bool {
        let least_gain = (4.0 / self.rows[1] as f64).clamp(0.002, 0.2);
        best > PERFECT && criterion < best * (1.0 - least_gain)
    }

    /// The least-squares coefficients of `terms` over these `parts`, kept in the place of the first.
    pub fn fit(&mut self, products: Products, terms: &[usize], parts: &[usize]) -> &[f64] {
        let sum = |a: usize, b: usize| {
            parts.iter().map(|&part| products.parts[part][a * products.size + b]).sum::<f64>()
        };
        let fit = &mut self.fits[parts[0]];
        self.matrix.resize(terms.len() * terms.len(), 0.0);
        fit.clear();
        for (at, &a) in terms.iter().enumerate() {
            let lower = self.matrix[at * terms.len()..].iter_mut().zip(&terms[..=at]);
            lower.for_each(|(entry, &b)| *entry = sum(a, b));
            fit.push(sum(a, products.size - 1));
        }
        solve(&mut self.matrix, fit);
        fit
    }

    /// The criterion of the polynomial with these `terms`.
    pub fn criterion(&mut self, products: Products, terms: &[usize]) -> f64 {
        let fitted = terms.iter().copied().zip(self.fit(products, terms, &[0]).iter().copied());
        let regularity = products.square(1, fitted.chain([(products.size - 1, -1.0)]))
            / self.rows[1].max(1) as f64;
        let mut criterion = (1.0 - self.mix) * regularity;
        if self.mix > 0.0 {
            self.fit(products, terms, &[1]);
            let gaps = terms
                .iter()
                .enumerate()
                .map(|(at, &term)| (term, self.fits[0][at] - self.fits[1][at]));
            let disagreement = products.square(0, gaps.clone()) + products.square(1, gaps);
            criterion += self.mix * disagreement / (self.rows[0] + self.rows[1]) as f64;
        }
        // Rounding can leave a sum of squares a little below zero.
        if criterion.is_finite() { criterion.abs() } else { f64::INFINITY }
    }
}
