//! Reads a primitive's triangles, lines or points, with only the vertices that those use.

use std::rc::Rc;

use glam::Vec3A;

use super::{
    File,
    accessors::{Array, Reader},
    broken,
    compression::DracoMesh,
    item, json,
    materials::Mapping,
    read_each,
    tangents::add_tangents,
    vertices::{self, texcoord},
    within,
};
use crate::{
    error::{Error, Result, ensure},
    fallible::{try_collect, try_push, try_with_capacity},
    features::models::asset::{Displacement, MAX_VERTICES, MorphTarget, Primitive, flat_normal},
    resources::Topology,
    shading::pbr::{NORMAL_MAP, Pbr},
};

const UNUSED: u32 = u32::MAX;

/// A primitive's vertices, with what the importer may have had to work out.
#[derive(Default)]
pub struct Vertices {
    /// The index that each has in the file's attributes.
    pub sources: Vec<u32>,
    pub normals: Vec<[f32; 3]>,
    /// Empty if there are none.
    pub tangents: Vec<[f32; 4]>,
    /// Empty if the vertices are drawn in their order.
    pub indices: Vec<u32>,
}

/// A primitive's attributes, which all have `count` elements.
pub struct Attributes<'a, 'file> {
    reader: &'a mut Reader<'file>,
    primitive: &'a json::Primitive,
    draco: Option<DracoMesh>,
    count: Option<usize>,
}

impl Attributes<'_, '_> {
    pub fn get(&mut self, name: &str, widths: &[usize]) -> Result<Option<Rc<Array>>> {
        let Some(&accessor) = self.primitive.attributes.get(name) else { return Ok(None) };
        let id =
            self.primitive.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name));
        let array = match self.draco.as_ref().zip(id) {
            Some((mesh, &id)) => {
                let is_normalized =
                    item(&self.reader.file.root.accessors, accessor, "accessors")?.normalized;
                self.reader.count(4 * mesh.vertex_count() as u64)?;
                let (numbers, width) = mesh.attribute(id, is_normalized)?;
                if !widths.contains(&width) {
                    return Err(broken(format_args!(
                        "{name} has {width} components, not {widths:?}"
                    )));
                }
                Rc::new(Array { numbers, width })
            }
            None => self.reader.floats(accessor, widths)?,
        };
        self.checked(name, array).map(Some)
    }

    fn checked(&mut self, name: &str, array: Rc<Array>) -> Result<Rc<Array>> {
        let count = *self.count.get_or_insert(array.len());
        if array.len() != count {
            return Err(broken(format_args!(
                "{name} has {} values for {count} vertices",
                array.len()
            )));
        }
        Ok(array)
    }

    /// The corners of whole triangles, lines or points.
    fn corners(&mut self, count: usize) -> Result<(Topology, Vec<u32>)> {
        let given = match (&self.draco, self.primitive.indices) {
            (Some(mesh), _) => try_collect(mesh.indices().map(Ok))?.into_flattened(),
            (None, Some(accessor)) => self.reader.indices(accessor)?,
            (None, None) => {
                self.reader.count(count as u64)?;
                try_collect((0..count as u32).map(Ok))?
            }
        };
        if let Some(index) = given.iter().find(|&&index| index as usize >= count) {
            return Err(broken(format_args!("an index is {index}, with {count} vertices")));
        }
        let mode = if self.draco.is_some() { 4 } else { self.primitive.mode.unwrap_or(4) };
        let whole = |mut corners: Vec<u32>, group: usize| {
            corners.truncate(corners.len() / group * group);
            corners
        };
        let steps = given.windows(3);
        Ok(match mode {
            0 => (Topology::Points, given),
            1 => (Topology::Lines, whole(given, 2)),
            2 | 3 => {
                let lines = if mode == 2 && given.len() > 2 {
                    given.len()
                } else {
                    given.len().saturating_sub(1)
                };
                let line = |at: usize| Ok([given[at], given[(at + 1) % given.len()]]);
                (Topology::Lines, try_collect((0..lines).map(line))?.into_flattened())
            }
            4 => (Topology::Triangles, whole(given, 3)),
            5 => (
                Topology::Triangles,
                try_collect(
                    steps.enumerate().map(|(at, v)| Ok([v[0], v[1 + at % 2], v[2 - at % 2]])),
                )?
                .into_flattened(),
            ),
            6 => (
                Topology::Triangles,
                try_collect(steps.map(|v| Ok([v[1], v[2], given[0]])))?.into_flattened(),
            ),
            _ => return Err(broken(format_args!("mode is {mode}"))),
        })
    }

    /// `None` if the target does not move this attribute.
    fn of_target(&mut self, target: &json::Attributes, name: &str) -> Result<Option<Rc<Array>>> {
        let Some(&accessor) = target.get(name) else { return Ok(None) };
        let array = self.reader.floats(accessor, &[3])?;
        self.checked(name, array).map(Some)
    }
}

/// What a primitive needs of its mesh and its material.
pub struct Setting<'a> {
    pub material: u32,
    pub pbr: &'a Pbr,
    pub mappings: &'a [Mapping],
    /// The mesh's own, for its morph targets.
    pub weights: &'a [f32],
    /// Whether any node that shows the mesh has a skin.
    pub is_skinned: bool,
}

/// What has been read of a primitive once its vertices are known.
struct Selection<'a, 'file> {
    attributes: Attributes<'a, 'file>,
    positions: Rc<Array>,
    normals: Option<Rc<Array>>,
    topology: Topology,
    /// With only their sources and indices.
    vertices: Vertices,
}

pub struct PrimitiveReader<'file> {
    pub reader: Reader<'file>,
    /// All are [`UNUSED`] between primitives, so that a small one among many shared vertices costs by its own size.
    new_indices: Vec<u32>,
    vertex_count: usize,
    /// Whether a vertex has had more influences than it can keep.
    pub has_lost_weights: bool,
}

impl<'file> PrimitiveReader<'file> {
    pub fn new(reader: Reader<'file>) -> Self {
        Self { reader, new_indices: Vec::new(), vertex_count: 0, has_lost_weights: false }
    }

    fn decode_draco(&mut self, primitive: &json::Primitive) -> Result<Option<DracoMesh>> {
        let Some(draco) = &primitive.extensions.draco else { return Ok(None) };
        let file = self.reader.file;
        let vertices = stated_count(file, primitive.attributes.get("POSITION"));
        let mesh = DracoMesh::decode(file.view(draco.buffer_view)?.0, vertices)?;
        self.reader.count(3 * mesh.indices().len() as u64)?;
        self.reader.most_elements = self.reader.most_elements.max(mesh.vertex_count() as u64);
        Ok(Some(mesh))
    }

    /// Finds the vertices that a primitive uses, and counts them. `None` if it has nothing to draw.
    fn select<'a>(
        &'a mut self,
        primitive: &'a json::Primitive,
    ) -> Result<Option<Selection<'a, 'file>>> {
        let draco = self.decode_draco(primitive)?;
        let mut attributes = Attributes { reader: &mut self.reader, primitive, draco, count: None };
        let Some(positions) = attributes.get("POSITION", &[3])? else { return Ok(None) };
        let (topology, corners) = attributes.corners(positions.len())?;
        if corners.is_empty() {
            return Ok(None);
        }
        let normals = attributes.get("NORMAL", &[3])?;
        let vertices = match (&normals, topology) {
            (None, Topology::Triangles) => Vertices { sources: corners, ..Vertices::default() },
            _ => used_vertices(corners, positions.len(), &mut self.new_indices)?,
        };
        self.vertex_count += vertices.sources.len();
        ensure!(self.vertex_count <= MAX_VERTICES, Limit, "there are over {MAX_VERTICES} vertices");
        Ok(Some(Selection { attributes, positions, normals, topology, vertices }))
    }

    /// `None` if it has nothing to draw.
    pub fn read(
        &mut self,
        primitive: &json::Primitive,
        setting: &Setting<'_>,
    ) -> Result<Option<Primitive>> {
        let Some(selection) = self.select(primitive)? else { return Ok(None) };
        let Selection { mut attributes, positions, normals, topology, mut vertices } = selection;
        let has_area = topology == Topology::Triangles;
        let position = |source: u32| Vec3A::from(positions.get::<3>(source));
        if let Some(source) = vertices.sources.iter().find(|&&source| !position(source).is_finite())
        {
            return Err(broken(format_args!("the position of vertex {source} is not finite")));
        }

        vertices.normals = try_with_capacity(vertices.sources.len())?;
        match &normals {
            Some(normals) => {
                let normal = |&source: &u32| {
                    Vec3A::from(normals.get::<3>(source)).normalize_or(Vec3A::Y).to_array()
                };
                vertices.normals.extend(vertices.sources.iter().map(normal));
            }
            None if has_area => {
                let triangles = vertices.sources.as_chunks::<3>().0.iter();
                vertices.normals.extend(
                    triangles
                        .flat_map(|corners| [flat_normal(corners.map(position)).to_array(); 3]),
                );
            }
            None => vertices.normals.resize(vertices.sources.len(), Vec3A::Y.into()),
        }
        let mut texcoords = Vec::new();
        for mapping in setting.mappings {
            texcoords.push(attributes.get(&format!("TEXCOORD_{}", mapping.set), &[2])?);
        }
        // Tangents without their normals mean nothing.
        if let Some(given) = attributes.get("TANGENT", &[4])?.filter(|_| normals.is_some()) {
            vertices.tangents = try_collect(
                vertices.sources.iter().map(|&source| Ok(vertices::tangent(given.get(source)))),
            )?;
        } else if let Some(map) = setting.pbr.maps[NORMAL_MAP].filter(|_| has_area) {
            let set = usize::from(map.set);
            let mapped =
                |source: u32| texcoord(texcoords[set].as_deref(), &setting.mappings[set], source);
            add_tangents(&mut vertices, &|source| positions.get(source), &mapped)?;
        }

        let mut targets = Vec::new();
        for (index, target) in primitive.targets.iter().enumerate() {
            let about = |error: Error| error.about(format_args!("targets[{index}]"));
            let displacements =
                displacements(&mut attributes, target, &vertices.sources).map_err(about)?;
            targets.push(MorphTarget { applied: 0.0, displacements });
        }
        let given =
            vertices::Given::read(&mut attributes, positions, texcoords, setting.is_skinned)?;
        let packed = vertices::pack(&vertices, &given, setting, topology)?;
        self.has_lost_weights |= packed.has_lost_weights;
        let mut made = Primitive {
            mesh: packed.mesh,
            material: setting.material,
            lacks_normals: normals.is_none(),
            targets,
            joint_count: packed.joint_count,
        };
        made.apply_weights(setting.weights)?;
        Ok(Some(made))
    }
}

/// The count of an accessor, or 0 if there is none.
fn stated_count(file: &File<'_>, accessor: Option<&usize>) -> u64 {
    accessor.and_then(|&index| file.root.accessors.get(index)).map_or(0, |each| each.count)
}

/// Refuses too many vertices before any is made. Primitives may each use a few of the same vertices, so they are
/// really counted if the accessors' counts are too high.
pub fn check_vertex_count<'a>(
    file: &File<'_>,
    meshes: impl Iterator<Item = (usize, &'a json::Mesh)> + Clone,
) -> Result<()> {
    let most_vertices = |primitive: &json::Primitive| {
        let positions = primitive.attributes.get("POSITION");
        if primitive.attributes.contains_key("NORMAL") {
            return stated_count(file, positions);
        }
        // Each triangle gets its own three vertices, and in a strip or a fan each corner makes a triangle.
        let each_corner = if matches!(primitive.mode, Some(5 | 6)) { 3 } else { 1 };
        stated_count(file, primitive.indices.as_ref().or(positions)).saturating_mul(each_corner)
    };
    let all = meshes.clone().flat_map(|(_, mesh)| &mesh.primitives);
    if all.map(most_vertices).fold(0, u64::saturating_add) <= MAX_VERTICES as u64 {
        return Ok(());
    }
    let mut reader = PrimitiveReader::new(Reader::new(file));
    for (index, mesh) in meshes {
        read_each("primitives", &mesh.primitives, |_, each| reader.select(each).map(drop))
            .map_err(within("meshes", index))?;
    }
    Ok(())
}

/// The vertices that the corners use, in the order in which they first come.
fn used_vertices(
    mut corners: Vec<u32>,
    count: usize,
    new_indices: &mut Vec<u32>,
) -> Result<Vertices> {
    new_indices.try_reserve(count.saturating_sub(new_indices.len()))?;
    new_indices.resize(count.max(new_indices.len()), UNUSED);
    let mut sources = try_with_capacity(count.min(corners.len()))?;
    for corner in &mut corners {
        let new = &mut new_indices[*corner as usize];
        if *new == UNUSED {
            *new = sources.len() as u32;
            sources.push(*corner);
        }
        *corner = *new;
    }
    sources.iter().for_each(|&source| new_indices[source as usize] = UNUSED);
    Ok(Vertices { sources, indices: corners, ..Vertices::default() })
}

fn displacements(
    attributes: &mut Attributes<'_, '_>,
    target: &json::Attributes,
    sources: &[u32],
) -> Result<Vec<Displacement>> {
    let arrays = [
        attributes.of_target(target, "POSITION")?,
        attributes.of_target(target, "NORMAL")?,
        attributes.of_target(target, "TANGENT")?,
    ];
    attributes.reader.count(sources.len() as u64)?;
    let mut all = Vec::new();
    for (vertex, &source) in (0..).zip(sources) {
        let read = |array: &Option<Rc<Array>>| {
            array.as_ref().map_or([0.0; 3], |array| vertices::finite(array.get(source)))
        };
        let [position, normal, tangent] = arrays.each_ref().map(read);
        if [position, normal, tangent] != [[0.0; 3]; 3] {
            try_push(&mut all, Displacement { vertex, position, normal, tangent })?;
        }
    }
    attributes.reader.count(4 * all.len() as u64)?;
    Ok(all)
}
