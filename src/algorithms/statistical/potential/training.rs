//! Charges, the potentials that they make, and the passes that correct them.

use indexmap::IndexSet;
use ndarray::{Array2, Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::TRIAL_ROWS;
use crate::error::Result;
use crate::learn::{FitCtx, sharpness};
use crate::math::distance::squared;
use crate::math::radial::{Basis, Layer};
use crate::math::separation::{Classed, rival};
use crate::math::{flat, flat_mut, pick, row};

/// A lead of this share of all the potentials may be nothing but rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Field {
    pub basis: Basis,
    pub spread: f64,
}

impl Field {
    /// Its sums are each class's potential, and then that of all the charges' sizes.
    pub fn layer(self, centers: &Array2<f64>, charges: &Array2<f64>) -> Layer {
        let sizes = (charges.abs().sum_axis(Axis(1)) / 2.0).insert_axis(Axis(1));
        Layer::new(
            self.basis,
            centers,
            &vec![self.spread; centers.nrows()],
            concatenate![Axis(1), *charges, sizes].view(),
        )
    }

    /// The sharpness of a like but shorter training, on rows that it has not seen.
    pub fn sharpness(
        self,
        rows: Classed,
        order: &[usize],
        (epochs, as_mean): (usize, bool),
        ctx: &FitCtx,
    ) -> Result<f64> {
        let some = &order[..order.len().min(2 * TRIAL_ROWS)];
        let (seen, held) = some.split_at(some.len().div_ceil(2));
        let mut trial = Training::new(rows, seen, self);
        (0..epochs).try_for_each(|_| trial.pass(ctx).map(drop))?;
        let (centers, charges) = trial.charges(0, as_mean);
        let sums = self.layer(&centers, &charges).sums(
            &pick(rows.points, held),
            |_| None,
            || ctx.keep_going(),
        )?;
        let wanted = Array2::from_shape_fn((held.len(), rows.classes), |(at, class)| {
            f64::from(rows.codes[held[at]] as usize == class)
        });
        Ok(sharpness(&(potentials(&sums) / 8.0), &wanted) / 8.0)
    }

    /// The first two of the [`Layer::sums`] of one unit charge, at this squared distance.
    fn answer(self, square: f64) -> (f64, f64) {
        let reach = (square.sqrt() / self.spread).powi(2).min(1e300);
        if self.basis == Basis::Gaussian { (reach, 1.0) } else { (0.0, 1.0 / (1.0 + reach)) }
    }
}

/// Readies a row of [`Layer::sums`] for terms that are over 2^−`reach`, and gives the factor that those need.
fn align(sums: &mut [f64], reach: f64) -> f64 {
    if reach >= sums[0] {
        return (sums[0] - reach).exp2();
    }
    let fading = (reach - std::mem::replace(&mut sums[0], reach)).exp2();
    sums[1..].iter_mut().for_each(|sum| *sum *= fading);
    1.0
}

/// From [`Layer::sums`], each class's potential. Far from all charges they would vanish, so there they are scaled up to a total of 1.
pub fn potentials(sums: &Array2<f64>) -> Array2<f64> {
    let width = sums.ncols();
    let gain = |sums: &[f64]| (-sums[0]).exp2().max(sums[width - 1].max(f64::MIN_POSITIVE).recip());
    let gains = Vec::from_iter(flat(sums).chunks(width).map(gain));
    Array2::from_shape_fn((sums.nrows(), width - 2), |(at, class)| {
        sums[(at, 1 + class)] * gains[at]
    })
}

/// A charge of 1 on a row for its own class, and of −1 for a `rival`.
pub struct Correction {
    row: usize,
    rival: usize,
    visit: usize,
}

/// Each row keeps the potentials at it, so a visit adds only those of the corrections since the last.
pub struct Training<'a> {
    rows: Classed<'a>,
    field: Field,
    blocks: Vec<Block<'a>>,
    pub corrections: Vec<Correction>,
    visits: usize,
}

struct Block<'a> {
    members: &'a [usize],
    /// The [`Layer::sums`] of so many corrections.
    sums: Array2<f64>,
    known: usize,
}

impl<'a> Training<'a> {
    pub fn new(rows: Classed<'a>, order: &'a [usize], field: Field) -> Self {
        let block = |members: &'a [usize]| {
            let sums = Array2::from_shape_fn((members.len(), rows.classes + 2), |(_, at)| {
                if at == 0 { f64::MAX } else { 0.0 }
            });
            Block { members, sums, known: 0 }
        };
        let blocks = order
            .chunks((4 * order.len()).isqrt().next_multiple_of(48).min(480))
            .map(block)
            .collect();
        Self { rows, field, blocks, corrections: Vec::new(), visits: 0 }
    }

    /// The centres and the charges of the corrections from `first` on. `as_mean` gives their means over all visits.
    pub fn charges(&self, first: usize, as_mean: bool) -> (Array2<f64>, Array2<f64>) {
        let own = &self.corrections[first..];
        let charged: IndexSet<usize, foldhash::fast::RandomState> =
            own.iter().map(|x| x.row).collect();
        let mut charges = Array2::zeros((charged.len(), self.rows.classes));
        for &Correction { row, rival, visit } in own {
            let unit = charged.get_index_of(&row).unwrap_or_default();
            let charge = if as_mean { 1.0 - visit as f64 / self.visits as f64 } else { 1.0 };
            charges[(unit, self.rows.codes[row] as usize)] += charge;
            charges[(unit, rival)] -= charge;
        }
        (pick(self.rows.points, &Vec::from_iter(charged)), charges)
    }

    /// Visits every row. Returns the number of corrections.
    pub fn pass(&mut self, ctx: &FitCtx) -> Result<usize> {
        let (width, before) = (self.rows.classes + 2, self.corrections.len());
        for index in 0..self.blocks.len() {
            let (centers, charges) = self.charges(self.blocks[index].known, false);
            let block = &mut self.blocks[index];
            let points = pick(self.rows.points, block.members);
            let added = self.field.layer(&centers, &charges).sums(
                &points,
                |_| None,
                || ctx.keep_going(),
            )?;
            for (sums, added) in
                flat_mut(&mut block.sums).chunks_mut(width).zip(flat(&added).chunks(width))
            {
                let factor = align(sums, added[0]);
                sums.iter_mut().zip(added).skip(1).for_each(|(sum, term)| *sum += factor * term);
            }
            block.known = self.corrections.len();
            self.visit(index, &points);
        }
        ctx.keep_going().map(|()| self.corrections.len() - before)
    }

    /// Goes through a block whose sums are up to date, adding each new charge to the rest of it.
    fn visit(&mut self, index: usize, points: &Array2<f64>) {
        let (classes, Block { members, sums, .. }) = (self.rows.classes, &self.blocks[index]);
        let mut sums = sums.clone();
        for (place, &at) in members.iter().enumerate() {
            let (scores, own) = (&row(&sums, place)[1..], self.rows.codes[at] as usize);
            let (rival, theirs) = rival(&scores[..classes], own);
            if scores[own] - theirs > ROUNDING * scores[classes] {
                continue;
            }
            self.corrections.push(Correction { row: at, rival, visit: self.visits + place });
            let later = flat_mut(&mut sums)
                .chunks_mut(classes + 2)
                .zip(flat(points).chunks(points.ncols()));
            for (sums, point) in later.skip(place + 1) {
                let (reach, answer) = self.field.answer(squared(point, row(points, place)));
                let term = align(sums, reach) * answer;
                [(own, term), (rival, -term), (classes, term)]
                    .into_iter()
                    .for_each(|(at, term)| sums[1 + at] += term);
            }
        }
        self.visits += members.len();
    }
}
