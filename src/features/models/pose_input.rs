//! A figure's animation on its way through the queue, and the memory that a model keeps for its figures.
//!
//! An animation has some 600 bytes. Held inline it would make every item of the queue twice as large, so
//! it is in a buffer, which goes back to its model when the stance is dropped.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, ensure},
    features::models::animation::{Animation, Rig, Scratch},
    os::{heap, thread::lock},
};

/// Each figure holds a stance, and the frames that are queued hold a few more of it. A model keeps so
/// many buffers for each stance that is alive, and some over, so they go when its figures do.
const SPARES_PER_STANCE: usize = 8;
const LEAST_SPARES: usize = 256;

/// Memory that is used again, so that posing and ticking allocate nothing.
#[derive(Default)]
pub struct Spares {
    animations: Mutex<Vec<Vec<u8>>>,
    /// As many as there have been threads in a call at once.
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
    /// `None` in one that was loaded.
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

    /// The animation and the seconds, checked.
    pub fn read(&self, rig: &Rig) -> Result<(Animation, f32)> {
        let size = self.animation.len();
        ensure!(size == size_of::<Animation>(), InvalidValue, "an animation has {size} bytes");
        let animation = bytemuck::pod_read_unaligned(&self.animation);
        rig.check_ahead(&animation, self.ahead)?;
        Ok((animation, self.ahead))
    }

    pub fn check(&self, rig: &Rig) -> Result<()> {
        self.read(rig).map(drop)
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
        let most = LEAST_SPARES + SPARES_PER_STANCE * Arc::strong_count(spares);
        buffers.truncate(most);
        if buffers.capacity() > 4 * most {
            buffers.shrink_to(most);
        }
    }
}
