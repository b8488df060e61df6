mod broken;
mod materials;
mod public_files;
mod scenes;

use bytemuck::Zeroable;
use glam::{Affine3A, Vec3A};
use serde_json::{Value, json};

use super::import;
use crate::{
    error::{Code, Result},
    features::models::{
        self,
        animation::{Animation, Pose, Rig},
        loading::Imported,
    },
};

/// One red pixel.
fn png() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[255, 0, 0]).unwrap();
    file
}

/// A file that a test can change.
#[derive(Clone)]
struct Model {
    json: Value,
    binary: Vec<u8>,
}

impl Model {
    /// The triangle X, Y, Z twice: skinned to a joint that a clip slides, and carried by that joint.
    /// The joint has a second skin, whose node is in no scene.
    fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0, 3]}],
            "nodes": [
                {"matrix": [2,0,0,0, 0,2,0,0, 0,0,2,0, 0,0,10,1], "children": [1]},
                {"name": "joint", "children": [2], "mesh": 1},
                {"name": "socket"},
                {"mesh": 0, "skin": 0, "translation": [99, 99, 99]},
                {"mesh": 0, "skin": 1},
            ],
            "skins": [{"joints": [2, 1], "inverseBindMatrices": 3}, {"joints": [0, 1]}],
            "meshes": [
                {"primitives": [{
                    "attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2, "COLOR_0": 0, "TEXCOORD_0": 8},
                    "material": 0,
                }]},
                {"primitives": [{"attributes": {"POSITION": 7}, "indices": 6}]},
            ],
            "materials": [{"pbrMetallicRoughness": {
                "baseColorFactor": [1, 0.2, 1, 0.4],
                "baseColorTexture": {"index": 0},
                "roughnessFactor": 0.25,
            }}],
            "textures": [{"source": 0}],
            "images": [{"bufferView": 7}],
            "animations": [{
                "name": "slide",
                "channels": [{"sampler": 0, "target": {"node": 1, "path": "translation"}}],
                "samplers": [{"input": 4, "output": 5}],
            }],
            "accessors": [],
            "bufferViews": [],
        });
        let mut model = Self { json, binary: Vec::new() };
        let lowered = glam::Mat4::from_translation(-glam::Vec3::Y);
        model.accessor(&glam::Vec3::AXES, 5126, "VEC3");
        model.accessor(&[[1_u8, 200, 0, 0]; 3], 5121, "VEC4");
        model.accessor(&[[u16::MAX, 0, 0, 0]; 3], 5123, "VEC4");
        model.json["accessors"][2]["normalized"] = json!(true);
        model.accessor(&[glam::Mat4::IDENTITY, lowered], 5126, "MAT4");
        model.accessor(&[0.0_f32, 2.0], 5126, "SCALAR");
        model.accessor(&[[0.0_f32; 3], [6.0, 0.0, 0.0]], 5126, "VEC3");
        model.accessor(&[0_u8, 1, 2], 5121, "SCALAR");
        model.view(&png());
        model.json["accessors"].as_array_mut().unwrap().push(json!({
            "componentType": 5126, "type": "VEC3", "count": 3,
            "sparse": {
                "count": 3,
                "indices": {"bufferView": 6, "componentType": 5121},
                "values": {"bufferView": 0},
            },
        }));
        model.accessor(&[[0.0_f32, 0.0], [1.0, 0.0], [0.0, 1.0]], 5126, "VEC2");
        model
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let views = self.json["bufferViews"].as_array_mut().unwrap();
        views
            .push(json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()}));
        let index = views.len() - 1;
        self.binary.extend(bytes);
        self.json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        index
    }

    fn accessor<T: bytemuck::Pod>(&mut self, items: &[T], component: u32, kind: &str) -> usize {
        let view = self.view(bytemuck::cast_slice(items));
        let count = items.len();
        let all = self.json["accessors"].as_array_mut().unwrap();
        all.push(
            json!({"bufferView": view, "componentType": component, "type": kind, "count": count}),
        );
        all.len() - 1
    }

    /// The last part of the JSON pointer may be new.
    fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = self.json.pointer_mut(parent).unwrap();
        match key.parse::<usize>() {
            Ok(at) => parent[at] = value,
            Err(_) => parent[key] = value,
        }
        self
    }

    fn glb(&self) -> Vec<u8> {
        let json = self.json.to_string().into_bytes();
        let binary = &self.binary;
        let [total, first, second] = [28 + json.len() + binary.len(), json.len(), binary.len()]
            .map(|length| (length as u32).to_le_bytes());
        [&b"glTF\x02\0\0\0"[..], &total, &first, b"JSON", &json, &second, b"BIN\0", binary].concat()
    }

    fn import(&self) -> Result<Imported> {
        import(&self.glb(), None, None, Default::default())
    }
}

/// Three for each triangle, so far into the clip if there is one.
fn corners(imported: Imported, clip: &str, time: f32) -> Vec<[f32; 3]> {
    let model = models::Model::new(Rig::new(imported.rig).unwrap(), imported.asset, true);
    let mut animation = Animation::zeroed();
    if let Some(clip) = model.rig.desc().clips.iter().position(|each| each.name == clip) {
        let layer = &mut animation.layers[0];
        layer.clip = clip as u32;
        layer.time = time;
        layer.weight = 1.0;
    }
    let mut pose = Pose::default();
    model.rig.pose(&animation, 0.0, &mut pose);
    let mut joints = Vec::new();
    model.arrangement().pose_joints(&pose, &mut joints).unwrap();
    let mut placements = model.arrangement().placements.clone();
    placements.sort_by_key(|placement| placement.node);
    let mut all = Vec::new();
    let mut words = Vec::new();
    for placement in &placements {
        let primitive = &model.asset.primitives[placement.primitive as usize];
        primitive
            .deform(model.morphs_of(placement, &pose), placement.joints_in(&joints), &mut words)
            .unwrap();
        let is_skinned = placement.joint_count > 0;
        let matrix =
            if is_skinned { Affine3A::IDENTITY } else { pose.bones()[placement.node as usize] };
        let mesh = &primitive.mesh;
        let unindexed = 0..if mesh.indices.is_empty() { mesh.vertex_count() } else { 0 };
        for corner in mesh.index_format.read(&mesh.indices).chain(unindexed) {
            let position = Vec3A::from_slice(&words[corner as usize * primitive.stride()..]);
            all.push(matrix.transform_point3a(position).into());
        }
    }
    all
}

fn positions(model: &Model) -> Vec<[f32; 3]> {
    corners(model.import().unwrap(), "slide", 1.0)
}

/// The floats of an attribute, for each vertex of a primitive.
fn attribute<const N: usize>(imported: &Imported, primitive: usize, name: &str) -> Vec<[f32; N]> {
    let mesh = &imported.asset.primitives[primitive].mesh;
    let offset = mesh.layout.find(name).unwrap().offset as usize;
    let vertices = mesh.vertices.chunks(mesh.layout.stride as usize);
    vertices
        .map(|vertex| {
            std::array::from_fn(|at| bytemuck::pod_read_unaligned(&vertex[offset + 4 * at..][..4]))
        })
        .collect()
}
