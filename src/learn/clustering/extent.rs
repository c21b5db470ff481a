//! How far each cluster reaches, and which rows lie within the reach of several.

use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NOISE;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::centers::Centers;
use crate::math::moments::median;
use crate::math::norm::Norm;
use crate::math::{flat, grain, row};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Extent {
    pub size: usize,
    /// The distance from the centre to the farthest member.
    pub radius: f64,
    /// The root mean square distance from the centre to the members.
    std: f64,
    /// The median of those distances, by which outlier scores are divided. If that is 0, the median over all clusters.
    pub typical: f64,
}

impl Extent {
    /// `distances` are from each row to its centre.
    pub fn of_each(labels: &[u32], distances: &[f64], count: usize) -> Vec<Self> {
        let mut members = vec![Vec::new(); count];
        labels
            .iter()
            .zip(distances)
            .filter(|row| *row.0 != NOISE)
            .for_each(|(&label, &x)| members[label as usize].push(x));
        let extent = |distances: &mut Vec<f64>| Self {
            size: distances.len(),
            radius: distances.iter().copied().fold(0.0, f64::max),
            std: (distances.iter().map(|x| x * x).sum::<f64>() / distances.len().max(1) as f64)
                .sqrt(),
            typical: median(distances).unwrap_or(0.0),
        };
        let mut extents: Vec<Self> = members
            .par_iter_mut()
            .with_min_len(grain(labels.len() / count.max(1)))
            .map(extent)
            .collect();
        // Where most members lie on their centre, the other rows say what is typical.
        if extents.iter().any(|extent| extent.typical == 0.0) {
            let mut others: Vec<f64> =
                members.into_iter().flatten().filter(|&distance| distance > 0.0).collect();
            let usual = median(&mut others).unwrap_or(1.0);
            extents
                .iter_mut()
                .filter(|extent| extent.typical == 0.0)
                .for_each(|extent| extent.typical = usual);
        }
        extents
    }
}

/// For each point, whether it lies within the radius of more than one centre.
pub fn overlaps(
    points: &Array2<f64>,
    centers: &Array2<f64>,
    clusters: &[Extent],
    norm: Norm,
    ctx: &FitCtx,
) -> Result<Vec<bool>> {
    // A cluster without members holds nothing, and a member at the very radius must stay within it.
    let radii: Vec<f64> = clusters
        .iter()
        .take_while(|x| x.size > 0)
        .map(|x| norm.square_of(x.radius).sqrt() * (1.0 + 1e-12))
        .collect();
    let centers = centers.slice(ndarray::s![..radii.len(), ..]).to_owned();
    if norm.is_euclidean() && radii.len() > 1 {
        return Centers::new(&centers).overlaps(points, &radii, || ctx.keep_going());
    }
    let overlap = |point: &[f64]| {
        let mut holders = radii
            .iter()
            .enumerate()
            .filter(|&(at, radius)| norm.square(point, row(&centers, at)) <= radius * radius);
        ctx.keep_going().map(|()| holders.nth(1).is_some())
    };
    flat(points)
        .par_chunks(points.ncols())
        .with_min_len(grain(centers.len()))
        .map(overlap)
        .collect()
}
