//! The host's own GL state. Each part is saved when a turn first comes to change it, and put back at the turn's end.
//!
//! A query stalls a driver that has a thread of its own, so a turn asks only about what it touches.

mod arrays;
mod draw_buffers;
mod drawing;
mod storage;

use std::num::NonZeroU32;

use glow::HasContext;
use smallvec::SmallVec;

use self::{
    arrays::{Arrays, Attribute},
    draw_buffers::Blending,
    drawing::Drawing,
    storage::{Images, StorageBuffers},
};
use super::{
    baseline::Baseline,
    features::{Functions, MAX_ATTRIBUTES, MAX_UNITS},
};

/// What a texture can be bound to, each with the name by which that binding is asked for. The last
/// is used only on unit 0.
const TEXTURE_TARGETS: [(u32, u32); 5] = [
    (glow::TEXTURE_2D, glow::TEXTURE_BINDING_2D),
    (glow::TEXTURE_CUBE_MAP, glow::TEXTURE_BINDING_CUBE_MAP),
    (glow::TEXTURE_2D_ARRAY, glow::TEXTURE_BINDING_2D_ARRAY),
    (glow::TEXTURE_3D, glow::TEXTURE_BINDING_3D),
    (glow::TEXTURE_2D_MULTISAMPLE, glow::TEXTURE_BINDING_2D_MULTISAMPLE),
];

/// For the front and the back.
const STENCIL: [[u32; 6]; 2] = [
    [
        glow::STENCIL_FUNC,
        glow::STENCIL_REF,
        glow::STENCIL_VALUE_MASK,
        glow::STENCIL_FAIL,
        glow::STENCIL_PASS_DEPTH_FAIL,
        glow::STENCIL_PASS_DEPTH_PASS,
    ],
    [
        glow::STENCIL_BACK_FUNC,
        glow::STENCIL_BACK_REF,
        glow::STENCIL_BACK_VALUE_MASK,
        glow::STENCIL_BACK_FAIL,
        glow::STENCIL_BACK_PASS_DEPTH_FAIL,
        glow::STENCIL_BACK_PASS_DEPTH_PASS,
    ],
];

/// A part of GL's state. Saving one of the first four also sets it as kakan assumes.
#[derive(Clone, Copy)]
pub enum Part {
    /// The switches, and all else that any draw, clear or blit depends on.
    Drawing,
    /// The modes and buffers of uploads and reads.
    Pixels,
    /// The vertex array, the buffers that are bound, and which attributes are enabled.
    Arrays,
    /// That of a unit, which must be active.
    Sampler(usize),
    Blending,
    BlendConstant,
    StorageBuffers,
    Images,
    /// One attribute's array. `Arrays` must have been saved.
    Attribute(usize),
    /// A unit, which must be active, and a target.
    Texture(usize, u32),
    ActiveUnit,
    Program,
    Framebuffer,
    Renderbuffer,
    Viewport,
    Scissor,
    FrontFace,
    CullFace,
    DepthTest,
    DepthWrite,
    DepthBias,
    /// GL gives its references only while a stencil buffer is bound.
    Stencil,
    StencilWrite,
    ClearColor,
    ClearDepth,
    ClearStencil,
}

impl Part {
    /// A number below 128 that no other part has.
    #[inline(always)]
    fn index(self) -> usize {
        const SAMPLERS: usize = 23;
        const ATTRIBUTES: usize = SAMPLERS + MAX_UNITS;
        const TEXTURES: usize = ATTRIBUTES + MAX_ATTRIBUTES as usize;
        const _: () = assert!(TEXTURES + MAX_UNITS * (TEXTURE_TARGETS.len() - 1) < 128);
        match self {
            Self::Drawing => 0,
            Self::Pixels => 1,
            Self::Arrays => 2,
            Self::Blending => 3,
            Self::ActiveUnit => 4,
            Self::Program => 5,
            Self::Framebuffer => 6,
            Self::Renderbuffer => 7,
            Self::Viewport => 8,
            Self::Scissor => 9,
            Self::FrontFace => 10,
            Self::CullFace => 11,
            Self::DepthTest => 12,
            Self::DepthWrite => 13,
            Self::DepthBias => 14,
            Self::Stencil => 15,
            Self::StencilWrite => 16,
            Self::ClearColor => 17,
            Self::ClearDepth => 18,
            Self::ClearStencil => 19,
            Self::BlendConstant => 20,
            Self::StorageBuffers => 21,
            Self::Images => 22,
            Self::Sampler(unit) => SAMPLERS + unit,
            Self::Attribute(index) => ATTRIBUTES + index,
            Self::Texture(unit, target) => TEXTURES + target_index(target) * MAX_UNITS + unit,
        }
    }
}

fn target_index(target: u32) -> usize {
    TEXTURE_TARGETS.iter().position(|each| each.0 == target).expect("kakan binds no other")
}

enum Saved {
    Drawing(Drawing),
    /// The values of the baseline's modes, and the buffers to pack into and unpack from.
    Pixels(SmallVec<[u32; 16]>, Option<[u32; 2]>),
    Arrays(Arrays),
    Blending(Blending),
    BlendConstant([f32; 4]),
    StorageBuffers(StorageBuffers),
    Images(Images),
    Sampler {
        unit: u32,
        name: u32,
    },
    Attribute(Attribute),
    Texture {
        unit: u32,
        target: u32,
        name: u32,
    },
    ActiveUnit(u32),
    Program(u32),
    Framebuffer {
        draw: u32,
        read: Option<u32>,
    },
    Renderbuffer(u32),
    Viewport([i32; 4]),
    Scissor([i32; 4]),
    FrontFace(u32),
    CullFace(u32),
    DepthTest(u32),
    DepthWrite(bool),
    DepthBias {
        factor: f32,
        units: f32,
    },
    /// The values of [`STENCIL`].
    Stencil([[u32; 6]; 2]),
    StencilWrite([u32; 2]),
    ClearColor([f32; 4]),
    ClearDepth(f32),
    ClearStencil(u32),
}

pub struct HostState {
    baseline: Baseline,
    /// kakan's own.
    pub vertex_array: Option<glow::VertexArray>,
    /// A bit for each part that this turn has saved, and those parts in that order.
    is_saved: u128,
    saved: Vec<Saved>,
}

fn named<T>(make: fn(NonZeroU32) -> T, name: u32) -> Option<T> {
    NonZeroU32::new(name).map(make)
}

/// Every method needs the host's context to be current.
impl HostState {
    pub fn new(baseline: Baseline, vertex_array: Option<glow::VertexArray>) -> Self {
        Self { baseline, vertex_array, is_saved: 0, saved: Vec::with_capacity(32) }
    }

    /// Call this before each change of the part.
    #[inline(always)]
    pub fn save(&mut self, gl: &Functions, part: Part) {
        if !self.has_saved(part) {
            self.is_saved |= 1 << part.index();
            self.save_anew(gl, part);
        }
    }

    #[inline(always)]
    pub fn has_saved(&self, part: Part) -> bool {
        self.is_saved >> part.index() & 1 != 0
    }

    #[inline(never)]
    fn save_anew(&mut self, gl: &Functions, part: Part) {
        let baseline = &self.baseline;
        let saved = match part {
            Part::Drawing => Saved::Drawing(Drawing::replace(gl, baseline)),
            Part::Pixels => {
                let modes = baseline.storage.iter().map(|each| gl.number(each.0)).collect();
                let names = [glow::PIXEL_PACK_BUFFER_BINDING, glow::PIXEL_UNPACK_BUFFER_BINDING];
                let buffers = baseline.has_pixel_buffers.then(|| names.map(|name| gl.number(name)));
                baseline.apply_to_pixels(gl);
                Saved::Pixels(modes, buffers)
            }
            Part::Arrays => Saved::Arrays(Arrays::replace(gl, baseline, self.vertex_array)),
            Part::Blending => Saved::Blending(Blending::save(gl, baseline)),
            Part::BlendConstant => Saved::BlendConstant(gl.floats(glow::BLEND_COLOR)),
            Part::StorageBuffers => Saved::StorageBuffers(StorageBuffers::save(gl)),
            Part::Images => Saved::Images(Images::save(gl)),
            Part::Sampler(_) if !baseline.has_samplers => return,
            Part::Sampler(unit) => {
                let unit = unit as u32;
                let name = gl.number(glow::SAMPLER_BINDING);
                // SAFETY: the context is current, and has sampler objects.
                unsafe { gl.bind_sampler(unit, None) };
                Saved::Sampler { unit, name }
            }
            Part::Attribute(index) => match Attribute::replace(gl, index as u32) {
                Some(attribute) => Saved::Attribute(attribute),
                None => return,
            },
            Part::Texture(unit, target) => {
                let name = gl.number(TEXTURE_TARGETS[target_index(target)].1);
                Saved::Texture { unit: unit as u32, target, name }
            }
            Part::ActiveUnit => Saved::ActiveUnit(gl.number(glow::ACTIVE_TEXTURE)),
            Part::Program => Saved::Program(gl.number(glow::CURRENT_PROGRAM)),
            Part::Framebuffer => Saved::Framebuffer {
                draw: gl.number(glow::FRAMEBUFFER_BINDING),
                read: baseline
                    .has_read_framebuffer
                    .then(|| gl.number(glow::READ_FRAMEBUFFER_BINDING)),
            },
            Part::Renderbuffer => Saved::Renderbuffer(gl.number(glow::RENDERBUFFER_BINDING)),
            Part::Viewport => Saved::Viewport(gl.numbers(glow::VIEWPORT)),
            Part::Scissor => Saved::Scissor(gl.numbers(glow::SCISSOR_BOX)),
            Part::FrontFace => Saved::FrontFace(gl.number(glow::FRONT_FACE)),
            Part::CullFace => Saved::CullFace(gl.number(glow::CULL_FACE_MODE)),
            Part::DepthTest => Saved::DepthTest(gl.number(glow::DEPTH_FUNC)),
            Part::DepthWrite => Saved::DepthWrite(gl.number(glow::DEPTH_WRITEMASK) != 0),
            Part::DepthBias => Saved::DepthBias {
                factor: gl.floats(glow::POLYGON_OFFSET_FACTOR)[0],
                units: gl.floats(glow::POLYGON_OFFSET_UNITS)[0],
            },
            Part::Stencil => Saved::Stencil(STENCIL.map(|names| names.map(|name| gl.number(name)))),
            Part::StencilWrite => Saved::StencilWrite(
                [glow::STENCIL_WRITEMASK, glow::STENCIL_BACK_WRITEMASK].map(|name| gl.number(name)),
            ),
            Part::ClearColor => Saved::ClearColor(gl.floats(glow::COLOR_CLEAR_VALUE)),
            Part::ClearDepth => Saved::ClearDepth(gl.floats(glow::DEPTH_CLEAR_VALUE)[0]),
            Part::ClearStencil => Saved::ClearStencil(gl.number(glow::STENCIL_CLEAR_VALUE)),
        };
        self.saved.push(saved);
    }

    /// A texture that kakan deleted meanwhile must not be bound again: that would create it anew.
    pub fn forget_texture(&mut self, deleted: u32) {
        for saved in &mut self.saved {
            if let Saved::Texture { name, .. } = saved
                && *name == deleted
            {
                *name = 0;
            }
        }
    }

    /// The parts go back in reverse order, since putting one back may change one that was saved before it.
    pub fn restore(&mut self, gl: &Functions) {
        self.is_saved = 0;
        while let Some(saved) = self.saved.pop() {
            // SAFETY: the context is current, and each value is one that it gave.
            unsafe { saved.restore(gl, &self.baseline) };
        }
    }
}

impl Saved {
    /// # Safety
    /// The context that this came from is current.
    #[allow(unsafe_op_in_unsafe_fn, reason = "it is all GL calls, under the one contract")]
    unsafe fn restore(self, gl: &Functions, baseline: &Baseline) {
        let faces = [glow::FRONT, glow::BACK].into_iter();
        match self {
            Self::Drawing(drawing) => drawing.restore(gl, baseline),
            Self::Pixels(modes, buffers) => {
                for (&(name, _), value) in baseline.storage.iter().zip(modes) {
                    gl.pixel_store_i32(name, value as i32);
                }
                if let Some([pack, unpack]) = buffers {
                    gl.bind_buffer(glow::PIXEL_PACK_BUFFER, named(glow::NativeBuffer, pack));
                    gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, named(glow::NativeBuffer, unpack));
                }
            }
            Self::Arrays(arrays) => arrays.restore(gl, baseline),
            Self::Blending(blending) => blending.restore(gl),
            Self::BlendConstant([red, green, blue, alpha]) => {
                gl.blend_color(red, green, blue, alpha)
            }
            Self::StorageBuffers(buffers) => buffers.restore(gl),
            Self::Images(images) => images.restore(gl),
            Self::Sampler { unit, name } => gl.bind_sampler(unit, named(glow::NativeSampler, name)),
            Self::Attribute(attribute) => attribute.restore(gl),
            Self::Texture { unit, target, name } => {
                gl.active_texture(glow::TEXTURE0 + unit);
                gl.bind_texture(target, named(glow::NativeTexture, name));
            }
            Self::ActiveUnit(unit) => gl.active_texture(unit),
            // A program that the host deleted while it was in use is gone now.
            Self::Program(name) => {
                gl.use_program(named(glow::NativeProgram, name).filter(|&each| gl.is_program(each)))
            }
            Self::Framebuffer { draw, read } => {
                gl.bind_framebuffer(glow::FRAMEBUFFER, named(glow::NativeFramebuffer, draw));
                if let Some(read) = read {
                    gl.bind_framebuffer(
                        glow::READ_FRAMEBUFFER,
                        named(glow::NativeFramebuffer, read),
                    );
                }
            }
            Self::Renderbuffer(name) => {
                gl.bind_renderbuffer(glow::RENDERBUFFER, named(glow::NativeRenderbuffer, name))
            }
            Self::Viewport([x, y, width, height]) => gl.viewport(x, y, width, height),
            Self::Scissor([x, y, width, height]) => gl.scissor(x, y, width, height),
            Self::FrontFace(winding) => gl.front_face(winding),
            Self::CullFace(face) => gl.cull_face(face),
            Self::DepthTest(test) => gl.depth_func(test),
            Self::DepthWrite(is_on) => gl.depth_mask(is_on),
            Self::DepthBias { factor, units } => gl.polygon_offset(factor, units),
            Self::Stencil(sides) => {
                for (face, [test, reference, mask, fail, depth_fail, pass]) in faces.zip(sides) {
                    gl.stencil_func_separate(face, test, reference as i32, mask);
                    gl.stencil_op_separate(face, fail, depth_fail, pass);
                }
            }
            Self::StencilWrite(masks) => {
                faces.zip(masks).for_each(|(face, mask)| gl.stencil_mask_separate(face, mask))
            }
            Self::ClearColor([red, green, blue, alpha]) => gl.clear_color(red, green, blue, alpha),
            Self::ClearDepth(depth) => gl.clear_depth(depth.into()),
            Self::ClearStencil(value) => gl.clear_stencil(value as i32),
        }
    }
}
