//! Replaces given texts in a stream, however it is split into reads.

use std::cmp::Reverse;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use memchr::{memchr_iter, memmem};
use tokio::io::{AsyncRead, ReadBuf};

/// Holds bytes back only while they may be the beginning of one of its texts.
#[derive(Clone, Default)]
pub(crate) struct Filter {
    texts: Vec<Vec<u8>>,
    replacement: &'static str,
    held: Vec<u8>,
}

impl Filter {
    pub(crate) fn new<'a>(
        texts: impl IntoIterator<Item = &'a [u8]>,
        replacement: &'static str,
    ) -> Self {
        let texts = texts.into_iter().filter(|text| !text.is_empty()).map(Vec::from).collect();
        Self { texts, replacement, held: Vec::new() }
    }

    /// Takes the next bytes, and gives those that are now settled.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let unfinished = self.texts.iter().filter_map(|text| unfinished_copy(&self.held, text));
        self.release(unfinished.min().unwrap_or(self.held.len()))
    }

    /// Gives what was held back, as the stream has ended.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let mut copies = Vec::new();
        // A search costs as much to set up as its text is long, and a text may be a whole prompt.
        for text in self.texts.iter().filter(|text| text.len() <= self.held.len()) {
            let starts = memmem::find_iter(&self.held, text).take_while(|start| *start < end);
            copies.extend(starts.map(|start| start..start + text.len()));
        }
        copies.sort_by_key(|copy| (copy.start, Reverse(copy.end)));
        let (mut released, mut done) = (Vec::with_capacity(end), 0);
        for copy in copies {
            if copy.start >= done {
                released.extend_from_slice(&self.held[done..copy.start]);
                released.extend_from_slice(self.replacement.as_bytes());
            }
            done = done.max(copy.end);
        }
        let end = end.max(done);
        released.extend_from_slice(&self.held[done..end]);
        self.held.drain(..end);
        released
    }
}

/// Where the longest ending of `bytes` starts that more bytes could make into `text`.
fn unfinished_copy(bytes: &[u8], text: &[u8]) -> Option<usize> {
    let from = (bytes.len() + 1).saturating_sub(text.len());
    memchr_iter(*text.first()?, &bytes[from..])
        .map(|offset| from + offset)
        .find(|start| text.starts_with(&bytes[*start..]))
}

/// A pipe read through a [`Filter`].
pub(super) struct Filtered<R> {
    pipe: R,
    filter: Filter,
    settled: Vec<u8>,
}

impl<R> Filtered<R> {
    pub(super) fn new(pipe: R, filter: Filter) -> Self {
        Self { pipe, filter, settled: Vec::new() }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Filtered<R> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { pipe, filter, settled } = self.get_mut();
        let mut ended = buffer.remaining() == 0;
        while settled.is_empty() && !ended {
            let mut raw = ReadBuf::new(buffer.initialize_unfilled());
            ready!(Pin::new(&mut *pipe).poll_read(cx, &mut raw))?;
            ended = raw.filled().is_empty();
            *settled = if ended { filter.finish() } else { filter.push(raw.filled()) };
        }
        let count = settled.len().min(buffer.remaining());
        buffer.put_slice(settled.drain(..count).as_slice());
        Poll::Ready(Ok(()))
    }
}
