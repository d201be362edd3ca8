// Catches panics that pass through frames with destructors, takes a backtrace, and writes a file.
use std::hint::black_box;

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        println!("dropped");
    }
}

#[inline(never)]
fn inner(round: u32) {
    let _guard = Guard;
    if black_box(round) % 2 == 1 {
        panic!("odd");
    }
}

#[inline(never)]
fn outer(round: u32) {
    let _guard = Guard;
    inner(round);
}

#[inline(never)]
fn later(round: u32) -> u32 {
    black_box(round) + 1
}

#[inline(never)]
fn save() {
    std::fs::write("saved", [0u8; 5000]).unwrap();
}

fn main() {
    std::panic::set_hook(Box::new(|_| eprintln!("panicked")));
    for round in 0..10 {
        println!("{}", std::panic::catch_unwind(|| outer(round)).is_ok());
        black_box(later(round));
    }
    println!("{}", std::backtrace::Backtrace::force_capture());
    std::thread::spawn(save).join().unwrap();
}
