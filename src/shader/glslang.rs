//! The call into glslang, which turns GLSL into SPIR-V.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    sync::Mutex,
};

use glslang_sys as sys;

use super::{Stage, compile_error, link_error};
use crate::{
    error::{Result, error},
    os::{heap::Room, thread::lock},
};

/// Automatic bindings and locations, and the relaxed rules that gather loose uniforms in a block.
const OPTIONS: c_int = 7;
const RULES: c_int = sys::glslang_messages_t::SPV_RULES.0 | sys::glslang_messages_t::VULKAN_RULES.0;

/// An object of glslang's, with the function that deletes it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from the matching create function, and is deleted once.
        unsafe { (self.1)(self.0) }
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn log(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// The limits that shaders see as `gl_Max…`: the least that Vulkan guarantees.
fn limits() -> sys::glslang_resource_t {
    sys::glslang_resource_t {
        max_vertex_attribs: 16,
        max_vertex_uniform_components: 4096,
        max_vertex_uniform_vectors: 1024,
        max_vertex_output_components: 64,
        max_vertex_texture_image_units: 16,
        max_fragment_uniform_components: 4096,
        max_fragment_uniform_vectors: 1024,
        max_fragment_input_components: 64,
        max_texture_image_units: 16,
        max_combined_texture_image_units: 80,
        max_varying_floats: 60,
        max_varying_components: 60,
        max_varying_vectors: 15,
        max_draw_buffers: 4,
        // A device checks these itself.
        max_compute_work_group_size_x: 1 << 16,
        max_compute_work_group_size_y: 1 << 16,
        max_compute_work_group_size_z: 1 << 16,
        min_program_texel_offset: -8,
        max_program_texel_offset: 7,
        limits: sys::glslang_limits_t::default(),
        // SAFETY: the struct holds only integers and booleans.
        ..unsafe { std::mem::zeroed() }
    }
}

/// `stage` is for messages.
fn parse(
    stage: Stage,
    kind: sys::glslang_stage_t,
    code: &str,
) -> Result<Owned<sys::glslang_shader_t>> {
    let code = CString::new(code).map_err(|_| error!(Shader, "{stage} holds a zero byte"))?;
    let limits = limits();
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage: kind,
        client: sys::glslang_client_t::Vulkan,
        client_version: sys::glslang_target_client_version_t::Vulkan1_0,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_0,
        code: code.as_ptr(),
        default_version: 450,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: sys::glslang_messages_t(RULES),
        resource: &limits,
        callbacks: sys::glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: std::ptr::null_mut(),
    };
    // SAFETY: `input` and all that it points to outlive the calls, and the shader keeps a copy.
    unsafe {
        let shader = Owned(sys::glslang_shader_create(&input), sys::glslang_shader_delete);
        sys::glslang_shader_set_options(shader.0, OPTIONS);
        // Parsing preprocesses too, so a separate pass would only lose the host's line numbers.
        sys::glslang_shader_set_preprocessed_code(shader.0, code.as_ptr());
        if sys::glslang_shader_parse(shader.0, &input) == 0 {
            return Err(compile_error(stage, &log(sys::glslang_shader_get_info_log(shader.0))));
        }
        Ok(shader)
    }
}

/// From its first run on, glslang keeps 34 MB of tables, which take a fifth of a second to make.
static IS_STARTED: Mutex<bool> = Mutex::new(false);

const TABLE_BYTES: usize = 48 << 20;
const MIN_WORKING_BYTES: usize = 8 << 20;
const WORKING_BYTES_PER_SOURCE_BYTE: usize = 256;

/// Starts glslang if need be. Fails unless there is memory to compile this much source: glslang would
/// throw, which ends the process.
fn start(source_bytes: usize) -> Result<()> {
    let mut is_started = lock(&IS_STARTED);
    let tables = if *is_started { 0 } else { TABLE_BYTES };
    Room::for_bytes(tables + MIN_WORKING_BYTES + WORKING_BYTES_PER_SOURCE_BYTE * source_bytes)?;
    if !*is_started {
        *is_started = true;
        // SAFETY: it takes no arguments, and the lock keeps other threads out of glslang meanwhile.
        unsafe { sys::glslang_initialize_process() };
    }
    Ok(())
}

/// Frees the tables. No thread may be compiling.
pub fn retire() {
    if std::mem::take(&mut *lock(&IS_STARTED)) {
        // SAFETY: it was started, and nothing uses it.
        unsafe { sys::glslang_finalize_process() };
    }
}

/// Compiles and links both stages, and returns their SPIR-V in the same order. With no `fragment`, the first
/// is a compute shader.
pub fn compile(vertex: &str, fragment: &str) -> Result<[Vec<u32>; 2]> {
    start(vertex.split_whitespace().chain(fragment.split_whitespace()).map(str::len).sum())?;
    let first = if fragment.is_empty() {
        sys::glslang_stage_t::Compute
    } else {
        sys::glslang_stage_t::Vertex
    };
    let second = (!fragment.is_empty()).then_some(sys::glslang_stage_t::Fragment);
    let mut shaders = vec![parse(Stage::Vertex, first, vertex)?];
    if let Some(second) = second {
        shaders.push(parse(Stage::Fragment, second, fragment)?);
    }
    // SAFETY: each object is alive while it is used, and is dropped before those it refers to.
    unsafe {
        let program = Owned(sys::glslang_program_create(), sys::glslang_program_delete);
        let failure = || link_error(&log(sys::glslang_program_get_info_log(program.0)));
        for shader in &shaders {
            sys::glslang_program_add_shader(program.0, shader.0);
        }
        if sys::glslang_program_link(program.0, RULES) == 0 {
            return Err(failure());
        }
        // Plain `map_io` numbers each stage's varyings apart, and silently mismatches them.
        let resolver = sys::glslang_glsl_resolver_create(program.0, first);
        let resolver = Owned(resolver, sys::glslang_glsl_resolver_delete);
        let mapper = Owned(sys::glslang_glsl_mapper_create(), sys::glslang_glsl_mapper_delete);
        if sys::glslang_program_map_io_with_resolver_and_mapper(program.0, resolver.0, mapper.0)
            == 0
        {
            return Err(failure());
        }
        Ok([Some(first), second].map(|stage| {
            let Some(stage) = stage else { return Vec::new() };
            sys::glslang_program_SPIRV_generate(program.0, stage);
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program.0)];
            sys::glslang_program_SPIRV_get(program.0, words.as_mut_ptr());
            words
        }))
    }
}
