//! A function of the host's, which takes a record and the host's own pointer.

use std::{ffi::c_void, marker::PhantomData, ptr};

use serde::{Deserialize, Serialize};

use super::float;

type Function<T> = unsafe extern "C" fn(*const T, *mut c_void);

/// A callback is serialised only for the next build in the same process, and never read from a file.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Callback<T> {
    function: usize,
    user: usize,
    /// The floating-point control words of the thread that registered it.
    words: u64,
    #[serde(skip)]
    record: PhantomData<fn(&T)>,
}

impl<T> Clone for Callback<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Callback<T> {}

impl<T> Callback<T> {
    /// `words` are from [`float::control_words`], outside the guard.
    ///
    /// # Safety
    /// The function can be called with any record and `user`, for as long as a copy of this is.
    pub unsafe fn new(function: Function<T>, user: *mut c_void, words: u64) -> Self {
        let function = (function as *const ()).expose_provenance();
        Self { function, user: user.expose_provenance(), words, record: PhantomData }
    }

    pub fn address(self) -> usize {
        self.function
    }

    /// Calls the function, from a thread that is outside the floating-point guard.
    pub fn call(self, record: &T) {
        // SAFETY: as `new` was promised.
        unsafe {
            let function: Function<T> =
                std::mem::transmute(ptr::with_exposed_provenance::<()>(self.function));
            function(record, ptr::with_exposed_provenance_mut(self.user));
        }
    }

    /// Calls the function with the host's control words, from inside the floating-point guard.
    pub fn call_with_host_floats(self, record: &T) {
        float::with_control_words(self.words, || self.call(record));
    }
}
