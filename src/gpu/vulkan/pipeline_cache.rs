//! The driver's compiled pipelines, kept in the cache folder from run to run.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use ash::vk;

use super::device::{Gpu, Owned};
use crate::{error::Result, os::cache_file};

/// Named after the device and its driver, since some drivers crash on another's data. The 32-bit
/// build of a driver gives the same numbers as the 64-bit one, so the name has the width too.
fn file(gpu: &Gpu, folder: &Path) -> PathBuf {
    let own = &gpu.properties;
    let cache = u128::from_be_bytes(own.pipeline_cache_uuid);
    folder.join(format!(
        "{:x}-{:x}-{:x}-{cache:x}-{}.pipelines",
        own.vendor_id,
        own.device_id,
        own.driver_version,
        usize::BITS
    ))
}

/// Empty, if the driver refuses what was kept.
pub fn open(gpu: &Arc<Gpu>, folder: Option<&Path>) -> Result<Owned<vk::PipelineCache>> {
    let empty = vk::PipelineCacheCreateInfo::default();
    // SAFETY: there is no data, or what this very driver gave.
    let create = |info| gpu.own(unsafe { gpu.create_pipeline_cache(&info, None) });
    let kept = folder.and_then(|folder| cache_file::read(&file(gpu, folder)));
    let restored = kept.as_ref().and_then(|kept| create(empty.initial_data(kept)).ok());
    restored.map_or_else(|| create(empty), Ok)
}

pub fn save(gpu: &Gpu, cache: &Owned<vk::PipelineCache>, folder: &Path) {
    // SAFETY: the cache is of this device.
    if let Ok(data) = unsafe { gpu.get_pipeline_cache_data(cache.raw) } {
        cache_file::write(&file(gpu, folder), &data);
    }
}
