//! What a group uses to replace its job with jobs of its pieces.

use glam::{Affine3A, DMat4, DVec3, Mat4, Vec3};
use smallvec::SmallVec;

use super::{
    Attached, Frustum, Job, Order, Recorder, StateMatrix, TexturedJob, TexturedShaders, Value,
    Vec4Bits, WHITE,
};
use crate::{
    error::Result,
    handle::Handle,
    resources::{Blend, CenteredBox, DrawRange},
};

/// How some pieces of a group look.
#[derive(Default)]
pub struct GroupMaterial<'a> {
    /// Used unless the job's state has a shader. If it is null, each piece uses its own shader.
    pub shader: Handle,
    /// Uniforms and textures by their ids, used unless the job's state sets them.
    pub defaults: &'a [(Handle, Value<&'a [u8]>)],
    /// A binding that overrides the job's state.
    pub fixed: Option<(Handle, Value<&'a [u8]>)>,
}

/// The most views that a shadow map has: the cascades and the lamps.
pub(super) const SHADOW_VIEWS: usize = 12;

/// Where a piece counts: in the camera's view, or where it may cast a shadow into that.
pub struct Sight {
    frustums: SmallVec<[Frustum; 1 + SHADOW_VIEWS]>,
    to_world: Affine3A,
}

impl Sight {
    /// Whether any of the box between these corners may count.
    pub fn touches(&self, corners: [Vec3; 2]) -> bool {
        let bounds = CenteredBox::around(corners);
        self.frustums.iter().any(|frustum| !frustum.excludes(bounds))
    }
}

/// One job of a group. Its pieces get its state, its values and its place in the order.
pub struct Expansion<'a> {
    recorder: &'a mut Recorder,
    job: Job<'a>,
    extra_of_pieces: u32,
    /// From the world to the clip space of each view of the shadow map that the job casts into.
    shadow_views: &'a [Mat4],
}

impl Expansion<'_> {
    /// A job for which `expand` adds no piece stays, so that its target is still cleared.
    pub(super) fn run(
        recorder: &mut Recorder,
        job: Job<'_>,
        shadow_views: &[Mat4],
        expand: impl FnOnce(&mut Expansion<'_>) -> Result<()>,
    ) -> Result<()> {
        let used = recorder.instances_used();
        let extra_of_pieces = recorder.extra_of_pieces(&job)?;
        expand(&mut Expansion { recorder, job, extra_of_pieces, shadow_views })?;
        if recorder.instances_used() == used { recorder.add_job(job) } else { Ok(()) }
    }

    pub fn group(&self) -> Handle {
        self.job.visual
    }

    pub fn transform(&self) -> Mat4 {
        self.job.transform
    }

    pub fn excerpt(&self) -> DrawRange {
        self.recorder.extra_of(&self.job).excerpt
    }

    pub fn value(&self, index: usize) -> Vec4Bits {
        match index.checked_sub(1) {
            None => self.job.value.map_or(WHITE, bytemuck::cast),
            Some(more) => self.job.more_values.get(more).copied().unwrap_or_default(),
        }
    }

    /// The bytes that the job was recorded with.
    pub fn attached(&self) -> Option<&[u8]> {
        self.recorder.attached(self.excerpt())
    }

    pub fn clip_from_job(&self) -> DMat4 {
        self.recorder.clip_matrix(self.job.transform)
    }

    /// The viewport's size in pixels. `size_of` gives that of a surface or a texture, or for null that of the
    /// first surface.
    pub fn viewport_size(
        &self,
        size_of: impl FnOnce(Handle) -> Option<(u32, u32)>,
    ) -> Option<(u32, u32)> {
        let viewport = self.recorder.options().ok()?.viewport;
        if viewport != Default::default() {
            return Some((viewport.width, viewport.height));
        }
        let Attached { texture, level } = self.recorder.picture().unwrap_or_default();
        let (width, height) = size_of(texture)?;
        Some((width.checked_shr(level.mip)?.max(1), height.checked_shr(level.mip)?.max(1)))
    }

    /// For pieces that are painted over one another, with straight alpha. Those that `add` adds keep their order,
    /// and share `transform` as with [`Expansion::share_transform`]. `blend` replaces the state's.
    pub fn painted(
        &mut self,
        transform: Mat4,
        blend: Option<Blend>,
        add: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.recorder.push()?;
        self.recorder.change(|options| {
            if options.order != Order::ByKey {
                options.order = Order::Recorded;
            }
            options.raster.blend = blend.unwrap_or(match options.raster.blend {
                Blend::Off | Blend::Premultiplied => Blend::Alpha,
                other => other,
            });
        })?;
        self.share_transform(transform)?;
        add(self)?;
        self.recorder.pop()
    }

    /// The piece gets the sort key of the group's job.
    #[inline(always)]
    pub fn add_textured(&mut self, shaders: &TexturedShaders, piece: TexturedJob) -> Result<()> {
        self.recorder.add_textured(
            shaders,
            TexturedJob { key: self.job.key, ..piece },
            self.extra_of_pieces,
        )
    }

    pub fn has_hosts_shader(&mut self) -> Result<bool> {
        let shader = self.recorder.options()?.shader;
        Ok(!shader.is_null() && !shader.is_built_in())
    }

    /// In the space of a piece with this transform. `None` if the camera shows nothing.
    pub fn sight(&self, transform: Mat4) -> Option<Sight> {
        let mut frustums = SmallVec::new();
        frustums.push(self.recorder.frustum(transform)?);
        let placing = self.recorder.combined_matrix(transform);
        frustums.extend(
            self.shadow_views.iter().rev().filter_map(|view| Frustum::new(&(*view * placing))),
        );
        Some(Sight { frustums, to_world: Affine3A::from_mat4(placing) })
    }

    /// Says where the job's origin is, in coordinates along its axes that never shift.
    pub fn set_origin(&mut self, origin: DVec3) -> Result<()> {
        if self.shadow_views.is_empty() {
            return Ok(());
        }
        let placing = self.recorder.combined_matrix(self.job.transform).as_dmat4();
        self.recorder.add_origin(placing.transform_vector3(origin))
    }

    /// Takes the lit material's shader out of the state until the group's material ends, for pieces whose own
    /// shader reads its uniforms. Says whether the state had it.
    pub fn set_aside_lit_material(&mut self) -> Result<bool> {
        let is_lit = self.recorder.options()?.shader.is_built_in();
        if is_lit {
            self.recorder.change(|options| options.shader = Handle::NULL)?;
        }
        Ok(is_lit)
    }

    pub fn add(&mut self, visual: Handle, transform: Mat4) -> Result<()> {
        self.recorder.add_job(Job { visual, transform, extra: self.extra_of_pieces, ..self.job })
    }

    /// Adds a piece that lies between these corners, which are in the space of `sight`.
    pub fn add_within(
        &mut self,
        visual: Handle,
        transform: Mat4,
        sight: &Sight,
        corners: [Vec3; 2],
    ) -> Result<()> {
        self.add(visual, transform)?;
        if self.shadow_views.is_empty() {
            return Ok(());
        }
        self.recorder
            .set_piece_bounds(CenteredBox::around(corners).transformed(&sight.to_world).grown(0.0))
    }

    /// Adds a piece that is a group itself, whose own pieces `expand` adds.
    pub fn add_group(
        &mut self,
        visual: Handle,
        transform: Mat4,
        expand: impl FnOnce(&mut Expansion<'_>) -> Result<()>,
    ) -> Result<()> {
        let job = Job { visual, transform, extra: self.extra_of_pieces, ..self.job };
        Expansion::run(self.recorder, job, self.shadow_views, expand)
    }

    /// The pieces that `add` adds have this material.
    pub fn with_material(
        &mut self,
        material: &GroupMaterial<'_>,
        add: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.recorder.push()?;
        if !material.shader.is_null() && self.recorder.options()?.shader.is_null() {
            self.recorder.change(|options| options.shader = material.shader)?;
        }
        for &(name, value) in material.defaults {
            if !self.recorder.is_bound(name) {
                self.recorder.bind(name, Some(value))?;
            }
        }
        if let Some((name, value)) = material.fixed {
            self.recorder.bind(name, Some(value))?;
        }
        add(self)?;
        self.recorder.pop()
    }

    /// Until the material ends, `transform` goes into the state's matrix, and stays apart from the
    /// pieces' own. So pieces that meet have exactly the same vertices there.
    pub fn share_transform(&mut self, transform: Mat4) -> Result<()> {
        self.recorder.change(|options| options.keeps_matrix = true)?;
        let matrix = self.recorder.combined_matrix(transform);
        self.recorder.set_matrix(StateMatrix::Matrix, &bytemuck::cast(matrix))
    }
}
