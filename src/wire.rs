//! A private binary encoding between parts of one build. Unlike JSON, it keeps any file name whole.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Option<Self>;

    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    fn decode(mut input: &[u8]) -> Option<Self> {
        Self::take(&mut input).filter(|_| input.is_empty())
    }
}

/// Implements [`Wire`] for a struct, or for an enum whose variants hold nothing or a tuple. A field
/// after `without` arrives as its default.
macro_rules! wire {
    (struct $name:ident { $($field:ident),* $(,)? } $(without $left:ident)?) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::wire::Wire::put(&self.$field, out);)*
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Wire::take(input)?,)* $($left: Default::default())? })
            }
        }
    };
    (enum $name:ident { $($variant:ident $(($($part:ident),*))?),* $(,)? }) => {
        const _: () = {
            enum Tag { $($variant),* }
            impl $crate::wire::Wire for $name {
                fn put(&self, out: &mut Vec<u8>) {
                    match self {
                        $(Self::$variant $(($($part),*))? => {
                            out.push(Tag::$variant as u8);
                            $($($crate::wire::Wire::put($part, out);)*)?
                        })*
                    }
                }
                fn take(input: &mut &[u8]) -> Option<Self> {
                    let tag = <u8 as $crate::wire::Wire>::take(input)?;
                    $(if tag == Tag::$variant as u8 {
                        $($(let $part = $crate::wire::Wire::take(input)?;)*)?
                        return Some(Self::$variant $(($($part),*))?);
                    })*
                    None
                }
            }
        };
    };
}
pub(crate) use wire;

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Wire for $integer {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, i32, i64);

macro_rules! texts {
    ($($text:ty: $from_os:expr),*) => {$(
        impl Wire for $text {
            fn put(&self, out: &mut Vec<u8>) {
                let bytes = std::ffi::OsStr::new(self).as_bytes();
                (bytes.len() as u32).put(out);
                out.extend(bytes);
            }
            fn take(input: &mut &[u8]) -> Option<Self> {
                let length = u32::take(input)? as usize;
                $from_os(OsString::from_vec(input.split_off(..length)?.to_vec()))
            }
        }
    )*};
}
texts!(OsString: Some, PathBuf: |text: OsString| Some(text.into()), String: |text: OsString| text.into_string().ok());

impl Wire for IpAddr {
    fn put(&self, out: &mut Vec<u8>) {
        self.to_string().put(out);
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        String::take(input)?.parse().ok()
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(u8::take(input)? != 0)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

fn take_many<T: Wire, C: FromIterator<T>>(input: &mut &[u8]) -> Option<C> {
    (0..u32::take(input)?).map(|_| T::take(input)).collect()
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        take_many(input)
    }
}

impl<T: Wire + Ord> Wire for BTreeSet<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        take_many(input)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }
    fn take(input: &mut &[u8]) -> Option<Self> {
        take_many::<(K, V), _>(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Sample {
        Empty,
        Full(PathBuf, Vec<Option<u16>>),
    }
    wire!(
        enum Sample {
            Empty,
            Full(path, ports),
        }
    );

    #[test]
    fn a_value_comes_back_whole_and_a_cut_one_does_not_come_back() {
        let name = PathBuf::from(OsString::from_vec(b"a\xff\n".to_vec()));
        let value = vec![Sample::Empty, Sample::Full(name, vec![None, Some(443)])];
        let bytes = value.encode();
        assert_eq!(Vec::decode(&bytes), Some(value));
        assert!((0..bytes.len()).all(|end| Vec::<Sample>::decode(&bytes[..end]).is_none()));
    }
}
