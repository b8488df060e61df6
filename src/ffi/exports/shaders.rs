//! Shaders.

use std::ffi::c_char;

use super::resources::{about_new, create, creating, destroy};
use crate::{
    abi::*,
    context::snapshot::{Edit, Origin},
    error::{Result, ensure},
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    os::heap,
    resources::{Payload, Variable},
    shader::{Input, MAX_SOURCE_BYTES, Source, SourceDesc},
};

const MAX_NAMED_TEXTS: u32 = 4096;

unsafe fn copy_source(text: *const c_char, name: &str) -> Result<String> {
    let text = args::lossy_text(text);
    // Twice the limit is allowed here, since carriage returns are removed later.
    ensure!(text.len() <= 2 * MAX_SOURCE_BYTES, Limit, "{name} is over the limit of 1 MiB");
    heap::check_room()?;
    Ok(text.into())
}

unsafe fn named_texts(
    items: *const NamedText,
    count: u32,
    stride: u32,
    field: &str,
) -> Result<Vec<(String, String)>> {
    ensure!(
        count <= MAX_NAMED_TEXTS,
        Limit,
        "{count} {field} are over the limit of {MAX_NAMED_TEXTS}"
    );
    let read = |(index, item): (usize, NamedText)| {
        let name = args::text(item.name, &format!("{field}[{index}].name"))?.into();
        Ok((name, copy_source(item.text, &format!("{field}[{index}].text"))?))
    };
    args::array(items, count, stride, field)?.into_iter().enumerate().map(read).collect()
}

unsafe fn shader_source(desc: &ShaderDesc) -> Result<(Source, Option<Origin>)> {
    let stage = |stage: &str, source: *const c_char, path: *const c_char| {
        ensure!(
            !(source.is_null() && path.is_null()),
            NullPointer,
            "{stage}_source is null, and so is {stage}_path"
        );
        ensure!(
            source.is_null() || path.is_null(),
            InvalidValue,
            "both {stage}_source and {stage}_path are given"
        );
        if path.is_null() {
            copy_source(source, &format!("{stage}_source")).map(Input::Text)
        } else {
            args::path(path, &format!("{stage}_path")).map(Input::File)
        }
    };
    let is_compute = !(desc.compute_source.is_null() && desc.compute_path.is_null());
    let stages = if is_compute {
        let others =
            [desc.vertex_source, desc.vertex_path, desc.fragment_source, desc.fragment_path];
        ensure!(
            others.iter().all(|each| each.is_null()),
            InvalidValue,
            "a compute shader has no other stage"
        );
        [stage("compute", desc.compute_source, desc.compute_path)?, Input::Text(String::new())]
    } else {
        [
            stage("vertex", desc.vertex_source, desc.vertex_path)?,
            stage("fragment", desc.fragment_source, desc.fragment_path)?,
        ]
    };
    let texts = |items, count, field| named_texts(items, count, desc.text_stride, field);
    Origin::resolve(SourceDesc {
        stages,
        is_compute,
        defines: texts(desc.defines, desc.define_count, "defines")?,
        includes: texts(desc.includes, desc.include_count, "includes")?,
    })
}

/// Creates a shader, which the render thread compiles.
///
/// Thread: any; files are read on it. Ownership: the host destroys it, or its context does. Errors:
/// FILE, UNSUPPORTED, LIMIT, BUSY; and later, as a failed resource, SHADER with the host's own line numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_create(
    context: Context,
    desc: *const ShaderDesc,
    shader: *mut Shader,
) -> Status {
    creating(context, desc, shader, "shader", |context, desc| {
        let path = if desc.compute_path.is_null() { desc.fragment_path } else { desc.compute_path };
        let label = args::label_or_path(desc.debug_label, path);
        let (source, origin) = shader_source(desc).map_err(about_new(Kind::Shader, &label))?;
        let payload = Ok(Payload::Shader(source));
        Ok(Shader { id: create(context, Kind::Shader, &label, payload, origin)? })
    })
}

/// Gives a shader new sources, for frames submitted from now on; its label stays. If they compile,
/// `KAKAN_EVENT_READY` follows, also for a shader that had failed. If not, the old ones go on
/// drawing, and a `KAKAN_EVENT_WARNING` says why.
///
/// Thread: any; files are read on it. Errors: FILE, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_replace(shader: Shader, desc: *const ShaderDesc) -> Status {
    on_context(shader.id, &[Kind::Shader], |context| {
        let (source, origin) = shader_source(&args::desc(desc, "desc")?)?;
        context.resources.edit(Handle(shader.id), Edit::Shader { source, origin })
    })
}

/// Gives number `index` of the attributes, uniforms, samplers, buffers and images that a shader has with all its
/// components, by kind and then by name. One that has no effect may be missing. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last, BUSY until it is ready, RESOURCE_FAILED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_shader_get_variable(
    shader: Shader,
    index: u32,
    variable: *mut ShaderVariable,
) -> Status {
    on_context(shader.id, &[Kind::Shader], |context| {
        let out = Out::record(variable, "variable")?;
        let found = context.resources.shader_variable(Handle(shader.id), index as usize)?;
        let record = |Variable { name, kind, value_type, count }: Variable| ShaderVariable {
            struct_size: 0,
            kind,
            value_type,
            count,
            name: args::fixed_text(&name),
        };
        Ok(out.write_if_some(found.map(record)))
    })
}

/// Destroys a shader. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_shader_destroy(shader: Shader) -> Status {
    destroy(shader.id, Kind::Shader)
}
