//! Answers from the database that hold until the next change, so that a prediction needs no query.

use std::hash::Hash;

use parking_lot::RwLock;

use crate::error::Result;

const MOST_REMEMBERED: usize = 10_000;

pub struct Memo<K, V>(RwLock<Remembered<K, V>>);

struct Remembered<K, V> {
    /// Counts changes, so that an answer read before one is not remembered after it.
    generation: u64,
    answers: foldhash::HashMap<K, V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RwLock::new(Remembered { generation: 0, answers: Default::default() }))
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Call this after every commit that could change an answer.
    pub fn forget(&self) {
        let mut remembered = self.0.write();
        remembered.generation += 1;
        remembered.answers.clear();
    }

    pub async fn get_or<F: Future<Output = Result<V>>>(
        &self,
        key: K,
        is_fresh: impl FnOnce(&V) -> bool,
        look_up: impl FnOnce() -> F,
    ) -> Result<V> {
        let generation = {
            let remembered = self.0.read();
            if let Some(answer) = remembered.answers.get(&key).filter(|answer| is_fresh(answer)) {
                return Ok(answer.clone());
            }
            remembered.generation
        };
        let answer = Box::pin(look_up()).await?;
        let mut remembered = self.0.write();
        if remembered.answers.len() == MOST_REMEMBERED {
            remembered.answers.clear();
        }
        if remembered.generation == generation {
            remembered.answers.insert(key, answer.clone());
        }
        Ok(answer)
    }
}
