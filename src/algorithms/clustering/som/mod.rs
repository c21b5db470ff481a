//! `som`: a grid of prototypes on which neighbours are alike, trained in batches (Kohonen, 1982; 2013).

mod grid;
mod training;

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::grid::{Grid, Topology};
use self::training::smoothed;
use super::counting::{check_count, some_points};
use super::dendrogram::{Dendrogram, sorted};
use super::hierarchy::ward;
use crate::error::{Code, Error, Result};
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, Names, Note,
    NoteKind, Partition, Shape, Space, means,
};
use crate::math::centers::{Centers, distances_to_own};
use crate::math::neighbors::Index;
use crate::math::pick;
use crate::math::row;
use crate::math::twins::Twins;
use crate::table::Numbers;

const TOPOGRAPHY_ROWS: usize = 5000;

/// A self-organising map: a picture of the table in two dimensions, whose units are small clusters.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The units in each row of the map. Default: `height`, or else for about 5√rows units, up to 30.
    #[schemars(range(min = 1, max = 1000))]
    width: Option<usize>,
    /// The rows of the map. Default: `width`.
    #[schemars(range(min = 1, max = 1000))]
    height: Option<usize>,
    /// `rectangular`, or `hexagonal`, where odd rows are shifted right by half a unit.
    topology: Topology,
    /// In each epoch, every unit moves to the mean of the rows that it and its neighbours win.
    #[schemars(range(min = 1, max = 1_000_000))]
    epochs: usize,
    /// The deviation of the Gaussian neighbourhood in the first epoch, in units. Default: a quarter of the longer side.
    #[schemars(range(min = 0.01, max = 1000))]
    radius: Option<f64>,
    /// The same in the last epoch. A wider one gives a smoother map, and a narrower one a closer fit.
    #[schemars(range(min = 0.01, max = 1000))]
    final_radius: f64,
    /// Groups the units into so many clusters, by Ward's method. Default: each unit is a cluster.
    #[schemars(range(min = 1, max = 4096))]
    k: Option<usize>,
    #[serde(flatten)]
    measure: Measure,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            width: None,
            height: None,
            topology: Topology::Rectangular,
            epochs: 20,
            radius: None,
            final_radius: 0.6,
            k: None,
            measure: Measure::default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Som {
    clustering: Clustering,
    grid: Grid,
    #[serde(with = "crate::codec::matrix")]
    codebook: Array2<f64>,
    /// The same among the encoded inputs.
    #[serde(with = "crate::codec::matrix")]
    encoded: Array2<f64>,
    /// For each unit, its label in the partition.
    groups: Vec<u32>,
    /// The unit of each training row.
    winners: Numbers,
    quantization_error: f64,
    topographic_error: f64,
}

impl Params {
    fn grid(&self, rows: f64) -> Grid {
        let side = self
            .width
            .or(self.height)
            .unwrap_or(((5.0 * rows.sqrt()).sqrt().round() as usize).clamp(2, 30));
        Grid {
            width: self.width.unwrap_or(side),
            height: self.height.unwrap_or(side),
            topology: self.topology,
        }
    }
}

/// Groups the units that have `hits`, by the means of their rows. Each other unit goes with the nearest of these.
fn group(
    codebook: &Array2<f64>,
    centers: &Array2<f64>,
    hits: &[f64],
    k: usize,
    ctx: &FitCtx,
) -> Result<Vec<u32>> {
    let used = Vec::from_iter((0..hits.len()).filter(|&unit| hits[unit] > 0.0));
    if used.len() < k {
        let detail = format!(
            "Only {} units win any rows, too few for {k} clusters. Lower `k` or `final_radius`, or enlarge the map.",
            used.len()
        );
        return Err(Error::new(Code::FitFailed, detail).at_pointer("/params/k"));
    }
    let edges = ward(
        &pick(centers, &used),
        used.iter().map(|&unit| hits[unit]).collect(),
        &ctx.part(1.0..1.0),
    )?;
    let each = Vec::from_iter(0..used.len());
    let labels =
        Dendrogram::new(&Twins { firsts: each.clone(), owners: each }, sorted(edges).into_iter())
            .cut_into(k);
    Ok(Centers::new(&pick(codebook, &used))
        .assign(codebook)
        .into_iter()
        .map(|nearest| labels[nearest as usize])
        .collect())
}

fn hits(grid: Grid, winners: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut hits = vec![0.0; grid.units()];
    winners.for_each(|unit| hits[unit] += 1.0);
    hits
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let units = self.grid(data.rows() as f64).units();
        if self.k > Some(units) {
            return Err(Error::invalid(
                "/params/k",
                format!("The map has only {units} units to group. Lower `k`, or enlarge the map."),
            ));
        }
        self.measure.check_for_means()?;
        check_count(self.k, data)
    }

    fn memory(&self, shape: Shape) -> f64 {
        let units = self.grid(shape.rows).units() as f64;
        self.measure.memory(shape)
            + 8.0
                * (shape.rows * (2.0 * shape.inputs + 12.0)
                    + units * (20.0 * shape.inputs + 1000.0))
    }

    fn components(&self) -> Option<usize> {
        self.k.or(self.width.or(self.height).map(|_| self.grid(0.0).units()))
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (space, grid) = (Space::fit(self.measure, data, ctx)?, self.grid(data.rows() as f64));
        ctx.resolve("width", grid.width);
        ctx.resolve("height", grid.height);
        let (points, norm) = (space.embed(&data.inputs), space.norm);
        let codebook = self.train(grid, &points, norm, &ctx.part(0.0..0.9))?;
        let winners = Centers::new(&codebook).try_assign(&points, || ctx.keep_going())?;
        let hits = hits(grid, winners.iter().map(|&unit| unit as usize));
        let quantization_error =
            distances_to_own(&points, &codebook, &winners, norm).iter().sum::<f64>()
                / data.rows() as f64;
        let two = Index::new(codebook.clone(), norm).search(
            &some_points(&points, TOPOGRAPHY_ROWS, ctx),
            grid.units().min(2),
            || ctx.keep_going(),
        )?;
        let torn = two.outer_iter().filter(|two| {
            grid.distance(two[0].point as usize, two[two.len() - 1].point as usize) > 1.5
        });
        let topographic_error = torn.count() as f64 / two.nrows() as f64;
        let encoded = if space.is_plain() {
            codebook.clone()
        } else {
            let mut sums = means(&space.encoder.encode(&data.inputs), &winners, grid.units());
            sums *= &ndarray::aview1(&hits).insert_axis(Axis(1));
            smoothed(
                grid,
                (&sums, hits.iter().copied()),
                self.final_radius,
                &Array2::zeros(sums.dim()),
            )
        };
        let groups = match self.k {
            Some(k) => group(&codebook, &means(&points, &winners, grid.units()), &hits, k, ctx)?,
            None => Vec::from_iter(0..grid.units() as u32),
        };
        let partition = Partition::new(winners.iter().map(|&unit| groups[unit as usize]).collect());
        let partition = if self.k.is_some() {
            partition
        } else {
            partition.with_centers(codebook.clone()).shown_as(Some(encoded.clone()))
        };
        let clustering = Clustering::new(space, &data.inputs, &points, partition, ctx)?;
        let winners = Numbers::pack(&Vec::from_iter(winners.into_iter().map(f64::from)));
        Ok(Box::new(Som {
            clustering,
            grid,
            codebook,
            encoded,
            groups,
            winners,
            quantization_error,
            topographic_error,
        }))
    }
}

impl Som {
    fn training_winners(&self) -> Vec<u32> {
        self.winners.to_vec().into_iter().map(|unit| unit as u32).collect()
    }

    fn cells(&self, winners: &[u32]) -> [Note; 2] {
        let along = |axis: usize| {
            winners.iter().map(|&unit| self.grid.cell(unit as usize)[axis] as f64).collect()
        };
        [
            Note::new("map_x", NoteKind::Number, along(0)),
            Note::new("map_y", NoteKind::Number, along(1)),
        ]
    }
}

impl Model for Som {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.clustering.space.embed(inputs);
        let winners = Centers::new(&self.codebook).try_assign(&points, || ctx.keep_going())?;
        let mut answers = self.clustering.answers(
            &points,
            winners.iter().map(|&unit| self.groups[unit as usize]),
            ctx,
        )?;
        answers.notes.extend(self.cells(&winners));
        Ok(answers)
    }

    fn footprint(&self) -> Footprint {
        let own = Footprint {
            bytes: 16 * self.codebook.len() + self.winners.memory(),
            work_per_row: self.codebook.len(),
            bytes_per_row: 0,
        };
        [own, self.clustering.footprint()].into_iter().sum()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (grid, Space { encoder, norm, .. }) = (self.grid, &self.clustering.space);
        let hits = hits(grid, self.training_winners().into_iter().map(|unit| unit as usize));
        let height = |unit: usize| {
            let gaps =
                Vec::from_iter(grid.neighbors(unit).map(|other| {
                    norm.distance(row(&self.codebook, unit), row(&self.codebook, other))
                }));
            gaps.iter().sum::<f64>() / gaps.len().max(1) as f64
        };
        let plane = |(at, (name, (center, factor))): (usize, (String, (f64, f64)))| {
            (
                name,
                json!(grid.arrange(|unit| center
                    + if factor == 0.0 { 0.0 } else { self.encoded[(unit, at)] / factor })),
            )
        };
        let planes: Map<_, _> = encoder
            .input_names(names.features)
            .into_iter()
            .zip(encoder.scalings())
            .enumerate()
            .map(plane)
            .collect();
        Ok(json!({
            "width": grid.width,
            "height": grid.height,
            "topology": grid.topology,
            "scale": encoder.scale,
            "quantization_error": self.quantization_error,
            "topographic_error": self.topographic_error,
            "clusters": grid.arrange(|unit| self.clustering.number(self.groups[unit])),
            "hits": grid.arrange(|unit| hits[unit] as usize),
            "u_matrix": grid.arrange(height),
            "component_planes": planes,
            "codebook": grid.arrange(|unit| encoder.decode(row(&self.encoded, unit), names.features)),
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }

    fn training_notes(&self) -> Vec<Note> {
        self.cells(&self.training_winners()).into()
    }
}
