// Leaks a vector and a string, which reach malloc through many layers of Rust's library.
use std::hint::black_box;

#[inline(never)]
fn in_vector() {
    black_box(black_box(vec![1u8; 150_000]).leak());
}

#[inline(never)]
fn in_string() {
    black_box(Box::leak(black_box("x".repeat(200_000)).into_boxed_str()));
}

fn main() {
    in_vector();
    in_string();
}
