//! One build of kakan, loaded for good.

use std::{ffi::CStr, mem::MaybeUninit, path::PathBuf};

use crate::{
    abi::{API_VERSION, HANDOVER_VERSION, Handover, OK, Status},
    error::{Result, error},
    exports::Api,
    os::{module, watch::Watch},
};

pub struct Build {
    pub api: Api,
    pub handover: Handover,
}

/// The environment variable `KAKAN_LIBRARY`, or else the loader's own name in the folder above it.
pub fn path() -> PathBuf {
    let beside = || {
        let own = module::file_at((path as *const ()).addr())?;
        // Windows gives a whole path already, and would make it one that starts with `\\?\`.
        let own = if cfg!(unix) { own.canonicalize().ok()? } else { own };
        Some(own.parent()?.parent()?.join(libloading::library_filename("kakan")))
    };
    let named = std::env::var_os("KAKAN_LIBRARY").filter(|path| !path.is_empty());
    named.and_then(|path| std::path::absolute(path).ok()).or_else(beside).unwrap_or_default()
}

impl Build {
    /// The module's copy is deleted when that is dropped. Its code stays.
    pub fn load(watch: &Watch) -> Result<(&'static Self, module::Module)> {
        type GetApi = unsafe extern "C" fn(u32, u32, *mut u8) -> Status;
        /// # Safety
        /// `T` is the table of this version.
        unsafe fn table<T>(get_api: GetApi, version: u32) -> Option<T> {
            let mut table = MaybeUninit::<T>::uninit();
            // SAFETY: the table has that size, and is filled in whole if the call succeeds.
            unsafe {
                (get_api(version, size_of::<T>() as u32, table.as_mut_ptr().cast()) == OK)
                    .then(|| table.assume_init())
            }
        }

        let module = module::Module::load(watch, true)?;
        let path = &watch.path;
        let get_api =
            module.find(c"kakan_get_api").ok_or_else(|| error!(Module, "{path:?} is not kakan"))?;
        // SAFETY: that is its signature in every version, and these are those versions' tables.
        let tables = unsafe {
            let get_api: GetApi = std::mem::transmute(get_api);
            table(get_api, API_VERSION).zip(table::<Handover>(get_api, HANDOVER_VERSION))
        };
        let (api, handover) = tables.ok_or_else(|| {
            error!(Module, "{path:?} is of a version that this loader cannot use")
        })?;
        (handover.develop)();
        Ok((Box::leak(Box::new(Self { api, handover })), module))
    }

    /// Why this thread's latest call into the build failed.
    pub fn message(&self) -> &CStr {
        // SAFETY: it gives a C string of this thread's, which callers copy before their next call.
        unsafe { CStr::from_ptr((self.api.error_message)()) }
    }
}
