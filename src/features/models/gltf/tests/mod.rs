mod broken;
mod public_files;
mod scenes;

use bytemuck::Zeroable;
use serde_json::{Value, json};

use super::{Imported, import};
use crate::{
    error::{Code, Result},
    features::models::animation::{Animation, Pose, Rig, SkinnedVertex},
};

const PNG: &[u8] = b"\x89PNG and so on";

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
                    "attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2, "COLOR_0": 0},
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
        model.view(PNG);
        model.json["accessors"].as_array_mut().unwrap().push(json!({
            "componentType": 5126, "type": "VEC3", "count": 3,
            "sparse": {
                "count": 3,
                "indices": {"bufferView": 6, "componentType": 5121},
                "values": {"bufferView": 0},
            },
        }));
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
        import(&self.glb(), None)
    }
}

/// Three for each triangle, so far into the clip if there is one.
fn corners(rig: &Rig, clip: &str, time: f32) -> Vec<SkinnedVertex> {
    let mut animation = Animation::zeroed();
    let mut pose = Pose::default();
    let mut body = Vec::new();
    if let Some(clip) =
        (0..).zip(&rig.desc().clips).find_map(|(at, each)| (each.name == clip).then_some(at))
    {
        let layer = &mut animation.layers[0];
        layer.clip = clip;
        layer.time = time;
        layer.weight = 1.0;
    }
    rig.pose(&animation, 0.0, &mut pose);
    rig.skin_body(&pose, &mut body);
    rig.body().indices.iter().map(|&at| body[at as usize]).collect()
}
