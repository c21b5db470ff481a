//! The combinatorial algorithm: the best subset of the terms of one polynomial in all inputs.

use ndarray::Array2;
use rayon::prelude::*;

use super::criterion::{Judge, Products};
use super::network::{Level, Network, Node, Range, evaluate, terms};
use super::{Polynomial, Search};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::linalg::gram;
use crate::math::{flat, row};

/// Every subset of a size is tried while there are at most so many. After that, only the `keep` best grow.
const MOST_SUBSETS: f64 = 200_000.0;

impl Search<'_> {
    pub fn combinatorial(&self, ctx: &FitCtx) -> Result<Network> {
        let (factors, rows, cut) = (self.factors(), self.target.len(), self.judge.fitting_rows());
        let (fitting, checking) = (
            self.term_products(&factors, 0..cut, ctx)?,
            self.term_products(&factors, cut..rows, ctx)?,
        );
        let products =
            Products { parts: [flat(&fitting), flat(&checking)], size: factors.len() + 1 };

        // Every subset holds the constant, which is term 0.
        let (mut ranked, mut levels) = (vec![(f64::INFINITY, vec![0])], Vec::new());
        let (mut best, mut is_exhaustive) = (ranked[0].clone(), true);
        let most = self.params.max_terms.min(factors.len() - 1);
        for size in 1..=most {
            is_exhaustive &=
                ranked.len() as f64 * (factors.len() - size) as f64 / size as f64 <= MOST_SUBSETS;
            ranked.truncate(if is_exhaustive { usize::MAX } else { self.keep });
            let subsets = grown(ranked.iter().map(|x| &x.1[..]), factors.len(), is_exhaustive);
            let judge = |judge: &mut Judge, subset: Vec<usize>| {
                ctx.keep_going().map(|()| (judge.criterion(products, &subset), subset))
            };
            ranked = subsets
                .into_par_iter()
                .with_min_len(256)
                .map_with(self.judge.clone(), judge)
                .collect::<Result<_>>()?;
            ranked.par_sort_by(|a, b| a.0.total_cmp(&b.0));
            levels.push(Level { criterion: ranked[0].0, candidates: ranked.len() });
            ctx.record(size, most, &[("criterion", ranked[0].0)])?;
            if size == 1 || self.judge.is_better(ranked[0].0, best.0) {
                best = ranked[0].clone();
            } else if size > best.1.len() {
                break;
            }
        }
        let (subset, mut judge) = (best.1, self.judge.clone());
        let terms = terms(
            judge.fit(products, &subset, &[0, 1]),
            subset.iter().map(|&term| factors[term].clone()),
        );
        let range = Range::around(&evaluate(&terms, rows, |input| row(self.inputs, input)));
        Ok(Network { nodes: vec![Node { terms, range }], levels, level: subset.len() - 1 })
    }

    /// The factors of each term, the simplest first.
    fn factors(&self) -> Vec<Vec<usize>> {
        let inputs = || 0..self.inputs.nrows();
        let mut factors: Vec<Vec<usize>> =
            [vec![]].into_iter().chain(inputs().map(|a| vec![a])).collect();
        if self.params.polynomial != Polynomial::Linear {
            factors.extend(inputs().flat_map(|b| (0..b).map(move |a| vec![a, b])));
        }
        if self.params.polynomial == Polynomial::Quadratic {
            factors.extend(inputs().map(|a| vec![a, a]));
        }
        factors
    }

    fn term_products(
        &self,
        factors: &[Vec<usize>],
        rows: std::ops::Range<usize>,
        ctx: &FitCtx,
    ) -> Result<Array2<f64>> {
        gram((rows.len(), factors.len() + 1), |range, block: &mut [f64]| {
            for (at, out) in range.zip(block.chunks_mut(factors.len() + 1)) {
                let point = self.inputs.column(rows.start + at).to_vec();
                for (out, factors) in out.iter_mut().zip(factors) {
                    *out = factors.iter().map(|&input| point[input]).product();
                }
                out[factors.len()] = self.target[rows.start + at];
            }
            ctx.keep_going()
        })
    }
}

/// Each of `subsets` with one more of `count` terms. If these are all the subsets, a later term is enough.
fn grown<'a>(
    subsets: impl Iterator<Item = &'a [usize]>,
    count: usize,
    are_all: bool,
) -> Vec<Vec<usize>> {
    let mut grown = Vec::new();
    for subset in subsets {
        for term in if are_all { subset[subset.len() - 1] + 1..count } else { 1..count } {
            if let Err(place) = subset.binary_search(&term) {
                grown.push([&subset[..place], &[term], &subset[place..]].concat());
            }
        }
    }
    grown.par_sort_unstable();
    grown.dedup();
    grown
}
