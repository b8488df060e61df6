//! The levels of detail of `MSFT_lod`: nodes outside the scene, which stand in for one that is in it.

use super::{broken, item, json::Root, within};
use crate::{
    error::Result,
    features::models::{
        animation::RigDesc,
        detail::{Alternatives, Membership, ModelDetail},
    },
};

/// `MSFT_screencoverage` is a share of the screen's area. It is taken to be of a screen with so many pixels.
const SCREEN_PIXELS: f64 = 1920.0 * 1080.0;

/// Shows the nodes that stand in for a shown one, and gives them its parent.
pub fn read(root: &Root, rig: &mut RigDesc, is_shown: &mut [bool]) -> Result<ModelDetail> {
    let mut detail = ModelDetail::default();
    for (index, node) in root.nodes.iter().enumerate() {
        let coarser = &node.extensions.lod.ids;
        if coarser.is_empty() || !is_shown[index] {
            continue;
        }
        let mut alternatives = Alternatives::with_default_sizes(coarser.len() + 1)?;
        let mut finer = f32::MAX;
        for (level, size) in alternatives.sizes.iter_mut().enumerate() {
            if let Some(share) = node.extras["MSFT_screencoverage"][level].as_f64() {
                *size = (share.max(0.0) * SCREEN_PIXELS * 4.0 / std::f64::consts::PI).sqrt() as f32;
            }
            *size = size.min(finer);
            finer = *size;
        }
        let group = detail.alternatives.len() as u32;
        detail.alternatives.push(alternatives);
        detail.members.resize(root.nodes.len(), None);
        for (level, &member) in (0..).zip([index].iter().chain(coarser)) {
            item(&root.nodes, member, "nodes").map_err(within("nodes", index))?;
            if detail.members[member].replace(Membership { group, level }).is_some() {
                return Err(broken(format_args!("nodes[{member}] is a level of detail twice")));
            }
            rig.bones[member].parent = rig.bones[member].parent.or(rig.bones[index].parent);
        }
    }
    if !detail.members.is_empty() {
        for node in rig.parents_first().map_err(broken)? {
            is_shown[node] |= detail.members[node].is_some()
                || rig.bones[node].parent.is_some_and(|parent| is_shown[parent as usize]);
        }
    }
    Ok(detail)
}
