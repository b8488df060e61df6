//! Puts together a stage for one backend: its header, the prelude, the host's source and `main`.

use std::{borrow::Cow, collections::BTreeSet};

use rustc_hash::FxHashSet;

use super::{
    COMPONENTS, ClipDepth, InstanceSource, JOINTS_IN_ROW, LIGHTING_MARK, Numbering, Numbers, Role,
    Skinning, Source, Stage, Variant, casting,
    modern::Output,
    precision,
    rewrite::{FLIPPED_TEXTURE_2D, Rewriter},
    subscripts,
    tokens::identifiers,
    uniform_blocks::LAYOUT_MACRO,
};
use crate::error::{Result, error};

const DERIVATIVES: &str = "GL_OES_standard_derivatives";
/// Other extensions whose features GLSL 1.30 has built in, and whose names it no longer knows.
const CORE_IN_MODERN_GLSL: &[&str] = &[
    "GL_EXT_shader_texture_lod",
    "GL_ARB_shader_texture_lod",
    "GL_EXT_frag_depth",
    "GL_EXT_draw_buffers",
    "GL_EXT_shadow_samplers",
    "GL_EXT_texture_array",
    "GL_OES_texture_3D",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Vulkan,
    Glsl330,
    Es300,
    Glsl120,
    Es100,
}

impl Dialect {
    /// Whether the dialect has `in` and `out`, not `attribute` and `varying`.
    pub fn is_modern(self) -> bool {
        !matches!(self, Self::Glsl120 | Self::Es100)
    }

    pub fn is_es(self) -> bool {
        matches!(self, Self::Es300 | Self::Es100)
    }
}

/// What a backend wants of a program, which the host never sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flavor {
    pub dialect: Dialect,
    /// How many instances a draw passes in `kakan_u_instances`, or 0 if they are attributes. With
    /// more than one, the attribute `kakan_i_index` says which each vertex belongs to.
    pub batch: u32,
    /// Whether the target's bottom row comes first. Its height is then in `kakan_u_height`.
    pub is_bottom_up: bool,
    /// The samplers whose textures' bottom rows come first.
    pub bottom_up_samplers: Vec<String>,
    /// The range of depths that the device clips to.
    pub clip_depth: ClipDepth,
    /// Whether ES 3.00 gives way to ES 3.10 with [`Flavor::IMPLICIT_CONVERSIONS`].
    pub converts_implicitly: bool,
}

impl Flavor {
    /// Gives ES 3.10 the conversions of desktop GLSL.
    pub const IMPLICIT_CONVERSIONS: &str = "GL_EXT_shader_implicit_conversions";

    pub fn of(dialect: Dialect) -> Self {
        let clip_depth = match dialect {
            Dialect::Vulkan => ClipDepth::ZeroToOne,
            _ => ClipDepth::MinusOneToOne,
        };
        Self {
            dialect,
            batch: 0,
            is_bottom_up: false,
            bottom_up_samplers: Vec::new(),
            clip_depth,
            converts_implicitly: false,
        }
    }

    /// The text that replaces a GLSL built-in, so that it behaves the same on every backend.
    pub fn replacement(&self, name: &str) -> Option<&'static str> {
        match (name, self.is_bottom_up) {
            ("gl_FragCoord", true) => Some(
                "vec4(vec2(gl_FragCoord.x, kakan_u_height - gl_FragCoord.y) * kakan_u_pixel_size, \
                 gl_FragCoord.zw)",
            ),
            ("gl_FragCoord", false) => {
                Some("vec4(gl_FragCoord.xy * kakan_u_pixel_size, gl_FragCoord.zw)")
            }
            ("gl_VertexID", _) if self.dialect == Dialect::Vulkan => Some("gl_VertexIndex"),
            ("gl_VertexIndex", _) if self.dialect != Dialect::Vulkan => Some("gl_VertexID"),
            ("shadow2D", _) if self.dialect != Dialect::Glsl120 => Some("kakan_shadow2D"),
            ("shadow2DProj", _) if self.dialect != Dialect::Glsl120 => Some("kakan_shadow2DProj"),
            ("dFdy", true) => Some("kakan_dFdy"),
            // GL counts `gl_PointCoord.y` from the last row.
            ("gl_PointCoord", false) if self.dialect != Dialect::Vulkan => {
                Some("vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)")
            }
            _ => None,
        }
    }
}

fn header(
    &Flavor { dialect, converts_implicitly, .. }: &Flavor,
    stage: Stage,
    mut extensions: Vec<&str>,
    names: &FxHashSet<&str>,
    colors: u8,
    has_storage: bool,
) -> String {
    let mut out = String::from(match dialect {
        Dialect::Vulkan => "#version 450\n",
        Dialect::Glsl330 if has_storage => "#version 430\n",
        Dialect::Glsl330 => "#version 330\n",
        Dialect::Es300 if converts_implicitly || has_storage => "#version 310 es\n",
        Dialect::Es300 => "#version 300 es\n",
        Dialect::Glsl120 => "#version 120\n",
        Dialect::Es100 => "#version 100\n",
    });
    extensions.extend(converts_implicitly.then_some(Flavor::IMPLICIT_CONVERSIONS));
    // Derivatives are built into every dialect but ES 1.00, which gets them wherever they are used.
    extensions.retain(|name| *name != DERIVATIVES);
    if dialect.is_modern() {
        extensions.retain(|name| !CORE_IN_MODERN_GLSL.contains(name));
    }
    if dialect == Dialect::Es100 {
        let is_fragment = stage == Stage::Fragment;
        if is_fragment && ["dFdx", "dFdy", "fwidth"].iter().any(|name| names.contains(name)) {
            extensions.push(DERIVATIVES);
        }
        if is_fragment && colors > 1 {
            extensions.push("GL_EXT_draw_buffers");
        }
        if names.contains("sampler2DShadow") {
            out += "#ifdef GL_EXT_shadow_samplers\n";
            out += "#extension GL_EXT_shadow_samplers : enable\n#endif\n";
        }
    }
    out.extend(extensions.iter().map(|name| format!("#extension {name} : enable\n")));
    if dialect.is_es() {
        out += &precision::defaults(dialect, stage, names);
    }
    if names.contains(LAYOUT_MACRO) {
        out += &format!("#define {LAYOUT_MACRO} layout\n");
    }
    let [plain, projected] = if dialect.is_modern() {
        ["texture", "textureProj"]
    } else {
        ["shadow2DEXT", "shadow2DProjEXT"]
    };
    out += &format!("#define kakan_shadow2D(s, p) vec4({plain}(s, p))\n");
    out += &format!("#define kakan_shadow2DProj(s, p) vec4({projected}(s, p))\n");
    out + if dialect.is_modern() { "#define KAKAN_FLAT flat\n" } else { "#define KAKAN_FLAT\n" }
}

/// The real `main` of the vertex stage, which gives every backend the same rows and depths.
fn vertex_main(variant: Variant, flavor: &Flavor, names: &FxHashSet<&str>) -> String {
    let flip = if flavor.is_bottom_up { "" } else { "gl_Position.y = -gl_Position.y;" };
    let depth = match (variant.clip_depth, flavor.clip_depth) {
        (ClipDepth::MinusOneToOne, ClipDepth::ZeroToOne) => {
            "gl_Position.z = (gl_Position.z + gl_Position.w) * 0.5;"
        }
        (ClipDepth::ZeroToOne, ClipDepth::MinusOneToOne) => {
            "gl_Position.z = gl_Position.z * 2.0 - gl_Position.w;"
        }
        _ => "",
    };
    let size = if variant.draws_points { "gl_PointSize = 1.0;" } else { "" };
    let (declaration, scale) = if variant.draws_points && names.contains("gl_PointSize") {
        ("uniform float kakan_u_scale;", "gl_PointSize = max(gl_PointSize * kakan_u_scale, 1.0);")
    } else {
        ("", "")
    };
    let (varying, pass_depth) = match variant.packs_depth() {
        true => (casting::DEPTH_VARYING, casting::pass_depth(variant.clip_depth)),
        false => ("", ""),
    };
    format!(
        "\n{declaration}\n{varying}void main() {{ {size} kakan_main(); {scale} {pass_depth} {flip} {depth} }}"
    )
}

/// The types of a colour with one to four components.
fn color_types(numbers: Numbers) -> [&'static str; 4] {
    match numbers {
        Numbers::Float => ["float", "vec2", "vec3", "vec4"],
        Numbers::Signed => ["int", "ivec2", "ivec3", "ivec4"],
        Numbers::Unsigned => ["uint", "uvec2", "uvec3", "uvec4"],
    }
}

/// What goes before and after a fragment stage that holds its colours in plain variables. A colour
/// that the target lacks is dropped, and one that the stage does not write is zero.
fn fragment_wrap(
    outputs: &[Output],
    names: &FxHashSet<&str>,
    variant: Variant,
    dialect: Dialect,
) -> [String; 2] {
    let mut before = String::from("vec4 kakan_FragColor;\nvec4 kakan_FragData[4];\n");
    if variant.packs_depth() {
        before.extend([casting::DEPTH_VARYING, casting::PACK_DEPTH]);
    }
    for numbers in [Numbers::Float, Numbers::Signed, Numbers::Unsigned] {
        if outputs.iter().any(|output| output.numbers == numbers) {
            let [.., wide] = color_types(numbers);
            for (kind, rest) in color_types(numbers).iter().zip([", 0, 0, 1", ", 0, 1", ", 1", ""])
            {
                before += &format!("{wide} kakan_widen({kind} v) {{ return {wide}(v{rest}); }}\n");
            }
        }
    }
    let mut start = String::new();
    let mut end = String::new();
    let output_at = |index: usize| outputs.iter().find(|output| output.location == index);
    let written = |index: usize| match output_at(index) {
        Some(output) => format!("kakan_widen({})", output.name),
        None if names.contains("gl_FragData") => format!("kakan_FragData[{index}]"),
        None if names.contains("gl_FragColor") => "kakan_FragColor".into(),
        None => "vec4(0.0)".into(),
    };
    if variant.role == Role::CastingByAlpha {
        end += &format!("if (float({}.a) < 0.5) discard; ", written(0));
    }
    for index in 0..usize::from(variant.colors) {
        let output = output_at(index).filter(|_| !variant.is_casting());
        let [.., kind] = color_types(output.map_or(Numbers::Float, |output| output.numbers));
        let value = match variant.role {
            Role::Plain => written(index),
            Role::Covering => format!("{kind}({}.rgb, 1.0)", written(index)),
            Role::Casting | Role::CastingByAlpha => "kakan_packed_depth()".into(),
        };
        if names.contains("gl_FragData") {
            start += &format!("kakan_FragData[{index}] = vec4(0.0); ");
        }
        if dialect.is_modern() {
            before += &format!("layout(location = {index}) out {kind} kakan_color{index};\n");
            end += &format!("kakan_color{index} = {value}; ");
        } else {
            end += &format!("gl_FragData[{index}] = {value}; ");
        }
    }
    [before, format!("\nvoid main() {{ {start}kakan_main(); {end}}}")]
}

pub fn translate(
    source: &Source,
    stage: Stage,
    variant: Variant,
    flavor: &Flavor,
) -> Result<String> {
    let dialect = flavor.dialect;
    let source = source.without_varying_blocks()?;
    // The bindings must not depend on what a variant leaves out.
    let storage = if dialect.is_modern() { source.storage()? } else { Vec::new() };
    let source = &*source.for_variant(variant);
    let has_storage = source.is_compute || !storage.is_empty();
    let text = if has_storage {
        source.with_bindings(stage, &storage, dialect)?.into()
    } else {
        Cow::Borrowed(source.text(stage))
    };
    let mut names = identifiers(&text);
    let lighting = if names.contains(LIGHTING_MARK) { source.lighting } else { "" };
    names.extend(identifiers(lighting));
    let mut body = Rewriter::new(&text, stage, flavor);
    body.has_storage = has_storage;
    body.is_modern = source.is_compute;
    if !names.contains("main") {
        let end = source.text(stage).lines().count() + 1;
        return Err(error!(Shader, "{stage}, line {end}: it ends with no function `main`"));
    }
    let mut out =
        header(flavor, stage, body.take_directives()?, &names, variant.colors, has_storage);
    if has_storage {
        out += subscripts::WITHIN;
    }
    let mut outputs = if body.is_modern { body.take_interface()? } else { Vec::new() };
    outputs.iter_mut().for_each(|output| output.name = body.renamed(&output.name));
    body.wraps_outputs = stage == Stage::Fragment
        && (dialect.is_modern()
            || variant.colors > 1
            || variant.role != Role::Plain
            || names.contains("gl_FragData"));
    let [output_declarations, fragment_main] = if body.wraps_outputs {
        fragment_wrap(&outputs, &names, variant, dialect)
    } else {
        Default::default()
    };
    body.take_initialisers(&mut Default::default())?;
    body.drop_precision();
    body.flip_samplers()?;
    body.drop_invariant_inputs();
    let other = if stage == Stage::Vertex { Stage::Fragment } else { Stage::Vertex };
    let others = identifiers(source.text(other));
    let mut prelude = Rewriter::new(include_str!("prelude.glsl"), stage, flavor);
    if dialect.is_es() {
        body.agree_on_precision(&Rewriter::new(source.text(other), other, flavor).uniforms());
        prelude.agree_on_precision(&others);
    }
    if stage == Stage::Vertex {
        body.drop_unread_varyings(&others);
    } else {
        body.refuse_unwritten_varyings(&others)?;
    }

    out += &format!("#define KAKAN_VALUES {}\n", source.value_count());
    if source.reads_instance_index() {
        out += match (variant.numbering, dialect) {
            (Numbering::Carried, _) => "#define KAKAN_CARRIES_INDEX\n",
            (Numbering::Device, Dialect::Vulkan) => "#define KAKAN_INSTANCE_ID gl_InstanceIndex\n",
            (Numbering::Device, _) => "#define KAKAN_INSTANCE_ID gl_InstanceID\n",
            (Numbering::Zero, _) => {
                "int kakan_zero() { return 0; }\n#define KAKAN_INSTANCE_ID kakan_zero()\n"
            }
        };
    }
    if source.is_compute || variant.instances == InstanceSource::Job {
        out += "#define KAKAN_ONE_INSTANCE\n";
    }
    out += &format!("#define KAKAN_BATCH {}\n", flavor.batch);
    let options = (0..u8::BITS).filter(|bit| variant.options >> bit & 1 != 0);
    out.extend(options.map(|bit| format!("#define KAKAN_OPTION_{bit}\n")));
    let components = COMPONENTS.iter().filter(|each| variant.components & each.0 != 0);
    out.extend(components.map(|(_, _, name)| format!("#define {name} 1\n")));
    let light = (0..).zip(Variant::LIGHT_MACROS).filter(|(bit, _)| variant.light >> bit & 1 != 0);
    let casting = (variant.is_casting().then_some("KAKAN_CASTING").into_iter())
        .chain((variant.role == Role::CastingByAlpha).then_some("KAKAN_CASTING_BY_ALPHA"));
    out.extend(light.map(|each| each.1).chain(casting).map(|name| format!("#define {name} 1\n")));
    let is_kakans = |name: &&&str| name.starts_with("kakan_") || name.starts_with(LIGHTING_MARK);
    let used: BTreeSet<_> = names.iter().filter(is_kakans).collect();
    out.extend(used.iter().map(|name| format!("#define KAKAN_USES_{name}\n")));
    let write = |text: &str, out: &mut String| Rewriter::new(text, stage, flavor).write(out);
    prelude.write(&mut out);
    // Only a stage that needs the flipped read gets it: a vertex stage may be unable to sample at all.
    if flavor.bottom_up_samplers.iter().any(|name| names.contains(name.as_str())) {
        let head = format!("vec4 {FLIPPED_TEXTURE_2D}(sampler2D s, vec2 p");
        let read = "return texture2D(s, vec2(p.x, 1.0 - p.y)";
        write(&format!("{head}) {{ {read}); }}\n"), &mut out);
        if stage == Stage::Fragment {
            write(&format!("{head}, float x) {{ {read}, x); }}\n"), &mut out);
        }
    }
    if stage == Stage::Vertex {
        match variant.skinning {
            Skinning::Off => {}
            Skinning::Uniforms(count) => {
                out += &format!("#define KAKAN_JOINTS {count}\n");
                write(include_str!("joints_in_uniforms.vert"), &mut out);
            }
            Skinning::Texture { has_eight_weights } => {
                out += &format!("#define KAKAN_JOINTS_IN_ROW {JOINTS_IN_ROW}\n");
                out +=
                    &format!("#define KAKAN_WEIGHTS {}\n", if has_eight_weights { 8 } else { 4 });
                out += "#define kakan_fetch texelFetch\n";
                write(include_str!("joints_in_texture.vert"), &mut out);
            }
        }
        write(include_str!("prelude.vert"), &mut out);
        out += "#define KAKAN_VERTEX_STAGE 1\n";
    }
    let mut lighting = Rewriter::new(lighting, stage, flavor);
    lighting.is_modern = dialect.is_modern();
    lighting.write(&mut out);
    out += &output_declarations;
    if stage == Stage::Fragment && flavor.is_bottom_up {
        out += "uniform float kakan_u_height;\n#define kakan_dFdy(x) (-dFdy(x))\n";
    }
    if stage == Stage::Fragment && names.contains("gl_FragCoord") {
        out += "uniform float kakan_u_pixel_size;\n";
    }
    // Before GLSL 3.30, the number is that of the directive's own line.
    out += if dialect == Dialect::Glsl120 { "#line 0\n" } else { "#line 1\n" };
    body.write(&mut out);
    if source.is_compute {
        out += "\nvoid main() { kakan_main(); }";
    } else if stage == Stage::Vertex {
        out += &vertex_main(variant, flavor, &names);
    }
    Ok(out + &fragment_main + "\n")
}
