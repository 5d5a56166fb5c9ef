//! Turns real values back into their stand-ins, in a text or a stream.

use std::cmp::Reverse;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};
use memchr::memmem;

/// Texts to find, none of them empty, each with what takes its place.
#[derive(Default)]
pub struct Replacements(pub Vec<(Vec<u8>, Vec<u8>)>);

impl Replacements {
    pub fn add(&mut self, old: &[u8], new: &[u8]) {
        self.0.push((old.to_vec(), new.to_vec()));
    }

    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        self.apply_to_part(text, true).0
    }

    /// Returns the replaced text, and the tail that is held back because a match may start in it.
    fn apply_to_part<'a>(&self, text: &'a [u8], is_last: bool) -> (Vec<u8>, &'a [u8]) {
        let unsettled = |from| if is_last { text.len() } else { self.open_end(text, from) };
        let mut matches = Vec::new();
        for (old, new) in &self.0 {
            matches.extend(memmem::find_iter(text, old).map(|at| (at, Reverse(old.len()), new)));
        }
        matches.sort_unstable();
        let (mut out, mut done, mut end) = (Vec::with_capacity(text.len()), 0, unsettled(0));
        for (at, Reverse(length), new) in matches {
            if (done..end).contains(&at) {
                out.extend_from_slice(&text[done..at]);
                out.extend_from_slice(new);
                done = at + length;
                if done > end {
                    end = unsettled(done);
                }
            }
        }
        out.extend_from_slice(&text[done..end]);
        (out, &text[end..])
    }

    /// The first place, from `from` on, where the rest of `text` is an incomplete match.
    fn open_end(&self, text: &[u8], from: usize) -> usize {
        let starts = self.0.iter().filter_map(|(old, _)| {
            let first = from.max((text.len() + 1).saturating_sub(old.len()));
            (first..text.len()).find(|at| old.starts_with(&text[*at..]))
        });
        starts.min().unwrap_or(text.len())
    }
}

/// A reply's body, as the jail gets it. A secret holds no line end, so a whole line never waits.
pub struct Masked<B> {
    /// None once it has ended.
    body: Option<B>,
    swaps: Replacements,
    held: Vec<u8>,
}

impl<B> Masked<B> {
    pub fn new(body: B, swaps: Replacements) -> Self {
        Self { body: Some(body), swaps, held: Vec::new() }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Masked<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Self { body, swaps, held } = self.get_mut();
        while let Some(open) = body {
            match ready!(Pin::new(open).poll_frame(cx)?) {
                None => *body = None,
                Some(frame) if swaps.0.is_empty() => return Poll::Ready(Some(Ok(frame))),
                Some(frame) => {
                    // Trailers are dropped.
                    held.extend_from_slice(&frame.into_data().unwrap_or_default());
                    let (settled, rest) = swaps.apply_to_part(held, false);
                    *held = rest.to_vec();
                    if !settled.is_empty() {
                        return Poll::Ready(Some(Ok(Frame::data(settled.into()))));
                    }
                }
            }
        }
        let rest = swaps.apply(&std::mem::take(held));
        Poll::Ready((!rest.is_empty()).then(|| Ok(Frame::data(rest.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_empty() && self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let unchanged = self.body.as_ref().filter(|_| self.swaps.0.is_empty());
        unchanged.map(Body::size_hint).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swaps() -> Replacements {
        let pairs = [("abcab", "1"), ("abcabcc", "22"), ("ccb", "333")];
        Replacements(pairs.map(|(old, new)| (old.into(), new.into())).into())
    }

    #[test]
    fn a_stream_is_masked_alike_wherever_it_is_cut() {
        let (swaps, mut random) = (swaps(), fastrand::Rng::with_seed(1));
        assert_eq!(swaps.apply(b"abcab abcabcc ccb abca"), b"1 22 333 abca");
        for _ in 0..5000 {
            let text: Vec<u8> = (0..40).map(|_| random.u8(b'a'..=b'c')).collect();
            let (mut out, mut held) = (Vec::new(), Vec::new());
            for part in text.chunks(random.usize(1..9)) {
                held.extend(part);
                let (settled, rest) = swaps.apply_to_part(&held, false);
                out.extend(settled);
                held = rest.to_vec();
            }
            out.extend(swaps.apply(&held));
            assert_eq!(out, swaps.apply(&text), "{}", text.escape_ascii());
            assert!(swaps.0.iter().all(|(old, _)| memmem::find(&out, old).is_none()));
        }
    }

    #[test]
    fn only_the_possible_start_of_a_secret_waits() {
        assert_eq!(swaps().apply_to_part(b"data: abc\n\n", false).1, b"");
        assert_eq!(swaps().apply_to_part(b"data: abc", false).1, b"abc");
    }
}
