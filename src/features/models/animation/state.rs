//! Checks an animation, and moves it on in time.

use bytemuck::{Pod, Zeroable};
use glam::Mat4;

use super::{
    Animation, Rig, Scratch,
    check::{check_each, check_finite, check_not_negative},
    clips::time_after,
};
use crate::{
    abi::PLAY_ONCE,
    error::{Result, ensure, known_flags},
};

// SAFETY: it is `repr(C)` and made only of `u32` and `f32`, so it has no padding and any bits are a
// value. `abi` cannot derive this, since it is also compiled with no crates.
unsafe impl Pod for Animation {}
// SAFETY: as above.
unsafe impl Zeroable for Animation {}

impl Rig {
    pub fn check(&self, animation: &Animation) -> Result<()> {
        let clips = self.durations.len();
        check_each("layers", &animation.layers, |layer| {
            check_finite("time", &[layer.time])?;
            check_finite("speed", &[layer.speed])?;
            check_not_negative("weight", layer.weight)?;
            known_flags(layer.flags, PLAY_ONCE, "flags")?;
            let clip = layer.clip;
            ensure!(
                layer.weight == 0.0 || (clip as usize) < clips,
                OutOfRange,
                "clip is {clip}, but there are {clips} clips"
            );
            Ok(())
        })?;
        let reserved = animation.reserved;
        ensure!(reserved == [0; 8], InvalidValue, "reserved is {reserved:?}, but must be all 0");
        check_not_negative("rag_seconds", animation.rag_seconds)?;
        check_finite("owner_position", &animation.owner_position)?;
        check_finite("owner_rotation", &animation.owner_rotation)?;
        check_finite("owner_velocity", &animation.owner_velocity)?;
        check_each("rags", &animation.rags[..self.desc.rag_bones.len()], |rag| {
            check_finite("swing", &rag.swing)?;
            check_finite("earlier_swing", &rag.earlier_swing)?;
            check_finite("velocity", &rag.velocity)
        })
    }

    /// Checks the input of a pose `ahead` seconds after the animation's last tick.
    pub fn check_ahead(&self, animation: &Animation, ahead: f32) -> Result<()> {
        ensure!(ahead.is_finite(), InvalidValue, "ahead is {ahead}");
        self.check(animation)
    }

    /// `placement` is where the owner is in the world once the `seconds` have passed. With negative
    /// ones, the clips run back and the rag bones wait. An error leaves the animation as it was.
    pub fn tick(
        &self,
        animation: &mut Animation,
        seconds: f32,
        placement: Mat4,
        scratch: &mut Scratch,
    ) -> Result<()> {
        self.check(animation)?;
        ensure!(seconds.is_finite(), InvalidValue, "seconds is {seconds}");
        check_finite("placement", &placement.to_cols_array())?;
        self.simulate_rag_bones(animation, seconds, placement, &mut scratch.pose);
        for layer in &mut animation.layers {
            if let Some(&duration) = self.durations.get(layer.clip as usize) {
                layer.time = time_after(layer, seconds, duration);
            }
        }
        Ok(())
    }
}
