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

struct Cart<T>(T);

impl<T: Copy> Cart<T> {
    #[inline(never)]
    fn add<U>(&self, item: U) -> U {
        black_box(self.0);
        black_box(item)
    }
}

#[inline(never)]
fn weigh(item: i32) -> i32 {
    black_box(item)
}

fn main() {
    weigh(black_box(-2));
    Cart(black_box(1u8)).add(black_box(-2i32));
    println!("{}", outermost());
}
