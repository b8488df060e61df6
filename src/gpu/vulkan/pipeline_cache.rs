//! The driver's compiled pipelines, kept in the cache folder from run to run.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use ash::vk;

use super::device::{Gpu, Owned};
use crate::{error::Result, os::cache_file};

/// The file is named after the device and its driver, since some drivers crash on another's data. The 32-bit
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

/// The cache starts empty if the driver refuses the saved data.
pub fn open(gpu: &Arc<Gpu>, folder: Option<&Path>) -> Result<Owned<vk::PipelineCache>> {
    let empty = vk::PipelineCacheCreateInfo::default();
    let create = |info: vk::PipelineCacheCreateInfo<'_>| {
        // SAFETY: there is no data, or what this very driver gave.
        gpu.own(unsafe { gpu.create_pipeline_cache(&info, None) })
    };
    if let Some(saved) = folder.and_then(|folder| cache_file::read(&file(gpu, folder)))
        && let Ok(restored) = create(empty.initial_data(&saved))
    {
        return Ok(restored);
    }
    create(empty)
}

pub fn save(gpu: &Gpu, cache: &Owned<vk::PipelineCache>, folder: &Path) {
    // SAFETY: the cache is of this device.
    if let Ok(data) = unsafe { gpu.get_pipeline_cache_data(cache.raw) } {
        cache_file::write(&file(gpu, folder), &data);
    }
}
