function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function words() {
  return Array.from({ length: 9999 }, (_, i) => `x${i}`.replace(/x(\d)/, "$1")).sort();
}

for (const began = Date.now(); Date.now() - began < 1000; words()) {
  fib(29);
}
