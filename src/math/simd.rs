//! Choosing AVX-512, AVX2 or NEON at run time.
//!
//! Only code that is inlined into the dispatch is compiled for the wider registers,
//! which is why kernels and their closures are `#[inline(always)]`.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// Runs plain loops, compiled for the widest registers that the processor has.
#[inline(always)]
pub fn vectorised<R>(loops: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(loops)
}

/// The `f32` values in a cache line, and in the widest register.
pub const LINE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// Values that start on a cache line, so that no vector load straddles two.
#[derive(Clone, Default)]
pub struct Aligned<T = f32>(Vec<Line>, PhantomData<T>);

impl<T: Pod> Aligned<T> {
    pub fn zeros(count: usize) -> Self {
        Self(
            bytemuck::zeroed_vec((count * size_of::<T>()).div_ceil(size_of::<Line>())),
            PhantomData,
        )
    }

    /// The first `count` values, after growing to hold them.
    pub fn first(&mut self, count: usize) -> &mut [T] {
        if self.len() < count {
            *self = Self::zeros(count);
        }
        &mut self[..count]
    }
}

impl<T: Pod> std::ops::Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> std::ops::DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
