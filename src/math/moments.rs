//! The range, mean and spread of numbers among which NaN marks the missing.

use pulp::{Simd, WithSimd};

use super::simd::vectorised;

const LANES: usize = 16;

pub struct Extremes {
    pub count: usize,
    pub min: f64,
    pub max: f64,
}

/// Calls `visit` with each value and a lane, so that sums kept by lane vectorise.
#[inline(always)]
fn by_lane(values: &[f64], mut visit: impl FnMut(usize, f64)) {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut last = [f64::NAN; LANES];
    last[..rest.len()].copy_from_slice(rest);
    for runs in [runs, &[last]] {
        for run in runs {
            for (lane, &value) in run.iter().enumerate() {
                visit(lane, value);
            }
        }
    }
}

#[inline(always)]
pub fn extremes(values: &[f64]) -> Extremes {
    let (mut min, mut max) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    by_lane(
        values,
        #[inline(always)]
        |lane, value| {
            min[lane] = if value < min[lane] { value } else { min[lane] };
            max[lane] = if value > max[lane] { value } else { max[lane] };
        },
    );
    let mut count = 0;
    for value in values {
        count += usize::from(!value.is_nan());
    }
    Extremes {
        count,
        min: min.into_iter().fold(f64::INFINITY, f64::min),
        max: max.into_iter().fold(f64::NEG_INFINITY, f64::max),
    }
}

/// All zero when no value is present.
#[derive(Default)]
pub struct Moments {
    pub count: usize,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The root mean square deviation.
    pub std: f64,
}

impl Moments {
    pub fn of(values: &[f64]) -> Self {
        vectorised(
            #[inline(always)]
            || {
                let Extremes { count, min, max } = extremes(values);
                let Some(&origin) = values.iter().find(|value| !value.is_nan()) else {
                    return Self::default();
                };
                // Measured from a member in a power of two near the range, nothing cancels or overflows.
                let half_range = (max / 2.0 - min / 2.0).max(f64::MIN_POSITIVE);
                let unit = half_range.log2().floor().exp2();
                let (shrink, start) = (1.0 / unit, if min < max { origin / unit } else { 0.0 });
                let (mut sums, mut squares) = ([0.0; LANES], [0.0; LANES]);
                by_lane(
                    if min < max { values } else { &[] },
                    #[inline(always)]
                    |lane, value| {
                        let offset = if value.is_nan() { 0.0 } else { value * shrink - start };
                        sums[lane] += offset;
                        squares[lane] += offset * offset;
                    },
                );
                let [shift, square] = [sums, squares].map(|x| x.iter().sum::<f64>() / count as f64);
                let mean = if min < max { (start + shift) * unit } else { origin };
                Self { count, min, max, mean, std: (square - shift * shift).max(0.0).sqrt() * unit }
            },
        )
    }
}

/// The sums of ab, a²b, ab², a³b, a²b², ab³ and yab, none of which may be missing.
pub fn cross_moments(a: &[f64], b: &[f64], y: &[f64]) -> [f64; 7] {
    pulp::Arch::new().dispatch(CrossMoments([a, b, y]))
}

struct CrossMoments<'a>([&'a [f64]; 3]);

impl WithSimd for CrossMoments<'_> {
    type Output = [f64; 7];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 7] {
        #[inline(always)]
        fn add<S: Simd>(simd: S, sums: &mut [S::f64s; 7], [a, b, y]: [S::f64s; 3]) {
            let (ab, aa, bb) = (simd.mul_f64s(a, b), simd.mul_f64s(a, a), simd.mul_f64s(b, b));
            for (sum, factor) in sums.iter_mut().zip([simd.splat_f64s(1.0), a, b, aa, ab, bb, y]) {
                *sum = simd.mul_add_e_f64s(ab, factor, *sum);
            }
        }
        let [a, b, y] = self.0.map(S::as_simd_f64s);
        let mut sums = [simd.splat_f64s(0.0); 7];
        for ((&a, &b), &y) in a.0.iter().zip(b.0).zip(y.0) {
            add(simd, &mut sums, [a, b, y]);
        }
        add(
            simd,
            &mut sums,
            [simd.partial_load_f64s(a.1), simd.partial_load_f64s(b.1), simd.partial_load_f64s(y.1)],
        );
        let mut totals = [0.0; 7];
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total = simd.reduce_sum_f64s(sum);
        }
        totals
    }
}

/// The middle of `values`, which it reorders. None of them may be missing.
pub fn median(values: &mut [f64]) -> Option<f64> {
    let (count, middle) = (values.len(), values.len().checked_sub(1)? / 2);
    let (_, &mut low, above) = values.select_nth_unstable_by(middle, f64::total_cmp);
    let high = if count % 2 == 1 { low } else { above.iter().copied().fold(f64::MAX, f64::min) };
    Some(low.midpoint(high))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_hold_at_any_offset_and_in_any_unit() {
        for (offset, unit) in [(0.0, 1.0), (1e15, 1.0), (0.0, 1e-300), (0.0, 1e300)] {
            let values =
                [2.0, 4.0, f64::NAN, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].map(|x| offset + x * unit);
            let moments = Moments::of(&values);
            assert_eq!(moments.count, 8);
            assert!(((moments.mean - offset) / unit - 5.0).abs() < 1e-12);
            assert!((moments.std / unit - 2.0).abs() < 1e-12);
        }
        let constant = Moments::of(&[0.1; 3]);
        assert_eq!((constant.mean, constant.std), (0.1, 0.0));
    }
}
