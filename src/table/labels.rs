//! Words, each kept once and named by a code.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// The code of a missing cell.
pub const MISSING: u32 = u32::MAX;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Labels {
    /// Sorted in a dataset, so that codes do not depend on the order of the rows.
    pub levels: Arc<[String]>,
    #[serde(with = "crate::codec::array")]
    pub codes: Vec<u32>,
}

impl Labels {
    /// How often each level occurs among `rows`, and last, how often a cell is missing.
    pub fn counts(&self, rows: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len() + 1];
        for row in rows {
            counts[(self.codes[row] as usize).min(self.levels.len())] += 1;
        }
        counts
    }

    /// For each row, what `by_level` holds for its level.
    pub fn spread<T: Copy>(&self, by_level: &[T], missing: T) -> Vec<T> {
        self.codes.iter().map(|&code| *by_level.get(code as usize).unwrap_or(&missing)).collect()
    }

    pub fn memory(&self) -> usize {
        let text: usize = self.levels.iter().map(|level| size_of::<String>() + level.len()).sum();
        text + size_of_val(&*self.codes)
    }
}

/// Collects labels, with the levels in the order of their first appearance.
#[derive(Default)]
pub struct LabelsBuilder {
    levels: IndexSet<String, foldhash::fast::RandomState>,
    codes: Vec<u32>,
}

impl LabelsBuilder {
    pub fn push(&mut self, word: Option<&str>) {
        let code = word.map_or(MISSING, |word| self.code(word));
        self.codes.push(code);
    }

    pub fn append(&mut self, labels: &Labels) {
        let codes: Vec<u32> = labels.levels.iter().map(|level| self.code(level)).collect();
        self.codes.extend(labels.spread(&codes, MISSING));
    }

    pub fn finish(self) -> Labels {
        Labels { levels: self.levels.into_iter().collect(), codes: self.codes }
    }

    fn code(&mut self, word: &str) -> u32 {
        let known = self.levels.get_index_of(word);
        known.unwrap_or_else(|| self.levels.insert_full(word.to_owned()).0) as u32
    }
}
