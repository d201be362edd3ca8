//! Leaks through Rust's global allocator, which with `--cfg own` hands out parts of a static array.
use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[repr(align(64))]
struct Space([u8; 1 << 20]);
static mut SPACE: Space = Space([0; 1 << 20]);
static USED: AtomicUsize = AtomicUsize::new(0);
static FREED: AtomicUsize = AtomicUsize::new(0);

struct Bump;

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        (&raw mut SPACE.0 as *mut u8).add(USED.fetch_add((layout.size() + 63) & !63, Relaxed))
    }

    unsafe fn dealloc(&self, _: *mut u8, layout: Layout) {
        FREED.fetch_add(layout.size(), Relaxed);
    }
}

#[cfg(own)]
#[global_allocator]
static ALLOCATOR: Bump = Bump;

#[no_mangle]
#[inline(never)]
fn tidies() {
    let mut bytes = black_box(Vec::<u8>::with_capacity(100));
    bytes.reserve_exact(1000);
    black_box(&bytes);
}

#[no_mangle]
#[inline(never)]
fn leaks() {
    black_box(vec![0u8; 3000].leak());
}

fn main() {
    tidies();
    leaks();
}
