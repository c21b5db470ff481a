//! Disjoint sets that many threads can join. A set's root is its least member, whatever the order of the joins.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub struct Sets(Vec<AtomicU32>);

impl Sets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).map(AtomicU32::new).collect())
    }

    #[inline]
    pub fn root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.0[member as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            // Any ancestor will do, so a race here does no harm.
            self.0[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    /// Whether they were apart.
    #[inline]
    pub fn join(&self, a: u32, b: u32) -> bool {
        loop {
            let (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if a == b || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
            {
                return a != b;
            }
        }
    }

    pub fn roots(&self) -> Vec<u32> {
        (0..self.0.len() as u32).map(|member| self.root(member)).collect()
    }
}
