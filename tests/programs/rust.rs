use std::hint::black_box;

#[inline(always)]
fn innermost(count: u64) -> u64 {
    let mut sum = 0;
    let mut index = 0;
    while index < count {
        sum = black_box(sum ^ index);
        index += 1;
    }
    sum
}

#[inline(never)]
fn outermost() -> u64 {
    innermost(black_box(300_000_000))
}

fn main() {
    println!("{}", outermost());
}
