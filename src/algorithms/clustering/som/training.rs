//! The batch algorithm, and the map that it starts from.

use ndarray::{Array2, Axis};
use rand::RngExt;

use super::super::counting::some_points;
use super::Params;
use super::grid::Grid;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::linalg::{cross_product, orthonormal, product};
use crate::math::lloyd::Lloyd;
use crate::math::norm::Norm;

const AXES_ROWS: usize = 2000;
/// While the map is being ordered, so many rows for each unit at a radius of 1 say as much as all, and fewer at a wider one.
const ORDERING_ROWS: f64 = 30.0;
const FEWEST_SAMPLED: usize = 5000;
const WHOLE_EPOCHS: usize = 2;

impl Params {
    pub(super) fn train(
        &self,
        grid: Grid,
        points: &Array2<f64>,
        norm: Norm,
        ctx: &FitCtx,
    ) -> Result<Array2<f64>> {
        let first = self
            .radius
            .unwrap_or((grid.width.max(grid.height) as f64 / 4.0).max(self.final_radius));
        ctx.resolve("radius", first);
        let mut codebook = plane(grid, points, ctx);
        norm.settle(&mut codebook);
        for epoch in 1..=self.epochs {
            let left = (self.epochs - epoch) as f64 / (self.epochs - 1).max(1) as f64;
            let radius = self.final_radius * (first / self.final_radius).powf(left);
            let wanted = ((ORDERING_ROWS * grid.units() as f64 / (radius * radius)) as usize)
                .max(FEWEST_SAMPLED);
            let is_sampled = wanted < points.nrows() && epoch + WHOLE_EPOCHS <= self.epochs;
            let some = is_sampled.then(|| some_points(points, wanted, &ctx.reseeded(epoch)));
            let mut lloyd = Lloyd::new(some.as_ref().unwrap_or(points), codebook.clone());
            lloyd.assign(|| ctx.keep_going())?;
            let (sums, sizes) = lloyd.totals();
            let mut moved =
                smoothed(grid, (sums, sizes.iter().map(|&size| size as f64)), radius, &codebook);
            norm.settle(&mut moved);
            let shift = ((&moved - &codebook).pow2().sum() / grid.units() as f64).sqrt();
            ctx.record(epoch, self.epochs, &[("radius", radius), ("shift", shift)])?;
            codebook = moved;
        }
        Ok(codebook)
    }
}

/// For each unit, the mean of its neighbourhood's rows, from each unit's sum and number. One far from all keeps its `old` place.
pub fn smoothed(
    grid: Grid,
    (sums, sizes): (&Array2<f64>, impl Iterator<Item = f64>),
    radius: f64,
    old: &Array2<f64>,
) -> Array2<f64> {
    let (sums, sizes) = (
        grid.blur(sums, radius),
        grid.blur(&ndarray::Array1::from_iter(sizes).insert_axis(Axis(1)), radius),
    );
    Array2::from_shape_fn(old.dim(), |at| {
        if sizes[(at.0, 0)] > 1e-90 { sums[at] / sizes[(at.0, 0)] } else { old[at] }
    })
}

/// A flat map along the two directions in which `points` vary most, which starts it off untwisted.
fn plane(grid: Grid, points: &Array2<f64>, ctx: &FitCtx) -> Array2<f64> {
    let (some, mut random) = (some_points(points, AXES_ROWS, ctx), ctx.random());
    let middle = some.sum_axis(Axis(0)) / some.nrows() as f64;
    let size = (&some - &middle).fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
    let centred = (some - &middle) / size;
    let mut axes = Array2::from_shape_simple_fn((points.ncols(), points.ncols().min(2)), || {
        random.random::<f64>() - 0.5
    });
    for _ in 0..12 {
        axes = orthonormal(&cross_product(
            centred.view(),
            product(centred.view(), axes.view()).view(),
        ));
    }
    axes *= &(product(centred.view(), axes.view()).std_axis(Axis(0), 0.0) * size);
    let sides = if grid.width >= grid.height { [0, 1] } else { [1, 0] };
    let place = |(unit, axis): (usize, usize)| {
        let count = [grid.width, grid.height][sides[axis]] as f64;
        3.0 * ((grid.cell(unit)[sides[axis]] as f64 + 0.5) / count - 0.5)
    };
    product(Array2::from_shape_fn((grid.units(), axes.ncols()), place).view(), axes.t()) + middle
}
