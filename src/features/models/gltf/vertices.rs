//! Packs a primitive's attributes into the vertices that shaders read.

use std::{rc::Rc, sync::Arc};

use glam::{Vec3, Vec4};

use super::{
    accessors::Array,
    broken,
    materials::Mapping,
    primitives::{Attributes, Setting, Vertices},
};
use crate::{
    bytes::Bytes,
    error::Result,
    fallible::{try_collect, try_with_capacity},
    features::models::{animation::MAX_NODES, asset::INFLUENCES},
    resources::{
        Attribute, AttributeFormat, IndexFormat, MeshData, Topology, VertexLayout, buffer_bytes,
    },
    shading::pbr::{LINEAR_COLOR, MORE_TEXCOORDS, TANGENT},
};

/// A vertex keeps so many of its heaviest joints.
const MAX_INFLUENCES: usize = 8;

/// Exporters leave a NaN where they had nothing to work from.
pub fn finite<const N: usize>(numbers: [f32; N]) -> [f32; N] {
    numbers.map(|number| if number.is_finite() { number } else { 0.0 })
}

pub fn tangent([x, y, z, sign]: [f32; 4]) -> [f32; 4] {
    Vec3::new(x, y, z).normalize_or(Vec3::X).extend(if sign < 0.0 { -1.0 } else { 1.0 }).into()
}

pub fn texcoord(array: Option<&Array>, mapping: &Mapping, source: u32) -> [f32; 2] {
    let given = array.map_or([0.0; 2], |array| finite(array.get(source)));
    mapping.transform.transform_point2(given.into()).into()
}

/// The file's own attributes.
pub struct Given {
    positions: Rc<Array>,
    /// For each of the material's mappings.
    texcoords: Vec<Option<Rc<Array>>>,
    colors: Option<Rc<Array>>,
    /// Each set of joints, with its weights.
    influences: Vec<[Rc<Array>; 2]>,
}

impl Given {
    pub fn read(
        attributes: &mut Attributes<'_, '_>,
        positions: Rc<Array>,
        texcoords: Vec<Option<Rc<Array>>>,
        is_skinned: bool,
    ) -> Result<Self> {
        let mut influences = Vec::new();
        while is_skinned
            && let set = influences.len()
            && let Some(joints) = attributes.get(&format!("JOINTS_{set}"), &[4])?
        {
            let weights = attributes.get(&format!("WEIGHTS_{set}"), &[4])?;
            influences.push([
                joints,
                weights.ok_or_else(|| broken(format_args!("JOINTS_{set} has no WEIGHTS_{set}")))?,
            ]);
        }
        Ok(Self { positions, texcoords, colors: attributes.get("COLOR_0", &[3, 4])?, influences })
    }

    /// A vertex's heaviest joints, with weights that sum to 1, and how many joints it has in all.
    fn influences_on(&self, source: u32) -> Result<([(f32, f32); MAX_INFLUENCES], usize)> {
        let mut kept = [(0.0, 0.0); MAX_INFLUENCES];
        let mut count = 0;
        for [joints, weights] in &self.influences {
            for (joint, weight) in
                joints.get::<4>(source).into_iter().zip(finite(weights.get::<4>(source)))
            {
                if weight <= 0.0 {
                    continue;
                }
                if !(0.0..MAX_NODES as f32).contains(&joint) {
                    return Err(broken(format_args!("vertex {source} follows joint {joint}")));
                }
                let lightest = || {
                    (1..MAX_INFLUENCES).fold(0, |a, b| if kept[b].1 < kept[a].1 { b } else { a })
                };
                let place = if count < MAX_INFLUENCES { count } else { lightest() };
                if weight > kept[place].1 {
                    kept[place] = (joint.floor(), weight);
                }
                count += 1;
            }
        }
        let total: f32 = kept.iter().map(|each| each.1).sum();
        match total.is_normal() {
            true => kept.iter_mut().for_each(|each| each.1 /= total),
            false => kept[0].1 = 1.0,
        }
        Ok((kept, count))
    }
}

pub struct Packed {
    pub mesh: MeshData,
    pub joint_count: u32,
    pub has_lost_weights: bool,
}

/// Red, green and blue in sRGB, and alpha.
fn encoded(color: Vec4) -> u32 {
    let encode = |light: f32| {
        if light < 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
    };
    let [red, green, blue, alpha] = color.to_array();
    u32::from_le_bytes(
        [encode(red), encode(green), encode(blue), alpha].map(|part| (part * 255.0).round() as u8),
    )
}

fn layout(
    has_tangents: bool,
    has_colors: bool,
    texcoord_pairs: usize,
    influence_sets: usize,
) -> Result<VertexLayout> {
    use AttributeFormat::{Float2, Float3, Float4, Unorm8x4, Unorm16x4};

    let mut all = vec![
        ("a_position", Float3),
        ("a_normal", Float3),
        ("a_texcoord", Float2),
        ("a_color", Unorm8x4),
    ];
    all.extend(has_tangents.then_some((TANGENT, Float4)));
    all.extend(has_colors.then_some((LINEAR_COLOR, Unorm16x4)));
    all.extend(
        MORE_TEXCOORDS[..texcoord_pairs]
            .iter()
            .chain(INFLUENCES[..influence_sets].as_flattened())
            .map(|&name| (name, Float4)),
    );
    let mut stride = 0;
    let attributes = all.into_iter().map(|(name, format)| {
        stride += format.bytes();
        Attribute { name: name.into(), format, offset: stride - format.bytes() }
    });
    let attributes = attributes.collect();
    VertexLayout::new(stride, attributes)
}

pub fn pack(
    vertices: &Vertices,
    given: &Given,
    setting: &Setting<'_>,
    topology: Topology,
) -> Result<Packed> {
    let Vertices { sources, normals, tangents, indices } = vertices;
    let mut most_influences = usize::from(!given.influences.is_empty());
    for &source in sources.iter().filter(|_| given.influences.len() > 1) {
        most_influences = most_influences.max(given.influences_on(source)?.1);
    }
    let influence_sets = most_influences.min(MAX_INFLUENCES).div_ceil(4);
    let texcoord_pairs = setting.mappings.len() / 2;
    let layout =
        layout(!tangents.is_empty(), given.colors.is_some(), texcoord_pairs, influence_sets)?;
    let mut bytes: Vec<u8> = try_with_capacity(buffer_bytes(
        "the count of its vertices",
        sources.len() as u32,
        layout.stride,
    )?)?;

    let base_color = Vec4::from(setting.pbr.base_color);
    let plain_color = encoded(base_color);
    let mut last_joint = 0.0_f32;
    for (index, &source) in sources.iter().enumerate() {
        let mut put = |words: &[f32]| bytes.extend_from_slice(bytemuck::cast_slice(words));
        let mapped = |set: usize| match setting.mappings.get(set) {
            Some(mapping) => texcoord(given.texcoords[set].as_deref(), mapping, source),
            None => [0.0; 2],
        };
        let color = given.colors.as_ref().map(|colors| Vec4::from(finite(colors.get(source))));
        put(&given.positions.get::<3>(source));
        put(&normals[index]);
        put(&mapped(0));
        put(bytemuck::cast_slice(
            &[color.map_or(plain_color, |color| encoded(color * base_color))],
        ));
        if let Some(tangent) = tangents.get(index) {
            put(tangent);
        }
        if let Some(color) = color {
            put(&bytemuck::cast::<_, [f32; 2]>(
                color.to_array().map(|part| (part * 65535.0).round() as u16),
            ));
        }
        (1..=2 * texcoord_pairs).for_each(|set| put(&mapped(set)));
        if influence_sets > 0 {
            for four in &given.influences_on(source)?.0.as_chunks::<4>().0[..influence_sets] {
                last_joint = four.iter().fold(last_joint, |last, each| last.max(each.0));
                put(&four.map(|each| each.0));
                put(&four.map(|each| each.1));
            }
        }
    }
    let (index_format, indices) = match sources.len() <= 1 << 16 {
        true => (
            IndexFormat::U16,
            Bytes::of(&try_collect(indices.iter().map(|&index| Ok(index as u16)))?)?,
        ),
        false => (IndexFormat::U32, Bytes::of(indices)?),
    };
    Ok(Packed {
        mesh: MeshData {
            layout: Arc::new(layout),
            topology,
            vertices: bytes.into(),
            index_format,
            indices,
            detail: None,
        },
        joint_count: if influence_sets == 0 { 0 } else { last_joint as u32 + 1 },
        has_lost_weights: most_influences > MAX_INFLUENCES,
    })
}
