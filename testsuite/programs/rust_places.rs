//! Each function with `mark` in its name leaks through the standard library.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::{fmt, hint::spin_loop, io::Write, mem::forget, ptr::read_volatile, sync::Arc};

/// Leaks the value. The optimizer can neither remove it nor end the function in a tail call.
macro_rules! keep {
    ($value:expr) => {{
        let value = $value;
        forget(unsafe { read_volatile(&value) });
        forget(value);
        spin_loop();
    }};
}

#[derive(Clone, Copy)]
struct Item(u32);

impl fmt::Display for Item {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

struct Countdown(u32);

impl Iterator for Countdown {
    type Item = u32;
    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
}

trait Ours {
    fn mark_trait(&self);
}

impl Ours for Vec<u8> {
    #[inline(never)]
    fn mark_trait(&self) {
        keep!(self.clone());
    }
}

struct Mark(usize);

impl Clone for Mark {
    #[inline(never)]
    fn clone(&self) -> Mark {
        keep!(String::with_capacity(self.0));
        Mark(self.0)
    }
}

#[inline(never)]
fn mark_maps(count: u32) {
    keep!((0..count).map(|i| (i, i)).collect::<HashMap<_, _>>());
    keep!((0..count).map(|i| (i, i)).collect::<BTreeMap<_, _>>());
}

#[inline(never)]
fn mark_primitives(count: usize) {
    keep!(vec![[1u8; 300]; count]);
    keep!(vec![0u64; count]);
    keep!([1u16; 9000][..count].to_owned());
    keep!("text".repeat(count));
    keep!(count.to_string());
    keep!(Arc::<str>::from("text"));
}

#[inline(never)]
fn mark_own_types(count: u32) {
    keep!(vec![Item(count); count as usize]);
    keep!(Item(count).to_string());
    keep!(format!("{:900}", count));
    keep!(Countdown(count).collect::<VecDeque<_>>());
    let mut bytes = Vec::new();
    bytes.write_all(&[0; 900]).unwrap();
    keep!(bytes);
}

fn main() {
    let count = std::env::args().count() * 900;
    mark_maps(count as u32);
    mark_primitives(count);
    mark_own_types(count as u32);
    vec![1u8; count].mark_trait();
    keep!(Mark(count).clone());
}
