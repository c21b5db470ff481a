//! `counterprop`: a Kohonen layer picks a winner, and a Grossberg layer holds its answer (Hecht-Nielsen, 1987).

use ndarray::{Array2, Axis, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::prototypes::{Competition, Pooled};
use super::readout::Readout;
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Note, NoteKind, Shape,
};
use crate::math::centers::Centers;
use crate::math::pick;
use crate::math::row;

const MOST_CHOSEN_UNITS: usize = 2048;

/// Counter-propagation: a look-up table of prototypes, each with the mean answer of its rows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The most Kohonen units. Default: the power of two, up to 2,048, with the least leave-one-out error.
    #[schemars(range(min = 1, max = 65_536))]
    units: Option<usize>,
    /// The most epochs of the Kohonen layer, each of which moves every unit to the mean of the rows that it wins.
    #[schemars(range(min = 1, max = 100_000))]
    epochs: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self { units: None, epochs: 20 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Counterprop {
    encoder: Encoder,
    readout: Readout,
    #[serde(with = "crate::codec::matrix")]
    kohonen: Array2<f64>,
    #[serde(with = "crate::codec::matrix")]
    grossberg: Array2<f64>,
    rows: Vec<f64>,
    candidates: Vec<Candidate>,
}

#[derive(Serialize, Deserialize)]
struct Candidate {
    units: usize,
    leave_one_out_error: f64,
}

impl Learner for Params {
    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        8.0 * rows * (5.0 * inputs + 3.0 * outputs + 8.0)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.encoder();
        let (points, (readout, wanted)) = (encoder.encode(&data.inputs), Readout::new(data));
        let train = |count, epochs, ctx: &FitCtx| {
            let centers = Competition { count, epochs, points_each: 100 }.settle(&points, ctx)?;
            Pooled::nearest(&points, &wanted, &centers, ctx)
        };
        let most =
            if self.units.is_some() { 0 } else { (data.rows() / 2).clamp(2, MOST_CHOSEN_UNITS) };
        let mut candidates = Vec::new();
        for units in (1..).map(|power| 1 << power).take_while(|&units| units <= most) {
            let share = units as f64 / most as f64;
            let pooled =
                train(units, self.epochs.min(5), &ctx.part(0.25 * share..0.5 * share).trial())?;
            candidates
                .push(Candidate { units, leave_one_out_error: left_out_error(&pooled, &wanted) });
        }
        let best = candidates
            .iter()
            .min_by(|a, b| a.leave_one_out_error.total_cmp(&b.leave_one_out_error));
        let units = self.units.or(best.map(|best| best.units)).unwrap_or(1);
        ctx.resolve("units", units);
        let pooled = train(units, self.epochs, &ctx.part(0.5..1.0))?;
        let (grossberg, rows) = (pooled.means(), pooled.totals.column(0).to_vec());
        Ok(Box::new(Counterprop {
            encoder,
            readout,
            kohonen: pooled.centers,
            grossberg,
            rows,
            candidates,
        }))
    }
}

/// The mean squared error of answering each row from the other rows of its unit, or else from all rows.
fn left_out_error(pooled: &Pooled, wanted: &Array2<f64>) -> f64 {
    let overall = wanted.sum_axis(Axis(0)) / wanted.nrows() as f64;
    let error = |(at, &owner): (usize, &usize)| {
        let (others, sums) = (pooled.totals[(owner, 0)] - 1.0, pooled.totals.slice(s![owner, 1..]));
        let misses = row(wanted, at).iter().zip(sums).zip(&overall);
        let misses = misses.map(|((own, sum), mean)| {
            own - if others > 0.0 { (sum - own) / others } else { *mean }
        });
        misses.map(|miss| miss * miss).sum::<f64>()
    };
    pooled.owners.iter().enumerate().map(error).sum::<f64>() / wanted.nrows() as f64
}

impl Model for Counterprop {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let winners = Centers::new(&self.kohonen)
            .try_assign(&self.encoder.encode(inputs), || ctx.keep_going())?;
        let answers = pick(&self.grossberg, &Vec::from_iter(winners.iter().map(|&x| x as usize)));
        let unit =
            Note::new("unit", NoteKind::Number, winners.into_iter().map(f64::from).collect());
        Ok(Answers { output: self.readout.output(answers), notes: vec![unit] })
    }

    fn footprint(&self) -> Footprint {
        let (work_per_row, bytes_per_row) = (self.kohonen.len(), 8 * self.kohonen.ncols() + 32);
        Footprint {
            bytes: 8 * (self.kohonen.len() + self.grossberg.len()),
            work_per_row,
            bytes_per_row,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let unit = |(id, answer)| {
            let center = self.encoder.decode(row(&self.kohonen, id), names.features);
            json!({"id": id, "rows": self.rows[id] as usize, "center": center, "answer": answer})
        };
        Ok(json!({
            "scale": self.encoder.scale,
            "outputs": self.readout.name_outputs(names),
            "candidates": self.candidates,
            "units": self.readout.rows_in_units(&self.grossberg).enumerate().map(unit).collect::<Vec<_>>(),
        }))
    }
}
