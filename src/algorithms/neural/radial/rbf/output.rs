//! Stage two: the output weights, by least squares with a ridge.

use ndarray::{Array1, Array2, Axis, s};

use super::layers::{Examples, Hidden, Network};
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::distance::unit_factor;
use crate::math::linalg::gram;
use crate::math::real::Real;
use crate::math::ridge::{Equations, Solution};
use crate::math::row;

/// From so many multiplications on, the normal equations are first summed in `f32`.
const QUICK_FROM: usize = 1 << 28;
/// The weakest penalties that rounding allows, as powers of ten of the mean diagonal entry.
const QUICK_FLOOR: i32 = -6;
const EXACT_FLOOR: i32 = -11;

/// The normal equations of a radial layer.
pub struct System {
    pub equations: Equations,
    /// Of each unit's answer, and of each wanted score.
    means: Array1<f64>,
    wanted_means: Array1<f64>,
}

impl System {
    pub fn new<T: Real>(hidden: &Hidden, examples: &Examples, ctx: &FitCtx) -> Result<Self> {
        let wanted = &examples.wanted;
        let (units, count, rows) = (hidden.units::<T>(), hidden.count(), examples.rows());
        // Taking off about the mean first leaves little to cancel later.
        let some = hidden.answers(&examples.sample(128, ctx).points, ctx)?;
        let shifts = (some.sum_axis(Axis(0)) / some.nrows() as f64).mapv(T::of).to_vec();
        let width = count + wanted.ncols() + 1;
        let done = std::sync::atomic::AtomicUsize::new(0);
        let all = gram((rows, width), |range, block: &mut [T]| {
            units.answer(examples.points_in(&range), block, width);
            for (at, out) in range.clone().zip(block.chunks_mut(width)) {
                out.iter_mut().zip(&shifts).for_each(|(answer, &shift)| *answer -= shift);
                let rest = row(wanted, at).iter().chain(&[1.0]);
                out[count..].iter_mut().zip(rest).for_each(|(out, &value)| *out = T::of(value));
            }
            ctx.advance(done.fetch_add(range.len(), std::sync::atomic::Ordering::Relaxed), rows)
        })?;
        let means = &all.slice(s![-1, ..-1]) / rows as f64;
        let centred = |a: usize, b: usize| all[(a, b)] - rows as f64 * means[a] * means[b];
        let equations = Equations {
            gram: Array2::from_shape_fn((count, count), |(a, b)| centred(a, b)),
            right: Array2::from_shape_fn((count, wanted.ncols()), |(a, b)| centred(a, count + b)),
            squares: (count..width - 1).map(|at| centred(at, at)).collect(),
            rows: rows as f64,
        };
        let wanted_means = means.slice(s![count..]).to_owned();
        Ok(Self {
            equations,
            means: shifts.iter().zip(&means).map(|(x, mean)| x.wide() + mean).collect(),
            wanted_means,
        })
    }

    fn penalty(&self, power: i32) -> f64 {
        let size = self.equations.gram.diag().mean().filter(|&size| size > 0.0).unwrap_or(1.0);
        crate::math::rounded(size * 10_f64.powi(power), 1)
    }

    /// Walks the penalties, by factors of ten, for as long as generalised cross-validation improves.
    /// Also says whether `floor` stopped a walk that was still gaining.
    fn best(&self, floor: i32, ctx: &FitCtx) -> Result<(Option<Solution>, bool)> {
        const FIRST: i32 = -3;
        let solve = |power| self.equations.solve(self.penalty(power));
        let error = |x: &Option<Solution>| {
            x.as_ref().map_or(f64::INFINITY, |x| x.generalised_error(self.equations.rows))
        };
        let (stronger, weaker) = rayon::join(|| solve(FIRST), || solve(FIRST - 1));
        let (mut best, mut before, powers) = if error(&weaker) < error(&stronger) {
            (weaker, error(&stronger), Vec::from_iter((floor..FIRST - 1).rev()))
        } else {
            (stronger, 0.0, Vec::from_iter(FIRST + 1..=4))
        };
        for pair in powers.chunks(2) {
            ctx.keep_going()?;
            let tried =
                rayon::join(|| Some(solve(pair[0])), || pair.get(1).map(|&power| solve(power)));
            for next in [tried.0, tried.1].into_iter().flatten() {
                if error(&next) > error(&best) {
                    let is_cut_short = next.is_none() && before > 1.01 * error(&best);
                    return Ok((best, is_cut_short));
                }
                (before, best) = (error(&best), next);
            }
        }
        let is_cut_short = powers[0] < FIRST && before > 1.01 * error(&best);
        Ok((best, is_cut_short))
    }

    fn solve(self, hidden: Hidden, l2: Option<f64>, ctx: &FitCtx) -> Result<Solved> {
        let solution = match l2 {
            Some(l2) => self.equations.solve(l2),
            None => self.best(EXACT_FLOOR, ctx)?.0,
        };
        let detail = "The units' answers repeat each other too closely to solve for. Raise `l2`, or lower `spread`.";
        Ok(self.solved(hidden, solution.ok_or_else(|| Error::new(Code::FitFailed, detail))?))
    }

    pub fn solved(self, hidden: Hidden, solution: Solution) -> Solved {
        let biases = &self.wanted_means - &self.means.dot(&solution.weights);
        Solved {
            network: Network::new(hidden, solution.weights.clone(), &biases),
            solution,
            system: self,
        }
    }
}

pub struct Solved {
    pub network: Network,
    pub solution: Solution,
    system: System,
}

impl Solved {
    /// `l2` is chosen unless it is given.
    pub fn new(hidden: Hidden, examples: &Examples, l2: Option<f64>, ctx: &FitCtx) -> Result<Self> {
        let spread =
            hidden.spreads.iter().copied().fold(f64::MAX, f64::min) * unit_factor(&hidden.centers);
        if examples.rows() * hidden.count().pow(2) >= QUICK_FROM && spread > 1e-2 {
            let quick = System::new::<f32>(&hidden, examples, ctx)?;
            let solution = match l2 {
                Some(l2) => {
                    (l2 >= quick.penalty(QUICK_FLOOR)).then(|| quick.equations.solve(l2)).flatten()
                }
                None => Some(quick.best(QUICK_FLOOR, ctx)?)
                    .filter(|best| !best.1)
                    .and_then(|best| best.0),
            };
            if let Some(solution) = solution {
                return Ok(quick.solved(hidden, solution));
            }
        }
        System::new::<f64>(&hidden, examples, ctx)?.solve(hidden, l2, ctx)
    }

    /// With the same units, whose weights have been found more precisely.
    pub fn with_network(self, network: Network) -> Self {
        Self { network, ..self }
    }

    pub fn generalised_error(&self) -> f64 {
        self.solution.generalised_error(self.system.equations.rows)
    }

    /// The scores of some training rows, each as if it had been left out.
    pub fn left_out_scores(&self, some: &Examples, ctx: &FitCtx) -> Result<Array2<f64>> {
        let System { equations, means, wanted_means } = &self.system;
        let answers = self.network.hidden.answers(&some.points, ctx)? - means;
        let misses =
            self.solution.left_out_misses(&answers, &(&some.wanted - wanted_means), equations.rows);
        Ok(&some.wanted
            - &misses.mapv(|miss| if miss.is_nan() { 0.0 } else { miss.clamp(-2.0, 2.0) }))
    }
}
