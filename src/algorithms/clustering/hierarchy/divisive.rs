//! `divisive`: each cluster is split in two, down to single rows.

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::super::dendrogram::{Edge, sorted};
use super::{Setup, record};
use crate::error::Result;
use crate::learn::{Data, FitCtx, Learner, Model, Scale, Shape};
use crate::math::distance::{PANEL, dot};
use crate::math::norm::Norm;
use crate::math::panels::Panels;
use crate::math::pick;
use crate::math::simd::{Aligned, vectorised};
use crate::math::{argmax, flat, grain, row};

const MOST_DIANA_ROWS: usize = 5000;
const MOST_ITERATIONS: usize = 20;

/// Hierarchical clustering from the top down, with a dendrogram that can be cut anew.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
// serde cannot deny fields through two levels of flattening, so only the schema does.
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Params {
    /// `diana` grows a splinter group from the most remote row, and `bisecting` splits by 2-means.
    /// Default: `diana`; above 5,000 rows `bisecting`, where the `distance` allows it.
    method: Option<Method>,
    #[serde(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    Diana,
    Bisecting,
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        if self.method == Some(Method::Bisecting) {
            self.setup.measure.check_for_means()?;
        }
        self.setup.check(data)
    }

    fn usual_scale(&self) -> Scale {
        self.setup.measure.usual_scale()
    }

    fn memory(&self, shape: Shape) -> f64 {
        self.setup.memory(shape)
    }

    fn components(&self) -> Option<usize> {
        self.setup.counting.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let norm = self.setup.measure.norm();
        let is_large = data.rows() > MOST_DIANA_ROWS && norm.is_euclidean();
        let method =
            self.method.unwrap_or(if is_large { Method::Bisecting } else { Method::Diana });
        ctx.resolve("method", method);
        self.setup.fit(data, ctx, |points, sizes, ctx| {
            divide(&points, &sizes, ctx, |points, sizes| match method {
                Method::Diana => splinter(points, sizes, norm, ctx),
                Method::Bisecting => bisect(points, sizes, ctx),
            })
        })
    }
}

/// A cluster's height, and for each of its points the side that it goes to.
type Split = (f64, Vec<bool>);

fn divide(
    points: &Array2<f64>,
    sizes: &[f64],
    ctx: &FitCtx,
    split: impl Fn(&Array2<f64>, &[f64]) -> Result<Split> + Sync,
) -> Result<Vec<Edge>> {
    let (mut level, mut edges) =
        (vec![(f64::INFINITY, Vec::from_iter(0..sizes.len()))], Vec::new());
    while !level.is_empty() {
        let halve = |(ceiling, members): (f64, Vec<usize>)| {
            let (height, sides) = split(
                &pick(points, &members),
                &Vec::from_iter(members.iter().map(|&at| sizes[at])),
            )?;
            let side = |wanted: bool| {
                Vec::from_iter(members.iter().zip(&sides).filter(|x| *x.1 == wanted).map(|x| *x.0))
            };
            // Points that rounding cannot tell apart still have to part.
            let halves = if sides.contains(&!sides[0]) {
                [side(false), side(true)]
            } else {
                [members[..1].to_vec(), members[1..].to_vec()]
            };
            Ok((height.min(ceiling), halves))
        };
        let splits =
            std::mem::take(&mut level).into_par_iter().map(halve).collect::<Result<Vec<_>>>()?;
        for (height, halves) in splits {
            edges.push((height, halves[0][0] as u32, halves[1][0] as u32));
            level.extend(
                halves.into_iter().filter(|half| half.len() > 1).map(|half| (height, half)),
            );
        }
        ctx.advance(edges.len(), sizes.len())?;
    }
    edges.reverse();
    let edges = sorted(edges);
    record(&edges, ctx)?;
    Ok(edges)
}

/// DIANA (Kaufman and Rousseeuw, 1990). The height is the diameter.
fn splinter(points: &Array2<f64>, sizes: &[f64], norm: Norm, ctx: &FitCtx) -> Result<Split> {
    let (count, panels) = (sizes.len(), Panels::new(points, 1.0));
    let room = || Aligned::zeros(count.next_multiple_of(PANEL));
    let survey = |distances: &mut Aligned<f64>, at: usize| {
        panels.distances(norm, (row(points, at), 0), distances);
        let both = vectorised(
            #[inline(always)]
            || {
                (
                    dot(&distances[..count], sizes),
                    crate::math::moments::extremes(&distances[..count]).max,
                )
            },
        );
        ctx.keep_going().map(|()| both)
    };
    let surveys =
        (0..count).into_par_iter().with_min_len(grain(points.len() / 8)).map_init(room, survey);
    let (totals, farthest): (Vec<f64>, Vec<f64>) = surveys.collect::<Result<_>>()?;

    let (mut has_left, mut to_splinter, mut distances) =
        (vec![false; count], vec![0.0; count], room());
    let (mut staying, mut leaving, mut next) = (sizes.iter().sum::<f64>(), 0.0, argmax(&totals));
    for _ in 1..count {
        ctx.keep_going()?;
        (has_left[next], staying, leaving) = (true, staying - sizes[next], leaving + sizes[next]);
        panels.distances(norm, (row(points, next), 0), &mut distances);
        to_splinter
            .iter_mut()
            .zip(&*distances)
            .for_each(|(sum, distance)| *sum += sizes[next] * distance);
        // How much nearer, on average, a row is to the splinter group than to the others that stay.
        let pull = |at: usize| match has_left[at] {
            true => f64::MIN,
            false => {
                (totals[at] - to_splinter[at]) / (staying - 1.0).max(1.0)
                    - to_splinter[at] / leaving
            }
        };
        next = argmax(&Vec::from_iter((0..count).map(pull)));
        if pull(next) <= 0.0 {
            break;
        }
    }
    Ok((farthest.into_iter().fold(0.0, f64::max), has_left))
}

/// 2-means, the better of two starts: across the main axis, and around the farthest point.
/// The height is the root of twice the sum of squares, which for two rows is their distance.
fn bisect(points: &Array2<f64>, sizes: &[f64], ctx: &FitCtx) -> Result<Split> {
    let total: f64 = sizes.iter().sum();
    let centred = points - &(weighted_sum(points, |at, _| sizes[at]) / total);
    let squares: Vec<f64> =
        flat(&centred).chunks(points.ncols()).map(|point| dot(point, point)).collect();
    let (height, farthest) = ((2.0 * dot(&squares, sizes)).sqrt(), argmax(&squares));
    if sizes.len() == 2 {
        return Ok((height, vec![false, true]));
    }
    let mut axis = row(&centred, farthest).to_vec();
    for _ in 0..3 {
        let turned =
            weighted_sum(&centred, |at, point| sizes[at] * dot(point, &axis) / squares[farthest]);
        axis = (&turned / turned.dot(&turned).sqrt() * squares[farthest].sqrt()).to_vec();
    }
    let mut best = (f64::MIN, vec![false; sizes.len()]);
    for (mut normal, mut offset) in
        [(axis, 0.0), (row(&centred, farthest).to_vec(), squares[farthest] / 2.0)]
    {
        let (mut sides, mut gain) = (vec![false; sizes.len()], f64::MIN);
        for _ in 0..MOST_ITERATIONS {
            ctx.keep_going()?;
            let (mut moved, mut weight) = (0, 0.0);
            let sum = weighted_sum(&centred, |at, point| {
                let side = dot(point, &normal) > offset;
                moved += usize::from(std::mem::replace(&mut sides[at], side) != side);
                weight += if side { sizes[at] } else { 0.0 };
                if side { sizes[at] } else { 0.0 }
            });
            // The points are centred, so one side's sum gives both means.
            let (square, factors) = (sum.dot(&sum), [1.0 / weight, 1.0 / (total - weight)]);
            gain = square * (factors[0] + factors[1]);
            (normal, offset) = (sum.to_vec(), square * (factors[0] - factors[1]) / 2.0);
            if moved <= sizes.len() / 200 {
                break;
            }
        }
        if gain.is_finite() && gain > best.0 {
            best = (gain, sides);
        }
    }
    Ok((height, best.1))
}

fn weighted_sum(points: &Array2<f64>, mut weight: impl FnMut(usize, &[f64]) -> f64) -> Array1<f64> {
    let mut sum = vec![0.0; points.ncols()];
    vectorised(
        #[inline(always)]
        || {
            for (at, point) in flat(points).chunks_exact(points.ncols()).enumerate() {
                let weight = weight(at, point);
                sum.iter_mut().zip(point).for_each(|(sum, x)| *sum += weight * x);
            }
        },
    );
    sum.into()
}
