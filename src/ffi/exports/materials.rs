//! The calls that record the lit material and the light. They only copy bits, and so need no float guard.

use crate::{
    abi::*,
    error::known_flags,
    ffi::{args, guard::recording},
    frame::{self, LightValues},
    handle::Handle,
    shading::lit,
};

/// Sets the state's shader to kakan's lit one, and `u_texture` and the others that it reads. What it
/// draws needs normals. The light is daylight, unless the state has one.
///
/// Thread: the recording one. Errors: NO_TARGET; the textures are checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_material(
    recorder: Recorder,
    material: *const Material,
) -> Status {
    let tag = Handle(recorder.id).tag();
    recording(recorder, |recorder| {
        let material = args::desc(material, "material")?;
        args::padding(material.padding)?;
        known_flags(material.flags, MATERIAL_SIGNED_NORMALS, "flags")?;
        lit::set_material(recorder, tag, material)
    })
}

/// Sets the light of all that the state draws, with its lamps, fog and shadows. The lamps are copied. With null
/// each visual is in its own default light again, which for a material is daylight.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT, OUT_OF_RANGE, UNSUPPORTED; the texture is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_light(recorder: Recorder, light: *const Light) -> Status {
    recording(recorder, |recorder| {
        let Some(light) = args::optional_desc(light, "light")? else {
            return recorder.remove_light();
        };
        args::padding(light.padding as u64)?;
        args::check_limit(light.lamp_count, MAX_LAMPS, "lamp_count")?;
        let lamps = args::items(light.lamps, light.lamp_count, light.lamp_stride, "lamps")?;
        let lamps = lamps.map(|lamp| {
            let Lamp { flags, position, color, range, direction, inner_angle, outer_angle } = lamp?;
            Ok(frame::Lamp { flags, position, color, range, direction, inner_angle, outer_angle })
        });
        recorder.set_light(values_of(&light), Handle(light.sky_picture.id), lamps)
    })
}

fn values_of(light: &Light) -> LightValues {
    LightValues {
        origin: light.origin,
        flags: light.flags,
        sun: light.sun,
        sun_color: light.sun_color,
        sky_color: light.sky_color,
        ground_color: light.ground_color,
        up: light.up,
        sky_turn: light.sky_turn,
        fog_color: light.fog_color,
        fog_start: light.fog_start,
        fog_end: light.fog_end,
        fog_density: light.fog_density,
        fog_height: light.fog_height,
        fog_thickness: light.fog_thickness,
        shadow_distance: light.shadow_distance,
        shadow_bias: light.shadow_bias,
        shadow_cascades: light.shadow_cascades,
        shadow_size: light.shadow_size,
        lamp_count: light.lamp_count,
    }
}
