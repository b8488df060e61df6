//! Models and their figures on the device, with the prepare work that poses a figure.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};

use super::{
    animation::{self, Pose, RestVertex, Rig, Scratch, SkinnedVertex},
    pose_input::{PoseInput, Spares},
};
use crate::{
    error::{Error, Result},
    fallible::try_to_vec,
    frame::{Material, Part, PrepareWork, Source, View, Visual, Visuals},
    handle::Handle,
    os::{heap, thread::lock},
    resources::{AttributeFormat, Capabilities, Device, Geometry, IndexFormat, MeshData, MeshPart},
    shading::MESH_SHADER,
};

/// The attributes of a [`RestVertex`]. A [`SkinnedVertex`] has the first four.
const ATTRIBUTES: [(&str, AttributeFormat); 6] = [
    ("a_position", AttributeFormat::Float3),
    ("a_normal", AttributeFormat::Float3),
    ("a_texcoord", AttributeFormat::Float2),
    ("a_color", AttributeFormat::Unorm8x4),
    ("kakan_a_joints", AttributeFormat::Float4),
    ("kakan_a_weights", AttributeFormat::Float4),
];

fn index_format(vertex_count: usize) -> IndexFormat {
    if vertex_count <= 1 << 16 { IndexFormat::U16 } else { IndexFormat::U32 }
}

/// Replaces `bytes` with the indices of a part, in the order given.
fn pack_indices(
    part: &animation::Part,
    indices: impl Iterator<Item = u32>,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let format = index_format(part.vertices.len());
    bytes.clear();
    bytes.try_reserve_exact(part.indices.len() * format.bytes() as usize)?;
    match format {
        IndexFormat::U16 => bytes.extend(indices.flat_map(|index| (index as u16).to_ne_bytes())),
        IndexFormat::U32 => bytes.extend(indices.flat_map(u32::to_ne_bytes)),
    }
    Ok(())
}

/// A part's triangles, with these vertices for its own.
fn mesh_of<V: bytemuck::Pod>(
    attributes: &[(&str, AttributeFormat)],
    part: &animation::Part,
    vertices: &[V],
) -> Result<MeshData> {
    let mut indices = Vec::new();
    pack_indices(part, part.indices.iter().copied(), &mut indices)?;
    Ok(MeshData {
        vertices: try_to_vec::<u8>(bytemuck::cast_slice(vertices))?.into(),
        index_format: index_format(vertices.len()),
        indices: indices.into(),
        ..MeshData::of::<V>(attributes, &[], &[])?
    })
}

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub rig: Rig,
    pub cpu_skinning: bool,
    /// A piece that the model owns, or null.
    pub texture: Handle,
    pub metalness: f32,
    pub roughness: f32,
    #[serde(skip)]
    pub spares: Arc<Spares>,
}

impl Model {
    pub fn bytes(&self) -> usize {
        let desc = self.rig.desc();
        let keys = desc
            .clips
            .iter()
            .flat_map(|clip| &clip.channels)
            .map(|each| each.times.len() + each.values.len());
        size_of_val(&desc.vertices[..]) + 4 * (desc.indices.len() + keys.sum::<usize>())
    }

    pub fn is_skinned_on(&self, device: &Capabilities) -> bool {
        !self.cpu_skinning && self.rig.body().joint_count <= device.max_joints
    }

    /// The mesh that the GPU skins. It is empty if the CPU skins the model.
    pub fn rest_mesh(&self, device: &Capabilities) -> Result<MeshData> {
        let body = self.rig.body();
        if self.is_skinned_on(device) {
            mesh_of(&ATTRIBUTES, body, &body.vertices)
        } else {
            MeshData::of::<RestVertex>(&ATTRIBUTES, &[], &[])
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FigureData {
    pub model: Handle,
    /// `None` is the rest pose.
    #[serde(rename = "stance")]
    pub pose_input: Option<PoseInput>,
}

/// A model on the device, where its figures find it. No job draws it. What the GPU skins is a mesh
/// under the same handle.
pub struct SharedModel(pub Arc<Model>);

impl Visual for SharedModel {
    fn prepare(&mut self, _: &mut dyn Device, _: &View) -> Result<bool> {
        Ok(false)
    }

    fn part(&self, _: usize) -> Option<Part<'_>> {
        None
    }

    fn destroy(self: Box<Self>, _: &mut dyn Device) {}
}

/// A part that the CPU has skinned.
#[derive(Default)]
struct SkinnedPart {
    /// Empty while the GPU skins the part.
    vertices: Vec<SkinnedVertex>,
    /// Packed for the device. Empty unless a pose has ever mirrored the part.
    indices: Vec<u8>,
}

impl SkinnedPart {
    /// Updates the indices, so that the triangles that the pose mirrors face the right way.
    fn fix_winding(
        &mut self,
        part: &animation::Part,
        pose: &Pose,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if !self.vertices.is_empty() && (!self.indices.is_empty() || part.is_mirrored(pose)) {
            pack_indices(part, part.indices_in(pose, scratch)?, &mut self.indices)?;
        }
        Ok(())
    }

    fn upload(
        &self,
        part: &animation::Part,
        geometry: &mut Option<Geometry>,
        device: &mut dyn Device,
    ) -> Result<()> {
        let geometry = match geometry {
            Some(geometry) => {
                let vertices = bytemuck::cast_slice(&self.vertices);
                geometry.write(device, MeshPart::Vertices, 0, vertices)?;
                geometry
            }
            None => {
                let mesh = mesh_of(&ATTRIBUTES[..4], part, &self.vertices)?;
                geometry.insert(Geometry::new(device, &mesh)?)
            }
        };
        if !self.indices.is_empty() {
            geometry.write(device, MeshPart::Indices, 0, &self.indices)?;
        }
        Ok(())
    }
}

/// A figure's prepare work, which a worker thread runs: its input, and the results to upload.
#[derive(Default)]
struct PoseWork {
    /// The model, and whether the GPU can skin its body.
    model: Option<(Arc<Model>, bool)>,
    pose_input: Option<PoseInput>,
    is_current: bool,
    is_uploaded: bool,
    pose: Pose,
    scratch: Scratch,
    /// The body and the cloth.
    parts: [SkinnedPart; 2],
    has_run: bool,
    /// Why the last run failed. The next job tries again.
    failure: Option<Error>,
}

impl PoseWork {
    fn run(&mut self) -> Result<()> {
        let Self { model, pose_input, pose, scratch, parts: [body, cloth], .. } = self;
        let Some((model, fits_gpu)) = model else { return Ok(()) };
        let rig = &model.rig;
        if !self.has_run {
            heap::check_room()?;
        }
        let given = pose_input.as_ref().and_then(|pose_input| pose_input.read(rig).ok());
        let (animation, ahead) = given.unwrap_or_else(bytemuck::Zeroable::zeroed);
        rig.pose(&animation, ahead, pose);

        body.vertices.clear();
        // Only the CPU can turn the triangles of a mirrored bone the right way out.
        if !*fits_gpu || rig.body().is_mirrored(pose) {
            body.vertices.try_reserve_exact(rig.body().vertices.len())?;
            rig.skin_body(pose, &mut body.vertices);
        }
        body.fix_winding(rig.body(), pose, scratch)?;
        rig.reserve_drape(scratch, &mut cloth.vertices)?;
        rig.drape(pose, scratch, &mut cloth.vertices);
        cloth.fix_winding(rig.cloth(), pose, scratch)?;

        self.is_current = true;
        self.is_uploaded = false;
        self.has_run = true;
        Ok(())
    }
}

impl PrepareWork for Mutex<PoseWork> {
    fn run(&self) {
        let mut work = lock(self);
        work.failure = work.run().err();
    }

    fn is_needed(&self) -> bool {
        !lock(self).has_run
    }
}

/// A figure on the render thread.
pub struct Figure {
    model: Handle,
    /// The model's texture. Null until the figure has been asked for prepare work.
    texture: Cell<Handle>,
    was_asked_for_work: Cell<bool>,
    work: Arc<Mutex<PoseWork>>,
    /// The rows of the skinning matrices. Empty unless the GPU skins the body.
    joints: Vec<[f32; 4]>,
    /// The body and the cloth as the CPU has skinned them. The first is not drawn while the GPU skins the
    /// body.
    geometry: [Option<Geometry>; 2],
}

impl Figure {
    pub fn new(FigureData { model, pose_input }: &FigureData) -> Self {
        let work = Arc::new(Mutex::new(PoseWork {
            pose_input: pose_input.clone(),
            is_uploaded: true,
            ..PoseWork::default()
        }));
        Self {
            model: *model,
            texture: Handle::NULL.into(),
            was_asked_for_work: false.into(),
            work,
            joints: Vec::new(),
            geometry: Default::default(),
        }
    }

    pub fn set_pose_input(&self, pose_input: &PoseInput) {
        let mut work = lock(&self.work);
        work.pose_input = Some(pose_input.clone());
        work.is_current = false;
    }
}

impl Visual for Figure {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a figure")?;
        let PoseWork { model, is_uploaded, pose, parts, failure, .. } = &mut *lock(&self.work);
        if let Some(failure) = failure {
            return Err(failure.clone());
        }
        let Some((model, _)) = model.as_ref().filter(|_| !*is_uploaded) else { return Ok(false) };
        let rig = &model.rig;
        let count = if parts[0].vertices.is_empty() { rig.body().joint_count } else { 0 };
        self.joints.clear();
        self.joints.try_reserve_exact(3 * count)?;
        self.joints.extend(pose.joints()[..count].as_flattened().iter().map(|row| row.to_array()));
        for (index, part) in [rig.body(), rig.cloth()].into_iter().enumerate() {
            if !parts[index].vertices.is_empty() {
                parts[index].upload(part, &mut self.geometry[index], device)?;
            }
        }
        *is_uploaded = true;
        Ok(true)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let material = Material { texture: self.texture.get(), ..Material::of(&MESH_SHADER) };
        let skinned = (!self.joints.is_empty()).then(|| Part {
            joints: &self.joints,
            ..Part::new(Source::Mesh(self.model), material)
        });
        let others = self.geometry[usize::from(skinned.is_some())..]
            .iter()
            .flatten()
            .map(|geometry| Part::new(Source::Given(geometry), material));
        skinned.into_iter().chain(others).nth(index)
    }

    fn prepare_work(
        &self,
        others: &Visuals,
        device: &Capabilities,
    ) -> Option<Arc<dyn PrepareWork>> {
        self.was_asked_for_work.set(true);
        let mut work = lock(&self.work);
        let found = others.get(self.model).inspect_err(|error| work.failure = Some(error.clone()));
        let SharedModel(model) = found.ok()?.downcast()?;
        self.texture.set(model.texture);
        work.model.get_or_insert_with(|| (model.clone(), model.is_skinned_on(device)));
        (!work.is_current).then(|| self.work.clone() as _)
    }

    fn is_unprepared(&self) -> bool {
        !self.was_asked_for_work.get()
    }

    fn destroy(self: Box<Self>, device: &mut dyn Device) {
        self.geometry.into_iter().flatten().for_each(|geometry| geometry.destroy(device));
    }
}
