//! A state's light, as a recording holds it. Its floats are only moved, or looked at as bits.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{Recording, Run, Settings, Target};
use crate::{
    abi,
    error::{Result, ensure, known_flags},
    handle::Handle,
};

const SHADOW_SIZES: Range<u32> = 64..8193;

/// The fields are those of `abi::Lamp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Lamp {
    pub flags: u32,
    pub position: [f32; 3],
    pub color: [f32; 3],
    pub range: f32,
    pub direction: [f32; 3],
    pub inner_angle: f32,
    pub outer_angle: f32,
}

/// The fields are those of `abi::Light`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct LightValues {
    pub origin: [f64; 3],
    pub flags: u32,
    pub sun: [f32; 3],
    pub sun_color: [f32; 3],
    pub sky_color: [f32; 3],
    pub ground_color: [f32; 3],
    pub up: [f32; 3],
    pub sky_turn: f32,
    pub fog_color: [f32; 3],
    pub fog_start: f32,
    pub fog_end: f32,
    pub fog_density: f32,
    pub fog_height: f32,
    pub fog_thickness: f32,
    pub shadow_distance: f32,
    pub shadow_bias: f32,
    pub shadow_cascades: u32,
    pub shadow_size: u32,
    pub lamp_count: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Light {
    pub values: LightValues,
    pub sky_picture: Handle,
    /// An index into the recording's `lamps`.
    pub first_lamp: u32,
}

/// The bits of a float, read so that the optimiser cannot turn a test of them into a comparison of floats, which
/// may trap under the host's floating-point mode.
fn bits(number: &f32) -> u32 {
    // SAFETY: a float's place is valid for an integer of its size.
    unsafe { std::ptr::from_ref(number).cast::<u32>().read_volatile() }
}

/// For numbers that are not negative, these are in the order of the numbers.
fn magnitude(number: &f32) -> u32 {
    bits(number) & !(1 << 31)
}

/// An integer that sorts as the finite float does.
fn rank(number: &f32) -> i64 {
    i64::from(magnitude(number)) * if bits(number) >> 31 == 0 { 1 } else { -1 }
}

pub(super) fn check_finite(name: &str, numbers: &[f32]) -> Result<()> {
    let is_finite = numbers.iter().all(|number| magnitude(number) < f32::INFINITY.to_bits());
    ensure!(is_finite, InvalidValue, "{name} is not finite");
    Ok(())
}

pub(super) fn check_not_negative(name: &str, numbers: &[f32]) -> Result<()> {
    check_finite(name, numbers)?;
    ensure!(numbers.iter().all(|number| rank(number) >= 0), InvalidValue, "{name} is negative");
    Ok(())
}

pub(super) fn check_at_most(name: &str, number: &f32, most: &f32, words: &str) -> Result<()> {
    ensure!(rank(number) <= rank(most), InvalidValue, "{name} is over {words}");
    Ok(())
}

pub(super) fn is_zero(number: &f32) -> bool {
    magnitude(number) == 0
}

impl Lamp {
    pub fn check(&self) -> Result<()> {
        known_flags(self.flags, abi::LAMP_SHADOWS, "flags")?;
        check_finite("position", &self.position)?;
        check_finite("direction", &self.direction)?;
        check_not_negative("color", &self.color)?;
        check_not_negative("range", &[self.range])?;
        check_not_negative("inner_angle", &[self.inner_angle])?;
        check_not_negative("outer_angle", &[self.outer_angle])?;
        // A little over, since hosts round a right angle either way.
        check_at_most("outer_angle", &self.outer_angle, &1.571, "a right angle, in radians")?;
        check_at_most("inner_angle", &self.inner_angle, &self.outer_angle, "outer_angle")?;
        if is_zero(&self.outer_angle) {
            ensure!(self.flags == 0, Unsupported, "it is a point lamp, which casts no shadows");
        } else {
            let has_direction = !self.direction.iter().all(is_zero);
            ensure!(has_direction, InvalidValue, "it is a spot lamp, but its direction is zero");
        }
        Ok(())
    }
}

impl LightValues {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn check(&self) -> Result<()> {
        known_flags(self.flags, abi::LIGHT_BACKGROUND * 2 - 1, "flags")?;
        for (name, numbers) in [
            ("sun", &self.sun[..]),
            ("sun_color", &self.sun_color),
            ("sky_color", &self.sky_color),
            ("ground_color", &self.ground_color),
            ("up", &self.up),
            ("sky_turn", &[self.sky_turn]),
            ("fog_start", &[self.fog_start]),
            ("fog_height", &[self.fog_height]),
        ] {
            check_finite(name, numbers)?;
        }
        for (name, numbers) in [
            ("fog_color", &self.fog_color[..]),
            ("fog_end", &[self.fog_end]),
            ("fog_density", &[self.fog_density]),
            ("fog_thickness", &[self.fog_thickness]),
            ("shadow_distance", &[self.shadow_distance]),
            ("shadow_bias", &[self.shadow_bias]),
        ] {
            check_not_negative(name, numbers)?;
        }
        let is_finite =
            |number: &f64| std::hint::black_box(number.to_bits()) >> 52 & 0x7FF != 0x7FF;
        ensure!(self.origin.iter().all(is_finite), InvalidValue, "origin is not finite");
        ensure!(
            rank(&self.fog_start) < rank(&self.fog_end)
                || (is_zero(&self.fog_start) && is_zero(&self.fog_end)),
            InvalidValue,
            "fog_end is not farther than fog_start"
        );
        for (name, count, most) in [
            ("shadow_cascades", self.shadow_cascades, abi::MAX_CASCADES),
            ("lamp_count", self.lamp_count, abi::MAX_LAMPS),
        ] {
            ensure!(count <= most, Limit, "{name} is {count}, over the limit of {most}");
        }
        let size = self.shadow_size;
        ensure!(
            size == 0 || SHADOW_SIZES.contains(&size),
            OutOfRange,
            "shadow_size is {size}, which is not from 64 to 8192"
        );
        Ok(())
    }
}

impl Recording {
    pub fn light(&self, settings: &Settings) -> Option<&Light> {
        self.lights.get((settings.options.light as usize).checked_sub(1)?)
    }

    pub fn lamps_of(&self, light: &Light) -> &[Lamp] {
        &self.lamps[light.first_lamp as usize..][..light.values.lamp_count as usize]
    }

    pub(super) fn same_lights(&self, a: &Light, b: &Light) -> bool {
        a.sky_picture == b.sky_picture
            && bytemuck::bytes_of(&a.values) == bytemuck::bytes_of(&b.values)
            && self.same_lamps(a, b)
    }

    pub(super) fn same_lamps(&self, a: &Light, b: &Light) -> bool {
        let bytes = |light: &Light| bytemuck::cast_slice::<_, u8>(self.lamps_of(light));
        bytes(a) == bytes(b)
    }

    /// Whether a target's jobs may depend on each other for more than their order: by shadows, a sky behind them
    /// all, or effects.
    pub(super) fn is_drawn_as_one(&self, target: &Target) -> bool {
        let mut last_light = 0;
        let ties = |run: &Run| {
            let settings = self.settings(run.state);
            let is_new = std::mem::replace(&mut last_light, settings.options.light)
                != settings.options.light;
            self.light(settings).filter(|_| is_new).is_some_and(|light| {
                light.values.has(abi::LIGHT_SHADOWS | abi::LIGHT_BACKGROUND)
                    || self.lamps_of(light).iter().any(|lamp| lamp.flags != 0)
            })
        };
        target.effects.is_some() || (!self.lights.is_empty() && self.runs_of(target).any(ties))
    }

    /// Adds a light of another recording, and gives its number for the options.
    pub(super) fn copy_light(&mut self, from: &Self, light: &Light) -> Result<u32> {
        self.lights.try_reserve(1)?;
        self.lamps.try_reserve(light.values.lamp_count as usize)?;
        self.lights.push(Light { first_lamp: self.lamps.len() as u32, ..*light });
        self.lamps.extend(from.lamps_of(light));
        Ok(self.lights.len() as u32)
    }
}
