//! Linear systems that are too small and too many for a library's solver to pay.

/// Solves `matrix · x = right` into `right`, and spoils `matrix`, which is symmetric, positive
/// semidefinite and given by its lower half. An unknown that adds nothing to the earlier ones becomes 0.
pub fn solve(matrix: &mut [f64], right: &mut [f64]) {
    let size = right.len();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    // Cholesky's factor, with each diagonal entry inverted.
    for at in 0..size {
        let (above, own) = matrix.split_at_mut(at * size);
        for (column, earlier) in above.chunks_exact(size).enumerate() {
            own[column] = (own[column] - dot(&own[..column], earlier)) * earlier[column];
        }
        let left = own[at] - dot(&own[..at], own);
        own[at] = if left > 1e-10 * own[at] { left.sqrt().recip() } else { 0.0 };
        right[at] = (right[at] - dot(&own[..at], right)) * own[at];
    }
    for (at, own) in matrix.chunks_exact(size.max(1)).enumerate().take(size).rev() {
        right[at] *= own[at];
        for earlier in 0..at {
            right[earlier] -= own[earlier] * right[at];
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_repeated_unknown_is_left_out() {
        let mut right = [6.0, 6.0, 7.0];
        super::solve(&mut [4.0, 0.0, 0.0, 4.0, 4.0, 0.0, 1.0, 1.0, 3.0], &mut right);
        assert!(right.iter().zip([1.0, 0.0, 2.0]).all(|(found, x)| (found - x).abs() < 1e-12));
    }
}
