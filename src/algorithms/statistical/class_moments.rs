//! The size, the mean and the scatter of each class.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::{Data, Encoder, FitCtx, Inputs};
use crate::math::linalg::gram;

const BAND: usize = 256;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    Full,
    Shared,
    Diagonal,
}

/// A scatter is the weighted sum of the products of the gaps to a mean: a matrix, or only its diagonal as one row.
pub struct ClassMoments {
    pub sizes: Vec<f64>,
    /// A row for each class.
    pub means: Array2<f64>,
    /// Of each class, unless the covariance is shared.
    pub scatters: Vec<Array2<f64>>,
    /// The sum of them all.
    pub pooled: Array2<f64>,
}

/// The diagonal of a scatter in either form.
pub fn diagonal(scatter: &Array2<f64>) -> Array1<f64> {
    if scatter.nrows() == 1 { scatter.row(0).to_owned() } else { scatter.diag().to_owned() }
}

impl ClassMoments {
    pub fn of(data: &Data, encoder: &Encoder, form: Covariance, ctx: &FitCtx) -> Result<Self> {
        let (width, classes) = (encoder.width(), data.rows_by_class());
        let unit = data.weight_unit();
        let shape = (if form == Covariance::Diagonal { 1 } else { width }, width);
        let (means, pooled) = (Array2::zeros((classes.len(), width)), Array2::zeros(shape));
        let mut moments = Self { sizes: Vec::new(), means, scatters: Vec::new(), pooled };
        for (class, rows) in classes.iter().enumerate() {
            // Measured from one of the class's own rows, little is left to cancel.
            let origin = encoder
                .encode(&Inputs { rows: &rows[..rows.len().min(1)], ..data.inputs })
                .sum_axis(Axis(0))
                .to_vec();
            let fill = |range: Range<usize>, out: &mut [f64]| {
                out.fill(0.0);
                encoder.encode_into(
                    &Inputs { rows: &rows[range.clone()], ..data.inputs },
                    out,
                    width + 1,
                );
                for (out, &row) in out.chunks_mut(width + 1).zip(&rows[range]) {
                    let root = (data.weights.of(row as usize) / unit).sqrt();
                    out.iter_mut().zip(&origin).for_each(|(x, origin)| *x = (*x - origin) * root);
                    out[width] = root;
                }
                ctx.advance(class, classes.len())
            };
            let sums = match form {
                Covariance::Diagonal => squares_and_sums((rows.len(), width + 1), fill)?,
                _ => gram((rows.len(), width + 1), fill)?,
            };
            let size = if rows.is_empty() {
                0.0
            } else {
                rows.iter().map(|&row| data.weights.of(row as usize) / unit).sum()
            };
            let shift = &sums.slice(s![-1.., ..width]) / size.max(f64::MIN_POSITIVE);
            let own = if form == Covariance::Diagonal { shift.pow2() } else { &shift.t() * &shift };
            let scatter = &sums.slice(s![..-1, ..width]) - own * size;
            moments.means.row_mut(class).assign(&(&shift.row(0) + Array1::from(origin)));
            moments.sizes.push(size);
            moments.pooled += &scatter;
            moments.scatters.extend((form != Covariance::Shared).then_some(scatter));
        }
        Ok(moments)
    }

    pub fn size(&self) -> f64 {
        self.sizes.iter().sum()
    }

    /// The rows, less one for each mean that was taken from them.
    pub fn freedom(&self) -> f64 {
        (self.size() - self.sizes.iter().filter(|&&size| size > 0.0).count() as f64).max(1.0)
    }

    /// Each class's gap to the mean of all, times the root of its size. Their scatter is that between the classes.
    pub fn gaps(&self) -> Array2<f64> {
        let sizes = ndarray::aview1(&self.sizes);
        (&self.means - sizes.dot(&self.means) / self.size()) * sizes.sqrt().insert_axis(Axis(1))
    }

    /// Of each input over all rows.
    pub fn variances(&self) -> Array1<f64> {
        (diagonal(&self.pooled) + self.gaps().pow2().sum_axis(Axis(0)))
            .mapv(|sum| sum.max(0.0) / self.size())
    }
}

/// Two rows of what [`gram`] gives: its diagonal, and its last.
fn squares_and_sums(
    (rows, width): (usize, usize),
    fill: impl Fn(Range<usize>, &mut [f64]) -> Result<()> + Sync,
) -> Result<Array2<f64>> {
    let share = rows.div_ceil(16).max(BAND);
    let parts = (0..rows.div_ceil(share)).into_par_iter().map(|index| {
        let (mut all, mut band, end) = (
            Array2::<f64>::zeros((2, width)),
            vec![0.0; BAND * width],
            rows.min((index + 1) * share),
        );
        let (squares, sums) = crate::math::flat_mut(&mut all).split_at_mut(width);
        for first in (index * share..end).step_by(BAND) {
            let band = &mut band[..BAND.min(end - first) * width];
            fill(first..end.min(first + BAND), band)?;
            for point in band.chunks(width) {
                let root = point[width - 1];
                for ((square, sum), x) in squares.iter_mut().zip(&mut *sums).zip(point) {
                    (*square, *sum) = (*square + x * x, *sum + x * root);
                }
            }
        }
        Ok(all)
    });
    Ok(parts
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .fold(Array2::zeros((2, width)), |all, part| all + part))
}
