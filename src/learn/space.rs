//! The eight distances. Each places the rows as points, between which a plain norm then measures.

use ndarray::{Array1, Array2, Axis, aview1, s};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Data, Encoder, FitCtx, Footprint, Inputs, Preprocess, Scale, Shape};
use crate::error::{Code, Error, Result};
use crate::math::linalg::{product, scatter, whitening};
use crate::math::neighbors::Index;
use crate::math::norm::Norm;
use crate::table::Column;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Distance {
    #[default]
    Euclidean,
    Manhattan,
    Chebyshev,
    Minkowski,
    Cosine,
    Correlation,
    Mahalanobis,
    Gower,
}

/// The parameters that choose a distance.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Measure {
    /// How the gap between two rows is measured.
    distance: Distance,
    /// The power of the `minkowski` distance.
    #[schemars(range(min = 1, max = 1000))]
    p: f64,
}

impl Default for Measure {
    fn default() -> Self {
        Self { distance: Distance::Euclidean, p: 2.0 }
    }
}

impl Measure {
    pub fn norm(self) -> Norm {
        match (self.distance, self.p) {
            (Distance::Euclidean | Distance::Mahalanobis, _) | (Distance::Minkowski, 2.0) => {
                Norm::Euclidean
            }
            (Distance::Manhattan | Distance::Gower, _) | (Distance::Minkowski, 1.0) => {
                Norm::Manhattan
            }
            (Distance::Chebyshev, _) => Norm::Chebyshev,
            (Distance::Minkowski, power) => Norm::Minkowski(power),
            (Distance::Cosine | Distance::Correlation, _) => Norm::Angular,
        }
    }

    pub fn check(self) -> Result<()> {
        match self.p == 2.0 || self.distance == Distance::Minkowski {
            true => Ok(()),
            false => Err(Error::invalid(
                "/params/p",
                "`p` goes only with the `distance` `minkowski`. Remove it, or change `distance`.",
            )),
        }
    }

    /// Also refuses a distance under which a mean is not the best centre.
    pub fn check_for_means(self) -> Result<()> {
        if self.norm().is_euclidean() {
            return self.check();
        }
        let detail = "This method's centres are means, which suit only `euclidean`, `mahalanobis`, `cosine` and `correlation`. \
                      Use one of these, or `agglomerative` with the `linkage` `average`.";
        Err(Error::invalid("/params/distance", detail))
    }

    pub fn usual_scale(self) -> Scale {
        if self.distance == Distance::Gower { Scale::Minmax } else { Scale::Standard }
    }

    /// The bytes that placing the rows takes, beside the points themselves.
    pub fn memory(self, Shape { rows, inputs, .. }: Shape) -> f64 {
        match self.distance {
            Distance::Mahalanobis => 8.0 * inputs * (rows + 10.0 * inputs),
            Distance::Cosine | Distance::Correlation | Distance::Gower => 8.0 * inputs * rows,
            _ => 0.0,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Space {
    pub encoder: Encoder,
    pub distance: Distance,
    pub norm: Norm,
    placing: Placing,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Placing {
    Plain,
    /// Each input times its weight.
    Weighted(Vec<f64>),
    Whitened(#[serde(with = "crate::codec::matrix")] Array2<f64>),
    /// On the unit sphere.
    Directions,
}

impl Space {
    pub fn fit(measure: Measure, data: &Data, ctx: &FitCtx) -> Result<Self> {
        let (distance, columns) = (measure.distance, data.inputs.columns);
        // Gower's distance is defined by ranges.
        let scale = if distance == Distance::Gower { Scale::Minmax } else { data.preprocess.scale };
        let encoder = Encoder::fit(&data.inputs, Preprocess { scale, ..data.preprocess });
        if distance == Distance::Correlation && encoder.width() < 3 {
            ctx.warn("few_features", "Over one or two inputs, rows can only correlate fully or not at all. Use another `distance`.");
        }
        let placing = match distance {
            Distance::Cosine | Distance::Correlation => Placing::Directions,
            Distance::Gower => {
                // Two levels of a category differ in two inputs.
                let weight = |column: &Column| if column.kind.is_labels() { 0.5 } else { 1.0 } / columns.len() as f64;
                Placing::Weighted(
                    encoder
                        .spans()
                        .zip(columns)
                        .flat_map(|(span, column)| span.map(|_| weight(column)))
                        .collect(),
                )
            }
            Distance::Mahalanobis => {
                let points = encoder.encode(&data.inputs);
                let means = (points.sum_axis(Axis(0)) / data.rows() as f64).to_vec();
                let covariance = scatter(&points, &means, || ctx.keep_going())?
                    / (data.rows() - 1).max(1) as f64;
                let failure = || {
                    Error::new(
                        Code::FitFailed,
                        "The covariance cannot be inverted. Scale the inputs.",
                    )
                };
                Placing::Whitened(whitening(&covariance).ok_or_else(failure)?.0)
            }
            _ => Placing::Plain,
        };
        Ok(Self { encoder, distance, norm: measure.norm(), placing })
    }

    /// Whether the points are the encoded rows themselves.
    pub fn is_plain(&self) -> bool {
        matches!(self.placing, Placing::Plain)
    }

    pub fn embed(&self, inputs: &Inputs) -> Array2<f64> {
        let points = self.encoder.encode(inputs);
        match &self.placing {
            Placing::Plain => points,
            Placing::Weighted(weights) => points * aview1(weights),
            Placing::Whitened(whitening) => product(points.view(), whitening.view()),
            Placing::Directions => self.directions(points),
        }
    }

    /// A row that has no direction gets an axis of its own, at right angles to all the others.
    fn directions(&self, points: Array2<f64>) -> Array2<f64> {
        let (width, offsets) = (points.ncols(), Array1::from(self.encoder.offsets()));
        let mut directions = Array2::zeros((points.nrows(), width + 1));
        let size = |values: ndarray::ArrayView1<f64>| {
            values.fold(0.0, |largest: f64, x| largest.max(x.abs()))
        };
        let least = 1e-14 * size(offsets.view());
        for (mut direction, point) in directions.outer_iter_mut().zip(points.outer_iter()) {
            let mut own = &point + &offsets;
            let rounding = least + 1e-14 * size(own.view());
            if self.distance == Distance::Correlation {
                own -= own.sum() / width as f64;
            }
            match size(own.view()) {
                largest if largest > rounding => {
                    direction.slice_mut(s![..width]).assign(&(own / largest))
                }
                _ => direction[width] = 1.0,
            }
        }
        Norm::Angular.settle(&mut directions);
        directions
    }
}

/// Training rows that a model keeps, to find the nearest among them. The index is quicker to build anew than to store.
#[derive(Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Remembered {
    pub space: Space,
    columns: Vec<Column>,
    #[serde(skip_serializing)]
    pub index: Index,
}

#[derive(Deserialize)]
struct Stored {
    space: Space,
    columns: Vec<Column>,
}

impl From<Stored> for Remembered {
    fn from(Stored { space, columns }: Stored) -> Self {
        let points = with_all_rows(&columns, |inputs| space.embed(inputs));
        Self { index: Index::new(points, space.norm), space, columns }
    }
}

fn with_all_rows<T>(columns: &[Column], work: impl FnOnce(&Inputs) -> T) -> T {
    let rows: Vec<u32> = (0..columns[0].rows() as u32).collect();
    work(&Inputs { columns: &columns.iter().collect::<Vec<_>>(), rows: &rows })
}

impl Remembered {
    pub fn new(space: Space, inputs: &Inputs) -> Self {
        Stored {
            space,
            columns: inputs.columns.par_iter().map(|column| column.select(inputs.rows)).collect(),
        }
        .into()
    }

    pub fn memory(shape: Shape) -> f64 {
        shape.rows * (40.0 * shape.inputs + 48.0)
    }

    pub fn with_inputs<T>(&self, work: impl FnOnce(&Inputs) -> T) -> T {
        with_all_rows(&self.columns, work)
    }

    pub fn footprint(&self) -> Footprint {
        let points = self.index.points();
        Footprint {
            bytes: 12 * points.len() + self.columns.iter().map(Column::memory).sum::<usize>(),
            work_per_row: points.len(),
            bytes_per_row: 28 * points.ncols() + 64,
        }
    }
}
