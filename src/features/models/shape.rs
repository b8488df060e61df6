//! Where a model's vertices are in its rest pose: its bounds, and its triangles.

use glam::{Affine3A, Vec3, Vec3A};

use super::{
    Model,
    animation::{Pose, Scratch, SkinnedVertex},
    asset::MAX_VERTICES,
};
use crate::{
    error::{Result, ensure},
    resources::{CenteredBox, EMPTY_BOUNDS},
};

const MAX_TRIANGLES: usize = 1 << 26;

/// Some of a model's vertices, at one or more places.
struct Vertices<'a> {
    /// The node that shows them. The rig's own mesh has none.
    node: Option<u32>,
    /// Each vertex starts with its position.
    words: &'a [f32],
    stride: usize,
    /// Changes whenever `words` are other vertices than those of the visit before.
    edition: usize,
    /// Whether skinning has turned the triangles inside out.
    is_mirrored: bool,
    /// Whether its material culls the back faces.
    is_one_sided: bool,
    /// The corners of the triangles. Lines and points have none.
    corners: &'a mut dyn Iterator<Item = u32>,
    matrices: &'a [Affine3A],
}

impl Vertices<'_> {
    fn positions(&self) -> impl Iterator<Item = Vec3A> {
        self.words.chunks_exact(self.stride).map(Vec3A::from_slice)
    }
}

fn around(points: impl Iterator<Item = Vec3A>) -> [Vec3; 2] {
    let empty = EMPTY_BOUNDS.map(Vec3A::from);
    points.fold(empty, |[low, high], point| [low.min(point), high.max(point)]).map(Vec3::from)
}

impl Model {
    fn visit_at_rest(&self, mut visit: impl FnMut(Vertices<'_>) -> Result<()>) -> Result<()> {
        let rig = &self.rig;
        let mut pose = Pose::default();
        rig.pose(&bytemuck::Zeroable::zeroed(), 0.0, &mut pose);
        let mut scratch = Scratch::default();
        let [mut body, mut cloth] = [Vec::new(), Vec::new()];
        body.try_reserve_exact(rig.body().vertices.len())?;
        rig.skin_body(&pose, &mut body);
        rig.reserve_drape(&mut scratch, &mut cloth)?;
        rig.drape(&pose, &mut scratch, &mut cloth);
        let mut edition = 0;
        for (part, skinned) in [(rig.body(), &body), (rig.cloth(), &cloth)] {
            edition += 1;
            visit(Vertices {
                edition,
                is_mirrored: false,
                is_one_sided: false,
                node: None,
                words: bytemuck::cast_slice(skinned),
                stride: size_of::<SkinnedVertex>() / 4,
                corners: &mut part.indices_in(&pose, &mut scratch)?,
                matrices: &[Affine3A::IDENTITY],
            })?;
        }

        let arrangement = self.arrangement();
        let mut joints = Vec::new();
        arrangement.pose_joints(&pose, &mut joints)?;
        // The placements of one primitive come together, so that a rigid one is read once.
        let mut placements = arrangement.placements.clone();
        placements.sort_by_key(|placement| placement.primitive);
        let mut words = Vec::new();
        let mut matrices = Vec::new();
        let mut read = None;
        for placement in &placements {
            let primitive = &self.asset.primitives[placement.primitive as usize];
            if read.replace((placement.primitive, placement.deformed)) != read {
                edition += 1;
                primitive.deform(
                    self.morphs_of(placement, &pose),
                    placement.joints_in(&joints),
                    &mut words,
                )?;
            }
            let node = placement.node as usize;
            let matrix =
                if placement.joint_count == 0 { pose.bones()[node] } else { Affine3A::IDENTITY };
            matrices.clear();
            matrices.extend(arrangement.repeats[node].iter().map(|repeat| matrix * *repeat));
            if matrices.is_empty() {
                matrices.push(matrix);
            }
            let mesh = &primitive.mesh;
            let is_finest = self.asset.detail.is_finest(placement.node);
            let mut corners = mesh.elements().take_while(|_| primitive.has_area() && is_finest);
            let node = Some(placement.node);
            let is_mirrored = self.is_skin_mirrored(placement, &joints);
            visit(Vertices {
                node,
                edition,
                is_mirrored,
                is_one_sided: !self.asset.materials[primitive.material as usize].is_two_sided,
                words: &words,
                stride: primitive.stride(),
                corners: &mut corners,
                matrices: &matrices,
            })?;
        }
        Ok(())
    }

    /// The least and the greatest corner of the vertices in the rest pose, or zeros if there are none.
    pub fn rest_bounds(&self) -> Result<[Vec3; 2]> {
        if let Some(&bounds) = self.rest_bounds.get() {
            return Ok(bounds);
        }
        let mut all = EMPTY_BOUNDS;
        // A forest may have billions of vertices. Past so many, the box around each primitive stands for its own.
        let mut budget = 4 * MAX_VERTICES;
        let mut last_box = None;
        self.visit_at_rest(|vertices| {
            for matrix in vertices.matrices.iter().filter(|_| !vertices.words.is_empty()) {
                budget = budget.saturating_sub(vertices.words.len() / vertices.stride);
                let [low, high] = if budget > 0 {
                    around(vertices.positions().map(|position| matrix.transform_point3a(position)))
                } else {
                    last_box.take_if(|(edition, _)| *edition != vertices.edition);
                    let (_, own) = last_box.get_or_insert_with(|| {
                        (vertices.edition, CenteredBox::around(around(vertices.positions())))
                    });
                    let CenteredBox { center, half } = own.transformed(matrix);
                    [center - half, center + half].map(Vec3::from)
                };
                all = [all[0].min(low), all[1].max(high)];
            }
            Ok(())
        })?;
        Ok(*self
            .rest_bounds
            .get_or_init(|| if all == EMPTY_BOUNDS { Default::default() } else { all }))
    }

    /// Calls `take` with the corners of each triangle in the rest pose, counter-clockwise from outside: of one
    /// node's mesh, or else of all.
    pub fn visit_triangles(
        &self,
        node: Option<u32>,
        mut take: impl FnMut([Vec3A; 3]),
    ) -> Result<()> {
        self.visit_sided_triangles(node, |corners, _| take(corners))
    }

    /// Like [`Model::visit_triangles`], and also tells `take` whether the triangle is drawn only from outside.
    pub(super) fn visit_sided_triangles(
        &self,
        node: Option<u32>,
        mut take: impl FnMut([Vec3A; 3], bool),
    ) -> Result<()> {
        self.visit_at_rest(
            |Vertices {
                 node: shown_by,
                 words,
                 stride,
                 corners,
                 matrices,
                 is_mirrored,
                 is_one_sided,
                 ..
             }| {
                while node.is_none_or(|node| shown_by == Some(node))
                    && let [Some(a), Some(b), Some(c)] = [(); 3].map(|()| corners.next())
                {
                    for matrix in matrices {
                        let turns = is_mirrored ^ (matrix.matrix3.determinant() < 0.0);
                        let position = |corner: u32| {
                            matrix.transform_point3a(Vec3A::from_slice(
                                &words[corner as usize * stride..],
                            ))
                        };
                        take(if turns { [a, c, b] } else { [a, b, c] }.map(position), is_one_sided);
                    }
                }
                Ok(())
            },
        )
    }

    /// How many triangles [`Model::visit_triangles`] gives.
    pub fn triangle_count(&self, node: Option<u32>) -> Result<usize> {
        let arrangement = self.arrangement();
        let mut count = if node.is_none() { self.rig.desc().indices.len() / 3 } else { 0 };
        for placement in
            arrangement.placements.iter().filter(|each| node.is_none_or(|node| each.node == node))
        {
            let primitive = &self.asset.primitives[placement.primitive as usize];
            let counts = primitive.has_area() && self.asset.detail.is_finest(placement.node);
            let triangles = if counts { primitive.mesh.element_count() as usize / 3 } else { 0 };
            count = count.saturating_add(
                triangles.saturating_mul(arrangement.repeats[placement.node as usize].len().max(1)),
            );
        }
        ensure!(
            count <= MAX_TRIANGLES,
            Limit,
            "it has {count} triangles, over the limit of {MAX_TRIANGLES}"
        );
        Ok(count)
    }
}
