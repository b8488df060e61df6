//! A figure's animation on its way through the queue, and the memory that a model keeps for its figures.
//!
//! An animation has some 600 bytes. Held inline it would make every item of the queue twice as large, so
//! it is in a buffer, which goes back to its model's pool when the [`PoseInput`] is dropped.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::animation::{Animation, Rig, Scratch};
use crate::{
    error::{Result, ensure},
    os::{heap, thread::lock},
};

/// Each figure holds a [`PoseInput`], and the queued frames hold a few more for it. A model keeps this many
/// spare buffers for each live one, plus a minimum, so the buffers are freed when its figures are.
const SPARES_PER_INPUT: usize = 8;
const MIN_SPARES: usize = 256;

/// Memory that is used again, so that posing and ticking allocate nothing.
#[derive(Default)]
pub struct Spares {
    animations: Mutex<Vec<Vec<u8>>>,
    /// One for each thread that has been in [`Spares::with_scratch`] at the same time.
    scratches: Mutex<Vec<Scratch>>,
}

impl Spares {
    pub fn with_scratch<R>(&self, work: impl FnOnce(&mut Scratch) -> Result<R>) -> Result<R> {
        let spare = lock(&self.scratches).pop();
        if spare.is_none() {
            heap::check_room()?;
        }
        let mut scratch = spare.unwrap_or_default();
        let result = work(&mut scratch);
        lock(&self.scratches).push(scratch);
        result
    }

    fn take_buffer(&self) -> Option<Vec<u8>> {
        lock(&self.animations).pop()
    }
}

/// An animation, and how many seconds after its last tick it is seen.
#[derive(Serialize, Deserialize)]
pub struct PoseInput {
    #[serde(with = "serde_bytes")]
    animation: Vec<u8>,
    ahead: f32,
    /// `None` in an input out of a snapshot.
    #[serde(skip)]
    spares: Option<Arc<Spares>>,
}

impl PoseInput {
    pub fn new(animation: &Animation, ahead: f32, spares: &Arc<Spares>) -> Result<Self> {
        let spare = spares.take_buffer();
        if spare.is_none() {
            heap::check_room()?;
        }
        let mut buffer = spare.unwrap_or_default();
        bytemuck::bytes_of(animation).clone_into(&mut buffer);
        Ok(Self { animation: buffer, ahead, spares: Some(spares.clone()) })
    }

    /// An input out of a snapshot.
    pub fn of_bytes(animation: Vec<u8>, ahead: f32) -> Self {
        Self { animation, ahead, spares: None }
    }

    pub fn as_bytes(&self) -> (&[u8], f32) {
        (&self.animation, self.ahead)
    }

    /// Checks the animation and `ahead` against the rig, and returns them.
    pub fn read(&self, rig: &Rig) -> Result<(Animation, f32)> {
        let size = self.animation.len();
        ensure!(size == size_of::<Animation>(), InvalidValue, "an animation has {size} bytes");
        let animation = bytemuck::pod_read_unaligned(&self.animation);
        rig.check_ahead(&animation, self.ahead)?;
        Ok((animation, self.ahead))
    }
}

impl Clone for PoseInput {
    fn clone(&self) -> Self {
        let spare = self.spares.as_ref().and_then(|spares| spares.take_buffer());
        let mut animation = spare.unwrap_or_default();
        animation.clone_from(&self.animation);
        Self { animation, ahead: self.ahead, spares: self.spares.clone() }
    }
}

impl Drop for PoseInput {
    fn drop(&mut self) {
        let Some(spares) = &self.spares else { return };
        let mut buffers = lock(&spares.animations);
        if buffers.try_reserve(1).is_ok() {
            buffers.push(std::mem::take(&mut self.animation));
        }
        let most = MIN_SPARES + SPARES_PER_INPUT * Arc::strong_count(spares);
        buffers.truncate(most);
        if buffers.capacity() > 4 * most {
            buffers.shrink_to(most);
        }
    }
}
