//! Converts the API's records of levels of detail. Each function has the safety contract of `args`.

use super::args;
use crate::{
    abi::{DetailDesc, DetailLevel, MAX_DETAIL_LEVELS},
    error::{Result, ensure},
    features::models::{DetailOrder, animation::from_bytes},
    resources::{Detail, MeshData, buffer_bytes, check_detail_sizes, simplify},
};

const MAX_TOLERANCE: f32 = 1024.0;

unsafe fn read(desc: *const DetailDesc) -> Result<Option<(DetailOrder, Vec<DetailLevel>)>> {
    let Some(desc) = args::optional_desc(desc, "detail")? else { return Ok(None) };
    args::padding(desc.padding)?;
    args::check_limit(desc.level_count, MAX_DETAIL_LEVELS, "level_count")?;
    let levels = args::array(desc.levels, desc.level_count, desc.level_stride, "levels")?;
    let sizes: Vec<f32> = levels.iter().map(|level| level.size).collect();
    check_detail_sizes(sizes.iter().copied())?;
    let tolerance = args::or(desc.tolerance, 1.0);
    ensure!(
        tolerance > 0.0 && tolerance <= MAX_TOLERANCE,
        InvalidValue,
        "tolerance is {tolerance}, not from 0 to {MAX_TOLERANCE}"
    );
    let least_size = desc.least_size;
    ensure!(
        least_size >= 0.0 && least_size.is_finite(),
        InvalidValue,
        "least_size is {least_size}, not a finite size"
    );
    Ok(Some((DetailOrder { sizes, tolerance, least_size }, levels)))
}

/// The mesh has not been checked yet.
pub unsafe fn of_mesh(desc: *const DetailDesc, mesh: &MeshData) -> Result<Option<Detail>> {
    let Some((order, levels)) = read(desc)? else { return Ok(None) };
    mesh.check()?;
    if levels.is_empty() {
        return simplify(mesh, &[], order.tolerance, order.least_size).map(Some);
    }
    let mut detail = Detail { least_size: order.least_size, ..Detail::default() };
    for level in levels {
        let size = buffer_bytes("a level's index_count", level.index_count, 4)?;
        let bytes = args::bytes(level.indices.cast(), size, "a level's indices")?;
        detail.add(level.size, &from_bytes::<u32>(bytes)?)?;
    }
    detail.check(mesh)?;
    Ok(Some(detail))
}

pub unsafe fn of_model(desc: *const DetailDesc) -> Result<Option<DetailOrder>> {
    let Some((order, levels)) = read(desc)? else { return Ok(None) };
    ensure!(
        levels.iter().all(|level| level.index_count == 0),
        InvalidValue,
        "a model's levels of detail have only sizes, and no indices"
    );
    Ok(Some(order))
}
