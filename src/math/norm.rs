//! The ways to measure the gap between two points. Every distance that users can name comes down to one of these.

use serde::{Deserialize, Serialize};

use super::distance::squared;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    Euclidean,
    /// Half the squared Euclidean distance, which on a unit sphere is one less the cosine.
    Angular,
    Manhattan,
    Chebyshev,
    Minkowski(f64),
}

/// What a SIMD kernel can sum over the coordinates.
pub mod term {
    pub const SQUARES: u8 = 0;
    pub const PRODUCTS: u8 = 1;
    pub const SIZES: u8 = 2;
    /// Not a sum, but the largest of the sizes.
    pub const LARGEST: u8 = 3;
}

impl Norm {
    /// Whether the nearest point is the nearest by Euclid, so that a mean is the best centre.
    pub fn is_euclidean(self) -> bool {
        matches!(self, Self::Euclidean | Self::Angular)
    }

    /// The term that gives this norm, or else a lower bound on it.
    pub fn term(self) -> u8 {
        match self {
            Self::Manhattan => term::SIZES,
            Self::Chebyshev | Self::Minkowski(2.0..) => term::LARGEST,
            _ => term::SQUARES,
        }
    }

    /// The squared length of the gap, which ranks gaps as the distance does and needs no root.
    #[inline(always)]
    pub fn square(self, a: &[f64], b: &[f64]) -> f64 {
        let sizes = || a.iter().zip(b).map(|(a, b)| (a - b).abs());
        let length = match self {
            Self::Euclidean | Self::Angular => return squared(a, b),
            Self::Manhattan => sizes().sum(),
            Self::Chebyshev => sizes().fold(0.0, f64::max),
            Self::Minkowski(power) => {
                // Measured in the largest, no power overflows.
                let largest = sizes().fold(f64::MIN_POSITIVE, f64::max);
                largest
                    * sizes()
                        .map(|size| (size / largest).powf(power))
                        .sum::<f64>()
                        .powf(power.recip())
            }
        };
        length * length
    }

    #[inline(always)]
    pub fn distance_of(self, square: f64) -> f64 {
        if self == Self::Angular { square / 2.0 } else { square.sqrt() }
    }

    pub fn square_of(self, distance: f64) -> f64 {
        if self == Self::Angular { 2.0 * distance } else { distance * distance }
    }

    #[inline(always)]
    pub fn distance(self, a: &[f64], b: &[f64]) -> f64 {
        self.distance_of(self.square(a, b))
    }

    /// Brings means back to where points can lie.
    pub fn settle(self, centers: &mut ndarray::Array2<f64>) {
        for mut center in centers.outer_iter_mut().filter(|_| self == Self::Angular) {
            let length = center.dot(&center).sqrt();
            center /= if length > 0.0 { length } else { 1.0 };
        }
    }
}
