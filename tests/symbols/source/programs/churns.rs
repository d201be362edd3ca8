// Inlines a function of its own, and some of the standard library's.
#[inline(always)]
fn mix(value: u64) -> u64 {
    value.wrapping_mul(31).rotate_left(7)
}

#[inline(never)]
fn churn(rounds: u64) -> u64 {
    (0..rounds).fold(1, |total, round| mix(total) ^ round)
}

fn main() {
    println!("{}", churn(std::env::args().count() as u64 * 1000));
}
