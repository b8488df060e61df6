//! The ways to draw that a machine with no GPU has.

use std::process::Command;

#[derive(Clone, Copy)]
pub struct Driver {
    pub name: &'static str,
    /// As `--backend` spells it.
    pub backend: &'static str,
    environment: &'static [(&'static str, &'static str)],
}

const OLD: [(&str, &str); 3] = [
    ("MESA_GL_VERSION_OVERRIDE", "2.1"),
    ("MESA_GLSL_VERSION_OVERRIDE", "120"),
    ("MESA_GLES_VERSION_OVERRIDE", "2.0"),
];
const BARE: [(&str, &str); 5] = [
    OLD[0],
    OLD[1],
    OLD[2],
    (
        "MESA_EXTENSION_OVERRIDE",
        "-GL_ARB_instanced_arrays -GL_ARB_draw_instanced -GL_EXT_draw_instanced -GL_ARB_uniform_buffer_object \
         -GL_EXT_gpu_shader4 -GL_ARB_ES3_compatibility",
    ),
    // These go only where the test's own loader is used.
    (
        "HIDDEN_EXTENSIONS",
        "GL_ARB_vertex_array_object GL_OES_vertex_array_object GL_OES_element_index_uint GL_ARB_sampler_objects \
         GL_ARB_framebuffer_object GL_EXT_sRGB GL_OES_texture_npot",
    ),
];

pub const VULKAN: Driver = Driver { name: "vulkan", backend: "vulkan", environment: &[] };
/// With the tests' own Vulkan loader, lavapipe poses as about the least that Vulkan allows.
pub const STRICT_VULKAN: Driver =
    Driver { name: "vulkan-strict", backend: "vulkan", environment: &[("STRICT_VULKAN", "1")] };
/// A Vulkan driver that shares no code with Mesa.
pub const SWIFTSHADER: Driver = Driver {
    name: "swiftshader",
    backend: "vulkan",
    environment: &[
        ("VK_ICD_FILENAMES", "/usr/lib/chromium/vk_swiftshader_icd.json"),
        ("KAKAN_DEVICE", "swiftshader"),
    ],
};
pub const NULL: Driver = Driver { name: "null", backend: "null", environment: &[] };

/// Three modern ones, and then the old tiers, with their extensions and with next to none.
pub const DRIVERS: [Driver; 7] = [
    VULKAN,
    Driver { name: "gl", backend: "gl", environment: &[] },
    Driver { name: "gles", backend: "gles", environment: &[] },
    Driver { name: "gl21", backend: "gl21", environment: &OLD },
    Driver { name: "gles2", backend: "gles2", environment: &OLD },
    Driver { name: "gl21-bare", backend: "gl21", environment: &BARE },
    Driver { name: "gles2-bare", backend: "gles2", environment: &BARE },
];

/// With the test's own loader, this poses as ES 2.0 with instancing by extension.
pub const GLES2_INSTANCED: Driver =
    Driver { name: "gles2-instanced", backend: "gles2", environment: &[] };

const USE_SOFTPIPE: [(&str, &str); 3] =
    [("GALLIUM_DRIVER", "softpipe"), ("LIBGL_ALWAYS_SOFTWARE", "1"), ("KAKAN_DEVICE", "softpipe")];

/// A second, independent rasteriser.
pub const SOFTPIPE: [Driver; 2] = [
    Driver { name: "softpipe-gl21", backend: "gl21", environment: &USE_SOFTPIPE },
    Driver { name: "softpipe-gles2", backend: "gles2", environment: &USE_SOFTPIPE },
];

impl Driver {
    /// Its `KAKAN_BACKEND_` value.
    pub fn number(self) -> String {
        let names = ["auto", "vulkan", "gl", "gles", "gl21", "gles2", "null"];
        names.iter().position(|name| *name == self.backend).unwrap().to_string()
    }

    pub fn apply(self, mut command: Command) -> Command {
        // Mesa would remark on each device that it cannot open.
        command.env("EGL_LOG_LEVEL", "fatal").envs(self.environment.iter().copied());
        command
    }
}
