//! Whether one weight vector for each class can give every point's own class the highest score.
//!
//! Scores are asked to put the own class ahead by 1. The squared distance to the nearest scores that do so is convex
//! in the weights, and its least value is 0 just if the points are separable (Ho and Kashyap, 1965).

use std::cell::Cell;
use std::ops::ControlFlow;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::lbfgs::minimise;
use super::linalg::{cross_product, eigen, product, scatter, whitening};
use super::{flat, flat_mut, pick};

/// Points that no margin of this many deviations parts count as inseparable.
const THINNEST: f64 = 1e-6;
const MOST_STEPS: usize = 5000;
const MOST_WORK: usize = 20_000_000_000;
const MOST_ROUNDS: usize = 50;
const FEWEST_AT_ONCE: usize = 500;

/// Weights have a column for each class, and a row for each coordinate and then for the bias.
#[derive(Clone, Copy)]
pub struct Classed<'a> {
    pub points: &'a Array2<f64>,
    pub codes: &'a [u32],
    pub classes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Finding {
    Separable,
    Inseparable,
    Undecided,
}

/// The highest score of another class than `own`.
#[inline(always)]
pub fn rival(scores: &[f64], own: usize) -> (usize, f64) {
    let others = scores.iter().copied().enumerate().filter(|other| other.0 != own);
    others.fold((own, f64::NEG_INFINITY), |best, other| if other.1 > best.1 { other } else { best })
}

pub fn scores(points: &Array2<f64>, weights: ArrayView2<f64>) -> Array2<f64> {
    product(points.view(), weights.slice(s![..-1, ..])) + weights.slice(s![-1, ..])
}

/// Replaces `scores` by their gaps to the nearest that put the class `own` ahead by 1.
fn to_gaps(scores: &mut [f64], own: usize) {
    let wanted = scores[own] - 1.0;
    // The rivals above a level come down to it, and the own score rises by as much as they all fall.
    let (mut level, mut above) = (wanted, usize::MAX);
    loop {
        let rivals =
            scores.iter().enumerate().filter(|&(class, &score)| class != own && score > level);
        let (count, sum) =
            rivals.fold((0, wanted), |(count, sum), rival| (count + 1, sum + rival.1));
        if count == 0 || count >= above {
            break;
        }
        (level, above) = (sum / (count + 1) as f64, count);
    }
    scores.iter_mut().for_each(|score| *score = (*score - level).max(0.0));
    scores[own] = wanted - level;
}

/// Points in coordinates that have no mean, no correlation and a deviation of 1. There, a plain gradient step is a least-squares solution.
pub struct Whitened {
    pub points: Array2<f64>,
    means: Array1<f64>,
    axes: Array2<f64>,
}

impl Whitened {
    pub fn of<E: Send>(
        points: &Array2<f64>,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let (rows, width) = points.dim();
        let means = points.sum_axis(Axis(0)) / rows as f64;
        let centred = points - &means;
        let axes = if width <= rows {
            whitening(&(scatter(&centred, &vec![0.0; width], keep_going)? / rows as f64))
                .map(|found| found.0)
        } else {
            // The rows' products are fewer, and span the same.
            eigen(&product(centred.view(), centred.t())).map(|(values, vectors)| {
                let gain = |&value: &f64| {
                    if value > 1e-12 * values[0] { (rows as f64).sqrt() / value } else { 0.0 }
                };
                product(centred.t(), vectors.view())
                    * values.iter().map(gain).collect::<Array1<f64>>()
            })
        };
        let axes = axes
            .filter(|axes| axes.iter().all(|x| x.is_finite()))
            .unwrap_or_else(|| Array2::zeros((width, 1)));
        let axes = axes.as_standard_layout().into_owned();
        Ok(Self { points: product(centred.view(), axes.view()), means, axes })
    }

    /// The weights that score the original points as `weights` do these.
    pub fn restore(&self, weights: ArrayView2<f64>) -> Array2<f64> {
        let mut restored = product(self.axes.view(), weights.slice(s![..-1, ..]));
        let biases = &weights.slice(s![-1, ..]) - self.means.dot(&restored);
        restored.push_row(biases.view()).expect("a bias for each class");
        restored
    }
}

/// How far the scores are from putting each point's class ahead by 1, as means over the points.
pub struct Shortfall {
    /// Half the squared distance.
    pub loss: f64,
    /// Of the loss, by each weight.
    pub slopes: Array2<f64>,
    /// The rise that the own scores need.
    rise: f64,
    /// The number of points that are not ahead by 1.
    pub short: usize,
    /// The least lead of any point's class.
    lead: f64,
}

impl Classed<'_> {
    pub fn zeros(&self) -> Array2<f64> {
        Array2::zeros((self.points.ncols() + 1, self.classes))
    }

    /// By how much each point's own class leads.
    pub fn margins(&self, weights: &Array2<f64>) -> Vec<f64> {
        let lead =
            |(scores, &own): (&[f64], &u32)| scores[own as usize] - rival(scores, own as usize).1;
        flat(&scores(self.points, weights.view()))
            .chunks(self.classes)
            .zip(self.codes)
            .map(lead)
            .collect()
    }

    /// A tie counts as one.
    pub fn errors(&self, weights: &Array2<f64>) -> usize {
        self.margins(weights).iter().filter(|&&margin| margin <= 0.0).count()
    }

    pub fn shortfall(&self, weights: ArrayView2<f64>) -> Shortfall {
        let (mut gaps, rows) = (scores(self.points, weights), self.codes.len() as f64);
        let (mut rise, mut short, mut lead) = (0.0, 0, f64::INFINITY);
        for (scores, &own) in flat_mut(&mut gaps).chunks_mut(self.classes).zip(self.codes) {
            lead = lead.min(scores[own as usize] - rival(scores, own as usize).1);
            to_gaps(scores, own as usize);
            rise -= scores[own as usize];
            short += usize::from(scores[own as usize] < 0.0);
        }
        let mut slopes = cross_product(self.points.view(), gaps.view());
        slopes.push_row(gaps.sum_axis(Axis(0)).view()).expect("a bias for each class");
        Shortfall {
            loss: gaps.pow2().sum() / 2.0 / rows,
            slopes: slopes / rows,
            rise: rise / rows,
            short,
            lead,
        }
    }

    /// Descends the shortfall and a `penalty` on the weights from `start`, until `is_done` or for so many `steps`.
    fn descend<E>(
        &self,
        (start, penalty): (Array2<f64>, f64),
        steps: usize,
        is_done: impl Fn(&Shortfall) -> Result<bool, E>,
    ) -> Result<(Array2<f64>, bool), E> {
        let (shape, has_ended) = (start.dim(), Cell::new(false));
        let objective = |point: &Array1<f64>| {
            let found = self.shortfall(
                point.view().into_shape_with_order(shape).expect("a point has this shape"),
            );
            has_ended.set(is_done(&found)?);
            Ok((
                found.loss + penalty * point.dot(point) / 2.0,
                Array1::from_iter(found.slopes) + point * penalty,
            ))
        };
        let after_step = |_, _, _: &_| {
            Ok(if has_ended.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        let least = minimise(Array1::from_iter(start), (steps, 0.0), objective, after_step)?;
        Ok((
            least.point.into_shape_with_order(shape).expect("a point has this shape"),
            least.converged,
        ))
    }

    fn with_some<T>(&self, members: &[usize], work: impl FnOnce(Classed) -> T) -> T {
        let codes = Vec::from_iter(members.iter().map(|&at| self.codes[at]));
        work(Classed { points: &pick(self.points, members), codes: &codes, ..*self })
    }

    fn at_once(&self) -> usize {
        FEWEST_AT_ONCE.max(4 * (self.points.ncols() + 1) * self.classes.min(8))
    }

    /// Also gives weights: those that separate, or else the best that were found.
    /// It works on some of the points, and adds those that the weights get wrong. If some are inseparable, all are.
    pub fn separate<E: Send>(
        &self,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<(Finding, Array2<f64>), E> {
        let mut members = Vec::from_iter(
            (0..self.codes.len()).step_by(self.codes.len().div_ceil(self.at_once())),
        );
        let mut best = (usize::MAX, self.zeros());
        for _ in 0..MOST_ROUNDS {
            let (finding, weights) =
                self.with_some(&members, |some| some.separate_all(&keep_going))?;
            let margins = self.margins(&weights);
            let errors = margins.iter().filter(|&&margin| margin <= 0.0).count();
            best = if errors < best.0 { (errors, weights) } else { best };
            if errors == 0 || finding != Finding::Separable {
                return Ok((if errors == 0 { Finding::Separable } else { finding }, best.1));
            }
            members.extend(closest(&margins, self.at_once() / 2));
            members.sort_unstable();
            members.dedup();
        }
        Ok((Finding::Undecided, best.1))
    }

    fn separate_all<E: Send>(
        &self,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<(Finding, Array2<f64>), E> {
        let whitened = Whitened::of(self.points, &keep_going)?;
        let white = Classed { points: &whitened.points, ..*self };
        let steps = (MOST_WORK / (white.points.len() * self.classes)).clamp(50, MOST_STEPS);
        // Weights that gave every point a lead of 1 would be at least `rise` over the slope long (Farkas, 1902).
        let is_done = |found: &Shortfall| {
            keep_going().map(|()| {
                found.lead > 0.5 || found.slopes.pow2().sum().sqrt() < THINNEST * found.rise
            })
        };
        let (weights, has_ended) = white.descend((white.zeros(), 0.0), steps, is_done)?;
        let finding = match white.shortfall(weights.view()).lead {
            1e-3.. => Finding::Separable,
            _ if has_ended => Finding::Inseparable,
            _ => Finding::Undecided,
        };
        Ok((finding, whitened.restore(weights.view())))
    }

    /// From `weights` that separate, ones of length 1 whose least lead is nearer to the greatest possible, and that lead.
    pub fn widen<E>(
        &self,
        weights: Array2<f64>,
        keep_going: impl Fn() -> Result<(), E>,
    ) -> Result<(Array2<f64>, f64), E> {
        let measure = |weights: Array2<f64>| {
            let weights = &weights / weights.pow2().sum().sqrt();
            let margins = self.margins(&weights);
            (margins.iter().copied().fold(f64::INFINITY, f64::min), weights, margins)
        };
        let (mut best, mut members) = (measure(weights), Vec::new());
        let mut margins = best.2.clone();
        for _ in 0..4 {
            members.extend(closest(&margins, self.at_once() / 4));
            members.sort_unstable();
            members.dedup();
            // A penalty this weak leaves each lead within a tenth of 1.
            let start = (&best.1 / best.0, 0.1 * best.0 * best.0 / members.len() as f64);
            let next = measure(
                self.with_some(&members, |some| {
                    some.descend(start, 30, |_| keep_going().map(|()| false))
                })?
                .0,
            );
            margins.clone_from(&next.2);
            let is_settled = (best.0..1.05 * best.0).contains(&next.0);
            best = if next.0 > best.0 { next } else { best };
            if is_settled {
                break;
            }
        }
        Ok((best.1, best.0))
    }
}

/// The places of the `count` least `margins`.
fn closest(margins: &[f64], count: usize) -> Vec<usize> {
    let mut places = Vec::from_iter(0..margins.len());
    if count < places.len() {
        places.select_nth_unstable_by(count, |&a, &b| margins[a].total_cmp(&margins[b]));
        places.truncate(count);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_lead_to_the_nearest_scores_with_the_own_class_ahead() {
        let cases = [
            ([3.0, 1.0, 2.0], [0.0; 3]),
            ([0.0, 1.0, -0.5], [-1.0, 1.0, 0.0]),
            ([0.0, 2.0, 2.0], [-2.0, 1.0, 1.0]),
        ];
        for (mut scores, gaps) in cases {
            to_gaps(&mut scores, 0);
            assert_eq!(scores, gaps);
        }
    }
}
