//! Bulk data, such as pixels and vertices.

use std::{fmt, ops::Deref, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

use crate::{
    error::Result,
    fallible::try_to_vec,
    os::loan::{self, Loan, Offer, Storage},
};

/// In a hot swap, fewer bytes are copied. More are lent.
const LEAST_LENT: usize = 16 << 10;

/// A clone shares the bytes until one side changes them, so a snapshot copies nothing twice.
#[derive(Clone)]
pub struct Bytes(Arc<Storage>);

impl Bytes {
    pub fn make_mut(&mut self) -> &mut Vec<u8> {
        if self.is_shared() {
            *self = self.to_vec().into();
        }
        match Arc::get_mut(&mut self.0) {
            Some(Storage::Own(bytes)) => bytes,
            _ => unreachable!("the bytes are not shared"),
        }
    }

    /// Copies shared bytes now. [`Bytes::make_mut`] would copy them too, but abort if memory is short.
    pub fn unshare(&mut self) -> Result<()> {
        if self.is_shared() {
            *self = try_to_vec(self)?.into();
        }
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1 || matches!(*self.0, Storage::Lent(_))
    }

    pub fn of<T: bytemuck::Pod>(items: &[T]) -> Result<Self> {
        Ok(try_to_vec(bytemuck::cast_slice(items))?.into())
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(Storage::Own(bytes)))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.0 {
            Storage::Own(bytes) => bytes,
            Storage::Lent(loan) => loan.bytes(),
        }
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.len() >= LEAST_LENT
            && let Some(offer) = loan::offer(&self.0)
        {
            return offer.serialize(serializer);
        }
        serializer.serialize_bytes(self)
    }
}

struct BytesOrOffer;

impl<'de> Visitor<'de> for BytesOrOffer {
    type Value = Bytes;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
        Ok(bytes.to_vec().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Bytes, A::Error> {
        let offer = Offer::deserialize(MapAccessDeserializer::new(fields))?;
        let loan = Loan::accept(offer).ok_or_else(|| de::Error::custom("bytes are lent"))?;
        Ok(Bytes(Arc::new(Storage::Lent(loan))))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if loan::is_borrowing() {
            return deserializer.deserialize_any(BytesOrOffer);
        }
        serde_bytes::deserialize::<Vec<u8>, D>(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::loan::Offered;

    fn swapped(bytes: &Bytes) -> Bytes {
        let mut offered = Offered::default();
        let encoded = loan::lending(&mut offered, || rmp_serde::to_vec_named(bytes)).unwrap();
        // SAFETY: the offers were just made.
        unsafe { loan::borrowing(|| rmp_serde::from_slice(&encoded)) }.unwrap()
    }

    #[test]
    fn lent_bytes_last_until_the_last_borrower_lets_go_and_are_copied_for_a_change() {
        let mut first = Bytes::from(vec![7; LEAST_LENT]);
        let storage = Arc::downgrade(&first.0);
        let second = swapped(&first);
        let mut third = swapped(&second);
        assert_eq!(third.as_ptr(), first.as_ptr());
        first.make_mut()[0] = 1;
        drop(second);
        assert_eq!(storage.strong_count(), 1);
        third.make_mut()[1] = 2;
        assert_eq!(storage.strong_count(), 0);
        assert_eq!([&first[..3], &third[..3]], [[1, 7, 7], [7, 2, 7]]);
        assert_eq!(*swapped(&vec![1, 2].into()), [1, 2]);
    }

    #[test]
    fn a_file_cannot_hold_an_offer() {
        let bytes = Bytes::from(vec![7; LEAST_LENT]);
        let encoded = loan::lending(&mut Offered::default(), || rmp_serde::to_vec_named(&bytes));
        assert!(rmp_serde::from_slice::<Bytes>(&encoded.unwrap()).is_err());
        assert!(rmp_serde::to_vec_named(&bytes).unwrap().len() > LEAST_LENT);
    }
}
