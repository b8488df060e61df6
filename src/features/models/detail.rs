//! A model's levels of detail: nodes of its file that stand in for each other, or simplified primitives.

use std::sync::Arc;

use glam::{Affine3A, Mat4, Quat, Vec3};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    animation::{Pose, Rig, check_finite},
    asset::{Asset, INFLUENCES, MorphTarget, Node, Primitive},
    posing::{ATTRIBUTES, mesh_of},
};
use crate::{
    abi::MAX_DETAIL_LEVELS,
    error::{Result, ensure},
    fallible::zeroed,
    resources::{CenteredBox, Detail, EMPTY_BOUNDS, MeshData, VertexHint, simplify},
};

/// Unless the file or the host says otherwise, the second level starts below this size on the screen, and the
/// size halves for each further level.
const SECOND_SIZE: f32 = 256.0;

/// How far a joint is taken to move its vertices, as a share of the mesh's diameter.
const JOINT_MOTION: f32 = 0.1;

/// The levels of detail that the host asks for.
pub struct DetailOrder {
    /// For the levels that the file has, without the finest. It may be empty.
    pub sizes: Vec<f32>,
    pub tolerance: f32,
    pub least_size: f32,
}

/// Nodes that stand in for each other, of which one level's are drawn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Alternatives {
    /// For each level, the least size at which it is drawn.
    pub sizes: Vec<f32>,
    /// The box around all of them in the rest pose, by which they are measured.
    pub bounds: [[f32; 3]; 2],
}

impl Alternatives {
    pub fn with_default_sizes(count: usize) -> Result<Self> {
        ensure!(
            count <= MAX_DETAIL_LEVELS as usize + 1,
            Limit,
            "a node has {} coarser levels of detail, over the limit of {MAX_DETAIL_LEVELS}",
            count - 1
        );
        let sizes = (1..count).map(|level| 2.0 * SECOND_SIZE / (1 << level) as f32);
        Ok(Self { sizes: sizes.chain([0.0]).collect(), ..Self::default() })
    }

    /// The sizes between which a level is drawn.
    pub fn shown(&self, level: u32) -> [f32; 2] {
        let finer = level.checked_sub(1).map(|finer| self.sizes[finer as usize]);
        [self.sizes[level as usize], finer.unwrap_or(f32::INFINITY)]
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Membership {
    /// An index into [`ModelDetail::alternatives`].
    pub group: u32,
    pub level: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelDetail {
    pub alternatives: Vec<Alternatives>,
    /// Empty, or one for each node.
    pub members: Vec<Option<Membership>>,
    /// The least size on the screen at which the model is drawn at all.
    pub least_size: f32,
    /// The simplified levels of the rig's own mesh.
    pub body: Option<Arc<Detail>>,
}

impl ModelDetail {
    pub fn membership(&self, node: u32) -> Option<Membership> {
        *self.members.get(node as usize)?
    }

    /// Whether no other node is a finer level of this one.
    pub fn is_finest(&self, node: u32) -> bool {
        self.membership(node).is_none_or(|own| own.level == 0)
    }

    pub fn check(&self, rig: &Rig) -> Result<()> {
        check_finite("least_size", &[self.least_size])?;
        for Membership { group, level } in self.members.iter().flatten() {
            let sizes = self.alternatives.get(*group as usize).map(|group| group.sizes.len());
            ensure!(Some(*level as usize) < sizes, OutOfRange, "a node's level is past the last");
        }
        match &self.body {
            Some(detail) => detail.check(&mesh_of(&ATTRIBUTES, rig.body(), &rig.body().vertices)?),
            None => Ok(()),
        }
    }
}

/// Splits a name such as `Oak_LOD2` into `Oak` and 2.
fn split_name(name: &str) -> Option<(&str, u32)> {
    let rest = name.trim_end_matches(|each: char| each.is_ascii_digit());
    let (stem, suffix) = rest.split_at_checked(rest.len().checked_sub(3)?)?;
    let is_apart = stem.is_empty() || stem.ends_with(['_', '-', '.', ' ']);
    let number = name[rest.len()..].parse().ok()?;
    (is_apart && suffix.eq_ignore_ascii_case("lod")).then_some((stem, number))
}

/// Groups the siblings whose names differ only in the number after `LOD`.
fn group_by_names(rig: &Rig, asset: &mut Asset) -> Result<()> {
    let detail = &mut asset.detail;
    let mut numbers = FxHashMap::default();
    let mut groups: Vec<Vec<(u32, usize)>> = Vec::new();
    for (node, (bone, _)) in
        rig.desc().bones.iter().zip(&asset.nodes).enumerate().filter(|(_, each)| each.1.is_shown)
    {
        if let (Some((stem, number)), None) =
            (split_name(&bone.name), detail.membership(node as u32))
        {
            let group = *numbers.entry((bone.parent, stem)).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((number, node));
        }
    }
    for mut nodes in groups {
        nodes.sort_unstable();
        let levels = nodes.chunk_by(|a, b| a.0 == b.0);
        let count = levels.clone().count();
        if count == 1 {
            continue;
        }
        let group = detail.alternatives.len() as u32;
        detail.alternatives.push(Alternatives::with_default_sizes(count)?);
        detail.members.resize(asset.nodes.len(), None);
        for (level, nodes) in (0..).zip(levels) {
            for &(_, node) in nodes {
                detail.members[node] = Some(Membership { group, level });
            }
        }
    }
    Ok(())
}

/// From a node's mesh to the model. For a skinned mesh, its first joint stands for all.
fn placement_of(asset: &Asset, index: usize, node: &Node, pose: &Pose) -> Affine3A {
    let skin = node.skin.map(|skin| &asset.skins[skin as usize]);
    match skin.and_then(|skin| skin.joints.first().zip(skin.inverse_binds.first())) {
        Some((&joint, bind)) => {
            pose.bones()[joint as usize] * Affine3A::from_mat4(Mat4::from_cols_array(bind))
        }
        None => pose.bones()[index],
    }
}

/// Gives each node its parent's level unless it has one, and finds the box of each group.
fn settle_groups(rig: &Rig, asset: &mut Asset) -> Result<()> {
    let members = &mut asset.detail.members;
    for node in rig.desc().parents_first()? {
        let parent = rig.desc().bones[node].parent;
        members[node] = members[node].or(parent.and_then(|parent| members[parent as usize]));
    }
    let mut pose = Pose::default();
    rig.pose(&bytemuck::Zeroable::zeroed(), 0.0, &mut pose);
    let own_boxes: Vec<_> =
        asset.primitives.iter().map(|each| CenteredBox::around(each.mesh.shape().bounds)).collect();
    let mut boxes = vec![EMPTY_BOUNDS; asset.detail.alternatives.len()];
    for (index, node) in asset.nodes.iter().enumerate() {
        let Some(member) = asset.detail.members[index] else { continue };
        let [low, high] = &mut boxes[member.group as usize];
        let placement = placement_of(asset, index, node, &pose);
        for primitive in asset.primitives_of(node) {
            let CenteredBox { center, half } =
                own_boxes[primitive as usize].transformed(&placement);
            *low = low.min(Vec3::from(center - half));
            *high = high.max(Vec3::from(center + half));
        }
    }
    for (group, bounds) in asset.detail.alternatives.iter_mut().zip(boxes) {
        group.bounds = bounds.map(Into::into);
    }
    Ok(())
}

/// For each vertex, where a made-up pose moves it, as a share of the mesh's diameter. Without that, a straight limb
/// would lose the vertices at which it bends.
fn motion_of(mesh: &MeshData, targets: &[MorphTarget]) -> Result<Vec<VertexHint>> {
    // The golden angle keeps joints with neighbouring numbers far apart.
    let direction =
        |joint: f32| Vec3::new((2.4 * joint).cos(), (2.4 * joint).sin(), (0.9 * joint).cos());
    let mut hints: Vec<VertexHint> = zeroed(mesh.vertex_count().into())?;
    if let [Some(joints), Some(weights)] = INFLUENCES[0].map(|name| mesh.layout.find(name)) {
        let vertices = mesh.vertices.chunks_exact(mesh.layout.stride as usize);
        for (hint, vertex) in hints.iter_mut().zip(vertices) {
            let [joints, weights]: [[f32; 4]; 2] = [joints, weights]
                .map(|each| bytemuck::pod_read_unaligned(&vertex[each.offset as usize..][..16]));
            hint.motion = (0..4).map(|at| direction(joints[at]) * weights[at] * JOINT_MOTION).sum();
        }
    }
    let [low, high] = mesh.shape().bounds;
    for (index, target) in targets.iter().enumerate() {
        // Each is turned another way, so that opposite targets do not cancel.
        let turn = Quat::from_axis_angle(direction(index as f32).normalize(), index as f32);
        for each in &target.displacements {
            hints[each.vertex as usize].motion +=
                turn * Vec3::from(each.position) / low.distance(high);
        }
    }
    Ok(hints)
}

/// The bits of each vertex's position.
fn positions_of(primitive: &Primitive) -> impl Iterator<Item = [u32; 3]> {
    let vertices = primitive.mesh.vertices.chunks_exact(4 * primitive.stride());
    vertices.map(|vertex| bytemuck::pod_read_unaligned(&vertex[..12]))
}

/// Simplifies the primitives of one mesh, and keeps them joined where they meet.
fn simplify_together(primitives: &mut [Primitive], tolerance: f32) -> Result<()> {
    // For each position, the one primitive that has it, or `None` if several do.
    let mut owners = FxHashMap::default();
    for (index, primitive) in primitives.iter().enumerate().filter(|_| primitives.len() > 1) {
        owners.try_reserve(primitive.mesh.vertex_count() as usize)?;
        for position in positions_of(primitive) {
            owners.entry(position).or_insert(Some(index)).take_if(|owner| *owner != index);
        }
    }
    for primitive in primitives.iter_mut().filter(|primitive| primitive.has_area()) {
        let mut hints = motion_of(&primitive.mesh, &primitive.targets)?;
        for (hint, position) in hints.iter_mut().zip(positions_of(primitive)) {
            hint.is_joined = owners.get(&position) == Some(&None);
        }
        primitive.mesh.detail = Some(Arc::new(simplify(&primitive.mesh, &hints, tolerance, 0.0)?));
    }
    Ok(())
}

impl DetailOrder {
    fn set_sizes(&self, alternatives: &mut [Alternatives]) -> Result<()> {
        let most = alternatives.iter().map(|group| group.sizes.len() - 1).max().unwrap_or(0);
        let given = self.sizes.len();
        ensure!(
            given == most,
            InvalidValue,
            "level_count is {given}, but it has {most} levels of detail beside the finest"
        );
        for group in alternatives {
            let coarser = group.sizes.len() - 1;
            group.sizes = self.sizes[..coarser].iter().copied().chain([0.0]).collect();
        }
        Ok(())
    }

    /// Simplifies all that is drawn anywhere without a level from the file.
    fn simplify(&self, rig: &Rig, asset: &mut Asset) -> Result<()> {
        let mut is_wanted = vec![false; asset.meshes.len()];
        for (index, node) in (0..).zip(&asset.nodes) {
            if let (Some(mesh), None) = (node.mesh, asset.detail.membership(index)) {
                is_wanted[mesh as usize] |= node.is_shown;
            }
        }
        for (mesh, _) in asset.meshes.iter().zip(is_wanted).filter(|each| each.1) {
            let primitives = &mut asset.primitives[mesh.start as usize..mesh.end as usize];
            simplify_together(primitives, self.tolerance)?;
        }
        let body = rig.body();
        if !body.indices.is_empty() {
            let mesh = mesh_of(&ATTRIBUTES, body, &body.vertices)?;
            asset.detail.body =
                Some(Arc::new(simplify(&mesh, &motion_of(&mesh, &[])?, self.tolerance, 0.0)?));
        }
        Ok(())
    }
}

/// Completes what the importer has found, and adds what the host asks for. The asset has been checked.
pub fn add_detail(rig: &Rig, asset: &mut Asset, order: Option<&DetailOrder>) -> Result<()> {
    if order.is_some() {
        group_by_names(rig, asset)?;
    }
    if !asset.detail.alternatives.is_empty() {
        settle_groups(rig, asset)?;
    }
    let Some(order) = order else { return Ok(()) };
    asset.detail.least_size = order.least_size;
    if order.sizes.is_empty() {
        order.simplify(rig, asset)
    } else {
        order.set_sizes(&mut asset.detail.alternatives)
    }
}

#[cfg(test)]
mod tests {
    use super::split_name;

    #[test]
    fn only_a_name_that_ends_in_the_word_lod_and_a_number_is_of_a_level() {
        assert_eq!(split_name("Oak_LOD2"), Some(("Oak_", 2)));
        assert_eq!(split_name("lod10"), Some(("", 10)));
        for name in ["", "7", "Clod1", "Oak_LOD", "Oak_LOD1b", "€€1", "é_d1", "a_LOD99999999999"]
        {
            assert_eq!(split_name(name), None, "{name}");
        }
    }
}
