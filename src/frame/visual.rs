//! What the planner asks of a visual that is more than a mesh.

use std::{any::Any, ops::Range, sync::Arc};

use glam::{Affine3A, Mat4, Vec3};

use super::{Clusters, Source, Sphere, TextureUse};
use crate::{
    error::{Result, ensure},
    handle::Handle,
    resources::{
        BufferId, BuiltInShader, Capabilities, CenteredBox, Device, DrawRange, Entries, Geometry,
    },
};

/// [`Visual::free_unused`] is called once in so many frames, and frees what none of them has used.
pub const IDLE_FRAMES: u64 = 120;

/// How one job sees its visual.
pub struct View {
    /// The frame's number. What was prepared for a frame must stay as it is until the next.
    pub frame: u64,
    pub clip_from_local: Mat4,
    /// The job's first value.
    pub value: [f32; 4],
    pub excerpt: DrawRange,
}

impl View {
    pub fn check_is_whole(&self, visual: &str) -> Result<()> {
        ensure!(
            self.excerpt == DrawRange::default(),
            InvalidValue,
            "first, count and base_vertex are not for {visual}"
        );
        Ok(())
    }
}

/// Instances that a visual keeps on the GPU.
pub struct InstanceBuffer<'a> {
    pub buffer: BufferId,
    /// Not empty.
    pub instances: Range<u32>,
    /// How many values each instance has.
    pub value_count: u32,
    /// A copy of all the buffer's instances. With that, those out of view are left out.
    pub clusters: Option<&'a Clusters>,
}

/// How a part looks. Each of these is used only if the job's state sets none of its own.
#[derive(Clone, Copy)]
pub struct Material<'a> {
    pub shader: &'static BuiltInShader,
    /// As in `Variant`, for that shader.
    pub options: u8,
    /// The options for drawing into a shadow map.
    pub casting_options: u8,
    /// If this is set, the lit material does not replace the shader, which gets these options and reads
    /// `u_material`. The geometry of such a part means nothing to another shader.
    pub lit_options: Option<u8>,
    /// vec4 uniforms, by name.
    pub uniforms: &'a [(&'static str, [f32; 4])],
    /// By the names of their samplers.
    pub textures: &'a [(&'static str, TextureUse)],
    /// A texture that stands for the visual's own: a state that gives it as `u_texture` changes nothing.
    pub stand_in: Handle,
    /// These two count only with the material's own shader.
    pub is_one_sided: bool,
    pub is_blended: bool,
}

impl Material<'_> {
    #[inline(always)]
    pub fn of(shader: &'static BuiltInShader) -> Self {
        Self {
            shader,
            options: 0,
            casting_options: 0,
            lit_options: None,
            uniforms: &[],
            textures: &[],
            stand_in: Handle::NULL,
            is_one_sided: false,
            is_blended: false,
        }
    }

    /// The shader that draws it in a state that has this one, or null for its own, and the options for that.
    #[inline(always)]
    pub fn under(&self, state_shader: Handle, is_casting: bool) -> (Handle, u8) {
        match self.lit_options {
            _ if state_shader.is_null() => {
                (state_shader, if is_casting { self.casting_options } else { self.options })
            }
            Some(options) if state_shader.is_built_in() => (Handle::NULL, options),
            _ => (state_shader, 0),
        }
    }
}

/// One draw.
pub struct Part<'a> {
    pub geometry: Source<'a>,
    pub material: Material<'a>,
    /// With `None`, the job itself is the instance.
    pub instances: Option<InstanceBuffer<'a>>,
    /// The least and the greatest corner of what its own shader draws, in the job's space. The part is also
    /// culled by its geometry's bounds, if the shader's reach is known.
    pub bounds: Option<[Vec3; 2]>,
}

impl<'a> Part<'a> {
    pub fn new(geometry: Source<'a>, material: Material<'a>) -> Self {
        Self { geometry, material, instances: None, bounds: None }
    }
}

/// A part of an [`Assembly`].
pub struct PlacedPart<'a> {
    pub geometry: &'a Geometry,
    pub material: Material<'a>,
    /// The parts of a family that have one number are drawn one after another.
    pub number: u32,
    /// Whether its geometry and its material are those of every other shared part with that number.
    pub is_shared: bool,
    /// From the geometry's space to the job's.
    pub matrix: Affine3A,
    /// Unless this is empty, the part is drawn once for each of these, which go between `matrix` and the geometry.
    pub repeats: &'a [Affine3A],
    /// Three rows for each skinning matrix, if the geometry is to be skinned.
    pub joints: &'a [[f32; 4]],
    /// Whether skinning turns the triangles inside out.
    pub is_skin_mirrored: bool,
}

/// A visual whose parts each have a place of their own. The assemblies of one *family* have geometry and
/// materials in common, so neighbouring jobs of them share draws.
pub trait Assembly {
    /// The part with this index, counted from 0. `None` past the last part.
    fn placed_part(&self, index: u32) -> Option<PlacedPart<'_>>;

    /// A box around all of its parts, if that is at hand.
    fn bounds(&self) -> Option<CenteredBox>;

    /// The sizes on screen at which the whole assembly is drawn. `None` if it is drawn the same at any size.
    fn detail(&self) -> Option<AssemblyDetail>;

    /// The sizes on screen at which one part is drawn, if other parts stand in for it at other sizes.
    fn detail_of_part(&self, index: u32) -> Option<AssemblyDetail>;
}

/// When an assembly or a part of one is drawn.
#[derive(Clone, Copy)]
pub struct AssemblyDetail {
    /// In the job's space.
    pub sphere: Sphere,
    /// It is drawn while the sphere's size on screen is at least the first of these, and less than the second.
    pub shown: [f32; 2],
}

/// A visual's prepare work, which needs no device and runs on any thread. The visual finds the
/// result when it is next drawn.
pub trait PrepareWork: Send + Sync {
    fn run(&self);

    /// Whether it may not be skipped this time.
    fn is_needed(&self) -> bool {
        false
    }
}

/// The visuals of one device, by their handles.
pub type Visuals = Entries<Box<dyn Visual>>;

pub trait Visual: Any + Send {
    /// Gets ready to draw for this view, and says whether that took any work.
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool>;

    /// The draws for the view last prepared, counted from 0.
    fn part(&self, _index: usize) -> Option<Part<'_>> {
        None
    }

    /// The handle that names its family, if it draws assemblies in place of parts.
    fn family(&self) -> Option<Handle> {
        None
    }

    /// Valid after [`Visual::prepare`].
    fn as_assembly(&self) -> Option<&dyn Assembly> {
        None
    }

    /// The instances for the view last prepared, if it draws one of its family's assembly at each.
    fn copies(&self) -> Option<(&Clusters, Range<u32>)> {
        None
    }

    /// Its mesh and its instances, if it always draws just those, with the mesh shader's plain material. A few
    /// such instances are culled and drawn much as jobs of the mesh are, with no call of [`Visual::prepare`].
    fn as_instances(&self) -> Option<(Handle, &Clusters)> {
        None
    }

    /// The visual's outstanding prepare work, if any. Making it may need the other visuals.
    fn prepare_work(
        &self,
        _others: &Visuals,
        _device: &Capabilities,
    ) -> Option<Arc<dyn PrepareWork>> {
        None
    }

    /// Whether the visual has prepare work that it was never asked for, as on a new device.
    fn is_unprepared(&self) -> bool {
        false
    }

    /// Frees what it keeps for views that no frame has used for a while.
    fn free_unused(&mut self, _device: &mut dyn Device, _frame: u64) {}

    fn destroy(self: Box<Self>, device: &mut dyn Device);
}

impl dyn Visual {
    pub fn downcast<V: Visual>(&self) -> Option<&V> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<V: Visual>(&mut self) -> Option<&mut V> {
        (self as &mut dyn Any).downcast_mut()
    }
}
