//! A column of numbers, in the narrowest form that gives every one of them back exactly.
//!
//! Measurements have few digits, so most columns take a half to an eighth of the space of `f64`.
//! Storing a table, or a model that keeps its rows, is quicker by as much.

use serde::{Deserialize, Serialize};

use crate::codec::array;
use crate::math::{moments::extremes, simd::vectorised};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Numbers {
    /// The power of ten by which the packed values are too large.
    divisor: f64,
    packed: Packed,
}

/// The least value of a signed type marks a missing cell.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Packed {
    U8(#[serde(with = "array")] Vec<u8>),
    I16(#[serde(with = "array")] Vec<i16>),
    I32(#[serde(with = "array")] Vec<i32>),
    F64(#[serde(with = "array")] Vec<f64>),
}

macro_rules! with_values {
    ($packed:expr, $values:ident => $body:expr) => {
        match $packed {
            Packed::U8($values) => $body,
            Packed::I16($values) => $body,
            Packed::I32($values) => $body,
            Packed::F64($values) => $body,
        }
    };
}

trait Widen: Copy {
    const MISSING: Option<f64> = None;

    #[inline(always)]
    fn widen(self) -> f64
    where
        Self: Into<f64>,
    {
        let value = self.into();
        if Self::MISSING == Some(value) { f64::NAN } else { value }
    }
}

impl Widen for u8 {}
impl Widen for f64 {}
impl Widen for i16 {
    const MISSING: Option<f64> = Some(i16::MIN as f64);
}
impl Widen for i32 {
    const MISSING: Option<f64> = Some(i32::MIN as f64);
}

/// Adding this leaves a number's nearest integer in the low bits, which vectorises where `as` does not.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

impl Numbers {
    /// NaN marks a missing cell.
    pub fn pack(values: &[f64]) -> Self {
        let packed = (values.len() >= 16).then(|| {
            vectorised(
                #[inline(always)]
                || Self::as_decimals(values),
            )
        });
        packed
            .flatten()
            .unwrap_or_else(|| Self { divisor: 1.0, packed: Packed::F64(values.into()) })
    }

    #[inline(always)]
    fn as_decimals(values: &[f64]) -> Option<Self> {
        let mut divisor = 1.0;
        for run in values.chunks(64) {
            while !are_whole_times(run, divisor) {
                divisor = Some(divisor * 10.0).filter(|&divisor| divisor <= 1e12)?;
            }
        }
        let range = extremes(values);
        let (low, high) = (range.min * divisor, range.max * divisor);
        let packed = match low.abs().max(high.abs()).round() {
            ..=255.0 if low >= 0.0 && range.count == values.len() => {
                Packed::U8(narrow(values, divisor, 0, |whole| whole as u8))
            }
            ..=32_767.0 => Packed::I16(narrow(values, divisor, i16::MIN, |whole| whole as i16)),
            ..=2_147_483_647.0 => Packed::I32(narrow(values, divisor, i32::MIN, |whole| whole)),
            _ => return None,
        };
        Some(Self { divisor, packed })
    }

    pub fn count(&self) -> usize {
        with_values!(&self.packed, values => values.len())
    }

    pub fn memory(&self) -> usize {
        with_values!(&self.packed, values => size_of_val(&values[..]))
    }

    pub fn get(&self, row: usize) -> f64 {
        with_values!(&self.packed, values => values[row].widen() / self.divisor)
    }

    /// Fills `out` with the numbers from row `first` on.
    pub fn read(&self, first: usize, out: &mut [f64]) {
        let divisor = self.divisor;
        with_values!(&self.packed, values => vectorised(#[inline(always)] || {
            for (out, value) in out.iter_mut().zip(&values[first..]) {
                *out = value.widen() / divisor;
            }
        }))
    }

    /// Fills `out` with the numbers of `rows`.
    pub fn gather(&self, rows: &[u32], out: &mut [f64]) {
        if let Some(first) = start_of_run(rows) {
            return self.read(first, out);
        }
        with_values!(&self.packed, values => for (out, &row) in out.iter_mut().zip(rows) {
            *out = values[row as usize].widen() / self.divisor;
        })
    }

    pub fn to_vec(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.count()];
        self.read(0, &mut values);
        values
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            match start_of_run(rows) {
                Some(first) => values[first..][..rows.len()].to_vec(),
                None => rows.iter().map(|&row| values[row as usize]).collect(),
            }
        }
        let packed = match &self.packed {
            Packed::U8(values) => Packed::U8(pick(values, rows)),
            Packed::I16(values) => Packed::I16(pick(values, rows)),
            Packed::I32(values) => Packed::I32(pick(values, rows)),
            Packed::F64(values) => Packed::F64(pick(values, rows)),
        };
        Self { divisor: self.divisor, packed }
    }
}

#[inline(always)]
fn are_whole_times(values: &[f64], divisor: f64) -> bool {
    let mut all = true;
    for &value in values {
        all &= value.is_nan() | (((value * divisor + ROUNDER) - ROUNDER) / divisor == value);
    }
    all
}

#[inline(always)]
fn narrow<T: Copy>(values: &[f64], divisor: f64, missing: T, cast: impl Fn(i32) -> T) -> Vec<T> {
    let mut packed = vec![missing; values.len()];
    for (packed, value) in packed.iter_mut().zip(values) {
        let whole = cast((value * divisor + ROUNDER).to_bits() as i32);
        *packed = if value.is_nan() { missing } else { whole };
    }
    packed
}

/// The first of `rows`, if they follow each other without a gap.
fn start_of_run(rows: &[u32]) -> Option<usize> {
    let first = *rows.first()?;
    let strays = vectorised(
        #[inline(always)]
        || rows.iter().zip(first..).fold(0, |strays, (row, expected)| strays | (row ^ expected)),
    );
    (strays == 0).then_some(first as usize)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::math::random::seeded;

    #[test]
    fn every_number_comes_back_exactly() {
        let mut random = seeded(1);
        for _ in 0..500 {
            let size =
                [2_i64, 255, 256, 32_767, 32_768, 1 << 31, 1 << 60][random.random_range(0..7)];
            let low = if random.random() { 0 } else { -size };
            let (decimals, gaps) = (random.random_range(0..14), random.random());
            let mut wholes: Vec<i64> = (0..70).map(|_| random.random_range(low..=size)).collect();
            wholes.extend([low, size]);
            let mut values: Vec<f64> = wholes
                .iter()
                .map(|whole| format!("{whole}e-{decimals}").parse().unwrap())
                .collect();
            if gaps {
                values[3] = f64::NAN;
            }
            let bits = |values: &[f64]| values.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
            assert_eq!(bits(&Numbers::pack(&values).to_vec()), bits(&values));
        }
    }

    #[test]
    fn pixels_take_a_byte_each() {
        let pixels: Vec<f64> = (0..=255).map(f64::from).collect();
        assert_eq!(Numbers::pack(&pixels).memory(), 256);
    }
}
