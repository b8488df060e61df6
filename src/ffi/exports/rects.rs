//! Rectangles for a HUD.

use glam::Vec4;

use super::uniforms::texture_use;
use crate::{
    abi::*,
    context::recorders,
    features::text,
    ffi::{args, guard::float_guarded},
    handle::Handle,
    resources::{Names, Standard},
};

/// Adds a job that fills a rectangle, blended by its alpha on top of what the target has so far. Of
/// the current state it uses only the viewport and the scissor, as `kakan_job_text` does.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the texture is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_rect(recorder: Recorder, desc: *const RectDesc) -> Status {
    float_guarded(recorder.id, || {
        let desc = args::desc(desc, "desc")?;
        let handle = Handle(recorder.id);
        args::padding(desc.padding)?;
        let used = texture_use(desc.texture, desc.sampler)?;
        let color = args::vector(desc.color);
        let [left, top, right, bottom] = args::or(desc.texcoords, [0.0, 0.0, 1.0, 1.0]);
        let part = Vec4::new(left, top, right - left, bottom - top);
        let picture = (desc.texture.id != 0).then_some((used, part));
        let sampler = Names::standard(handle.tag(), Standard::Texture);
        recorders::with(handle, |recorder| {
            text::record_rect(recorder, sampler, desc.area, color.unwrap_or(Vec4::ONE), picture)
        })
    })
}
