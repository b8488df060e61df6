//! The host's own libraries, which are loaded again when they are rebuilt.

use std::ffi::{CStr, c_char, c_void};

use crate::{
    abi::*,
    context::modules,
    ffi::{
        args::{self, Out},
        guard::{float_guarded, guarded},
    },
    handle::Handle,
};

/// Loads a private copy of a library, so that the original can be rebuilt.
///
/// Thread: any, but one at a time for each module. Ownership: the host closes it, which deletes the
/// copy. Errors: FILE, MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_open(path: *const c_char, module: *mut Module) -> Status {
    float_guarded(0, || {
        Out::new(module, "module")?
            .write(Module { id: modules::open(args::path(path, "path")?)?.0 });
        Ok(())
    })
}

/// Gives the address of something that the module exports, which lasts until its next reload.
///
/// Thread: as `kakan_module_open`. Errors: MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_find(
    module: Module,
    name: *const c_char,
    address: *mut *mut c_void,
) -> Status {
    guarded(0, || {
        args::non_null(name, "name")?;
        Out::new(address, "address")?
            .write(modules::find(Handle(module.id), CStr::from_ptr(name))?);
        Ok(())
    })
}

/// Looks whether the library has been rebuilt, and if so loads the new build beside the old one.
/// `KAKAN_OK` says that it is ready for `kakan_module_reload`. A build must export `required`,
/// unless that is null. A bad one is reported once, and the old one stays.
///
/// Thread: as `kakan_module_open`. Errors: EMPTY if there is no new build, FILE, MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_poll(module: Module, required: *const c_char) -> Status {
    float_guarded(0, || {
        modules::poll(Handle(module.id), (!required.is_null()).then(|| CStr::from_ptr(required)))
    })
}

/// Goes on with the build that `kakan_module_poll` found. Each callback in the old one is first
/// unregistered from every context, and waited for. No other code of it may be running.
///
/// Thread: as `kakan_module_open`. Errors: EMPTY if there is no new build.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_module_reload(module: Module) -> Status {
    float_guarded(0, || modules::reload(Handle(module.id)))
}

/// Unloads the module, as `kakan_module_reload` does an old build.
///
/// Thread: as `kakan_module_open`. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_module_close(module: Module) -> Status {
    float_guarded(0, || modules::close(Handle(module.id)))
}
