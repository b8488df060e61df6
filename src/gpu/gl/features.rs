//! What a context can do at a tier, and its entry points.
//!
//! The tier caps the version: GL 2.1 on a newer driver uses only 2.1 and extensions. A function's
//! address proves nothing, since loaders give one for any name: a version or an extension must
//! promise it too.

use std::ffi::{CStr, CString, c_void};

use glow::HasContext;

use super::{
    client_arrays::ClientArrays, failure, multi_draw::BaseDraws, own, sampling, staying, timer,
};
use crate::{
    error::{Error, Result, ensure, error},
    resources::BackendKind,
    shader::{ClipDepth, Dialect},
};

pub const MAX_UNITS: usize = 16;
pub const MAX_ATTRIBUTES: u32 = 16;
/// The version to give for a feature that no version of GL, or of ES, has.
pub const NEVER: (u32, u32) = (u32::MAX, 0);

/// Parts of the names of functions that have a suffix only on ES, whatever the version.
const SUFFIXED_ON_ES: [&str; 3] = ["ClipControl", "Debug", "ObjectLabel"];

/// Functions that an old tier gets from an extension: the extension, their suffix, and a part of
/// their names. Of several for the same functions, the first that is there counts.
const EXTENSION_FUNCTIONS: [(&str, &str, &[&str]); 12] = [
    ("GL_ARB_framebuffer_object", "", &["Framebuffer", "Renderbuffer", "GenerateMipmap"]),
    ("GL_EXT_framebuffer_object", "EXT", &["Framebuffer", "Renderbuffer", "GenerateMipmap"]),
    ("GL_EXT_draw_buffers", "EXT", &["glDrawBuffers"]),
    ("GL_ARB_instanced_arrays", "ARB", &["Instanced", "Divisor"]),
    ("GL_EXT_instanced_arrays", "EXT", &["Instanced", "Divisor"]),
    ("GL_ANGLE_instanced_arrays", "ANGLE", &["Instanced", "Divisor"]),
    ("GL_NV_draw_instanced", "NV", &["Instanced"]),
    ("GL_NV_instanced_arrays", "NV", &["Divisor"]),
    ("GL_ARB_vertex_array_object", "", &["VertexArray"]),
    ("GL_OES_vertex_array_object", "OES", &["VertexArray"]),
    ("GL_EXT_clip_control", "EXT", &["ClipControl"]),
    ("GL_KHR_debug", "KHR", &["Debug", "ObjectLabel"]),
];

pub type Loader<'a> = &'a dyn Fn(&CStr) -> *const c_void;

pub struct Features {
    pub tier: BackendKind,
    pub dialect: Dialect,
    /// The context's own version, which may be above the tier's. It decides what state a host can have set.
    version: (u32, u32),
    pub is_es: bool,
    /// GL 3.3 or ES 3.0: fences, mapping, sampler objects and sized formats.
    pub is_modern: bool,
    /// Whether the fixed-function state exists.
    pub is_compatibility: bool,
    pub has_instancing: bool,
    /// Like `has_instancing`, but false if the host has switched instancing off.
    pub uses_instancing: bool,
    pub has_vertex_arrays: bool,
    /// Separate read and draw framebuffers, blits and multisampling.
    pub has_blit: bool,
    pub has_srgb: bool,
    pub has_shadow_samplers: bool,
    pub has_anisotropy: bool,
    pub has_timer: bool,
    /// GL 4.3 or ES 3.1: compute shaders, storage and indirect draws.
    pub has_compute: bool,
    /// The internal formats of `Format::Depth` and `Format::DepthStencil`.
    pub depth_format: u32,
    pub depth_stencil_format: u32,
    /// The range of depths that GL clips to while kakan draws.
    pub clip_depth: ClipDepth,
    pub vertex_uniform_vectors: u32,
}

impl Features {
    /// Whether the context is at least this version of desktop GL, or that of ES.
    pub fn is_at_least(&self, desktop: (u32, u32), es: (u32, u32)) -> bool {
        self.version >= if self.is_es { es } else { desktop }
    }
}

/// The functions of one context. Functions that `glow` lacks, or narrows, are here too.
pub struct Functions {
    gl: glow::Context,
    get_string: GetString,
    pub get_attribute_pointer: Option<unsafe extern "system" fn(u32, u32, *mut *const c_void)>,
    pub attribute_pointer: Option<unsafe extern "system" fn(u32, i32, u32, u8, i32, *const c_void)>,
    pub clip_control: Option<unsafe extern "system" fn(u32, u32)>,
    pub point_parameter: Option<unsafe extern "system" fn(u32, i32)>,
    pub get_indexed: Option<unsafe extern "system" fn(u32, u32, *mut i32)>,
    pub is_enabled_indexed: Option<unsafe extern "system" fn(u32, u32) -> u8>,
    /// `glInvalidateFramebuffer`, or the extension of ES 2.0 that does the same.
    pub invalidate: Option<unsafe extern "system" fn(u32, i32, *const u32)>,
    /// Set only if no vertex array object keeps the host's arrays apart from kakan's.
    pub client_arrays: Option<ClientArrays>,
    /// Set only on the modern tiers.
    pub base_draws: Option<BaseDraws>,
    /// `glGetProgramResourceiv`. glow's wrapper of it never gives a value.
    pub get_resource: Option<GetResource>,
    /// Set only with `KHR_debug`.
    pub get_message: Option<GetMessage>,
    /// Set only if the driver can report a reset of the GPU.
    get_reset_status: Option<unsafe extern "system" fn() -> u32>,
    pub features: Features,
}

type GetMessage = unsafe extern "system" fn(
    u32,
    i32,
    *mut u32,
    *mut u32,
    *mut u32,
    *mut u32,
    *mut i32,
    *mut u8,
) -> u32;

type GetResource =
    unsafe extern "system" fn(u32, u32, u32, i32, *const u32, i32, *mut i32, *mut i32);

type GetString = unsafe extern "system" fn(u32) -> *const u8;

impl std::ops::Deref for Functions {
    type Target = glow::Context;

    fn deref(&self) -> &glow::Context {
        &self.gl
    }
}

fn not_current() -> Error {
    error!(WrongThread, "the host's GL context is not current on this thread")
}

/// # Safety
/// `F` is the type of the function at `address`.
pub unsafe fn function<F>(address: *const c_void) -> Option<F> {
    // SAFETY: the caller's promise.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

/// # Safety
/// `start` is null or a C string. Drivers do not all keep to UTF-8.
unsafe fn text(start: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start.cast()) }.to_string_lossy().into())
}

/// Clears every error flag, and gives the first.
pub fn take_first_error(gl: &glow::Context) -> Option<u32> {
    // SAFETY: the context is current. A lost one has errors without end, hence the bound.
    let errors = (0..8).map(|_| unsafe { gl.get_error() });
    errors.take_while(|&error| error != glow::NO_ERROR).reduce(|first, _| first)
}

fn tier_of(wanted: BackendKind, is_es: bool, version: (u32, u32)) -> Result<BackendKind> {
    let tiers = match is_es {
        true => [(BackendKind::Gles, (3, 0)), (BackendKind::Gles2, (2, 0))],
        false => [(BackendKind::Gl, (3, 3)), (BackendKind::Gl21, (2, 1))],
    };
    let fits = |&(tier, least): &(BackendKind, (u32, u32))| {
        version >= least && [BackendKind::Auto, tier].contains(&wanted)
    };
    let api = if is_es { "GL ES" } else { "GL" };
    let (major, minor) = version;
    let found = tiers.into_iter().find(fits).map(|(tier, _)| tier);
    found.ok_or_else(|| {
        error!(
            BackendUnavailable,
            "the context is {api} {major}.{minor}, which is too old or of the wrong kind"
        )
    })
}

impl Functions {
    /// `wanted` may be `Auto`, for the best tier that the current context has.
    pub fn load(loader: Loader<'_>, wanted: BackendKind) -> Result<Self> {
        // SAFETY: the loader gives each name's own function, and the context is checked to be
        // current before `glow`, which would panic, asks it anything.
        unsafe {
            let get_string: GetString = function(loader(c"glGetString"))
                .ok_or_else(|| error!(BackendUnavailable, "the loader has no glGetString"))?;
            let version = text(get_string(glow::VERSION)).ok_or_else(not_current)?;
            // Some loaders know only the oldest functions, and some only the newer ones.
            for name in [c"glGetIntegerv", c"glUseProgram"] {
                ensure!(
                    !loader(name).is_null(),
                    BackendUnavailable,
                    "the loader has no {}, in a context of version {version}",
                    name.to_string_lossy()
                );
            }
            let probe = glow::Context::from_loader_function_cstr(loader);
            let is_es = probe.version().is_embedded;
            let version = (probe.version().major, probe.version().minor);
            let tier = tier_of(wanted, is_es, version)?;
            let is_modern = matches!(tier, BackendKind::Gl | BackendKind::Gles);
            let has = |extension: &str| probe.supported_extensions().contains(extension);
            let has_since =
                |desktop: (u32, u32), es: (u32, u32)| version >= if is_es { es } else { desktop };
            let suffix = |name: &str| {
                let provides = |(extension, _, parts): &&(&str, &str, &[&str])| {
                    has(extension) && parts.iter().any(|part| name.contains(part))
                };
                let is_core = match SUFFIXED_ON_ES.iter().any(|part| name.contains(part)) {
                    true => !is_es,
                    false => has_since((3, 3), (3, 0)),
                };
                if is_core {
                    Some("")
                } else {
                    EXTENSION_FUNCTIONS.iter().find(provides).map(|each| each.1)
                }
            };
            let aliased = |name: &CStr| {
                let plain = name.to_string_lossy();
                CString::new(format!("{plain}{}", suffix(&plain).unwrap_or("")))
                    .map_or(std::ptr::null(), |name| loader(&name))
            };
            let finds = |name: &CStr| !aliased(name).is_null();
            let is_core_profile = !is_es
                && match version {
                    (3, 1) => !has("GL_ARB_compatibility"),
                    _ => {
                        version >= (3, 2)
                            && probe.get_parameter_i32(glow::CONTEXT_PROFILE_MASK) as u32
                                & glow::CONTEXT_CORE_PROFILE_BIT
                                != 0
                    }
                };
            ensure!(
                is_modern || !is_core_profile,
                BackendUnavailable,
                "the context has a core profile, so it cannot be used as GL 2.1"
            );
            let has_blit = is_modern
                || (!is_es
                    && (version.0 >= 3
                        || has("GL_ARB_framebuffer_object")
                        || has("GL_EXT_framebuffer_multisample")));
            ensure!(
                is_es || has_blit || has("GL_EXT_framebuffer_object"),
                BackendUnavailable,
                "the context has no framebuffer objects"
            );
            let features = Features {
                tier,
                dialect: match tier {
                    BackendKind::Gl => Dialect::Glsl330,
                    BackendKind::Gles => Dialect::Es300,
                    BackendKind::Gl21 => Dialect::Glsl120,
                    _ => Dialect::Es100,
                },
                version,
                is_es,
                is_modern,
                is_compatibility: !is_es && !is_core_profile,
                // At first, `ARB_instanced_arrays` left the draws to another extension.
                has_instancing: suffix("Instanced").is_some()
                    && suffix("Divisor").is_some()
                    && finds(c"glDrawElementsInstanced"),
                uses_instancing: false,
                has_vertex_arrays: version.0 >= 3 || suffix("VertexArray").is_some(),
                has_blit,
                has_srgb: is_modern
                    || ["GL_EXT_sRGB", "GL_ARB_framebuffer_sRGB", "GL_EXT_framebuffer_sRGB"]
                        .into_iter()
                        .any(has),
                has_shadow_samplers: tier != BackendKind::Gles2
                    || (has("GL_EXT_shadow_samplers") && sampling::supports_depth_compare(&probe)),
                has_anisotropy: has("GL_EXT_texture_filter_anisotropic")
                    || has("GL_ARB_texture_filter_anisotropic"),
                has_timer: !is_es
                    && (is_modern || has("GL_ARB_timer_query"))
                    && finds(c"glQueryCounter")
                    && timer::has_counter_bits(loader),
                depth_format: if tier != BackendKind::Gles2 || has("GL_OES_depth24") {
                    glow::DEPTH_COMPONENT24
                } else {
                    glow::DEPTH_COMPONENT16
                },
                has_compute: is_modern && has_since((4, 3), (3, 1)),
                depth_stencil_format: glow::DEPTH24_STENCIL8,
                clip_depth: ClipDepth::MinusOneToOne,
                vertex_uniform_vectors: match is_es {
                    true => probe.get_parameter_i32(glow::MAX_VERTEX_UNIFORM_VECTORS) as u32,
                    false => {
                        probe.get_parameter_i32(glow::MAX_VERTEX_UNIFORM_COMPONENTS) as u32 / 4
                    }
                },
            };
            let has_clip_control = has("GL_ARB_clip_control")
                || has("GL_EXT_clip_control")
                || (!is_es && version >= (4, 5));
            // The function of the first of these extensions that the context has.
            let offered = |names: &[(&str, &CStr)]| {
                let mut addresses =
                    names.iter().filter(|each| has(each.0)).map(|each| loader(each.1));
                addresses.find(|address| !address.is_null()).unwrap_or(std::ptr::null())
            };
            let khr_reset_status =
                if is_es { c"glGetGraphicsResetStatusKHR" } else { c"glGetGraphicsResetStatus" };
            Ok(Self {
                base_draws: if is_modern { BaseDraws::load(&offered) } else { None },
                get_message: function(aliased(c"glGetDebugMessageLog"))
                    .filter(|_| has("GL_KHR_debug")),
                get_reset_status: function(offered(&[
                    ("GL_ARB_robustness", c"glGetGraphicsResetStatusARB"),
                    ("GL_EXT_robustness", c"glGetGraphicsResetStatusEXT"),
                    ("GL_KHR_robustness", khr_reset_status),
                ])),
                invalidate: function(match tier {
                    BackendKind::Gles => loader(c"glInvalidateFramebuffer"),
                    _ => offered(&[
                        ("GL_ARB_invalidate_subdata", c"glInvalidateFramebuffer"),
                        ("GL_EXT_discard_framebuffer", c"glDiscardFramebufferEXT"),
                    ]),
                }),
                gl: glow::Context::from_loader_function_cstr(aliased),
                get_string,
                get_attribute_pointer: function(loader(c"glGetVertexAttribPointerv")),
                attribute_pointer: function(loader(c"glVertexAttribPointer")),
                clip_control: function(aliased(c"glClipControl")).filter(|_| has_clip_control),
                point_parameter: function(loader(c"glPointParameteri")).filter(|_| !is_es),
                get_indexed: function(loader(c"glGetIntegeri_v"))
                    .filter(|_| has_since((3, 0), (3, 2))),
                get_resource: function(loader(c"glGetProgramResourceiv")),
                is_enabled_indexed: function(loader(c"glIsEnabledi")),
                client_arrays: ClientArrays::load(loader)
                    .filter(|_| features.is_compatibility && !features.has_vertex_arrays),
                features,
            })
        }
    }

    /// Makes GL clip depth from 0 to 1 and keep it as floats, as far as it can. Reversed depth needs
    /// both: GL's own mapping from -1 to 1 rounds away the small values that a float would keep.
    pub fn clip_depth_from_zero(&mut self) {
        if self.clip_control.is_none() {
            return;
        }
        self.features.clip_depth = ClipDepth::ZeroToOne;
        if self.features.is_modern || self.has("GL_ARB_depth_buffer_float") {
            self.features.depth_format = glow::DEPTH_COMPONENT32F;
            self.features.depth_stencil_format = glow::DEPTH32F_STENCIL8;
        }
    }

    pub fn check_current(&self) -> Result<()> {
        // SAFETY: with no current context, the function only returns null.
        let version = unsafe { (self.get_string)(glow::VERSION) };
        let is_current = !version.is_null() && !staying::has_stayed(own::current_context);
        if is_current { Ok(()) } else { Err(not_current()) }
    }

    pub fn check_reset(&self) -> Result<()> {
        // SAFETY: the context is current.
        let status = self.get_reset_status.map_or(glow::NO_ERROR, |get| unsafe { get() });
        ensure!(
            status == glow::NO_ERROR,
            DeviceLost,
            "the GPU was reset, and the GL context is lost"
        );
        Ok(())
    }

    pub fn has_depth_clamp(&self) -> bool {
        self.features.is_at_least((3, 2), NEVER)
            || self.has("GL_ARB_depth_clamp")
            || self.has("GL_EXT_depth_clamp")
    }

    pub fn has(&self, extension: &str) -> bool {
        self.supported_extensions().contains(extension)
    }

    pub fn number(&self, name: u32) -> u32 {
        // SAFETY: the context is current, and callers ask only for single values.
        unsafe { self.get_parameter_i32(name) as u32 }
    }

    /// For state with up to four values.
    pub fn numbers(&self, name: u32) -> [i32; 4] {
        let mut values = [0; 4];
        // SAFETY: the context is current, and callers ask for nothing longer.
        unsafe { self.get_parameter_i32_slice(name, &mut values) };
        values
    }

    /// For state with up to four values.
    pub fn floats(&self, name: u32) -> [f32; 4] {
        let mut values = [0.0; 4];
        // SAFETY: the context is current, and callers ask for nothing longer.
        unsafe { self.get_parameter_f32_slice(name, &mut values) };
        values
    }

    pub fn take_error(&self) -> Result<()> {
        match take_first_error(self) {
            None => Ok(()),
            Some(glow::OUT_OF_MEMORY) => Err(error!(OutOfMemory, "GL is out of memory")),
            Some(glow::CONTEXT_LOST) => Err(error!(DeviceLost, "the GL context was lost")),
            Some(other) => Err(error!(Driver, "GL reported the error {other:#06x}")),
        }
    }

    pub fn mapping_failure(&self) -> Error {
        self.take_error().err().unwrap_or_else(|| failure("a buffer cannot be mapped".into()))
    }

    pub fn device_name(&self) -> String {
        // SAFETY: the context is current, and gives a C string.
        unsafe { text((self.get_string)(glow::RENDERER)) }.unwrap_or_default()
    }
}
