//! The calls that record the lit material. They only copy bits, and so need no float guard.

use crate::{
    abi::*,
    error::known_flags,
    ffi::{args, guard::recording},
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

/// Sets the light that materials are in. Null is daylight.
///
/// Thread: the recording one. Errors: NO_TARGET.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_light(recorder: Recorder, light: *const Light) -> Status {
    let tag = Handle(recorder.id).tag();
    recording(recorder, |recorder| {
        let light = args::optional_desc(light, "light")?;
        if let Some(light) = &light {
            known_flags(light.flags, LIGHT_LINEAR, "flags")?;
        }
        lit::set_light(recorder, tag, light)
    })
}
