//! The recording call that sets a state's light.

use super::{Recorder, reserve};
use crate::{
    error::Result,
    frame::{Lamp, Light, LightValues},
    handle::Handle,
};

/// A light that is the same as one of so many before it is not stored again, and its jobs merge with theirs.
const RECENT_LIGHTS: usize = 8;

impl Recorder {
    pub fn remove_light(&mut self) -> Result<()> {
        self.change(|options| options.light = 0)
    }

    /// `lamps` gives as many as `values` counts. After a failure the state is as it was.
    pub fn set_light(
        &mut self,
        values: LightValues,
        sky_picture: Handle,
        lamps: impl Iterator<Item = Result<Lamp>>,
    ) -> Result<()> {
        self.current_target()?;
        values.check()?;
        let recording = &mut self.recording;
        reserve(&mut recording.lights, 1, "lights")?;
        reserve(&mut recording.lamps, values.lamp_count as usize, "lamps")?;
        let first_lamp = recording.lamps.len();
        for (index, lamp) in lamps.enumerate() {
            match lamp.and_then(|lamp| lamp.check().map(|()| lamp)) {
                Ok(lamp) => recording.lamps.push(lamp),
                Err(error) => {
                    recording.lamps.truncate(first_lamp);
                    return Err(error.about(format_args!("lamps[{index}]")));
                }
            }
        }
        let mut light = Light { values, sky_picture, first_lamp: first_lamp as u32 };
        let mut recent = recording.lights.iter().enumerate().rev().take(RECENT_LIGHTS);
        let index = match recent.find(|(_, known)| recording.same_lights(known, &light)) {
            Some((index, _)) => {
                recording.lamps.truncate(first_lamp);
                index
            }
            None => {
                if let Some(last) =
                    recording.lights.last().filter(|last| recording.same_lamps(last, &light))
                {
                    light.first_lamp = last.first_lamp;
                    recording.lamps.truncate(first_lamp);
                }
                recording.lights.push(light);
                recording.lights.len() - 1
            }
        };
        self.change(|options| options.light = index as u32 + 1)
    }
}
