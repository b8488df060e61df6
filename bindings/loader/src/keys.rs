//! Thread-local keys: each build takes one or two for good, of the thousand or so that a process has.

/// How many keys can be made at once, up to `most`.
fn count<K>(most: usize, create: impl FnMut() -> Option<K>, delete: impl Fn(K)) -> usize {
    let keys: Vec<K> = std::iter::from_fn(create).take(most).collect();
    let count = keys.len();
    keys.into_iter().for_each(delete);
    count
}

#[cfg(unix)]
pub fn free(most: usize) -> usize {
    // SAFETY: the key is valid to write to, and nothing uses it before it is deleted.
    unsafe {
        let mut key = 0;
        let create = || (libc::pthread_key_create(&mut key, None) == 0).then_some(key);
        count(most, create, |key| _ = libc::pthread_key_delete(key))
    }
}

/// Microsoft's C runtime takes those of fibers.
#[cfg(windows)]
pub fn free(most: usize) -> usize {
    use windows_sys::Win32::System::Threading::{FlsAlloc, FlsFree, TlsAlloc, TlsFree};
    let made = |key: u32| (key != u32::MAX).then_some(key);
    // SAFETY: nothing uses a key before it is deleted.
    unsafe {
        let of_threads = count(most, || made(TlsAlloc()), |key| _ = TlsFree(key));
        count(of_threads, || made(FlsAlloc(None)), |key| _ = FlsFree(key))
    }
}
