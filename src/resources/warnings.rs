//! What a plan had to do without. The host hears of each cause once.

use crate::error::Error;

/// A frame that finds a new cause every time is not worth the memory.
const MOST_WARNINGS: usize = 64;

#[derive(Default)]
pub struct Warnings {
    all: Vec<Error>,
    told: usize,
}

impl Warnings {
    pub fn add(&mut self, warning: Error) {
        if self.all.len() < MOST_WARNINGS && !self.all.contains(&warning) {
            self.all.push(warning);
        }
    }

    pub fn take_new(&mut self) -> &[Error] {
        &self.all[std::mem::replace(&mut self.told, self.all.len())..]
    }
}
