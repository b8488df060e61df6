//! The room that text takes. `jobs` has the call that draws it.

use crate::{
    abi::*,
    ffi::{
        args::{self, Out},
        guard::plain,
    },
    visuals::text,
};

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
    plain(0, || {
        let TextDesc { scale, columns, padding, text, .. } = args::desc(desc, "desc")?;
        args::padding(padding).and(args::non_null(text, "text"))?;
        let columns = if columns == 0 { u32::MAX } else { columns };
        let (across, down) = text::measure(&args::loose_text(text), columns);
        Out::optional(width).write(across.saturating_mul(scale.max(1)));
        Out::optional(height).write(down.saturating_mul(scale.max(1)));
        Ok(())
    })
}
