//! Debug text.

use glam::Vec4;

use crate::{
    abi::*,
    context::recorders,
    features::text::{self, TextStyle},
    ffi::{
        args::{self, Out},
        guard::{float_guarded, guarded},
    },
    handle::Handle,
    resources::{Names, Standard},
};

const MAX_TEXT_SCALE: u32 = 256;

/// Adds a job for each glyph of a text, on top of what the target has so far. Of the current state
/// it uses only the viewport and the scissor. A character that the font lacks is drawn as "?".
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_text(recorder: Recorder, desc: *const TextDesc) -> Status {
    float_guarded(recorder.id, || {
        let TextDesc { x, y, scale, columns, color, background, padding, text, .. } =
            args::desc(desc, "desc")?;
        let handle = Handle(recorder.id);
        args::padding(padding)?;
        args::non_null(text, "text")?;
        args::check_limit(scale, MAX_TEXT_SCALE, "scale")?;
        let ink = args::vector(color).unwrap_or(Vec4::ONE);
        let paper = args::vector(background).unwrap_or(Vec4::ZERO);
        let columns = args::or(columns, u32::MAX);
        let style = TextStyle { position: (x, y), scale: scale.max(1), columns, ink, paper };
        let sampler = Names::standard(handle.tag(), Standard::Texture);
        recorders::with(handle, |recorder| {
            text::record(recorder, sampler, &args::lossy_text(text), style).map(drop)
        })
    })
}

/// Gives the size in pixels that `kakan_job_text` would cover from the text's corner on, as for
/// centring it. Only `text`, `scale` and `columns` count. Either output may be null.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_text_measure(
    desc: *const TextDesc,
    width: *mut u32,
    height: *mut u32,
) -> Status {
    guarded(0, || {
        let TextDesc { scale, columns, padding, text, .. } = args::desc(desc, "desc")?;
        args::padding(padding)?;
        args::non_null(text, "text")?;
        let columns = args::or(columns, u32::MAX);
        let (across, down) = text::measure(&args::lossy_text(text), columns);
        Out::optional(width).write(across.saturating_mul(scale.max(1)));
        Out::optional(height).write(down.saturating_mul(scale.max(1)));
        Ok(())
    })
}
