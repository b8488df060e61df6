//! Chooses EGL's formats.

use khronos_egl as egl;

use super::{display::Display, unavailable};
use crate::{
    error::{Result, ensure, error},
    os::{window::Window, x11},
    resources::BackendKind,
};

/// The sizes in which a surface's config must agree with its context's.
const SIZES: [egl::Int; 7] = [
    egl::RED_SIZE,
    egl::GREEN_SIZE,
    egl::BLUE_SIZE,
    egl::ALPHA_SIZE,
    egl::SAMPLES,
    egl::DEPTH_SIZE,
    egl::STENCIL_SIZE,
];

fn number(display: &Display, config: egl::Config, name: egl::Int) -> egl::Int {
    display.egl.get_config_attrib(display.raw, config, name).unwrap_or(0)
}

pub fn are_compatible(display: &Display, a: egl::Config, b: egl::Config) -> bool {
    SIZES.iter().all(|&name| number(display, a, name) == number(display, b, name))
}

/// The plainest config for the tier, and for the window if there is one.
pub fn choose(display: &Display, tier: BackendKind, window: Option<Window>) -> Result<egl::Config> {
    let is_es = matches!(tier, BackendKind::Gles | BackendKind::Gles2);
    let surfaces = if window.is_some() { egl::WINDOW_BIT } else { egl::PBUFFER_BIT };
    let wanted = [egl::RENDERABLE_TYPE, 0, egl::SURFACE_TYPE, surfaces, egl::NONE];
    let listing = unavailable("list its formats");
    let count = display.egl.matching_config_count(display.raw, &wanted).map_err(&listing)?;
    let mut configs = Vec::with_capacity(count.max(1));
    display.egl.choose_config(display.raw, &wanted, &mut configs).map_err(&listing)?;
    let number = |config: egl::Config, name: egl::Int| number(display, config, name);
    let has_any = !configs.is_empty();
    let kind = if is_es { egl::OPENGL_ES2_BIT } else { egl::OPENGL_BIT };
    configs.retain(|&config| number(config, egl::RENDERABLE_TYPE) & kind != 0);
    ensure!(
        !has_any || !configs.is_empty(),
        BackendUnavailable,
        "this EGL driver has no {}",
        if is_es { "OpenGL ES" } else { "desktop OpenGL" }
    );
    configs.retain(|&config| SIZES[..3].iter().all(|&name| number(config, name) >= 8));
    let visual = match window {
        Some(Window::X11 { display, window }) => x11::visual_of(display, window),
        _ => x11::Visual::Unknown,
    };
    let best = configs.into_iter().min_by_key(|&config| {
        // NVIDIA's driver refuses a window of any other visual.
        let is_other_visual =
            visual != x11::Visual::Id(number(config, egl::NATIVE_VISUAL_ID) as u32);
        let lacks_tier = tier == BackendKind::Gles
            && number(config, egl::RENDERABLE_TYPE) & egl::OPENGL_ES3_BIT == 0;
        let lacks_pbuffer = number(config, egl::SURFACE_TYPE) & egl::PBUFFER_BIT == 0;
        // EGL lists deeper formats first, and alpha would make a Wayland window see-through.
        let [red, _, _, alpha, samples, depth, stencil] = SIZES.map(|name| number(config, name));
        (is_other_visual, lacks_tier, red, alpha, lacks_pbuffer, samples, depth + stencil)
    });
    best.ok_or_else(|| error!(BackendUnavailable, "EGL has no format of 8 bits a channel"))
}
