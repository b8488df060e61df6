//! Animated models. A model is what its figures share; a figure has a pose, and its job places it.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};

use super::MESH_SHADER;
use crate::{
    animation::{self, Animation, Pose, RestVertex, Rig, Scratch, SkinnedVertex},
    bytes::Bytes,
    error::{Result, ensure},
    frame::{Chore, Part, Source, View, Visual},
    handle::Handle,
    os::thread::lock,
    resources::{AttributeFormat, Capabilities, Device, Geometry, MeshData, MeshPart},
};

/// Those of a [`SkinnedVertex`], and then the two more of a [`RestVertex`].
const ATTRIBUTES: [(&str, AttributeFormat); 6] = [
    ("a_position", AttributeFormat::Float3),
    ("a_normal", AttributeFormat::Float3),
    ("a_texcoord", AttributeFormat::Float2),
    ("a_color", AttributeFormat::Unorm8x4),
    ("kakan_a_joints", AttributeFormat::Float4),
    ("kakan_a_weights", AttributeFormat::Float4),
];

#[derive(Serialize, Deserialize)]
pub struct Model {
    pub rig: Rig,
    pub cpu_skinning: bool,
    /// A piece of it, or null.
    pub texture: Handle,
    pub metalness: f32,
    pub roughness: f32,
    /// For ticks.
    #[serde(skip)]
    pub scratch: Mutex<Scratch>,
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

    /// What the GPU skins. It is empty if that is nothing.
    pub fn rest_mesh(&self, device: &Capabilities) -> Result<MeshData> {
        let animation::Part { vertices, indices, .. } = self.rig.body();
        match self.is_skinned_on(device) {
            true => MeshData::of::<RestVertex>(&ATTRIBUTES, vertices, indices),
            false => MeshData::of::<RestVertex>(&ATTRIBUTES, &[], &[]),
        }
    }
}

/// An animation, and how many seconds after its last tick it is seen.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stance {
    animation: Bytes,
    ahead: f32,
}

impl Stance {
    pub fn new(animation: &Animation, ahead: f32) -> Self {
        Self { animation: Bytes::of(&[*animation]), ahead }
    }

    fn read(&self, rig: &Rig) -> Result<Animation> {
        let (size, ahead) = (self.animation.len(), self.ahead);
        ensure!(size == size_of::<Animation>(), InvalidValue, "an animation has {size} bytes");
        ensure!(ahead.is_finite(), InvalidValue, "ahead is {ahead}");
        let animation = bytemuck::pod_read_unaligned(&self.animation);
        rig.check(&animation).map(|()| animation)
    }

    pub fn check(&self, rig: &Rig) -> Result<()> {
        self.read(rig).map(drop)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FigureData {
    pub model: Handle,
    /// `None` is the rest pose.
    pub stance: Option<Stance>,
}

/// What goes to a worker and back.
#[derive(Default)]
struct Posing {
    /// And whether the GPU skins its body.
    model: Option<(Arc<Model>, bool)>,
    stance: Option<Stance>,
    is_current: bool,
    is_uploaded: bool,
    pose: Pose,
    scratch: Scratch,
    /// The body, unless the GPU skins it, and the cloth.
    vertices: [Vec<SkinnedVertex>; 2],
    has_run: bool,
}

impl Chore for Mutex<Posing> {
    fn run(&self) {
        let Posing {
            model: Some((model, is_on_gpu)),
            stance,
            is_current,
            is_uploaded,
            pose,
            scratch,
            vertices: [body, cloth],
            has_run,
        } = &mut *lock(self)
        else {
            return;
        };
        let given =
            stance.as_ref().and_then(|stance| Some((stance.read(&model.rig).ok()?, stance.ahead)));
        let (animation, ahead) = given.unwrap_or_else(bytemuck::Zeroable::zeroed);
        model.rig.pose(&animation, ahead, pose);
        if !*is_on_gpu {
            model.rig.skin_body(pose, body);
        }
        model.rig.drape(pose, scratch, cloth);
        (*is_current, *is_uploaded, *has_run) = (true, false, true);
    }

    fn is_needed(&self) -> bool {
        !lock(self).has_run
    }
}

/// The render thread's side.
pub struct Figure {
    pub model: Handle,
    pub was_offered: Cell<bool>,
    posing: Arc<Mutex<Posing>>,
    /// Empty unless the GPU skins its body.
    joints: Vec<[f32; 4]>,
    geometry: [Option<Geometry>; 2],
}

impl Figure {
    pub fn new(FigureData { model, stance }: &FigureData) -> Self {
        let posing = Arc::new(Mutex::new(Posing {
            stance: stance.clone(),
            is_uploaded: true,
            ..Posing::default()
        }));
        Self {
            model: *model,
            was_offered: false.into(),
            posing,
            joints: Vec::new(),
            geometry: Default::default(),
        }
    }

    pub fn set_stance(&self, stance: &Stance) {
        let mut posing = lock(&self.posing);
        (posing.stance, posing.is_current) = (Some(stance.clone()), false);
    }

    pub fn chore(&self, model: &Arc<Model>, device: &Capabilities) -> Option<Arc<dyn Chore>> {
        let mut posing = lock(&self.posing);
        posing.model.get_or_insert_with(|| (model.clone(), model.is_skinned_on(device)));
        (!posing.is_current).then(|| self.posing.clone() as _)
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.geometry.into_iter().flatten().for_each(|geometry| geometry.destroy(device));
    }
}

impl Visual for Figure {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        view.check_is_whole("a figure")?;
        let Posing {
            model: Some((model, is_on_gpu)),
            is_uploaded: is_uploaded @ false,
            pose,
            vertices,
            ..
        } = &mut *lock(&self.posing)
        else {
            return Ok(false);
        };
        let count = if *is_on_gpu { model.rig.body().joint_count } else { 0 };
        self.joints.clear();
        self.joints.extend(pose.joints()[..count].as_flattened().iter().map(|row| row.to_array()));
        for ((geometry, vertices), part) in
            self.geometry.iter_mut().zip(vertices).zip([model.rig.body(), model.rig.cloth()])
        {
            match geometry {
                _ if vertices.is_empty() => {}
                Some(geometry) => {
                    geometry.write(device, MeshPart::Vertices, 0, bytemuck::cast_slice(vertices))?
                }
                None => {
                    *geometry = Some(Geometry::new(
                        device,
                        &MeshData::of(&ATTRIBUTES[..4], vertices, &part.indices)?,
                    )?)
                }
            }
        }
        *is_uploaded = true;
        Ok(true)
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        let skinned = (!self.joints.is_empty()).then(|| Part {
            joints: &self.joints,
            ..Part::of_job(Source::Mesh(self.model), &MESH_SHADER)
        });
        let others = self
            .geometry
            .iter()
            .flatten()
            .map(|geometry| Part::of_job(Source::Given(geometry), &MESH_SHADER));
        skinned.into_iter().chain(others).nth(index)
    }
}
