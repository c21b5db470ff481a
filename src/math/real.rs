//! What lets one SIMD kernel serve `f32` and `f64`.

use std::f64::consts::LN_2;

use bytemuck::{Pod, cast};
use pulp::Simd;

/// As many values of `T` as a register holds.
pub type Vector<T, S> = <T as Real>::Vector<S>;

pub trait Real: ndarray::NdFloat + faer::traits::ComplexField + Pod {
    type Vector<S: Simd>: Pod;

    /// The nearest value. One that is out of range becomes infinite.
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;

    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn minus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn times<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn over<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn lesser<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn greater<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `a × b + c`
    fn fused<S: Simd>(simd: S, a_b_c: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn root<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    fn size<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn least<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;

    /// 2^−`count`, for counts that are not negative. It levels out at a negligible size,
    /// before products could turn subnormal and slow.
    fn halvings<S: Simd>(simd: S, count: Self::Vector<S>) -> Self::Vector<S>;
}

/// A least-squares fit to 2^x between −½ and ½, as close as `f32` can tell.
const FITTED: [f64; 6] =
    [1.0, 0.693_146_856, 0.240_222_380, 0.055_508_930, 0.009_671_698, 0.001_321_867];

/// The first terms of the Taylor series of 2^x.
const fn taylor<const TERMS: usize>() -> [f64; TERMS] {
    let (mut terms, mut power) = ([1.0; TERMS], 1);
    while power < TERMS {
        terms[power] = terms[power - 1] * LN_2 / power as f64;
        power += 1;
    }
    terms
}

macro_rules! real {
    (
        $float:ty: $vector:ident, series: $series:expr, floor: $floor:literal,
        binary: [$($name:ident = $binary:ident),*],
        $splat:ident, $fused:ident, $root:ident, $size:ident, $total:ident, $least:ident,
        bits: $splat_bits:ident, $add_bits:ident, $mul_bits:ident
    ) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            $(#[inline(always)]
            fn $name<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$binary(a, b)
            })*

            #[inline(always)]
            fn fused<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$fused(a, b, c)
            }

            #[inline(always)]
            fn root<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
                simd.$root(a)
            }

            #[inline(always)]
            fn size<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
                simd.$size(a)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$total(a)
            }

            #[inline(always)]
            fn least<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$least(a)
            }

            #[inline(always)]
            fn halvings<S: Simd>(simd: S, count: S::$vector) -> S::$vector {
                const SHIFT: u32 = <$float>::MANTISSA_DIGITS - 1;
                const SERIES: &[f64] = &$series;
                // Adding this leaves a number's nearest integer in the low bits.
                let rounder = simd.$splat(1.5 * (1_u64 << SHIFT) as $float);
                let count = Self::lesser(simd, count, simd.$splat($floor));
                let rounded = Self::minus(simd, rounder, count);
                let rest = Self::minus(simd, Self::minus(simd, rounder, rounded), count);
                let mut sum = simd.$splat(SERIES[SERIES.len() - 1] as Self);
                for power in (0..SERIES.len() - 1).rev() {
                    sum = simd.$fused(sum, rest, simd.$splat(SERIES[power] as Self));
                }
                let exponent = simd.$mul_bits(cast(rounded), simd.$splat_bits(1 << SHIFT));
                cast(simd.$add_bits(cast(sum), exponent))
            }
        }
    };
}

real!(
    f32: f32s, series: FITTED, floor: 60.0,
    binary: [plus = add_f32s, minus = sub_f32s, times = mul_f32s, over = div_f32s, lesser = min_f32s, greater = max_f32s],
    splat_f32s, mul_add_e_f32s, sqrt_f32s, abs_f32s, reduce_sum_f32s, reduce_min_f32s,
    bits: splat_u32s, add_u32s, mul_u32s
);
real!(
    f64: f64s, series: taylor::<14>(), floor: 500.0,
    binary: [plus = add_f64s, minus = sub_f64s, times = mul_f64s, over = div_f64s, lesser = min_f64s, greater = max_f64s],
    splat_f64s, mul_add_e_f64s, sqrt_f64s, abs_f64s, reduce_sum_f64s, reduce_min_f64s,
    bits: splat_u64s, add_u64s, mul_u64s
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halvings_are_as_precise_as_their_type() {
        for count in (0..5900).map(|step| step as f32 / 100.0) {
            let (exact, simd) = ((-f64::from(count)).exp2(), pulp::Scalar::new());
            assert!((f32::halvings(simd, count).wide() / exact - 1.0).abs() < 4e-7);
            assert!((f64::halvings(simd, count.into()) / exact - 1.0).abs() < 1e-15);
        }
    }
}
