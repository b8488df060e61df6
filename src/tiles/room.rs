//! Asking for memory ahead of work whose own allocations cannot fail.

use crate::{error::Result, os::heap};

/// The heap's reserve covers this much with room to spare.
const COVERED_BYTES: usize = 1 << 20;

/// Memory that is set aside. Drop it just before the work that needs it.
pub struct Room(#[expect(dead_code, reason = "it is only held")] Vec<u8>);

impl Room {
    pub fn for_bytes(bytes: usize) -> Result<Self> {
        heap::check_room()?;
        let mut block = Vec::new();
        if bytes > COVERED_BYTES {
            block.try_reserve_exact(bytes)?;
        }
        // The compiler would otherwise remove an allocation that nothing uses.
        Ok(Self(std::hint::black_box(block)))
    }
}
