//! The multilayer algorithm: partial polynomials of pairs, of which the best feed the next layer.

use std::borrow::Cow;

use ndarray::aview1;
use rayon::prelude::*;

use super::criterion::Products;
use super::network::{Level, Network, Node, Range, Term, evaluate, terms};
use super::{Polynomial, Search};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::moments::cross_moments;
use crate::math::{grain, row};

/// The powers of a and of b in each term of the full partial polynomial.
const POWERS: [(usize, usize); 6] = [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)];
const SIZE: usize = POWERS.len() + 1;

/// A criterion, and the positions of the two variables that earned it.
type Pair = (f64, usize, usize);

/// An input or a partial polynomial's output.
struct Variable<'a> {
    /// An input's position, or after those a partial's.
    id: usize,
    values: Cow<'a, [f64]>,
    /// Over each part of the rows: the sums of its powers 0 to 4, and of the target times its powers 0 to 2.
    sums: [([f64; 5], [f64; 3]); 2],
}

impl<'a> Search<'a> {
    pub fn multilayer(&self, ctx: &FitCtx) -> Result<Network> {
        let count = self.inputs.nrows();
        let inputs: Vec<Variable> = (0..count)
            .into_par_iter()
            .map(|id| self.variable(id, row(self.inputs, id).into()))
            .collect();
        let squares = self.parts(self.target).map(|part| aview1(part).dot(&aview1(part)));
        // The pair behind each partial polynomial that was kept, and the best of these.
        let (mut partials, mut best) = (Vec::<[usize; 2]>::new(), (f64::INFINITY, 0, 0));
        let (mut outputs, mut levels) = (Vec::<Variable>::new(), Vec::new());
        for layer in 1..=self.params.max_layers {
            let reused = inputs.iter().filter(|_| layer == 1 || self.params.reuse_inputs);
            let variables: Vec<&Variable> = outputs.iter().chain(reused).collect();
            if layer > 1 && variables.len() < 2 {
                break;
            }
            let (pairs, candidates) = self.best_pairs(
                &variables,
                if layer == 1 { count } else { outputs.len() },
                squares,
                ctx,
            )?;
            let criterion = pairs[0].0;
            levels.push(Level { criterion, candidates });
            ctx.record(layer, self.params.max_layers, &[("criterion", criterion)])?;
            if layer > 1 && !self.judge.is_better(criterion, best.0) {
                break;
            }
            let first = count + partials.len();
            best = (criterion, layer, first);
            partials.extend(pairs.iter().map(|&(_, a, b)| [variables[a].id, variables[b].id]));
            let output = |(at, &(_, a, b)): (usize, &Pair)| {
                self.variable(
                    first + at,
                    self.fit([variables[a], variables[b]], squares, &[0]).1.into(),
                )
            };
            outputs = pairs
                .par_iter()
                .enumerate()
                .with_min_len(grain(self.target.len()))
                .map(output)
                .collect();
        }
        Ok(Network { nodes: self.refit(inputs, &partials, best.2, squares), levels, level: best.1 })
    }

    /// The `keep` best pairs of `variables` of which the first is among the `new` ones, and how many were tried.
    fn best_pairs(
        &self,
        variables: &[&Variable],
        new: usize,
        squares: [f64; 2],
        ctx: &FitCtx,
    ) -> Result<(Vec<Pair>, usize)> {
        // A lone input is paired with itself, which gives a polynomial in one variable.
        let partners = |a: usize| a + usize::from(variables.len() > 1)..variables.len();
        let used = self.used_terms();
        let best_of = |mut pairs: Vec<Pair>| {
            pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
            pairs.truncate(self.keep);
            pairs
        };
        let with_first = |a: usize| {
            let mut judge = self.judge.clone();
            let judge_pair = |b: usize| {
                let [fitting, checking] = self.products([variables[a], variables[b]], squares);
                let criterion =
                    judge.criterion(Products { parts: [&fitting, &checking], size: SIZE }, &used);
                ctx.keep_going().map(|()| (criterion, a, b))
            };
            partners(a).map(judge_pair).collect::<Result<Vec<_>>>()
        };
        let pairs = (0..new)
            .into_par_iter()
            .map(with_first)
            .try_reduce(Vec::new, |a, b| Ok(best_of([a, b].concat())))?;
        Ok((best_of(pairs), (0..new).map(|a| partners(a).len()).sum()))
    }

    /// The partials that lead to `last`, fitted anew on all rows.
    fn refit(
        &self,
        inputs: Vec<Variable<'a>>,
        partials: &[[usize; 2]],
        last: usize,
        squares: [f64; 2],
    ) -> Vec<Node> {
        let count = inputs.len();
        let mut needed = std::collections::BTreeSet::from([last]);
        for id in (count..=last).rev() {
            if needed.contains(&id) {
                needed.extend(partials[id - count].into_iter().filter(|&source| source >= count));
            }
        }
        let place = |id: usize| if id < count { id } else { count + needed.range(..id).count() };
        let (mut variables, mut nodes) = (inputs, Vec::new());
        for id in &needed {
            let (terms, values) = self.fit(
                partials[id - count].map(|source| &variables[place(source)]),
                squares,
                &[0, 1],
            );
            nodes.push(Node { terms, range: Range::around(&values) });
            variables.push(self.variable(variables.len(), values.into()));
        }
        nodes
    }

    fn used_terms(&self) -> Vec<usize> {
        Vec::from_iter(
            0..match self.params.polynomial {
                Polynomial::Linear => 3,
                Polynomial::Bilinear => 4,
                Polynomial::Quadratic => 6,
            },
        )
    }

    /// The partial polynomial of a `pair`, fitted on these `parts` of the rows, and its value in all rows.
    fn fit(
        &self,
        pair: [&Variable; 2],
        squares: [f64; 2],
        parts: &[usize],
    ) -> (Vec<Term>, Vec<f64>) {
        let ([fitting, checking], mut judge) = (self.products(pair, squares), self.judge.clone());
        let coefficients = judge.fit(
            Products { parts: [&fitting, &checking], size: SIZE },
            &self.used_terms(),
            parts,
        );
        let factors =
            POWERS.iter().map(|&(a, b)| [vec![pair[0].id; a], vec![pair[1].id; b]].concat());
        let terms = terms(coefficients, factors);
        let values =
            evaluate(&terms, self.target.len(), |id| &pair[usize::from(id != pair[0].id)].values);
        (terms, values)
    }

    fn parts<'b>(&self, values: &'b [f64]) -> [&'b [f64]; 2] {
        values.split_at(self.judge.fitting_rows()).into()
    }

    fn variable(&self, id: usize, values: Cow<'a, [f64]>) -> Variable<'a> {
        let sums = [0, 1].map(|part| {
            let (own, target) = (self.parts(&values)[part], self.parts(self.target)[part]);
            let [second, third, _, fourth, _, _, with_target] = cross_moments(own, own, target);
            let (own, target) = (aview1(own), aview1(target));
            (
                [own.len() as f64, own.sum(), second, third, fourth],
                [target.sum(), target.dot(&own), with_target],
            )
        });
        Variable { id, values, sums }
    }

    /// `squares` holds the target's sum of squares over each part.
    fn products(&self, [a, b]: [&Variable; 2], squares: [f64; 2]) -> [[f64; SIZE * SIZE]; 2] {
        [0, 1].map(|part| {
            let [own, other, target] =
                [&a.values, &b.values, self.target].map(|values| self.parts(values)[part]);
            let [ab, aab, abb, aaab, aabb, abbb, yab] = cross_moments(own, other, target);
            let sum = |powers| match powers {
                (power, 0) => a.sums[part].0[power],
                (0, power) => b.sums[part].0[power],
                (of_a, of_b) => {
                    [[ab, abb, abbb], [aab, aabb, 0.0], [aaab, 0.0, 0.0]][of_a - 1][of_b - 1]
                }
            };
            std::array::from_fn(|at| {
                match [at / SIZE, at % SIZE].map(|term| POWERS.get(term).copied()) {
                    [Some(x), Some(y)] => sum((x.0 + y.0, x.1 + y.1)),
                    [Some((power, 0)), None] | [None, Some((power, 0))] => a.sums[part].1[power],
                    [Some((0, power)), None] | [None, Some((0, power))] => b.sums[part].1[power],
                    [None, None] => squares[part],
                    _ => yab,
                }
            })
        })
    }
}
