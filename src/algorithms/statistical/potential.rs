//! `potential`: the method of potential functions (Aizerman, Braverman and Rozonoer, 1964).

use std::f64::consts::LN_2;
use std::sync::OnceLock;

use indexmap::IndexSet;
use ndarray::{Array2, Axis, concatenate};
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::algorithms::widths::{Lengths, try_spreads};
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape,
    sharpness,
};
use crate::math::distance::squared;
use crate::math::radial::{Basis, Layer};
use crate::math::separation::{Classed, rival};
use crate::math::{flat, flat_mut, pick, rounded, row, softmax_rows};

/// A lead of this share of all the potentials may be nothing but rounding.
const ROUNDING: f64 = 1e-12;
/// Each is remembered, so training ends after so many.
const MOST_CORRECTIONS: usize = 4_000_000;
const TRIAL_ROWS: usize = 2000;
const TRIAL_EPOCHS: usize = 10;
const UNITS_SHOWN: usize = 1000;
/// Unasked, training ends once so many epochs have not lowered the corrections by a tenth, if those still concern this share of the rows.
const PATIENCE: usize = 5;
const NOISY: f64 = 0.05;
const MOST_EPOCHS: f64 = 300.0;
const MOST_WORK: f64 = 2e10;

/// Potential functions: each misclassified row becomes a charge, and the class with the highest potential wins.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// A charge's potential at distance d: `exponential` exp(−α·d²), or `inverse_quadratic` 1/(1 + α·d²).
    kernel: Kernel,
    /// How fast a potential falls, after scaling. Default: the one with the fewest errors on rows not yet seen.
    #[schemars(range(min = 1e-300, max = 1e300))]
    alpha: Option<f64>,
    /// The most passes over the rows. Default: up to 300, and fewer on large or noisy tables.
    #[schemars(range(min = 1, max = 100_000_000))]
    epochs: Option<usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kernel {
    #[default]
    Exponential,
    InverseQuadratic,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Field {
    basis: Basis,
    spread: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Potential {
    encoder: Encoder,
    field: Field,
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
    /// A row for each centre, and a column for each class.
    #[serde(with = "crate::codec::matrix")]
    charges: Array2<f64>,
    sharpness: f64,
    corrections: usize,
    epochs_run: usize,
    converged: bool,
    #[serde(skip)]
    layer: OnceLock<Layer>,
}

impl Kernel {
    /// Its basis, and α times the squared spread.
    fn basis(self) -> (Basis, f64) {
        match self {
            Self::Exponential => (Basis::Gaussian, LN_2),
            Self::InverseQuadratic => (Basis::InverseQuadratic, 1.0),
        }
    }
}

impl Field {
    /// Its sums are each class's potential, and then that of all the charges' sizes.
    fn layer(self, centers: &Array2<f64>, charges: &Array2<f64>) -> Layer {
        let sizes = (charges.abs().sum_axis(Axis(1)) / 2.0).insert_axis(Axis(1));
        Layer::new(
            self.basis,
            centers,
            &vec![self.spread; centers.nrows()],
            concatenate![Axis(1), *charges, sizes].view(),
        )
    }

    /// The sharpness of a like but shorter training, on rows that it has not seen.
    fn sharpness(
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
fn potentials(sums: &Array2<f64>) -> Array2<f64> {
    let width = sums.ncols();
    let gain = |sums: &[f64]| (-sums[0]).exp2().max(sums[width - 1].max(f64::MIN_POSITIVE).recip());
    let gains = Vec::from_iter(flat(sums).chunks(width).map(gain));
    Array2::from_shape_fn((sums.nrows(), width - 2), |(at, class)| {
        sums[(at, 1 + class)] * gains[at]
    })
}

/// A charge of 1 on a row for its own class, and of −1 for a `rival`.
struct Correction {
    row: usize,
    rival: usize,
    visit: usize,
}

/// Each row keeps the potentials at it, so a visit adds only those of the corrections since the last.
struct Training<'a> {
    rows: Classed<'a>,
    field: Field,
    blocks: Vec<Block<'a>>,
    corrections: Vec<Correction>,
    visits: usize,
}

struct Block<'a> {
    members: &'a [usize],
    /// The [`Layer::sums`] of so many corrections.
    sums: Array2<f64>,
    known: usize,
}

impl<'a> Training<'a> {
    fn new(rows: Classed<'a>, order: &'a [usize], field: Field) -> Self {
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
    fn charges(&self, first: usize, as_mean: bool) -> (Array2<f64>, Array2<f64>) {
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
    fn pass(&mut self, ctx: &FitCtx) -> Result<usize> {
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

impl Params {
    /// In a first pass each row is judged before it is learned, so its errors are those on unseen rows.
    fn choose_alpha(&self, rows: Classed, order: &[usize], ctx: &FitCtx) -> Result<f64> {
        let (some, (basis, factor)) = (&order[..order.len().min(TRIAL_ROWS)], self.kernel.basis());
        let Lengths { spacing, radius } = Lengths::of(&pick(rows.points, some), ctx)?;
        let errors =
            |spread| Ok(Training::new(rows, some, Field { basis, spread }).pass(ctx)? as f64);
        let tried = try_spreads((spacing / 2.0, radius), 1, ctx, errors)?;
        // Counts that differ by less than their own noise tell nothing, and wider potentials are smoother.
        let tied = tried.iter().filter(|x| x.error <= tried[0].error + tried[0].error.sqrt() / 2.0);
        Ok(rounded(factor / tied.map(|x| x.spread).fold(0.0, f64::max).powi(2), 3)
            .clamp(1e-300, 1e300))
    }
}

impl Learner for Params {
    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let corrections = (rows * self.epochs.map_or(MOST_EPOCHS, |epochs| epochs as f64))
            .min(MOST_CORRECTIONS as f64);
        8.0 * rows * (4.0 * inputs + 8.0 * outputs + 24.0) + 48.0 * corrections
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, targets) = (data.encoder(), data.targets());
        let (points, mut order) = (encoder.encode(&data.inputs), Vec::from_iter(0..data.rows()));
        let rows = Classed {
            points: &points,
            codes: targets.codes().unwrap_or_default(),
            classes: targets.width(),
        };
        order.shuffle(&mut ctx.random());
        let alpha = self
            .alpha
            .map_or_else(|| self.choose_alpha(rows, &order, &ctx.part(0.0..0.1).trial()), Ok)?;
        let (basis, factor) = self.kernel.basis();
        let field = Field { basis, spread: (factor / alpha).sqrt() };

        let (ctx, mut training) = (ctx.part(0.1..1.0), Training::new(rows, &order, field));
        let mut last = training.pass(&ctx)?;
        let work = (data.rows() * last * (points.ncols() + rows.classes + 16)) as f64;
        let epochs = self.epochs.unwrap_or((MOST_WORK / work).clamp(2.0, MOST_EPOCHS) as usize);
        let (mut epochs_run, mut best) = (1, (last, 1));
        loop {
            ctx.record(epochs_run, epochs, &[("corrections", last as f64)])?;
            let is_stale = self.epochs.is_none()
                && epochs_run >= best.1 + PATIENCE
                && last as f64 > NOISY * data.rows() as f64 + 4.0;
            let is_full = training.corrections.len() > MOST_CORRECTIONS;
            if last == 0 || epochs_run == epochs || is_stale || is_full {
                break;
            }
            last = training.pass(&ctx)?;
            epochs_run += 1;
            best = if (last as f64) < 0.9 * best.0 as f64 { (last, epochs_run) } else { best };
        }
        if last > 0 {
            ctx.warn("not_converged", format!("The last epoch still corrected {last} rows, so each charge is its mean over the training. To end the errors, raise `epochs` or `alpha`."));
        }
        ctx.resolve("alpha", alpha);
        ctx.resolve("epochs", self.epochs.unwrap_or(epochs_run));
        let ((centers, charges), corrections) =
            (training.charges(0, last > 0), training.corrections.len());
        let sharpness =
            field.sharpness(rows, &order, (epochs_run.min(TRIAL_EPOCHS), last > 0), &ctx)?;
        Ok(Box::new(Potential {
            encoder,
            field,
            centers,
            charges,
            sharpness,
            corrections,
            epochs_run,
            converged: last == 0,
            layer: OnceLock::new(),
        }))
    }
}

impl Model for Potential {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let layer = self.layer.get_or_init(|| self.field.layer(&self.centers, &self.charges));
        let mut shares =
            potentials(&layer.sums(&self.encoder.encode(inputs), |_| None, || ctx.keep_going())?)
                * self.sharpness;
        softmax_rows(&mut shares);
        Ok(Output::Probabilities(shares).into())
    }

    fn footprint(&self) -> Footprint {
        let (values, widths) = (
            self.centers.len() + self.charges.len(),
            self.centers.ncols() + 3 * self.charges.ncols(),
        );
        Footprint { bytes: 16 * values, work_per_row: values, bytes_per_row: 8 * widths }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let unit = |at| json!({"center": self.encoder.decode(row(&self.centers, at), names.features), "charges": row(&self.charges, at)});
        Ok(json!({
            "converged": self.converged,
            "corrections": self.corrections,
            "epochs_run": self.epochs_run,
            "scale": self.encoder.scale,
            "sharpness": self.sharpness,
            "classes": names.outputs,
            "unit_count": self.centers.nrows(),
            "units": Vec::from_iter((0..self.centers.nrows().min(UNITS_SHOWN)).map(unit)),
        }))
    }
}
