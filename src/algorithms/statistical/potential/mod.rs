//! `potential`: the method of potential functions (Aizerman, Braverman and Rozonoer, 1964).

mod training;

use std::f64::consts::LN_2;
use std::sync::OnceLock;

use ndarray::Array2;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::training::{Field, Training, potentials};
use crate::algorithms::widths::{Lengths, try_spreads};
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape,
};
use crate::math::radial::{Basis, Layer};
use crate::math::separation::Classed;
use crate::math::{pick, rounded, row, softmax_rows};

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
