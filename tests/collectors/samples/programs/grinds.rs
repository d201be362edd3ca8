// Spends its time in the standard library.
#[inline(never)]
fn grind(count: u64) -> u64 {
    let mut grains: Vec<u64> = (0..count).map(|at| at * at % 1000003).collect();
    grains.sort();
    grains[5]
}

fn main() {
    println!("{}", (0..100).map(|turn| grind(100000 + turn)).sum::<u64>());
}
