//! Memory that one build of kakan lends to the next in a hot swap, so that textures and meshes are not copied.
//!
//! The builds may come from different compilers, so the borrower knows nothing of how the lender holds the bytes. It
//! gets their address, and two of the lender's functions to count a reference with. A build is never unloaded.

use std::{cell::Cell, mem::transmute, sync::Arc};

use serde::{Deserialize, Serialize};

use super::heap;

type Count = unsafe extern "C" fn(owner: usize);

/// Where lent bytes are, and how to keep them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Offer {
    address: usize,
    length: usize,
    owner: usize,
    retain: usize,
    release: usize,
}

/// Bytes that an earlier build owns, and does not change.
pub struct Loan(Offer);

impl Loan {
    /// Takes up an offer, which is trusted only while this thread is [`borrowing`].
    pub fn accept(offer: Offer) -> Option<Self> {
        IS_BORROWING.get().then(|| {
            // SAFETY: by the contract of `borrowing`, the offer is a build's own, and its owner is alive.
            unsafe { transmute::<usize, Count>(offer.retain)(offer.owner) };
            heap::count_lent(0, offer.length);
            Self(offer)
        })
    }

    pub fn bytes(&self) -> &[u8] {
        let Offer { address, length, .. } = self.0;
        // SAFETY: the loan keeps the bytes alive, and their owner copies shared bytes before it changes them.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length) }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        heap::count_lent(self.0.length, 0);
        // SAFETY: this gives back the reference that `accept` took.
        unsafe { transmute::<usize, Count>(self.0.release)(self.0.owner) };
    }
}

pub enum Storage {
    Own(Vec<u8>),
    Lent(Loan),
}

unsafe extern "C" fn retain(owner: usize) {
    // SAFETY: `offer` made the owner of an `Arc`, which is alive by the contract of `borrowing`.
    unsafe { Arc::<Storage>::increment_strong_count(std::ptr::with_exposed_provenance(owner)) }
}

unsafe extern "C" fn release(owner: usize) {
    // SAFETY: each call follows one of `retain`.
    unsafe { Arc::<Storage>::decrement_strong_count(std::ptr::with_exposed_provenance(owner)) }
}

/// Keeps all that was offered alive, until the next build has taken it up.
#[derive(Default)]
pub struct Offered(Vec<Arc<Storage>>);

// Neither has a destructor, which would keep the library from being unloaded.
thread_local! {
    static OFFERED: Cell<*mut Offered> = const { Cell::new(std::ptr::null_mut()) };
    static IS_BORROWING: Cell<bool> = const { Cell::new(false) };
}

/// Ends this thread's lending or borrowing, also after a panic.
struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        OFFERED.set(std::ptr::null_mut());
        IS_BORROWING.set(false);
    }
}

/// Runs `encode`, during which [`offer`] makes offers.
pub fn lending<T>(offered: &mut Offered, encode: impl FnOnce() -> T) -> T {
    let _ending = Ending;
    OFFERED.set(offered);
    encode()
}

/// `None` unless this thread is [`lending`].
pub fn offer(storage: &Arc<Storage>) -> Option<Offer> {
    // SAFETY: while the pointer is set, `lending` has the only reference to the list, and does not use it.
    let Offered(offered) = unsafe { OFFERED.get().as_mut() }?;
    offered.try_reserve(1).ok()?;
    offered.push(storage.clone());
    Some(match &**storage {
        Storage::Lent(loan) => loan.0,
        Storage::Own(bytes) => Offer {
            address: bytes.as_ptr().expose_provenance(),
            length: bytes.len(),
            owner: Arc::as_ptr(storage).expose_provenance(),
            retain: retain as Count as usize,
            release: release as Count as usize,
        },
    })
}

/// Runs `decode`, during which [`Loan::accept`] takes up offers.
///
/// # Safety
/// Each offer that it finds was made by a build in this process, whose [`Offered`] lasts for the call.
pub unsafe fn borrowing<T>(decode: impl FnOnce() -> T) -> T {
    let _ending = Ending;
    IS_BORROWING.set(true);
    decode()
}

pub fn is_borrowing() -> bool {
    IS_BORROWING.get()
}
