//! The JSON of glTF 2.0 and of the extensions that kakan reads. No index in it has been checked.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{broken, unsupported};
use crate::{error::Result, os::heap::Room, text_file};

const KNOWN_EXTENSIONS: [&str; 13] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_lod",
];

/// Declares objects whose keys are in camel case, and may all be left out.
macro_rules! objects {
    ($($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $field:ident: $kind:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$each])* pub $field: $kind,)*
        }
    )*};
}

pub type Attributes = BTreeMap<String, usize>;

objects! {
    Root {
        asset: Option<About>,
        extensions_used: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        cameras: Vec<Camera>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
        extensions: RootExtensions,
        extras: Value,
    }
    About { extras: Value, }
    RootExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        lights: Lights,
    }
    Lights { lights: Vec<Light>, }
    Light {
        name: String,
        extras: Value,
        #[serde(rename = "type")]
        kind: String,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: f32,
        spot: Spot,
    }
    Spot { inner_cone_angle: f32, outer_cone_angle: Option<f32>, }
    Camera { name: String, extras: Value, perspective: Option<Lens>, orthographic: Lens, }
    Lens { yfov: f32, aspect_ratio: f32, xmag: f32, ymag: f32, znear: f32, zfar: f32, }

    Scene { name: String, extras: Value, nodes: Vec<usize>, }
    Node {
        name: String,
        extras: Value,
        children: Vec<usize>,
        matrix: Option<[f32; 16]>,
        translation: [f32; 3],
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        mesh: Option<usize>,
        skin: Option<usize>,
        camera: Option<usize>,
        weights: Vec<f32>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        light: NodeLight,
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Instancing,
        #[serde(rename = "MSFT_lod")]
        lod: Lod,
    }
    Lod { ids: Vec<usize>, }
    NodeLight { light: Option<usize>, }
    Instancing { attributes: Attributes, }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize>, }
    Animation { name: String, extras: Value, channels: Vec<Channel>, samplers: Vec<Keys>, }
    Channel { sampler: usize, target: Target, }
    Target { node: Option<usize>, path: String, }
    Keys { input: usize, output: usize, interpolation: Option<String>, }

    Mesh { name: String, extras: Value, primitives: Vec<Primitive>, weights: Vec<f32>, }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")]
        draco: Option<Draco>,
    }
    Draco { buffer_view: usize, attributes: BTreeMap<String, u32>, }

    Material {
        name: String,
        extras: Value,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureInfo>,
        occlusion_texture: Option<TextureInfo>,
        emissive_texture: Option<TextureInfo>,
        emissive_factor: [f32; 3],
        alpha_mode: Option<String>,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureInfo>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureInfo>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_unlit")]
        unlit: Option<Value>,
        #[serde(rename = "KHR_materials_emissive_strength")]
        emission: Emission,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
        specular_glossiness: Option<SpecularGlossiness>,
    }
    Emission { emissive_strength: Option<f32>, }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        diffuse_texture: Option<TextureInfo>,
        specular_factor: Option<[f32; 3]>,
        glossiness_factor: Option<f32>,
        specular_glossiness_texture: Option<TextureInfo>,
    }
    TextureInfo { index: usize, tex_coord: u32, scale: Option<f32>, strength: Option<f32>, extensions: InfoExtensions, }
    InfoExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<u32>, }
    Texture { source: Option<usize>, sampler: Option<usize>, extensions: TextureExtensions, }
    TextureExtensions {
        #[serde(rename = "KHR_texture_basisu")]
        basis: Source,
        #[serde(rename = "EXT_texture_webp")]
        webp: Source,
    }
    Source { source: Option<usize>, }
    Sampler { mag_filter: u32, min_filter: u32, wrap_s: u32, wrap_t: u32, }
    Image { uri: Option<String>, buffer_view: Option<usize>, }

    Accessor {
        buffer_view: Option<usize>,
        byte_offset: u64,
        component_type: u32,
        normalized: bool,
        count: u64,
        #[serde(rename = "type")]
        kind: String,
        sparse: Option<Sparse>,
    }
    Sparse { count: u64, indices: SparsePart, values: SparsePart, }
    SparsePart { buffer_view: usize, byte_offset: u64, component_type: u32, }
    View { buffer: usize, byte_offset: u64, byte_length: u64, byte_stride: usize, extensions: ViewExtensions, }
    ViewExtensions {
        #[serde(rename = "KHR_meshopt_compression", alias = "EXT_meshopt_compression")]
        meshopt: Option<Meshopt>,
    }
    Meshopt {
        buffer: usize,
        byte_offset: u64,
        byte_length: u64,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: Option<String>,
    }
    Buffer { uri: Option<String>, }
}

impl Root {
    pub fn unknown_extensions(&self) -> impl Iterator<Item = &String> {
        self.extensions_used.iter().filter(|name| !KNOWN_EXTENSIONS.contains(&name.as_str()))
    }
}

/// Some writers give an integer as `4.0` or `4e0`, and a key that they mean to leave out as `null`.
fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields
                .iter_mut()
                .filter(|(key, _)| *key != "extras")
                .for_each(|(_, value)| tidy(value));
        }
        _ => {
            let is_whole = |number: &f64| f64::from(*number as u32).to_bits() == number.to_bits();
            if let Some(whole) = value.as_f64().filter(is_whole) {
                *value = (whole as u32).into();
            }
        }
    }
}

/// Fails unless there is memory for each count of items, at its size in bytes.
fn check_room(needs: &[(usize, usize)]) -> Result<()> {
    let sizes = needs.iter().map(|&(count, size)| count.saturating_mul(size));
    Room::for_bytes(sizes.fold(0, usize::saturating_add)).map(drop)
}

pub fn parse(text: &[u8]) -> Result<Root> {
    // The tree's allocations cannot fail. Each of its values takes up to 160 bytes beside its text, and an object
    // takes room for eleven members at once.
    let values = text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    let objects = text.iter().filter(|&&byte| byte == b'{').count();
    check_room(&[(values, 160), (objects, 640), (text.len(), 2)])?;
    let text = text_file::decode(text);
    // Some writers pad with zeros, where spaces are asked for.
    let mut root: Value = serde_json::from_str(text.trim_end_matches('\0')).map_err(broken)?;
    if let Some(version) =
        root["asset"]["version"].as_str().filter(|each| !each.starts_with("2.") && *each != "2")
    {
        return Err(unsupported(format_args!("version {version:?} of glTF")));
    }
    let required = root["extensionsRequired"].as_array().into_iter().flatten();
    if let Some(name) =
        required.filter_map(Value::as_str).find(|name| !KNOWN_EXTENSIONS.contains(name))
    {
        return Err(unsupported(format_args!("the extension {name}")));
    }
    tidy(&mut root);
    // Nor can those of the lists, which grow by doubling. No item is larger than a node but a material, of which
    // the importer also makes copies.
    let materials = root["materials"].as_array().map_or(0, Vec::len);
    check_room(&[(objects, 2 * size_of::<Node>()), (materials, 4 * size_of::<Material>())])?;
    let root: Root = serde_path_to_error::deserialize(root).map_err(broken)?;
    if root.asset.is_none() { Err(broken("it has no `asset`")) } else { Ok(root) }
}
