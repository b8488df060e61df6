//! What is bound and set now, so that nothing is set twice. `None` is unknown.
//!
//! # Safety
//! Every method needs the context to be current, which it is throughout a turn.

use glow::HasContext;

use super::{
    baseline::switch,
    features::{Functions, MAX_ATTRIBUTES, MAX_UNITS},
    host::{HostState, Part},
    planes::DEPTH_BITS,
    texture::target,
};
use crate::{
    abi::{self, Rect},
    frame::Clear,
    resources::{ColorBlend, Equation, PipelineState, *},
};

#[derive(Clone, Copy)]
enum Switch {
    Blend,
    Cull,
    DepthTest,
    Scissor,
    Srgb,
    Stencil,
    DepthBias,
    DepthBiasOfLines,
    AlphaToCoverage,
    DepthClamp,
}

/// GL's name for each [`Switch`].
const SWITCHES: [u32; 10] = [
    glow::BLEND,
    glow::CULL_FACE,
    glow::DEPTH_TEST,
    glow::SCISSOR_TEST,
    glow::FRAMEBUFFER_SRGB,
    glow::STENCIL_TEST,
    glow::POLYGON_OFFSET_FILL,
    glow::POLYGON_OFFSET_LINE,
    glow::SAMPLE_ALPHA_TO_COVERAGE,
    glow::DEPTH_CLAMP,
];

/// Where an attribute's values are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Array {
    pub buffer: glow::Buffer,
    pub format: AttributeFormat,
    pub stride: u32,
    pub offset: u32,
}

pub type Arrays = [Option<(Array, bool)>; MAX_ATTRIBUTES as usize];

/// The default is right just after `Baseline::apply`, and in the host's context at the start of a turn.
#[derive(Default)]
pub struct StateCache {
    /// Set only in the host's context.
    pub host: Option<HostState>,
    program: Option<glow::Program>,
    framebuffer: Option<Option<glow::Framebuffer>>,
    array_buffer: Option<glow::Buffer>,
    index_buffer: Option<glow::Buffer>,
    unit: Option<usize>,
    textures: [Option<glow::Texture>; MAX_UNITS],
    /// What each unit's sampler object stands for.
    pub samplings: [Option<Sampling>; MAX_UNITS],
    arrays: [Option<Array>; MAX_ATTRIBUTES as usize],
    enabled: [bool; MAX_ATTRIBUTES as usize],
    per_instance: [bool; MAX_ATTRIBUTES as usize],
    viewport: Option<Rect>,
    scissor: Option<Rect>,
    front_face: Option<u32>,
    /// The factors and equations of all draw buffers.
    blend: Option<([Factor; 4], [Equation; 2])>,
    /// Whether the draw buffers have been given switches and masks of their own.
    is_split: bool,
    blend_constant: Option<[u32; 4]>,
    is_wireframe: bool,
    cull: Option<Cull>,
    depth_test: Option<DepthTest>,
    depth_write: Option<DepthWrite>,
    /// `abi::KEEP_` flags.
    color_mask: u8,
    kept_stencil_bits: Option<[u8; 2]>,
    stencil: Option<([Stencil; 2], [u8; 2])>,
    /// Whether the depth buffer that is bound has over 24 bits. Only ES 2.0 has to be asked.
    pub has_fine_depth: Option<bool>,
    depth_bias: Option<[u32; 2]>,
    switches: [bool; SWITCHES.len()],
}

/// Stores `value`, and says whether that changed anything.
fn changes<T: PartialEq + Copy>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value) != Some(value)
}

fn factor(factor: Factor) -> u32 {
    match factor {
        Factor::Zero => glow::ZERO,
        Factor::One => glow::ONE,
        Factor::SourceColor => glow::SRC_COLOR,
        Factor::OneMinusSourceColor => glow::ONE_MINUS_SRC_COLOR,
        Factor::SourceAlpha => glow::SRC_ALPHA,
        Factor::OneMinusSourceAlpha => glow::ONE_MINUS_SRC_ALPHA,
        Factor::DestinationColor => glow::DST_COLOR,
        Factor::OneMinusDestinationColor => glow::ONE_MINUS_DST_COLOR,
        Factor::DestinationAlpha => glow::DST_ALPHA,
        Factor::OneMinusDestinationAlpha => glow::ONE_MINUS_DST_ALPHA,
        Factor::Constant => glow::CONSTANT_COLOR,
        Factor::OneMinusConstant => glow::ONE_MINUS_CONSTANT_COLOR,
        Factor::SourceAlphaSaturated => glow::SRC_ALPHA_SATURATE,
    }
}

fn equation(equation: Equation) -> u32 {
    match equation {
        Equation::Add => glow::FUNC_ADD,
        Equation::Subtract => glow::FUNC_SUBTRACT,
        Equation::ReverseSubtract => glow::FUNC_REVERSE_SUBTRACT,
        Equation::Min => glow::MIN,
        Equation::Max => glow::MAX,
    }
}

fn stencil_test(test: StencilTest) -> u32 {
    match test {
        StencilTest::Off | StencilTest::Always => glow::ALWAYS,
        StencilTest::Equal => glow::EQUAL,
        StencilTest::NotEqual => glow::NOTEQUAL,
        StencilTest::Less => glow::LESS,
        StencilTest::LessEqual => glow::LEQUAL,
        StencilTest::Greater => glow::GREATER,
        StencilTest::GreaterEqual => glow::GEQUAL,
    }
}

fn stencil_action(action: StencilAction) -> u32 {
    match action {
        StencilAction::Keep => glow::KEEP,
        StencilAction::Zero => glow::ZERO,
        StencilAction::Replace => glow::REPLACE,
        StencilAction::Increment => glow::INCR,
        StencilAction::Decrement => glow::DECR,
        StencilAction::IncrementWrap => glow::INCR_WRAP,
        StencilAction::DecrementWrap => glow::DECR_WRAP,
        StencilAction::Invert => glow::INVERT,
    }
}

pub fn comparison(test: DepthTest) -> u32 {
    match test {
        DepthTest::LessEqual => glow::LEQUAL,
        DepthTest::Off => glow::ALWAYS,
        DepthTest::Less => glow::LESS,
        DepthTest::Equal => glow::EQUAL,
        DepthTest::Greater => glow::GREATER,
        DepthTest::GreaterEqual => glow::GEQUAL,
    }
}

/// The count and the type of an attribute's components.
fn attribute_format(format: AttributeFormat) -> (i32, u32) {
    match format {
        AttributeFormat::Float => (1, glow::FLOAT),
        AttributeFormat::Float2 => (2, glow::FLOAT),
        AttributeFormat::Float3 => (3, glow::FLOAT),
        AttributeFormat::Float4 => (4, glow::FLOAT),
        AttributeFormat::Unorm8x4 => (4, glow::UNSIGNED_BYTE),
        AttributeFormat::Snorm8x4 => (4, glow::BYTE),
        AttributeFormat::Unorm16x2 => (2, glow::UNSIGNED_SHORT),
        AttributeFormat::Unorm16x4 => (4, glow::UNSIGNED_SHORT),
        AttributeFormat::Snorm16x2 => (2, glow::SHORT),
        AttributeFormat::Snorm16x4 => (4, glow::SHORT),
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method is GL calls, under the module's contract")]
impl StateCache {
    /// Call this before each change of a part that this cache does not change itself.
    #[inline(always)]
    pub fn save(&mut self, gl: &Functions, part: Part) {
        if let Some(host) = &mut self.host {
            host.save(gl, part);
        }
    }

    /// Gives the host its state back, after which nothing is known.
    pub fn restore_host(&mut self, gl: &Functions) {
        if let Some(mut host) = self.host.take() {
            host.restore(gl);
            *self = Self { host: Some(host), ..Self::default() };
        }
    }

    /// GL gives a deleted object's name to the next, so what was bound must be bound again.
    pub fn forget_objects(&mut self) {
        self.program = None;
        self.framebuffer = None;
        self.array_buffer = None;
        self.index_buffer = None;
        self.textures.fill(None);
        self.arrays.fill(None);
    }

    /// GL sets the viewport and the scissor to the window's size when a context is first current on one.
    pub fn forget_viewport_and_scissor(&mut self) {
        self.viewport = None;
        self.scissor = None;
    }

    unsafe fn switch(&mut self, gl: &Functions, which: Switch, is_on: bool) {
        if std::mem::replace(&mut self.switches[which as usize], is_on) != is_on {
            switch(gl, SWITCHES[which as usize], is_on);
        }
    }

    pub unsafe fn program(&mut self, gl: &Functions, program: glow::Program) {
        if changes(&mut self.program, program) {
            self.save(gl, Part::Program);
            gl.use_program(Some(program));
        }
    }

    /// ES always encodes for an sRGB attachment; desktop GL has to be told.
    pub unsafe fn framebuffer(
        &mut self,
        gl: &Functions,
        framebuffer: Option<glow::Framebuffer>,
        is_srgb: bool,
    ) {
        if changes(&mut self.framebuffer, framebuffer) {
            // Every draw, clear, blit and read starts here.
            self.save(gl, Part::Drawing);
            self.save(gl, Part::Framebuffer);
            gl.bind_framebuffer(glow::FRAMEBUFFER, framebuffer);
        }
        self.switch(gl, Switch::Srgb, is_srgb && !gl.features.is_es);
    }

    /// Copies the buffers in `mask` from the bound framebuffer into another. If that has one sample,
    /// it gets the average of the colours, and one of the depths.
    pub unsafe fn blit(
        &mut self,
        gl: &Functions,
        into: glow::Framebuffer,
        (width, height): (u32, u32),
        mask: u32,
    ) {
        let (width, height) = (width as i32, height as i32);
        self.scissor(gl, None);
        self.framebuffer = None;
        gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, Some(into));
        gl.blit_framebuffer(0, 0, width, height, 0, 0, width, height, mask, glow::NEAREST);
    }

    pub unsafe fn buffer(&mut self, gl: &Functions, target: u32, buffer: glow::Buffer) {
        let is_array = target == glow::ARRAY_BUFFER;
        let bound = if is_array { &mut self.array_buffer } else { &mut self.index_buffer };
        if changes(bound, buffer) {
            self.save(gl, Part::Arrays);
            gl.bind_buffer(target, Some(buffer));
        }
    }

    pub unsafe fn texture(
        &mut self,
        gl: &Functions,
        unit: usize,
        kind: TextureKind,
        texture: glow::Texture,
    ) {
        if self.textures[unit] != Some(texture) {
            self.edit_texture(gl, unit, kind, texture);
        }
    }

    /// Like [`StateCache::texture`], and makes that unit the active one.
    #[inline(always)]
    pub unsafe fn edit_texture(
        &mut self,
        gl: &Functions,
        unit: usize,
        kind: TextureKind,
        texture: glow::Texture,
    ) {
        self.active_unit(gl, unit);
        if changes(&mut self.textures[unit], texture) {
            self.save(gl, Part::Texture(unit, target(kind)));
            gl.bind_texture(target(kind), Some(texture));
        }
    }

    pub unsafe fn active_unit(&mut self, gl: &Functions, unit: usize) {
        if changes(&mut self.unit, unit) {
            self.save(gl, Part::ActiveUnit);
            gl.active_texture(glow::TEXTURE0 + unit as u32);
        }
    }

    /// Takes the host's sampler object off a unit, for a turn.
    #[inline(always)]
    pub unsafe fn free_sampler(&mut self, gl: &Functions, unit: usize) {
        if self.host.as_ref().is_some_and(|host| !host.has_saved(Part::Sampler(unit))) {
            self.active_unit(gl, unit);
            self.save(gl, Part::Sampler(unit));
        }
    }

    /// Each array is given with whether it steps by instance. The other attributes are disabled.
    pub unsafe fn arrays(&mut self, gl: &Functions, arrays: &Arrays) {
        self.save(gl, Part::Arrays);
        for (index, wanted) in arrays.iter().enumerate() {
            let location = index as u32;
            if std::mem::replace(&mut self.enabled[index], wanted.is_some()) != wanted.is_some() {
                if wanted.is_some() {
                    gl.enable_vertex_attrib_array(location)
                } else {
                    gl.disable_vertex_attrib_array(location)
                }
            }
            let Some((array, per_instance)) = *wanted else { continue };
            if changes(&mut self.arrays[index], array) {
                let (count, kind) = attribute_format(array.format);
                self.save(gl, Part::Attribute(index));
                self.buffer(gl, glow::ARRAY_BUFFER, array.buffer);
                gl.vertex_attrib_pointer_f32(
                    location,
                    count,
                    kind,
                    kind != glow::FLOAT,
                    array.stride as i32,
                    array.offset as i32,
                );
            }
            if std::mem::replace(&mut self.per_instance[index], per_instance) != per_instance {
                gl.vertex_attrib_divisor(location, per_instance.into());
            }
        }
    }

    pub unsafe fn viewport(&mut self, gl: &Functions, area: Rect) {
        if changes(&mut self.viewport, area) {
            self.save(gl, Part::Viewport);
            gl.viewport(area.x, area.y, area.width as i32, area.height as i32);
        }
    }

    pub unsafe fn scissor(&mut self, gl: &Functions, area: Option<Rect>) {
        self.switch(gl, Switch::Scissor, area.is_some());
        if let Some(area) = area
            && changes(&mut self.scissor, area)
        {
            self.save(gl, Part::Scissor);
            gl.scissor(area.x, area.y, area.width as i32, area.height as i32);
        }
    }

    unsafe fn depth_write(&mut self, gl: &Functions, write: DepthWrite) {
        if changes(&mut self.depth_write, write) {
            self.save(gl, Part::DepthWrite);
            gl.depth_mask(write == DepthWrite::On);
        }
    }

    /// Gives all draw buffers this mask.
    pub unsafe fn color_mask(&mut self, gl: &Functions, kept: u8) {
        let was_split = std::mem::take(&mut self.is_split);
        if std::mem::replace(&mut self.color_mask, kept) != kept || was_split {
            gl.color_mask(kept & 1 == 0, kept & 2 == 0, kept & 4 == 0, kept & 8 == 0);
        }
        if was_split {
            switch(gl, glow::BLEND, self.switches[Switch::Blend as usize]);
        }
    }

    /// GL ignores the blending of a buffer of integers, so only custom blending needs a call for each buffer.
    unsafe fn blending(&mut self, gl: &Functions, state: &PipelineState) {
        let blend = match &state.details {
            Some(details) if state.raster.blend == Blend::Custom => {
                if details.colors.iter().any(|each| *each != details.colors[0]) {
                    return self.blend_each(gl, state);
                }
                details.colors[0]
            }
            _ => ColorBlend::of_preset(state.raster.blend),
        };
        self.color_mask(gl, blend.color_mask | state.raster.color_mask);
        let is_on = state.raster.blend != Blend::Off && blend.is_on();
        self.switch(gl, Switch::Blend, is_on);
        if is_on && changes(&mut self.blend, (blend.factors, blend.equations)) {
            let [source, destination, source_alpha, destination_alpha] = blend.factors.map(factor);
            let [color, alpha] = blend.equations.map(equation);
            self.save(gl, Part::Blending);
            gl.blend_func_separate(source, destination, source_alpha, destination_alpha);
            gl.blend_equation_separate(color, alpha);
        }
    }

    #[inline(never)]
    unsafe fn blend_each(&mut self, gl: &Functions, state: &PipelineState) {
        self.save(gl, Part::Blending);
        self.is_split = true;
        self.blend = None;
        for index in 0..state.attachments.color_count() as u32 {
            let blend = state.color_blend(index as usize);
            let [source, destination, source_alpha, destination_alpha] = blend.factors.map(factor);
            let [color, alpha] = blend.equations.map(equation);
            let kept = blend.color_mask;
            if blend.is_on() {
                gl.enable_draw_buffer(glow::BLEND, index)
            } else {
                gl.disable_draw_buffer(glow::BLEND, index)
            }
            gl.blend_func_separate_draw_buffer(
                index,
                source,
                destination,
                source_alpha,
                destination_alpha,
            );
            gl.blend_equation_separate_draw_buffer(index, color, alpha);
            gl.color_mask_draw_buffer(
                index,
                kept & 1 == 0,
                kept & 2 == 0,
                kept & 4 == 0,
                kept & 8 == 0,
            );
        }
    }

    /// Takes the bits of four floats.
    pub unsafe fn blend_constant(&mut self, gl: &Functions, constant: [u32; 4]) {
        if changes(&mut self.blend_constant, constant) {
            let [red, green, blue, alpha] = constant.map(f32::from_bits);
            self.save(gl, Part::BlendConstant);
            gl.blend_color(red, green, blue, alpha);
        }
    }

    /// Sets the stencil bits that are not written, for the front faces and the back faces.
    unsafe fn kept_stencil_bits(&mut self, gl: &Functions, kept: [u8; 2]) {
        if changes(&mut self.kept_stencil_bits, kept) {
            self.save(gl, Part::StencilWrite);
            gl.stencil_mask_separate(glow::FRONT, (!kept[0]).into());
            gl.stencil_mask_separate(glow::BACK, (!kept[1]).into());
        }
    }

    pub unsafe fn stencil(&mut self, gl: &Functions, state: &PipelineState, references: [u8; 2]) {
        let is_on = state.raster.stencil.test != StencilTest::Off;
        self.switch(gl, Switch::Stencil, is_on);
        if !is_on {
            return;
        }
        let stencils = state.stencils();
        self.kept_stencil_bits(gl, stencils.map(|each| each.kept_bits));
        if changes(&mut self.stencil, (stencils, references)) {
            self.save(gl, Part::Stencil);
            for ((face, stencil), reference) in
                [glow::FRONT, glow::BACK].into_iter().zip(stencils).zip(references)
            {
                let [fail, depth_fail, pass] = stencil.actions.map(stencil_action);
                gl.stencil_func_separate(
                    face,
                    stencil_test(stencil.test),
                    reference.into(),
                    (!stencil.ignored_bits).into(),
                );
                gl.stencil_op_separate(face, fail, depth_fail, pass);
            }
        }
    }

    pub unsafe fn depth_bias(&mut self, gl: &Functions, bias: Option<[u32; 2]>) {
        self.switch(gl, Switch::DepthBias, bias.is_some());
        self.switch(gl, Switch::DepthBiasOfLines, bias.is_some() && self.is_wireframe);
        let Some([mut constant, slope]) = bias else { return };
        // ES 2.0 chooses a depth texture's bits itself. With 32, a step is too small for a float.
        if gl.features.tier == BackendKind::Gles2
            && *self.has_fine_depth.get_or_insert_with(|| gl.number(DEPTH_BITS) > 24)
        {
            constant = (f32::from_bits(constant) * 256.0).to_bits();
        }
        if changes(&mut self.depth_bias, [constant, slope]) {
            self.save(gl, Part::DepthBias);
            gl.polygon_offset(f32::from_bits(slope), f32::from_bits(constant));
        }
    }

    pub unsafe fn clear(&mut self, gl: &Functions, Clear { color, depth, stencil }: Clear) {
        let mut mask = 0;
        if let Some([red, green, blue, alpha]) = color {
            self.color_mask(gl, 0);
            self.save(gl, Part::ClearColor);
            gl.clear_color(red, green, blue, alpha);
            mask |= glow::COLOR_BUFFER_BIT;
        }
        if let Some(depth) = depth {
            self.depth_write(gl, DepthWrite::On);
            self.save(gl, Part::ClearDepth);
            gl.clear_depth(depth.into());
            mask |= glow::DEPTH_BUFFER_BIT;
        }
        if stencil {
            self.kept_stencil_bits(gl, [0; 2]);
            self.save(gl, Part::ClearStencil);
            gl.clear_stencil(0);
            mask |= glow::STENCIL_BUFFER_BIT;
        }
        if mask != 0 {
            self.scissor(gl, None);
            gl.clear(mask);
        }
    }

    pub unsafe fn wireframe(&mut self, gl: &Functions, is_on: bool) {
        if std::mem::replace(&mut self.is_wireframe, is_on) != is_on {
            gl.polygon_mode(glow::FRONT_AND_BACK, if is_on { glow::LINE } else { glow::FILL });
        }
    }

    pub unsafe fn raster(&mut self, gl: &Functions, state: &PipelineState, is_bottom_up: bool) {
        let raster = &state.raster;
        // With the top row first, the picture is mirrored in GL's own coordinates.
        let front = if is_bottom_up { glow::CCW } else { glow::CW };
        if changes(&mut self.front_face, front) {
            self.save(gl, Part::FrontFace);
            gl.front_face(front);
        }
        self.blending(gl, state);
        self.switch(gl, Switch::AlphaToCoverage, state.has(abi::RASTER_ALPHA_TO_COVERAGE));
        self.switch(gl, Switch::DepthClamp, state.has(abi::RASTER_DEPTH_CLAMP));
        self.wireframe(gl, state.has(abi::RASTER_WIREFRAME));
        self.switch(gl, Switch::Cull, raster.cull != Cull::Off);
        if raster.cull != Cull::Off && changes(&mut self.cull, raster.cull) {
            self.save(gl, Part::CullFace);
            gl.cull_face(if raster.cull == Cull::Back { glow::BACK } else { glow::FRONT });
        }
        let uses_depth =
            raster.depth_test != DepthTest::Off || raster.depth_write == DepthWrite::On;
        self.switch(gl, Switch::DepthTest, uses_depth);
        self.depth_write(gl, raster.depth_write);
        if changes(&mut self.depth_test, raster.depth_test) {
            self.save(gl, Part::DepthTest);
            gl.depth_func(comparison(raster.depth_test));
        }
    }
}
