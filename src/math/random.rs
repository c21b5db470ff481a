//! Seeded randomness that is the same on every machine.

use rand::SeedableRng;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// At most `most` of the positions below `count`, in rising order.
pub fn sample(random: &mut Random, count: usize, most: usize) -> Vec<usize> {
    if count <= most {
        return (0..count).collect();
    }
    let mut positions = rand::seq::index::sample(random, count, most).into_vec();
    positions.sort_unstable();
    positions
}

/// A matrix of independent standard normal values, by the Box–Muller transform.
#[cfg(test)]
pub fn normal(random: &mut Random, shape: (usize, usize)) -> ndarray::Array2<f64> {
    use rand::RngExt;
    ndarray::Array2::from_shape_simple_fn(shape, || {
        let (radius, turn): (f64, f64) = (random.random(), random.random());
        (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
    })
}
